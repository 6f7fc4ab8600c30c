//! A store of refs with a deadline on every request and a few tries for every read.

use std::time::Duration;

use crate::base::{ObjectId, RefName, RemoteName};
use crate::ports::{
    Clock, Entry, Listed, Rejection, RemoteError, RemoteRefs, Swap, WriteOutcome, within,
};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::protocols::stored::StoreError;

/// How many times a read is tried, or a write sent that neither lands nor is overtaken.
const TRIES: u32 = 3;

/// How a write is known to have landed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    /// The remote said so.
    ByAnswer,
    /// The write reported a failure, and a read showed otherwise.
    ByReadingBack,
}

/// What a write has come to, once that is known.
#[must_use]
pub(crate) enum Written {
    /// The ref has this revision, or is deleted.
    Landed(Option<ObjectId>),
    /// The ref holds something else, so the write can no longer land.
    Overtaken {
        found: Option<Entry>,
        /// Whether the write went unanswered, and so may have been there in between.
        may_have_landed: bool,
    },
}

/// The remote of one repository, or another store, as the protocols use it.
#[derive(Clone, Copy)]
pub struct Remote<'a> {
    /// What the user calls it.
    pub name: &'a RemoteName,
    /// Its refs.
    pub refs: &'a dyn RemoteRefs,
    /// The clock that the deadlines run on.
    pub clock: &'a dyn Clock,
    /// The bound on one request. The pauses between tries and the bound on a listing scale with it.
    pub timeout: Duration,
}

impl Remote<'_> {
    /// Makes one change. A write is never repeated: the caller reads back what became of it.
    pub(crate) async fn swap(&self, swap: Swap) -> WriteOutcome {
        let outcome = self.swap_all(&[swap]).await.into_iter().next();
        outcome.unwrap_or_else(|| WriteOutcome::Unknown(no_answer(self.timeout)))
    }

    /// Gives `name` this `document`, or deletes it, if it holds `expected`. Whatever the answer
    /// leaves open is read back. The same bytes under the same condition can be sent twice without
    /// landing twice, provided that the ref never returns to a revision.
    pub(crate) async fn put(
        &self,
        name: &RefName,
        expected: Option<ObjectId>,
        document: Option<&str>,
    ) -> Result<Written, StoreError> {
        let new = match document {
            Some(document) => Some(self.refs.stage(name, document).await?),
            None => None,
        };
        let revision = new.as_ref().map(|new| new.revision);
        let mut unanswered = None;
        let mut backoff = self.backoff(self.timeout / 150);
        loop {
            match self.swap(Swap { name: name.clone(), expected, new: new.clone() }).await {
                WriteOutcome::Landed => return Ok(Written::Landed(revision)),
                WriteOutcome::Rejected(Rejection::Policy(words)) => {
                    return Err(StoreError::Forbidden(words));
                }
                WriteOutcome::Rejected(Rejection::Stale) => {}
                WriteOutcome::Unknown(error @ RemoteError::Unusable(_)) => return Err(error.into()),
                WriteOutcome::Unknown(error) => unanswered = Some(error),
            }
            let found = self.read(name).await.map_err(|error| match &unanswered {
                Some(_) => StoreError::Remote(error),
                None => StoreError::Changed(error),
            })?;
            match found.as_ref().map(|found| found.revision) {
                held if held == revision => return Ok(Written::Landed(revision)),
                held if held != expected => {
                    return Ok(Written::Overtaken { found, may_have_landed: unanswered.is_some() });
                }
                _ if backoff.is_over() => break,
                _ => backoff.pause().await,
            }
        }
        Err(unanswered.map_or_else(|| StoreError::Contended(name.clone()), StoreError::Remote))
    }

    /// Reads every ref below `prefixes`.
    pub(crate) async fn read_all(
        &self,
        prefixes: &[&str],
    ) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        let limit = self.timeout.saturating_mul(4);
        self.retrying(|| bounded(self.clock, limit, self.refs.read_all(prefixes))).await
    }

    /// Makes `swaps` in one request, for a caller that can do without any of them.
    pub(crate) async fn swap_all(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let outcomes = within(self.clock, self.timeout, self.refs.swap(swaps)).await;
        outcomes
            .unwrap_or_else(|| vec![WriteOutcome::Unknown(no_answer(self.timeout)); swaps.len()])
    }

    /// Reads a ref, with one try.
    pub(crate) async fn read_once(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        bounded(self.clock, self.timeout, self.refs.read(name)).await
    }

    /// Reads a ref.
    pub(crate) async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        self.retrying(|| self.read_once(name)).await
    }

    /// Lists refs. There may be a hundred thousand, so it has longer than other requests.
    pub(crate) async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        let limit = self.timeout.saturating_mul(4);
        self.retrying(|| bounded(self.clock, limit, self.refs.list(prefixes))).await
    }

    async fn retrying<T, F>(&self, request: impl Fn() -> F) -> Result<T, RemoteError>
    where
        F: Future<Output = Result<T, RemoteError>>,
    {
        // One second and then two, under the default timeout.
        let mut backoff = self.backoff(self.timeout / 15);
        loop {
            let answer = request().await;
            let may_pass =
                matches!(answer, Err(RemoteError::Unreachable(_) | RemoteError::Forbidden(_)));
            if !may_pass || backoff.is_over() {
                return answer;
            }
            backoff.pause().await;
        }
    }

    fn backoff(&self, first_pause: Duration) -> Backoff<'_> {
        let policy =
            RetryPolicy { tries: TRIES, first_pause, factor: 2, longest_pause: self.timeout };
        Backoff::new(self.clock, policy)
    }
}

/// Makes `request`, and gives it up after `limit`.
pub(super) async fn bounded<T>(
    clock: &dyn Clock,
    limit: Duration,
    request: impl Future<Output = Result<T, RemoteError>>,
) -> Result<T, RemoteError> {
    within(clock, limit, request).await.unwrap_or_else(|| Err(no_answer(limit)))
}

/// The failure of a request that outlasted `limit`.
pub(crate) fn no_answer(limit: Duration) -> RemoteError {
    RemoteError::Unreachable(format!("no answer within {limit:?}"))
}
