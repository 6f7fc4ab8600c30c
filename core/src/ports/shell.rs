//! This machine: the users' commands, and the steps that dispat performs itself.

mod changes;
mod checkout;
mod commands;
mod error;
mod http;
mod local_locks;
mod proposals;
mod records;
mod state_dir;
mod submodules;
mod transfers;
mod upstream;
mod worktree;

pub use changes::*;
pub use checkout::*;
pub use commands::*;
pub use error::*;
pub use http::*;
pub use local_locks::*;
pub use proposals::*;
pub use records::*;
pub use state_dir::*;
pub use submodules::*;
pub use transfers::*;
pub use upstream::*;
pub use worktree::*;

/// Every group of steps that a run on one machine takes. Only a command has them all; a service asks
/// for the group that it uses. Those of a pool come apart: [`Sources`], [`Outputs`] and [`WorkerStateDir`].
pub trait Shell: Commands + Git + Editing + Submodules + LocalLocks + Http {}

impl<T: Commands + Git + Editing + Submodules + LocalLocks + Http> Shell for T {}

/// The steps that read a repository and make its records.
pub trait Git: Checkout + Changes + Proposals + Records + Upstream {}

impl<T: Checkout + Changes + Proposals + Records + Upstream> Git for T {}

/// The steps that edit files, and remember that dispat has edited them.
pub trait Editing: Worktree + Changes {}

impl<T: Worktree + Changes> Editing for T {}
