//! The records of a release, in their order: changelog entries, the commit, tags, the push, a fleet's
//! checkpoint, and the releases on the forge.
//!
//! The versions that earlier runs have published come first, before anything new is. For the rest the
//! [`RecordPolicy`] says when. No record can fail a package: one that cannot be made is reported, and
//! the next is tried. An interrupt skips the hooks and nothing else.

mod batch;
mod failures;
mod forge;
mod pins;
mod push;
mod shared_tags;
mod snapshots;
mod versions;

use std::pin::pin;
use std::time::Duration;

use batch::Batch;
use failures::Failures;
use forge::{ForgeMemory, ForgeReleases};
use futures::future::{Either, select};
use pins::Pins;
use push::Pushes;
use shared_tags::SharedTags;
pub(super) use snapshots::HeadLock;
use snapshots::Snapshots;
use versions::VersionRecords;
pub(super) use versions::resolve_exported_commit;

use super::RefusalAt;
use super::checkout::SharedCheckout;
use super::context::ReleaseContext;
use super::policy::RecordPolicy;
use super::preparation::{Due, RepoState};
use super::progress::{MissingRecord, Progress};
use super::scripts::RunScripts;
use crate::model::outcome::{Record, RecordFailure, Stage};
use crate::model::workspace::{CommitMode, RunHook};
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::ports::ShellError;
use crate::runtime::event::{Event, Failure, LedgerEvent, Place, TaskEvent};
use crate::services::reconcile::Reconciler;
use crate::services::records::{RecordError, ReleaseCommit, changelog_of};

/// How long the records of one package may take once the run is interrupted.
const LAST_RECORDS: Duration = Duration::from_mins(5);

pub(super) struct Records<'a, 'l> {
    release: ReleaseContext<'a, 'l>,
    progress: &'a Progress<'a>,
    scripts: &'a RunScripts<'a, 'l>,
    reconciler: &'a Reconciler<'a>,
    failures: Failures<'a, 'l>,
    pushes: Pushes<'a, 'l>,
    shared_tags: SharedTags<'a, 'l>,
    snapshots: Snapshots<'a, 'l>,
    forge_memory: ForgeMemory,
}

impl<'a, 'l> Records<'a, 'l> {
    pub(super) fn new(
        release: ReleaseContext<'a, 'l>,
        progress: &'a Progress<'a>,
        scripts: &'a RunScripts<'a, 'l>,
        reconciler: &'a Reconciler<'a>,
    ) -> Self {
        Self {
            release,
            progress,
            scripts,
            reconciler,
            failures: Failures::new(release, progress),
            pushes: Pushes::new(release, scripts),
            shared_tags: SharedTags::new(release, progress),
            snapshots: Snapshots::new(release, progress),
            forge_memory: ForgeMemory::default(),
        }
    }

    /// Refuses to start if a repository that others build on has changed since it was planned.
    pub(super) async fn check_repositories(&self) -> Result<(), RefusalAt> {
        self.snapshots.check_all().await
    }

    /// Makes the records that earlier runs have left undone.
    pub(super) async fn record_settled(&self, repo: &RepoState<'_>) {
        Box::pin(self.forge().create_owed(repo)).await;
        let settled = &repo.settlement.due;
        for Due { entry, is_tagged_here, planned, .. } in settled {
            let place = Place::Package(&entry.package);
            self.release.context.emit(place, Event::Ledger(LedgerEvent::Settled(entry)));
            if !is_tagged_here {
                self.versions().write_changelog(place, planned, &planned.updates).await;
            }
        }
        // The tags come last, since they tell a later run in this checkout that all is done.
        for Due { entry, commit, planned, .. } in settled {
            self.versions()
                .write_tags(Place::Package(&entry.package), planned, Some(*commit))
                .await;
        }
        let batch = Batch { published: Vec::new(), settled };
        let unwritten: Vec<_> =
            settled.iter().filter(|it| !it.is_tagged_here).map(|it| &it.planned).collect();
        if self.release.workspace[repo.id].commit.mode.commits() {
            self.note_files(repo, Box::pin(self.checkout().write_published(&unwritten)).await);
        }
        Box::pin(self.record_batch(repo, &batch)).await;
    }

    /// Does what the records of `planned` need before it is published. The package keeps what this
    /// gives until those records are made.
    pub(super) async fn before_publication(
        &self,
        planned: &Planned,
    ) -> Result<Option<HeadLock>, Failure> {
        Box::pin(self.forge().check_rights(planned)).await?;
        Box::pin(self.forge().take_fingerprints(planned)).await;
        match self.release.policy {
            RecordPolicy::AtEnd => Ok(None),
            RecordPolicy::AfterEachPackage => {
                Box::pin(self.pins().before_publication(planned)).await
            }
        }
    }

    /// Records a version that has just been published, as far as that is due now.
    pub(super) async fn record_package(&self, planned: &Planned, updates: &[ProviderUpdate]) {
        let ReleaseContext { context, workspace, policy, .. } = self.release;
        if policy == RecordPolicy::AtEnd {
            self.record_without_commit(planned, updates).await;
            return;
        }
        let repo = self.release.repo_of(planned.id);
        self.progress[planned.id].clear_missing();
        let records = async {
            let published = self.record_without_commit(planned, updates).await;
            Box::pin(self.finish_files(repo, &published)).await;
            self.record_batch(repo, &Batch::of(published)).await;
        };
        let deadline = async {
            context.interrupt.raised().await;
            context.clock.sleep(LAST_RECORDS).await;
        };
        if let Either::Right(_) = select(Box::pin(records), pin!(deadline)).await {
            let tag = Record::Tag(workspace[planned.id].tags.render(&planned.next));
            let error = RecordError::Interrupted(LAST_RECORDS);
            self.failures.of_batch(repo.id, &Batch::of(vec![planned]), tag, &error);
        }
    }

    /// Records what is left of `repo` after the last task, however its other packages have ended.
    pub(super) async fn record_at_end(&self, repo: &RepoState<'_>) {
        let published = match self.release.policy {
            RecordPolicy::AtEnd => self.published_in(repo),
            RecordPolicy::AfterEachPackage => Vec::new(),
        };
        Box::pin(self.finish_files(repo, &published)).await;
        self.record_batch(repo, &Batch::of(published)).await;
    }

    /// Brings the manifests and lock files to what the commit of `published` is to hold.
    async fn finish_files(&self, repo: &RepoState<'_>, published: &[&Planned]) {
        self.write_last(repo, published).await;
        self.note_files(repo, self.checkout().withdraw(repo.id, published).await);
        Box::pin(self.versions().withdraw_changelogs(repo, published)).await;
    }

    /// Writes what a release writes into `repo` just before its commit.
    pub(super) async fn rehearse(&self, repo: &RepoState<'_>) {
        self.write_last(repo, &self.published_in(repo)).await;
    }

    pub(super) async fn write_changelog(
        &self,
        place: Place<'_>,
        planned: &Planned,
        updates: &[ProviderUpdate],
    ) {
        self.versions().write_changelog(place, planned, updates).await;
    }

    fn published_in(&self, repo: &RepoState<'_>) -> Vec<&'a Planned> {
        let ReleaseContext { workspace, plan, .. } = self.release;
        let own = plan.releasing().filter(|it| workspace[it.id].repository == repo.id);
        own.filter(|it| self.progress[it.id].is_published()).collect()
    }

    /// Writes the files of `published` that could not be written before the builds.
    async fn write_last(&self, repo: &RepoState<'_>, published: &[&Planned]) {
        let workspace = self.release.workspace;
        let is_last = |it: &&Planned| {
            workspace[it.id].auto_version.as_ref().is_some_and(|it| it.is_written_last)
        };
        if workspace[repo.id].commit.tags_its_files() {
            let last: Vec<_> = published.iter().copied().filter(is_last).collect();
            self.note_files(repo, self.checkout().write_published(&last).await);
        }
    }

    fn note_files(&self, repo: &RepoState<'_>, written: Result<(), Failure>) {
        if let Err(Failure { error, .. }) = written {
            let place = Place::Repository(&self.release.workspace[repo.id]);
            self.failures.report(place, None, Record::Manifests, &error);
        }
    }

    pub(super) fn checkout(&self) -> SharedCheckout<'a, 'l> {
        let Self { release, progress, scripts, reconciler, .. } = *self;
        SharedCheckout { release, progress, scripts, reconciler }
    }

    /// Reports that the publish commands of `planned` have succeeded, and their exports are lost.
    pub(super) fn report_lost_exports(&self, place: Place<'_>, planned: &Planned, error: &str) {
        self.failures.report(place, Some(planned), Record::Exports, &error);
    }

    /// Gives every record that is missing, shared tags that lack packages included.
    pub(super) fn finish(&self) -> Vec<RecordFailure> {
        if !self.release.is_rehearsal {
            self.shared_tags.report_incomplete(&self.failures);
        }
        self.failures.take()
    }

    /// Makes the records that need no commit, and gives the packages whose tags are due with this one.
    async fn record_without_commit<'p>(
        &'p self,
        planned: &'p Planned,
        updates: &[ProviderUpdate],
    ) -> Vec<&'p Planned> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let repo = self.release.repo_of(planned.id);
        let mode = workspace[repo.id].commit.mode;
        let place_of = |it: &'p Planned| Place::Task {
            package: &workspace[it.id].name,
            stage: Stage::Publish,
            version: &it.next,
        };
        self.versions().write_changelog(place_of(planned), planned, updates).await;
        self.progress[planned.id].ready_to_tag();
        let ready = self.shared_tags.ready_with(planned);
        let tag = workspace[planned.id].tags.render(&planned.next);
        if mode.tags_the_commit() {
            context.emit(place_of(planned), Event::Task(TaskEvent::PublishedUntagged(&tag)));
            return ready;
        }
        // A tag that is pushed alone must not bring along a commit that a script has made.
        let source = repo.source.filter(|_| mode.pushes());
        if !self.forge().comes_after_push(repo.id) {
            for member in self.shared_tags.whole_with(planned) {
                self.forge().create(place_of(member), member, None).await;
            }
        }
        for member in &ready {
            self.versions().write_tags(place_of(member), member, source).await;
        }
        context.emit(place_of(planned), Event::Task(TaskEvent::Published(&tag)));
        ready
    }

    /// Commits, tags and pushes `batch`, and makes the records that come after that.
    async fn record_batch(&self, repo: &RepoState<'_>, batch: &Batch<'_>) {
        if batch.versions().next().is_none() {
            return;
        }
        let (workspace, id) = (self.release.workspace, repo.id);
        let mode = workspace[id].commit.mode;
        let place_of = |planned: &Planned| Place::Package(&workspace[planned.id].name);
        let missing =
            || batch.versions().filter_map(|(it, _)| self.progress[it.id].missing_record()).max();
        let lacks_tag = || missing() == Some(MissingRecord::Tag);

        if mode.commits() {
            self.scripts.notify(RunHook::BeforeCommit, id).await;
            match self.commit(repo, batch).await {
                Ok(()) => self.scripts.notify(RunHook::AfterCommit, id).await,
                // A pushed tag would take the version out of the ledger, and no run would commit it.
                Err(error)
                    if mode == CommitMode::CommitAndPush && repo.ledger_takes_all().await =>
                {
                    self.pushes.discard_tags(id);
                    Box::pin(self.forge().remember(repo, batch)).await;
                    let tags =
                        batch.versions().map(|(it, _)| workspace[it.id].tags.render(&it.next));
                    return self.failures.of_batch(
                        id,
                        batch,
                        Record::CommitAndTags(tags.collect()),
                        &error,
                    );
                }
                Err(error) => self.failures.of_batch(id, batch, Record::Commit, &error),
            }
            if mode.tags_the_commit() && !lacks_tag() {
                for planned in batch.published.iter().filter(|it| self.shared_tags.may_tag(it)) {
                    self.versions().write_tags(place_of(planned), planned, None).await;
                }
            }
            self.scripts.notify(RunHook::PostCommit, id).await;
        }
        Box::pin(self.forge().remember(repo, batch)).await;
        let mut unpushed = Vec::new();
        if mode.pushes() && !lacks_tag() {
            unpushed = self.pushes.push_batch(repo, batch, &self.failures).await;
        }
        if workspace.control().is_some() && missing().is_none() {
            Box::pin(self.pins().checkpoint(repo, batch, &self.failures)).await;
        }
        for (planned, due) in batch.versions() {
            // A forge would make the tag that it lacks.
            let is_due = match due {
                Some(due) => !unpushed.contains(&due.tag),
                // A tag that was written without some of its packages gets a draft.
                None => {
                    self.shared_tags.may_tag(planned)
                        && (self.forge().comes_after_push(id)
                            || !self.shared_tags.is_whole(planned))
                }
            };
            if is_due && !lacks_tag() {
                self.forge().create(place_of(planned), planned, due).await;
            }
        }
    }

    async fn commit(&self, repo: &RepoState<'_>, batch: &Batch<'_>) -> Result<(), ShellError> {
        let ReleaseContext { context, workspace, plan, policy, .. } = self.release;
        let published = batch.published.iter().map(|planned| planned.id);
        // What a script has committed is what other repositories will pin.
        let has_own_commit = |id| self.progress.exported_commit(id).is_some();
        if policy == RecordPolicy::AfterEachPackage && published.clone().any(has_own_commit) {
            return Ok(());
        }
        let due = plan.releasing().map(|planned| planned.id);
        // The folder of a settled package may hold what a later version has left as it failed.
        let settled = batch.settled.iter().map(|it| it.planned.id);
        let settled = settled.filter(|id| due.clone().all(|due| due != *id));
        let commit = ReleaseCommit {
            context: context.for_git(),
            workspace,
            reconciler: self.reconciler,
            place: Place::Repository(&workspace[repo.id]),
            repository: repo.id,
            packages: published.chain(settled.clone()).collect(),
            settled: settled.collect(),
            changelogs: batch
                .versions()
                .filter_map(|(it, _)| changelog_of(workspace, it))
                .collect(),
            unpublished: due.filter(|id| !self.progress[*id].is_published()).collect(),
            is_in_release: true,
        };
        let message = batch.commit_message(workspace, repo.id, self.progress);
        let made = context.step(Box::pin(commit.make(&message))).await?;
        self.snapshots.advance(repo.id, made);
        Ok(())
    }

    fn versions(&self) -> VersionRecords<'_, 'l> {
        let Self { release, progress, failures, pushes, .. } = self;
        VersionRecords { release: *release, progress, failures, pushes }
    }

    fn forge(&self) -> ForgeReleases<'_, 'l> {
        let Self { release, progress, failures, shared_tags, forge_memory: memory, .. } = self;
        ForgeReleases { release: *release, progress, failures, shared_tags, memory }
    }

    fn pins(&self) -> Pins<'_, 'l> {
        let Self { release, progress, scripts, snapshots, pushes, .. } = self;
        Pins { release: *release, progress, scripts, snapshots, pushes }
    }
}
