//! What a package takes from its manifests: facts for the planner, and the settings of its preset.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::scan::{FoundPackage, Scan};
use crate::base::quote;
use crate::config::error::{ConfigError, Result};
use crate::config::keys::layer::Layer;
use crate::config::members::{Member, Tool};
use crate::config::preset::{Lock, Preset, PresetChoice};
use crate::model::workspace::{ManifestFacts, RunHook, Versioning, Workspace};

/// The manifests in the folder of one package.
pub(super) struct Manifests {
    pub(super) all: Vec<Member>,
    /// The tool that it is handled with, and that tool's manifest.
    pub(super) own: Option<(Tool, Member)>,
    /// Its lock file, if it has a preset.
    pub(super) lock: Option<Lock>,
    has_preset: bool,
}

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
        let mut manifests = Self {
            all: Member::all_in(reader, dir),
            own: tool.map(read).transpose()?,
            lock: None,
            has_preset: preset != Some(PresetChoice::None),
        };
        manifests.lock = manifests.preset().and_then(|preset| preset.lock(reader, dir));
        Ok(manifests)
    }

    pub(super) fn preset(&self) -> Option<Preset<'_>> {
        let (tool, member) = self.own.as_ref().filter(|_| self.has_preset)?;
        Some(Preset { tool: *tool, member })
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

/// Has the release commit take the files outside the packages that presets write, and refreshes the
/// lock files that come last just before it.
pub(super) fn record_shared_files(
    scan: &Scan<'_>,
    manifests: &[Manifests],
    workspace: &mut Workspace,
) {
    let mut included = BTreeSet::new();
    let mut locks_before_commit = BTreeMap::new();
    for (package, manifests) in workspace.packages.iter().zip(manifests) {
        let Some(Preset { tool, member }) = manifests.preset() else { continue };
        let repository = package.repository;
        // A crate's requirements move with its siblings, even if it is not released itself.
        let is_unreleased = package.versioning == Versioning::None;
        if tool == Tool::Cargo && (is_unreleased || member.is_private) && !member.needs.is_empty() {
            included.insert((repository, member.file.clone()));
        }
        if is_unreleased || package.auto_version.is_none() {
            continue;
        }
        if let Some(lock) = &manifests.lock {
            included.insert((repository, lock.file.clone()));
            if lock.runs_before_commit {
                let commands = package.scripts.get(&lock.script.0).unwrap_or(&lock.script.1);
                let key = (repository, lock.file.clone());
                locks_before_commit.entry(key).or_insert(commands.clone());
            }
        }
        // Cargo keeps the shared version and the ranges of siblings in the workspace's manifest.
        if tool == Tool::Cargo {
            let above = package.dir.ancestors().skip(1).map(|dir| dir.join(tool.manifest()));
            let above = above.filter(|file| *file != member.file && scan.reader.has(file));
            included.extend(above.last().map(|file| (repository, file)));
        }
    }
    for (id, file) in included {
        let repository = &mut workspace.repositories[id.0];
        let file = repository.local(&file);
        if !repository.commit.include.contains(&file) {
            repository.commit.include.push(file);
        }
    }
    for ((id, file), commands) in locks_before_commit {
        let repository = &mut workspace.repositories[id.0];
        let folder = repository.local(&file).parent().unwrap_or_default();
        let in_folder = |command: String| match folder.as_str() {
            "" => command,
            folder => format!("cd -- {} || exit\n{command}", quote(folder)),
        };
        let commands = commands.into_iter().map(in_folder).collect();
        let run = match &mut repository.own_file {
            Some(own) => &mut Arc::make_mut(own).run,
            None => &mut workspace.run,
        };
        run.hooks.prepend(RunHook::BeforeCommit, commands);
    }
}
