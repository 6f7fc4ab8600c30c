//! `dispat worker`: a node that runs what its mailbox assigns to it, and starts nothing itself.
//!
//! - It acts only on a message that its secret has signed, for its name and on that branch, once.
//! - A slot is free again only when the commands that had it have ended.
//! - It publishes only on a `go` that a last read has found still standing.

mod attempt;
mod frame;
mod intake;
mod line;
mod seen;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::{FutureExt, pending};
use futures::lock::Mutex;
use futures::select_biased;
use futures::stream::{FuturesUnordered, StreamExt};
use intake::{Slots, Visit};
use seen::Seen;

use crate::base::name::{BranchName, NodeName, RunId};
use crate::base::object_id::ObjectId;
use crate::base::watched::Watched;
use crate::model::workspace::Execution;
use crate::ports::{Mailbox, Outputs, RemoteError, ShellError, WorkerStateDir};
use crate::protocols::mail::{Machine, MailboxClient, Secret, Tips, branch};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, WorkerEvent};

/// The variable that marks a task's commands, with the value [`AUTHORITY`].
pub const AUTHORITY_VARIABLE: &str = "DISPAT_INTERNAL_EXECUTION_AUTHORITY";
/// What that variable is set to.
pub const AUTHORITY: &str = "worker";

/// The most branches that are dealt with at once. The rest wait in the mailbox.
const MAX_VISITS: usize = 512;
/// The least time between two inspections of a store that gives no trouble.
const TENDING: Duration = Duration::from_mins(10);

/// One node.
#[derive(Clone, Copy)]
pub struct Worker<'a> {
    /// The machine that it runs on. Its interrupt asks it to finish what it has claimed, and end.
    pub context: Context<'a>,
    /// Its `execution` object.
    pub settings: &'a Execution,
    /// Its name.
    pub name: &'a NodeName,
    /// What tells this process from any other of that name.
    pub instance: &'a RunId,
    /// What it shares with its orchestrators.
    pub secret: &'a Secret,
    /// What it is.
    pub machine: &'a Machine,
    /// The version of its git.
    pub git_version: &'a str,
    /// Where its work comes from.
    pub mailbox: &'a dyn Mailbox,
    /// Its store.
    pub outputs: &'a dyn Outputs,
    /// Its state folder.
    pub state_dir: &'a dyn WorkerStateDir,
    /// How long it serves without work.
    pub idle_timeout: Option<Duration>,
}

/// Why a worker has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stopped {
    /// It was asked to.
    Signal,
    /// It had nothing to do.
    Idle,
}

/// What the attempts of one worker share.
struct Node<'a> {
    worker: Worker<'a>,
    post: MailboxClient<'a>,
    seen: Seen,
    slots: Watched<Slots>,
    /// Taken for the first look at a branch, so that a full mailbox starts one git at a time.
    door: Mutex<()>,
    /// The commits that are in the store with all their files, oldest first.
    held: RefCell<Vec<ObjectId>>,
    /// When the last attempt ended.
    active: Cell<Duration>,
}

enum Turn {
    Visited(BranchName, Visit),
    Listed(Result<Tips, RemoteError>),
    Stop(Stopped),
}

impl Worker<'_> {
    /// Serves until it is stopped or idle. It fails only if its record of earlier work is unusable.
    pub async fn serve(self) -> Result<Stopped, ShellError> {
        let clock = self.context.clock;
        let node = Node {
            worker: self,
            post: MailboxClient::new(self.mailbox, clock, branch::prefix(self.name)),
            seen: Seen::load(self.state_dir).await?,
            slots: Watched::default(),
            door: Mutex::default(),
            held: RefCell::default(),
            active: Cell::new(clock.elapsed()),
        };
        Ok(node.serve().await)
    }
}

impl Node<'_> {
    async fn serve(&self) -> Stopped {
        let Context { clock, interrupt, .. } = self.worker.context;
        let (mut visits, mut visiting) = (FuturesUnordered::new(), BTreeSet::new());
        // The tip at which each branch needs nothing more.
        let mut settled = BTreeMap::new();
        let (mut is_failing, mut tended) = (false, clock.elapsed());
        loop {
            let is_idle = visits.is_empty();
            let turn = select_biased! {
                () = interrupt.raised().fuse() => Turn::Stop(Stopped::Signal),
                (branch, visit) = visits.select_next_some() => Turn::Visited(branch, visit),
                tips = self.post.next().fuse() => Turn::Listed(tips),
                () = self.idle_timeout(is_idle).fuse() => Turn::Stop(Stopped::Idle),
            };
            let listed = match turn {
                Turn::Visited(branch, visit) => {
                    visiting.remove(&branch);
                    settled.extend(visit.map(|tip| (branch, tip)));
                    continue;
                }
                Turn::Listed(listed) => listed,
                Turn::Stop(why) => {
                    if let busy @ 1.. = self.slots.read(Slots::busy) {
                        self.emit(WorkerEvent::Draining(busy));
                    }
                    while visits.next().await.is_some() {}
                    return why;
                }
            };
            match (&listed, std::mem::replace(&mut is_failing, listed.is_err())) {
                (Err(error), _) => self.emit(WorkerEvent::Unreachable(&error.to_string())),
                (Ok(_), true) => self.emit(WorkerEvent::Reachable),
                (Ok(_), false) => {}
            }
            let is_due = self.active.get() > tended && clock.elapsed() > tended + TENDING;
            if is_idle && (is_failing || is_due) {
                self.tend_store().await;
                tended = clock.elapsed();
            }
            let Ok(tips) = listed else { continue };
            settled.retain(|branch, _| tips.contains_key(branch));
            for (branch, tip) in
                tips.iter().filter(|(branch, _)| branch::is_for(self.worker.name, branch))
            {
                if settled.get(branch) != Some(tip)
                    && visiting.len() < MAX_VISITS
                    && visiting.insert(branch.clone())
                {
                    let (branch, tip) = (branch.clone(), *tip);
                    visits.push(async move {
                        // A bug ends the node in good order, and its other tasks first.
                        let visit = self.worker.context.catch_panic(self.visit(&branch)).await;
                        (branch, visit.unwrap_or(Some(tip)))
                    });
                }
            }
        }
    }

    async fn idle_timeout(&self, is_idle: bool) {
        let Some(limit) = self.worker.idle_timeout.filter(|_| is_idle) else {
            return pending().await;
        };
        let clock = self.worker.context.clock;
        clock.sleep(self.active.get().saturating_add(limit).saturating_sub(clock.elapsed())).await;
    }

    async fn tend_store(&self) {
        self.held.take();
        if let Err(error) = self.worker.context.step(self.worker.state_dir.tend_store()).await {
            self.emit(WorkerEvent::Untended(&error.0));
        }
    }

    fn emit(&self, event: WorkerEvent<'_>) {
        self.worker.context.emit(Place::Run, Event::Worker(event));
    }
}
