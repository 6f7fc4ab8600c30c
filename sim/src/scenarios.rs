//! Executions that are worth knowing by name.

mod fleet;
mod lease;
mod ledger;
mod lock;
mod pool;
mod promise;
mod review;

use crate::case::Case;
use crate::checkers::Invariant;
use crate::mark::Mark;
use crate::project::Package;
use crate::schedule::{ScheduledMove, Scheduler};
use crate::setup::{Pid, Setup};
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
    schedule: &'static [ScheduledMove],
    /// The branches that show it to have gone as the story says.
    marks: &'static [Mark],
}

/// A scenario that has been run.
#[derive(Debug)]
pub struct ScenarioResult {
    /// What happened.
    pub trace: Trace,
    /// How that differs from what the scenario is meant to show.
    pub mismatch: Option<String>,
}

impl Scenario {
    /// What the scenarios of one file have unless they say otherwise.
    const fn of(setup: fn() -> Setup) -> Self {
        Self { name: "", story: "", refutes: None, setup, schedule: &[], marks: &[] }
    }

    /// All of them, in the order of the tour.
    pub fn all() -> Vec<Self> {
        [lock::ALL, ledger::ALL, promise::ALL, review::ALL, lease::ALL, fleet::ALL, pool::ALL]
            .concat()
    }

    /// Its world.
    pub fn case(&self) -> Case {
        Case { name: format!("scenario:{}", self.name), setup: (self.setup)(), bug: None }
    }

    /// Runs it.
    pub fn run(&self) -> ScenarioResult {
        let (case, mut scheduler) = (self.case(), Scheduler::new(self.schedule));
        scheduler.lets_others_run = case.setup.pool.is_some();
        let trace = Trace::record(&case, |moves| scheduler.choose(moves));
        let (broken, marks) = (trace.violation.as_ref().map(|it| it.invariant), trace.marks());
        let unreached = self.marks.iter().find(|mark| !marks.contains(mark));
        let mismatch = match (broken, self.refutes) {
            (Some(broken), _) if Some(broken) != self.refutes => {
                Some(format!("{broken} is broken"))
            }
            (None, Some(refuted)) => Some(format!("{refuted} holds")),
            _ if scheduler.unmade() > 0 => {
                Some("the run never came to a point that the scenario names".into())
            }
            _ => unreached.map(|mark| format!("{mark} was not reached")),
        };
        ScenarioResult { trace, mismatch }
    }
}
