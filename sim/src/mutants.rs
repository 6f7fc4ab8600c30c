//! Planted bugs, and the search that has to find each. They show that the checkers can fail.

use dispat_core::model::workspace::CommitMode;

use crate::bug::Bug;
use crate::case::Case;
use crate::checkers::Invariant;
use crate::fault::Fault;
use crate::project::{Package, WhenUnknown};
use crate::search::{Limits, search};
use crate::setup::{Refactored, Setup};
use crate::trace::Trace;

/// Every planted bug is found with at most this many faults.
const FAULTS: usize = 3;

impl Bug {
    /// The promise that it breaks.
    pub fn breaks(self) -> Invariant {
        match self {
            Self::ForcedLockPush | Self::UnleasedDelete => Invariant::OwnLockOnly,
            Self::SkippedReadBack
            | Self::CleanupStops
            | Self::FailedReadAsAbsent
            | Self::UnansweredClaimAsRefused => Invariant::LeftLockReported,
            Self::CachedOwnership | Self::FailedReadAsSuccess => Invariant::OwnershipRead,
            Self::UnansweredClaimAsLanded => Invariant::LockFirst,
            Self::EarlyUnlock => Invariant::OnePublisher,
            Self::IgnoredLease => Invariant::LeaseFirst,
            Self::IgnoredExitStatus => Invariant::TagFollowsPublication,
            Self::UnstartedAsSuccess => Invariant::ProvidersFirst,
            Self::RetriedCommand => Invariant::OneAttempt,
            Self::FailedListAsEmpty => Invariant::TaggedStaysPublished,
            Self::UnansweredPushAsLanded => Invariant::RecordedOrReported,
            Self::MissingDeadline => Invariant::RunsEnd,
            Self::OverlookedCommit => Invariant::OwedIsPublished,
            Self::ReusedGo | Self::NoLastRead | Self::UncheckedSignature => Invariant::LiveGo,
            Self::UncheckedResult => Invariant::VerifiedInstall,
            Self::UnlockWithoutAck => Invariant::UnfencedKeepsLock,
            Self::SlotFreedByTimeout => Invariant::WithinCapacity,
            Self::TagsBeforeLedger | Self::EmptyLedgerDeleted => Invariant::NeverStartedAgain,
            Self::FailureForgotten => Invariant::SinglePublication,
            Self::UnfencedTakeover => Invariant::TakeoverFences,
            Self::SettledOnHead => Invariant::TagOnSource,
            Self::ForcedTags => Invariant::TagStays,
            Self::IgnoredExpiry => Invariant::OneOwner,
            Self::FreeLockDeleted => Invariant::FenceGrows,
            Self::RecordBeforeLease => Invariant::LeaseBeforeRecord,
            Self::RefusalAsFailure => Invariant::RefusedStops,
            Self::OwnOrder => Invariant::NoDeadlock,
            Self::KeptWhileWaiting => Invariant::WaitsWithoutLocks,
            Self::StartedAfterCommand
            | Self::KillAsFailure
            | Self::RefusedLedgerSkipped
            | Self::OneStartPerWrite
            | Self::EndLostInGroup
            | Self::ReservationUnwritten
            | Self::ReservationIgnored => Invariant::NoRetryInDoubt,
            Self::ChangeOverlooked => Invariant::OneSource,
            Self::TagAtFirstMember => Invariant::TagCoversMembers,
            Self::SlipOverlooked | Self::SharedFileOverlooked | Self::HeadAsMerge => {
                Invariant::OnlyReviewed
            }
            Self::HeadAsTip => Invariant::ReplacedStaysOut,
            Self::ForcedProposal => Invariant::NewerProposalStays,
        }
    }

    /// Whether it is planted in the workers, and not in the runs.
    pub(crate) fn is_of_workers(self) -> bool {
        self.breaks() == Invariant::LiveGo
    }

    /// The smallest world in which it can do harm, with the bug planted.
    pub fn case(self) -> Case {
        // These are enough in a pool, and with all kinds the search takes far longer.
        let of_pools = &[Fault::Death, Fault::FailedCommand, Fault::ForgedMessage];
        let mut setup = match self {
            Self::CachedOwnership | Self::UnstartedAsSuccess => Setup::new(1, 2),
            Self::IgnoredLease => Setup::new(2, 1).on_one_machine(),
            Self::ForcedLockPush
            | Self::UnleasedDelete
            | Self::EarlyUnlock
            | Self::FailedListAsEmpty => Setup::new(2, 1),
            Self::ReusedGo
            | Self::NoLastRead
            | Self::UncheckedSignature
            | Self::UnlockWithoutAck => Setup::new(1, 1).delegating(1, false, true).only(of_pools),
            Self::UncheckedResult => Setup::new(1, 1).delegating(1, true, false).only(of_pools),
            Self::SlotFreedByTimeout => {
                Setup::new(1, 2).unrelated().delegating(1, true, false).only(&[Fault::Death])
            }
            Self::TagsBeforeLedger | Self::EmptyLedgerDeleted | Self::ForcedTags => {
                Setup::new(2, 1).with_ledger(WhenUnknown::Default).only(&[Fault::ClearedLock])
            }
            Self::FailureForgotten => {
                Setup::new(1, 1).with_ledger(WhenUnknown::Refuse).only(&[Fault::FailedCommand])
            }
            Self::ChangeOverlooked => Setup::new(2, 1)
                .with_ledger(WhenUnknown::Default)
                .only(&[Fault::FailedCommand, Fault::MovedBranch]),
            Self::UnfencedTakeover => Setup {
                takes_over: true,
                ..Setup::new(2, 1).with_ledger(WhenUnknown::Verify).only(&[Fault::ClockAhead])
            },
            Self::SettledOnHead => Setup::new(1, 1)
                .with_ledger(WhenUnknown::Verify)
                .only(&[Fault::Death, Fault::MovedBranch]),
            Self::IgnoredExpiry | Self::RefusalAsFailure => {
                Setup::locking(2).unrecorded().only(&[Fault::ClockAhead])
            }
            Self::FreeLockDeleted | Self::RecordBeforeLease => Setup::locking(1),
            Self::CleanupStops => {
                Setup::of_fleets(&[0..2, 1..2]).due_only(Package::CORE).only(&[Fault::LostWrite])
            }
            Self::OwnOrder => Setup::of_fleets(&[0..2, 0..2]).due_only(Package::UI).only(&[]),
            Self::KeptWhileWaiting => Setup::of_crossed_fleets().only(&[]),
            Self::KillAsFailure => {
                Setup::new(2, 1).with_ledger(WhenUnknown::Default).only(&[Fault::KilledCommand])
            }
            Self::StartedAfterCommand | Self::RefusedLedgerSkipped => Setup::new(1, 1)
                .with_ledger(WhenUnknown::Default)
                .only(&[Fault::Refusal, Fault::Death]),
            Self::TagAtFirstMember => {
                Setup::new(1, 2).with_ledger(WhenUnknown::Default).sharing_a_tag()
            }
            Self::OneStartPerWrite => {
                Setup::new(1, 2).unrelated().with_ledger(WhenUnknown::Default).only(&[Fault::Death])
            }
            Self::EndLostInGroup => {
                Setup::new(1, 2).with_ledger(WhenUnknown::Default).only(&[Fault::Death])
            }
            Self::ReservationUnwritten | Self::ReservationIgnored => Setup::new(2, 2)
                .unrelated()
                .one_at_a_time()
                .with_ledger(WhenUnknown::Verify)
                .only(&[Fault::ClearedLock]),
            Self::SlipOverlooked => Setup::new(2, 1)
                .reviewed(1)
                .with_refactorings(Refactored::Source)
                .only(&[Fault::MovedBranch]),
            Self::SharedFileOverlooked => Setup::new(2, 1)
                .reviewed(1)
                .with_refactorings(Refactored::BuildScript)
                .only(&[Fault::MovedBranch]),
            Self::HeadAsMerge => Setup::new(2, 2)
                .unrelated()
                .due_only(Package::UI)
                .reviewed(1)
                .only(&[Fault::MovedBranch]),
            Self::HeadAsTip => Setup::new(3, 1).reviewed(2).only(&[Fault::MovedBranch]),
            Self::ForcedProposal => Setup::new(3, 1).reviewed(0).only(&[Fault::MovedBranch]),
            _ => Setup::new(1, 1),
        };
        if self == Self::EarlyUnlock {
            // Otherwise the push that follows is caught first.
            setup.project.commit.mode = CommitMode::TagOnly;
        }
        Case { name: format!("mutant:{self}"), setup, bug: Some(self) }
    }

    /// Searches for an execution in which it shows, and shrinks that. None means it has survived.
    pub fn find_counterexample(self) -> Option<Trace> {
        search(&self.case(), Limits::new(FAULTS)).counterexample
    }
}
