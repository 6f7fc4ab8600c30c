//! What is on disk: the folders of spaces and packages, and the files that configure them.
//!
//! After a scan, package names are unique and every entry of a `packages` map has its package.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use super::names::{Names, spellings};
use crate::base::{Code, PackageName, RepoPath, SpaceName};
use crate::config::compose::Composition;
use crate::config::document::Document;
use crate::config::error::{ConfigError, Result, did_you_mean};
use crate::config::files::Files;
use crate::config::folder::Folder;
use crate::config::keys::layer::{Layer, PackageEntry};
use crate::config::keys::levels::{SpaceEntry, read_package_file, read_space_file};
use crate::config::members::{Reader, Tool};
use crate::config::root::RootConfig;
use crate::config::spanned::Spanned;
use crate::model::workspace::{IgnoreLayer, IgnorePattern, PackageId, RepositoryId, SpaceId};

pub(super) struct Scan<'a> {
    pub(super) files: &'a dyn Files,
    pub(super) reader: Reader<'a>,
    pub(super) composition: &'a Composition,
    /// The entry's root file, and then those of the other repositories.
    pub(super) roots: Vec<Root<'a>>,
    pub(super) spaces: Vec<FoundSpace<'a>>,
    pub(super) packages: Vec<FoundPackage>,
    pub(super) names: Names,
    pub(super) excluded: Vec<(SpaceName, String)>,
    pub(super) files_read: Vec<PathBuf>,
}

/// Whose layer it is.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Root,
    Space(SpaceId),
    Package(PackageId),
}

/// A root file.
#[derive(Clone, Copy)]
pub(super) struct Root<'a> {
    pub(super) config: &'a RootConfig,
    pub(super) repository: RepositoryId,
    /// The folder of the workspace that its paths start from.
    pub(super) base: &'a RepoPath,
}

impl Root<'_> {
    /// `path` of the workspace, as the root file would spell it.
    pub(super) fn local(self, path: &RepoPath) -> RepoPath {
        self.base.relative(path.as_str()).map_or_else(|| path.clone(), RepoPath::from)
    }
}

pub(super) struct FoundSpace<'a> {
    pub(super) root: Root<'a>,
    pub(super) name: SpaceName,
    pub(super) paths: Vec<RepoPath>,
    /// Whether it only stands in for a standalone package.
    pub(super) is_standalone: bool,
    /// Its entry in `spaces`.
    pub(super) entry: Option<&'a Layer>,
    /// The files in its folders.
    pub(super) files: Vec<Layer>,
}

impl<'a> FoundSpace<'a> {
    pub(super) fn new(root: Root<'a>, name: &str, entry: Option<&'a Layer>) -> Self {
        let (paths, files) = (Vec::new(), Vec::new());
        Self { root, name: name.into(), paths, is_standalone: false, entry, files }
    }

    /// Its own layers, weakest first.
    pub(super) fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.entry.into_iter().chain(&self.files)
    }
}

pub(super) struct FoundPackage {
    pub(super) name: PackageName,
    pub(super) space: SpaceId,
    pub(super) dir: RepoPath,
    /// The tool of `discover` that lists its folder.
    pub(super) listed_by: Option<Tool>,
    /// The ignore layers of the root and the space.
    pub(super) outer_ignore: Vec<Arc<IgnoreLayer>>,
    /// The patterns of its `.dispatignore`.
    pub(super) ignore_file: Vec<IgnorePattern>,
    /// The file in its folder.
    file: Option<Box<Layer>>,
}

impl<'a> Scan<'a> {
    pub(super) fn run(
        files: &'a dyn Files,
        entry: &'a RootConfig,
        composition: &'a Composition,
    ) -> Result<Self> {
        let imports = composition.imports.iter().map(|(id, config)| (*id, config));
        let roots = [(composition.entry(), entry)].into_iter().chain(imports);
        let root = |(repository, config): (RepositoryId, _)| Root {
            config,
            repository,
            base: &composition.repositories[repository.0].path,
        };
        let mut scan = Self {
            files,
            reader: Reader::new(files, &entry.root),
            composition,
            roots: roots.map(root).collect(),
            spaces: Vec::new(),
            packages: Vec::new(),
            names: Names::default(),
            excluded: Vec::new(),
            files_read: composition.imports.iter().flat_map(|it| it.1.files.clone()).collect(),
        };
        for root in scan.roots.clone() {
            scan.add_root(root)?;
        }
        for root in &scan.roots {
            scan.check_entries(*root, &root.config.layer, None)?;
        }
        for (at, space) in scan.spaces.iter().enumerate() {
            let check = |layer| scan.check_entries(space.root, layer, Some(SpaceId(at)));
            space.layers().try_for_each(check)?;
        }
        Ok(scan)
    }

    fn add_root(&mut self, root: Root<'a>) -> Result<()> {
        let Root { config, base, .. } = root;
        let patterns = Folder::open(self.files, config.root.clone())?.ignore_patterns()?;
        let ignore = Vec::from_iter(ignore_layer(base, [&config.layer], patterns));
        for (name, entry) in &config.spaces {
            self.add_space(root, name, entry, &ignore)?;
        }
        for (name, entry) in &config.layer.packages {
            if let Some(path) = entry.path.as_ref().filter(|path| self.takes_part(root, path)) {
                self.add_standalone(root, name, entry, path, &ignore)?;
            }
        }
        self.add_listed(root, &ignore)
    }

    fn takes_part(&self, root: Root<'_>, path: &Spanned) -> bool {
        !self.composition.excludes(&root.base.join(&path.value))
    }

    /// The root file that declares `package`.
    pub(super) fn root_of(&self, package: &FoundPackage) -> Root<'a> {
        self.spaces[package.space.0].root
    }

    /// The layers that concern the package `found` alone, weakest first.
    pub(super) fn layers_of<'b>(
        &'b self,
        found: &'b FoundPackage,
    ) -> impl Iterator<Item = &'b Layer> {
        let key = found.name.as_str().to_lowercase();
        let space = &self.spaces[found.space.0];
        let parents = [&space.root.config.layer].into_iter().chain(space.layers());
        let entries = parents.filter_map(move |parent| Some(&parent.packages.get(&key)?.layer));
        entries.chain(found.file.as_deref())
    }

    /// Every layer of the configuration, in the order that edges are declared in.
    pub(super) fn layers(&self) -> Vec<(Owner, &Layer)> {
        let mut all: Vec<_> = self.roots.iter().map(|it| (Owner::Root, &it.config.layer)).collect();
        for (at, space) in self.spaces.iter().enumerate() {
            all.extend(space.layers().map(|layer| (Owner::Space(SpaceId(at)), layer)));
        }
        for (at, package) in self.packages.iter().enumerate() {
            all.extend(self.layers_of(package).map(|layer| (Owner::Package(PackageId(at)), layer)));
        }
        all
    }

    /// What messages call `package`.
    pub(super) fn owner(&self, package: &FoundPackage) -> String {
        match &self.spaces[package.space.0] {
            space if space.is_standalone => format!("packages[{:?}]", package.name),
            space => format!("space {:?}: package {:?}", space.name, package.name),
        }
    }

    fn add_space(
        &mut self,
        root: Root<'a>,
        name: &str,
        entry: &'a SpaceEntry,
        root_ignore: &[Arc<IgnoreLayer>],
    ) -> Result<()> {
        let id = SpaceId(self.spaces.len());
        let mut space = FoundSpace::new(root, name, Some(&entry.layer));
        let mut folders = Vec::new();
        let paths: Vec<_> = entry.paths.iter().filter(|path| self.takes_part(root, path)).collect();
        if paths.is_empty() {
            return Ok(());
        }
        for path in paths {
            let dir = root.base.join(&path.value);
            let folder =
                self.open(root, path).map_err(|error| error.of(format_args!("space {name:?}")))?;
            space.files.extend(self.read_file(root, &folder, read_space_file)?);
            space.paths.push(dir.clone());
            folders.push((dir, folder));
        }
        self.spaces.push(space);
        for (dir, folder) in folders {
            let own = ignore_layer(&dir, self.spaces[id.0].layers(), folder.ignore_patterns()?);
            let ignore: Vec<_> = root_ignore.iter().cloned().chain(own).collect();
            for name in self.package_names(&folder, name)? {
                let dir = dir.join(name);
                if !self.composition.excludes(&dir) {
                    self.check_unique(name, id)?;
                    self.add_package(name, id, dir.clone(), &self.enter(root, &dir)?, &ignore)?;
                }
            }
        }
        Ok(())
    }

    fn package_names<'f>(&mut self, folder: &'f Folder<'_>, space: &str) -> Result<Vec<&'f str>> {
        let folders = folder.entries.iter().filter(|entry| entry.is_folder);
        let mut entries: Vec<_> = folders.map(|entry| &entry.name).collect();
        entries.sort_unstable();
        let mut names = Vec::new();
        for entry in entries {
            match entry.to_string_lossy() {
                name if name.starts_with('.') => {}
                name if folder.excludes(&name) => self.excluded.push((space.into(), name.into_owned())),
                name => names.push(entry.to_str().ok_or_else(|| {
                    ConfigError::new(format_args!(
                        "space {space:?}: the name of folder {name:?} is not UTF-8; rename it, or match it in .dispatexclude"
                    ))
                })?),
            }
        }
        Ok(names)
    }

    /// Refuses a package of `root` whose name another root file has taken.
    fn check_declared_once(&self, root: Root<'_>, name: &str) -> Result<()> {
        let others = self.names.matching(name).iter().map(|(id, _)| &self.packages[id.0]);
        let other = others.map(|it| self.root_of(it)).find(|it| it.repository != root.repository);
        let Some(other) = other else { return Ok(()) };
        let [first, second] =
            [other, root].map(|it| &self.composition.repositories[it.repository.0].name);
        let problem = format_args!(
            "package {name:?} is declared by both {first:?} and {second:?}; keep one declaration"
        );
        Err(ConfigError::coded(Code::E332, problem))
    }

    fn check_unique(&self, name: &str, space: SpaceId) -> Result<()> {
        self.check_declared_once(self.spaces[space.0].root, name)?;
        let other = self.names.matching(name).iter().find(|(_, other)| other.as_str() == name);
        let Some((other, _)) = other else { return Ok(()) };
        let other = self.packages[other.0].space;
        let [first, second] = [other, space].map(|id| &self.spaces[id.0].name);
        let places = if other == space {
            format!("two folders of space {first:?}")
        } else {
            format!("both space {first:?} and space {second:?}")
        };
        let advice = "rename one, or list it in .dispatexclude";
        let error = ConfigError::new(format_args!("package {name:?} exists in {places}; {advice}"));
        Err(error.with_code(self.composition.fleet.as_ref().map(|_| Code::E332)))
    }

    fn add_standalone(
        &mut self,
        root: Root<'a>,
        name: &str,
        entry: &PackageEntry,
        path: &Spanned,
        ignore: &[Arc<IgnoreLayer>],
    ) -> Result<()> {
        self.check_declared_once(root, name)?;
        if let Some((other, _)) = self.names.matching(name).first() {
            let space = &self.spaces[self.packages[other.0].space.0].name;
            return Err(path.error(format_args!(
                "{}: package {:?} belongs to space {space:?}, its location is the space folder, so path cannot be set",
                entry.label(), entry.key.value
            )));
        }
        let folder = self.open(root, path).map_err(|error| error.of(entry.label()))?;
        let dir = root.base.join(&path.value);
        let id = SpaceId(self.spaces.len());
        let (paths, is_standalone) = (vec![dir.clone()], true);
        self.spaces.push(FoundSpace { paths, is_standalone, ..FoundSpace::new(root, name, None) });
        self.add_package(name, id, dir, &folder, ignore)?;
        Ok(())
    }

    pub(super) fn add_package(
        &mut self,
        name: &str,
        space: SpaceId,
        dir: RepoPath,
        folder: &Folder<'_>,
        ignore: &[Arc<IgnoreLayer>],
    ) -> Result<&mut FoundPackage> {
        let root = self.spaces[space.0].root;
        let file = self.read_file(root, folder, read_package_file)?.map(Box::new);
        let name = PackageName::from(name);
        self.names.insert(PackageId(self.packages.len()), name.clone());
        let ignore_file = folder.ignore_patterns()?;
        Ok(self.packages.push_mut(FoundPackage {
            name,
            space,
            dir,
            listed_by: None,
            outer_ignore: ignore.to_vec(),
            ignore_file,
            file,
        }))
    }

    /// The folder `dir` of the workspace. The files of another repository are not `root`'s to read.
    pub(super) fn enter(&self, root: Root<'_>, dir: &RepoPath) -> Result<Folder<'a>> {
        let is_own = self.composition.owner_of(dir) == root.repository;
        let open = if is_own { Folder::open } else { Folder::open_bare };
        open(self.files, dir.under(&self.roots[0].config.root))
    }

    /// The folder that a `path` key names.
    fn open(&self, root: Root<'_>, path: &Spanned) -> Result<Folder<'a>> {
        let text = path.value.as_str();
        let full = RepoPath::from(text).under(&root.config.root);
        let problem = match self.files.is_folder(&full) {
            Ok(true) => return self.enter(root, &root.base.join(text)),
            Ok(false) => "is not a folder".into(),
            Err(error) if error.kind() != ErrorKind::NotFound => format!("cannot be read: {error}"),
            Err(_) if text.contains('*') => {
                "does not exist; name the folder itself, not a pattern".into()
            }
            Err(_) if text.contains(',') => {
                "does not exist; write several folders as a list".into()
            }
            Err(_) if text.contains('\\') => "does not exist; write / between folders".into(),
            Err(_) => {
                let parent = full.parent().and_then(|parent| self.files.list(parent).ok());
                let folders = parent.iter().flatten().filter(|entry| entry.is_folder);
                let mut beside: Vec<_> = folders.filter_map(|entry| entry.name.to_str()).collect();
                beside.sort_unstable();
                let suggestion = did_you_mean(text.rsplit('/').next().unwrap_or(text), beside);
                format!("does not exist in {}{suggestion}", root.config.root.display())
            }
        };
        Err(path.error(format_args!("path {text:?} {problem}")))
    }

    fn read_file(
        &mut self,
        Root { config, .. }: Root<'_>,
        folder: &Folder<'_>,
        read: fn(&Document) -> Result<Layer>,
    ) -> Result<Option<Layer>> {
        // The monorepo root has no file of a space or a package, and the root file is never one.
        let is_own =
            |path: &PathBuf| folder.path != config.root && config.files.first() != Some(path);
        let Some(path) = folder.config_file().filter(is_own) else { return Ok(None) };
        let document = Document::read(self.files, &path)?;
        let mut layer = read(&document)?;
        layer.file = Some(path);
        self.files_read.extend(document.files);
        Ok(Some(layer))
    }

    /// Proves that each entry of `parent` configures exactly one package, of `space` if one is given.
    fn check_entries(&self, root: Root<'_>, parent: &Layer, space: Option<SpaceId>) -> Result<()> {
        let space_name = space.map(|id| &self.spaces[id.0].name);
        for (key, entry) in &parent.packages {
            let mut matches = self.names.matching(key).to_vec();
            matches.retain(|(id, _)| space.is_none_or(|space| self.packages[id.0].space == space));
            if matches.is_empty() && !self.composition.excluded.is_empty() {
                // It may well be for a package of a repository that takes no part.
                continue;
            }
            if space.is_none() {
                self.check_declared_once(root, key)?;
            }
            let is_hidden = |(of, folder): &&(SpaceName, String)| {
                space_name.is_none_or(|name| name == of) && folder.to_lowercase() == *key
            };
            let problem = match matches.len() {
                1 => continue,
                0 => match (self.excluded.iter().find(is_hidden), space_name) {
                    (Some((of, folder)), _) => {
                        format!(": folder {folder:?} in space {of:?} is excluded by .dispatexclude")
                    }
                    (None, Some(name)) => {
                        let members =
                            self.packages.iter().filter(|package| Some(package.space) == space);
                        let suggestion =
                            did_you_mean(key, members.map(|package| package.name.as_str()));
                        format!(" matches no folder of space {name:?}{suggestion}")
                    }
                    (None, None) => format!(
                        " matches no package folder (a standalone package needs a path){}",
                        self.names.did_you_mean(key)
                    ),
                },
                _ => format!(" matches folders {} ambiguously", spellings(&matches)),
            };
            return Err(entry.key.error(format_args!("{}{problem}", entry.label())));
        }
        Ok(())
    }
}

/// The `ignore` keys of `layers`, then the patterns of the folder's file, if there are any.
pub(super) fn ignore_layer<'a>(
    base: &RepoPath,
    layers: impl IntoIterator<Item = &'a Layer>,
    file: Vec<IgnorePattern>,
) -> Option<Arc<IgnoreLayer>> {
    let patterns: Vec<_> =
        layers.into_iter().flat_map(|layer| layer.ignore.0.iter().cloned()).chain(file).collect();
    (!patterns.is_empty()).then(|| Arc::new(IgnoreLayer { base: base.clone(), patterns }))
}
