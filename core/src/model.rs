//! What a release is about: the workspace and its packages, their history, and what becomes of them.

pub(crate) mod checkpoint;
pub mod condition;
pub mod history;
pub mod key;
pub mod outcome;
pub mod outputs;
pub mod proposal;
pub mod tag_format;
pub mod workspace;
