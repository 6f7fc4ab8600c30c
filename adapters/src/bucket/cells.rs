//! Objects that change only by compare-and-swap: refs, and the tips of branches.

use std::mem;
use std::sync::Mutex;
use std::time::Duration;

use dispat_core::base::ObjectId;
use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};
use tokio::sync::OnceCell;

use super::client::{Client, conflict};
use super::{Bucket, Condition, ListedObject, Object, Put, probe};
use crate::threads::locked;

/// How long the empty object of a deletion stays. It fences the writes that were under way then, and
/// S3 takes no request that was signed more than a quarter of an hour ago. dispat never uses a deleted
/// name again, so removing the object later frees nothing.
const TOMBSTONE_LIFE: Duration = Duration::from_hours(1);

/// The most of them that one deletion clears away.
const MAX_SWEPT: usize = 1000;

/// A creation may find a deleted object, and S3 may ask for a write again.
const TRIES: usize = 3;

const UNTRUSTED: &str = "the store does not keep the conditions of a write (If-None-Match and \
    If-Match), so two runs could both get a lock or a task; upgrade it, or use another";

pub(super) struct Cells {
    pub(super) client: Client,
    /// The size of the largest.
    limit: usize,
    is_trusted: OnceCell<bool>,
    /// The old tombstones that listings have shown.
    expired: Mutex<Vec<String>>,
}

/// A change of one cell.
pub(super) struct Change<'a> {
    pub(super) key: &'a str,
    pub(super) expected: Option<ObjectId>,
    /// The content, which is not empty. `None` deletes the cell.
    pub(super) new: Option<Vec<u8>>,
    /// What `expected` is compared with.
    pub(super) revision_of: &'a (dyn Fn(&[u8]) -> ObjectId + Sync),
}

impl Cells {
    pub(super) fn new(bucket: Box<dyn Bucket>, limit: usize) -> Self {
        Self {
            client: Client(bucket),
            limit,
            is_trusted: OnceCell::new(),
            expired: Mutex::default(),
        }
    }

    pub(super) async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, RemoteError> {
        let found = self.client.get(key, self.limit).await?;
        Ok(found.map(|object| object.bytes).filter(|bytes| !bytes.is_empty()))
    }

    /// The cells whose keys start with `prefix`, by key.
    pub(super) async fn list(&self, prefix: &str) -> Result<Vec<ListedObject>, RemoteError> {
        let listed = self.client.list(prefix).await?;
        // The store's own clock has come at least this far.
        let Some(now) = listed.iter().map(|object| object.modified).max() else {
            return Ok(listed);
        };
        let (deleted, live): (Vec<_>, _) = listed.into_iter().partition(|object| object.size == 0);
        let is_old =
            |it: &ListedObject| now.duration_since(it.modified).unsigned_abs() > TOMBSTONE_LIFE;
        let mut expired = locked(&self.expired);
        expired.retain(|key| !key.starts_with(prefix));
        expired.extend(deleted.into_iter().filter(is_old).map(|object| object.key));
        expired.truncate(MAX_SWEPT);
        Ok(live)
    }

    /// Fails unless the bucket keeps its conditions. The answer is found once.
    pub(super) async fn check_trust(&self) -> Result<(), RemoteError> {
        let probe = || probe::keeps_conditions(&self.client);
        if *self.is_trusted.get_or_try_init(probe).await? {
            return Ok(());
        }
        Err(RemoteError::Unusable(UNTRUSTED.into()))
    }

    pub(super) async fn swap(&self, change: Change<'_>) -> Result<WriteOutcome, RemoteError> {
        let Change { key, expected, new, revision_of } = change;
        self.check_trust().await?;
        let revision = new.as_deref().map(revision_of);
        // A creation nearly always finds nothing, and its write finds out if it does.
        let mut found = match expected {
            Some(_) => self.client.get(key, self.limit).await?,
            None => None,
        };
        for _ in 0..TRIES {
            let content = found.as_ref().map(|it| &it.bytes[..]).filter(|it| !it.is_empty());
            let held = content.map(revision_of);
            if held.is_some() && held == revision {
                return Ok(WriteOutcome::Landed);
            }
            // The second is the deletion of a cell that is absent.
            if held != expected || held == revision {
                return Ok(WriteOutcome::Rejected(Rejection::Stale));
            }
            let condition = match found {
                Some(Object { version, .. }) => Condition::Version(version),
                None => Condition::Absent,
            };
            match self.client.put_if(key, new.as_deref().unwrap_or_default(), condition).await {
                Ok(Put::Written) => return Ok(WriteOutcome::Landed),
                Ok(Put::Refused) => found = self.client.get(key, self.limit).await?,
                // The answer is lost. A deletion looks like anybody else's, but other content does not.
                Err(RemoteError::Unreachable(_))
                    if new.is_some() && self.read(key).await.is_ok_and(|held| held == new) =>
                {
                    return Ok(WriteOutcome::Landed);
                }
                Err(error) => return Err(error),
            }
        }
        Err(conflict(key))
    }

    /// Removes the old tombstones that listings have shown, so that listings stay short.
    pub(super) async fn sweep(&self) {
        let expired = mem::take(&mut *locked(&self.expired));
        if let Err(error) = self.client.remove(&expired).await {
            tracing::debug!(%error, "old objects were left in the bucket");
        }
    }
}

/// What `error` means for a write. A store that turns credentials away has applied nothing.
pub(super) fn failed(error: RemoteError) -> WriteOutcome {
    match error {
        RemoteError::Forbidden(words) => WriteOutcome::Rejected(Rejection::Policy(words)),
        other => WriteOutcome::Unknown(other),
    }
}
