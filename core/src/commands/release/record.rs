//! The records of one published package: its changelog entry, its tag and its aliases.
//!
//! In a release none of this can fail the package. A record that cannot be made is reported, and the
//! next is tried.

use super::engine::Engine;
use super::finalize::Batch;
use super::progress::Gap;
use super::repo_state::RepoState;
use super::settlement::Due;
use crate::base::object_id::ObjectId;
use crate::model::outcome::{Record, RecordFailure};
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::ports::ShellError;
use crate::runtime::event::{Event, LedgerEvent, Place};
use crate::services::records::{MayReplace, Recorder};

impl Engine<'_, '_> {
    /// Makes the records that earlier runs have left undone.
    pub(super) async fn record_settled(&self, repo: &RepoState<'_>) {
        for Due { entry, is_tagged_here, planned, .. } in &repo.settlement.due {
            let place = Place::Package(&entry.package);
            self.context.emit(place, Event::Ledger(LedgerEvent::Settled(entry)));
            if !is_tagged_here {
                self.write_changelog(place, planned, &planned.updates).await;
            }
        }
        // The tags come last, since they tell a later run in this checkout that all is done.
        for Due { entry, commit, planned, .. } in &repo.settlement.due {
            self.write_tags(Place::Package(&entry.package), planned, Some(*commit)).await;
        }
        let batch = Batch { published: Vec::new(), settled: &repo.settlement.due };
        Box::pin(self.finalize(repo, &batch)).await;
    }

    pub(super) async fn write_changelog(
        &self,
        place: Place<'_>,
        planned: &Planned,
        updates: &[ProviderUpdate],
    ) {
        let outputs = self.progress[planned.id].exports.borrow().variables();
        if let Err(error) = self.recorder(place, planned).write_changelog(updates, outputs).await {
            self.report_missing(place, planned, Record::Changelog, error);
        }
    }

    /// Writes the release tag and then the aliases, on the pin, else on `commit`, else on `HEAD`.
    pub(super) async fn write_tags(
        &self,
        place: Place<'_>,
        planned: &Planned,
        commit: Option<ObjectId>,
    ) {
        let package = &self.workspace[planned.id];
        let (name, recorder) = (package.tags.render(&planned.next), self.recorder(place, planned));
        let repo = &self.repos[package.repository.0];
        // A tag in the way may be that of a run which has had the lock since, or whose work this settles.
        let has_lock = self.locks.loss().is_none();
        let may_replace = MayReplace {
            release_tag: has_lock && !self.repos.iter().any(RepoState::has_records_due),
            aliases: has_lock,
        };
        let elsewhere: Vec<_> = repo.state.iter().flat_map(|it| it.unknown_tags.keys()).collect();
        let written = match self.pinned_commit(planned).await {
            Ok(pin) => recorder.write_tags(name, pin.or(commit), may_replace, &elsewhere).await,
            Err(error) => Err((Record::Tag(name), error)),
        };
        match written {
            Ok(tags) => {
                self.tags.borrow_mut().extend(tags.into_iter().map(|it| (package.repository, it)));
            }
            Err((record, error)) => self.report_missing(place, planned, record, error),
        }
    }

    fn recorder<'r>(&'r self, place: Place<'r>, planned: &'r Planned) -> Recorder<'r> {
        Recorder { context: self.context.for_git(), workspace: self.workspace, place, planned }
    }

    /// The commit that a script of the package has asked to have tagged.
    pub(super) async fn pinned_commit(
        &self,
        planned: &Planned,
    ) -> Result<Option<ObjectId>, ShellError> {
        let (context, package) = (self.context, &self.workspace[planned.id]);
        let Some(pin) = self.pin(planned) else { return Ok(None) };
        match context.step(context.shell.resolve(&self.workspace[package.repository], &pin)).await?
        {
            Some(commit) => Ok(Some(commit)),
            None => Err(ShellError(format!(
                "a script exported {pin:?} as the commit to tag, and there is no such commit"
            ))),
        }
    }

    pub(super) fn pin(&self, planned: &Planned) -> Option<String> {
        self.progress[planned.id]
            .exports
            .borrow()
            .pin(&self.workspace[planned.id].name)
            .map(String::from)
    }

    /// In a fleet, keeps the consumers of `planned` from building on a release that lacks `record`.
    pub(super) fn note_gap(&self, planned: &Planned, record: &Record) {
        if self.workspace.fleet.is_some() {
            let is_lesser = matches!(record, Record::Changelog | Record::Checkpoint { .. });
            let progress = &self.progress[planned.id];
            progress.gap.update(|gap| gap.max(if is_lesser { Gap::Lesser } else { Gap::Tag }));
            progress.blocks_all.set(true);
        }
    }

    fn report_missing(
        &self,
        place: Place<'_>,
        planned: &Planned,
        record: Record,
        ShellError(error): ShellError,
    ) {
        self.note_gap(planned, &record);
        let package = Some(self.workspace[planned.id].name.clone());
        self.report_record_failure(place, RecordFailure { record, package, error });
    }
}
