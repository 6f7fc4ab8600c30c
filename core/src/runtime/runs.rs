//! Runs as others see them: a lease that shows one to be alive, a record of what it has done, and the
//! named locks that it takes.
//!
//! - The lease is taken before the record says `running`, and returned after it says otherwise. So a
//!   `running` record without a live lease is that of a dead run.
//! - A run whose lease is refused or cancelled stops as it does on a signal.
//! - The record is for people and for resuming. Nothing waits for a write of it that has failed.

mod exclusive;
mod guard;
mod operator;
mod record;
mod resume;
mod run;
mod stores;
#[cfg(test)]
mod tests;

pub use exclusive::{Exclusive, Interference};
pub use guard::{Guard, LockRequest};
pub use operator::{Cancelled, RunInfo, Unmatched, cancel, find, list, pick};
pub use record::{Job, Record, RunStatus, SweepJob, TaskRecord};
pub use resume::{ResumeError, Resumption};
pub(crate) use run::Run;
pub use stores::RunStores;
pub(crate) use stores::Visibility;
