//! Moving a branch: its files first, and then its object.

use std::sync::Arc;

use dispat_core::base::{BranchName, ObjectId};
use dispat_core::ports::{Move, Rejection, RemoteError, WriteOutcome};
use futures::FutureExt;
use futures::future::BoxFuture;

use super::tip::{MAX_INLINE_BYTES, MAX_INLINE_MESSAGES, StoredTip};
use super::{BucketMailbox, key_of};
use crate::bucket::cells::Change;
use crate::bucket::files::Shipment;
use crate::bucket::message;
use crate::threads::locked;

impl BucketMailbox {
    pub(super) async fn make(&self, one: &Move) -> Result<WriteOutcome, RemoteError> {
        let Move { branch, expected, new } = one;
        let key = &key_of(branch)?;
        match self.cells.check_trust().await {
            // No later try could fare better.
            Err(RemoteError::Unusable(why)) => {
                return Ok(WriteOutcome::Rejected(Rejection::Policy(why)));
            }
            checked => checked?,
        }
        let tip = match *new {
            Some(digest) => Some(self.send(branch, digest, *expected).await?),
            None => None,
        };
        let change =
            Change { key, expected: *expected, new: tip, revision_of: &StoredTip::digest_in };
        let outcome = self.cells.swap(change).await?;
        let is_deleted = match (&outcome, new) {
            (WriteOutcome::Landed, new) => new.is_none(),
            // An answer that comes too late has sent its files all the same.
            _ => expected.is_some() && self.cells.read(key).await == Ok(None),
        };
        if is_deleted {
            self.clear(branch).await;
        }
        Ok(outcome)
    }

    /// Gives the object for `branch` at `digest`. All else that it leads to goes into the branch's folder.
    async fn send(
        &self,
        branch: &BranchName,
        digest: ObjectId,
        expected: Option<ObjectId>,
    ) -> Result<Vec<u8>, RemoteError> {
        if !self.store.has_part(digest).await {
            let folder = self.send_state(branch, digest).await?;
            return Ok(StoredTip::State { digest, folder }.line());
        }
        let files = self.files(branch)?;
        let inline = self.latest(Some(digest)).await?;
        // The folder lacks what the branch's present object holds, and whatever is new.
        let mut unfiled = self.latest(expected).await?;
        let mut next = Some(digest);
        while let Some(digest) = next.filter(|digest| Some(*digest) != expected) {
            let lacking = || RemoteError::Unusable(format!("this node has no message {digest}"));
            let bytes = self.stored_message(digest).await?.ok_or_else(lacking)?;
            let envelope = message::decode(&bytes).ok_or_else(lacking)?;
            if let Some(outputs) = envelope.outputs {
                let parcel = self.store.pack(outputs).await?;
                files.ship(&Shipment { parcel, base_branch: None }).await?;
            }
            unfiled.push((digest, bytes));
            next = envelope.parent;
        }
        for (digest, bytes) in unfiled.iter().filter(|message| !inline.contains(message)) {
            files.send(*digest, bytes).await?;
        }
        let inline: Vec<_> = inline.iter().map(|(_, bytes)| &bytes[..]).collect();
        Ok(StoredTip::of_messages(digest, &inline))
    }

    /// The messages that the object of a branch at `tip` holds, from the last backwards. A node that has
    /// fetched the branch has them all.
    async fn latest(&self, tip: Option<ObjectId>) -> Result<Vec<(ObjectId, Vec<u8>)>, RemoteError> {
        let (mut latest, mut room, mut next) = (Vec::new(), MAX_INLINE_BYTES, tip);
        while let Some(digest) = next.filter(|_| latest.len() < MAX_INLINE_MESSAGES)
            && let Some(bytes) = self.stored_message(digest).await?
            && bytes.len() <= room
        {
            room -= bytes.len();
            next = message::decode(&bytes).and_then(|envelope| envelope.parent);
            latest.push((digest, bytes));
        }
        Ok(latest)
    }

    /// Gives the branch whose folder has `state`. If there is none, it goes into that of `branch`.
    fn send_state<'a>(
        &'a self,
        branch: &'a BranchName,
        state: ObjectId,
    ) -> BoxFuture<'a, Result<BranchName, RemoteError>> {
        let send = move || async move {
            let parcel = self.store.pack(state).await?;
            let base_branch = match parcel.base {
                Some(base) => Some(self.send_state(branch, base).await?),
                None => None,
            };
            self.files(branch)?.ship(&Shipment { parcel, base_branch }).await?;
            Ok(branch.clone())
        };
        let folder = Arc::clone(locked(&self.sent_states).entry(state).or_default());
        async move { folder.get_or_try_init(send).await.cloned() }.boxed()
    }

    /// Removes the files of a `branch` that is deleted. They order nothing, so this needs no condition.
    async fn clear(&self, branch: &BranchName) {
        {
            // Any later state may rest on one that goes now.
            let mut sent = locked(&self.sent_states);
            if sent.values().any(|folder| folder.get() == Some(branch)) {
                sent.clear();
            }
        }
        if let Err(error) = async { self.files(branch)?.clear().await }.await {
            tracing::warn!(%branch, %error, "the files of a branch were left in the bucket");
        }
    }
}
