//! Taking up what others have pushed.

use async_trait::async_trait;

use super::ShellError;
use crate::base::{BranchName, ObjectId, RefName};
use crate::model::workspace::Repository;

/// The commits of a repository's remote, and what can be made of them here.
#[async_trait]
pub trait Upstream: Send + Sync {
    /// Downloads the history of the remote's `refs`. A tag among them is created here too, and none
    /// is moved. No branch changes.
    async fn fetch(&self, repository: &Repository, refs: &[RefName]) -> Result<(), ShellError>;

    /// The branch that the remote's `HEAD` names, if it names one.
    async fn default_branch(
        &self,
        repository: &Repository,
    ) -> Result<Option<BranchName>, ShellError>;

    /// Where the remote is, the same for each way of spelling it: `github.com/acme/shop`, or a path.
    async fn remote_identity(&self, repository: &Repository) -> Result<String, ShellError>;

    /// Whether a push to the remote is known to log in with `token`. Nothing is sent.
    async fn pushes_with(&self, repository: &Repository, token: &str) -> Result<bool, ShellError>;

    /// The commits that `tip` reaches and `base` does not, up to `limit` of them.
    async fn commits_between(
        &self,
        repository: &Repository,
        (base, tip): (ObjectId, ObjectId),
        limit: usize,
    ) -> Result<Vec<Newer>, ShellError>;

    /// Makes a commit that merges `parents`, and leaves the branches, the index and the files alone.
    async fn merge(
        &self,
        repository: &Repository,
        parents: [ObjectId; 2],
        message: &str,
    ) -> Result<Merged, ShellError>;

    /// Moves `HEAD` and the files forward to `commit`, unless a tracked file has been changed. Says
    /// whether it has.
    async fn fast_forward(
        &self,
        repository: &Repository,
        commit: ObjectId,
    ) -> Result<bool, ShellError>;
}

/// A commit that one history has and another lacks.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Newer {
    /// Its hash.
    pub id: ObjectId,
    /// Its parents, the first one first.
    pub parents: Vec<ObjectId>,
    /// Its message, without the last line end.
    pub message: String,
}

/// What came of a merge.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub enum Merged {
    /// This commit.
    Commit(ObjectId),
    /// Nothing, because both sides have changed these files.
    Conflict(Vec<String>),
}
