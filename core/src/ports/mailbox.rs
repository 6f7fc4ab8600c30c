//! Branches of signed messages, and the files that travel with them.
//!
//! Everything is named by a digest of its content, so the port assumes nothing of how it is stored:
//!
//! | Thing | Is | Its digest comes from |
//! |---|---|---|
//! | a message | an [`Envelope`], which may follow another and carry outputs | the mailbox that stages it |
//! | a state | the source that a task starts from | the node that captures it |
//! | outputs | the files that a task has made | the node that captures them |
//!
//! Each node has one store, which its [`Shell`](super::Shell) and all its mailboxes share. States and
//! outputs can therefore pass from one mailbox to another of any kind. Messages cannot.
//!
//! Anybody who can write to the mailbox may have written what is found there. The port checks a
//! message's shape and size. Its signature, and whether it may follow its parent, are for the caller
//! to judge.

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
    /// Finds out now what the first write otherwise would, such as that the store cannot be trusted. A
    /// worker calls it when it starts, and ends unless the mailbox is merely unreachable.
    async fn check(&self) -> Result<(), RemoteError> {
        Ok(())
    }

    /// The mailbox's branches whose names start with `prefix`, by name. Nothing comes into the store.
    async fn list(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError>;

    /// What `branch` is at now. A failure is never reported as an absent branch.
    ///
    /// A state comes into this node's store. So does a message, with its outputs and the messages
    /// before it. Outputs that are missing or damaged in the mailbox are left out.
    ///
    /// `known` names what was fetched or sent before, which need not travel again.
    async fn fetch(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError>;

    /// The same for a caller that will open no message but the last.
    async fn fetch_tip(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        self.fetch(branch, known).await
    }

    /// The `message` in this node's store, without asking the mailbox. It is oversize if its body has
    /// more than `limit` bytes.
    async fn open(
        &self,
        message: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError>;

    /// Puts `envelope` into this node's store and gives its digest, without asking the mailbox.
    ///
    /// A writer that knows the digest beforehand can recognise a write whose answer was lost. Equal
    /// envelopes give the same digest under one identity, and different ones never do.
    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError>;

    /// Makes each change whose branch is where it expects. The outcomes are in the order of `moves`,
    /// and independent of each other.
    ///
    /// Moving a branch to where it is has landed. Deleting one that is absent is
    /// [stale](super::Rejection::Stale). A state may be sent as its difference from an earlier one, so
    /// the caller deletes the branches of its states together.
    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome>;
}

/// A branch in a listing.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tip {
    /// Its name.
    pub branch: BranchName,
    /// The digest of its last message, or of its state.
    pub digest: ObjectId,
}

/// One message, as a mailbox carries it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Envelope {
    /// The message that it follows.
    pub parent: Option<ObjectId>,
    /// What it is, such as `claim`. See [`is_message_name`].
    pub name: Arc<str>,
    /// The exact bytes that were signed.
    pub body: Arc<[u8]>,
    /// Their signature, of at most [`MAX_SIGNATURE_BYTES`].
    pub signature: Arc<[u8]>,
    /// Outputs in this node's store that travel with it.
    pub outputs: Option<ObjectId>,
}

/// Whether `name` can name a message: it is 1 to 32 lower-case ASCII letters.
pub fn is_message_name(name: &str) -> bool {
    (1..=32).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Why a digest yields no message. Nothing of its content is kept, so none can reach a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Malformed {
    /// The body is larger than the reader allows.
    #[error("oversize")]
    Oversize,
    /// The digest names something else than one message with its signature.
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
    /// A state in this node's store, or a message that this mailbox has staged or fetched. `None`
    /// deletes the branch.
    pub new: Option<ObjectId>,
}

impl Move {
    /// Creates `branch` unless it exists.
    pub fn create(branch: BranchName, new: ObjectId) -> Self {
        Self { branch, expected: None, new: Some(new) }
    }

    /// Moves `branch` to `new` if it is at `expected`.
    pub fn advance(branch: BranchName, expected: ObjectId, new: ObjectId) -> Self {
        Self { branch, expected: Some(expected), new: Some(new) }
    }

    /// Deletes `branch` if it is at `expected`.
    pub fn delete(branch: BranchName, expected: ObjectId) -> Self {
        Self { branch, expected: Some(expected), new: None }
    }
}
