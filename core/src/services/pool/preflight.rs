//! What a run with workers is refused for: before the lock, and again before its first script.

use futures::future::join_all;

use super::attempt::Heard;
use super::nodes::PlacementRequest;
use super::{Coordinator, Link, LinkId};
use crate::base::environment::Environment;
use crate::base::name::NodeName;
use crate::model::workspace::{Execution, Package, Role, RunOnly, WorkerLink, Workspace};
use crate::ports::within;
use crate::protocols::lock::{Bypass, Locks};
use crate::protocols::mail::{Assignment, PROTOCOL, Probed, Secret, Work};
use crate::runtime::event::{Place, PoolEvent};
use crate::runtime::refusal::{PoolConfigError, Refusal};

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

pub(super) fn secret(
    settings: &Execution,
    link: &WorkerLink,
    environment: &Environment,
) -> Result<Secret, PoolConfigError> {
    let name = link
        .secret_env
        .as_deref()
        .or(settings.secret_env.as_deref())
        .unwrap_or("execution.secretEnv");
    environment
        .non_empty(name)
        .map(Secret::new)
        .ok_or_else(|| PoolConfigError::NoSecret(name.into()))
}

/// Refuses those of `packages` that must leave a machine which has nowhere to send them.
pub(crate) fn check_without_workers<'p>(
    mut packages: impl Iterator<Item = &'p Package>,
    purpose: Purpose,
) -> Result<(), PoolConfigError> {
    let must_leave = |Package { placement, .. }: &&Package| {
        placement.build == RunOnly::Worker
            || purpose == Purpose::Release && placement.publish == RunOnly::Worker
    };
    packages
        .find(must_leave)
        .map_or(Ok(()), |package| Err(PoolConfigError::NoWorkers(package.name.clone())))
}

impl Coordinator<'_> {
    /// Asks every worker what it can do, and checks that each of `packages` has a node to build on.
    /// With no package there is nothing to ask for.
    pub(crate) async fn preflight(&self, packages: &[&Package]) -> Result<(), Refusal> {
        self.emit(Place::Run, PoolEvent::PlanFixed(self.pool.run, self.plan_digest));
        if packages.is_empty() {
            return Ok(());
        }
        if self.confirm_ownership().await.is_err() {
            return Err(self
                .locks
                .and_then(Locks::loss)
                .cloned()
                .map_or(Refusal::Interrupted, Refusal::Lock));
        }
        for (_, probed) in self.context.unless_interrupted(self.probe_all()).await? {
            probed?;
        }
        self.check_platforms(packages.iter().copied())?;
        Ok(self.note_untracked().await?)
    }

    /// Asks every worker at once. Those that answer well join the pool.
    pub(crate) async fn probe_all(&self) -> Vec<(&NodeName, Result<(), PoolConfigError>)> {
        join_all(self.links.iter().enumerate().map(async |(at, Link { name, .. })| {
            (
                name,
                self.probe(LinkId(at))
                    .await
                    .map_err(|why| PoolConfigError::Preflight(name.clone(), why)),
            )
        }))
        .await
    }

    /// Checks that each of `packages` has a node to build on.
    pub(crate) fn check_platforms<'p>(
        &self,
        packages: impl Iterator<Item = &'p Package>,
    ) -> Result<(), PoolConfigError> {
        for Package { name, placement, .. } in packages {
            let wish = PlacementRequest {
                run_only: placement.build,
                platforms: placement.platforms.clone(),
                ..PlacementRequest::default()
            };
            if !self.nodes.can_serve(&wish) {
                let wanted: Vec<_> = wish.platforms.iter().map(ToString::to_string).collect();
                return Err(PoolConfigError::NoPlatform(name.clone(), wanted.join(" or ")));
            }
        }
        Ok(())
    }

    async fn probe(&self, link: LinkId) -> Result<(), String> {
        let (name, timeouts, limits) =
            (&self.links[link.0].name, self.settings.timeouts, self.settings.transfer.limits);
        let assignment = Assignment {
            deadline_seconds: timeouts.preflight.as_secs(),
            limits,
            ..Assignment::default()
        };
        let header = self.header(name, Work::Probe, "preflight".into(), 1);
        let mut attempt = self
            .draft(Place::Run, link, &header, &assignment)
            .await
            .map_err(|error| error.to_string())?;
        attempt.send().await.map_err(|error| error.to_string())?;
        if let Some(Heard::Trouble(error)) =
            within(self.context.clock, timeouts.preflight, attempt.follow()).await
        {
            return Err(error.to_string());
        }
        let Some((_, report)) = attempt.result() else {
            return Err(format!(
                "no answer in {:?}; see that it runs this version of dispat under this name, with the \
                 same mailbox and secret",
                timeouts.preflight
            ));
        };
        match &report.report {
            None => Err(report
                .failure
                .as_ref()
                .map_or("its answer is empty", |failure| &failure.error)
                .into()),
            Some(Probed { protocol, .. }) if *protocol != PROTOCOL => Err(format!(
                "it speaks protocol {protocol}, and this node {PROTOCOL}; run one version on both"
            )),
            Some(Probed { capacity: 0, .. }) => {
                Err("it has no capacity; set its execution.concurrency".into())
            }
            Some(probed) if !probed.limits.cover(&limits) => {
                Err("its execution.transfer allows less than this run's; raise its ceilings".into())
            }
            Some(probed) => {
                self.emit(Place::Run, PoolEvent::Probed(name, probed));
                self.nodes.add(Some(link), probed.capacity, probed.machine.platform.clone());
                Ok(())
            }
        }
    }
}
