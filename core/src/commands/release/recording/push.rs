//! The pushes of a release's records, and the tags that wait for the next one.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::batch::Batch;
use super::failures::Failures;
use crate::base::{BranchName, ObjectId, TagName};
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::preparation::RepoState;
use crate::commands::release::scripts::RunScripts;
use crate::model::outcome::Record;
use crate::model::workspace::{CommitMode, RepositoryId, RunHook};
use crate::ports::{Head, NewTag};
use crate::runtime::event::{Event, Place, RecordEvent};
use crate::services::records::{PushMode, Pushed, Pusher, RecordError, UnpushedTags};

pub(super) struct Pushes<'a, 'l> {
    release: ReleaseContext<'a, 'l>,
    scripts: &'a RunScripts<'a, 'l>,
    unpushed: RefCell<UnpushedTags>,
    /// For each repository, the last commit that this run has seen land on its remote.
    landed: RefCell<BTreeMap<RepositoryId, ObjectId>>,
}

impl<'a, 'l> Pushes<'a, 'l> {
    pub(super) fn new(release: ReleaseContext<'a, 'l>, scripts: &'a RunScripts<'a, 'l>) -> Self {
        Self { release, scripts, unpushed: RefCell::default(), landed: RefCell::default() }
    }

    pub(super) fn add_tags(&self, id: RepositoryId, tags: Vec<NewTag>) {
        self.unpushed.borrow_mut().add(id, tags);
    }

    /// Keeps the tags that were written so far in repository `id` from being pushed.
    pub(super) fn discard_tags(&self, id: RepositoryId) {
        self.unpushed.borrow_mut().take(id);
    }

    pub(super) fn has_landed(&self, id: RepositoryId, commit: ObjectId) -> bool {
        self.landed.borrow().get(&id) == Some(&commit)
    }

    /// Pushes the waiting tags of `repo` and the branch under them, and gives those that have not arrived.
    pub(super) async fn push_batch(
        &self,
        repo: &RepoState<'_>,
        batch: &Batch<'_>,
        failures: &Failures<'_, '_>,
    ) -> Vec<TagName> {
        let tags = self.unpushed.borrow_mut().take(repo.id);
        // The server may refuse the tag of an old commit for good, and that must hold back no other.
        let mode =
            if batch.settled.is_empty() { PushMode::Atomic } else { PushMode::ApartIfRefused };
        let (unpushed, error) = match self.push(repo, tags.clone(), mode).await {
            Ok(Pushed { refused, displaced, .. }) => {
                self.report_displaced(repo, batch, &displaced, failures);
                let (unpushed, errors): (Vec<_>, Vec<_>) = refused.into_iter().unzip();
                let Some(error) = errors.into_iter().next() else { return unpushed };
                (unpushed, error)
            }
            Err(error) => (tags.iter().map(|tag| tag.name.clone()).collect(), error),
        };
        if mode == PushMode::Atomic {
            // If this repository has another batch, that takes them along.
            self.add_tags(repo.id, tags);
        }
        let record = Record::Push {
            remote: self.release.workspace[repo.id].commit.remote.clone(),
            tags: unpushed.clone(),
            is_in_ledger: repo.ledger_takes_all().await,
        };
        failures.of_batch(repo.id, batch, record, &error);
        unpushed
    }

    /// Pushes `tags` and the branch, if that is pushed, between the hooks.
    pub(super) async fn push(
        &self,
        repo: &RepoState<'_>,
        mut tags: Vec<NewTag>,
        mode: PushMode,
    ) -> Result<Pushed, RecordError> {
        let ReleaseContext { context, workspace, locks, .. } = self.release;
        let (id, repository) = (repo.id, &workspace[repo.id]);
        self.scripts.notify(RunHook::BeforePush, id).await;
        for tag in &mut tags {
            // Others may have built on a release tag as soon as it was there, as Go's proxy does.
            let is_release = || workspace.released_by(id, &tag.name).is_some();
            tag.force = tag.force
                && locks.loss().is_none()
                && (repository.commit.replaces_remote_releases || !is_release());
        }
        let branch = match repository.commit.mode {
            CommitMode::CommitAndPush => self.branch_to_push(repo).await?,
            _ => None,
        };
        let to_remote = Pusher {
            context: context.for_git(),
            workspace,
            id,
            remote: repo.remote,
            tip: repo.state.as_ref().and_then(|state| state.tip),
            ledger: repo.ledger.as_ref(),
            locks: Some(locks),
        };
        let pushed = to_remote.push(branch.clone(), tags, mode).await?;
        let remote = &repository.commit.remote;
        let event = match branch {
            Some((_, commit)) => {
                self.landed.borrow_mut().insert(id, commit);
                RecordEvent::Pushed(remote, &pushed.landed)
            }
            None => RecordEvent::PushedTags(remote, &pushed.landed),
        };
        context.emit(Place::Repository(repository), Event::Record(event));
        self.scripts.notify(RunHook::AfterPush, id).await;
        Ok(pushed)
    }

    /// A detached checkout that has no new commit needs none.
    async fn branch_to_push(
        &self,
        repo: &RepoState<'_>,
    ) -> Result<Option<(BranchName, ObjectId)>, RecordError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let repository = &workspace[repo.id];
        let Head { commit, branch } = context.step(context.shell.head(repository)).await?;
        // Only the branch that was planned was checked against `run.allowBranch` and the remote.
        if branch != repo.head.branch {
            return Err(branch.map_or(RecordError::DetachedByScript, RecordError::OtherBranch));
        }
        match repository.commit.target(branch.as_ref()).zip(commit) {
            Some((target, commit)) => Ok(Some((target.clone(), commit))),
            None if commit == repo.head.commit => Ok(None),
            None => Err(RecordError::Detached),
        }
    }

    /// Reports the release tags of `batch` that the remote has on other commits.
    fn report_displaced(
        &self,
        repo: &RepoState<'_>,
        batch: &Batch<'_>,
        displaced: &[TagName],
        failures: &Failures<'_, '_>,
    ) {
        // The run that has had the lock since has recorded these versions, and this one fails anyway.
        if self.release.locks.loss().is_some() {
            return;
        }
        for (planned, _) in batch.versions() {
            let package = &self.release.workspace[planned.id];
            let tag = package.tags.render(&planned.next);
            if displaced.contains(&tag) {
                let error = RecordError::TagPushedByOthers(tag.clone(), repo.remote.name.clone());
                failures.report(
                    Place::Package(&package.name),
                    Some(planned),
                    Record::MisplacedTag(tag),
                    &error,
                );
            }
        }
    }
}
