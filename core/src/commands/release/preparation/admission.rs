//! Getting in: the lease and the lock of each repository, waited for or taken over where that is allowed.

use super::pins::check_pins;
use super::repo_state::lacks_branch;
use crate::base::RefName;
use crate::commands::release::policy::RecordPolicy;
use crate::commands::release::{RefusalAt, Release};
use crate::model::workspace::{OnUnknown, Repository};
use crate::ports::Head;
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::protocols::lock::{self, Bypass, LockError, LockErrorKind, Locks, takeover};
use crate::protocols::remote::Remote;
use crate::runtime::event::{Event, Place};
use crate::runtime::refusal::Refusal;

impl<'a> Release<'a> {
    /// Takes the leases and then the locks, and gives what each repository has checked out.
    ///
    /// A run that waits holds nothing meanwhile. Two fleets may name the same repositories in opposite
    /// orders, and would otherwise each keep what the other waits for.
    pub(super) async fn admit(
        self,
        locks: &Locks<'a>,
        remotes: &[Remote<'a>],
    ) -> Result<Vec<Head>, RefusalAt> {
        let Self { context, workspace, .. } = self;
        // A script of a release would wait for the very run that waits for it.
        let is_nested = context.environment.get("DISPAT_WORKSPACE_FILE").is_some();
        let limit = self.wait.filter(|_| !is_nested).unwrap_or_default();
        let mut backoff = Backoff::new(context.clock, RetryPolicy::LOCK_WAIT)
            .within(limit)
            .with_jitter(&self.owner.run);
        let mut is_first = true;
        loop {
            let (fault, id) = match self.enter(locks, remotes).await {
                Err(RefusalAt(Refusal::Lock(fault), Some(id))) => (fault, id),
                other => return other,
            };
            // With a claim of its own in doubt, the run could come to wait for itself.
            let may_wait = fault.kind.is_busy() && fault.stranded.is_none() && !backoff.is_over();
            if !may_wait || !locks.give_back().await.is_empty() {
                return Err(RefusalAt(fault.into(), Some(id)));
            }
            locks.return_leases().await;
            if std::mem::take(&mut is_first) {
                self.tell(&workspace[id], lock::Event::Waiting(&fault));
            }
            context.unless_interrupted(backoff.pause()).await?;
        }
    }

    async fn enter(
        self,
        locks: &Locks<'a>,
        remotes: &[Remote<'a>],
    ) -> Result<Vec<Head>, RefusalAt> {
        let Self { context, workspace, .. } = self;
        for (id, repository) in workspace.repositories() {
            let checked = context.shell.check_prerequisites(repository).await;
            checked.map_err(Refusal::Prerequisites).map_err(RefusalAt::at(id))?;
            if workspace.run.state.on_unknown == OnUnknown::Refuse
                && self.ledger_of(repository).is_none()
            {
                return Err(RefusalAt(Refusal::NoLedger, Some(id)));
            }
            locks.lease(repository).await.map_err(RefusalAt::at(id))?;
        }
        let mut heads = Vec::new();
        for (id, repository) in workspace.repositories() {
            let head =
                context.step(context.shell.head(repository)).await.map_err(RefusalAt::at(id))?;
            // In a fleet that is for each package to find out, since most repositories push nothing.
            if RecordPolicy::of(workspace) == RecordPolicy::AtEnd && lacks_branch(repository, &head)
            {
                return Err(Refusal::NoBranchToPush.into());
            }
            heads.push(head);
        }
        check_pins(context, workspace).await?;
        for ((id, repository), remote) in workspace.repositories().zip(remotes) {
            if context.is_interrupted() {
                return Err(Refusal::Interrupted.into());
            }
            if self.is_locked(repository) {
                self.lock(locks, repository, *remote).await.map_err(RefusalAt::at(id))?;
            }
        }
        locks.warn_of_bypass(&workspace.repositories, context.environment);
        Ok(heads)
    }

    pub(crate) fn is_locked(self, repository: &Repository) -> bool {
        Bypass::in_force(repository, self.context.environment).is_empty()
    }

    /// Whether the remote of `repository` is read before planning.
    pub(crate) fn is_compared(self, repository: &Repository) -> bool {
        (self.is_locked(repository) || repository.commit.mode.pushes()) && repository.commit.verify
    }

    /// The ref of the ledger, if this run keeps one for `repository`.
    pub(crate) fn ledger_of(self, repository: &Repository) -> Option<RefName> {
        let state = &self.workspace.run.state;
        (state.keeps_ledger && repository.commit.verify && self.is_locked(repository))
            .then(|| state.ledger_ref())
    }

    async fn lock(
        self,
        locks: &Locks<'a>,
        repository: &'a Repository,
        remote: Remote<'a>,
    ) -> Result<(), LockError> {
        let (Self { context, owner, .. }, ledger) = (self, self.ledger_of(repository));
        let message =
            owner.message(context.clock.now(), ledger.as_ref(), context.environment, context.mask);
        let Err(fault) = locks.lock(repository, remote, (owner, &message), None).await else {
            return Ok(());
        };
        let may_take_over = self.workspace.run.takes_over && fault.stranded.is_none();
        let (LockErrorKind::Held(Some(holder)), Some(ledger), true) =
            (&*fault.kind, &ledger, may_take_over)
        else {
            return Err(fault);
        };
        if let Err(obstacle) =
            takeover::fence(&remote, self.stores.shared, ledger, holder, &owner.run).await
        {
            self.tell(repository, lock::Event::NoTakeover(remote.name, &obstacle.to_string()));
            return Err(fault);
        }
        self.tell(repository, lock::Event::TakingOver(remote.name, holder));
        locks.lock(repository, remote, (owner, &message), Some(holder.object)).await
    }

    fn tell(self, repository: &Repository, event: lock::Event<'_>) {
        self.context.emit(Place::Repository(repository), Event::Lock(event));
    }
}
