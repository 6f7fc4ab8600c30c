//! How far each package has come, and what that means for its consumers.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Index;
use std::time::Duration;

use crate::base::PackageName;
use crate::model::outcome::{PackageOutcome, Stage, Status};
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::{Plan, Planned, ProviderUpdate};
use crate::ports::Snapshot;
use crate::protocols::ledger::Fingerprint;
use crate::runtime::event::Failure;
use crate::runtime::script::Exports;
use crate::services::pool::inputs_of;

/// Where a package stands. It ends once, so nothing can take a publication back.
///
/// ```text
/// Waiting -> Running -> Published -> ReadyToTag
///    |          |
///    +----------+-----> Stopped
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
enum State {
    #[default]
    Waiting,
    Running,
    Published,
    /// It is published and has its changelog entry.
    ReadyToTag,
    Stopped(Stop, Stops),
}

/// Why a package is not published.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Stop {
    Failed { stage: Stage, error: String },
    Skipped { blocked_by: PackageName },
    Cancelled,
}

/// The consumers that stop with a package.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stops {
    /// Those that have no reason of their own to be released.
    Dependent,
    All,
}

/// The most important record that a published version lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MissingRecord {
    ChangelogOrCheckpoint,
    /// Its tag, here or on the remote.
    Tag,
}

#[derive(Default)]
pub(super) struct PackageProgress {
    state: RefCell<State>,
    started: Cell<Option<Duration>>,
    took: Cell<Duration>,
    /// It can concern a version of an earlier run, so it is apart from `state`. It stops all consumers.
    missing: Cell<Option<MissingRecord>>,
    /// What its scripts have exported so far.
    pub(super) exports: RefCell<Exports>,
    /// The files for its release on the forge, as they were just before its publication.
    pub(super) fingerprints: RefCell<Vec<Fingerprint>>,
    /// Its folder before its first task, if a failure is to be undone.
    pub(super) snapshot: OnceCell<Snapshot>,
    /// What has failed for it before the first task.
    pub(super) setup_failure: OnceCell<Failure>,
    /// Whether a consumer has waited for the registry to show its new version.
    pub(super) was_awaited: Cell<bool>,
}

impl PackageProgress {
    /// Notes that a task starts at `now`, and says whether it is the package's first.
    pub(super) fn start_task(&self, now: Duration) -> bool {
        let is_first = *self.state.borrow() == State::Waiting;
        if is_first {
            self.state.replace(State::Running);
            self.started.set(Some(now));
        }
        is_first
    }

    pub(super) fn end_task(&self, now: Duration) {
        self.took.set(now.saturating_sub(self.started.get().unwrap_or(now)));
    }

    pub(super) fn publish(&self) {
        if self.status().is_none() {
            self.state.replace(State::Published);
        }
    }

    pub(super) fn stop(&self, stop: Stop, consumers: Stops) {
        if self.status().is_none() {
            self.state.replace(State::Stopped(stop, consumers));
        }
    }

    pub(super) fn ready_to_tag(&self) {
        if self.is_published() {
            self.state.replace(State::ReadyToTag);
        }
    }

    /// How it has ended, if it has.
    pub(super) fn status(&self) -> Option<Status> {
        match self.state.borrow().clone() {
            State::Waiting | State::Running => None,
            State::Published | State::ReadyToTag => Some(Status::Published),
            State::Stopped(Stop::Failed { stage, error }, _) => {
                Some(Status::Failed { stage, error })
            }
            State::Stopped(Stop::Skipped { blocked_by }, _) => Some(Status::Skipped { blocked_by }),
            State::Stopped(Stop::Cancelled, _) => Some(Status::Cancelled),
        }
    }

    pub(super) fn is_published(&self) -> bool {
        matches!(*self.state.borrow(), State::Published | State::ReadyToTag)
    }

    pub(super) fn fail_setup(&self, failure: Failure) {
        self.setup_failure.get_or_init(|| failure);
    }

    pub(super) fn has_failed_setup(&self) -> bool {
        self.setup_failure.get().is_some()
    }

    pub(super) fn is_ready_to_tag(&self) -> bool {
        *self.state.borrow() == State::ReadyToTag
    }

    pub(super) fn has_failed_or_was_skipped(&self) -> bool {
        matches!(
            *self.state.borrow(),
            State::Stopped(Stop::Failed { .. } | Stop::Skipped { .. }, _)
        )
    }

    pub(super) fn stops_all_consumers(&self) -> bool {
        match *self.state.borrow() {
            State::Stopped(_, consumers) => consumers == Stops::All,
            _ => self.missing_record().is_some(),
        }
    }

    pub(super) fn missing_record(&self) -> Option<MissingRecord> {
        self.missing.get()
    }

    pub(super) fn note_missing(&self, record: MissingRecord) {
        self.missing.update(|missing| missing.max(Some(record)));
    }

    /// Forgets what an earlier version lacks, which must not stop the records of this one.
    pub(super) fn clear_missing(&self) {
        self.missing.set(None);
    }
}

/// The progress of every package of a workspace.
pub(super) struct Progress<'a> {
    workspace: &'a Workspace,
    packages: Vec<PackageProgress>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Self {
        let packages = workspace.packages.iter().map(|_| PackageProgress::default()).collect();
        Self { workspace, packages }
    }

    /// The provider whose failure keeps `planned` from going on, if one does.
    ///
    /// A package goes on without a provider when it has a reason of its own to be released. Otherwise
    /// its new version would hold nothing new.
    pub(super) fn blocker(&self, planned: &Planned) -> Option<PackageId> {
        let providers = || self.workspace[planned.id].distinct_providers();
        let has_other_reason = planned.has_fresh_commit
            || planned.channel != planned.old_channel
            || providers().any(|provider| self[provider].is_published());
        let blocks = |&id: &PackageId| {
            let is_needed = !has_other_reason
                || self[id].stops_all_consumers()
                || self.workspace[id].relation.is_blocking;
            self[id].has_failed_or_was_skipped() && is_needed || self[id].missing_record().is_some()
        };
        providers().filter(blocks).last()
    }

    /// The provider, direct or not, whose outputs `planned` reads and that could not be built or delivered.
    pub(super) fn lost_input(&self, planned: &Planned) -> Option<PackageId> {
        let inputs = inputs_of(self.workspace, planned.id);
        inputs.into_iter().rfind(|provider| self[*provider].stops_all_consumers())
    }

    /// The providers that were built only for their consumers, and failed.
    pub(super) fn unprepared(&self, plan: &Plan) -> Vec<PackageName> {
        let has_failed = |planned: &&Planned| {
            !planned.is_releasing()
                && matches!(self[planned.id].status(), Some(Status::Failed { .. }))
        };
        let failed = plan.packages.iter().filter(has_failed);
        failed.map(|planned| self.workspace[planned.id].name.clone()).collect()
    }

    /// The provider updates of `planned` that can still come true.
    pub(super) fn live_updates(&self, planned: &Planned) -> Vec<ProviderUpdate> {
        let is_live = |update: &&ProviderUpdate| !self[update.provider].has_failed_or_was_skipped();
        planned.updates.iter().filter(is_live).cloned().collect()
    }

    /// `planned`, where the packages that share its tag have only their live updates.
    pub(super) fn with_live_members(&self, planned: &Planned) -> Planned {
        planned.with_member_updates(|update| !self[update.provider].has_failed_or_was_skipped())
    }

    /// The commit that a script of the package has asked to have tagged, as the script has spelt it.
    pub(super) fn exported_commit(&self, id: PackageId) -> Option<String> {
        self[id].exports.borrow().pin(&self.workspace[id].name).map(String::from)
    }

    /// The end of each releasing package. One that has not ended never will.
    pub(super) fn outcomes(&self, plan: &Plan) -> Vec<PackageOutcome> {
        let releasing =
            plan.packages.iter().enumerate().filter(|(_, planned)| planned.is_releasing());
        let outcome = |(position, planned): (usize, &Planned)| PackageOutcome {
            position,
            status: self[planned.id].status().unwrap_or(Status::Cancelled),
            took: self[planned.id].took.get(),
        };
        releasing.map(outcome).collect()
    }
}

impl Index<PackageId> for Progress<'_> {
    type Output = PackageProgress;

    fn index(&self, id: PackageId) -> &PackageProgress {
        &self.packages[id.0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_takes_a_publication_back() {
        let package = PackageProgress::default();
        assert!(package.start_task(Duration::ZERO));
        assert!(!package.start_task(Duration::ZERO));
        package.publish();
        package.stop(Stop::Cancelled, Stops::All);
        assert_eq!(package.status(), Some(Status::Published));
        assert!(!package.stops_all_consumers());
        package.ready_to_tag();
        package.publish();
        assert!(package.is_ready_to_tag());
    }

    #[test]
    fn a_stopped_package_is_neither_published_nor_tagged() {
        let package = PackageProgress::default();
        package.stop(Stop::Skipped { blocked_by: "core".into() }, Stops::Dependent);
        package.publish();
        package.ready_to_tag();
        assert_eq!(package.status(), Some(Status::Skipped { blocked_by: "core".into() }));
        assert!(!package.is_ready_to_tag());
    }

    #[test]
    fn the_most_important_missing_record_counts() {
        let package = PackageProgress::default();
        package.note_missing(MissingRecord::Tag);
        package.note_missing(MissingRecord::ChangelogOrCheckpoint);
        assert_eq!(package.missing_record(), Some(MissingRecord::Tag));
        assert!(package.stops_all_consumers());
    }
}
