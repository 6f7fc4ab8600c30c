//! An execution that has been written down: to be printed, replayed or shrunk.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::case::Case;
use crate::checkers::Violation;
use crate::choices::Choices;
use crate::effect::Effect;
use crate::execution::{MadeMove, play};
use crate::mark::Mark;
use crate::moves::Move;
use crate::schedule::{ScheduledMove, Scheduler};
use crate::shared::fingerprint;

/// The moves of one execution, their effects and the verdict.
#[derive(Debug)]
pub struct Trace {
    pub(crate) case: Case,
    pub(crate) steps: Vec<TraceStep>,
    /// The promise that it ended by breaking.
    pub violation: Option<Violation>,
}

#[derive(Debug)]
pub(crate) struct TraceStep {
    choice: usize,
    scheduled: ScheduledMove,
    pub(crate) made: Move,
    pub(crate) at: Duration,
    pub(crate) effects: Vec<Effect>,
}

/// Choices that were made for another case, or with another version of the code.
#[derive(Debug, PartialEq, Eq)]
pub struct ReplayMismatch {
    /// The first step at which the move that they name does not exist.
    pub step: usize,
}

impl Trace {
    pub(crate) fn record(case: &Case, choose: impl FnMut(&[Move]) -> usize) -> Self {
        let mut steps = Vec::new();
        let verdict = play(&case.setup, case.program(), usize::MAX, choose, |played| {
            let MadeMove { moves, choice, effects, world } = played;
            let (scheduled, made) = (ScheduledMove::of(moves, choice), moves[choice]);
            let at =
                world.now().max(steps.last().map(|last: &TraceStep| last.at).unwrap_or_default());
            steps.push(TraceStep { choice, scheduled, made, at, effects: effects.to_vec() });
        });
        Self { case: case.clone(), steps, violation: verdict.err() }
    }

    /// Runs `case` again with the choices of an earlier execution.
    pub fn replay(case: &Case, choices: &Choices) -> Result<Self, ReplayMismatch> {
        let choices = &choices.0;
        let mut next = choices.iter().copied();
        let trace =
            Self::record(case, |moves| next.next().filter(|at| *at < moves.len()).unwrap_or(0));
        let was_made =
            |at: &usize| trace.steps.get(*at).is_some_and(|step| step.choice == choices[*at]);
        match (0..choices.len()).find(|at| !was_made(at)) {
            Some(at) => Err(ReplayMismatch { step: at + 1 }),
            None => Ok(trace),
        }
    }

    /// The command that runs it again.
    pub fn replay_command(&self) -> String {
        let choices: Choices = self.steps.iter().map(|step| step.choice).collect();
        format!("cargo run -p sim -- replay {} {choices}", self.case.name)
    }

    pub(crate) fn faults(&self) -> usize {
        self.steps.iter().filter(|step| step.made.is_fault()).count()
    }

    /// A hash of every move and every effect.
    pub fn digest(&self) -> u64 {
        self.steps.iter().fold(0, |digest, step| extend_digest(digest, step.made, &step.effects))
    }

    pub(crate) fn marks(&self) -> BTreeSet<Mark> {
        self.steps.iter().flat_map(|step| Effect::marks(&step.effects)).collect()
    }

    /// An execution that breaks the same promise, from which no fault or detour can be left out.
    #[must_use]
    pub fn shrunk(self) -> Self {
        let mut schedule: Vec<_> = self.steps.iter().map(|step| step.scheduled).collect();
        let mut best = self;
        for pid in best.case.setup.pids() {
            let mut others = schedule.clone();
            others.retain(|scheduled| scheduled.event.pid != Some(pid));
            if best.improve(&others) {
                schedule = others;
            }
        }
        let mut span = schedule.len();
        while span > 0 {
            let before = schedule.len();
            let mut at = 0;
            while at < schedule.len() {
                let fewer = [&schedule[..at], &schedule[schedule.len().min(at + span)..]].concat();
                if best.improve(&fewer) {
                    schedule = fewer;
                } else {
                    at += span;
                }
            }
            // Leaving one move out can make an earlier one needless.
            if span > 1 || schedule.len() == before {
                span /= 2;
            }
        }
        best
    }

    /// Becomes the execution that `schedule` give, if that breaks the same invariant and is no larger.
    fn improve(&mut self, schedule: &[ScheduledMove]) -> bool {
        let mut scheduler = Scheduler::new(schedule);
        let other = Self::record(&self.case, |moves| scheduler.choose(moves));
        let invariant =
            |trace: &Self| trace.violation.as_ref().map(|violation| violation.invariant);
        let size = |trace: &Self| (trace.faults(), trace.steps.len());
        let is_better = invariant(&other) == invariant(self) && size(&other) <= size(self);
        if is_better {
            *self = other;
        }
        is_better
    }
}

pub(crate) fn extend_digest(digest: u64, made: Move, effects: &[Effect]) -> u64 {
    fingerprint(&(digest, made, effects))
}
