//! What a release would do, worked out from the workspace and its history alone.

mod outcome;

pub use outcome::*;
