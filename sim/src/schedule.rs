//! Steering an execution by naming a few of its moves.

use crate::call::Topic;
use crate::fault::Fault;
use crate::moves::{Action, Event, Move, Subject};
use crate::setup::Pid;

/// A move to make, after its process has gone on alone for as long as that takes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ScheduledMove {
    pub(crate) event: Event,
    /// How many moves of the same description to pass over.
    nth: usize,
}

/// `action` happens to the call of `pid` about `topic`.
pub(crate) const fn on(pid: Pid, topic: Topic, action: Action) -> ScheduledMove {
    ScheduledMove { event: Event { pid: Some(pid), topic, action }, nth: 0 }
}

pub(crate) const fn fault(pid: Pid, topic: Topic, fault: Fault) -> ScheduledMove {
    on(pid, topic, Action::Fault(fault))
}

/// A fault that comes from outside every process.
pub(crate) const fn external(fault: Fault) -> ScheduledMove {
    external_at(Topic::Process, fault)
}

pub(crate) const fn external_at(topic: Topic, fault: Fault) -> ScheduledMove {
    ScheduledMove { event: Event { pid: None, topic, action: Action::Fault(fault) }, nth: 0 }
}

/// A reviewer merges the open proposal.
pub(crate) const MERGE: ScheduledMove = ScheduledMove {
    event: Event { pid: None, topic: Topic::MergeProposal, action: Action::Merge },
    nth: 0,
};

impl ScheduledMove {
    /// The scheduled move that picks `choice` among `moves`.
    pub(crate) fn of(moves: &[Move], choice: usize) -> Self {
        let event = moves[choice].event;
        Self { event, nth: moves[..choice].iter().filter(|other| other.event == event).count() }
    }
}

/// Makes the scheduled moves in turn, and after the last one always takes the first move.
pub(crate) struct Scheduler<'a> {
    schedule: &'a [ScheduledMove],
    missed: usize,
    /// Whether the others go on when the process of a scheduled move waits for them.
    pub(crate) lets_others_run: bool,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(schedule: &'a [ScheduledMove]) -> Self {
        Self { schedule, missed: 0, lets_others_run: false }
    }

    pub(crate) fn choose(&mut self, moves: &[Move]) -> usize {
        while let Some((scheduled, rest)) = self.schedule.split_first() {
            let mut matching = (0..moves.len()).filter(|at| moves[*at].event == scheduled.event);
            if let Some(choice) = matching.nth(scheduled.nth) {
                self.schedule = rest;
                return choice;
            }
            let goes_on = |next: &Move| {
                next.event.pid == scheduled.event.pid
                    && !next.is_fault()
                    && !matches!(next.subject, Subject::Orphan(_))
            };
            if let Some(choice) = moves.iter().position(goes_on) {
                return choice;
            }
            if self.lets_others_run && moves[0].event.action != Action::Recover {
                return 0;
            }
            self.schedule = rest;
            self.missed += 1;
        }
        0
    }

    /// How many scheduled moves have not been made.
    pub(crate) fn unmade(&self) -> usize {
        self.missed + self.schedule.len()
    }
}
