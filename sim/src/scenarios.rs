//! Executions that are worth knowing by name.

mod fleet;
mod lease;
mod ledger;
mod lock;
mod pool;
mod promise;

use crate::case::Case;
use crate::checkers::Invariant;
use crate::cue::{Cue, Prompter};
use crate::mark::Mark;
use crate::setup::Setup;
use crate::trace::Trace;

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
    pub fn all() -> Vec<Self> {
        [lock::ALL, ledger::ALL, promise::ALL, lease::ALL, fleet::ALL, pool::ALL].concat()
    }

    /// Its world.
    pub fn case(&self) -> Case {
        Case { name: format!("scenario:{}", self.name), setup: (self.setup)(), flaw: None }
    }

    /// Runs it.
    pub fn show(&self) -> Showing {
        let (case, mut prompter) = (self.case(), Prompter::new(self.cues));
        prompter.is_patient = case.setup.pool.is_some();
        let trace = Trace::record(&case, |moves| prompter.choose(moves));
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
