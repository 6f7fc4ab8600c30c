//! From a branch in a listing to an attempt that is this node's.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::future::{Either, select};

use super::Node;
use super::attempt::Attempt;
use crate::base::name::BranchName;
use crate::base::object_id::ObjectId;
use crate::ports::{RemoteError, Timestamp};
use crate::protocols::mail::{
    Assignment, Body, Exchange, MailboxClient, MailboxError, Message, Rejected, Work,
};
use crate::runtime::event::WorkerEvent;

/// The tip at which a branch needs nothing more. Without one, the next listing brings it up again.
pub(super) type Visit = Option<ObjectId>;

/// The node's capacity, which all runs share.
#[derive(Default)]
pub(super) struct Slots {
    busy: usize,
    /// The oldest assignment gets the next slot.
    queue: BTreeSet<(Timestamp, BranchName)>,
}

impl Slots {
    pub(super) fn busy(&self) -> usize {
        self.busy
    }
}

/// An assignment that may be acted on.
struct Offer {
    commit: ObjectId,
    message: Message,
    assignment: Assignment,
}

impl<'a> Node<'a> {
    pub(super) async fn visit(&self, branch: &BranchName) -> Visit {
        let context = self.worker.context;
        let Offer { commit, message, assignment } =
            match context.unless_interrupted(self.look_at(branch)).await.ok()? {
                Ok(Ok(offer)) => offer,
                Ok(Err(visit)) => return visit,
                Err(error) => {
                    self.emit(WorkerEvent::Unreachable(&error.to_string()));
                    return None;
                }
            };
        // What the orchestrator would not read is not worth sending.
        let limits = [self.worker.settings.transfer.limits, assignment.limits];
        let (issued, limit) =
            (message.issued_at, limits[0].max_manifest_bytes.min(limits[1].max_manifest_bytes));
        let mut exchange = Exchange::new(&self.post, self.worker.secret, limit, commit, message);
        let slot = if exchange.header().kind == Work::Probe {
            None
        } else {
            context.unless_interrupted(self.await_slot(&exchange, issued)).await.ok()??;
            Some(self.slots.hold(|slots| slots.busy += 1, |slots| slots.busy -= 1))
        };

        let claimant = self.worker.instance;
        match exchange
            .say(|_| Body::Claim { claimant: claimant.clone() }, None, MailboxClient::REQUEST)
            .await
        {
            Ok(()) => {
                self.emit(WorkerEvent::Claimed(exchange.header(), exchange.steps()[1].commit))
            }
            Err(MailboxError::Gone | MailboxError::Overtaken | MailboxError::Rejected(..)) => {
                return None;
            }
            Err(error) => {
                self.emit(WorkerEvent::Unreachable(&error.to_string()));
                // A refusal would only be repeated.
                return matches!(error, MailboxError::Refused(_) | MailboxError::Oversize(_))
                    .then_some(commit);
            }
        }
        let attempt = Attempt::new(self, exchange.header().clone(), assignment);
        let tip = attempt.run(exchange, issued).await;
        drop(slot);
        attempt.clean_up().await;
        self.active.set(context.clock.elapsed());
        Some(tip)
    }

    /// The assignment at the tip of `branch`, or else what to make of the visit.
    async fn look_at(&self, branch: &BranchName) -> Result<Result<Offer, Visit>, RemoteError> {
        let worker = self.worker;
        let _door = self.door.lock().await;
        let Some(commit) = self.post.fetch(branch, &[], MailboxClient::REQUEST).await? else {
            return Ok(Err(None));
        };
        let envelope =
            worker.mailbox.open(commit, worker.settings.transfer.limits.max_manifest_bytes).await?;
        let judge = || {
            let envelope = envelope?;
            let message = Message::open(
                &envelope,
                worker.secret,
                worker.name,
                branch,
                worker.context.clock.now(),
            )?;
            // An attempt that is under way, or over, is another process's or was this one's.
            let Body::Assignment(assignment) = &message.body else { return Ok(None) };
            Rejected::Chain.unless(envelope.parent.is_none() && message.assignment.is_none())?;
            let (permits, publishes) = (assignment.permits, message.header.kind == Work::Publish);
            Rejected::Permit.unless(!permits.native_refs && permits.publish == publishes)?;
            Rejected::Replay.unless(!self.seen.has(&message.header))?;
            Ok(Some(Offer { commit, assignment: Assignment::clone(assignment), message }))
        };
        let offer =
            judge().inspect_err(|why| self.emit(WorkerEvent::Rejected(branch, commit, *why)));
        Ok(offer.ok().flatten().ok_or(Some(commit)))
    }

    /// Ends when a slot is free and it is this assignment's turn, or with nothing if its branch moves.
    async fn await_slot(&self, exchange: &Exchange<'a, '_>, issued: Timestamp) -> Option<()> {
        let turn = (issued, exchange.header().branch.clone());
        let _queued = self.slots.hold(
            |slots| slots.queue.extend([turn.clone()]),
            |slots| slots.queue.retain(|other| *other != turn),
        );
        let is_next = |slots: &Slots| {
            (slots.busy < self.worker.settings.concurrency && slots.queue.first() == Some(&turn))
                .then_some(())
        };
        match select(pin!(self.slots.until(is_next)), pin!(exchange.moved())).await {
            Either::Left(_) => Some(()),
            Either::Right(_) => None,
        }
    }
}
