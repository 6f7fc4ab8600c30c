//! Wires the parts of a pool with workers together. Each part owns its state.

use futures::future::join_all;

use super::attempt::Attempt;
use super::control::RunControl;
use super::mailboxes::Mailboxes;
use super::outcomes::Outcomes;
use super::outputs::AdmittedOutputs;
use super::placement::{NodeId, Nodes};
use super::preflight;
use super::snapshots::Snapshots;
use super::work_tree::WorkTreeLock;
use super::workers::{WorkerId, Workers};
use crate::base::{BranchName, Digest, NodeName};
use crate::model::workspace::{Package, Workspace};
use crate::ports::Head;
use crate::protocols::lock::Locks;
use crate::protocols::mail::{Assignment, Work};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, PoolEvent};
use crate::runtime::refusal::{PoolConfigError, Refusal};

/// The parts of one run's pool. Its jobs run concurrently on one thread.
pub(crate) struct Coordinator<'a> {
    pub(super) context: Context<'a, ()>,
    pub(super) workspace: &'a Workspace,
    pub(super) workers: Workers<'a>,
    pub(super) control: RunControl<'a>,
    pub(super) nodes: Nodes,
    pub(super) mailboxes: Mailboxes<'a>,
    pub(super) work_tree: WorkTreeLock,
    pub(super) snapshots: Snapshots<'a>,
    pub(super) outputs: AdmittedOutputs<'a>,
    pub(super) outcomes: Outcomes<'a>,
}

impl<'a> Coordinator<'a> {
    /// Every message will name `plan_digest`. No mailbox is touched yet.
    pub(crate) fn new(
        context: Context<'a>,
        workspace: &'a Workspace,
        workers: Workers<'a>,
        locks: Option<&'a Locks<'a>>,
        heads: Vec<Head>,
        plan_digest: Digest,
    ) -> Result<Self, PoolConfigError> {
        let Workers { settings, run, machine, outputs, sources, .. } = workers;
        let generation =
            locks.map_or_else(|| Digest::of(format!("sweep={run}\n")), Locks::generation);
        let shell = context.shell;
        let context = context.without_shell();
        Ok(Self {
            context,
            workspace,
            workers,
            control: RunControl { context, locks },
            nodes: Nodes::new(settings.concurrency, machine.platform.clone()),
            mailboxes: Mailboxes::new(context, workers, plan_digest, generation)?,
            work_tree: WorkTreeLock::default(),
            snapshots: Snapshots::new(context, workspace, shell, shell, sources, heads),
            outputs: AdmittedOutputs::new(context, workspace, outputs, &settings.transfer),
            outcomes: Outcomes::new(context, run),
        })
    }

    /// Asks every worker what it can do, and checks that each of `packages` has a node to build on.
    /// With no package there is nothing to ask for.
    pub(super) async fn preflight(&self, packages: &[&Package]) -> Result<(), Refusal> {
        let fixed = PoolEvent::PlanFixed(self.workers.run, self.mailboxes.plan_digest);
        self.context.emit(Place::Run, Event::Pool(fixed));
        if packages.is_empty() {
            return Ok(());
        }
        self.control.confirm_locks().await.map_err(|_| self.control.refusal())?;
        for (_, probed) in self.context.unless_interrupted(self.probe_all()).await? {
            probed?;
        }
        self.check_platforms(packages.iter().copied())?;
        Ok(self.snapshots.note_untracked().await?)
    }

    /// Asks every worker at once. Those whose answer suits the run join the pool.
    pub(crate) async fn probe_all(&self) -> Vec<(&NodeName, Result<(), PoolConfigError>)> {
        let probes = self.workers.settings.workers.iter().enumerate().map(async |(at, link)| {
            let probed = self.probe(WorkerId(at), &link.name).await;
            (&link.name, probed.map_err(|why| PoolConfigError::Preflight(link.name.clone(), why)))
        });
        join_all(probes).await
    }

    async fn probe(&self, worker: WorkerId, name: &NodeName) -> Result<(), String> {
        let timeout = self.workers.settings.timeouts.preflight;
        let limits = self.workers.settings.transfer.limits;
        let empty = Assignment { deadline_seconds: timeout.as_secs(), limits, ..<_>::default() };
        let header = self.mailboxes.header(name, Work::Probe, "preflight".into(), 1);
        let probe =
            Attempt::draft(&self.context, &self.mailboxes, worker, Place::Run, &header, &empty);
        let mut probe = probe.await.map_err(|error| error.to_string())?;
        let answer = preflight::ask(&mut probe, self.context.clock, timeout).await?;
        let capabilities = preflight::accept(answer, &limits)?;
        self.context.emit(Place::Run, Event::Pool(PoolEvent::Probed(name, capabilities)));
        let platform = capabilities.machine.platform.clone();
        self.nodes.add(NodeId::Worker(worker), capabilities.capacity, platform);
        Ok(())
    }

    /// Checks that each of `packages` has a node to build on.
    pub(crate) fn check_platforms<'p>(
        &self,
        mut packages: impl Iterator<Item = &'p Package>,
    ) -> Result<(), PoolConfigError> {
        packages.try_for_each(|package| self.nodes.check_platform(package))
    }

    /// Deletes the run's branches. It reports and returns those that it could not delete.
    pub(crate) async fn close(&self) -> Vec<BranchName> {
        self.mailboxes.close().await
    }
}
