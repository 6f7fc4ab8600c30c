//! Gives each package the highest bump among its own units and those that propagate to it.
//!
//! Shipped commits count as well as live ones, because a version is reckoned from the last stable
//! release. Only live ones are new work, and call for a release.

use std::collections::BTreeMap;

use super::groups::Progress;
use super::propagation::{Axis, Propagation, Route, by_channel};
use crate::base::{Bump, Channel, Code};
use crate::model::workspace::PackageId;
use crate::planning::plan::commits::{Change, Changes};
use crate::planning::plan::undo::Cancels;
use crate::planning::plan::{Diagnostics, Graph, OwnChange, PackageDraft, PackageSet};

pub(crate) fn take_own(
    changes: &Changes,
    cancels: &Cancels,
    progress: &mut Progress,
    drafts: &mut [PackageDraft],
) {
    for (at, Change { unit, commit, scope, .. }) in changes.iter().enumerate() {
        if unit.bump == Bump::None || scope.is_subset(cancels.windows.released(*commit)) {
            continue;
        }
        let live = cancels.live(*commit, scope);
        let taking = cancels.shipped(*commit, scope) | &live;
        progress.note(*commit, unit.bump, &taking, &live);
        for id in taking.iter() {
            let (draft, is_fresh) = (&mut drafts[id.0], live.contains(id));
            draft.own.push(OwnChange { change: at, is_fresh });
            draft.bump = draft.bump.max(unit.bump);
            draft.has_feature |= unit.bump == Bump::Minor;
            if is_fresh {
                draft.fresh_bump = draft.fresh_bump.max(unit.bump);
                draft.has_new_work = true;
            }
        }
    }
}

/// A bump that is taken goes no further: the unit alone says how far it reaches.
pub(crate) fn take_propagated(
    changes: &Changes,
    propagation: &mut Propagation,
    progress: &mut Progress,
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) {
    let channels = by_channel(drafts, |draft| &draft.channel);
    let none = PackageSet::empty(drafts.len());
    let mut takers: BTreeMap<Bump, PackageSet> = BTreeMap::new();
    let mut due = vec![none.clone(); drafts.len()];
    let mut warned = none;
    for change in changes.iter() {
        let bump = change.unit.propagated_bump;
        if change.unit.bump == Bump::None || bump == Bump::None {
            continue;
        }
        let Some(route) = propagation.route(change, Axis::Bump, diagnostics) else { continue };
        let live = propagation.cancels.live(change.commit, &route.targets);
        let apart = out_of_reach(&live, &route.sources, &channels);
        for id in warned.insert_all(&apart).iter() {
            let PackageDraft { name, channel, .. } = &drafts[id.0];
            let message = format!(
                "the package is on {channel}, so it takes no bump from a prerelease of another channel; propagate the channel too, with `%%inherit`, or wait for the stable release"
            );
            diagnostics.add(Code::W208, message).about(name).at(change.commit_id);
        }
        let live = live - &apart;
        note_origins(&route, &live, propagation.graph, &mut due);
        let taking = propagation.cancels.shipped(change.commit, &route.targets) | &live;
        progress.note(change.commit, bump, &taking, &live);
        takers.entry(bump).and_modify(|all| *all |= &taking).or_insert(taking);
    }

    for (bump, packages) in takers {
        for id in packages.iter() {
            drafts[id.0].bump = drafts[id.0].bump.max(bump);
        }
    }
    for &origin in &propagation.graph.by_name {
        for id in due[origin.0].iter() {
            drafts[id.0].due_to.push(origin);
            drafts[id.0].has_new_work = true;
        }
    }
}

/// The `targets` that could use no source's release: a prerelease serves only its own channel.
fn out_of_reach(
    targets: &PackageSet,
    sources: &PackageSet,
    channels: &BTreeMap<Channel, PackageSet>,
) -> PackageSet {
    let of_sources = channels.iter().filter(|(_, on_it)| on_it.overlaps(sources));
    of_sources.fold(targets.clone(), |left, (channel, on_it)| match channel {
        Channel::Stable => left - targets,
        Channel::Prerelease(_) => left - on_it,
    })
}

/// Adds each of `takers` to the set, in `due`, of the source it is reached from.
fn note_origins(route: &Route, takers: &PackageSet, graph: &mut Graph, due: &mut [PackageSet]) {
    // The walk is the one step that goes package by package, so it is taken only if it can add to
    // what is known. In a long history it hardly ever can.
    let may_be_new = |source: PackageId| {
        !(takers & graph.downstream(source, route.depth)).is_subset(&due[source.0])
    };
    if takers.is_empty() || !route.sources.iter().any(may_be_new) {
        return;
    }
    for visit in graph.walk(&route.sources, route.depth) {
        if takers.contains(visit.package) {
            due[visit.origin.0].insert(visit.package);
        }
    }
}
