//! Where each job ran and how it ended, for the summary at the end of a run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use super::job::{JobId, task_name};
use crate::base::{NodeName, PackageName, RunId};
use crate::model::outputs::OutputIndex;
use crate::model::workspace::PackageId;
use crate::protocols::mail::Work;
use crate::runtime::context::Context;
use crate::runtime::event::{
    Computation, Event, Failure, FailureKind, Place, PoolEvent, PoolSummary, TaskOutcome,
};

pub(super) struct Outcomes<'a> {
    context: Context<'a, ()>,
    run: &'a RunId,
    started: Duration,
    jobs: RefCell<BTreeMap<JobId, Timed>>,
}

struct Timed {
    outcome: TaskOutcome,
    submitted: Duration,
    /// When a node took the job, if one has.
    taken: Option<Duration>,
}

impl<'a> Outcomes<'a> {
    pub(super) fn new(context: Context<'a, ()>, run: &'a RunId) -> Self {
        Self { context, run, started: context.clock.elapsed(), jobs: RefCell::default() }
    }

    pub(super) fn submitted(&self, job @ (_, work): JobId, package: &PackageName) {
        let outcome = TaskOutcome {
            package: package.clone(),
            work,
            task: task_name(package, work),
            attempt: 1,
            worker: None,
            computation: Computation::Unknown,
            admitted: None,
            is_rejected: false,
            is_recorded: None,
            queued: Duration::ZERO,
            took: Duration::ZERO,
            exports: 0,
        };
        let submitted = self.context.clock.elapsed();
        self.jobs.borrow_mut().insert(job, Timed { outcome, submitted, taken: None });
    }

    pub(super) fn placed(&self, job: JobId, attempt: u32, worker: Option<&NodeName>) {
        self.update(job, |Timed { outcome, .. }| {
            outcome.attempt = attempt;
            outcome.worker = worker.cloned();
        });
    }

    pub(super) fn taken(&self, job: JobId, at: Duration) {
        self.update(job, |timed| timed.taken = Some(at));
    }

    pub(super) fn outputs_admitted(&self, job: JobId, index: &OutputIndex) {
        self.update(job, |timed| timed.outcome.admitted = Some((index.files, index.bytes)));
    }

    pub(super) fn outputs_rejected(&self, job: JobId) {
        self.update(job, |Timed { outcome, .. }| {
            outcome.admitted = None;
            outcome.is_rejected = true;
        });
    }

    /// `exports` is the number of values that the job has exported.
    pub(super) fn ended(&self, job: JobId, failure: Option<&Failure>, exports: usize) {
        let now = self.context.clock.elapsed();
        self.update(job, |Timed { outcome, submitted, taken }| {
            let taken = taken.unwrap_or(now).max(*submitted);
            outcome.queued = taken.saturating_sub(*submitted);
            outcome.took = now.saturating_sub(taken);
            outcome.exports = exports;
            outcome.computation = match failure.map(|failure| failure.kind) {
                None => Computation::Completed,
                Some(FailureKind::OutcomeUnknown) => Computation::Unknown,
                Some(_) if outcome.is_rejected => Computation::Completed,
                Some(FailureKind::Authorization) => Computation::Cancelled,
                Some(_) if self.context.is_interrupted() => Computation::Cancelled,
                Some(_) => Computation::Failed,
            };
        });
    }

    /// Reports the jobs of `packages`, in that order.
    pub(super) fn report(
        &self,
        packages: impl Iterator<Item = PackageId>,
        blocked: Vec<(PackageName, PackageName)>,
        is_recorded: impl Fn(PackageId) -> Option<bool>,
    ) {
        let jobs = self.jobs.borrow();
        let in_order = packages.flat_map(|id| jobs.range((id, Work::Probe)..=(id, Work::Run)));
        let tasks = in_order.map(|(&(id, work), timed)| TaskOutcome {
            is_recorded: is_recorded(id).filter(|_| work == Work::Publish),
            ..timed.outcome.clone()
        });
        let wall = self.context.clock.elapsed().saturating_sub(self.started);
        let summary = PoolSummary { run: self.run.clone(), tasks: tasks.collect(), blocked, wall };
        self.context.emit(Place::Run, Event::Pool(PoolEvent::Accounted(&summary)));
    }

    fn update(&self, job: JobId, change: impl FnOnce(&mut Timed)) {
        self.jobs.borrow_mut().entry(job).and_modify(change);
    }
}
