//! The closing records: one commit, its tags, and the push.
//!
//! A lone repository makes them once, for whatever was published by this run or by one that it
//! settles, however the other packages ended. A fleet makes them after each package, since consumers
//! in other repositories build on them. An interrupt skips the hooks and nothing else.

use std::collections::BTreeSet;

use super::engine::Engine;
use super::footing::Footing;
use super::progress::Gap;
use super::settle::Due;
use crate::event::Place;
use crate::ledger::Ledger;
use crate::outcome::{Critical, Record};
use crate::plan::Planned;
use crate::ports::{NewTag, ShellError};
use crate::workspace::{RepositoryId, RunHook};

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
    pub(super) async fn finalize(&self, footing: &Footing<'_>, batch: &Batch<'_>) {
        let (id, settings) = (footing.id, &self.workspace[footing.id].commit);
        if batch.versions().next().is_none() {
            return;
        }
        // Only a fleet has gaps. A lone repository goes on to record what it can.
        let gap = || batch.versions().map(|(it, _)| self.progress[it.id].gap.get()).max();
        if settings.mode.commits() {
            self.notify(RunHook::BeforeCommit, id).await;
            match self.commit(footing, batch).await {
                Ok(()) => self.notify(RunHook::AfterCommit, id).await,
                Err(error) => self.report_gap(id, batch, Record::Commit, error),
            }
            if settings.mode.tags_the_commit() && gap() != Some(Gap::Tag) {
                for planned in &batch.published {
                    let place = Place::Package(&self.workspace[planned.id].name);
                    self.write_tags(place, planned, None).await;
                }
            }
            self.notify(RunHook::PostCommit, id).await;
        }
        if settings.mode.pushes() && gap() != Some(Gap::Tag) {
            self.push_tags(footing, batch).await;
        }
        if self.workspace.control().is_some() && gap() == Some(Gap::None) {
            Box::pin(self.checkpoint(footing, batch)).await;
        }
        for (planned, due) in batch.versions() {
            if (due.is_some() || self.defers_forge(id)) && gap() != Some(Gap::Tag) {
                let place = Place::Package(&self.workspace[planned.id].name);
                self.release_on_forge(place, planned, due).await;
            }
        }
    }

    /// Pushes the tags that are still owed to the remote, and the branch under them.
    async fn push_tags(&self, footing: &Footing<'_>, batch: &Batch<'_>) {
        let (id, mut seen) = (footing.id, BTreeSet::new());
        // Packages that share a version may share its tag, too.
        let tags: Vec<_> = (self.tags.borrow().iter())
            .filter(|(of, tag)| *of == id && seen.insert(tag.name.clone()))
            .map(|(_, tag)| NewTag { force: self.may_replace(tag.force), ..tag.clone() })
            .collect();
        let record = Record::Push {
            remote: self.workspace[id].commit.remote.clone(),
            tags: tags.iter().map(|tag| tag.name.clone()).collect(),
            is_in_ledger: footing.ledger.as_ref().is_some_and(Ledger::is_whole),
        };
        match self.push(footing, tags).await {
            Ok(()) => self.tags.borrow_mut().retain(|(of, _)| *of != id),
            Err(error) => self.report_gap(id, batch, record, error),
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
        self.report_critical(place, Critical { record, package, error });
    }
}
