//! This machine: the users' commands, and the steps that dispat performs itself.

mod changes;
mod checkout;
mod commands;
mod http;
mod leases;
mod records;
mod submodules;
mod transfers;
mod upstream;
mod workbench;
mod worktree;

pub use changes::*;
pub use checkout::*;
pub use commands::*;
pub use http::*;
pub use leases::*;
pub use records::*;
pub use submodules::*;
pub use transfers::*;
pub use upstream::*;
pub use workbench::*;
pub use worktree::*;

/// The groups of steps that a run on one machine takes. A caller asks only for the group that it
/// uses, so those of a pool come apart: [`Sources`], [`Outputs`] and [`Workbench`].
pub trait Shell:
    Commands + Checkout + Changes + Records + Upstream + Submodules + Leases + Http + Worktree
{
}

impl<T> Shell for T where
    T: Commands + Checkout + Changes + Records + Upstream + Submodules + Leases + Http + Worktree
{
}

/// A step on this machine failed. The text says what was tried and why it failed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{0}")]
pub struct ShellError(pub String);
