//! The slots of the pool, and who gets the next that is free.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::workers::WorkerId;
use crate::base::Watched;
use crate::model::workspace::{Package, PackageId, Placement, Platform, RunOnly};
use crate::runtime::refusal::PoolConfigError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NodeId {
    Orchestrator,
    Worker(WorkerId),
}

/// The nodes that are in the pool, and the jobs that have or await one of their slots.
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
    pub(super) avoided: BTreeSet<NodeId>,
}

/// One slot of one node, until this is dropped.
pub(super) struct Slot<'n> {
    pub(super) node: NodeId,
    _ticket: Ticket<'n>,
}

/// A place in the queue, and then the slot that it led to.
struct Ticket<'n>(&'n Nodes, QueuePosition);

/// The highest rank first, and then the first to come.
type QueuePosition = (Reverse<usize>, usize);

#[derive(Default)]
struct Table {
    nodes: BTreeMap<NodeId, Node>,
    waiting: BTreeMap<QueuePosition, PlacementRequest>,
    granted: BTreeMap<QueuePosition, NodeId>,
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
        nodes.add(NodeId::Orchestrator, capacity, platform);
        nodes
    }

    pub(super) fn add(&self, id: NodeId, capacity: usize, platform: Platform) {
        let node = Node { capacity, platform, holds: BTreeSet::new() };
        self.change(|table| table.nodes.insert(id, node));
    }

    /// Takes a worker out of the pool, and says whether it was still in it.
    pub(super) fn remove(&self, worker: WorkerId) -> bool {
        self.change(|table| table.nodes.remove(&NodeId::Worker(worker)).is_some())
    }

    /// The platform of a node that is in the pool.
    pub(super) fn platform(&self, id: NodeId) -> Option<Platform> {
        self.0.read(|table| Some(table.nodes.get(&id)?.platform.clone()))
    }

    pub(super) fn note_held(&self, id: NodeId, packages: impl Iterator<Item = PackageId>) {
        self.change(|table| table.nodes.get_mut(&id).map(|node| node.holds.extend(packages)));
    }

    /// Checks that `package` has a node to build on, however busy.
    pub(super) fn check_platform(&self, package: &Package) -> Result<(), PoolConfigError> {
        let Placement { build: run_only, platforms, .. } = package.placement.clone();
        let request = PlacementRequest { run_only, platforms, ..PlacementRequest::default() };
        if self.0.read(|table| table.suitable(&request).next().is_some()) {
            return Ok(());
        }
        let wanted: Vec<_> = request.platforms.iter().map(ToString::to_string).collect();
        Err(PoolConfigError::NoPlatform(package.name.clone(), wanted.join(" or ")))
    }

    /// Waits for a slot. There is none once every node that suits `request` has left the pool.
    pub(super) async fn place(&self, request: &PlacementRequest) -> Option<Slot<'_>> {
        let position = self.change(|table| {
            table.tickets += 1;
            let position = (Reverse(request.rank), table.tickets);
            table.waiting.insert(position, request.clone());
            position
        });
        let ticket = Ticket(self, position);
        let answer = |table: &Table| match table.granted.get(&position) {
            Some(node) => Some(Some(*node)),
            None => table.suitable(request).next().is_none().then_some(None),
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
        for (position, request) in std::mem::take(&mut self.waiting) {
            if let Some(node) = self.best_node(&request) {
                self.granted.insert(position, node);
            } else {
                self.waiting.insert(position, request);
            }
        }
    }

    /// The node that gets `request` now, if one has a free slot.
    fn best_node(&self, request: &PlacementRequest) -> Option<NodeId> {
        let candidates = self.suitable(request).filter_map(|(id, node)| {
            let busy = self.granted.values().filter(|granted| **granted == id).count();
            let load = (busy < node.capacity).then(|| busy * 1024 / node.capacity)?;
            let missing_inputs = request.inputs.difference(&node.holds).count();
            let is_avoided = request.avoided.contains(&id);
            // What counts against the node, the weightiest first.
            Some((is_avoided, id == NodeId::Orchestrator, missing_inputs, load, id))
        });
        candidates.min().map(|(.., id)| id)
    }

    fn suitable(&self, request: &PlacementRequest) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().map(|(id, node)| (*id, node)).filter(|(id, node)| {
            let is_allowed = match request.run_only {
                RunOnly::Both => true,
                RunOnly::Worker => *id != NodeId::Orchestrator,
                RunOnly::Orchestrator => *id == NodeId::Orchestrator,
            };
            is_allowed && node.platform.suits(&request.platforms)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    const A: NodeId = NodeId::Worker(WorkerId(0));
    const B: NodeId = NodeId::Worker(WorkerId(1));

    fn pool(capacity: usize) -> Nodes {
        let nodes = Nodes::new(1, Platform::default());
        nodes.add(A, capacity, Platform::default());
        nodes.add(B, capacity, Platform::default());
        nodes
    }

    fn take<'n>(nodes: &'n Nodes, request: &PlacementRequest) -> Slot<'n> {
        nodes.place(request).now_or_never().flatten().unwrap()
    }

    #[test]
    fn the_least_loaded_worker_comes_first_and_the_orchestrator_last() {
        let (nodes, request) = (pool(2), PlacementRequest::default());
        let slots = [(); 5].map(|()| take(&nodes, &request));
        assert_eq!(slots.each_ref().map(|slot| slot.node), [A, B, A, B, NodeId::Orchestrator]);
        assert!(nodes.place(&request).now_or_never().is_none());
    }

    #[test]
    fn a_node_that_holds_the_inputs_is_preferred_unless_it_left_the_job_unclaimed() {
        let (nodes, inputs) = (pool(1), BTreeSet::from([PackageId(3)]));
        nodes.note_held(B, inputs.iter().copied());
        let request = PlacementRequest { inputs, ..PlacementRequest::default() };
        assert_eq!(take(&nodes, &request).node, B);
        assert_eq!(
            take(&nodes, &PlacementRequest { avoided: [B].into(), ..request.clone() }).node,
            A
        );
        assert_eq!(
            take(&nodes, &PlacementRequest { avoided: [A, B].into(), ..request }).node,
            NodeId::Orchestrator
        );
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
        let (nodes, request) = (
            pool(1),
            PlacementRequest { run_only: RunOnly::Worker, ..PlacementRequest::default() },
        );
        let [on_a, _on_b] = [(); 2].map(|()| take(&nodes, &request));
        let mut waiting = pin!(nodes.place(&request));
        assert!(nodes.remove(WorkerId(0)));
        drop(on_a);
        assert!(waiting.as_mut().now_or_never().is_none());
        nodes.remove(WorkerId(1));
        assert!(matches!(waiting.now_or_never(), Some(None)));
    }

    #[test]
    fn a_job_waits_for_its_platform_without_holding_up_the_others() {
        let nodes = pool(1);
        let mac = Platform { os: "darwin".into(), arch: "arm64".into() };
        nodes.add(B, 1, mac.clone());
        let on_mac = PlacementRequest { platforms: vec![mac], rank: 9, ..<_>::default() };
        let first = take(&nodes, &on_mac);
        let mut second = pin!(nodes.place(&on_mac));
        assert!(second.as_mut().now_or_never().is_none());
        assert_eq!(take(&nodes, &PlacementRequest::default()).node, A);
        drop(first);
        assert_eq!(second.now_or_never().flatten().unwrap().node, B);
    }

    #[test]
    fn a_package_needs_a_node_of_its_platform_that_it_may_run_on() {
        let nodes = pool(1);
        let mac = Platform { os: "darwin".into(), arch: "arm64".into() };
        nodes.add(NodeId::Orchestrator, 1, mac.clone());
        let mut package = Package::new("ui".into(), "ui".into());
        package.placement.platforms = vec![mac];
        assert_eq!(nodes.check_platform(&package), Ok(()));
        package.placement.build = RunOnly::Worker;
        let refusal = PoolConfigError::NoPlatform("ui".into(), "darwin/arm64".into());
        assert_eq!(nodes.check_platform(&package), Err(refusal));
    }
}
