//! Objects that change only by compare-and-swap: refs, and the tips of branches.
//!
//! A cell that is deleted becomes an empty object, its tombstone.

use dispat_core::base::ObjectId;
use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};
use tokio::sync::OnceCell;

use super::client::{Client, conflict};
use super::{Bucket, Condition, Object, Put, probe};

/// A creation may find a deleted object, and S3 may ask for a write again.
const TRIES: usize = 3;

const UNTRUSTED: &str = "the store does not keep the conditions of a write (If-None-Match and \
    If-Match), so two runs could both get a lock or a task; upgrade it, or use another";

pub(super) struct Cells {
    pub(super) client: Client,
    /// The size of the largest.
    limit: usize,
    is_trusted: OnceCell<bool>,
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
        Self { client: Client(bucket), limit, is_trusted: OnceCell::new() }
    }

    pub(super) async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, RemoteError> {
        let found = self.client.get(key, self.limit).await?;
        Ok(found.map(|object| object.bytes).filter(|bytes| !bytes.is_empty()))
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
}

/// What `error` means for a write. A store that turns credentials away has applied nothing.
pub(super) fn failed(error: RemoteError) -> WriteOutcome {
    match error {
        RemoteError::Forbidden(words) => WriteOutcome::Rejected(Rejection::Policy(words)),
        other => WriteOutcome::Unknown(other),
    }
}
