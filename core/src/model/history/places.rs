//! Where the packages of a repository were at one commit.
//!
//! Paths here start at the top of the work tree, since a package may have come from outside the
//! workspace's root.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use crate::base::{RepoPath, folders_around};
use crate::model::workspace::{PackageId, Repository, RepositoryId, Workspace};

/// The folder of each package at one commit.
#[derive(Debug)]
pub struct Places {
    current: Arc<CurrentFolders>,
    /// The packages that have moved since. One whose folder was another package's has none.
    moved: BTreeMap<PackageId, Option<RepoPath>>,
    by_folder: ByFolder,
    /// By the folders whose changes count, which differ where a package has a `src`.
    by_scope: ByFolder,
}

/// Where the packages are in the checkout.
#[derive(Debug)]
struct CurrentFolders {
    packages: BTreeMap<PackageId, CurrentFolder>,
    /// By `scope_dir`, as the workspace names it.
    by_scope: ByFolder,
}

#[derive(Debug)]
struct CurrentFolder {
    folder: RepoPath,
    /// The way from `folder` to the folder whose changes count.
    src: String,
    /// That folder as the workspace names it.
    scope_dir: RepoPath,
}

type ByFolder = BTreeMap<RepoPath, Vec<PackageId>>;

impl Places {
    /// The packages of the repository `id` as they are checked out. Its root lies at `root`.
    pub(crate) fn today(workspace: &Workspace, id: RepositoryId, root: &RepoPath) -> Self {
        let alone = Repository::default();
        let repository = workspace.repositories.get(id.0).unwrap_or(&alone);
        let mut current = CurrentFolders { packages: BTreeMap::new(), by_scope: ByFolder::new() };
        for (package_id, package) in workspace.packages().filter(|(_, it)| it.repository == id) {
            let folders = CurrentFolder {
                folder: root.join(repository.local(&package.dir).as_str()),
                src: package.dir.relative(package.scope_dir.as_str()).unwrap_or_default().into(),
                scope_dir: package.scope_dir.clone(),
            };
            current.by_scope.entry(folders.scope_dir.clone()).or_default().push(package_id);
            current.packages.insert(package_id, folders);
        }
        Self::new(Arc::new(current), BTreeMap::new())
    }

    /// The same packages, with these `moves` made as well.
    pub(crate) fn with(&self, moves: BTreeMap<PackageId, Option<RepoPath>>) -> Self {
        let mut all = self.moved.clone();
        all.extend(moves);
        Self::new(Arc::clone(&self.current), all)
    }

    fn new(current: Arc<CurrentFolders>, moved: BTreeMap<PackageId, Option<RepoPath>>) -> Self {
        let (mut by_folder, mut by_scope) = (ByFolder::new(), ByFolder::new());
        for (id, folders) in &current.packages {
            if let Some(folder) = moved.get(id).map_or(Some(&folders.folder), Option::as_ref) {
                by_folder.entry(folder.clone()).or_default().push(*id);
                by_scope.entry(folder.join(&folders.src)).or_default().push(*id);
            }
        }
        Self { current, moved, by_folder, by_scope }
    }

    pub(crate) fn moved(&self) -> &BTreeMap<PackageId, Option<RepoPath>> {
        &self.moved
    }

    /// Each folder with the packages that it is the folder of.
    pub(crate) fn folders(&self) -> impl Iterator<Item = (&RepoPath, &[PackageId])> {
        self.by_folder.iter().map(|(folder, packages)| (folder, &packages[..]))
    }

    /// Whether any package was elsewhere than it is in the checkout.
    pub fn has_moves(&self) -> bool {
        !self.moved.is_empty()
    }

    /// The packages whose folder is `folder`.
    pub fn at(&self, folder: &str) -> &[PackageId] {
        self.by_folder.get(folder).map_or(&[], Vec::as_slice)
    }

    /// Whether the folder of some package lies below `folder`.
    pub fn has_package_below(&self, folder: &str) -> bool {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let mut after =
            self.by_folder.range::<str, _>((Bound::Excluded(&*prefix), Bound::Unbounded));
        after.next().is_some_and(|(next, _)| next.as_str().starts_with(&prefix))
    }

    /// What the checkout calls the file that was at `path`, once for each package that it belonged to.
    pub fn paths_today(&self, path: &str) -> Vec<RepoPath> {
        let Some((scope, owners)) = innermost(&self.by_scope, path) else { return Vec::new() };
        let inside = scope.relative(path).unwrap_or_default();
        let today = |id: &PackageId| {
            let scope_dir = &self.current.packages[id].scope_dir;
            let path = scope_dir.join(inside);
            // Another package may have moved to that very place.
            let is_still_own = innermost(&self.current.by_scope, path.as_str())
                .is_some_and(|it| it.0 == scope_dir);
            if is_still_own { path } else { scope_dir.clone() }
        };
        owners.iter().map(today).collect()
    }
}

fn innermost<'a>(folders: &'a ByFolder, path: &str) -> Option<(&'a RepoPath, &'a Vec<PackageId>)> {
    folders_around(path).find_map(|folder| folders.get_key_value(folder))
}
