//! Keeps the commits from before a package's folder away from it.
//!
//! A package without a release has the whole history in its window. An old `feat(*)!` or an old
//! prerelease train was not written with it in mind, so it reaches the package only if it names it
//! and changes no other package. Wildcards are narrowed here, `scopes` reads such a name as a topic,
//! and `propagation` leaves the package out of its targets.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::changes::Changes;
use super::messages::Messages;
use crate::formats::commit::{Kind, Scope, Unit};
use crate::model::history::CommitIndex;
use crate::model::workspace::{Depth, PackageId, RepositoryId};
use crate::planning::plan::PackageSet;
use crate::planning::plan::releases::tags::Releases;
use crate::planning::plan::releases::{FleetHistory, Windows};

/// Whether any of `messages` could reach a new package without changing its files.
pub(crate) fn may_be_reached(messages: &Messages, releases: &[Arc<Releases>]) -> bool {
    // A tag that packages share may be older than the folder of one.
    let may_be_new = |at: &usize| releases[*at].stable().is_none() || releases[*at].are_shared;
    let new = PackageSet::of(releases.len(), (0..releases.len()).filter(may_be_new).map(PackageId));
    let propagates = |unit: &Unit| unit.bump_depth.max(unit.channel_depth) != Depth::Edges(0);
    messages.parsed.iter().any(|(commit, message)| {
        let names_new = |unit: &Unit| {
            let selector = messages.scopes.of_header(messages.history.repository_of(*commit), unit);
            !unit.is_idle() && selector.is_some_and(|it| it.explicit.overlaps(&new))
        };
        let mut units = message.valid_units();
        units.any(|(_, unit)| has_wildcard(unit) || propagates(unit) || names_new(unit))
    })
}

/// For each package, the earliest commit that names it, that it has released and that others have not.
///
/// If the package came after that commit, the name was a topic, and the others have yet to take the change.
pub(crate) fn first_named(
    messages: &Messages,
    windows: &Windows,
    versioned: &PackageSet,
) -> Vec<Option<CommitIndex>> {
    let mut first: Vec<Option<CommitIndex>> = vec![None; windows.package_count];
    for (commit, message) in &messages.parsed {
        let released = windows.released(*commit);
        if versioned.is_subset(released) {
            continue;
        }
        let units = message.valid_units().map(|(_, unit)| unit);
        for unit in units.filter(|unit| !unit.is_idle() && !unit.kind.is_control()) {
            let selector = messages.scopes.of_header(messages.history.repository_of(*commit), unit);
            let named = selector.iter().flat_map(|it| it.explicit.iter());
            for id in named.filter(|id| released.contains(*id)) {
                let position = |commit| messages.commit_order().position(commit);
                if first[id.0].is_none_or(|known| position(*commit) < position(known)) {
                    first[id.0] = Some(*commit);
                }
            }
        }
    }
    first
}

/// Adds to each of the `new` packages of a fleet the last commits before it in the other repositories.
///
/// Only a control repository puts those in order: they are its last commit that has no folder of the
/// package yet, and what that commit pins. `windows` knows of the package's own repository already.
pub(crate) fn across_repositories(
    fleet: &FleetHistory,
    windows: &Windows,
    new: &[(CommitIndex, PackageId)],
) -> Vec<(CommitIndex, PackageId)> {
    let FleetHistory { workspace, history, .. } = *fleet;
    let mut all = new.to_vec();
    let Some(control) = workspace.control() else { return all };
    let head = history.commits_of(control).next().map(CommitIndex);
    let first_parent = |commit: &CommitIndex| history[*commit].parents.first().copied();
    let main_line: Vec<_> = std::iter::successors(head, first_parent).collect();
    let seen_from = |commit: CommitIndex, repository: RepositoryId| {
        if repository == control {
            return Some(commit);
        }
        fleet.find(repository, fleet.pin(commit, repository)?)
    };
    for package in new.iter().map(|(_, package)| *package).collect::<BTreeSet<_>>() {
        let own = workspace[package].repository;
        let has_folder = |commit: &CommitIndex| {
            seen_from(*commit, own).is_some_and(|it| !windows.not_yet_there(it).contains(package))
        };
        let Some(&before) = main_line.get(main_line.partition_point(has_folder)) else { continue };
        let others = workspace.repositories().filter(|(other, _)| *other != own);
        all.extend(others.filter_map(|(other, _)| Some((seen_from(before, other)?, package))));
    }
    all
}

/// Takes out of each wildcard the packages that came after its commit.
pub(crate) fn narrow_wildcards(changes: &mut Changes, windows: &Windows) {
    for change in &mut changes.list {
        let later = windows.not_yet_there(change.commit);
        // A cancel gives a package nothing. It still drops the commits before it that name the package.
        let is_cancel = change.unit.kind == Kind::Cancel;
        if change.scope.overlaps(later) && has_wildcard(change.unit) && !is_cancel {
            change.scope = Arc::new(&*change.scope - &(later - &change.explicit));
        }
    }
}

fn has_wildcard(unit: &Unit) -> bool {
    let mut terms = unit.scope.iter().flat_map(Scope::terms);
    terms.any(|term| !term.is_exclude && term.name.contains('*'))
}
