//! The wire that runs the `git` program, and so honours all of the user's configuration.

pub(in crate::git) mod report;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Output;

use async_trait::async_trait;
use dispat_core::name::RefName;
use dispat_core::object_id::ObjectId;
use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};

use self::report::{PushReport, Status};
use super::{Advertised, Objects, Update, Wire, hex_or_empty, unusable};
use crate::git::program::Git;
use crate::git::remote::Remote;
use crate::platform;

/// The name of the remote that a [`StandIn`] defines.
pub(in crate::git) const STAND_IN: &str = "dispat-push-url";

/// The settings of a remote that say how to reach it, rather than what to send there.
const CONNECTION_SETTINGS: [&str; 6] =
    ["proxy", "proxyAuthMethod", "receivepack", "uploadpack", "vcs", "serverOption"];

/// Where a fetch would put a ref, if it were not a dry run.
const FETCHED: &str = "refs/dispat-fetched/ref";

/// How often a ref may move between being listed and being fetched before a read gives up.
const CHASES: usize = 3;

pub(super) fn is_installed() -> bool {
    platform::find_program("git", &platform::environment()).is_some()
}

/// A remote that exists for one command. It reaches the push URL as the real one does, for reading
/// too, but has no refspecs: it neither mirrors nor updates remote-tracking refs.
pub(in crate::git) struct StandIn {
    root: PathBuf,
    settings: Vec<(String, String)>,
}

impl StandIn {
    pub(in crate::git) fn new(root: &Path, repository: &gix::Repository, remote: &Remote) -> Self {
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
        if let Some(name) = remote.name() {
            let config = repository.config_snapshot();
            for key in CONNECTION_SETTINGS {
                let values = config.plumbing().strings(&format!("remote.{name}.{key}"));
                settings.extend(values.iter().flatten().map(|value| own(key, &value.to_string())));
            }
        }
        Self { root: root.to_owned(), settings }
    }

    /// Prepares a command in which [`STAND_IN`] is a remote.
    pub(in crate::git) fn git(&self, subcommand: &'static str) -> Git {
        let git = Git::new(&self.root, subcommand);
        self.settings.iter().fold(git, |git, (key, value)| git.setting(key, value))
    }
}

pub(super) struct Executable {
    remote: StandIn,
    objects: Objects,
    is_http: bool,
}

impl Executable {
    pub(super) fn new(root: &Path, repository: &gix::Repository, remote: &Remote) -> Self {
        Self {
            remote: StandIn::new(root, repository, remote),
            objects: Objects::new(repository.clone()),
            is_http: remote.is_http(),
        }
    }

    fn outcome(&self, report: &PushReport, name: &RefName) -> WriteOutcome {
        match (report.outcome(name), report.status(name)) {
            // When a connection closes without an answer, curl sends the request again and git does
            // not say so. The write that got there first may have been this one.
            (WriteOutcome::Rejected(Rejection::Stale), Some(Status::Refused(_)))
                if self.is_http =>
            {
                WriteOutcome::Unknown(RemoteError::Unreachable(format!(
                    "{name} changed on the remote while it was being written"
                )))
            }
            (outcome, _) => outcome,
        }
    }

    /// Fetches the objects of `name`, which a dry run does too.
    async fn download(&self, name: &RefName, options: &[&str]) -> Result<Output, RemoteError> {
        // The server filters by what precedes the star. Without one, an absent ref would be an
        // error, or would be taken for a branch named `refs/heads/<name>`.
        let refspec = format!("+{name}*:{FETCHED}*");
        let git = self.remote.git("fetch").setting("fetch.writeCommitGraph", "false");
        let git = git.args(["--dry-run", "--no-write-fetch-head", "--no-auto-gc", "--no-tags"]);
        let git = git.args(["--no-prune", "--no-recurse-submodules"]);
        output(git.args(options).args([STAND_IN, &refspec])).await
    }

    /// Reads `name` where a fetch cannot say what it fetched. The listing is not narrowed to it.
    async fn list_and_download(&self, name: &RefName) -> Result<Option<ObjectId>, RemoteError> {
        for _ in 0..CHASES {
            let Some(&id) = self.list(&[name.as_str()]).await?.get(name.as_str()) else {
                return Ok(None);
            };
            if self.objects.header(id)?.is_none() {
                succeeded(self.download(name, &[]).await?)?;
            }
            if self.objects.header(id)?.is_some() {
                return Ok(Some(id));
            }
        }
        Err(RemoteError::Unreachable(format!("{name} kept changing while it was being read")))
    }
}

#[async_trait]
impl Wire for Executable {
    async fn list(&self, prefixes: &[&str]) -> Result<Advertised, RemoteError> {
        // These two are the only filters that `ls-remote` passes on to the server.
        let filter = |prefix: &&str| {
            let known = [(RefName::TAGS, "--tags"), (RefName::BRANCHES, "--heads")];
            known.into_iter().find(|(space, _)| prefix.starts_with(space)).map(|(_, flag)| flag)
        };
        let filters: Option<BTreeSet<_>> = prefixes.iter().map(filter).collect();
        let git = self.remote.git("ls-remote").args(filters.unwrap_or_default()).args([STAND_IN]);
        report::listing(&succeeded(output(git).await?)?)
    }

    async fn fetch(&self, name: &RefName) -> Result<Option<ObjectId>, RemoteError> {
        let output = self.download(name, &["--porcelain"]).await?;
        let said = String::from_utf8_lossy(&output.stderr);
        // Git before 2.41 lacks the option, and any git leaves out a ref that needs a shallow mark.
        if said.contains("unknown option `porcelain'") || said.contains("shallow roots") {
            return self.list_and_download(name).await;
        }
        Ok(report::fetched(&succeeded(output)?)?.get(FETCHED).copied())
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

fn succeeded(output: Output) -> Result<String, RemoteError> {
    let Output { status, stdout, stderr } = output;
    if status.success() {
        return Ok(String::from_utf8_lossy(&stdout).into_owned());
    }
    Err(report::failure(&String::from_utf8_lossy(&stderr)))
}
