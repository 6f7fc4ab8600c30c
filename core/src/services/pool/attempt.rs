//! Following one attempt on one worker, and taking it back.

use std::time::Duration;

use super::{Coordinator, LinkId};
use crate::base::name::{NodeName, TaskName};
use crate::ports::within;
use crate::protocols::mail::{
    Ack, Assignment, Body, Exchange, Header, MailboxClient, MailboxError, Message, PROTOCOL,
    Report, Step, Work,
};
use crate::runtime::event::{Place, PoolEvent, Progress, WorkerRemoval};

pub(super) struct Attempt<'c, 'a> {
    pub(super) pool: &'c Coordinator<'a>,
    pub(super) place: Place<'c>,
    pub(super) link: LinkId,
    pub(super) exchange: Exchange<'a, 'c>,
    /// For it to be claimed, and again for it to end.
    patience: Duration,
    /// The bound on a read, which may bring outputs.
    read_limit: Duration,
    sent: Duration,
    pub(super) claimed: Option<Duration>,
    /// When the chain last grew, and to what length.
    heard: (Duration, usize),
}

/// What ends the wait for a worker.
pub(super) enum Heard {
    Result,
    Ready,
    /// Nobody has claimed it in time.
    Nobody,
    /// The worker has fallen silent, or is past its deadline.
    Nothing,
    Trouble(MailboxError),
}

/// What came of taking an attempt back.
pub(super) enum Withdrawal {
    /// It was never claimed, and now cannot be.
    Revoked,
    /// The `cancel` has landed, so no result and no `go` can.
    Cancelled,
    /// Its result was there first.
    Overtaken,
    Failed(MailboxError),
}

impl<'a> Coordinator<'a> {
    /// The header of an attempt on `node`, with a branch of its own.
    pub(super) fn header(
        &self,
        node: &NodeName,
        kind: Work,
        task: TaskName,
        attempt: u32,
    ) -> Header {
        Header {
            protocol: PROTOCOL,
            kind,
            run: self.pool.run.clone(),
            plan_digest: self.plan_digest,
            task,
            attempt,
            generation: self.generation,
            node: node.clone(),
            branch: self.name_branch(node.as_str(), kind.as_str()),
        }
    }

    /// Signs an assignment. Nothing is sent yet.
    pub(super) async fn draft<'c>(
        &'c self,
        place: Place<'c>,
        id: LinkId,
        header: &Header,
        assignment: &Assignment,
    ) -> Result<Attempt<'c, 'a>, MailboxError> {
        let (link, transfer) = (&self.links[id.0], &self.settings.transfer);
        let message = Message {
            header: header.clone(),
            issued_at: self.context.clock.now(),
            assignment: None,
            body: Body::Assignment(Box::new(assignment.clone())),
        };
        let exchange = Exchange::draft(
            &self.posts[link.post.0],
            &link.secret,
            transfer.limits.max_manifest_bytes,
            message,
        )
        .await?;
        Ok(Attempt {
            pool: self,
            place,
            link: id,
            exchange,
            patience: Duration::from_secs(assignment.deadline_seconds),
            read_limit: if assignment.outputs.is_empty() {
                MailboxClient::REQUEST
            } else {
                transfer.timeout
            },
            sent: Duration::ZERO,
            claimed: None,
            heard: (Duration::ZERO, 1),
        })
    }

    /// Gives the worker of `header` no more work.
    pub(super) fn dismiss(&self, link: LinkId, header: &Header, why: WorkerRemoval) {
        if self.nodes.remove(link) {
            self.emit(Place::Run, PoolEvent::Dropped(header, why));
        }
    }
}

impl Attempt<'_, '_> {
    pub(super) fn header(&self) -> &Header {
        self.exchange.header()
    }

    /// The result, once there is one.
    pub(super) fn result(&self) -> Option<(&Step, &Report)> {
        let last = self.exchange.last();
        if let Body::Result(report) = &last.body { Some((last, report)) } else { None }
    }

    pub(super) async fn send(&mut self) -> Result<(), MailboxError> {
        self.pool.branches.own(self.pool.links[self.link.0].post, &self.header().branch);
        let sent = self.exchange.send().await;
        self.sent = self.pool.context.clock.elapsed();
        self.checked(sent)?;
        self.pool.emit(self.place, PoolEvent::Assigned(self.header()));
        self.pool.context.progress(self.place, Progress::Offered(&self.header().node));
        Ok(())
    }

    /// Waits until there is something to act on. It may be dropped and called again.
    pub(super) async fn follow(&mut self) -> Heard {
        let clock = self.pool.context.clock;
        // Time runs out only on a read that started after it was due. This process may have been
        // the one that stood still.
        let mut looked = None;
        loop {
            let due = self.due();
            match self.exchange.last().body {
                Body::Result(_) => return Heard::Result,
                Body::Ready { .. } => return Heard::Ready,
                Body::Assignment(_) if looked >= Some(due) => return Heard::Nobody,
                _ if looked >= Some(due) => return Heard::Nothing,
                _ => {}
            }
            within(clock, due.saturating_sub(clock.elapsed()), self.exchange.moved()).await;
            looked = Some(clock.elapsed());
            let read = self.exchange.refresh(self.read_limit).await;
            match self.checked(read) {
                Ok(()) | Err(MailboxError::Unreachable(_)) => {}
                Err(error) => return Heard::Trouble(error),
            }
        }
    }

    /// When the worker must next have been heard from.
    fn due(&mut self) -> Duration {
        let (context, settings) = (self.pool.context, self.pool.settings);
        let (now, length) = (context.clock.elapsed(), self.exchange.steps().len());
        if length == 1 {
            return self.sent.saturating_add(self.patience);
        }
        let is_sending = matches!(self.exchange.last().body, Body::Beat { sending: true, .. });
        if length != self.heard.1 {
            self.heard = (now, length);
            let progress = if is_sending { Progress::Returning } else { Progress::Claimed };
            context.progress(self.place, progress(&self.header().node));
        }
        let claimed = *self.claimed.get_or_insert(now);
        if is_sending {
            return self.heard.0.saturating_add(settings.transfer.timeout);
        }
        // The worker stops the task itself, and needs a moment to do that and say so.
        let deadline =
            claimed.saturating_add(self.patience).saturating_add(context.bounds.grace * 2);
        deadline.min(self.heard.0.saturating_add(settings.timeouts.silence))
    }

    /// Takes back an assignment that has not been claimed. It is `Overtaken` if it has.
    pub(super) async fn revoke(&mut self) -> Result<(), MailboxError> {
        let deleted = self.exchange.delete().await;
        match self.checked(deleted) {
            // A mailbox that forbids deletions still takes a cancel, which no claim can follow.
            Err(MailboxError::Refused(_)) => self.cancel().await,
            deleted => deleted,
        }
    }

    pub(super) async fn withdraw(&mut self) -> Withdrawal {
        let mut written = Err(MailboxError::Overtaken);
        if self.exchange.steps().len() == 1 {
            written = self.revoke().await;
        }
        if written == Err(MailboxError::Overtaken) {
            written = self.cancel().await;
        }
        match written {
            _ if self.result().is_some() => Withdrawal::Overtaken,
            Ok(()) if self.was_claimed() => Withdrawal::Cancelled,
            Ok(()) => Withdrawal::Revoked,
            Err(error) => Withdrawal::Failed(error),
        }
    }

    pub(super) fn was_claimed(&self) -> bool {
        self.exchange.steps().iter().any(|step| matches!(step.body, Body::Claim { .. }))
    }

    async fn cancel(&mut self) -> Result<(), MailboxError> {
        let is_cancel = |step: &&Step| matches!(step.body, Body::Cancel { .. });
        let said =
            self.exchange.say(|tip| Body::Cancel { tip }, None, MailboxClient::REQUEST).await;
        let said = self.checked(said);
        // One that was given up on may have landed since.
        let Some(cancel) = self.exchange.steps().iter().find(is_cancel) else { return said };
        self.pool.emit(self.place, PoolEvent::Withdrawn(self.header(), cancel.commit));
        Ok(())
    }

    /// Waits for the chain to end, for `limit` at most, and gives the `ack` if it ends in one.
    pub(super) async fn await_end(&mut self, limit: Duration) -> Option<Ack> {
        let clock = self.pool.context.clock;
        let (due, mut is_last_look) = (clock.elapsed().saturating_add(limit), false);
        loop {
            match self.exchange.last().body {
                Body::Ack(ack) => return Some(ack),
                _ if is_last_look || self.result().is_some() => return None,
                _ => {}
            }
            within(clock, due.saturating_sub(clock.elapsed()), self.exchange.moved()).await;
            is_last_look = clock.elapsed() >= due;
            let read = self.exchange.refresh(MailboxClient::REQUEST).await;
            is_last_look |=
                matches!(self.checked(read), Err(MailboxError::Gone | MailboxError::Rejected(..)));
        }
    }

    pub(super) fn dismiss(&self, why: WorkerRemoval) {
        self.pool.dismiss(self.link, self.header(), why);
    }

    /// Reports a forgery, and keeps its branch for whoever looks into it.
    pub(super) fn checked(&self, result: Result<(), MailboxError>) -> Result<(), MailboxError> {
        if let Err(MailboxError::Rejected(commit, why)) = result {
            self.pool.emit(self.place, PoolEvent::Rejected(self.header(), commit, why));
            self.pool.branches.keep(&self.header().branch, true);
        }
        result
    }
}
