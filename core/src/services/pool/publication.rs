//! Letting a worker publish.
//!
//! From the moment a `go` is sent, the command may run. Only the worker's own word shows that it no
//! longer can: a result, or an `ack`. A `cancel` that has overtaken the `go` is not enough, because
//! whoever can push can take it away again. Without that word the run keeps its lock, and the branch
//! stays as evidence.

use std::time::Duration;

use super::Job;
use super::attempt::{Attempt, Heard, Withdrawal};
use super::supervise::{SILENCE, blame};
use crate::base::name::NodeName;
use crate::protocols::lock::{Authorization, Publisher};
use crate::protocols::mail::{Body, MailboxClient, MailboxError};
use crate::runtime::context::Context;
use crate::runtime::event::{Failure, PoolEvent, Step, WorkerRemoval};

/// How long a `go` is good for. The worker holds it against its own clock.
const VALIDITY: Duration = Duration::from_mins(2);

impl Attempt<'_, '_> {
    /// Answers the `ready` at the end of the chain. It ends well only with a result.
    pub(super) async fn publish(
        &mut self,
        job: &Job<'_>,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<(), Failure> {
        let pool = self.pool;
        if let Body::Ready { hook_exports, .. } = &self.exchange.last().body {
            job.exports.borrow_mut().receive(pool.context.without_shell(), hook_exports);
        }
        let publisher = match (authorize(&self.header().node).await, pool.locks) {
            (Ok(leave), Some(locks)) => {
                locks.delegate(leave, &pool.workspace[pool.workspace[job.planned.id].repository])
            }
            (refused, _) => {
                return self.call_off(refused.err().unwrap_or_else(|| pool.halt())).await;
            }
        };
        pool.branches.keep(&self.header().branch, true);
        let ended = pool.context.catch_panic(self.authorize(job, publisher)).await;
        ended.unwrap_or_else(|panic| Err(Failure::new(Step::OutcomeUnknown, &panic)))
    }

    async fn authorize(&mut self, job: &Job<'_>, publisher: Publisher) -> Result<(), Failure> {
        let pool = self.pool;
        let not_after = pool.context.clock.now().saturating_add(VALIDITY).unwrap_or_default();
        let said = self
            .exchange
            .say(|ready| Body::Go { ready, not_after }, None, MailboxClient::REQUEST)
            .await;
        let why = match self.checked(said) {
            Err(error @ (MailboxError::Refused(_) | MailboxError::Oversize(_))) => {
                self.release(publisher, false);
                return self.call_off(blame(self.header(), &error)).await;
            }
            Ok(()) => self.await_result(job).await,
            Err(error) => blame(self.header(), &error),
        };
        self.fence(publisher, why).await
    }

    /// Gives the reason to withdraw, which is moot if the result has come. The loss of the lock is
    /// none: the effect may have happened, and only its result lets it be recorded.
    async fn await_result(&mut self, job: &Job<'_>) -> Failure {
        let pool = self.pool;
        if let Some(go) =
            self.exchange.steps().iter().find(|step| matches!(step.body, Body::Go { .. }))
        {
            pool.emit(self.place, PoolEvent::Authorized(self.header(), go.commit));
        }
        let context = Context { interrupt: job.stop, ..pool.context };
        match context.unless_interrupted(self.follow()).await {
            Ok(Heard::Trouble(error)) => blame(self.header(), &error),
            Ok(_) => blame(self.header(), &SILENCE),
            Err(_) => pool.halt(),
        }
    }

    async fn fence(&mut self, publisher: Publisher, why: Failure) -> Result<(), Failure> {
        let withdrawal =
            if self.result().is_some() { Withdrawal::Overtaken } else { self.withdraw().await };
        let ack = self.await_end(self.pool.settings.timeouts.cancel).await;
        let reported =
            self.result().map(|(_, it)| it.failure.as_ref().is_none_or(|it| it.command_started));
        if let Some(had_started) = reported.or(ack.as_ref().map(|ack| ack.command_started)) {
            self.release(publisher, had_started);
        } else {
            self.dismiss(WorkerRemoval::CancelUnacknowledged);
        }
        let doubt = match (ack, withdrawal) {
            _ if self.result().is_some() => return Ok(()),
            (Some(ack), _) if !ack.command_started => return Err(why),
            (Some(_), _) => "the publish commands had started when they were withdrawn".into(),
            (None, Withdrawal::Failed(error)) => {
                format!("the worker may be publishing, and cannot be told to stop: {error}")
            }
            (None, _) => {
                "the worker may be publishing, and has not acknowledged the withdrawal".into()
            }
        };
        Err(Failure::new(Step::OutcomeUnknown, &format_args!("{}; {doubt}", why.error)))
    }

    /// Nothing more can come of the authorization.
    fn release(&self, publisher: Publisher, had_started: bool) {
        publisher.has_stopped(had_started);
        self.pool.branches.keep(&self.header().branch, false);
    }
}
