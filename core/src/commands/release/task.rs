//! One task of one package: its hooks and commands, and what follows when it fails.

mod versioning;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use futures::{FutureExt, TryFutureExt};

use super::engine::Engine;
use super::progress::PackageProgress;
use super::repo_state::RepoState;
use super::snapshot::Lane;
use crate::base::environment::Variables;
use crate::base::name::NodeName;
use crate::model::outcome::{Stage, Status};
use crate::model::workspace::{FlowKey, LockRule, Package, PackageId};
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::protocols::lock::Authorization;
use crate::protocols::mail::{StageCommands, Work};
use crate::runtime::event::{Event, Failure, Place, Progress, ScriptEvent, Step, TaskEvent};
use crate::runtime::runs::{Guard, RunStatus};
use crate::runtime::script::{Exports, OnFailure, Script, ScriptError};
use crate::services::pool::{Job, JobSuccess, no_publication};

const VERSION: [FlowKey; 3] = [FlowKey::BeforeVersion, FlowKey::Version, FlowKey::PostVersion];
const BUILD: [FlowKey; 3] = [FlowKey::BeforeBuild, FlowKey::Build, FlowKey::PostBuild];

pub(super) struct Task<'a, 'l> {
    pub(super) engine: &'a Engine<'a, 'l>,
    pub(super) planned: &'a Planned,
    pub(super) package: &'a Package,
    pub(super) progress: &'a PackageProgress,
    stage: Stage,
    rank: usize,
    /// The provider updates that were live when the task started.
    updates: Vec<ProviderUpdate>,
    /// The named locks of its stage, while it has them.
    guard: RefCell<Option<Guard>>,
    /// In a fleet, its repository from the last check before the publication to the last record.
    pub(super) lane: Cell<Option<Lane>>,
}

impl<'a, 'l> Task<'a, 'l> {
    pub(super) fn new(
        engine: &'a Engine<'a, 'l>,
        planned: &'a Planned,
        stage: Stage,
        rank: usize,
    ) -> Self {
        let (package, progress) = (&engine.workspace[planned.id], &engine.progress[planned.id]);
        Self {
            engine,
            planned,
            package,
            progress,
            stage,
            rank,
            updates: Vec::new(),
            guard: RefCell::default(),
            lane: Cell::default(),
        }
    }

    pub(super) async fn run(mut self) {
        let (engine, context) = (self.engine, self.engine.context);
        if self.progress.has_ended() || context.is_interrupted() {
            return;
        }
        self.updates = engine.progress.live_updates(self.planned);
        context.progress(self.place(), Progress::Working);
        let turn = async {
            if let Some(provider) = self.blocker() {
                self.skip(provider).await;
            } else if let Some(provider) = self.unpublished_provider().await {
                self.skip(provider).await;
            } else if let Err(failure) = self.work().await {
                self.fail(failure).await;
            }
        };
        if let Err(panic) = context.catch_panic(turn).await {
            self.progress.end(Status::Failed { stage: self.stage, error: panic.to_string() });
        }
        self.progress.stop(context.clock.elapsed());
        self.note();
        context.progress(self.place(), Progress::Ended);
    }

    /// Puts its end in the run's record.
    fn note(&self) {
        let (status, error) = match self.progress.status() {
            None | Some(Status::Published) => (RunStatus::Succeeded, None),
            Some(Status::Failed { error, .. }) => (RunStatus::Failed, Some(error.as_str())),
            Some(Status::Skipped { .. }) => (RunStatus::Skipped, None),
            Some(Status::Cancelled) => (RunStatus::Cancelled, None),
        };
        self.engine.run.note(
            format!("{}:{}", self.package.name, self.stage),
            status,
            error,
            Vec::new(),
        );
    }

    /// The provider that this task cannot go on without.
    fn blocker(&self) -> Option<PackageId> {
        let Engine { progress, workspace, pool, .. } = self.engine;
        let lost_input =
            || pool.is_distributed().then(|| progress.lost_input(workspace, self.planned))?;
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
        if self.planned.is_releasing() {
            let Engine { workspace, plan, edits, .. } = self.engine;
            self.repo().settlement.check(workspace, plan, self.planned, edits)?;
        }
        if self.progress.start(self.engine.context.clock.elapsed()) && self.planned.is_releasing() {
            self.take_snapshot().await;
            self.guarded(&[FlowKey::BeforeAll], self.hook(FlowKey::BeforeAll)).await?;
        }
        match self.stage {
            Stage::Version => self.guarded(&VERSION, self.writing(self.take_up_versions())).await?,
            Stage::SyncLock => self.syncing(self.take_up_versions()).await?,
            Stage::Build => {
                self.drop_fallen_versions().await?;
                self.guarded(&BUILD, self.build()).await?;
            }
            Stage::Publish => return self.publish_and_record().await,
        }
        self.emit(TaskEvent::Succeeded);
        Ok(())
    }

    /// Runs `work` under the named locks of the scripts of `slots`, wherever those run.
    pub(super) async fn guarded<T>(
        &self,
        slots: &[FlowKey],
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let rules: Vec<_> =
            slots.iter().flat_map(|slot| self.package.flow.locks(*slot)).cloned().collect();
        self.under(&rules, slots.contains(&FlowKey::Publish), work).await
    }

    async fn under<T>(
        &self,
        rules: &[Arc<LockRule>],
        is_publication: bool,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let work = Box::pin(work);
        let work = async |guard: Option<&Guard>| {
            self.guard.replace(guard.cloned());
            work.await
        };
        let ended = self.engine.run.under(self.place(), rules, || self.variables(), work).await;
        self.guard.take();
        match ended {
            // A version that the registry has taken is published, whatever has become of a lock.
            Ok((Ok(done), _)) if is_publication => Ok(done),
            Ok((Err(failure), _)) if failure.step == Step::OutcomeUnknown => Err(failure),
            Ok((result, None)) => result,
            Ok((_, Some(error))) | Err(error) => Err(Failure::new(Step::NamedLock, &error)),
        }
    }

    /// Whether the run is interrupted, or a named lock of this stage is lost.
    pub(super) fn is_stopped(&self) -> bool {
        self.engine.context.is_interrupted()
            || self.guard.borrow().as_ref().is_some_and(|it| it.stop.is_raised())
    }

    fn variables(&self) -> Variables {
        self.engine.runner.package_variables(
            self.planned,
            &self.updates,
            &self.progress.exports.borrow(),
        )
    }

    /// A stage's commands between their two hooks.
    async fn frame(&self, before: FlowKey, own: FlowKey, after: FlowKey) -> Result<(), Failure> {
        self.hook(before).await?;
        self.own_commands(self.package.flow.commands(own))
            .await
            .map_err(|error| Failure::new(Step::Script, &error))?;
        self.hook(after).await
    }

    /// Has `work` done wherever the pool places it. `here` does it on this machine.
    pub(super) async fn perform(
        &self,
        work: Work,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
        authorize: impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, Failure> {
        let guard = self.guard.borrow().clone();
        self.engine.pool.perform(|| self.job(work, guard.as_ref()), here, authorize).await
    }

    /// What another machine needs in order to do `work`.
    fn job<'j>(&'j self, work: Work, guard: Option<&'j Guard>) -> Job<'j> {
        let (runner, commands) =
            (&self.engine.runner, |slot| self.package.flow.commands(slot).to_vec());
        let stage = match work {
            // `postPublish` observes the run, so it stays here.
            Work::Publish => StageCommands {
                before: commands(FlowKey::BeforePublish),
                commands: commands(FlowKey::Publish),
                after: Vec::new(),
            },
            _ => StageCommands {
                before: commands(FlowKey::BeforeBuild),
                commands: commands(FlowKey::Build),
                after: commands(FlowKey::PostBuild),
            },
        };
        let mut variables =
            runner.package_variables(self.planned, &self.updates, &Exports::default());
        variables.extend(guard.iter().flat_map(|guard| guard.variables.clone()));
        Job {
            work,
            planned: self.planned,
            place: self.place(),
            rank: self.rank,
            stage,
            script: "",
            variables,
            stop: guard.map_or(self.engine.context.interrupt, |guard| &guard.stop),
            listing: runner.listing(),
            exports: &self.progress.exports,
        }
    }

    async fn build(&self) -> Result<(), Failure> {
        let work = if self.planned.is_releasing() { Work::Build } else { Work::Prepare };
        let here = self.frame(FlowKey::BeforeBuild, FlowKey::Build, FlowKey::PostBuild);
        self.perform(work, here.map_ok(|()| JobSuccess::default()), no_publication).await.map(drop)
    }

    /// What the run has found in the package's repository.
    pub(super) fn repo(&self) -> &'a RepoState<'l> {
        &self.engine.repos[self.package.repository.0]
    }

    /// Makes the records that need no commit, and gives the packages whose tags are due with this one.
    pub(super) async fn record_here(&self) -> Vec<&'a Planned> {
        let engine = self.engine;
        engine.write_changelog(self.place(), self.planned, &self.updates).await;
        let tag = self.package.tags.render(&self.planned.next);
        let (id, mode) =
            (self.package.repository, engine.workspace[self.package.repository].commit.mode);
        let ready = engine.ready_for_tags(self.planned);
        if mode.tags_the_commit() {
            self.emit(TaskEvent::PublishedUntagged(&tag));
        } else {
            // A tag that is pushed alone must not bring along a commit that a script has made.
            let source = self.repo().source.filter(|_| mode.pushes());
            for planned in &ready {
                let package = &engine.workspace[planned.id].name;
                let place = Place::Task { package, stage: self.stage, version: &planned.next };
                if !engine.defers_forge(id) {
                    engine.release_on_forge(place, planned, None).await;
                }
                engine.write_tags(place, planned, source).await;
            }
            self.emit(TaskEvent::Published(&tag));
        }
        ready
    }

    pub(super) async fn announce(&self) {
        for slot in [
            FlowKey::PostPublish,
            FlowKey::BeforeAnnounce,
            FlowKey::Announce,
            FlowKey::PostAnnounce,
        ] {
            if slot == FlowKey::Announce {
                self.emit_start(slot.key(), self.package.flow.commands(slot));
            }
            self.notify(slot, &[]).await;
            if slot == FlowKey::Announce && !self.engine.context.is_interrupted() {
                self.emit(TaskEvent::Announced);
            }
        }
    }

    async fn fail(&self, Failure { step, error }: Failure) {
        self.lane.take();
        let blocks_all = step.stops_all_consumers();
        self.progress.blocks_all.set(blocks_all || !self.planned.is_releasing());
        // A version that may be in the registry is never passed off as cancelled.
        if self.engine.context.is_interrupted() && step != Step::OutcomeUnknown {
            self.progress.end(Status::Cancelled);
            self.emit(TaskEvent::Stopped(&error));
        } else {
            self.progress.end(Status::Failed { stage: self.stage, error: error.clone() });
            self.emit(TaskEvent::Failed(step, &error));
        }
        self.revert().await;
        self.notify(
            FlowKey::OnFail,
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
        self.notify(FlowKey::OnSkip, &[("DISPAT_BLOCKED_BY", blocked_by.as_str())]).await;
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
        let repository = &workspace[package.repository];
        let nested =
            workspace.packages.iter().filter(is_inside).map(|it| repository.local(&it.dir));
        let nested: Vec<_> =
            nested.chain(repository.links.iter().map(|it| it.path.clone())).collect();
        let folder = repository.local(&package.dir);
        match context.step(context.shell.snapshot(repository, &folder, &nested)).await {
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

    pub(super) async fn own_commands(&self, commands: &[String]) -> Result<(), ScriptError> {
        self.emit_start(self.stage.as_str(), commands);
        self.script(self.stage.as_str(), commands, OnFailure::Stop, &[]).await
    }

    /// A hook that the task depends on.
    pub(super) async fn hook(&self, slot: FlowKey) -> Result<(), Failure> {
        let result =
            self.script(slot.key(), self.package.flow.commands(slot), OnFailure::Stop, &[]).await;
        result.map_err(|error| Failure::new(Step::Hook(slot), &error))
    }

    /// A hook of the package's release whose failure stops nothing. A preparation has none.
    async fn notify(&self, slot: FlowKey, extra: &[(&str, &str)]) {
        if !self.planned.is_releasing() {
            return;
        }
        let (stage, commands) = (slot.key(), self.package.flow.commands(slot));
        if commands.is_empty() {
            return;
        }
        let script = self.script(stage, commands, OnFailure::Warn, extra);
        if let Err(Failure { error, .. }) = self.guarded(&[slot], script.map(Ok)).await {
            let event = Event::Script(ScriptEvent::Tolerated { stage, error: &error });
            self.engine.context.emit(self.place(), event);
        }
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
        let (runner, Package { name, dir, env, timeout, .. }) = (&self.engine.runner, self.package);
        let (mut variables, guard) = (self.variables(), self.guard.borrow().clone());
        variables.extend(
            extra
                .iter()
                .map(|&(name, value)| (name.into(), self.engine.context.mask.apply(value).into())),
        );
        let (place, exporter) = (self.place(), Some(name.as_str()));
        let (exports, result) = runner
            .run(
                Script {
                    commands,
                    stage,
                    on_failure,
                    place,
                    dir,
                    env,
                    timeout: *timeout,
                    variables,
                    exporter,
                },
                guard.as_ref(),
            )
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

    pub(super) fn place(&self) -> Place<'a> {
        if !self.planned.is_releasing() {
            return Place::Sweep { package: &self.package.name, stage: Work::Prepare.as_str() };
        }
        Place::Task { package: &self.package.name, stage: self.stage, version: &self.planned.next }
    }
}
