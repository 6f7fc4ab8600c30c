//! Under `review: true`: narrowing a release to what the commit that is checked out has merged.

use std::collections::BTreeSet;

use super::remote_state::tips_of;
use super::repo_state::RepoState;
use crate::base::{BranchName, RepoPath};
use crate::commands::release::Release;
use crate::model::history::HistoryView;
use crate::model::workspace::{FlowKey, PackageId, Workspace};
use crate::planning::plan::{Plan, State};
use crate::ports::{Head, ShellError};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ReviewEvent};
use crate::runtime::refusal::{Refusal, ReviewError};
use crate::services::review::{Merge, Review, Standing, Withdrawn};

/// What `HEAD` has merged into the branch `base`, and a release has yet to finish.
pub(crate) struct AtHead {
    base: BranchName,
    pub(crate) merge: Option<Merge>,
    /// The packages of all merged proposals that are not released.
    proposed: BTreeSet<PackageId>,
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
    /// Takes out of `plan`, which is that of `view`, whatever `HEAD` has not merged as it is now.
    pub(super) async fn keep_reviewed(
        self,
        repo: &RepoState<'_>,
        AtHead { base, merge, proposed }: AtHead,
        (plan, view): (&mut Plan, &HistoryView),
        planner: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<(), Refusal> {
        let Self { context, workspace, selection, .. } = self;
        let mut approved = BTreeSet::new();
        if let Some(merge) = &merge {
            approved = self.approve(repo, (&base, merge), (plan, view), planner).await?;
        }
        let (mut unproposed, mut unapproved) = (Vec::new(), BTreeSet::new());
        for planned in
            plan.packages.iter_mut().filter(|it| it.is_due() && !approved.contains(&it.id))
        {
            let name = &workspace[planned.id].name;
            if !proposed.contains(&planned.id) && selection.contains(planned.id) {
                unproposed.push(name.clone());
            }
            unapproved.insert(name);
            planned.state = State::Unreviewed;
        }
        // What is wrong with those is for `propose` to say.
        plan.diagnostics
            .retain(|it| it.package.as_ref().is_none_or(|name| !unapproved.contains(name)));
        if !unproposed.is_empty() {
            context.emit(Place::Run, Event::Review(ReviewEvent::NotProposed(&unproposed)));
        }
        if !approved.is_empty() {
            self.refuse_uncommitted(|_| false).await?;
        }
        Ok(())
    }

    /// The packages of `merge` that may be published. The remote's branch has the last word, since this
    /// may be a pipeline that has waited, or is run again.
    async fn approve(
        self,
        repo: &RepoState<'_>,
        (base, merge): (&BranchName, &Merge),
        (plan, view): (&Plan, &HistoryView),
        planner: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<BTreeSet<PackageId>, Refusal> {
        let (Self { context, workspace, selection, .. }, review) = (self, self.review(base));
        let [tip] = tips_of(&repo.remote, [base]).await?;
        let withdrawn = match (review.standing(&repo.remote, merge.commit, tip).await?, tip) {
            (Standing::Tip, _) => Withdrawn::new(),
            (Standing::Behind, Some(tip)) => {
                let at_tip = HistoryView { head: Some((repo.id, tip)), ..view.clone() };
                review.withdrawn(merge, (tip, &planner(&at_tip).await?)).await?
            }
            _ => {
                context.emit(Place::Run, Event::Review(ReviewEvent::NotMerged(base)));
                return Ok(BTreeSet::new());
            }
        };
        let verdict = review.judge(merge, plan, withdrawn).await?;
        // What a later commit has released is not due here, and has been reported.
        let is_news = |id: &PackageId| selection.contains(*id) && !plan.has_given_way();
        for (id, why) in verdict.outdated.iter().filter(|(id, _)| is_news(id)) {
            let event = ReviewEvent::Outdated(&merge.proposals[id].version, why);
            context.emit(Place::Package(&workspace[*id].name), Event::Review(event));
        }
        Ok(verdict.approved)
    }

    /// Finds the proposal that `head` itself has merged, and makes `plan`, which is that of `view`, the
    /// plan as it was proposed.
    pub(crate) async fn merged_at(
        self,
        head: &Head,
        (plan, view): (&mut Plan, &HistoryView),
        planner: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<AtHead, Refusal> {
        let base = base_branch(self.context, self.workspace, head).await?;
        let (review, mut merge, mut proposed) = (self.review(&base), None, BTreeSet::new());
        if let Some(commit) = head.commit {
            let pending = review.pending(commit, plan).await?;
            proposed.extend(pending.keys().copied());
            merge = review.merges(commit, pending).await?.pop_if(|merge| merge.commit == commit);
        }
        if let Some(merge) = &merge {
            *plan = review.plan_as_proposed(merge, (std::mem::take(plan), view), planner).await?;
        }
        Ok(AtHead { base, merge, proposed })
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

    pub(crate) fn review<'r>(self, base: &'r BranchName) -> Review<'r>
    where
        'a: 'r,
    {
        Review { context: self.context.for_git(), workspace: self.workspace, base }
    }
}

/// The branch that proposals are merged into. The remote is asked only if nothing here names one.
pub(crate) async fn base_branch(
    context: Context<'_>,
    workspace: &Workspace,
    head: &Head,
) -> Result<BranchName, Refusal> {
    let repository = workspace.entry();
    if let Some(branch) = repository.commit.branch.as_ref().or(head.branch.as_ref()) {
        return Ok(branch.clone());
    }
    let asked = context.step(context.shell.default_branch(repository)).await;
    let default =
        asked.map_err(|error| Refusal::NotFetched(repository.commit.remote.clone(), error))?;
    Ok(default.ok_or(ReviewError::NoBranch)?)
}
