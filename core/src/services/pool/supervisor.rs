//! Seeing one attempt to its end: what each answer of the worker, or its silence, means for the job.
//!
//! From the moment a `go` is sent, the publish commands may run. Only a message from the process that
//! has started them shows that they no longer can: a result, or an `ack`. A `cancel` that has overtaken the `go` is not
//! enough, because whoever can push can remove it again. Without such a message the run keeps its
//! lock, and the branch stays as evidence.

use std::time::Duration;

use super::attempt::{Attempt, TIMED_OUT, Wait, Withdrawal};
use super::control::RunControl;
use super::job::Job;
use super::retries::{AttemptError, worker_failure};
use crate::base::NodeName;
use crate::model::workspace::Repository;
use crate::protocols::lock::{Authorization, Publisher};
use crate::protocols::mail::{Body, MailboxError};
use crate::runtime::context::Context;
use crate::runtime::event::{Failure, FailureKind, PoolEvent, WorkerRemoval};

/// How long a `go` is good for. The worker compares it with its own clock.
const GO_VALIDITY: Duration = Duration::from_mins(2);

const RESTARTED: &str = "it was restarted, and has lost the task";

/// Each of its methods succeeds only once the attempt has a result.
pub(super) struct Supervisor<'s, 'c, 'a> {
    pub(super) context: &'s Context<'a, ()>,
    pub(super) control: &'s RunControl<'a>,
    pub(super) job: &'s Job<'s>,
    /// The repository whose lock covers a publication of the job's package.
    pub(super) repository: &'s Repository,
    pub(super) attempt: &'s mut Attempt<'c, 'a>,
}

impl Supervisor<'_, '_, '_> {
    /// Follows an attempt that has been sent. `authorize` is asked if the worker is ready to publish.
    pub(super) async fn run(
        mut self,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<(), AttemptError> {
        loop {
            let attempt = &mut *self.attempt;
            return match self.control.unless_stopped(self.job.stop, attempt.wait()).await {
                Ok(Wait::Finished) if attempt.result().is_some_and(|it| it.1.is_of_restart()) => {
                    Err(AttemptError::WorkerLost(worker_failure(attempt.header(), &RESTARTED)))
                }
                Ok(Wait::Finished) => Ok(()),
                Ok(Wait::Ready) => Ok(Box::pin(self.publish(authorize)).await?),
                Ok(Wait::Unclaimed) => match attempt.revoke().await {
                    Ok(()) if attempt.chain().was_claimed() => {
                        let error = "it claimed the task too late";
                        attempt.abandon(WorkerRemoval::Transport, &error).await
                    }
                    Ok(()) => {
                        attempt.emit(PoolEvent::Revoked(attempt.header()));
                        let error = "nobody claimed the task within timeouts.task; see that the \
                                     worker runs and has room";
                        Err(AttemptError::Unclaimed(worker_failure(attempt.header(), &error)))
                    }
                    Err(MailboxError::Overtaken) => continue,
                    Err(error) => attempt.abandon(WorkerRemoval::Transport, &error).await,
                },
                Ok(Wait::TimedOut) => {
                    attempt.abandon(WorkerRemoval::TaskDeadline, &TIMED_OUT).await
                }
                Ok(Wait::Broken(error)) => {
                    attempt.lose_worker(WorkerRemoval::Transport);
                    let mut failure = worker_failure(attempt.header(), &error);
                    if let MailboxError::Rejected(..) = error {
                        failure.kind = FailureKind::RejectedMessage;
                    }
                    Err(AttemptError::WorkerLost(failure))
                }
                Err(halted) => Ok(attempt.abort(halted).await?),
            };
        }
    }

    /// Answers the `ready` at the end of the chain.
    async fn publish(
        &mut self,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<(), Failure> {
        if let Body::Ready { hook_exports, .. } = &self.attempt.chain().last().body {
            self.job.exports.borrow_mut().receive(*self.context, hook_exports);
        }
        let authorized = authorize(&self.attempt.header().node).await;
        let publisher = match authorized.and_then(|it| self.control.delegate(it, self.repository)) {
            Ok(publisher) => publisher,
            Err(refused) => return self.attempt.abort(refused).await,
        };
        self.attempt.keep_branch();
        let ended = self.context.catch_panic(self.send_go(publisher)).await;
        ended.unwrap_or_else(|panic| Err(Failure::new(FailureKind::OutcomeUnknown, &panic)))
    }

    async fn send_go(&mut self, publisher: Publisher) -> Result<(), Failure> {
        let not_after = self.context.clock.now().saturating_add(GO_VALIDITY).unwrap_or_default();
        let why = match self.attempt.append(|ready| Body::Go { ready, not_after }).await {
            // The `go` has not landed, and never will.
            Err(error @ (MailboxError::Refused(_) | MailboxError::Oversize(_))) => {
                self.end_publication(publisher, false);
                return self.attempt.abort(worker_failure(self.attempt.header(), &error)).await;
            }
            Ok(()) => self.await_result().await,
            Err(error) => worker_failure(self.attempt.header(), &error),
        };
        self.fence(publisher, why).await
    }

    /// Returns the reason to withdraw, which is moot if the result has come. The loss of the lock is
    /// no such reason: the version may be published, and only the result lets it be recorded.
    async fn await_result(&mut self) -> Failure {
        let attempt = &mut *self.attempt;
        if let Some(go) = attempt.chain().find(|body| matches!(body, Body::Go { .. })) {
            attempt.emit(PoolEvent::Authorized(attempt.header(), go));
        }
        let context = Context { interrupt: self.job.stop, ..*self.context };
        match context.unless_interrupted(attempt.wait()).await {
            Ok(Wait::Broken(error)) => worker_failure(attempt.header(), &error),
            Ok(_) => worker_failure(attempt.header(), &TIMED_OUT),
            Err(_) => self.control.failure(),
        }
    }

    /// Withdraws a publication that has no result yet, and finds out whether it has stopped.
    async fn fence(&mut self, publisher: Publisher, why: Failure) -> Result<(), Failure> {
        let has_result = self.attempt.result().is_some();
        let withdrawal =
            if has_result { Withdrawal::Overtaken } else { self.attempt.withdraw().await };
        let ack = self.attempt.await_end().await;
        if let Some((_, report)) = self.attempt.result() {
            if report.is_of_restart() {
                let doubt = format_args!("{RESTARTED}; its publish commands may still be running");
                let failure = worker_failure(self.attempt.header(), &doubt);
                return Err(Failure { kind: FailureKind::OutcomeUnknown, ..failure });
            }
            let had_started = report.failure.as_ref().is_none_or(|it| it.command_started);
            self.end_publication(publisher, had_started);
            return Ok(());
        }
        let doubt = if let Some(ack) = ack {
            self.end_publication(publisher, ack.command_started);
            if !ack.command_started {
                return Err(why);
            }
            "the publish commands had started when they were withdrawn".into()
        } else {
            self.attempt.lose_worker(WorkerRemoval::CancelUnacknowledged);
            match withdrawal {
                Withdrawal::Failed(error) => {
                    format!("the worker may be publishing, and cannot be told to stop: {error}")
                }
                _ => "the worker may be publishing, and has not acknowledged the withdrawal".into(),
            }
        };
        Err(Failure::new(FailureKind::OutcomeUnknown, &format_args!("{}; {doubt}", why.error)))
    }

    /// Notes that nothing more can come of the authorization, so the lock and the branch may go.
    fn end_publication(&self, publisher: Publisher, had_started: bool) {
        publisher.has_stopped(had_started);
        self.attempt.stop_keeping_branch();
    }
}
