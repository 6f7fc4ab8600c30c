//! The ways in which a lock can fail a run. Each has a remedy of its own.

use super::Holder;
use crate::base::{AttemptId, ObjectId, RemoteName};
use crate::ports::{LocalLockHolder, RemoteError, ShellError};

/// A lock could not be taken, confirmed or returned.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct LockError {
    /// The remote that has the lock.
    pub remote: RemoteName,
    /// What happened.
    pub kind: Box<LockErrorKind>,
    /// This run's own lock, if it is or may come to be on the remote with nobody to return it.
    pub stranded: Option<Attempt>,
}

/// The lock that one try offered to the remote.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attempt {
    /// The `attempt` line of its message.
    pub id: AttemptId,
    /// Its object.
    pub object: ObjectId,
}

/// What went wrong with a lock.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LockErrorKind {
    /// A live process on this machine has the repository's lease.
    #[error("release run already active{}", .0.as_ref().map(describe_lease).unwrap_or_default())]
    ActiveHere(Option<LocalLockHolder>),
    /// The lease could not be asked for.
    #[error("cannot take the repository lease: {0}")]
    NoLease(ShellError),
    /// Another run has the lock. It is nameless when the lock could not be read.
    #[error("the lock is held by another release{}", .0.as_ref().map(|holder| format!(" ({holder})")).unwrap_or_default())]
    Held(Option<Holder>),
    /// Another run had the lock, and has returned it since.
    #[error("another release held the lock and has just returned it")]
    JustReturned,
    /// The server will not let this run write the lock.
    #[error("the remote forbids the push: {0}")]
    Forbidden(String),
    /// The server did not say what became of the claim.
    #[error("the remote is unreachable: {0}")]
    Unreachable(String),
    /// The remote cannot hold a lock as it is set up.
    #[error("{0}")]
    Unusable(String),
    /// The lock that this run held is gone, or is another run's now.
    #[error("{}", match .0 {
        Some(holder) => format!("the release lock now belongs to another run ({holder})"),
        None => "the release lock has been deleted from the remote".to_owned(),
    })]
    Lost(Option<Holder>),
    /// Another run has written to the ledger, so this one is not alone.
    #[error("another run has written to the publication ledger")]
    Overtaken,
    /// No read showed that the lock is still this run's.
    #[error("cannot confirm that this run still holds the release lock: {0}")]
    Unconfirmed(RemoteError),
    /// The lock could not be deleted.
    #[error("{0}")]
    NotReturned(String),
    /// The server will not let this run delete the lock, in these words.
    #[error("a rule of the remote forbids deleting the tag: {0}")]
    Undeletable(String),
    /// The lock is left on purpose.
    #[error("the lock is retained, because a worker may still be publishing")]
    Retained,
}

impl LockError {
    pub(super) fn new(remote: &RemoteName, kind: LockErrorKind) -> Self {
        Self { remote: remote.clone(), kind: Box::new(kind), stranded: None }
    }
}

impl LockErrorKind {
    /// Whether it is only that another run got there first.
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self, Self::ActiveHere(_) | Self::Held(_) | Self::JustReturned)
    }
}

impl From<RemoteError> for LockErrorKind {
    fn from(error: RemoteError) -> Self {
        match error {
            RemoteError::Unreachable(text) => Self::Unreachable(text),
            RemoteError::Forbidden(text) => Self::Forbidden(text),
            RemoteError::Unusable(text) => Self::Unusable(text),
        }
    }
}

fn describe_lease(LocalLockHolder { host, pid, since }: &LocalLockHolder) -> String {
    format!(" (host {host}, pid {pid}, since {since:.0})")
}
