//! The world's record of what happened. Checkers judge it and timelines show it.

use dispat_core::base::{ObjectId, TagName};

use crate::call::{Exit, Reply, Request};
use crate::git::RefChange;
use crate::mark::Mark;
use crate::setup::Pid;
use crate::shared::Shared;

/// One thing that happened, and the process that caused it, if any did.
#[derive(Debug, Clone, Hash)]
pub(crate) enum Effect {
    /// A process has cloned the remote at this commit.
    Started(Pid, ObjectId),
    Asked(Pid, Shared<Request>),
    /// The remote has dealt with a request. Its sender does not know yet, and may never.
    Served(Pid, Shared<Request>, Reply),
    Answered(Pid, Shared<Request>, Reply),
    RefChanged(Pid, RefChange),
    /// Somebody outside has deleted the lock.
    LockCleared,
    CommandStarted(Pid, Shared<Request>),
    /// The registry has taken this version.
    Published(Pid, TagName),
    CommandEnded(Pid, Shared<Request>),
    /// A tag has been written in the clone of a process.
    Tagged(Pid, TagName),
    Exited(Pid, Shared<Exit>),
    Died(Pid),
    Marked(Mark),
}

impl Effect {
    /// The process that caused it.
    pub(crate) fn pid(&self) -> Option<Pid> {
        match *self {
            Self::Started(pid, _)
            | Self::Asked(pid, _)
            | Self::Served(pid, ..)
            | Self::Answered(pid, ..)
            | Self::RefChanged(pid, _)
            | Self::CommandStarted(pid, _)
            | Self::Published(pid, _)
            | Self::CommandEnded(pid, _)
            | Self::Tagged(pid, _)
            | Self::Exited(pid, _)
            | Self::Died(pid) => Some(pid),
            Self::LockCleared | Self::Marked(_) => None,
        }
    }

    /// The course of a command, as if the process that `run_of` names had run it.
    pub(crate) fn on_behalf(&self, run_of: impl Fn(Pid, &Request) -> Option<Pid>) -> Option<Self> {
        let mut effect = self.clone();
        let (Self::CommandStarted(pid, request)
        | Self::CommandEnded(pid, request)
        | Self::Answered(pid, request, _)) = &mut effect
        else {
            return None;
        };
        *pid = run_of(*pid, request)?;
        Some(effect)
    }

    pub(crate) fn marks(effects: &[Self]) -> impl Iterator<Item = Mark> {
        effects.iter().filter_map(|effect| match effect {
            Self::Marked(mark) => Some(*mark),
            _ => None,
        })
    }
}
