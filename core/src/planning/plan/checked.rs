//! What `dispat check` finds out about a message.

use super::Diagnostic;
use crate::base::{Bump, Channel, PackageName, Version};
use crate::model::history::CommitIndex;

/// The messages to check.
#[derive(Debug, Clone, Copy)]
pub struct CheckRequest<'a> {
    /// Their commits. The history must have no tag on these.
    pub commits: &'a [CommitIndex],
    /// Whether they come from a `commit-msg` hook, where git's own messages must pass.
    pub is_for_hook: bool,
    /// Whether earlier commits and their tags may be missing from the history.
    pub is_shallow: bool,
}

/// One message, with what it adds to the next release.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckedMessage {
    /// Its commit.
    pub commit: CommitIndex,
    /// What it releases.
    pub effect: Effect,
    /// What is wrong with it.
    pub diagnostics: Vec<Diagnostic>,
}

impl CheckedMessage {
    /// Whether it has no error. It may have warnings.
    pub fn is_valid(&self) -> bool {
        !self.diagnostics.iter().any(|found| found.code.is_error())
    }
}

/// What a message does to the next release.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// It calls for a release of these packages, providers first. There is at least one.
    Releases(Vec<CheckedRelease>),
    /// It calls for no release.
    Nothing(NoRelease),
}

/// A package that a message calls for a release of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckedRelease {
    /// The package.
    pub package: PackageName,
    /// How far the message raises its version. One that only pins it or moves it does not.
    pub bump: Bump,
    /// How the message reaches the package.
    pub reach: Reach,
    /// The channel of the release.
    pub channel: Channel,
    /// The version, if the message pins one.
    pub pinned: Option<Version>,
    /// Whether `Release-As: none` keeps the package back for now.
    pub is_held: bool,
}

/// How a message reaches a package.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    /// By its scope or its files.
    Direct,
    /// From these providers.
    Propagated(Vec<PackageName>),
    /// Through another member of its versioning group.
    Group,
}

/// Why a message releases nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoRelease {
    /// Its errors keep it from counting.
    Invalid,
    /// Its type, which is this one, has no bump.
    NoBump(String),
    /// Neither its scope nor its files give it a package.
    NoPackage,
    /// It is about these packages, which never have a release.
    NeverReleased(Vec<PackageName>),
    /// It holds, cancels or corrects, and is no change itself.
    Steers,
    /// It reverts work that is not released yet.
    Reverts,
    /// A later commit reverts, corrects or cancels it.
    TakenBack,
    /// In a fleet, its packages have released it.
    Released,
    /// It is a merge without a conventional title.
    Merge,
    /// It is to be folded into an earlier commit.
    Fixup,
    /// dispat has made the commit.
    OwnCommit,
    /// It corrects a commit that a shallow clone does not have.
    TargetMissing,
}
