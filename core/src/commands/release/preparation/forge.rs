//! What the forges are asked before anything is published: whether each token sees its repository and
//! may make releases there, and whether the branch takes the release commit.

use std::collections::BTreeSet;

use super::Intent;
use super::preflight::writes_in;
use super::repo_state::RepoState;
use crate::base::BranchName;
use crate::commands::release::{RefusalAt, Release};
use crate::model::outcome::ForgeError;
use crate::model::workspace::{Package, RepositoryId};
use crate::planning::plan::Plan;
use crate::runtime::event::{Event, ForgeEvent, Place};
use crate::runtime::refusal::Refusal;
use crate::services::forge::{Checks, Demand, PushAnswer, Target, targets_of};

/// What is known of the push of a release commit.
pub(crate) enum PushOutlook {
    /// No forge was asked.
    Unasked,
    Clear,
    /// The forge could not tell, for this reason.
    Unknown(String),
    /// It would refuse the token, for this reason. Git is not known to push with that token.
    Doubtful(String),
    Refused(Refusal),
}

impl Release<'_> {
    pub(super) async fn check_forges(
        self,
        repos: &[RepoState<'_>],
        plan: &Plan,
        intent: Intent,
    ) -> Result<(), RefusalAt> {
        let Self { context, workspace, .. } = self;
        let emit = |event| context.emit(Place::Run, Event::Forge(event));
        let emit_warning = |error: &ForgeError| {
            context.emit(Place::Run, Event::Forge(ForgeEvent::ReadOnly(error)));
        };
        // A rehearsal often runs for a pull request, whose token may only read.
        let refuse = |refusal: Refusal, id| match intent {
            Intent::Release => Err(RefusalAt(refusal, id)),
            Intent::Propose | Intent::Rehearse => {
                context.emit(Place::Run, Event::WouldRefuse(&refusal));
                Ok(())
            }
        };
        let targets = targets_of(workspace, context.environment);
        for (target, packages) in &targets {
            if let Err(why) = target
                && why.is_mistake()
                && (packages.iter().any(|package| !package.forge.is_unstated())
                    || self.demand_of(plan, packages) == Demand::Stated)
            {
                return Err(Refusal::ForgeSettings(why.clone()).into());
            }
        }
        for (target, packages) in &targets {
            let target = match target {
                Ok(target) => target,
                Err(why) => {
                    emit(ForgeEvent::Disabled(why));
                    continue;
                }
            };
            let checks = Checks { context: context.for_http(), target };
            let demand = self.demand_of(plan, packages);
            // Every job on GitLab has a token, which is no reason to ask anything.
            if target.is_job_token() && demand == Demand::None {
                continue;
            }
            if let Err(error) = checks.verify().await {
                if demand == Demand::Stated {
                    return Err(error.into());
                } else if !target.is_ambient() {
                    refuse(error.into(), None)?;
                } else {
                    emit_warning(&error);
                }
                continue;
            }
            if demand != Demand::None
                && let Err(error) = checks.may_write().await
            {
                if demand == Demand::Stated {
                    refuse(Refusal::ForgeReadOnly(error), None)?;
                } else {
                    emit_warning(&error);
                }
            }
        }
        for repo in repos.iter().filter(|repo| writes_in(workspace, plan, repos, repo.id)) {
            let repository = &workspace[repo.id];
            let Some(target) = repository.commit.target(repo.head.branch.as_ref()) else {
                continue;
            };
            match self.push_outlook(repo.id, target).await {
                PushOutlook::Refused(refusal) => refuse(refusal, Some(repo.id))?,
                PushOutlook::Doubtful(why) => {
                    let event = ForgeEvent::PushInDoubt(target, &why);
                    context.emit(Place::Repository(repository), Event::Forge(event));
                }
                PushOutlook::Unasked | PushOutlook::Clear | PushOutlook::Unknown(_) => {}
            }
        }
        Ok(())
    }

    /// The surest demand for a release among those of `packages` that `plan` releases.
    fn demand_of(self, plan: &Plan, packages: &[&Package]) -> Demand {
        let names: BTreeSet<_> = packages.iter().map(|package| &package.name).collect();
        let demands = plan.releasing().filter_map(|planned| {
            let package = &self.workspace[planned.id];
            let is_admitted = package.forge.format.channels.admits(&planned.channel);
            (is_admitted && names.contains(&package.name)).then(|| Demand::of(package))
        });
        demands.max().unwrap_or(Demand::None)
    }

    /// Asks the forge of repository `id` whether `branch` takes a push.
    pub(crate) async fn push_outlook(self, id: RepositoryId, branch: &BranchName) -> PushOutlook {
        let (context, repository) = (self.context, &self.workspace[id]);
        let Some(target) = &self.host_of(id).await else { return PushOutlook::Unasked };
        let checks = Checks { context: context.for_http(), target };
        match checks.takes_push(branch).await {
            PushAnswer::Yes => PushOutlook::Clear,
            PushAnswer::Unknown(why) => PushOutlook::Unknown(why),
            PushAnswer::No(why) => {
                // The answer is about the token. A deploy key or another user may well be exempt.
                let is_same = context.step(context.shell.pushes_with(repository, target.token()));
                if is_same.await == Ok(true) {
                    PushOutlook::Refused(Refusal::ProtectedBranch(branch.clone(), why))
                } else {
                    PushOutlook::Doubtful(why)
                }
            }
        }
    }

    /// The target that is repository `id` itself, if it is to be asked. Releases may go to another.
    async fn host_of(self, id: RepositoryId) -> Option<Target> {
        let Self { context, workspace, .. } = self;
        let repository = &workspace[id];
        if !repository.forge.checks_push {
            return None;
        }
        let mut all = Vec::new();
        let mut own = Vec::new();
        for (target, packages) in targets_of(workspace, context.environment) {
            let target = match target {
                Ok(target) => target,
                Err(why) if why.is_mistake() => return None,
                Err(_) => continue,
            };
            if packages.iter().any(|package| package.repository == id) {
                own.push(target.clone());
            }
            all.push(target);
        }
        let of_root = Target::of_repository(workspace, id, context.environment).ok();
        own.extend(of_root.filter(|target| {
            repository.forge.enabled && all.iter().all(|it| target.check_apart_from(it).is_ok())
        }));
        if own.is_empty() {
            return None;
        }
        let identity = context.step(context.shell.remote_identity(repository)).await.ok()?;
        own.into_iter().find(|target| target.is_named_by(&identity))
    }
}
