//! The forge release of a package that this run has published, or settles.

use super::engine::Engine;
use super::settlement::Due;
use crate::base::object_id::ObjectId;
use crate::model::outcome::{ForgeError, Record, RecordFailure};
use crate::model::workspace::{CommitMode, RepositoryId};
use crate::planning::plan::Planned;
use crate::ports::ShellError;
use crate::runtime::event::Place;
use crate::runtime::script::Exports;
use crate::services::forge::{ForgeRelease, Target};

impl Engine<'_, '_> {
    /// Whether forge releases come after the push. Otherwise they come before the tag.
    pub(super) fn defers_forge(&self, repository: RepositoryId) -> bool {
        self.workspace.fleet.is_some()
            || self.workspace[repository].commit.mode != CommitMode::TagOnly
    }

    pub(super) async fn release_on_forge(
        &self,
        place: Place<'_>,
        planned: &Planned,
        due: Option<&Due>,
    ) {
        let (context, package) = (self.context, &self.workspace[planned.id]);
        if !package.forge.enabled || Target::resolve(&package.forge, context.environment).is_err() {
            return;
        }
        // A panic here must not cost the package its tag.
        let errors = match context.catch_panic(Box::pin(self.try_forge(place, planned, due))).await
        {
            Ok(Ok(errors)) => errors,
            Ok(Err(error)) => vec![ForgeError(error.0)],
            Err(panic) => vec![ForgeError(panic.to_string())],
        };
        let is_deferred = self.defers_forge(package.repository);
        for ForgeError(error) in errors {
            let (record, package) = (Record::Forge { is_deferred }, Some(package.name.clone()));
            self.report_record_failure(place, RecordFailure { record, package, error });
        }
    }

    async fn try_forge(
        &self,
        place: Place<'_>,
        planned: &Planned,
        due: Option<&Due>,
    ) -> Result<Vec<ForgeError>, ShellError> {
        let repository = self.workspace[planned.id].repository;
        let mode = self.workspace[repository].commit.mode;
        let pin = match due {
            Some(due) => Some(due.commit),
            None => self.pinned_commit(planned).await?,
        };
        let commit = match pin {
            None if self.defers_forge(repository) => self.release_commit(planned).await?,
            pin => pin,
        };
        // The forge refuses a commit that it does not have.
        let commitish = commit.filter(|_| pin.is_some() || mode.pushes());
        let (commitish, exports) = (
            commitish.map(|id| id.to_string()),
            // Those of a settled version are gone with its run, and so are its assets.
            due.map_or_else(
                || self.progress[planned.id].exports.borrow().clone(),
                |_| Exports::default(),
            ),
        );
        let release = ForgeRelease {
            context: self.context.for_http(),
            place,
            workspace: self.workspace,
            planned,
            updates: &due
                .map_or_else(|| self.progress.live_updates(planned), |_| planned.updates.clone()),
            assets: exports.forge_assets().or(due.filter(|due| due.entry.forge).map(|_| "")),
            outputs: &exports.variables(),
            commit,
            commitish: commitish.as_deref(),
        };
        Ok(release.record().await)
    }

    /// The commit of the release tag. HEAD stands in only for a missing tag, as hooks may move it.
    async fn release_commit(&self, planned: &Planned) -> Result<Option<ObjectId>, ShellError> {
        let (context, package) = (self.context, &self.workspace[planned.id]);
        let repository = &self.workspace[package.repository];
        let tag = package.tags.render(&planned.next).to_ref();
        match context.step(context.shell.resolve(repository, tag.as_str())).await? {
            None => Ok(context.step(context.shell.head(repository)).await?.commit),
            tagged => Ok(tagged),
        }
    }
}
