//! The tasks that write versions, and what a provider's fall means for what they wrote.

use super::{OnLockLoss, Task};
use crate::model::outcome::Stage;
use crate::model::workspace::{FlowKey, PackageId};
use crate::runtime::event::{Event, Failure, FailureKind, ManifestEvent, TaskEvent};
use crate::runtime::script::OnFailure;
use crate::services::reconcile::Turn;

impl Task<'_, '_> {
    /// The stages that write what every later build reads.
    pub(super) async fn take_up_versions(&self) -> Result<(), Failure> {
        if self.stage == Stage::SyncLock {
            self.reconcile().await?;
            return self.sync_lock().await;
        }
        if self.updates.is_empty() && !self.planned.updates.is_empty() {
            self.emit(TaskEvent::NoLiveUpdates);
            return self.reconcile().await;
        }
        self.hook(FlowKey::BeforeVersion).await?;
        self.reconcile().await?;
        let commands = self.package.flow.commands(FlowKey::Version);
        if !commands.is_empty() {
            self.parts.reconciler.mark_unsynced(self.planned.id);
        }
        self.own_commands(commands)
            .await
            .map_err(|error| Failure::new(FailureKind::Script, &error))?;
        self.hook(FlowKey::PostVersion).await
    }

    /// Takes back, before the build, the versions of providers that have fallen since they were written.
    pub(super) async fn drop_fallen_versions(&self) -> Result<(), Failure> {
        let has_fallen = |id| self.parts.progress[id].has_failed_or_was_skipped();
        if !self.turn(&has_fallen).is_some_and(|turn| self.parts.reconciler.is_outdated(turn)) {
            return Ok(());
        }
        let again = async {
            self.reconcile().await?;
            self.sync_lock().await
        };
        self.syncing(again).await
    }

    /// Runs `work`, which may synchronise lock files, under the named locks of those scripts.
    pub(super) async fn syncing(
        &self,
        work: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        let rules =
            self.package.auto_version.as_ref().map_or(&[][..], |policy| &policy.sync_guards);
        self.under(rules, OnLockLoss::Fail, self.writing(work)).await
    }

    /// Runs `work` while no state of the checkout is being captured for a worker.
    pub(super) async fn writing(
        &self,
        work: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        self.parts.pool.writing(Box::pin(work)).await
    }

    /// A fallen provider whose unpublished version the package has been built against.
    pub(super) async fn unpublished_provider(&self) -> Option<PackageId> {
        if self.stage != Stage::Publish {
            return None;
        }
        let has_fallen = |id| self.parts.progress[id].has_failed_or_was_skipped();
        self.parts.reconciler.unpublished_provider(self.planned.id, &has_fallen).await
    }

    /// The version task writes everything, and a later one only mends what has gone wrong since.
    async fn reconcile(&self) -> Result<(), Failure> {
        let reconciler = self.parts.reconciler;
        let has_fallen = |id| self.parts.progress[id].has_failed_or_was_skipped();
        let result = match self.turn(&has_fallen) {
            Some(turn)
                if self.stage == Stage::Version && !reconciler.has_had_turn(self.planned.id) =>
            {
                Box::pin(reconciler.reconcile(turn)).await
            }
            Some(turn) if reconciler.is_outdated(turn) => Box::pin(reconciler.retreat(turn)).await,
            _ => Ok(()),
        };
        result.map_err(|fault| Failure::new(FailureKind::Manifests, &fault))
    }

    async fn sync_lock(&self) -> Result<(), Failure> {
        let stage = Stage::SyncLock.as_str();
        let policy = self.package.auto_version.as_ref();
        let Some(policy) = policy.filter(|policy| !policy.sync_lock.is_empty()) else {
            return Ok(());
        };
        if !self.parts.reconciler.take_unsynced(self.planned.id) {
            self.release.context.emit(self.place(), Event::Manifest(ManifestEvent::LocksInSync));
            return Ok(());
        }
        // A build that has to synchronise again holds no slot of the `syncLock` budget.
        let policies = self
            .release
            .plan
            .releasing()
            .filter_map(|it| self.release.workspace[it.id].auto_version.as_ref());
        let caps =
            policies.filter(|it| !it.sync_lock.is_empty()).map(|it| it.sync_lock_concurrency);
        let cap = caps.min().unwrap_or(1).max(1);
        let syncing = &self.parts.reconciler.syncing;
        syncing.until(|running| (*running < cap).then_some(())).await;
        let _slot = syncing.hold(|running| *running += 1, |running| *running -= 1);
        self.emit_start(stage, &policy.sync_lock);
        let sync = Box::pin(self.script(stage, &policy.sync_lock, OnFailure::Stop, &[]));
        let result = Box::pin(self.parts.reconciler.noting_locks(self.planned.id, &[], sync)).await;
        result.map_err(|error| Failure::new(FailureKind::Script, &error))
    }

    fn turn<'t>(&'t self, has_fallen: &'t dyn Fn(PackageId) -> bool) -> Option<Turn<'t>> {
        let planned = self.planned;
        let policy = self.package.auto_version.as_deref().filter(|it| !it.is_written_last)?;
        Some(Turn { planned, policy, place: self.place(), has_fallen, only_updated: false })
    }
}
