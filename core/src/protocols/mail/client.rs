//! Requests to one mailbox, and one poll of it for all tasks of a process that wait for a message.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, WeakShared, select};

use super::Rejected;
use crate::base::{BranchName, ObjectId, Watched};
use crate::ports::{Clock, Mailbox, Move, Rejection, RemoteError, WriteOutcome, within};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::protocols::remote::{bounded, no_answer};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// The shortest pause of a worker whose slots are all at work. It could start no task, so only a
/// withdrawal or a probe waits for it.
const BUSY_PAUSE: Duration = Duration::from_secs(1);

/// A worker that is not answered at once soon pauses for this long, however quick a listing is. Many
/// workers share one mailbox, and their polls would slow the writes that they wait for.
const IDLE_PAUSE: Duration = Duration::from_millis(150);

/// A push has to fit a command line.
const DELETIONS_PER_PUSH: usize = 200;

/// A pause is a share of the time since anything but a beat happened, so that the delay in noticing the
/// end of a task stays small beside the task. The share grows with what a listing costs.
const SMALLEST_SHARE: f64 = 1.0 / 256.0;
const LARGEST_SHARE: f64 = 1.0 / 8.0;
const SHARE_PER_SECOND_OF_LISTING: f64 = 1.25;

/// A message takes the other side at least this many times as long to answer as a listing takes: it
/// lists the mailbox, and then fetches and pushes with two requests each.
const LISTINGS_PER_ANSWER: u32 = 5;

/// Why a branch cannot be read or added to.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum MailboxError {
    #[error("the branch has been deleted from the mailbox")]
    Gone,
    #[error("the branch holds a message that is not authentic ({1})")]
    Rejected(ObjectId, Rejected),
    #[error("the other side has spoken first")]
    Overtaken,
    #[error("the mailbox refused the write: {0}")]
    Refused(String),
    #[error("the message has {0} bytes, which is more than transfer.maxManifestBytes allows")]
    Oversize(usize),
    /// A write that ends in this may have landed, and may yet.
    #[error("the mailbox is unreachable: {0}")]
    Unreachable(#[from] RemoteError),
}

impl MailboxError {
    /// Whether the branch is gone or forged, so that nothing more can come on it.
    pub(crate) fn is_broken_branch(&self) -> bool {
        matches!(self, Self::Gone | Self::Rejected(..))
    }
}

/// Where each branch was in one listing.
pub(crate) type Tips = Rc<BTreeMap<BranchName, ObjectId>>;

type Listing<'a> = LocalBoxFuture<'a, Result<Tips, RemoteError>>;

/// One mailbox, with a deadline on every request and one listing for all who wait.
pub(crate) struct MailboxClient<'a> {
    poller: Rc<Poller<'a>>,
    /// The listing that is under way. Whoever waits for it drives it, and it ends with the last.
    listing: RefCell<Option<WeakShared<Listing<'a>>>>,
}

struct Poller<'a> {
    mailbox: &'a dyn Mailbox,
    clock: &'a dyn Clock,
    prefix: String,
    latest: RefCell<Option<Tips>>,
    /// When something last changed.
    changed_at: Watched<Duration>,
    round_trip: Cell<Duration>,
    failures: Cell<u32>,
    /// How many of a worker's slots are not at work. It is `None` on an orchestrator.
    idle_slots: Cell<Option<usize>>,
}

/// Counts a slot as at work, until it is dropped.
pub(crate) struct AtWork<'a>(Rc<Poller<'a>>);

impl Drop for AtWork<'_> {
    fn drop(&mut self) {
        self.0.idle_slots.update(|slots| slots.map(|idle| idle + 1));
    }
}

impl<'a> MailboxClient<'a> {
    /// The bound on a request that moves no files.
    pub(crate) const REQUEST: Duration = Duration::from_secs(30);

    /// Watches the branches whose names start with `prefix`.
    pub(crate) fn new(mailbox: &'a dyn Mailbox, clock: &'a dyn Clock, prefix: String) -> Self {
        let (latest, round_trip, failures, idle_slots) = Default::default();
        let changed_at = Watched::new(clock.elapsed());
        let poller =
            Poller { mailbox, clock, prefix, latest, changed_at, round_trip, failures, idle_slots };
        Self { poller: Rc::new(poller), listing: RefCell::default() }
    }

    /// The same for a worker with so many `slots`.
    pub(crate) fn with_slots(self, slots: usize) -> Self {
        self.poller.idle_slots.set(Some(slots));
        self
    }

    /// Notes that a task which has a slot expects no message for now.
    pub(crate) fn at_work(&self) -> AtWork<'a> {
        self.poller.idle_slots.update(|slots| slots.map(|idle| idle.saturating_sub(1)));
        AtWork(Rc::clone(&self.poller))
    }

    pub(crate) fn mailbox(&self) -> &'a dyn Mailbox {
        self.poller.mailbox
    }

    pub(crate) fn clock(&self) -> &'a dyn Clock {
        self.poller.clock
    }

    /// A listing that starts now.
    pub(crate) async fn list(&self) -> Result<Tips, RemoteError> {
        self.poller.list().await
    }

    /// The next listing. It may have been started before this call.
    pub(crate) async fn next_listing(&self) -> Result<Tips, RemoteError> {
        let current = self.listing.borrow().as_ref().and_then(WeakShared::upgrade);
        let listing = current.filter(|listing| listing.peek().is_none()).unwrap_or_else(|| {
            let poller = Rc::clone(&self.poller);
            async move { poller.pause_and_list().await }.boxed_local().shared()
        });
        self.listing.replace(listing.downgrade());
        listing.await
    }

    /// Brings the messages of `branch` into the store, and gives its tip.
    pub(crate) async fn fetch(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
        limit: Duration,
    ) -> Result<Option<ObjectId>, RemoteError> {
        bounded(self.clock(), limit, self.mailbox().fetch(branch, known)).await
    }

    /// The same for the files of its tip alone.
    pub(crate) async fn fetch_tip(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
        limit: Duration,
    ) -> Result<Option<ObjectId>, RemoteError> {
        bounded(self.clock(), limit, self.mailbox().fetch_tip(branch, known)).await
    }

    /// Makes `moves` in one request.
    async fn swap_all(&self, moves: &[Move], limit: Duration) -> Vec<WriteOutcome> {
        let mut outcomes =
            within(self.clock(), limit, self.mailbox().swap(moves)).await.unwrap_or_default();
        outcomes.resize(moves.len(), WriteOutcome::Unknown(no_answer(limit)));
        outcomes
    }

    /// Has the next listings come quickly, since a message is likely to follow the one that was just
    /// written or read.
    pub(super) fn expect_mail(&self) {
        self.poller.note_change();
    }

    pub(crate) async fn swap(&self, change: Move, limit: Duration) -> WriteOutcome {
        self.swap_all(&[change], limit).await.swap_remove(0)
    }

    /// Makes `deletions`, and returns the branches of those that are not known to have landed, each
    /// with the reason.
    pub(crate) async fn delete_all(&self, deletions: &[Move]) -> Vec<(BranchName, MailboxError)> {
        let mut left = Vec::new();
        for batch in deletions.chunks(DELETIONS_PER_PUSH) {
            for (deletion, outcome) in batch.iter().zip(self.swap_all(batch, Self::REQUEST).await) {
                let error = match outcome {
                    WriteOutcome::Landed => continue,
                    WriteOutcome::Rejected(Rejection::Policy(words)) => {
                        MailboxError::Refused(words)
                    }
                    WriteOutcome::Rejected(Rejection::Stale) => MailboxError::Overtaken,
                    WriteOutcome::Unknown(error) => error.into(),
                };
                left.push((deletion.branch.clone(), error));
            }
        }
        left
    }

    /// Puts `commit` on the new `branch`, for another node to fetch. Only this process knows the
    /// name, so a push without an answer is simply made again.
    pub(crate) async fn upload(
        &self,
        branch: &BranchName,
        commit: ObjectId,
        limit: Duration,
    ) -> Result<(), MailboxError> {
        let mut backoff = self.backoff(limit);
        loop {
            match self.swap(Move::create(branch.clone(), commit), limit).await {
                WriteOutcome::Landed => return Ok(()),
                WriteOutcome::Rejected(Rejection::Policy(words)) => {
                    return Err(MailboxError::Refused(words));
                }
                WriteOutcome::Rejected(_) if backoff.is_over() => {
                    return Err(MailboxError::Overtaken);
                }
                WriteOutcome::Unknown(error) if backoff.is_over() => return Err(error.into()),
                _ => backoff.pause().await,
            }
        }
    }

    /// The tries of one write, which take at most `limit`.
    pub(super) fn backoff(&self, limit: Duration) -> Backoff<'a> {
        Backoff::new(self.clock(), RetryPolicy::MAILBOX).within(limit)
    }
}

impl Poller<'_> {
    async fn pause_and_list(&self) -> Result<Tips, RemoteError> {
        if self.latest.borrow().is_some() || self.failures.get() > 0 {
            self.pause().await;
        }
        self.list().await
    }

    async fn list(&self) -> Result<Tips, RemoteError> {
        let started = self.clock.elapsed();
        let listed =
            bounded(self.clock, MailboxClient::REQUEST, self.mailbox.list(&self.prefix)).await;
        let listed =
            listed.inspect_err(|_| self.failures.set(self.failures.get().saturating_add(1)))?;
        self.failures.set(0);
        self.note_round_trip(self.clock.elapsed().saturating_sub(started));
        let tips: Tips = Rc::new(listed.into_iter().map(|tip| (tip.branch, tip.digest)).collect());
        let before = self.latest.replace(Some(Rc::clone(&tips)));
        if before.is_none_or(|before| !before.keys().eq(tips.keys())) {
            self.note_change();
        }
        Ok(tips)
    }

    async fn pause(&self) {
        let changed_at = self.changed_at.read(|at| *at);
        let quiet = self.clock.elapsed().saturating_sub(changed_at);
        let round_trip = self.round_trip.get();
        let shortest =
            round_trip.saturating_mul(LISTINGS_PER_ANSWER).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let share = round_trip.as_secs_f64() * SHARE_PER_SECOND_OF_LISTING;
        let of_worker = match self.idle_slots.get() {
            None => Duration::ZERO,
            Some(0) => BUSY_PAUSE,
            Some(_) => (quiet / 2).min(IDLE_PAUSE),
        };
        let pause = (quiet.mul_f64(share.clamp(SMALLEST_SHARE, LARGEST_SHARE)))
            .max(RetryPolicy::MAILBOX.pause_after(self.failures.get()))
            .max(of_worker)
            .clamp(shortest, LONGEST_PAUSE);
        let cut_short = async {
            self.changed_at.until(|at| (*at != changed_at).then_some(())).await;
            self.clock.pause(shortest).await;
        };
        select(self.clock.pause(pause), pin!(cut_short)).await;
    }

    /// A listing is slowest when most is happening, which is the worst time for a long pause. So the
    /// estimate falls at once, and rises by at most a quarter.
    fn note_round_trip(&self, took: Duration) {
        let before = self.round_trip.get();
        let highest = if before.is_zero() { took } else { before.saturating_add(before / 4) };
        self.round_trip.set(took.min(highest));
    }

    fn note_change(&self) {
        self.changed_at.update(|at| *at = self.clock.elapsed());
    }
}
