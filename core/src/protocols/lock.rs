//! The release lock: one tag on the remote, which exists while a run may publish.
//!
//! - It is only ever created where there is none, and deleted under a lease on the deleter's own
//!   object. No run can remove or replace another's, but by a takeover that the user has allowed.
//! - A write that reports a failure may have landed, so it is read back before it is believed.
//! - It never expires. A slow holder cannot be told from a dead one, so a person decides.
//! - Publishing takes an `Authorization`, and only a fresh read of the lock makes one.

mod authorization;
mod claim;
mod error;
mod holder;
mod operator;
mod set;
pub(crate) mod takeover;

use std::sync::LazyLock;

pub(crate) use authorization::{Authorization, Commands, PublishProgress, Publisher};
pub use error::{Attempt, LockError, LockErrorKind};
pub use holder::{Holder, Owner};
pub(crate) use operator::delete;
pub use operator::{BreakError, Broken, break_locks, inspect};
pub(crate) use set::Locks;
pub use set::{Bypass, Event};

use crate::base::{LOCK_TAG, RefName, TagName};

/// The ref of the lock.
pub fn lock_ref() -> RefName {
    static LOCK: LazyLock<RefName> = LazyLock::new(|| TagName::new(LOCK_TAG).to_ref());
    LOCK.clone()
}

#[cfg(test)]
mod tests;
