//! The forge release of a package that this run has published, or settles.

use super::failures::Failures;
use super::versions::resolve_exported_commit;
use crate::base::ObjectId;
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::policy::RecordPolicy;
use crate::commands::release::preparation::Due;
use crate::commands::release::progress::Progress;
use crate::model::outcome::{ForgeError, Record};
use crate::model::workspace::{CommitMode, RepositoryId};
use crate::planning::plan::Planned;
use crate::ports::ShellError;
use crate::runtime::event::Place;
use crate::runtime::script::Exports;
use crate::services::forge::{ForgeRelease, Target};
use crate::services::records::RecordError;

pub(super) struct ForgeReleases<'a, 'l> {
    pub(super) release: ReleaseContext<'a, 'l>,
    pub(super) progress: &'a Progress<'a>,
    pub(super) failures: &'a Failures<'a, 'l>,
}

impl ForgeReleases<'_, '_> {
    /// Whether those of repository `id` come after its push. Otherwise they come before the tag.
    pub(super) fn comes_after_push(&self, id: RepositoryId) -> bool {
        self.release.policy == RecordPolicy::AfterEachPackage
            || self.release.workspace[id].commit.mode != CommitMode::TagOnly
    }

    /// Makes the release of `planned`, which is `due` if an earlier run has published it.
    pub(super) async fn create(&self, place: Place<'_>, planned: &Planned, due: Option<&Due>) {
        let context = self.release.context;
        let package = &self.release.workspace[planned.id];
        if !package.forge.enabled || Target::resolve(&package.forge, context.environment).is_err() {
            return;
        }
        let record = Record::Forge { is_deferred: self.comes_after_push(package.repository) };
        let report = |error: &dyn std::fmt::Display| {
            self.failures.report(place, Some(planned), record.clone(), error)
        };
        // A panic here must not cost the package its tag.
        match context.catch_panic(Box::pin(self.try_create(place, planned, due))).await {
            Ok(Ok(errors)) => errors.iter().for_each(|error| report(error)),
            Ok(Err(error)) => report(&error),
            Err(panic) => report(&panic),
        }
    }

    async fn try_create(
        &self,
        place: Place<'_>,
        planned: &Planned,
        due: Option<&Due>,
    ) -> Result<Vec<ForgeError>, RecordError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let id = workspace[planned.id].repository;
        let given = match due {
            Some(due) => Some(due.commit),
            None => resolve_exported_commit(self.release, self.progress, planned.id).await?,
        };
        let commit = match given {
            None if self.comes_after_push(id) => self.tagged_commit(planned).await?,
            given => given,
        };
        // The forge refuses a commit that it does not have.
        let is_on_forge = given.is_some() || workspace[id].commit.mode.pushes();
        let commitish = commit.filter(|_| is_on_forge).map(|commit| commit.to_string());
        let (exports, updates) = match due {
            // The exports of a settled version are gone with its run, and so are its assets.
            Some(_) => (Exports::default(), planned.updates.clone()),
            None => (
                self.progress[planned.id].exports.borrow().clone(),
                self.progress.live_updates(planned),
            ),
        };
        let release = ForgeRelease {
            context: context.for_http(),
            place,
            workspace,
            planned,
            updates: &updates,
            assets: exports.forge_assets().or(due.filter(|due| due.entry.forge).map(|_| "")),
            outputs: &exports.variables(),
            commit,
            commitish: commitish.as_deref(),
        };
        Ok(release.record().await)
    }

    /// The commit of the release tag. HEAD stands in only for a missing tag, as hooks may move it.
    async fn tagged_commit(&self, planned: &Planned) -> Result<Option<ObjectId>, ShellError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let repository = &workspace[workspace[planned.id].repository];
        let tag = workspace[planned.id].tags.render(&planned.next).to_ref();
        match context.step(context.shell.resolve(repository, tag.as_str())).await? {
            None => Ok(context.step(context.shell.head(repository)).await?.commit),
            tagged => Ok(tagged),
        }
    }
}
