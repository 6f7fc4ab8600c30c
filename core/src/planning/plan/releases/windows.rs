//! Which commits each package has yet to release.
//!
//! A package's *window* is the commits after its last stable tag. Those of them that its newest
//! prerelease carried are *shipped*, and the others are *pending*.

use std::cmp::Reverse;
use std::sync::Arc;

use super::ancestry::{Ancestry, Reachability};
use super::boundaries::Boundaries;
use super::tags::Releases;
use crate::model::history::{CommitIndex, Tag, Unreleased};
use crate::model::workspace::PackageId;
use crate::planning::plan::PackageSet;

pub(crate) struct Windows {
    pub(crate) package_count: usize,
    released: Reachability<PackageId>,
    carried: Reachability<PackageId>,
    not_yet_there: Reachability<PackageId>,
}

impl Windows {
    pub(crate) fn new<'a>(
        ancestry: &Ancestry,
        releases: &[Arc<Releases<'a>>],
        boundaries: &Boundaries,
    ) -> Self {
        let spread = |tag_of: fn(&Releases<'a>) -> Option<&'a Tag>, elsewhere: &[_]| {
            let marks = releases.iter().enumerate();
            let marks = marks.filter_map(|(id, of)| Some((tag_of(of)?.commit, PackageId(id))));
            ancestry.spread(releases.len(), marks.chain(elsewhere.iter().copied()))
        };
        let ends = [&boundaries.released[..], &boundaries.unrelated].concat();
        Self {
            package_count: releases.len(),
            released: spread(Releases::window_start, &ends),
            carried: spread(Releases::train, &boundaries.carried),
            not_yet_there: ancestry.spread(releases.len(), []),
        }
    }

    /// Takes note of each new package with the last commit before its folder.
    pub(crate) fn note_new_packages(
        &mut self,
        ancestry: &Ancestry,
        new: &[(CommitIndex, PackageId)],
    ) {
        self.not_yet_there = ancestry.spread(self.package_count, new.iter().copied());
    }

    /// The packages whose folder came after `commit`.
    pub(crate) fn not_yet_there(&self, commit: CommitIndex) -> &PackageSet {
        self.not_yet_there.at(commit)
    }

    /// The windows, for the reader of the repository.
    pub(crate) fn unreleased(
        &self,
        releases: &[Arc<Releases>],
        may_reach_new_packages: bool,
        first_named: Vec<Option<CommitIndex>>,
    ) -> Unreleased {
        let starts = releases.iter().map(|of| Some(of.window_start()?.commit)).collect();
        let Reachability { sets, set_of_commit } = self.released.clone();
        let sets = sets.into_iter().map(PackageSet::into_bits).collect();
        Unreleased { starts, released: sets, set_of_commit, may_reach_new_packages, first_named }
    }

    /// The packages whose window starts after `commit`.
    pub(crate) fn released(&self, commit: CommitIndex) -> &PackageSet {
        self.released.at(commit)
    }

    /// The packages whose baseline is a prerelease made at or after `commit`.
    pub(crate) fn carried(&self, commit: CommitIndex) -> &PackageSet {
        self.carried.at(commit)
    }

    /// Those of `packages` for which `commit` is pending.
    pub(crate) fn pending(&self, commit: CommitIndex, packages: &PackageSet) -> PackageSet {
        packages - self.released(commit) - self.carried(commit)
    }

    /// The commits of all windows: the longest window in log order, then what each next longest adds.
    /// A commit is *newer* than those after it in this list.
    pub(crate) fn union(&self) -> Vec<CommitIndex> {
        let stretches = self.released.stretches();
        let mut lengths = vec![0; self.package_count];
        for (released, commits) in &stretches {
            for package in released.absent() {
                lengths[package.0] += commits.len();
            }
        }
        let mut longest_first: Vec<PackageId> = (0..self.package_count).map(PackageId).collect();
        longest_first.sort_by_key(|package| Reverse(lengths[package.0]));

        let mut placed = Vec::new();
        for (released, commits) in stretches {
            if let Some(window) = longest_first.iter().position(|id| !released.contains(*id)) {
                placed.extend(commits.into_iter().map(|commit| (window, commit)));
            }
        }
        placed.sort_unstable();
        placed.into_iter().map(|(_, commit)| commit).collect()
    }
}
