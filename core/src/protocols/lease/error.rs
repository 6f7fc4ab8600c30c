//! Why a run did not get its lease, or one of its named locks.

use super::{Acquisition, LeaseLoss};
use crate::base::{Panic, RemoteName, RunId};
use crate::model::key::{Key, KeyError};
use crate::protocols::stored::StoreError;

/// Why a run did not begin.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// The store did not give it its lease, or its record.
    #[error("cannot use the state store {0}: {1}")]
    Store(RemoteName, StoreError),
    /// The run that it was to resume is alive.
    #[error("the run is still held by {}, until {} unless it renews its lease", .0.holder, .0.expires_at)]
    Alive(Box<Acquisition>),
    /// The run that it was to resume has no record any more.
    #[error("there is no run {0}")]
    Unknown(RunId),
}

/// Why work under named locks did not start, or was stopped.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NamedLockError {
    /// Somebody else has a lock. This is the text for the user.
    #[error("{0}")]
    Conflict(String),
    /// The store has refused a renewal.
    #[error("lost the lock {0}: {1}")]
    Lost(Key, LeaseLoss),
    /// The store did not answer, or not with a lock.
    #[error("cannot take the lock {0}: {1}")]
    Store(Key, StoreError),
    /// The parts of this entry of `locks` make no key.
    #[error("the key of the lock {0:?} {1}")]
    Key(String, KeyError),
    /// The run was asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// A bug stopped the work.
    #[error(transparent)]
    Panicked(#[from] Panic),
}
