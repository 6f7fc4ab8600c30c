//! A claim on a key that lasts for as long as it is renewed. Named locks and run leases are both this.
//!
//! - One ref holds the lease, and every change is a compare-and-swap. Of rivals for a free or lapsed
//!   lease, exactly one gets it.
//! - The holder writes when its claim lapses, and a taker holds that against its own clock. A wrong
//!   clock can take a lease early. The holder's next renewal is then refused.
//! - A refused renewal is loss. One that fails says nothing about who holds the lease.
//! - Between renewals a holder may read its lease, to hear sooner that it is cancelled.
//! - A named lock keeps its ref when it is free, so its fencing number never starts again.

mod cancellation;
mod document;
mod error;
mod held;
mod reference;
mod request;
#[cfg(test)]
mod tests;

pub use document::{Acquisition, Holder, Lease};
pub use error::{NamedLockError, RunError};
pub use held::{Acquired, HeldLease, LeaseLoss, Reclaimed, Renewal, Returned};
use reference::Retention;
pub use reference::{Freeing, LeaseRef};
pub(crate) use request::LeaseRequest;

use crate::base::{RefName, RunId};
use crate::model::key::Key;
use crate::protocols::remote::Remote;
use crate::protocols::stored::StoreError;

/// Where the leases and the records of runs are kept.
#[derive(Clone, Copy)]
pub struct StateStore<'a> {
    /// Its refs.
    pub remote: Remote<'a>,
    /// What the names of all of them start with. It ends in `/`.
    pub prefix: &'a str,
}

impl<'a> StateStore<'a> {
    const LOCKS: &'static str = "locks/";
    pub(crate) const LEASES: &'static str = "leases/";

    /// The named lock `key`.
    pub fn lock(self, key: &Key) -> LeaseRef<'a> {
        let name = self.name(Self::LOCKS, &key.segment());
        LeaseRef { remote: self.remote, name, key: key.to_string(), retention: Retention::Keep }
    }

    /// The lease that shows `run` to be alive.
    pub fn lease_of(self, run: &RunId) -> LeaseRef<'a> {
        let key = Key::join(["dispat-run", run.as_str()]);
        let name = self.name(Self::LEASES, &key.segment());
        LeaseRef { remote: self.remote, name, key: key.to_string(), retention: Retention::Delete }
    }

    /// Every named lock that has ever been taken.
    pub async fn locks(self) -> Result<Vec<Result<Lease, StoreError>>, StoreError> {
        let all = self.remote.read_all(&[self.name(Self::LOCKS, "").as_str()]).await?;
        Ok(all.iter().map(|(name, entry)| Lease::parse(name, &entry.document)).collect())
    }

    /// Frees every named lock that `run` holds, and gives their keys.
    pub(crate) async fn free_locks_of(self, run: &RunId) -> Result<Vec<Key>, StoreError> {
        let mut freed = Vec::new();
        for lease in self.locks().await?.into_iter().flatten() {
            if lease.acquisition.is_some_and(|acquisition| acquisition.holder.run_id == *run)
                && let Ok(key) = Key::literal(&lease.key)
                && self.lock(&key).free_from(run).await? == Freeing::Freed
            {
                freed.push(key);
            }
        }
        Ok(freed)
    }

    pub(crate) fn name(self, folder: &str, segment: &str) -> RefName {
        RefName::new(format!("{}{folder}{segment}", self.prefix))
    }
}
