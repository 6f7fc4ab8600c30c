//! `dispat lock run`: one command under one named lock.

use std::time::Duration;

use super::{Guard, Job, LockRequest, Run, RunStatus, RunStores, Visibility};
use crate::ports::CommandError;
use crate::protocols::lease::{NamedLockError, RunError};
use crate::protocols::lock::Owner;
use crate::runtime::context::Context;
use crate::runtime::event::Place;

/// A run that does nothing but hold a lock around a command.
#[derive(Clone, Copy)]
pub struct Exclusive<'a> {
    /// The machine that it runs on.
    pub context: Context<'a>,
    /// Where the lock and the run are kept.
    pub stores: RunStores<'a>,
    /// Who takes the lock.
    pub owner: &'a Owner,
    /// The lock.
    pub lock: &'a LockRequest,
    /// `state.leaseTtl`
    pub lease_ttl: Duration,
    /// The name of the command, for the record.
    pub program: &'a str,
}

/// Why the command did not run to its end under the lock.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Interference {
    /// The run could not begin.
    #[error(transparent)]
    Run(#[from] RunError),
    /// The lock was not taken, or was lost.
    #[error(transparent)]
    Lock(#[from] NamedLockError),
}

impl Exclusive<'_> {
    /// Runs `command` under the lock, and gives its result.
    pub async fn run(
        self,
        command: impl AsyncFnOnce(&Guard) -> Result<(), CommandError>,
    ) -> Result<Result<(), CommandError>, Interference> {
        let Self { context, stores, owner, lock, .. } = self;
        // So the run is seen to be dead, and hears of a cancellation, no later than its lock would.
        let run = Run::new(context.without_shell(), stores, owner, self.lease_ttl.min(lock.ttl));
        let program = context.mask.apply_to_record(self.program).into();
        let job = Job::Lock { key: lock.key.to_string(), program };
        let work = context.catch_panic(async {
            run.begin(job, Visibility::Shared).await?;
            match run.guarded(Place::Run, std::slice::from_ref(lock), command).await? {
                (_, Some(loss)) => Err(Interference::Lock(loss)),
                (result, None) => Ok(result),
            }
        });
        let result = run.alongside(work).await;
        let result = result.unwrap_or_else(|panic| Err(NamedLockError::from(panic).into()));
        let error = match &result {
            Ok(Ok(())) => None,
            Ok(Err(error)) => Some(error.to_string()),
            Err(error) => Some(error.to_string()),
        };
        let status = RunStatus::of_end(error.is_none(), context.is_interrupted());
        run.note(lock.key.to_string(), status, error.as_deref(), Vec::new());
        run.finish(status).await;
        result
    }
}
