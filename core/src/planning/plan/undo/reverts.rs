//! Reverts: work that is undone before its release leaves the plan, and so does the undoing.
//!
//! A revert is judged package by package. Where a release or a prerelease has carried the target
//! without the revert, the revert is a change like any other. The newest revert is applied first, so
//! that reverting a revert brings the original back.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::cancels::Cancels;
use super::references::References;
use crate::base::{Bump, Code};
use crate::formats::commit::{Kind, Revert, Title, Unit};
use crate::model::history::CommitIndex;
use crate::planning::plan::commits::{Change, Changes, Messages, titles};
use crate::planning::plan::releases::CommitOrder;
use crate::planning::plan::{Diagnostics, PackageDraft, PackageSet};

/// A revert with the commits that it names.
struct ResolvedRevert {
    /// Its place among the changes.
    at: usize,
    commit: CommitIndex,
    /// With all that a merge among them brought.
    targets: Vec<CommitIndex>,
    are_all_found: bool,
}

/// The reverts among the changes, in the order they landed.
#[derive(Default)]
pub(crate) struct Reverts(Vec<ResolvedRevert>);

impl Reverts {
    pub(crate) fn find(
        changes: &Changes,
        messages: &Messages,
        references: &References,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let finder = TargetFinder { messages, references, titles: OnceCell::new() };
        let mut found = Vec::new();
        for (at, change) in changes.iter().enumerate().filter(|(_, it)| it.unit.is_revert()) {
            let (named, are_all_found) = finder.targets(change, diagnostics);
            let with_branch =
                |it| messages.commit_order().brought_by(it).iter().copied().chain([it]);
            let targets = named.into_iter().flat_map(with_branch).collect();
            found.push(ResolvedRevert { at, commit: change.commit, targets, are_all_found });
        }
        found.sort_by_key(|it| (messages.commit_order().position(it.commit), Reverse(it.at)));
        Self(found)
    }

    /// The commits that stay reverted by the reverts that landed at these `positions`.
    pub(crate) fn reverted_within(
        &self,
        positions: &Range<usize>,
        order: &CommitOrder,
    ) -> BTreeSet<CommitIndex> {
        let from = |position| self.0.partition_point(|it| order.position(it.commit) < position);
        still_reverted(&self.0[from(positions.start)..from(positions.end)])
    }

    /// The commits that stay reverted in the end.
    pub(crate) fn reverted(&self) -> BTreeSet<CommitIndex> {
        still_reverted(&self.0)
    }

    /// Takes each revert and its targets out of the changes, for the packages that have released neither.
    pub(crate) fn apply(
        &self,
        changes: &mut Changes,
        cancels: &Cancels,
        drafts: &mut [PackageDraft],
    ) {
        let packages_of = self.packages(changes);
        // For each revert that is itself reverted, the packages for which it is.
        let mut undone: BTreeMap<usize, PackageSet> = BTreeMap::new();
        for &ResolvedRevert { at, commit, ref targets, are_all_found } in self.0.iter().rev() {
            let unit = changes[at].unit;
            let mut packages = packages_of[&at].clone();
            if let Some(undone) = undone.get(&at) {
                packages = packages - undone;
            }

            // The packages for which nothing that it undoes is out.
            let mut settled = packages.clone();
            for &target in targets {
                let unreleased = cancels.undone_by_revert(target, commit, &packages);
                settled = settled & &unreleased;
                for reverted in changes.units_of(target).into_iter().flat_map(|it| it.changes) {
                    let Unit { kind, corrections, .. } = changes[reverted].unit;
                    if !corrections.is_empty() {
                        // It has taken the place of its own target, which would be lost with it.
                        settled = settled - &changes[reverted].scope;
                    } else if !kind.is_control() {
                        take_out(&mut changes[reverted], &unreleased, cancels, drafts);
                        let all = undone.entry(reverted).or_insert_with(|| unreleased.clone());
                        *all |= &unreleased;
                    }
                }
            }
            if are_all_found && only_reverts(unit) {
                take_out(&mut changes[at], &settled, cancels, drafts);
            }
        }
    }

    /// For each revert, by place, the packages for which it undoes its targets.
    ///
    /// Files do not show which packages the scope of a target has chosen. So a revert has those too,
    /// unless its author has named packages.
    fn packages(&self, changes: &Changes) -> BTreeMap<usize, PackageSet> {
        let mut all = BTreeMap::new();
        for ResolvedRevert { at, targets, .. } in &self.0 {
            let Change { unit, scope, is_scoped, found_no_package, .. } = &changes[*at];
            let has_git_header = unit.revert.as_ref().is_some_and(|it| it.has_git_header);
            let follows_targets = (has_git_header || !is_scoped) && !scope.is_empty();
            let mut packages = PackageSet::clone(scope);
            let written = targets.iter().filter_map(|target| changes.units_of(*target));
            for target in written.flat_map(|written| written.changes) {
                let of_revert = all.get(&target);
                let is_beyond_files = changes[target].is_scoped || of_revert.is_some();
                if *found_no_package || follows_targets && is_beyond_files {
                    packages |= of_revert.unwrap_or(&*changes[target].scope);
                }
            }
            all.insert(*at, packages);
        }
        all
    }
}

fn still_reverted(reverts: &[ResolvedRevert]) -> BTreeSet<CommitIndex> {
    let mut reverted = BTreeSet::new();
    for revert in reverts.iter().rev() {
        if !reverted.contains(&revert.commit) {
            reverted.extend(&revert.targets);
        }
    }
    reverted
}

/// A `fix` or a `feat` that starts with git's sentence may well do more than revert. So does a unit
/// that also holds its packages, moves them to a channel or corrects a commit.
fn only_reverts(unit: &Unit) -> bool {
    let has_git_header = unit.revert.as_ref().is_some_and(|revert| revert.has_git_header);
    let has_type = matches!(&unit.kind, Kind::Change(name) if name == "revert");
    let steers = unit.kind.is_control()
        || unit.release_as.is_some()
        || !unit.corrections.is_empty()
        || unit.channel.is_some() && !has_git_header;
    (has_git_header || has_type || !unit.reverts.is_empty()) && !steers
}

fn take_out(
    change: &mut Change,
    packages: &PackageSet,
    cancels: &Cancels,
    drafts: &mut [PackageDraft],
) {
    if change.unit.bump != Bump::None {
        for id in cancels.windows.pending(change.commit, &(packages & &change.scope)).iter() {
            drafts[id.0].suppressed += 1;
        }
    }
    change.scope = Arc::new(&*change.scope - packages);
}

/// The commits that have a title, each with the number of its pull request.
type Titles = BTreeMap<Title, Vec<(CommitIndex, Option<u64>)>>;

/// Finds the targets of reverts.
struct TargetFinder<'f> {
    messages: &'f Messages<'f>,
    references: &'f References<'f>,
    titles: OnceCell<Titles>,
}

impl TargetFinder<'_> {
    /// The commits that `change` reverts, and whether those are all that it names.
    fn targets(&self, change: &Change, diagnostics: &mut Diagnostics) -> (Vec<CommitIndex>, bool) {
        let Change { unit, commit, commit_id, .. } = *change;
        let mut found = Vec::new();
        for sha in &unit.reverts {
            let target = self.references.find(sha, commit);
            if target.is_none() {
                let message = format!(
                    "`Reverts: {sha}` does not name exactly one commit before this one, so it undoes nothing in the plan"
                );
                diagnostics.add(Code::W213, message).at(commit_id);
            }
            found.push(target);
        }
        if let Some(revert) = &unit.revert {
            let mut named: Vec<_> =
                revert.hashes.iter().map(|sha| self.references.find(sha, commit)).collect();
            // A forge names no hash, and a rebase makes one stale.
            if found.is_empty() && matches!(named[..], [] | [None]) {
                named = vec![self.find_by_title(revert, commit)];
            }
            found.extend(named);
        }
        let are_all_found = !found.contains(&None);
        (found.into_iter().flatten().collect(), are_all_found)
    }

    /// The newest commit before `referrer` that has the title, and no other pull request.
    fn find_by_title(&self, revert: &Revert, referrer: CommitIndex) -> Option<CommitIndex> {
        let Messages { history, parsed, .. } = self.messages;
        let title = revert.title.as_ref()?;
        let index = self.titles.get_or_init(|| {
            let mut index = Titles::new();
            for (commit, _) in parsed {
                for (title, request) in titles(&history[*commit]) {
                    index.entry(title).or_default().push((*commit, request));
                }
            }
            index
        });
        let fits = |(commit, request): &&(CommitIndex, Option<u64>)| {
            request.zip(revert.request).is_none_or(|(own, wanted)| own == wanted)
                && history.repository_of(*commit) == history.repository_of(referrer)
                && self.references.precedes(*commit, referrer)
        };
        let candidates = index.get(title)?.iter().filter(fits).map(|(commit, _)| *commit);
        candidates.max_by_key(|commit| self.messages.commit_order().position(*commit))
    }
}
