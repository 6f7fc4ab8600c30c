//! The alternatives that the scheduler chooses among.

use crate::call::Topic;
use crate::fault::Fault;
use crate::setup::Pid;

/// Something that can happen next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Move {
    pub(crate) event: Event,
    pub(crate) subject: Subject,
}

/// A move in words that mean the same in every execution.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Event {
    /// The process that it happens to. There is none for what comes from outside.
    pub(crate) pid: Option<Pid>,
    pub(crate) topic: Topic,
    pub(crate) action: Action,
}

/// Which of the things that are under way a move concerns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    None,
    /// A position among the calls of the process.
    Call(usize),
    /// A position among the writes and commands that nobody waits for.
    Orphan(usize),
    /// A position among the branches of the mailbox, and a number of steps back from its tip.
    Branch(usize, usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    /// A process or a command starts.
    Start,
    /// A request reaches the remote, or a publish command the registry.
    Arrive,
    /// A call ends as it should: an answer is delivered, a command exits, a timer fires.
    Finish,
    /// A command that was asked to stop does.
    Stop,
    /// A process that stood still goes on.
    Resume,
    /// A reviewer merges the proposal as it is at that moment.
    Merge,
    /// The faults end, and recovery begins.
    Recover,
    Fault(Fault),
}

impl Move {
    pub(crate) fn is_fault(self) -> bool {
        matches!(self.event.action, Action::Fault(_))
    }
}
