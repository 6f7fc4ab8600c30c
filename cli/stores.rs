//! The adapters behind the remotes and the state stores of a command. Opening them asks nothing.

use std::path::Path;
use std::time::Duration;

use dispat_adapters::clock::SystemClock;
use dispat_adapters::folder::FolderRefs;
use dispat_adapters::git::refs::GitRefs;
use dispat_adapters::git::remote::{self, ResolveError, common_dir};
use dispat_core::base::{Code, RemoteName, RunId};
use dispat_core::model::workspace::{
    CommitSettings, Repository, RunSettings, StoreLocation, Workspace,
};
use dispat_core::ports::RemoteRefs;
use dispat_core::protocols::lease::{Acquisition, StateStore};
use dispat_core::protocols::remote::Remote;
use dispat_core::runtime::runs::RunStores;
use tracing::warn;

use crate::arguments::state::StoreArgs;
use crate::failure::{Failure, Result};
use crate::process::Process;
use crate::registry::is_lock_server;
use crate::session::{Session, Setup};

const URL_VARIABLE: &str = "DISPAT_STATE_URL";
pub(crate) const STORE_REMEDY: &str =
    "check the store's address, the network and the credentials, or name another with --store";

/// What a store is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backing {
    Git,
    Folder,
    Server,
    /// Whatever another adapter of the registry reaches, such as a bucket.
    Other,
}

/// One store, and what the user calls it.
struct Opened {
    name: RemoteName,
    refs: Box<dyn RemoteRefs>,
    backing: Backing,
}

/// The stores of named locks and runs.
pub(crate) struct StateStores {
    shared: Opened,
    local: Option<Opened>,
    /// The release remote of the entry, whether or not the state is kept there.
    remote: GitRefs,
    /// Whether `shared` is on this machine only because there is no remote.
    pub(crate) lacks_remote: bool,
    prefix: String,
    timeout: Duration,
    clock: SystemClock,
}

impl StateStores {
    pub(crate) fn of_setup(setup: &Setup, args: &StoreArgs) -> Result<Self> {
        let Setup { process, config } = setup;
        Self::open(process, (&config.root, &config.commit), &config.run, args)
    }

    pub(crate) fn of_session(session: &Session, args: &StoreArgs) -> Result<Self> {
        let Session { process, workspace } = session;
        let entry = workspace.entry();
        Self::open(process, (&entry.root, &entry.commit), &workspace.run, args)
    }

    fn open(
        process: &Process,
        (root, commit): (&Path, &CommitSettings),
        settings: &RunSettings,
        args: &StoreArgs,
    ) -> Result<Self> {
        let remote = &commit.remote;
        let folder = |path: &Path| Opened {
            name: RemoteName::new(path.display().to_string()),
            refs: Box::new(FolderRefs::new(path)),
            backing: Backing::Folder,
        };
        let local = || {
            Ok(Opened { name: "local".into(), ..folder(&common_dir(root)?.join("dispat/state")) })
        };
        let refs = GitRefs::new(root, remote, settings.transport).writing_as(commit);
        let on_remote =
            || Opened { name: remote.clone(), refs: Box::new(refs.clone()), backing: Backing::Git };
        let by_variable =
            process.environment.non_empty(URL_VARIABLE).map(StoreLocation::parse).transpose();
        let by_variable =
            by_variable.map_err(|why| unusable(format_args!("{URL_VARIABLE} {why}")))?;
        // A folder is relative to where it was written down.
        let given = args.store.clone().or(by_variable).map(|store| (store, &*process.folder));
        let chosen = given.or_else(|| Some((settings.state.store.clone()?, root)));
        let lacks_remote = chosen.is_none()
            && matches!(remote::Remote::resolve(root, remote), Err(ResolveError::NoSuchRemote(_)));
        let (shared, local) = match chosen {
            None if lacks_remote => (local().map_err(unusable::<ResolveError>)?, local().ok()),
            None => (on_remote(), local().ok()),
            Some((StoreLocation::Remote, _)) => (on_remote(), None),
            Some((StoreLocation::Local, _)) => (local().map_err(unusable)?, None),
            Some((StoreLocation::Folder(path), base)) => (folder(&base.join(path)), None),
            Some((StoreLocation::Url(url), _)) => {
                let refs = process.registry.open_store(&url, &process.environment);
                let backing = if is_lock_server(&url) { Backing::Server } else { Backing::Other };
                (
                    Opened { refs: refs.map_err(unusable)?, name: RemoteName::new(url), backing },
                    None,
                )
            }
        };
        let (prefix, timeout) = (settings.state.ref_prefix.clone(), settings.lock_timeout);
        Ok(Self {
            shared,
            local,
            remote: refs,
            lacks_remote,
            prefix,
            timeout,
            clock: SystemClock::default(),
        })
    }

    /// The release remote of each repository. That of the entry shares its pushes with these stores.
    pub(crate) fn release_remotes(&self, workspace: &Workspace) -> Vec<GitRefs> {
        let mut remotes = release_remotes(workspace);
        remotes[workspace.entry_id().0] = self.remote.clone();
        remotes
    }

    /// What the core is handed.
    pub(crate) fn stores(&self) -> RunStores<'_> {
        let local = self.local.as_ref().map(|local| self.store(local));
        RunStores { shared: self.shared(), local }
    }

    /// The store of the named locks.
    pub(crate) fn shared(&self) -> StateStore<'_> {
        self.store(&self.shared)
    }

    /// What the store of the named locks is made of.
    pub(crate) fn backing(&self) -> Backing {
        self.shared.backing
    }

    /// The lease of the `run` that holds a lock. One that cannot be read costs only a warning.
    pub(crate) async fn lease_of(&self, run: Option<&RunId>) -> Option<Acquisition> {
        self.stores().acquisition_of(run?).await.unwrap_or_else(|error| {
            warn!(%error, code = Code::W351.as_str(), "cannot read the holder's lease");
            None
        })
    }

    /// Each store once.
    pub(crate) fn all(&self) -> impl Iterator<Item = StateStore<'_>> {
        self.stores().local.filter(|_| !self.lacks_remote).into_iter().chain([self.shared()])
    }

    fn store<'a>(&'a self, Opened { name, refs, .. }: &'a Opened) -> StateStore<'a> {
        let remote = Remote { name, refs: &**refs, clock: &self.clock, timeout: self.timeout };
        StateStore { remote, prefix: &self.prefix }
    }
}

/// The release remote of each repository.
pub(crate) fn release_remotes(workspace: &Workspace) -> Vec<GitRefs> {
    let open = |Repository { root, commit, .. }: &Repository| {
        GitRefs::new(root, &commit.remote, workspace.run.transport).writing_as(commit)
    };
    workspace.repositories.iter().map(open).collect()
}

/// The state store did not serve a command that needs it.
pub(crate) fn unusable<E: std::fmt::Display>(cause: E) -> Failure {
    Failure::new("cannot use the state store", cause).code(Code::E351).hint(STORE_REMEDY)
}
