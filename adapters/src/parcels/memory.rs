//! Nodes without git or files, on which the mailbox contract can check an adapter.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use dispat_core::base::{Digest, ObjectId};
use dispat_core::contract::mailbox::{Captured, Node};
use dispat_core::ports::{Mailbox, RemoteError};

use super::{Parcel, ParcelKind, Parcels};
use crate::threads::locked;

/// A node whose store is in memory.
pub struct MemoryNode<M> {
    store: Arc<MemoryStore>,
    mailbox: M,
}

impl<M: Mailbox> MemoryNode<M> {
    /// A node with an empty store, and the mailbox that `open` makes for that store.
    pub fn new(open: impl FnOnce(Arc<dyn Parcels>) -> M) -> Self {
        let store = Arc::<MemoryStore>::default();
        Self { mailbox: open(store.clone()), store }
    }
}

#[async_trait]
impl<M: Mailbox> Node for MemoryNode<M> {
    fn mailbox(&self) -> &dyn Mailbox {
        &self.mailbox
    }

    async fn capture(&self, content: &str) -> Captured {
        let [state, outputs] = [ParcelKind::State, ParcelKind::Outputs].map(|kind| {
            let parts = [format!("{kind:?}"), content.into()].map(|it| self.store.keep(it.into()));
            let parcel = Parcel { kind, ..Parcel::of_outputs(parts.into()) };
            locked(&self.store.parcels).entry(parcel.digest).or_insert(parcel).digest
        });
        Captured { state, outputs }
    }

    async fn has(&self, files: ObjectId) -> bool {
        self.store.holds(files).await
    }
}

#[derive(Default)]
struct MemoryStore {
    parts: Mutex<BTreeMap<ObjectId, Vec<u8>>>,
    parcels: Mutex<BTreeMap<ObjectId, Parcel>>,
}

impl MemoryStore {
    fn keep(&self, bytes: Vec<u8>) -> ObjectId {
        let digest = Digest::of(&bytes).into();
        locked(&self.parts).insert(digest, bytes);
        digest
    }
}

#[async_trait]
impl Parcels for MemoryStore {
    async fn write_part(&self, bytes: Vec<u8>) -> Result<ObjectId, RemoteError> {
        Ok(self.keep(bytes))
    }

    async fn read_part(&self, digest: ObjectId) -> Result<Option<Vec<u8>>, RemoteError> {
        Ok(locked(&self.parts).get(&digest).cloned())
    }

    async fn has_part(&self, digest: ObjectId) -> bool {
        locked(&self.parts).contains_key(&digest)
    }

    async fn holds(&self, digest: ObjectId) -> bool {
        locked(&self.parcels).contains_key(&digest)
    }

    async fn pack(&self, digest: ObjectId) -> Result<Parcel, RemoteError> {
        let parcel = locked(&self.parcels).get(&digest).cloned();
        parcel.ok_or_else(|| RemoteError::Unusable(format!("this node does not have {digest}")))
    }

    async fn unpack(&self, parcel: &Parcel) -> Result<(), RemoteError> {
        let has_parts = parcel.parts.iter().all(|part| locked(&self.parts).contains_key(part));
        if !has_parts || Parcel::of_outputs(parcel.parts.clone()).digest != parcel.digest {
            return Err(RemoteError::Unusable(format!("{} is not whole", parcel.digest)));
        }
        locked(&self.parcels).insert(parcel.digest, parcel.clone());
        Ok(())
    }
}
