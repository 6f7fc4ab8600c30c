//! The domain of dispat and the protocols that release it.
//!
//! The crate has ten layers, and each imports only those above it in this table.
//!
//! | Layer | Holds |
//! |---|---|
//! | [`base`] | names, versions, codes and the masking of secrets |
//! | [`model`] | the workspace, its history and the outcome of a release |
//! | [`formats`] | readers of commit messages and manifests |
//! | [`config`] | the configuration, and the discovery of packages |
//! | [`planning`] | versions, selections and notes |
//! | [`ports`] | the four traits that reach the world, and their [`contract`] suites |
//! | [`protocols`] | leases, the release lock, the ledger and the mailbox |
//! | [`runtime`] | a run's context, events, record and scripts |
//! | [`services`] | records, manifest edits, forges, webhooks, the pool and the worker |
//! | [`commands`] | release, sweep, steps, recovery and setup |
//!
//! The first five turn values into values. The rest reach the world through the ports alone, which
//! is what lets a simulator run them unchanged.
//!
//! The public API is [`ports`], [`contract`] and the types of [`base`]. The other layers are open to
//! dispat's own crates, and change in any release. The feature `internal-docs` documents them.

pub mod base;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod commands;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod config;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod formats;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod model;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod planning;
pub mod ports;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod protocols;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod runtime;
#[cfg_attr(not(feature = "internal-docs"), doc(hidden))]
pub mod services;
#[cfg(test)]
mod testing;

pub use ports::contract;
