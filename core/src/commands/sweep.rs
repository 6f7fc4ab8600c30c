//! `dispat run`: one script in many packages, providers first.
//!
//! A sweep makes no release records, so it takes no release lock and runs no hooks. Its own record says
//! which packages are done, which is all that resuming it needs.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use crate::base::{PackageName, Schedule, quote};
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::planning::selection::Selection;
use crate::planning::verdict::PlanRequirements;
use crate::ports::Head;
use crate::protocols::lease::{RunError, StateStore};
use crate::protocols::lock::Owner;
use crate::protocols::mail::{StageCommands, Work};
use crate::runtime::context::Context;
use crate::runtime::event::{
    Event, Failure, FailureKind, Place, RunEvent, SweepEvent, TaskProgress,
};
use crate::runtime::refusal::Refusal;
use crate::runtime::runs::{
    self, Guard, Record, Run, RunStatus, RunStores, SweepJob, TaskRecord, Visibility,
};
use crate::runtime::script::{Exports, OnFailure, Runner, Script};
use crate::runtime::turns::{OnError, Tally};
use crate::services::pool::{
    self, FixedPlan, Job, JobSuccess, Pool, Purpose, Workers, no_publication,
};

/// One run of a script over some packages.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    /// The machine that it runs on.
    pub context: Context<'a>,
    /// The packages and their scripts.
    pub workspace: &'a Workspace,
    /// The versions that the scripts are told about.
    pub plan: &'a Plan,
    /// The packages that it visits.
    pub covered: &'a [PackageId],
    /// The script, in lower case. A package that does not have it is passed over.
    pub script: &'a str,
    /// Words for the script's last command.
    pub arguments: &'a [String],
    /// What a failure means for the package's consumers.
    pub on_error: OnError,
    /// What the packages were selected by.
    pub selection: &'a Selection,
    /// Where its lease, its record and its named locks are kept.
    pub stores: RunStores<'a>,
    /// The process that runs it.
    pub owner: &'a Owner,
    /// The earlier sweep that it goes on with, and the store that has it.
    pub resumes: Option<(StateStore<'a>, &'a Record)>,
    /// The way to its workers, if it has any.
    pub workers: Option<Workers<'a>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum End {
    Ran,
    Failed(String),
    /// For want of this provider.
    Skipped(PackageName),
    /// It has no such script, an earlier attempt has run it, or the sweep was interrupted.
    Idle,
}

/// For each covered package, how it ended and what it hands downstream.
type Ends = BTreeMap<PackageId, OnceCell<(End, Exports)>>;

/// The tasks that an earlier attempt has done, by name.
type Done = BTreeMap<String, TaskRecord>;

impl<'a> Sweep<'a> {
    /// Runs the script everywhere.
    pub async fn run(self) -> Result<Tally, Refusal> {
        let Self { context, workspace, plan, .. } = self;
        pool::check(workspace, context.environment, Purpose::Sweep)?;
        let covered = self.covered.iter().map(|id| &workspace[*id]);
        let takers: Vec<_> =
            covered.filter(|package| package.scripts.contains_key(self.script)).collect();
        // The preflight would say the same, but only after the run has written its record.
        if self.workers.is_none() {
            pool::check_without_workers(takers.iter().copied(), Purpose::Sweep)?;
        }
        let mut heads = Vec::new();
        for repository in &workspace.repositories {
            heads.push(context.step(context.shell.head(repository)).await?);
        }
        let ttl = workspace.run.state.lease_ttl;
        let run = Run::new(context.without_shell(), self.stores, self.owner, ttl);
        let sweep = context.catch_panic(async {
            let done =
                if takers.is_empty() { Done::new() } else { self.begin(&run, &heads).await? };
            let Self { selection, workers, .. } = self;
            let requirements = PlanRequirements::default();
            let fixed = FixedPlan { plan, selection, requirements, heads };
            let pool = Pool::new(context, workspace, workers, None, fixed)?;
            let visits = async {
                pool.preflight(&takers, Purpose::Sweep).await?;
                Ok(self.visit_all(&run, &done, &pool).await)
            };
            let result = context.catch_panic(visits).await;
            let _ = context.catch_panic(pool.close()).await;
            result?
        });
        let result = run.alongside(sweep).await.unwrap_or_else(|panic| Err(panic.into()));
        let is_success = result.as_ref().is_ok_and(|tally| tally.failed + tally.unmerged == 0);
        run.finish(RunStatus::of_end(is_success, context.is_interrupted())).await;
        result
    }

    /// Takes the run's lease and writes its record, and gives what an earlier attempt has done.
    async fn begin(&self, run: &Run<'a>, heads: &[Head]) -> Result<Done, Refusal> {
        let Self { context, workspace, .. } = *self;
        let commits: Vec<_> = heads.iter().map(|head| head.commit).collect();
        if let Some((store, record)) = self.resumes {
            if let runs::Job::Sweep(earlier) = &record.job
                && let Some((then, _)) =
                    earlier.commits.iter().zip(&commits).find(|(then, now)| then != now)
            {
                return Err(Refusal::OtherCommit(*then));
            }
            return Ok(run.resume(store, &record.id).await?);
        }
        let has_secret =
            self.arguments.iter().any(|word| context.mask.is_secret_variable("", word));
        let job = runs::Job::Sweep(SweepJob {
            script: self.script.into(),
            arguments: (!has_secret).then(|| self.arguments.into()),
            continues: self.on_error == OnError::Continue,
            commits,
            packages: self.covered.iter().map(|id| workspace[*id].name.clone()).collect(),
        });
        let takes_locks = !workspace.run.locks_of([self.script]).is_empty();
        let visibility = if takes_locks { Visibility::Shared } else { Visibility::Local };
        match run.begin(job, visibility).await {
            // Nobody has asked for a record, and a checkout may well be read-only.
            Err(RunError::Store(_, error)) if !takes_locks && self.stores.local.is_some() => {
                context.emit(Place::Run, Event::Run(RunEvent::Unrecorded(&error)));
            }
            begun => begun?,
        }
        Ok(Done::new())
    }

    async fn visit_all(&self, run: &Run<'a>, done: &Done, pool: &Pool<'a>) -> Tally {
        let Self { context, workspace, plan, .. } = *self;
        let runner = Runner::new(context.for_commands(), workspace, plan);
        let ends: Ends = self.covered.iter().map(|id| (*id, OnceCell::new())).collect();
        // What a task writes on a worker reaches the checkout only when the whole sweep ends.
        let awaits_merge =
            pool.is_distributed() && workspace.run.sweep_outputs.contains_key(self.script);
        let task_of = |id: PackageId| format!("{}:{}", workspace[id].name, Work::Run);
        let note_success = |task, exports: &Exports| {
            run.note(task, RunStatus::Succeeded, None, exports.without_secrets(context.mask));
        };
        let visit = async |planned: &Planned, rank| {
            let task = task_of(planned.id);
            let ended = if let Some(earlier) = done.get(&task) {
                let mut exports = Exports::default();
                exports.receive(context.without_shell(), &earlier.exports);
                (End::Idle, exports)
            } else {
                let visit = self.visit(planned, rank, (&runner, run), pool, &ends);
                let ended = context.catch_panic(visit).await;
                ended.unwrap_or_else(|panic| (End::Failed(panic.to_string()), Exports::default()))
            };
            let (end, exports) = ends[&planned.id].get_or_init(|| ended);
            match end {
                End::Ran if awaits_merge => return,
                End::Ran => note_success(task, exports),
                End::Failed(error) => run.note(task, RunStatus::Failed, Some(error), Vec::new()),
                End::Skipped(_) => run.note(task, RunStatus::Skipped, None, Vec::new()),
                End::Idle => return,
            }
            // Before its consumers start, so that no resumed sweep finds them ahead of it.
            run.save().await;
        };
        self.schedule(&ends, pool).drive(context.interrupt, visit).await;
        let _ = context.catch_panic(context.shell.await_stopped()).await;
        runner.remove_listing_file().await;

        let (mut tally, mut blocked) = (Tally::default(), Vec::new());
        for Planned { id, .. } in &plan.packages {
            match ends.get(id).and_then(OnceCell::get) {
                Some((End::Ran, _)) => tally.ran += 1,
                Some((End::Failed(_), _)) => tally.failed += 1,
                Some((End::Skipped(by), _)) => {
                    blocked.push((workspace[*id].name.clone(), by.clone()))
                }
                Some((End::Idle, _)) | None => {}
            }
        }
        tally.skipped = blocked.len();
        tally.unmerged = pool.merge().await;
        if awaits_merge && tally.unmerged == 0 && !context.is_interrupted() {
            for (id, end) in &ends {
                if let Some((End::Ran, exports)) = end.get() {
                    note_success(task_of(*id), exports);
                }
            }
        }
        pool.account(plan, blocked, |_| None);
        tally
    }

    fn schedule(&self, covered: &Ends, pool: &Pool<'_>) -> Schedule<&Planned> {
        let workspace = self.workspace;
        let mut packages: Vec<_> =
            self.plan.packages.iter().filter(|planned| covered.contains_key(&planned.id)).collect();
        packages.sort_by_key(|planned| &workspace[planned.id].name);
        let mut schedule = Schedule::new();
        let budget = schedule.budget(self.context.slots(workspace.run.budget.build));
        let tasks: BTreeMap<_, _> = (packages.into_iter())
            .map(|planned| {
                (planned.id, schedule.task(planned, budget, workspace[planned.id].weight.build))
            })
            .collect();
        for (consumer, &task) in &tasks {
            let providers = workspace[*consumer].distinct_providers();
            for &first in providers.filter_map(|provider| tasks.get(&provider)) {
                schedule.order(first, task);
            }
        }
        if pool.is_distributed() {
            schedule.rank_by_chain();
        }
        schedule
    }

    async fn visit(
        &self,
        planned: &Planned,
        rank: usize,
        (runner, run): (&Runner<'_>, &Run<'a>),
        pool: &Pool<'a>,
        ends: &Ends,
    ) -> (End, Exports) {
        let Self { context, workspace, .. } = *self;
        let package = &workspace[planned.id];
        let stage = &format!("run:{}", self.script);
        let place = Place::Sweep { package: &package.name, stage };
        let emit = |event: SweepEvent<'_>| context.emit(place, Event::Sweep(event));

        let providers: BTreeMap<_, _> = (package.distinct_providers())
            .filter_map(|provider| Some((&workspace[provider].name, ends.get(&provider)?.get()?)))
            .collect();
        let mut exports = Exports::default();
        for (_, theirs) in providers.values() {
            exports.merge(theirs);
        }
        let fallen =
            providers.iter().find(|(_, (end, _))| matches!(end, End::Failed(_) | End::Skipped(_)));
        if let Some((provider, _)) = fallen.filter(|_| self.on_error == OnError::Skip) {
            emit(SweepEvent::Skipped(provider));
            return (End::Skipped(PackageName::clone(provider)), exports);
        }
        let Some(commands) = package.scripts.get(self.script).filter(|_| !context.is_interrupted())
        else {
            return (End::Idle, exports);
        };

        context.progress(place, TaskProgress::Working);
        emit(SweepEvent::Started);
        let (commands, exports) = (with_arguments(commands, self.arguments), RefCell::new(exports));
        let variables =
            |exports: &Exports| runner.package_variables(planned, &planned.updates, exports);
        let here = async |guard: Option<&Guard>| {
            let script = Script {
                commands: &commands,
                stage,
                on_failure: OnFailure::Stop,
                place,
                dir: &package.dir,
                env: &package.env,
                timeout: package.timeout,
                variables: variables(&exports.borrow()),
                exporter: Some(package.name.as_str()),
            };
            let (own, result) = runner.run(script, guard).await;
            exports.borrow_mut().merge(&own);
            result.map_err(|error| Failure::new(FailureKind::Script, &error))?;
            Ok(JobSuccess::default())
        };
        let anywhere = async |guard: Option<&Guard>| {
            let job = || {
                let mut variables = variables(&Exports::default());
                variables.extend(guard.iter().flat_map(|guard| guard.variables.clone()));
                Job {
                    work: Work::Run,
                    planned,
                    place,
                    rank,
                    stage: StageCommands { commands: commands.clone(), ..StageCommands::default() },
                    script: self.script,
                    variables,
                    listing: runner.listing(),
                    stop: guard.map_or(context.interrupt, |guard| &guard.stop),
                    exports: &exports,
                }
            };
            pool.perform(job, here(guard), no_publication).await
        };
        let rules = workspace.run.locks_of([self.script]);
        let result = match run.under(place, &rules, || variables(&exports.borrow()), anywhere).await
        {
            Ok((result, None)) => result,
            Ok((_, Some(error))) | Err(error) => Err(Failure::new(FailureKind::NamedLock, &error)),
        };
        let end = match result {
            Ok(_) => End::Ran,
            Err(Failure { error, .. }) if context.is_interrupted() => {
                emit(SweepEvent::Stopped(&error));
                End::Idle
            }
            Err(Failure { kind, error }) => {
                emit(SweepEvent::Failed(kind, &error));
                End::Failed(error)
            }
        };
        context.progress(place, TaskProgress::Ended);
        (end, exports.take())
    }
}

/// `commands`, with `arguments` after the last as text.
pub fn with_arguments(commands: &[String], arguments: &[String]) -> Vec<String> {
    let mut commands = commands.to_vec();
    if let Some(last) = commands.last_mut().filter(|_| !arguments.is_empty()) {
        // A YAML block ends in a newline, after which the arguments would be a command of their own.
        last.truncate(last.trim_end_matches(['\r', '\n']).len());
        last.extend(arguments.iter().flat_map(|argument| [" ".into(), quote(argument)]));
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_join_the_last_command_as_text() {
        let commands = ["a".to_owned(), "b\n".to_owned()];
        let arguments = ["--x=1", "", "it's", "$(id)", "a b"].map(String::from);
        assert_eq!(
            with_arguments(&commands, &arguments),
            ["a", r"b --x=1 '' 'it'\''s' '$(id)' 'a b'"]
        );
        assert_eq!(with_arguments(&commands, &[]), commands);
    }
}
