//! The `execution` object.

use std::time::Duration;

use crate::base::environment::is_variable_name;
use crate::base::name::NodeName;
use crate::config::error::Result;
use crate::config::field::{Field, Table, set};
use crate::model::workspace::{
    Execution, LinkError, Role, Timeouts, Transfer, WorkerLink, check_endpoint, check_node_name,
};

const MAX_CONCURRENCY: usize = 10_000;
const MAX_RETRIES: u32 = 100;
/// A year, which can be added to any instant.
const MAX_SECONDS: u64 = 365 * 24 * 3600;

pub(crate) fn read(field: &Field<'_>) -> Result<Execution> {
    field.table(|table| {
        let mut execution = Execution {
            name: table.get("name", name),
            endpoint: table.get("endpoint", endpoint),
            secret_env: table.get("secretEnv", variable),
            ..Execution::default()
        };
        let roles = [("orchestrator", Role::Orchestrator), ("worker", Role::Worker)];
        set(&mut execution.role, table.get("role", |field| field.choice(&roles)));
        let concurrency = |field: &Field<'_>| within(field, 1, MAX_CONCURRENCY);
        set(&mut execution.concurrency, table.get("concurrency", concurrency));
        set(&mut execution.timeouts, table.table("timeouts", timeouts));
        set(&mut execution.transfer, table.table("transfer", transfer));
        set(&mut execution.retries, table.get("retries", |field| within(field, 0, MAX_RETRIES)));
        set(&mut execution.return_logs, table.boolean("returnLogs"));
        table.get("workers", |field| {
            let links = field.items(link)?;
            if execution.role == Role::Worker && !links.is_empty() {
                return Err(field.error_in(LinkError::OnWorker));
            }
            links
                .into_iter()
                .try_for_each(|link| execution.admit(link))
                .map_err(|e| field.error_in(e))
        });
        Ok(execution)
    })
}

fn link(field: &Field<'_>) -> Result<WorkerLink> {
    field.table(|table| {
        let (endpoint, secret_env) =
            (table.get("endpoint", endpoint), table.get("secretEnv", variable));
        let name = table.get("name", name).ok_or_else(|| field.error_in("name is required"))?;
        Ok(WorkerLink { name, endpoint, secret_env })
    })
}

fn name(field: &Field<'_>) -> Result<NodeName> {
    check_node_name(&field.text()?).map_err(|error| field.error_in(error))
}

fn endpoint(field: &Field<'_>) -> Result<String> {
    let text = field.text()?;
    check_endpoint(&text).map_err(|problem| field.error(problem))?;
    Ok(text)
}

/// The text is not quoted, since the likely mistake is to write the secret itself.
fn variable(field: &Field<'_>) -> Result<String> {
    Some(field.text()?).filter(|text| is_variable_name(text)).ok_or_else(|| {
        field.error("wants the name of the variable that holds the secret, without `$`")
    })
}

fn timeouts(table: &mut Table<'_>) -> Timeouts {
    let mut timeouts = Timeouts::default();
    set(&mut timeouts.preflight, seconds(table, "preflight"));
    set(&mut timeouts.task, seconds(table, "task"));
    set(&mut timeouts.cancel, seconds(table, "cancel"));
    set(&mut timeouts.silence, seconds(table, "silence"));
    timeouts
}

fn transfer(table: &mut Table<'_>) -> Transfer {
    let mut transfer = Transfer::default();
    let mut ceiling = |key| table.get(key, Field::count).filter(|count| *count > 0);
    set(&mut transfer.limits.max_files, ceiling("maxFiles"));
    set(&mut transfer.limits.max_bytes, ceiling("maxBytes").map(|bytes| bytes as u64));
    set(&mut transfer.limits.max_manifest_bytes, ceiling("maxManifestBytes"));
    set(&mut transfer.timeout, seconds(table, "timeout"));
    let histories = [("none", false), ("full", true)];
    set(&mut transfer.with_history, table.get("history", |field| field.choice(&histories)));
    transfer
}

/// 0 states nothing, and so leaves the default.
fn seconds(table: &mut Table<'_>, key: &'static str) -> Option<Duration> {
    let seconds = table.get(key, |field| within(field, 0, MAX_SECONDS));
    seconds.filter(|seconds| *seconds > 0).map(Duration::from_secs)
}

fn within<T>(field: &Field<'_>, least: T, most: T) -> Result<T>
where
    T: TryFrom<i64> + Copy + PartialOrd + std::fmt::Display,
{
    let number = T::try_from(field.integer()?).ok().filter(|n| least <= *n && *n <= most);
    number.ok_or_else(|| field.error(format_args!("must be from {least} to {most}")))
}
