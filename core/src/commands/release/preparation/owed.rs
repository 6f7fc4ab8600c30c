//! The releases on a forge that earlier runs have left unmade.

use super::repo_state::RepoState;
use crate::base::{Environment, Version};
use crate::model::workspace::{Package, Workspace};
use crate::protocols::ledger::{OwedRelease, State};
use crate::services::forge::Target;

/// What a run does about an owed release.
pub(crate) enum Debt {
    /// It makes it there, for this version.
    Due(Target, Version),
    /// It leaves it to a later run, or to the settling of its publication.
    Later,
    /// It forgets it, since the release is no longer wanted.
    Void,
}

impl RepoState<'_> {
    /// The releases in the ledger, the oldest first.
    pub(crate) fn debts(
        &self,
        workspace: &Workspace,
        environment: &Environment,
    ) -> Vec<(OwedRelease, Debt)> {
        let Some((ledger, state)) = self.ledger.as_ref().zip(self.state.as_ref()) else {
            return Vec::new();
        };
        let entries = ledger.entries();
        let judge = |owed: &mut OwedRelease| {
            let package = workspace.packages.iter().find(|package| package.name == owed.package);
            let package = package.filter(|package| package.repository == self.id);
            // Another branch may have the package.
            let (Some(package), Ok(version)) = (package, owed.version.parse::<Version>()) else {
                return Debt::Later;
            };
            let entry = entries.iter().find(|it| owed.is_of(&it.package, &it.version));
            let is_tagged = state.has(&owed.tag);
            if !package.forge.enabled || !is_tagged && entry.is_none() {
                return Debt::Void;
            }
            // The forge would make a tag that it lacks, ahead of the push that is to bring it.
            let is_never_pushed = !workspace[self.id].commit.mode.pushes()
                && !owed.awaits_tag
                && entry.is_some_and(|entry| entry.state == State::Published);
            let is_settled = self
                .settlement
                .due
                .iter()
                .any(|due| Some(&due.entry.tag) == entry.map(|it| &it.tag));
            let is_settled = is_settled || self.settlement.is_unfinished(&owed.tag);
            owed.is_backport |= self.has_higher_release(workspace, package, &version);
            match Target::resolve(&package.forge, environment) {
                Ok(target) if !is_settled && (is_tagged || is_never_pushed) => {
                    Debt::Due(target, version)
                }
                _ => Debt::Later,
            }
        };
        let judged = ledger.owed_releases().into_iter().map(|mut owed| {
            let debt = judge(&mut owed);
            (owed, debt)
        });
        judged.collect()
    }

    /// Whether this run is to make a release that an earlier one has left unmade.
    pub(crate) fn owes_releases(&self, workspace: &Workspace, environment: &Environment) -> bool {
        self.debts(workspace, environment).iter().any(|(_, debt)| matches!(debt, Debt::Due(..)))
    }

    /// Whether the remote has a stable release of `package` above `version`.
    pub(crate) fn has_higher_release(
        &self,
        workspace: &Workspace,
        package: &Package,
        version: &Version,
    ) -> bool {
        let tags = self.state.iter().flat_map(|state| state.release_tags(workspace));
        package.tags.has_stable_above(version, tags.map(|(tag, _)| tag))
    }
}
