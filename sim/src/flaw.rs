//! Bugs to plant. They live in a wrapper around the ports, so the shipped code holds no switch.

mod pool;
mod state;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use dispat_core::base::interrupt::Interrupt;
use dispat_core::base::mask::Mask;
use dispat_core::base::name::{BranchName, PackageName, RefName, RepoPath};
use dispat_core::base::object_id::ObjectId;
use dispat_core::model::history::{History, HistoryView};
use dispat_core::model::workspace::{ChangelogEntry, Repository, Workspace};
use dispat_core::ports::{
    Change, Changes, Checkout, Clock, Command, CommandError, Commands, CommitFile, Entry,
    EntryOutcome, Head, Listed, LocalLockOutcome, LocalLocks, LocalTag, Merged, NewTag, Newer,
    Output, Provenance, PushOutcome, RecordPush, Records, Rejection, RemoteError, RemoteRefs,
    ShellError, Snapshot, Submodules, Swap, Timestamp, Upstream, WriteOutcome,
};
use dispat_core::protocols::lock::lock_ref;

use crate::call::Kept;
use crate::catalogue::catalogue;
use crate::ports::Ports;

catalogue! {
    /// A mistake that an implementation of the protocols could make.
    Flaw {
        /// The lock is pushed with force.
        ForcedLockPush = "forced-lock-push",
        /// The lock is deleted whoever has it.
        UnleasedDelete = "unleased-delete",
        /// After a write that failed, the lock is taken to be absent without a look.
        SkippedReadBack = "skipped-read-back",
        /// The first read of the lock answers all later ones.
        CachedOwnership = "cached-ownership",
        /// A read of the lock that fails is taken to have found it.
        FailedReadAsSuccess = "failed-read-as-success",
        /// A read of the lock that fails is taken to have found none.
        FailedReadAsAbsent = "failed-read-as-absent",
        /// A claim without an answer is taken to have landed.
        UnansweredClaimAsLanded = "unanswered-claim-as-landed",
        /// A claim without an answer is taken to have been refused.
        UnansweredClaimAsRefused = "unanswered-claim-as-refused",
        /// The lock is returned as soon as the publish command is launched.
        EarlyUnlock = "early-unlock",
        /// A lease that is held is taken to be free.
        IgnoredLease = "ignored-lease",
        /// The exit status of a command is ignored.
        IgnoredExitStatus = "ignored-exit-status",
        /// A provider's command that could not start is taken to have succeeded.
        UnstartedAsSuccess = "unstarted-as-success",
        /// A command that fails is run again.
        RetriedCommand = "retried-command",
        /// A listing of the remote that fails is taken to be empty.
        FailedListAsEmpty = "failed-list-as-empty",
        /// A push of the records without an answer is taken to have landed.
        UnansweredPushAsLanded = "unanswered-push-as-landed",
        /// No deadline ever passes.
        MissingDeadline = "missing-deadline",
        /// The newest commit is left out of the plan.
        OverlookedCommit = "overlooked-commit",
        /// A worker whose publish command fails runs it again on the same `go`.
        ReusedGo = "reused-go",
        /// A worker publishes on the `go` that it has seen, without a last read.
        NoLastRead = "no-last-read",
        /// A worker believes any signature.
        UncheckedSignature = "unchecked-signature",
        /// An orchestrator believes any signature.
        UncheckedResult = "unchecked-result",
        /// A withdrawal is taken to be acknowledged.
        UnlockWithoutAck = "unlock-without-ack",
        /// A worker that has fallen silent is taken to have room again.
        SlotFreedByTimeout = "slot-freed-by-timeout",
        /// The remote's tags are read before the ledger.
        TagsBeforeLedger = "tags-before-ledger",
        /// The ledger's ref is deleted when it has no entries.
        EmptyLedgerDeleted = "empty-ledger-deleted",
        /// `started` is written after the publish command.
        StartedAfterCommand = "started-after-command",
        /// A publication that has failed is forgotten, whatever `onUnknown` says.
        FailureForgotten = "failure-forgotten",
        /// A lock is taken over without advancing the ledger.
        UnfencedTakeover = "unfenced-takeover",
        /// A settled version is tagged on `HEAD`.
        SettledOnHead = "settled-on-head",
        /// Tags are pushed with force by a run that has not looked at its lock since.
        ForcedTags = "forced-tags",
        /// A named lock is taken whether or not it has lapsed.
        IgnoredExpiry = "ignored-expiry",
        /// A named lock's ref is deleted when it is free.
        FreeLockDeleted = "free-lock-deleted",
        /// A run's lease is written after its record.
        RecordBeforeLease = "record-before-lease",
        /// A renewal that is refused is taken to have failed.
        RefusalAsFailure = "refusal-as-failure",
        /// The locks of a fleet are given back only up to the first that fails.
        CleanupStops = "cleanup-stops",
        /// One run locks the repositories of a fleet in an order of its own.
        OwnOrder = "own-order",
        /// A run that waits keeps the locks that it has until it has asked for the next.
        KeptWhileWaiting = "kept-while-waiting",
        /// A publish command that is killed is taken to have reported a failure.
        KillAsFailure = "kill-as-failure",
        /// A write of the ledger that policy refuses is taken not to be needed.
        RefusedLedgerSkipped = "refused-ledger-skipped",
        /// No file is ever found to have changed between two attempts.
        ChangeOverlooked = "change-overlooked",
        /// A shared tag is written as soon as the first of its packages is recorded.
        TagAtFirstMember = "tag-at-first-member",
    }
}

/// Ports with a flaw.
pub(crate) struct Flawed {
    ports: Ports,
    flaw: Flaw,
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
    put_off: Option<Swap>,
    /// How many of its claims have found a lock held.
    refusals: usize,
}

impl Flawed {
    pub(crate) fn new(ports: Ports, flaw: Flaw) -> Self {
        Self { ports, flaw, memory: Mutex::default() }
    }

    pub(crate) async fn load_history(
        &self,
        workspace: &Workspace,
        view: &HistoryView,
    ) -> Result<History, String> {
        let mut history = self.ports.load_history(workspace, view).await?;
        if self.flaw == Flaw::OverlookedCommit {
            history.commits[0].message = "chore: nothing".into();
        }
        Ok(history)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn swap_one(&self, mut swap: Swap) -> WriteOutcome {
        if let Some(kind) = Kept::of(&swap.name) {
            return self.swap_kept(kind, swap).await;
        }
        let is_claim = swap.new.is_some();
        if self.flaw == if is_claim { Flaw::ForcedLockPush } else { Flaw::UnleasedDelete }
            && let Ok(found) = self.ports.read(&swap.name).await
        {
            swap.expected = found.map(|entry| entry.revision);
        }
        let has_given_up = self.memory().unreturned.as_ref().is_some_and(|lock| *lock != swap.name);
        if self.flaw == Flaw::CleanupStops && has_given_up {
            return WriteOutcome::Landed;
        }
        if self.flaw == Flaw::KeptWhileWaiting && !is_claim && self.memory().refusals == 1 {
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
        match (self.flaw, outcome) {
            (Flaw::UnansweredClaimAsLanded, WriteOutcome::Unknown(_)) if is_claim => {
                WriteOutcome::Landed
            }
            (Flaw::UnansweredClaimAsRefused, WriteOutcome::Unknown(_)) if is_claim => {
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
        impl $port for Flawed {
            $(async fn $name(&self, $($argument: $type),*) $(-> $answer)? {
                self.ports.$name($($argument),*).await
            })*
            $($rest)*
        }
    };
}

#[async_trait]
impl RemoteRefs for Flawed {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        if Kept::of(name).is_some() {
            return self.stage_kept(name, document).await;
        }
        let entry = self.ports.stage(name, document).await?;
        self.memory().own_lock = Some(entry.clone());
        Ok(entry)
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        if let Some(kind) = Kept::of(name) {
            return self.read_kept(kind, name).await;
        }
        match (self.flaw, &*self.memory()) {
            (Flaw::SkippedReadBack, Memory { has_write_failed: true, .. }) => return Ok(None),
            (Flaw::CachedOwnership, Memory { last_read: Some(entry), .. }) => {
                return Ok(Some(entry.clone()));
            }
            _ => {}
        }
        match (self.flaw, self.ports.read(name).await) {
            (Flaw::FailedReadAsSuccess, Err(_)) => Ok(self.memory().own_lock.clone()),
            (Flaw::FailedReadAsAbsent, Err(_)) => Ok(None),
            (_, answer) => answer.inspect(|found| self.memory().last_read.clone_from(found)),
        }
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        if let Some(listed) = self.memory().early_listing.take() {
            return Ok(listed);
        }
        match (self.flaw, self.ports.list(prefixes).await) {
            (Flaw::FailedListAsEmpty, Err(_)) => Ok(Vec::new()),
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
impl Clock for Flawed {
    fn now(&self) -> Timestamp {
        self.ports.now()
    }

    fn elapsed(&self) -> Duration {
        self.ports.elapsed()
    }

    async fn sleep(&self, duration: Duration) {
        if self.flaw == Flaw::MissingDeadline && duration > Duration::from_secs(10) {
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
        if let (Flaw::EarlyUnlock, "publish", Some(lock)) = (self.flaw, command.text, own_lock) {
            let unlock = self.swap_one(Swap::delete(lock_ref(), lock));
            return futures::future::join(run(), unlock).await.0;
        }
        match (self.flaw, run().await) {
            (Flaw::IgnoredExitStatus, Err(CommandError::Status(_))) => Ok(()),
            (Flaw::UnstartedAsSuccess, Err(CommandError::NotStarted(_))) if command.dir.ends_with("core") => Ok(()),
            (Flaw::KillAsFailure, Err(CommandError::Signal(_))) => Err(CommandError::Status(1)),
            (Flaw::RetriedCommand | Flaw::ReusedGo, Err(_)) => run().await,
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
        let changed = self.ports.changed_files(repository, old, new).await?;
        Ok(if self.flaw == Flaw::ChangeOverlooked { Vec::new() } else { changed })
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
        if self.flaw == Flaw::TagAtFirstMember
            && let Some(commit) = self.ports.head(repository).await?.commit
        {
            let tag = NewTag { name: entry.tag.clone(), commit, message: String::new(), force: true };
            self.ports.tag(repository, &tag).await?;
        }
        self.ports.write_changelog(repository, entry).await
    }

    async fn tag(&self, repository: &Repository, tag: &NewTag) -> Result<(), ShellError> {
        let mut tag = tag.clone();
        if self.flaw == Flaw::SettledOnHead {
            tag.commit = self.ports.head(repository).await?.commit.unwrap_or(tag.commit);
        }
        self.ports.tag(repository, &tag).await
    }

    async fn push_records(&self, repository: &Repository, push: &RecordPush) -> PushOutcome {
        let mut push = push.clone();
        push.tags.iter_mut().for_each(|tag| tag.force |= self.flaw == Flaw::ForcedTags);
        match (self.flaw, self.ports.push_records(repository, &push).await) {
            (Flaw::UnansweredPushAsLanded, PushOutcome::Unknown(_)) => {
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
    LocalLocks {
        async fn return_lease(repository: &Repository);
    }

    async fn take_lease(&self, repository: &Repository) -> Result<LocalLockOutcome, ShellError> {
        let outcome = self.ports.take_lease(repository).await?;
        Ok(if self.flaw == Flaw::IgnoredLease { LocalLockOutcome::Taken } else { outcome })
    }
}
