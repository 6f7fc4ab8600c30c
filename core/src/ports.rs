//! The four ways in which the protocols reach the world.
//!
//! One call is one operation: an adapter neither retries nor reads back. Deadlines are the caller's
//! too. It drops the future of a call that takes too long, and the adapter must then stop the work.
//! A write that was dropped may still have landed, or land later.

mod clock;
pub mod contract;
mod mailbox;
mod remote_refs;
mod shell;

pub use clock::*;
pub use mailbox::*;
pub use remote_refs::*;
pub use shell::*;
