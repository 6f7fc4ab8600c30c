//! An execution that has been written down: to be told, replayed or shrunk.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::case::Case;
use crate::checkers::Violation;
use crate::choices::Choices;
use crate::cue::{Cue, Prompter};
use crate::effect::Effect;
use crate::execution::{Played, play};
use crate::mark::Mark;
use crate::moves::Move;
use crate::shared::fingerprint;

/// The moves of one execution, their effects and the verdict.
#[derive(Debug)]
pub struct Trace {
    pub(crate) case: Case,
    pub(crate) beats: Vec<Beat>,
    /// The promise that it ended by breaking.
    pub violation: Option<Violation>,
}

#[derive(Debug)]
pub(crate) struct Beat {
    choice: usize,
    cue: Cue,
    pub(crate) made: Move,
    pub(crate) at: Duration,
    pub(crate) effects: Vec<Effect>,
}

/// Choices that were made for another case, or with another version of the code.
#[derive(Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The first step at which the move that they name does not exist.
    pub step: usize,
}

impl Trace {
    pub(crate) fn record(case: &Case, choose: impl FnMut(&[Move]) -> usize) -> Self {
        let mut beats = Vec::new();
        let verdict = play(&case.setup, case.program(), usize::MAX, choose, |played| {
            let Played { moves, choice, effects, world } = played;
            let (cue, made) = (Cue::of(moves, choice), moves[choice]);
            let at = world.now().max(beats.last().map(|last: &Beat| last.at).unwrap_or_default());
            beats.push(Beat { choice, cue, made, at, effects: effects.to_vec() });
        });
        Self { case: case.clone(), beats, violation: verdict.err() }
    }

    /// Runs `case` again with the choices of an earlier execution.
    pub fn replay(case: &Case, choices: &Choices) -> Result<Self, Misfit> {
        let choices = choices.as_slice();
        let mut next = choices.iter().copied();
        let trace =
            Self::record(case, |moves| next.next().filter(|at| *at < moves.len()).unwrap_or(0));
        let was_made =
            |at: &usize| trace.beats.get(*at).is_some_and(|beat| beat.choice == choices[*at]);
        match (0..choices.len()).find(|at| !was_made(at)) {
            Some(at) => Err(Misfit { step: at + 1 }),
            None => Ok(trace),
        }
    }

    /// What [`replay`](Self::replay) takes to run it again.
    pub fn choices(&self) -> Choices {
        self.beats.iter().map(|beat| beat.choice).collect()
    }

    /// The command that runs it again.
    pub fn replay_command(&self) -> String {
        format!("cargo run -p sim -- replay {} {}", self.case.name, self.choices())
    }

    /// How many faults it has.
    pub fn faults(&self) -> usize {
        self.beats.iter().filter(|beat| beat.made.is_fault()).count()
    }

    /// How many moves it has.
    pub fn steps(&self) -> usize {
        self.beats.len()
    }

    /// A hash of every move and every effect.
    pub fn digest(&self) -> u64 {
        self.beats.iter().fold(0, |digest, beat| extend_digest(digest, beat.made, &beat.effects))
    }

    pub(crate) fn marks(&self) -> BTreeSet<Mark> {
        self.beats.iter().flat_map(|beat| Effect::marks(&beat.effects)).collect()
    }

    /// An execution that breaks the same promise, from which no fault or detour can be left out.
    #[must_use]
    pub fn shrunk(self) -> Self {
        let mut cues: Vec<_> = self.beats.iter().map(|beat| beat.cue).collect();
        let mut best = self;
        for pid in best.case.setup.pids() {
            let others: Vec<_> =
                cues.iter().copied().filter(|cue| cue.event.pid != Some(pid)).collect();
            if best.improve(&others) {
                cues = others;
            }
        }
        let mut span = cues.len();
        while span > 0 {
            let before = cues.len();
            let mut at = 0;
            while at < cues.len() {
                let fewer = [&cues[..at], &cues[cues.len().min(at + span)..]].concat();
                if best.improve(&fewer) {
                    cues = fewer;
                } else {
                    at += span;
                }
            }
            // Leaving one cue out can make an earlier one needless.
            if span > 1 || cues.len() == before {
                span /= 2;
            }
        }
        best
    }

    /// Becomes the execution that `cues` give, if that is as damning and no larger.
    fn improve(&mut self, cues: &[Cue]) -> bool {
        let mut prompter = Prompter::new(cues);
        let other = Self::record(&self.case, |moves| prompter.choose(moves));
        let invariant =
            |trace: &Self| trace.violation.as_ref().map(|violation| violation.invariant);
        let size = |trace: &Self| (trace.faults(), trace.steps());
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
