//! Time.

use std::future::Future;
use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::{Either, select};
pub use jiff::Timestamp;

/// The clocks of one process.
#[async_trait]
pub trait Clock: Send + Sync {
    /// The time of day. It may be wrong or jump, so it is for records and never for safety.
    fn now(&self) -> Timestamp;

    /// The time since some fixed moment. It never goes back.
    fn elapsed(&self) -> Duration;

    /// Ends once [`elapsed`](Self::elapsed) has grown by `duration`.
    async fn sleep(&self, duration: Duration);

    /// Waits between two looks at a mailbox. Nothing may be concluded from how long it takes, so an
    /// implementation that hears of changes may end it at the next one, however soon or late.
    async fn pause(&self, duration: Duration) {
        self.sleep(duration).await;
    }
}

/// Gives the result of `work`, or drops it and gives `None` once `limit` has passed.
pub async fn within<T>(
    clock: &dyn Clock,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    // `select` polls its first argument first, so an answer that is there beats the deadline.
    match select(pin!(work), clock.sleep(limit)).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}
