//! What the entries that earlier runs have left in the ledger mean for this one.

use std::collections::{BTreeMap, BTreeSet};

use super::due::Due;
use super::edits::Edits;
use super::unfinished::Unfinished;
use crate::base::{ObjectId, PackageName, TagName};
use crate::model::history::HistoryView;
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::protocols::ledger::{Entry, UnsettledReason};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Failure, FailureKind, LedgerEvent, Place};

#[derive(Default)]
pub(crate) struct Settlement {
    /// The publications that this run has records to make of, the oldest first.
    pub(crate) due: Vec<Due>,
    pub(crate) open: Vec<Open>,
    /// The publications whose commands have failed, and whose files are as they were then.
    pub(crate) failed: Vec<Failed>,
    pub(super) unfinished: Vec<Unfinished>,
}

/// A publication that may be tried again.
pub(crate) struct Failed {
    pub(crate) entry: Entry,
    /// Whether it is of this history. Otherwise another branch may yet plan its version.
    pub(crate) is_reached: bool,
}

/// An entry that keeps a package from being published, and those that share its tags.
pub(crate) struct Open {
    pub(crate) entry: Entry,
    pub(crate) package: Option<PackageId>,
    pub(crate) doubt: UnsettledReason,
    /// Whether it is of this history. Otherwise it concerns its own version alone.
    pub(crate) is_reached: bool,
}

impl Settlement {
    /// Has `view` show the records that are due.
    pub(crate) fn assume(&self, workspace: &Workspace, view: &mut HistoryView) {
        self.due.iter().for_each(|due| due.assume(workspace, view, !due.is_tagged_here));
    }

    /// Fails if an entry stands in the way of `planned`.
    pub(crate) fn check(
        &self,
        workspace: &Workspace,
        plan: &Plan,
        planned: &Planned,
        edits: &Edits,
    ) -> Result<(), Failure> {
        if let Some(open) = self.open.iter().find(|open| open.stops(workspace, planned)) {
            return Err(Failure::new(
                FailureKind::UnsettledPublication,
                &open.doubt.explain(&open.entry),
            ));
        }
        let name = &workspace[planned.id].name;
        let mut failed = self.failed.iter().filter(|it| it.entry.package == *name);
        let failed =
            failed.find(|it| it.is_reached || it.entry.version == planned.next.to_string());
        if let Some(Failed { entry, .. }) = failed.filter(|_| edits.concern(planned.id)) {
            return Err(Failure::new(
                FailureKind::UnsettledPublication,
                &UnsettledReason::Changed.explain(entry),
            ));
        }
        match self.unfinished.iter().find_map(|it| it.rejection(workspace, plan, planned, edits)) {
            Some(error) => Err(Failure { kind: FailureKind::UnfinishedSharedTag, error }),
            None => Ok(()),
        }
    }

    /// Refuses to try a failed version again with other `providers`, whose versions it may state or hold.
    pub(crate) fn check_retry(
        &self,
        workspace: &Workspace,
        planned: &Planned,
        providers: &BTreeMap<PackageName, String>,
    ) -> Result<(), Failure> {
        match self.retried(workspace, planned).filter(|failed| failed.built_with != *providers) {
            Some(failed) => Err(Failure::new(
                FailureKind::UnsettledPublication,
                &UnsettledReason::OtherProviders.explain(failed),
            )),
            None => Ok(()),
        }
    }

    /// The earlier try at the very version of `planned`, if one has failed.
    pub(crate) fn retried(&self, workspace: &Workspace, planned: &Planned) -> Option<&Entry> {
        let (name, version) = (&workspace[planned.id].name, planned.next.to_string());
        let mut entries = self.failed.iter().map(|failed| &failed.entry);
        entries.find(|entry| entry.package == *name && entry.version == version)
    }

    /// The entry of `planned`, if an earlier run has published it and this one finishes its tag.
    pub(crate) fn published(&self, planned: &Planned) -> Option<&Entry> {
        self.unfinished.iter().find_map(|release| release.entry_of(planned))
    }

    /// Whether `tag` still waits for some of its packages.
    pub(crate) fn is_unfinished(&self, tag: &TagName) -> bool {
        self.unfinished.iter().flat_map(|it| &it.published).any(|due| due.tag == *tag)
    }

    /// The versions that were or may have been published from commits that `HEAD` does not reach.
    pub(crate) fn of_other_commits(&self) -> impl Iterator<Item = (TagName, ObjectId)> {
        let others = self.open.iter().filter(|open| !open.is_reached && !open.entry.has_failed);
        others.map(|open| (open.entry.tag.clone(), open.entry.commit))
    }

    /// Reports the entries that stay, and stop nothing in `plan`.
    pub(crate) fn warn_of_others(&self, context: Context<'_>, workspace: &Workspace, plan: &Plan) {
        for open in &self.open {
            if !plan.releasing().any(|planned| open.stops(workspace, planned)) {
                let event = LedgerEvent::Unsettled(&open.entry, &open.doubt);
                context.emit(Place::Run, Event::Ledger(event));
            }
        }
    }
}

/// The version of each provider of `planned`, once those that pass `is_published` have their next one.
pub(crate) fn provider_versions(
    workspace: &Workspace,
    plan: &Plan,
    planned: &Planned,
    is_published: impl Fn(&Planned) -> bool,
) -> BTreeMap<PackageName, String> {
    let providers: BTreeSet<_> = workspace[planned.id].distinct_providers().collect();
    let version = |it: &Planned| {
        let version = if is_published(it) { &it.next } else { it.previous() };
        (workspace[it.id].name.clone(), version.to_string())
    };
    plan.packages.iter().filter(|it| providers.contains(&it.id)).map(version).collect()
}

impl Open {
    fn stops(&self, workspace: &Workspace, planned: &Planned) -> bool {
        let series = workspace[planned.id].tag_series();
        self.package.is_some_and(|package| workspace[package].tag_series() == series)
            && (self.is_reached || self.entry.version == planned.next.to_string())
    }
}
