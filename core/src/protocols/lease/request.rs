//! Asking for a lease, once or until it is free.
//!
//! All tries share one claim. So a write that has landed unseen is recognised by the next try, and can
//! be taken back when there is none.

use std::time::Duration;

use super::held::{Acquired, HeldLease};
use super::reference::LeaseRef;
use super::{Acquisition, Holder, Lease};
use crate::protocols::stored::{Moment, StoreError};

pub(crate) struct LeaseRequest<'a> {
    slot: LeaseRef<'a>,
    claim: String,
    /// Whether the store may have the claim, although no try has said so.
    is_in_doubt: bool,
}

impl<'a> LeaseRequest<'a> {
    /// No other acquisition may have `claim`.
    pub(crate) fn new(slot: LeaseRef<'a>, claim: String) -> Self {
        Self { slot, claim, is_in_doubt: false }
    }

    /// Takes the lease for `ttl` if it is free, has lapsed, or has this claim from an earlier try.
    pub(crate) async fn place(
        &mut self,
        holder: &Holder,
        ttl: Duration,
    ) -> Result<Acquired<'a>, StoreError> {
        let (slot, claim) = (&self.slot, &self.claim);
        // The lease of a run is nearly always new, and the write finds out if it is not.
        let mut seen = if slot.is_kept { slot.look().await? } else { slot.seen(None)? };
        let (clock, started) = (slot.remote.clock, slot.remote.clock.elapsed());
        let take = |lease: &Lease| {
            let expires_at = Moment::after(clock.now(), ttl);
            if let Some(own) = lease.acquisition_of(claim) {
                // Its TTL has been running since that try.
                let renewals = own.renewals.wrapping_add(1);
                return Some(lease.with(Some(Acquisition { expires_at, renewals, ..own.clone() })));
            }
            let (holder, claim) = (holder.clone(), claim.clone());
            let tenure =
                Acquisition { holder, claim, expires_at, renewals: 0, is_cancelled: false };
            let fence = lease.fence.checked_add(1)?;
            lease.live(clock.now()).is_none().then(|| Lease { fence, ..lease.with(Some(tenure)) })
        };
        if let Err(error) = slot.change(&mut seen, take).await {
            self.is_in_doubt |= matches!(error, StoreError::Remote(_) | StoreError::Changed(_));
            return Err(error);
        }
        self.is_in_doubt = false;
        match seen.lease.tenure.clone() {
            Some(tenure) if tenure.claim != *claim => Ok(Acquired::Busy(tenure)),
            Some(_) => Ok(Acquired::Taken(HeldLease::new(slot.clone(), claim, seen, ttl, started))),
            None => Err(StoreError::Malformed(slot.name().clone(), "its fence cannot grow".into())),
        }
    }

    /// Frees the lease if a try that failed has taken it after all.
    pub(crate) async fn withdraw(self) -> Result<(), StoreError> {
        if self.is_in_doubt {
            let free = |lease: &Lease| lease.acquisition_of(&self.claim).map(|_| lease.with(None));
            self.slot.change(&mut self.slot.look().await?, free).await?;
        }
        Ok(())
    }
}
