//! One task of one package: its hooks and commands, and what follows when it fails.

use super::engine::Engine;
use super::progress::PackageProgress;
use crate::context::Interrupted;
use crate::event::{Event, Place, Step, TaskEvent};
use crate::lock::Authorization;
use crate::outcome::{Critical, Record, Stage, Status};
use crate::plan::{Planned, ProviderUpdate};
use crate::script::{OnFailure, Script, ScriptError};
use crate::workspace::{CommitMode, Package, PackageId, Slot};

pub(super) struct Task<'a, 'l> {
    engine: &'a Engine<'a, 'l>,
    planned: &'a Planned,
    package: &'a Package,
    progress: &'a PackageProgress,
    stage: Stage,
    /// The provider updates that were live when the task started.
    updates: Vec<ProviderUpdate>,
}

/// A step that the task depends on has failed.
struct Failure {
    step: Step,
    error: String,
}

impl Failure {
    fn new(step: Step, error: &dyn std::fmt::Display) -> Self {
        Self { step, error: error.to_string() }
    }
}

impl<'a, 'l> Task<'a, 'l> {
    pub(super) fn new(engine: &'a Engine<'a, 'l>, planned: &'a Planned, stage: Stage) -> Self {
        let (package, progress) = (&engine.workspace[planned.id], &engine.progress[planned.id]);
        Self { engine, planned, package, progress, stage, updates: Vec::new() }
    }

    pub(super) async fn run(mut self) {
        let (engine, context) = (self.engine, self.engine.context);
        if self.progress.has_ended() || context.is_interrupted() {
            return;
        }
        self.updates = engine.progress.live_updates(self.planned);
        let turn = async {
            if let Some(provider) = engine.progress.blocker(engine.workspace, self.planned) {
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

    async fn work(&self) -> Result<(), Failure> {
        // Nothing that is built from here on could be published.
        if let Some(fault) = self.engine.locks.loss() {
            return Err(Failure::new(Step::Authorization, fault));
        }
        if self.progress.start(self.engine.context.clock.elapsed()) {
            self.take_snapshot().await;
            self.hook(Slot::BeforeAll).await?;
        }
        match self.stage {
            Stage::Version if self.updates.is_empty() && !self.planned.updates.is_empty() => {
                self.emit(TaskEvent::NoLiveUpdates);
            }
            Stage::Version => {
                self.frame(Slot::BeforeVersion, Slot::Version, Slot::PostVersion).await?;
            }
            Stage::SyncLock => {
                let commands =
                    self.package.auto_version.as_ref().map_or(&[][..], |policy| &policy.sync_lock);
                self.own_commands(commands)
                    .await
                    .map_err(|error| Failure::new(Step::Script, &error))?;
            }
            Stage::Build => self.frame(Slot::BeforeBuild, Slot::Build, Slot::PostBuild).await?,
            Stage::Publish => return self.prepare_and_publish().await,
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

    async fn prepare_and_publish(&self) -> Result<(), Failure> {
        let engine = self.engine;
        let login =
            engine.login(self.package).await.map_err(|error| Failure::new(Step::Login, &error))?;
        self.progress.exports.borrow_mut().merge(&login);
        self.hook(Slot::BeforePublish).await?;
        // A pin that names no commit would leave the publication without a tag.
        engine
            .pinned_commit(self.planned)
            .await
            .map_err(|error| Failure::new(Step::Hook(Slot::BeforePublish), &error))?;
        let authorization = match engine.context.unless_interrupted(engine.locks.authorize()).await
        {
            Ok(answer) => answer.map_err(|fault| Failure::new(Step::Authorization, fault))?,
            Err(Interrupted) => {
                return Err(Failure::new(Step::Authorization, &ScriptError::Interrupted));
            }
        };
        self.publish(authorization).await?;
        self.record().await;
        self.announce().await;
        Ok(())
    }

    /// The point of no return.
    async fn publish(&self, _leave: Authorization) -> Result<(), Failure> {
        match self.own_commands(self.package.flow.commands(Slot::Publish)).await {
            Ok(()) => {}
            // The registry has the version all the same. Called a failure, it would be published again.
            Err(ScriptError::Exports(error)) => {
                let critical = Critical {
                    record: Record::Exports,
                    package: Some(self.package.name.clone()),
                    error,
                };
                self.engine.report_critical(self.place(), critical);
            }
            Err(error) => return Err(Failure::new(Step::Script, &error)),
        }
        self.progress.end(Status::Published);
        Ok(())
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
        if self.engine.context.is_interrupted() {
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

    /// A hook whose failure stops nothing.
    async fn notify(&self, slot: Slot, extra: &[(&str, &str)]) {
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
        Place::Task { package: &self.package.name, stage: self.stage, version: &self.planned.next }
    }
}
