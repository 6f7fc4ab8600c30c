//! The scenarios of what dispat promises without any setting.

use super::Scenario;
use crate::call::Kept::Ledger;
use crate::call::Topic::{Build, Publish, PushRecords, ReturnLease, Verify, Whole, Write};
use crate::cue::Cue;
use crate::fault::Fault::{Death, FailedCommand, KilledCommand, MovedBranch, Refusal};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::project::{Doubt, Package};
use crate::setup::{Pid, Setup};

const A: Pid = Pid::A;
const B: Pid = Pid::B;
const CORE: Package = Package::CORE;
const UI: Package = Package::UI;

const BY_DEFAULT: Scenario = Scenario {
    name: "",
    story: "",
    refutes: None,
    setup: || Setup::new(2, 1).with_ledger(Doubt::Default),
    cues: &[],
    marks: &[],
};

fn sharing_a_tag() -> Setup {
    Setup::new(2, 2).with_ledger(Doubt::Default).sharing_a_tag()
}

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "killed-in-upload",
        story: "A publish command is killed after the registry has taken the version. No run goes on until a person has looked.",
        cues: &[Cue::on(A, Publish(CORE), Arrive), Cue::strike(A, Publish(CORE), KilledCommand)],
        marks: &[Mark::EntryInTheWay, Mark::OperatorAsked, Mark::Settled],
        ..BY_DEFAULT
    },
    Scenario {
        name: "failure-retried",
        story: "A publish command reports a failure. The next run has the same files, and tries again.",
        cues: &[Cue::on(A, Publish(CORE), Start), Cue::strike(A, Publish(CORE), FailedCommand)],
        marks: &[Mark::Retried],
        ..BY_DEFAULT
    },
    Scenario {
        name: "failure-then-change",
        story: "A publish command fails after its upload, and the package changes. That version is not uploaded again.",
        cues: &[
            Cue::on(A, Publish(CORE), Arrive),
            Cue::strike(A, Publish(CORE), FailedCommand),
            Cue::outside(MovedBranch),
        ],
        marks: &[Mark::EntryInTheWay, Mark::OperatorAsked, Mark::Settled],
        ..BY_DEFAULT
    },
    Scenario {
        name: "ledger-refused",
        story: "The remote refuses one write of the ledger. That run publishes nothing, and the next does.",
        cues: &[Cue::strike(A, Write(Ledger), Refusal)],
        marks: &[Mark::LedgerUnwritten],
        ..BY_DEFAULT
    },
    Scenario {
        name: "unchecked-presence",
        story: "The registry cannot be asked before an upload that then fails. Finding the version there settles nothing.",
        setup: || Setup::new(2, 1).with_ledger(Doubt::Verify),
        cues: &[
            Cue::strike(A, Verify, FailedCommand),
            Cue::on(A, Publish(CORE), Arrive),
            Cue::strike(A, Publish(CORE), FailedCommand),
        ],
        marks: &[Mark::FoundInRegistry, Mark::EntryInTheWay, Mark::OperatorAsked],
        ..BY_DEFAULT
    },
    Scenario {
        name: "shared-tag-finished",
        story: "One of two packages that share a tag fails. The tag waits, and the next run publishes only that package.",
        setup: sharing_a_tag,
        cues: &[Cue::on(A, Publish(UI), Start), Cue::strike(A, Publish(UI), FailedCommand)],
        marks: &[Mark::SharedTagHeld, Mark::Settled, Mark::Retried],
        ..BY_DEFAULT
    },
    Scenario {
        name: "shared-tag-changed",
        story: "The same, and the source changes in between. The next run refuses, until a person pins a higher version.",
        setup: sharing_a_tag,
        cues: &[
            Cue::strike(A, Build(UI), FailedCommand),
            Cue::on(A, ReturnLease, Finish),
            Cue::outside(MovedBranch),
        ],
        marks: &[Mark::SharedTagStuck, Mark::VersionGivenUp],
        ..BY_DEFAULT
    },
    Scenario {
        name: "old-pipeline",
        story: "A run clones, and a later commit is released before it takes the lock. It has nothing left to do.",
        cues: &[
            Cue::on(A, Whole, Start),
            Cue::outside(MovedBranch),
            Cue::on(B, ReturnLease, Finish),
        ],
        marks: &[Mark::GaveWay],
        ..BY_DEFAULT
    },
    Scenario {
        name: "recovered-tags-first",
        story: "A run settles an earlier version and dies in its own publication. The earlier tag is on the remote by then.",
        cues: &[
            Cue::strike(A, PushRecords, Refusal),
            Cue::on(A, ReturnLease, Finish),
            Cue::outside(MovedBranch),
            Cue::on(B, PushRecords, Finish),
            Cue::on(B, Publish(CORE), Arrive),
            Cue::strike(B, Whole, Death),
        ],
        marks: &[Mark::Settled, Mark::OperatorAsked],
        ..BY_DEFAULT
    },
];
