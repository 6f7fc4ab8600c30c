//! The edges between packages.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PackageId;

/// An edge from a consumer to a provider.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dependency {
    /// The package depended on.
    pub provider: PackageId,
    /// How it is depended on.
    pub kind: DependencyKind,
}

/// The kinds of edge. All of them order a release; the parser's options say which carry bumps.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum DependencyKind {
    /// `dependencies`
    #[default]
    #[serde(rename(deserialize = "dependencies"))]
    Runtime,
    /// `devDependencies`
    #[serde(rename(deserialize = "devDependencies"))]
    Dev,
    /// `peerDependencies`
    #[serde(rename(deserialize = "peerDependencies"))]
    Peer,
    /// `optionalDependencies`
    #[serde(rename(deserialize = "optionalDependencies"))]
    Optional,
}

impl DependencyKind {
    /// All kinds, by how much a consumer needs the provider.
    pub(crate) const STRONGEST_FIRST: [Self; 4] =
        [Self::Runtime, Self::Peer, Self::Optional, Self::Dev];

    /// Every kind, in the order of listings.
    pub const ALL: [Self; 4] = [Self::Runtime, Self::Dev, Self::Peer, Self::Optional];

    /// The kind that `word` names.
    pub fn parse(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == word)
    }

    /// Its name in configurations, which is npm's.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Runtime => "dependencies",
            Self::Dev => "devDependencies",
            Self::Peer => "peerDependencies",
            Self::Optional => "optionalDependencies",
        }
    }
}

impl fmt::Display for DependencyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
