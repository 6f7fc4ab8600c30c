//! Looking at a local repository, and undoing what a failed package left in it.

use async_trait::async_trait;

use super::ShellError;
use crate::base::{BranchName, ObjectId, RepoPath, TagName};
use crate::model::workspace::Repository;

/// The local repository. None of these steps touches the network.
#[async_trait]
pub trait Checkout: Send + Sync {
    /// Checks that git is installed and that the root is the top of a work tree, without running git.
    async fn check_prerequisites(&self, repository: &Repository) -> Result<(), ShellError>;

    /// What is checked out.
    async fn head(&self, repository: &Repository) -> Result<Head, ShellError>;

    /// The commit that `revision` names, if it names one. The text is never taken for an option.
    async fn resolve(
        &self,
        repository: &Repository,
        revision: &str,
    ) -> Result<Option<ObjectId>, ShellError>;

    /// Every tag, by name. A failure is never reported as an empty list.
    async fn tags(&self, repository: &Repository) -> Result<Vec<LocalTag>, ShellError>;

    /// For each of `commits`, whether it is `HEAD` or an ancestor. One that is not here is neither.
    async fn head_reaches(
        &self,
        repository: &Repository,
        commits: &[ObjectId],
    ) -> Result<Vec<bool>, ShellError>;

    /// For each of `commits`, whether `HEAD` is one of its ancestors. One that is not here has none.
    async fn follow_head(
        &self,
        repository: &Repository,
        commits: &[ObjectId],
    ) -> Result<Vec<bool>, ShellError>;

    /// The files that differ between two commits.
    async fn changed_files(
        &self,
        repository: &Repository,
        old: ObjectId,
        new: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError>;

    /// Remembers the files of `folder` that git does not ignore, edits and untracked ones included.
    /// The folders in `except` lie inside it and belong to others.
    async fn snapshot(
        &self,
        repository: &Repository,
        folder: &RepoPath,
        except: &[RepoPath],
    ) -> Result<Snapshot, ShellError>;

    /// Puts back the files that `snapshot` remembers, and removes those made since. The index,
    /// ignored files and everything outside the folder stay as they are. So do the paths in its
    /// `except`, to which the caller may have added.
    async fn revert(&self, repository: &Repository, snapshot: &Snapshot) -> Result<(), ShellError>;
}

/// What a repository has checked out.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Head {
    /// The commit, unless there is none yet.
    pub commit: Option<ObjectId>,
    /// The branch, unless `HEAD` is detached.
    pub branch: Option<BranchName>,
}

/// A tag in the local repository.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LocalTag {
    /// Its name.
    pub name: TagName,
    /// What it points at, through any tag objects.
    pub target: ObjectId,
}

/// A folder as it was at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Snapshot {
    /// The folder.
    pub folder: RepoPath,
    /// The folders and files inside it that are left alone.
    pub except: Vec<RepoPath>,
    /// Names its content.
    pub content: ObjectId,
}
