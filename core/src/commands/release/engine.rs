//! Carrying out a plan: the run-level hooks, the task graph and the closing records.

use std::cell::RefCell;
use std::time::Duration;

use futures::lock::Mutex;

use super::edits::Edits;
use super::finalize::Batch;
use super::progress::Progress;
use super::repo_state::RepoState;
use super::shared_tags::SharedTags;
use super::task::Task;
use super::{RefusalAt, Release, graph};
use crate::model::outcome::{RecordFailure, Status, Summary};
use crate::model::workspace::{Concurrency, FlowKey, Package, RepositoryId, RunHook, Workspace};
use crate::planning::plan::Plan;
use crate::ports::NewTag;
use crate::protocols::lock::{Locks, Owner};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, RecordEvent, TaskEvent};
use crate::runtime::refusal::Refusal;
use crate::runtime::runs::Run;
use crate::runtime::script::{Exports, OnFailure, Runner, Script, ScriptError};
use crate::services::pool::{Pool, Purpose};
use crate::services::reconcile::Reconciler;

/// The state of a release that has been decided on. Its tasks run concurrently on one thread.
pub(super) struct Engine<'a, 'l> {
    pub(super) context: Context<'a>,
    pub(super) workspace: &'a Workspace,
    pub(super) plan: &'a Plan,
    pub(super) locks: &'a Locks<'l>,
    pub(super) run: &'a Run<'l>,
    pub(super) owner: &'a Owner,
    /// What the run has found in each repository.
    pub(super) repos: &'a [RepoState<'l>],
    /// The uncommitted edits that the run has started with.
    pub(super) edits: &'a Edits,
    pub(super) pool: &'a Pool<'l>,
    pub(super) runner: Runner<'a>,
    pub(super) reconciler: Reconciler<'a>,
    pub(super) progress: Progress,
    pub(super) shared_tags: SharedTags<'a>,
    /// For each space, how its login went.
    logins: Vec<Mutex<Option<Result<Exports, ScriptError>>>>,
    record_failures: RefCell<Vec<RecordFailure>>,
    /// The tags that are in place and have yet to be pushed.
    pub(super) tags: RefCell<Vec<(RepositoryId, NewTag)>>,
}

impl<'a, 'l> Engine<'a, 'l> {
    pub(super) fn new(
        Release { context, workspace, owner, .. }: Release<'a>,
        plan: &'a Plan,
        locks: &'a Locks<'l>,
        run: &'a Run<'l>,
        repos: &'a [RepoState<'l>],
        edits: &'a Edits,
        pool: &'a Pool<'l>,
    ) -> Self {
        Self {
            context,
            workspace,
            plan,
            locks,
            run,
            owner,
            repos,
            edits,
            pool,
            runner: Runner::new(context.for_commands(), workspace, plan),
            reconciler: Reconciler::new(context.for_editing(), workspace, plan),
            progress: Progress::new(workspace),
            shared_tags: SharedTags::of(workspace, plan),
            logins: workspace.spaces.iter().map(|_| Mutex::default()).collect(),
            record_failures: RefCell::default(),
            tags: RefCell::default(),
        }
    }

    /// Runs the release, if the pool can carry it.
    pub(super) async fn run(self, started: Duration) -> Result<Summary, RefusalAt> {
        let (workspace, plan) = (self.workspace, self.plan);
        let mut built: Vec<_> = plan.releasing().map(|planned| &workspace[planned.id]).collect();
        if self.pool.is_distributed() {
            built.extend(graph::prepared(workspace, plan).map(|planned| &workspace[planned.id]));
        }
        self.pool.preflight(&built, Purpose::Release).await?;
        let result = match self.before_all().await {
            _ if self.context.is_interrupted() => Err(Refusal::Interrupted.into()),
            Err(stop) => Err(stop),
            Ok(()) => Ok(self.release(started).await),
        };
        self.runner.remove_listing_file().await;
        Box::pin(self.edits.remember_leftovers(self.context, self.workspace)).await;
        result
    }

    async fn before_all(&self) -> Result<(), RefusalAt> {
        for id in self.configured() {
            let ran = self.hook(RunHook::BeforeAll, id).await;
            ran.map_err(|error| RefusalAt(Refusal::BeforeAll(error.to_string()), Some(id)))?;
        }
        self.check_snapshots().await
    }

    /// The repositories that have a root file, the entry first.
    fn configured(&self) -> impl Iterator<Item = RepositoryId> {
        let others = self.workspace.repositories().filter(|(_, it)| it.own_file.is_some());
        [self.workspace.entry_id()].into_iter().chain(others.map(|(id, _)| id))
    }

    /// From here on something may be published, so each part runs whatever became of the last.
    async fn release(&self, started: Duration) -> Summary {
        let context = self.context;
        context.emit(Place::Run, Event::Started(self.plan));
        for repo in self.repos {
            let _ = context.catch_panic(self.record_settled(repo)).await;
        }
        let Concurrency { build, publish } = self.workspace.run.budget;
        let slots = Concurrency { build: context.slots(build), publish: context.slots(publish) };
        let schedule =
            graph::schedule(slots, self.workspace, self.plan, self.pool.is_distributed());
        let tasks = schedule.drive(context.interrupt, async |(planned, stage), rank| {
            let prepared = (!planned.is_releasing()).then(|| planned.as_it_stands());
            Task::new(self, prepared.as_ref().unwrap_or(planned), stage, rank).run().await;
        });
        let _ = context.catch_panic(tasks).await;

        let packages = self.progress.outcomes(self.plan);
        let _ = context.catch_panic(self.runner.conclude(&packages)).await;
        for id in self.configured() {
            self.notify(RunHook::PostAll, id).await;
        }
        if context.is_interrupted() {
            context.emit(Place::Run, Event::Interrupted);
        }
        for repo in self.repos {
            // A fleet has recorded each package as it went.
            if self.workspace.fleet.is_none() {
                let published =
                    self.plan.releasing().filter(|it| self.progress[it.id].is_published());
                let batch = Batch { published: published.collect(), settled: &[] };
                let _ = context.catch_panic(self.finalize(repo, &batch)).await;
            }
            // An empty release writes nothing, not even to tidy up.
            if let Some(ledger) = &repo.ledger
                && (!packages.is_empty() || repo.has_records_due())
            {
                ledger.flush().await;
            }
        }

        self.report_shared_tags();

        let took = context.clock.elapsed().saturating_sub(started);
        let unprepared = self.progress.unprepared(self.workspace, self.plan);
        let refused = self.plan.refused().count();
        let summary = Summary {
            packages,
            refused,
            unprepared,
            record_failures: self.record_failures.take(),
            took,
        };
        context.emit(Place::Run, Event::Finished(self.plan, &summary));
        self.account(&summary);
        summary
    }

    fn account(&self, summary: &Summary) {
        let name = |position: usize| &self.workspace[self.plan.packages[position].id].name;
        let blocked = summary.packages.iter().filter_map(|package| match &package.status {
            Status::Skipped { blocked_by } => {
                Some((name(package.position).clone(), blocked_by.clone()))
            }
            _ => None,
        });
        self.pool.account(self.plan, blocked.collect(), |id| {
            let concerns = |failure: &RecordFailure| {
                failure.package.as_ref().is_none_or(|name| *name == self.workspace[id].name)
            };
            self.progress[id].is_published().then(|| !summary.record_failures.iter().any(concerns))
        });
    }

    /// Runs a hook whose failure stops nothing.
    pub(super) async fn notify(&self, hook: RunHook, repository: RepositoryId) {
        let _ = self.context.catch_panic(self.hook(hook, repository)).await;
    }

    async fn hook(&self, hook: RunHook, id: RepositoryId) -> Result<(), ScriptError> {
        let (repository, settings) = (&self.workspace[id], self.workspace.rules(id).run);
        let commands = settings.hooks.commands(hook);
        if commands.is_empty() {
            return Ok(());
        }
        let (on_failure, variables) = match hook {
            RunHook::BeforeAll => (OnFailure::Stop, self.runner.workspace_variables()),
            _ => (OnFailure::Warn, self.runner.outcome_variables()),
        };
        let (stage, place, dir) = (hook.key(), Place::Hook(hook, repository), &repository.path);
        let script = Script {
            commands,
            stage,
            on_failure,
            place,
            dir,
            env: &settings.env,
            timeout: settings.timeout,
            variables,
            exporter: None,
        };
        self.runner.run_under(script, self.run, settings.hooks.locks(hook)).await.1
    }

    /// Logs in to the space of `package`, or waits for the task that got there first.
    pub(super) async fn login(&self, package: &Package) -> Result<Exports, ScriptError> {
        let commands = package.flow.commands(FlowKey::Login);
        if commands.is_empty() {
            return Ok(Exports::default());
        }
        let mut known = self.logins[package.space.0].lock().await;
        if let Some(result) = &*known {
            return result.clone();
        }
        let space = &self.workspace[package.space];
        let (stage, place) = (FlowKey::Login.key(), Place::Login(&space.name));
        let mut variables = self.runner.workspace_variables();
        variables.insert("DISPAT_SPACE".into(), space.name.to_string());
        self.context.emit(place, Event::Task(TaskEvent::Started(stage)));
        let script = Script {
            commands,
            stage,
            on_failure: OnFailure::Stop,
            place,
            dir: space.paths.first().unwrap_or(&package.dir),
            env: &space.env,
            timeout: space.timeout,
            variables,
            exporter: Some(space.name.as_str()),
        };
        let (exports, result) =
            self.runner.run_under(script, self.run, package.flow.locks(FlowKey::Login)).await;
        known.insert(result.map(|()| exports)).clone()
    }

    pub(super) fn report(&self, place: Place<'_>, event: RecordEvent<'_>) {
        self.context.emit(place, Event::Record(event));
    }

    pub(super) fn report_record_failure(&self, place: Place<'_>, failure: RecordFailure) {
        self.report(place, RecordEvent::Failed(&failure));
        self.record_failures.borrow_mut().push(failure);
    }
}
