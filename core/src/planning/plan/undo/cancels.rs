//! Which pending commits still count.
//!
//! A `cancel` unit covers its own commit and all before it, for the packages in its scope. A pending
//! commit that is covered is *cancelled*, and any other is *live*. Every pass asks here, so this is
//! also where a cancel is seen to have had an effect. What a cancel has dropped stays dropped when a
//! release carries both commits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::release_order::ReleaseOrder;
use crate::base::Code;
use crate::formats::commit::Kind;
use crate::model::history::CommitIndex;
use crate::model::workspace::PackageId;
use crate::planning::plan::commits::{Change, Changes, Messages};
use crate::planning::plan::releases::{Ancestry, Reachability, Windows};
use crate::planning::plan::{Diagnostics, PackageSet};

pub(crate) struct Cancels<'a> {
    pub(crate) windows: &'a Windows,
    covered: Reachability<PackageId>,
    /// Every cancel, pending or not, with its packages. `reach` has a mark for each.
    all: Vec<(CommitIndex, Arc<PackageSet>)>,
    reach: Reachability<usize>,
    release_order: ReleaseOrder<'a>,
    /// The packages for which a pass has asked about a commit and found it cancelled.
    dropped: RefCell<BTreeMap<CommitIndex, PackageSet>>,
}

impl<'a> Cancels<'a> {
    pub(crate) fn new(
        ancestry: &Ancestry,
        windows: &'a Windows,
        changes: &Changes,
        messages: &'a Messages<'a>,
    ) -> Self {
        let pending = pending_cancels(changes, windows);
        let marks = pending.iter().flat_map(|it| it.scope.iter().map(|id| (it.commit, id)));
        let covered = ancestry.spread(windows.package_count, marks);
        let all = changes.iter().filter(|change| change.unit.kind == Kind::Cancel);
        let all: Vec<_> = all.map(|it| (it.commit, Arc::clone(&it.scope))).collect();
        let reach = ancestry.spread(all.len(), all.iter().map(|it| it.0).zip(0..));
        let release_order = ReleaseOrder::new(messages);
        Self { windows, covered, all, reach, release_order, dropped: RefCell::default() }
    }

    /// Those of `packages` for which `commit` is shipped, unless it was cancelled before that.
    pub(crate) fn shipped(&self, commit: CommitIndex, packages: &PackageSet) -> PackageSet {
        let shipped = (packages & self.windows.carried(commit)) - self.windows.released(commit);
        self.without_cancelled(commit, shipped)
    }

    /// Of `packages`, which have a release after `commit`, those that had not cancelled it by then.
    pub(crate) fn without_cancelled(
        &self,
        commit: CommitIndex,
        mut packages: PackageSet,
    ) -> PackageSet {
        for (cancel, scope) in self.reach.at(commit).iter().map(|at| &self.all[at]) {
            if packages.overlaps(scope) {
                let cancelled = self.released_together(commit, *cancel, &(&packages & scope));
                packages = packages - &cancelled;
            }
        }
        packages
    }

    /// Those of `packages` for which the `correction` of `target` has come in time.
    pub(crate) fn undone_by_correction(
        &self,
        target: CommitIndex,
        correction: CommitIndex,
        packages: &PackageSet,
    ) -> PackageSet {
        self.live(target, packages) | &self.released_together(target, correction, packages)
    }

    /// Those of `packages` that have no release with `target` and without its `revert`.
    pub(crate) fn undone_by_revert(
        &self,
        target: CommitIndex,
        revert: CommitIndex,
        packages: &PackageSet,
    ) -> PackageSet {
        let out = packages - &self.windows.pending(revert, packages);
        self.live(target, packages)
            | &self.release_order.without_release_between(target, revert, &out)
    }

    /// Those of `packages` whose first release with `earlier` also had `later`.
    fn released_together(
        &self,
        earlier: CommitIndex,
        later: CommitIndex,
        packages: &PackageSet,
    ) -> PackageSet {
        let out = packages - &self.windows.pending(later, packages);
        let out = self.release_order.comparable([earlier, later], &out);
        self.release_order.without_release_between(earlier, later, &out)
    }

    /// Those of `packages` for which `commit` is live.
    pub(crate) fn live(&self, commit: CommitIndex, packages: &PackageSet) -> PackageSet {
        let (pending, covered) = (self.windows.pending(commit, packages), self.covered.at(commit));
        if pending.overlaps(covered) {
            let cancelled = &pending & covered;
            let mut dropped = self.dropped.borrow_mut();
            dropped.entry(commit).and_modify(|all| *all |= &cancelled).or_insert(cancelled);
        }
        pending - covered
    }

    /// The packages for which a cancel covers `commit`. Asking gives that cancel no credit.
    pub(crate) fn covered(&self, commit: CommitIndex) -> &PackageSet {
        self.covered.at(commit)
    }

    /// Credits each dropped commit to the newest cancel that covers it, and reports the cancels that
    /// are left without credit.
    pub(crate) fn report_idle_cancels(
        self,
        ancestry: &Ancestry,
        changes: &Changes,
        diagnostics: &mut Diagnostics,
    ) {
        let cancels = pending_cancels(changes, self.windows);
        if cancels.is_empty() {
            return;
        }
        let dropped = self.dropped.into_inner();
        let mut has_credit = vec![false; cancels.len()];
        let marks = cancels.iter().enumerate().map(|(at, cancel)| (cancel.commit, at));
        for (covering, commits) in ancestry.spread(cancels.len(), marks).stretches() {
            let none = PackageSet::empty(self.windows.package_count);
            let dropped = commits.iter().filter_map(|commit| dropped.get(commit));
            let mut unclaimed = dropped.fold(none, |all, packages| all | packages);
            for at in covering.iter() {
                has_credit[at] |= unclaimed.overlaps(&cancels[at].scope);
                unclaimed = unclaimed - &cancels[at].scope;
            }
        }
        for (cancel, _) in cancels.iter().zip(has_credit).filter(|(_, has_credit)| !has_credit) {
            let message = "the cancel discards nothing: its packages have no unreleased work before it, or a newer cancel covers that work";
            diagnostics.add(Code::W170, message).at(cancel.commit_id);
        }
    }
}

/// Newest first. A cancel that its packages have released covers nothing that is pending.
fn pending_cancels<'c, 'a>(changes: &'c Changes<'a>, windows: &Windows) -> Vec<&'c Change<'a>> {
    let all = changes.iter().filter(|change| change.unit.kind == Kind::Cancel);
    all.filter(|cancel| !windows.pending(cancel.commit, &cancel.scope).is_empty()).collect()
}
