//! The protocols over remote state: leases, the release lock, the ledger and the mailbox.
//!
//! Each takes only the ports that it uses, and reports to a listener of its own.

pub(crate) mod backoff;
pub mod lease;
pub mod ledger;
pub mod lock;
pub mod mail;
pub mod remote;
pub mod stored;
