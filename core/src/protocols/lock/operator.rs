//! What a person does about a lock: look at it, and clear it once its holder is known to be gone.

use super::holder::FORMAT;
use super::{Holder, lock_ref};
use crate::base::RunId;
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

/// Deletes the locks of one run from the `remotes` of a fleet. They all have the same `id`, and go in
/// the reverse of the order in which a run takes them.
///
/// Each outcome comes with the position of its remote. Once a lock has been deleted, `id` is known to
/// be right, so the lock of another run is no error and is left out.
pub async fn break_locks(
    remotes: &[Remote<'_>],
    id: &str,
) -> Vec<(usize, Result<Broken, BreakError>)> {
    let mut outcomes = Vec::new();
    for (position, remote) in remotes.iter().enumerate().rev() {
        outcomes.push((position, break_lock(remote, id).await));
    }
    if outcomes.iter().any(|(_, outcome)| matches!(outcome, Ok(Broken::Deleted(_)))) {
        outcomes.retain(|(_, outcome)| !matches!(outcome, Err(BreakError::Different(_))));
    }
    outcomes
}

/// Deletes the lock whose attempt or object is `id`, and no other.
pub(super) async fn break_lock(remote: &Remote<'_>, id: &str) -> Result<Broken, BreakError> {
    let Some(holder) = inspect(remote).await?.map(Box::new) else { return Ok(Broken::AlreadyFree) };
    if holder.id() != id && holder.object.to_string() != id {
        return Err(BreakError::Different(holder));
    }
    if let Some(run) = &holder.distributed_run {
        // Without a ledger, nothing shows that no worker has a `go`.
        let ledger = holder.ledger.as_ref().ok_or_else(|| BreakError::Retained(run.clone()))?;
        let (_, document) =
            LedgerDocument::read(remote, ledger).await.map_err(BreakError::NoLedger)?;
        if document.started().next().is_some() {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::ports::{MemoryRefs, VirtualClock};

    /// Breaks `id` in a fleet with these lock messages. Gives the outcomes, and which locks are left.
    fn break_in(locks: &[Option<&str>], id: &str) -> (Vec<(usize, &'static str)>, Vec<bool>) {
        let clock = VirtualClock::default();
        let store =
            |lock: Option<&str>| MemoryRefs::holding(lock.map(|it| (lock_ref(), it.into())));
        let stores: Vec<_> = locks.iter().copied().map(store).collect();
        let remotes: Vec<_> = stores.iter().map(|store| store.remote(&clock)).collect();
        let word = |outcome| match outcome {
            Ok(Broken::Deleted(_)) => "deleted",
            Ok(Broken::AlreadyFree) => "free",
            Err(BreakError::Different(_)) => "different",
            Err(BreakError::Retained(_)) => "retained",
            Err(other) => panic!("{other}"),
        };
        let outcomes = clock.block_on(break_locks(&remotes, id));
        let is_held = |remote| clock.block_on(inspect(remote)).unwrap().is_some();
        (
            outcomes.into_iter().map(|(position, outcome)| (position, word(outcome))).collect(),
            remotes.iter().map(is_held).collect(),
        )
    }

    #[test]
    fn one_id_breaks_its_locks_in_reverse_and_leaves_those_of_other_runs() {
        let (outcomes, held) =
            break_in(&[Some("attempt a"), None, Some("attempt a"), Some("attempt b")], "a");
        assert_eq!(outcomes, [(2, "deleted"), (1, "free"), (0, "deleted")]);
        assert_eq!(held, [false, false, false, true]);
    }

    #[test]
    fn an_id_that_breaks_nothing_is_an_error_at_each_lock() {
        let (outcomes, held) = break_in(&[Some("attempt b"), None], "a");
        assert_eq!(outcomes, [(1, "free"), (0, "different")]);
        assert_eq!(held, [true, false]);
    }

    #[test]
    fn a_lock_that_must_stay_is_reported_and_stops_no_other() {
        let (outcomes, held) = break_in(&[Some("attempt a"), Some("attempt a\nrun 1f")], "a");
        assert_eq!(outcomes, [(1, "retained"), (0, "deleted")]);
        assert_eq!(held, [false, true]);
    }
}
