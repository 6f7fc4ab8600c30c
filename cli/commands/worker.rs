//! `dispat worker`: the worker protocol on this machine and its mailbox.

use std::time::Duration;

use dispat_adapters::git::program;
use dispat_adapters::{StateFolder, platform};
use dispat_core::model::workspace::{Execution, Role, Workspace};
use dispat_core::ports::RemoteError;
use dispat_core::protocols::mail::Secret;
use dispat_core::runtime::refusal::PoolConfigError;
use dispat_core::services::worker::{Stopped, Worker};
use tokio::time::timeout;
use tracing::info;

use crate::arguments::WorkerArgs;
use crate::failure::{Exit, Failure, Result};
use crate::machine::{Machine, new_run_id};
use crate::pool::{open_mailbox, pool_failure, push_url, this_machine};
use crate::session::Setup;
use crate::{log, report};

const CHECK_LIMIT: Duration = Duration::from_secs(30);

pub(super) async fn run(setup: &Setup, args: &WorkerArgs) -> Result<Exit> {
    let Setup { process, config } = setup;
    let Some(settings @ Execution { name: Some(name), secret_env: Some(variable), .. }) =
        &config.run.execution
    else {
        let cause = "a worker's configuration needs execution.name and execution.secretEnv";
        let hint =
            "give it the name of its orchestrator's link, and the variable that holds their secret";
        return Err(pool_failure(cause).hint(hint));
    };
    log::show_time();
    log::set_node(Role::Worker, name.clone());
    let Some(secret) = process.environment.non_empty(variable) else {
        let cause = PoolConfigError::NoSecret(variable.clone());
        return Err(pool_failure(&cause).hint(report::refusal::pool_hint(&cause)));
    };
    let (endpoint, checkout) = match &settings.endpoint {
        Some(endpoint) => (endpoint.clone(), None),
        None => (push_url(&config.root, &config.commit.remote)?, Some(config.root.as_path())),
    };
    let state_dir = (args.state_dir.clone())
        .or_else(|| platform::worker_state_folder(&process.environment))
        .ok_or_else(|| {
            pool_failure("this user has no cache folder").hint("name a folder with --state-dir")
        })?;
    // By the first task, an upgrade may have removed this program's file.
    platform::start_watchdog().map_err(|error| Failure::new("cannot start", error))?;
    let git_version = program::version()
        .await
        .map_err(|error| pool_failure(error).hint("run the worker with git on PATH"))?;
    let folder = StateFolder::open(&state_dir, name, &endpoint, checkout).map_err(pool_failure)?;
    folder.store().set_up(process.private(), &config.commit);

    let mailbox = open_mailbox(process, &endpoint, folder.store())?;
    // An outage may pass, and the worker says so while it lasts.
    if let Ok(Ok(Err(error @ (RemoteError::Forbidden(_) | RemoteError::Unusable(_))))) =
        process.unless_interrupted(timeout(CHECK_LIMIT, mailbox.check())).await
    {
        return Err(pool_failure(format_args!("cannot use the mailbox {endpoint}: {error}")));
    }

    let machine = Machine::new(process);
    // A worker has no packages, and sends no event that would name one by its position.
    let workspace = Workspace::default();
    let events = report::events::logger(&workspace);
    let worker = Worker {
        context: machine.context(&events).for_commands(),
        settings,
        name,
        instance: &new_run_id()?,
        secret: &Secret::new(secret),
        machine: &this_machine(),
        git_version: &git_version,
        mailbox: &*mailbox,
        outputs: folder.store(),
        state_dir: &folder,
        idle_timeout: (args.idle_timeout > 0).then(|| Duration::from_secs(args.idle_timeout)),
    };
    info!(endpoint, concurrency = settings.concurrency, stateDir = %state_dir.display(), "worker started");
    let unusable = |error| pool_failure(format_args!("{}: {error}", folder.path().display()));
    let stopped = worker.serve().await.map_err(unusable)?;
    info!(reason = if stopped == Stopped::Idle { "idle" } else { "signal" }, "worker stopped");
    Ok(Exit::Success)
}
