//! The machines that do the jobs of a run. A run without workers is a pool of one.
//!
//! The engine and the sweep stay in charge of order and failure. They hand the pool one job at a
//! time, and get back what running it here would have given. With workers, three rules hold:
//!
//! - Nothing from a mailbox is used before its signature, or a digest under one, has been checked.
//! - A slot is reused only on evidence that its work has ended. Without that, its node is removed.
//! - A publication that may be running keeps the release lock.
//!
//! `coordinator` wires the parts together, and `dispatch` has the steps of one job.

mod attempt;
mod control;
mod coordinator;
mod dispatch;
mod job;
mod mailboxes;
mod orphans;
mod outcomes;
mod outputs;
mod placement;
mod preflight;
mod retries;
mod snapshots;
mod supervisor;
#[cfg(test)]
mod tests;
mod untracked;
mod work_tree;
mod workers;

pub(crate) use coordinator::Coordinator;
use dispatch::Dispatch;
use futures::FutureExt;
pub(crate) use job::{Job, JobSuccess, inputs_of, no_publication};
pub(crate) use orphans::OrphanedBranches;
pub(crate) use preflight::check_without_workers;
pub use preflight::{Purpose, check};
pub use workers::Workers;

use crate::base::{NodeName, PackageName};
use crate::model::workspace::{Package, PackageId, Workspace};
use crate::planning::plan::Plan;
use crate::planning::plan_digest::plan_digest;
use crate::planning::selection::Selection;
use crate::planning::verdict::PlanRequirements;
use crate::ports::Head;
use crate::protocols::lock::{Authorization, Locks};
use crate::runtime::context::Context;
use crate::runtime::event::Failure;
use crate::runtime::refusal::{PoolConfigError, Refusal};

/// The machines that do the jobs of one run: this one, and its workers if it has any.
///
/// Without workers, a job runs in the checkout at once, and the pool calls no port and sends no event.
pub(crate) struct Pool<'a> {
    coordinator: Option<Box<Coordinator<'a>>>,
}

/// The plan of a run and what it was made from. Every message to a worker carries its digest.
pub(crate) struct FixedPlan<'p> {
    pub(crate) plan: &'p Plan,
    pub(crate) selection: &'p Selection,
    pub(crate) requirements: PlanRequirements,
    /// The `HEAD` of each repository, in the workspace's order.
    pub(crate) heads: Vec<Head>,
}

impl<'a> Pool<'a> {
    /// Touches no mailbox yet. A sweep has no `locks`.
    pub(crate) fn new(
        context: Context<'a>,
        workspace: &'a Workspace,
        workers: Option<Workers<'a>>,
        locks: Option<&'a Locks<'a>>,
        FixedPlan { plan, selection, requirements, heads }: FixedPlan<'_>,
    ) -> Result<Self, PoolConfigError> {
        let Some(workers) = workers else { return Ok(Self { coordinator: None }) };
        let commits = heads.iter().map(|head| head.commit);
        let digest = plan_digest(workspace, commits, plan, selection, requirements);
        let coordinator = Coordinator::new(context, workspace, workers, locks, heads, digest)?;
        Ok(Self { coordinator: Some(Box::new(coordinator)) })
    }

    /// Whether a job may leave this machine. If so, a build has only the outputs that this run has
    /// built, and not those that lie in the checkout.
    pub(crate) fn is_distributed(&self) -> bool {
        self.coordinator.is_some()
    }

    /// Refuses the run unless each of `packages` has a node to run on.
    pub(crate) async fn preflight(
        &self,
        packages: &[&Package],
        purpose: Purpose,
    ) -> Result<(), Refusal> {
        match &self.coordinator {
            Some(coordinator) => Box::pin(coordinator.preflight(packages)).await,
            None => Ok(check_without_workers(packages.iter().copied(), purpose)?),
        }
    }

    /// Has a job done on some node. `here` does it on this one, `job` describes it if there are
    /// workers, and `authorize` is asked when a worker is ready to publish.
    ///
    /// It is no `async fn`, whose future would hold `here` twice.
    pub(crate) fn perform<'j>(
        &self,
        job: impl FnOnce() -> Job<'j>,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
        authorize: impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> impl Future<Output = Result<JobSuccess, Failure>> {
        let Some(pool) = self.coordinator.as_deref() else { return here.left_future() };
        let job = job();
        let run = async move { Dispatch { job: &job, pool }.run(here, authorize).await };
        Box::pin(run).right_future()
    }

    /// Runs `work`, which writes to the work tree, while no snapshot of that is being taken.
    pub(crate) async fn writing<T>(&self, work: impl Future<Output = T>) -> T {
        match &self.coordinator {
            Some(coordinator) => coordinator.work_tree.writing(work).await,
            None => work.await,
        }
    }

    /// Refuses to publish a package if a commit has changed the snapshot that it was built from.
    pub(crate) async fn check_unchanged(&self, package: PackageId) -> Result<(), Failure> {
        let Some(coordinator) = &self.coordinator else { return Ok(()) };
        coordinator.snapshots.check_unchanged(package).await
    }

    /// Merges what a sweep has written on workers into the checkout. Returns the number of tasks
    /// whose outputs could not be merged.
    pub(crate) async fn merge(&self) -> usize {
        let Some(coordinator) = &self.coordinator else { return 0 };
        coordinator.outputs.merge(&coordinator.outcomes).await
    }

    /// Reports where each task ran. `is_recorded` has an answer for each package that was published.
    pub(crate) fn account(
        &self,
        plan: &Plan,
        blocked: Vec<(PackageName, PackageName)>,
        is_recorded: impl Fn(PackageId) -> Option<bool>,
    ) {
        if let Some(coordinator) = &self.coordinator {
            coordinator.outcomes.report(plan.packages.iter().map(|it| it.id), blocked, is_recorded);
        }
    }

    /// Deletes the run's branches from the mailboxes. An interrupt does not stop this.
    pub(crate) async fn close(&self) {
        if let Some(coordinator) = &self.coordinator {
            coordinator.close().await;
        }
    }
}
