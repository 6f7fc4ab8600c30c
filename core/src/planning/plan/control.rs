//! The directives of a control repository, which may name any package of the fleet.
//!
//! Such a commit is later than all that its pins reach. That is the only order there is between the
//! commits of two repositories: their dates say nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::ancestry::{Ancestry, Reach};
use super::boundaries::{Boundaries, Linked};
use super::changes::{Change, Changes};
use super::findings::Findings;
use super::graph::Graph;
use super::liveness::Liveness;
use crate::base::code::Code;
use crate::base::name::PackageName;
use crate::base::version::Bump;
use crate::formats::commit::{Kind, Unit};
use crate::model::history::{CommitIndex, History};
use crate::model::workspace::Depth;

fn directives<'c, 'a>(
    linked: &Linked,
    changes: &'c Changes<'a>,
) -> impl Iterator<Item = &'c Change<'a>> {
    let (history, control) = (linked.history, linked.workspace.control());
    let asks = |unit: &Unit| {
        unit.bump != Bump::None
            || unit.kind == Kind::Cancel
            || unit.channel.is_some()
            || unit.channel_depth != Depth::Edges(0)
            || unit.release_as.is_some()
            || !(unit.corrections.is_empty() && unit.reverts.is_empty())
    };
    changes
        .iter()
        .filter(move |it| Some(history.repository_of(it.commit)) == control && asks(it.unit))
}

/// For each commit with a directive, the commits that it pins.
pub(super) fn pinned(
    linked: &Linked,
    changes: &Changes,
) -> BTreeMap<CommitIndex, Vec<CommitIndex>> {
    let sources = || linked.workspace.entry().links.iter().filter_map(|link| link.to);
    let pins = |commit| sources().filter_map(move |it| linked.find(it, linked.pin(commit, it)?));
    directives(linked, changes).map(|it| (it.commit, pins(it.commit).collect())).collect()
}

/// Reports the directives that reach a package without the evidence to judge them by.
pub(super) fn check(
    linked: &Linked,
    boundaries: &mut Boundaries,
    changes: &Changes,
    (graph, liveness): (&mut Graph, &Liveness),
    findings: &mut Findings,
) {
    let (workspace, mut behind) = (linked.workspace, BTreeSet::new());
    for Change { unit, commit, commit_id, scope, .. } in directives(linked, changes) {
        let reached = graph.visited(scope, unit.bump_depth.max(unit.channel_depth)) | scope;
        for id in liveness.windows.pending(*commit, &reached).iter() {
            let source = workspace[id].repository;
            if let Some(tag) = boundaries.unproven.remove(&id) {
                linked.report(id, tag, workspace.entry_id(), None, findings);
            } else if source != workspace.entry_id()
                && !liveness.is_cancelled(*commit, id)
                && let Some(pin) = linked.pin(*commit, source)
                && linked.find(source, pin).is_none()
                && behind.insert(id)
            {
                let message = format!(
                    "the commit was made with repository {} at {}, which the checkout does not build on; move the pin past it, or cancel the commit",
                    workspace[source].name,
                    pin.short()
                );
                findings.add(Code::E333, message).about(&workspace[id].name).at(*commit_id);
            }
        }
    }
}

/// Says whether one directive may win over another.
pub(super) struct Precedence<'a> {
    history: &'a History,
    marks: BTreeMap<CommitIndex, usize>,
    reach: Option<Reach<usize>>,
}

impl<'a> Precedence<'a> {
    pub(super) fn new(ancestry: &Ancestry<'a>) -> Self {
        let marks: BTreeMap<_, _> = ancestry.pinned.keys().copied().zip(0..).collect();
        let reach = (!marks.is_empty()).then(|| ancestry.spread(marks.len(), marks.clone()));
        Self { history: ancestry.history, marks, reach }
    }

    /// Whether `winner`, which stands before `loser` among the changes, is known to be the later.
    pub(super) fn orders(&self, winner: CommitIndex, loser: CommitIndex) -> bool {
        let pins_it = |(reach, mark): (&Reach<usize>, &usize)| reach.at(loser).contains(*mark);
        self.history.repository_of(winner) == self.history.repository_of(loser)
            || self.reach.as_ref().zip(self.marks.get(&winner)).is_some_and(pins_it)
    }

    /// Reports that two commits ask for different things, and that neither is the later.
    pub(super) fn conflict(
        &self,
        (winner, loser): (CommitIndex, CommitIndex),
        what: &str,
        package: &PackageName,
        findings: &mut Findings,
    ) {
        let message = format!(
            "this commit and {} of another repository disagree on {what}, and neither is known to be the later; settle it with a commit in the control repository whose pins include both, or cancel one",
            self.history[loser].id.short()
        );
        findings.add(Code::E334, message).about(package).at(self.history[winner].id);
    }
}
