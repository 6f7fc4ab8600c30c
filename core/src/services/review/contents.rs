//! The digests by which a record names what was reviewed.

use std::collections::{BTreeMap, BTreeSet};

use super::Review;
use crate::base::{Digest, ObjectId, RepoPath};
use crate::model::proposal::{MAX_RECORD_BYTES, Proposed, RECORDS};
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

    /// `files` without changelogs and records.
    pub(super) async fn sources_among(self, mut files: BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
        let changelogs = self.changelogs().await;
        files.retain(|file| !changelogs.contains(file) && !is_record(file));
        files
    }

    /// Names which files a proposal has `changed`, whatever they hold. A squash or a rebase keeps that.
    pub(crate) async fn paths_digest(self, changed: BTreeSet<RepoPath>) -> Digest {
        let sources = self.sources_among(changed).await;
        Digest::of(sources.iter().map(RepoPath::as_str).collect::<Vec<_>>().join("\0"))
    }

    /// Whether `commit`, which has `changed` these files, brings a record and no other file than the
    /// proposal of that record had.
    pub(super) async fn is_as_proposed(
        self,
        commit: ObjectId,
        changed: &BTreeSet<RepoPath>,
    ) -> Result<bool, ShellError> {
        let paths: Vec<_> = changed.iter().filter(|file| is_record(file)).cloned().collect();
        if paths.is_empty() {
            return Ok(false);
        }
        let read = self.context.shell.read_at(self.repository(), commit, &paths, MAX_RECORD_BYTES);
        let contents = self.context.step(read).await?;
        let digest = self.paths_digest(changed.clone()).await;
        let mut records = (paths.iter().zip(contents))
            .filter_map(|(path, bytes)| Proposed::parse(path, &bytes?).ok());
        Ok(records.any(|record| record.paths == digest))
    }
}

fn is_record(file: &RepoPath) -> bool {
    RepoPath::new(RECORDS).relative(file.as_str()).is_some()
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
    let changelogs = review.changelogs().await;

    let mut listings: BTreeMap<_, _> = packages.map(|id| (id, String::new())).collect();
    let files = context.step(context.shell.files_at(review.repository(), commit)).await?;
    for CommittedFile { path, version } in &files {
        if changelogs.contains(path) || is_record(path) {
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
