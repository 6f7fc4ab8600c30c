//! What a fleet asks of its repositories besides.

use async_trait::async_trait;

use super::ShellError;
use crate::base::{ObjectId, RepoPath};
use crate::model::workspace::Repository;

/// Pins: the commits that a repository records for its submodules.
#[async_trait]
pub trait Submodules: Send + Sync {
    /// What `commit` pins at `path`, if it has a submodule there.
    async fn pin(
        &self,
        repository: &Repository,
        commit: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>, ShellError>;

    /// Commits `pins` and nothing else, whatever is checked out at their paths. It gives the commit,
    /// and makes none if `HEAD` has them all.
    async fn commit_pins(
        &self,
        repository: &Repository,
        pins: &[(RepoPath, ObjectId)],
        message: &str,
    ) -> Result<Option<ObjectId>, ShellError>;

    /// The files below `paths` that differ from `HEAD`, new ones too unless git ignores them.
    /// Submodules are not looked at.
    async fn local_changes(
        &self,
        repository: &Repository,
        paths: &[RepoPath],
    ) -> Result<Vec<RepoPath>, ShellError>;
}
