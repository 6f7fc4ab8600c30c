//! Moving the pins of a fleet as its packages are released.
//!
//! A control repository pins a source after each release, in a checkpoint. Peers pin each other before
//! a release, along the links to all that it has read. Either way a pin is pushed only once the
//! remote that it points into has the commit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::batch::Batch;
use super::failures::Failures;
use super::push::Pushes;
use super::snapshots::{HeadLock, Snapshots};
use super::versions::resolve_exported_commit;
use crate::base::{ObjectId, RefName, RepoPath};
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::preparation::{RepoState, lacks_branch};
use crate::commands::release::progress::Progress;
use crate::commands::release::scripts::RunScripts;
use crate::model::outcome::Record;
use crate::model::workspace::{CommitMode, Hop, RepositoryId, RunHook};
use crate::planning::plan::Planned;
use crate::ports::{Listed, MAILBOX_PREFIX};
use crate::runtime::event::{Event, Failure, FailureKind, Place, RecordEvent};
use crate::runtime::refusal::FleetError;
use crate::services::records::{PushMode, RecordError, changelog_of};

/// How many branches of a remote are searched for a commit.
const MOST_BRANCHES: usize = 32;

pub(super) struct Pins<'a, 'l> {
    pub(super) release: ReleaseContext<'a, 'l>,
    pub(super) progress: &'a Progress<'a>,
    pub(super) scripts: &'a RunScripts<'a, 'l>,
    pub(super) snapshots: &'a Snapshots<'a, 'l>,
    pub(super) pushes: &'a Pushes<'a, 'l>,
}

fn failure<E: std::fmt::Display>(kind: FailureKind) -> impl Fn(E) -> Failure {
    move |error| Failure::new(kind, &error)
}

impl Pins<'_, '_> {
    /// All that a fleet does before a publication. Its repository is then the package's alone.
    pub(super) async fn before_publication(
        &self,
        planned: &Planned,
    ) -> Result<Option<HeadLock>, Failure> {
        let workspace = self.release.workspace;
        let owner = workspace[planned.id].repository;
        self.check_branches(planned).await.map_err(failure(FailureKind::NoBranch))?;
        self.snapshots
            .check_sources(planned.id)
            .await
            .map_err(failure(FailureKind::RepositoryChanged))?;
        if workspace.control().is_none() && workspace[owner].commit.mode.commits() {
            self.pin_peers(planned).await?;
        }
        self.snapshots.lock_head(owner).await.map_err(failure(FailureKind::RepositoryChanged))
    }

    /// Fails if `planned` will have a commit to push, in a repository that has no branch for it.
    async fn check_branches(&self, planned: &Planned) -> Result<(), FleetError> {
        let ReleaseContext { context, workspace, repos, .. } = self.release;
        let package = &workspace[planned.id];
        let repository = &workspace[package.repository];
        let is_detached = |id: &RepositoryId| lacks_branch(&workspace[*id], &repos[id.0].head);
        let mut written = [package.repository].into_iter().chain(workspace.control());
        let Some(detached) = written.find(is_detached) else { return Ok(()) };
        let paths = [&[repository.local(&package.dir)], &repository.commit.include[..]].concat();
        let changes = context.step(context.shell.local_changes(repository, &paths)).await?;
        let has_content = changelog_of(workspace, planned).is_some() || !changes.is_empty();
        let commits = repository.commit.mode.commits() && has_content;
        if commits || self.progress.exported_commit(planned.id).is_some() {
            return Err(FleetError::NoBranch(workspace[detached].name.clone()));
        }
        Ok(())
    }

    /// Has each peer on the way to what `planned` has read pin the next, the farthest first.
    async fn pin_peers(&self, planned: &Planned) -> Result<(), Failure> {
        let ReleaseContext { workspace, repos, .. } = self.release;
        let not_pinned = failure(FailureKind::PeerPin);
        let mut peers = BTreeMap::<_, BTreeSet<_>>::new();
        for other in workspace.repositories_read_by(planned.id) {
            let Some(route) = workspace.route(workspace[planned.id].repository, other) else {
                return Err(not_pinned(FleetError::NoLink(workspace[other].name.clone())));
            };
            for (distance, hop) in route.into_iter().enumerate() {
                peers.entry((Reverse(distance), hop.from)).or_default().insert(hop);
            }
        }
        if let Some((_, id)) = peers.keys().find(|(_, id)| !workspace[*id].commit.mode.commits()) {
            return Err(not_pinned(FleetError::CommitsDisabled(workspace[*id].name.clone())));
        }
        for ((_, id), hops) in peers {
            let pins = self.moved_pins(id, hops).await.map_err(&not_pinned)?;
            if pins.is_empty() {
                continue;
            }
            if lacks_branch(&workspace[id], &repos[id.0].head) {
                return Err(Failure::new(
                    FailureKind::NoBranch,
                    &FleetError::NoBranch(workspace[id].name.clone()),
                ));
            }
            let _lock = self.snapshots.lock_head(id).await.map_err(&not_pinned)?;
            self.snapshots.check(id).await.map_err(failure(FailureKind::RepositoryChanged))?;
            let message = Batch::of(vec![planned]).commit_message(workspace, id, self.progress);
            self.commit_pins(id, &pins, &message).await.map_err(failure(FailureKind::PeerPin))?;
        }
        Ok(())
    }

    /// The pins of `id` that are not at the heads which `hops` lead to, and those heads.
    async fn moved_pins(
        &self,
        id: RepositoryId,
        hops: BTreeSet<Hop<'_>>,
    ) -> Result<Vec<(RepoPath, ObjectId)>, FleetError> {
        let mut pins = Vec::new();
        for Hop { to, path, .. } in hops {
            let _lock = self.snapshots.lock_head(to).await?;
            let Some(head) = self.snapshots.head(to) else { continue };
            if self.pinned(id, path).await? != Some(head) {
                if self.release.workspace[id].commit.mode == CommitMode::CommitAndPush {
                    self.check_pushed(&self.release.repos[to.0], head).await?;
                }
                pins.push((path.clone(), head));
            }
        }
        Ok(pins)
    }

    /// Pins in the control repository what `batch` has left in `source`.
    pub(super) async fn checkpoint(
        &self,
        source: &RepoState<'_>,
        batch: &Batch<'_>,
        failures: &Failures<'_, '_>,
    ) {
        let workspace = self.release.workspace;
        let (control, path) = (workspace.entry_id(), &workspace[source.id].path);
        // A settled tag is on the source that was built, and its changelog entry comes after that.
        let exported = match batch.published.first() {
            Some(it) => {
                resolve_exported_commit(self.release, self.progress, it.id).await.ok().flatten()
            }
            None => None,
        };
        let Some(revision) = exported.or(self.snapshots.head(source.id)) else { return };
        if source.id == control || !workspace[control].commit.mode.commits() {
            return;
        }
        let message = batch.commit_message(workspace, control, self.progress);
        let made = async {
            let _lock = self.snapshots.await_head(control).await;
            if self.pinned(control, path).await? == Some(revision) {
                return Ok(());
            }
            self.snapshots.check(control).await?;
            if workspace[control].commit.mode == CommitMode::CommitAndPush {
                self.check_tagged(source, batch, revision).await?;
            }
            self.commit_pins(control, &[(path.clone(), revision)], &message).await
        };
        if let Err(error) = made.await {
            let record = Record::Checkpoint { path: path.clone(), revision, message };
            failures.of_batch(source.id, batch, record, &error);
        }
    }

    async fn commit_pins(
        &self,
        id: RepositoryId,
        pins: &[(RepoPath, ObjectId)],
        message: &str,
    ) -> Result<(), RecordError> {
        let ReleaseContext { context, workspace, repos, .. } = self.release;
        let repository = &workspace[id];
        self.scripts.notify(RunHook::BeforeCommit, id).await;
        let commit = context.step(context.shell.commit_pins(repository, pins, message)).await?;
        self.snapshots.advance(id, commit);
        context.emit(Place::Repository(repository), Event::Record(RecordEvent::Pinned(message)));
        self.scripts.notify(RunHook::AfterCommit, id).await;
        self.scripts.notify(RunHook::PostCommit, id).await;
        if repository.commit.mode == CommitMode::CommitAndPush {
            self.pushes.push(&repos[id.0], Vec::new(), PushMode::Atomic).await?;
        }
        Ok(())
    }

    /// The commit that repository `id` pins at `path`.
    async fn pinned(
        &self,
        id: RepositoryId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>, FleetError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let Some(head) = self.snapshots.head(id) else { return Ok(None) };
        Ok(context.step(context.shell.pin(&workspace[id], head, path)).await?)
    }

    /// Fails unless the remote of `repo` has `revision`: under the tag, if this run has published it.
    async fn check_tagged(
        &self,
        repo: &RepoState<'_>,
        batch: &Batch<'_>,
        revision: ObjectId,
    ) -> Result<(), FleetError> {
        let workspace = self.release.workspace;
        let Some(planned) = batch.published.first() else {
            return self.check_pushed(repo, revision).await;
        };
        let tag = workspace[planned.id].tags.render(&planned.next);
        let listed = self.list(repo, tag.to_ref().as_str()).await?;
        if listed.iter().any(|it| it.name == tag.to_ref() && it.target == revision) {
            return Ok(());
        }
        Err(FleetError::TagNotPushed(workspace[repo.id].name.clone(), tag))
    }

    /// Fails unless a branch on the remote of `repo` has `revision`.
    async fn check_pushed(
        &self,
        repo: &RepoState<'_>,
        revision: ObjectId,
    ) -> Result<(), FleetError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let repository = &workspace[repo.id];
        if self.pushes.has_landed(repo.id, revision) {
            return Ok(());
        }
        let mut branches = self.list(repo, RefName::BRANCHES).await?;
        if branches.iter().any(|branch| branch.target == revision) {
            return Ok(());
        }
        let mailbox = format!("{}{MAILBOX_PREFIX}", RefName::BRANCHES);
        branches.retain(|branch| !branch.name.as_str().starts_with(&mailbox));
        let likely = repository.commit.branch.as_ref().or(repo.head.branch.as_ref());
        branches.sort_by_key(|branch| likely.is_none_or(|likely| likely.to_ref() != branch.name));
        for branch in branches.into_iter().take(MOST_BRANCHES) {
            context.step(context.shell.fetch(repository, &[branch.name])).await?;
            let beyond = context.shell.commits_between(repository, (branch.target, revision), 1);
            if context.step(beyond).await?.is_empty() {
                return Ok(());
            }
        }
        Err(FleetError::CommitNotPushed(repository.name.clone(), revision))
    }

    async fn list(&self, repo: &RepoState<'_>, prefix: &str) -> Result<Vec<Listed>, FleetError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let listed = context.step(async { Ok(repo.remote.list(&[prefix]).await) }).await?;
        listed.map_err(|error| FleetError::Unreadable(workspace[repo.id].name.clone(), error))
    }
}
