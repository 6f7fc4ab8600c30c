//! A lease from its holder's side: renewing it and giving it back.

use std::time::Duration;

use super::reference::{LeaseRef, LeaseSnapshot, Retention};
use super::{Acquisition, Holder, Lease, cancellation};
use crate::ports::{Swap, WriteOutcome};
use crate::protocols::stored::{Moment, StoreError};

/// The answer to a request for a lease.
#[must_use]
#[expect(clippy::large_enum_variant, reason = "it is matched where it is made")]
pub enum Acquired<'a> {
    /// This process has it.
    Taken(HeldLease<'a>),
    /// Somebody else has, and it has not lapsed.
    Busy(Acquisition),
}

/// What a server finds when a client comes back with its claim.
#[must_use]
#[expect(clippy::large_enum_variant, reason = "it is matched where it is made")]
pub enum Reclaimed<'a> {
    /// The claim is still the latest acquisition.
    Held(HeldLease<'a>),
    /// Somebody else has acquired the lease since.
    Superseded,
    /// Nobody has the lease.
    Free,
}

/// What became of giving a lease back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Returned {
    /// The lease is free.
    Freed,
    /// It was no longer this holder's.
    Lost(LeaseLoss),
}

/// A lease that this process has acquired. Unless it is released, it lapses.
#[must_use]
pub struct HeldLease<'a> {
    lease_ref: LeaseRef<'a>,
    claim: String,
    fence: u64,
    snapshot: LeaseSnapshot,
    ttl: Duration,
    /// When the next renewal is due, on the clock that never goes back.
    due: Duration,
}

/// What became of a renewal.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Renewal {
    /// The lease lasts for another TTL.
    Renewed,
    /// The store said no.
    Refused(LeaseLoss),
    /// The store did not say who holds the lease.
    Failed(StoreError),
}

/// Why a holder must stop.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LeaseLoss {
    /// Somebody has asked it to. The lease is still its own.
    #[error("it was cancelled")]
    Cancelled,
    /// The lease has been freed, or taken by this holder.
    #[error("{}", .0.as_ref().map_or("somebody has freed or replaced it".into(), |holder| format!("it now belongs to {holder}")))]
    Lost(Option<Holder>),
}

impl<'a> LeaseRef<'a> {
    /// Takes up the acquisition `claim` again, if it is still the latest. This is for a server, which
    /// remembers nothing between requests.
    pub async fn reclaim(&self, claim: &str, ttl: Duration) -> Result<Reclaimed<'a>, StoreError> {
        let snapshot = self.read().await?;
        let now = self.remote.clock.elapsed();
        Ok(match &snapshot.lease.acquisition {
            None => Reclaimed::Free,
            Some(other) if other.claim != claim => Reclaimed::Superseded,
            Some(_) => Reclaimed::Held(HeldLease::new(self.clone(), claim, snapshot, ttl, now)),
        })
    }
}

impl<'a> HeldLease<'a> {
    /// `since` is no later than the moment from which the TTL counts.
    pub(super) fn new(
        lease_ref: LeaseRef<'a>,
        claim: &str,
        snapshot: LeaseSnapshot,
        ttl: Duration,
        since: Duration,
    ) -> Self {
        let (fence, due) = (snapshot.lease.fence, since.saturating_add(ttl / 2));
        Self { lease_ref, claim: claim.into(), fence, snapshot, ttl, due }
    }

    /// A number that is larger than that of every earlier acquisition of a named lock.
    pub fn fence(&self) -> u64 {
        self.fence
    }

    /// Ends when a read, made every `interval`, shows that this acquisition is cancelled.
    ///
    /// It borrows nothing of the lease, so renewals can go on beside it.
    pub(crate) fn until_cancelled(&self, interval: Duration) -> impl Future<Output = ()> + use<'a> {
        cancellation::watch(self.lease_ref.clone(), self.claim.clone(), interval, self.ttl / 2)
    }

    /// Whether half of the TTL has passed, as it has when acquiring took that long.
    pub(crate) fn is_due(&self) -> bool {
        self.lease_ref.remote.clock.elapsed() >= self.due
    }

    /// Makes the lease last for its TTL from now. One that has lapsed and that nobody took still can.
    pub async fn renew(&mut self) -> Renewal {
        let (clock, ttl, claim) = (self.lease_ref.remote.clock, self.ttl, &self.claim);
        let (started, was_in_doubt) = (clock.elapsed(), self.snapshot.is_in_doubt);
        let extend = |lease: &Lease| {
            let own = lease.acquisition_of(claim).filter(|own| !own.is_cancelled)?.clone();
            let (expires_at, renewals) =
                (Moment::after(clock.now(), ttl), own.renewals.wrapping_add(1));
            Some(lease.with(Some(Acquisition { expires_at, renewals, ..own })))
        };
        match self.lease_ref.change(&mut self.snapshot, extend).await {
            Ok(true) => {
                self.due = started.saturating_add(ttl / 2);
                Renewal::Renewed
            }
            Ok(false) => Renewal::Refused(self.loss()),
            // Otherwise the change that it ran into may be a late renewal of its own.
            Err(StoreError::Changed(_)) if !was_in_doubt => Renewal::Refused(LeaseLoss::Lost(None)),
            Err(StoreError::Newer(..) | StoreError::Malformed(..)) => {
                Renewal::Refused(LeaseLoss::Lost(None))
            }
            Err(error) => {
                // Soon enough for a few more tries before it lapses.
                self.due = clock.elapsed().saturating_add(ttl / 8);
                Renewal::Failed(error)
            }
        }
    }

    pub(crate) async fn until_due(&self) {
        let clock = self.lease_ref.remote.clock;
        clock.sleep(self.due.saturating_sub(clock.elapsed())).await;
    }

    /// Waits until a renewal is due, and makes it.
    pub(crate) async fn renew_when_due(&mut self) -> Renewal {
        self.until_due().await;
        self.renew().await
    }

    /// Gives the lease back. If it turns out to be lost, whoever has it keeps it.
    pub async fn release(mut self) -> Result<Returned, StoreError> {
        let claim = &self.claim;
        let free = |lease: &Lease| lease.acquisition_of(claim).map(|_| lease.with(None));
        let is_own = self.snapshot.lease.acquisition_of(claim).is_some();
        // A release without an answer may have landed just before somebody else's acquisition.
        let is_returned = self.lease_ref.change(&mut self.snapshot, free).await?
            || is_own && self.snapshot.is_in_doubt;
        Ok(if is_returned { Returned::Freed } else { Returned::Lost(self.loss()) })
    }

    /// Gives the lease back in a request that makes `others` too, whatever becomes of those.
    pub(crate) async fn release_with(self, mut others: Vec<Swap>) -> Result<Returned, StoreError> {
        if !others.is_empty() {
            let is_own = self.lease_ref.retention == Retention::Delete
                && self.snapshot.lease.acquisition_of(&self.claim).is_some();
            let own = self.snapshot.revision.filter(|_| is_own);
            others.extend(own.map(|revision| Swap::delete(self.lease_ref.name.clone(), revision)));
            let last = self.lease_ref.remote.swap_all(&others).await.pop();
            if own.is_some() && last == Some(WriteOutcome::Landed) {
                return Ok(Returned::Freed);
            }
        }
        self.release().await
    }

    fn loss(&self) -> LeaseLoss {
        match &self.snapshot.lease.acquisition {
            Some(own) if own.claim == self.claim => LeaseLoss::Cancelled,
            other => LeaseLoss::Lost(other.as_ref().map(|acquisition| acquisition.holder.clone())),
        }
    }
}
