//! The scenarios of runs that lock several repositories.

use super::{A, B, CORE, Scenario, UI};
use crate::call::Topic::{DeleteLock, Process, Publish, PushLock, PushRecords, ReturnLease};
use crate::fault::Fault::{Death, LostWrite, MovedBranch, Refusal};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish};
use crate::project::WhenUnknown;
use crate::schedule::{external, fault, on};
use crate::setup::Setup;

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "overlapping-fleets",
        story: "Two fleets share a repository. The run that finds it locked gives back the lock that it has.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..2, 1..3]),
        schedule: &[on(B, PushLock, Arrive), on(A, ReturnLease, Finish)],
        marks: &[Mark::LockHeld],
    },
    Scenario {
        name: "crossed-fleets",
        story: "Two fleets lock two repositories in opposite orders, and each gets one. The run that waits gives its own back.",
        refutes: None,
        setup: Setup::of_crossed_fleets,
        schedule: &[
            on(A, PushLock, Finish),
            on(B, PushLock, Finish),
            on(A, ReturnLease, Finish),
            on(B, Publish(UI), Finish),
        ],
        marks: &[Mark::Waited],
    },
    Scenario {
        name: "fleet-cleanup",
        story: "One lock of a fleet cannot be returned. The run says so, and returns the others.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..3, 0..1]),
        schedule: &[fault(A, DeleteLock, LostWrite), on(A, ReturnLease, Finish)],
        marks: &[Mark::LockBroken],
    },
    Scenario {
        name: "fleet-crash",
        story: "A run dies as it publishes into the second repository. Recovery reads every ledger.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..2, 1..3]).with_ledger(WhenUnknown::Verify),
        schedule: &[on(A, Publish(UI), Arrive), fault(A, Process, Death)],
        marks: &[Mark::LockBroken],
    },
    Scenario {
        name: "fleet-unsettled",
        story: "The push of an earlier run's version fails. The package's next version is pushed all the same.",
        refutes: None,
        setup: || Setup::of_fleets(&[0..1, 0..1]).with_ledger(WhenUnknown::Refuse),
        schedule: &[
            on(A, Publish(CORE), Arrive),
            external(MovedBranch),
            fault(A, PushRecords, Refusal),
            on(A, ReturnLease, Finish),
            fault(B, PushRecords, Refusal),
        ],
        marks: &[Mark::RecordMissing, Mark::Settled],
    },
];
