//! The scenarios of runs that lock several repositories.

use super::Scenario;
use crate::call::Topic::{DeleteLock, Publish, PushLock, PushRecords, ReturnLease, Whole};
use crate::cue::Cue;
use crate::fault::Fault::{Death, LostWrite, MovedBranch, Refusal};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish};
use crate::project::{Doubt, Package};
use crate::setup::{Pid, Setup};

const A: Pid = Pid::A;
const B: Pid = Pid::B;

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "overlapping-fleets",
        story: "Two fleets share a repository. The run that finds it locked gives back the lock that it has.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..2, 1..3]),
        cues: &[Cue::on(B, PushLock, Arrive), Cue::on(A, ReturnLease, Finish)],
        marks: &[Mark::LockHeld],
    },
    Scenario {
        name: "crossed-fleets",
        story: "Two fleets lock two repositories in opposite orders, and each gets one. The run that waits gives its own back.",
        refutes: None,
        setup: Setup::of_crossed_fleets,
        cues: &[
            Cue::on(A, PushLock, Finish),
            Cue::on(B, PushLock, Finish),
            Cue::on(A, ReturnLease, Finish),
            Cue::on(B, Publish(Package::UI), Finish),
        ],
        marks: &[Mark::Waited],
    },
    Scenario {
        name: "fleet-cleanup",
        story: "One lock of a fleet cannot be returned. The run says so, and returns the others.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..3, 0..1]),
        cues: &[Cue::strike(A, DeleteLock, LostWrite), Cue::on(A, ReturnLease, Finish)],
        marks: &[Mark::LockBroken],
    },
    Scenario {
        name: "fleet-crash",
        story: "A run dies as it publishes into the second repository. Recovery reads every ledger.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..2, 1..3]).with_ledger(Doubt::Verify),
        cues: &[Cue::on(A, Publish(Package::UI), Arrive), Cue::strike(A, Whole, Death)],
        marks: &[Mark::LockBroken],
    },
    Scenario {
        name: "fleet-unsettled",
        story: "The push of an earlier run's version fails. The package's next version is pushed all the same.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..1, 0..1]).with_ledger(Doubt::Refuse),
        cues: &[
            Cue::on(A, Publish(Package::CORE), Arrive),
            Cue::outside(MovedBranch),
            Cue::strike(A, PushRecords, Refusal),
            Cue::on(A, ReturnLease, Finish),
            Cue::strike(B, PushRecords, Refusal),
        ],
        marks: &[Mark::RecordMissing, Mark::Settled],
    },
];
