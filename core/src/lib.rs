//! The domain of dispat and the protocols that release it.
//!
//! The crate has two layers. The pure one turns values into values: a configuration into a
//! [`workspace`], a workspace and its history into a [`plan`]. The protocols reach the world through
//! the four [`ports`] alone, which is what lets a simulator run them unchanged.

mod backoff;
mod checkpoint;
pub mod code;
pub mod commit;
pub mod compute;
pub mod condition;
pub mod config;
pub mod context;
pub mod contract;
pub mod detect;
pub mod digest;
pub mod duration;
pub mod environment;
pub mod event;
pub mod forge;
pub mod glob;
pub mod history;
pub mod interrupt;
pub mod key;
pub mod lease;
pub mod ledger;
pub mod lock;
pub mod mail;
pub mod manifest;
mod markup;
pub mod mask;
pub mod name;
pub mod notes;
pub mod object_id;
pub mod outcome;
pub mod outputs;
mod owners;
pub mod panic;
pub mod plan;
pub mod plan_digest;
pub mod pool;
pub mod ports;
pub mod quote;
pub mod reconcile;
mod records;
pub mod recover;
pub mod refusal;
pub mod release;
pub mod remote;
pub mod runs;
mod schedule;
pub mod script;
pub mod selection;
pub mod step;
pub mod stored;
pub mod suggest;
pub mod sweep;
pub mod tag_format;
#[cfg(test)]
mod testing;
pub mod trail;
pub mod turns;
pub mod variables;
pub mod verdict;
mod verify;
pub mod version;
mod watched;
pub mod webhook;
pub mod worker;
pub mod workspace;
