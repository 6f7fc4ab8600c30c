//! The nodes of a simulated pool.

use std::time::Duration;

use dispat_core::base::{Interrupt, NodeName};
use dispat_core::model::workspace::{
    Execution, FlowKey, Placement, RunOnly, Timeouts, WorkerLink, Workspace,
};
use dispat_core::ports::{Mailbox, ShellError};
use dispat_core::protocols::mail::{Machine, Secret};
use dispat_core::runtime::context::Context;
use dispat_core::services::worker::{Stopped, Worker};
use futures::future::{Either, select};

use crate::call::{Exit, Status};
use crate::mail::SECRET;
use crate::ports::Ports;
use crate::setup::{Pool, Setup};

pub(super) const SECRET_ENV: &str = "SIGNING";

/// `workspace` as it is configured for `pool`.
pub(super) fn configure(setup: &Setup, pool: Pool, mut workspace: Workspace) -> Workspace {
    let link = |pid| WorkerLink { name: setup.name(pid).into(), endpoint: None, secret_env: None };
    workspace.run.execution = Some(Execution {
        secret_env: Some(SECRET_ENV.into()),
        workers: setup.workers().map(link).collect(),
        // Long enough for the silence to end first, and short enough for few beats.
        timeouts: Timeouts { task: Duration::from_secs(140), ..Timeouts::default() },
        retries: pool.retries,
        ..Execution::default()
    });
    let keys = [
        FlowKey::Build,
        FlowKey::Publish,
        FlowKey::BeforePublish,
        FlowKey::VerifyPublish,
        FlowKey::PostPublish,
        FlowKey::OnFail,
    ];
    for package in &mut workspace.packages {
        let kept = keys.map(|key| {
            let commands = match key {
                FlowKey::Build => vec!["build dist".into()],
                _ => package.flow.commands(key).to_vec(),
            };
            (key, commands, package.flow.locks(key).to_vec())
        });
        package.flow = kept.into_iter().collect();
        let (build, publish, outputs) = (pool.build, pool.publish, vec!["dist".into()]);
        package.placement = Placement { build, publish, outputs, ..Placement::default() };
    }
    if pool.builds_first_here {
        workspace.packages[0].placement.build = RunOnly::Orchestrator;
    }
    workspace
}

/// `dispat worker`.
pub(super) async fn serve(
    context: Context<'_>,
    pool: Pool,
    name: &NodeName,
    mailbox: &dyn Mailbox,
    ports: &Ports,
) -> Exit {
    let worker = Worker {
        context: context.for_commands(),
        settings: &Execution { concurrency: pool.capacity, ..Execution::default() },
        name,
        instance: &name.as_str().into(),
        secret: &Secret::new(SECRET),
        machine: &Machine::default(),
        git_version: "",
        mailbox,
        outputs: ports,
        state_dir: ports,
        idle_timeout: None,
    };
    let served = if pool.restarts {
        Box::pin(with_restart(&worker, pool)).await
    } else {
        worker.serve().await
    };
    match served {
        Ok(_) => Exit { summary: "stopped".into(), ..Exit::default() },
        Err(error) => {
            Exit { status: Status::Failure, summary: error.to_string(), ..Exit::default() }
        }
    }
}

/// Serves until the first signal, which stands for a kill, and then as a new process until it is idle.
async fn with_restart(worker: &Worker<'_>, pool: Pool) -> Result<Stopped, ShellError> {
    let never = Interrupt::default();
    let deaf = Worker { context: Context { interrupt: &never, ..worker.context }, ..*worker };
    let _first = match select(worker.context.interrupt.raised(), Box::pin(deaf.serve())).await {
        // What is no longer polled goes on in the world, as a publish command may after a kill.
        Either::Left(((), first)) => (pool.publish == RunOnly::Worker).then_some(first),
        Either::Right((served, _)) => return served,
    };
    let (instance, idle_timeout) = (&"restarted".into(), Some(Duration::from_mins(10)));
    Worker { instance, idle_timeout, ..deaf }.serve().await
}
