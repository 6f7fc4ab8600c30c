//! The files outside the due packages that a release would commit, or derive a lock file from.
//!
//! An edit of one would be pushed unasked, or leave a branch whose lock file does not match its manifests.

use crate::base::{RepoPath, last_segment, read_stated};
use crate::formats::manifest::Document;
use crate::model::workspace::{AutoVersion, Package, Workspace};
use crate::planning::plan::Planned;

/// A file with an uncommitted edit, which lies in no due package.
pub(super) struct EditedFile<'a> {
    /// From the root of the workspace.
    pub(super) path: &'a RepoPath,
    /// The packages that it lies in.
    pub(super) owners: &'a [&'a Planned],
    /// What it says now, if it is a manifest.
    pub(super) manifest: Option<Document>,
    /// Whether the edit has changed the dependencies of that manifest.
    pub(super) has_other_ranges: bool,
}

impl EditedFile<'_> {
    /// Whether the edit would reach what is published of `due`, or its release commit.
    pub(super) fn reaches(&self, workspace: &Workspace, due: &Planned) -> bool {
        let package = &workspace[due.id];
        if is_read_by_tool(package, self.path) {
            return true;
        }
        if !workspace[package.repository].commit.tags_its_files() {
            return false;
        }
        if package.changelog.enabled && package.changelog_path() == *self.path {
            return true;
        }
        package.auto_version.as_deref().is_some_and(|policy| {
            self.bears_on_lock(package, policy)
                || policy.manifests.is_some() && self.is_rewritten_for(workspace, due)
        })
    }

    fn bears_on_lock(&self, due: &Package, policy: &AutoVersion) -> bool {
        if policy.sync_lock.is_empty() {
            return false;
        }
        let is_its_lock = due.stated.lock_names.contains(&last_segment(self.path.as_str()));
        let is_of_its_kind = |it: &Document| due.stated.ecosystems.contains(&it.ecosystem());
        let changes_lock =
            self.has_other_ranges && self.manifest.as_ref().is_some_and(is_of_its_kind);
        self.lies_above(due) && (is_its_lock || changes_lock)
    }

    fn is_rewritten_for(&self, workspace: &Workspace, due: &Planned) -> bool {
        let Some(manifest) = self.manifest.as_ref().map(Document::manifest) else { return false };
        let package = &workspace[due.id];
        let is_consumer = |owner: &&Planned| {
            let owner = &workspace[owner.id];
            let later = owner.stated.later_providers.iter().copied();
            owner.distinct_providers().chain(later).any(|provider| provider == due.id)
        };
        let is_provider_behind_its_tag = |owner: &&Planned| {
            let stated = workspace[owner.id].stated.version.as_ref();
            let stated = stated.and_then(|stated| read_stated(&stated.text));
            stated.zip(owner.published.clone()).is_some_and(|(stated, tagged)| stated < tagged)
                && workspace.providers_of(due.id, |_| true).contains(&owner.id)
        };
        let names_it = manifest.entries.iter().any(|entry| package.scopes.contains(&entry.name));
        let holds_its_version =
            package.stated.version.as_ref().is_some_and(|it| it.file == *self.path);
        self.owners.iter().any(|owner| is_consumer(owner) || is_provider_behind_its_tag(owner))
            || holds_its_version
            || self.lies_above(package) && (names_it || manifest.shared_version.is_some())
    }

    fn lies_above(&self, package: &Package) -> bool {
        self.path.parent().unwrap_or_default().relative(package.dir.as_str()).is_some()
    }
}

/// Whether the tool of a preset reads `file` as a part of the workspace of `due`. A member inherits from
/// such files, and nearly any of their fields can change the lock file.
pub(super) fn is_read_by_tool(due: &Package, file: &RepoPath) -> bool {
    due.stated.workspace_files.contains(&last_segment(file.as_str()))
        && due.preset.as_ref().is_some_and(|preset| preset.home.relative(file.as_str()).is_some())
}
