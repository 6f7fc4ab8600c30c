//! Steering an execution by naming a few of its moves.

use crate::call::Topic;
use crate::fault::Fault;
use crate::moves::{Action, Event, Move, Subject};
use crate::setup::Pid;

/// A move to make, after its process has gone on alone for as long as that takes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cue {
    pub(crate) event: Event,
    /// How many moves of the same description to pass over.
    nth: usize,
}

impl Cue {
    pub(crate) const fn on(pid: Pid, topic: Topic, action: Action) -> Self {
        Self { event: Event { pid: Some(pid), topic, action }, nth: 0 }
    }

    pub(crate) const fn strike(pid: Pid, topic: Topic, fault: Fault) -> Self {
        Self::on(pid, topic, Action::Fault(fault))
    }

    pub(crate) const fn outside(fault: Fault) -> Self {
        Self::outside_at(Topic::Whole, fault)
    }

    pub(crate) const fn outside_at(topic: Topic, fault: Fault) -> Self {
        Self { event: Event { pid: None, topic, action: Action::Fault(fault) }, nth: 0 }
    }

    /// The cue that picks `choice` among `moves`.
    pub(crate) fn of(moves: &[Move], choice: usize) -> Self {
        let event = moves[choice].event;
        Self { event, nth: moves[..choice].iter().filter(|other| other.event == event).count() }
    }
}

/// Chooses by cues, and after the last one always takes the first move.
pub(crate) struct Prompter<'a> {
    cues: &'a [Cue],
    missed: usize,
    /// Whether the others go on when the process of a cue waits for them.
    pub(crate) is_patient: bool,
}

impl<'a> Prompter<'a> {
    pub(crate) fn new(cues: &'a [Cue]) -> Self {
        Self { cues, missed: 0, is_patient: false }
    }

    pub(crate) fn choose(&mut self, moves: &[Move]) -> usize {
        while let Some((cue, rest)) = self.cues.split_first() {
            let mut matching = (0..moves.len()).filter(|at| moves[*at].event == cue.event);
            if let Some(choice) = matching.nth(cue.nth) {
                self.cues = rest;
                return choice;
            }
            let goes_on = |next: &Move| {
                next.event.pid == cue.event.pid
                    && !next.is_fault()
                    && !matches!(next.subject, Subject::Stray(_))
            };
            if let Some(choice) = moves.iter().position(goes_on) {
                return choice;
            }
            if self.is_patient && moves[0].event.action != Action::Recover {
                return 0;
            }
            self.cues = rest;
            self.missed += 1;
        }
        0
    }

    /// How many cues have not been played.
    pub(crate) fn unplayed(&self) -> usize {
        self.missed + self.cues.len()
    }
}
