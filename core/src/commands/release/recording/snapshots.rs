//! Keeping the repositories of a fleet as they were planned.
//!
//! A release records which revisions of other repositories it has included. That is true only while
//! nothing moves them but the run's own commits, and those that a script declares.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::lock::{Mutex, OwnedMutexGuard};

use crate::base::{ObjectId, TagName};
use crate::commands::release::RefusalAt;
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::preparation::{Tags, local_tags};
use crate::commands::release::progress::Progress;
use crate::model::workspace::{PackageId, RepositoryId};
use crate::ports::within;
use crate::runtime::refusal::{FleetError, Refusal};

/// The right to move the `HEAD` of one repository.
///
/// Only a checkpoint asks for a second while it has one, and always for that of the control
/// repository, whose holders ask for none. So no two tasks wait for each other.
pub(crate) type HeadLock = OwnedMutexGuard<()>;

/// What one repository is expected to hold.
struct Snapshot<'a> {
    head: Cell<Option<ObjectId>>,
    tags: &'a Tags,
    lock: Arc<Mutex<()>>,
}

/// The repositories that others build on. A lone repository is not among them.
pub(super) struct Snapshots<'a, 'l> {
    release: ReleaseContext<'a, 'l>,
    progress: &'a Progress<'a>,
    expected: BTreeMap<RepositoryId, Snapshot<'a>>,
}

impl<'a, 'l> Snapshots<'a, 'l> {
    pub(super) fn new(release: ReleaseContext<'a, 'l>, progress: &'a Progress<'a>) -> Self {
        let expected = release.repos.iter().filter_map(|repo| {
            let tags = repo.tags_at_start.as_ref()?;
            Some((
                repo.id,
                Snapshot { head: Cell::new(repo.head.commit), tags, lock: Arc::default() },
            ))
        });
        Self { release, progress, expected: expected.collect() }
    }

    pub(super) fn head(&self, id: RepositoryId) -> Option<ObjectId> {
        self.expected.get(&id)?.head.get()
    }

    /// Takes up a commit of this run, if it has made one.
    pub(super) fn advance(&self, id: RepositoryId, commit: Option<ObjectId>) {
        if let Some(snapshot) = self.expected.get(&id) {
            snapshot.head.update(|head| commit.or(head));
        }
    }

    /// Waits until nothing else is being recorded in repository `id`, for at most the bound of a step.
    pub(super) async fn lock_head(&self, id: RepositoryId) -> Result<Option<HeadLock>, FleetError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let locked = within(context.clock, context.bounds.step, self.await_head(id)).await;
        locked.ok_or_else(|| FleetError::Busy(workspace[id].name.clone()))
    }

    /// The same for the control repository, whose holders make only steps that are bounded themselves.
    pub(super) async fn await_head(&self, id: RepositoryId) -> Option<HeadLock> {
        Some(Arc::clone(&self.expected.get(&id)?.lock).lock_owned().await)
    }

    /// Refuses to start if any repository has changed.
    pub(super) async fn check_all(&self) -> Result<(), RefusalAt> {
        for &id in self.expected.keys() {
            Box::pin(self.check(id)).await.map_err(Refusal::Moved).map_err(RefusalAt::at(id))?;
        }
        Ok(())
    }

    /// Checks the repositories that the release of `package` reads or writes.
    pub(super) async fn check_sources(&self, package: PackageId) -> Result<(), FleetError> {
        let workspace = self.release.workspace;
        let owners = workspace.bearing_on(package).into_iter().map(|it| workspace[it].repository);
        for id in owners.chain(workspace.control()).collect::<BTreeSet<_>>() {
            // Another package may have made its commit, and not yet have said so.
            if self.check(id).await.is_err() {
                let _lock = self.lock_head(id).await?;
                self.check(id).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn check(&self, id: RepositoryId) -> Result<(), FleetError> {
        let ReleaseContext { context, workspace, plan, repos, .. } = self.release;
        let Some(snapshot) = self.expected.get(&id) else { return Ok(()) };
        let (repository, repo) = (&workspace[id], &repos[id.0]);
        let own = || plan.releasing().filter(|it| workspace[it.id].repository == id);

        let head = context.step(context.shell.head(repository)).await?.commit;
        let spelt = head.map(|head| head.to_string());
        if spelt.is_some() && own().any(|it| self.progress.exported_commit(it.id) == spelt) {
            self.advance(id, head);
        }
        if head != snapshot.head.get() {
            return Err(FleetError::HeadMoved(repository.name.clone(), head));
        }

        let now = local_tags(context, repository).await?;
        let is_ours = |tag: &TagName| {
            own().any(|planned| workspace[planned.id].tags.render(&planned.next) == *tag)
                || repo.settlement.due.iter().any(|due| due.tag == *tag)
                // The run has fetched some of these, to see whether they are of later commits.
                || repo.state.as_ref().is_some_and(|it| it.unknown_tags.contains_key(tag))
        };
        let all = now.keys().chain(snapshot.tags.keys());
        let mut differing = all.filter(|tag| now.get(*tag) != snapshot.tags.get(*tag));
        match differing.find(|tag| !is_ours(tag) && workspace.released_by(id, tag).is_some()) {
            Some(tag) => Err(FleetError::TagChanged(repository.name.clone(), tag.clone())),
            None => Ok(()),
        }
    }
}
