//! Reading the tip of a branch, and deciding whether it is an assignment that this node may claim.

use futures::lock::Mutex;

use super::Worker;
use super::seen::Seen;
use crate::base::{BranchName, ObjectId};
use crate::ports::{Envelope, RemoteError};
use crate::protocols::mail::{Assignment, Body, MailboxClient, Message, Rejected, Work};
use crate::runtime::event::WorkerEvent;

pub(super) struct Intake<'n, 'a> {
    pub(super) worker: &'n Worker<'a>,
    pub(super) client: &'n MailboxClient<'a>,
    pub(super) seen: &'n Seen<'a>,
    /// Held for the first read of a branch, so that a full mailbox starts one git at a time.
    pub(super) reading: Mutex<()>,
}

/// What the tip of a branch holds.
pub(super) enum Found {
    /// An assignment that may be claimed: its commit, its message and that message's body.
    Offer(ObjectId, Box<Message>, Box<Assignment>),
    /// An attempt that an earlier process of this node has claimed and not ended: its assignment.
    Lost(ObjectId, Box<Message>),
    /// This commit is rejected, or its attempt is under way or over.
    Ignored(ObjectId),
    /// The branch has been deleted.
    Gone,
}

impl Intake<'_, '_> {
    pub(super) async fn read(&self, branch: &BranchName) -> Result<Found, RemoteError> {
        let _reading = self.reading.lock().await;
        let Some(commit) = self.client.fetch(branch, &[], MailboxClient::REQUEST).await? else {
            return Ok(Found::Gone);
        };
        let limit = self.worker.settings.transfer.limits.max_manifest_bytes;
        let envelope = self.worker.mailbox.open(commit, limit).await?.map_err(Rejected::from);
        let found = match envelope.and_then(|it| Ok((self.open(&it, branch)?, it))) {
            Ok((message, _)) if let Some(first) = self.left_unfinished(&message) => {
                let envelope =
                    self.worker.mailbox.open(first, limit).await?.map_err(Rejected::from);
                let assignment = envelope.and_then(|envelope| self.open(&envelope, branch));
                assignment.map(|message| Found::Lost(first, Box::new(message)))
            }
            opened => opened.and_then(|(message, envelope)| self.check(commit, &envelope, message)),
        };
        Ok(found.unwrap_or_else(|why| {
            self.worker.emit(WorkerEvent::Rejected(branch, commit, why));
            Found::Ignored(commit)
        }))
    }

    fn open(&self, envelope: &Envelope, branch: &BranchName) -> Result<Message, Rejected> {
        let Worker { secret, name, context, .. } = self.worker;
        Message::open(envelope, secret, name, branch, context.clock.now())
    }

    /// The assignment of an attempt that `tip` shows as under way, and this node's record as its own.
    /// No branch is read while this process runs its attempt.
    fn left_unfinished(&self, tip: &Message) -> Option<ObjectId> {
        let is_under_way = matches!(
            tip.body,
            Body::Claim { .. } | Body::Beat { .. } | Body::Ready { .. } | Body::Go { .. }
        );
        tip.assignment.filter(|_| is_under_way && self.seen.has(&tip.header))
    }

    fn check(
        &self,
        commit: ObjectId,
        envelope: &Envelope,
        message: Message,
    ) -> Result<Found, Rejected> {
        let Body::Assignment(assignment) = &message.body else { return Ok(Found::Ignored(commit)) };
        Rejected::Chain.unless(envelope.parent.is_none() && message.assignment.is_none())?;
        let publishes = message.header.kind == Work::Publish;
        let permits = assignment.permits;
        Rejected::Permit.unless(!permits.native_refs && permits.publish == publishes)?;
        Rejected::Replay.unless(!self.seen.has(&message.header))?;
        let assignment = assignment.clone();
        Ok(Found::Offer(commit, Box::new(message), assignment))
    }
}
