//! How a step on this machine fails.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::Panic;
use crate::ports::RemoteError;

/// A step on this machine failed. No text holds a credential.
///
/// A worker's error reaches the user as text in a message, so a variant that it can raise has its
/// advice in its own sentence.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum ShellError {
    /// A file or a folder cannot be used.
    #[error(transparent)]
    File(Box<FileFailure>),
    /// A folder that dispat keeps for itself cannot be used, and this setting chooses another.
    #[error("{1}; point {0} at a writable folder")]
    OwnFolder(&'static str, Box<Self>),
    /// Git has failed in these words, or a repository cannot be read.
    #[error("{0}")]
    Git(String),
    /// An HTTP request got no answer, for this reason.
    #[error("{0}")]
    Http(String),
    /// A remote or a mailbox gave no answer.
    #[error(transparent)]
    Remote(RemoteError),
    /// The checkout cannot be released from as it is.
    #[error(transparent)]
    NotReady(Box<NotReady>),
    /// A worker needs a file that may not leave this machine.
    #[error(
        "the workers need the versions in {0}, which cannot be sent because {1}; `git restore` it, \
         and keep secrets out of it"
    )]
    SourceWithheld(Box<str>, Secrecy),
    /// A declared output may not leave the machine that has built it.
    #[error(
        "{0} may not go to a mailbox, because {1}; keep it out of the declared outputs, or release \
         this package without workers"
    )]
    OutputWithheld(Box<str>, Secrecy),
    /// The workers are to get the whole history, and the clone is shallow.
    #[error(
        "execution.transfer.history is `full`, but this clone lacks part of its history; run \
         `git fetch --unshallow --tags`"
    )]
    ShallowClone,
    /// A worker's record has the first format, and this version reads the second.
    #[error("seen.json has format {0}, and this dispat reads {1}; upgrade dispat")]
    NewerWorkerRecord(u32, u32),
    /// A worker's record cannot be parsed.
    #[error("seen.json is damaged ({0}); delete it once the mailbox holds no old assignments")]
    DamagedWorkerRecord(String),
    /// The step did not end within its bound.
    #[error("gave up after {0:?}")]
    TimedOut(Duration),
    /// A transfer of files did not end within its bound.
    #[error("gave up after {0:?}; raise execution.transfer.timeout")]
    TransferTimedOut(Duration),
    /// The run was asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// A bug stopped the step.
    #[error(transparent)]
    Panicked(Box<Panic>),
}

/// What was to be done with a file or a folder, and why it failed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FileFailure {
    /// A verb, such as `read` or `write in`.
    pub action: &'static str,
    /// The file or the folder.
    pub path: PathBuf,
    /// What the system or the parser said.
    pub cause: String,
}

impl ShellError {
    /// A failure to do `action` with `path`.
    pub fn file(action: &'static str, path: impl AsRef<Path>, cause: impl Display) -> Self {
        let path = path.as_ref().to_owned();
        Self::File(Box::new(FileFailure { action, path, cause: cause.to_string() }))
    }
}

/// Why a file may not leave this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum Secrecy {
    /// It is an environment file.
    #[error("dispat has read variables from it")]
    EnvFile,
    /// A secret has been added to it.
    #[error("it holds a secret that is not committed")]
    AddedSecret,
    /// A secret was found in it, which this run need not know.
    #[error("a secret was found in it earlier, and it has not been restored or committed since")]
    EarlierSecret,
}

/// What has to change in a checkout before a release can be recorded there.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum NotReady {
    /// There is no `git` program.
    #[error("git is not on PATH")]
    NoGit,
    /// This folder holds the configuration, and is not the top of a work tree.
    #[error("{} is not a git repository root (no .git)", .0.display())]
    NoRepository(PathBuf),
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
