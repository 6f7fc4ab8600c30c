//! Why a record of a published version could not be made.

use std::time::Duration;

use crate::base::{BranchName, ObjectId, RemoteName, TagName};
use crate::model::outcome::Record;
use crate::ports::ShellError;
use crate::runtime::refusal::FleetError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum RecordError {
    #[error(transparent)]
    Shell(#[from] ShellError),
    #[error(transparent)]
    Fleet(#[from] FleetError),
    #[error("gave up {0:?} after the interrupt")]
    Interrupted(Duration),
    #[error("the repository has no commit to tag")]
    NoCommit,
    #[error("a script exported {0:?} as the commit to tag, and there is no such commit")]
    NoSuchCommit(String),
    #[error("{tag} is on commit {}, not on {}", found.short(), wanted.short())]
    MisplacedTag { tag: TagName, found: ObjectId, wanted: ObjectId },
    #[error("somebody has pushed {0} to {1} during the release")]
    TagPushedByOthers(TagName, RemoteName),
    #[error("a script has checked out {0}, which is not the branch that was released")]
    OtherBranch(BranchName),
    #[error("a script has detached HEAD, so there is no branch to push")]
    DetachedByScript,
    #[error("HEAD is detached, so there is no branch to push; set commit.branch")]
    Detached,
    /// The server has refused a push, in these words.
    #[error("{0}")]
    Refused(String),
    /// A push has had no answer, for this reason, and the remote lacks it.
    #[error("{0}")]
    NotLanded(String),
    #[error("{0}; the remote could not be read, so the push may have landed")]
    MayHaveLanded(String),
    #[error("tags of this release keep appearing on {0}")]
    TagsKeepAppearing(RemoteName),
    #[error("the branch keeps moving on {0}")]
    BranchKeepsMoving(RemoteName),
    #[error("{0}/{1} has moved since the release started, and {2}")]
    BranchMoved(RemoteName, BranchName, MergeError),
}

impl RecordError {
    /// The record that is missing if this has kept `tag` from being written.
    pub(crate) fn record_of(&self, tag: TagName) -> Record {
        match self {
            Self::MisplacedTag { .. } => Record::MisplacedTag(tag),
            _ => Record::Tag(tag),
        }
    }
}

/// Why the release commit cannot be merged with a branch that has moved.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum MergeError {
    #[error(transparent)]
    Shell(#[from] ShellError),
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error("it has been deleted")]
    Deleted,
    #[error("its history has been rewritten")]
    Rewritten,
    #[error("the release commit conflicts with it in {}", .0.join(", "))]
    Conflict(Vec<String>),
}
