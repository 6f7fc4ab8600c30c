//! One attempt on one worker: sending it, waiting for it and withdrawing it.

use std::fmt::Display;
use std::time::Duration;

use super::mailboxes::Mailboxes;
use super::retries::{AttemptError, worker_failure};
use super::workers::WorkerId;
use crate::base::ObjectId;
use crate::model::workspace::Execution;
use crate::ports::within;
use crate::protocols::mail::{
    Ack, Assignment, Body, Chain, ChainEntry, Exchange, Header, MailboxClient, MailboxError, Report,
};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Failure, Place, PoolEvent, TaskProgress, WorkerRemoval};

/// How much longer than a command's grace an interrupted run waits for an `ack`.
const ACK_MARGIN: Duration = Duration::from_secs(2);

/// Why the worker of an attempt that has [timed out](Wait::TimedOut) is given up.
pub(super) const TIMED_OUT: &str = "it has stopped answering, or is past timeouts.task";

pub(super) struct Attempt<'c, 'a> {
    context: &'c Context<'a, ()>,
    settings: &'a Execution,
    mailboxes: &'c Mailboxes<'a>,
    worker: WorkerId,
    place: Place<'c>,
    exchange: Exchange<'a, 'c>,
    /// The time that the worker has to claim the attempt, and again to end it.
    time_limit: Duration,
    /// The bound on a read, which may bring outputs.
    read_limit: Duration,
    sent_at: Duration,
    claimed_at: Option<Duration>,
    /// When the chain last grew.
    grown_at: Duration,
    /// The length that it grew to.
    known_length: usize,
    removal: Option<WorkerRemoval>,
}

/// What ends the wait for a worker.
pub(super) enum Wait {
    /// It has sent its result.
    Finished,
    /// It asks for the authorization to publish.
    Ready,
    /// Nobody has claimed the attempt in time.
    Unclaimed,
    /// The worker has fallen silent, or is past its deadline.
    TimedOut,
    /// The branch is gone, or holds a forgery.
    Broken(MailboxError),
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

impl<'c, 'a> Attempt<'c, 'a> {
    /// Signs the assignment. Nothing is sent yet.
    pub(super) async fn draft(
        context: &'c Context<'a, ()>,
        mailboxes: &'c Mailboxes<'a>,
        worker: WorkerId,
        place: Place<'c>,
        header: &Header,
        assignment: &Assignment,
    ) -> Result<Self, MailboxError> {
        let settings = mailboxes.workers.settings;
        let no_outputs = assignment.outputs.is_empty();
        Ok(Self {
            exchange: mailboxes.draft(worker, header, assignment).await?,
            context,
            settings,
            mailboxes,
            worker,
            place,
            time_limit: Duration::from_secs(assignment.deadline_seconds),
            read_limit: if no_outputs { MailboxClient::REQUEST } else { settings.transfer.timeout },
            sent_at: Duration::ZERO,
            claimed_at: None,
            grown_at: Duration::ZERO,
            known_length: 1,
            removal: None,
        })
    }

    pub(super) fn header(&self) -> &Header {
        self.chain().header()
    }

    /// The messages of the attempt that have been read so far.
    pub(super) fn chain(&self) -> &Chain {
        &self.exchange.chain
    }

    /// The result, once there is one.
    pub(super) fn result(&self) -> Option<(&ChainEntry, &Report)> {
        let last = self.chain().last();
        if let Body::Result(report) = &last.body { Some((last, report)) } else { None }
    }

    /// When the claim was first seen.
    pub(super) fn claimed_at(&self) -> Option<Duration> {
        self.claimed_at
    }

    /// Why the worker must leave the pool, if it must.
    pub(super) fn removal(&self) -> Option<WorkerRemoval> {
        self.removal
    }

    /// Marks the worker for [removal](Self::removal), because the attempt may still be running.
    pub(super) fn lose_worker(&mut self, why: WorkerRemoval) {
        self.removal.get_or_insert(why);
    }

    pub(super) async fn send(&mut self) -> Result<(), MailboxError> {
        self.mailboxes.own(self.worker, &self.header().branch);
        let sent = self.exchange.send().await;
        self.sent_at = self.context.clock.elapsed();
        self.report_forgery(sent)?;
        self.emit(PoolEvent::Assigned(self.header()));
        self.context.progress(self.place, TaskProgress::Offered(&self.header().node));
        Ok(())
    }

    /// Adds the message that `body` makes of the last commit.
    pub(super) async fn append(
        &mut self,
        body: impl Fn(ObjectId) -> Body,
    ) -> Result<(), MailboxError> {
        let appended = self.exchange.append(body).await;
        self.report_forgery(appended)
    }

    /// Waits until there is something to act on. It may be dropped and called again.
    pub(super) async fn wait(&mut self) -> Wait {
        let clock = self.context.clock;
        // Time runs out only on a read that started after it was due. This process may have been
        // the one that stood still.
        let mut read_at = None;
        loop {
            let due = self.due();
            match self.chain().last().body {
                Body::Result(_) => return Wait::Finished,
                Body::Ready { .. } => return Wait::Ready,
                Body::Assignment(_) if read_at >= Some(due) => return Wait::Unclaimed,
                _ if read_at >= Some(due) => return Wait::TimedOut,
                _ => {}
            }
            within(clock, due.saturating_sub(clock.elapsed()), self.exchange.moved()).await;
            read_at = Some(clock.elapsed());
            let read = self.exchange.refresh(self.read_limit).await;
            match self.report_forgery(read) {
                Ok(()) | Err(MailboxError::Unreachable(_)) => {}
                Err(error) => return Wait::Broken(error),
            }
        }
    }

    /// When the worker must next have been heard from.
    fn due(&mut self) -> Duration {
        let now = self.context.clock.elapsed();
        let length = self.chain().entries().len();
        if length == 1 {
            return self.sent_at.saturating_add(self.time_limit);
        }
        let is_sending = matches!(self.chain().last().body, Body::Beat { sending: true, .. });
        if length != self.known_length {
            self.grown_at = now;
            self.known_length = length;
            let progress = if is_sending { TaskProgress::Returning } else { TaskProgress::Claimed };
            self.context.progress(self.place, progress(&self.header().node));
        }
        let claimed_at = *self.claimed_at.get_or_insert(now);
        if is_sending {
            return self.grown_at.saturating_add(self.settings.transfer.timeout);
        }
        // The worker stops the task itself, and needs a moment to do that and say so.
        let limit = self.time_limit.saturating_add(self.context.bounds.grace * 2);
        let silent_at = self.grown_at.saturating_add(self.settings.timeouts.silence);
        claimed_at.saturating_add(limit).min(silent_at)
    }

    /// Takes back an assignment that has not been claimed. It is `Overtaken` if it has.
    pub(super) async fn revoke(&mut self) -> Result<(), MailboxError> {
        let deleted = self.exchange.delete().await;
        match self.report_forgery(deleted) {
            // A mailbox that forbids deletions still takes a cancel, which no claim can follow.
            Err(MailboxError::Refused(_)) => self.cancel().await,
            deleted => deleted,
        }
    }

    pub(super) async fn withdraw(&mut self) -> Withdrawal {
        let mut written = Err(MailboxError::Overtaken);
        if self.chain().entries().len() == 1 {
            written = self.revoke().await;
        }
        if written == Err(MailboxError::Overtaken) {
            written = self.cancel().await;
        }
        match written {
            _ if self.result().is_some() => Withdrawal::Overtaken,
            Ok(()) if self.chain().was_claimed() => Withdrawal::Cancelled,
            Ok(()) => Withdrawal::Revoked,
            Err(error) => Withdrawal::Failed(error),
        }
    }

    /// Withdraws the attempt of a worker that is lost, so that a late result is refused. It
    /// succeeds if the result was there first.
    pub(super) async fn abandon(
        &mut self,
        why: WorkerRemoval,
        error: &dyn Display,
    ) -> Result<(), AttemptError> {
        let failure = worker_failure(self.header(), error);
        let error = match self.withdraw().await {
            Withdrawal::Overtaken => return Ok(()),
            Withdrawal::Revoked => AttemptError::Unclaimed(failure),
            Withdrawal::Cancelled | Withdrawal::Failed(_) => AttemptError::WorkerLost(failure),
        };
        self.lose_worker(why);
        Err(error)
    }

    /// Withdraws an attempt that has no authorization, waits for it to stop, and fails with `why`.
    /// It succeeds if the result was there first.
    pub(super) async fn abort(&mut self, why: Failure) -> Result<(), Failure> {
        let mut limit = self.settings.timeouts.cancel;
        // Whoever sent the signal will not wait long, and nothing irreversible depends on the answer.
        if self.context.is_interrupted() {
            limit = limit.min(self.context.bounds.grace + ACK_MARGIN);
        }
        match self.withdraw().await {
            Withdrawal::Overtaken => return Ok(()),
            Withdrawal::Revoked => {}
            Withdrawal::Cancelled if self.await_end_within(limit).await.is_some() => {}
            Withdrawal::Cancelled => self.lose_worker(WorkerRemoval::CancelUnacknowledged),
            Withdrawal::Failed(_) => self.lose_worker(WorkerRemoval::Transport),
        }
        Err(why)
    }

    async fn cancel(&mut self) -> Result<(), MailboxError> {
        let appended = self.append(|tip| Body::Cancel { tip }).await;
        // One that was given up on may have landed since.
        let cancel = self.chain().find(|body| matches!(body, Body::Cancel { .. }));
        let Some(commit) = cancel else { return appended };
        self.emit(PoolEvent::Withdrawn(self.header(), commit));
        Ok(())
    }

    /// Waits for the chain of a withdrawn attempt to end, and returns the `ack` if it ends in one.
    pub(super) async fn await_end(&mut self) -> Option<Ack> {
        self.await_end_within(self.settings.timeouts.cancel).await
    }

    async fn await_end_within(&mut self, limit: Duration) -> Option<Ack> {
        let clock = self.context.clock;
        let due = clock.elapsed().saturating_add(limit);
        let mut was_last_read = false;
        loop {
            match self.chain().last().body {
                Body::Ack(ack) => return Some(ack),
                _ if was_last_read || self.result().is_some() => return None,
                _ => {}
            }
            within(clock, due.saturating_sub(clock.elapsed()), self.exchange.moved()).await;
            let is_overdue = clock.elapsed() >= due;
            let read = self.exchange.refresh(MailboxClient::REQUEST).await;
            let read = self.report_forgery(read);
            was_last_read = is_overdue || read.is_err_and(|error| error.is_broken_branch());
        }
    }

    /// Leaves the branch in the mailbox at the end of the run, as evidence.
    pub(super) fn keep_branch(&self) {
        self.mailboxes.keep(&self.header().branch);
    }

    pub(super) fn stop_keeping_branch(&self) {
        self.mailboxes.stop_keeping(&self.header().branch);
    }

    /// Reports a forgery, and keeps its branch for whoever looks into it.
    fn report_forgery(&self, result: Result<(), MailboxError>) -> Result<(), MailboxError> {
        if let Err(MailboxError::Rejected(commit, why)) = result {
            self.emit(PoolEvent::Rejected(self.header(), commit, why));
            self.keep_branch();
        }
        result
    }

    pub(super) fn emit(&self, event: PoolEvent<'_>) {
        self.context.emit(self.place, Event::Pool(event));
    }
}
