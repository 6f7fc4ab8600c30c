//! Getting in: the lease and the lock of each repository, waited for or taken over where that is allowed.

use super::Release;
use crate::backoff::Backoff;
use crate::event::{Event, Place};
use crate::lock::{self, Bypass, Fault, FaultKind, Locks, takeover};
use crate::name::RefName;
use crate::ports::Head;
use crate::refusal::Refusal;
use crate::remote::Remote;
use crate::workspace::{CommitMode, OnUnknown, Repository};

impl<'a> Release<'a> {
    /// Takes the leases and then the locks, and gives what each repository has checked out.
    pub(super) async fn admit(
        self,
        locks: &Locks<'a>,
        remotes: &[Remote<'a>],
    ) -> Result<Vec<Head>, Refusal> {
        let Self { context, workspace, .. } = self;
        // A script of a release would wait for the very run that waits for it.
        let is_nested = context.environment.get("DISPAT_WORKSPACE_FILE").is_some();
        let limit = self.wait.filter(|_| !is_nested).unwrap_or_default();
        let mut backoff = Backoff::new(context.clock, &self.owner.run, limit);
        for repository in &workspace.repositories {
            context.shell.check_prerequisites(repository).await.map_err(Refusal::Prerequisites)?;
            if workspace.run.state.on_unknown == OnUnknown::Refuse
                && self.ledger_of(repository).is_none()
            {
                return Err(Refusal::NoLedger);
            }
            self.patiently(&mut backoff, async || locks.lease(repository).await).await?;
        }
        let mut heads = Vec::new();
        for repository in &workspace.repositories {
            let head = context.step(context.shell.head(repository)).await?;
            if repository.commit.mode == CommitMode::CommitAndPush && head.branch.is_none() {
                return Err(Refusal::NoBranchToPush);
            }
            heads.push(head);
        }
        for (repository, remote) in workspace.repositories.iter().zip(remotes) {
            if context.is_interrupted() {
                return Err(Refusal::Interrupted);
            }
            if self.is_locked(repository) {
                self.patiently(&mut backoff, async || self.lock(locks, repository, *remote).await)
                    .await?;
            }
        }
        locks.warn_of_bypass(&workspace.repositories, context.environment);
        Ok(heads)
    }

    pub(super) fn is_locked(self, repository: &Repository) -> bool {
        Bypass::in_force(repository, self.context.environment).is_empty()
    }

    /// The ref of the ledger, if this run keeps one for `repository`.
    pub(super) fn ledger_of(self, repository: &Repository) -> Option<RefName> {
        let state = &self.workspace.run.state;
        (state.keeps_ledger && repository.commit.verify && self.is_locked(repository))
            .then(|| state.ledger_ref())
    }

    async fn patiently(
        self,
        backoff: &mut Backoff<'_>,
        attempt: impl AsyncFn() -> Result<(), Fault>,
    ) -> Result<(), Refusal> {
        let mut is_first = true;
        loop {
            let Err(fault) = attempt().await else { return Ok(()) };
            // With a claim of its own in doubt, the run could come to wait for itself.
            if !fault.kind.is_busy() || fault.stranded.is_some() || backoff.is_over() {
                return Err(fault.into());
            }
            if std::mem::take(&mut is_first) {
                self.tell(lock::Event::Waiting(&fault));
            }
            self.context.unless_interrupted(backoff.pause()).await?;
        }
    }

    async fn lock(
        self,
        locks: &Locks<'a>,
        repository: &'a Repository,
        remote: Remote<'a>,
    ) -> Result<(), Fault> {
        let (Self { context, owner, .. }, ledger) = (self, self.ledger_of(repository));
        let message =
            owner.message(context.clock.now(), ledger.as_ref(), context.environment, context.mask);
        let Err(fault) = locks.lock(repository, remote, (owner, &message), None).await else {
            return Ok(());
        };
        let may_take_over = self.workspace.run.takes_over && fault.stranded.is_none();
        let (FaultKind::Held(Some(holder)), Some(ledger), true) =
            (&*fault.kind, &ledger, may_take_over)
        else {
            return Err(fault);
        };
        if let Err(obstacle) =
            takeover::fence(&remote, self.stores.shared, ledger, holder, &owner.run).await
        {
            self.tell(lock::Event::NoTakeover(remote.name, &obstacle.to_string()));
            return Err(fault);
        }
        self.tell(lock::Event::TakingOver(remote.name, holder));
        locks.lock(repository, remote, (owner, &message), Some(holder.object)).await
    }

    fn tell(self, event: lock::Event<'_>) {
        self.context.emit(Place::Run, Event::Lock(event));
    }
}
