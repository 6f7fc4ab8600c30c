//! From configuration files to a [`Workspace`](crate::model::workspace::Workspace), in three steps.
//!
//! 1. [`locate()`] finds the root file and reads it, with every `$ref` replaced.
//! 2. [`load`] checks all that the root file decides alone.
//! 3. [`discover()`] finds the repositories (`compose`) and their packages, reads the folders' files
//!    and settles every inherited key.
//!
//! All three formats become one tree (`syntax`, `document`). The keys are the fields of the serde
//! types in `keys`. From those types schemars derives a `shape`, by which `normalize` prepares the
//! tree for serde and `schema` writes the JSON Schema and the manual's tables. A new key is thus one
//! field with a doc comment. Files come in through [`Files`].

mod amend;
mod compose;
mod discover;
mod document;
pub mod env_file;
mod error;

mod files;
mod folder;
mod keys;
mod locate;
pub(crate) mod members;
mod normalize;
mod preset;
mod root;
mod schema;
mod shape;
mod spanned;
mod starter;
mod syntax;

pub use amend::Amended;
pub(crate) use amend::amend;
pub use compose::repositories;
pub use discover::declared::{Declared, discover_declared};
pub(crate) use discover::declared::{Edge, End};
pub use discover::{Discovered, discover};
pub use error::ConfigError;
pub use files::{Entry, Files};
pub use folder::CONFIG_NAMES;
pub use keys::log::{LogFormat, LogLevel};
pub use keys::paths::path_below_root;
pub use keys::records::check_web_address;
pub use locate::{Location, locate};
pub use root::{Overrides, RootConfig, load};
pub use schema::{json_schema, key_tables};
pub use starter::starter;

pub use crate::formats::markup::Format;

#[cfg(test)]
mod tests;
