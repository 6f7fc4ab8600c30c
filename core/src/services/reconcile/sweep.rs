//! `dispat autoversion` and `dispat autoreplacer`, and what they share with `dispat autowriter`.
//!
//! Edits take turns anyway, so packages go one at a time, in plan order.

use std::collections::BTreeSet;

use super::{Reconciler, Turn};
use crate::formats::manifest::FileError;
use crate::model::outcome::Stage;
use crate::model::workspace::{AutoVersion, PackageId, RangePolicy, ReplaceRule, ScanDepth};
use crate::planning::plan::{Plan, Planned};

use crate::runtime::event::{Event, Failure, FailureKind, Place, SweepEvent};
use crate::runtime::script::{Exports, OnFailure, Runner, Script};
use crate::runtime::turns::{Tally, Turns};

/// One pass over the files of some packages.
#[derive(Clone, Copy)]
pub struct ManifestSweep<'a> {
    /// The packages that it visits.
    pub turns: Turns<'a>,
    /// The versions that are written.
    pub plan: &'a Plan,
    /// Whether the providers that are not being released are left as they are.
    pub only_updated: bool,
    /// Whether `syncLock` runs afterwards, in the packages that changed.
    pub syncs_locks: bool,
}

/// Flags that replace keys of `autoVersion`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Overrides {
    /// `range`
    pub range: Option<RangePolicy>,
    /// `match`, unless this is empty.
    pub matching: Vec<String>,
    /// `manifests: root` or `all`.
    pub depth: Option<ScanDepth>,
    /// `manifests: none`.
    pub drops_manifests: bool,
    /// `writeVersion`
    pub writes_version: Option<bool>,
    /// Whether `replace` is left out.
    pub drops_rules: bool,
}

/// What replacing has come to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReplaceTotals {
    /// The files that changed.
    pub files: usize,
    /// The places that changed in them.
    pub occurrences: usize,
    /// The positions of the rules of which some file holds either text.
    pub found: BTreeSet<usize>,
}

impl<'a> ManifestSweep<'a> {
    pub(super) fn reconciler(self) -> Reconciler<'a> {
        Reconciler::new(self.turns.context.for_editing(), self.turns.workspace, self.plan)
    }

    /// Does what the version stage of a release would, without its scripts.
    pub async fn auto_version(self, overrides: &Overrides) -> Tally {
        let reconciler = &self.reconciler();
        let is_asked_for = self.only_updated || *overrides != Overrides::default();
        self.each(reconciler, "autoversion", async |planned, place| {
            if !planned.is_releasing() {
                self.turns.context.emit(place, Event::Sweep(SweepEvent::NotReleasing));
                return Ok(false);
            }
            let own = self.turns.workspace[planned.id].auto_version.as_deref().cloned();
            let Some(policy) = own.or_else(|| is_asked_for.then(AutoVersion::default)) else {
                return Ok(false);
            };
            let (policy, only_updated) = (&overrides.over(policy), self.only_updated);
            let turn = Turn { planned, policy, place, has_fallen: &|_| false, only_updated };
            reconciler.reconcile(turn).await?;
            Ok(true)
        })
        .await
    }

    /// Applies `rules`, for the providers that each package's root manifests declare.
    pub async fn replace(self, rules: &[ReplaceRule]) -> (Tally, ReplaceTotals) {
        let reconciler = &self.reconciler();
        let catalogue = &reconciler.index().await.catalogue;
        let mut totals = ReplaceTotals::default();
        let visit = async |planned: &Planned, place: Place<'_>| {
            let id = planned.id;
            let sources =
                catalogue.read(reconciler.context, self.turns.workspace, id, ScanDepth::Root).await;
            let needs = sources.iter().flat_map(|source| &source.needs);
            let providers: BTreeSet<_> =
                needs.filter_map(|it| catalogue.provider(id, it, false)).collect();
            let providers = providers.into_iter().filter(|id| self.takes_up(reconciler, *id));
            let providers: Vec<_> =
                providers.filter_map(|id| Some((id, reconciler.end_version(id, false)?))).collect();
            let mut expanded = reconciler.expand(rules, planned, &providers);
            let changed = reconciler
                .replace(place, id, &mut expanded, &|it| catalogue.is_package(it))
                .await?;
            reconciler.report_idle(place, &expanded);
            totals.files += changed.len();
            totals.occurrences += changed.iter().sum::<usize>();
            totals.found.extend(expanded.iter().filter(|it| it.is_found).map(|it| it.origin));
            Ok(true)
        };
        (self.each(reconciler, "autoreplacer", visit).await, totals)
    }

    pub(super) fn takes_up(self, reconciler: &Reconciler<'_>, provider: PackageId) -> bool {
        !self.only_updated || reconciler.planned[&provider].is_releasing()
    }

    /// Gives each covered package to `visit`, which says whether there was anything to do.
    pub(super) async fn each(
        self,
        reconciler: &Reconciler<'_>,
        stage: &str,
        mut visit: impl AsyncFnMut(&Planned, Place<'_>) -> Result<bool, FileError>,
    ) -> Tally {
        let mut unsynced = Vec::new();
        let turn = async |id, place: Place<'_>| {
            let planned = reconciler.planned[&id];
            let has_run = visit(planned, place).await;
            let has_run = has_run.map_err(|fault| Failure::new(FailureKind::Manifests, &fault))?;
            unsynced.extend(reconciler.take_unsynced(id).then_some(planned));
            Ok(has_run)
        };
        let mut tally = self.turns.take(stage, turn).await;
        if self.syncs_locks {
            let failed = self.sync_locks(reconciler, &unsynced).await;
            (tally.ran, tally.failed) = (tally.ran - failed, tally.failed + failed);
        }
        tally
    }

    /// Runs `syncLock` in `packages`, and counts those where it fails.
    async fn sync_locks(self, reconciler: &Reconciler<'_>, packages: &[&Planned]) -> usize {
        let runner =
            Runner::new(self.turns.context.for_commands(), self.turns.workspace, self.plan);
        let mut failed = 0;
        for planned in packages.iter().take_while(|_| !self.turns.context.is_interrupted()) {
            let (package, stage) = (&self.turns.workspace[planned.id], Stage::SyncLock.as_str());
            let Some(policy) = &package.auto_version else { continue };
            let place = Place::Sweep { package: &package.name, stage };
            let script = Script {
                commands: &policy.sync_lock,
                stage,
                on_failure: OnFailure::Stop,
                place,
                dir: &package.dir,
                env: &package.env,
                timeout: package.timeout,
                variables: runner.package_variables(planned, &planned.updates, &Exports::default()),
                exporter: Some(package.name.as_str()),
            };
            if policy.sync_lock.is_empty() {
                continue;
            }
            let sync = Box::pin(runner.run(script, None));
            if let (_, Err(error)) = reconciler.noting_locks(planned.id, &[], sync).await {
                let event = SweepEvent::Failed(FailureKind::Script, &error.to_string());
                self.turns.context.emit(place, Event::Sweep(event));
                failed += 1;
            }
        }
        let _ = self.turns.context.catch_panic(self.turns.context.shell.await_stopped()).await;
        runner.remove_listing_file().await;
        failed
    }
}

impl Overrides {
    fn over(&self, policy: AutoVersion) -> AutoVersion {
        let matching = if self.matching.is_empty() { &policy.matching } else { &self.matching };
        AutoVersion {
            range: self.range.clone().unwrap_or(policy.range),
            matching: matching.clone(),
            manifests: self.depth.or(policy.manifests).filter(|_| !self.drops_manifests),
            writes_version: self.writes_version.unwrap_or(policy.writes_version),
            rules: if self.drops_rules { Vec::new() } else { policy.rules },
            ..policy
        }
    }
}
