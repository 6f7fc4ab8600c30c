//! What a package takes from its manifests: facts for the planner, and the settings of its preset.

use std::collections::BTreeSet;

use super::scan::{FoundPackage, Scan};
use crate::base::{RepoPath, glob};
use crate::config::error::{ConfigError, Result};
use crate::config::keys::layer::Layer;
use crate::config::members::{Member, Tool};
use crate::config::preset::{Preset, PresetChoice, lock_names_in, manifest_names};
use crate::model::workspace::{ManifestFacts, Versioning, Workspace};

/// The manifests in the folder of one package.
pub(super) struct Manifests {
    pub(super) all: Vec<Member>,
    /// The tool that it is handled with, and that tool's manifest.
    pub(super) own: Option<(Tool, Member)>,
    pub(super) preset: Option<Preset>,
    /// A manifest in a format that is not read.
    pub(super) unread: Option<RepoPath>,
}

/// Files that state a version or dependencies, in formats that dispat does not read.
const UNREAD: [&str; 10] = [
    "setup.py",
    "mix.exs",
    "build.sbt",
    "meson.build",
    "shard.yml",
    "Project.toml",
    "DESCRIPTION",
    "*.podspec",
    "*.cabal",
    "*.rockspec",
];

impl Manifests {
    /// `preset` is what the key of that name says, if any level has it.
    pub(super) fn read(
        scan: &Scan<'_>,
        found: &FoundPackage,
        preset: Option<PresetChoice>,
    ) -> Result<Self> {
        let (reader, dir) = (&scan.reader, &found.dir);
        let tool = match preset {
            Some(PresetChoice::Tool(tool)) => Some(tool),
            Some(PresetChoice::None) | None => found.listed_by,
        };
        let read = |tool: Tool| {
            let member = Member::read(reader, dir, tool.manifest()).map_err(ConfigError::new)?;
            let (name, file) = (tool.name(), dir.join(tool.manifest()));
            let advice = "give the package another preset, or preset: none";
            let absent = || ConfigError::new(format!("the preset {name} needs {file}; {advice}"));
            Ok((tool, member.ok_or_else(absent)?))
        };
        let own = tool.map(read).transpose()?;
        let preset = own.as_ref().filter(|_| preset != Some(PresetChoice::None));
        let preset = preset.map(|(tool, member)| Preset::new(*tool, reader, dir, member));
        let preset = preset.transpose().map_err(ConfigError::new)?;
        let files = reader.file_names(dir).unwrap_or_default();
        let unread = files.iter().find(|name| UNREAD.iter().any(|it| glob::matches(it, name)));
        let all = Member::all_in(reader, dir, &files);
        Ok(Self { all, own, preset, unread: unread.map(|name| dir.join(name)) })
    }

    /// The manifest that speaks for the package. A private one beside another is there for tooling.
    pub(super) fn main(&self) -> Option<&Member> {
        let named = || self.all.iter().filter(|member| member.name.is_some());
        let own = self.own.as_ref().map(|(_, member)| member);
        own.or_else(|| named().find(|it| !it.is_private)).or_else(|| named().next())
    }

    /// Every name that they give the package.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let spellings = self.all.iter().flat_map(|it| [it.name.as_deref(), it.name_in_tags()]);
        spellings.flatten().collect::<BTreeSet<_>>().into_iter()
    }

    pub(super) fn facts(&self) -> ManifestFacts {
        let inherited = self.all.iter().flat_map(|member| member.inherited.iter().cloned());
        ManifestFacts {
            version: self.main().and_then(|member| member.version.clone()),
            is_discovered: self.own.is_some(),
            is_private: self.own.as_ref().is_some_and(|(tool, member)| {
                // A module names its parent's version, so it cannot stay behind when that moves.
                let follows_parent = *tool == Tool::Maven && member.version_home.is_some();
                member.is_private && !follows_parent
            }),
            inherited: inherited.collect::<BTreeSet<_>>().into_iter().collect(),
            workspace_files: self.own.as_ref().map_or(&[], |(tool, _)| manifest_names(*tool)),
            ecosystems: self.all.iter().map(|it| it.ecosystem).collect(),
            lock_names: self.all.iter().flat_map(|it| lock_names_in(it.ecosystem)).collect(),
            has_unread_manifest: self.unread.is_some(),
            ..ManifestFacts::default()
        }
    }
}

/// Decides which private packages can have releases. Tags that a public package reads are that
/// package's, and where nothing is public, tags are all that a release is for.
pub(super) fn resolve_private_packages(scan: &Scan<'_>, workspace: &mut Workspace) {
    let public = workspace.packages.iter();
    let public = public.filter(|it| !it.stated.is_private && it.versioning != Versioning::None);
    let public_tags: BTreeSet<_> = public.map(|it| (it.repository, it.tags.clone())).collect();
    for (package, found) in workspace.packages.iter_mut().zip(&scan.packages) {
        let is_stated = scan.layers_of(found).any(|layer: &Layer| layer.version_rule.is_some());
        if public_tags.is_empty() || is_stated {
            package.stated.is_private = false;
        } else if package.stated.is_private
            && public_tags.contains(&(package.repository, package.tags.clone()))
        {
            package.versioning = Versioning::None;
        }
    }
}
