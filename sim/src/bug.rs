//! The bugs that can be planted. `buggy_ports` says what each does.

use crate::named_enum::named_enum;

named_enum! {
    /// A mistake that an implementation of the protocols could make.
    Bug {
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
        /// A write of the ledger keeps only the latest of the publications that have started.
        OneStartPerWrite = "one-start-per-write",
        /// A write that starts a publication leaves out the ends that it was to take along.
        EndLostInGroup = "end-lost-in-group",
        /// Of the packages that one write is to reserve, it has only the first.
        ReservationUnwritten = "reservation-unwritten",
        /// Another run's reservations are taken to be of publications that will never start.
        ReservationIgnored = "reservation-ignored",
        /// The files of a merged proposal are not compared with those that were proposed.
        SlipOverlooked = "slip-overlooked",
        /// A change outside all packages is not seen between a proposal and its merge.
        SharedFileOverlooked = "shared-file-overlooked",
        /// Whatever is checked out is taken for the commit that has merged the proposal.
        HeadAsMerge = "head-as-merge",
        /// A release takes the commit that it has checked out for the tip of the remote's branch.
        HeadAsTip = "head-as-tip",
        /// The branch of a proposal is pushed with force.
        ForcedProposal = "forced-proposal",
    }
}
