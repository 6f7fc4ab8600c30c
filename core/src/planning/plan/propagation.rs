//! What channels and bumps have in common as they travel from providers to consumers.

use std::collections::BTreeMap;

use super::changes::Change;
use super::entry::Entry;
use super::findings::Findings;
use super::graph::Graph;
use super::liveness::Liveness;
use super::set::PackageSet;
use crate::base::code::Code;
use crate::base::version::Channel;
use crate::model::workspace::{Depth, PackageId};

pub(super) struct Propagation<'a> {
    pub(super) graph: &'a mut Graph,
    pub(super) liveness: &'a Liveness<'a>,
    held: PackageSet,
}

/// The two things that travel. Each has a depth and a scope footer of its own.
#[derive(Clone, Copy)]
pub(super) enum Axis {
    Bump,
    Channel,
}

/// Where one unit sends something from, and where to.
pub(super) struct Route {
    pub(super) sources: PackageSet,
    pub(super) targets: PackageSet,
    pub(super) depth: Depth,
}

impl<'a> Propagation<'a> {
    pub(super) fn new(graph: &'a mut Graph, liveness: &'a Liveness, entries: &[Entry]) -> Self {
        let held = (0..entries.len()).filter(|at| entries[*at].is_held).map(PackageId);
        Self { graph, liveness, held: PackageSet::of(entries.len(), held) }
    }

    /// `None` if the depth is 0 or there is no source.
    pub(super) fn route(
        &mut self,
        change: &Change,
        axis: Axis,
        findings: &mut Findings,
    ) -> Option<Route> {
        let (depth, limit, code, what) = match axis {
            Axis::Bump => (change.unit.bump_depth, &change.bump_limit, Code::W135, "bump"),
            Axis::Channel => {
                (change.unit.channel_depth, &change.channel_limit, Code::W205, "channel")
            }
        };
        if depth == Depth::Edges(0) {
            return None;
        }
        let sources = self.sources(change);
        if sources.is_empty() {
            return None;
        }
        let mut targets = self.graph.visited(&sources, depth);
        if let Some(limit) = limit {
            if !targets.is_empty() && !targets.overlaps(limit) {
                let message = format!(
                    "the scope footer selects none of the consumers that the {what} reaches; check its names and the depth"
                );
                findings.add(code, message).at(change.commit_id);
            }
            targets = targets & limit;
        }
        let targets = targets - self.liveness.windows.not_yet_there(change.commit);
        Some(Route { sources, targets, depth })
    }

    /// A package that has released the commit stays a source: that is how a consumer that was left
    /// out of a release catches up. One that had cancelled it has not released it.
    fn sources(&self, change: &Change) -> PackageSet {
        let pending = self.liveness.windows.pending(change.commit, &change.scope);
        let going_out = self.liveness.live(change.commit, &pending) - &self.held;
        self.liveness.without_cancelled(change.commit, &*change.scope - &pending) | &going_out
    }
}

/// The packages on each channel, where `channel_of` says which of an entry's channels is meant.
pub(super) fn by_channel(
    entries: &[Entry],
    channel_of: fn(&Entry) -> &Channel,
) -> BTreeMap<Channel, PackageSet> {
    let mut channels = BTreeMap::new();
    for (at, entry) in entries.iter().enumerate() {
        let packages = channels.entry(channel_of(entry).clone());
        packages.or_insert_with(|| PackageSet::empty(entries.len())).insert(PackageId(at));
    }
    channels
}
