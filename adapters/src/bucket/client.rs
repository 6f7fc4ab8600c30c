//! Requests to a bucket, each with a time limit.
//!
//! One call of a port can take hundreds of requests, and starting it again for one 503 might never end.
//! So a request that can do no harm by landing twice gets a few tries. A conditional write gets one.

use std::time::Duration;

use dispat_core::ports::RemoteError;
use tokio::time::{sleep, timeout};

use super::{Bucket, Condition, ListedObject, Object, Put};
use crate::parcels::MAX_PART_BYTES;

const PAUSES: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(200), Duration::from_millis(800)];

/// A request may take this long, and the time of its bytes at the slowest rate that is waited for.
const SHORTEST_LIMIT: Duration = Duration::from_secs(20);
const SLOWEST_BYTES_PER_SECOND: usize = 16 << 10;

/// The most keys that S3 removes in one request.
const KEYS_PER_REMOVAL: usize = 1000;

pub(super) struct Client(pub(super) Box<dyn Bucket>);

impl Client {
    /// The object at `key`. One of more than `limit` bytes comes with one byte too many.
    pub(super) async fn get(&self, key: &str, limit: usize) -> Result<Option<Object>, RemoteError> {
        let likely_bytes = limit.min(2 * MAX_PART_BYTES);
        retrying(|| bounded(likely_bytes, self.0.get(key, limit.saturating_add(1)))).await
    }

    pub(super) async fn list(&self, prefix: &str) -> Result<Vec<ListedObject>, RemoteError> {
        let mut listed = retrying(|| bounded(MAX_PART_BYTES, self.0.list(prefix))).await?;
        listed.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(listed)
    }

    /// Writes an object that nobody ever gives other content.
    pub(super) async fn put(&self, key: &str, bytes: &[u8]) -> Result<(), RemoteError> {
        retrying(|| async {
            match self.put_if(key, bytes, Condition::Always).await? {
                Put::Written => Ok(()),
                Put::Refused => Err(conflict(key)),
            }
        })
        .await
    }

    pub(super) async fn put_if(
        &self,
        key: &str,
        bytes: &[u8],
        condition: Condition,
    ) -> Result<Put, RemoteError> {
        bounded(bytes.len(), self.0.put(key, bytes.to_vec(), condition)).await
    }

    pub(super) async fn remove(&self, keys: &[String]) -> Result<(), RemoteError> {
        for keys in keys.chunks(KEYS_PER_REMOVAL) {
            retrying(|| bounded(0, self.0.remove(keys))).await?;
        }
        Ok(())
    }
}

pub(super) fn conflict(key: &str) -> RemoteError {
    RemoteError::Unreachable(format!("the store reports a conflict on {key}"))
}

pub(super) async fn retrying<T, F>(request: impl Fn() -> F) -> Result<T, RemoteError>
where
    F: Future<Output = Result<T, RemoteError>>,
{
    for pause in PAUSES {
        match request().await {
            Err(RemoteError::Unreachable(_)) => sleep(pause).await,
            answer => return answer,
        }
    }
    request().await
}

async fn bounded<T>(
    bytes: usize,
    request: impl Future<Output = Result<T, RemoteError>>,
) -> Result<T, RemoteError> {
    let limit = SHORTEST_LIMIT + Duration::from_secs((bytes / SLOWEST_BYTES_PER_SECOND) as u64);
    let silent = |_| Err(RemoteError::Unreachable(format!("no answer within {limit:?}")));
    timeout(limit, request).await.unwrap_or_else(silent)
}
