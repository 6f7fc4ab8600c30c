//! Readers of the text that users write: commit messages, manifests and the markup below them.

pub mod commit;
pub mod manifest;
pub(crate) mod markup;
pub(crate) mod range;
pub mod text;
