//! The scenarios of the lock and the records.

use super::Scenario;
use crate::call::Topic::{
    Build, Chore, DeleteLock, Plan, Publish, PushLock, PushRecords, ReadRefs, ReturnLease,
    TakeLease, Whole,
};
use crate::checkers::Invariant;
use crate::cue::Cue;
use crate::fault::Fault::{
    ClearedLock, Death, Interrupt, LateWrite, LostAnswer, LostWrite, MovedBranch, Panic,
};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start, Stop};
use crate::project::Package;
use crate::setup::{Grain, Pid, Setup};

const A: Pid = Pid::A;
const B: Pid = Pid::B;
const CORE: Package = Package::CORE;
const UI: Package = Package::UI;

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "lost-push-answer",
        story: "The lock lands and its answer is lost. The run reads it back and goes on.",
        refutes: None,
        setup: || Setup::new(1, 1),
        cues: &[Cue::strike(A, PushLock, LostAnswer)],
        marks: &[Mark::ClaimReadBack],
    },
    Scenario {
        name: "lost-delete-answer",
        story: "The lock is deleted and the answer is lost. The run reads it back and succeeds.",
        refutes: None,
        setup: || Setup::new(1, 1),
        cues: &[Cue::strike(A, DeleteLock, LostAnswer)],
        marks: &[Mark::ReturnReadBack],
    },
    Scenario {
        name: "late-push",
        story: "A push that failed lands after its run has ended. The run had warned of that lock.",
        refutes: None,
        setup: || Setup::new(1, 1),
        cues: &[Cue::strike(A, PushLock, LateWrite)],
        marks: &[Mark::ClaimInDoubt, Mark::WriteLandedLate, Mark::LockBroken],
    },
    Scenario {
        name: "lease-race",
        story: "Two runs start on one machine. The second stops before it makes any request.",
        refutes: None,
        setup: || Setup::new(2, 1).on_one_machine(),
        cues: &[
            Cue::on(B, Whole, Start),
            Cue::on(A, TakeLease, Finish),
            Cue::on(B, TakeLease, Finish),
        ],
        marks: &[Mark::LeaseHeld],
    },
    Scenario {
        name: "lock-race",
        story: "Two machines push the lock at once. The loser plans nothing.",
        refutes: None,
        setup: || Setup::new(2, 1),
        cues: &[
            Cue::on(B, TakeLease, Finish),
            Cue::on(A, PushLock, Arrive),
            Cue::on(B, ReturnLease, Finish),
        ],
        marks: &[Mark::LockHeld],
    },
    Scenario {
        name: "replaced-lock",
        story: "A live run's lock is cleared and another takes it. The first neither publishes nor deletes it.",
        refutes: None,
        setup: || Setup::new(2, 1),
        cues: &[
            Cue::on(A, Build(CORE), Start),
            Cue::outside(ClearedLock),
            Cue::on(B, Plan, Finish),
        ],
        marks: &[Mark::LockReplaced, Mark::ReturnFoundAnother],
    },
    Scenario {
        name: "dead-holder",
        story: "A run is killed with the lock. The next is refused until a person clears it.",
        refutes: None,
        setup: || Setup::new(2, 1),
        cues: &[Cue::on(A, Build(CORE), Start), Cue::strike(A, Whole, Death)],
        marks: &[Mark::LockHeld, Mark::LockBroken],
    },
    Scenario {
        name: "interrupt",
        story: "A signal stops the second of two publications. The first is recorded and the lock returned.",
        refutes: None,
        setup: || Setup::new(1, 2),
        cues: &[
            Cue::on(A, Publish(UI), Start),
            Cue::strike(A, Whole, Interrupt),
            Cue::on(A, Publish(UI), Stop),
        ],
        marks: &[Mark::TaskStopped],
    },
    Scenario {
        name: "moved-branch",
        story: "A commit is merged during a release. The run merges its release commit with it, and pushes again.",
        refutes: None,
        setup: || Setup::new(1, 1),
        cues: &[Cue::on(A, Publish(CORE), Start), Cue::outside(MovedBranch)],
        marks: &[Mark::BranchMerged],
    },
    Scenario {
        name: "panic-in-claim",
        story: "The push of the lock panics and lands later. The run has warned of that lock.",
        refutes: None,
        setup: || Setup::new(1, 1),
        cues: &[Cue::strike(A, PushLock, Panic)],
        marks: &[Mark::PanicContained, Mark::WriteLandedLate],
    },
    Scenario {
        name: "panic-after-publish",
        story: "The step after a publish command panics. The publication is recorded all the same.",
        refutes: None,
        setup: || Setup { grain: Grain::Calls, ..Setup::new(1, 1) },
        cues: &[Cue::on(A, Publish(CORE), Finish), Cue::strike(A, Chore, Panic)],
        marks: &[Mark::PanicContained],
    },
    Scenario {
        name: "panic-in-read-back",
        story: "A push is lost and the look that follows panics. The run names the tag that it lacks.",
        refutes: None,
        setup: || Setup::new(1, 1),
        cues: &[Cue::strike(A, PushRecords, LostWrite), Cue::strike(A, ReadRefs, Panic)],
        marks: &[Mark::PanicContained, Mark::RecordMissing],
    },
    Scenario {
        name: "panic-in-cleanup",
        story: "Each step around the return of the lock panics. The lock is returned all the same.",
        refutes: None,
        setup: || Setup { grain: Grain::Calls, ..Setup::new(1, 1) },
        cues: &[
            Cue::on(A, PushRecords, Finish),
            Cue::strike(A, Chore, Panic),
            Cue::strike(A, ReturnLease, Panic),
        ],
        marks: &[Mark::PanicContained],
    },
    Scenario {
        name: "crash-before-tag",
        story: "A run dies between publishing and tagging. The lock alone cannot stop a second publication.",
        refutes: Some(Invariant::SinglePublication),
        setup: || Setup { demands_single_publication: true, ..Setup::new(1, 1) },
        cues: &[Cue::on(A, Publish(CORE), Finish), Cue::strike(A, Whole, Death)],
        marks: &[Mark::LockBroken],
    },
];
