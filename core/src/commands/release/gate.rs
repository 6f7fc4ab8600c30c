//! The gate that every publication passes just before its commands.
//!
//! Publications go through in groups. A group shares one read of the locks, which starts after its last
//! member has arrived, and one write of each ledger, which also carries the ends of earlier groups.
//! So that groups fill up, the first to arrive waits for the others that are on their way, though no
//! longer than twice what the last group's requests took.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use futures::channel::oneshot;
use futures::future::{Either, join_all, join3, select};

use super::context::ReleaseContext;
use super::preparation::RepoState;
use super::reservations::Reservations;
use crate::base::Watched;
use crate::model::workspace::PackageId;
use crate::ports::within;
use crate::protocols::ledger::{Attempt, Ledger, StartRefused};
use crate::protocols::lock::Authorization;
use crate::runtime::context::Interrupted;
use crate::runtime::event::{Failure, FailureKind};
use crate::runtime::runs::Run;
use crate::runtime::script::ScriptError;

/// The most that a publication waits for others, and that the end of one waits for a group.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Gate<'a, 'l> {
    release: ReleaseContext<'a, 'l>,
    reservations: &'a Reservations<'a, 'l>,
    queue: Watched<Queue>,
    /// How long the requests of the last group took.
    passage: Cell<Duration>,
}

#[derive(Default)]
struct Queue {
    /// The publish tasks that have started and not ended.
    tasks: usize,
    waiting: Vec<Waiter>,
    /// Whether the requests of a group are under way.
    is_passing: bool,
    /// Whether a ledger has a change that is not to wait for the next heartbeat.
    is_write_due: bool,
    is_closed: bool,
}

struct Waiter {
    package: PackageId,
    attempt: Option<Attempt>,
    answer: oneshot::Sender<Result<Authorization, Failure>>,
}

impl<'a, 'l> Gate<'a, 'l> {
    pub(super) fn new(
        release: ReleaseContext<'a, 'l>,
        reservations: &'a Reservations<'a, 'l>,
    ) -> Self {
        Self { release, reservations, queue: Watched::default(), passage: Cell::default() }
    }

    /// Keeps the gate for as long as `tasks` run, and then writes what has become of them.
    pub(super) async fn open_for(&self, run: &Run<'_>, tasks: impl Future<Output = ()>) {
        let tasks = async {
            tasks.await;
            self.queue.update(|queue| queue.is_closed = true);
        };
        join3(Box::pin(tasks), Box::pin(self.admit()), Box::pin(self.write_ends(run))).await;
        for repo in self.release.repos {
            if let Some(ledger) = &repo.ledger {
                ledger.close_started().await;
                self.give_way_if_overtaken(repo);
            }
        }
    }

    /// Counts a publish task until the guard is dropped.
    pub(super) fn expect_task(&self) -> impl Sized {
        self.queue.hold(|queue| queue.tasks += 1, |queue| queue.tasks -= 1)
    }

    /// Waits for the right to publish `package`. If it has an `attempt`, the ledger has that by then.
    pub(super) async fn pass(
        &self,
        package: PackageId,
        attempt: Option<Attempt>,
    ) -> Result<Authorization, Failure> {
        let (answer, answered) = oneshot::channel();
        self.queue.update(|queue| queue.waiting.push(Waiter { package, attempt, answer }));
        // Only a panic leaves a group without its answer, and that has interrupted the run.
        answered.await.unwrap_or_else(|_| Err(unauthorized(&ScriptError::Interrupted)))
    }

    /// Has the changes that are due written with the next group, or soon if none comes.
    pub(super) fn write_soon(&self) {
        self.queue.update(|queue| queue.is_write_due = true);
    }

    /// Stops the run's publications if another run has written to the ledger of `repo`.
    pub(super) fn give_way_if_overtaken(&self, repo: &RepoState<'_>) {
        if repo.ledger.as_ref().is_some_and(Ledger::is_overtaken) {
            self.release.locks.give_way(&self.release.workspace[repo.id]);
        }
    }

    async fn admit(&self) {
        while self.unless_closed(|queue| !queue.waiting.is_empty()).await {
            self.await_company().await;
            let _passing =
                self.queue.hold(|queue| queue.is_passing = true, |queue| queue.is_passing = false);
            let group = self.queue.update(|queue| std::mem::take(&mut queue.waiting));
            let context = self.release.context;
            let started = context.clock.elapsed();
            let _ = context.catch_panic(self.let_through(group)).await;
            self.passage.set(context.clock.elapsed().saturating_sub(started));
        }
    }

    async fn let_through(&self, group: Vec<Waiter>) {
        let ReleaseContext { context, locks, repos, .. } = self.release;
        let read = match context.unless_interrupted(locks.authorize_each(group.len())).await {
            Ok(read) => read.map_err(|loss| unauthorized(loss)),
            Err(Interrupted) => Err(unauthorized(&ScriptError::Interrupted)),
        };
        let mut answers: Vec<_> = match read {
            Ok(authorizations) => authorizations.into_iter().map(Ok).collect(),
            Err(failure) => {
                let refuse = |waiter: Waiter| drop(waiter.answer.send(Err(failure.clone())));
                return group.into_iter().for_each(refuse);
            }
        };
        for waiter in &group {
            self.reservations.leave_out(waiter.package);
        }
        let writes = repos.iter().map(|repo| self.write_starts(repo, &group));
        for (position, failure) in join_all(writes).await.into_iter().flatten() {
            answers[position] = Err(failure);
        }
        for (waiter, answer) in group.into_iter().zip(answers) {
            let _ = waiter.answer.send(answer);
        }
    }

    /// Writes the attempts that `group` has in `repo`, and gives the positions of those that are refused.
    async fn write_starts(&self, repo: &RepoState<'_>, group: &[Waiter]) -> Vec<(usize, Failure)> {
        let workspace = self.release.workspace;
        let own =
            group.iter().enumerate().filter(|(_, it)| workspace[it.package].repository == repo.id);
        let (positions, attempts): (Vec<_>, Vec<_>) =
            own.filter_map(|(position, waiter)| Some((position, waiter.attempt.as_ref()?))).unzip();
        let Some(ledger) = repo.ledger.as_ref().filter(|_| !attempts.is_empty()) else {
            return Vec::new();
        };
        let verdicts = ledger.start(&attempts, self.reservations.take(repo.id)).await;
        self.give_way_if_overtaken(repo);
        let refusals = positions.into_iter().zip(verdicts);
        refusals.filter_map(|(position, it)| Some((position, refusal(&it.err()?)))).collect()
    }

    /// Writes the ends of publications that no group has taken along. No task waits for this.
    async fn write_ends(&self, run: &Run<'_>) {
        loop {
            let asked = self.unless_closed(|queue| queue.is_write_due);
            match select(pin!(asked), pin!(run.next_beat())).await {
                Either::Left((false, _)) => return,
                Either::Left((true, _)) => {
                    self.queue.update(|queue| queue.is_write_due = false);
                    let next_group = self.unless_closed(|queue| queue.is_passing);
                    within(self.release.context.clock, LONGEST_WAIT, next_group).await;
                    let is_clear = |queue: &Queue| queue.waiting.is_empty() && !queue.is_passing;
                    self.queue.until(|queue| is_clear(queue).then_some(())).await;
                }
                Either::Right(_) => {}
            }
            for repo in self.release.repos {
                if let Some(ledger) = &repo.ledger {
                    ledger.flush_ends().await;
                    self.give_way_if_overtaken(repo);
                }
            }
        }
    }

    /// Waits until the queue `has_work`, and says whether that has come before the last task's end.
    async fn unless_closed(&self, has_work: fn(&Queue) -> bool) -> bool {
        let answer =
            |queue: &Queue| (queue.is_closed || has_work(queue)).then_some(!queue.is_closed);
        self.queue.until(answer).await
    }

    /// Gives the publish tasks that are on their way a moment to join the next group.
    async fn await_company(&self) {
        let limit = self.passage.get().saturating_mul(2).min(LONGEST_WAIT);
        if !limit.is_zero() {
            let over = self.queue.until(|queue| (queue.waiting.len() >= queue.tasks).then_some(()));
            within(self.release.context.clock, limit, over).await;
        }
    }
}

pub(super) fn unauthorized(why: &dyn std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Authorization, why)
}

fn refusal(why: &StartRefused) -> Failure {
    let kind = match why {
        StartRefused::Overtaken => FailureKind::Authorization,
        StartRefused::Published => FailureKind::UnsettledPublication,
        StartRefused::Failed(_) | StartRefused::CutShort => FailureKind::LedgerWrite,
    };
    Failure::new(kind, why)
}
