//! Waiting for something that others wait for too.

use std::time::Duration;

use crate::base::digest::Digest;
use crate::base::name::RunId;
use crate::ports::Clock;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(8);

/// Pauses that double up to a bound. Each is cut by up to half, by an amount that the run's id
/// decides, so that waiters do not come back together.
pub(crate) struct Backoff<'a> {
    clock: &'a dyn Clock,
    run: &'a RunId,
    deadline: Duration,
    pauses: u32,
}

impl<'a> Backoff<'a> {
    /// Starts a wait of at most `limit`.
    pub(crate) fn new(clock: &'a dyn Clock, run: &'a RunId, limit: Duration) -> Self {
        Self { clock, run, deadline: clock.elapsed().saturating_add(limit), pauses: 0 }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.clock.elapsed() >= self.deadline
    }

    pub(crate) fn has_paused(&self) -> bool {
        self.pauses > 0
    }

    /// The last pause ends at the deadline, which leaves one more try.
    pub(crate) async fn pause(&mut self) {
        let whole = FIRST.saturating_mul(1 << self.pauses.min(16)).min(LONGEST);
        let chance = Digest::of(format!("{} {}", self.run, self.pauses)).first_byte();
        self.pauses = self.pauses.saturating_add(1);
        let left = self.deadline.saturating_sub(self.clock.elapsed());
        self.clock.sleep((whole * (256 + u32::from(chance)) / 512).min(left)).await;
    }
}
