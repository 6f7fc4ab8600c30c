//! The rules of [`Clock`].

use std::future::pending;
use std::time::Duration;

use futures::future::join;

use super::{Checked, Violation, ensure, rule, same};
use crate::ports::{Clock, within};

const MOMENT: Duration = Duration::from_millis(5);

/// Checks `clock`, which takes a few hundredths of a second of its time.
pub async fn check(clock: &dyn Clock) -> Result<(), Violation> {
    rule("a sleep lasts at least as long as asked", sleeps_long_enough(clock)).await?;
    rule("a sleep does not hold up a shorter one", sleeps_overlap(clock)).await?;
    rule("a deadline ends work that never would", deadlines_end_work(clock)).await
}

async fn sleeps_long_enough(clock: &dyn Clock) -> Checked {
    let sleep = async |duration| {
        let before = clock.elapsed();
        clock.sleep(duration).await;
        let after = clock.elapsed();
        let report = format!("a sleep of {duration:?} lasted from {before:?} to {after:?}");
        ensure(after >= before + duration, report)
    };
    sleep(Duration::ZERO).await?;
    let (long, short) = join(sleep(MOMENT * 2), sleep(MOMENT)).await;
    long.and(short)
}

async fn sleeps_overlap(clock: &dyn Clock) -> Checked {
    // A user may ask for any wait, so even the longest must not overflow.
    let ended = within(clock, MOMENT, clock.sleep(Duration::MAX)).await;
    same("an endless sleep under a deadline", &ended, &None)
}

async fn deadlines_end_work(clock: &dyn Clock) -> Checked {
    same("endless work", &within(clock, MOMENT, pending::<()>()).await, &None)?;
    same("finished work", &within(clock, Duration::ZERO, async {}).await, &Some(()))
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;

    use super::*;
    use crate::ports::Timestamp;

    struct Sleepless;

    #[async_trait]
    impl Clock for Sleepless {
        fn now(&self) -> Timestamp {
            Timestamp::UNIX_EPOCH
        }

        fn elapsed(&self) -> Duration {
            Duration::ZERO
        }

        async fn sleep(&self, _: Duration) {}
    }

    #[test]
    fn a_clock_that_wakes_early_is_caught() {
        let violation = futures::executor::block_on(check(&Sleepless)).unwrap_err();
        assert_eq!(violation.rule, "a sleep lasts at least as long as asked");
    }
}
