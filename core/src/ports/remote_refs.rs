//! Named refs that hold small documents and change only by compare-and-swap.

use std::sync::Arc;

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use crate::base::{ObjectId, RefName};

/// A store of refs that every run of a repository can reach.
#[async_trait]
pub trait RemoteRefs: Send + Sync {
    /// Gives `document` the revision that it will have under `name`, without asking the store.
    ///
    /// A writer that knows its revision beforehand can recognise a write whose answer was lost. The
    /// same name and document always give the same revision, and different documents never do.
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError>;

    /// What `name` holds now. A failure is never reported as an absent ref.
    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError>;

    /// The refs whose names start with one of `prefixes`, by name.
    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError>;

    /// The same refs with what they hold. A store that can send them at once should.
    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        let mut all = Vec::new();
        for Listed { name, .. } in self.list(prefixes).await? {
            all.extend(self.read(&name).await?.map(|entry| (name, entry)));
        }
        Ok(all)
    }

    /// Makes each change whose ref holds what it expects. The outcomes are in the order of `swaps`,
    /// and independent of each other.
    ///
    /// Writing a revision that the ref already holds has landed. Deleting a ref that is absent is
    /// [stale](Rejection::Stale).
    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome>;
}

/// The size of the largest document, in bytes.
pub const MAX_DOCUMENT_BYTES: usize = 4 << 20;

/// A document and the revision that names it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    /// What a swap compares.
    pub revision: ObjectId,
    /// The text. That of a ref which dispat did not write may be anything, or empty.
    pub document: Arc<str>,
}

impl Entry {
    /// `document` under `name`, for a store that has no revisions of its own.
    pub fn hashed(name: &RefName, document: &str) -> Self {
        let hash =
            Sha256::new().chain_update(name.as_str()).chain_update([0]).chain_update(document);
        Self { revision: <[u8; 32]>::from(hash.finalize()).into(), document: document.into() }
    }

    /// The same as the answer to [`RemoteRefs::stage`], which refuses a document that is too large.
    pub fn staged(name: &RefName, document: &str) -> Result<Self, RemoteError> {
        if document.len() > MAX_DOCUMENT_BYTES {
            let why = format!("{name} holds at most {MAX_DOCUMENT_BYTES} bytes");
            return Err(RemoteError::Unusable(why));
        }
        Ok(Self::hashed(name, document))
    }
}

/// A ref in a listing.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Listed {
    /// Its name.
    pub name: RefName,
    /// What it holds.
    pub revision: ObjectId,
    /// The commit behind an annotated tag; otherwise `revision`.
    pub target: ObjectId,
}

/// A change of one ref, on condition that nobody else has changed it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Swap {
    /// The ref.
    pub name: RefName,
    /// The revision it must hold. `None` asks that it be absent.
    pub expected: Option<ObjectId>,
    /// What it gets, from [`RemoteRefs::stage`]. `None` deletes it.
    pub new: Option<Entry>,
}

impl Swap {
    /// Creates `name` unless it exists.
    pub fn create(name: RefName, new: Entry) -> Self {
        Self { name, expected: None, new: Some(new) }
    }

    /// Deletes `name` if it holds `expected`.
    pub fn delete(name: RefName, expected: ObjectId) -> Self {
        Self { name, expected: Some(expected), new: None }
    }

    /// Whether it lands on a ref that holds `held`.
    pub fn is_admitted_by(&self, held: Option<ObjectId>) -> bool {
        match &self.new {
            Some(new) => held == self.expected || held == Some(new.revision),
            None => held == self.expected && held.is_some(),
        }
    }
}

/// What became of a write.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub enum WriteOutcome {
    /// The store has it.
    Landed,
    /// The store said no.
    Rejected(Rejection),
    /// No answer came. It may have landed, and it may yet.
    Unknown(RemoteError),
}

/// Why a store refused a write.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Rejection {
    /// The ref does not hold what was expected.
    #[error("the ref on the remote is not the one expected")]
    Stale,
    /// Permissions or a hook forbid it, in these words of the server.
    #[error("{0}")]
    Policy(String),
}

/// Why a store gave no answer. The text holds no credentials.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum RemoteError {
    /// The connection could not be made, broke or timed out. Another try may work.
    #[error("{0}")]
    Unreachable(String),
    /// The server does not accept these credentials.
    #[error("{0}")]
    Forbidden(String),
    /// Nothing was sent, because the store cannot be used as it is set up. The text says what to do.
    #[error("{0}")]
    Unusable(String),
}
