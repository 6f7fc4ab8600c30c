//! [`Mailbox`] in a bucket.
//!
//! A branch is one small object that names its tip. All else that the tip leads to is written to the
//! branch's folder first, so a compare-and-swap of that object is the whole of a move.

mod leftovers;
mod receiving;
mod sending;
mod tip;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use dispat_core::base::{BranchName, Digest, ObjectId, is_valid_ref_name};
use dispat_core::ports::{
    Envelope, MAILBOX_PREFIX, Mailbox, Malformed, Move, RemoteError, Tip, WriteOutcome,
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::{OnceCell, Semaphore};

use self::leftovers::Leftovers;
use self::receiving::Depth;
use self::tip::{MAX_TIP_BYTES, StoredTip};
use super::cells::{Cells, failed};
use super::files::{Files, PARALLEL_PARTS};
use super::{Bucket, ListedObject, message};
use crate::parcels::Parcels;
use crate::threads::locked;

const BRANCHES: &str = "branches/";

/// How many branches are read or moved at once.
const PARALLEL_BRANCHES: usize = 16;

/// One node's access to a mailbox in a bucket.
pub struct BucketMailbox {
    cells: Cells,
    store: Arc<dyn Parcels>,
    /// For the parts that are on their way.
    turns: Semaphore,
    /// A listing has only the versions of objects. These are the tips that they were last read to have.
    listed: Mutex<BTreeMap<BranchName, (String, ObjectId)>>,
    leftovers: Leftovers,
    /// The branch in whose folder this node has put each state.
    sent_states: Mutex<BTreeMap<ObjectId, Arc<OnceCell<BranchName>>>>,
    /// Tasks that start together need the same states.
    receiving_state: tokio::sync::Mutex<()>,
}

impl BucketMailbox {
    /// The mailbox in `bucket`, for the node that sends from `store` and fetches into it. Nothing is sent yet.
    pub fn new(bucket: impl Bucket + 'static, store: Arc<dyn Parcels>) -> Self {
        Self {
            cells: Cells::new(Box::new(bucket), MAX_TIP_BYTES),
            store,
            turns: Semaphore::new(PARALLEL_PARTS),
            listed: Mutex::default(),
            leftovers: Leftovers::default(),
            sent_states: Mutex::default(),
            receiving_state: tokio::sync::Mutex::default(),
        }
    }

    fn files<'a>(&'a self, branch: &'a BranchName) -> Result<Files<'a>, RemoteError> {
        key_of(branch)?;
        Ok(Files { client: &self.cells.client, store: &*self.store, turns: &self.turns, branch })
    }

    /// The bytes of the message `digest`, if the store has them undamaged.
    async fn stored_message(&self, digest: ObjectId) -> Result<Option<Vec<u8>>, RemoteError> {
        let bytes = self.store.read_part(digest).await?;
        Ok(bytes.filter(|bytes| ObjectId::from(Digest::of(bytes)) == digest))
    }

    /// The tip of a listed branch, unless it has been deleted since.
    async fn tip_of(&self, object: ListedObject) -> Result<Option<Tip>, RemoteError> {
        let branch = BranchName::new(object.key.strip_prefix(BRANCHES).unwrap_or_default());
        if key_of(&branch).is_err() {
            return Ok(None);
        }
        let known = locked(&self.listed).get(&branch).cloned();
        if let Some((_, digest)) = known.filter(|(version, _)| *version == object.version) {
            return Ok(Some(Tip { branch, digest }));
        }
        let Some(bytes) = self.cells.read(&object.key).await? else { return Ok(None) };
        let digest = StoredTip::digest_in(&bytes);
        locked(&self.listed).insert(branch.clone(), (object.version, digest));
        Ok(Some(Tip { branch, digest }))
    }
}

#[async_trait]
impl Mailbox for BucketMailbox {
    async fn check(&self) -> Result<(), RemoteError> {
        self.cells.check_trust().await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError> {
        let mut objects = self.cells.client.list(&format!("{BRANCHES}{prefix}")).await?;
        if prefix == MAILBOX_PREFIX {
            self.leftovers.note(&objects);
        }
        objects.retain(|object| object.size > 0);
        let tips = stream::iter(objects).map(|object| self.tip_of(object));
        let tips: Vec<_> = tips.buffered(PARALLEL_BRANCHES).try_collect().await?;
        let tips: Vec<Tip> = tips.into_iter().flatten().collect();
        let is_listed = |branch: &_| tips.binary_search_by(|tip| tip.branch.cmp(branch)).is_ok();
        locked(&self.listed).retain(|branch, _| is_listed(branch));
        Ok(tips)
    }

    async fn fetch(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        self.receive(branch, Depth::BackTo(known)).await
    }

    async fn fetch_tip(
        &self,
        branch: &BranchName,
        _: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        self.receive(branch, Depth::Tip).await
    }

    async fn open(
        &self,
        digest: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError> {
        let Some(bytes) = self.stored_message(digest).await? else {
            if self.store.holds(digest).await {
                return Ok(Err(Malformed::Unreadable));
            }
            return Err(RemoteError::Unreachable(format!("{digest} has not been fetched")));
        };
        Ok(match message::decode(&bytes) {
            Some(envelope) if envelope.body.len() > limit => Err(Malformed::Oversize),
            decoded => decoded.ok_or(Malformed::Unreadable),
        })
    }

    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError> {
        let unfit = |why| RemoteError::Unusable(format!("the message {:?} {why}", envelope.name));
        let bytes = message::encode(envelope).ok_or_else(|| unfit("could not be read back"))?;
        if let Some(parent) = envelope.parent
            && !self.store.has_part(parent).await
        {
            return Err(unfit("follows one that this node does not have"));
        }
        if let Some(outputs) = envelope.outputs
            && !self.store.holds(outputs).await
        {
            return Err(unfit("has outputs that this node does not have"));
        }
        self.store.write_part(bytes).await
    }

    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome> {
        let changes: Vec<_> = moves.iter().map(|one| self.make(one)).collect();
        let outcomes = stream::iter(changes).buffered(PARALLEL_BRANCHES);
        let outcomes = outcomes.map(|outcome| outcome.unwrap_or_else(failed)).collect().await;
        if moves.iter().any(|one| one.new.is_none()) {
            self.leftovers.sweep(&self.cells.client).await;
        }
        outcomes
    }
}

fn key_of(branch: &BranchName) -> Result<String, RemoteError> {
    let name = branch.as_str();
    if name.starts_with(MAILBOX_PREFIX) && !name.contains('/') && is_valid_ref_name(name) {
        return Ok(format!("{BRANCHES}{name}"));
    }
    let why = format!("{branch:?} is no branch of a mailbox: those are {MAILBOX_PREFIX}*");
    Err(RemoteError::Unusable(why))
}
