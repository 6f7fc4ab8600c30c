//! The directives of a control repository, which may name any package of the fleet.
//!
//! Such a commit is later than all that its pins reach. That is the only order there is between the
//! commits of two repositories: their dates say nothing.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::{Bump, Code, PackageName};
use crate::formats::commit::{Kind, Unit};
use crate::model::history::{CommitIndex, History};
use crate::model::workspace::Depth;
use crate::planning::plan::commits::{Change, Changes};
use crate::planning::plan::releases::{
    Ancestry, Boundaries, FleetHistory, NoBoundary, Reachability,
};
use crate::planning::plan::undo::Cancels;
use crate::planning::plan::{Diagnostics, Graph};

fn directives<'c, 'a>(
    fleet: &FleetHistory,
    changes: &'c Changes<'a>,
) -> impl Iterator<Item = &'c Change<'a>> {
    let control = fleet.workspace.control();
    let asks = |unit: &Unit| {
        unit.bump != Bump::None
            || unit.kind == Kind::Cancel
            || unit.channel.is_some()
            || unit.channel_depth != Depth::Edges(0)
            || unit.release_as.is_some()
            || !(unit.corrections.is_empty() && unit.reverts.is_empty())
    };
    changes.iter().filter(move |it| Some(it.repository) == control && asks(it.unit))
}

/// For each commit with a directive, the commits that it pins.
pub(crate) fn pinned(
    fleet: &FleetHistory,
    changes: &Changes,
) -> BTreeMap<CommitIndex, Vec<CommitIndex>> {
    let sources = || fleet.workspace.entry().links.iter().filter_map(|link| link.to);
    let pins = |commit| sources().filter_map(move |it| fleet.find(it, fleet.pin(commit, it)?));
    directives(fleet, changes).map(|it| (it.commit, pins(it.commit).collect())).collect()
}

/// Reports the directives that reach a package without the evidence to judge them by.
pub(crate) fn check(
    fleet: &FleetHistory,
    boundaries: &mut Boundaries,
    changes: &Changes,
    (graph, cancels): (&mut Graph, &Cancels),
    diagnostics: &mut Diagnostics,
) {
    let (workspace, mut behind) = (fleet.workspace, BTreeSet::new());
    for Change { unit, commit, commit_id, scope, .. } in directives(fleet, changes) {
        let reached = graph.visited(scope, unit.bump_depth.max(unit.channel_depth)) | scope;
        for id in cancels.windows.pending(*commit, &reached).iter() {
            let source = workspace[id].repository;
            if let Some(tag) = boundaries.unproven.remove(&id) {
                fleet.report(id, tag, workspace.entry_id(), NoBoundary::NoEvidence, diagnostics);
            } else if source != workspace.entry_id()
                && !cancels.covered(*commit).contains(id)
                && let Some(pin) = fleet.pin(*commit, source)
                && fleet.find(source, pin).is_none()
                && behind.insert(id)
            {
                let message = format!(
                    "the commit was made with repository {} at {}, which the checkout does not build on; move the pin past it, or cancel the commit",
                    workspace[source].name,
                    pin.short()
                );
                diagnostics.add(Code::E333, message).about(&workspace[id].name).at(*commit_id);
            }
        }
    }
}

/// Says whether one directive may win over another.
pub(crate) struct Precedence<'a> {
    history: &'a History,
    marks: BTreeMap<CommitIndex, usize>,
    reach: Option<Reachability<usize>>,
}

impl<'a> Precedence<'a> {
    pub(crate) fn new(ancestry: &Ancestry<'a>) -> Self {
        let marks: BTreeMap<_, _> = ancestry.pinned.keys().copied().zip(0..).collect();
        let reach = (!marks.is_empty()).then(|| ancestry.spread(marks.len(), marks.clone()));
        Self { history: ancestry.history, marks, reach }
    }

    /// Whether `winner`, which stands before `loser` among the changes, is known to be the later.
    pub(crate) fn orders(&self, winner: CommitIndex, loser: CommitIndex) -> bool {
        let pins_it =
            |(reach, mark): (&Reachability<usize>, &usize)| reach.at(loser).contains(*mark);
        self.history.repository_of(winner) == self.history.repository_of(loser)
            || self.reach.as_ref().zip(self.marks.get(&winner)).is_some_and(pins_it)
    }

    /// Reports that two commits ask for different things, and that neither is the later.
    pub(crate) fn conflict(
        &self,
        (winner, loser): (CommitIndex, CommitIndex),
        what: &str,
        package: &PackageName,
        diagnostics: &mut Diagnostics,
    ) {
        let message = format!(
            "this commit and {} of another repository disagree on {what}, and neither is known to be the later; settle it with a commit in the control repository whose pins include both, or cancel one",
            self.history[loser].id.short()
        );
        diagnostics.add(Code::E334, message).about(package).at(self.history[winner].id);
    }
}
