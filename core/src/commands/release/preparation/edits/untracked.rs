//! The untracked files that count as edits, because a release would publish or commit them.

use std::collections::BTreeSet;

use super::shared::is_read_by_tool;
use crate::base::RepoPath;
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::runtime::owners::Owners;

/// Judges the untracked files of one repository.
pub(super) struct Untracked<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) repository: RepositoryId,
    pub(super) owners: &'a Owners,
    /// The packages of that repository that are released.
    pub(super) due: &'a BTreeSet<PackageId>,
}

impl Untracked<'_> {
    pub(super) fn is_edit(&self, file: &RepoPath) -> bool {
        let workspace = self.workspace;
        let path = workspace[self.repository].path.join(file.as_str());
        let mut due = self.due.iter().map(|id| &workspace[*id]);
        let commits = workspace[self.repository].commit.tags_its_files();
        let is_of_member = (self.owners.of(file).iter())
            .any(|id| path.parent().unwrap_or_default() == workspace[*id].dir);
        self.is_packed(file)
            || due.any(|due| {
                is_of_member && is_read_by_tool(due, &path)
                    || commits && due.changelog.enabled && due.changelog_path() == path
            })
    }

    /// Whether a preset may pack `file`, as package managers do with whatever git does not ignore.
    ///
    /// Pipelines leave logs, settings and caches at the top of a checkout. No tool packs an `.npmrc` or
    /// Python's byte code.
    pub(super) fn is_packed(&self, file: &RepoPath) -> bool {
        let path = file.as_str();
        let is_in_root_package = self.owners.within(file) == path;
        let is_at_top = is_in_root_package && (!path.contains('/') || path.starts_with('.'));
        let is_never_packed = path.split('/').any(|it| matches!(it, ".npmrc" | "__pycache__"));
        !is_at_top && !is_never_packed && self.lies_in_preset(file)
    }

    /// Whether `file` lies in a due package that has a preset.
    pub(super) fn lies_in_preset(&self, file: &RepoPath) -> bool {
        let has_preset = |id: &PackageId| self.workspace[*id].preset.is_some();
        self.owners.of(file).iter().any(|id| self.due.contains(id) && has_preset(id))
    }
}
