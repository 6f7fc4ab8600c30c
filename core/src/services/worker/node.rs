//! The loop of a worker: it lists the mailbox, and visits each branch that has moved.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::{FutureExt, pending};
use futures::lock::Mutex;
use futures::select_biased;
use futures::stream::{FuturesUnordered, StreamExt};

use super::attempt::Attempt;
use super::downloads::Downloads;
use super::intake::{Found, Intake};
use super::seen::Seen;
use super::slots::Slots;
use super::task::Task;
use super::{Stopped, Worker};
use crate::base::{BranchName, ObjectId, RunId};
use crate::ports::ShellError;
use crate::protocols::mail::{
    Body, Exchange, Machine, MailboxClient, MailboxError, Message, Phase, Report, ReportedFailure,
    Work, branch,
};
use crate::runtime::context::Context;
use crate::runtime::event::WorkerEvent;

/// The most branches that are dealt with at once. The rest wait in the mailbox.
const MAX_VISITS: usize = 512;
/// The least time between two inspections of a store that gives no trouble.
const INSPECTION_INTERVAL: Duration = Duration::from_mins(10);

/// The parts that the attempts of one worker share.
struct Node<'n, 'a> {
    worker: &'n Worker<'a>,
    client: &'n MailboxClient<'a>,
    seen: &'n Seen<'a>,
    intake: Intake<'n, 'a>,
    slots: Slots,
    downloads: Downloads<'n, 'a>,
    /// When the last attempt ended.
    active_at: Cell<Duration>,
}

impl Worker<'_> {
    /// Serves until it is stopped or idle. It fails only if its record of earlier work is unusable.
    pub async fn serve(self) -> Result<Stopped, ShellError> {
        let clock = self.context.clock;
        let client = &MailboxClient::new(self.mailbox, clock, branch::prefix(self.name))
            .with_slots(self.settings.concurrency);
        let seen = &Seen::load(self.state_dir).await?;
        let node = Node {
            worker: &self,
            client,
            seen,
            intake: Intake { worker: &self, client, seen, reading: Mutex::default() },
            slots: Slots::new(self.settings.concurrency),
            downloads: Downloads::new(client),
            active_at: Cell::new(clock.elapsed()),
        };
        Ok(node.serve().await)
    }
}

impl Node<'_, '_> {
    async fn serve(&self) -> Stopped {
        let Context { clock, interrupt, .. } = self.worker.context;
        let mut visits = FuturesUnordered::new();
        let mut visiting = BTreeSet::new();
        // The tip at which each branch needs nothing more.
        let mut settled = BTreeMap::new();
        let mut is_failing = false;
        self.inspect_store().await;
        let mut inspected_at = clock.elapsed();
        let stopped = loop {
            let is_idle = visits.is_empty();
            let listed = select_biased! {
                () = interrupt.raised().fuse() => break Stopped::Signal,
                visited = visits.select_next_some() => {
                    let (branch, tip): (BranchName, Option<ObjectId>) = visited;
                    visiting.remove(&branch);
                    settled.extend(tip.map(|tip| (branch, tip)));
                    continue;
                }
                listed = self.client.next_listing().fuse() => listed,
                () = self.idle_timeout(is_idle).fuse() => break Stopped::Idle,
            };
            match &listed {
                Err(error) => self.worker.emit(WorkerEvent::Unreachable(&error.to_string())),
                Ok(_) if is_failing => self.worker.emit(WorkerEvent::Reachable),
                Ok(_) => {}
            }
            is_failing = listed.is_err();
            let has_worked = self.active_at.get() > inspected_at;
            let is_due = has_worked && clock.elapsed() > inspected_at + INSPECTION_INTERVAL;
            if is_idle && (is_failing || is_due) {
                self.inspect_store().await;
                inspected_at = clock.elapsed();
            }
            let Ok(tips) = listed else { continue };
            settled.retain(|branch, _| tips.contains_key(branch));
            for (branch, &tip) in tips.iter() {
                if branch::is_for(self.worker.name, branch)
                    && settled.get(branch) != Some(&tip)
                    && visiting.len() < MAX_VISITS
                    && visiting.insert(branch.clone())
                {
                    let branch = branch.clone();
                    visits.push(async move {
                        // A bug ends the node in good order, and its other tasks first.
                        let visit = self.worker.context.catch_panic(self.visit(&branch)).await;
                        (branch, visit.unwrap_or(Some(tip)))
                    });
                }
            }
        };
        if let busy @ 1.. = self.slots.busy() {
            self.worker.emit(WorkerEvent::Draining(busy));
        }
        while visits.next().await.is_some() {}
        stopped
    }

    /// Claims and runs the assignment on `branch`, if there is one. Returns the tip at which the
    /// branch needs nothing more. Without one, the next listing brings it up again.
    async fn visit(&self, branch: &BranchName) -> Option<ObjectId> {
        let Worker { context, settings, secret, .. } = self.worker;
        let found = context.unless_interrupted(self.intake.read(branch)).await.ok()?;
        let (commit, message, assignment) = match found {
            Ok(Found::Offer(commit, message, assignment)) => (commit, message, assignment),
            Ok(Found::Lost(first, message)) => return self.report_lost(first, *message).await,
            Ok(Found::Ignored(commit)) => return Some(commit),
            Ok(Found::Gone) => return None,
            Err(error) => {
                self.worker.emit(WorkerEvent::Unreachable(&error.to_string()));
                return None;
            }
        };
        // What the orchestrator would not read is not worth sending.
        let own_limit = settings.transfer.limits.max_manifest_bytes;
        let max_bytes = own_limit.min(assignment.limits.max_manifest_bytes);
        let task = Task::new(&message, *assignment);
        let mut exchange = Exchange::new(self.client, secret, max_bytes, commit, *message);
        let mut slot = None;
        if task.header.kind != Work::Probe {
            let acquire = self.slots.acquire(task.issued, branch, exchange.moved());
            slot = Some(context.unless_interrupted(acquire).await.ok()??);
            if let Err(error) = self.claim(&mut exchange).await {
                // A refusal would only be repeated.
                let is_refused =
                    matches!(error, MailboxError::Refused(_) | MailboxError::Oversize(_));
                return is_refused.then_some(commit);
            }
        }
        let mut attempt = Attempt::new(self.worker, &self.downloads, &task, exchange);
        let tip = attempt.run(self.seen).await;
        // The next task is to have this one's folder, with its caches.
        attempt.clean_up().await;
        drop(slot);
        self.active_at.set(context.clock.elapsed());
        Some(tip)
    }

    async fn claim(&self, exchange: &mut Exchange<'_, '_>) -> Result<(), MailboxError> {
        let claimant = &self.worker.instance;
        let claimed = exchange.append(|_| Body::Claim { claimant: RunId::clone(claimant) }).await;
        let chain = &exchange.chain;
        match &claimed {
            Ok(()) => {
                self.worker.emit(WorkerEvent::Claimed(chain.header(), chain.entries()[1].commit))
            }
            Err(MailboxError::Gone | MailboxError::Overtaken | MailboxError::Rejected(..)) => {}
            Err(error) => self.worker.emit(WorkerEvent::Unreachable(&error.to_string())),
        }
        claimed
    }

    /// Ends an attempt that an earlier process has left, so that its run need not wait out the silence.
    async fn report_lost(&self, first: ObjectId, assignment: Message) -> Option<ObjectId> {
        let Worker { settings, secret, machine, .. } = self.worker;
        let max_bytes = settings.transfer.limits.max_manifest_bytes;
        let mut exchange = Exchange::new(self.client, secret, max_bytes, first, assignment);
        let failure = ReportedFailure {
            failed_part: Phase::Restart,
            reason: None,
            exit: None,
            error: "the worker was restarted".into(),
            command_started: true,
            command_reported: false,
            log: Vec::new(),
        };
        let report = Report {
            failure: Some(failure),
            platform: Machine::clone(machine),
            ..Report::default()
        };
        let mut sent = exchange.refresh(MailboxClient::REQUEST).await;
        if sent.is_ok() {
            sent = exchange.append(|_| Body::Result(Box::new(report.clone()))).await;
        }
        let (header, tip) = (exchange.chain.header(), exchange.chain.last().commit);
        match sent {
            Ok(()) => self.worker.emit(WorkerEvent::Finished(header, tip, &report)),
            Err(MailboxError::Unreachable(_)) => return None,
            Err(error) => {
                self.worker.emit(WorkerEvent::Unreported(header, &report, &error.to_string()))
            }
        }
        Some(tip)
    }

    async fn idle_timeout(&self, is_idle: bool) {
        let Some(limit) = self.worker.idle_timeout.filter(|_| is_idle) else {
            return pending().await;
        };
        let clock = self.worker.context.clock;
        let due = self.active_at.get().saturating_add(limit);
        clock.sleep(due.saturating_sub(clock.elapsed())).await;
    }

    async fn inspect_store(&self) {
        self.downloads.forget_all();
        if let Err(error) = self
            .worker
            .context
            .step(self.worker.state_dir.tend(self.worker.settings.max_cache_bytes))
            .await
        {
            self.worker.emit(WorkerEvent::Untended(&error.to_string()));
        }
    }
}
