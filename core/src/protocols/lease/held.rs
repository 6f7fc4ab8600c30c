//! A lease from its holder's side: renewing it and giving it back.

use std::time::Duration;

use super::reference::{LeaseRef, LeaseSnapshot};
use super::{Acquisition, Holder, Lease};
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

/// A lease that this process has acquired. Unless it is released, it lapses.
#[must_use]
pub struct HeldLease<'a> {
    slot: LeaseRef<'a>,
    claim: String,
    fence: u64,
    seen: LeaseSnapshot,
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

impl<'a> HeldLease<'a> {
    /// `since` is no later than the moment from which the TTL counts.
    pub(super) fn new(
        slot: LeaseRef<'a>,
        claim: &str,
        seen: LeaseSnapshot,
        ttl: Duration,
        since: Duration,
    ) -> Self {
        let (fence, due) = (seen.lease.fence, since.saturating_add(ttl / 2));
        Self { slot, claim: claim.into(), fence, seen, ttl, due }
    }

    /// A number that is larger than that of every earlier acquisition of a named lock.
    pub fn fence(&self) -> u64 {
        self.fence
    }

    /// Whether half of the TTL has passed, as it has when acquiring took that long.
    pub(crate) fn is_due(&self) -> bool {
        self.slot.remote.clock.elapsed() >= self.due
    }

    /// Makes the lease last for its TTL from now. One that has lapsed and that nobody took still can.
    pub async fn renew(&mut self) -> Renewal {
        let (clock, ttl, claim) = (self.slot.remote.clock, self.ttl, &self.claim);
        let (started, was_in_doubt) = (clock.elapsed(), self.seen.is_in_doubt);
        let extend = |lease: &Lease| {
            let own = lease.acquisition_of(claim).filter(|own| !own.is_cancelled)?.clone();
            let (expires_at, renewals) =
                (Moment::after(clock.now(), ttl), own.renewals.wrapping_add(1));
            Some(lease.with(Some(Acquisition { expires_at, renewals, ..own })))
        };
        match self.slot.change(&mut self.seen, extend).await {
            Ok(true) => {
                self.due = started.saturating_add(ttl / 2);
                Renewal::Renewed
            }
            Ok(false) => Renewal::Refused(self.stop()),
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

    /// Waits until a renewal is due, and makes it.
    pub(crate) async fn beat(&mut self) -> Renewal {
        let clock = self.slot.remote.clock;
        clock.sleep(self.due.saturating_sub(clock.elapsed())).await;
        self.renew().await
    }

    /// Gives the lease back. If it turns out to be lost, whoever has it keeps it.
    pub async fn release(mut self) -> Result<Result<(), LeaseLoss>, StoreError> {
        let claim = &self.claim;
        let free = |lease: &Lease| lease.acquisition_of(claim).map(|_| lease.with(None));
        let is_own = self.seen.lease.acquisition_of(claim).is_some();
        // A release without an answer may have landed just before somebody else's acquisition.
        let is_returned =
            self.slot.change(&mut self.seen, free).await? || is_own && self.seen.is_in_doubt;
        Ok(if is_returned { Ok(()) } else { Err(self.stop()) })
    }

    /// Gives the lease back in a request that makes `others` too, whatever becomes of those.
    pub(crate) async fn release_with(
        self,
        mut others: Vec<Swap>,
    ) -> Result<Result<(), LeaseLoss>, StoreError> {
        if !others.is_empty() {
            let is_own =
                !self.slot.is_kept && self.seen.lease.acquisition_of(&self.claim).is_some();
            let own = self.seen.revision.filter(|_| is_own);
            others.extend(own.map(|revision| Swap::delete(self.slot.name().clone(), revision)));
            let last = self.slot.remote.swap_all(&others).await.pop();
            if own.is_some() && last == Some(WriteOutcome::Landed) {
                return Ok(Ok(()));
            }
        }
        self.release().await
    }

    fn stop(&self) -> LeaseLoss {
        match &self.seen.lease.tenure {
            Some(own) if own.claim == self.claim => LeaseLoss::Cancelled,
            other => LeaseLoss::Lost(other.as_ref().map(|tenure| tenure.holder.clone())),
        }
    }
}
