//! The scenarios of the ledger, of takeover and of waiting.

use super::Scenario;
use crate::call::Kept::Ledger;
use crate::call::Topic::{
    Build, DeleteLock, Publish, PushLock, PushRecords, ReadLock, ReturnLease, Whole, Write,
};
use crate::cue::Cue;
use crate::fault::Fault::{
    ClearedLock, ClockAhead, Death, FailedCommand, LateWrite, LostAnswer, MovedBranch, Refusal,
};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::project::{Doubt, Package};
use crate::setup::{Pid, Setup};

const A: Pid = Pid::A;
const B: Pid = Pid::B;
const CORE: Package = Package::CORE;

const SOUND: Scenario = Scenario {
    name: "",
    story: "",
    refutes: None,
    setup: || Setup::new(1, 1).with_ledger(Doubt::Verify),
    cues: &[],
    marks: &[],
};

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "crash-with-ledger",
        story: "A run dies between publishing and tagging. The ledger and the registry keep that from happening twice.",
        cues: &[Cue::on(A, Publish(CORE), Arrive), Cue::strike(A, Whole, Death)],
        marks: &[Mark::FoundInRegistry, Mark::Settled],
        ..SOUND
    },
    Scenario {
        name: "rejected-push",
        story: "Policy refuses the records. The next run tags what was built, and publishes nothing.",
        setup: || Setup::new(1, 2).with_ledger(Doubt::Refuse),
        cues: &[Cue::strike(A, PushRecords, Refusal)],
        marks: &[Mark::RecordMissing, Mark::Settled],
        ..SOUND
    },
    Scenario {
        name: "cleared-after-last-read",
        story: "A run's lock is deleted just after its last read of it, and another releases. The ledger stops the first.",
        setup: || Setup::new(2, 1).with_ledger(Doubt::Verify),
        cues: &[
            Cue::on(A, ReadLock, Finish),
            Cue::outside(ClearedLock),
            Cue::on(B, ReturnLease, Finish),
        ],
        marks: &[Mark::LedgerOvertaken],
        ..SOUND
    },
    Scenario {
        name: "cleared-while-publishing",
        story: "A run's lock is deleted while it publishes. The next finds its entry and its live lease, and keeps off.",
        setup: || Setup::new(2, 1).with_ledger(Doubt::Verify),
        cues: &[
            Cue::on(A, Publish(CORE), Start),
            Cue::outside(ClearedLock),
            Cue::on(B, ReturnLease, Finish),
        ],
        marks: &[Mark::EntryInTheWay],
        ..SOUND
    },
    Scenario {
        name: "cleared-before-push",
        story: "A run's lock is deleted after it has published, and another tags the version. The first leaves that tag where it is.",
        setup: || Setup::new(2, 1).with_ledger(Doubt::Verify),
        cues: &[
            Cue::on(A, Publish(CORE), Finish),
            Cue::on(A, Write(Ledger), Finish),
            Cue::outside(ClearedLock),
            Cue::on(B, ReturnLease, Finish),
        ],
        marks: &[Mark::Settled, Mark::RemoteTagInTheWay, Mark::LockDeleted],
        ..SOUND
    },
    Scenario {
        name: "lost-ledger-answers",
        story: "One write of the ledger loses its answer, and the next is late. Both are read back.",
        cues: &[
            Cue::strike(A, Write(Ledger), LostAnswer),
            Cue::strike(A, Write(Ledger), LateWrite),
        ],
        ..SOUND
    },
    Scenario {
        name: "failed-after-upload",
        story: "A publish command fails after the registry has taken the version. It counts as published.",
        cues: &[Cue::on(A, Publish(CORE), Arrive), Cue::strike(A, Publish(CORE), FailedCommand)],
        marks: &[Mark::FoundInRegistry],
        ..SOUND
    },
    Scenario {
        name: "refused-unknown",
        story: "The same without verifyPublish, under onUnknown: refuse. No run goes on until a person has looked.",
        setup: || Setup::new(2, 1).with_ledger(Doubt::Refuse),
        cues: &[Cue::on(A, Publish(CORE), Arrive), Cue::strike(A, Publish(CORE), FailedCommand)],
        marks: &[Mark::EntryInTheWay, Mark::OperatorAsked, Mark::Settled],
        ..SOUND
    },
    Scenario {
        name: "slow-holder-taken-over",
        story: "A run with a wrong clock takes over a live run's lock. The holder's next write of the ledger fails.",
        setup: || Setup { takes_over: true, ..Setup::new(2, 1).with_ledger(Doubt::Verify) },
        cues: &[
            Cue::on(A, ReadLock, Finish),
            Cue::strike(B, Whole, ClockAhead),
            Cue::on(B, Build(CORE), Start),
        ],
        marks: &[Mark::TakenOver, Mark::LedgerOvertaken],
        ..SOUND
    },
    Scenario {
        name: "two-merges",
        story: "A second merge starts a run that waits. It moves over the first one's records, and ships its own.",
        setup: || Setup { waits: true, ..Setup::new(2, 1).with_ledger(Doubt::Verify) },
        cues: &[
            Cue::on(A, Publish(CORE), Start),
            Cue::outside(MovedBranch),
            Cue::on(B, PushLock, Finish),
            Cue::on(B, ReadLock, Finish),
            Cue::on(A, DeleteLock, Finish),
            Cue::on(B, Publish(CORE), Finish),
        ],
        marks: &[Mark::BranchMerged, Mark::CaughtUp],
        ..SOUND
    },
];
