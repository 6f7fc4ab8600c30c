//! How far each package has come, and what that means for its consumers.
//!
//! A package ends once. In particular nothing can take `Published` back.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Index;
use std::time::Duration;

use crate::base::name::PackageName;
use crate::model::outcome::{PackageOutcome, Status};
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::{Plan, Planned, ProviderUpdate};
use crate::ports::Snapshot;
use crate::runtime::script::Exports;
use crate::services::pool::inputs_of;

pub(super) struct Progress(Vec<PackageProgress>);

#[derive(Default)]
pub(super) struct PackageProgress {
    started: Cell<Option<Duration>>,
    took: Cell<Duration>,
    status: OnceCell<Status>,
    /// Whether its fall stops every package downstream, whatever reasons those have of their own.
    pub(super) blocks_all: Cell<bool>,
    /// Whether it is published and has its changelog entry, so that only its tags are left.
    pub(super) is_recorded: Cell<bool>,
    /// How much is missing of its records, in a fleet.
    pub(super) gap: Cell<Gap>,
    /// What its scripts have exported so far.
    pub(super) exports: RefCell<Exports>,
    /// Its folder before its first task, if a failure is to be undone.
    pub(super) snapshot: OnceCell<Snapshot>,
}

/// What a published package lacks. Any gap keeps its consumers from being published.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    #[default]
    None,
    /// Its changelog entry or its checkpoint.
    Lesser,
    /// Its tag, here or on the remote.
    Tag,
}

impl Progress {
    pub(super) fn new(workspace: &Workspace) -> Self {
        Self(workspace.packages.iter().map(|_| PackageProgress::default()).collect())
    }

    /// The provider whose failure keeps `planned` from going on, if one does.
    ///
    /// A package goes on without a provider when it has a reason of its own to be released. Otherwise
    /// its new version would hold nothing new.
    pub(super) fn blocker(&self, workspace: &Workspace, planned: &Planned) -> Option<PackageId> {
        let providers = || workspace[planned.id].distinct_providers();
        let has_other_reason = planned.has_fresh_commit
            || planned.channel != planned.old_channel
            || providers().any(|provider| self[provider].is_published());
        let blocks = |provider: &PackageId| {
            !has_other_reason
                || self[*provider].blocks_all.get()
                || workspace[*provider].relation.is_blocking
        };
        providers()
            .filter(|it| self[*it].has_fallen() && blocks(it) || self[*it].gap.get() != Gap::None)
            .last()
    }

    /// The provider, direct or not, whose outputs `planned` reads and a pool could not deliver.
    pub(super) fn lost_input(&self, workspace: &Workspace, planned: &Planned) -> Option<PackageId> {
        inputs_of(workspace, planned.id)
            .into_iter()
            .rfind(|provider| self[*provider].blocks_all.get())
    }

    /// The providers that were built only for their consumers, and failed.
    pub(super) fn unprepared(&self, workspace: &Workspace, plan: &Plan) -> Vec<PackageName> {
        let has_failed = |planned: &&Planned| {
            !planned.is_releasing()
                && matches!(self[planned.id].status.get(), Some(Status::Failed { .. }))
        };
        plan.packages
            .iter()
            .filter(has_failed)
            .map(|planned| workspace[planned.id].name.clone())
            .collect()
    }

    /// The provider updates of `planned` that can still come true.
    pub(super) fn live_updates(&self, planned: &Planned) -> Vec<ProviderUpdate> {
        planned
            .updates
            .iter()
            .filter(|update| !self[update.provider].has_fallen())
            .cloned()
            .collect()
    }

    /// The end of each releasing package. One that has not ended never will.
    pub(super) fn outcomes(&self, plan: &Plan) -> Vec<PackageOutcome> {
        let releasing =
            plan.packages.iter().enumerate().filter(|(_, planned)| planned.is_releasing());
        releasing
            .map(|(position, planned)| {
                let PackageProgress { status, took, .. } = &self[planned.id];
                PackageOutcome {
                    position,
                    status: status.get().cloned().unwrap_or(Status::Cancelled),
                    took: took.get(),
                }
            })
            .collect()
    }
}

impl Index<PackageId> for Progress {
    type Output = PackageProgress;

    fn index(&self, id: PackageId) -> &PackageProgress {
        &self.0[id.0]
    }
}

impl PackageProgress {
    /// Notes that a task starts at `now`, and says whether it is the package's first.
    pub(super) fn start(&self, now: Duration) -> bool {
        let is_first = self.started.get().is_none();
        self.started.set(self.started.get().or(Some(now)));
        is_first
    }

    /// Notes that a task has ended at `now`.
    pub(super) fn stop(&self, now: Duration) {
        self.took.set(now.saturating_sub(self.started.get().unwrap_or(now)));
    }

    pub(super) fn end(&self, status: Status) {
        self.status.get_or_init(|| status);
    }

    pub(super) fn status(&self) -> Option<&Status> {
        self.status.get()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.status.get().is_some()
    }

    pub(super) fn is_published(&self) -> bool {
        self.status.get() == Some(&Status::Published)
    }

    pub(super) fn has_fallen(&self) -> bool {
        matches!(self.status.get(), Some(Status::Failed { .. } | Status::Skipped { .. }))
    }
}
