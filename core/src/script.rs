//! The users' scripts: what they are told, how they are run and what they hand back.

mod variables;

pub use variables::{Variables, release_variables};
