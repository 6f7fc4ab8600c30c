//! The nodes of a simulated pool.

use std::time::Duration;

use dispat_core::base::NodeName;
use dispat_core::model::workspace::{
    Execution, FlowKey, Placement, Timeouts, WorkerLink, Workspace,
};
use dispat_core::ports::Mailbox;
use dispat_core::protocols::mail::{Machine, Secret};
use dispat_core::runtime::context::Context;
use dispat_core::services::worker::Worker;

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
    workspace
}

/// `dispat worker`.
pub(super) async fn serve(
    context: Context<'_>,
    concurrency: usize,
    name: &NodeName,
    mailbox: &dyn Mailbox,
    ports: &Ports,
) -> Exit {
    let worker = Worker {
        context: context.for_commands(),
        settings: &Execution { concurrency, ..Execution::default() },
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
    match worker.serve().await {
        Ok(_) => Exit { summary: "stopped".into(), ..Exit::default() },
        Err(error) => {
            Exit { status: Status::Failure, summary: error.to_string(), ..Exit::default() }
        }
    }
}
