//! Moving files between folders and the node's store, which its mailboxes send from and fetch into.

use std::path::Path;

use async_trait::async_trait;

use super::{ShellError, Withheld};
use crate::base::{ObjectId, RepoPath};
use crate::model::outputs::{File, InvalidOutputs, Listed, Verified};
use crate::model::workspace::{Limits, Repository};

/// What every node of a pool does with outputs.
///
/// Bytes are taken as they are, without git's filters or line-end conversion, and they stream: memory
/// grows with neither a file nor a set.
#[async_trait]
pub trait Outputs: Send + Sync {
    /// Stores what is at `roots` below `dir`, ignored files too, without following any link. A root
    /// may be a file or a folder, and an absent one is noted. It stops as soon as a limit is passed.
    ///
    /// It fails if a file is an environment file of the node, or has had one of its secrets added.
    async fn capture(
        &self,
        dir: &Path,
        roots: &[String],
        limits: &Limits,
    ) -> Result<Captured, TransferError>;

    /// The files and links of a `tree` in the store. Anybody may have made it, so it stops as soon
    /// as a limit is passed.
    async fn list(&self, tree: ObjectId, limits: &Limits) -> Result<Vec<Listed>, TransferError>;

    /// Writes `set` below `dir`, checking each file's digest on the way. Nothing is written through a
    /// link, and after a failure `dir` is as it was.
    async fn install(&self, dir: &Path, set: &Verified, how: Install) -> Result<(), TransferError>;
}

/// What an orchestrator does with its checkout. The index, `HEAD` and all refs stay as they are.
#[async_trait]
pub trait Sources: Send + Sync {
    /// Stores the work tree as a commit: the tracked files with their edits and deletions, and the
    /// `untracked` files that are named. If that is the tree of `after.previous`, it gives that commit.
    ///
    /// It has the content of files under Git LFS, and the tracked files of the submodules that are checked
    /// out, unless those are repositories of the fleet.
    ///
    /// The node's environment files are left out. A file to which one of its secrets has been added
    /// is stored as `HEAD` has it, and so are those that are `kept_back`.
    async fn capture_state(
        &self,
        repository: &Repository,
        untracked: &[RepoPath],
        kept_back: &[RepoPath],
        after: Lineage,
    ) -> Result<CapturedState, ShellError>;

    /// The files that commits have changed between `planned` and `head`, less those that `head` has
    /// as `state` had them.
    async fn changed_behind(
        &self,
        repository: &Repository,
        state: ObjectId,
        planned: ObjectId,
        head: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError>;
}

/// What a captured state descends from. With neither, it has no parent and costs one tree to send.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Lineage {
    /// The last state of this run.
    pub previous: Option<ObjectId>,
    /// A commit of the repository whose history and tags go with the state.
    pub history: Option<ObjectId>,
}

/// A work tree that has been put into the store.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CapturedState {
    /// The commit that holds it.
    pub commit: ObjectId,
    /// The files that it does not have as the work tree does.
    pub withheld: Vec<Withheld>,
    /// The files that it has only as a filter of git's has stored them, such as encrypted ones.
    pub filtered: Vec<RepoPath>,
}

/// Files that have been put into the store.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Captured {
    /// The digest of the tree that holds them, by which any mailbox can send them.
    pub tree: ObjectId,
    /// The files and links, in any order.
    pub entries: Vec<File>,
    /// Whether a root did not exist.
    pub lacks_root: bool,
}

/// What becomes of the files that are already at a root.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Install {
    /// They go: each root is replaced whole. One without entries becomes an empty folder.
    Replace,
    /// They stay, unless the set has a file of the same path.
    Merge,
}

/// Why files were not moved.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum TransferError {
    /// The set breaks a rule.
    #[error(transparent)]
    Refused(#[from] InvalidOutputs),
    /// This path of a set that this machine has made breaks a rule.
    #[error("{0}: {1:?}")]
    RefusedPath(InvalidOutputs, Box<str>),
    /// This machine could not do it.
    #[error(transparent)]
    Failed(#[from] ShellError),
}

impl TransferError {
    /// The rule that is broken, if one is.
    pub fn flaw(&self) -> Option<InvalidOutputs> {
        match self {
            Self::Refused(flaw) | Self::RefusedPath(flaw, _) => Some(*flaw),
            Self::Failed(_) => None,
        }
    }
}
