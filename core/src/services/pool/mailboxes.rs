//! The mailboxes of a run's workers: the branches that the run makes there, and their removal.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures::future::join_all;
use futures::lock::Mutex;

use super::outputs::OutputSet;
use super::workers::{WorkerId, Workers, secret};
use crate::base::{BranchName, Digest, NodeName, ObjectId, TaskName};
use crate::model::outputs::OutputIndex;
use crate::ports::{MAILBOX_PREFIX, Move, RemoteError, Tip};
use crate::protocols::mail::{
    Assignment, Body, Exchange, Header, MailboxClient, MailboxError, Message, PROTOCOL, Secret,
    Work, branch,
};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, PoolEvent};
use crate::runtime::refusal::PoolConfigError;

/// How often the branches are listed and deleted. A late message can spoil one round.
const ROUNDS: usize = 3;

pub(super) struct Mailboxes<'a> {
    context: Context<'a, ()>,
    pub(super) workers: Workers<'a>,
    pub(super) plan_digest: Digest,
    /// Names the locks that the run holds.
    generation: Digest,
    /// The signing key of each worker.
    secrets: Vec<Secret>,
    in_use: Vec<RunMailbox<'a>>,
    branches_named: Cell<usize>,
    /// The branches that outlast the run, as evidence.
    kept: RefCell<BTreeSet<BranchName>>,
}

/// One mailbox, and what the run has put there.
struct RunMailbox<'a> {
    client: MailboxClient<'a>,
    /// Each is noted before its first push, which may land unseen.
    branches: RefCell<BTreeSet<BranchName>>,
    uploads: RefCell<BTreeMap<Cargo, Upload>>,
}

/// Files that a task starts with.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cargo {
    State(ObjectId),
    /// By the digest of their manifest.
    Outputs(String),
}

/// The branch that carries some cargo, once there is one. The task that has the lock is sending it.
type Upload = Rc<Mutex<Option<Tip>>>;

impl<'a> Mailboxes<'a> {
    pub(super) fn new(
        context: Context<'a, ()>,
        workers: Workers<'a>,
        plan_digest: Digest,
        generation: Digest,
    ) -> Result<Self, PoolConfigError> {
        let links = workers.settings.workers.iter();
        let secrets = links.map(|link| secret(workers.settings, link, context.environment));
        let mailboxes = workers.mailboxes.iter().map(|mailbox| RunMailbox {
            client: MailboxClient::new(*mailbox, context.clock, MAILBOX_PREFIX.into()),
            branches: RefCell::default(),
            uploads: RefCell::default(),
        });
        Ok(Self {
            context,
            workers,
            plan_digest,
            generation,
            secrets: secrets.collect::<Result<_, _>>()?,
            in_use: mailboxes.collect(),
            branches_named: Cell::default(),
            kept: RefCell::default(),
        })
    }

    /// The header of an attempt on `node`, with a branch of its own.
    pub(super) fn header(
        &self,
        node: &NodeName,
        kind: Work,
        task: TaskName,
        number: u32,
    ) -> Header {
        Header {
            protocol: PROTOCOL,
            kind,
            run: self.workers.run.clone(),
            plan_digest: self.plan_digest,
            task,
            attempt: number,
            generation: self.generation,
            node: node.clone(),
            branch: self.name_branch(node.as_str(), kind.as_str()),
        }
    }

    /// Signs an assignment for `worker`. Nothing is sent yet.
    pub(super) async fn draft(
        &self,
        worker: WorkerId,
        header: &Header,
        assignment: &Assignment,
    ) -> Result<Exchange<'a, '_>, MailboxError> {
        let body = Body::Assignment(Box::new(assignment.clone()));
        let message = Message::first(header.clone(), self.context.clock.now(), body);
        let max_bytes = self.workers.settings.transfer.limits.max_manifest_bytes;
        Exchange::draft(&self.of(worker).client, &self.secrets[worker.0], max_bytes, message).await
    }

    /// A branch in the mailbox of `worker` that carries `state`.
    pub(super) async fn upload_state(
        &self,
        worker: WorkerId,
        state: ObjectId,
    ) -> Result<BranchName, MailboxError> {
        let upload = self.upload(worker, Cargo::State(state), "snapshot", async { Ok(state) });
        Ok(upload.await?.branch)
    }

    /// A branch in the mailbox of `worker` that ends in a result with `set`. A message belongs to one
    /// mailbox, so outputs from anywhere else get a new one.
    pub(super) async fn upload_outputs(
        &self,
        worker: WorkerId,
        set: &OutputSet,
    ) -> Result<Tip, MailboxError> {
        let cargo = Cargo::Outputs(set.manifest().manifest_digest.clone());
        let mailbox = self.of(worker).client.mailbox();
        let stage = async { mailbox.stage(&set.as_result(self.context.clock.now())).await };
        self.upload(worker, cargo, "relay", stage).await
    }

    /// Sends what `stage` gives on a new branch of `kind`, unless the mailbox has `cargo`.
    async fn upload(
        &self,
        worker: WorkerId,
        cargo: Cargo,
        kind: &str,
        stage: impl Future<Output = Result<ObjectId, RemoteError>>,
    ) -> Result<Tip, MailboxError> {
        let mailbox = self.of(worker);
        let upload = Rc::clone(mailbox.uploads.borrow_mut().entry(cargo).or_default());
        let mut upload = upload.lock().await;
        if let Some(tip) = &*upload {
            return Ok(tip.clone());
        }
        let digest = stage.await?;
        let branch = self.name_branch("orchestrator", kind);
        self.own(worker, &branch);
        mailbox.client.upload(&branch, digest, self.workers.settings.transfer.timeout).await?;
        Ok(upload.insert(Tip { branch, digest }).clone())
    }

    /// Notes that the `result` of `worker` carries the outputs of `manifest`, so that they need no
    /// upload to its mailbox.
    pub(super) fn note_outputs(&self, worker: WorkerId, manifest: &OutputIndex, result: Tip) {
        let cargo = Cargo::Outputs(manifest.manifest_digest.clone());
        self.of(worker).uploads.borrow_mut().insert(cargo, Rc::new(Mutex::new(Some(result))));
    }

    /// Has `branch` deleted at the end of the run, unless it is kept.
    pub(super) fn own(&self, worker: WorkerId, branch: &BranchName) {
        self.of(worker).branches.borrow_mut().insert(branch.clone());
    }

    pub(super) fn keep(&self, branch: &BranchName) {
        self.kept.borrow_mut().insert(branch.clone());
    }

    pub(super) fn stop_keeping(&self, branch: &BranchName) {
        self.kept.borrow_mut().remove(branch);
    }

    /// Deletes the run's branches. It reports and returns those that it could not delete.
    pub(super) async fn close(&self) -> Vec<BranchName> {
        let kept = self.kept.take();
        let deletions = self.in_use.iter().map(|mailbox| {
            delete(&mailbox.client, mailbox.branches.take().difference(&kept).cloned().collect())
        });
        let (left, errors): (Vec<_>, Vec<_>) = join_all(deletions).await.into_iter().unzip();
        let left = left.concat();
        for branch in &kept {
            self.context.emit(Place::Run, Event::Pool(PoolEvent::Kept(branch)));
        }
        if let Some(error) = errors.iter().flatten().next() {
            let event = PoolEvent::LeftBehind(&left, &error.to_string());
            self.context.emit(Place::Run, Event::Pool(event));
        }
        left
    }

    fn of(&self, worker: WorkerId) -> &RunMailbox<'a> {
        &self.in_use[self.workers.routes[worker.0]]
    }

    fn name_branch(&self, node: &str, kind: &str) -> BranchName {
        let number = self.branches_named.get() + 1;
        self.branches_named.set(number);
        branch::name(node, kind, self.workers.run, number, self.context.clock.now())
    }
}

/// Returns those of `branches` that may still be there and, if there are any, the last reason.
async fn delete(
    client: &MailboxClient<'_>,
    mut branches: Vec<BranchName>,
) -> (Vec<BranchName>, Option<MailboxError>) {
    let mut errors = Vec::new();
    for _ in 0..ROUNDS {
        if branches.is_empty() {
            break;
        }
        match client.list().await {
            Ok(tips) => {
                let deletion = |it: BranchName| tips.get(&it).map(|tip| Move::delete(it, *tip));
                let deletions: Vec<_> = branches.into_iter().filter_map(deletion).collect();
                (branches, errors) = client.delete_all(&deletions).await.into_iter().unzip();
            }
            Err(error) => errors.push(error.into()),
        }
    }
    (branches, errors.pop())
}
