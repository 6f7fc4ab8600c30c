//! The records of one published version: its changelog entry, its tag and its aliases.

use super::failures::Failures;
use super::push::Pushes;
use crate::base::ObjectId;
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::preparation::RepoState;
use crate::commands::release::progress::Progress;
use crate::model::outcome::Record;
use crate::model::workspace::PackageId;
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::runtime::event::Place;
use crate::services::records::{MayReplace, RecordError, Recorder, changelog_of};

pub(super) struct VersionRecords<'a, 'l> {
    pub(super) release: ReleaseContext<'a, 'l>,
    pub(super) progress: &'a Progress<'a>,
    pub(super) failures: &'a Failures<'a, 'l>,
    pub(super) pushes: &'a Pushes<'a, 'l>,
}

impl VersionRecords<'_, '_> {
    pub(super) async fn write_changelog(
        &self,
        place: Place<'_>,
        planned: &Planned,
        updates: &[ProviderUpdate],
    ) {
        // The merged proposal has brought the entry.
        let ReleaseContext { workspace, is_rehearsal, .. } = self.release;
        if workspace.is_reviewed() && !is_rehearsal {
            return;
        }
        let outputs = self.progress[planned.id].exports.borrow().variables();
        if let Err(error) = self.recorder(place, planned).write_changelog(updates, outputs).await {
            self.failures.of_package(place, planned, Record::Changelog, &error);
        }
    }

    /// Takes out of the changelogs of `published` what `dispat changelog` has written there for
    /// packages that have failed since. Once committed, it would pass for their entry.
    pub(super) async fn withdraw_changelogs(&self, repo: &RepoState<'_>, published: &[&Planned]) {
        let ReleaseContext { context, workspace, plan, .. } = self.release;
        let files: Vec<_> = published.iter().filter_map(|it| changelog_of(workspace, it)).collect();
        let (out, mut failed): (Vec<_>, Vec<_>) =
            plan.releasing().partition(|it| self.progress[it.id].is_published());
        failed.retain(|it| {
            self.progress[it.id].status().is_some()
                && changelog_of(workspace, it).is_some_and(|file| files.contains(&file))
        });
        if failed.is_empty() {
            return;
        }
        let repository = &workspace[repo.id];
        // The commit asks for the changes too, and reports it if they cannot be read.
        let changes = context.step(context.shell.changes(repository)).await.unwrap_or_default();
        for planned in failed {
            let package = &workspace[planned.id];
            let file = repository.local(&package.changelog_path());
            let change = changes.iter().find(|it| it.path == file && it.is_dispats());
            let place = Place::Package(&package.name);
            if change.is_some_and(|it| it.packages().any(|name| *name == package.name))
                && let Err(error) = self.recorder(place, planned).withdraw_changelog(&out).await
            {
                self.failures.report(place, None, Record::Changelog, &error);
            }
        }
    }

    /// Writes the release tag and then the aliases: on the commit that a script has exported, else on
    /// `commit`, else on `HEAD`.
    pub(super) async fn write_tags(
        &self,
        place: Place<'_>,
        planned: &Planned,
        commit: Option<ObjectId>,
    ) {
        let ReleaseContext { workspace, locks, repos, .. } = self.release;
        let name = workspace[planned.id].tags.render(&planned.next);
        let repo = self.release.repo_of(planned.id);
        // A tag in the way may be that of a run which has had the lock since, or whose work this settles.
        let has_lock = locks.loss().is_none();
        let may_replace = MayReplace {
            release_tag: has_lock && !repos.iter().any(RepoState::has_records_due),
            aliases: has_lock,
        };
        let elsewhere: Vec<_> = repo.state.iter().flat_map(|it| it.unknown_tags.keys()).collect();
        let recorder = self.recorder(place, planned);
        let written = match resolve_exported_commit(self.release, self.progress, planned.id).await {
            Ok(exported) => {
                recorder.write_tags(&name, exported.or(commit), may_replace, &elsewhere).await
            }
            Err(error) => Err(error),
        };
        match written {
            Ok(tags) => self.pushes.add_tags(repo.id, tags),
            Err(error) => self.failures.of_package(place, planned, error.record_of(name), &error),
        }
    }

    fn recorder<'r>(&'r self, place: Place<'r>, planned: &'r Planned) -> Recorder<'r> {
        let ReleaseContext { context, workspace, .. } = self.release;
        Recorder { context: context.for_git(), workspace, place, planned }
    }
}

/// The commit that a script of the package has asked to have tagged, if one has.
pub(crate) async fn resolve_exported_commit(
    ReleaseContext { context, workspace, .. }: ReleaseContext<'_, '_>,
    progress: &Progress<'_>,
    id: PackageId,
) -> Result<Option<ObjectId>, RecordError> {
    let Some(exported) = progress.exported_commit(id) else { return Ok(None) };
    let repository = &workspace[workspace[id].repository];
    match context.step(context.shell.resolve(repository, &exported)).await? {
        Some(commit) => Ok(Some(commit)),
        None => Err(RecordError::NoSuchCommit(exported)),
    }
}
