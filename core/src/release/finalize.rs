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
use crate::checkpoint::inclusion;
use crate::context::Context;
use crate::event::{Event, Place, RecordEvent};
use crate::ledger::Ledger;
use crate::name::{PackageName, RepoPath, TagName};
use crate::object_id::ObjectId;
use crate::outcome::{Critical, Record};
use crate::plan::Planned;
use crate::ports::{NewTag, ShellError};
use crate::workspace::{Repository, RepositoryId, RunHook};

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

    async fn commit(&self, footing: &Footing<'_>, batch: &Batch<'_>) -> Result<(), ShellError> {
        let (repository, published) = (&self.workspace[footing.id], &batch.published);
        // What a script has committed is what others will pin.
        if footing.snapshot.is_some() && published.iter().any(|it| self.pin(it).is_some()) {
            return Ok(());
        }
        let folders = published.iter().map(|planned| self.workspace[planned.id].dir.clone());
        let paths: Vec<_> = folders.chain(self.settled_paths(batch)).collect();
        let (place, message) =
            (Place::Repository(repository), self.commit_message(footing.id, batch));
        let commit = release_commit(self.context, place, repository, &paths, &message).await?;
        footing.snapshot.iter().for_each(|snapshot| snapshot.advance(commit));
        Ok(())
    }

    /// What is committed of the packages that earlier runs have published.
    fn settled_paths(&self, batch: &Batch<'_>) -> Vec<RepoPath> {
        let paths = batch.settled.iter().map(|due| {
            let package = &self.workspace[due.planned.id];
            // Its folder may then hold what a later version has left as it failed.
            let is_released_again =
                self.plan.releasing().any(|planned| planned.id == due.planned.id);
            if is_released_again {
                package.dir.join(&package.changelog.file)
            } else {
                package.dir.clone()
            }
        });
        paths.collect()
    }

    /// The message that names `batch` in repository `id`.
    pub(super) fn commit_message(&self, id: RepositoryId, batch: &Batch<'_>) -> String {
        let Batch { published, settled } = batch;
        // A pinned package's tag goes on another commit, so this one is not its release.
        let unpinned: Vec<_> =
            published.iter().copied().filter(|planned| self.pin(planned).is_none()).collect();
        let own = if unpinned.is_empty() { published } else { &unpinned }.iter().map(|planned| {
            let package = &self.workspace[planned.id];
            (package.tags.render(&planned.next), package.name.clone())
        });
        let releases = settled.iter().map(|due| (due.tag.clone(), due.entry.package.clone()));
        let message =
            commit_message(&self.workspace[id].commit.message_format, releases.chain(own));
        let inclusions = settled.iter().flat_map(|Due { entry, tag, .. }| {
            let line = |(other, at)| format!("{}{at}", inclusion(&entry.package, tag, other));
            entry.includes.iter().map(line).collect::<Vec<_>>()
        });
        match inclusions.collect::<Vec<_>>().join("\n") {
            lines if lines.is_empty() => message,
            lines => format!("{message}\n\n{lines}"),
        }
    }
}

/// Commits what has changed in `paths` and in those of `commit.include`, if anything has.
pub(crate) async fn release_commit(
    context: Context<'_>,
    place: Place<'_>,
    repository: &Repository,
    paths: &[RepoPath],
    message: &str,
) -> Result<Option<ObjectId>, ShellError> {
    let include = &repository.commit.include;
    let paths: Vec<_> =
        paths.iter().map(|it| repository.local(it)).chain(include.clone()).collect();
    let committed = context.step(context.shell.commit(repository, &paths, message)).await?;
    for path in committed.missing.iter().filter(|path| include.contains(path)) {
        context.emit(place, Event::Record(RecordEvent::IncludeMissing(path)));
    }
    if committed.commit.is_some() {
        context.emit(place, Event::Record(RecordEvent::Committed(message)));
    }
    Ok(committed.commit)
}

/// Fills `format` with the tags and the packages of `releases`.
pub(crate) fn commit_message(
    format: &str,
    releases: impl Iterator<Item = (TagName, PackageName)>,
) -> String {
    let (mut tags, packages): (Vec<_>, Vec<_>) = releases.unzip();
    // Packages that share a version may share its tag.
    let mut seen = BTreeSet::new();
    tags.retain(|tag| seen.insert(tag.clone()));
    // Split first, so that a name is never searched for a placeholder.
    let packages = packages.join(", ");
    let pieces: Vec<_> =
        format.split("{tags}").map(|piece| piece.replace("{packages}", &packages)).collect();
    pieces.join(&tags.join(", "))
}
