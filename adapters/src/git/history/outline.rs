//! Which folders are worth looking into.
//!
//! A plan needs to know which packages a commit touches, and rarely through which files. Most
//! trees therefore stay unread: those outside every package, and those inside a package that counts
//! all its files.

use std::collections::{HashMap, HashSet};

use dispat_core::base::{RepoPath, folders_around};
use dispat_core::model::workspace::{Repository, RepositoryId, Workspace};

/// What to do with a folder that has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Descent {
    /// Nothing in it belongs to a package.
    Skip,
    /// All of it counts for one package, so its own path stands for whatever changed.
    Stop,
    /// It depends on the files.
    Enter,
}

/// Where the packages are, by paths from the top of the repository.
pub(super) struct Outline {
    /// The root of the workspace, or of the repository in a fleet.
    root: RepoPath,
    /// What the workspace calls that folder.
    base: RepoPath,
    /// The folders of packages, each with what to do with what it holds besides other packages.
    packages: HashMap<String, Descent>,
    /// The folders that have a package somewhere below them.
    above_packages: HashSet<String>,
}

impl Outline {
    /// The outline of the repository `id`, whose root lies at `root` in its work tree.
    pub(super) fn of(workspace: &Workspace, id: RepositoryId, root: RepoPath) -> Self {
        let alone = Repository::default();
        let repository = workspace.repositories.get(id.0).unwrap_or(&alone);
        let mut packages = HashMap::new();
        let mut above_packages = HashSet::new();
        let mut note_folders_above = |path: &RepoPath| {
            above_packages.extend(folders_around(path.as_str()).skip(1).map(str::to_owned));
        };
        // A pin that moves is no change, so no folder may stand for it.
        for link in &repository.links {
            note_folders_above(&link.path);
        }
        for package in workspace.packages.iter().filter(|package| package.repository == id) {
            let folder = root.join(repository.local(&package.scope_dir).as_str());
            note_folders_above(&folder);
            for entry in &package.stated.inherited {
                note_folders_above(&root.join(repository.local(&entry.file).as_str()));
            }
            let descent = packages.entry(folder.to_string()).or_insert(Descent::Stop);
            if package.ignore.iter().any(|layer| !layer.patterns.is_empty()) {
                *descent = Descent::Enter;
            }
        }
        Self { root, base: repository.path.clone(), packages, above_packages }
    }

    pub(super) fn descent(&self, folder: &str) -> Descent {
        if self.above_packages.contains(folder) {
            return Descent::Enter;
        }
        let nearest = folders_around(folder).find_map(|folder| self.packages.get(folder));
        nearest.copied().unwrap_or(Descent::Skip)
    }

    /// `path` as the workspace names it, unless it lies outside.
    pub(super) fn in_workspace(&self, path: &str) -> Option<RepoPath> {
        self.root.relative(path).map(|path| self.base.join(path))
    }
}
