//! Reading and making commits that are not checked out.

use async_trait::async_trait;

use super::ShellError;
use crate::base::{BranchName, ObjectId, RepoPath};
use crate::model::workspace::Repository;
use crate::ports::WriteOutcome;

/// The steps behind a release that is reviewed as a pull request. None of them touches `HEAD`, the index
/// or the work tree. Paths start from the root of the repository.
#[async_trait]
pub trait Proposals: Send + Sync {
    /// Every file, link and submodule of `commit`, in an order that depends on nothing else.
    async fn files_at(
        &self,
        repository: &Repository,
        commit: ObjectId,
    ) -> Result<Vec<CommittedFile>, ShellError>;

    /// What `commit` has in each of `files`, as git stores it. A file of over `limit` bytes is an error.
    async fn read_at(
        &self,
        repository: &Repository,
        commit: ObjectId,
        files: &[RepoPath],
        limit: usize,
    ) -> Result<Vec<Option<Vec<u8>>>, ShellError>;

    /// The newest commit on the line of first parents from `tip` that differs in `folder` from its
    /// first parent, and that parent.
    async fn last_change(
        &self,
        repository: &Repository,
        tip: ObjectId,
        folder: &RepoPath,
    ) -> Result<Option<(ObjectId, Option<ObjectId>)>, ShellError>;

    /// Makes a commit that no ref names. It is signed if the user's commits are, and runs no hook.
    async fn commit_aside(
        &self,
        repository: &Repository,
        commit: &NewCommit,
    ) -> Result<ObjectId, ShellError>;

    /// Moves a branch of the remote to another commit, or deletes it, unless somebody else has moved it.
    async fn replace_branch(&self, repository: &Repository, update: &BranchMove) -> WriteOutcome;
}

/// A file of a commit.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CommittedFile {
    /// Its path.
    pub path: RepoPath,
    /// Names its mode and its content.
    pub version: String,
}

/// A commit to make.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct NewCommit {
    /// Its one parent.
    pub parent: ObjectId,
    /// The commit whose files it has, but for `files`.
    pub like: ObjectId,
    /// The files that it has otherwise.
    pub files: Vec<(RepoPath, NewContent)>,
    /// Its message.
    pub message: String,
}

/// What a [`NewCommit`] has at a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum NewContent {
    /// What the work tree has there, which may be nothing.
    WorkTree,
    /// These bytes, which pass no filter.
    Stored(Vec<u8>),
    /// Nothing.
    Removed,
}

/// A change of a branch on the remote. It need not be a fast-forward.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct BranchMove {
    /// The branch.
    pub branch: BranchName,
    /// The commit that it must be on. `None` asks that it be absent.
    pub expected: Option<ObjectId>,
    /// The commit that it goes to. `None` deletes it.
    pub new: Option<ObjectId>,
}
