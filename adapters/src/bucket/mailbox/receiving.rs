//! Bringing what a branch leads to into the store. Anybody may have written it.

use dispat_core::base::{BranchName, Digest, ObjectId};
use dispat_core::ports::{Envelope, RemoteError};

use super::tip::StoredTip;
use super::{BucketMailbox, key_of};
use crate::bucket::files::{Files, Shipment};
use crate::bucket::message::{self, MAX_MESSAGE_BYTES};
use crate::parcels::ParcelKind;

/// The most messages or bases that one fetch follows. No reader accepts a longer chain.
const MAX_LINKS: usize = 5000;

/// Which messages of a branch are wanted.
#[derive(Clone, Copy)]
pub(super) enum Depth<'a> {
    Tip,
    /// All since one of these.
    BackTo(&'a [ObjectId]),
}

impl BucketMailbox {
    pub(super) async fn receive(
        &self,
        branch: &BranchName,
        depth: Depth<'_>,
    ) -> Result<Option<ObjectId>, RemoteError> {
        let Some(bytes) = self.cells.read(&key_of(branch)?).await? else { return Ok(None) };
        let digest = StoredTip::digest_in(&bytes);
        match StoredTip::parse(&bytes) {
            Some((StoredTip::Message { .. }, inline)) => {
                for message in inline {
                    if self.stored_message(Digest::of(message).into()).await?.is_none() {
                        self.store.write_part(message.into()).await?;
                    }
                }
                self.receive_chain(branch, digest, depth).await?;
            }
            Some((StoredTip::State { folder, .. }, _)) => {
                self.receive_state(folder, digest).await?
            }
            // Whoever opens it is told that it is no message.
            None => drop(self.store.write_part(bytes).await?),
        }
        Ok(Some(digest))
    }

    async fn receive_chain(
        &self,
        branch: &BranchName,
        tip: ObjectId,
        depth: Depth<'_>,
    ) -> Result<(), RemoteError> {
        let files = &self.files(branch)?;
        let Some(last) = self.receive_message(files, tip).await? else { return Ok(()) };
        if let Some(outputs) = last.outputs {
            self.receive_outputs(files, outputs).await?;
        }
        let Depth::BackTo(known) = depth else { return Ok(()) };
        let mut next = last.parent.filter(|_| !known.contains(&tip));
        for _ in 0..MAX_LINKS {
            let Some(digest) = next else { break };
            if known.contains(&digest) && self.store.has_part(digest).await {
                break;
            }
            next = self.receive_message(files, digest).await?.and_then(|it| it.parent);
        }
        Ok(())
    }

    /// Sees to it that the store has `digest`, and gives it if it is a message.
    async fn receive_message(
        &self,
        files: &Files<'_>,
        digest: ObjectId,
    ) -> Result<Option<Envelope>, RemoteError> {
        let mut bytes = self.stored_message(digest).await?;
        if bytes.is_none() && files.receive(digest, MAX_MESSAGE_BYTES).await? {
            bytes = self.store.read_part(digest).await?;
        }
        Ok(message::decode(&bytes.ok_or_else(|| missing(files.branch, digest))?))
    }

    /// Outputs that are missing or damaged are left out, and whoever verifies them says so.
    async fn receive_outputs(
        &self,
        files: &Files<'_>,
        digest: ObjectId,
    ) -> Result<(), RemoteError> {
        if !self.store.holds(digest).await
            && let Some(shipment) = files.shipment(digest, ParcelKind::Outputs).await?
            && shipment.parcel.is_named_by_its_parts()
            && files.receive_parts(&shipment.parcel).await?
        {
            self.store.unpack(&shipment.parcel).await?;
        }
        Ok(())
    }

    /// Brings `state` from the folder of `branch`, after those of its bases that the store lacks.
    async fn receive_state(&self, branch: BranchName, state: ObjectId) -> Result<(), RemoteError> {
        let _turn = self.receiving_state.lock().await;
        let (mut parcels, mut next) = (Vec::new(), Some((branch, state)));
        while let Some((branch, digest)) = next
            && !self.store.holds(digest).await
        {
            let found = self.files(&branch)?.shipment(digest, ParcelKind::State).await?;
            let Some(Shipment { parcel, base_branch }) =
                found.filter(|_| parcels.len() < MAX_LINKS)
            else {
                return Err(missing(&branch, digest));
            };
            next = base_branch.zip(parcel.base);
            parcels.push((branch, parcel));
        }
        for (branch, parcel) in parcels.iter().rev() {
            if !self.files(branch)?.receive_parts(parcel).await? {
                return Err(missing(branch, parcel.digest));
            }
            self.store.unpack(parcel).await?;
        }
        Ok(())
    }
}

/// The branch may have been deleted since it was read, which the next try shows.
fn missing(branch: &BranchName, digest: ObjectId) -> RemoteError {
    RemoteError::Unreachable(format!("the bucket has lost or changed {digest} of {branch}"))
}
