//! Structured text with the position of every value, so that an edit changes nothing but its target.
//!
//! The parsers only read. A write splices bytes into the text that they read, and is never a
//! document printed anew.

pub(crate) mod json;
pub(crate) mod lines;
mod span;
pub(crate) mod toml;
mod tree;
pub(crate) mod xml;
pub(crate) mod yaml;

use std::fmt::Display;

use super::text::{DecodeError, line_at};
pub(crate) use span::{Quoting, ValueSpan, fill};
pub(crate) use tree::{Layout, Member, Node, Value};

pub(crate) type Result<T, E = FileError> = std::result::Result<T, E>;

/// Parses JSON or TOML if the extension of `path` says so, and else YAML.
pub(crate) fn parse_by_extension(path: &str, text: &str) -> Result<Node> {
    match path.rsplit('.').next() {
        Some("json") => json::parse(text),
        Some("toml") => toml::parse(text),
        _ => yaml::parse(text),
    }
}

/// A file cannot be read, or cannot take an edit. The text says which and why.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(String);

impl FileError {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    /// A fault at byte `offset` of `text`. The line is never quoted, since it could hold a secret.
    pub(crate) fn at(text: &str, offset: usize, message: impl Display) -> Self {
        Self(format!("line {}: {message}", line_at(text, offset)))
    }

    /// This fault as one of `file`.
    pub(crate) fn of(self, file: impl Display) -> Self {
        Self(format!("{file}: {self}"))
    }
}

impl From<DecodeError> for FileError {
    fn from(error: DecodeError) -> Self {
        Self::new(error)
    }
}
