//! The scenarios of the lock and the records.

use super::{A, B, CORE, Scenario, UI};
use crate::call::Topic::{
    Build, DeleteLock, LocalStep, Plan, Process, Publish, PushLock, PushRecords, ReadRefs,
    ReturnLease, TakeLease,
};
use crate::checkers::Invariant;
use crate::fault::Fault::{
    ClearedLock, Death, Interrupt, LateWrite, LostAnswer, LostWrite, MovedBranch, Panic,
};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start, Stop};
use crate::schedule::{external, fault, on};
use crate::setup::{FaultPoints, Setup};

const BASE: Scenario = Scenario::of(|| Setup::new(1, 1));

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "lost-push-answer",
        story: "The lock lands and its answer is lost. The run reads it back and goes on.",
        schedule: &[fault(A, PushLock, LostAnswer)],
        marks: &[Mark::ClaimReadBack],
        ..BASE
    },
    Scenario {
        name: "lost-delete-answer",
        story: "The lock is deleted and the answer is lost. The run reads it back and succeeds.",
        schedule: &[fault(A, DeleteLock, LostAnswer)],
        marks: &[Mark::ReturnReadBack],
        ..BASE
    },
    Scenario {
        name: "late-push",
        story: "A push that failed lands after its run has ended. The run had warned of that lock.",
        schedule: &[fault(A, PushLock, LateWrite)],
        marks: &[Mark::ClaimInDoubt, Mark::WriteLandedLate, Mark::LockBroken],
        ..BASE
    },
    Scenario {
        name: "lease-race",
        story: "Two runs start on one machine. The second stops before it makes any request.",
        setup: || Setup::new(2, 1).on_one_machine(),
        schedule: &[on(B, Process, Start), on(A, TakeLease, Finish), on(B, TakeLease, Finish)],
        marks: &[Mark::LeaseHeld],
        ..BASE
    },
    Scenario {
        name: "lock-race",
        story: "Two machines push the lock at once. The loser plans nothing.",
        setup: || Setup::new(2, 1),
        schedule: &[on(B, TakeLease, Finish), on(A, PushLock, Arrive), on(B, ReturnLease, Finish)],
        marks: &[Mark::LockHeld],
        ..BASE
    },
    Scenario {
        name: "replaced-lock",
        story: "A live run's lock is cleared and another takes it. The first neither publishes nor deletes it.",
        setup: || Setup::new(2, 1),
        schedule: &[on(A, Build(CORE), Start), external(ClearedLock), on(B, Plan, Finish)],
        marks: &[Mark::LockReplaced, Mark::ReturnFoundAnother],
        ..BASE
    },
    Scenario {
        name: "dead-holder",
        story: "A run is killed with the lock. The next is refused until a person clears it.",
        setup: || Setup::new(2, 1),
        schedule: &[on(A, Build(CORE), Start), fault(A, Process, Death)],
        marks: &[Mark::LockHeld, Mark::LockBroken],
        ..BASE
    },
    Scenario {
        name: "interrupt",
        story: "A signal stops the second of two publications. The first is recorded and the lock returned.",
        setup: || Setup::new(1, 2),
        schedule: &[
            on(A, Publish(UI), Start),
            fault(A, Process, Interrupt),
            on(A, Publish(UI), Stop),
        ],
        marks: &[Mark::TaskStopped],
        ..BASE
    },
    Scenario {
        name: "moved-branch",
        story: "A commit is merged during a release. The run merges its release commit with it, and pushes again.",
        schedule: &[on(A, Publish(CORE), Start), external(MovedBranch)],
        marks: &[Mark::BranchMerged],
        ..BASE
    },
    Scenario {
        name: "panic-in-claim",
        story: "The push of the lock panics and lands later. The run has warned of that lock.",
        schedule: &[fault(A, PushLock, Panic)],
        marks: &[Mark::PanicContained, Mark::WriteLandedLate],
        ..BASE
    },
    Scenario {
        name: "panic-after-publish",
        story: "The step after a publish command panics. The publication is recorded all the same.",
        setup: || Setup { fault_points: FaultPoints::Calls, ..Setup::new(1, 1) },
        schedule: &[on(A, Publish(CORE), Finish), fault(A, LocalStep, Panic)],
        marks: &[Mark::PanicContained],
        ..BASE
    },
    Scenario {
        name: "panic-in-read-back",
        story: "A push is lost and the look that follows panics. The run names the tag that it lacks.",
        schedule: &[fault(A, PushRecords, LostWrite), fault(A, ReadRefs, Panic)],
        marks: &[Mark::PanicContained, Mark::RecordMissing],
        ..BASE
    },
    Scenario {
        name: "panic-in-cleanup",
        story: "Each step around the return of the lock panics. The lock is returned all the same.",
        setup: || Setup { fault_points: FaultPoints::Calls, ..Setup::new(1, 1) },
        schedule: &[
            on(A, PushRecords, Finish),
            fault(A, LocalStep, Panic),
            fault(A, ReturnLease, Panic),
        ],
        marks: &[Mark::PanicContained],
        ..BASE
    },
    Scenario {
        name: "crash-before-tag",
        story: "A run dies between publishing and tagging. The lock alone cannot stop a second publication.",
        refutes: Some(Invariant::SinglePublication),
        setup: || Setup { demands_single_publication: true, ..Setup::new(1, 1) },
        schedule: &[on(A, Publish(CORE), Finish), fault(A, Process, Death)],
        marks: &[Mark::LockBroken],
    },
];
