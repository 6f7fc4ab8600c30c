//! The users' scripts: what they are told, how they are run and what they hand back.

mod exports;
mod listing;
mod runner;
mod variables;

pub(crate) use exports::Exports;
pub(crate) use runner::{OnFailure, Runner, Script, ScriptError};
pub use variables::{Variables, release_variables};
