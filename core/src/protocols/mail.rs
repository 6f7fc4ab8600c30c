//! The conversation between an orchestrator and a worker.
//!
//! One branch carries one attempt of one task, as a chain of signed messages. Each is added by a
//! compare-and-swap, so of two that race for the same place exactly one is ever part of the chain.
//! That is all the agreement there is: a `cancel` that lands fences whatever it overtook.
//!
//! A `commit` here is the digest that the mailbox has given a message, whatever it is stored in.
//!
//! ```text
//! assignment - claim - [ready - go] - result      a beat may follow claim, go or beat
//!      \_________\________\______\___ cancel - ack
//! ```

mod assignment;
pub(crate) mod branch;
mod chain;
mod client;
mod exchange;
mod message;
mod report;
mod secret;
pub(crate) mod transfer;

pub use assignment::{
    AssignedPackage, Assignment, Export, Input, Permits, SourceSnapshot, StageCommands,
};
pub(crate) use chain::{Chain, ChainEntry};
pub(crate) use client::{MailboxClient, MailboxError};
pub(crate) use exchange::Exchange;
pub use message::{Body, Header, Message, PROTOCOL, Rejected, Work};
pub use report::{Ack, Capabilities, Ended, Machine, Phase, Report, ReportedFailure};
pub use secret::Secret;
