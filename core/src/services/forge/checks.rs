//! What a forge is asked before anything is published. No question changes anything.

use super::api::{ForgeApi, PushAnswer};
use super::forges::with_api;
use super::target::Target;
use crate::base::{BranchName, Environment};
use crate::model::outcome::{ForgeError, ForgeUnconfigured};
use crate::model::workspace::{Package, Workspace};
use crate::ports::Http;
use crate::runtime::context::Context;
use crate::runtime::event::Place;
use crate::runtime::script::FORGE_DIRECTIVE;

/// The questions to one repository.
#[derive(Clone, Copy)]
pub(crate) struct Checks<'a> {
    pub(crate) context: Context<'a, dyn Http>,
    pub(crate) target: &'a Target,
}

impl Checks<'_> {
    /// Succeeds if the token sees the repository.
    pub(crate) async fn verify(self) -> Result<(), ForgeError> {
        Ok(self.ask(async |api| api.verify().await).await?)
    }

    /// Fails only if the forge has said that the token may not make releases.
    pub(crate) async fn may_write(self) -> Result<(), ForgeError> {
        let refusal = self.ask(async |api| api.refusal_to_write().await).await;
        refusal.map_or(Ok(()), |failed| Err(failed.error))
    }

    /// Whether the owner of the token may push a new commit to `branch`.
    pub(crate) async fn takes_push(self, branch: &BranchName) -> PushAnswer {
        let answer = self.ask(async |api| api.takes_push(branch).await).await;
        answer.unwrap_or_else(|failed| PushAnswer::Unknown(failed.error.0))
    }

    async fn ask<T>(self, question: impl AsyncFnOnce(&dyn ForgeApi) -> T) -> T {
        with_api(self.context, Place::Run, self.target, question).await
    }
}

/// How sure it is, before its scripts have run, that a package will ask for a release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    /// It has no script that could.
    None,
    /// Only a program that one of its scripts calls could.
    Possible,
    /// Its settings or the text of its scripts say so.
    Stated,
}

impl Demand {
    pub(crate) fn of(package: &Package) -> Self {
        let commands = || package.flow.all_commands();
        if !package.forge.enabled {
            Self::None
        } else if package.forge.all_packages || commands().any(|it| it.contains(FORGE_DIRECTIVE)) {
            Self::Stated
        } else if commands().next().is_some() {
            Self::Possible
        } else {
            Self::None
        }
    }
}

/// Each distinct target that a package would be released in, or why it has none, with those packages.
/// A target that would take a token to a second server is none.
pub(crate) fn targets_of<'w>(
    workspace: &'w Workspace,
    environment: &Environment,
) -> Vec<(Result<Target, ForgeUnconfigured>, Vec<&'w Package>)> {
    let mut all: Vec<(Result<Target, _>, Vec<_>)> = Vec::new();
    for package in workspace.packages.iter().filter(|package| package.forge.enabled) {
        let target = Target::resolve(&package.forge, environment);
        match all.iter_mut().find(|(known, _)| *known == target) {
            Some((_, packages)) => packages.push(package),
            None => all.push((target, vec![package])),
        }
    }
    // Nothing says which of the two servers the token is for, so it goes to neither.
    let targets: Vec<_> = all.iter().filter_map(|(target, _)| target.clone().ok()).collect();
    for (target, _) in &mut all {
        if let Ok(own) = target
            && let Err(why) = targets.iter().try_for_each(|other| own.check_apart_from(other))
        {
            *target = Err(why);
        }
    }
    all
}
