//! Asking for a lease, once or until it is free.
//!
//! All tries share one claim. So a write that has landed unseen is recognised by the next try, and can
//! be taken back when there is none.

use std::time::Duration;

use super::held::{Acquired, HeldLease};
use super::reference::{LeaseRef, Retention};
use super::{Acquisition, Holder, Lease};
use crate::protocols::stored::{Moment, StoreError};

impl<'a> LeaseRef<'a> {
    /// Takes the lease for `ttl` if it is free or has lapsed. No other acquisition may have `claim`.
    pub async fn acquire(
        &self,
        claim: &str,
        holder: &Holder,
        ttl: Duration,
    ) -> Result<Acquired<'a>, StoreError> {
        let mut request = LeaseRequest::new(self.clone(), claim.into());
        let answer = request.try_acquire(holder, ttl).await;
        // The first error is the one to report. What stays behind lapses.
        let _ = request.withdraw().await;
        answer
    }
}

pub(crate) struct LeaseRequest<'a> {
    lease_ref: LeaseRef<'a>,
    claim: String,
    /// Whether the store may have the claim, although no try has said so.
    is_in_doubt: bool,
}

impl<'a> LeaseRequest<'a> {
    /// No other acquisition may have `claim`.
    pub(crate) fn new(lease_ref: LeaseRef<'a>, claim: String) -> Self {
        Self { lease_ref, claim, is_in_doubt: false }
    }

    /// Takes the lease for `ttl` if it is free, has lapsed, or has this claim from an earlier try.
    pub(crate) async fn try_acquire(
        &mut self,
        holder: &Holder,
        ttl: Duration,
    ) -> Result<Acquired<'a>, StoreError> {
        let (lease_ref, claim) = (&self.lease_ref, &self.claim);
        // The lease of a run is nearly always new, and the write finds out if it is not.
        let mut snapshot = match lease_ref.retention {
            Retention::Keep => lease_ref.read().await?,
            Retention::Delete => lease_ref.snapshot_of(None)?,
        };
        let clock = lease_ref.remote.clock;
        let started = clock.elapsed();
        let take = |lease: &Lease| {
            let expires_at = Moment::after(clock.now(), ttl);
            if let Some(own) = lease.acquisition_of(claim) {
                // Its TTL has been running since that try.
                let renewals = own.renewals.wrapping_add(1);
                return Some(lease.with(Some(Acquisition { expires_at, renewals, ..own.clone() })));
            }
            let (holder, claim) = (holder.clone(), claim.clone());
            let acquisition =
                Acquisition { holder, claim, expires_at, renewals: 0, is_cancelled: false };
            let fence = lease.fence.checked_add(1)?;
            let is_free = lease.live(clock.now()).is_none();
            is_free.then(|| Lease { fence, ..lease.with(Some(acquisition)) })
        };
        if let Err(error) = lease_ref.change(&mut snapshot, take).await {
            self.is_in_doubt |= matches!(error, StoreError::Remote(_) | StoreError::Changed(_));
            return Err(error);
        }
        self.is_in_doubt = false;
        let Some(latest) = &snapshot.lease.acquisition else {
            return Err(StoreError::Malformed(
                lease_ref.name.clone(),
                "its fence cannot grow".into(),
            ));
        };
        if latest.claim != *claim {
            return Ok(Acquired::Busy(latest.clone()));
        }
        Ok(Acquired::Taken(HeldLease::new(lease_ref.clone(), claim, snapshot, ttl, started)))
    }

    /// Frees the lease if a try that failed has taken it after all.
    pub(crate) async fn withdraw(self) -> Result<(), StoreError> {
        if self.is_in_doubt {
            let free = |lease: &Lease| lease.acquisition_of(&self.claim).map(|_| lease.with(None));
            self.lease_ref.change(&mut self.lease_ref.read().await?, free).await?;
        }
        Ok(())
    }
}
