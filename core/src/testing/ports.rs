//! Ports in memory, for rules that need no race to show.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use async_trait::async_trait;

use crate::base::{RefName, RemoteName};
use crate::ports::{
    Clock, Entry, Listed, Rejection, RemoteError, RemoteRefs, Swap, Timestamp, WriteOutcome,
};
use crate::protocols::remote::Remote;

/// A clock that jumps to the end of the next sleep whenever nothing else can go on.
#[derive(Default)]
pub(crate) struct VirtualClock {
    elapsed: Mutex<Duration>,
    sleepers: Mutex<Vec<(Duration, Waker)>>,
}

/// Notes that a future can go on.
#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl VirtualClock {
    /// Runs `work` to its end. It panics if `work` waits for something that never comes.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        let woken = Arc::new(Woken::default());
        let waker = Waker::from(Arc::clone(&woken));
        loop {
            if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return result;
            }
            while !woken.0.swap(false, Ordering::Relaxed) {
                self.end_next_sleep();
            }
        }
    }

    fn end_next_sleep(&self) {
        let mut sleepers = self.sleepers.lock().unwrap();
        sleepers.sort_by_key(|(end, _)| *end);
        assert!(!sleepers.is_empty(), "the work waits for ever");
        let (end, sleeper) = sleepers.remove(0);
        *self.elapsed.lock().unwrap() = end;
        sleeper.wake();
    }
}

#[async_trait]
impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + self.elapsed()
    }

    fn elapsed(&self) -> Duration {
        *self.elapsed.lock().unwrap()
    }

    async fn sleep(&self, duration: Duration) {
        let end = self.elapsed().saturating_add(duration);
        poll_fn(|context| {
            if self.elapsed() >= end {
                return Poll::Ready(());
            }
            self.sleepers.lock().unwrap().push((end, context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}

/// A store of refs that answers at once.
pub(crate) struct MemoryRefs {
    name: RemoteName,
    refs: Mutex<BTreeMap<RefName, Entry>>,
}

impl MemoryRefs {
    pub(crate) fn holding(documents: impl IntoIterator<Item = (RefName, String)>) -> Self {
        let entry = |(name, text): (RefName, String)| (name.clone(), Entry::hashed(&name, &text));
        Self { name: "origin".into(), refs: Mutex::new(documents.into_iter().map(entry).collect()) }
    }

    pub(crate) fn remote<'a>(&'a self, clock: &'a dyn Clock) -> Remote<'a> {
        Remote { name: &self.name, refs: self, clock, timeout: Duration::from_secs(15) }
    }
}

#[async_trait]
impl RemoteRefs for MemoryRefs {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        Ok(Entry::hashed(name, document))
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        Ok(self.refs.lock().unwrap().get(name).cloned())
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        let mut listed = Vec::new();
        for (name, &Entry { revision, .. }) in &*self.refs.lock().unwrap() {
            if prefixes.iter().any(|prefix| name.as_str().starts_with(prefix)) {
                listed.push(Listed { name: name.clone(), revision, target: revision });
            }
        }
        Ok(listed)
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let mut refs = self.refs.lock().unwrap();
        let apply = |swap: &Swap| {
            if !swap.is_admitted_by(refs.get(&swap.name).map(|held| held.revision)) {
                return WriteOutcome::Rejected(Rejection::Stale);
            }
            match &swap.new {
                Some(new) => refs.insert(swap.name.clone(), new.clone()),
                None => refs.remove(&swap.name),
            };
            WriteOutcome::Landed
        };
        swaps.iter().map(apply).collect()
    }
}
