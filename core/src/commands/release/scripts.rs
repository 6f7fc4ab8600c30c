//! The scripts that belong to no task: the hooks of the run, the logins of its spaces, and what
//! prepares a workspace.

use std::sync::Arc;
use std::time::Duration;

use futures::lock::Mutex;

use crate::model::workspace::{FlowKey, LockRule, Package, RepositoryId, RunHook, Workspace};
use crate::planning::plan::Planned;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Failure, FailureKind, Place, TaskEvent};
use crate::runtime::runs::Run;
use crate::runtime::script::{Exports, OnFailure, Runner, Script, ScriptError};

/// How long a script that the records need may take once the run is interrupted.
const LAST_SCRIPT: Duration = Duration::from_mins(2);

/// What a script outside the tasks is run for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// An interrupt stops it.
    Builds,
    /// The release commit would be wrong without it, so it runs after an interrupt too.
    Records,
}

pub(super) struct RunScripts<'a, 'l> {
    context: Context<'a, ()>,
    workspace: &'a Workspace,
    runner: &'a Runner<'a>,
    run: &'a Run<'l>,
    /// For each space, how its login went.
    logins: Vec<Mutex<Option<Result<Exports, ScriptError>>>>,
}

impl<'a, 'l> RunScripts<'a, 'l> {
    pub(super) fn new(
        context: Context<'a, ()>,
        workspace: &'a Workspace,
        runner: &'a Runner<'a>,
        run: &'a Run<'l>,
    ) -> Self {
        let logins = workspace.spaces.iter().map(|_| Mutex::default()).collect();
        Self { context, workspace, runner, run, logins }
    }

    /// Runs a hook whose failure stops nothing.
    pub(super) async fn notify(&self, hook: RunHook, repository: RepositoryId) {
        let _ = self.context.catch_panic(self.hook(hook, repository)).await;
    }

    /// Runs a hook of repository `id`. Only a failure of `beforeAll` is an error.
    pub(super) async fn hook(&self, hook: RunHook, id: RepositoryId) -> Result<(), ScriptError> {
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

    /// Runs `commands` for `planned`, outside its tasks.
    pub(super) async fn of_package(
        &self,
        planned: &Planned,
        stage: &str,
        commands: &[String],
        locks: &[Arc<LockRule>],
        purpose: Purpose,
    ) -> Result<(), Failure> {
        let Package { name, dir, env, timeout, .. } = &self.workspace[planned.id];
        let place = Place::Sweep { package: name, stage };
        self.context.emit(place, Event::Task(TaskEvent::Started(stage)));
        let script = Script {
            commands,
            stage,
            on_failure: OnFailure::Stop,
            place,
            dir,
            env,
            timeout: *timeout,
            variables: self.runner.package_variables(
                planned,
                &planned.updates,
                &Exports::default(),
            ),
            exporter: None,
        };
        // An interrupted run is given no named lock.
        let result = if purpose == Purpose::Records && locks.is_empty() {
            Box::pin(self.runner.run_despite_interrupt(script, LAST_SCRIPT)).await
        } else {
            Box::pin(self.runner.run_under(script, self.run, locks)).await.1
        };
        result.map_err(|error| {
            Failure::new(FailureKind::Script, &format_args!("{stage} in {name}: {error}"))
        })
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
}
