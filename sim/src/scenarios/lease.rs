//! The scenarios of named locks and run leases.

use super::{A, B, Scenario};
use crate::call::Topic::{Hook, Process, Read, Timer, Write};
use crate::fault::Fault::{ClockAhead, Death, FailedRead, LostAnswer, LostWrite, Pause, Refusal};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start, Stop};
use crate::refs::RefKind::{NamedLock, RunLease};
use crate::schedule::{fault, on};
use crate::setup::{Pid, Setup};

const C: Pid = Pid(2);

const BASE: Scenario = Scenario::of(|| Setup::locking(2));

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "takeover-race",
        story: "Two runs find the lapsed lock of a dead one at once. One of them gets it.",
        setup: || Setup::locking(3),
        schedule: &[
            on(A, Hook, Start),
            fault(A, Process, Pause),
            fault(A, Process, Death),
            on(B, Read(NamedLock), Finish),
            on(C, Read(NamedLock), Finish),
            on(B, Write(NamedLock), Arrive),
            on(C, Write(RunLease), Finish),
        ],
        marks: &[Mark::NamedLockHeld],
        ..BASE
    },
    Scenario {
        name: "paused-holder",
        story: "A holder stands still past its TTL, and another takes the lock. It stops its command when it wakes.",
        schedule: &[
            on(A, Hook, Start),
            fault(A, Process, Pause),
            on(B, Hook, Start),
            on(A, Read(NamedLock), Finish),
        ],
        marks: &[Mark::NamedLockLost],
        ..BASE
    },
    Scenario {
        name: "skewed-taker",
        story: "A run whose clock is ahead takes a lock early. The holder finds out, and the fencing number tells them apart.",
        schedule: &[on(A, Hook, Start), fault(B, Process, ClockAhead), on(B, Hook, Start)],
        marks: &[Mark::NamedLockLost],
        ..BASE
    },
    Scenario {
        name: "failed-renewals",
        story: "Renewals are lost or turned away without a word on who holds the lock. The command goes on.",
        setup: || Setup::locking(1),
        schedule: &[
            on(A, Hook, Start),
            fault(A, Process, Pause),
            fault(A, Write(RunLease), LostWrite),
            fault(A, Write(NamedLock), Refusal),
        ],
        marks: &[Mark::RenewalFailed],
        ..BASE
    },
    Scenario {
        name: "unseen-acquisition",
        story: "A run takes a lock, and can neither hear nor read that it has. It gives up, and leaves the lock free for the next.",
        schedule: &[
            fault(A, Write(NamedLock), LostAnswer),
            fault(A, Read(NamedLock), FailedRead),
            fault(A, Read(NamedLock), FailedRead),
            fault(A, Read(NamedLock), FailedRead),
            on(A, Write(NamedLock), Finish),
            on(B, Hook, Start),
        ],
        ..BASE
    },
    Scenario {
        name: "cancelled-run",
        story: "A run is cancelled from elsewhere. It hears of that when a renewal is refused, and returns its lock.",
        setup: || Setup::locking(2).cancelling(),
        schedule: &[
            on(A, Hook, Start),
            on(B, Write(RunLease), Finish),
            fault(A, Process, Pause),
            on(A, Write(RunLease), Finish),
            on(A, Read(RunLease), Finish),
        ],
        marks: &[Mark::RunCancelled],
        ..BASE
    },
    Scenario {
        name: "cancelled-between-renewals",
        story: "A run is cancelled long before its next renewal. One read of its lease fails, and the next one stops it.",
        setup: || Setup::locking(2).cancelling().polling_for_cancel(),
        schedule: &[
            on(A, Hook, Start),
            on(B, Write(RunLease), Finish),
            on(A, Timer, Finish),
            fault(A, Read(RunLease), FailedRead),
            on(A, Timer, Finish),
            on(A, Read(RunLease), Finish),
            on(A, Hook, Stop),
        ],
        marks: &[Mark::RunCancelled],
        ..BASE
    },
];
