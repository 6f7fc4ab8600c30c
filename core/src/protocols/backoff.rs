//! The pauses between the tries of anything that is tried again.

use std::time::Duration;

use crate::base::{Digest, RunId};
use crate::ports::Clock;

/// How often something is tried, and how the pauses in between grow.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RetryPolicy {
    /// The most tries, the first included.
    pub(crate) tries: u32,
    pub(crate) first_pause: Duration,
    /// Each pause is this many times as long as the one before it.
    pub(crate) factor: u32,
    pub(crate) longest_pause: Duration,
}

impl RetryPolicy {
    /// For a lock that somebody else holds. The user sets the time limit.
    pub(crate) const LOCK_WAIT: Self = Self {
        tries: u32::MAX,
        first_pause: Duration::from_millis(250),
        factor: 2,
        longest_pause: Duration::from_secs(8),
    };

    /// For forges and webhooks. The longest pause bounds a server's `Retry-After`.
    pub(crate) const HTTP: Self = Self {
        tries: 3,
        first_pause: Duration::from_millis(500),
        factor: 2,
        longest_pause: Duration::from_secs(30),
    };

    /// For a mailbox. These tries outlast half a minute's outage.
    pub(crate) const MAILBOX: Self = Self {
        tries: 9,
        first_pause: Duration::from_millis(200),
        factor: 4,
        longest_pause: Duration::from_secs(5),
    };

    /// The pause after so many `failures` in a row.
    pub(crate) fn pause_after(self, failures: u32) -> Duration {
        let Some(earlier) = failures.checked_sub(1) else { return Duration::ZERO };
        self.first_pause.saturating_mul(self.factor.saturating_pow(earlier)).min(self.longest_pause)
    }
}

/// One row of tries. After each failure, give up if it [is over](Self::is_over), and else
/// [pause](Self::pause).
pub(crate) struct Backoff<'a> {
    clock: &'a dyn Clock,
    policy: RetryPolicy,
    deadline: Duration,
    jitter_seed: Option<&'a RunId>,
    pauses: u32,
}

impl<'a> Backoff<'a> {
    pub(crate) fn new(clock: &'a dyn Clock, policy: RetryPolicy) -> Self {
        Self { clock, policy, deadline: Duration::MAX, jitter_seed: None, pauses: 0 }
    }

    /// Ends the tries once `limit` has passed. The last pause ends then, which leaves one more try.
    pub(crate) fn within(self, limit: Duration) -> Self {
        Self { deadline: self.clock.elapsed().saturating_add(limit), ..self }
    }

    /// Cuts each pause by up to half, by an amount that `run` decides, so that runs which wait for
    /// the same thing do not come back together.
    pub(crate) fn with_jitter(self, run: &'a RunId) -> Self {
        Self { jitter_seed: Some(run), ..self }
    }

    /// Whether the try that has just failed was the last.
    pub(crate) fn is_over(&self) -> bool {
        self.pauses >= self.policy.tries.saturating_sub(1) || self.time_left().is_zero()
    }

    pub(crate) fn has_paused(&self) -> bool {
        self.pauses > 0
    }

    pub(crate) async fn pause(&mut self) {
        self.pause_at_least(Duration::ZERO).await;
    }

    /// Pauses for as long as a server has `asked`, if that is longer, up to the longest pause.
    pub(crate) async fn pause_at_least(&mut self, asked: Duration) {
        let failures = self.pauses.saturating_add(1);
        let mut pause = self.policy.pause_after(failures).max(asked).min(self.policy.longest_pause);
        if let Some(run) = self.jitter_seed {
            let chance = Digest::of(format!("{run} {}", self.pauses)).first_byte();
            pause = pause * (256 + u32::from(chance)) / 512;
        }
        self.pauses = failures;
        self.clock.sleep(pause.min(self.time_left())).await;
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.clock.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::ports::VirtualClock;

    /// The pauses, in milliseconds, when every try fails.
    fn pauses(clock: &VirtualClock, mut backoff: Backoff<'_>) -> Vec<u128> {
        let mut pauses = Vec::new();
        while !backoff.is_over() {
            let before = clock.elapsed();
            clock.block_on(backoff.pause());
            pauses.push(clock.elapsed().saturating_sub(before).as_millis());
        }
        pauses
    }

    #[test]
    fn pauses_grow_up_to_the_longest_until_the_tries_are_used_up() {
        let clock = &VirtualClock::default();
        assert_eq!(pauses(clock, Backoff::new(clock, RetryPolicy::HTTP)), [500, 1000]);
        let mailbox = pauses(clock, Backoff::new(clock, RetryPolicy::MAILBOX));
        assert_eq!(mailbox, [200, 800, 3200, 5000, 5000, 5000, 5000, 5000]);
        assert_eq!(RetryPolicy::MAILBOX.pause_after(u32::MAX), Duration::from_secs(5));
    }

    #[test]
    fn the_last_pause_ends_at_the_time_limit() {
        let clock = &VirtualClock::default();
        let within =
            |limit| pauses(clock, Backoff::new(clock, RetryPolicy::LOCK_WAIT).within(limit));
        assert_eq!(within(Duration::from_secs(1)), [250, 500, 250]);
        assert!(within(Duration::ZERO).is_empty());
    }

    #[test]
    fn jitter_takes_up_to_half_off_and_differs_between_runs() {
        let clock = &VirtualClock::default();
        let policy = RetryPolicy { tries: 8, ..RetryPolicy::LOCK_WAIT };
        let of_run =
            |run: &str| pauses(clock, Backoff::new(clock, policy).with_jitter(&run.into()));
        assert_eq!(of_run("a"), of_run("a"));
        assert_ne!(of_run("a"), of_run("b"));
        for (cut, whole) in of_run("a").into_iter().zip(pauses(clock, Backoff::new(clock, policy)))
        {
            assert!((whole / 2..whole).contains(&cut), "{cut} of {whole}");
        }
    }
}
