//! The release commit: which files it holds, and what its message says.

use std::collections::BTreeSet;

use super::engine::Engine;
use super::finalize::Batch;
use super::footing::Footing;
use super::settlement::Due;
use crate::checkpoint::inclusion;
use crate::context::Context;
use crate::event::{Event, Place, RecordEvent};
use crate::name::{PackageName, RepoPath, TagName};
use crate::object_id::ObjectId;
use crate::ports::ShellError;
use crate::workspace::{Repository, RepositoryId};

impl Engine<'_, '_> {
    pub(super) async fn commit(
        &self,
        footing: &Footing<'_>,
        batch: &Batch<'_>,
    ) -> Result<(), ShellError> {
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
