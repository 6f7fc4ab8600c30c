//! This machine: the users' commands, and the steps that dispat performs itself.

mod changes;
mod checkout;
mod commands;
mod http;
mod local_locks;
mod records;
mod state_dir;
mod submodules;
mod transfers;
mod upstream;
mod worktree;

pub use changes::*;
pub use checkout::*;
pub use commands::*;
pub use http::*;
pub use local_locks::*;
pub use records::*;
pub use state_dir::*;
pub use submodules::*;
pub use transfers::*;
pub use upstream::*;
pub use worktree::*;

/// The groups of steps that a run on one machine takes. A caller asks only for the group that it
/// uses, so those of a pool come apart: [`Sources`], [`Outputs`] and [`WorkerStateDir`].
pub trait Shell:
    Commands + Checkout + Changes + Records + Upstream + Submodules + LocalLocks + Http + Worktree
{
}

impl<T> Shell for T where
    T: Commands
        + Checkout
        + Changes
        + Records
        + Upstream
        + Submodules
        + LocalLocks
        + Http
        + Worktree
{
}

/// A step on this machine failed. The text says what was tried and why it failed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{0}")]
pub struct ShellError(pub String);
