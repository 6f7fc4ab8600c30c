//! A node's store as a mailbox sees it: bytes that are named by their SHA-256.
//!
//! A state or a set of outputs travels as a [`Parcel`], which lists its parts. A mailbox carries the
//! list and the parts as they are. It needs to know nothing of git, of files or of compression.

pub mod memory;

use async_trait::async_trait;
use dispat_core::base::{Digest, ObjectId};
use dispat_core::ports::RemoteError;
use serde::{Deserialize, Serialize};

/// The size of the largest part of a parcel.
pub const MAX_PART_BYTES: usize = (2 << 20) + (64 << 10);

/// The most parts of one parcel, which is enough for 195 GiB.
pub const MAX_PARTS: usize = 100_000;

/// The size of the largest parcel as JSON, without the content of its parts.
pub const MAX_PARCEL_BYTES: usize = MAX_PARTS * 68 + 1024;

/// The store that all mailboxes of a node send from and fetch into.
#[async_trait]
pub trait Parcels: Send + Sync {
    /// Keeps `bytes`, and gives their SHA-256. A mailbox may keep its messages here too.
    async fn write_part(&self, bytes: Vec<u8>) -> Result<ObjectId, RemoteError>;

    /// The bytes that have this `digest`, if they are here.
    async fn read_part(&self, digest: ObjectId) -> Result<Option<Vec<u8>>, RemoteError>;

    /// Whether they are here.
    async fn has_part(&self, digest: ObjectId) -> bool;

    /// Whether the state or the outputs of this `digest` are here, with all their files.
    async fn holds(&self, digest: ObjectId) -> bool;

    /// Describes the state or the outputs of this `digest`. Its parts can then be read.
    async fn pack(&self, digest: ObjectId) -> Result<Parcel, RemoteError>;

    /// Takes in a `parcel` whose parts have been written, and whose base is held. Anybody may have
    /// made it, so this fails unless the parts make up what its digest names.
    async fn unpack(&self, parcel: &Parcel) -> Result<(), RemoteError>;
}

/// A state or a set of outputs on its way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parcel {
    /// The name of what it carries.
    pub digest: ObjectId,
    /// Whether that is a state or a set of outputs.
    pub kind: ParcelKind,
    /// The state that the receiver has to hold first, if this is only the difference from it.
    pub base: Option<ObjectId>,
    /// The SHA-256 of each part, in order.
    pub parts: Vec<ObjectId>,
}

/// What a parcel carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParcelKind {
    /// The source that a task starts from.
    State,
    /// The files that a task has made.
    Outputs,
}

impl Parcel {
    /// The outputs that consist of `parts`. They are named by the SHA-256 of that list.
    pub(crate) fn of_outputs(parts: Vec<ObjectId>) -> Self {
        let digest = Digest::of(list_of(&parts)).into();
        Self { digest, kind: ParcelKind::Outputs, base: None, parts }
    }

    /// The outputs that `list` describes, unless it is no list of parts.
    pub(crate) fn from_list(list: &[u8]) -> Option<Self> {
        let parts: Vec<_> = serde_json::from_slice(list).ok()?;
        (parts.len() <= MAX_PARTS).then(|| Self::of_outputs(parts))
    }

    /// Whether it is a set of outputs whose digest is that of its parts.
    pub(crate) fn is_named_by_its_parts(&self) -> bool {
        Self::of_outputs(self.parts.clone()) == *self
    }

    /// Its parts as a JSON array.
    pub(crate) fn list(&self) -> Vec<u8> {
        list_of(&self.parts)
    }
}

fn list_of(parts: &[ObjectId]) -> Vec<u8> {
    serde_json::to_vec(parts).unwrap_or_default()
}
