//! The ref of one lease, and what anybody may do with it.

use std::time::Duration;

use super::held::{Acquired, HeldLease};
use super::request::LeaseRequest;
use super::{Acquisition, Holder, Lease};
use crate::base::name::{RefName, RunId};
use crate::base::object_id::ObjectId;
use crate::ports::Entry;
use crate::protocols::remote::{Remote, Written};
use crate::protocols::stored::StoreError;

/// How often a change is made anew because somebody else was faster.
const ROUNDS: usize = 8;

/// The place of one lease in a store.
#[derive(Clone)]
pub struct LeaseRef<'a> {
    pub(super) remote: Remote<'a>,
    name: RefName,
    key: String,
    /// Whether the ref stays when the lease is returned.
    pub(super) is_kept: bool,
}

/// What a slot held when it was last heard of.
#[derive(Default)]
pub(super) struct LeaseSnapshot {
    pub(super) revision: Option<ObjectId>,
    pub(super) lease: Lease,
    /// Whether the latest write of this process has an unknown fate.
    pub(super) is_in_doubt: bool,
}

impl<'a> LeaseRef<'a> {
    pub(super) fn new(remote: Remote<'a>, name: RefName, key: String, is_kept: bool) -> Self {
        Self { remote, name, key, is_kept }
    }

    /// Its ref.
    pub fn name(&self) -> &RefName {
        &self.name
    }

    /// The lease as it is now. One that was never taken has no tenure.
    pub async fn inspect(&self) -> Result<Lease, StoreError> {
        Ok(self.look().await?.lease)
    }

    /// Takes the lease for `ttl` if it is free or has lapsed. No other acquisition may have `claim`.
    pub async fn acquire(
        &self,
        claim: &str,
        holder: &Holder,
        ttl: Duration,
    ) -> Result<Acquired<'a>, StoreError> {
        let mut bid = LeaseRequest::new(self.clone(), claim.into());
        let answer = bid.place(holder, ttl).await;
        // The first error is the one to report. What stays behind lapses.
        let _ = bid.withdraw().await;
        answer
    }

    /// Takes up the acquisition `claim` again, if it is still the latest. This is for a server, which
    /// remembers nothing between requests.
    pub async fn reclaim(
        &self,
        claim: &str,
        ttl: Duration,
    ) -> Result<Result<HeldLease<'a>, Lease>, StoreError> {
        let seen = self.look().await?;
        Ok(match seen.lease.acquisition_of(claim) {
            Some(_) => {
                Ok(HeldLease::new(self.clone(), claim, seen, ttl, self.remote.clock.elapsed()))
            }
            None => Err(seen.lease),
        })
    }

    /// Frees the lease if `run` has it. Otherwise it gives the tenure that is there instead, if any.
    pub async fn free_from(
        &self,
        run: &RunId,
    ) -> Result<Result<(), Option<Acquisition>>, StoreError> {
        let mut seen = self.look().await?;
        let free = |lease: &Lease| {
            (lease.tenure.as_ref()?.holder.run_id == *run).then(|| lease.with(None))
        };
        Ok(if self.change(&mut seen, free).await? { Ok(()) } else { Err(seen.lease.tenure) })
    }

    /// Has the holder's next renewal tell it to stop, and gives its tenure.
    pub(crate) async fn cancel(&self) -> Result<Option<Acquisition>, StoreError> {
        let mut seen = self.look().await?;
        let mark = |lease: &Lease| {
            let tenure = lease.tenure.clone().filter(|tenure| !tenure.is_cancelled)?;
            Some(lease.with(Some(Acquisition { is_cancelled: true, ..tenure })))
        };
        self.change(&mut seen, mark).await?;
        Ok(seen.lease.tenure)
    }

    /// Writes what `next` makes of the lease, and asks it again whenever somebody else was faster.
    /// Says whether it wrote, or `next` had nothing to write.
    pub(super) async fn change(
        &self,
        seen: &mut LeaseSnapshot,
        next: impl Fn(&Lease) -> Option<Lease>,
    ) -> Result<bool, StoreError> {
        for _ in 0..ROUNDS {
            let Some(lease) = next(&seen.lease) else { return Ok(false) };
            let document = (self.is_kept || lease.tenure.is_some()).then(|| lease.render());
            // Set first, because this future may be dropped while the write is on its way.
            seen.is_in_doubt = true;
            match self.remote.put(&self.name, seen.revision, document.as_deref()).await? {
                Written::Landed(revision) => {
                    *seen = LeaseSnapshot { revision, lease, is_in_doubt: false };
                    return Ok(true);
                }
                Written::Overtaken { found, may_have_landed } => {
                    *seen = LeaseSnapshot { is_in_doubt: may_have_landed, ..self.seen(found)? };
                }
            }
        }
        Err(StoreError::Contended(self.name.clone()))
    }

    pub(super) async fn look(&self) -> Result<LeaseSnapshot, StoreError> {
        self.seen(self.remote.read(&self.name).await?)
    }

    pub(super) fn seen(&self, found: Option<Entry>) -> Result<LeaseSnapshot, StoreError> {
        let lease = match &found {
            Some(entry) => Lease::parse(&self.name, &entry.document)?,
            None => Lease { key: self.key.clone(), ..Lease::default() },
        };
        Ok(LeaseSnapshot { revision: found.map(|entry| entry.revision), lease, is_in_doubt: false })
    }
}
