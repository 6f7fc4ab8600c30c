//! One task of one package: its hooks and commands, and what follows when it fails.

mod versioning;

use futures::TryFutureExt;

use super::engine::Engine;
use super::progress::PackageProgress;
use crate::code::Code;
use crate::context::Interrupted;
use crate::event::{Event, Failure, Place, Step, TaskEvent};
use crate::lock::Authorization;
use crate::mail::{Frame, Work};
use crate::outcome::{Critical, Record, Stage, Status};
use crate::plan::{Planned, ProviderUpdate};
use crate::pool::{Job, Remark};
use crate::script::{Exports, OnFailure, Script, ScriptError};
use crate::workspace::{CommitMode, Package, PackageId, Slot};

pub(super) struct Task<'a, 'l> {
    engine: &'a Engine<'a, 'l>,
    planned: &'a Planned,
    package: &'a Package,
    progress: &'a PackageProgress,
    stage: Stage,
    rank: usize,
    /// The provider updates that were live when the task started.
    updates: Vec<ProviderUpdate>,
}

impl<'a, 'l> Task<'a, 'l> {
    pub(super) fn new(
        engine: &'a Engine<'a, 'l>,
        planned: &'a Planned,
        stage: Stage,
        rank: usize,
    ) -> Self {
        let (package, progress) = (&engine.workspace[planned.id], &engine.progress[planned.id]);
        Self { engine, planned, package, progress, stage, rank, updates: Vec::new() }
    }

    pub(super) async fn run(mut self) {
        let (engine, context) = (self.engine, self.engine.context);
        if self.progress.has_ended() || context.is_interrupted() {
            return;
        }
        self.updates = engine.progress.live_updates(self.planned);
        let turn = async {
            if let Some(provider) = self.blocker() {
                self.skip(provider).await;
            } else if let Some(provider) = self.unpublished_provider().await {
                self.skip(provider).await;
            } else if let Err(failure) = self.work().await {
                self.fail(failure).await;
            }
        };
        if let Err(panic) = context.contained(turn).await {
            self.progress.end(Status::Failed { stage: self.stage, error: panic.to_string() });
        }
        self.progress.stop(context.clock.elapsed());
    }

    /// The provider that this task cannot go on without.
    fn blocker(&self) -> Option<PackageId> {
        let Engine { progress, workspace, pool, .. } = self.engine;
        let lost_input = || pool.and_then(|_| progress.lost_input(workspace, self.planned));
        // A preparation releases nothing, so it needs no reason to go on.
        self.planned
            .is_releasing()
            .then(|| progress.blocker(workspace, self.planned))
            .flatten()
            .or_else(lost_input)
    }

    async fn work(&self) -> Result<(), Failure> {
        // Nothing that is built from here on could be published.
        if let Some(fault) = self.engine.locks.loss() {
            return Err(Failure::new(Step::Authorization, fault));
        }
        if self.progress.start(self.engine.context.clock.elapsed()) && self.planned.is_releasing() {
            self.take_snapshot().await;
            self.hook(Slot::BeforeAll).await?;
        }
        match (self.stage, self.engine.pool) {
            (Stage::Publish, _) => return self.publish_and_record().await,
            (Stage::Build, _) => self.build().await?,
            (_, Some(pool)) => pool.writing(self.take_up_versions()).await?,
            (_, None) => self.take_up_versions().await?,
        }
        self.emit(TaskEvent::Succeeded);
        Ok(())
    }

    /// A stage's commands between their two hooks.
    async fn frame(&self, before: Slot, own: Slot, after: Slot) -> Result<(), Failure> {
        self.hook(before).await?;
        self.own_commands(self.package.flow.commands(own))
            .await
            .map_err(|error| Failure::new(Step::Script, &error))?;
        self.hook(after).await
    }

    /// Has `work` done wherever the pool places it. Without a pool, `here` does it.
    async fn perform(
        &self,
        work: Work,
        here: impl Future<Output = Result<Remark, Failure>>,
    ) -> Result<Remark, Failure> {
        let Some(pool) = self.engine.pool else { return here.await };
        let (runner, commands) =
            (&self.engine.runner, |slot| self.package.flow.commands(slot).to_vec());
        let frame = match work {
            // `postPublish` observes the run, so it stays here.
            Work::Publish => Frame {
                before: commands(Slot::BeforePublish),
                commands: commands(Slot::Publish),
                after: Vec::new(),
            },
            _ => Frame {
                before: commands(Slot::BeforeBuild),
                commands: commands(Slot::Build),
                after: commands(Slot::PostBuild),
            },
        };
        let job = Job {
            work,
            planned: self.planned,
            place: self.place(),
            rank: self.rank,
            frame,
            script: "",
            variables: runner.package_variables(self.planned, &self.updates, &Exports::default()),
            listing: runner.listing(),
            exports: &self.progress.exports,
        };
        Box::pin(pool.perform(&job, here, async || self.authorize().await)).await
    }

    async fn build(&self) -> Result<(), Failure> {
        self.drop_fallen_versions().await?;
        let work = if self.planned.is_releasing() { Work::Build } else { Work::Prepare };
        let here = self.frame(Slot::BeforeBuild, Slot::Build, Slot::PostBuild);
        self.perform(work, here.map_ok(|()| Remark::default())).await.map(drop)
    }

    async fn publish_and_record(&self) -> Result<(), Failure> {
        let engine = self.engine;
        let login =
            engine.login(self.package).await.map_err(|error| Failure::new(Step::Login, &error))?;
        self.progress.exports.borrow_mut().merge(&login);
        let here = async {
            self.hook(Slot::BeforePublish).await?;
            self.publish(self.authorize().await?).await
        };
        let Remark { lost_exports } = self.perform(Work::Publish, here).await?;
        self.progress.end(Status::Published);
        if let Some(error) = lost_exports {
            let package = Some(self.package.name.clone());
            engine.report_critical(
                self.place(),
                Critical { record: Record::Exports, package, error },
            );
        }
        self.record().await;
        self.announce().await;
        Ok(())
    }

    /// The last checks before the publish commands, wherever those run.
    async fn authorize(&self) -> Result<Authorization, Failure> {
        let engine = self.engine;
        // A pin that names no commit would leave the publication without a tag.
        engine
            .pinned_commit(self.planned)
            .await
            .map_err(|error| Failure::new(Step::Hook(Slot::BeforePublish), &error))?;
        if let Some(pool) = engine.pool {
            pool.check_unchanged(self.planned.id).await?;
        }
        match engine.context.unless_interrupted(engine.locks.authorize()).await {
            Ok(answer) => answer.map_err(|fault| Failure::new(Step::Authorization, fault)),
            Err(Interrupted) => Err(Failure::new(Step::Authorization, &ScriptError::Interrupted)),
        }
    }

    /// The point of no return.
    async fn publish(&self, _leave: Authorization) -> Result<Remark, Failure> {
        match self.own_commands(self.package.flow.commands(Slot::Publish)).await {
            Ok(()) => Ok(Remark::default()),
            // The registry has the version all the same. Called a failure, it would be published again.
            Err(ScriptError::Exports(error)) => Ok(Remark { lost_exports: Some(error) }),
            Err(error) => Err(Failure::new(Step::Script, &error)),
        }
    }

    /// An interrupt does not stop this.
    async fn record(&self) {
        let engine = self.engine;
        engine.write_changelog(self.place(), self.planned, &self.updates).await;
        let tag = self.package.tags.render(&self.planned.next);
        if engine.workspace[self.package.repository].commit.mode == CommitMode::TagOnly {
            engine.write_tags(self.place(), self.planned).await;
            self.emit(TaskEvent::Published(&tag));
        } else {
            self.emit(TaskEvent::PublishedUntagged(&tag));
        }
        if self.package.forge.enabled && self.progress.exports.borrow().asks_for_forge_release() {
            engine.context.emit(self.place(), Event::Ignored("DISPAT_EXPORT_GITHUB"));
        }
    }

    async fn announce(&self) {
        for slot in [Slot::PostPublish, Slot::BeforeAnnounce, Slot::Announce, Slot::PostAnnounce] {
            if slot == Slot::Announce {
                self.emit_start(slot.key(), self.package.flow.commands(slot));
            }
            self.notify(slot, &[]).await;
        }
    }

    async fn fail(&self, Failure { step, error }: Failure) {
        self.progress.blocks_all.set(matches!(step, Step::Pool(_)) || !self.planned.is_releasing());
        // A version that may be in the registry is never passed off as cancelled.
        if self.engine.context.is_interrupted() && step != Step::Pool(Code::E228) {
            self.progress.end(Status::Cancelled);
            self.emit(TaskEvent::Stopped(&error));
        } else {
            self.progress.end(Status::Failed { stage: self.stage, error: error.clone() });
            self.emit(TaskEvent::Failed(step, &error));
        }
        self.revert().await;
        self.notify(
            Slot::OnFail,
            &[("DISPAT_FAILED_STAGE", self.stage.as_str()), ("DISPAT_ERROR", &error)],
        )
        .await;
    }

    async fn skip(&self, provider: PackageId) {
        let blocked_by = &self.engine.workspace[provider].name;
        let mut causes = self.package.distinct_providers().chain([provider]);
        let blocks_all = causes.any(|cause| self.engine.progress[cause].blocks_all.get());
        self.progress.blocks_all.set(blocks_all);
        self.progress.end(Status::Skipped { blocked_by: blocked_by.clone() });
        self.emit(TaskEvent::Skipped(blocked_by));
        self.revert().await;
        self.notify(Slot::OnSkip, &[("DISPAT_BLOCKED_BY", blocked_by.as_str())]).await;
    }

    async fn take_snapshot(&self) {
        let (context, workspace, package) =
            (self.engine.context, self.engine.workspace, self.package);
        if !package.revert_on_fail {
            return;
        }
        let is_inside = |other: &&Package| {
            other.dir != package.dir && package.dir.relative(other.dir.as_str()).is_some()
        };
        let nested: Vec<_> =
            workspace.packages.iter().filter(is_inside).map(|other| other.dir.clone()).collect();
        match context
            .step(context.shell.snapshot(&workspace[package.repository], &package.dir, &nested))
            .await
        {
            Ok(snapshot) => drop(self.progress.snapshot.set(snapshot)),
            Err(error) => self.emit(TaskEvent::NotReverted(&error.0)),
        }
    }

    async fn revert(&self) {
        let (context, workspace) = (self.engine.context, self.engine.workspace);
        let Some(snapshot) = self.progress.snapshot.get() else { return };
        match context
            .step(context.shell.revert(&workspace[self.package.repository], snapshot))
            .await
        {
            Ok(()) => self.emit(TaskEvent::Reverted),
            Err(error) => self.emit(TaskEvent::NotReverted(&error.0)),
        }
    }

    async fn own_commands(&self, commands: &[String]) -> Result<(), ScriptError> {
        self.emit_start(self.stage.as_str(), commands);
        self.script(self.stage.as_str(), commands, OnFailure::Stop, &[]).await
    }

    /// A hook that the task depends on.
    async fn hook(&self, slot: Slot) -> Result<(), Failure> {
        let result =
            self.script(slot.key(), self.package.flow.commands(slot), OnFailure::Stop, &[]).await;
        result.map_err(|error| Failure::new(Step::Hook(slot), &error))
    }

    /// A hook of the package's release whose failure stops nothing. A preparation has none.
    async fn notify(&self, slot: Slot, extra: &[(&str, &str)]) {
        if !self.planned.is_releasing() {
            return;
        }
        let _ =
            self.script(slot.key(), self.package.flow.commands(slot), OnFailure::Warn, extra).await;
    }

    async fn script(
        &self,
        stage: &str,
        commands: &[String],
        on_failure: OnFailure,
        extra: &[(&str, &str)],
    ) -> Result<(), ScriptError> {
        if commands.is_empty() {
            return Ok(());
        }
        let (runner, Package { name, dir, env, .. }) = (&self.engine.runner, self.package);
        let mut variables =
            runner.package_variables(self.planned, &self.updates, &self.progress.exports.borrow());
        variables.extend(
            extra
                .iter()
                .map(|&(name, value)| (name.into(), self.engine.context.mask.apply(value).into())),
        );
        let (place, exporter) = (self.place(), Some(name.as_str()));
        let (exports, result) = runner
            .run(Script { commands, stage, on_failure, place, dir, env, variables, exporter })
            .await;
        self.progress.exports.borrow_mut().merge(&exports);
        result
    }

    fn emit_start(&self, stage: &str, commands: &[String]) {
        if !commands.is_empty() && !self.engine.context.is_interrupted() {
            self.emit(TaskEvent::Started(stage));
        }
    }

    fn emit(&self, event: TaskEvent<'_>) {
        self.engine.context.emit(self.place(), Event::Task(event));
    }

    fn place(&self) -> Place<'a> {
        if !self.planned.is_releasing() {
            return Place::Sweep { package: &self.package.name, stage: Work::Prepare.as_str() };
        }
        Place::Task { package: &self.package.name, stage: self.stage, version: &self.planned.next }
    }
}
