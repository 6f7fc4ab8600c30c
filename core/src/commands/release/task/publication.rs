//! The publish task: the last checks, the point of no return, and what the ledger says of each.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::{Components, Task};
use crate::base::{NodeName, PackageName, quote};
use crate::commands::release::ReleaseContext;
use crate::commands::release::gate::unauthorized;
use crate::commands::release::preparation::{Failed, provider_versions};
use crate::commands::release::recording::resolve_exported_commit;
use crate::model::workspace::{FlowKey, OnUnknown, Versioning};
use crate::planning::plan::{Planned, Reason};
use crate::protocols::ledger::{
    Attempt, Change, Entry, Ledger, RegistryAnswer, State, UnsettledReason,
};
use crate::protocols::lock::{Authorization, Commands, PublishProgress};
use crate::protocols::mail::Work;
use crate::runtime::event::{Event, Failure, FailureKind, LedgerEvent, TaskEvent};
use crate::runtime::script::ScriptError;
use crate::services::pool::JobSuccess;
use crate::services::{forge, verify};

/// A publication that has been allowed, and what has become of that.
struct Started {
    attempt: Attempt,
    progress: PublishProgress,
}

impl Task<'_, '_> {
    pub(super) async fn publish_and_record(&self) -> Result<(), Failure> {
        if let Some(entry) = self.repo().settlement.published(self.planned) {
            self.report(LedgerEvent::Settled(entry));
            self.progress.publish();
            Box::pin(self.record()).await;
            return Ok(());
        }
        self.check_retry()?;
        Box::pin(self.await_providers()).await;
        let was_absent = self.check_registry().await?;
        let login = self
            .parts
            .scripts
            .login(self.package)
            .await
            .map_err(|error| Failure::new(FailureKind::Login, &error))?;
        self.progress.exports.borrow_mut().merge(&login);
        let started = OnceCell::new();
        let authorize = async |node: &NodeName| self.authorize(node, was_absent, &started).await;
        let here = async {
            self.hook(FlowKey::BeforePublish).await?;
            self.publish(authorize(&NodeName::new(&*self.parts.owner.host)).await?).await
        };
        let work = self.guarded(&[FlowKey::BeforePublish, FlowKey::Publish], async {
            let success = Box::pin(self.perform(Work::Publish, here, &authorize)).await?;
            self.note_published(started.get()).await;
            // Whoever gets a named lock next is to find in the ledger what was done under it.
            let has_named_lock = self.guard.borrow().is_some();
            if let Some(ledger) = self.ledger().filter(|_| has_named_lock) {
                ledger.flush_ends().await;
                self.parts.gate.give_way_if_overtaken(self.repo());
            }
            Ok(success)
        });
        let JobSuccess { lost_exports } = match (Box::pin(work).await, started.get()) {
            (Err(failure), Some(started)) => {
                let success = self.after_failure(started, failure).await?;
                self.note_published(Some(started)).await;
                success
            }
            (result, _) => result?,
        };
        if let Some(error) = lost_exports {
            self.parts.records.report_lost_exports(self.place(), self.planned, &error);
        }
        Box::pin(self.record()).await;
        self.announce().await;
        Ok(())
    }

    /// Goes as far as a publication can without any effect, and writes the changelog.
    pub(super) async fn rehearse(&self) -> Result<(), Failure> {
        if self.repo().settlement.published(self.planned).is_none() {
            self.check_retry()?;
            self.check_registry().await?;
        }
        self.progress.publish();
        // A proposal that takes a version back writes the one before it, which needs no entry.
        if self.planned.reason != Reason::Unchanged {
            self.parts.records.write_changelog(self.place(), self.planned, &self.updates).await;
        }
        Ok(())
    }

    /// Waits until the registry shows the providers that a preset has just published. Until then this
    /// package could not be installed, and Cargo would not even take it.
    async fn await_providers(&self) {
        let ReleaseContext { context, workspace, plan, .. } = *self.release;
        let providers: BTreeSet<_> = self.package.distinct_providers().collect();
        let publishes = self.has_publish_command();
        for provider in plan.releasing().filter(|it| publishes && providers.contains(&it.id)) {
            let progress = &self.parts.progress[provider.id];
            if workspace[provider.id].preset.is_none()
                || !progress.is_published()
                || progress.was_awaited.get()
            {
                continue;
            }
            if !verify::await_registry(
                context.for_commands(),
                workspace,
                provider.id,
                &provider.next,
            )
            .await
            {
                self.emit(TaskEvent::ProviderNotVisible(&workspace[provider.id].name));
            }
            progress.was_awaited.set(true);
        }
    }

    /// Refuses a package whose users could not get one of its providers, unless it is published already.
    pub(super) async fn check_initials(&self) -> Result<(), Failure> {
        if self.repo().settlement.published(self.planned).is_some() {
            return Ok(());
        }
        let ReleaseContext { context, workspace, plan, .. } = self.release;
        Box::pin(verify::check_initials(context.for_commands(), workspace, plan, self.planned))
            .await
    }

    fn check_retry(&self) -> Result<(), Failure> {
        let settlement = &self.repo().settlement;
        settlement.check_retry(self.release.workspace, self.planned, &self.provider_versions())
    }

    /// The version that each provider has by now. Their publications have ended.
    fn provider_versions(&self) -> BTreeMap<PackageName, String> {
        let ReleaseContext { workspace, plan, .. } = self.release;
        let is_published = |it: &Planned| self.parts.progress[it.id].is_published();
        provider_versions(workspace, plan, self.planned, is_published)
    }

    /// Refuses a version that the registry has already, and says whether it is known to lack it.
    async fn check_registry(&self) -> Result<bool, Failure> {
        if !self.has_publish_command() {
            return Ok(false);
        }
        match self.parts.reservations.ask_registry(self.planned).await {
            Some(RegistryAnswer::Present) => {
                // Left in the ledger, it would have a recovery take that upload for this run's.
                if let Some(ledger) = self.ledger() {
                    ledger.cancel_reservation(&self.package.name).await;
                }
                let (version, tag) =
                    (&self.planned.next, self.package.tags.render(&self.planned.next));
                let error = format!(
                    "the registry already has {version}, and no run is known to have published it; run \
                     `git tag -a {} <commit>` for the commit that it was built from and push the tag, or \
                     pin a higher version with Release-As",
                    quote(tag.as_str())
                );
                Err(Failure { kind: FailureKind::AlreadyInRegistry, error })
            }
            answer => Ok(answer == Some(RegistryAnswer::Absent)),
        }
    }

    async fn verify(&self) -> Option<RegistryAnswer> {
        let ReleaseContext { context, workspace, .. } = self.release;
        verify::ask_registry(context.for_commands(), workspace, self.planned.id, &self.planned.next)
            .await
    }

    async fn note_published(&self, started: Option<&Started>) {
        self.progress.publish();
        let Some((ledger, started)) = self.ledger().zip(started) else { return };
        // The versions that it has failed at before can no longer be planned.
        for failed in self.failed_before().filter(|failed| failed.is_reached) {
            ledger.defer(Change::Dismiss(failed.entry.clone()));
        }
        let paths = self.progress.exports.borrow().forge_assets().map(String::from);
        let http = self.release.context.for_http().shell;
        let assets = forge::names_found(http, paths.as_deref().unwrap_or_default()).await;
        let entry = &started.attempt.entry;
        let published = Entry { forge: paths.is_some(), assets, ..entry.clone() };
        let has_new_exports = published != *entry;
        let change = Change::Publish(published);
        if self.has_publish_command() {
            ledger.defer(change);
            if has_new_exports || !self.parts.reservations.can_be_settled(self.planned.id, entry) {
                self.parts.gate.write_soon();
            }
        } else if self.is_relied_on() {
            ledger.defer_until_next_start(change);
        } else {
            // Unless its tag fails to arrive, this need never be written.
            ledger.defer(change);
        }
    }

    fn has_publish_command(&self) -> bool {
        !self.package.flow.commands(FlowKey::Publish).is_empty()
    }

    /// Whether another package of this run may be published on the word that this one is released.
    fn is_relied_on(&self) -> bool {
        let ReleaseContext { workspace, plan, .. } = self.release;
        let mut others = plan.releasing().filter(|it| it.id != self.planned.id);
        others.any(|it| {
            workspace[it.id].providers.iter().any(|edge| edge.provider == self.planned.id)
                || workspace[it.id].tag_series() == self.package.tag_series()
        })
    }

    fn failed_before(&self) -> impl Iterator<Item = &Failed> {
        self.repo().settlement.failed.iter().filter(|it| it.entry.package == self.package.name)
    }

    /// An interrupt does not stop this.
    async fn record(&self) {
        self.parts.records.record_package(self.planned, &self.updates).await;
        self.head_lock.take();
    }

    /// The last checks before the publish commands, which are to run on `node`.
    async fn authorize(
        &self,
        node: &NodeName,
        was_absent: bool,
        started: &OnceCell<Started>,
    ) -> Result<Authorization, Failure> {
        let Components { reservations, gate, .. } = *self.parts;
        // An exported name that is no commit would leave the publication without a tag.
        let exported =
            resolve_exported_commit(*self.release, self.parts.progress, self.planned.id).await;
        exported
            .map_err(|error| Failure::new(FailureKind::Hook(FlowKey::BeforePublish), &error))?;
        self.parts.pool.check_unchanged(self.planned.id).await?;
        self.head_lock.set(self.parts.records.before_publication(self.planned).await?);
        let entry = reservations.entry(self.planned, node, was_absent);
        let entry = entry.ok_or_else(|| unauthorized(&"the repository has no commit to tag"))?;
        let retried = self.repo().settlement.retried(self.release.workspace, self.planned).cloned();
        if let Some(failed) = &retried {
            self.report(LedgerEvent::Retried(failed));
        }
        let attempt = Attempt { entry, retried };
        // Without a command there is nothing that could be in doubt.
        let to_start = self.has_publish_command().then(|| attempt.clone());
        let authorization = gate.pass(self.planned.id, to_start).await?;
        started.get_or_init(|| Started { attempt, progress: authorization.progress() });
        // The write took time, in which either may have come about.
        match self.release.locks.loss() {
            Some(error) => Err(unauthorized(error)),
            None if self.is_stopped() => Err(unauthorized(&ScriptError::Interrupted)),
            None => Ok(authorization),
        }
    }

    /// The point of no return.
    async fn publish(&self, authorization: Authorization) -> Result<JobSuccess, Failure> {
        match authorization
            .spend(self.own_commands(self.package.flow.commands(FlowKey::Publish)))
            .await
        {
            Ok(()) => Ok(JobSuccess::default()),
            // The registry has the version all the same. Called a failure, it would be published again.
            Err(ScriptError::Exports(error)) => Ok(JobSuccess { lost_exports: Some(error) }),
            Err(error) if error.is_reported() && !self.is_stopped() => {
                Err(Failure::new(FailureKind::Script, &error))
            }
            Err(error) => Err(Failure::new(FailureKind::CutShort, &error)),
        }
    }

    /// Finds out what a publication that ended in `failure` has left. It succeeds if the registry has
    /// the version after all.
    async fn after_failure(
        &self,
        Started { attempt, progress }: &Started,
        failure: Failure,
    ) -> Result<JobSuccess, Failure> {
        if progress.commands() == Commands::Unstarted {
            self.write_to_ledger(Change::Withdraw(attempt.clone())).await;
            return Err(failure);
        }
        let answer = self.verify().await;
        let was_reported = failure.kind == FailureKind::Script && !self.is_stopped();
        let policy = self.release.workspace.run.state.on_unknown;
        let stopped = Entry { state: State::Stopped, ..attempt.entry.clone() };
        let (change, reason) = match answer {
            Some(RegistryAnswer::Present) => {
                match UnsettledReason::of_presence(self.package, &stopped) {
                    None => {
                        self.report(LedgerEvent::Adopted(&stopped));
                        return Ok(JobSuccess::default());
                    }
                    reason => (Change::Stop(stopped.clone()), reason),
                }
            }
            Some(RegistryAnswer::Absent) => (Change::Forget(stopped.clone()), None),
            Some(RegistryAnswer::Unknown) => {
                (Change::Stop(stopped.clone()), Some(UnsettledReason::Unanswered))
            }
            None => match policy {
                OnUnknown::Publish if was_reported => (Change::Forget(stopped.clone()), None),
                OnUnknown::Publish => (Change::Stop(stopped.clone()), None),
                // No commit says which files an edited package had.
                OnUnknown::RetryFailed
                    if was_reported && !self.parts.edits.concern(self.planned.id) =>
                {
                    let built_with = self.provider_versions();
                    (Change::Stop(Entry { has_failed: true, built_with, ..stopped.clone() }), None)
                }
                _ => (Change::Stop(stopped.clone()), Some(UnsettledReason::Unverifiable)),
            },
        };
        if progress.commands() == Commands::Ended {
            self.write_to_ledger(change).await;
            if let Some(reason) = reason.filter(|_| self.ledger().is_some()) {
                self.report(LedgerEvent::Unsettled(&stopped, &reason));
            }
        }
        Err(failure)
    }

    fn report(&self, event: LedgerEvent<'_>) {
        self.release.context.emit(self.place(), Event::Ledger(event));
    }

    async fn write_to_ledger(&self, change: Change) {
        if let Some(ledger) = self.ledger() {
            ledger.write(change).await;
            self.parts.gate.give_way_if_overtaken(self.repo());
        }
    }

    fn ledger(&self) -> Option<&Ledger<'_>> {
        // Its tag is all that publishes it, and has to be on the commit with its new requirements. An
        // entry would have a later run tag the commit before that.
        let is_published_by_commit = !self.has_publish_command()
            && self.package.auto_version.as_ref().is_some_and(|it| it.is_written_last)
            && self.package.versioning == Versioning::Independent
            && !self.planned.updates.is_empty();
        self.repo().ledger.as_ref().filter(|_| !is_published_by_commit)
    }
}
