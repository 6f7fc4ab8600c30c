//! Clearing the way for a run to replace the lock of one that has died.
//!
//! A lapsed lease only suggests death. Safety comes from the ledger: a run takes its lease after it has
//! read the ledger, so once that has advanced, a holder that was only slow cannot write `started`.

use super::Holder;
use crate::base::{RefName, RunId};
use crate::protocols::lease::StateStore;
use crate::protocols::ledger::LedgerDocument;
use crate::protocols::remote::{Remote, Written};
use crate::protocols::stored::{Moment, StoreError};

/// Why a lock stays its holder's.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TakeoverRefused {
    #[error("its holder does not keep the ledger {0}, or is a newer version of dispat")]
    NoLedger(RefName),
    #[error("its holder has no run lease, so nothing shows that it has died")]
    NoLease,
    #[error("its holder's lease lasts until {0}")]
    Alive(Moment),
    #[error("{0} may still be being published")]
    Started(String),
    #[error("another run has just written to the ledger")]
    Overtaken,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Advances the `ledger` of `remote` in the name of `run`, if `holder` may be taken for dead.
pub(crate) async fn fence(
    remote: &Remote<'_>,
    store: StateStore<'_>,
    ledger: &RefName,
    holder: &Holder,
    run: &RunId,
) -> Result<(), TakeoverRefused> {
    if holder.ledger.as_ref() != Some(ledger) || holder.newer_format().is_some() {
        return Err(TakeoverRefused::NoLedger(ledger.clone()));
    }
    let lease =
        store.lease_of(holder.lease.as_ref().ok_or(TakeoverRefused::NoLease)?).inspect().await?;
    let lease = lease.acquisition.ok_or(TakeoverRefused::NoLease)?;
    if !lease.has_lapsed(remote.clock.now()) {
        return Err(TakeoverRefused::Alive(lease.expires_at));
    }
    let (revision, document) = LedgerDocument::read(remote, ledger).await?;
    if let Some(entry) = document.started().next() {
        return Err(TakeoverRefused::Started(entry.tag.to_string()));
    }
    match remote.put(ledger, revision, Some(&document.after(run, []).render())).await? {
        Written::Landed(_) => Ok(()),
        Written::Overtaken { .. } => Err(TakeoverRefused::Overtaken),
    }
}
