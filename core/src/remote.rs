//! A store of refs with a deadline on every request and a few tries for every read.

use std::future::Future;
use std::time::Duration;

use crate::name::{RefName, RemoteName};
use crate::ports::{Clock, Entry, Listed, RemoteError, RemoteRefs, Swap, WriteOutcome, within};

/// How many times a read is tried before the remote counts as unreachable.
const READS: u32 = 3;

/// The remote of one repository, as the protocols use it.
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
        let outcomes = within(self.clock, self.timeout, self.refs.swap(&[swap])).await;
        let outcome = outcomes.and_then(|outcomes| outcomes.into_iter().next());
        outcome.unwrap_or_else(|| WriteOutcome::Unknown(no_answer(self.timeout)))
    }

    /// Reads a ref, with one try.
    pub(crate) async fn read_once(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        self.bounded(self.timeout, self.refs.read(name)).await
    }

    /// Reads a ref.
    pub(crate) async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        self.retrying(|| self.read_once(name)).await
    }

    /// Lists refs. There may be a hundred thousand, so it has longer than other requests.
    pub(crate) async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        self.retrying(|| self.bounded(self.timeout.saturating_mul(4), self.refs.list(prefixes)))
            .await
    }

    async fn bounded<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = Result<T, RemoteError>>,
    ) -> Result<T, RemoteError> {
        within(self.clock, limit, request).await.unwrap_or_else(|| Err(no_answer(limit)))
    }

    async fn retrying<T, F>(&self, request: impl Fn() -> F) -> Result<T, RemoteError>
    where
        F: Future<Output = Result<T, RemoteError>>,
    {
        for failures in 1..READS {
            match request().await {
                Err(RemoteError::Unreachable(_) | RemoteError::Forbidden(_)) => {
                    // One second and then two, under the default timeout.
                    self.clock.sleep(self.timeout / 15 * failures).await;
                }
                answer => return answer,
            }
        }
        request().await
    }
}

/// The failure of a request that outlasted `limit`.
pub(crate) fn no_answer(limit: Duration) -> RemoteError {
    RemoteError::Unreachable(format!("no answer within {limit:?}"))
}
