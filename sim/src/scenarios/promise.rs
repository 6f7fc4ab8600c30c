//! The scenarios of what dispat promises without any setting.

use super::{A, B, CORE, Scenario, UI};
use crate::call::Topic::{Build, Process, Publish, PushRecords, ReturnLease, Verify, Write};
use crate::fault::Fault::{Death, FailedCommand, KilledCommand, MovedBranch, Refusal};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::project::WhenUnknown;
use crate::refs::RefKind::Ledger;
use crate::schedule::{external, fault, on};
use crate::setup::Setup;

const BASE: Scenario = Scenario::of(|| Setup::new(2, 1).with_ledger(WhenUnknown::Default));

fn sharing_a_tag() -> Setup {
    Setup::new(2, 2).with_ledger(WhenUnknown::Default).sharing_a_tag()
}

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "killed-in-upload",
        story: "A publish command is killed after the registry has taken the version. No run goes on until a person has looked.",
        schedule: &[on(A, Publish(CORE), Arrive), fault(A, Publish(CORE), KilledCommand)],
        marks: &[Mark::EntryInTheWay, Mark::OperatorAsked, Mark::Settled],
        ..BASE
    },
    Scenario {
        name: "failure-retried",
        story: "A publish command reports a failure. The next run has the same files, and tries again.",
        schedule: &[on(A, Publish(CORE), Start), fault(A, Publish(CORE), FailedCommand)],
        marks: &[Mark::Retried],
        ..BASE
    },
    Scenario {
        name: "failure-then-change",
        story: "A publish command fails after its upload, and the package changes. That version is not uploaded again.",
        schedule: &[
            on(A, Publish(CORE), Arrive),
            fault(A, Publish(CORE), FailedCommand),
            external(MovedBranch),
        ],
        marks: &[Mark::EntryInTheWay, Mark::OperatorAsked, Mark::Settled],
        ..BASE
    },
    Scenario {
        name: "ledger-refused",
        story: "The remote refuses one write of the ledger. That run publishes nothing, and the next does.",
        schedule: &[fault(A, Write(Ledger), Refusal)],
        marks: &[Mark::LedgerUnwritten],
        ..BASE
    },
    Scenario {
        name: "unchecked-presence",
        story: "The registry cannot be asked before an upload that then fails. Finding the version there settles nothing.",
        setup: || Setup::new(2, 1).with_ledger(WhenUnknown::Verify),
        schedule: &[
            fault(A, Verify, FailedCommand),
            on(A, Publish(CORE), Arrive),
            fault(A, Publish(CORE), FailedCommand),
        ],
        marks: &[Mark::FoundInRegistry, Mark::EntryInTheWay, Mark::OperatorAsked],
        ..BASE
    },
    Scenario {
        name: "shared-tag-finished",
        story: "One of two packages that share a tag fails. The tag waits, and the next run publishes only that package.",
        setup: sharing_a_tag,
        schedule: &[on(A, Publish(UI), Start), fault(A, Publish(UI), FailedCommand)],
        marks: &[Mark::SharedTagHeld, Mark::Settled, Mark::Retried],
        ..BASE
    },
    Scenario {
        name: "shared-tag-changed",
        story: "The same, and the source changes in between. The next run refuses, until a person pins a higher version.",
        setup: sharing_a_tag,
        schedule: &[
            fault(A, Build(UI), FailedCommand),
            on(A, ReturnLease, Finish),
            external(MovedBranch),
        ],
        marks: &[Mark::SharedTagStuck, Mark::VersionGivenUp],
        ..BASE
    },
    Scenario {
        name: "old-pipeline",
        story: "A run clones, and a later commit is released before it takes the lock. It has nothing left to do.",
        schedule: &[on(A, Process, Start), external(MovedBranch), on(B, ReturnLease, Finish)],
        marks: &[Mark::GaveWay],
        ..BASE
    },
    Scenario {
        name: "recovered-tags-first",
        story: "A run settles an earlier version and dies in its own publication. The earlier tag is on the remote by then.",
        schedule: &[
            fault(A, PushRecords, Refusal),
            on(A, ReturnLease, Finish),
            external(MovedBranch),
            on(B, PushRecords, Finish),
            on(B, Publish(CORE), Arrive),
            fault(B, Process, Death),
        ],
        marks: &[Mark::Settled, Mark::OperatorAsked],
        ..BASE
    },
];
