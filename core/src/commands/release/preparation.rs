//! All that a release does before its first script: it takes the locks, reads the ledger and the
//! remote, plans, and refuses whatever could go wrong after a publication.

mod admission;
mod branch;
mod catch_up;
mod consent;
mod due;
mod edits;
mod forge;
mod later;
mod owed;
mod pins;
mod preflight;
mod remote_state;
mod repo_state;
mod review;
mod settle;
mod settlement;
mod tags;
mod unfinished;

pub use consent::{ConfirmedPlan, Consent};
pub(super) use due::Due;
pub(super) use edits::Edits;
pub(super) use forge::PushOutlook;
pub(super) use owed::Debt;
pub use pins::check_pins;
pub(super) use remote_state::{RemoteState, tips_of};
pub(super) use repo_state::{RepoState, lacks_branch};
pub(super) use review::{as_reviewed, base_branch};
pub(super) use settlement::{Failed, provider_versions};
pub(super) use tags::{Tags, local_tags};

use super::policy::RecordPolicy;
use super::{RefusalAt, Release};
use crate::model::history::HistoryView;
use crate::planning::plan::{Plan, Planned};
use crate::planning::verdict::verdict;
use crate::ports::{Head, ShellError};
use crate::protocols::lock::Locks;
use crate::protocols::remote::Remote;
use crate::runtime::event::{Event, Place};

/// A release that nothing stands in the way of.
pub(super) struct Prepared<'a> {
    pub(super) repos: Vec<RepoState<'a>>,
    pub(super) plan: Plan,
    pub(super) edits: Edits,
}

/// What a run is prepared for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Release,
    /// It has to be on a branch that may release, and takes what has not been reviewed yet.
    Propose,
    /// It may be on any branch.
    Rehearse,
}

impl<'a> Release<'a> {
    /// Takes `locks`, and works out under them what to release.
    pub(super) async fn prepare(
        self,
        locks: &Locks<'a>,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Prepared<'a>, RefusalAt> {
        let Self { context, workspace, .. } = self;
        let remotes = self.timed_remotes();
        let mut heads = self.admit(locks, &remotes).await?;
        self.consent.check_heads(&heads)?;
        if self.wait.is_some() {
            Box::pin(self.catch_up(&remotes, &mut heads)).await?;
        }
        let prepared = Box::pin(self.look(remotes, heads, Intent::Release, plan)).await?;
        prepared.edits.remember(context, workspace).await?;
        Ok(prepared)
    }

    /// Works out what a release would do from what is checked out now, without any lock.
    pub(super) async fn foresee(
        self,
        intent: Intent,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Prepared<'a>, RefusalAt> {
        let Self { context, workspace, .. } = self;
        let mut heads = Vec::new();
        for (id, repository) in workspace.repositories() {
            heads.push(self.checked_out(repository).await.map_err(RefusalAt::at(id))?);
        }
        check_pins(context, workspace).await?;
        Box::pin(self.look(self.timed_remotes(), heads, intent, plan)).await
    }

    /// Reads the remotes, plans, and makes every check. It changes nothing.
    async fn look(
        self,
        remotes: Vec<Remote<'a>>,
        heads: Vec<Head>,
        intent: Intent,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Prepared<'a>, RefusalAt> {
        let Self { context, workspace, .. } = self;
        let mut repos = Vec::new();
        for (((id, _), remote), head) in workspace.repositories().zip(remotes).zip(heads) {
            let repo = Box::pin(self.read_repo_state(id, remote, head, plan));
            repos.push(repo.await.map_err(RefusalAt::at(id))?);
        }
        let plan = context.unless_interrupted(self.decide(&repos, intent, plan)).await??;
        self.consent.check_plan(&plan)?;
        let settling: Vec<_> =
            repos.iter().filter(|it| it.has_records_due()).map(|it| it.id).collect();
        let edits = Box::pin(Edits::find(context, workspace, &plan, &settling)).await?;
        if !self.consent.allows_edits {
            edits.check(workspace)?;
        }
        Ok(Prepared { repos, plan, edits })
    }

    /// Works out what to release, and whether to. It changes nothing.
    async fn decide(
        self,
        repos: &[RepoState<'a>],
        intent: Intent,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Plan, RefusalAt> {
        let Self { context, workspace, mut requirements, .. } = self;
        let mut view = HistoryView::default();
        for repo in repos {
            repo.settlement.assume(workspace, &mut view);
        }
        let (planner, mut plan) = (plan, plan(&view).await?);
        let (entry, mut merged) = (&repos[workspace.entry_id().0], None);
        if workspace.is_reviewed() && intent == Intent::Release && plan.fatal().is_none() {
            merged =
                Some(Box::pin(self.merged_at(&entry.head, (&mut plan, &view), planner)).await?);
        }
        for repo in repos {
            let given_way = Box::pin(self.give_way_to_later(repo, &mut plan));
            given_way.await.map_err(RefusalAt::at(repo.id))?;
        }
        // A checkout is bound to be behind the later release that has left it nothing to do.
        let is_superseded = plan.has_given_way()
            && !plan.packages.iter().any(Planned::is_due)
            && !repos.iter().any(RepoState::has_records_due);
        for repo in repos.iter().filter(|_| !is_superseded) {
            let Some(state) = &repo.state else { continue };
            state.check_not_behind().map_err(RefusalAt::at(repo.id))?;
            // A fleet whose pin is behind a release would otherwise withhold its consumers for good.
            if plan.has_given_way() {
                state.check_target().map_err(RefusalAt::at(repo.id))?;
            }
        }
        if let Some(merged) = merged {
            Box::pin(self.keep_reviewed(entry, merged, (&mut plan, &view), planner)).await?;
        }
        let split = self.selection.narrow(workspace, &mut plan);
        context.emit(Place::Run, Event::Planned(&plan, &split));
        // Finishing an earlier run's release is a release.
        requirements.require_release &= !repos.iter().any(RepoState::has_records_due);
        requirements.require_release &=
            !repos.iter().any(|repo| repo.owes_releases(workspace, context.environment));
        verdict(workspace, &plan, &split, requirements)?;

        let is_recording =
            |repo: &&RepoState<'_>| preflight::writes_in(workspace, &plan, repos, repo.id);
        // A lone repository is refused on the wrong branch even if nothing is due.
        let is_lone = RecordPolicy::of(workspace) == RecordPolicy::AtEnd;
        for repo in repos.iter().filter(|repo| is_lone || is_recording(repo)) {
            if intent != Intent::Rehearse {
                let checked = Box::pin(self.check_branch(repo.id, &repo.head, &plan));
                checked.await.map_err(RefusalAt::at(repo.id))?;
            }
            if let Some(state) = repo.state.as_ref().filter(|_| !is_superseded) {
                state.check_plan(workspace, &plan).map_err(RefusalAt::at(repo.id))?;
            }
        }
        let mut backports = Vec::new();
        for repo in repos.iter().filter(is_recording) {
            let checked = preflight::check_records(context, workspace, &plan, repo);
            backports.extend(checked.await.map_err(RefusalAt::at(repo.id))?);
        }
        for planned in &mut plan.packages {
            planned.is_backport = backports.contains(&planned.id);
        }
        for repo in repos {
            repo.settlement.warn_of_others(context, workspace, &plan);
        }
        if intent != Intent::Propose {
            Box::pin(self.check_forges(repos, &plan, intent)).await?;
        }
        Ok(plan)
    }
}
