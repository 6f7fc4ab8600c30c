//! What a run is refused for because of its pool: before the lock, and again before its first script.

use std::time::Duration;

use super::attempt::{Attempt, Wait};
use super::workers::secret;
use crate::base::Environment;
use crate::model::workspace::{Limits, Package, Role, RunOnly, Workspace};
use crate::ports::{Clock, within};
use crate::protocols::lock::Bypass;
use crate::protocols::mail::{Capabilities, PROTOCOL, Report};
use crate::runtime::refusal::PoolConfigError;

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To release.
    Release,
    /// To run a script in many packages.
    Sweep,
}

/// Whether this node may start a run as it is configured. It needs no plan and no mailbox.
pub fn check(
    workspace: &Workspace,
    environment: &Environment,
    purpose: Purpose,
) -> Result<(), PoolConfigError> {
    let Some(settings) = &workspace.run.execution else { return Ok(()) };
    if settings.role == Role::Worker && purpose == Purpose::Release {
        return Err(PoolConfigError::Worker);
    }
    for link in &settings.workers {
        for repository in &workspace.repositories {
            if let Some(bypass) = Bypass::in_force(repository, environment).first() {
                return Err(PoolConfigError::Bypass(bypass.setting()));
            }
            if purpose == Purpose::Release && !repository.commit.verify {
                return Err(PoolConfigError::Unverified);
            }
        }
        secret(settings, link, environment)?;
    }
    Ok(())
}

/// Refuses those of `packages` that must leave a machine which has nowhere to send them.
pub(crate) fn check_without_workers<'p>(
    packages: impl Iterator<Item = &'p Package>,
    purpose: Purpose,
) -> Result<(), PoolConfigError> {
    for Package { name, placement, .. } in packages {
        let publishes_on_worker =
            purpose == Purpose::Release && placement.publish == RunOnly::Worker;
        if placement.build == RunOnly::Worker || publishes_on_worker {
            return Err(PoolConfigError::NoWorkers(name.clone()));
        }
    }
    Ok(())
}

/// Sends a probe, and waits for its answer for `limit` at most.
pub(super) async fn ask<'r>(
    probe: &'r mut Attempt<'_, '_>,
    clock: &dyn Clock,
    limit: Duration,
) -> Result<&'r Report, String> {
    probe.send().await.map_err(|error| error.to_string())?;
    if let Some(Wait::Broken(error)) = within(clock, limit, probe.wait()).await {
        return Err(error.to_string());
    }
    probe.result().map(|(_, report)| report).ok_or_else(|| {
        format!(
            "no answer in {limit:?}; see that it runs this version of dispat under this name, with \
             the same mailbox and secret"
        )
    })
}

/// What a worker can do, if its `answer` to a probe suits a run with these `limits`.
pub(super) fn accept<'r>(answer: &'r Report, limits: &Limits) -> Result<&'r Capabilities, String> {
    match &answer.report {
        None => Err(answer.failure.as_ref().map_or("its answer is empty", |it| &it.error).into()),
        Some(Capabilities { protocol, .. }) if *protocol != PROTOCOL => Err(format!(
            "it speaks protocol {protocol}, and this node {PROTOCOL}; run one version on both"
        )),
        Some(Capabilities { capacity: 0, .. }) => {
            Err("it has no capacity; set its execution.concurrency".into())
        }
        Some(capabilities) if !capabilities.limits.cover(limits) => {
            Err("its execution.transfer allows less than this run's; raise its ceilings".into())
        }
        Some(capabilities) => Ok(capabilities),
    }
}
