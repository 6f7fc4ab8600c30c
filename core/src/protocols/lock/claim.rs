//! One repository's lock: taking it, confirming it and giving it back.
//!
//! No step here listens to an interrupt. Each is bounded, and one that stopped half way would leave
//! a lock that nobody knows about.

use super::{Attempt, Holder, LockError, LockErrorKind, lock_ref};
use crate::base::{AttemptId, ObjectId};
use crate::ports::{Entry, Rejection, RemoteError, Swap, WriteOutcome};
use crate::protocols::remote::{Known, Remote};

/// A lock object of this run's own, whether or not the remote has it.
#[derive(Clone)]
pub(super) struct Claim<'a> {
    pub(super) remote: Remote<'a>,
    attempt: AttemptId,
    lock: Entry,
    /// Whether the remote is known to have taken it. Until then a push of it may be on its way.
    pub(super) has_landed: bool,
}

impl<'a> Claim<'a> {
    /// Makes the object. Nothing is sent yet.
    pub(super) async fn stage(
        remote: Remote<'a>,
        attempt: AttemptId,
        message: &str,
    ) -> Result<Self, LockError> {
        match remote.refs.stage(&lock_ref(), message).await {
            Ok(lock) => Ok(Self { remote, attempt, lock, has_landed: false }),
            Err(error) => Err(LockError::new(remote.name, error.into())),
        }
    }

    /// Offers the object under the lock's name, which must be free or hold `over`.
    pub(super) async fn take(&self, over: Option<ObjectId>) -> Result<Known, LockError> {
        let offer = Swap { name: lock_ref(), expected: over, new: Some(self.lock.clone()) };
        let (failure, may_land) = match self.remote.swap(offer).await {
            WriteOutcome::Landed => return Ok(Known::ByAnswer),
            WriteOutcome::Unknown(RemoteError::Unusable(why)) => {
                return Err(self.error(LockErrorKind::Unusable(why), false));
            }
            WriteOutcome::Unknown(error) => (error.into(), true),
            WriteOutcome::Rejected(Rejection::Policy(words)) => {
                (LockErrorKind::Forbidden(words), false)
            }
            WriteOutcome::Rejected(Rejection::Stale) => (LockErrorKind::Held(None), false),
        };
        let kind = match self.remote.read(&lock_ref()).await {
            Ok(Some(found)) if self.is_own(&found) => return Ok(Known::ByReadingBack),
            Ok(Some(other)) => {
                return Err(self.error(LockErrorKind::Held(Some(Holder::of(&other))), may_land));
            }
            Ok(None) if failure == LockErrorKind::Held(None) => LockErrorKind::JustReturned,
            Ok(None) | Err(_) => failure,
        };
        // The push may have landed unseen, or since the read. The lease confines the delete to it.
        let is_withdrawn = self.delete().await == WriteOutcome::Landed;
        Err(self.error(kind, may_land && !is_withdrawn))
    }

    /// Reads the lock afresh, and succeeds only if it is this one.
    pub(super) async fn confirm(&self) -> Result<(), LockError> {
        match self.remote.read(&lock_ref()).await {
            Ok(Some(found)) if self.is_own(&found) => Ok(()),
            Ok(other) => {
                Err(self.error(LockErrorKind::Lost(other.as_ref().map(Holder::of)), false))
            }
            Err(error) => Err(self.error(LockErrorKind::Unconfirmed(error), false)),
        }
    }

    /// Deletes the lock if it is this one, in at most two requests.
    pub(super) async fn give_back(&self) -> Result<Known, LockError> {
        let failure = match self.delete().await {
            WriteOutcome::Landed => return Ok(Known::ByAnswer),
            WriteOutcome::Rejected(Rejection::Policy(words)) => LockErrorKind::Undeletable(words),
            WriteOutcome::Rejected(rejection) => LockErrorKind::NotReturned(rejection.to_string()),
            WriteOutcome::Unknown(error) => LockErrorKind::NotReturned(error.to_string()),
        };
        if !self.has_landed {
            // A read could not show that it never will.
            return Err(self.not_returned("its push was cut short, and may yet land".into()));
        }
        match self.remote.read_once(&lock_ref()).await {
            Ok(None) => Ok(Known::ByReadingBack),
            Ok(Some(other)) if !self.is_own(&other) => {
                Err(self.error(LockErrorKind::Lost(Some(Holder::of(&other))), false))
            }
            Ok(Some(_)) | Err(_) => Err(self.error(failure, true)),
        }
    }

    pub(super) fn not_returned(&self, why: String) -> LockError {
        self.error(LockErrorKind::NotReturned(why), true)
    }

    pub(super) fn retained(&self) -> LockError {
        self.error(LockErrorKind::Retained, true)
    }

    pub(super) fn object(&self) -> ObjectId {
        self.lock.revision
    }

    async fn delete(&self) -> WriteOutcome {
        self.remote.swap(Swap::delete(lock_ref(), self.lock.revision)).await
    }

    fn is_own(&self, found: &Entry) -> bool {
        found.revision == self.lock.revision
    }

    fn error(&self, kind: LockErrorKind, is_stranded: bool) -> LockError {
        let attempt = || Attempt { id: self.attempt.clone(), object: self.lock.revision };
        LockError { stranded: is_stranded.then(attempt), ..LockError::new(self.remote.name, kind) }
    }
}
