//! The folder of a branch: moving its messages, parcels and parts between the bucket and the store.

use std::collections::BTreeSet;

use dispat_core::base::{BranchName, ObjectId};
use dispat_core::ports::RemoteError;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::client::Client;
use crate::parcels::{MAX_PARCEL_BYTES, MAX_PART_BYTES, MAX_PARTS, Parcel, ParcelKind, Parcels};

pub(super) const FILES: &str = "files/";

/// How many parts a mailbox moves at once, for all its tasks together. That bounds its memory.
pub(super) const PARALLEL_PARTS: usize = 8;

/// A parcel as it lies in a folder.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Shipment {
    #[serde(flatten)]
    pub(super) parcel: Parcel,
    /// The branch whose folder has the parcel's base.
    pub(super) base_branch: Option<BranchName>,
}

/// The folder of one branch.
pub(super) struct Files<'a> {
    pub(super) client: &'a Client,
    pub(super) store: &'a dyn Parcels,
    pub(super) turns: &'a Semaphore,
    pub(super) branch: &'a BranchName,
}

impl Files<'_> {
    fn prefix(&self) -> String {
        format!("{FILES}{}/", self.branch)
    }

    fn key(&self, digest: ObjectId) -> String {
        format!("{}{digest}", self.prefix())
    }

    fn shipment_key(&self, digest: ObjectId) -> String {
        format!("{}.json", self.key(digest))
    }

    /// Sends the `bytes` that have this `digest`.
    pub(super) async fn send(&self, digest: ObjectId, bytes: &[u8]) -> Result<(), RemoteError> {
        self.client.put(&self.key(digest), bytes).await
    }

    /// Brings the bytes of `digest` into the store, and says whether they are there now.
    pub(super) async fn receive(
        &self,
        digest: ObjectId,
        limit: usize,
    ) -> Result<bool, RemoteError> {
        match self.client.get(&self.key(digest), limit).await? {
            Some(object) if object.bytes.len() <= limit => {
                Ok(self.store.write_part(object.bytes).await? == digest)
            }
            _ => Ok(false),
        }
    }

    /// Sends a parcel with its parts. It goes on where an earlier try has stopped.
    pub(super) async fn ship(&self, shipment: &Shipment) -> Result<(), RemoteError> {
        let mut parts: BTreeSet<_> = shipment.parcel.parts.iter().copied().collect();
        if parts.len() > PARALLEL_PARTS {
            let sent = self.keys().await?;
            parts.retain(|&part| !sent.contains(&self.key(part)));
        }
        let sends = stream::iter(parts).map(|part| self.send_part(part));
        let send_parts = sends.buffer_unordered(PARALLEL_PARTS).try_collect::<()>();
        let key = self.shipment_key(shipment.parcel.digest);
        let json = serde_json::to_vec(shipment).unwrap_or_default();
        // Nobody looks for either before the branch has moved.
        futures::try_join!(send_parts, self.client.put(&key, &json)).map(drop)
    }

    async fn send_part(&self, part: ObjectId) -> Result<(), RemoteError> {
        let _turn = self.turns.acquire().await;
        let lacking = || RemoteError::Unusable(format!("this node has lost the part {part}"));
        self.send(part, &self.store.read_part(part).await?.ok_or_else(lacking)?).await
    }

    /// The parcel of `digest`, if the folder has one that is of this `kind`.
    pub(super) async fn shipment(
        &self,
        digest: ObjectId,
        kind: ParcelKind,
    ) -> Result<Option<Shipment>, RemoteError> {
        let found = self.client.get(&self.shipment_key(digest), MAX_PARCEL_BYTES).await?;
        let shipment = found.and_then(|object| serde_json::from_slice(&object.bytes).ok());
        Ok(shipment.filter(|Shipment { parcel, .. }| {
            parcel.digest == digest && parcel.kind == kind && parcel.parts.len() <= MAX_PARTS
        }))
    }

    /// Brings the parts of `parcel` into the store, and says whether the folder had them all.
    pub(super) async fn receive_parts(&self, parcel: &Parcel) -> Result<bool, RemoteError> {
        let parts: BTreeSet<_> = parcel.parts.iter().copied().collect();
        let receipts = stream::iter(parts).map(|part| self.receive_part(part));
        receipts.buffer_unordered(PARALLEL_PARTS).try_all(std::future::ready).await
    }

    async fn receive_part(&self, part: ObjectId) -> Result<bool, RemoteError> {
        let _turn = self.turns.acquire().await;
        Ok(self.store.has_part(part).await || self.receive(part, MAX_PART_BYTES).await?)
    }

    /// Removes all that the folder holds.
    pub(super) async fn clear(&self) -> Result<(), RemoteError> {
        self.client.remove(&Vec::from_iter(self.keys().await?)).await
    }

    async fn keys(&self) -> Result<BTreeSet<String>, RemoteError> {
        Ok(self.client.list(&self.prefix()).await?.into_iter().map(|it| it.key).collect())
    }
}
