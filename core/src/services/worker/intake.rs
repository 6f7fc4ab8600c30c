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
        let found = envelope.and_then(|envelope| self.check(commit, &envelope, branch));
        Ok(found.unwrap_or_else(|why| {
            self.worker.emit(WorkerEvent::Rejected(branch, commit, why));
            Found::Ignored(commit)
        }))
    }

    fn check(
        &self,
        commit: ObjectId,
        envelope: &Envelope,
        branch: &BranchName,
    ) -> Result<Found, Rejected> {
        let Worker { secret, name, context, .. } = self.worker;
        let message = Message::open(envelope, secret, name, branch, context.clock.now())?;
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
