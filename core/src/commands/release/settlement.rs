//! What the entries that earlier runs have left in the ledger mean for this one.

use super::edits::Edits;
use super::unfinished::Unfinished;
use crate::base::name::TagName;
use crate::base::object_id::ObjectId;
use crate::model::history::HistoryView;
use crate::model::workspace::{Baseline, PackageId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::protocols::ledger::{Entry, UnsettledReason};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Failure, LedgerEvent, Place, Step};

#[derive(Default)]
pub(super) struct Settlement {
    /// The publications that this run has records to make of, the oldest first.
    pub(super) due: Vec<Due>,
    pub(super) open: Vec<Open>,
    /// The publications whose commands have failed, and whose files are as they were then.
    pub(super) failed: Vec<Failed>,
    pub(super) unfinished: Vec<Unfinished>,
}

/// A version that is in the registry, and not tagged on the remote.
pub(super) struct Due {
    pub(super) entry: Entry,
    pub(super) tag: TagName,
    /// The commit that its tag is on or goes on.
    pub(super) commit: ObjectId,
    /// Whether this checkout has the tag, and so the changelog entry too.
    pub(super) is_tagged_here: bool,
    /// Its release, as it was planned then.
    pub(super) planned: Planned,
}

/// A publication that may be tried again.
pub(super) struct Failed {
    pub(super) entry: Entry,
    /// Whether it is of this history. Otherwise another branch may yet plan its version.
    pub(super) is_reached: bool,
}

/// An entry that keeps a package from being published, and those that share its tags.
pub(super) struct Open {
    pub(super) entry: Entry,
    pub(super) package: Option<PackageId>,
    pub(super) doubt: UnsettledReason,
    /// Whether it is of this history. Otherwise it concerns its own version alone.
    pub(super) is_reached: bool,
}

impl Settlement {
    /// Has `view` show the records that are due.
    pub(super) fn assume(&self, workspace: &Workspace, view: &mut HistoryView) {
        self.due.iter().for_each(|due| due.assume(workspace, view, !due.is_tagged_here));
    }

    /// Fails if an entry stands in the way of `planned`.
    pub(super) fn check(
        &self,
        workspace: &Workspace,
        plan: &Plan,
        planned: &Planned,
        edits: &Edits,
    ) -> Result<(), Failure> {
        if let Some(open) = self.open.iter().find(|open| open.stops(workspace, planned)) {
            return Err(Failure::new(Step::UnsettledPublication, &open.doubt.explain(&open.entry)));
        }
        let name = &workspace[planned.id].name;
        let mut failed = self.failed.iter().filter(|it| it.entry.package == *name);
        let failed =
            failed.find(|it| it.is_reached || it.entry.version == planned.next.to_string());
        if let Some(Failed { entry, .. }) = failed.filter(|_| edits.concern(planned.id)) {
            return Err(Failure::new(
                Step::UnsettledPublication,
                &UnsettledReason::Changed.explain(entry),
            ));
        }
        match self.unfinished.iter().find_map(|it| it.rejection(workspace, plan, planned, edits)) {
            Some(error) => Err(Failure { step: Step::UnfinishedSharedTag, error }),
            None => Ok(()),
        }
    }

    /// The entry of `planned`, if an earlier run has published it and this one finishes its tag.
    pub(super) fn published(&self, planned: &Planned) -> Option<&Entry> {
        self.unfinished.iter().find_map(|release| release.entry_of(planned))
    }

    /// The versions that were or may have been published from commits that `HEAD` does not reach.
    pub(super) fn of_other_commits(&self) -> impl Iterator<Item = (TagName, ObjectId)> {
        let others = self.open.iter().filter(|open| !open.is_reached && !open.entry.has_failed);
        others.map(|open| (open.entry.tag.clone(), open.entry.commit))
    }

    /// Reports the entries that stay, and stop nothing in `plan`.
    pub(super) fn warn_of_others(&self, context: Context<'_>, workspace: &Workspace, plan: &Plan) {
        for open in &self.open {
            if !plan.releasing().any(|planned| open.stops(workspace, planned)) {
                let event = LedgerEvent::Unsettled(&open.entry, &open.doubt);
                context.emit(Place::Run, Event::Ledger(event));
            }
        }
    }
}

impl Due {
    pub(super) fn assume(&self, workspace: &Workspace, view: &mut HistoryView, with_tag: bool) {
        let consumer = self.planned.id;
        let tag = (workspace[consumer].repository, self.tag.clone(), self.commit);
        if with_tag && !view.tags.contains(&tag) {
            view.tags.push(tag);
        }
        view.baselines.extend(workspace.repositories().filter_map(|(repository, other)| {
            let revision = Some(*self.entry.includes.get(&other.name)?);
            Some(Baseline { consumer, tag: self.tag.clone(), repository, revision })
        }));
    }
}

impl Open {
    fn stops(&self, workspace: &Workspace, planned: &Planned) -> bool {
        let series = workspace[planned.id].tag_series();
        self.package.is_some_and(|package| workspace[package].tag_series() == series)
            && (self.is_reached || self.entry.version == planned.next.to_string())
    }
}
