//! Which folders are worth looking into.
//!
//! A plan needs to know which packages a commit touches, and rarely through which files. Most
//! trees therefore stay unread: those outside every package, and those inside a package that counts
//! all its files.

use std::collections::{HashMap, HashSet};

use dispat_core::name::RepoPath;
use dispat_core::workspace::Workspace;

/// What to do with a folder that has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    /// Nothing in it belongs to a package.
    Away,
    /// All of it counts for one package, so its own path stands for whatever changed.
    AtFolder,
    /// It depends on the files.
    Inside,
}

/// Where the packages are, by paths from the top of the repository.
pub(super) struct Outline {
    /// The root of the workspace.
    root: RepoPath,
    /// The folders of packages, each with the look for what it holds besides other packages.
    packages: HashMap<String, Look>,
    /// The folders that have a package somewhere below them.
    above_packages: HashSet<String>,
}

impl Outline {
    /// The outline of a workspace that lies at `root` in its repository.
    pub(super) fn of(workspace: &Workspace, root: RepoPath) -> Self {
        let mut outline = Self { root, packages: HashMap::new(), above_packages: HashSet::new() };
        for package in &workspace.packages {
            let folder = outline.root.join(package.scope_dir.as_str());
            let above = folders_around(folder.as_str()).skip(1);
            outline.above_packages.extend(above.map(str::to_owned));
            let look = outline.packages.entry(folder.to_string()).or_insert(Look::AtFolder);
            if package.ignore.iter().any(|layer| !layer.patterns.is_empty()) {
                *look = Look::Inside;
            }
        }
        outline
    }

    pub(super) fn look(&self, folder: &str) -> Look {
        if self.above_packages.contains(folder) {
            return Look::Inside;
        }
        let nearest = folders_around(folder).find_map(|folder| self.packages.get(folder));
        nearest.copied().unwrap_or(Look::Away)
    }

    /// `path` as the workspace names it, unless it lies outside.
    pub(super) fn in_workspace(&self, path: &str) -> Option<RepoPath> {
        self.root.relative(path).map(RepoPath::new)
    }
}

/// `folder`, then each folder above it up to the top.
fn folders_around(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| folder.rsplit_once('/').map_or("", |(parent, _)| parent))
    })
}
