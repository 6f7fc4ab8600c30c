//! `dispat recover`: clearing up after runs that have died, on the word of a person.
//!
//! The order matters. Each publication is settled first, since that is what the branches and the lock
//! are evidence of. The lock goes after those, so that no release starts beside a recovery that fails
//! half way. The records and leases of the dead runs stop nothing, and are closed at the end.

use std::collections::BTreeSet;

use crate::base::{BranchName, ObjectId, PackageName, RefName, RemoteName, RunId};
use crate::model::workspace::Workspace;
use crate::ports::RemoteError;
use crate::protocols::lease::{Acquisition, StateStore};
use crate::protocols::ledger::{
    Change, Entry, LedgerDocument, RegistryAnswer, State, UnsettledReason,
};
use crate::protocols::lock::{self, BreakError, Holder};
use crate::protocols::remote::{Remote, Written};
use crate::protocols::stored::StoreError;
use crate::runtime::context::Context;
use crate::runtime::runs::{self, Job, RunStatus, RunStores};
use crate::services::pool::{OrphanedBranches, Workers};
use crate::services::verify;

/// One run of `dispat recover`.
#[derive(Clone, Copy)]
pub struct Recovery<'a> {
    /// The machine that it runs on.
    pub context: Context<'a>,
    /// The packages and their scripts.
    pub workspace: &'a Workspace,
    /// The remote of each repository of the workspace, in the same order.
    pub remotes: &'a [Remote<'a>],
    /// Where the leases of runs are.
    pub stores: RunStores<'a>,
    /// The name that it writes in.
    pub run: &'a RunId,
    /// For some packages, the operator's word on whether the registry has their open versions.
    pub told: &'a [(PackageName, bool)],
    /// The way to the mailboxes, if any are known.
    pub workers: Option<Workers<'a>>,
}

/// What has been left behind.
pub struct Findings<'a> {
    /// That in each repository.
    pub repositories: Vec<RemoteFindings<'a>>,
    /// The runs that a lock or an open entry names, and the dead releases whose records are open, with the lease of each that has one.
    pub runs: Vec<(RunId, Option<Acquisition>)>,
    orphans: OrphanedBranches<'a>,
}

/// What has been left on one remote.
pub struct RemoteFindings<'a> {
    /// The remote.
    pub remote: Remote<'a>,
    /// Its release lock.
    pub lock: Option<Holder>,
    /// The entries of its ledger without a tag, and what is known of each.
    pub entries: Vec<(Entry, Finding)>,
    ledger: (Option<ObjectId>, LedgerDocument),
}

/// Whether the registry has the version of an entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    /// The ledger says so already, and the next release records it.
    Recorded,
    /// It has.
    Published(Evidence),
    /// It has not.
    Owed(Evidence),
    /// Its command has reported a failure, and the package still has the same files.
    Failed,
    /// Nobody has said.
    Undecided,
    /// The registry has the version, which for this reason does not settle it.
    Doubtful(UnsettledReason),
}

impl Finding {
    /// Whether the registry has the version, if that is known.
    pub fn is_published(&self) -> Option<bool> {
        match self {
            Self::Recorded | Self::Published(_) => Some(true),
            Self::Owed(_) => Some(false),
            Self::Failed | Self::Undecided | Self::Doubtful(_) => None,
        }
    }

    /// Whether a release deals with the entry as it is.
    pub fn needs_nothing(&self) -> bool {
        matches!(self, Self::Recorded | Self::Failed)
    }
}

/// Who says that the registry has a version, or lacks it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// `--published` or `--not-published`
    Operator,
    /// `verifyPublish`
    Registry,
}

/// Why a recovery did not happen, or stopped.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RecoveryError {
    /// A remote, the store or a mailbox could not be used.
    #[error("{0}")]
    Store(#[from] StoreError),
    /// The operator has spoken of a package that the ledger has no open entry for.
    #[error("the ledger has no open publication of {0:?}")]
    NotOpen(PackageName),
    /// A run still has its lease.
    #[error("run {0} may be alive: its lease lasts until {until}", until = .1.expires_at)]
    Alive(RunId, Box<Acquisition>),
    /// Nothing says whether this was published.
    #[error("{0}, and {1}")]
    Undecided(Box<Entry>, UnsettledReason),
    /// Somebody has written to the ledger of this remote since it was read.
    #[error("the ledger of {0} has just changed, so a run is still at work")]
    Overtaken(RemoteName),
    /// These branches have moved since they were read, or could not be deleted.
    #[error("cannot delete {}", .0.join(", "))]
    Branches(Vec<BranchName>),
    /// The lock is still there.
    #[error(transparent)]
    Lock(#[from] BreakError),
    /// The recovery was asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl From<RemoteError> for RecoveryError {
    fn from(error: RemoteError) -> Self {
        Self::Store(error.into())
    }
}

impl Findings<'_> {
    /// The branches of those runs that would be deleted.
    pub fn branches(&self) -> Vec<BranchName> {
        self.orphans.branches()
    }

    /// The branches of those runs whose tips are not authentic, which stay.
    pub fn suspect_branches(&self) -> &[BranchName] {
        &self.orphans.suspect
    }

    /// The packages of which a person has to say whether the registry has their versions.
    pub fn undecided(&self) -> BTreeSet<&PackageName> {
        let is_open = |it: &Finding| matches!(it, Finding::Undecided | Finding::Doubtful(_));
        self.entries().filter(|(_, it)| is_open(it)).map(|(entry, _)| &entry.package).collect()
    }

    fn entries(&self) -> impl Iterator<Item = &(Entry, Finding)> {
        self.repositories.iter().flat_map(|scene| &scene.entries)
    }
}

impl<'a> Recovery<'a> {
    /// Finds out what has happened. It changes nothing.
    pub async fn survey(self) -> Result<Findings<'a>, RecoveryError> {
        let (mut repositories, mut named) = (Vec::new(), BTreeSet::<RunId>::new());
        for remote in self.remotes {
            let scene = self.scene(*remote).await?;
            let holders =
                scene.lock.iter().flat_map(|lock| [&lock.lease, &lock.distributed_run]).flatten();
            let open = scene.entries.iter().filter(|(_, finding)| !finding.needs_nothing());
            named.extend(holders.chain(open.map(|(entry, _)| &entry.run)).cloned());
            repositories.push(scene);
        }
        named.extend(self.dead_releases().await?);
        let (named, mut runs) = (Vec::from_iter(named), Vec::new());
        for run in &named {
            runs.push((run.clone(), self.lease_of(run).await?));
        }
        let orphans = match self.workers.filter(|_| !named.is_empty()) {
            Some(workers) => {
                OrphanedBranches::find(self.context.without_shell(), workers, &named).await?
            }
            None => OrphanedBranches::default(),
        };
        let findings = Findings { repositories, runs, orphans };
        let is_open = |name: &PackageName| {
            let mut entries = findings.entries();
            entries.any(|(it, finding)| it.package == *name && *finding != Finding::Recorded)
        };
        if let Some((name, _)) = self.told.iter().find(|(name, _)| !is_open(name)) {
            return Err(RecoveryError::NotOpen(name.clone()));
        }
        Ok(findings)
    }

    /// This project's releases whose records say that they run, although their leases have lapsed.
    async fn dead_releases(self) -> Result<Vec<RunId>, StoreError> {
        let (all, _) = runs::list(self.stores.shared).await?;
        let mut dead = Vec::new();
        for run in all {
            if run.record.status == RunStatus::Dead
                && matches!(run.record.job, Job::Release { .. })
                && !run.is_of_another_project(self.context.shell, self.workspace).await
            {
                dead.push(run.record.id);
            }
        }
        Ok(dead)
    }

    /// In a fleet, the run may have started in another repository, and keep its lease there.
    async fn lease_of(self, run: &RunId) -> Result<Option<Acquisition>, StoreError> {
        let mut found = self.stores.acquisition_of(run).await?;
        for remote in self.remotes.iter().filter(|_| self.workspace.fleet.is_some()) {
            if found.is_none() {
                let store = StateStore { remote: *remote, ..self.stores.shared };
                found = store.lease_of(run).inspect().await?.acquisition;
            }
        }
        Ok(found)
    }

    async fn scene(self, remote: Remote<'a>) -> Result<RemoteFindings<'a>, RecoveryError> {
        let lock = lock::inspect(&remote).await?;
        let ledger = LedgerDocument::read(&remote, &self.workspace.run.state.ledger_ref()).await?;
        let mut entries = Vec::new();
        if !ledger.1.entries.is_empty() {
            let tags: BTreeSet<_> =
                remote.list(&[RefName::TAGS]).await?.into_iter().map(|it| it.name).collect();
            for entry in ledger.1.entries.iter().filter(|entry| !tags.contains(&entry.tag.to_ref()))
            {
                entries.push((entry.clone(), self.finding(entry).await));
            }
        }
        Ok(RemoteFindings { remote, lock, entries, ledger })
    }

    async fn finding(self, entry: &Entry) -> Finding {
        if entry.state == State::Published {
            return Finding::Recorded;
        }
        match self.told.iter().find(|(name, _)| *name == entry.package) {
            Some((_, true)) => return Finding::Published(Evidence::Operator),
            Some((_, false)) => return Finding::Owed(Evidence::Operator),
            None => {}
        }
        let Some((id, version)) = entry.locate(self.workspace) else { return Finding::Undecided };
        let Self { context, workspace, .. } = self;

        match verify::ask_registry(context.for_commands(), workspace, id, &version).await {
            Some(RegistryAnswer::Present) => UnsettledReason::of_presence(&workspace[id], entry)
                .map_or(Finding::Published(Evidence::Registry), Finding::Doubtful),
            Some(RegistryAnswer::Absent) => Finding::Owed(Evidence::Registry),
            None if verify::may_retry(context.for_git(), workspace, id, entry).await => {
                Finding::Failed
            }
            Some(RegistryAnswer::Unknown) | None => Finding::Undecided,
        }
    }

    /// What keeps `findings` from being acted on.
    pub fn rejection(self, findings: &Findings<'_>) -> Option<RecoveryError> {
        let now = self.context.clock.now();
        let alive = findings.runs.iter().find_map(|(run, lease)| {
            let lease = lease.clone().filter(|lease| !lease.has_lapsed(now))?;
            Some(RecoveryError::Alive(run.clone(), lease.into()))
        });
        let undecided = findings.entries().find_map(|(entry, finding)| {
            let doubt = match finding {
                Finding::Undecided => UnsettledReason::Unverifiable,
                Finding::Doubtful(doubt) => doubt.clone(),
                _ => return None,
            };
            Some(RecoveryError::Undecided(entry.clone().into(), doubt))
        });
        alive.or(undecided)
    }

    /// Acts on `findings`. The caller vouches that their runs, and all that those started, have stopped.
    pub async fn carry_out(self, findings: &Findings<'_>) -> Result<(), RecoveryError> {
        if self.context.is_interrupted() {
            return Err(RecoveryError::Interrupted);
        }
        self.rejection(findings).map_or(Ok(()), Err)?;
        for scene in &findings.repositories {
            self.settle(scene).await?;
        }
        let left = findings.orphans.delete().await;
        if !left.is_empty() {
            return Err(RecoveryError::Branches(left));
        }
        for RemoteFindings { remote, lock, .. } in findings.repositories.iter().rev() {
            if let Some(holder) = lock {
                lock::delete(remote, holder.clone().into()).await?;
            }
        }
        for (run, _) in &findings.runs {
            self.close(run).await?;
        }
        Ok(())
    }

    /// Closes the record of a dead run, and frees its named locks and its lease.
    async fn close(self, run: &RunId) -> Result<(), StoreError> {
        let RunStores { shared, local } = self.stores;
        let of_fleet = self.remotes.iter().filter(|_| self.workspace.fleet.is_some());
        let of_fleet = of_fleet.map(|remote| StateStore { remote: *remote, ..shared });
        for store in [shared].into_iter().chain(local).chain(of_fleet) {
            if let Some(found) = runs::find(RunStores { shared: store, local: None }, run).await? {
                runs::cancel(&found, shared).await?;
            }
            // It has no lease there if this gives none, and no other run has one of that name.
            let _ = store.lease_of(run).free_from(run).await?;
        }
        Ok(())
    }

    async fn settle(
        self,
        RemoteFindings { remote, entries, ledger: (revision, book), .. }: &RemoteFindings<'_>,
    ) -> Result<(), RecoveryError> {
        let change = |entry: &Entry| match entries.iter().find(|(open, _)| open == entry) {
            None => Some(Change::Retire(entry.clone())),
            Some((_, Finding::Published(_))) => Some(Change::Publish(entry.clone())),
            Some((_, Finding::Owed(_))) => Some(Change::Dismiss(entry.clone())),
            Some(_) => None,
        };
        let changes: Vec<_> = book.entries.iter().filter_map(change).collect();
        if changes.is_empty() {
            return Ok(());
        }
        let (name, next) = (self.workspace.run.state.ledger_ref(), book.after(self.run, &changes));
        match remote.put(&name, *revision, Some(&next.render())).await? {
            Written::Landed(_) => Ok(()),
            Written::Overtaken { .. } => Err(RecoveryError::Overtaken(remote.name.clone())),
        }
    }
}
