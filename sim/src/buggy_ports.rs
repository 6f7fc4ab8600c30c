//! Planted bugs live in a wrapper around the ports, so the shipped code holds no switch.

mod pool;
mod review;
mod state;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use dispat_core::base::{BranchName, Interrupt, Mask, ObjectId, PackageName, RefName, RepoPath};

use dispat_core::model::workspace::{ChangelogEntry, Repository};
use dispat_core::ports::{
    Change, Changes, Checkout, Clock, Command, CommandError, Commands, CommitFile, Entry,
    EntryKind, EntryOutcome, Head, Http, HttpAnswer, HttpRequest, Listed, LocalLockOutcome,
    LocalLocks, LocalTag, Merged, NewTag, Newer, Output, Provenance, PushOutcome, RecordPush,
    Records, Rejection, RemoteError, RemoteRefs, ShellError, Snapshot, Submodules, Swap, Timestamp,
    Upstream, Worktree, WriteOutcome,
};
use dispat_core::protocols::lock::lock_ref;

use crate::bug::Bug;
use crate::ports::Ports;
use crate::project::build_script;
use crate::refs::RefKind;

/// Ports with a planted bug.
pub(crate) struct BuggyPorts {
    ports: Ports,
    bug: Bug,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    own_lock: Option<Entry>,
    last_read: Option<Entry>,
    has_write_failed: bool,
    has_lock: bool,
    /// The first lock whose delete has failed.
    unreturned: Option<RefName>,
    early_listing: Option<Vec<Listed>>,
    /// A write that was answered as landed, and has yet to be made.
    deferred: Option<Swap>,
    /// How many of its claims have found a lock held.
    refusals: usize,
}

impl BuggyPorts {
    pub(crate) fn new(ports: Ports, bug: Bug) -> Self {
        Self { ports, bug, memory: Mutex::default() }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn swap_one(&self, mut swap: Swap) -> WriteOutcome {
        if let Some(kind) = RefKind::of(&swap.name) {
            return self.swap_state(kind, swap).await;
        }
        let is_claim = swap.new.is_some();
        if self.bug == if is_claim { Bug::ForcedLockPush } else { Bug::UnleasedDelete }
            && let Ok(found) = self.ports.read(&swap.name).await
        {
            swap.expected = found.map(|entry| entry.revision);
        }
        let has_given_up = self.memory().unreturned.as_ref().is_some_and(|lock| *lock != swap.name);
        if self.bug == Bug::CleanupStops && has_given_up {
            return WriteOutcome::Landed;
        }
        if self.bug == Bug::KeptWhileWaiting && !is_claim && self.memory().refusals == 1 {
            return WriteOutcome::Landed;
        }
        let outcome = self.ports.swap(std::slice::from_ref(&swap)).await.remove(0);
        self.memory().refusals +=
            usize::from(is_claim && outcome == WriteOutcome::Rejected(Rejection::Stale));
        if !is_claim && outcome != WriteOutcome::Landed {
            self.memory().unreturned.get_or_insert(swap.name);
        }
        self.memory().has_write_failed = outcome != WriteOutcome::Landed;
        self.memory().has_lock = is_claim && outcome == WriteOutcome::Landed;
        match (self.bug, outcome) {
            (Bug::UnansweredClaimAsLanded, WriteOutcome::Unknown(_)) if is_claim => {
                WriteOutcome::Landed
            }
            (Bug::UnansweredClaimAsRefused, WriteOutcome::Unknown(_)) if is_claim => {
                WriteOutcome::Rejected(Rejection::Stale)
            }
            (_, outcome) => outcome,
        }
    }
}

/// Implements a port. The methods that are only declared are passed on, and the rest is as written.
macro_rules! wrap {
    ($port:ident { $(async fn $name:ident($($argument:ident: $type:ty),*) $(-> $answer:ty)?;)* } $($rest:tt)*) => {
        #[async_trait]
        impl $port for BuggyPorts {
            $(async fn $name(&self, $($argument: $type),*) $(-> $answer)? {
                self.ports.$name($($argument),*).await
            })*
            $($rest)*
        }
    };
}

use wrap;

#[async_trait]
impl RemoteRefs for BuggyPorts {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        if RefKind::of(name).is_some() {
            return self.stage_state(name, document).await;
        }
        let entry = self.ports.stage(name, document).await?;
        self.memory().own_lock = Some(entry.clone());
        Ok(entry)
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        if let Some(kind) = RefKind::of(name) {
            return self.read_state(kind, name).await;
        }
        match (self.bug, &*self.memory()) {
            (Bug::SkippedReadBack, Memory { has_write_failed: true, .. }) => return Ok(None),
            (Bug::CachedOwnership, Memory { last_read: Some(entry), .. }) => {
                return Ok(Some(entry.clone()));
            }
            _ => {}
        }
        match (self.bug, self.ports.read(name).await) {
            (Bug::FailedReadAsSuccess, Err(_)) => Ok(self.memory().own_lock.clone()),
            (Bug::FailedReadAsAbsent, Err(_)) => Ok(None),
            (_, answer) => answer.inspect(|found| self.memory().last_read.clone_from(found)),
        }
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        if let Some(listed) = self.memory().early_listing.take() {
            return Ok(listed);
        }
        match (self.bug, self.ports.list(prefixes).await) {
            (Bug::FailedListAsEmpty, Err(_)) => Ok(Vec::new()),
            (Bug::HeadAsTip, Ok(listed)) => Ok(self.with_head_as_tip(listed).await),
            (_, answer) => answer,
        }
    }

    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        self.ports.read_all(prefixes).await
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let mut outcomes = Vec::new();
        for swap in swaps {
            outcomes.push(self.swap_one(swap.clone()).await);
        }
        outcomes
    }
}

#[async_trait]
impl Clock for BuggyPorts {
    fn now(&self) -> Timestamp {
        self.ports.now()
    }

    fn elapsed(&self) -> Duration {
        self.ports.elapsed()
    }

    async fn sleep(&self, duration: Duration) {
        if self.bug == Bug::MissingDeadline && duration > Duration::from_secs(10) {
            std::future::pending::<()>().await;
        }
        self.ports.sleep(duration).await;
    }

    async fn pause(&self, duration: Duration) {
        self.ports.pause(duration).await;
    }
}

wrap! {
    Commands {
        async fn await_stopped();
        async fn create_scratch_file(contents: &[u8]) -> Result<PathBuf, ShellError>;
        async fn take_scratch_file(file: &Path) -> Result<Vec<u8>, ShellError>;
    }

    async fn run(
        &self,
        command: &Command<'_>,
        output: &Output<'_>,
        stop: &Interrupt,
    ) -> Result<(), CommandError> {
        let run = || self.ports.run(command, output, stop);
        let own_lock = self.memory().own_lock.as_ref().map(|lock| lock.revision);
        if let (Bug::EarlyUnlock, "publish", Some(lock)) = (self.bug, command.text, own_lock) {
            let unlock = self.swap_one(Swap::delete(lock_ref(), lock));
            return futures::future::join(run(), unlock).await.0;
        }
        match (self.bug, run().await) {
            (Bug::IgnoredExitStatus, Err(CommandError::Status(_))) => Ok(()),
            (Bug::UnstartedAsSuccess, Err(CommandError::NotStarted(_))) if command.dir.ends_with("core") => Ok(()),
            (Bug::KillAsFailure, Err(CommandError::Signal(_))) => Err(CommandError::Status(1)),
            (Bug::RetriedCommand | Bug::ReusedGo, Err(_)) => run().await,
            (_, result) => result,
        }
    }
}

wrap! {
    Checkout {
        async fn check_prerequisites(repository: &Repository) -> Result<(), ShellError>;
        async fn head(repository: &Repository) -> Result<Head, ShellError>;
        async fn resolve(repository: &Repository, revision: &str) -> Result<Option<ObjectId>, ShellError>;
        async fn tags(repository: &Repository) -> Result<Vec<LocalTag>, ShellError>;
        async fn head_reaches(repository: &Repository, commits: &[ObjectId]) -> Result<Vec<bool>, ShellError>;
        async fn snapshot(repository: &Repository, folder: &RepoPath, except: &[RepoPath]) -> Result<Snapshot, ShellError>;
        async fn follow_head(repository: &Repository, commits: &[ObjectId]) -> Result<Vec<bool>, ShellError>;
        async fn revert(repository: &Repository, snapshot: &Snapshot) -> Result<(), ShellError>;
    }

    async fn changed_files(
        &self,
        repository: &Repository,
        old: ObjectId,
        new: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError> {
        let mut changed = self.ports.changed_files(repository, old, new).await?;
        if self.bug == Bug::SharedFileOverlooked {
            changed.retain(|file| *file != build_script());
        }
        Ok(if self.bug == Bug::ChangeOverlooked { Vec::new() } else { changed })
    }
}

wrap! {
    Records {
        async fn check_recording(repository: &Repository, changelogs: &[RepoPath]) -> Result<(), ShellError>;

        async fn commit(repository: &Repository, files: &[CommitFile], message: &str) -> Result<Option<ObjectId>, ShellError>;
    }

    async fn write_changelog(
        &self,
        repository: &Repository,
        entry: &ChangelogEntry,
    ) -> Result<EntryOutcome, ShellError> {
        if self.bug == Bug::TagAtFirstMember
            && let Some(commit) = self.ports.head(repository).await?.commit
        {
            let tag = NewTag { name: entry.tag.clone(), commit, message: String::new(), force: true };
            self.ports.tag(repository, &tag).await?;
        }
        self.ports.write_changelog(repository, entry).await
    }

    async fn tag(&self, repository: &Repository, tag: &NewTag) -> Result<(), ShellError> {
        let mut tag = tag.clone();
        if self.bug == Bug::SettledOnHead {
            tag.commit = self.ports.head(repository).await?.commit.unwrap_or(tag.commit);
        }
        self.ports.tag(repository, &tag).await
    }

    async fn push_records(&self, repository: &Repository, push: &RecordPush) -> PushOutcome {
        let mut push = push.clone();
        push.tags.iter_mut().for_each(|tag| tag.force |= self.bug == Bug::ForcedTags);
        match (self.bug, self.ports.push_records(repository, &push).await) {
            (Bug::UnansweredPushAsLanded, PushOutcome::Unknown(_)) => {
                PushOutcome::Landed { overwritten: Vec::new() }
            }
            (_, outcome) => outcome,
        }
    }
}

wrap! {
    Changes {
        async fn changes(repository: &Repository) -> Result<Vec<Change>, ShellError>;
        async fn remember(repository: &Repository, files: &[(RepoPath, Provenance)]) -> Result<(), ShellError>;
        async fn forget_unchanged(repository: &Repository) -> Result<(), ShellError>;
        async fn claim(file: &Path, package: &PackageName);
        async fn committed_content(repository: &Repository, file: &RepoPath, limit: usize) -> Result<Option<Vec<u8>>, ShellError>;
        async fn adding_secrets(repository: &Repository, files: &[RepoPath], mask: &Mask) -> Result<Vec<RepoPath>, ShellError>;
        async fn real_path(repository: &Repository, path: &RepoPath) -> Option<RepoPath>;
    }
}

wrap! {
    Upstream {
        async fn fetch(repository: &Repository, refs: &[RefName]) -> Result<(), ShellError>;
        async fn default_branch(repository: &Repository) -> Result<Option<BranchName>, ShellError>;
        async fn remote_identity(repository: &Repository) -> Result<String, ShellError>;
        async fn pushes_with(repository: &Repository, token: &str) -> Result<bool, ShellError>;
        async fn commits_between(repository: &Repository, range: (ObjectId, ObjectId), limit: usize) -> Result<Vec<Newer>, ShellError>;
        async fn merge(repository: &Repository, parents: [ObjectId; 2], message: &str) -> Result<Merged, ShellError>;
        async fn fast_forward(repository: &Repository, commit: ObjectId) -> Result<bool, ShellError>;
    }
}

wrap! {
    Submodules {
        async fn pin(repository: &Repository, commit: ObjectId, path: &RepoPath) -> Result<Option<ObjectId>, ShellError>;
        async fn commit_pins(repository: &Repository, pins: &[(RepoPath, ObjectId)], message: &str) -> Result<Option<ObjectId>, ShellError>;
        async fn local_changes(repository: &Repository, paths: &[RepoPath]) -> Result<Vec<RepoPath>, ShellError>;
    }
}

wrap! {
    Http {
        async fn request(request: &HttpRequest) -> Result<HttpAnswer, ShellError>;
        async fn file_size(file: &Path) -> Result<u64, ShellError>;
        async fn file_digest(file: &Path) -> Result<dispat_core::base::Digest, ShellError>;
    }
}

wrap! {
    Worktree {
        async fn list_folder(folder: &Path) -> Result<Vec<(String, EntryKind)>, ShellError>;
        async fn read_file(file: &Path, limit: usize) -> Result<Vec<u8>, ShellError>;
        async fn replace_file(file: &Path, contents: &[u8]) -> Result<(), ShellError>;
    }
}

wrap! {
    LocalLocks {
        async fn return_lease(repository: &Repository);
    }

    async fn take_lease(&self, repository: &Repository) -> Result<LocalLockOutcome, ShellError> {
        let outcome = self.ports.take_lease(repository).await?;
        Ok(if self.bug == Bug::IgnoredLease { LocalLockOutcome::Taken } else { outcome })
    }
}
