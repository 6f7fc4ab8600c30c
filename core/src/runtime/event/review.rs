//! What is reported about proposals, and about what a release makes of them.

use crate::base::{BranchName, ObjectId, PackageName, RepoPath, Version};

/// One finding about a proposal.
#[derive(Debug, Clone, Copy)]
pub enum ReviewEvent<'a> {
    /// These packages are due, and no merged proposal names them.
    NotProposed(&'a [PackageName]),
    /// This proposed version of the package is not released.
    Outdated(&'a Version, &'a Outdated),
    /// `HEAD` has a proposal, and is no commit of this branch on the remote.
    NotMerged(&'a BranchName),
    /// This version of the package is merged, and is left to the release.
    AwaitsRelease(&'a Version),
    /// The edits of this changelog are not carried over, and stay in this commit.
    EditsDropped(&'a RepoPath, ObjectId),
}

/// Why a proposed version is not what a release would publish.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Outdated {
    /// Its files differ from those of the proposal.
    #[error("the package's files have changed since it was proposed")]
    Files,
    /// This file lies outside its folder, and its build may read it.
    #[error("{0} has changed since the package was proposed, and its build may read that file")]
    OutsideFile(RepoPath),
    /// What has changed since the proposal cannot be found out.
    #[error("the commit that it was proposed from is not in the recent history of the merge")]
    History,
    /// The plan gives it this version.
    #[error("the commits now call for {0}")]
    Version(Version),
    /// Its notes would differ.
    #[error("the package has other changes to release than were proposed")]
    Changes,
    /// The plan gives it no version.
    #[error("the package is no longer due")]
    NotDue,
    /// The tip of the branch has another record of the package, or none, or has it from another merge.
    #[error("the branch has since reverted this proposal, or merged another in its place")]
    Replaced,
    /// The plan of the branch's tip gives it no version.
    #[error("a later commit holds the package, or takes its changes back")]
    Stopped,
    /// It cannot be released without this package, which is not.
    #[error("it cannot be released without {0}, which no merged proposal has as it is now")]
    WaitsFor(PackageName),
}
