//! The orchestrator's side of a run on several machines.
//!
//! The engine and the sweep stay in charge of order and failure. They hand a coordinator one job at
//! a time, and get back what running it here would have given. Three rules hold throughout:
//!
//! - Nothing from a mailbox is used before its signature, or a digest under one, has been checked.
//! - A slot is reused only on evidence that its work has ended. Without that, its node is dropped.
//! - A publication that may be running keeps the release lock.

mod any;
mod attempt;
mod branches;
mod job;
mod nodes;
mod orphans;
mod preflight;
mod publication;
mod sets;
mod states;
mod supervise;
mod task;
mod untracked;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

pub(crate) use any::{FixedPlan, Pool};
use branches::Branches;
use futures::future::{Either, pending, select};
pub(crate) use job::{Job, inputs_of};
use nodes::Nodes;
pub(crate) use orphans::OrphanedBranches;
pub(crate) use preflight::check_without_workers;
pub use preflight::{Purpose, check};
use sets::Sets;
use states::States;
pub(crate) use task::{JobSuccess, no_publication};
use untracked::Untracked;

use crate::base::digest::Digest;
use crate::base::interrupt::Interrupt;
use crate::base::name::{NodeName, PackageName, RunId};
use crate::model::workspace::{Execution, PackageId, Workspace};
use crate::planning::plan::Plan;
use crate::ports::{Head, MAILBOX_PREFIX, Mailbox, Outputs, Sources};
use crate::protocols::lock::Locks;
use crate::protocols::mail::{Machine, MailboxClient, Secret, Work};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Failure, Place, PoolEvent, PoolSummary, Step, TaskOutcome};
use crate::runtime::refusal::PoolConfigError;
use crate::runtime::script::ScriptError;

/// What a run needs in order to use its workers.
#[derive(Clone, Copy)]
pub struct Workers<'a> {
    /// The workspace's `execution`, which lists them.
    pub settings: &'a Execution,
    /// The run.
    pub run: &'a RunId,
    /// The name of this node.
    pub name: &'a NodeName,
    /// What this node is.
    pub machine: &'a Machine,
    /// Each mailbox once, so that one listing serves all the workers that read it.
    pub mailboxes: &'a [&'a dyn Mailbox],
    /// For each worker, the position of its mailbox.
    pub routes: &'a [usize],
    /// This node's store.
    pub outputs: &'a dyn Outputs,
    /// The way from its checkout into that store.
    pub sources: &'a dyn Sources,
}

/// The state of one run's pool. Its tasks run concurrently on one thread.
pub(crate) struct Coordinator<'a> {
    context: Context<'a>,
    workspace: &'a Workspace,
    settings: &'a Execution,
    pool: Workers<'a>,
    /// A sweep has none.
    locks: Option<&'a Locks<'a>>,
    heads: Vec<Head>,
    plan_digest: Digest,
    generation: Digest,
    started: Duration,
    posts: Vec<MailboxClient<'a>>,
    links: Vec<Link>,
    nodes: Nodes,
    states: States,
    untracked: Untracked,
    sets: Sets,
    branches: Branches,
    outcomes: RefCell<BTreeMap<(PackageId, Work), TaskOutcome>>,
}

/// A position in `execution.workers`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LinkId(usize);

/// A position among the mailboxes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MailboxId(usize);

struct Link {
    name: NodeName,
    post: MailboxId,
    secret: Secret,
}

impl<'a> Coordinator<'a> {
    /// Fixes the plan that `plan_digest` names. No mailbox is touched yet.
    pub(crate) fn new(
        context: Context<'a>,
        workspace: &'a Workspace,
        pool: Workers<'a>,
        locks: Option<&'a Locks<'a>>,
        heads: Vec<Head>,
        plan_digest: Digest,
    ) -> Result<Self, PoolConfigError> {
        let settings = pool.settings;
        let links = settings.workers.iter().zip(pool.routes).map(|(link, &post)| {
            let secret = preflight::secret(settings, link, context.environment)?;
            Ok(Link { name: link.name.clone(), post: MailboxId(post), secret })
        });
        let post = |mailbox: &&'a dyn Mailbox| {
            MailboxClient::new(*mailbox, context.clock, MAILBOX_PREFIX.into())
        };
        Ok(Self {
            context,
            workspace,
            settings,
            pool,
            locks,
            heads,
            plan_digest,
            generation: locks
                .map_or_else(|| Digest::of(format!("sweep={}\n", pool.run)), Locks::generation),
            started: context.clock.elapsed(),
            posts: pool.mailboxes.iter().map(post).collect(),
            links: links.collect::<Result<_, PoolConfigError>>()?,
            nodes: Nodes::new(settings.concurrency, pool.machine.platform.clone()),
            states: States::default(),
            untracked: Untracked::default(),
            sets: Sets::default(),
            branches: Branches::default(),
            outcomes: RefCell::default(),
        })
    }

    /// Reports every task. `is_recorded` has an answer for each package that was published.
    pub(crate) fn account(
        &self,
        plan: &Plan,
        blocked: Vec<(PackageName, PackageName)>,
        is_recorded: impl Fn(PackageId) -> Option<bool>,
    ) {
        let outcomes = self.outcomes.borrow();
        let of_package = |id| outcomes.range((id, Work::Probe)..=(id, Work::Run));
        let tasks = plan.packages.iter().flat_map(|planned| of_package(planned.id));
        let tasks = tasks.map(|(&(id, work), outcome)| TaskOutcome {
            is_recorded: is_recorded(id).filter(|_| work == Work::Publish),
            ..outcome.clone()
        });
        let wall = self.context.clock.elapsed().saturating_sub(self.started);
        let account =
            PoolSummary { run: self.pool.run.clone(), tasks: tasks.collect(), blocked, wall };
        self.emit(Place::Run, PoolEvent::Accounted(&account));
    }

    /// Runs `work`, or drops it once the run is interrupted or has lost its lock.
    async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.unless_stopped(self.context.interrupt, work).await
    }

    /// The same for a job, whose `stop` covers the interrupt.
    async fn unless_stopped<T>(
        &self,
        stop: &Interrupt,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let lost = async {
            match self.locks {
                Some(locks) => locks.lost().await,
                None => pending().await,
            }
        };
        match select(select(stop.raised(), pin!(lost)), Box::pin(work)).await {
            Either::Left(_) => Err(self.halt()),
            Either::Right((result, _)) => Ok(result),
        }
    }

    /// Why the run goes no further.
    fn halt(&self) -> Failure {
        match self.locks.and_then(Locks::loss) {
            Some(fault) => Failure::new(Step::Authorization, fault),
            None => Failure::new(Step::Script, &ScriptError::Interrupted),
        }
    }

    fn emit(&self, place: Place<'_>, event: PoolEvent<'_>) {
        self.context.emit(place, Event::Pool(event));
    }
}
