//! How a step on this machine fails.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::Panic;

/// A step on this machine failed. No text holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum ShellError {
    /// A file or a folder cannot be read or written. The text has its path.
    #[error("{0}")]
    File(String),
    /// Git has failed, in these words, or a repository cannot be read.
    #[error("{0}")]
    Git(String),
    /// An HTTP request got no answer.
    #[error("{0}")]
    Http(String),
    /// Git could not make a commit or a tag here.
    #[error(transparent)]
    NotReady(Box<NotReady>),
    /// The step did not end within its bound.
    #[error("gave up after {0:?}")]
    TimedOut(Duration),
    /// A bug stopped the step.
    #[error(transparent)]
    Panicked(Box<Panic>),
    /// Anything else. The text says what was tried and why it failed.
    #[error("{0}")]
    Other(String),
}

/// What has to change in a checkout before a release can be recorded there.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum NotReady {
    /// `commit.messageFormat` has only white space.
    #[error("commit.messageFormat is blank, and git makes no commit without a message")]
    BlankMessage,
    /// The next commit would conclude this operation.
    #[error("a {0} is in progress")]
    InProgress(&'static str),
    /// Git knows no name or address, and has said this.
    #[error("git has no identity to record the release under ({0})")]
    NoIdentity(String),
    /// This file is unmerged.
    #[error("{0:?} has conflicts")]
    Conflicts(String),
    /// This setting asks for a signature, and signing has failed in these words.
    #[error("{0} is on, but git cannot sign ({1})")]
    CannotSign(&'static str, String),
    /// A running git has this lock file, or a killed one has left it.
    #[error("{} exists", .0.display())]
    LockFile(PathBuf),
}

impl From<NotReady> for ShellError {
    fn from(cause: NotReady) -> Self {
        Self::NotReady(Box::new(cause))
    }
}
