//! A release, from the lock to its return.
//!
//! The order is what makes it safe. Nothing is read for the plan before the lock is held, nothing is
//! published unless the plan can be recorded, and whatever happens in between, what was published is
//! recorded and the lock is given back.
//!
//! `preparation` holds all that can refuse a release, `engine` runs its `task`s, and `recording` writes
//! down what they have published. One machine or many, one repository or a fleet, the path is the same:
//! the `Pool` decides where a task runs, and the `RecordPolicy` when its records are made.

mod checkout;
mod context;
mod doctor;
mod engine;
mod gate;
mod graph;
mod merged;
mod policy;
mod preparation;
mod progress;
mod proposal;
mod recording;
mod rehearsal;
mod reservations;
mod scripts;
mod task;

use std::time::Duration;

use context::ReleaseContext;
pub use doctor::{Check, DoctorProblem, Finding, Note};
pub use graph::Shape;
pub use merged::{MergedProposal, MergedProposals};
use policy::RecordPolicy;
pub use preparation::{ConfirmedPlan, Consent, check_pins};
use preparation::{Prepared, RepoState};
pub use proposal::{PROPOSAL_VARIABLE, Proposal, ProposalReport};
pub use rehearsal::DRY_RUN_VARIABLE;

use crate::model::history::HistoryView;
use crate::model::outcome::{Status, Summary};
use crate::planning::plan::Plan;
use crate::ports::{RemoteRefs, ShellError};

use crate::planning::verdict::PlanRequirements;
use crate::protocols::lock::{self, Locks, Owner};
use crate::runtime::context::{Context, Interrupted};
use crate::runtime::event::{Event, Place};
use crate::runtime::runs::{Job, Run, RunStatus, RunStores, Visibility};
use crate::services::pool::{self, FixedPlan, Pool, Purpose, Workers};

use crate::model::workspace::{Repository, RepositoryId, Workspace};
use crate::planning::selection::Selection;
use crate::protocols::remote::Remote;
use crate::runtime::refusal::Refusal;

/// One run of `dispat release`.
#[derive(Clone, Copy)]
pub struct Release<'a> {
    /// The machine that it runs on.
    pub context: Context<'a>,
    /// What it releases.
    pub workspace: &'a Workspace,
    /// The remote of each repository of the workspace, in the same order.
    pub remotes: &'a [&'a dyn RemoteRefs],
    /// Where its lease, its record and its named locks are kept.
    pub stores: RunStores<'a>,
    /// The name that it takes the locks in.
    pub owner: &'a Owner,
    /// The packages that it may release.
    pub selection: &'a Selection,
    /// What it asks of the plan.
    pub requirements: PlanRequirements,
    /// What its user has agreed to.
    pub consent: Consent<'a>,
    /// How long it waits for another release to end. With this, it takes up that one's records too.
    pub wait: Option<Duration>,
    /// The way to its workers, if it has any.
    pub workers: Option<Workers<'a>>,
}

/// How a release ended. Every part of it has also been sent as an event.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Report {
    /// What became of the packages, or why none was started.
    pub result: Result<Summary, Refusal>,
    /// The locks that could not be given back.
    pub unreturned: Vec<lock::LockError>,
    /// Whether a signal or a bug cut the run short.
    pub was_interrupted: bool,
}

impl Report {
    /// Whether nothing failed, every record was made and every lock was given back.
    pub fn is_success(&self) -> bool {
        let is_whole = |summary: &Summary| {
            let has_failed = summary
                .packages
                .iter()
                .any(|package| matches!(package.status, Status::Failed { .. }));
            !has_failed
                && summary.refused == 0
                && summary.unprepared.is_empty()
                && summary.record_failures.is_empty()
        };
        self.result.as_ref().is_ok_and(is_whole)
            && self.unreturned.is_empty()
            && !self.was_interrupted
    }
}

/// A refusal, and the repository that it is about if it is about one.
struct RefusalAt(Refusal, Option<RepositoryId>);

impl RefusalAt {
    fn at<E: Into<Refusal>>(repository: RepositoryId) -> impl Fn(E) -> Self {
        move |cause| Self(cause.into(), Some(repository))
    }
}

impl<E: Into<Refusal>> From<E> for RefusalAt {
    fn from(cause: E) -> Self {
        Self(cause.into(), None)
    }
}

impl<'a> Release<'a> {
    /// Runs the release. `plan` loads the history in the given view and plans it; it is called
    /// only under the lock.
    pub async fn run(self, plan: impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>) -> Report {
        let reviewed =
            self.workspace.is_reviewed().then(|| preparation::as_reviewed(self.workspace));
        let workspace = reviewed.as_ref().unwrap_or(self.workspace);
        Release { workspace, ..self }.run_as_configured(plan).await
    }

    async fn run_as_configured(
        self,
        plan: impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Report {
        let context = self.context;
        let on_lock = |repository: Option<&Repository>, event: lock::Event<'_>| {
            context.emit(repository.map_or(Place::Run, Place::Repository), Event::Lock(event));
        };
        let locks = Locks::new(context.shell, &on_lock);
        let run = Run::new(
            context.without_shell(),
            self.stores,
            self.owner,
            self.workspace.run.state.lease_ttl,
        );
        // The lease outlasts the lock, so a lock whose lease has lapsed is that of a dead run.
        let report = run.alongside(async {
            let result = context
                .catch_panic(self.lock_and_release(&locks, &run, &plan))
                .await
                .unwrap_or_else(|panic| Err(panic.into()));
            let result = result.map_err(|refused| self.report(refused));
            let _ = context.catch_panic(context.shell.await_stopped()).await;
            let unreturned = locks.give_back().await;
            Report { result, unreturned, was_interrupted: context.is_interrupted() }
        });
        let report = report.await;
        run.finish(RunStatus::of_end(report.is_success(), report.was_interrupted)).await;
        locks.return_leases().await;
        report
    }

    async fn lock_and_release(
        self,
        locks: &'a Locks<'a>,
        run: &Run<'a>,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Summary, RefusalAt> {
        let Self { context, workspace, .. } = self;
        let started = context.clock.elapsed();
        pool::check(workspace, context.environment, Purpose::Release)?;
        let Prepared { repos, plan, edits } = self.prepare(locks, plan).await?;

        if plan.releasing().next().is_some() || repos.iter().any(RepoState::has_records_due) {
            let selected = plan.releasing().filter(|_| !self.selection.is_everything());
            let selected = selected.map(|planned| workspace[planned.id].name.clone()).collect();
            let concerns_others =
                workspace.repositories.iter().any(|it| locks.covers(it) && it.commit.verify);
            let visibility = if concerns_others { Visibility::Shared } else { Visibility::Local };
            let commit = repos[workspace.entry_id().0].head.commit;
            let commit = commit.filter(|_| self.stores.local.is_none());
            run.begin(Job::Release { selected, commit }, visibility).await?;
        }

        let heads = repos.iter().map(|repo| repo.head.clone()).collect();
        let Self { selection, requirements, workers, .. } = self;
        let fixed = FixedPlan { plan: &plan, selection, requirements, heads };
        let pool = Pool::new(context, workspace, workers, Some(locks), fixed)?;
        let policy = RecordPolicy::of(workspace);
        let release = ReleaseContext {
            context,
            workspace,
            plan: &plan,
            policy,
            is_rehearsal: false,
            locks,
            repos: &repos,
        };
        let result = context
            .catch_panic(engine::run(release, run, self.owner, &edits, &pool, started))
            .await;
        let _ = context.catch_panic(pool.close()).await;
        result?
    }

    /// Sends the event of a refusal.
    fn report(self, RefusalAt(refusal, repository): RefusalAt) -> Refusal {
        let place = repository.map_or(Place::Run, |id| Place::Repository(&self.workspace[id]));
        self.context.emit(place, Event::Refused(&refusal));
        refusal
    }

    fn timed_remotes(self) -> Vec<Remote<'a>> {
        let Self { context, workspace, .. } = self;
        (workspace.repositories.iter().zip(self.remotes))
            .map(|(repository, &refs)| Remote {
                name: &repository.commit.remote,
                refs,
                clock: context.clock,
                timeout: workspace.run.lock_timeout,
            })
            .collect()
    }
}

impl From<Interrupted> for Refusal {
    fn from(Interrupted: Interrupted) -> Self {
        Self::Interrupted
    }
}
