//! What this node has been assigned.

use std::time::Duration;

use crate::base::Interrupt;
use crate::ports::Timestamp;
use crate::protocols::mail::{Assignment, Header, Message, Work};
use crate::runtime::event::Place;

/// An assignment that this node has claimed.
pub(super) struct Task {
    pub(super) header: Header,
    pub(super) issued: Timestamp,
    pub(super) assignment: Assignment,
    /// What the log calls its stage.
    pub(super) stage: String,
    /// Raised when it is withdrawn or out of time. Its commands and transfers run under this.
    pub(super) stop: Interrupt,
}

impl Task {
    pub(super) fn new(message: &Message, assignment: Assignment) -> Self {
        let header = message.header.clone();
        let stage = match header.kind {
            Work::Run => format!("run:{}", assignment.script),
            kind => kind.to_string(),
        };
        Self { header, issued: message.issued_at, assignment, stage, stop: Interrupt::default() }
    }

    pub(super) fn place(&self) -> Place<'_> {
        Place::Sweep { package: &self.assignment.package.name, stage: &self.stage }
    }

    /// How long it may take from its claim.
    pub(super) fn time_limit(&self) -> Duration {
        Duration::from_secs(self.assignment.deadline_seconds)
    }

    /// How long the orchestrator waits for a sign of life.
    pub(super) fn silence_limit(&self) -> Duration {
        Duration::from_secs(self.assignment.silence_seconds)
    }

    pub(super) fn transfer_limit(&self) -> Duration {
        Duration::from_secs(self.assignment.transfer_seconds)
    }
}
