//! The files and links of a set of outputs.

use serde::{Deserialize, Serialize};

use crate::base::Digest;

/// One entry of a manifest.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct File {
    /// Where it goes, separated by `/`.
    pub path: String,
    /// What it is.
    #[serde(rename = "type")]
    pub kind: EntryKind,
    /// Whether it can be run. A link cannot.
    pub mode: Mode,
    /// The length of its content, which for a link is its target.
    pub size: u64,
    /// The hash of that content.
    pub sha256: Digest,
    /// Where a link leads.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub target: String,
}

/// One entry of a tree, as it is known without reading its content.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Listed {
    /// Where it is, separated by `/`.
    pub path: String,
    /// What it is.
    pub kind: EntryKind,
    /// Whether it can be run. A link cannot.
    pub mode: Mode,
    /// The length of its content.
    pub size: u64,
}

/// What an entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A symbolic link.
    Symlink,
    /// Anything else, which is refused.
    #[serde(other)]
    Other,
}

/// The permissions of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    /// It is data.
    #[serde(rename = "0644")]
    Plain,
    /// It can be run.
    #[serde(rename = "0755")]
    Executable,
    /// Anything else, which is refused.
    #[serde(other)]
    Other,
}
