//! What the world knows of a live process, and of the work that processes leave behind.

use std::time::Duration;

use dispat_core::base::RemoteName;

use super::machine::Disk;
use crate::call::{CallId, Reply, Request, Topic};
use crate::executor::InputHistory;
use crate::git::WorkTree;
use crate::setup::Pid;
use crate::shared::Shared;

#[derive(Clone, Hash)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub(super) struct Process {
    /// Stands for all of its memory. Two worlds are the same only if this is.
    pub(super) past: InputHistory,
    pub(super) calls: Vec<Call>,
    pub(super) disk: Disk,
    pub(super) leases: Vec<RemoteName>,
    /// The time that has passed for it alone.
    pub(super) ahead: Duration,
    /// Whether it has yet to hear from the remote, or the remote from it.
    pub(super) is_unheard: bool,
    pub(super) skew_hours: i8,
    pub(super) is_interrupted: bool,
    /// Whether it stands still while the others go on.
    pub(super) is_frozen: bool,
    /// Whether its next look at the mailbox may show it something new.
    pub(super) has_mail: bool,
    pub(super) wakeups: u32,
    /// The remote as it was at its last wake-up, once it has used up the free ones.
    pub(super) parked_on: Option<u64>,
}

/// A port call that is under way.
#[derive(Clone, Hash)]
pub(super) struct Call {
    pub(super) id: CallId,
    pub(super) request: Shared<Request>,
    pub(super) topic: Topic,
    pub(super) phase: Phase,
    /// Whether it is a command that has been asked to end.
    pub(super) is_stopped: bool,
}

#[derive(Clone, Hash)]
pub(super) enum Phase {
    /// Nothing has come of it yet.
    Sent,
    /// The remote has dealt with it, and this is on its way back.
    Served(Reply),
    /// It will never be answered.
    Silent,
    /// A pause between two looks at the mailbox.
    Parked,
    Running,
    /// A command that goes on until it is stopped.
    Hung,
    /// A publish command that has reached the registry.
    Published,
    /// A timer that is due at this time.
    Due(Duration),
}

/// A write or a publish command that nobody waits for any more.
#[derive(Clone, Hash)]
pub(super) struct Orphan {
    pub(super) pid: Pid,
    pub(super) request: Shared<Request>,
    /// The clone that it pushes or publishes from.
    pub(super) clone: Option<WorkTree>,
    /// Whether it is a command that has reached the registry.
    pub(super) has_arrived: bool,
}

impl Process {
    /// The position and the time of the timer that is due first.
    pub(super) fn first_timer(&self) -> Option<(usize, Duration)> {
        let timers = self.calls.iter().enumerate().filter_map(|(at, call)| match call.phase {
            Phase::Due(due) => Some((at, due)),
            _ => None,
        });
        timers.min_by_key(|(_, due)| *due)
    }

    /// Its first timer, if time may pass for it. A command takes any time, and everything else is
    /// prompt unless a fault says otherwise.
    pub(super) fn timer_to_fire(&self) -> Option<(usize, Duration)> {
        self.first_timer().filter(|_| self.is_waiting())
    }

    /// The position of a pause that may end. It lasts while there is nothing new to see, or
    /// something else to do, so that looking adds no states of its own.
    pub(super) fn pause_to_end(&self) -> Option<usize> {
        let pause = self.calls.iter().position(|call| matches!(call.phase, Phase::Parked));
        pause.filter(|_| self.has_mail && self.is_waiting())
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.calls.iter().any(|call| matches!(call.phase, Phase::Sent | Phase::Served(_)))
    }
}

impl Orphan {
    pub(super) fn is_command(&self) -> bool {
        self.request.publication().is_some()
    }
}
