//! The edges between packages.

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
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all(deserialize = "camelCase"))]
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
}
