//! One level of the configuration, as a command that runs a single script names it.

use super::terms;
use crate::base::RepoPath;
use crate::base::suggest::nearest;
use crate::model::workspace::{EnvMap, PackageId, Scripts, Sequence, SpaceId, Workspace};

/// The root, a space or a package.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The top level of the root file.
    Root,
    /// A configured space.
    Space(SpaceId),
    /// A package.
    Package(PackageId),
}

/// A level or a script that is not there.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("no {0}")]
pub struct NotFound(String);

impl Level {
    /// The package called `name`, in any case.
    pub fn package(workspace: &Workspace, name: &str) -> Result<Self, NotFound> {
        let all = workspace.packages().map(|(id, it)| (it.name.as_str(), Self::Package(id)));
        named("package", name, &all.collect::<Vec<_>>())
    }

    /// The space called `name`, in any case.
    pub fn space(workspace: &Workspace, name: &str) -> Result<Self, NotFound> {
        let all = terms::configured_spaces(workspace);
        let all = all.map(|(id, it)| (it.name.as_str(), Self::Space(id)));
        named("space", name, &all.collect::<Vec<_>>())
    }

    /// The deepest package or space that holds `folder`. Of two in one folder, the package wins.
    ///
    /// One that lies at the root holds every folder and so says nothing about this one. It is passed
    /// over, or a command given at the root could never mean the whole workspace.
    pub fn around(workspace: &Workspace, folder: &RepoPath) -> Option<Self> {
        let packages = workspace.packages().map(|(id, package)| (&package.dir, Self::Package(id)));
        let spaces = terms::configured_spaces(workspace)
            .flat_map(|(id, space)| space.paths.iter().map(move |path| (path, Self::Space(id))));
        (packages.chain(spaces))
            .filter(|(dir, _)| !dir.as_str().is_empty() && dir.relative(folder.as_str()).is_some())
            .max_by_key(|(dir, level)| (dir.as_str().len(), *level))
            .map(|(_, level)| level)
    }

    /// Its folder. That of a space is its first path.
    pub fn dir(self, workspace: &Workspace) -> RepoPath {
        match self {
            Self::Root => RepoPath::default(),
            Self::Space(id) => workspace[id].paths.first().cloned().unwrap_or_default(),
            Self::Package(id) => workspace[id].dir.clone(),
        }
    }

    /// Its `env`, over that of the levels above.
    pub fn env(self, workspace: &Workspace) -> &EnvMap {
        match self {
            Self::Root => &workspace.run.env,
            Self::Space(id) => &workspace[id].env,
            Self::Package(id) => &workspace[id].env,
        }
    }

    /// The script that this very level calls `name` or, `with_fallback`, the nearest level above.
    pub fn script<'w>(
        self,
        workspace: &'w Workspace,
        name: &str,
        with_fallback: bool,
    ) -> Result<&'w Sequence, NotFound> {
        let key = name.to_lowercase();
        let above = |level: &Self| level.parent(workspace).filter(|_| with_fallback);
        let levels = || std::iter::successors(Some(self), above);
        levels().find_map(|level| level.own_script(workspace, &key)).ok_or_else(|| {
            let tried: Vec<_> = levels().map(|level| level.label(workspace)).collect();
            NotFound(format!("script {name:?} in {}", tried.join(", nor in ")))
        })
    }

    fn own_script<'w>(self, workspace: &'w Workspace, key: &str) -> Option<&'w Sequence> {
        let (scripts, is_own): (&Scripts, _) = match self {
            Self::Root => (&workspace.run.scripts, true),
            Self::Space(id) => (&workspace[id].scripts, workspace[id].own_scripts.contains(key)),
            Self::Package(id) => (&workspace[id].scripts, workspace[id].own_scripts.contains(key)),
        };
        scripts.get(key).filter(|_| is_own)
    }

    fn parent(self, workspace: &Workspace) -> Option<Self> {
        match self {
            Self::Root => None,
            Self::Package(id) if !workspace[workspace[id].space].is_standalone => {
                Some(Self::Space(workspace[id].space))
            }
            Self::Space(_) | Self::Package(_) => Some(Self::Root),
        }
    }

    fn label(self, workspace: &Workspace) -> String {
        match self {
            Self::Root => "the top level".into(),
            Self::Space(id) => format!("space {:?}", workspace[id].name),
            Self::Package(id) => format!("package {:?}", workspace[id].name),
        }
    }
}

fn named(kind: &str, name: &str, all: &[(&str, Level)]) -> Result<Level, NotFound> {
    let found = all.iter().find(|(known, _)| known.to_lowercase() == name.to_lowercase());
    found.map(|(_, level)| *level).ok_or_else(|| {
        let near = nearest(name, all.iter().map(|(known, _)| *known));
        let hint = near.map(|near| format!("; did you mean {near:?}?")).unwrap_or_default();
        NotFound(format!("{kind} is called {name:?}{hint}"))
    })
}
