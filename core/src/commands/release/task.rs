//! One task of one package: its hooks and commands, and what follows when it fails.

mod publication;
mod versioning;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use futures::FutureExt;

use super::context::ReleaseContext;
use super::gate::Gate;
use super::preparation::{Edits, RepoState};
use super::progress::{PackageProgress, Progress, Stop, Stops};
use super::recording::{HeadLock, Records};
use super::reservations::Reservations;
use super::scripts::RunScripts;
use crate::base::{NodeName, RepoPath, Variables};
use crate::model::outcome::{Stage, Status};
use crate::model::workspace::{FlowKey, LockRule, Package, PackageId};
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::ports::ShellError;
use crate::protocols::lock::{Authorization, Owner};
use crate::protocols::mail::{StageCommands, Work};
use crate::runtime::event::{
    Event, Failure, FailureKind, Place, ScriptEvent, TaskEvent, TaskProgress,
};
use crate::runtime::runs::{Guard, Run, RunStatus};
use crate::runtime::script::{Exports, OnFailure, Runner, Script, ScriptError};
use crate::services::pool::{Job, JobSuccess, Pool, no_publication};
use crate::services::reconcile::Reconciler;

const VERSION: [FlowKey; 3] = [FlowKey::BeforeVersion, FlowKey::Version, FlowKey::PostVersion];
const BUILD: [FlowKey; 4] =
    [FlowKey::BeforeBuild, FlowKey::Build, FlowKey::PostBuild, FlowKey::Pack];

/// What the tasks of a release work with.
#[derive(Clone, Copy)]
pub(super) struct Components<'a, 'l> {
    pub(super) release: ReleaseContext<'a, 'l>,
    pub(super) run: &'a Run<'l>,
    pub(super) owner: &'a Owner,
    /// The uncommitted edits that the run has started with.
    pub(super) edits: &'a Edits,
    pub(super) pool: &'a Pool<'l>,
    pub(super) runner: &'a Runner<'a>,
    pub(super) reconciler: &'a Reconciler<'a>,
    pub(super) progress: &'a Progress<'a>,
    pub(super) scripts: &'a RunScripts<'a, 'l>,
    pub(super) records: &'a Records<'a, 'l>,
    pub(super) reservations: &'a Reservations<'a, 'l>,
    pub(super) gate: &'a Gate<'a, 'l>,
}

pub(super) struct Task<'a, 'l> {
    release: &'a ReleaseContext<'a, 'l>,
    parts: &'a Components<'a, 'l>,
    planned: &'a Planned,
    package: &'a Package,
    progress: &'a PackageProgress,
    stage: Stage,
    rank: usize,
    /// The provider updates that were live when the task started.
    updates: Vec<ProviderUpdate>,
    /// The named locks of its stage, while it has them.
    guard: RefCell<Option<Guard>>,
    /// In a fleet, its repository from the last check before the publication to the last record.
    head_lock: Cell<Option<HeadLock>>,
}

impl<'a, 'l> Task<'a, 'l> {
    pub(super) fn new(
        parts: &'a Components<'a, 'l>,
        planned: &'a Planned,
        stage: Stage,
        rank: usize,
    ) -> Self {
        let package = &parts.release.workspace[planned.id];
        let progress = &parts.progress[planned.id];
        Self {
            release: &parts.release,
            parts,
            planned,
            package,
            progress,
            stage,
            rank,
            updates: Vec::new(),
            guard: RefCell::default(),
            head_lock: Cell::default(),
        }
    }

    pub(super) async fn run(mut self) {
        let context = self.release.context;
        if self.progress.status().is_some() || context.is_interrupted() {
            return;
        }
        self.updates = self.parts.progress.live_updates(self.planned);
        context.progress(self.place(), TaskProgress::Working);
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
            self.progress.stop(
                Stop::Failed { stage: self.stage, error: panic.to_string() },
                stops(self.progress.stops_all_consumers()),
            );
        }
        self.progress.end_task(context.clock.elapsed());
        self.note();
        context.progress(self.place(), TaskProgress::Ended);
    }

    /// Puts its end in the run's record.
    fn note(&self) {
        let end = self.progress.status();
        let (status, error) = match &end {
            None | Some(Status::Published) => (RunStatus::Succeeded, None),
            Some(Status::Failed { error, .. }) => (RunStatus::Failed, Some(error.as_str())),
            Some(Status::Skipped { .. }) => (RunStatus::Skipped, None),
            Some(Status::Cancelled) => (RunStatus::Cancelled, None),
        };
        self.parts.run.note(
            format!("{}:{}", self.package.name, self.stage),
            status,
            error,
            Vec::new(),
        );
    }

    /// The provider that this task cannot go on without.
    fn blocker(&self) -> Option<PackageId> {
        let progress = self.parts.progress;
        let lost_input = || progress.lost_input(self.planned);
        // A preparation releases nothing, so it needs no reason to go on.
        self.planned
            .is_releasing()
            .then(|| progress.blocker(self.planned))
            .flatten()
            .or_else(lost_input)
    }

    async fn work(&self) -> Result<(), Failure> {
        // Nothing that is built from here on could be published.
        if let Some(fault) = self.release.locks.loss() {
            return Err(Failure::new(FailureKind::Authorization, fault));
        }
        if self.planned.is_releasing() {
            let ReleaseContext { workspace, plan, .. } = self.release;
            self.repo().settlement.check(workspace, plan, self.planned, self.parts.edits)?;
        }
        if self.stage == Stage::Version && self.release.policy.prepares_alone(self.package) {
            let planned = [self.planned];
            self.writing(self.parts.records.checkout().prepare(&planned).map(Ok)).await?;
        }
        if let Some(failure) = self.progress.setup_failure.get() {
            return Err(failure.clone());
        }
        if self.progress.start_task(self.release.context.clock.elapsed())
            && self.planned.is_releasing()
        {
            self.take_snapshot().await;
            self.check_initials().await?;
            self.guarded(&[FlowKey::BeforeAll], self.hook(FlowKey::BeforeAll)).await?;
        }
        match self.stage {
            Stage::Version => self.guarded(&VERSION, self.writing(self.take_up_versions())).await?,
            Stage::SyncLock => self.syncing(self.take_up_versions()).await?,
            Stage::Build => {
                self.drop_fallen_versions().await?;
                self.guarded(&BUILD, self.build()).await?;
            }
            Stage::Publish if self.release.is_rehearsal => return Box::pin(self.rehearse()).await,
            Stage::Publish => return self.publish_and_record().await,
        }
        self.emit(TaskEvent::Succeeded);
        Ok(())
    }

    /// Runs `work` under the named locks of the scripts of `keys`, wherever those run.
    async fn guarded<T>(
        &self,
        keys: &[FlowKey],
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let rules: Vec<_> =
            keys.iter().flat_map(|key| self.package.flow.locks(*key)).cloned().collect();
        let on_loss = if keys.contains(&FlowKey::Publish) {
            OnLockLoss::KeepSuccess
        } else {
            OnLockLoss::Fail
        };
        self.under(&rules, on_loss, work).await
    }

    async fn under<T>(
        &self,
        rules: &[Arc<LockRule>],
        on_loss: OnLockLoss,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let work = Box::pin(work);
        let work = async |guard: Option<&Guard>| {
            self.guard.replace(guard.cloned());
            work.await
        };
        let ended = self.parts.run.under(self.place(), rules, || self.variables(), work).await;
        self.guard.take();
        match ended {
            Ok((Ok(done), _)) if on_loss == OnLockLoss::KeepSuccess => Ok(done),
            Ok((Err(failure), _)) if failure.kind == FailureKind::OutcomeUnknown => Err(failure),
            Ok((result, None)) => result,
            Ok((_, Some(error))) | Err(error) => Err(Failure::new(FailureKind::NamedLock, &error)),
        }
    }

    /// Whether the run is interrupted, or a named lock of this stage is lost.
    fn is_stopped(&self) -> bool {
        self.release.context.is_interrupted()
            || self.guard.borrow().as_ref().is_some_and(|it| it.stop.is_raised())
    }

    fn variables(&self) -> Variables {
        self.parts.runner.package_variables(
            self.planned,
            &self.updates,
            &self.progress.exports.borrow(),
        )
    }

    /// Has `work` done wherever the pool places it. `here` does it on this machine.
    async fn perform(
        &self,
        work: Work,
        here: impl Future<Output = Result<JobSuccess, Failure>>,
        authorize: impl AsyncFn(&NodeName) -> Result<Authorization, Failure>,
    ) -> Result<JobSuccess, Failure> {
        let guard = self.guard.borrow().clone();
        self.parts.pool.perform(|| self.job(work, guard.as_ref()), here, authorize).await
    }

    /// What another machine needs in order to do `work`.
    fn job<'j>(&'j self, work: Work, guard: Option<&'j Guard>) -> Job<'j> {
        let (runner, commands) =
            (&self.parts.runner, |key| self.package.flow.commands(key).to_vec());
        // A worker's checkout is as fresh as this one was.
        let setup = self.package.preset.iter().flat_map(|preset| preset.setup.concat());
        let after_setup = |key| setup.chain(commands(key)).collect();
        let pack = if work == Work::Build { commands(FlowKey::Pack) } else { Vec::new() };
        let stage = match work {
            // `postPublish` observes the run, so it stays here.
            Work::Publish => StageCommands {
                before: after_setup(FlowKey::BeforePublish),
                commands: commands(FlowKey::Publish),
                after: Vec::new(),
            },
            _ => StageCommands {
                before: after_setup(FlowKey::BeforeBuild),
                commands: commands(FlowKey::Build),
                after: [commands(FlowKey::PostBuild), pack].concat(),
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
            stop: guard.map_or(self.release.context.interrupt, |guard| &guard.stop),
            listing: runner.listing(),
            exports: &self.progress.exports,
        }
    }

    async fn build(&self) -> Result<(), Failure> {
        let work = if self.planned.is_releasing() { Work::Build } else { Work::Prepare };
        let here = async {
            self.hook(FlowKey::BeforeBuild).await?;
            let built = self.own_commands(self.package.flow.commands(FlowKey::Build)).await;
            built.map_err(|error| Failure::new(FailureKind::Script, &error))?;
            self.hook(FlowKey::PostBuild).await?;
            if work == Work::Build {
                self.hook(FlowKey::Pack).await?;
            }
            Ok(JobSuccess::default())
        };
        self.perform(work, here, no_publication).await.map(drop)
    }

    /// What the run has found in the package's repository.
    fn repo(&self) -> &'a RepoState<'l> {
        self.release.repo_of(self.planned.id)
    }

    async fn announce(&self) {
        for key in [
            FlowKey::PostPublish,
            FlowKey::BeforeAnnounce,
            FlowKey::Announce,
            FlowKey::PostAnnounce,
        ] {
            if key == FlowKey::Announce {
                self.emit_start(key.key(), self.package.flow.commands(key));
            }
            self.notify(key, &[]).await;
            if key == FlowKey::Announce && !self.release.context.is_interrupted() {
                self.emit(TaskEvent::Announced);
            }
        }
    }

    async fn fail(&self, Failure { kind, error }: Failure) {
        self.head_lock.take();
        let consumers = stops(kind.stops_all_consumers() || !self.planned.is_releasing());
        // A version that may be in the registry is never passed off as cancelled.
        if self.release.context.is_interrupted() && kind != FailureKind::OutcomeUnknown {
            self.progress.stop(Stop::Cancelled, consumers);
            self.emit(TaskEvent::Stopped(&error));
        } else {
            self.progress.stop(Stop::Failed { stage: self.stage, error: error.clone() }, consumers);
            self.emit(TaskEvent::Failed(kind, &error));
        }
        self.revert().await;
        self.notify(
            FlowKey::OnFail,
            &[("DISPAT_FAILED_STAGE", self.stage.as_str()), ("DISPAT_ERROR", &error)],
        )
        .await;
    }

    async fn skip(&self, provider: PackageId) {
        let blocked_by = &self.release.workspace[provider].name;
        let mut causes = self.package.distinct_providers().chain([provider]);
        let consumers = stops(causes.any(|cause| self.parts.progress[cause].stops_all_consumers()));
        self.progress.stop(Stop::Skipped { blocked_by: blocked_by.clone() }, consumers);
        self.emit(TaskEvent::Skipped(blocked_by));
        self.revert().await;
        self.notify(FlowKey::OnSkip, &[("DISPAT_BLOCKED_BY", blocked_by.as_str())]).await;
    }

    async fn take_snapshot(&self) {
        let ReleaseContext { context, workspace, .. } = self.release;
        let package = self.package;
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
            Err(error) => self.emit(TaskEvent::NotReverted(&error.to_string())),
        }
    }

    async fn revert(&self) {
        let ReleaseContext { context, workspace, .. } = self.release;
        let Some(snapshot) = self.progress.snapshot.get() else { return };
        let repository = &workspace[self.package.repository];
        let revert = async {
            let mut snapshot = snapshot.clone();
            snapshot.except.extend(self.files_of_others().await?);
            context.shell.revert(repository, &snapshot).await
        };
        match context.step(Box::pin(revert)).await {
            Ok(()) => self.emit(TaskEvent::Reverted),
            Err(error) => self.emit(TaskEvent::NotReverted(&error.to_string())),
        }
    }

    /// What the releases of other packages write in this one's repository, such as a changelog or a
    /// lock file at the top.
    async fn files_of_others(&self) -> Result<Vec<RepoPath>, ShellError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let (repository, name) = (&workspace[self.package.repository], &self.package.name);
        let others = workspace.packages.iter().filter(|it| it.name != *name);
        let others = others.filter(|it| it.repository == self.package.repository);
        let changelogs = others.map(Package::changelog_path);
        let changes = context.shell.changes(repository).await?.into_iter();
        let written = changes.filter(|it| it.packages().any(|other| other != name));
        Ok(changelogs.map(|it| repository.local(&it)).chain(written.map(|it| it.path)).collect())
    }

    async fn own_commands(&self, commands: &[String]) -> Result<(), ScriptError> {
        self.emit_start(self.stage.as_str(), commands);
        self.script(self.stage.as_str(), commands, OnFailure::Stop, &[]).await
    }

    /// A hook that the task depends on.
    async fn hook(&self, key: FlowKey) -> Result<(), Failure> {
        let result =
            self.script(key.key(), self.package.flow.commands(key), OnFailure::Stop, &[]).await;
        result.map_err(|error| Failure::new(FailureKind::Hook(key), &error))
    }

    /// A hook of the package's release whose failure stops nothing. A preparation has none.
    async fn notify(&self, key: FlowKey, extra: &[(&str, &str)]) {
        if !self.planned.is_releasing() {
            return;
        }
        let (stage, commands) = (key.key(), self.package.flow.commands(key));
        if commands.is_empty() {
            return;
        }
        let script = self.script(stage, commands, OnFailure::Warn, extra);
        if let Err(Failure { error, .. }) = self.guarded(&[key], script.map(Ok)).await {
            let event = Event::Script(ScriptEvent::Tolerated { stage, error: &error });
            self.release.context.emit(self.place(), event);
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
        let Package { name, dir, env, timeout, .. } = self.package;
        let guard = self.guard.borrow().clone();
        let mut variables = self.variables();
        variables.extend(
            extra
                .iter()
                .map(|&(name, value)| (name.into(), self.release.context.mask.apply(value).into())),
        );
        let (place, exporter) = (self.place(), Some(name.as_str()));
        let (exports, result) = self
            .parts
            .runner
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
        if !commands.is_empty() && !self.release.context.is_interrupted() {
            self.emit(TaskEvent::Started(stage));
        }
    }

    fn emit(&self, event: TaskEvent<'_>) {
        self.release.context.emit(self.place(), Event::Task(event));
    }

    fn place(&self) -> Place<'a> {
        if !self.planned.is_releasing() {
            return Place::Sweep { package: &self.package.name, stage: Work::Prepare.as_str() };
        }
        Place::Task { package: &self.package.name, stage: self.stage, version: &self.planned.next }
    }
}

/// What the loss of a named lock means for work that has succeeded under it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnLockLoss {
    Fail,
    /// A version that the registry has taken is published, whatever has become of a lock.
    KeepSuccess,
}

fn stops(all: bool) -> Stops {
    if all { Stops::All } else { Stops::Dependent }
}
