//! What every command runs with: its context, its events, its record and the users' scripts.

pub mod context;
pub mod event;
pub(crate) mod owners;
pub mod refusal;
pub mod runs;
pub mod script;
pub mod turns;
