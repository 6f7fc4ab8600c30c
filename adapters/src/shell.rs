//! The [`Shell`](dispat_core::ports::Shell) port on this machine: real processes, files and git.

mod changelog;
mod changes;
mod commands;
mod lines;
mod local_locks;
mod pipes;
mod proposals;
mod provenance;
mod readiness;
mod records;
mod scratch;
mod snapshot;
mod suspects;
mod turns;
mod upstream;
mod worktree;

use std::path::Path;

use crate::files::failed;
use async_trait::async_trait;
use dispat_core::base::Digest;
use dispat_core::base::{Environment, ObjectId, PackageName, RepoPath};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{
    Checkout, Head, Http, HttpAnswer, HttpRequest, LocalTag, NotReady, ShellError, Snapshot,
};

use self::commands::Runner;
use self::local_locks::RepositoryLocks;
pub use self::pipes::Backlog;
use self::pipes::Pace;
use self::provenance::PendingWrite;
use self::scratch::Scratch;
use self::snapshot::Snapshots;
use self::turns::FileTurns;
use crate::git::local;
use crate::git::program::{Git, GitError};
use crate::threads::off_thread;
use crate::{http, platform};

/// The machine that dispat runs on. It needs a tokio runtime with I/O and time enabled, and runs
/// commands only under a [`WatchdogProgram`](platform::WatchdogProgram).
///
/// Dropping it frees its leases and removes its temporary files.
#[derive(Debug)]
pub struct LocalShell {
    has_git: bool,
    runner: Runner,
    scratch: Scratch,
    snapshots: Snapshots,
    locks: RepositoryLocks,
    /// Git gives up on a file that another git has locked, so commits and tags are written in turn.
    /// Changelogs share a turn with each other.
    recording: tokio::sync::RwLock<()>,
    turns: FileTurns,
}

impl LocalShell {
    /// Finds git, the temporary folder and the state folder through `environment`. It writes nothing
    /// and starts nothing. Commands inherit the variables of the process.
    pub fn new(environment: &Environment) -> Self {
        Self {
            has_git: platform::find_program("git", environment).is_some(),
            runner: Runner::default(),
            scratch: Scratch::new(platform::temporary_folder(environment)),
            snapshots: Snapshots::default(),
            locks: RepositoryLocks::new(environment),
            recording: tokio::sync::RwLock::default(),
            turns: FileTurns::default(),
        }
    }

    /// Holds commands back while the reader of their output has a `backlog`.
    #[must_use]
    pub fn paced_by(mut self, backlog: tokio::sync::watch::Receiver<Backlog>) -> Self {
        self.runner.pace = Pace(Some(backlog));
        self
    }

    /// Runs `write` on another thread, and has the checkout remember what it does to `file`, and
    /// for which package.
    async fn write_noted<T: Send + 'static>(
        &self,
        file: &Path,
        package: Option<PackageName>,
        write: impl FnOnce(&Path) -> T + Send + 'static,
    ) -> T {
        let _turn = self.turns.at(file).await;
        let (pending, file) = (PendingWrite::begin(file).await, file.to_owned());
        off_thread(move || {
            let written = write(&file);
            if let Some(pending) = pending {
                pending.end(package);
            }
            written
        })
        .await
    }
}

#[async_trait]
impl Http for LocalShell {
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        http::send(request.clone()).await
    }

    async fn file_size(&self, file: &Path) -> Result<u64, ShellError> {
        Ok(http::open_file(file).map_err(failed("read", file))?.0)
    }

    async fn file_digest(&self, file: &Path) -> Result<Digest, ShellError> {
        http::digest(file.into()).await.map_err(failed("read", file))
    }
}

#[async_trait]
impl Checkout for LocalShell {
    async fn check_prerequisites(&self, repository: &Repository) -> Result<(), ShellError> {
        if !self.has_git {
            return Err(NotReady::NoGit.into());
        }
        if !repository.root.join(".git").exists() {
            return Err(NotReady::NoRepository(repository.root.clone()).into());
        }
        Ok(())
    }

    async fn head(&self, repository: &Repository) -> Result<Head, ShellError> {
        Ok(local::head(&repository.root).await?)
    }

    async fn resolve(
        &self,
        repository: &Repository,
        revision: &str,
    ) -> Result<Option<ObjectId>, ShellError> {
        Ok(local::resolve(&repository.root, revision).await?)
    }

    async fn tags(&self, repository: &Repository) -> Result<Vec<LocalTag>, ShellError> {
        Ok(local::tags(&repository.root).await?)
    }

    async fn head_reaches(
        &self,
        repository: &Repository,
        commits: &[ObjectId],
    ) -> Result<Vec<bool>, ShellError> {
        Ok(local::head_reaches(&repository.root, commits).await?)
    }

    async fn follow_head(
        &self,
        repository: &Repository,
        commits: &[ObjectId],
    ) -> Result<Vec<bool>, ShellError> {
        Ok(local::follow_head(&repository.root, commits).await?)
    }

    async fn changed_files(
        &self,
        repository: &Repository,
        old: ObjectId,
        new: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError> {
        let options = ["-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
        let git = Git::new(&repository.root, "diff-tree").args(options);
        let listing = git.args([old.to_string(), new.to_string(), "--".into()]).run().await?;
        Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(RepoPath::new).collect())
    }

    async fn snapshot(
        &self,
        repository: &Repository,
        folder: &RepoPath,
        except: &[RepoPath],
    ) -> Result<Snapshot, ShellError> {
        self.snapshots.take(&repository.root, folder, except, self.scratch.folder()?).await
    }

    async fn revert(&self, _: &Repository, snapshot: &Snapshot) -> Result<(), ShellError> {
        self.snapshots.revert(snapshot).await
    }
}

impl From<GitError> for ShellError {
    fn from(error: GitError) -> Self {
        Self::Git(error.to_string())
    }
}
