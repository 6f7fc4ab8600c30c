//! Which package a changed file counts for.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::{RepoPath, folders_around};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::planning::folder_history::inherited_path;
use crate::planning::plan::PackageSet;

pub(crate) struct Folders<'a> {
    workspace: &'a Workspace,
    owners: BTreeMap<&'a str, PackageId>,
    /// The most segments in a folder of `owners`.
    deepest: usize,
    /// The paths that stand for a change to an inherited entry.
    heirs: BTreeMap<RepoPath, PackageId>,
}

impl<'a> Folders<'a> {
    pub(crate) fn new(workspace: &'a Workspace) -> Self {
        let mut owners = BTreeMap::new();
        let mut heirs = BTreeMap::new();
        for (id, package) in workspace.packages() {
            let files: BTreeSet<_> = package.stated.inherited.iter().map(|it| &it.file).collect();
            heirs.extend(files.into_iter().map(|file| (inherited_path(file, package), id)));
            owners.entry(package.scope_dir.as_str()).or_insert(id);
        }
        let deepest = owners.keys().map(|folder| folder.split('/').count()).max().unwrap_or(1);
        Self { workspace, owners, deepest, heirs }
    }

    /// The packages that the `paths` of a commit of `repository` count for.
    pub(crate) fn touched_by(&self, repository: RepositoryId, paths: &[RepoPath]) -> PackageSet {
        let workspace = self.workspace;
        let is_pin = |path: &RepoPath| {
            let repository = workspace.repositories.get(repository.0);
            repository.is_some_and(|it| it.links.iter().any(|link| link.path == it.local(path)))
        };
        let counts_for = |path: &RepoPath| {
            if let Some(heir) = self.heirs.get(path) {
                return Some(*heir);
            }
            let (id, package) = self.owner(path.as_str()).map(|id| (id, &workspace[id]))?;
            let is_own = package.repository == repository && !is_pin(path);
            (is_own && !package.ignores(path.as_str())).then_some(id)
        };
        PackageSet::of(workspace.packages.len(), paths.iter().filter_map(counts_for))
    }

    /// The package with the longest folder around `path`. A submodule's path is the folder itself.
    fn owner(&self, path: &str) -> Option<PackageId> {
        let too_deep = path.match_indices('/').nth(self.deepest - 1);
        let deepest = too_deep.map_or(path, |(end, _)| &path[..end]);
        folders_around(deepest).find_map(|folder| self.owners.get(folder).copied())
    }
}
