//! Writing the files of a proposal, and making a commit of them that no branch has yet.

use std::collections::BTreeSet;

use super::description;
use crate::base::{BranchName, ObjectId, RepoPath, Version, read_stated};
use crate::commands::release::preparation::Prepared;
use crate::commands::release::{RefusalAt, Release};
use crate::model::outcome::{Status, Summary};
use crate::model::proposal::Proposed;
use crate::model::workspace::PackageId;
use crate::planning::plan::{Plan, Planned, Reason, State};
use crate::ports::{NewCommit, NewContent, ShellError};
use crate::protocols::lock::Locks;
use crate::runtime::event::Place;
use crate::runtime::refusal::{Refusal, ReviewError};
use crate::services::reconcile::Reconciler;
use crate::services::records::{ReleaseCommit, changelog_of};
use crate::services::review::{Notes, Proposals, Review, changes_digest, files_digests};

/// A proposal as dispat generates it.
pub(super) struct Draft {
    /// There is none if nothing is left to propose.
    pub(super) commit: Option<ObjectId>,
    pub(super) plan: Plan,
    /// The records that `HEAD` has of versions which were merged and not released.
    pub(super) unreleased: Proposals,
    /// Those of them whose packages are no longer due. Their files go back to what they were.
    pub(super) taken_back: Proposals,
}

impl<'a> Release<'a> {
    /// Makes the draft on top of `head`.
    pub(super) async fn draft<T>(
        self,
        locks: &Locks<'a>,
        prepared: Prepared<'a>,
        (base, head): (&BranchName, ObjectId),
        before: impl AsyncFnOnce(&Plan) -> Result<T, ShellError>,
        after: impl AsyncFnOnce(T) -> Result<(), ShellError>,
    ) -> Result<Draft, RefusalAt> {
        let (Self { context, workspace, selection, .. }, review) = (self, self.review(base));
        let plan = prepared.plan.clone();
        let unreleased = review.pending(head, &plan).await?;
        let idle = plan.packages.iter().filter(|it| !it.is_due() && selection.contains(it.id));
        let taken_back: Proposals =
            idle.filter_map(|it| Some((it.id, unreleased.get(&it.id)?.clone()))).collect();
        if plan.releasing().next().is_none() && taken_back.is_empty() {
            return Ok(Draft { commit: None, plan, unreleased, taken_back });
        }
        let changelogs = review.changelogs().await;
        self.refuse_uncommitted(|file| changelogs.contains(file)).await?;
        prepared.edits.remember(context, workspace).await?;

        // A version is taken back by writing the one before it.
        let mut writing = prepared;
        for planned in writing.plan.packages.iter_mut().filter(|it| taken_back.contains_key(&it.id))
        {
            let next = version_before(planned, &unreleased[&planned.id]);
            *planned = Planned {
                state: State::Releasing,
                reason: Reason::Unchanged,
                next,
                ..planned.as_it_stands()
            };
        }
        let saved = before(&writing.plan).await?;
        let written = async {
            let notes = Notes::of_plan(review, &writing.plan).await;
            notes.remove_entries(context.shell, &unreleased).await?;
            notes.restore_released(context.shell, head).await?;
            let summary = self.run_without_effects(locks, &writing).await?;
            self.check_written(&writing.plan, &summary)?;
            Ok::<_, RefusalAt>(self.commit_work_tree(&writing.plan, head).await?)
        };
        let written = context.catch_panic(Box::pin(written)).await;
        after(saved).await?;

        let (written, draft) = (written??, Draft { commit: None, plan, unreleased, taken_back });
        let commit = NewCommit {
            parent: head,
            like: written,
            files: draft.records(review, written, head).await?,
            message: description::commit_message(&description::title(self.workspace, &draft.plan)),
        };
        let commit = context.step(context.shell.commit_aside(review.repository(), &commit)).await?;
        Ok(Draft { commit: Some(commit), ..draft })
    }

    /// A proposal is whole or is not made: the files of one package name the versions of others.
    fn check_written(self, plan: &Plan, summary: &Summary) -> Result<(), Refusal> {
        if self.context.is_interrupted() {
            return Err(Refusal::Interrupted);
        }
        let stopped = summary.packages.iter().filter(|it| it.status != Status::Published);
        let stopped = stopped.map(|it| self.workspace[plan.packages[it.position].id].name.clone());
        let mut names: Vec<_> = stopped.collect();
        for failure in &summary.record_failures {
            names.push(failure.package.clone().unwrap_or_else(|| "the workspace".into()));
        }
        if names.is_empty() { Ok(()) } else { Err(ReviewError::NotWritten(names).into()) }
    }

    /// Makes a commit on `head` of the files that the release commit of `plan` would hold.
    async fn commit_work_tree(self, plan: &Plan, head: ObjectId) -> Result<ObjectId, ShellError> {
        let Self { context, workspace, .. } = self;
        let commit = ReleaseCommit {
            context: context.for_git(),
            workspace,
            reconciler: &Reconciler::new(context.for_editing(), workspace, plan),
            place: Place::Run,
            repository: workspace.entry_id(),
            packages: plan.releasing().map(|it| it.id).collect(),
            settled: BTreeSet::new(),
            changelogs: plan.releasing().filter_map(|it| changelog_of(workspace, it)).collect(),
            unpublished: BTreeSet::new(),
            is_in_release: true,
        };
        let files = context.step(commit.files()).await?;
        let files = files.into_iter().map(|file| (file, NewContent::WorkTree)).collect();
        let commit = NewCommit { parent: head, like: head, files, message: "draft".into() };
        context.step(context.shell.commit_aside(workspace.entry(), &commit)).await
    }
}

impl Draft {
    /// The records of its packages, going by the files that `commit` has on top of `head`.
    async fn records(
        &self,
        review: Review<'_>,
        commit: ObjectId,
        head: ObjectId,
    ) -> Result<Vec<(RepoPath, NewContent)>, ShellError> {
        let (Self { plan, unreleased, .. }, workspace) = (self, review.workspace);
        let files = files_digests(review, commit, plan.releasing().map(|it| it.id)).await?;
        let paths = review.paths_digest(review.changed_files(head, commit).await?).await;
        let mut entries =
            Notes::of_plan(review, plan).await.describe(commit, (head, unreleased)).await?;
        let path = |id: PackageId| Proposed::path(&workspace[id].name);
        let mut records: Vec<_> =
            self.taken_back.keys().map(|id| (path(*id), NewContent::Removed)).collect();
        for planned in plan.releasing() {
            let record = Proposed {
                version: planned.next.clone(),
                branch: review.base.clone(),
                planned_from: head,
                stated_before: workspace[planned.id]
                    .stated
                    .version_text(planned.baseline.as_ref())
                    .map(String::from),
                files: files[&planned.id],
                changes: changes_digest(workspace, planned, &BTreeSet::new()),
                paths,
                entry: entries.remove(&planned.id),
            };
            records.push((path(planned.id), NewContent::Stored(record.render())));
        }
        Ok(records)
    }
}

/// The version that the files of `planned` had before the proposal of `record`.
fn version_before(planned: &Planned, record: &Proposed) -> Version {
    let stated = record.stated_before.as_deref().and_then(read_stated);
    stated.unwrap_or_else(|| planned.previous().clone())
}
