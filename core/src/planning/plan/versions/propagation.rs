//! What channels and bumps have in common as they travel from providers to consumers.

use std::collections::BTreeMap;

use crate::base::{Channel, Code};
use crate::model::workspace::{Depth, PackageId};
use crate::planning::plan::commits::Change;
use crate::planning::plan::undo::Cancels;
use crate::planning::plan::{Diagnostics, Graph, PackageDraft, PackageSet};

pub(crate) struct Propagation<'a> {
    pub(crate) graph: &'a mut Graph,
    pub(crate) cancels: &'a Cancels<'a>,
    held: PackageSet,
}

/// The two things that travel. Each has a depth and a scope footer of its own.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    Bump,
    Channel,
}

/// Where one unit sends something from, and where to.
pub(crate) struct Route {
    pub(crate) sources: PackageSet,
    pub(crate) targets: PackageSet,
    pub(crate) depth: Depth,
}

impl<'a> Propagation<'a> {
    pub(crate) fn new(graph: &'a mut Graph, cancels: &'a Cancels, drafts: &[PackageDraft]) -> Self {
        let held = (0..drafts.len()).filter(|at| drafts[*at].is_held).map(PackageId);
        Self { graph, cancels, held: PackageSet::of(drafts.len(), held) }
    }

    /// `None` if the depth is 0 or there is no source.
    pub(crate) fn route(
        &mut self,
        change: &Change,
        axis: Axis,
        diagnostics: &mut Diagnostics,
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
                diagnostics.add(code, message).at(change.commit_id);
            }
            targets = targets & limit;
        }
        let targets = targets - self.cancels.windows.not_yet_there(change.commit);
        Some(Route { sources, targets, depth })
    }

    /// A package that has released the commit stays a source: that is how a consumer that was left
    /// out of a release catches up. One that had cancelled it has not released it.
    fn sources(&self, change: &Change) -> PackageSet {
        let pending = self.cancels.windows.pending(change.commit, &change.scope);
        let going_out = self.cancels.live(change.commit, &pending) - &self.held;
        self.cancels.without_cancelled(change.commit, &*change.scope - &pending) | &going_out
    }
}

/// The packages on each channel, where `channel_of` says which of a draft's channels is meant.
pub(crate) fn by_channel(
    drafts: &[PackageDraft],
    channel_of: fn(&PackageDraft) -> &Channel,
) -> BTreeMap<Channel, PackageSet> {
    let mut channels = BTreeMap::new();
    for (at, draft) in drafts.iter().enumerate() {
        let packages = channels.entry(channel_of(draft).clone());
        packages.or_insert_with(|| PackageSet::empty(drafts.len())).insert(PackageId(at));
    }
    channels
}
