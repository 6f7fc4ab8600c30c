//! The users' scripts: what they are told, how they are run and what they hand back.

mod directive;
mod executor;
mod exports;
mod listing;
mod runner;

pub use directive::Directive;
pub use executor::NOT_INHERITED;
pub(crate) use executor::{Executor, OnFailure, Script, ScriptError};
pub(crate) use exports::{Exports, FORGE_DIRECTIVE};
pub use listing::describe;
pub(crate) use runner::Runner;
