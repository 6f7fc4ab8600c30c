//! Hearing of a cancellation between two renewals.
//!
//! - It only reads, and one read at a time. Renewals neither wait for it nor depend on it.
//! - Only the mark on the holder's own claim counts. A read may come from a replica that is behind, so
//!   whether the lease is lost is left to the next renewal.
//! - A store that is slow or fails is asked less often.

use std::time::Duration;

use futures::future::pending;

use super::reference::LeaseRef;

/// Ends when the acquisition `claim` is seen to be cancelled.
///
/// A read starts every `interval`. None is made if renewals, which are `renewal` apart, tell as soon.
pub(super) async fn watch(
    lease_ref: LeaseRef<'_>,
    claim: String,
    interval: Duration,
    renewal: Duration,
) {
    if renewal <= interval {
        return pending().await;
    }
    let (clock, shortest_pause) = (lease_ref.remote.clock, interval / 3);
    let mut pause = interval;
    loop {
        clock.sleep(pause).await;
        let started = clock.elapsed();
        let found = lease_ref.remote.read_once(&lease_ref.name).await;
        let Some(snapshot) = found.ok().and_then(|found| lease_ref.snapshot_of(found).ok()) else {
            pause = pause.max(interval).saturating_mul(2).min(renewal);
            continue;
        };
        if snapshot.lease.acquisition_of(&claim).is_some_and(|own| own.is_cancelled) {
            return;
        }
        let taken = clock.elapsed().saturating_sub(started);
        pause = interval.saturating_sub(taken).max(shortest_pause);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::Mutex;

    use async_trait::async_trait;
    use futures::future::{join, select};

    use super::*;
    use crate::base::RefName;
    use crate::ports::{Clock, Entry, Listed, RemoteError, RemoteRefs, Swap, WriteOutcome};
    use crate::protocols::lease::{Acquired, Holder, StateStore};
    use crate::protocols::remote::Remote;
    use crate::runtime::context::Bounds;
    use crate::testing::ports::{MemoryRefs, VirtualClock};

    const MINUTE: Duration = Duration::from_mins(1);

    /// A store whose answer to a read is as old as it can be: it is fixed when the request starts.
    struct Distant<'a> {
        refs: &'a MemoryRefs,
        clock: &'a VirtualClock,
        /// How long an answer takes. Without one, every read fails.
        delay: Option<Duration>,
        /// The second at which each read has started.
        reads: Mutex<Vec<u64>>,
    }

    #[async_trait]
    impl RemoteRefs for Distant<'_> {
        async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
            self.refs.stage(name, document).await
        }

        async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
            self.reads.lock().unwrap().push(self.clock.elapsed().as_secs());
            let delay = self.delay.ok_or(RemoteError::Unreachable("429".into()))?;
            let answer = self.refs.read(name).await;
            self.clock.sleep(delay).await;
            answer
        }

        async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
            self.refs.list(prefixes).await
        }

        async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
            self.refs.swap(swaps).await
        }
    }

    /// Watches a lease for two minutes, and cancels it `at` some time. Gives the end and the reads.
    fn watching(ttl: Duration, delay: Option<Duration>, at: Duration) -> (Duration, Vec<u64>) {
        let (refs, clock) = (&MemoryRefs::holding([]), &VirtualClock::default());
        let distant = Distant { refs, clock, delay, reads: Mutex::default() };
        let lease_on = |remote| StateStore { remote, prefix: "refs/" }.lease_of(&"1f".into());
        let end = clock.block_on(async {
            let own = lease_on(Remote { refs: &distant, ..refs.remote(clock) });
            let Ok(Acquired::Taken(held)) = own.acquire("1f/1", &Holder::default(), ttl).await
            else {
                panic!("the lease is free")
            };
            let watch = async {
                let cancelled = held.until_cancelled(Bounds::default().cancel_poll);
                select(pin!(cancelled), clock.sleep(2 * MINUTE)).await;
                clock.elapsed()
            };
            let cancel = async {
                clock.sleep(at).await;
                lease_on(refs.remote(clock)).cancel().await.unwrap();
            };
            join(watch, cancel).await.0
        });
        (end, distant.reads.lock().unwrap().clone())
    }

    #[test]
    fn a_store_that_answers_within_two_seconds_tells_within_five() {
        for delay in [0, 500, 2000].map(Duration::from_millis) {
            for at in (0..120).map(|step| Duration::from_millis(1 + 100 * step)) {
                let (end, _) = watching(MINUTE, Some(delay), at);
                let is_in_time = (at..=at + Duration::from_secs(5)).contains(&end);
                assert!(is_in_time, "cancelled at {at:?} and heard at {end:?}, with {delay:?}");
            }
        }
    }

    #[test]
    fn a_store_that_is_slow_or_fails_is_asked_less_often() {
        let reads = |delay| watching(MINUTE, delay, 3 * MINUTE).1;
        assert_eq!(reads(Some(Duration::ZERO))[..4], [3, 6, 9, 12]);
        assert_eq!(reads(Some(Duration::from_secs(9)))[..4], [3, 13, 23, 33]);
        assert_eq!(reads(None), [3, 9, 21, 45, 75, 105]);
    }

    #[test]
    fn a_lease_that_is_renewed_as_often_is_not_read() {
        let (_, reads) = watching(Duration::from_secs(6), Some(Duration::ZERO), MINUTE);
        assert!(reads.is_empty(), "{reads:?}");
    }
}
