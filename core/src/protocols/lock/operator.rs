//! What a person does about a lock: look at it, and clear it once its holder is known to be gone.

use super::holder::FORMAT;
use super::{Holder, lock_ref};
use crate::base::name::RunId;
use crate::ports::{Rejection, RemoteError, Swap, WriteOutcome};
use crate::protocols::ledger::LedgerDocument;
use crate::protocols::remote::Remote;
use crate::protocols::stored::StoreError;

/// Who holds the lock on `remote`, if anybody does.
pub async fn inspect(remote: &Remote<'_>) -> Result<Option<Holder>, RemoteError> {
    Ok(remote.read(&lock_ref()).await?.as_ref().map(Holder::of))
}

/// The lock that was named is not on the remote any more.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Broken {
    /// It was there, and is gone.
    Deleted(Box<Holder>),
    /// The remote had no lock.
    AlreadyFree,
}

/// Why a lock was not cleared.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BreakError {
    /// The lock could not be read.
    #[error("cannot read the lock: {0}")]
    Unreadable(#[from] RemoteError),
    /// The remote has a lock other than the one that was named.
    #[error("the remote holds another lock ({0})")]
    Different(Box<Holder>),
    /// The lock's run handed work to other machines, where a publication may still be running.
    #[error("the lock belongs to the distributed run {0}, whose workers may still be publishing")]
    Retained(RunId),
    /// It is a distributed run's, and the ledger could not be read.
    #[error("cannot tell whether a worker is still publishing: {0}")]
    NoLedger(StoreError),
    /// The lock may say something that this version would overlook.
    #[error("the lock has format {0}, and this version of dispat reads up to format {FORMAT}")]
    NewerFormat(u32),
    /// The delete failed, and the lock is or may be still there.
    #[error("the lock was not deleted: {0}")]
    NotDeleted(String),
    /// The server will not let the lock be deleted, in these words.
    #[error("a rule of the remote forbids deleting the tag: {0}")]
    Forbidden(String),
}

/// Deletes the lock whose attempt or object is `id`, and no other.
pub async fn break_lock(remote: &Remote<'_>, id: &str) -> Result<Broken, BreakError> {
    let Some(holder) = inspect(remote).await?.map(Box::new) else { return Ok(Broken::AlreadyFree) };
    if holder.id() != id && holder.object.to_string() != id {
        return Err(BreakError::Different(holder));
    }
    if let Some(run) = &holder.distributed_run {
        // Without a ledger, nothing shows that no worker has a `go`.
        let ledger = holder.ledger.as_ref().ok_or_else(|| BreakError::Retained(run.clone()))?;
        let (_, book) = LedgerDocument::read(remote, ledger).await.map_err(BreakError::NoLedger)?;
        if book.started().next().is_some() {
            return Err(BreakError::Retained(run.clone()));
        }
    }
    delete(remote, holder).await
}

/// Deletes the lock of `holder`, and no other.
pub(crate) async fn delete(remote: &Remote<'_>, holder: Box<Holder>) -> Result<Broken, BreakError> {
    if let Some(format) = holder.newer_format() {
        return Err(BreakError::NewerFormat(format));
    }
    let failure = match remote.swap(Swap::delete(lock_ref(), holder.object)).await {
        WriteOutcome::Landed => return Ok(Broken::Deleted(holder)),
        WriteOutcome::Rejected(Rejection::Policy(words)) => BreakError::Forbidden(words),
        WriteOutcome::Rejected(rejection) => BreakError::NotDeleted(rejection.to_string()),
        WriteOutcome::Unknown(error) => BreakError::NotDeleted(error.to_string()),
    };
    match inspect(remote).await {
        Ok(now) if now.as_ref().is_none_or(|now| now.object != holder.object) => {
            Ok(Broken::Deleted(holder))
        }
        _ => Err(failure),
    }
}
