//! A release, from the lock to its return.
//!
//! The order is what makes it safe. Nothing is read for the plan before the lock is held, nothing is
//! published unless the plan can be recorded, and whatever happens in between, what was published is
//! recorded and the lock is given back.

mod digest;
mod engine;
mod finalize;
mod forge;
mod graph;
mod preflight;
mod progress;
mod record;
mod remote_state;
mod task;
mod verdict;

pub use digest::plan_digest;
use engine::Engine;
use remote_state::RemoteState;
pub use verdict::{Demands, verdict};

use crate::context::{Context, Interrupted};
use crate::event::{Event, Place};
use crate::lock::{self, Locks, Owner};
use crate::outcome::{Status, Summary};
use crate::plan::Plan;
use crate::pool::{self, Coordinator, Pool, Purpose};
use crate::ports::{Head, RemoteRefs};
pub use crate::refusal::Objection;
use crate::refusal::Refusal;
use crate::remote::Remote;
use crate::selection::Selection;
use crate::workspace::{CommitMode, Workspace};

/// One run of `dispat release`.
#[derive(Clone, Copy)]
pub struct Release<'a> {
    /// The machine that it runs on.
    pub context: Context<'a>,
    /// What it releases.
    pub workspace: &'a Workspace,
    /// The remote of each repository of the workspace, in the same order.
    pub remotes: &'a [&'a dyn RemoteRefs],
    /// The name that it takes the locks in.
    pub owner: &'a Owner,
    /// The packages that it may release.
    pub selection: &'a Selection,
    /// What it asks of the plan.
    pub demands: Demands,
    /// The way to its workers, if it has any.
    pub pool: Option<Pool<'a>>,
}

/// How a release ended. Every part of it has also been sent as an event.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Report {
    /// What became of the packages, or why none was started.
    pub result: Result<Summary, Refusal>,
    /// The locks that could not be given back.
    pub unreturned: Vec<lock::Fault>,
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
            !has_failed && summary.unprepared.is_empty() && summary.criticals.is_empty()
        };
        self.result.as_ref().is_ok_and(is_whole)
            && self.unreturned.is_empty()
            && !self.was_interrupted
    }
}

impl<'a> Release<'a> {
    /// Runs the release. `plan` loads the history and plans it; it is called once, under the lock.
    pub async fn run(self, plan: impl AsyncFnOnce() -> Result<Plan, String>) -> Report {
        let context = self.context;
        let on_lock = |event: lock::Event<'_>| context.emit(Place::Run, Event::Lock(event));
        let locks = Locks::new(context.shell, &on_lock);
        let result = context
            .contained(self.lock_and_release(&locks, plan))
            .await
            .unwrap_or_else(|panic| Err(panic.into()));
        if let Err(refusal) = &result {
            context.emit(Place::Run, Event::Refused(refusal));
        }
        let _ = context.contained(context.shell.await_stopped()).await;
        let unreturned = locks.give_back().await;
        Report { result, unreturned, was_interrupted: context.is_interrupted() }
    }

    async fn lock_and_release(
        self,
        locks: &'a Locks<'a>,
        plan: impl AsyncFnOnce() -> Result<Plan, String>,
    ) -> Result<Summary, Refusal> {
        let Self { context, workspace, .. } = self;
        let started = context.clock.elapsed();
        let remotes: Vec<_> = (workspace.repositories.iter().zip(self.remotes))
            .map(|(repository, &refs)| Remote {
                name: &repository.commit.remote,
                refs,
                clock: context.clock,
                timeout: workspace.run.lock_timeout,
            })
            .collect();
        pool::check(workspace, context.environment, Purpose::Release)?;
        let heads = self.lock(locks, &remotes).await?;
        let plan = context.unless_interrupted(self.decide(locks, &remotes, &heads, plan)).await??;
        let engine = Engine::new(context, workspace, &plan, locks, &remotes, &heads);
        let Some(pool) = self.pool else {
            let releasing = plan.releasing().map(|planned| &workspace[planned.id]);
            pool::check_without_workers(releasing, Purpose::Release)?;
            return engine.run(started).await;
        };
        let digest = plan_digest(workspace, &heads, &plan, self.selection, self.demands);
        let pool = Coordinator::new(context, workspace, pool, Some(locks), heads.clone(), digest)?;
        let result = context.contained(engine.run_on(&pool, started)).await;
        let _ = context.contained(pool.close()).await;
        result?
    }

    /// Takes the leases and then the locks, and gives what each repository has checked out.
    async fn lock(self, locks: &Locks<'a>, remotes: &[Remote<'a>]) -> Result<Vec<Head>, Refusal> {
        let Self { context, workspace, .. } = self;
        for repository in &workspace.repositories {
            context.shell.check_prerequisites(repository).await.map_err(Refusal::Prerequisites)?;
            locks.lease(repository).await?;
        }
        let mut heads = Vec::new();
        for repository in &workspace.repositories {
            let head = context.step(context.shell.head(repository)).await?;
            if repository.commit.mode == CommitMode::CommitAndPush && head.branch.is_none() {
                return Err(Refusal::NoBranchToPush);
            }
            heads.push(head);
        }
        if context.is_interrupted() {
            return Err(Refusal::Interrupted);
        }
        let repositories = workspace.repositories.iter().zip(remotes.iter().copied());
        locks.lock(repositories, self.owner, context.environment, context.mask).await?;
        Ok(heads)
    }

    /// Works out what to release, and whether to. It changes nothing.
    async fn decide(
        self,
        locks: &Locks<'a>,
        remotes: &[Remote<'a>],
        heads: &[Head],
        plan: impl AsyncFnOnce() -> Result<Plan, String>,
    ) -> Result<Plan, Refusal> {
        let Self { context, workspace, .. } = self;
        let mut states = Vec::new();
        for ((id, repository), (remote, head)) in
            workspace.repositories().zip(remotes.iter().zip(heads))
        {
            let is_shared =
                locks.covers(repository) || repository.commit.mode == CommitMode::CommitAndPush;
            if is_shared && repository.commit.verify {
                states.push(RemoteState::compare(context, workspace, id, remote, head).await?);
            }
        }

        let mut plan = plan().await.map_err(Refusal::NoPlan)?;
        let split = self.selection.narrow(workspace, &mut plan);
        context.emit(Place::Run, Event::Planned(&plan, &split));
        verdict(workspace, &plan, &split, self.demands)?;

        heads
            .iter()
            .try_for_each(|head| preflight::check_branch(&workspace.run.allow_branch, head))?;
        states.iter().try_for_each(|state| state.check_plan(workspace, &plan))?;
        preflight::check_settings(context, workspace, &plan)?;
        for (id, _) in workspace.repositories() {
            preflight::check_records(context, workspace, &plan, id).await?;
        }
        crate::forge::verify_all(context, workspace).await?;
        Ok(plan)
    }
}

impl From<Interrupted> for Refusal {
    fn from(Interrupted: Interrupted) -> Self {
        Self::Interrupted
    }
}
