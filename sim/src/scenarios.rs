//! Executions that are worth knowing by name.

use crate::call::Topic::{
    Build, Chore, DeleteLock, Plan, Publish, PushLock, PushRecords, ReadRefs, ReturnLease,
    TakeLease, Whole,
};
use crate::case::Case;
use crate::checkers::Invariant;
use crate::cue::{Cue, Prompter};
use crate::fault::Fault::{
    ClearedLock, Death, Interrupt, LateWrite, LostAnswer, LostWrite, MovedBranch, Panic,
};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start, Stop};
use crate::project::Package;
use crate::setup::{Grain, Pid, Setup};
use crate::trace::Trace;

const A: Pid = Pid::A;
const B: Pid = Pid::B;
const CORE: Package = Package::CORE;
const UI: Package = Package::UI;

/// One execution, and what it is meant to show.
#[derive(Debug, Clone, Copy)]
pub struct Scenario {
    /// What the command line calls it.
    pub name: &'static str,
    /// What happens in it.
    pub story: &'static str,
    /// The promise that it shows not to hold. Every other scenario must keep them all.
    pub refutes: Option<Invariant>,
    setup: fn() -> Setup,
    cues: &'static [Cue],
    /// The branches that show it to have gone as the story says.
    marks: &'static [Mark],
}

/// A scenario that has been run.
#[derive(Debug)]
pub struct Showing {
    /// What happened.
    pub trace: Trace,
    /// How that differs from what the scenario is meant to show.
    pub surprise: Option<String>,
}

impl Scenario {
    /// All of them, in the order of the tour.
    pub const ALL: &[Self] = &[
        Self {
            name: "lost-push-answer",
            story: "The lock lands and its answer is lost. The run reads it back and goes on.",
            refutes: None,
            setup: || Setup::new(1, 1),
            cues: &[Cue::strike(A, PushLock, LostAnswer)],
            marks: &[Mark::ClaimReadBack],
        },
        Self {
            name: "lost-delete-answer",
            story: "The lock is deleted and the answer is lost. The run reads it back and succeeds.",
            refutes: None,
            setup: || Setup::new(1, 1),
            cues: &[Cue::strike(A, DeleteLock, LostAnswer)],
            marks: &[Mark::ReturnReadBack],
        },
        Self {
            name: "late-push",
            story: "A push that failed lands after its run has ended. The run had warned of that lock.",
            refutes: None,
            setup: || Setup::new(1, 1),
            cues: &[Cue::strike(A, PushLock, LateWrite)],
            marks: &[Mark::ClaimInDoubt, Mark::WriteLandedLate, Mark::LockBroken],
        },
        Self {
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
        Self {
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
        Self {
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
        Self {
            name: "dead-holder",
            story: "A run is killed with the lock. The next is refused until a person clears it.",
            refutes: None,
            setup: || Setup::new(2, 1),
            cues: &[Cue::on(A, Build(CORE), Start), Cue::strike(A, Whole, Death)],
            marks: &[Mark::LockHeld, Mark::LockBroken],
        },
        Self {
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
        Self {
            name: "moved-branch",
            story: "A commit is merged during a release. The push fails, and the run names the tag that it lacks.",
            refutes: None,
            setup: || Setup::new(1, 1),
            cues: &[Cue::on(A, Publish(CORE), Start), Cue::outside(MovedBranch)],
            marks: &[Mark::RecordMissing],
        },
        Self {
            name: "panic-in-claim",
            story: "The push of the lock panics and lands later. The run has warned of that lock.",
            refutes: None,
            setup: || Setup::new(1, 1),
            cues: &[Cue::strike(A, PushLock, Panic)],
            marks: &[Mark::PanicContained, Mark::WriteLandedLate],
        },
        Self {
            name: "panic-after-publish",
            story: "The step after a publish command panics. The publication is recorded all the same.",
            refutes: None,
            setup: || Setup { grain: Grain::Calls, ..Setup::new(1, 1) },
            cues: &[Cue::on(A, Publish(CORE), Finish), Cue::strike(A, Chore, Panic)],
            marks: &[Mark::PanicContained],
        },
        Self {
            name: "panic-in-read-back",
            story: "A push is lost and the look that follows panics. The run names the tag that it lacks.",
            refutes: None,
            setup: || Setup::new(1, 1),
            cues: &[Cue::strike(A, PushRecords, LostWrite), Cue::strike(A, ReadRefs, Panic)],
            marks: &[Mark::PanicContained, Mark::RecordMissing],
        },
        Self {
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
        Self {
            name: "crash-before-tag",
            story: "A run dies between publishing and tagging. The lock alone cannot stop a second publication.",
            refutes: Some(Invariant::SinglePublication),
            setup: || Setup { demands_single_publication: true, ..Setup::new(1, 1) },
            cues: &[Cue::on(A, Publish(CORE), Finish), Cue::strike(A, Whole, Death)],
            marks: &[Mark::LockBroken],
        },
    ];

    /// Its world.
    pub fn case(&self) -> Case {
        Case { name: format!("scenario:{}", self.name), setup: (self.setup)(), flaw: None }
    }

    /// Runs it.
    pub fn show(&self) -> Showing {
        let mut prompter = Prompter::new(self.cues);
        let trace = Trace::record(&self.case(), |moves| prompter.choose(moves));
        let (broken, marks) = (trace.violation.as_ref().map(|it| it.invariant), trace.marks());
        let surprise = match (broken, self.refutes) {
            (Some(broken), _) if Some(broken) != self.refutes => {
                Some(format!("{broken} is broken"))
            }
            (None, Some(refuted)) => Some(format!("{refuted} holds")),
            _ if prompter.unplayed() > 0 => {
                Some("the run never came to a point that the scenario names".into())
            }
            _ => self
                .marks
                .iter()
                .find(|mark| !marks.contains(mark))
                .map(|mark| format!("{mark} was not reached")),
        };
        Showing { trace, surprise }
    }
}
