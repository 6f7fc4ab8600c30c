//! The ledger's entries for this run's publications, and those that are written ahead of their turn.
//!
//! If a run dies, somebody has to find out what became of each `started` entry. Where the registry can
//! be asked, many entries are no more trouble than one. So the first write reserves all such packages,
//! and their publications need no other.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::lock::Mutex;
use futures::{StreamExt, stream};

use super::context::ReleaseContext;
use super::preparation::Edits;
use super::progress::Progress;
use crate::base::NodeName;
use crate::model::workspace::{FlowKey, PackageId, RepositoryId, RunOnly};
use crate::planning::plan::Planned;
use crate::protocols::ledger::{Attempt, Entry, RegistryAnswer, State};
use crate::protocols::lock::Owner;
use crate::services::{forge, verify};

/// How long the registry's "absent" stands in for the question just before a publication. An
/// upload by somebody else in that time would be taken for this run's.
const FRESH: Duration = Duration::from_secs(2);

pub(super) struct Reservations<'a, 'l> {
    release: ReleaseContext<'a, 'l>,
    owner: &'a Owner,
    edits: &'a Edits,
    progress: &'a Progress<'a>,
    /// The repositories whose packages have been looked up. Whoever has the lock is doing that.
    surveyed: Mutex<BTreeSet<RepositoryId>>,
    /// When the registry was seen to lack each package that has not had its turn.
    absent_at: RefCell<BTreeMap<PackageId, Duration>>,
    /// The packages that the next write is to reserve, unless they are starting by then.
    unwritten: RefCell<BTreeSet<PackageId>>,
}

impl<'a, 'l> Reservations<'a, 'l> {
    pub(super) fn new(
        release: ReleaseContext<'a, 'l>,
        owner: &'a Owner,
        edits: &'a Edits,
        progress: &'a Progress<'a>,
    ) -> Self {
        let (surveyed, absent_at, unwritten) = Default::default();
        Self { release, owner, edits, progress, surveyed, absent_at, unwritten }
    }

    /// Whether the registry has `planned`, which is about to be published. The first such question in
    /// a repository is asked for all of its packages that can be reserved.
    pub(super) async fn ask_registry(&self, planned: &Planned) -> Option<RegistryAnswer> {
        if self.can_reserve(planned) {
            let repository = self.release.workspace[planned.id].repository;
            let mut surveyed = self.surveyed.lock().await;
            if surveyed.insert(repository) {
                return Box::pin(self.survey(repository, planned.id)).await;
            }
        }
        let absent_at = self.absent_at.borrow_mut().remove(&planned.id);
        let now = self.release.context.clock.elapsed();
        if absent_at.is_some_and(|at| now.saturating_sub(at) < FRESH) {
            return Some(RegistryAnswer::Absent);
        }
        let answer = self.ask(planned).await;
        if answer != Some(RegistryAnswer::Absent) {
            self.leave_out(planned.id);
        }
        answer
    }

    /// Gives the answer for `first`.
    async fn survey(&self, repository: RepositoryId, first: PackageId) -> Option<RegistryAnswer> {
        let ReleaseContext { context, workspace, plan, .. } = self.release;
        let is_candidate = |it: &&Planned| {
            workspace[it.id].repository == repository
                && self.progress[it.id].status().is_none()
                && self.can_reserve(it)
        };
        let questions = stream::iter(plan.releasing().filter(is_candidate))
            .map(async |planned| (planned, self.ask(planned).await));
        let mut answers = questions.buffer_unordered(context.slots(workspace.run.budget.publish));
        let mut of_first = None;
        while let Some((planned, answer)) = answers.next().await {
            if planned.id == first {
                of_first = answer;
            } else if answer == Some(RegistryAnswer::Absent) {
                self.absent_at.borrow_mut().insert(planned.id, context.clock.elapsed());
            }
            if answer == Some(RegistryAnswer::Absent) {
                self.unwritten.borrow_mut().insert(planned.id);
            }
        }
        of_first
    }

    async fn ask(&self, planned: &Planned) -> Option<RegistryAnswer> {
        let ReleaseContext { context, workspace, .. } = self.release;
        verify::ask_registry(context.for_commands(), workspace, planned.id, &planned.next).await
    }

    /// Keeps a package from being reserved from now on.
    pub(super) fn leave_out(&self, id: PackageId) {
        self.unwritten.borrow_mut().remove(&id);
    }

    /// The attempts to reserve in `repository`. Each is given once.
    pub(super) fn take(&self, repository: RepositoryId) -> Vec<Attempt> {
        let ReleaseContext { workspace, plan, .. } = self.release;
        let here = NodeName::new(&*self.owner.host);
        let is_taken = |it: &&Planned| {
            workspace[it.id].repository == repository
                && self.unwritten.borrow_mut().remove(&it.id)
                && self.progress[it.id].status().is_none()
        };
        let entries =
            plan.releasing().filter(is_taken).filter_map(|it| self.entry(it, &here, true));
        entries.map(|entry| Attempt { entry, retried: None }).collect()
    }

    /// Whether the registry's answer is enough to settle `entry` of package `id`, should the run die.
    /// A takeover asks no registry, and any `started` entry stands in its way.
    pub(super) fn can_be_settled(&self, id: PackageId, entry: &Entry) -> bool {
        !entry.is_unchecked && self.is_verifiable(id)
    }

    fn is_verifiable(&self, id: PackageId) -> bool {
        let workspace = self.release.workspace;
        let commands = |key| workspace[id].flow.commands(key).len();
        commands(FlowKey::VerifyPublish) > 0
            && commands(FlowKey::Publish) == 1
            && !workspace.run.takes_over
    }

    /// An entry names the machine that publishes, which is not known ahead for a worker.
    fn can_reserve(&self, planned: &Planned) -> bool {
        let ReleaseContext { workspace, plan, is_rehearsal, .. } = self.release;
        let repo = self.release.repo_of(planned.id);
        !is_rehearsal
            && repo.ledger.is_some()
            && self.is_verifiable(planned.id)
            && workspace[planned.id].placement.publish != RunOnly::Worker
            && repo.settlement.published(planned).is_none()
            && repo.settlement.check(workspace, plan, planned, self.edits).is_ok()
    }

    /// The entry for publishing `planned` on `node`. There is none in a repository without commits.
    pub(super) fn entry(
        &self,
        planned: &Planned,
        node: &NodeName,
        was_absent: bool,
    ) -> Option<Entry> {
        let ReleaseContext { workspace, repos, .. } = self.release;
        let package = &workspace[planned.id];
        let read = workspace.repositories_read_by(planned.id).into_iter();
        let planned_from =
            |id: RepositoryId| Some((workspace[id].name.clone(), repos[id.0].head.commit?));
        let exports = self.progress[planned.id].exports.borrow();
        Some(Entry {
            package: package.name.clone(),
            version: planned.next.to_string(),
            tag: package.tags.render(&planned.next),
            commit: self.release.repo_of(planned.id).source?,
            run: self.owner.run.clone(),
            node: node.clone(),
            state: State::Started,
            has_failed: false,
            built_with: BTreeMap::new(),
            is_unchecked: !was_absent,
            forge: exports.forge_assets().is_some(),
            assets: forge::names_in(exports.forge_assets().unwrap_or_default()),
            files: self.progress[planned.id].fingerprints.borrow().clone(),
            includes: read.filter_map(planned_from).collect(),
        })
    }
}
