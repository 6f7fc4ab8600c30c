//! One job, from its wait for a node to its result.

use std::future::{Ready, ready};
use std::time::Duration;

use super::attempt::Attempt;
use super::nodes::{PlacementRequest, Slot};
use super::sets::Order;
use super::supervise::{AttemptError, blame};
use super::{Coordinator, Job, LinkId};
use crate::base::name::NodeName;
use crate::model::workspace::RunOnly;
use crate::ports::{ShellError, TransferError};
use crate::protocols::lock::Authorization;
use crate::protocols::mail::{self, Assignment, Ended, Header, MailboxError, Part, Work};
use crate::runtime::event::{
    Computation, Event, Failure, PoolEvent, Progress, ScriptEvent, Step, TaskOutcome, WorkerRemoval,
};

/// How often a job is offered before it fails for want of a taker.
const PLACEMENTS: u32 = 3;

/// What a job that has succeeded has to add.
#[derive(Default)]
pub(crate) struct JobSuccess {
    /// Why the exports of its publish commands are lost.
    pub(crate) lost_exports: Option<String>,
}

/// The answer to a worker that is ready to publish in a task that publishes nothing.
pub(crate) fn no_publication(_: &NodeName) -> Ready<Result<Authorization, Failure>> {
    ready(Err(Failure::new(Step::Authorization, &"this task publishes nothing")))
}

impl Coordinator<'_> {
    /// Has `job` done on some node. `here` does it on this one, and `authorize` is asked when a
    /// worker is ready to publish.
    pub(crate) async fn perform(
        &self,
        job: &Job<'_>,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
        authorize: impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, Failure> {
        let (clock, exports) = (self.context.clock, job.exports.borrow().clone());
        let started = clock.elapsed();
        let result = Box::pin(self.place_and_run(job, here, &authorize)).await;
        self.context.progress(job.place, Progress::Working);
        self.note(job, |outcome| {
            let whole = clock.elapsed().saturating_sub(started);
            outcome.queued = outcome.queued.saturating_sub(started).min(whole);
            outcome.took = whole.saturating_sub(outcome.queued);
            outcome.exports = job.exports.borrow().count_beyond(&exports);
            outcome.computation = match &result {
                Err(Failure { step: Step::OutcomeUnknown, .. }) => Computation::Unknown,
                Ok(_) => Computation::Completed,
                Err(_) if outcome.is_rejected => Computation::Completed,
                Err(Failure { step: Step::Authorization, .. }) => Computation::Cancelled,
                Err(_) if self.context.is_interrupted() => Computation::Cancelled,
                Err(_) => Computation::Failed,
            };
        });
        result
    }

    /// Changes what is reported of `job`. Until it ends, `queued` is the time when a node took it.
    pub(super) fn note(&self, job: &Job<'_>, change: impl FnOnce(&mut TaskOutcome)) {
        let mut outcomes = self.outcomes.borrow_mut();
        change(outcomes.entry((job.planned.id, job.work)).or_insert_with(|| TaskOutcome {
            package: self.workspace[job.planned.id].name.clone(),
            work: job.work,
            task: job.task(self.workspace),
            attempt: 1,
            worker: None,
            computation: Computation::Unknown,
            admitted: None,
            is_rejected: false,
            is_recorded: None,
            queued: Duration::MAX,
            took: Duration::ZERO,
            exports: 0,
        }));
    }

    async fn place_and_run(
        &self,
        job: &Job<'_>,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, Failure> {
        let run_only = job.run_only(self.workspace);
        // A publication that stays here takes no slot.
        if job.work == Work::Publish && run_only != RunOnly::Worker {
            self.note(job, |outcome| outcome.queued = Duration::ZERO);
            return here.await;
        }
        let assignment = self.describe(job);
        let (platforms, inputs) = (assignment.platforms.clone(), job.inputs(self.workspace));
        let mut wish = PlacementRequest {
            run_only,
            platforms,
            rank: job.rank,
            inputs,
            ..PlacementRequest::default()
        };
        let retries = if job.work == Work::Publish { 0 } else { self.settings.retries };
        let (mut untaken, mut lost, mut failed) = (0, 0, None);
        loop {
            self.context.progress(job.place, Progress::Queued);
            let Some(slot) = self.unless_stopped(job.stop, self.nodes.place(&wish)).await? else {
                let error = "every worker that may run it has left the pool";
                return Err(failed.unwrap_or_else(|| Failure::new(Step::WorkerLost, &error)));
            };
            let (number, node) = (untaken + lost + 1, slot.node);
            let name = node.map(|link| &self.links[link.0].name);
            self.note(job, |outcome| (outcome.attempt, outcome.worker) = (number, name.cloned()));
            let header = self.header(
                name.unwrap_or(self.pool.name),
                job.work,
                job.task(self.workspace),
                number,
            );
            let Some(link) = node else {
                return self.run_here(job, &header, assignment, here).await;
            };
            match self.delegate(job, (link, slot), &header, assignment.clone(), authorize).await {
                Ok(remark) => return Ok(remark),
                Err(AttemptError::Untaken(failure)) if untaken + 1 < PLACEMENTS => {
                    (untaken, failed) = (untaken + 1, Some(failure))
                }
                Err(AttemptError::Lost(failure)) if lost < retries => {
                    (lost, failed) = (lost + 1, Some(failure))
                }
                Err(
                    AttemptError::Untaken(failure)
                    | AttemptError::Lost(failure)
                    | AttemptError::Final(failure),
                ) => {
                    return Err(failure);
                }
            }
            wish.shunned.insert(node);
        }
    }

    async fn run_here(
        &self,
        job: &Job<'_>,
        header: &Header,
        mut assignment: Assignment,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
    ) -> Result<JobSuccess, Failure> {
        self.note(job, |outcome| outcome.queued = self.context.clock.elapsed());
        self.context.progress(job.place, Progress::Working);
        // A sweep's task writes straight into the checkout.
        if job.work == Work::Run {
            return here.await;
        }
        assignment.repositories = self.unless_halted(self.capture(job)).await??;
        let inputs = &self.inputs(job);
        let remark = here.await?;
        if !assignment.outputs.is_empty() {
            let platform = &self.pool.machine.platform;
            self.admit_own(Order { job, header, assignment: &assignment, platform, inputs })
                .await?;
        }
        Ok(remark)
    }

    async fn delegate(
        &self,
        job: &Job<'_>,
        (link, slot): (LinkId, Slot<'_>),
        header: &Header,
        mut assignment: Assignment,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, AttemptError> {
        let (post, inputs) = (self.links[link.0].post, &self.inputs(job));
        let load = inputs.iter().map(|(_, set)| set.manifest()).collect();
        self.context.progress(job.place, Progress::Sending(&header.node, load));
        assignment.repositories = self.unless_halted(self.capture(job)).await??;
        let stock = async {
            for state in &mut assignment.repositories {
                state.branch = self.ship(post, state.snapshot, "snapshot").await?;
            }
            assignment.inputs = self.relay(post, inputs).await?;
            assignment.exports =
                job.exports.borrow().to_send(self.context.without_shell(), job.place);
            self.draft(job.place, link, header, &assignment).await
        };
        let unsent = |error: MailboxError| {
            if let MailboxError::Oversize(_) = error {
                return AttemptError::Final(Failure::new(Step::Transfer, &error));
            }
            self.dismiss(link, header, WorkerRemoval::Transport);
            AttemptError::Untaken(blame(header, &error))
        };
        let mut attempt = self.unless_stopped(job.stop, stock).await?.map_err(unsent)?;
        self.confirm_ownership().await?;
        let Some(platform) = &self.nodes.platform(Some(link)) else {
            return Err(AttemptError::Untaken(blame(header, &"it has left the pool")));
        };
        let conducted = match attempt.send().await {
            Ok(()) => attempt.supervise(job, authorize).await,
            Err(error @ MailboxError::Refused(_)) => Err(unsent(error)),
            // It may have landed, and be running.
            Err(error) => attempt.give_up(WorkerRemoval::Transport, &error).await,
        };
        if let Some(claimed) = attempt.claimed {
            self.note(job, |outcome| outcome.queued = claimed);
        }
        conducted?;
        let made = (job.work != Work::Run).then_some(job.planned.id);
        self.nodes.note_held(Some(link), inputs.iter().map(|(id, _)| *id).chain(made));
        // The result is the evidence that the node has room again.
        drop(slot);
        Ok(self
            .conclude(Order { job, header, assignment: &assignment, platform, inputs }, &attempt)
            .await?)
    }

    pub(super) async fn confirm_ownership(&self) -> Result<(), Failure> {
        let Some(locks) = self.locks else { return Ok(()) };
        let confirmed = self.unless_halted(locks.confirm_recently(self.context.clock)).await?;
        confirmed.map_err(|fault| Failure::new(Step::Authorization, fault))
    }

    /// Takes up the result of `attempt`.
    async fn conclude(
        &self,
        order: Order<'_>,
        attempt: &Attempt<'_, '_>,
    ) -> Result<JobSuccess, Failure> {
        let Order { job, header, .. } = order;
        let Some((step, report)) = attempt.result() else { return Err(self.halt()) };
        job.exports.borrow_mut().receive(self.context.without_shell(), &report.exports);
        for name in &report.withheld {
            self.context.emit(job.place, Event::Script(ScriptEvent::ExportWithheld(name)));
        }
        if report.stray_writes > 0 {
            self.emit(job.place, PoolEvent::StrayWrites(header, report.stray_writes));
        }
        match (report.status, &report.failure) {
            (Ended::Succeeded, flaw) => {
                if !order.assignment.outputs.is_empty() {
                    self.branches.note_carrier(
                        self.links[attempt.link.0].post,
                        step.commit,
                        &header.branch,
                    );
                    let load = report.outputs.iter().collect();
                    self.context.progress(job.place, Progress::Installing(load));
                    self.admit(order, step, report.outputs.as_ref()).await?;
                }
                Ok(JobSuccess { lost_exports: flaw.as_ref().map(|flaw| flaw.error.clone()) })
            }
            (_, Some(reported)) => Err(self.explain(job, header, reported)),
            (_, None) => Err(blame(header, &"it failed, and gave no reason")),
        }
    }

    /// What a worker's account of a failure means here.
    fn explain(&self, job: &Job<'_>, header: &Header, reported: &mail::Failure) -> Failure {
        let mail::Failure { failed_part, reason, error, command_started, log, .. } = reported;
        for line in log {
            self.emit(job.place, PoolEvent::Log(header, line));
        }
        let step = match failed_part {
            Part::Outputs => {
                let failed = || ShellError(error.clone()).into();
                return self.refuse(
                    job,
                    header,
                    &reason.map_or_else(failed, TransferError::Refused),
                );
            }
            Part::Inputs => Step::Transfer,
            Part::Deadline if job.work == Work::Publish && *command_started => Step::OutcomeUnknown,
            _ => job.step(reported).unwrap_or(Step::WorkerLost),
        };
        Failure { step, ..blame(header, error) }
    }
}
