//! The users' scripts: what they are told, how they are run and what they hand back.

mod directive;
mod executor;
mod exports;
mod listing;
mod runner;
mod standalone;

pub use directive::Directive;
pub use executor::NOT_INHERITED;
pub(crate) use executor::{Executor, OnFailure, Script, ScriptError};
pub(crate) use exports::{Exports, FORGE_DIRECTIVE};
pub(crate) use runner::Runner;
pub use standalone::describe;
