//! The pins of a fleet: checking them, and moving them as packages are released.
//!
//! A control repository pins a source after each release, in a checkpoint. Peers pin each other before
//! a release, along the links to all that it has read. Either way a pin is pushed only once the
//! remote that it points into has the commit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::engine::Engine;
use super::finalize::Batch;
use super::repo_state::{RepoState, lacks_branch};
use super::snapshot::Lane;
use crate::base::name::{RefName, RepoPath, RepositoryName};
use crate::base::object_id::ObjectId;
use crate::model::outcome::Record;
use crate::model::workspace::{CommitMode, Hop, PackageId, RepositoryId, RunHook, Workspace};
use crate::planning::plan::Planned;
use crate::ports::{MAILBOX_PREFIX, ShellError};
use crate::runtime::context::Context;
use crate::runtime::event::{Failure, Place, RecordEvent, Step};
use crate::runtime::refusal::{OffPin, Refusal};
use crate::services::records::PushMode;
use crate::services::records::commit_message;

/// How many branches of a remote are searched for a commit.
const MOST_BRANCHES: usize = 32;

/// Refuses a source that is not checked out at the commit which the control repository pins.
pub async fn check_pins(context: Context<'_>, workspace: &Workspace) -> Result<(), Refusal> {
    let Some(control) = workspace.control().map(|id| &workspace[id]) else { return Ok(()) };
    let (shell, sources) = (context.shell, control.links.iter().filter_map(|link| link.to));
    let commit = context.step(shell.head(control)).await?.commit;
    for (id, source) in sources.map(|id| (id, &workspace[id])) {
        let head = context.step(shell.head(source)).await?.commit;
        let mut pin = None;
        if let Some(commit) = commit {
            pin = context.step(shell.pin(control, commit, &source.path)).await?;
        }
        if pin.is_some() && pin == head {
            continue;
        }
        let tags = context.step(shell.tags(source)).await?.into_iter();
        let releases = tags.filter(|tag| Some(tag.target) == head).filter_map(|tag| {
            workspace.released_by(id, &tag.name).map(|package| (tag.name, package.name.clone()))
        });
        let mut releases = releases.peekable();
        let checkpoint = releases
            .peek()
            .is_some()
            .then(|| commit_message(&control.commit.message_format, releases));
        return Err(Refusal::OffPin(Box::new(OffPin {
            path: source.path.clone(),
            head,
            pin,
            checkpoint,
        })));
    }
    Ok(())
}

fn failure(step: Step) -> impl Fn(ShellError) -> Failure {
    move |error| Failure::new(step, &error)
}

impl Engine<'_, '_> {
    /// All that a fleet does before a publication. Its repository is then the package's alone.
    pub(super) async fn clear_for(&self, planned: &Planned) -> Result<Option<Lane>, Failure> {
        let owner = self.workspace[planned.id].repository;
        self.check_branches(planned).await.map_err(failure(Step::NoBranch))?;
        self.check_sources(planned.id).await.map_err(failure(Step::RepositoryChanged))?;
        if self.workspace.control().is_none() && self.workspace[owner].commit.mode.commits() {
            self.pin_peers(planned).await?;
        }
        self.lane(owner).await.map_err(failure(Step::RepositoryChanged))
    }

    /// The other repositories whose commits can call for a release of `id`.
    fn read_by(&self, id: PackageId) -> BTreeSet<RepositoryId> {
        let workspace = self.workspace;
        let providers = workspace.providers_of(id, |edge| workspace.propagates(edge));
        let owners =
            providers.into_iter().map(|it| workspace[it].repository).chain(workspace.control());
        owners.filter(|other| *other != workspace[id].repository).collect()
    }

    /// The revisions of those that the plan was made from.
    pub(super) fn included_by(&self, id: PackageId) -> BTreeMap<RepositoryName, ObjectId> {
        let others = self.workspace.fleet.iter().flat_map(|_| self.read_by(id));
        let planned = |it: RepositoryId| {
            Some((self.workspace[it].name.clone(), self.repos[it.0].head.commit?))
        };
        others.filter_map(planned).collect()
    }

    async fn check_branches(&self, planned: &Planned) -> Result<(), ShellError> {
        let (workspace, package) = (self.workspace, &self.workspace[planned.id]);
        let (owner, repository) = (package.repository, &workspace[package.repository]);
        let is_stuck = |id: &RepositoryId| lacks_branch(&workspace[*id], &self.repos[id.0].head);
        let Some(stuck) = [owner].into_iter().chain(workspace.control()).find(is_stuck) else {
            return Ok(());
        };
        let paths = [&[repository.local(&package.dir)], &repository.commit.include[..]].concat();
        let changes =
            self.context.step(self.context.shell.local_changes(repository, &paths)).await?;
        let has_entry =
            package.changelog.enabled && package.changelog.format.channels.admits(&planned.channel);
        let commits = repository.commit.mode.commits() && (has_entry || !changes.is_empty());
        if commits || self.pin(planned).is_some() { Err(self.no_branch(stuck)) } else { Ok(()) }
    }

    fn no_branch(&self, id: RepositoryId) -> ShellError {
        let name = &self.workspace[id].name;
        ShellError(format!(
            "repository {name} has a commit to push and a detached HEAD; set its commit.branch, or check out a branch"
        ))
    }

    /// Has each peer on the way to what `planned` has read pin the next, the farthest first.
    async fn pin_peers(&self, planned: &Planned) -> Result<(), Failure> {
        let (workspace, unproven) = (self.workspace, failure(Step::PeerPin));
        let (owner, mut stops) =
            (workspace[planned.id].repository, BTreeMap::<_, BTreeSet<_>>::new());
        for other in self.read_by(planned.id) {
            let lost = || ShellError(format!("no link leads to {}; add it", workspace[other].name));
            let route = workspace.route(owner, other).ok_or_else(lost).map_err(&unproven)?;
            for (distance, hop) in route.into_iter().enumerate() {
                stops.entry((Reverse(distance), hop.from)).or_default().insert(hop);
            }
        }
        if let Some((_, id)) = stops.keys().find(|(_, id)| !workspace[*id].commit.mode.commits()) {
            let name = &workspace[*id].name;
            return Err(unproven(ShellError(format!(
                "{name} has to commit a pin; set its commit.enabled"
            ))));
        }
        let batch = Batch { published: vec![planned], settled: &[] };
        for ((_, id), hops) in stops {
            let (repo, pins) =
                (&self.repos[id.0], self.moved_pins(id, hops).await.map_err(&unproven)?);
            if pins.is_empty() {
                continue;
            }
            if lacks_branch(&workspace[id], &repo.head) {
                return Err(failure(Step::NoBranch)(self.no_branch(id)));
            }
            let _lane = self.lane(id).await.map_err(&unproven)?;
            self.check_snapshot(repo).await.map_err(failure(Step::RepositoryChanged))?;
            self.commit_pins(repo, &pins, &self.commit_message(id, &batch))
                .await
                .map_err(&unproven)?;
        }
        Ok(())
    }

    /// The pins of `id` that are not at the heads which `hops` lead to, and those heads.
    async fn moved_pins(
        &self,
        id: RepositoryId,
        hops: BTreeSet<Hop<'_>>,
    ) -> Result<Vec<(RepoPath, ObjectId)>, ShellError> {
        let mut pins = Vec::new();
        for Hop { to, path, .. } in hops {
            let _lane = self.lane(to).await?;
            let Some(head) = self.head_of(to) else { continue };
            if self.pinned(id, path).await? != Some(head) {
                if self.workspace[id].commit.mode == CommitMode::CommitAndPush {
                    self.check_pushed(&self.repos[to.0], head).await?;
                }
                pins.push((path.clone(), head));
            }
        }
        Ok(pins)
    }

    /// Pins in the control repository what `batch` has left in the source of `repo`.
    pub(super) async fn checkpoint(&self, repo: &RepoState<'_>, batch: &Batch<'_>) {
        let (workspace, id) = (self.workspace, self.workspace.entry_id());
        let (control, path) = (&self.repos[id.0], &workspace[repo.id].path);
        // A settled tag is on the source that was built, and its changelog entry comes after that.
        let exported = match batch.published.first() {
            Some(planned) => self.pinned_commit(planned).await.ok().flatten(),
            None => None,
        };
        let revision = exported.or(self.head_of(repo.id));
        let Some((revision, snapshot)) = revision.zip(control.snapshot.as_ref()) else { return };
        if repo.id == id || !workspace[id].commit.mode.commits() {
            return;
        }
        let message = self.commit_message(id, batch);
        let made = async {
            let _lane = snapshot.lane.lock().await;
            if self.pinned(id, path).await? == Some(revision) {
                return Ok(());
            }
            self.check_snapshot(control).await?;
            if workspace[id].commit.mode == CommitMode::CommitAndPush {
                self.check_tagged(repo, batch, revision).await?;
            }
            self.commit_pins(control, &[(path.clone(), revision)], &message).await
        };
        if let Err(error) = made.await {
            let record = Record::Checkpoint { path: path.clone(), revision, message };
            self.report_gap(repo.id, batch, record, error);
        }
    }

    async fn commit_pins(
        &self,
        repo: &RepoState<'_>,
        pins: &[(RepoPath, ObjectId)],
        message: &str,
    ) -> Result<(), ShellError> {
        let (context, id, repository) = (self.context, repo.id, &self.workspace[repo.id]);
        self.notify(RunHook::BeforeCommit, id).await;
        let commit = context.step(context.shell.commit_pins(repository, pins, message)).await?;
        repo.snapshot.iter().for_each(|snapshot| snapshot.advance(commit));
        self.report(Place::Repository(repository), RecordEvent::Pinned(message));
        self.notify(RunHook::AfterCommit, id).await;
        self.notify(RunHook::PostCommit, id).await;
        if repository.commit.mode == CommitMode::CommitAndPush {
            self.push(repo, Vec::new(), PushMode::Atomic).await?;
        }
        Ok(())
    }

    fn head_of(&self, id: RepositoryId) -> Option<ObjectId> {
        self.repos[id.0].snapshot.as_ref()?.head.get()
    }

    async fn pinned(
        &self,
        id: RepositoryId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>, ShellError> {
        let Some(head) = self.head_of(id) else { return Ok(None) };
        self.context.step(self.context.shell.pin(&self.workspace[id], head, path)).await
    }

    /// Fails unless the remote of `repo` has `revision`: under the tag, if this run has published it.
    async fn check_tagged(
        &self,
        repo: &RepoState<'_>,
        batch: &Batch<'_>,
        revision: ObjectId,
    ) -> Result<(), ShellError> {
        let Some(planned) = batch.published.first() else {
            return self.check_pushed(repo, revision).await;
        };
        let tag = self.workspace[planned.id].tags.render(&planned.next);
        let listed = self.list(repo, tag.to_ref().as_str()).await?;
        if listed.contains(&(tag.to_ref(), revision)) {
            return Ok(());
        }
        let name = &self.workspace[repo.id].name;
        Err(ShellError(format!("the remote of {name} does not have {tag} on that revision")))
    }

    /// Fails unless a branch on the remote of `repo` has `revision`.
    async fn check_pushed(
        &self,
        repo: &RepoState<'_>,
        revision: ObjectId,
    ) -> Result<(), ShellError> {
        let (context, repository) = (self.context, &self.workspace[repo.id]);
        if repo.snapshot.as_ref().is_some_and(|it| it.pushed.get() == Some(revision)) {
            return Ok(());
        }
        let mut branches = self.list(repo, RefName::BRANCHES).await?;
        if branches.iter().any(|(_, tip)| *tip == revision) {
            return Ok(());
        }
        let likely = repository.commit.branch.as_ref().or(repo.head.branch.as_ref());
        branches.retain(|(name, _)| {
            !name.as_str().starts_with(&format!("{}{MAILBOX_PREFIX}", RefName::BRANCHES))
        });
        branches.sort_by_key(|(name, _)| likely.is_none_or(|likely| likely.to_ref() != *name));
        for (name, tip) in branches.into_iter().take(MOST_BRANCHES) {
            context.step(context.shell.fetch(repository, &[name])).await?;
            let beyond = context.shell.commits_between(repository, (tip, revision), 1);
            if context.step(beyond).await?.is_empty() {
                return Ok(());
            }
        }
        let name = &repository.name;
        Err(ShellError(format!(
            "the remote of {name} does not have {revision}; push it there first"
        )))
    }

    async fn list(
        &self,
        repo: &RepoState<'_>,
        prefix: &str,
    ) -> Result<Vec<(RefName, ObjectId)>, ShellError> {
        let name = &self.workspace[repo.id].name;
        let unread = |error| ShellError(format!("the remote of {name} cannot be read: {error}"));
        let listed = self.context.step(async { repo.remote.list(&[prefix]).await.map_err(unread) });
        Ok(listed.await?.into_iter().map(|it| (it.name, it.target)).collect())
    }
}
