//! The `execution` object. A time or a size of 0 selects its default.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::placement::OutputRoots;
use super::{non_default, set};
use crate::base::{NodeName, is_variable_name};
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::{
    Execution, LinkError, Role, WorkerLink, check_endpoint, check_node_name,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct ExecutionKeys {
    /// Whether this machine runs releases, or only serves as a worker.
    role: Role,
    /// This machine's name when it serves as a worker.
    name: Option<Spanned>,
    /// The repository or bucket where this machine, as a worker, looks for tasks.
    endpoint: Option<Spanned>,
    /// How many tasks this machine runs at once.
    #[schemars(range(min = 1, max = 10_000))]
    concurrency: Option<usize>,
    /// The variable that holds the secret for signing messages.
    secret_env: Option<Spanned>,
    /// The workers that this machine hands tasks to.
    workers: Option<Spanned<Vec<WorkerKeys>>>,
    /// How many times a task is handed out again after its worker was lost.
    #[schemars(range(max = 100))]
    retries: u32,
    /// If a task fails on a worker, send back its last lines of output.
    return_logs: Option<bool>,
    /// Paths that a worker keeps between tasks, such as `node_modules`.
    caches: Option<OutputRoots>,
    /// The most bytes that a worker keeps on its disk between runs.
    max_cache_bytes: u64,
    /// How long to wait for workers.
    timeouts: TimeoutsKeys,
    /// Limits on what is sent between machines.
    transfer: TransferKeys,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WorkerKeys {
    /// The `name` that the worker gives itself.
    name: Spanned,
    /// The repository or bucket where the worker looks for tasks.
    endpoint: Option<Spanned>,
    /// The variable that holds a signing secret for this worker alone.
    secret_env: Option<Spanned>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct TimeoutsKeys {
    /// Seconds for a worker to answer the first check that it is there.
    preflight: Seconds,
    /// Seconds for a worker to take a task, and as many again to finish it.
    task: Seconds,
    /// Seconds for a worker to confirm that a task is cancelled.
    cancel: Seconds,
    /// Seconds that a worker with a task may give no sign of life.
    silence: Seconds,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct TransferKeys {
    /// The most files and links in one set of outputs.
    max_files: usize,
    /// The largest total size of one set of outputs, in bytes.
    max_bytes: u64,
    /// The largest size of a message, including its list of files, in bytes.
    max_manifest_bytes: usize,
    /// Seconds for moving the files of one task.
    timeout: Seconds,
    /// With `full`, a worker gets the git history and its tags along with the source.
    #[schemars(extend("enum" = ["none", "full"]))]
    history: String,
}

/// At most a year, which can be added to any instant.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
struct Seconds(#[schemars(range(max = 365 * 24 * 3600))] u64);

impl Seconds {
    fn duration(self) -> Option<Duration> {
        non_default(Duration::from_secs(self.0))
    }
}

checked!(Execution, ExecutionKeys, execution);

fn execution(Spanned { value: keys, .. }: Spanned<ExecutionKeys>) -> Result<Execution> {
    let mut execution = Execution {
        role: keys.role,
        name: keys.name.map(node_name).transpose()?,
        endpoint: keys.endpoint.map(endpoint).transpose()?,
        secret_env: keys.secret_env.map(variable).transpose()?,
        retries: keys.retries,
        caches: keys.caches.into_iter().flat_map(|it| it.0).map(|it| it.value).collect(),
        ..Execution::default()
    };
    let Execution { concurrency, return_logs, max_cache_bytes, timeouts, transfer, .. } =
        &mut execution;
    set(return_logs, keys.return_logs);
    set(max_cache_bytes, non_default(keys.max_cache_bytes));
    set(concurrency, keys.concurrency);
    set(&mut timeouts.preflight, keys.timeouts.preflight.duration());
    set(&mut timeouts.task, keys.timeouts.task.duration());
    set(&mut timeouts.cancel, keys.timeouts.cancel.duration());
    set(&mut timeouts.silence, keys.timeouts.silence.duration());
    set(&mut transfer.limits.max_files, non_default(keys.transfer.max_files));
    set(&mut transfer.limits.max_bytes, non_default(keys.transfer.max_bytes));
    set(&mut transfer.limits.max_manifest_bytes, non_default(keys.transfer.max_manifest_bytes));
    set(&mut transfer.timeout, keys.transfer.timeout.duration());
    transfer.with_history = keys.transfer.history == "full";
    let Some(Spanned { value: workers, place }) = keys.workers else { return Ok(execution) };
    if execution.role == Role::Worker && !workers.is_empty() {
        return Err(place.error_in(LinkError::OnWorker));
    }
    for worker in workers {
        let link = WorkerLink {
            name: node_name(worker.name)?,
            endpoint: worker.endpoint.map(endpoint).transpose()?,
            secret_env: worker.secret_env.map(variable).transpose()?,
        };
        execution.admit(link).map_err(|error| place.error_in(error))?;
    }
    Ok(execution)
}

fn node_name(Spanned { value, place }: Spanned) -> Result<NodeName> {
    check_node_name(&value).map_err(|error| place.error_in(error))
}

fn endpoint(Spanned { value, place }: Spanned) -> Result<String> {
    check_endpoint(&value).map_err(|error| place.invalid(error))?;
    Ok(value)
}

/// The text is not quoted, since the likely mistake is to write the secret itself.
fn variable(Spanned { value, place }: Spanned) -> Result<String> {
    if !is_variable_name(&value) {
        let problem = "wants the name of the variable that holds the secret, without `$`";
        return Err(place.invalid(problem));
    }
    Ok(value)
}
