//! Whether a distributed run may go on. It halts at an interrupt, and when it loses a release lock.

use std::pin::pin;

use futures::future::{Either, pending, select};

use crate::base::Interrupt;
use crate::model::workspace::Repository;
use crate::protocols::lock::{Authorization, Locks, Publisher};
use crate::runtime::context::Context;
use crate::runtime::event::{Failure, FailureKind};
use crate::runtime::refusal::Refusal;
use crate::runtime::script::ScriptError;

pub(super) struct RunControl<'a> {
    pub(super) context: Context<'a, ()>,
    /// A sweep has none.
    pub(super) locks: Option<&'a Locks<'a>>,
}

impl RunControl<'_> {
    /// Runs `work`, or drops it once the run is interrupted or has lost a lock.
    pub(super) fn unless_halted<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, Failure>> {
        self.unless_stopped(self.context.interrupt, work)
    }

    /// The same for a job, whose `stop` covers the interrupt.
    pub(super) async fn unless_stopped<T>(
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
            Either::Left(_) => Err(self.failure()),
            Either::Right((result, _)) => Ok(result),
        }
    }

    /// Checks that the run still holds its locks, before it hands out work.
    pub(super) async fn confirm_locks(&self) -> Result<(), Failure> {
        let Some(locks) = self.locks else { return Ok(()) };
        let confirmed = self.unless_halted(locks.confirm_recently(self.context.clock)).await?;
        confirmed.map_err(|loss| Failure::new(FailureKind::Authorization, loss))
    }

    /// Hands `authorization` to a worker. The run keeps the lock of `repository` until it is known
    /// that the worker has stopped.
    pub(super) fn delegate(
        &self,
        authorization: Authorization,
        repository: &Repository,
    ) -> Result<Publisher, Failure> {
        let locks = self.locks.ok_or_else(|| self.failure())?;
        Ok(locks.delegate(authorization, repository))
    }

    /// Why the run has halted, as the failure of a job.
    pub(super) fn failure(&self) -> Failure {
        match self.locks.and_then(Locks::loss) {
            Some(loss) => Failure::new(FailureKind::Authorization, loss),
            None => Failure::new(FailureKind::Script, &ScriptError::Interrupted),
        }
    }

    /// Why the run has halted before its first job.
    pub(super) fn refusal(&self) -> Refusal {
        self.locks.and_then(Locks::loss).cloned().map_or(Refusal::Interrupted, Refusal::Lock)
    }
}
