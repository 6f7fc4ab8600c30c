//! Bringing a package's files in line with a plan: `autoVersion`, in a release or in a sweep.
//!
//! Packages take turns, because several may write the manifest of one workspace. Each turn reads the
//! files anew, since scripts change them too, and prepares all its edits before it stores the first.

mod batch;
mod catalogue;
mod folder;
mod manifests;
mod members;
mod paths;
mod ranges;
mod rules;
mod shared;
mod sweep;
#[cfg(test)]
mod tests;
mod writing;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::lock::{MappedMutexGuard, Mutex, MutexGuard};

pub(crate) use catalogue::{Catalogue, Source};
pub use folder::{Folder, Scan};
use members::Members;
use ranges::{RangeKey, needs_planned};
pub use sweep::{ManifestSweep, Overrides, ReplaceTotals};
pub use writing::{Linking, WriteTotals, Writing};

use crate::base::{Version, Watched, read_stated};
use crate::formats::manifest::FileError;
use crate::model::workspace::{AutoVersion, DependencyKind, PackageId, ScanDepth, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::ports::Editing;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, ManifestEvent, Moved, Place};

/// Rewrites the files of the packages of one plan.
pub(crate) struct Reconciler<'a> {
    context: Context<'a, dyn Editing>,
    workspace: &'a Workspace,
    planned: BTreeMap<PackageId, &'a Planned>,
    /// Loaded by the first turn, so that a run without one reads no manifest.
    index: Mutex<Option<Index>>,
    notes: RefCell<BTreeMap<PackageId, Notes>>,
    /// How many packages are bringing their lock files up to date.
    pub(crate) syncing: Watched<usize>,
}

/// What the root manifests of all packages said when the first turn began.
struct Index {
    catalogue: Catalogue,
    members: Members,
    /// The version that each package stated, in each ecosystem.
    stated: BTreeMap<(PackageId, &'static str), String>,
    /// What each range that has been moved since was at first.
    originals: BTreeMap<RangeKey, String>,
}

/// What a package's turns have left to remember.
#[derive(Default)]
struct Notes {
    /// Whether its lock files are behind.
    is_unsynced: bool,
    /// Whether its versions have been written.
    has_had_turn: bool,
    /// The providers whose planned version its manifests were given.
    in_manifests: BTreeSet<PackageId>,
    /// Those whose planned version a rule has written.
    in_rules: BTreeSet<PackageId>,
}

/// One package's turn.
#[derive(Clone, Copy)]
pub(crate) struct Turn<'t> {
    pub(crate) planned: &'t Planned,
    pub(crate) policy: &'t AutoVersion,
    pub(crate) place: Place<'t>,
    /// Whether a package has failed or been skipped, so that its planned version will never exist.
    pub(crate) has_fallen: &'t dyn Fn(PackageId) -> bool,
    /// Whether the providers that are not being released are left as they are.
    pub(crate) only_updated: bool,
}

impl<'a> Reconciler<'a> {
    pub(crate) fn new(
        context: Context<'a, dyn Editing>,
        workspace: &'a Workspace,
        plan: &'a Plan,
    ) -> Self {
        Self {
            context,
            workspace,
            planned: plan.packages.iter().map(|planned| (planned.id, planned)).collect(),
            index: Mutex::default(),
            notes: RefCell::default(),
            syncing: Watched::default(),
        }
    }

    /// Writes the package's version and those of its providers.
    pub(crate) async fn reconcile(&self, turn: Turn<'_>) -> Result<(), FileError> {
        self.note(turn.planned.id, |notes| notes.has_had_turn = true);
        if !turn.policy.rewrites_files() {
            self.mark_unsynced(turn.planned.id);
            return Ok(());
        }
        let mut index = self.index().await;
        if let Some(depth) = turn.policy.manifests {
            self.reconcile_manifests(&mut index, turn, depth).await?;
        }
        self.apply_rules(turn).await
    }

    pub(crate) fn has_had_turn(&self, id: PackageId) -> bool {
        self.note(id, |notes| notes.has_had_turn)
    }

    /// Lets the package have another turn, for a further version.
    pub(crate) fn forget_turn(&self, id: PackageId) {
        self.note(id, |notes| notes.has_had_turn = false);
    }

    /// Whether the package's files were given the version of a provider that has fallen since.
    pub(crate) fn is_outdated(&self, turn: Turn<'_>) -> bool {
        let notes = self.notes.borrow();
        notes.get(&turn.planned.id).is_some_and(|notes| {
            notes.in_manifests.iter().chain(&notes.in_rules).any(|id| (turn.has_fallen)(*id))
        })
    }

    /// Puts the last published version wherever [`Self::reconcile`] put that of a fallen provider.
    pub(crate) async fn retreat(&self, turn: Turn<'_>) -> Result<(), FileError> {
        let mut index = self.index().await;
        if let Some(depth) = turn.policy.manifests {
            self.retreat_manifests(&mut index, turn, depth).await?;
        }
        self.retreat_rules(turn).await
    }

    /// A fallen provider whose planned version the package's files name. The manifests are read
    /// whoever wrote them, since a script may have.
    pub(crate) async fn unpublished_provider(
        &self,
        id: PackageId,
        has_fallen: &dyn Fn(PackageId) -> bool,
    ) -> Option<PackageId> {
        let package = &self.workspace[id];
        let mut fallen: BTreeSet<_> = package.distinct_providers().collect();
        fallen.extend(&package.stated.later_providers);
        if let Some(notes) = self.notes.borrow().get(&id) {
            if let Some(provider) = notes.in_rules.iter().find(|provider| has_fallen(**provider)) {
                return Some(*provider);
            }
            fallen.extend(&notes.in_manifests);
        }
        fallen.retain(|provider| has_fallen(*provider) && self.planned[provider].is_releasing());
        if fallen.is_empty() {
            return None;
        }
        let policy = package.auto_version.as_deref();
        let depth = policy.and_then(|policy| policy.manifests).unwrap_or(ScanDepth::Root);
        let by_last_part = policy.is_some_and(|policy| policy.matches_last_part);
        let index = self.index().await;
        let sources = index.catalogue.read(self.context, self.workspace, id, depth).await;
        for need in sources.iter().flat_map(|source| &source.needs) {
            let provider = index.catalogue.provider(id, need, by_last_part);
            let Some(provider) = provider.filter(|it| fallen.contains(it)) else { continue };
            let is_needed = if need.is_filled_in() {
                need.declaration.kind != DependencyKind::Dev
                    && !self.states_release(&index, provider).await
            } else {
                needs_planned(need.syntax, &need.declaration.range, self.planned[&provider])
            };
            if is_needed {
                return Some(provider);
            }
        }
        None
    }

    /// Whether the manifests of `id` have the version of its last release.
    async fn states_release(&self, index: &Index, id: PackageId) -> bool {
        let published = self.planned[&id].published.as_ref();
        let sources = index.catalogue.read(self.context, self.workspace, id, ScanDepth::Root).await;
        let mut versions = sources.iter().filter_map(|source| source.version.as_deref());
        published.is_some() && versions.all(|text| read_stated(text).as_ref() == published)
    }

    /// Notes that something has changed which the package's lock files must follow.
    pub(crate) fn mark_unsynced(&self, id: PackageId) {
        self.note(id, |notes| notes.is_unsynced = true);
    }

    /// Whether the package's lock files are behind. The caller is to bring them up to date.
    pub(crate) fn take_unsynced(&self, id: PackageId) -> bool {
        self.note(id, |notes| std::mem::take(&mut notes.is_unsynced))
    }

    fn note<T>(&self, id: PackageId, change: impl FnOnce(&mut Notes) -> T) -> T {
        change(self.notes.borrow_mut().entry(id).or_default())
    }

    /// Waits for the turn, which lasts as long as the guard.
    async fn index(&self) -> MappedMutexGuard<'_, Option<Index>, Index> {
        let mut slot = self.index.lock().await;
        if slot.is_none() {
            *slot = Some(Box::pin(self.load_index()).await);
        }
        MutexGuard::map(slot, |slot| slot.as_mut().expect("the index was just loaded"))
    }

    async fn load_index(&self) -> Index {
        let workspace = self.workspace;
        let (catalogue, sources) = Catalogue::load(self.context, workspace, ScanDepth::Root).await;
        let mut members = Members::default();
        let mut stated = BTreeMap::new();
        let mut outer = BTreeSet::new();
        for ((id, package), sources) in workspace.packages().zip(&sources) {
            members.add(workspace, &catalogue, Some(id), sources);
            stated.extend(
                sources
                    .iter()
                    .filter_map(|it| Some(((id, it.document.ecosystem()), it.version.clone()?))),
            );
            let top = &workspace[package.repository].path;
            outer.extend(package.dir.ancestors().filter(|it| top.relative(it.as_str()).is_some()));
        }
        for dir in outer.iter().filter(|dir| !catalogue.is_package(dir.as_str())) {
            let scan = self.folder().scan(dir, ScanDepth::Root, &|_| false).await;
            members.add(workspace, &catalogue, None, &Source::all(self.folder(), scan, dir).await);
        }
        Index { catalogue, members, stated, originals: BTreeMap::new() }
    }

    /// The version that `provider` has once the run is over. There is none unless it is sure to be published.
    fn end_version(&self, provider: PackageId, has_fallen: bool) -> Option<&'a Version> {
        let planned = self.planned[&provider];
        if planned.is_releasing() && !has_fallen {
            return Some(&planned.next);
        }
        planned.published.as_ref()
    }

    /// Whether this run gives `provider` a new version, as far as is known.
    fn is_updated(&self, turn: Turn<'_>, provider: PackageId) -> bool {
        self.planned[&provider].is_releasing() && !(turn.has_fallen)(provider)
    }

    /// The version that `turn` writes for `provider`, if it writes one.
    fn version_for(&self, turn: Turn<'_>, provider: PackageId) -> Option<&'a Version> {
        let only = &turn.policy.only;
        let is_wanted = (only.is_empty() || only.contains(&self.workspace[provider].name))
            && (!turn.only_updated || self.is_updated(turn, provider));
        self.end_version(provider, (turn.has_fallen)(provider)).filter(|_| is_wanted)
    }

    /// Says what is unusual about a reference that now names `version` of `provider`.
    fn remark(
        &self,
        turn: Turn<'_>,
        provider: PackageId,
        version: &Version,
        range: Option<(&str, &str)>,
    ) {
        let moved = Moved { provider: &self.workspace[provider].name, version, range };
        if !self.is_updated(turn, provider) {
            self.emit(turn.place, ManifestEvent::CaughtUp(moved));
        } else if self.workspace[turn.planned.id].providers.iter().all(|it| it.provider != provider)
        {
            self.emit(turn.place, ManifestEvent::Unordered(moved));
        }
        let is_written = range.is_none_or(|(_, change)| ranges::names(change, version));
        if turn.planned.next.pre.is_empty() && !version.pre.is_empty() && is_written {
            self.emit(turn.place, ManifestEvent::OntoPrerelease(moved));
        }
    }

    fn folder(&self) -> Folder<'a> {
        Folder { files: self.context.shell, root: &self.workspace.root }
    }

    fn emit(&self, place: Place<'_>, event: ManifestEvent<'_>) {
        self.context.emit(place, Event::Manifest(event));
    }
}
