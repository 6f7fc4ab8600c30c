//! The mailboxes of a run's workers: the branches that the run makes there, and their removal.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures::future::join_all;
use futures::lock::Mutex;

use super::workers::{WorkerId, Workers, secret};
use crate::base::{BranchName, Digest, NodeName, ObjectId, TaskName};
use crate::ports::{MAILBOX_PREFIX, Move};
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
    uploads: RefCell<BTreeMap<ObjectId, Upload>>,
}

/// The branch that carries a commit, once there is one. The task that has the lock is pushing it.
type Upload = Rc<Mutex<Option<BranchName>>>;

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

    /// A branch in the mailbox of `worker` that carries `commit`. If there is none, one of `kind`
    /// is pushed.
    pub(super) async fn upload(
        &self,
        worker: WorkerId,
        commit: ObjectId,
        kind: &str,
    ) -> Result<BranchName, MailboxError> {
        let mailbox = self.of(worker);
        let upload = Rc::clone(mailbox.uploads.borrow_mut().entry(commit).or_default());
        let mut upload = upload.lock().await;
        if let Some(branch) = &*upload {
            return Ok(branch.clone());
        }
        let branch = self.name_branch("orchestrator", kind);
        self.own(worker, &branch);
        mailbox.client.upload(&branch, commit, self.workers.settings.transfer.timeout).await?;
        Ok(upload.insert(branch).clone())
    }

    /// Notes that `worker` has itself put `commit` on `branch`, so that it needs no upload there.
    pub(super) fn note_upload(&self, worker: WorkerId, commit: ObjectId, branch: &BranchName) {
        let upload = Rc::new(Mutex::new(Some(branch.clone())));
        self.of(worker).uploads.borrow_mut().insert(commit, upload);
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
