//! The publish task: the last checks, the point of no return, and what the ledger says of each.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};

use super::engine::Engine;
use super::finalize::Batch;
use super::settlement::Failed;
use super::task::Task;
use crate::base::name::{NodeName, PackageName};
use crate::base::quote::quote;
use crate::model::outcome::{Record, RecordFailure, Status};
use crate::model::workspace::{FlowKey, OnUnknown};
use crate::planning::plan::Planned;
use crate::ports::ShellError;
use crate::protocols::ledger::{
    Attempt, Change, Entry, Ledger, RegistryAnswer, StartRefused, State, UnsettledReason,
};
use crate::protocols::lock::{Authorization, Commands, PublishProgress};
use crate::protocols::mail::Work;
use crate::runtime::context::Interrupted;
use crate::runtime::event::{Event, Failure, LedgerEvent, Step};
use crate::runtime::script::ScriptError;
use crate::services::pool::JobSuccess;
use crate::services::verify;

/// How long the records of one package of a fleet may take once the run is interrupted.
const LAST_RECORDS: Duration = Duration::from_mins(5);

/// A publication that has been allowed, and what has become of that.
struct Started {
    attempt: Attempt,
    course: PublishProgress,
}

impl Task<'_, '_> {
    pub(super) async fn publish_and_record(&self) -> Result<(), Failure> {
        let engine = self.engine;
        if let Some(entry) = self.repo().settlement.published(self.planned) {
            self.tell(LedgerEvent::Settled(entry));
            self.progress.end(Status::Published);
            Box::pin(self.record()).await;
            return Ok(());
        }
        self.check_retry()?;
        let was_absent = self.check_registry().await?;
        let login =
            engine.login(self.package).await.map_err(|error| Failure::new(Step::Login, &error))?;
        self.progress.exports.borrow_mut().merge(&login);
        let started = OnceCell::new();
        let authorize = async |node: &NodeName| self.authorize(node, was_absent, &started).await;
        let here = async {
            self.hook(FlowKey::BeforePublish).await?;
            self.publish(authorize(&NodeName::new(&*engine.owner.host)).await?).await
        };
        // Returning a named lock takes a request, and the ledger must not wait for that.
        let work = self.guarded(&[FlowKey::BeforePublish, FlowKey::Publish], async {
            let remark = Box::pin(self.perform(Work::Publish, here, &authorize)).await?;
            self.note_published(started.get()).await;
            Ok(remark)
        });
        let JobSuccess { lost_exports } = match (Box::pin(work).await, started.get()) {
            (Err(failure), Some(started)) => {
                let remark = self.after_failure(started, failure).await?;
                self.note_published(Some(started)).await;
                remark
            }
            (result, _) => result?,
        };
        if let Some(error) = lost_exports {
            let package = Some(self.package.name.clone());
            engine.report_record_failure(
                self.place(),
                RecordFailure { record: Record::Exports, package, error },
            );
        }
        Box::pin(self.record()).await;
        self.announce().await;
        Ok(())
    }

    /// Refuses to try a failed version again with other providers, whose versions it may state or hold.
    fn check_retry(&self) -> Result<(), Failure> {
        match self.retried().filter(|failed| failed.built_with != self.provider_versions()) {
            Some(failed) => Err(Failure::new(
                Step::UnsettledPublication,
                &UnsettledReason::OtherProviders.explain(failed),
            )),
            None => Ok(()),
        }
    }

    /// The earlier try at this very version, if one has failed.
    fn retried(&self) -> Option<&Entry> {
        let mut entries = self.failed_before().map(|failed| &failed.entry);
        entries.find(|entry| entry.version == self.planned.next.to_string())
    }

    /// The version that each provider has by now. Their publications have ended.
    fn provider_versions(&self) -> BTreeMap<PackageName, String> {
        let Engine { workspace, plan, progress, .. } = self.engine;
        let providers: BTreeSet<_> = self.package.distinct_providers().collect();
        let version = |it: &Planned| {
            let version = if progress[it.id].is_published() { &it.next } else { it.previous() };
            (workspace[it.id].name.clone(), version.to_string())
        };
        plan.packages.iter().filter(|it| providers.contains(&it.id)).map(version).collect()
    }

    /// Refuses a version that the registry has already, and says whether it is known to lack it.
    async fn check_registry(&self) -> Result<bool, Failure> {
        if self.package.flow.commands(FlowKey::Publish).is_empty() {
            return Ok(false);
        }
        match self.verify().await {
            Some(RegistryAnswer::Present) => {
                let (version, tag) =
                    (&self.planned.next, self.package.tags.render(&self.planned.next));
                let error = format!(
                    "the registry already has {version}, and no run is known to have published it; run \
                     `git tag -a {} <commit>` for the commit that it was built from and push the tag, or \
                     pin a higher version with Release-As",
                    quote(tag.as_str())
                );
                Err(Failure { step: Step::AlreadyInRegistry, error })
            }
            answer => Ok(answer == Some(RegistryAnswer::Absent)),
        }
    }

    async fn verify(&self) -> Option<RegistryAnswer> {
        let (context, workspace) = (self.engine.context, self.engine.workspace);
        verify::ask_registry(context.for_commands(), workspace, self.planned.id, &self.planned.next)
            .await
    }

    async fn note_published(&self, started: Option<&Started>) {
        self.progress.end(Status::Published);
        let Some((ledger, started)) = self.ledger().zip(started) else { return };
        // The versions that it has failed at before can no longer be planned.
        for failed in self.failed_before().filter(|failed| failed.is_reached) {
            ledger.defer(Change::Dismiss(failed.entry.clone()));
        }
        let forge = self.progress.exports.borrow().forge_assets().is_some();
        self.enter(Change::Publish(Entry { forge, ..started.attempt.entry.clone() })).await;
    }

    fn failed_before(&self) -> impl Iterator<Item = &Failed> {
        self.repo().settlement.failed.iter().filter(|it| it.entry.package == self.package.name)
    }

    /// An interrupt does not stop this.
    async fn record(&self) {
        if self.engine.workspace.fleet.is_some() {
            Box::pin(self.record_in_fleet()).await;
        } else {
            self.record_here().await;
        }
    }

    /// Makes every record at once, since consumers in other repositories are waiting for them.
    async fn record_in_fleet(&self) {
        let (engine, id) = (self.engine, self.package.repository);
        // A gap from before belongs to a version that was settled, and must not stop these records.
        self.progress.gap.take();
        self.progress.blocks_all.take();
        let records = async {
            let published = self.record_here().await;
            engine.finalize(self.repo(), &Batch { published, settled: &[] }).await;
        };
        let deadline = async {
            engine.context.interrupt.raised().await;
            engine.context.clock.sleep(LAST_RECORDS).await;
        };
        if let Either::Right(_) = select(pin!(records), pin!(deadline)).await {
            let tag = Record::Tag(self.package.tags.render(&self.planned.next));
            let error = ShellError(format!("gave up {LAST_RECORDS:?} after the interrupt"));
            engine.report_gap(
                id,
                &Batch { published: vec![self.planned], settled: &[] },
                tag,
                error,
            );
        }
        self.lane.take();
    }

    /// The last checks before the publish commands, which are to run on `node`.
    async fn authorize(
        &self,
        node: &NodeName,
        was_absent: bool,
        started: &OnceCell<Started>,
    ) -> Result<Authorization, Failure> {
        let (engine, repo) = (self.engine, self.repo());
        // A pin that names no commit would leave the publication without a tag.
        let pin = engine.pinned_commit(self.planned).await;
        pin.map_err(|error| Failure::new(Step::Hook(FlowKey::BeforePublish), &error))?;
        engine.pool.check_unchanged(self.planned.id).await?;
        if engine.workspace.fleet.is_some() {
            self.lane.set(Box::pin(engine.clear_for(self.planned)).await?);
        }
        let refused = |why: &dyn std::fmt::Display| Failure::new(Step::Authorization, why);
        let leave = match engine.context.unless_interrupted(engine.locks.authorize()).await {
            Ok(answer) => answer.map_err(|fault| refused(fault))?,
            Err(Interrupted) => return Err(refused(&ScriptError::Interrupted)),
        };
        let entry = Entry {
            package: self.package.name.clone(),
            version: self.planned.next.to_string(),
            tag: self.package.tags.render(&self.planned.next),
            commit: repo.source.ok_or_else(|| refused(&"the repository has no commit to tag"))?,
            run: engine.owner.run.clone(),
            node: node.clone(),
            state: State::Started,
            has_failed: false,
            built_with: BTreeMap::new(),
            is_unchecked: !was_absent,
            forge: self.progress.exports.borrow().forge_assets().is_some(),
            includes: engine.included_by(self.planned.id),
        };
        let retried = self.retried().cloned();
        if let Some(failed) = &retried {
            self.tell(LedgerEvent::Retried(failed));
        }
        let attempt = Attempt { entry, retried };
        if let Some(ledger) = self.ledger() {
            let written = ledger.start(&attempt).await;
            self.give_way_if_overtaken(ledger);
            written.map_err(|why| match why {
                StartRefused::Overtaken => refused(&why),
                StartRefused::Published => Failure::new(Step::UnsettledPublication, &why),
                StartRefused::Failed(_) | StartRefused::CutShort => {
                    Failure::new(Step::LedgerWrite, &why)
                }
            })?;
        }
        started.get_or_init(|| Started { attempt, course: leave.progress() });
        // The write took time, in which either may have come about.
        match engine.locks.loss() {
            Some(fault) => Err(refused(fault)),
            None if self.is_stopped() => Err(refused(&ScriptError::Interrupted)),
            None => Ok(leave),
        }
    }

    /// The point of no return.
    async fn publish(&self, leave: Authorization) -> Result<JobSuccess, Failure> {
        match leave.spend(self.own_commands(self.package.flow.commands(FlowKey::Publish))).await {
            Ok(()) => Ok(JobSuccess::default()),
            // The registry has the version all the same. Called a failure, it would be published again.
            Err(ScriptError::Exports(error)) => Ok(JobSuccess { lost_exports: Some(error) }),
            Err(error) if error.is_reported() && !self.is_stopped() => {
                Err(Failure::new(Step::Script, &error))
            }
            Err(error) => Err(Failure::new(Step::CutShort, &error)),
        }
    }

    /// Finds out what a publication that ended in `failure` has left. It succeeds if the registry has
    /// the version after all.
    async fn after_failure(
        &self,
        Started { attempt, course }: &Started,
        failure: Failure,
    ) -> Result<JobSuccess, Failure> {
        if course.commands() == Commands::Unstarted {
            self.enter(Change::Withdraw(attempt.clone())).await;
            return Err(failure);
        }
        let answer = self.verify().await;
        let was_reported = failure.step == Step::Script && !self.is_stopped();
        let policy = self.engine.workspace.run.state.on_unknown;
        let stopped = Entry { state: State::Stopped, ..attempt.entry.clone() };
        let (change, doubt) = match answer {
            Some(RegistryAnswer::Present) => {
                match UnsettledReason::of_presence(self.package, &stopped) {
                    None => {
                        self.tell(LedgerEvent::Adopted(&stopped));
                        return Ok(JobSuccess::default());
                    }
                    doubt => (Change::Stop(stopped.clone()), doubt),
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
                    if was_reported && !self.engine.edits.concern(self.planned.id) =>
                {
                    let built_with = self.provider_versions();
                    (Change::Stop(Entry { has_failed: true, built_with, ..stopped.clone() }), None)
                }
                _ => (Change::Stop(stopped.clone()), Some(UnsettledReason::Unverifiable)),
            },
        };
        if course.commands() == Commands::Ended {
            self.enter(change).await;
            if let Some(doubt) = doubt.filter(|_| self.ledger().is_some()) {
                self.tell(LedgerEvent::Unsettled(&stopped, &doubt));
            }
        }
        Err(failure)
    }

    fn tell(&self, event: LedgerEvent<'_>) {
        self.engine.context.emit(self.place(), Event::Ledger(event));
    }

    async fn enter(&self, change: Change) {
        if let Some(ledger) = self.ledger() {
            ledger.write(change).await;
            self.give_way_if_overtaken(ledger);
        }
    }

    fn give_way_if_overtaken(&self, ledger: &Ledger<'_>) {
        if ledger.is_overtaken() {
            self.engine.locks.give_way(&self.engine.workspace[self.package.repository]);
        }
    }

    fn ledger(&self) -> Option<&Ledger<'_>> {
        self.repo().ledger.as_ref()
    }
}
