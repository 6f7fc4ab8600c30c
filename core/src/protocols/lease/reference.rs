//! The ref of one lease, and what anybody may do with it.

use super::{Acquisition, Holder, Lease};
use crate::base::{ObjectId, RefName, RunId};
use crate::ports::Entry;
use crate::protocols::remote::{Remote, Written};
use crate::protocols::stored::StoreError;

/// How often a change is made anew because somebody else was faster.
const ROUNDS: usize = 8;

/// The place of one lease in a store.
#[derive(Clone)]
pub struct LeaseRef<'a> {
    pub(super) remote: Remote<'a>,
    pub(super) name: RefName,
    pub(super) key: String,
    pub(super) retention: Retention,
}

/// What becomes of the ref when its lease is returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retention {
    /// It stays, so that its fencing number never starts again.
    Keep,
    Delete,
}

/// The outcome of freeing a lease on behalf of a run that cannot return it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Freeing {
    /// The run had the lease, and it is free now.
    Freed,
    /// Nobody had it.
    AlreadyFree,
    /// Another run has it, and keeps it.
    HeldBy(Holder),
}

/// What the ref held when this process last read or wrote it.
#[derive(Default)]
pub(super) struct LeaseSnapshot {
    pub(super) revision: Option<ObjectId>,
    pub(super) lease: Lease,
    /// Whether the latest write of this process has an unknown fate.
    pub(super) is_in_doubt: bool,
}

impl LeaseRef<'_> {
    /// Its ref.
    pub fn name(&self) -> &RefName {
        &self.name
    }

    /// The lease as it is now. One that was never taken has no acquisition.
    pub async fn inspect(&self) -> Result<Lease, StoreError> {
        Ok(self.read().await?.lease)
    }

    /// Frees the lease if `run` has it.
    pub async fn free_from(&self, run: &RunId) -> Result<Freeing, StoreError> {
        let mut snapshot = self.read().await?;
        let free = |lease: &Lease| {
            (lease.acquisition.as_ref()?.holder.run_id == *run).then(|| lease.with(None))
        };
        if self.change(&mut snapshot, free).await? {
            return Ok(Freeing::Freed);
        }
        let holder = snapshot.lease.acquisition.map(|other| other.holder);
        Ok(holder.map_or(Freeing::AlreadyFree, Freeing::HeldBy))
    }

    /// Asks the holder to stop, and gives its acquisition. Its next read or renewal tells it.
    pub(crate) async fn cancel(&self) -> Result<Option<Acquisition>, StoreError> {
        let mut snapshot = self.read().await?;
        let mark = |lease: &Lease| {
            let acquisition =
                lease.acquisition.clone().filter(|acquisition| !acquisition.is_cancelled)?;
            Some(lease.with(Some(Acquisition { is_cancelled: true, ..acquisition })))
        };
        self.change(&mut snapshot, mark).await?;
        Ok(snapshot.lease.acquisition)
    }

    /// Writes what `next` makes of the lease, and asks it again whenever somebody else was faster.
    /// Says whether it wrote, or `next` had nothing to write.
    pub(super) async fn change(
        &self,
        snapshot: &mut LeaseSnapshot,
        next: impl Fn(&Lease) -> Option<Lease>,
    ) -> Result<bool, StoreError> {
        for _ in 0..ROUNDS {
            let Some(lease) = next(&snapshot.lease) else { return Ok(false) };
            let keeps_ref = self.retention == Retention::Keep || lease.acquisition.is_some();
            let document = keeps_ref.then(|| lease.render());
            // Set first, because this future may be dropped while the write is on its way.
            snapshot.is_in_doubt = true;
            match self.remote.put(&self.name, snapshot.revision, document.as_deref()).await? {
                Written::Landed(revision) => {
                    *snapshot = LeaseSnapshot { revision, lease, is_in_doubt: false };
                    return Ok(true);
                }
                Written::Overtaken { found, may_have_landed } => {
                    *snapshot =
                        LeaseSnapshot { is_in_doubt: may_have_landed, ..self.snapshot_of(found)? };
                }
            }
        }
        Err(StoreError::Contended(self.name.clone()))
    }

    pub(super) async fn read(&self) -> Result<LeaseSnapshot, StoreError> {
        self.snapshot_of(self.remote.read(&self.name).await?)
    }

    pub(super) fn snapshot_of(&self, found: Option<Entry>) -> Result<LeaseSnapshot, StoreError> {
        let lease = match &found {
            Some(entry) => Lease::parse(&self.name, &entry.document)?,
            None => Lease { key: self.key.clone(), ..Lease::default() },
        };
        Ok(LeaseSnapshot { revision: found.map(|entry| entry.revision), lease, is_in_doubt: false })
    }
}
