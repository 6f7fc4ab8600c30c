//! Structured text with the position of every value, so that an edit changes nothing but its target.
//!
//! Every JSON, YAML and TOML file of a user is parsed here, the configuration too.
//!
//! The parsers only read. A write splices bytes into the text that they read, and is never a
//! document printed anew.

mod format;
mod hints;
pub(crate) mod json;
pub(crate) mod lines;
mod scalar;
mod span;
#[cfg(test)]
mod tests;
pub(crate) mod toml;
mod tree;
pub(crate) mod xml;
pub(crate) mod yaml;

use std::fmt::Display;

use super::text::{DecodeError, line_at};
pub use format::Format;
pub(crate) use scalar::{Scalar, double_quoted};
pub(crate) use span::{Quoting, ValueSpan, fill};
pub(crate) use tree::{Layout, MAX_DEPTH, Member, Node, TOO_DEEP, Value};

pub(crate) type Result<T, E = FileError> = std::result::Result<T, E>;

/// A file cannot be read, or cannot take an edit. The text says which and why.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FileError {
    message: String,
    /// The line that the message names, if a parser gave one.
    line: Option<usize>,
}

impl FileError {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), line: None }
    }

    /// An error at byte `offset` of `text`. The line is never quoted, since it could hold a secret.
    pub(crate) fn at(text: &str, offset: usize, message: impl Display) -> Self {
        let line = line_at(text, offset);
        Self { message: format!("line {line}: {message}"), line: Some(line) }
    }

    /// This error with the name of its `file` in front.
    pub(crate) fn of(self, file: impl Display) -> Self {
        Self { message: format!("{file}: {self}"), ..self }
    }
}

impl From<DecodeError> for FileError {
    fn from(error: DecodeError) -> Self {
        Self::new(error)
    }
}
