//! Which pending commits still count.
//!
//! A `cancel` unit covers its own commit and all before it, for the packages in its scope. A pending
//! commit that is covered is *cancelled*, and any other is *live*. Every phase asks here, so this is
//! also where a cancel is seen to have had an effect.

use std::cell::Cell;
use std::sync::Arc;

use super::ancestry::{Ancestry, Reach};
use super::changes::Changes;
use super::findings::Findings;
use super::set::PackageSet;
use super::windows::Windows;
use crate::code::Code;
use crate::commit::Kind;
use crate::history::CommitIndex;
use crate::object_id::ObjectId;

pub(super) struct Liveness<'a> {
    pub(super) windows: &'a Windows,
    /// Newest first.
    cancels: Vec<Cancel>,
    /// For each commit, the places in `cancels` of those at or after it.
    covering: Reach<usize>,
}

struct Cancel {
    commit: CommitIndex,
    commit_id: ObjectId,
    scope: Arc<PackageSet>,
    has_effect: Cell<bool>,
}

impl<'a> Liveness<'a> {
    pub(super) fn new(ancestry: &Ancestry, windows: &'a Windows, changes: &Changes) -> Self {
        let cancels: Vec<Cancel> = changes
            .iter()
            .filter(|change| change.unit.kind == Kind::Cancel)
            .filter(|cancel| !windows.pending(cancel.commit, &cancel.scope).is_empty())
            .map(|cancel| Cancel {
                commit: cancel.commit,
                commit_id: cancel.commit_id,
                scope: Arc::clone(&cancel.scope),
                has_effect: Cell::new(false),
            })
            .collect();
        let marks = cancels.iter().enumerate().map(|(at, cancel)| (cancel.commit, at));
        Self { windows, covering: ancestry.spread(cancels.len(), marks), cancels }
    }

    /// Those of `packages` for which `commit` is live.
    pub(super) fn live(&self, commit: CommitIndex, packages: &PackageSet) -> PackageSet {
        let mut live = self.windows.pending(commit, packages);
        for cancel in self.covering.at(commit).iter().map(|at| &self.cancels[at]) {
            if live.is_empty() {
                break;
            }
            if live.overlaps(&cancel.scope) {
                cancel.has_effect.set(true);
                live = live - &cancel.scope;
            }
        }
        live
    }

    /// Call this once every phase has asked its questions.
    pub(super) fn report_idle_cancels(&self, findings: &mut Findings) {
        for cancel in self.cancels.iter().filter(|cancel| !cancel.has_effect.get()) {
            let message = "the cancel discards nothing: its packages have no unreleased work before it, or a newer cancel covers that work";
            findings.add(Code::W170, message).at(cancel.commit_id);
        }
    }
}
