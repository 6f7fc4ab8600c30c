//! Keeping the repositories of a fleet as they were planned.
//!
//! A release records which revisions of other repositories it has included. That is true only while
//! nothing moves them but the run's own commits, and those that a script declares.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::lock::{Mutex, OwnedMutexGuard};

use super::RefusalAt;
use super::engine::Engine;
use super::repo_state::RepoState;
use crate::base::name::TagName;
use crate::base::object_id::ObjectId;
use crate::model::workspace::{PackageId, RepositoryId};
use crate::ports::{Head, LocalTag, ShellError, within};
use crate::runtime::refusal::Refusal;

/// What one repository is expected to hold.
pub(super) struct Snapshot {
    pub(super) head: Cell<Option<ObjectId>>,
    tags: BTreeMap<TagName, ObjectId>,
    /// The last commit that this run has seen land on the remote.
    pub(super) pushed: Cell<Option<ObjectId>>,
    pub(super) lane: Arc<Mutex<()>>,
}

/// The right to move the `HEAD` of one repository.
///
/// Only a checkpoint asks for a second while it has one, and always for that of the control
/// repository, whose holders ask for none. So no two tasks wait for each other.
pub(super) type Lane = OwnedMutexGuard<()>;

impl Snapshot {
    pub(super) fn new(head: &Head, tags: Vec<LocalTag>) -> Self {
        let (head, tags) = (Cell::new(head.commit), by_name(tags));
        Self { head, tags, pushed: Cell::default(), lane: Arc::default() }
    }

    /// Takes up a commit of this run, if it has made one.
    pub(super) fn advance(&self, commit: Option<ObjectId>) {
        self.head.update(|head| commit.or(head));
    }
}

fn by_name(tags: Vec<LocalTag>) -> BTreeMap<TagName, ObjectId> {
    tags.into_iter().map(|tag| (tag.name, tag.target)).collect()
}

impl Engine<'_, '_> {
    /// Refuses to start if any repository has changed.
    pub(super) async fn check_snapshots(&self) -> Result<(), RefusalAt> {
        for repo in self.repos.iter().filter(|repo| repo.snapshot.is_some()) {
            let checked = Box::pin(self.check_snapshot(repo)).await;
            checked
                .map_err(|ShellError(change)| RefusalAt(Refusal::Moved(change), Some(repo.id)))?;
        }
        Ok(())
    }

    /// Checks the repositories that the release of `id` reads or writes.
    pub(super) async fn check_sources(&self, id: PackageId) -> Result<(), ShellError> {
        let workspace = self.workspace;
        let owners = workspace.bearing_on(id).into_iter().map(|it| workspace[it].repository);
        for repository in owners.chain(workspace.control()).collect::<BTreeSet<_>>() {
            let repo = &self.repos[repository.0];
            // Another package may be between its commit and the word of it.
            if self.check_snapshot(repo).await.is_err() {
                let _lane = self.lane(repository).await?;
                self.check_snapshot(repo).await?;
            }
        }
        Ok(())
    }

    /// Waits until nothing else is being recorded in `repository`.
    pub(super) async fn lane(&self, repository: RepositoryId) -> Result<Option<Lane>, ShellError> {
        let Some(snapshot) = &self.repos[repository.0].snapshot else { return Ok(None) };
        let (context, name) = (self.context, &self.workspace[repository].name);
        let lane =
            within(context.clock, context.bounds.step, Arc::clone(&snapshot.lane).lock_owned());
        lane.await.map(Some).ok_or_else(|| {
            ShellError(format!("gave up waiting for another publication in repository {name}"))
        })
    }

    /// The error says what has changed.
    pub(super) async fn check_snapshot(&self, repo: &RepoState<'_>) -> Result<(), ShellError> {
        let (context, workspace, repository) =
            (self.context, self.workspace, &self.workspace[repo.id]);
        let Some(snapshot) = &repo.snapshot else { return Ok(()) };
        let changed = |what: String| {
            Err(ShellError(format!(
                "{what} in repository {} since it was planned",
                repository.name
            )))
        };
        let own = || self.plan.releasing().filter(|it| workspace[it.id].repository == repo.id);
        let head = context.step(context.shell.head(repository)).await?.commit;
        let spelt = head.map(|head| head.to_string());
        if own().any(|planned| self.pin(planned).is_some_and(|pin| Some(pin) == spelt)) {
            snapshot.advance(head);
        }
        if head != snapshot.head.get() {
            return changed(format!("HEAD has moved to {}", spelt.unwrap_or_default()));
        }
        let now = by_name(context.step(context.shell.tags(repository)).await?);
        let is_ours = |tag: &TagName| {
            own().any(|planned| workspace[planned.id].tags.render(&planned.next) == *tag)
                || repo.settlement.due.iter().any(|due| due.tag == *tag)
                // The run has fetched some of these, to see whether they are of later commits.
                || repo.state.as_ref().is_some_and(|it| it.unknown_tags.contains_key(tag))
        };
        let mut differing = now
            .keys()
            .chain(snapshot.tags.keys())
            .filter(|tag| now.get(*tag) != snapshot.tags.get(*tag));
        differing
            .find(|tag| !is_ours(tag) && workspace.released_by(repo.id, tag).is_some())
            .map_or(Ok(()), |tag| changed(format!("the tag {tag} has been written or deleted")))
    }
}
