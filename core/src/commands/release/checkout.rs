//! The work on a checkout that several packages share: their lock file, and their installed
//! dependencies.
//!
//! A lock file names every member of its workspace. So under a preset all versions are written first,
//! the lock file is refreshed once, and only then is anything built. Before the release commit, the
//! versions that were not published are taken back, and the lock file is refreshed again.
//!
//! Where each package gets a commit of its own, the members of a workspace take these steps one
//! after the other.

use std::collections::{BTreeMap, BTreeSet};

use super::context::ReleaseContext;
use super::policy::RecordPolicy;
use super::progress::Progress;
use super::scripts::{Purpose, RunScripts};
use crate::base::RepoPath;
use crate::model::outcome::Stage;
use crate::model::workspace::{AutoVersion, PackageId, RepositoryId};
use crate::planning::plan::Planned;
use crate::runtime::event::{Failure, FailureKind, Place};
use crate::services::reconcile::{Reconciler, Turn};

/// What scripts see as `DISPAT_STAGE` while dependencies are installed.
const SETUP: &str = "setup";

#[derive(Clone, Copy)]
pub(super) struct SharedCheckout<'a, 'l> {
    pub(super) release: ReleaseContext<'a, 'l>,
    pub(super) progress: &'a Progress<'a>,
    pub(super) scripts: &'a RunScripts<'a, 'l>,
    pub(super) reconciler: &'a Reconciler<'a>,
}

/// What packages have in common if one run of a script serves them all.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope<'a> {
    Workspace(&'a RepoPath, &'a [String]),
    Package(PackageId),
}

impl<'a> SharedCheckout<'a, '_> {
    /// Gets the workspaces of those of the `built` packages that have a preset ready for their builds.
    /// A package that something fails for fails in its first task.
    pub(super) async fn prepare(self, built: &[&'a Planned]) {
        let workspace = self.release.workspace;
        let built: Vec<_> =
            built.iter().copied().filter(|it| workspace[it.id].preset.is_some()).collect();
        if built.is_empty() {
            return;
        }
        self.withdraw_leftovers().await;
        let is_early =
            |turn: &Turn<'_>| turn.planned.is_releasing() && !turn.policy.is_written_last;
        let has_fallen = |id| self.progress[id].has_failed_setup();
        for turn in built.iter().filter_map(|it| self.turn(it, &has_fallen)).filter(is_early) {
            // A run that was killed may have written the version, and not got to the lock file.
            self.reconciler.mark_unsynced(turn.planned.id);
            if let Err(fault) = Box::pin(self.reconciler.reconcile(turn)).await {
                self.progress[turn.planned.id]
                    .fail_setup(Failure::new(FailureKind::Manifests, &fault));
            }
        }
        let presets =
            self.release.plan.packages.iter().filter(|it| workspace[it.id].preset.is_some());
        let unsynced = presets.filter(|it| self.reconciler.take_unsynced(it.id));
        let unsynced: Vec<_> = unsynced.collect();
        let releasing: Vec<_> = built.iter().copied().filter(|it| it.is_releasing()).collect();
        for (members, failure) in self.sync_locks(unsynced, &releasing, Purpose::Builds).await {
            // The lock file of packages that are not released has to follow those that are.
            let concerned =
                if members.iter().any(|it| it.is_releasing()) { &members } else { &releasing };
            for package in concerned {
                self.progress[package.id].fail_setup(failure.clone());
            }
        }
        self.set_up(&built).await;
    }

    /// Takes back what an earlier run has written for packages that this one leaves out. It would
    /// get into the lock file.
    async fn withdraw_leftovers(self) {
        let ReleaseContext { workspace, plan, .. } = self.release;
        let left_out = plan.packages.iter().filter(|it| it.is_due() && !it.is_releasing());
        let ids: BTreeSet<_> =
            left_out.map(|it| it.id).filter(|id| workspace[*id].preset.is_some()).collect();
        for repository in ids.iter().map(|id| workspace[*id].repository).collect::<BTreeSet<_>>() {
            // A file that cannot be read or written fails the turn that comes next.
            let _ = Box::pin(self.reconciler.withdraw(&ids, &workspace[repository], &[])).await;
        }
    }

    /// Runs each step of the setup of `built` once for its workspace.
    async fn set_up(self, built: &[&'a Planned]) {
        let workspace = self.release.workspace;
        let mut steps: Vec<(Scope<'_>, Vec<&Planned>)> = Vec::new();
        for planned in built {
            let Some(preset) = &workspace[planned.id].preset else { continue };
            for scope in
                preset.setup.iter().map(|commands| Scope::Workspace(&preset.home, commands))
            {
                match steps.iter_mut().find(|(known, _)| *known == scope) {
                    Some((_, members)) => members.push(planned),
                    None => steps.push((scope, vec![planned])),
                }
            }
        }
        for (scope, mut members) in steps {
            members.retain(|it| !self.progress[it.id].has_failed_setup());
            if let (Scope::Workspace(_, commands), Some(first)) = (scope, members.first())
                && let Err(failure) =
                    self.scripts.of_package(first, SETUP, commands, &[], Purpose::Builds).await
            {
                for package in &members {
                    self.progress[package.id].fail_setup(failure.clone());
                }
            }
        }
    }

    /// Writes the files of `versions`, which are published and have not had them written: those of an
    /// earlier run, and those that are written last.
    pub(super) async fn write_published(self, versions: &[&Planned]) -> Result<(), Failure> {
        let has_fallen = |id| !self.progress[id].is_published();
        let mut has_written = false;
        for turn in versions.iter().filter_map(|it| self.turn(it, &has_fallen)) {
            let written = Box::pin(self.reconciler.reconcile(turn)).await;
            self.reconciler.forget_turn(turn.planned.id);
            written.map_err(|fault| Failure::new(FailureKind::Manifests, &fault))?;
            has_written = true;
            if self.release.workspace[turn.planned.id].preset.is_some() {
                self.reconciler.mark_unsynced(turn.planned.id);
            }
        }
        let all = self.release.plan.packages.iter().filter(|_| has_written);
        let unsynced = all.filter(|it| self.reconciler.take_unsynced(it.id));
        let as_published = |it: &Planned| {
            versions
                .iter()
                .find(|own| own.id == it.id)
                .map_or_else(|| it.as_it_stands(), |own| (*own).clone())
        };
        let unsynced: Vec<_> = unsynced.map(as_published).collect();
        first_failure(self.sync_locks(unsynced.iter().collect(), versions, Purpose::Records).await)
    }

    /// Takes the versions that were not published out of the manifests and lock files of `repository`.
    pub(super) async fn withdraw(
        self,
        repository: RepositoryId,
        published: &[&Planned],
    ) -> Result<(), Failure> {
        let ReleaseContext { workspace, plan, .. } = self.release;
        let is_unpublished = |it: &&Planned| {
            let progress = &self.progress[it.id];
            let has_ended =
                self.release.policy == RecordPolicy::AtEnd || progress.status().is_some();
            workspace[it.id].repository == repository
                && has_ended
                && !progress.is_published()
                && self.reconciler.has_had_turn(it.id)
        };
        let mut unpublished: Vec<_> = plan.releasing().filter(is_unpublished).collect();
        if unpublished.iter().any(|it| workspace[it.id].preset.is_none()) {
            // What a package has written only for itself waits in the work tree for its release.
            let sharing =
                Box::pin(self.reconciler.sharing_locks(&workspace[repository], published)).await;
            unpublished.retain(|it| {
                workspace[it.id].preset.is_some() || sharing.contains(&workspace[it.id].name)
            });
        }
        if unpublished.is_empty() {
            return Ok(());
        }
        let has_fallen = |id| !self.progress[id].is_published();
        let turns: Vec<_> = published.iter().filter_map(|it| self.turn(it, &has_fallen)).collect();
        let ids: BTreeSet<_> = unpublished.iter().map(|it| it.id).collect();
        for id in &ids {
            self.reconciler.forget_turn(*id);
        }
        let withdrawn =
            Box::pin(self.reconciler.withdraw(&ids, &workspace[repository], &turns)).await;
        withdrawn.map_err(|fault| Failure::new(FailureKind::Manifests, &fault))?;
        // With nothing to commit, the release lock need not wait for a package manager.
        if published.is_empty() && self.release.context.is_interrupted() {
            let restored =
                Box::pin(self.reconciler.restore_locks(&ids, &workspace[repository])).await;
            return restored.map_err(|fault| Failure::new(FailureKind::Manifests, &fault));
        }
        // Where the refresh has failed before, it has left the lock file as it was.
        let refreshed =
            unpublished.into_iter().filter(|it| !self.progress[it.id].has_failed_setup());
        let refreshed: Vec<_> = refreshed.map(Planned::as_it_stands).collect();
        first_failure(
            self.sync_locks(refreshed.iter().collect(), published, Purpose::Records).await,
        )
    }

    /// Refreshes the lock files of `packages` for the release commit of `owners`, and gives those that
    /// this has failed for.
    async fn sync_locks<'p>(
        self,
        packages: Vec<&'p Planned>,
        owners: &[&Planned],
        purpose: Purpose,
    ) -> Vec<(Vec<&'p Planned>, Failure)> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for planned in packages {
            let Some(policy) = self.policy(planned).filter(|it| !it.sync_lock.is_empty()) else {
                continue;
            };
            let scope = match &self.release.workspace[planned.id].preset {
                Some(preset) if preset.shares_lock => {
                    Scope::Workspace(&preset.home, &policy.sync_lock)
                }
                _ => Scope::Package(planned.id),
            };
            groups.entry(scope).or_default().push((planned, policy));
        }
        let owners: Vec<_> = owners.iter().map(|it| it.id).collect();
        let mut failures = Vec::new();
        for members in groups.into_values() {
            let (first, AutoVersion { sync_lock, sync_guards, .. }) = members[0];
            let sync = self.scripts.of_package(
                first,
                Stage::SyncLock.as_str(),
                sync_lock,
                sync_guards,
                purpose,
            );
            if let Err(failure) =
                Box::pin(self.reconciler.noting_locks(first.id, &owners, sync)).await
            {
                failures.push((members.into_iter().map(|(planned, _)| planned).collect(), failure));
            }
        }
        failures
    }

    fn policy(self, planned: &Planned) -> Option<&'a AutoVersion> {
        self.release.workspace[planned.id].auto_version.as_deref()
    }

    fn turn<'t>(
        self,
        planned: &'t Planned,
        has_fallen: &'t dyn Fn(PackageId) -> bool,
    ) -> Option<Turn<'t>>
    where
        'a: 't,
    {
        let package = &self.release.workspace[planned.id].name;
        let place = Place::Task { package, stage: Stage::Version, version: &planned.next };
        Some(Turn {
            planned,
            policy: self.policy(planned)?,
            place,
            has_fallen,
            only_updated: false,
        })
    }
}

fn first_failure(failures: Vec<(Vec<&Planned>, Failure)>) -> Result<(), Failure> {
    failures.into_iter().next().map_or(Ok(()), |(_, failure)| Err(failure))
}
