//! Branches of signed messages, and the trees that travel with them.
//!
//! A mailbox carries commits between the object stores of nodes. Each node has one store, which its
//! [`Shell`](super::Shell) and all its mailboxes share. So the port names files only by id: what the
//! shell has captured can be sent, what was fetched can be installed, and what came from one mailbox
//! can be passed on to another.
//!
//! Anybody who can push may have written what is found here. The port checks a message's shape and
//! size. Its signature, and whether it may follow its parent, are for the caller to judge.

use std::sync::Arc;

use async_trait::async_trait;

use super::{RemoteError, WriteOutcome};
use crate::base::{BranchName, ObjectId};

/// How the name of every branch of a mailbox starts. No other branch can be reached through the
/// port, so a remote that also holds the project can serve as one.
pub const MAILBOX_PREFIX: &str = "dispat-worker-";

/// The size of the longest signature, in bytes.
pub const MAX_SIGNATURE_BYTES: usize = 1024;

/// One node's access to one mailbox.
#[async_trait]
pub trait Mailbox: Send + Sync {
    /// The mailbox's branches whose names start with `prefix`, by name. No commit is transferred.
    async fn list(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError>;

    /// The commit that `branch` is at now. It comes into this node's store, with its ancestors and
    /// all their files. A failure is never reported as an absent branch.
    ///
    /// `known` names commits that were fetched or sent before. What the branch has inherited from
    /// them need not travel again.
    async fn fetch(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError>;

    /// The message of a `commit` in this node's store, without asking the mailbox. A body of more
    /// than `limit` bytes is never loaded.
    async fn open(
        &self,
        commit: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError>;

    /// Puts the commit of `envelope` into this node's store, without asking the mailbox.
    ///
    /// A writer that knows its commit beforehand can recognise a write whose answer was lost. Equal
    /// envelopes give the same commit under one identity, and different ones never do.
    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError>;

    /// Makes each change whose branch is where it expects. The outcomes are in the order of `moves`,
    /// and independent of each other.
    ///
    /// Moving a branch to where it is has landed. Deleting one that is absent is
    /// [stale](super::Rejection::Stale).
    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome>;
}

/// A branch in a listing.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tip {
    /// Its name.
    pub branch: BranchName,
    /// Where it is.
    pub commit: ObjectId,
}

/// One message, as one commit carries it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Envelope {
    /// The commit of the message that it follows.
    pub parent: Option<ObjectId>,
    /// What it is, such as `claim`. See [`is_message_name`].
    pub name: Arc<str>,
    /// The exact bytes that were signed.
    pub body: Arc<[u8]>,
    /// Their signature, of at most [`MAX_SIGNATURE_BYTES`].
    pub signature: Arc<[u8]>,
    /// A tree of this node's store that travels with it.
    pub outputs: Option<ObjectId>,
}

/// Whether `name` can name a message: it is 1 to 32 lower-case ASCII letters.
pub fn is_message_name(name: &str) -> bool {
    (1..=32).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Why a commit yields no message. Nothing of its content is kept, so none can reach a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Malformed {
    /// The body is larger than the reader allows.
    #[error("oversize")]
    Oversize,
    /// The commit holds something else than one message with its signature.
    #[error("unreadable")]
    Unreadable,
}

/// A change of one branch, on condition that nobody else has changed it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Move {
    /// The branch.
    pub branch: BranchName,
    /// Where it must be. `None` asks that it be absent.
    pub expected: Option<ObjectId>,
    /// Any commit of this node's store: a message, a captured state, or one that was fetched from
    /// another mailbox. `None` deletes the branch.
    pub new: Option<ObjectId>,
}

impl Move {
    /// Creates `branch` unless it exists.
    pub fn create(branch: BranchName, commit: ObjectId) -> Self {
        Self { branch, expected: None, new: Some(commit) }
    }

    /// Moves `branch` to `commit` if it is at `expected`.
    pub fn advance(branch: BranchName, expected: ObjectId, commit: ObjectId) -> Self {
        Self { branch, expected: Some(expected), new: Some(commit) }
    }

    /// Deletes `branch` if it is at `expected`.
    pub fn delete(branch: BranchName, expected: ObjectId) -> Self {
        Self { branch, expected: Some(expected), new: None }
    }
}
