//! The rare branches of the protocols. A search that does not reach one proves nothing about it.

use dispat_core::base::Code;
use dispat_core::protocols::ledger::RegistryAnswer;
use dispat_core::protocols::lock::{self, LockErrorKind};
use dispat_core::protocols::mail::{Phase, Rejected};
use dispat_core::runtime::event::{
    Event, FailureKind, LedgerEvent, PoolEvent, RecordEvent, ReviewEvent, RunEvent, TaskEvent,
    WorkerEvent,
};
use dispat_core::runtime::refusal::Refusal;

use crate::named_enum::named_enum;

/// A part of the protocols. They are searched apart, since each multiplies the states of the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// The release lock and the records.
    Lock,
    /// The ledger, named locks and run leases.
    State,
    /// A pool.
    Workers,
}

named_enum! {
    /// A branch that some execution must reach. Marks measure coverage, and no verdict rests on one.
    Mark {
        /// The lease was another process's.
        LeaseHeld = "lease-held",
        /// The lock was another run's.
        LockHeld = "lock-held",
        /// The lock was another run's, and gone by the time it was read.
        LockJustReturned = "lock-just-returned",
        /// The remote would not take the lock.
        LockForbidden = "lock-forbidden",
        /// A claim that reported a failure was found to have landed.
        ClaimReadBack = "claim-read-back",
        /// A claim without an answer was deleted again.
        ClaimWithdrawn = "claim-withdrawn",
        /// A claim without an answer was reported as one that may yet land.
        ClaimInDoubt = "claim-in-doubt",
        /// The read before a publication found no lock.
        LockDeleted = "lock-deleted",
        /// The read before a publication found another run's lock.
        LockReplaced = "lock-replaced",
        /// None of the reads before a publication was answered.
        LockUnconfirmed = "lock-unconfirmed",
        /// A delete that reported a failure was found to have landed.
        ReturnReadBack = "return-read-back",
        /// The delete found another run's lock, and left it.
        ReturnFoundAnother = "return-found-another",
        /// The lock could not be given back.
        NotReturned = "not-returned",
        /// The remote could not be compared with the checkout.
        RemoteUnverified = "remote-unverified",
        /// The checkout was behind the remote.
        CheckoutBehind = "checkout-behind",
        /// A consumer was skipped for its provider.
        ConsumerSkipped = "consumer-skipped",
        /// A task was cut short by an interrupt.
        TaskStopped = "task-stopped",
        /// A panic was contained.
        PanicContained = "panic-contained",
        /// A push that reported a failure was found to have landed.
        PushReadBack = "push-read-back",
        /// A push met tags that another run had pushed.
        RemoteTagInTheWay = "remote-tag-in-the-way",
        /// A publication was reported as lacking a record.
        RecordMissing = "record-missing",
        /// A write landed after its sender had given up on it.
        WriteLandedLate = "write-landed-late",
        /// A command reached the registry after its run had died.
        CommandOutlivedRun = "command-outlived-run",
        /// Recovery had a lock to clear.
        LockBroken = "lock-broken",
        /// A release commit was merged with a branch that had moved.
        BranchMerged = "branch-merged",
        /// A run recorded what an earlier one had published.
        Settled = "settled",
        /// An entry that could not be settled kept a package from being published.
        EntryInTheWay = "entry-in-the-way",
        /// A version that may have been published was taken to be owed.
        PublishedAgain = "published-again",
        /// `verifyPublish` found a version.
        FoundInRegistry = "found-in-registry",
        /// A run found another's write in the ledger.
        LedgerOvertaken = "ledger-overtaken",
        /// A write of the ledger failed.
        LedgerUnwritten = "ledger-unwritten",
        /// A publication whose command had reported a failure was tried again.
        Retried = "retried",
        /// A shared tag was left for the run that would publish the rest of its packages.
        SharedTagHeld = "shared-tag-held",
        /// The rest could not be published, because the source had changed.
        SharedTagStuck = "shared-tag-stuck",
        /// The operator pinned a higher version than that of such a tag.
        VersionGivenUp = "version-given-up",
        /// A package was not due, because a later commit had been released.
        GaveWay = "gave-way",
        /// A run gave back the locks that it had, and waited.
        Waited = "waited",
        /// Recovery needed the operator to look in the registry.
        OperatorAsked = "operator-asked",
        /// A run took over the lock of one whose lease had lapsed.
        TakenOver = "taken-over",
        /// A run that had waited moved over the records of another.
        CaughtUp = "caught-up",
        /// A named lock was another run's.
        NamedLockHeld = "named-lock-held",
        /// A holder found that it had lost a named lock.
        NamedLockLost = "named-lock-lost",
        /// A renewal failed, and stopped nothing.
        RenewalFailed = "renewal-failed",
        /// A run was kept on its own machine, because policy refused its lease.
        RunKeptHere = "run-kept-here",
        /// A run heard that it was cancelled.
        RunCancelled = "run-cancelled",
        /// The record of a dead run was closed.
        RunBuried = "run-buried",
        /// A merged proposal was not released, because a commit had slipped in.
        ProposalOutdated = "proposal-outdated",
        /// A run left the proposal to that of a newer commit.
        ProposalSuperseded = "proposal-superseded",
        /// A proposal left out a version that was merged and not yet released.
        LeftToRelease = "left-to-release",
        /// A release checked out the earlier commit that had merged a proposal.
        MergeCheckedOut = "merge-checked-out",
        /// A worker did not pass preflight.
        PreflightFailed = "preflight-failed",
        /// An assignment that nobody had claimed was taken back.
        Revoked = "revoked",
        /// A worker was taken out of the pool.
        WorkerDropped = "worker-dropped",
        /// A worker acknowledged a withdrawal.
        Acknowledged = "acknowledged",
        /// A worker did not publish, for want of a live `go`.
        NotAuthorized = "not-authorized",
        /// A worker stopped a task at its deadline.
        DeadlineEnforced = "deadline-enforced",
        /// A worker that had been restarted reported a task as lost.
        LossReported = "loss-reported",
        /// A worker could not tell the mailbox how a task had ended.
        Unreported = "unreported",
        /// The outcome of a publication was reported as unknown.
        PublicationUnknown = "publication-unknown",
        /// A run kept its lock for a publisher that it could not fence.
        LockRetained = "lock-retained",
        /// An orchestrator did not believe a message.
        MessageRejected = "message-rejected",
        /// A worker met an assignment that it had taken before.
        AssignmentReplayed = "assignment-replayed",
        /// A set of outputs was refused.
        OutputsRefused = "outputs-refused",
        /// A run could not delete its branches.
        BranchesLeft = "branches-left",
    }
}

impl Mark {
    /// The scopes that must reach it. The marks are listed by family.
    pub fn family(self) -> Family {
        match self {
            _ if self >= Self::PreflightFailed => Family::Workers,
            _ if self >= Self::Settled => Family::State,
            _ => Family::Lock,
        }
    }

    /// The branch that `event` comes from, if it is a rare one.
    pub(crate) fn of(event: Event<'_>) -> Option<Self> {
        Some(match event {
            Event::Lock(event) => Self::of_lock(event)?,
            Event::Refused(Refusal::Lock(error)) => Self::of_refused_claim(error)?,
            Event::Refused(Refusal::Unverified(..)) => Self::RemoteUnverified,
            Event::Refused(Refusal::Behind(..)) => Self::CheckoutBehind,
            Event::Task(TaskEvent::Skipped(_)) => Self::ConsumerSkipped,
            Event::Task(TaskEvent::Stopped(_)) => Self::TaskStopped,
            Event::Refused(Refusal::Pool(_)) => Self::PreflightFailed,
            Event::Task(TaskEvent::Failed(kind, _)) => match kind {
                FailureKind::OutcomeUnknown => Self::PublicationUnknown,
                FailureKind::UnsettledPublication => Self::EntryInTheWay,
                FailureKind::UnfinishedSharedTag => Self::SharedTagStuck,
                _ => return None,
            },
            Event::Pool(PoolEvent::Revoked(_)) => Self::Revoked,
            Event::Pool(PoolEvent::Dropped(..)) => Self::WorkerDropped,
            Event::Pool(PoolEvent::Rejected(..)) => Self::MessageRejected,
            Event::Pool(PoolEvent::Refused(..)) => Self::OutputsRefused,
            Event::Pool(PoolEvent::LeftBehind(..)) => Self::BranchesLeft,
            Event::Worker(event) => Self::of_worker(event)?,
            Event::Panicked(_) => Self::PanicContained,
            Event::Record(RecordEvent::PushReadBack(_)) => Self::PushReadBack,
            Event::Record(
                RecordEvent::RemoteTagKept(..) | RecordEvent::RemoteTagOverwritten(..),
            ) => Self::RemoteTagInTheWay,
            Event::Record(RecordEvent::Merged(..)) => Self::BranchMerged,
            Event::Record(RecordEvent::CaughtUp(_)) => Self::CaughtUp,
            Event::Ledger(LedgerEvent::Settled(_)) => Self::Settled,
            Event::Ledger(LedgerEvent::PublishedAgain(_)) => Self::PublishedAgain,
            Event::Ledger(LedgerEvent::Verified(_, RegistryAnswer::Present)) => {
                Self::FoundInRegistry
            }
            Event::Ledger(LedgerEvent::NotWritten(..)) => Self::LedgerUnwritten,
            Event::Ledger(LedgerEvent::Retried(_)) => Self::Retried,
            Event::Record(RecordEvent::Failed(it)) if it.record.code() == Code::E354 => {
                Self::SharedTagHeld
            }
            Event::Planned(plan, _) if plan.diagnostics.iter().any(|it| it.code == Code::W346) => {
                Self::GaveWay
            }
            Event::Review(ReviewEvent::Outdated(..)) => Self::ProposalOutdated,
            Event::Review(ReviewEvent::AwaitsRelease(_)) => Self::LeftToRelease,
            Event::Run(RunEvent::LockLost(_)) => Self::NamedLockLost,
            Event::Run(RunEvent::NotRenewed(..)) => Self::RenewalFailed,
            Event::Run(RunEvent::KeptHere(..)) => Self::RunKeptHere,
            Event::Run(RunEvent::Stopped(_)) => Self::RunCancelled,
            Event::Record(RecordEvent::Failed(_)) => Self::RecordMissing,
            _ => return None,
        })
    }

    fn of_worker(event: WorkerEvent<'_>) -> Option<Self> {
        Some(match event {
            WorkerEvent::Acknowledged(..) => Self::Acknowledged,
            WorkerEvent::Unreported(..) => Self::Unreported,
            WorkerEvent::Rejected(.., Rejected::Replay) => Self::AssignmentReplayed,
            WorkerEvent::Finished(.., report) => match report.failure.as_ref()?.failed_part {
                Phase::Authorization => Self::NotAuthorized,
                Phase::Deadline => Self::DeadlineEnforced,
                Phase::Restart => Self::LossReported,
                _ => return None,
            },
            _ => return None,
        })
    }

    fn of_lock(event: lock::Event<'_>) -> Option<Self> {
        Some(match event {
            lock::Event::ClaimReadBack(_) => Self::ClaimReadBack,
            lock::Event::ReturnReadBack(_) => Self::ReturnReadBack,
            lock::Event::Lost(error) => match *error.kind {
                LockErrorKind::Lost(None) => Self::LockDeleted,
                LockErrorKind::Lost(Some(_)) => Self::LockReplaced,
                LockErrorKind::Overtaken => Self::LedgerOvertaken,
                _ => Self::LockUnconfirmed,
            },
            lock::Event::Waiting(_) => Self::Waited,
            lock::Event::TakingOver(..) => Self::TakenOver,
            lock::Event::NotReturned(error) if *error.kind == LockErrorKind::Retained => {
                Self::LockRetained
            }
            lock::Event::NotReturned(error) if error.stranded.is_some() => Self::NotReturned,
            lock::Event::NotReturned(_) => Self::ReturnFoundAnother,
            _ => return None,
        })
    }

    fn of_refused_claim(error: &lock::LockError) -> Option<Self> {
        Some(match *error.kind {
            _ if error.stranded.is_some() => Self::ClaimInDoubt,
            LockErrorKind::ActiveHere(_) => Self::LeaseHeld,
            LockErrorKind::Held(_) => Self::LockHeld,
            LockErrorKind::JustReturned => Self::LockJustReturned,
            LockErrorKind::Forbidden(_) => Self::LockForbidden,
            LockErrorKind::Unreachable(_) => Self::ClaimWithdrawn,
            _ => return None,
        })
    }
}
