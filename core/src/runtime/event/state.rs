//! What happens to the state that outlives a run.

use crate::base::{RemoteName, RunId};
use crate::model::key::Key;
use crate::protocols::lease::{Holder, LeaseLoss, NamedLockError};
use crate::protocols::ledger::{Entry, RegistryAnswer, UnsettledReason};
use crate::protocols::stored::StoreError;

/// The course of a run's lease, its record and its named locks.
#[derive(Debug, Clone, Copy)]
pub enum RunEvent<'a> {
    /// The run has its lease in this store.
    Begun(&'a RunId, &'a RemoteName),
    /// This store refuses the lease, in these words, so the run is kept on this machine.
    KeptHere(&'a RemoteName, &'a str),
    /// The store could not be used, so the run has no record.
    Unrecorded(&'a StoreError),
    /// A write of the record has failed.
    NotRecorded(&'a StoreError),
    /// A renewal of this lease or lock has failed, and will be tried again.
    NotRenewed(&'a str, &'a StoreError),
    /// This lease or lock is left to lapse.
    NotReturned(&'a str, &'a StoreError),
    /// A renewal of the run's lease was refused, and the run winds down.
    Stopped(&'a LeaseLoss),
    /// Somebody has this lock, and the run waits for it.
    Waiting(&'a Key, &'a Holder),
    /// The run has this lock, with this fencing number.
    Locked(&'a Key, u64),
    /// The run has lost a lock.
    LockLost(&'a NamedLockError),
    /// The run has returned this lock.
    Unlocked(&'a Key),
}

/// The course of the publication ledger.
#[derive(Debug, Clone, Copy)]
pub enum LedgerEvent<'a> {
    /// This remote has the ledger of this sequence number.
    Written(&'a RemoteName, u64),
    /// The ledger of this remote lacks the end of a publication.
    NotWritten(&'a RemoteName, &'a StoreError),
    /// `verifyPublish` was asked about this version.
    Verified(&'a str, RegistryAnswer),
    /// An earlier run has published this, and this one records it.
    Settled(&'a Entry),
    /// An earlier run may have published this, and nothing can tell.
    PublishedAgain(&'a Entry),
    /// An earlier run's publish command has failed, and this run tries the same files again.
    Retried(&'a Entry),
    /// The publish command of this has failed, and the registry has the version all the same.
    Adopted(&'a Entry),
    /// This stays in the ledger, for a later run or a person to settle.
    Unsettled(&'a Entry, &'a UnsettledReason),
}
