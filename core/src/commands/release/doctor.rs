//! `dispat doctor`: each thing that a release needs, tried without releasing.
//!
//! It runs the release's own checks, and goes on where a release would stop. It takes no lock, and
//! runs no script but `checkRights` and `verifyPublish`. Its only writes are scratch refs and probes, which it deletes again.

mod forge;
mod races;

use std::cell::Cell;

use super::Release;
use super::preparation::{
    Edits, Intent, Prepared, RemoteState, check_pins, lacks_branch, provider_versions,
};
use crate::base::{BranchName, Digest, NodeName, PackageName, RefName, RemoteName};
use crate::model::history::HistoryView;
use crate::model::outcome::{ForgeError, ForgeUnconfigured};
use crate::model::workspace::{FlowKey, OnUnknown, Repository, RepositoryId, RunHook, Versioning};
use crate::planning::plan::{Plan, Planned};
use crate::planning::verdict::{PlanRequirements, check_refused, verdict};
use crate::ports::{Head, ShellError};
use crate::protocols::ledger::{Entry, LedgerDocument, State};
use crate::protocols::lock::{self, Holder, lock_ref};
use crate::protocols::remote::{Remote, Written};
use crate::protocols::stored::StoreError;
use crate::runtime::event::{Failure, FailureKind};
use crate::runtime::refusal::{CannotRecord, PoolConfigError, Refusal};
use crate::services::pool::{self, Coordinator, Purpose};
use crate::services::verify;

/// Something that a release needs.
#[derive(Debug, Clone, Copy)]
pub enum Check<'a> {
    /// Git is installed, and this is a work tree.
    Git(&'a Repository),
    /// The history is whole, and gives a plan.
    History,
    /// No due package has uncommitted edits.
    Edits,
    /// What is checked out may release.
    Branch(&'a Repository),
    /// Git can make the commit and the tags: it has an identity, and can sign if it must.
    Recording(&'a Repository),
    /// The remote takes a tag beside the lock, and gives it up again.
    Lock(&'a Repository),
    /// The remote has nothing that the checkout lacks.
    Freshness(&'a Repository),
    /// The ledger can be read, and the remote lets a ref beside it be created and replaced.
    Ledger(&'a Repository),
    /// The release that is due would not be refused.
    Plan,
    /// The registries take the credentials, as far as that can be checked.
    Rights,
    /// A publication that is cut short can be settled without being repeated.
    Settling,
    /// This store takes a ref beside the leases.
    Store(&'a RemoteName),
    /// Of rival writes to this store, only one lands.
    StoreRace(&'a RemoteName),
    /// The same for the mailbox at this endpoint.
    MailboxRace(&'a str),
    /// A token opens the repository on the forge, and may make releases there.
    Forge,
    /// Under `review: true`, the forge that pull requests are opened on.
    Proposals,
    /// The forge lets the release commit be pushed to its branch.
    Push(&'a Repository),
    /// The work can be placed as the configuration says.
    Pool,
    /// This worker answers a probe.
    Worker(&'a NodeName),
}

/// What a check has found.
#[derive(Debug, Clone)]
pub enum Finding {
    /// Nothing is wrong.
    Sound,
    /// A release can go ahead, and its user should know this.
    Noted(Note),
    /// A release would fail, or be less safe than its configuration says.
    Failed(DoctorProblem),
}

/// Something that stops no release.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Note {
    /// The lock is switched off.
    #[error("the release lock is switched off")]
    Unlocked,
    /// Somebody has the real lock.
    #[error("a release holds the lock ({0})")]
    Held(Box<Holder>),
    /// There is no ledger.
    #[error("no ledger is kept, so a crash can lead to a version being published again")]
    NoLedger,
    /// The ledger has this publication, and has yet to learn how it has ended.
    #[error("{0}")]
    Unsettled(Box<Entry>),
    /// This many packages publish with nothing to settle an open publication by.
    #[error("{0} package(s) would wait for `dispat recover` if a publish command was cut short")]
    Unverifiable(usize),
    /// The same under `onUnknown: publish`.
    #[error("{0} package(s) would publish a version again if its publish command was cut short")]
    Republishing(usize),
    /// A check of rights has failed, and `run.beforeAll` may be what brings the credentials.
    #[error("{0}, unless run.beforeAll logs in")]
    RightsBeforeHook(Box<Refusal>),
    /// No releases are made on a forge.
    #[error("no forge releases are made: {0}")]
    NoForge(ForgeUnconfigured),
    /// The token cannot make releases, and no package is known to ask for one.
    #[error("the token could not make a release if a script asked for one: {0}")]
    ForgeReadOnly(ForgeError),
    /// The forge does not say whether this branch takes a push, for this reason.
    #[error("the forge does not say whether {0} takes a push: {1}")]
    PushUnknown(BranchName, String),
    /// The token may not push to this branch, for this reason, and git may have other credentials.
    #[error("the forge's token may not push to {0} ({1}), though git's own credentials may")]
    PushInDoubt(BranchName, String),
    /// The mailbox has kept the branch of a probe.
    #[error("cannot delete {0} from its mailbox")]
    BranchLeft(BranchName),
}

/// Something that has to be fixed.
#[derive(Debug, Clone, thiserror::Error)]
pub enum DoctorProblem {
    /// A release would be refused.
    #[error(transparent)]
    Refusal(#[from] Refusal),
    /// This package would fail in its turn, with these words.
    #[error("{0}: {2}")]
    HeldBack(PackageName, FailureKind, String),
    /// The scratch ref of this name was not taken.
    #[error("cannot create {0}: {1}")]
    NotTaken(RefName, StoreError),
    /// It was taken, and could not be replaced.
    #[error("cannot update {0}: {1}")]
    NotUpdated(RefName, StoreError),
    /// It was taken, and is still there.
    #[error("cannot delete {0} again: {1}")]
    NotReturned(RefName, StoreError),
    /// Rivals wrote on the same condition, and this many were told that their write had landed.
    #[error("{0} writers have won one race, so its locks and claims would keep nobody out")]
    ManyWinners(usize),
    /// No race could be held.
    #[error("{0}")]
    NoRace(StoreError),
    /// The configuration names a repository on a forge, and its token is not set.
    #[error(transparent)]
    NoToken(ForgeUnconfigured),
}

impl<E: Into<DoctorProblem>> From<Result<(), E>> for Finding {
    fn from(result: Result<(), E>) -> Self {
        result.map_or_else(|error| Self::Failed(error.into()), |()| Self::Sound)
    }
}

type Reporter<'t> = &'t dyn Fn(Check<'_>, Finding);

impl Release<'_> {
    /// Makes every check that what has failed before it leaves possible, and reports each as it ends.
    pub async fn examine(
        self,
        planner: impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
        report: &dyn Fn(Check<'_>, Finding),
    ) {
        let Self { context, workspace, .. } = self;
        let has_failed = Cell::new(false);
        let report = &|check: Check<'_>, finding: Finding| {
            has_failed.update(|failed| failed || matches!(finding, Finding::Failed(_)));
            report(check, finding);
        };
        let mut heads = Vec::new();
        for repository in &workspace.repositories {
            let head = self.checked_out(repository).await;
            report(Check::Git(repository), head.clone().map(drop).into());
            heads.extend(head.ok());
        }
        if heads.len() < workspace.repositories.len() {
            return;
        }
        let Ok(plan) = context.unless_interrupted(planner(&HistoryView::default())).await else {
            return;
        };
        let judge = |plan: &Plan| {
            verdict(workspace, plan, &[], PlanRequirements::default())?;
            Ok(check_refused(workspace, plan)?)
        };
        let pinned = check_pins(context, workspace).await;
        let judged = plan.as_ref().map_err(|why| Refusal::from(why.clone())).and_then(judge);
        report(Check::History, pinned.and(judged).into());
        if let Ok(plan) = &plan {
            let edits = Box::pin(Edits::find(context, workspace, plan, &[])).await;
            let checked = edits.map_err(Refusal::from).and_then(|edits| edits.check(workspace));
            report(Check::Edits, checked.into());
        }
        let plan = plan.unwrap_or_default();

        let remotes = self.timed_remotes();
        for (((id, _), remote), head) in workspace.repositories().zip(&remotes).zip(&heads) {
            self.examine_checkout(id, head, &plan, report).await;
            self.examine_remote(id, remote, head, report).await;
        }
        report(Check::Settling, self.settling());
        let store = self.stores.shared;
        if !context.is_interrupted() {
            let scratch = store.name("doctor/", self.owner.run.as_str());
            report(
                Check::Store(store.remote.name),
                try_out(&store.remote, scratch, Writes::Twice).await.into(),
            );
        }
        let _ = context.unless_interrupted(Box::pin(self.examine_forges(&heads, report))).await;
        // After a failure, this would only name it again.
        if !has_failed.get() && !context.is_interrupted() {
            match Box::pin(self.foresee(Intent::Rehearse, &planner)).await {
                Ok(prepared) => Box::pin(self.examine_release(&prepared, report)).await,
                Err(refused) => report(Check::Plan, Err(refused.0).into()),
            }
        }
        Box::pin(self.examine_rights(&plan, report)).await;
        self.examine_pool(heads, report).await;
    }

    pub(super) async fn checked_out(self, repository: &Repository) -> Result<Head, Refusal> {
        let context = self.context;
        context.shell.check_prerequisites(repository).await.map_err(Refusal::Prerequisites)?;
        Ok(context.step(context.shell.head(repository)).await?)
    }

    async fn examine_checkout(
        self,
        id: RepositoryId,
        head: &Head,
        plan: &Plan,
        report: Reporter<'_>,
    ) {
        let Self { context, workspace, .. } = self;
        let repository = &workspace[id];
        // Nothing is recorded in a source without packages.
        let has_packages = workspace.packages.iter().any(|package| package.repository == id);
        if !has_packages && workspace.control() != Some(id) {
            return;
        }
        let branch = if lacks_branch(repository, head) {
            Err(Refusal::NoBranchToPush)
        } else {
            self.check_branch(id, head, plan).await
        };
        report(Check::Branch(repository), branch.into());
        let recording = context.step(context.shell.check_recording(repository, &[])).await;
        let recording = recording.map_err(|error| Refusal::from(CannotRecord::Setup(error)));
        report(Check::Recording(repository), recording.into());
    }

    async fn examine_remote(
        self,
        id: RepositoryId,
        remote: &Remote<'_>,
        head: &Head,
        report: Reporter<'_>,
    ) {
        let Self { context, workspace, owner, .. } = self;
        let repository = &workspace[id];
        let beside = |real: RefName| RefName::new(format!("{real}-doctor-{}", owner.run));
        if context.is_interrupted() {
            return;
        }
        if !self.is_locked(repository) {
            report(Check::Lock(repository), Finding::Noted(Note::Unlocked));
        } else if let Err(problem) = try_out(remote, beside(lock_ref()), Writes::Once).await {
            let is_unreachable =
                matches!(problem, DoctorProblem::NotTaken(_, StoreError::Remote(_)));
            report(Check::Lock(repository), Finding::Failed(problem));
            // The other checks would wait as long, and say the same.
            if is_unreachable {
                return;
            }
        } else {
            let holder = lock::inspect(remote).await.ok().flatten();
            let note = holder.map(Box::new).map(Note::Held);
            report(Check::Lock(repository), note.map_or(Finding::Sound, Finding::Noted));
        }
        if self.is_compared(repository) {
            let compared = RemoteState::compare(context, workspace, id, remote, head).await;
            report(
                Check::Freshness(repository),
                compared.and_then(|state| state.check_not_behind()).into(),
            );
        }
        let ledger = match self.ledger_of(repository) {
            Some(ledger) => examine_ledger(remote, &ledger, beside(ledger.clone())).await,
            None if workspace.run.state.on_unknown == OnUnknown::Refuse => {
                Err(Refusal::NoLedger).into()
            }
            None => Finding::Noted(Note::NoLedger),
        };
        report(Check::Ledger(repository), ledger);
    }

    /// Looks for the packages that a release would refuse, in its plan or when their turn comes.
    async fn examine_release(self, prepared: &Prepared<'_>, report: Reporter<'_>) {
        let (Self { context, workspace, .. }, Prepared { repos, plan, edits }) = (self, prepared);
        let refused = check_refused(workspace, plan).err();
        let mut problems = Vec::from_iter(refused.map(|why| Refusal::from(why).into()));
        for planned in plan.releasing() {
            let settlement = &repos[workspace[planned.id].repository.0].settlement;
            let providers = provider_versions(workspace, plan, planned, Planned::is_releasing);
            let check = async {
                settlement.check(workspace, plan, planned, edits)?;
                settlement.check_retry(workspace, planned, &providers)?;
                verify::check_initials(context.for_commands(), workspace, plan, planned).await
            };
            if let Err(Failure { kind, error }) = check.await {
                problems.push(DoctorProblem::HeldBack(
                    workspace[planned.id].name.clone(),
                    kind,
                    error,
                ));
            }
        }
        if problems.is_empty() {
            report(Check::Plan, Finding::Sound);
        }
        for problem in problems {
            report(Check::Plan, Finding::Failed(problem));
        }
    }

    async fn examine_rights(self, plan: &Plan, report: Reporter<'_>) {
        let Self { context, workspace, .. } = self;
        let is_checked = |it: &&Planned| {
            let package = &workspace[it.id];
            package.versioning != Versioning::None
                && !package.flow.commands(FlowKey::CheckRights).is_empty()
        };
        let mut checked = plan.packages.iter().filter(is_checked).peekable();
        if checked.peek().is_none() || context.is_interrupted() {
            return;
        }
        let refusals = verify::check_rights(context.for_commands(), workspace, checked).await;
        let has_hook = !workspace.run.hooks.commands(RunHook::BeforeAll).is_empty();
        match refusals.first() {
            None => report(Check::Rights, Finding::Sound),
            Some(refusal) if has_hook => report(
                Check::Rights,
                Finding::Noted(Note::RightsBeforeHook(refusal.clone().into())),
            ),
            Some(_) => refusals.into_iter().for_each(|it| report(Check::Rights, Err(it).into())),
        }
    }

    fn settling(self) -> Finding {
        let unverifiable = self.workspace.packages.iter().filter(|package| {
            let has = |slot| !package.flow.commands(slot).is_empty();
            package.versioning != Versioning::None
                && has(FlowKey::Publish)
                && !has(FlowKey::VerifyPublish)
        });
        match unverifiable.count() {
            0 => Finding::Sound,
            count if self.workspace.run.state.on_unknown == OnUnknown::Publish => {
                Finding::Noted(Note::Republishing(count))
            }
            count => Finding::Noted(Note::Unverifiable(count)),
        }
    }

    async fn examine_pool(self, heads: Vec<Head>, report: Reporter<'_>) {
        let Self { context, workspace, owner, .. } = self;
        let misconfigured = |misconfigured: PoolConfigError| {
            report(Check::Pool, Err(Refusal::from(misconfigured)).into())
        };
        let packages = workspace.packages.iter();
        let Some(workers) = self.workers.filter(|_| !context.is_interrupted()) else {
            if self.workers.is_none() {
                pool::check_without_workers(packages, Purpose::Release)
                    .unwrap_or_else(misconfigured);
            }
            return;
        };
        let no_plan = Digest::of(format!("doctor={}\n", owner.run));
        let pool = match Coordinator::new(context, workspace, workers, None, heads, no_plan) {
            Ok(pool) => pool,
            Err(error) => return misconfigured(error),
        };
        if let Ok(probes) = context.unless_interrupted(pool.probe_all()).await {
            let is_whole = probes.iter().all(|(_, probed)| probed.is_ok());
            for (worker, probed) in probes {
                report(Check::Worker(worker), probed.map_err(Refusal::from).into());
            }
            if is_whole {
                report(Check::Pool, pool.check_platforms(packages).map_err(Refusal::from).into());
            }
        }
        for branch in pool.close().await {
            report(Check::Pool, Finding::Noted(Note::BranchLeft(branch)));
        }
    }
}

async fn examine_ledger(remote: &Remote<'_>, ledger: &RefName, scratch: RefName) -> Finding {
    let document = match LedgerDocument::read(remote, ledger).await {
        Ok((_, document)) => document,
        Err(error) => return Err(Refusal::unread_ledger(remote.name, error)).into(),
    };
    if let Err(problem) = try_out(remote, scratch, Writes::Twice).await {
        return Finding::Failed(problem);
    }
    let open = document.entries.into_iter().find(|entry| entry.state != State::Published);
    open.map_or(Finding::Sound, |entry| Finding::Noted(Note::Unsettled(entry.into())))
}

/// How often a scratch ref is written. A server may take a new ref, and refuse to have it replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writes {
    Once,
    Twice,
}

/// Writes the ref `name`, which no other run has, and deletes it. An interrupt does not stop this.
async fn try_out(remote: &Remote<'_>, name: RefName, writes: Writes) -> Result<(), DoctorProblem> {
    let put = async |expected, document| match remote.put(&name, expected, document).await? {
        Written::Landed(revision) => Ok(revision),
        Written::Overtaken { .. } => Err(StoreError::Contended(name.clone())),
    };
    let taken = put(None, Some("A test by dispat doctor. It is safe to delete.\n")).await;
    let revision = taken.map_err(|error| DoctorProblem::NotTaken(name.clone(), error))?;
    let updated = match writes {
        Writes::Once => Ok(revision),
        Writes::Twice => put(revision, Some("A second test by dispat doctor. Delete it.\n")).await,
    };
    let returned = put(updated.clone().unwrap_or(revision), None).await;
    updated.map_err(|error| DoctorProblem::NotUpdated(name.clone(), error))?;
    returned.map(drop).map_err(|error| DoctorProblem::NotReturned(name, error))
}
