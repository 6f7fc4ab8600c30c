//! The dependency graph: the order of a plan, and the walk that propagation takes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::diagnostics::{Diagnostics, Stopped};
use super::set::PackageSet;
use crate::base::Code;
use crate::model::workspace::{Depth, PackageId, Workspace};

pub(super) struct Graph {
    /// Providers before their consumers, and otherwise by name.
    pub(super) order: Vec<PackageId>,
    /// Every package, by name.
    pub(super) by_name: Vec<PackageId>,
    /// Where each package stands in `by_name`.
    rank: Vec<usize>,
    /// The consumers of each package over the kinds of edge that propagate, by name.
    consumers: Vec<Vec<PackageId>>,
    /// What a walk from one source visits. Many commits ask for the same walk.
    downstream: BTreeMap<(PackageId, Depth), PackageSet>,
}

/// A package that a walk came to.
#[derive(Debug, Clone, Copy)]
pub(super) struct Visit {
    pub(super) package: PackageId,
    /// The source it was reached from.
    pub(super) origin: PackageId,
}

impl Graph {
    pub(super) fn new(
        workspace: &Workspace,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Stopped> {
        let count = workspace.packages.len();
        let mut by_name: Vec<PackageId> = (0..count).map(PackageId).collect();
        by_name.sort_by_key(|id| &workspace[*id].name);
        let mut rank = vec![0; count];
        let mut consumers = vec![Vec::new(); count];
        for (at, &id) in by_name.iter().enumerate() {
            rank[id.0] = at;
            for edge in &workspace[id].providers {
                if workspace.propagates(edge) {
                    consumers[edge.provider.0].push(id);
                }
            }
        }
        let order = place(workspace, &rank).map_err(|cycle| {
            let names: Vec<&str> = cycle.iter().map(|id| workspace[*id].name.as_str()).collect();
            let message = format!(
                "the dependencies form a cycle: {}; remove one of these edges from the configuration",
                names.join(" -> ")
            );
            diagnostics.add(Code::E200, message);
            Stopped
        })?;
        Ok(Self { order, by_name, rank, consumers, downstream: BTreeMap::new() })
    }

    /// `packages` in the order of their names.
    pub(super) fn sorted(&self, packages: &PackageSet) -> Vec<PackageId> {
        let mut sorted: Vec<PackageId> = packages.iter().collect();
        sorted.sort_unstable_by_key(|id| self.rank[id.0]);
        sorted
    }

    /// Goes breadth first from `sources` to their consumers, both in name order. It comes to a
    /// package once, and never to a source.
    pub(super) fn walk(&self, sources: &PackageSet, depth: Depth) -> Vec<Visit> {
        let start = |package| Visit { package, origin: package };
        let mut queue: Vec<Visit> = self.sorted(sources).into_iter().map(start).collect();
        let mut seen = sources.clone();
        let edges = match depth {
            Depth::Edges(edges) => usize::from(edges),
            Depth::All => usize::MAX,
        };
        let mut level = 0..queue.len();
        for _ in 0..edges {
            for at in level.clone() {
                let Visit { package, origin } = queue[at];
                let unseen = self.consumers[package.0].iter().filter(|id| seen.insert(**id));
                queue.extend(unseen.map(|&package| Visit { package, origin }));
            }
            level = level.end..queue.len();
            if level.is_empty() {
                break;
            }
        }
        queue.drain(..sources.len());
        queue
    }

    /// What [`walk`](Self::walk) visits from `source` alone.
    pub(super) fn downstream(&mut self, source: PackageId, depth: Depth) -> &PackageSet {
        if !self.downstream.contains_key(&(source, depth)) {
            let count = self.rank.len();
            let visits = self.walk(&PackageSet::of(count, [source]), depth);
            let visited = PackageSet::of(count, visits.iter().map(|visit| visit.package));
            self.downstream.insert((source, depth), visited);
        }
        &self.downstream[&(source, depth)]
    }

    /// What [`walk`](Self::walk) visits, without the cost of finding the origins.
    pub(super) fn visited(&mut self, sources: &PackageSet, depth: Depth) -> PackageSet {
        let mut visited = PackageSet::empty(self.rank.len());
        for source in sources.iter() {
            visited |= self.downstream(source, depth);
        }
        visited - sources
    }
}

/// Again and again takes the first name whose providers are all placed. The error is a cycle.
fn place(workspace: &Workspace, rank: &[usize]) -> Result<Vec<PackageId>, Vec<PackageId>> {
    let mut waiting: Vec<usize> = workspace.packages.iter().map(|p| p.providers.len()).collect();
    let mut consumers = vec![Vec::new(); rank.len()];
    let mut ready = BinaryHeap::new();
    for (id, package) in workspace.packages() {
        for edge in &package.providers {
            consumers[edge.provider.0].push(id);
        }
        if package.providers.is_empty() {
            ready.push(Reverse((rank[id.0], id)));
        }
    }
    let mut order = Vec::with_capacity(rank.len());
    while let Some(Reverse((_, id))) = ready.pop() {
        order.push(id);
        for &consumer in &consumers[id.0] {
            waiting[consumer.0] -= 1;
            if waiting[consumer.0] == 0 {
                ready.push(Reverse((rank[consumer.0], consumer)));
            }
        }
    }
    if order.len() == rank.len() { Ok(order) } else { Err(cycle(workspace, &waiting)) }
}

/// A path that ends where it starts. Each unplaced package has an unplaced provider, so following
/// those must come round.
fn cycle(workspace: &Workspace, waiting: &[usize]) -> Vec<PackageId> {
    let is_unplaced = |id: &PackageId| waiting[id.0] > 0;
    let mut seen = PackageSet::empty(waiting.len());
    let mut path = Vec::new();
    let mut next = workspace.packages().map(|(id, _)| id).find(is_unplaced);
    while let Some(id) = next {
        path.push(id);
        if !seen.insert(id) {
            return path.into_iter().skip_while(|step| *step != id).collect();
        }
        next = workspace[id].providers.iter().map(|edge| edge.provider).find(is_unplaced);
    }
    path
}
