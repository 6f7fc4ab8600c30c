//! The digests by which a record names what was reviewed.

use std::collections::{BTreeMap, BTreeSet};

use super::Review;
use crate::base::{Digest, ObjectId, RepoPath};
use crate::model::proposal::RECORDS;
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::Planned;
use crate::ports::{CommittedFile, ShellError};
use crate::runtime::owners::Owners;

impl Review<'_> {
    /// The changelog of package `id` as git names it, if it keeps one.
    pub(super) async fn changelog_of(self, id: PackageId) -> Option<RepoPath> {
        let package = &self.workspace[id];
        let file = package.changelog.enabled.then(|| package.changelog_path())?;
        Some(self.context.shell.real_path(self.repository(), &file).await.unwrap_or(file))
    }

    /// The changelogs of all packages. These are the files that people may edit in a proposal.
    pub(crate) async fn changelogs(self) -> BTreeSet<RepoPath> {
        let mut files = BTreeSet::new();
        for (id, _) in self.workspace.packages() {
            files.extend(self.changelog_of(id).await);
        }
        files
    }
}

/// Names the files that `commit` has for each of `packages`: those of its folder, and those that it takes
/// the ranges of its dependencies from. Changelogs and records are left out.
pub(crate) async fn files_digests(
    review: Review<'_>,
    commit: ObjectId,
    packages: impl Iterator<Item = PackageId> + Clone,
) -> Result<BTreeMap<PackageId, Digest>, ShellError> {
    let Review { context, workspace, .. } = review;
    let owners =
        Owners::following_links(context.shell, workspace, workspace.entry_id(), packages.clone())
            .await;
    let mut heirs = BTreeMap::<_, BTreeSet<_>>::new();
    for id in packages.clone() {
        for entry in &workspace[id].stated.inherited {
            heirs.entry(&entry.file).or_default().insert(id);
        }
    }
    let (changelogs, records) = (review.changelogs().await, RepoPath::new(RECORDS));

    let mut listings: BTreeMap<_, _> = packages.map(|id| (id, String::new())).collect();
    let files = context.step(context.shell.files_at(review.repository(), commit)).await?;
    for CommittedFile { path, version } in &files {
        if changelogs.contains(path) || records.relative(path.as_str()).is_some() {
            continue;
        }
        for id in owners.of(path).iter().chain(heirs.get(path).into_iter().flatten()) {
            if let Some(listing) = listings.get_mut(id) {
                listing.extend([version, " ", path.as_str(), "\0"]);
            }
        }
    }
    Ok(listings.into_iter().map(|(id, listing)| (id, Digest::of(listing))).collect())
}

/// Names what the release of `planned` is about, without the changes that the commits of `ignored` state.
///
/// This catches what changes no file of the package, such as an empty commit with a breaking change.
pub(crate) fn changes_digest(
    workspace: &Workspace,
    planned: &Planned,
    ignored: &BTreeSet<ObjectId>,
) -> Digest {
    let notes = planned.notes.iter().filter(|note| !ignored.contains(&note.source.commit));
    let notes = notes.map(|note| format!("{} {}", note.bump.as_str(), note.description));
    let updates =
        planned.updates.iter().map(|it| format!("{} {}", workspace[it.provider].name, it.new));
    // A merge may list the same commits in another order.
    let mut lines: Vec<_> = notes.chain(updates).collect();
    lines.sort();
    Digest::of(lines.join("\0"))
}
