//! What happens to manifests and to the files of replace rules.

use crate::base::{PackageName, Version};
use crate::formats::manifest::{FileError, Written};

/// Something was found in a package's files, or written to them. Paths are relative to the package
/// unless a variant says otherwise.
#[derive(Debug, Clone, Copy)]
pub enum ManifestEvent<'a> {
    /// A file is passed over, because of this.
    Unreadable(&'a FileError),
    /// Several packages answer to this name, so it stands for none.
    Ambiguous(&'a str),
    /// A manifest has been rewritten.
    Reconciled {
        /// Its path.
        manifest: &'a str,
        /// How many ranges changed.
        ranges: usize,
        /// Whether the own version changed.
        version_written: bool,
    },
    /// Replace rules have changed this file in this many places.
    Replaced(&'a str, usize),
    /// The version that was overwritten is neither the previous nor the new one.
    Drifted {
        /// The path of its manifest.
        manifest: &'a str,
        /// What that said.
        found: &'a str,
        /// What the tags say.
        baseline: &'a Version,
    },
    /// A reference has moved to a provider that is not being released.
    CaughtUp(Moved<'a>),
    /// A stable release now refers to a prerelease.
    OntoPrerelease(Moved<'a>),
    /// A range has moved to a provider that the configuration does not order before the package.
    Unordered(Moved<'a>),
    /// The files that these globs select hold neither side of the rule that looks for this text.
    IdleRule(&'a [String], &'a str),
    /// Nothing has changed that a lock file would have to follow.
    LocksInSync,
    /// A sweep has made these edits to this manifest, relative to the root.
    Edited(&'a str, &'a Written),
    /// A sweep leaves the package's `package.json` without links.
    NpmNotLinked,
    /// The manifests of the package state these versions, so none is taken for its first.
    Disagreement(&'a [String]),
}

/// A reference to a provider that has been given another version.
#[derive(Debug, Clone, Copy)]
pub struct Moved<'a> {
    /// The provider.
    pub provider: &'a PackageName,
    /// The version.
    pub version: &'a Version,
    /// The path of the manifest, and `old -> new`. A replace rule has neither.
    pub range: Option<(&'a str, &'a str)>,
}
