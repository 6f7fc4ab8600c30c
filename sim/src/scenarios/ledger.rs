//! The scenarios of the ledger, of takeover and of waiting.

use super::{A, B, CORE, Scenario, UI};
use crate::call::Topic::{
    Build, DeleteLock, Process, Publish, PushLock, PushRecords, ReadLock, ReturnLease, Write,
};
use crate::fault::Fault::{
    ClearedLock, ClockAhead, Death, FailedCommand, LateWrite, LostAnswer, MovedBranch, Refusal,
};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::project::WhenUnknown;
use crate::refs::RefKind::Ledger;
use crate::schedule::{external, fault, on};
use crate::setup::Setup;

const BASE: Scenario = Scenario::of(|| Setup::new(1, 1).with_ledger(WhenUnknown::Verify));

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "crash-with-ledger",
        story: "A run dies between publishing and tagging. The ledger and the registry keep that from happening twice.",
        schedule: &[on(A, Publish(CORE), Arrive), fault(A, Process, Death)],
        marks: &[Mark::FoundInRegistry, Mark::Settled],
        ..BASE
    },
    Scenario {
        name: "crash-with-reservation",
        story: "One write reserves two packages, and the run dies after the first. The registry tells them apart.",
        setup: || Setup::new(1, 2).with_ledger(WhenUnknown::Verify),
        schedule: &[on(A, Publish(CORE), Finish), fault(A, Process, Death)],
        marks: &[Mark::FoundInRegistry, Mark::Settled],
        ..BASE
    },
    Scenario {
        name: "cleared-with-reservation",
        story: "A run's lock is deleted just before a reserved publication, which writes nothing more. The next run keeps off.",
        setup: || Setup::new(2, 2).with_ledger(WhenUnknown::Verify),
        schedule: &[
            on(A, Publish(CORE), Finish),
            on(A, ReadLock, Finish),
            external(ClearedLock),
            on(B, ReturnLease, Finish),
            on(A, Publish(UI), Finish),
        ],
        marks: &[Mark::EntryInTheWay],
        ..BASE
    },
    Scenario {
        name: "rejected-push",
        story: "Policy refuses the records. The next run tags what was built, and publishes nothing.",
        setup: || Setup::new(1, 2).with_ledger(WhenUnknown::Refuse),
        schedule: &[fault(A, PushRecords, Refusal)],
        marks: &[Mark::RecordMissing, Mark::Settled],
        ..BASE
    },
    Scenario {
        name: "cleared-after-last-read",
        story: "A run's lock is deleted just after its last read of it, and another releases. The ledger stops the first.",
        setup: || Setup::new(2, 1).with_ledger(WhenUnknown::Verify),
        schedule: &[on(A, ReadLock, Finish), external(ClearedLock), on(B, ReturnLease, Finish)],
        marks: &[Mark::LedgerOvertaken],
        ..BASE
    },
    Scenario {
        name: "cleared-while-publishing",
        story: "A run's lock is deleted while it publishes. The next finds its entry and its live lease, and keeps off.",
        setup: || Setup::new(2, 1).with_ledger(WhenUnknown::Verify),
        schedule: &[on(A, Publish(CORE), Start), external(ClearedLock), on(B, ReturnLease, Finish)],
        marks: &[Mark::EntryInTheWay],
        ..BASE
    },
    Scenario {
        name: "cleared-before-push",
        story: "A run's lock is deleted after it has published, and another tags the version. The first leaves that tag where it is.",
        setup: || Setup::new(2, 1).with_ledger(WhenUnknown::Verify),
        schedule: &[
            on(A, Publish(CORE), Finish),
            on(A, Write(Ledger), Finish),
            external(ClearedLock),
            on(B, ReturnLease, Finish),
        ],
        marks: &[Mark::Settled, Mark::RemoteTagInTheWay, Mark::LockDeleted],
        ..BASE
    },
    Scenario {
        name: "lost-ledger-answers",
        story: "One write of the ledger loses its answer, and the next is late. Both are read back.",
        schedule: &[fault(A, Write(Ledger), LostAnswer), fault(A, Write(Ledger), LateWrite)],
        ..BASE
    },
    Scenario {
        name: "failed-after-upload",
        story: "A publish command fails after the registry has taken the version. It counts as published.",
        schedule: &[on(A, Publish(CORE), Arrive), fault(A, Publish(CORE), FailedCommand)],
        marks: &[Mark::FoundInRegistry],
        ..BASE
    },
    Scenario {
        name: "refused-unknown",
        story: "The same without verifyPublish, under onUnknown: refuse. No run goes on until a person has looked.",
        setup: || Setup::new(2, 1).with_ledger(WhenUnknown::Refuse),
        schedule: &[on(A, Publish(CORE), Arrive), fault(A, Publish(CORE), FailedCommand)],
        marks: &[Mark::EntryInTheWay, Mark::OperatorAsked, Mark::Settled],
        ..BASE
    },
    Scenario {
        name: "slow-holder-taken-over",
        story: "A run with a wrong clock takes over a live run's lock. The holder's next write of the ledger fails.",
        setup: || Setup { takes_over: true, ..Setup::new(2, 1).with_ledger(WhenUnknown::Verify) },
        schedule: &[
            on(A, ReadLock, Finish),
            fault(B, Process, ClockAhead),
            on(B, Build(CORE), Start),
        ],
        marks: &[Mark::TakenOver, Mark::LedgerOvertaken],
        ..BASE
    },
    Scenario {
        name: "two-merges",
        story: "A second merge starts a run that waits. It moves over the first one's records, and ships its own.",
        setup: || Setup { waits: true, ..Setup::new(2, 1).with_ledger(WhenUnknown::Verify) },
        schedule: &[
            on(A, Publish(CORE), Start),
            external(MovedBranch),
            on(B, PushLock, Finish),
            on(B, ReadLock, Finish),
            on(A, DeleteLock, Finish),
            on(B, Publish(CORE), Finish),
        ],
        marks: &[Mark::BranchMerged, Mark::CaughtUp],
        ..BASE
    },
];
