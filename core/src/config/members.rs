//! The packages that a package manager lists, and what their manifests say.
//!
//! Each ecosystem has a module that follows its tool's own rules. No tool is run, so a plan needs
//! none of them installed.

mod cargo;
mod globs;
mod go;
mod maven;
mod names;
mod npm;
mod python;
mod reader;

use std::collections::BTreeSet;

pub(crate) use globs::Globs;
pub(crate) use go::{module_major, tag_format as go_tag_format};
pub(crate) use maven::is_unflattened;
pub(crate) use names::package_names;
pub(crate) use reader::Reader;

use crate::base::{RepoPath, last_segment};
use crate::formats::manifest::{Declaration, Document, VersionSource};
use crate::formats::markup::Result;
use crate::formats::range::Syntax;
use crate::model::workspace::{DependencyKind, InheritedEntry, StatedVersion};

/// A package manager that `discover` and `preset` can name.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all(deserialize = "camelCase"))]
pub(crate) enum Tool {
    Cargo,
    Go,
    Maven,
    Uv,
    Poetry,
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

impl Tool {
    pub(crate) const NAMES: [(&str, Self); 9] = [
        ("cargo", Self::Cargo),
        ("go", Self::Go),
        ("maven", Self::Maven),
        ("uv", Self::Uv),
        ("poetry", Self::Poetry),
        ("npm", Self::Npm),
        ("pnpm", Self::Pnpm),
        ("yarn", Self::Yarn),
        ("bun", Self::Bun),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, tool)| *tool == self).map_or("", |(name, _)| name)
    }

    /// The name of the file that makes a folder one of its packages.
    pub(crate) fn manifest(self) -> &'static str {
        match self {
            Self::Cargo => cargo::MANIFEST,
            Self::Go => go::MANIFEST,
            Self::Maven => maven::MANIFEST,
            Self::Uv | Self::Poetry => python::MANIFEST,
            Self::Npm | Self::Pnpm | Self::Yarn | Self::Bun => npm::MANIFEST,
        }
    }

    /// The tool of each ecosystem that the files in `dir` point to, whether or not it has packages.
    pub(crate) fn in_use(reader: &Reader<'_>, dir: &RepoPath) -> Result<[Self; 5]> {
        let (python, npm) = (python::tool(reader, dir)?, npm::tool(reader, dir)?);
        Ok([Self::Cargo, Self::Go, Self::Maven, python, npm])
    }

    /// Whether `dir` has the files that this tool starts from.
    pub(crate) fn starts_in(self, reader: &Reader<'_>, dir: &RepoPath) -> bool {
        let workspace_file = match self {
            Self::Go => Some(go::WORKSPACE),
            Self::Pnpm => Some(npm::PNPM_WORKSPACE),
            _ => None,
        };
        workspace_file.into_iter().chain([self.manifest()]).any(|file| reader.has(&dir.join(file)))
    }

    /// The folders of its packages below `top`. If it has none from there, each folder
    /// directly inside is tried, as in a repository with a `frontend` and a `backend`.
    pub(crate) fn folders(self, reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
        let mut found = BTreeSet::new();
        if self == Self::Go || self.starts_in(reader, top) {
            found = self.folders_from(reader, top)?;
        }
        if self == Self::Go || !found.is_empty() {
            return Ok(found);
        }
        for dir in reader.source_folders(top)? {
            let is_other_tool = match self {
                Self::Poetry => python::tool(reader, &dir)? != self,
                Self::Npm | Self::Pnpm | Self::Yarn | Self::Bun => {
                    npm::is_of_other_tool(reader, &dir, self)?
                }
                _ => false,
            };
            if self.starts_in(reader, &dir) && !is_other_tool {
                found.extend(self.folders_from(reader, &dir)?);
            }
        }
        Ok(found)
    }

    fn folders_from(self, reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
        match self {
            Self::Cargo => cargo::folders(reader, top),
            Self::Go => go::folders(reader, top),
            Self::Maven => maven::folders(reader, top),
            Self::Uv => python::uv_folders(reader, top),
            Self::Poetry => python::poetry_folders(reader, top),
            Self::Npm | Self::Pnpm | Self::Yarn | Self::Bun => npm::folders(reader, top, self),
        }
    }
}

/// What one manifest says about its package, with what it inherits filled in.
#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact about the manifest")]
pub(crate) struct Member {
    pub(crate) file: RepoPath,
    pub(crate) ecosystem: &'static str,
    /// The name that others depend on it by.
    pub(crate) name: Option<String>,
    pub(crate) version: Option<StatedVersion>,
    /// The folder of the workspace whose one version it has.
    pub(crate) version_home: Option<RepoPath>,
    /// Whether its tool would refuse to publish it.
    pub(crate) is_private: bool,
    /// The registry that it names in place of the ecosystem's public one.
    pub(crate) registry: Option<String>,
    /// Whether it has a version that dispat has no place to write.
    pub(crate) is_unwritable: bool,
    /// Whether its build takes the version from the tags.
    pub(crate) is_versioned_by_tags: bool,
    /// Whether its tool takes a dependency from the registry unless the manifest leads it to a folder.
    pub(crate) needs_link: bool,
    pub(crate) needs: Vec<Requirement>,
    pub(crate) inherited: Vec<InheritedEntry>,
}

/// A dependency that may be on another package of the repository.
#[derive(Debug, Clone)]
pub(crate) struct Requirement {
    pub(crate) kind: DependencyKind,
    pub(crate) name: String,
    pub(crate) range: String,
    /// The entry that a range of `catalog:` stands for.
    pub(crate) catalog_range: Option<String>,
    /// The folder that it is taken from. Without one, the name decides.
    pub(crate) folder: Option<RepoPath>,
    pub(crate) syntax: Syntax,
    /// Whether it is published inside the package.
    pub(crate) is_bundled: bool,
}

impl Member {
    /// Reads the manifest `file_name` in `dir`, if there is one.
    pub(crate) fn read(
        reader: &Reader<'_>,
        dir: &RepoPath,
        file_name: &str,
    ) -> Result<Option<Self>> {
        let file = dir.join(file_name);
        let Some(document) = reader.document(&file)? else { return Ok(None) };
        let mut member = Self::as_written(dir, file, &document);
        match file_name {
            cargo::MANIFEST => cargo::complete(reader, dir, &document, &mut member)?,
            go::MANIFEST => go::complete(reader, dir, &mut member)?,
            maven::MANIFEST => maven::complete(reader, dir, &mut member)?,
            npm::MANIFEST => npm::complete(reader, dir, &mut member)?,
            python::MANIFEST => python::complete(reader, dir, &mut member)?,
            _ => {}
        }
        member.follow_version(reader, &document);
        if member.needs_link {
            let linked: BTreeSet<_> =
                member.needs.iter().filter(|it| it.is_link()).map(|it| it.name.clone()).collect();
            member.needs.retain(|need| linked.contains(&need.name));
        }
        Ok(Some(member))
    }

    /// Those of the `files` in `dir` that are manifests and can be read.
    pub(crate) fn all_in(reader: &Reader<'_>, dir: &RepoPath, files: &[String]) -> Vec<Self> {
        let manifests = files.iter().filter(|name| Document::recognises(name));
        manifests.filter_map(|name| Self::read(reader, dir, name).ok().flatten()).collect()
    }

    /// Whether this is the manifest that `tool` reads.
    pub(crate) fn is_of(&self, tool: Tool) -> bool {
        last_segment(self.file.as_str()) == tool.manifest()
    }

    /// Its name as a tag can hold it. Maven's has a colon, so there it is the artifact's alone.
    pub(crate) fn name_in_tags(&self) -> Option<&str> {
        self.name.as_deref()?.rsplit(':').next()
    }

    /// Looks for its version in the files that the manifest leaves it to.
    fn follow_version(&mut self, reader: &Reader<'_>, document: &Document) {
        let read = |path: &RepoPath| Some((path.clone(), reader.document(path).ok()??));
        match document.manifest().version_source {
            VersionSource::Manifest => {}
            VersionSource::Tags => self.is_versioned_by_tags = true,
            VersionSource::Files(_) => {
                let mut files = document.version_paths().into_iter().filter_map(|it| read(&it));
                let holder = files.find(|(_, it)| it.manifest().has_version_to_write());
                self.is_unwritable = holder.is_none();
                self.version = holder.and_then(|(file, it)| {
                    Some(StatedVersion { file, text: it.manifest().version.clone()? })
                });
            }
            VersionSource::Computed => {
                let above = document.workspace_paths().concat().into_iter().map(RepoPath::new);
                let mut homes = above.filter_map(|it| read(&it));
                let is_inherited = document.manifest().inherits_version
                    && homes.any(|(_, it)| it.manifest().shared_version.is_some());
                self.is_unwritable = !is_inherited && document.manifest().version_spans.is_empty();
            }
        }
    }

    fn as_written(dir: &RepoPath, file: RepoPath, document: &Document) -> Self {
        let manifest = document.manifest();
        // A Compose file that builds nothing may only name a database.
        let own = |text: &Option<String>| text.clone().filter(|_| !manifest.is_name_a_guess);
        Self {
            ecosystem: document.ecosystem(),
            name: own(&manifest.name),
            version: own(&manifest.version).map(|text| StatedVersion { file: file.clone(), text }),
            needs: manifest
                .declarations()
                .into_iter()
                .map(|it| Requirement::of(dir, it, document.syntax()))
                .collect(),
            file,
            ..Self::default()
        }
    }
}

impl Requirement {
    /// `declaration`, which stands in a manifest in `dir`.
    fn of(dir: &RepoPath, declaration: &Declaration, syntax: Syntax) -> Self {
        Self {
            kind: declaration.kind,
            name: declaration.name.clone(),
            range: declaration.range.clone(),
            folder: declaration.local_path.as_deref().and_then(|path| dir.resolve(path)),
            syntax,
            is_bundled: false,
            catalog_range: None,
        }
    }

    /// Whether it leads the package manager to a folder.
    pub(crate) fn is_link(&self) -> bool {
        self.folder.is_some() || self.range.starts_with("workspace:")
    }
}

/// `starts`, and every folder that `next` leads to from them.
fn reachable(
    starts: impl IntoIterator<Item = RepoPath>,
    next: impl Fn(&RepoPath) -> Result<Vec<RepoPath>>,
) -> Result<BTreeSet<RepoPath>> {
    let mut found = BTreeSet::new();
    let mut unread = Vec::from_iter(starts);
    while let Some(dir) = unread.pop() {
        if found.insert(dir.clone()) {
            unread.extend(next(&dir)?);
        }
    }
    Ok(found)
}
