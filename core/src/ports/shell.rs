//! This machine: the users' commands, and the steps that dispat performs itself.

mod checkout;
mod commands;
mod leases;
mod records;

pub use checkout::*;
pub use commands::*;
pub use leases::*;
pub use records::*;

/// Every group of steps. A caller asks only for the group that it uses.
pub trait Shell: Commands + Checkout + Records + Leases {}

impl<T: Commands + Checkout + Records + Leases> Shell for T {}

/// A step on this machine failed. The text says what was tried and why it failed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{0}")]
pub struct ShellError(pub String);
