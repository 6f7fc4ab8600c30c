//! The records that could not be made, and what their lack means for consumers.

use std::cell::RefCell;
use std::fmt::Display;

use super::batch::Batch;
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::policy::RecordPolicy;
use crate::commands::release::progress::{MissingRecord, Progress};
use crate::model::outcome::{Record, RecordFailure};
use crate::model::workspace::RepositoryId;
use crate::planning::plan::Planned;
use crate::runtime::event::{Event, Place, RecordEvent};

pub(super) struct Failures<'a, 'l> {
    release: ReleaseContext<'a, 'l>,
    progress: &'a Progress<'a>,
    reported: RefCell<Vec<RecordFailure>>,
}

impl<'a, 'l> Failures<'a, 'l> {
    pub(super) fn new(release: ReleaseContext<'a, 'l>, progress: &'a Progress<'a>) -> Self {
        Self { release, progress, reported: RefCell::default() }
    }

    /// Reports a missing `record` that no consumer builds on.
    pub(super) fn report(
        &self,
        place: Place<'_>,
        planned: Option<&Planned>,
        record: Record,
        error: &dyn Display,
    ) {
        let package = planned.map(|planned| self.release.workspace[planned.id].name.clone());
        let failure = RecordFailure { record, package, error: error.to_string() };
        self.release.context.emit(place, Event::Record(RecordEvent::Failed(&failure)));
        self.reported.borrow_mut().push(failure);
    }

    /// Reports a `record` that `planned` lacks.
    pub(super) fn of_package(
        &self,
        place: Place<'_>,
        planned: &Planned,
        record: Record,
        error: &dyn Display,
    ) {
        self.stop_consumers(planned, &record);
        self.report(place, Some(planned), record, error);
    }

    /// Reports a `record` in repository `id` that all of `batch` lacks.
    pub(super) fn of_batch(
        &self,
        id: RepositoryId,
        batch: &Batch<'_>,
        record: Record,
        error: &dyn Display,
    ) {
        for (planned, _) in batch.versions() {
            self.stop_consumers(planned, &record);
        }
        let package = match self.release.policy {
            RecordPolicy::AtEnd => None,
            RecordPolicy::AfterEachPackage => batch.published.first().copied(),
        };
        self.report(Place::Repository(&self.release.workspace[id]), package, record, error);
    }

    pub(super) fn take(&self) -> Vec<RecordFailure> {
        self.reported.take()
    }

    fn stop_consumers(&self, planned: &Planned, record: &Record) {
        if self.release.policy == RecordPolicy::AfterEachPackage {
            self.progress[planned.id].note_missing(match record {
                Record::Changelog | Record::Checkpoint { .. } => {
                    MissingRecord::ChangelogOrCheckpoint
                }
                _ => MissingRecord::Tag,
            });
        }
    }
}
