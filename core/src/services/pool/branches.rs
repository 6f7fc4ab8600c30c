//! The branches that a run makes, and their removal at its end.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures::future::join_all;
use futures::lock::Mutex;

use super::{Coordinator, MailboxId};
use crate::base::name::BranchName;
use crate::base::object_id::ObjectId;
use crate::ports::{Move, WriteOutcome};
use crate::protocols::mail::{MailboxClient, MailboxError, branch};
use crate::runtime::event::{Place, PoolEvent};

/// How often the branches are listed and deleted. A late message can spoil one round.
const ROUNDS: usize = 3;
/// The most deletions in one push, which has to fit a command line.
const BATCH: usize = 200;

#[derive(Default)]
pub(super) struct Branches {
    named: Cell<usize>,
    /// Each is noted before its first push, which may land unseen.
    owned: RefCell<BTreeMap<BranchName, MailboxId>>,
    kept: RefCell<BTreeSet<BranchName>>,
    carriers: RefCell<BTreeMap<(MailboxId, ObjectId), Carrier>>,
}

/// The branch that carries a commit, once there is one. Whoever has the lock is making it.
type Carrier = Rc<Mutex<Option<BranchName>>>;

impl Branches {
    pub(super) fn own(&self, post: MailboxId, branch: &BranchName) {
        self.owned.borrow_mut().insert(branch.clone(), post);
    }

    /// Whether `branch` outlasts the run.
    pub(super) fn keep(&self, branch: &BranchName, is_kept: bool) {
        let mut kept = self.kept.borrow_mut();
        if is_kept {
            kept.insert(branch.clone())
        } else {
            kept.remove(branch)
        };
    }

    /// Notes that `branch` has brought `commit`.
    pub(super) fn note_carrier(&self, post: MailboxId, commit: ObjectId, branch: &BranchName) {
        self.carriers
            .borrow_mut()
            .insert((post, commit), Rc::new(Mutex::new(Some(branch.clone()))));
    }
}

impl Coordinator<'_> {
    pub(super) fn name_branch(&self, node: &str, kind: &str) -> BranchName {
        self.branches.named.update(|named| named + 1);
        branch::name(node, kind, self.pool.run, self.branches.named.get(), self.context.clock.now())
    }

    /// A branch of `post` that carries `commit`. If there is none, one of `kind` is made.
    pub(super) async fn ship(
        &self,
        post: MailboxId,
        commit: ObjectId,
        kind: &str,
    ) -> Result<BranchName, MailboxError> {
        let carrier =
            Rc::clone(self.branches.carriers.borrow_mut().entry((post, commit)).or_default());
        let mut carrier = carrier.lock().await;
        if let Some(branch) = &*carrier {
            return Ok(branch.clone());
        }
        let branch = self.name_branch("orchestrator", kind);
        self.branches.own(post, &branch);
        self.posts[post.0].offer(&branch, commit, self.settings.transfer.timeout).await?;
        Ok(carrier.insert(branch).clone())
    }

    /// Deletes the run's branches, and reports and gives those that it could not delete. An interrupt
    /// does not stop this.
    pub(crate) async fn close(&self) -> Vec<BranchName> {
        let (owned, kept) = (self.branches.owned.take(), self.branches.kept.take());
        let sweeps = self.posts.iter().enumerate().map(|(at, post)| {
            let here = owned
                .iter()
                .filter(|(branch, post)| **post == MailboxId(at) && !kept.contains(*branch));
            delete(post, here.map(|(branch, _)| branch.clone()).collect())
        });
        let left = join_all(sweeps).await.concat();
        for branch in &kept {
            self.emit(Place::Run, PoolEvent::Kept(branch));
        }
        if !left.is_empty() {
            self.emit(Place::Run, PoolEvent::LeftBehind(&left));
        }
        left
    }
}

/// Gives those of `branches` that may still be there.
async fn delete(post: &MailboxClient<'_>, mut branches: Vec<BranchName>) -> Vec<BranchName> {
    for _ in 0..ROUNDS {
        if branches.is_empty() {
            break;
        }
        let Ok(tips) = post.list().await else { continue };
        let deletion = |branch: BranchName| tips.get(&branch).map(|tip| Move::delete(branch, *tip));
        let deletions: Vec<_> = branches.drain(..).filter_map(deletion).collect();
        branches = delete_once(post, &deletions).await;
    }
    branches
}

/// Gives the branches of those `deletions` that are not known to have landed.
pub(super) async fn delete_once(post: &MailboxClient<'_>, deletions: &[Move]) -> Vec<BranchName> {
    let mut left = Vec::new();
    for batch in deletions.chunks(BATCH) {
        let outcomes = batch.iter().zip(post.swap_all(batch, MailboxClient::REQUEST).await);
        let failed = outcomes.filter(|(_, outcome)| *outcome != WriteOutcome::Landed);
        left.extend(failed.map(|(deletion, _)| deletion.branch.clone()));
    }
    left
}
