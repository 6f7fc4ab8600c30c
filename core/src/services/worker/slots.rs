//! The capacity of a node, which all runs share.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::future::{Either, select};

use crate::base::{BranchName, Held, Watched};
use crate::ports::Timestamp;

pub(super) struct Slots {
    capacity: usize,
    usage: Watched<Usage>,
}

#[derive(Default)]
pub(super) struct Usage {
    busy: usize,
    /// The oldest assignment gets the next slot.
    queue: BTreeSet<(Timestamp, BranchName)>,
}

impl Slots {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, usage: Watched::default() }
    }

    pub(super) fn busy(&self) -> usize {
        self.usage.read(|usage| usage.busy)
    }

    /// Waits for a slot for the assignment that was `issued` on `branch`, and holds it until the
    /// guard is dropped. It leaves the queue without one if `outdated` ends first.
    pub(super) async fn acquire(
        &self,
        issued: Timestamp,
        branch: &BranchName,
        outdated: impl Future<Output = ()>,
    ) -> Option<Held<'_, Usage, fn(&mut Usage)>> {
        let turn = (issued, branch.clone());
        let _queued = self.usage.hold(
            |usage| usage.queue.extend([turn.clone()]),
            |usage| usage.queue.retain(|other| *other != turn),
        );
        let is_next = |usage: &Usage| {
            (usage.busy < self.capacity && usage.queue.first() == Some(&turn)).then_some(())
        };
        match select(pin!(self.usage.until(is_next)), pin!(outdated)).await {
            Either::Left(_) => {
                Some(self.usage.hold(|usage| usage.busy += 1, |usage| usage.busy -= 1))
            }
            Either::Right(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::future::{pending, ready};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn the_oldest_assignment_gets_the_next_slot() {
        let slots = Slots::new(1);
        let branch = BranchName::default();
        let running = slots.acquire(at(1), &branch, pending()).now_or_never().flatten().unwrap();
        let mut newer = pin!(slots.acquire(at(3), &branch, pending()));
        let mut older = pin!(slots.acquire(at(2), &branch, pending()));
        assert!(newer.as_mut().now_or_never().is_none());
        assert!(older.as_mut().now_or_never().is_none());
        drop(running);
        assert!(newer.as_mut().now_or_never().is_none());
        let running = older.now_or_never().flatten().unwrap();
        assert_eq!(slots.busy(), 1);
        drop(running);
        assert!(newer.now_or_never().flatten().is_some());
    }

    #[test]
    fn an_outdated_assignment_leaves_the_queue() {
        let slots = Slots::new(1);
        let branch = BranchName::default();
        let running = slots.acquire(at(1), &branch, pending()).now_or_never().flatten().unwrap();
        assert!(slots.acquire(at(2), &branch, ready(())).now_or_never().unwrap().is_none());
        drop(running);
        assert!(slots.acquire(at(3), &branch, pending()).now_or_never().flatten().is_some());
    }
}
