//! The wire that runs the `git` program, and so honours all of the user's configuration.

pub(in crate::git) mod report;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RefName, is_valid_ref_name};
use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};
use gix::objs::Kind;

use self::report::{PushReport, Status};
use super::{Advertised, Common, Load, Update, Wire, hex_or_empty};
use crate::git::objects::{Objects, unusable};
use crate::git::program::Git;
use crate::git::remote::Remote;
use crate::git::store::ObjectStore;
use crate::platform;

/// The name of the remote that a [`StandIn`] defines.
pub(in crate::git) const STAND_IN: &str = "dispat-push-url";

/// The settings of a remote that say how to reach it, rather than what to send there.
const CONNECTION_SETTINGS: [&str; 6] =
    ["proxy", "proxyAuthMethod", "receivepack", "uploadpack", "vcs", "serverOption"];

/// Below what a fetch would put refs, if it were not a dry run.
const FETCHED: &str = "refs/dispat-fetched/";

/// Beyond this, a listing that the server has filtered is worth a second request.
const MAX_UNWANTED_REFS: usize = 200;

/// For the other end of a mailbox that is a path. The disk is faster than compression.
const LOCAL_SERVER: &str = "git -c core.compression=0 -c core.looseCompression=0 \
    -c pack.compression=0 -c pack.window=0 -c core.bigFileThreshold=4m \
    -c core.packedGitWindowSize=16m -c core.packedGitLimit=64m -c core.alternateRefsCommand=true";

pub(super) fn is_installed() -> bool {
    platform::find_program("git", &platform::environment()).is_some()
}

/// A remote that exists for one command. It reaches the push URL as the real one does, for reading
/// too, but has no refspecs: it neither mirrors nor updates remote-tracking refs.
pub(in crate::git) struct StandIn {
    pub(in crate::git) root: PathBuf,
    settings: Vec<(String, String)>,
    store: Option<ObjectStore>,
}

impl StandIn {
    pub(in crate::git) fn new(repository: &gix::Repository, remote: &Remote) -> Self {
        let own = |key: &str, value: &str| (format!("remote.{STAND_IN}.{key}"), value.to_owned());
        // Git rewrites a URL once. Spending that on an alias keeps the user's `insteadOf` rules,
        // which are already applied, from applying again.
        let alias = format!("{STAND_IN}:");
        let mut settings = vec![
            (format!("url.{}.insteadOf", remote.url()), alias.clone()),
            own("url", &alias),
            own("pushurl", &alias),
            own("pruneTags", "false"),
        ];
        if let Some(name) = &remote.name {
            let config = repository.config_snapshot();
            for key in CONNECTION_SETTINGS {
                let values = config.plumbing().strings(&format!("remote.{name}.{key}"));
                settings.extend(values.iter().flatten().map(|value| own(key, &value.to_string())));
            }
        }
        Self { root: remote.root.clone(), settings, store: None }
    }

    /// Prepares a command in which [`STAND_IN`] is a remote.
    pub(in crate::git) fn git(&self, subcommand: &'static str) -> Git {
        let git = match &self.store {
            Some(store) => store.git_at_home(subcommand),
            None => Git::new(&self.root, subcommand),
        };
        self.settings.iter().fold(git, |git, (key, value)| git.setting(key, value))
    }
}

pub(super) struct Executable {
    remote: StandIn,
    objects: Objects,
    is_http: bool,
    /// For a mailbox over HTTP, whether it has been seen to have many refs besides its branches.
    is_crowded: Option<Arc<AtomicBool>>,
}

impl Executable {
    pub(super) fn new(repository: &gix::Repository, remote: &Remote, objects: Objects) -> Self {
        Self {
            remote: StandIn::new(repository, remote),
            objects,
            is_http: remote.is_http(),
            is_crowded: None,
        }
    }

    /// The same wire to `remote`, sending from `store` and fetching into it.
    pub(super) fn over(
        mut self,
        store: &ObjectStore,
        remote: &Remote,
        load: Load,
        is_crowded: &Arc<AtomicBool>,
    ) -> Self {
        self.remote.store = Some(store.clone());
        let settings = &mut self.remote.settings;
        if self.is_http && !is_crowded.load(Ordering::Relaxed) {
            // Git's older protocol sends all refs with its greeting, which saves a request each time.
            settings.push(("protocol.version".into(), "0".into()));
            self.is_crowded = Some(Arc::clone(is_crowded));
        }
        // Twice in a fetch git would list all refs of the checkout, and no message leads to any.
        settings.push(("core.alternateRefsCommand".into(), "true".into()));
        let skipped: &[&str] = match load {
            Load::Messages => &["pack.window"],
            Load::Outputs => &["pack.window", "pack.compression"],
            Load::Other => &[],
        };
        settings.extend(skipped.iter().map(|&key| (key.into(), "0".into())));
        // The mailbox is tidied when sources arrive and when a run closes its branches.
        let tidying = if load == Load::Messages { "-c receive.autogc=false" } else { "" };
        for (key, program) in [("receivepack", "receive-pack"), ("uploadpack", "upload-pack")] {
            let key = format!("remote.{STAND_IN}.{key}");
            if remote.is_local() && settings.iter().all(|(set, _)| *set != key) {
                settings.push((key, format!("{LOCAL_SERVER} {tidying} {program}")));
            }
        }
        self
    }

    fn outcome(&self, report: &PushReport, name: &RefName) -> WriteOutcome {
        match (report.outcome(name), report.status(name)) {
            // When a connection closes without an answer, curl sends the request again and git does
            // not say so. The write that got there first may have been this one.
            (WriteOutcome::Rejected(Rejection::Stale), Some(Status::Refused(_)))
                if self.is_http =>
            {
                let why = format!("{name} changed on the remote while it was being written");
                WriteOutcome::Unknown(RemoteError::Unreachable(why))
            }
            (outcome, _) => outcome,
        }
    }

    /// Prepares a fetch of the refs that start with `prefixes`. A dry run stores their objects too.
    fn download(&self, prefixes: &[&str], common: Common<'_>) -> Result<Git, RemoteError> {
        let mut git = self.remote.git("fetch").setting("fetch.writeCommitGraph", "false");
        // Git would parse every tag here, to learn what the few objects that it fetches may lead to.
        git = git.setting("fetch.hideRefs", RefName::TAGS);
        // Over HTTP, the older protocol ignores the tips, and would tell the server of every ref instead.
        let is_older = self.is_crowded.is_some();
        let common = match common {
            Common::OnlySmall(_) if is_older => Common::Only(&[]),
            common => common,
        };
        if let Common::Only(commits) | Common::OnlySmall(commits) = common {
            let mut tips = Vec::new();
            for &commit in commits {
                if self.objects.has(commit, Kind::Commit)? {
                    tips.push(format!("--negotiation-tip={commit}"));
                }
            }
            if is_older && !tips.is_empty() {
                git = git.setting("protocol.version", "2");
            }
            let algorithm = if tips.is_empty() { "noop" } else { "skipping" };
            git = git.setting("fetch.negotiationAlgorithm", algorithm).args(tips);
        }
        // The server filters by what precedes the star. Without one, an absent ref would be an
        // error, or would be taken for a branch named `refs/heads/<name>`.
        let refspecs = prefixes.iter().map(|prefix| format!("+{prefix}*:{FETCHED}{prefix}*"));
        let git = git.args(["--dry-run", "--no-write-fetch-head", "--no-auto-gc", "--no-tags"]);
        Ok(git.args(["--no-prune", "--no-recurse-submodules", STAND_IN]).args(refspecs))
    }

    /// Downloads the refs that start with `prefixes` and lists them, unless git cannot say which.
    async fn try_fetch(
        &self,
        prefixes: &[&str],
        common: Common<'_>,
    ) -> Result<Option<Advertised>, RemoteError> {
        let output = output(self.download(prefixes, common)?.args(["--porcelain"])).await?;
        let said = String::from_utf8_lossy(&output.stderr);
        // Git before 2.41 lacks the option, and any git leaves out a ref that needs a shallow mark.
        if said.contains("unknown option `porcelain'") || said.contains("shallow roots") {
            return Ok(None);
        }
        let fetched = report::fetched(&succeeded(output)?)?.into_iter();
        let named = fetched.filter_map(|(name, id)| Some((name.strip_prefix(FETCHED)?.into(), id)));
        Ok(Some(named.collect()))
    }

    async fn ls_remote(&self, prefixes: &[&str]) -> Result<Advertised, RemoteError> {
        let filters: Option<BTreeSet<_>> = prefixes.iter().copied().map(server_filter).collect();
        let filters = filters.filter(|_| self.is_crowded.is_none()).unwrap_or_default();
        let git = self.remote.git("ls-remote").args(filters).args([STAND_IN]);
        let listing = report::listing(&succeeded(output(git).await?)?)?;
        if let Some(is_crowded) = &self.is_crowded {
            let others = listing.keys().filter(|name| !name.starts_with(RefName::BRANCHES));
            is_crowded.store(others.count() > MAX_UNWANTED_REFS, Ordering::Relaxed);
        }
        Ok(listing)
    }
}

/// The option of `ls-remote` that covers `prefix`. It passes no other filter on to the server.
fn server_filter(prefix: &str) -> Option<&'static str> {
    let known = [(RefName::TAGS, "--tags"), (RefName::BRANCHES, "--heads")];
    known.into_iter().find(|(space, _)| prefix.starts_with(space)).map(|(_, option)| option)
}

/// Whether `prefix` lies in a namespace of its own. Fetching its few documents is then cheaper than
/// listing every tag and pull request.
fn holds_documents(prefix: &str) -> bool {
    server_filter(prefix).is_none()
        && prefix.strip_prefix("refs/").is_some_and(|rest| rest.contains('/'))
        && is_valid_ref_name(&format!("{prefix}x"))
}

#[async_trait]
impl Wire for Executable {
    async fn list(&self, prefixes: &[&str]) -> Result<Advertised, RemoteError> {
        if prefixes.iter().copied().all(holds_documents)
            && let Some(fetched) = self.try_fetch(prefixes, Common::Only(&[])).await?
        {
            return Ok(fetched);
        }
        self.ls_remote(prefixes).await
    }

    async fn fetch(
        &self,
        name: &RefName,
        common: Common<'_>,
    ) -> Result<Option<ObjectId>, RemoteError> {
        let name = name.as_str();
        if let Some(fetched) = self.try_fetch(&[name], common).await? {
            return Ok(fetched.get(name).copied());
        }
        let Some(&id) = self.ls_remote(&[name]).await?.get(name) else { return Ok(None) };
        succeeded(output(self.download(&[name], common)?).await?)?;
        let moved = || RemoteError::Unreachable(format!("{name} changed while it was being read"));
        self.objects.header(id)?.map(|_| Some(id)).ok_or_else(moved)
    }

    async fn push(&self, updates: &[Update]) -> Result<Vec<WriteOutcome>, RemoteError> {
        let lease = |update: &Update| {
            format!("--force-with-lease={}:{}", update.name, hex_or_empty(update.expected))
        };
        let git = self.remote.git("push");
        let git = git.setting("push.pushOption", "").setting("push.negotiate", "false");
        let git = git
            .args(["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--no-thin"])
            .args(["--recurse-submodules=no", "--no-force-if-includes"])
            .args(updates.iter().map(lease))
            .args([STAND_IN])
            .args(updates.iter().map(Update::refspec));
        let report = PushReport::new(&output(git).await?);
        Ok(updates.iter().map(|update| self.outcome(&report, &update.name)).collect())
    }
}

async fn output(git: Git) -> Result<Output, RemoteError> {
    git.output().await.map_err(|error| unusable(format_args!("{error}; is git on PATH?")))
}

/// The standard output of a git that has reached the server.
pub(in crate::git) fn succeeded(output: Output) -> Result<String, RemoteError> {
    let Output { status, stdout, stderr } = output;
    if status.success() {
        return Ok(String::from_utf8_lossy(&stdout).into_owned());
    }
    Err(report::failure(&String::from_utf8_lossy(&stderr)))
}
