//! Under `review: true`: narrowing a release to what the commit that is checked out has merged.

use std::collections::BTreeSet;

use super::remote_state::tips_of;
use super::repo_state::RepoState;
use crate::base::{BranchName, ObjectId, RepoPath};
use crate::commands::release::Release;
use crate::model::history::HistoryView;
use crate::model::workspace::{FlowKey, PackageId, Workspace};
use crate::planning::plan::{Plan, State};
use crate::ports::{Head, ShellError};
use crate::runtime::event::{Event, Place, ReviewEvent};
use crate::runtime::refusal::{Refusal, ReviewError};
use crate::services::review::{Merge, Review, Standing, Verdict};

/// The commits that a checkout has reviewed versions to release from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MergedCommits {
    /// The branch that they are on.
    pub branch: BranchName,
    /// Those below `HEAD`, the oldest first.
    pub earlier: Vec<ObjectId>,
    /// Whether `HEAD` has merged a proposal too.
    pub has_head: bool,
}

/// What `HEAD` has merged into the branch `base`, and a release has yet to finish.
pub(crate) struct AtHead {
    base: BranchName,
    pub(crate) merge: Option<Merge>,
}

/// `workspace` as a merged proposal is released in it. The proposal has written the versions, and names
/// those of the providers, so no consumer goes on without a provider that has failed.
pub(crate) fn as_reviewed(workspace: &Workspace) -> Workspace {
    let mut workspace = workspace.clone();
    for package in &mut workspace.packages {
        package.flow =
            package.flow.without(&[FlowKey::BeforeVersion, FlowKey::Version, FlowKey::PostVersion]);
        package.auto_version = None;
        package.relation.is_blocking = true;
    }
    workspace
}

impl<'a> Release<'a> {
    /// Finds the merged proposals that have selected versions left to release. A release takes only that of
    /// the commit which is checked out, so each of the others has to be checked out in its turn.
    pub async fn merged_commits(
        self,
        plan: impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<MergedCommits, Refusal> {
        let Self { context, workspace, selection, .. } = self;
        context
            .shell
            .check_prerequisites(workspace.entry())
            .await
            .map_err(Refusal::Prerequisites)?;
        let head = context.step(context.shell.head(workspace.entry())).await?;
        let Some(commit) = head.commit else { return Ok(MergedCommits::default()) };
        let base = self.base_branch(&head).await?;
        let review = self.review(&base);
        let pending = review.pending(commit, &plan(&HistoryView::default()).await?).await?;
        let mut found = MergedCommits { branch: base.clone(), ..MergedCommits::default() };
        for merge in review.merges(commit, pending).await? {
            if merge.commit == commit {
                found.has_head = true;
                continue;
            }
            let head = Some((workspace.entry_id(), merge.commit));
            let view = &HistoryView { head, ..HistoryView::default() };
            let then = review.plan_as_proposed(&merge, (plan(view).await?, view), &plan).await?;
            let verdict = review.judge(&merge, &then).await?;
            // The providers that an earlier merge has are not released yet, so waiting proves nothing.
            let may_go = |id: &PackageId| {
                verdict.approved.contains(id)
                    || !found.earlier.is_empty() && verdict.is_waiting(*id)
            };
            if merge.proposals.keys().any(|id| selection.contains(*id) && may_go(id)) {
                found.earlier.push(merge.commit);
            } else {
                self.report_outdated(&merge, &verdict);
            }
        }
        Ok(found)
    }

    /// Takes out of `plan` whatever `HEAD` has not merged as it is now.
    pub(super) async fn keep_reviewed(
        self,
        repo: &RepoState<'_>,
        merged: AtHead,
        plan: &mut Plan,
    ) -> Result<(), Refusal> {
        let Self { context, workspace, selection, .. } = self;
        let AtHead { base, merge } = merged;
        let (mut proposed, mut approved) = (BTreeSet::new(), BTreeSet::new());
        if let Some(merge) = merge {
            let verdict = self.review(&base).judge(&merge, plan).await?;
            proposed.extend(merge.proposals.keys().copied());
            let [tip] = tips_of(&repo.remote, [&base]).await?;
            if self.review(&base).standing(&repo.remote, merge.commit, tip).await?
                == Standing::Elsewhere
            {
                context.emit(Place::Run, Event::Review(ReviewEvent::NotMerged(&base)));
            } else {
                // What a later commit has released is not due here, and has been reported.
                if !plan.has_given_way() {
                    self.report_outdated(&merge, &verdict);
                }
                approved = verdict.approved;
            }
        }
        let mut unproposed = Vec::new();
        for planned in plan.packages.iter_mut().filter(|it| it.is_due()) {
            if !proposed.contains(&planned.id) && selection.contains(planned.id) {
                unproposed.push(workspace[planned.id].name.clone());
            }
            if !approved.contains(&planned.id) {
                planned.state = State::Unreviewed;
            }
        }
        if !unproposed.is_empty() {
            context.emit(Place::Run, Event::Review(ReviewEvent::NotProposed(&unproposed)));
        }
        if !approved.is_empty() {
            self.refuse_uncommitted(|_| false).await?;
        }
        Ok(())
    }

    /// Finds the proposal that `head` itself has merged, and makes `plan`, which is that of `view`, the
    /// plan as it was proposed.
    pub(crate) async fn merged_at(
        self,
        head: &Head,
        (plan, view): (&mut Plan, &HistoryView),
        planner: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<AtHead, Refusal> {
        let base = self.base_branch(head).await?;
        let (review, mut merge) = (self.review(&base), None);
        if let Some(commit) = head.commit {
            let mut merges = review.merges(commit, review.pending(commit, plan).await?).await?;
            merge = merges.pop_if(|merge| merge.commit == commit);
        }
        if let Some(merge) = &merge {
            *plan = review.plan_as_proposed(merge, (std::mem::take(plan), view), planner).await?;
        }
        Ok(AtHead { base, merge })
    }

    /// Refuses files that dispat has written and left, such as those of a `propose` that was killed, and
    /// changes to those for which `must_be_clean` holds.
    pub(crate) async fn refuse_uncommitted(
        self,
        must_be_clean: impl Fn(&RepoPath) -> bool,
    ) -> Result<(), Refusal> {
        let Self { context, workspace, .. } = self;
        let changes = context.step(context.shell.changes(workspace.entry())).await?.into_iter();
        let files: Vec<_> = changes
            .filter(|it| it.is_written() || must_be_clean(&it.path))
            .map(|it| it.path)
            .collect();
        if files.is_empty() { Ok(()) } else { Err(ReviewError::Uncommitted(files).into()) }
    }

    /// The branch that proposals are merged into.
    pub(crate) async fn base_branch(self, head: &Head) -> Result<BranchName, Refusal> {
        let workspace = self.workspace;
        match workspace.entry().commit.branch.as_ref().or(head.branch.as_ref()) {
            Some(branch) => Ok(branch.clone()),
            None => {
                Ok(self.default_branch(workspace.entry_id()).await?.ok_or(ReviewError::NoBranch)?)
            }
        }
    }

    pub(crate) fn review<'r>(self, base: &'r BranchName) -> Review<'r>
    where
        'a: 'r,
    {
        Review { context: self.context.for_git(), workspace: self.workspace, base }
    }

    fn report_outdated(self, merge: &Merge, verdict: &Verdict) {
        for (id, why) in verdict.outdated.iter().filter(|(id, _)| self.selection.contains(**id)) {
            let event = ReviewEvent::Outdated(&merge.proposals[id].version, why);
            self.context.emit(Place::Package(&self.workspace[*id].name), Event::Review(event));
        }
    }
}
