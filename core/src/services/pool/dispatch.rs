//! The steps of one job in a pool with workers.
//!
//! A job waits for a slot and gets a snapshot and its inputs. It then runs here, or as an attempt on
//! a worker. Its outputs are admitted last.

use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use super::attempt::Attempt;
use super::coordinator::Coordinator;
use super::job::{Job, JobSuccess, failed_step, task_name};
use super::outputs::OutputSet;
use super::placement::{NodeId, Slot};
use super::retries::{AttemptError, Retries, worker_failure};
use super::supervisor::Supervisor;
use super::workers::WorkerId;
use crate::base::NodeName;
use crate::model::outputs::{Consumed, InvalidOutputs, Origin};
use crate::model::workspace::RunOnly;
use crate::ports::{Tip, TransferError};
use crate::protocols::lock::Authorization;
use crate::protocols::mail::{
    Assignment, Ended, Header, MailboxError, Phase, ReportedFailure, Work, transfer,
};
use crate::runtime::event::{
    Event, Failure, FailureKind, Place, PoolEvent, ScriptEvent, TaskProgress, WorkerRemoval,
};

/// One job, and the parts of the pool that it passes through. It has no state of its own.
pub(super) struct Dispatch<'d, 'a> {
    pub(super) job: &'d Job<'d>,
    pub(super) pool: &'d Coordinator<'a>,
}

impl Dispatch<'_, '_> {
    /// Has the job done on some node, and records its outcome.
    pub(super) async fn run(
        &self,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
        authorize: impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, Failure> {
        let Self { job, pool } = *self;
        let earlier_exports = job.exports.borrow().clone();
        pool.outcomes.submitted(job.id(), &pool.workspace[job.planned.id].name);
        let result = Box::pin(self.place_and_run(here, &authorize)).await;
        pool.context.progress(job.place, TaskProgress::Working);
        let exports = job.exports.borrow().count_beyond(&earlier_exports);
        pool.outcomes.ended(job.id(), result.as_ref().err(), exports);
        result
    }

    async fn place_and_run(
        &self,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, Failure> {
        let Self { job, pool } = *self;
        let Coordinator { workspace, workers, .. } = *pool;
        let mut request = job.placement_request(workspace);
        let publishes = job.work == Work::Publish;
        // A publication that stays here takes no slot.
        if publishes && request.run_only != RunOnly::Worker {
            pool.outcomes.taken(job.id(), Duration::ZERO);
            return here.await;
        }
        let mut assignment = job.assignment(workspace, workers.settings, pool.context.mask);
        assignment.platforms.clone_from(&request.platforms);
        let task = task_name(&workspace[job.planned.id].name, job.work);
        let mut retries = Retries::new(if publishes { 0 } else { workers.settings.retries });
        loop {
            pool.context.progress(job.place, TaskProgress::Queued);
            let placed = pool.control.unless_stopped(job.stop, pool.nodes.place(&request)).await?;
            let Some(slot) = placed else { return Err(retries.out_of_nodes()) };
            let number = retries.next_number();
            let NodeId::Worker(worker) = slot.node else {
                pool.outcomes.placed(job.id(), number, None);
                let header = pool.mailboxes.header(workers.name, job.work, task, number);
                return self.run_here(&header, assignment, here).await;
            };
            let name = &workers.settings.workers[worker.0].name;
            pool.outcomes.placed(job.id(), number, Some(name));
            let header = pool.mailboxes.header(name, job.work, task.clone(), number);
            match self.run_on(worker, slot, &header, assignment.clone(), authorize).await {
                Ok(success) => return Ok(success),
                Err(error) => retries.count(error)?,
            }
            request.avoided.insert(NodeId::Worker(worker));
        }
    }

    async fn run_here(
        &self,
        header: &Header,
        mut assignment: Assignment,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
    ) -> Result<JobSuccess, Failure> {
        let Self { job, pool } = *self;
        pool.outcomes.taken(job.id(), pool.context.clock.elapsed());
        pool.context.progress(job.place, TaskProgress::Working);
        // A sweep's task writes straight into the checkout.
        if job.work == Work::Run {
            return here.await;
        }
        let capture = pool.snapshots.capture(job.id(), &pool.work_tree);
        assignment.repositories = pool.control.unless_halted(capture).await??;
        let inputs = pool.outputs.inputs_of(job);
        let success = here.await?;
        if !assignment.outputs.is_empty() {
            let platform = &pool.workers.machine.platform;
            let origin = transfer::origin(header, &assignment, platform, consumed(&inputs));
            self.admit(header, pool.outputs.capture(job.id(), origin)).await?;
        }
        Ok(success)
    }

    async fn run_on(
        &self,
        worker: WorkerId,
        slot: Slot<'_>,
        header: &Header,
        mut assignment: Assignment,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, AttemptError> {
        let Self { job, pool } = *self;
        let Coordinator { context, workspace, control, mailboxes, .. } = pool;
        let inputs = pool.outputs.inputs_of(job);
        let manifests = inputs.iter().map(|set| set.manifest()).collect();
        context.progress(job.place, TaskProgress::Sending(&header.node, manifests));
        let capture = pool.snapshots.capture(job.id(), &pool.work_tree);
        assignment.repositories = control.unless_halted(capture).await??;
        pool.snapshots.check_whole(job.planned.id)?;
        let draft = async {
            self.upload(worker, &inputs, &mut assignment).await?;
            assignment.exports = job.exports.borrow().to_send(*context, job.place);
            Attempt::draft(context, mailboxes, worker, job.place, header, &assignment).await
        };
        let drafted = control.unless_stopped(job.stop, draft).await?;
        let mut attempt = drafted.map_err(|error| self.unsent(worker, header, &error))?;
        control.confirm_locks().await?;
        let Some(platform) = pool.nodes.platform(slot.node) else {
            return Err(AttemptError::Unclaimed(worker_failure(header, &"it has left the pool")));
        };
        let ended = match attempt.send().await {
            Ok(()) => {
                let repository = &workspace[workspace[job.planned.id].repository];
                let attempt = &mut attempt;
                Supervisor { context, control, job, repository, attempt }.run(authorize).await
            }
            Err(error @ MailboxError::Refused(_)) => Err(self.unsent(worker, header, &error)),
            // It may have landed, and be running.
            Err(error) => attempt.abandon(WorkerRemoval::Transport, &error).await,
        };
        // This comes before the slot is dropped, so that no other job gets the slot of a lost worker.
        if let Some(why) = attempt.removal() {
            self.remove_worker(worker, header, why);
        }
        if let Some(at) = attempt.claimed_at() {
            pool.outcomes.taken(job.id(), at);
        }
        ended?;
        let built = (job.work != Work::Run).then_some(job.planned.id);
        pool.nodes.note_held(slot.node, inputs.iter().map(|set| set.package).chain(built));
        // The result is the evidence that the node has room again.
        drop(slot);
        let expected = transfer::origin(header, &assignment, &platform, consumed(&inputs));
        Ok(self.take_result(worker, &attempt, &expected).await?)
    }

    /// Puts the snapshots and `inputs` into the mailbox of `worker`, which is told of no other mailbox.
    async fn upload(
        &self,
        worker: WorkerId,
        inputs: &[Rc<OutputSet>],
        assignment: &mut Assignment,
    ) -> Result<(), MailboxError> {
        for source in &mut assignment.repositories {
            source.branch = self.pool.mailboxes.upload_state(worker, source.snapshot).await?;
        }
        for set in inputs {
            let result = self.pool.mailboxes.upload_outputs(worker, set).await?;
            assignment.inputs.push(set.as_input(self.pool.workspace, result));
        }
        Ok(())
    }

    /// What becomes of an attempt whose assignment is known not to have reached the mailbox.
    fn unsent(&self, worker: WorkerId, header: &Header, error: &MailboxError) -> AttemptError {
        if let MailboxError::Oversize(_) = error {
            return AttemptError::Fatal(Failure::new(FailureKind::Transfer, error));
        }
        self.remove_worker(worker, header, WorkerRemoval::Transport);
        AttemptError::Unclaimed(worker_failure(header, error))
    }

    fn remove_worker(&self, worker: WorkerId, header: &Header, why: WorkerRemoval) {
        if self.pool.nodes.remove(worker) {
            self.pool.context.emit(Place::Run, Event::Pool(PoolEvent::Dropped(header, why)));
        }
    }

    /// Takes the exports and the outputs from the result of `attempt`, or else its failure.
    async fn take_result(
        &self,
        worker: WorkerId,
        attempt: &Attempt<'_, '_>,
        expected: &Origin,
    ) -> Result<JobSuccess, Failure> {
        let Self { job, pool } = *self;
        let header = attempt.header();
        let (result, report) = attempt.result().ok_or_else(|| pool.control.failure())?;
        job.exports.borrow_mut().receive(pool.context, &report.exports);
        for name in &report.withheld {
            pool.context.emit(job.place, Event::Script(ScriptEvent::ExportWithheld(name)));
        }
        if report.stray_writes > 0 {
            self.emit(PoolEvent::StrayWrites(header, report.stray_writes));
        }
        if report.status != Ended::Succeeded {
            return Err(self.explain(header, report.failure.as_ref()));
        }
        if !expected.roots.is_empty() {
            let manifest = report.outputs.as_ref();
            if let Some(manifest) = manifest {
                let tip = Tip { branch: header.branch.clone(), digest: result.commit };
                pool.mailboxes.note_outputs(worker, manifest, tip);
            }
            pool.context
                .progress(job.place, TaskProgress::Installing(manifest.into_iter().collect()));
            let set = pool.outputs.receive(job.id(), expected, result, manifest, &pool.work_tree);
            self.admit(header, set).await?;
        }
        Ok(JobSuccess { lost_exports: report.failure.as_ref().map(|it| it.error.clone()) })
    }

    /// What the failure that a worker has `reported` means for the job.
    fn explain(&self, header: &Header, reported: Option<&ReportedFailure>) -> Failure {
        let Some(reported) = reported else {
            return worker_failure(header, &"it failed, and gave no reason");
        };
        for line in &reported.log {
            self.emit(PoolEvent::Log(header, line));
        }
        if reported.failed_part == Phase::Outputs {
            return self.reject(header, reported.reason, &reported.error);
        }
        let kind = failed_step(self.job.work, reported);
        Failure { kind, ..worker_failure(header, &reported.error) }
    }

    /// Admits the outputs of the job if they pass `check`.
    async fn admit(
        &self,
        header: &Header,
        check: impl Future<Output = Result<OutputSet, TransferError>>,
    ) -> Result<(), Failure> {
        let checked = self.pool.control.unless_halted(check).await?;
        let set = checked.map_err(|error| self.reject(header, error.flaw(), &error))?;
        self.emit(PoolEvent::Admitted(set.manifest()));
        self.pool.outcomes.outputs_admitted(self.job.id(), set.manifest());
        self.pool.outputs.admit(set);
        Ok(())
    }

    /// Reports that the outputs of the job are not admitted.
    fn reject(
        &self,
        header: &Header,
        flaw: Option<InvalidOutputs>,
        error: &dyn Display,
    ) -> Failure {
        if let Some(flaw) = flaw {
            self.emit(PoolEvent::Refused(&header.run, &header.task, &header.node, flaw));
        }
        self.pool.outcomes.outputs_rejected(self.job.id());
        Failure::new(FailureKind::Transfer, &format_args!("the outputs are not admitted: {error}"))
    }

    fn emit(&self, event: PoolEvent<'_>) {
        self.pool.context.emit(self.job.place, Event::Pool(event));
    }
}

fn consumed(inputs: &[Rc<OutputSet>]) -> Vec<Consumed> {
    inputs.iter().map(|set| set.manifest().as_input()).collect()
}
