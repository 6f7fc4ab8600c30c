//! The release commit: which packages it is for, and what its message says.

use super::engine::Engine;
use super::finalize::Batch;
use super::repo_state::RepoState;
use super::settlement::Due;
use crate::model::checkpoint::inclusion;
use crate::runtime::event::Place;
use crate::services::records::{ReleaseCommit, changelog_of, commit_message};

use crate::model::workspace::RepositoryId;
use crate::ports::ShellError;

impl Engine<'_, '_> {
    pub(super) async fn commit(
        &self,
        repo: &RepoState<'_>,
        batch: &Batch<'_>,
    ) -> Result<(), ShellError> {
        let (repository, published) = (&self.workspace[repo.id], &batch.published);
        // What a script has committed is what others will pin.
        if repo.snapshot.is_some() && published.iter().any(|it| self.pin(it).is_some()) {
            return Ok(());
        }
        let is_due = |id| self.plan.releasing().any(|planned| planned.id == id);
        // The folder of a settled package may hold what a later version has left as it failed.
        let settled = batch.settled.iter().map(|due| due.planned.id).filter(|id| !is_due(*id));
        let unpublished = self.plan.releasing().map(|planned| planned.id);
        let commit = ReleaseCommit {
            context: self.context.for_git(),
            workspace: self.workspace,
            reconciler: &self.reconciler,
            place: Place::Repository(repository),
            repository: repo.id,
            packages: published.iter().map(|planned| planned.id).chain(settled.clone()).collect(),
            settled: settled.collect(),
            changelogs: (batch.versions())
                .filter_map(|(planned, _)| changelog_of(self.workspace, planned))
                .collect(),
            unpublished: unpublished.filter(|id| !self.progress[*id].is_published()).collect(),
            is_in_release: true,
        };
        let message = self.commit_message(repo.id, batch);
        let commit = self.context.step(Box::pin(commit.make(&message))).await?;
        repo.snapshot.iter().for_each(|snapshot| snapshot.advance(commit));
        Ok(())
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
