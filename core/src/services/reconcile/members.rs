//! The manifests that have to move when a package gets another version.
//!
//! A package manager resolves a workspace as a whole. Once a member has a version that some range on
//! it does not admit, the tool fails, or takes an old release from the registry in silence. So such
//! ranges move together with the version, whichever package they belong to.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::Batch;
use super::catalogue::Need;
use super::ranges::{is_selected, last_stable};
use super::{Catalogue, Index, Reconciler, Source, paths};
use crate::formats::manifest::{Declaration, Effect, FileError};
use crate::formats::range::{Reference, Syntax};
use crate::model::workspace::{PackageId, ScanDepth, Versioning, Workspace};
use crate::planning::plan::Planned;

#[derive(Default)]
pub(super) struct Members {
    /// By the path of a workspace's manifest, the packages that inherit its version.
    heirs: BTreeMap<String, Vec<PackageId>>,
    /// By package, the ranges that resolve to its folder.
    requirers: BTreeMap<PackageId, Vec<Requirer>>,
    /// The manifests that this run has written.
    pub(super) rewritten: BTreeSet<String>,
}

#[derive(Clone)]
struct Requirer {
    /// The manifest at the top of a workspace may belong to no package.
    consumer: Option<PackageId>,
    need: Need,
}

impl Members {
    /// Takes up the `sources` of `consumer`.
    pub(super) fn add(
        &mut self,
        workspace: &Workspace,
        catalogue: &Catalogue,
        consumer: Option<PackageId>,
        sources: &[Source],
    ) {
        for source in sources {
            if let Some((id, home)) = consumer.zip(source.home.as_ref())
                && source.document.manifest().inherits_version
            {
                self.heirs.entry(home.clone()).or_default().push(id);
            }
            for need in source.needs.iter().chain(&source.managed) {
                let Some(provider) = catalogue.meant_by(need, false) else { continue };
                if consumer != Some(provider)
                    && takes_folder(workspace, consumer, source, need, provider)
                {
                    let requirer = Requirer { consumer, need: need.clone() };
                    self.requirers.entry(provider).or_default().push(requirer);
                }
            }
        }
    }

    /// The packages that inherit the same version as `id`.
    pub(super) fn fellow_heirs(&self, id: PackageId) -> impl Iterator<Item = &PackageId> {
        self.heirs.values().filter(move |heirs| heirs.contains(&id)).flatten()
    }

    pub(super) fn heirs_of(&self, home: &str) -> &[PackageId] {
        self.heirs.get(home).map_or(&[], Vec::as_slice)
    }
}

/// Whether `need` may resolve to the folder of `provider`. One that a lock file pins to the registry's
/// copy could not be locked to a version that is not published yet.
fn takes_folder(
    workspace: &Workspace,
    consumer: Option<PackageId>,
    source: &Source,
    need: &Need,
    provider: PackageId,
) -> bool {
    let theirs = &workspace[provider];
    if consumer.is_some_and(|id| workspace[id].repository != theirs.repository) {
        return false;
    }
    let policy = workspace[consumer.unwrap_or(provider)].auto_version.as_ref();
    let is_above = paths::between(source.document.folder(), theirs.dir.as_str()).split('/').next()
        != Some("..");
    let needs_link = need.syntax == Syntax::Cargo
        || source.has_lock && !is_above
        || policy.is_some_and(|policy| policy.needs_link);
    !needs_link || source.links(&need.declaration.name)
}

impl Reconciler<'_> {
    /// Moves the ranges that the version of `planned` has left behind. It has been written for `source`.
    pub(super) async fn follow(
        &self,
        batch: &mut Batch<'_>,
        index: &mut Index,
        planned: &Planned,
        source: &Source,
    ) -> Result<(), FileError> {
        let home = source.home.as_deref().filter(|_| source.document.manifest().inherits_version);
        let heirs = home.map(|home| index.members.heirs_of(home)).filter(|it| !it.is_empty());
        let moved = heirs.unwrap_or(&[planned.id]).to_vec();
        for id in moved {
            for requirer in index.members.requirers.get(&id).cloned().unwrap_or_default() {
                if requirer.need.ecosystem == source.document.ecosystem() {
                    self.follow_in(batch, index, requirer, (self.planned[&id], planned)).await?;
                }
            }
        }
        if source.document.syntax() == Syntax::Cargo {
            self.follow_inner_crates(batch, index, planned, source).await?;
        }
        Ok(())
    }

    /// Moves one range on `provider`, which now has the version of `planned`.
    async fn follow_in(
        &self,
        batch: &mut Batch<'_>,
        index: &mut Index,
        Requirer { consumer, mut need }: Requirer,
        (provider, planned): (&Planned, &Planned),
    ) -> Result<(), FileError> {
        let version = &planned.next;
        let draft = batch.draft(&need.file).await?;
        let is_it = |it: &&Declaration| {
            let mut now = need.clone();
            now.declaration.range.clone_from(&it.range);
            now.is_at(it) && index.original(&now) == need.declaration.range
        };
        let Some(entry) = draft.document.manifest().entries.iter().find(is_it) else {
            return Ok(());
        };
        let original = std::mem::replace(&mut need.declaration.range, entry.range.clone());
        let (Reference::Versions(old), Reference::Versions(now)) =
            (need.syntax.read(&original), need.reference())
        else {
            return Ok(());
        };
        if now.admits(version) {
            return Ok(());
        }
        if !need.is_bound() {
            let package = consumer.map(|id| &self.workspace[id]);
            let name = &self.workspace[provider.id].name;
            let is_allowed = package.is_none_or(|package| {
                package.auto_version.as_ref().is_some_and(|policy| {
                    policy.manifests.is_some()
                        && (policy.only.is_empty() || policy.only.contains(name))
                        && is_selected(policy, need.declaration.kind, &original)
                })
            });
            // A package that users install stays on the stable release, which is in the registry.
            let is_public = package
                .is_some_and(|it| !it.stated.is_private && it.versioning != Versioning::None);
            let stays_stable = is_public
                && !version.pre.is_empty()
                && last_stable(provider).is_some_and(|it| old.admits(it));
            if !is_allowed || stays_stable || !index.means(&old, &need, provider) {
                return Ok(());
            }
        }
        let range = old.moved_to(version);
        if draft.document.set_ranges(&range, |entry| need.is_at(entry))? == Effect::Applied {
            draft.ranges += 1;
            index.note_moved(&need, &range);
            if let Some(id) = consumer {
                self.mark_unsynced(id);
                self.note(id, |notes| {
                    notes.in_manifests.extend(planned.is_releasing().then_some(provider.id))
                });
            }
        }
        Ok(())
    }

    /// A package may hold further crates of its workspace, which require it and one another by path.
    async fn follow_inner_crates(
        &self,
        batch: &mut Batch<'_>,
        index: &Index,
        planned: &Planned,
        source: &Source,
    ) -> Result<(), FileError> {
        let mut inner =
            index.catalogue.read(self.context, self.workspace, planned.id, ScanDepth::All).await;
        inner.retain(|it| it.home.is_some() && it.home == source.home);
        let inherits = |it: &Source| it.document.manifest().inherits_version;
        let moved = inner.iter().filter(|it| it.is_root || inherits(source) && inherits(it));
        let folders: BTreeSet<_> = moved.map(|it| it.document.folder()).collect();
        for need in inner.iter().flat_map(|it| &it.needs) {
            if let Reference::Versions(range) = need.reference()
                && need.target.as_deref().is_some_and(|target| folders.contains(target))
                && !range.admits(&planned.next)
            {
                let draft = batch.draft(&need.file).await?;
                let effect = draft
                    .document
                    .set_ranges(&range.moved_to(&planned.next), |it| need.is_at(it))?;
                draft.ranges += usize::from(effect == Effect::Applied);
            }
        }
        Ok(())
    }

    /// One field cannot hold two versions, and the loser would be published under the wrong one.
    pub(super) fn check_heirs(
        &self,
        members: &Members,
        planned: &Planned,
        home: &str,
    ) -> Result<(), FileError> {
        let heirs = members.heirs_of(home).iter().map(|id| self.planned[id]);
        let other = heirs.filter(|it| it.is_releasing()).find(|it| it.next != planned.next);
        let Some(other) = other else { return Ok(()) };
        let [one, other] =
            [planned, other].map(|it| format!("{} {}", self.workspace[it.id].name, it.next));
        Err(FileError::new(format_args!(
            "{one} and {other} both inherit this version; give them `versioning: fixed`, or versions of their own"
        ))
        .of(home))
    }
}
