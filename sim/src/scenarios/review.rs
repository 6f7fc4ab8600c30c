//! The scenarios of releases that are reviewed as a pull request.

use super::{A, B, CORE, Scenario};
use crate::call::Topic::{Process, Publish, PushProposal, ReturnLease};
use crate::fault::Fault::{Death, LostAnswer, MovedBranch};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::schedule::{MERGE, ScheduledMove, external, fault, on};
use crate::setup::{Pid, Refactored, Setup};

const BASE: Scenario = Scenario::of(|| Setup::new(2, 1).reviewed(1));

const PROPOSED: ScheduledMove = on(A, ReturnLease, Finish);

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "commit-slips-in",
        story: "A commit changes the package between its proposal and the merge. Only the next proposal is released.",
        schedule: &[PROPOSED, external(MovedBranch), MERGE],
        marks: &[Mark::ProposalOutdated],
        ..BASE
    },
    Scenario {
        name: "build-script-slips-in",
        story: "A commit changes only the build script at the top before the merge. Only the next proposal is released.",
        setup: || Setup::new(2, 1).reviewed(1).with_refactorings(Refactored::BuildScript),
        schedule: &[PROPOSED, external(MovedBranch), MERGE],
        marks: &[Mark::ProposalOutdated],
        ..BASE
    },
    Scenario {
        name: "commit-after-merge",
        story: "The merge has no pipeline of its own. That of the next commit releases the merge, without that commit.",
        schedule: &[PROPOSED, MERGE, external(MovedBranch)],
        marks: &[Mark::MergeCheckedOut],
        ..BASE
    },
    Scenario {
        name: "killed-after-merge",
        story: "The release of a merge dies after its upload. The tag still goes on the merge, and a later commit is proposed.",
        schedule: &[
            PROPOSED,
            MERGE,
            on(B, Publish(CORE), Arrive),
            fault(B, Process, Death),
            external(MovedBranch),
        ],
        marks: &[Mark::MergeCheckedOut, Mark::Settled],
        ..BASE
    },
    Scenario {
        name: "merge-replaced",
        story: "The pipeline of a merge is slow, and a second proposal is merged before it has the lock. It publishes nothing.",
        setup: || Setup::new(3, 1).reviewed(2),
        schedule: &[
            PROPOSED,
            MERGE,
            on(Pid(2), Process, Start),
            external(MovedBranch),
            on(B, ReturnLease, Finish),
            MERGE,
        ],
        marks: &[Mark::ProposalOutdated],
        ..BASE
    },
    Scenario {
        name: "old-proposal",
        story: "A run is overtaken by the proposal for a newer commit, and leaves that alone.",
        setup: || Setup::new(3, 1).reviewed(1),
        schedule: &[
            on(A, Process, Start),
            on(A, PushProposal, Arrive),
            fault(A, PushProposal, LostAnswer),
            external(MovedBranch),
            on(B, ReturnLease, Finish),
        ],
        marks: &[Mark::ProposalSuperseded],
        ..BASE
    },
];
