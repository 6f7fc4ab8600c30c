//! What each turn that an attempt takes means for its job and for its worker.

use std::fmt::Display;
use std::time::Duration;

use super::Job;
use super::attempt::{Attempt, Heard, Withdrawal};
use crate::base::name::NodeName;
use crate::protocols::lock::Authorization;
use crate::protocols::mail::{Header, MailboxError};
use crate::runtime::event::{Failure, PoolEvent, Step, WorkerRemoval};

/// How much longer than a command's grace an interrupted run waits for an `ack`.
const MOMENT: Duration = Duration::from_secs(2);

/// Why an attempt gave no result.
pub(super) enum AttemptError {
    /// Nothing of it ran, so it may be placed again.
    Untaken(Failure),
    /// Its worker was lost with it.
    Lost(Failure),
    Final(Failure),
}

impl From<Failure> for AttemptError {
    fn from(failure: Failure) -> Self {
        Self::Final(failure)
    }
}

impl Attempt<'_, '_> {
    /// Sees an attempt that has been sent to its end. It ends well only with a result.
    pub(super) async fn supervise(
        &mut self,
        job: &Job<'_>,
        authorize: &impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<(), AttemptError> {
        let pool = self.pool;
        loop {
            return match pool.unless_stopped(job.stop, self.follow()).await {
                Ok(Heard::Result) => Ok(()),
                Ok(Heard::Ready) => Ok(Box::pin(self.publish(job, authorize)).await?),
                Ok(Heard::Nobody) => match self.revoke().await {
                    Ok(()) if self.was_claimed() => {
                        self.give_up(WorkerRemoval::Transport, &"it claimed the task too late")
                            .await
                    }
                    Ok(()) => {
                        pool.emit(self.place, PoolEvent::Revoked(self.header()));
                        let error = "nobody claimed the task within timeouts.task; see that the worker runs and has room";
                        Err(AttemptError::Untaken(blame(self.header(), &error)))
                    }
                    Err(MailboxError::Overtaken) => continue,
                    Err(error) => self.give_up(WorkerRemoval::Transport, &error).await,
                },
                Ok(Heard::Nothing) => self.give_up(WorkerRemoval::TaskDeadline, &SILENCE).await,
                Ok(Heard::Trouble(error)) => {
                    self.dismiss(WorkerRemoval::Transport);
                    let step = if let MailboxError::Rejected(..) = error {
                        Step::RejectedMessage
                    } else {
                        Step::WorkerLost
                    };
                    Err(AttemptError::Lost(Failure { step, ..blame(self.header(), &error) }))
                }
                Err(halt) => Ok(self.call_off(halt).await?),
            };
        }
    }

    /// Fences the attempt of a worker that is lost, so that a late result is refused.
    pub(super) async fn give_up(
        &mut self,
        why: WorkerRemoval,
        error: &dyn Display,
    ) -> Result<(), AttemptError> {
        let miss = match self.withdraw().await {
            Withdrawal::Overtaken => return Ok(()),
            Withdrawal::Revoked => AttemptError::Untaken,
            Withdrawal::Cancelled | Withdrawal::Failed(_) => AttemptError::Lost,
        };
        self.dismiss(why);
        Err(miss(blame(self.header(), error)))
    }

    /// Withdraws an attempt that has no authorization, and fails with `why` unless it has ended.
    pub(super) async fn call_off(&mut self, why: Failure) -> Result<(), Failure> {
        let (context, mut limit) = (self.pool.context, self.pool.settings.timeouts.cancel);
        // Whoever sent the signal will not wait long, and nothing irreversible depends on the answer.
        if context.is_interrupted() {
            limit = limit.min(context.bounds.grace + MOMENT);
        }
        match self.withdraw().await {
            Withdrawal::Overtaken => return Ok(()),
            Withdrawal::Revoked => {}
            Withdrawal::Cancelled if self.await_end(limit).await.is_some() => {}
            Withdrawal::Cancelled => self.dismiss(WorkerRemoval::CancelUnacknowledged),
            Withdrawal::Failed(_) => self.dismiss(WorkerRemoval::Transport),
        }
        Err(why)
    }
}

pub(super) const SILENCE: &str = "it has stopped answering, or is past timeouts.task";

/// The failure of a job whose worker could not be worked with.
pub(super) fn blame(header: &Header, error: &dyn Display) -> Failure {
    Failure::new(Step::WorkerLost, &format_args!("worker {}: {error}", header.node))
}
