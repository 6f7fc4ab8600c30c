//! The slots of the pool, and who gets the next that is free.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::LinkId;
use crate::base::watched::Watched;
use crate::model::workspace::{PackageId, Platform, RunOnly};

/// A worker, or else the orchestrator.
pub(super) type NodeId = Option<LinkId>;

pub(super) struct Nodes(Watched<Table>);

/// What a job asks of a node.
#[derive(Debug, Clone, Default)]
pub(super) struct PlacementRequest {
    pub(super) run_only: RunOnly,
    pub(super) platforms: Vec<Platform>,
    pub(super) rank: usize,
    /// The packages whose outputs it needs.
    pub(super) inputs: BTreeSet<PackageId>,
    /// The nodes that have left it unclaimed.
    pub(super) shunned: BTreeSet<NodeId>,
}

/// One slot of one node, until this is dropped.
pub(super) struct Slot<'n> {
    pub(super) node: NodeId,
    _ticket: Ticket<'n>,
}

/// A place in the queue, and then the slot that it led to.
struct Ticket<'n>(&'n Nodes, Turn);

/// The highest rank first, and then the first to come.
type Turn = (Reverse<usize>, usize);

#[derive(Default)]
struct Table {
    nodes: BTreeMap<NodeId, Node>,
    waiting: BTreeMap<Turn, PlacementRequest>,
    granted: BTreeMap<Turn, NodeId>,
    tickets: usize,
}

struct Node {
    capacity: usize,
    platform: Platform,
    /// The packages whose outputs it has in its store.
    holds: BTreeSet<PackageId>,
}

impl Nodes {
    /// A pool of the orchestrator alone.
    pub(super) fn new(capacity: usize, platform: Platform) -> Self {
        let nodes = Self(Watched::new(Table::default()));
        nodes.add(None, capacity, platform);
        nodes
    }

    pub(super) fn add(&self, id: NodeId, capacity: usize, platform: Platform) {
        self.change(|table| {
            table.nodes.insert(id, Node { capacity, platform, holds: BTreeSet::new() })
        });
    }

    /// Takes a worker out of the pool, and says whether it was still in it.
    pub(super) fn remove(&self, link: LinkId) -> bool {
        self.change(|table| table.nodes.remove(&Some(link)).is_some())
    }

    /// The platform of a node that is in the pool.
    pub(super) fn platform(&self, id: NodeId) -> Option<Platform> {
        self.0.read(|table| Some(table.nodes.get(&id)?.platform.clone()))
    }

    pub(super) fn note_held(&self, id: NodeId, packages: impl Iterator<Item = PackageId>) {
        self.change(|table| table.nodes.get_mut(&id).map(|node| node.holds.extend(packages)));
    }

    /// Whether some node suits `wish`, however busy.
    pub(super) fn can_serve(&self, wish: &PlacementRequest) -> bool {
        self.0.read(|table| table.suiting(wish).next().is_some())
    }

    /// Waits for a slot. There is none once every node that suits `wish` has left the pool.
    pub(super) async fn place(&self, wish: &PlacementRequest) -> Option<Slot<'_>> {
        let turn = self.change(|table| {
            table.tickets += 1;
            let turn = (Reverse(wish.rank), table.tickets);
            table.waiting.insert(turn, wish.clone());
            turn
        });
        let ticket = Ticket(self, turn);
        let answer = |table: &Table| match table.granted.get(&turn) {
            Some(node) => Some(Some(*node)),
            None => table.suiting(wish).next().is_none().then_some(None),
        };
        self.0.until(answer).await.map(|node| Slot { node, _ticket: ticket })
    }

    fn change<R>(&self, change: impl FnOnce(&mut Table) -> R) -> R {
        self.0.update(|table| {
            let result = change(table);
            table.grant();
            result
        })
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.change(|table| (table.waiting.remove(&self.1), table.granted.remove(&self.1)));
    }
}

impl Table {
    fn grant(&mut self) {
        for (turn, wish) in std::mem::take(&mut self.waiting) {
            if let Some((_, node)) = self.with_room(&wish).min() {
                self.granted.insert(turn, node);
            } else {
                self.waiting.insert(turn, wish);
            }
        }
    }

    /// The nodes that could take `wish` now, each after what speaks against it.
    fn with_room(
        &self,
        wish: &PlacementRequest,
    ) -> impl Iterator<Item = (impl Ord + use<>, NodeId)> {
        self.suiting(wish).filter_map(|(id, node)| {
            let busy = self.granted.values().filter(|granted| **granted == id).count();
            (busy < node.capacity).then(|| {
                let (missing, load) =
                    (wish.inputs.difference(&node.holds).count(), busy * 1024 / node.capacity);
                ((wish.shunned.contains(&id), id.is_none(), missing, load), id)
            })
        })
    }

    fn suiting(&self, wish: &PlacementRequest) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().map(|(id, node)| (*id, node)).filter(|(id, node)| {
            let is_allowed = match wish.run_only {
                RunOnly::Both => true,
                RunOnly::Worker => id.is_some(),
                RunOnly::Orchestrator => id.is_none(),
            };
            is_allowed && node.platform.suits(&wish.platforms)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    const A: NodeId = Some(LinkId(0));
    const B: NodeId = Some(LinkId(1));

    fn pool(capacity: usize) -> Nodes {
        let nodes = Nodes::new(1, Platform::default());
        nodes.add(A, capacity, Platform::default());
        nodes.add(B, capacity, Platform::default());
        nodes
    }

    fn take<'n>(nodes: &'n Nodes, wish: &PlacementRequest) -> Slot<'n> {
        nodes.place(wish).now_or_never().flatten().unwrap()
    }

    #[test]
    fn the_least_loaded_worker_comes_first_and_the_orchestrator_last() {
        let (nodes, wish) = (pool(2), PlacementRequest::default());
        let slots = [(); 5].map(|()| take(&nodes, &wish));
        assert_eq!(slots.each_ref().map(|slot| slot.node), [A, B, A, B, None]);
        assert!(nodes.place(&wish).now_or_never().is_none());
    }

    #[test]
    fn a_node_that_holds_the_inputs_is_preferred_unless_it_left_the_job_unclaimed() {
        let (nodes, inputs) = (pool(1), BTreeSet::from([PackageId(3)]));
        nodes.note_held(B, inputs.iter().copied());
        let wish = PlacementRequest { inputs, ..PlacementRequest::default() };
        assert_eq!(take(&nodes, &wish).node, B);
        assert_eq!(take(&nodes, &PlacementRequest { shunned: [B].into(), ..wish.clone() }).node, A);
        assert_eq!(take(&nodes, &PlacementRequest { shunned: [A, B].into(), ..wish }).node, None);
    }

    #[test]
    fn the_longest_chain_gets_the_next_slot() {
        let nodes = pool(1);
        let [short, long] = [1, 2].map(|rank| PlacementRequest {
            run_only: RunOnly::Orchestrator,
            rank,
            ..PlacementRequest::default()
        });
        let busy = take(&nodes, &short);
        let (mut first, mut second) = (pin!(nodes.place(&short)), pin!(nodes.place(&long)));
        assert!(
            first.as_mut().now_or_never().is_none() && second.as_mut().now_or_never().is_none()
        );
        drop(busy);
        assert!(first.as_mut().now_or_never().is_none() && second.now_or_never().is_some());
        assert!(first.now_or_never().is_some());
    }

    #[test]
    fn the_slot_of_a_dropped_node_is_not_reused() {
        let (nodes, wish) = (
            pool(1),
            PlacementRequest { run_only: RunOnly::Worker, ..PlacementRequest::default() },
        );
        let [on_a, _on_b] = [(); 2].map(|()| take(&nodes, &wish));
        let mut waiting = pin!(nodes.place(&wish));
        assert!(nodes.remove(LinkId(0)));
        drop(on_a);
        assert!(waiting.as_mut().now_or_never().is_none());
        nodes.remove(LinkId(1));
        assert!(matches!(waiting.now_or_never(), Some(None)));
    }
}
