//! The three things asked of a git server: list refs, fetch one, and change some under leases.
//!
//! A wire moves objects between the repository and the remote's push URL, and changes nothing else
//! here: no ref, no `FETCH_HEAD`, no shallow mark. What it fetches is unreferenced and may be
//! pruned, so a call checks for the objects of an earlier one before it relies on them.

pub(super) mod executable;
mod libgit2;
pub(super) mod verdict;

pub(super) use libgit2::authorizations;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RefName, RemoteName, is_valid_ref_name};
use dispat_core::model::workspace::{CommitSettings, Transport};
use dispat_core::ports::{Listed, Rejection, RemoteError, WriteOutcome};

use self::executable::Executable;
use self::libgit2::Libgit2;
use super::identity::{Identity, Writer};
use super::local;
use super::objects::{Objects, unusable};
use super::remote::Remote;
use super::store::ObjectStore;

/// Keeps a command line short enough for every system, and a request small enough for servers.
const UPDATES_PER_PUSH: usize = 100;

/// One way of talking to a server.
#[async_trait]
trait Wire: Send + Sync {
    /// The refs below `prefixes` and perhaps others, as a server names them: what an annotated tag
    /// points at is one more entry, ending in `^{}`.
    async fn list(&self, prefixes: &[&str]) -> Result<Advertised, RemoteError>;

    /// What `name` holds, with its objects stored in the repository.
    async fn fetch(
        &self,
        name: &RefName,
        common: Common<'_>,
    ) -> Result<Option<ObjectId>, RemoteError>;

    /// The outcome for each of `updates`, whose names differ, or one failure for all of them.
    async fn push(&self, updates: &[Update]) -> Result<Vec<WriteOutcome>, RemoteError>;
}

type Advertised = BTreeMap<String, ObjectId>;

/// Where to look for commits that both sides have, so that a fetch can leave them out. It is a hint.
#[derive(Clone, Copy)]
pub(super) enum Common<'a> {
    /// Behind the refs of the repository.
    Refs,
    /// Behind these. A server that shares no history would otherwise be told of every commit.
    Only(&'a [ObjectId]),
    /// The same for commits that are so small that leaving them out is not worth a request.
    OnlySmall(&'a [ObjectId]),
}

/// What a push to a mailbox carries, which decides what git may leave undone.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Load {
    /// A few small files, which somebody is waiting for.
    Messages,
    /// Files that are compressed already.
    Outputs,
    /// Sources or deletions.
    #[default]
    Other,
}

/// A change of one ref under a lease. `None` is an absent ref.
#[derive(Debug, Clone)]
pub(super) struct Update {
    pub(super) name: RefName,
    pub(super) expected: Option<ObjectId>,
    pub(super) new: Option<ObjectId>,
}

impl Update {
    fn refspec(&self) -> String {
        format!("{}:{}", hex_or_empty(self.new), self.name)
    }
}

fn hex_or_empty(id: Option<ObjectId>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}

/// A remote of a repository, of which nothing has been looked up yet.
#[derive(Clone)]
pub(super) struct Endpoint {
    root: PathBuf,
    remote: RemoteName,
    transport: Transport,
    /// Where the objects are, if not in the repository.
    store: Option<ObjectStore>,
    load: Load,
    /// Whether a mailbox has been seen to have many refs besides its branches.
    is_crowded: Arc<AtomicBool>,
    writer: Writer,
}

impl Endpoint {
    pub(super) fn new(root: &Path, remote: &RemoteName, transport: Transport) -> Self {
        let (root, remote) = (root.to_owned(), remote.clone());
        Self {
            root,
            remote,
            transport,
            store: None,
            load: Load::default(),
            is_crowded: Arc::default(),
            writer: Writer::default(),
        }
    }

    /// The same, writing in the name that `commit` gives.
    pub(super) fn writing_as(self, commit: &CommitSettings) -> Self {
        Self { writer: Writer::new(commit), ..self }
    }

    /// Whose name goes on the objects that are written for this remote.
    pub(super) fn identity(&self) -> Result<Identity, RemoteError> {
        self.writer.identity(|| local::open(&self.root).map_err(unusable))
    }

    /// A remote that exchanges objects with `store`. Only the `git` program can fill one.
    pub(super) fn over(store: &ObjectStore, remote: &RemoteName) -> Self {
        Self { store: Some(store.clone()), ..Self::new(store.home(), remote, Transport::Git) }
    }

    /// The same, for a push of `load`.
    pub(super) fn carrying(&self, load: Load) -> Self {
        Self { load, ..self.clone() }
    }

    /// The folder of a store's remote, if that is an absolute path.
    pub(super) fn folder(&self) -> Option<PathBuf> {
        let (_, remote) = self.locate_from(self.store.as_ref()?).ok()?;
        Some(PathBuf::from(remote.url())).filter(|path| path.is_absolute())
    }

    fn locate_from(&self, store: &ObjectStore) -> Result<(gix::Repository, Remote), RemoteError> {
        let home = store.open_home()?;
        let remote =
            Remote::from_config(&self.root, home.config_snapshot().plumbing(), &self.remote);
        Ok((home, remote.map_err(unusable)?))
    }

    /// Reads the configuration afresh, since a script may have renewed a token. Nothing is sent.
    pub(super) fn open(&self) -> Result<Link, RemoteError> {
        if let Some(store) = &self.store {
            let ((home, remote), objects) = (self.locate_from(store)?, store.objects()?);
            let wire = Executable::new(&home, &remote, objects.clone());
            let wire = wire.over(store, &remote, self.load, &self.is_crowded);
            return Ok(Link { objects, wire: Box::new(wire) });
        }
        let (repository, remote) = locate(&self.root, &self.remote)?;
        let objects = Objects::of_checkout(repository.clone());
        let in_process = match self.transport {
            Transport::Auto => !executable::is_installed(),
            Transport::Git => false,
            Transport::Libgit2 => true,
        };
        let wire: Box<dyn Wire> = if in_process {
            Box::new(Libgit2::new(&repository, &remote)?)
        } else {
            Box::new(Executable::new(&repository, &remote, objects.clone()))
        };
        Ok(Link { objects, wire })
    }
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&super::remote::without_credentials(self.remote.as_str()))
    }
}

/// Opens the repository at `root` and finds its `remote`.
pub(super) fn locate(
    root: &Path,
    remote: &RemoteName,
) -> Result<(gix::Repository, Remote), RemoteError> {
    let repository = local::open(root).map_err(unusable)?;
    let remote = Remote::from_config(root, repository.config_snapshot().plumbing(), remote);
    Ok((repository, remote.map_err(unusable)?))
}

/// The objects of a repository and a wire to its remote, for the length of one call.
pub(super) struct Link {
    pub(super) objects: Objects,
    wire: Box<dyn Wire>,
}

impl Link {
    /// The refs whose names start with one of `prefixes`, by name.
    pub(super) async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        if prefixes.is_empty() {
            return Ok(Vec::new());
        }
        let advertised = self.wire.list(prefixes).await?;
        let wanted = advertised.iter().filter(|(name, _)| {
            name.starts_with("refs/")
                && !name.ends_with("^{}")
                && prefixes.iter().any(|prefix| name.starts_with(prefix))
        });
        let listed = wanted.map(|(name, &revision)| Listed {
            name: name.as_str().into(),
            revision,
            target: advertised.get(&format!("{name}^{{}}")).copied().unwrap_or(revision),
        });
        Ok(listed.collect())
    }

    /// What `name` holds, with its objects stored in the repository.
    pub(super) async fn fetch(
        &self,
        name: &RefName,
        common: Common<'_>,
    ) -> Result<Option<ObjectId>, RemoteError> {
        check_name(name)?;
        self.wire.fetch(name, common).await
    }

    /// Pushes those of `updates` that could be prepared, and gives an outcome for each, in order.
    pub(super) async fn push(
        &self,
        updates: Vec<Result<Update, RemoteError>>,
    ) -> Vec<WriteOutcome> {
        let mut outcomes = BTreeMap::new();
        let mut batches: Vec<(Vec<usize>, Vec<Update>)> = Vec::new();
        for (at, update) in updates.into_iter().enumerate() {
            match update.and_then(|update| check_name(&update.name).map(|()| update)) {
                Err(error) => drop(outcomes.insert(at, failed(error))),
                // It is stale whatever the ref holds, and a server would take it for a plain delete.
                Ok(Update { expected: None, new: None, .. }) => {
                    outcomes.insert(at, WriteOutcome::Rejected(Rejection::Stale));
                }
                Ok(update) => match batches.last_mut() {
                    Some((places, batch)) if has_room(batch, &update) => {
                        places.push(at);
                        batch.push(update);
                    }
                    _ => batches.push((vec![at], vec![update])),
                },
            }
        }
        for (places, batch) in batches {
            let answers = self.wire.push(&batch).await;
            let answers = answers.unwrap_or_else(|error| vec![failed(error); batch.len()]);
            outcomes.extend(places.into_iter().zip(answers));
        }
        outcomes.into_values().collect()
    }
}

fn has_room(batch: &[Update], update: &Update) -> bool {
    batch.len() < UPDATES_PER_PUSH && batch.iter().all(|other| other.name != update.name)
}

/// What `error` means for a write. A server that turns credentials away has applied nothing.
pub(super) fn failed(error: RemoteError) -> WriteOutcome {
    match error {
        RemoteError::Forbidden(words) => WriteOutcome::Rejected(Rejection::Policy(words)),
        other => WriteOutcome::Unknown(other),
    }
}

/// Refuses what git would read as an option, a pattern or a second refspec.
pub(super) fn check_name(name: &RefName) -> Result<(), RemoteError> {
    if name.as_str().starts_with("refs/") && is_valid_ref_name(name.as_str()) {
        return Ok(());
    }
    Err(unusable(format_args!("git does not allow a ref named {name:?}; choose another name")))
}
