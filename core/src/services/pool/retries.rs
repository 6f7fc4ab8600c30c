//! When a job whose attempt has failed is placed again.

use std::fmt::Display;

use crate::protocols::mail::Header;
use crate::runtime::event::{Failure, FailureKind};

/// How often a job may go unclaimed. The last time fails it.
const PLACEMENTS: u32 = 3;

/// Why an attempt gave no result.
pub(super) enum AttemptError {
    /// Nothing of it ran, so it may be placed again.
    Unclaimed(Failure),
    /// Its worker was lost, and may have run some of it.
    WorkerLost(Failure),
    /// Another attempt would not help, or would not be safe.
    Fatal(Failure),
}

impl From<Failure> for AttemptError {
    fn from(failure: Failure) -> Self {
        Self::Fatal(failure)
    }
}

/// The failure of a job whose worker could not be worked with.
pub(super) fn worker_failure(header: &Header, error: &dyn Display) -> Failure {
    Failure::new(FailureKind::WorkerLost, &format_args!("worker {}: {error}", header.node))
}

/// The attempts of one job that have failed so far.
#[derive(Default)]
pub(super) struct Retries {
    allowed_losses: u32,
    unclaimed: u32,
    lost: u32,
    last_failure: Option<Failure>,
}

impl Retries {
    pub(super) fn new(allowed_losses: u32) -> Self {
        Self { allowed_losses, ..Self::default() }
    }

    /// The number of the next attempt, from 1.
    pub(super) fn next_number(&self) -> u32 {
        self.unclaimed + self.lost + 1
    }

    /// Counts an attempt that ended in `error`. It fails unless the job gets another.
    pub(super) fn count(&mut self, error: AttemptError) -> Result<(), Failure> {
        let (failure, is_retried) = match error {
            AttemptError::Unclaimed(failure) => {
                self.unclaimed += 1;
                (failure, self.unclaimed < PLACEMENTS)
            }
            AttemptError::WorkerLost(failure) => {
                self.lost += 1;
                (failure, self.lost <= self.allowed_losses)
            }
            AttemptError::Fatal(failure) => (failure, false),
        };
        if !is_retried {
            return Err(failure);
        }
        self.last_failure = Some(failure);
        Ok(())
    }

    /// The failure of the job once the pool has no node left for it.
    pub(super) fn out_of_nodes(self) -> Failure {
        let error = "every worker that may run it has left the pool";
        self.last_failure.unwrap_or_else(|| Failure::new(FailureKind::WorkerLost, &error))
    }
}
