//! A state store and a mailbox in any store of objects that has conditional writes.
//!
//! An adapter implements the four methods of [`Bucket`]. [`BucketRefs`] and [`BucketMailbox`] do the rest,
//! and trust the bucket with as little as they can:
//!
//! - Before its first write, each checks that the bucket keeps its conditions.
//! - Nothing is freed by removing it, since stores ignore the condition of a removal. A ref or a branch
//!   that is deleted becomes an empty object, by a conditional write.
//! - An object is read just before it is replaced, since stores ignore a condition on an absent one.
//!
//! | Key | Holds |
//! |---|---|
//! | `refs/...` | a ref: the line `#dispat`, and its document |
//! | `branches/<branch>` | the digest of the branch's state or last message, and its latest messages |
//! | `files/<branch>/` | its other messages, its parcels and their parts, which never change |
//! | `probes/<id>` | a check of the conditions that is under way |

mod cells;
mod client;
pub mod contract;
mod files;
mod mailbox;
mod message;
mod probe;
mod refs;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use dispat_core::ports::{RemoteError, Timestamp};

pub use self::mailbox::BucketMailbox;
pub use self::refs::BucketRefs;

/// The most objects that a listing may have.
pub const MAX_LISTED: usize = 200_000;

/// Objects by key. A read shows every write that was answered before it, and so does a listing.
///
/// One call is one request, which is never sent twice. A failure is [`RemoteError::Unreachable`] if
/// another try may work, and its text holds no credentials. The calls run on a tokio runtime with one
/// thread, so slow work belongs on another.
#[async_trait]
pub trait Bucket: Send + Sync {
    /// The object at `key`, cut off after `limit` bytes. It is `None` only if the store says that there
    /// is no such object.
    async fn get(&self, key: &str, limit: usize) -> Result<Option<Object>, RemoteError>;

    /// Makes `bytes` the object at `key` if `condition` holds, in one step that no other write can enter.
    async fn put(
        &self,
        key: &str,
        bytes: Vec<u8>,
        condition: Condition,
    ) -> Result<Put, RemoteError>;

    /// The objects whose keys start with the text `prefix`, in any order.
    async fn list(&self, prefix: &str) -> Result<Vec<ListedObject>, RemoteError>;

    /// Removes those of `keys` that exist.
    async fn remove(&self, keys: &[String]) -> Result<(), RemoteError>;
}

/// What a key holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Object {
    /// Its content.
    pub bytes: Vec<u8>,
    /// Any text that changes when the content does, such as an `ETag`.
    pub version: String,
}

/// An object in a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedObject {
    /// Its whole key.
    pub key: String,
    /// Its [version](Object::version).
    pub version: String,
    /// The length of its content.
    pub size: u64,
    /// When it was written, by the store's clock.
    pub modified: Timestamp,
}

/// What a key must hold for a write to land.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Condition {
    /// Anything or nothing.
    Always,
    /// No object.
    Absent,
    /// An object of this [version](Object::version).
    Version(String),
}

/// What the store has answered to a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Put {
    /// It has the object.
    Written,
    /// It has written nothing, because the condition did not hold or a rival's write was under way.
    Refused,
}
