//! The [`Shell`](dispat_core::ports::Shell) port on this machine: real processes, files and git.

mod changelog;
mod changes;
mod commands;
mod commit;
mod lines;
mod local_locks;
mod pipes;
mod provenance;
mod readiness;
mod scratch;
mod snapshot;

mod suspects;
mod upstream;
mod worktree;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use dispat_core::base::environment::Environment;
use dispat_core::base::interrupt::Interrupt;
use dispat_core::base::name::{BranchName, RefName, RepoPath};
use dispat_core::base::object_id::ObjectId;
use dispat_core::model::workspace::{ChangelogEntry, Repository};
use dispat_core::ports::{
    Checkout, Command, CommandError, Commands, CommitFile, EntryOutcome, Head, Http, HttpAnswer,
    HttpRequest, LocalLockOutcome, LocalLocks, LocalTag, Merged, NewTag, Newer, Output,
    PushOutcome, RecordPush, Records, ShellError, Snapshot, Submodules, Upstream,
};

use self::commands::Runner;
use self::local_locks::RepositoryLocks;
pub use self::pipes::Backlog;
use self::pipes::Pace;
use self::provenance::PendingWrite;
use self::scratch::Scratch;
use self::snapshot::Snapshots;
use crate::git::program::GitError;
use crate::git::{descendants, local, push, status};
use crate::threads::off_thread;
use crate::{http, platform};

/// The machine that dispat runs on. It needs a tokio runtime with I/O and time enabled.
///
/// Dropping it frees its leases and removes its temporary files.
#[derive(Debug)]
pub struct LocalShell {
    has_git: bool,
    runner: Runner,
    scratch: Scratch,
    snapshots: Snapshots,
    locks: RepositoryLocks,
    /// Git gives up on a file that another git has locked, so records are written in turn.
    recording: tokio::sync::Mutex<()>,
    /// The note of a file is read and written again, so notes take turns too.
    noting: tokio::sync::Mutex<()>,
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
            recording: tokio::sync::Mutex::default(),
            noting: tokio::sync::Mutex::default(),
        }
    }

    /// Holds commands back while the reader of their output has a `backlog`.
    #[must_use]
    pub fn paced_by(mut self, backlog: tokio::sync::watch::Receiver<Backlog>) -> Self {
        self.runner.pace = Pace(Some(backlog));
        self
    }

    /// Runs `write` on another thread, and has the checkout remember what it does to `file`.
    async fn write_noted<T: Send + 'static>(
        &self,
        file: &Path,
        write: impl FnOnce(&Path) -> T + Send + 'static,
    ) -> T {
        let _turn = self.noting.lock().await;
        let (pending, file) = (PendingWrite::begin(file).await, file.to_owned());
        off_thread(move || {
            let written = write(&file);
            if let Some(pending) = pending {
                pending.end();
            }
            written
        })
        .await
    }
}

#[async_trait]
impl Commands for LocalShell {
    async fn run(
        &self,
        command: &Command<'_>,
        output: &Output<'_>,
        stop: &Interrupt,
    ) -> Result<(), CommandError> {
        self.runner.run(command, output, stop).await
    }

    async fn await_stopped(&self) {
        self.runner.await_stopped().await;
    }

    async fn create_scratch_file(&self, contents: &[u8]) -> Result<PathBuf, ShellError> {
        self.scratch.create(contents)
    }

    async fn take_scratch_file(&self, file: &Path) -> Result<Vec<u8>, ShellError> {
        self.scratch.take(file)
    }
}

#[async_trait]
impl Http for LocalShell {
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        http::send(request.clone()).await
    }

    async fn file_size(&self, file: &Path) -> Result<u64, ShellError> {
        http::open_file(file)
            .map(|(size, _)| size)
            .map_err(|error| ShellError::Other(error.to_string()))
    }
}

#[async_trait]
impl Checkout for LocalShell {
    async fn check_prerequisites(&self, repository: &Repository) -> Result<(), ShellError> {
        if !self.has_git {
            return Err(ShellError::Other("git is not on PATH; install it".into()));
        }
        if !repository.root.join(".git").exists() {
            let root = repository.root.display();
            return Err(ShellError::Other(format!(
                "{root} is not a git repository root (no .git)"
            )));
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
        Ok(descendants::follow_head(&repository.root, commits).await?)
    }

    async fn changed_files(
        &self,
        repository: &Repository,
        old: ObjectId,
        new: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError> {
        upstream::changed_files(repository, old, new).await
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

#[async_trait]
impl Records for LocalShell {
    async fn check_recording(
        &self,
        repository: &Repository,
        changelogs: &[RepoPath],
    ) -> Result<(), ShellError> {
        changelogs.iter().try_for_each(|file| changelog::check(&file.under(&repository.root)))?;
        readiness::check(repository, &self.scratch).await
    }

    async fn write_changelog(
        &self,
        repository: &Repository,
        entry: &ChangelogEntry,
    ) -> Result<EntryOutcome, ShellError> {
        // Several packages may share one changelog.
        let _turn = self.recording.lock().await;
        let (file, entry) = (entry.file.under(&repository.root), entry.clone());
        self.write_noted(&file, move |file| changelog::write(file, &entry)).await
    }

    async fn commit(
        &self,
        repository: &Repository,
        files: &[CommitFile],
        message: &str,
    ) -> Result<Option<ObjectId>, ShellError> {
        let _turn = self.recording.lock().await;
        commit::commit(repository, files, message, &self.scratch).await
    }

    async fn tag(&self, repository: &Repository, tag: &NewTag) -> Result<(), ShellError> {
        let _turn = self.recording.lock().await;
        commit::tag(repository, tag).await
    }

    async fn push_records(&self, repository: &Repository, push: &RecordPush) -> PushOutcome {
        push::push_records(repository, push).await
    }
}

#[async_trait]
impl Upstream for LocalShell {
    async fn fetch(&self, repository: &Repository, refs: &[RefName]) -> Result<(), ShellError> {
        upstream::fetch(repository, refs).await
    }

    async fn default_branch(
        &self,
        repository: &Repository,
    ) -> Result<Option<BranchName>, ShellError> {
        push::default_branch(repository).await.map_err(|error| ShellError::Other(error.to_string()))
    }

    async fn commits_between(
        &self,
        repository: &Repository,
        range: (ObjectId, ObjectId),
        limit: usize,
    ) -> Result<Vec<Newer>, ShellError> {
        upstream::commits_between(repository, range, limit).await
    }

    async fn merge(
        &self,
        repository: &Repository,
        parents: [ObjectId; 2],
        message: &str,
    ) -> Result<Merged, ShellError> {
        upstream::merge(repository, parents, message).await
    }

    async fn fast_forward(
        &self,
        repository: &Repository,
        commit: ObjectId,
    ) -> Result<bool, ShellError> {
        upstream::fast_forward(repository, commit).await
    }
}

#[async_trait]
impl Submodules for LocalShell {
    async fn pin(
        &self,
        repository: &Repository,
        commit: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>, ShellError> {
        Ok(local::pin(&repository.root, commit, path).await?)
    }

    async fn commit_pins(
        &self,
        repository: &Repository,
        pins: &[(RepoPath, ObjectId)],
        message: &str,
    ) -> Result<Option<ObjectId>, ShellError> {
        let _turn = self.recording.lock().await;
        commit::commit_pins(repository, pins, message, &self.scratch).await
    }

    async fn local_changes(
        &self,
        repository: &Repository,
        paths: &[RepoPath],
    ) -> Result<Vec<RepoPath>, ShellError> {
        status::changes(&repository.root, paths).await
    }
}

#[async_trait]
impl LocalLocks for LocalShell {
    async fn take_lease(&self, repository: &Repository) -> Result<LocalLockOutcome, ShellError> {
        self.locks.take(repository)
    }

    async fn return_lease(&self, repository: &Repository) {
        self.locks.give_back(repository);
    }
}

impl From<GitError> for ShellError {
    fn from(error: GitError) -> Self {
        Self::Git(error.to_string())
    }
}
