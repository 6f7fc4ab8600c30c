//! The scenarios of named locks and run leases.

use super::Scenario;
use crate::call::Kept::{NamedLock, RunLease};
use crate::call::Topic::{Hook, Read, Whole, Write};
use crate::cue::Cue;
use crate::fault::Fault::{ClockAhead, Death, FailedRead, LostAnswer, LostWrite, Pause, Refusal};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::setup::{Pid, Setup};

const A: Pid = Pid::A;
const B: Pid = Pid::B;
const C: Pid = Pid(2);

const SOUND: Scenario = Scenario {
    name: "",
    story: "",
    refutes: None,
    setup: || Setup::locking(2),
    cues: &[],
    marks: &[],
};

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "takeover-race",
        story: "Two runs find the lapsed lock of a dead one at once. One of them gets it.",
        setup: || Setup::locking(3),
        cues: &[
            Cue::on(A, Hook, Start),
            Cue::strike(A, Whole, Pause),
            Cue::strike(A, Whole, Death),
            Cue::on(B, Read(NamedLock), Finish),
            Cue::on(C, Read(NamedLock), Finish),
            Cue::on(B, Write(NamedLock), Arrive),
            Cue::on(C, Write(RunLease), Finish),
        ],
        marks: &[Mark::NamedLockHeld],
        ..SOUND
    },
    Scenario {
        name: "paused-holder",
        story: "A holder stands still past its TTL, and another takes the lock. It stops its command when it wakes.",
        cues: &[
            Cue::on(A, Hook, Start),
            Cue::strike(A, Whole, Pause),
            Cue::on(B, Hook, Start),
            Cue::on(A, Read(NamedLock), Finish),
        ],
        marks: &[Mark::NamedLockLost],
        ..SOUND
    },
    Scenario {
        name: "skewed-taker",
        story: "A run whose clock is ahead takes a lock early. The holder finds out, and the fencing number tells them apart.",
        cues: &[
            Cue::on(A, Hook, Start),
            Cue::strike(B, Whole, ClockAhead),
            Cue::on(B, Hook, Start),
        ],
        marks: &[Mark::NamedLockLost],
        ..SOUND
    },
    Scenario {
        name: "failed-renewals",
        story: "Renewals are lost or turned away without a word on who holds the lock. The command goes on.",
        setup: || Setup::locking(1),
        cues: &[
            Cue::on(A, Hook, Start),
            Cue::strike(A, Whole, Pause),
            Cue::strike(A, Write(RunLease), LostWrite),
            Cue::strike(A, Write(NamedLock), Refusal),
        ],
        marks: &[Mark::RenewalFailed],
        ..SOUND
    },
    Scenario {
        name: "unseen-acquisition",
        story: "A run takes a lock, and can neither hear nor read that it has. It gives up, and leaves the lock free for the next.",
        cues: &[
            Cue::strike(A, Write(NamedLock), LostAnswer),
            Cue::strike(A, Read(NamedLock), FailedRead),
            Cue::strike(A, Read(NamedLock), FailedRead),
            Cue::strike(A, Read(NamedLock), FailedRead),
            Cue::on(A, Write(NamedLock), Finish),
            Cue::on(B, Hook, Start),
        ],
        ..SOUND
    },
    Scenario {
        name: "cancelled-run",
        story: "A run is cancelled from elsewhere. It hears of that at its next heartbeat, and returns its lock.",
        setup: || Setup::locking(2).cancelling(),
        cues: &[
            Cue::on(A, Hook, Start),
            Cue::on(B, Write(RunLease), Finish),
            Cue::strike(A, Whole, Pause),
            Cue::on(A, Write(RunLease), Finish),
            Cue::on(A, Read(RunLease), Finish),
        ],
        marks: &[Mark::RunCancelled],
        ..SOUND
    },
];
