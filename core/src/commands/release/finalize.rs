//! The closing records: one commit, its tags, and the push.
//!
//! Those of the versions that a run settles come first, before it publishes anything. A lone repository
//! then makes them once for whatever it has published, however the other packages ended. A fleet makes
//! them after each package, since consumers in other repositories build on them. An interrupt skips the
//! hooks and nothing else.

use std::collections::BTreeSet;

use super::engine::Engine;
use super::progress::Gap;
use super::repo_state::RepoState;
use super::settlement::Due;
use crate::base::name::TagName;
use crate::model::outcome::{Record, RecordFailure};
use crate::model::workspace::{CommitMode, RepositoryId, RunHook};
use crate::planning::plan::Planned;
use crate::ports::{NewTag, ShellError};
use crate::protocols::ledger::Ledger;
use crate::runtime::event::Place;
use crate::services::records::{PushMode, Pushed};

/// The versions of one repository that are recorded together.
pub(super) struct Batch<'a> {
    /// Those that this run has published.
    pub(super) published: Vec<&'a Planned>,
    /// Those that earlier runs have.
    pub(super) settled: &'a [Due],
}

impl Batch<'_> {
    pub(super) fn versions(&self) -> impl Iterator<Item = (&Planned, Option<&Due>)> {
        let settled = self.settled.iter().map(|due| (&due.planned, Some(due)));
        settled.chain(self.published.iter().map(|planned| (*planned, None)))
    }
}

impl Engine<'_, '_> {
    pub(super) async fn finalize(&self, repo: &RepoState<'_>, batch: &Batch<'_>) {
        let (id, settings) = (repo.id, &self.workspace[repo.id].commit);
        if batch.versions().next().is_none() {
            return;
        }
        // Only a fleet has gaps. A lone repository goes on to record what it can.
        let gap = || batch.versions().map(|(it, _)| self.progress[it.id].gap.get()).max();
        if settings.mode.commits() {
            self.notify(RunHook::BeforeCommit, id).await;
            match self.commit(repo, batch).await {
                Ok(()) => self.notify(RunHook::AfterCommit, id).await,
                // A pushed tag would take the version out of the ledger, and no run would commit it.
                Err(error) if settings.mode == CommitMode::CommitAndPush && is_whole(repo) => {
                    self.take_tags(id);
                    let tag = |(it, _): (&Planned, _)| self.workspace[it.id].tags.render(&it.next);
                    let record = Record::CommitAndTags(batch.versions().map(tag).collect());
                    return self.report_gap(id, batch, record, error);
                }
                Err(error) => self.report_gap(id, batch, Record::Commit, error),
            }
            if settings.mode.tags_the_commit() && gap() != Some(Gap::Tag) {
                for planned in batch.published.iter().filter(|planned| self.may_tag(planned)) {
                    let place = Place::Package(&self.workspace[planned.id].name);
                    self.write_tags(place, planned, None).await;
                }
            }
            self.notify(RunHook::PostCommit, id).await;
        }
        let mut unpushed = Vec::new();
        if settings.mode.pushes() && gap() != Some(Gap::Tag) {
            unpushed = self.push_tags(repo, batch).await;
        }
        if self.workspace.control().is_some() && gap() == Some(Gap::None) {
            Box::pin(self.checkpoint(repo, batch)).await;
        }
        for (planned, due) in batch.versions() {
            // A forge would make the tag that it lacks.
            let is_due = match due {
                Some(due) => !unpushed.contains(&due.tag),
                None => self.defers_forge(id) && self.may_tag(planned),
            };
            if is_due && gap() != Some(Gap::Tag) {
                let place = Place::Package(&self.workspace[planned.id].name);
                self.release_on_forge(place, planned, due).await;
            }
        }
    }

    /// Pushes the tags that are owed to the remote and the branch under them, and gives the tags that
    /// have not arrived.
    async fn push_tags(&self, repo: &RepoState<'_>, batch: &Batch<'_>) -> Vec<TagName> {
        let (id, tags) = (repo.id, self.take_tags(repo.id));
        // The server may refuse the tag of an old commit for good, and that must hold back no other.
        let mode =
            if batch.settled.is_empty() { PushMode::Atomic } else { PushMode::ApartIfRefused };
        let names = tags.iter().map(|tag| tag.name.clone()).collect();
        let (unpushed, error) = match self.push(repo, tags.clone(), mode).await {
            Ok(Pushed { refused, displaced, .. }) => {
                self.report_displaced(repo, batch, &displaced);
                let (unpushed, errors): (Vec<_>, Vec<_>) = refused.into_iter().unzip();
                let Some(error) = errors.into_iter().next() else { return unpushed };
                (unpushed, error)
            }
            Err(error) => (names, error),
        };
        if mode == PushMode::Atomic {
            // In a fleet, the next package of this repository takes them along.
            self.tags.borrow_mut().extend(tags.into_iter().map(|tag| (id, tag)));
        }
        let record = Record::Push {
            remote: self.workspace[id].commit.remote.clone(),
            tags: unpushed.clone(),
            is_in_ledger: is_whole(repo),
        };
        self.report_gap(id, batch, record, error);
        unpushed
    }

    /// Takes the tags of repository `id` off the list of those that have yet to be pushed.
    fn take_tags(&self, id: RepositoryId) -> Vec<NewTag> {
        let mut all = self.tags.borrow_mut();
        let mut seen = BTreeSet::new();
        // Packages may share a tag, and an alias may have moved. The last to be written is in place.
        let own: Vec<_> = all.extract_if(.., |(of, _)| *of == id).map(|(_, tag)| tag).collect();
        let mut own: Vec<_> =
            own.into_iter().rev().filter(|tag| seen.insert(tag.name.clone())).collect();
        own.reverse();
        own
    }

    /// Reports the release tags of `batch` that the remote has on other commits.
    fn report_displaced(&self, repo: &RepoState<'_>, batch: &Batch<'_>, displaced: &[TagName]) {
        // The run that has had the lock since has recorded these versions, and this one fails anyway.
        if self.locks.loss().is_some() {
            return;
        }
        for (planned, _) in batch.versions() {
            let package = &self.workspace[planned.id];
            let tag = package.tags.render(&planned.next);
            if displaced.contains(&tag) {
                let remote = repo.remote.name;
                let error = format!("somebody has pushed {tag} to {remote} during the release");
                let (record, name) = (Record::MisplacedTag(tag), Some(package.name.clone()));
                let failure = RecordFailure { record, package: name, error };
                self.report_record_failure(Place::Package(&package.name), failure);
            }
        }
    }

    /// Reports a `record` in repository `id` that all of `batch` lacks.
    pub(super) fn report_gap(
        &self,
        id: RepositoryId,
        batch: &Batch<'_>,
        record: Record,
        ShellError(error): ShellError,
    ) {
        batch.versions().for_each(|(planned, _)| self.note_gap(planned, &record));
        let package = batch.published.first().filter(|_| self.workspace.fleet.is_some());
        let package = package.map(|planned| self.workspace[planned.id].name.clone());
        let place = Place::Repository(&self.workspace[id]);
        self.report_record_failure(place, RecordFailure { record, package, error });
    }
}

/// Whether the ledger of `repo` has all that this run has published there.
fn is_whole(repo: &RepoState<'_>) -> bool {
    repo.ledger.as_ref().is_some_and(Ledger::is_whole)
}
