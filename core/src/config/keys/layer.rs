//! The keys that the root, a space and a package may each set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::aliases::AliasEntry;
use super::auto_version::AutoVersionKeys;
use super::dependencies::{self, Declaration};
use super::placement::PlacementKeys;
use super::records::{ChangelogKeys, ForgeKeys};
use super::versioning::VersionRule;
use super::{paths, scheduling, scripts, versioning, webhooks};
use crate::config::error::{Result, Stated};
use crate::config::field::{Field, Table};
use crate::config::members::Tool;
use crate::config::preset::PresetChoice;
use crate::model::tag_format::TagFormat;
use crate::model::workspace::{
    BelowOne, Concurrency, FlowKey, IgnorePattern, Relation, Sequence, Timeout, Webhook,
};

/// Where a layer is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Root,
    /// `spaces.<name>`
    Space,
    /// The file in a space's folder.
    SpaceFile,
    /// An entry of a `packages` map.
    Entry,
    /// The file in a package's folder.
    PackageFile,
}

impl Level {
    fn is_package(self) -> bool {
        matches!(self, Self::Entry | Self::PackageFile)
    }
}

/// What one level states. Whatever it leaves out is inherited.
#[derive(Debug, Default)]
pub(crate) struct Layer {
    /// The file of a space or a package, if it is the whole of one.
    pub(crate) file: Option<PathBuf>,
    pub(crate) scripts: BTreeMap<String, Sequence>,
    /// Names of scripts.
    pub(crate) flow: BTreeMap<FlowKey, Vec<Stated>>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) timeout: Option<Timeout>,
    pub(crate) tag_format: Option<TagFormat>,
    pub(crate) aliases: Option<Vec<AliasEntry>>,
    pub(crate) version_rule: Option<VersionRule>,
    pub(crate) preset: Option<PresetChoice>,
    pub(crate) below_one: BelowOne,
    pub(crate) relation: Option<Relation>,
    pub(crate) revert_on_fail: Option<bool>,
    pub(crate) auto_version: Option<AutoVersionKeys>,
    pub(crate) changelog: Option<Box<ChangelogKeys>>,
    pub(crate) forge: Option<Box<ForgeKeys>>,
    pub(crate) webhooks: Option<Arc<[Webhook]>>,
    pub(crate) placement: PlacementKeys,
    pub(crate) src: Option<Stated>,
    pub(crate) ignore: Vec<IgnorePattern>,
    /// The root has none: its `concurrency` is the budget.
    pub(crate) weight: Option<Concurrency>,
    pub(crate) dependencies: Vec<Declaration>,
    pub(crate) manifest_names: Vec<Stated>,
    pub(crate) scopes: Option<Vec<String>>,
    /// Its `packages` map, by lower-case name.
    pub(crate) packages: BTreeMap<String, PackageEntry>,
    /// The variables that its keys name as holding a secret.
    pub(crate) secret_variables: Vec<String>,
}

/// An entry of a `packages` map.
#[derive(Debug)]
pub(crate) struct PackageEntry {
    /// Its key, as it was spelt.
    pub(crate) key: Stated,
    /// What messages call it.
    pub(crate) label: String,
    /// The folder of a standalone package.
    pub(crate) path: Option<Stated>,
    pub(crate) layer: Layer,
}

impl Layer {
    /// `label_prefix` starts the labels of its dependencies and entries. It is empty or ends in `: `.
    pub(crate) fn read(table: &mut Table<'_>, level: Level, label_prefix: &str) -> Self {
        let mut secret_variables = Vec::new();
        table.skip("custom");
        let mut layer = Self {
            scripts: table.get("scripts", scripts::scripts).unwrap_or_default(),
            flow: table
                .table("flow", |table| scripts::flow(table, level.is_package()))
                .unwrap_or_default(),
            env: table.get("env", scripts::env).unwrap_or_default(),
            timeout: table.get("timeout", scripts::timeout),
            tag_format: table.get("tagFormat", tag_format),
            aliases: table.get("aliasTags", |field| field.items(AliasEntry::read)),
            version_rule: match level {
                Level::Root => {
                    table.get("versioning", versioning::root_mode).map(VersionRule::Mode)
                }
                _ => versioning::version_rule(table, level != Level::SpaceFile),
            },
            preset: table.get("preset", preset),
            below_one: table.table("belowOne", versioning::below_one).unwrap_or_default(),
            relation: table.get("isBuildWaitingPublish", scheduling::relation),
            revert_on_fail: table.boolean("revertOnFail"),
            auto_version: table.table("autoVersion", AutoVersionKeys::read),
            changelog: table.get("changelog", ChangelogKeys::read).map(Box::new),
            forge: table
                .get("github", |field| ForgeKeys::read(field, &mut secret_variables))
                .map(Box::new),
            webhooks: table.get("webhooks", |field| webhooks::read(field, &mut secret_variables)),
            placement: PlacementKeys::read(table),
            src: table.get("src", paths::src),
            ignore: table.get("ignore", paths::ignore).unwrap_or_default(),
            secret_variables,
            ..Self::default()
        };
        if level != Level::Root {
            layer.weight = table.get("concurrency", scheduling::concurrency).flatten();
        }
        let declarations =
            if level.is_package() { dependencies::providers } else { dependencies::by_consumer };
        let cited = |field: &Field<'_>| {
            declarations(&field.labelled(format!("{label_prefix}dependencies")))
        };
        layer.dependencies = table.get("dependencies", cited).unwrap_or_default();
        if level.is_package() {
            layer.scopes = table.texts("scopes");
            layer.manifest_names =
                table.get("manifestNames", |field| field.list(manifest_name)).unwrap_or_default();
        } else {
            let entry =
                |key: &str, field: &Field<'_>| PackageEntry::read(key, field, level, label_prefix);
            layer.packages = table.get("packages", |field| field.named(entry)).unwrap_or_default();
        }
        layer
    }

    pub(crate) fn script_names(&self) -> impl Iterator<Item = String> {
        self.scripts.keys().cloned()
    }

    /// Reads the file at `path` in the folder of a space or a package.
    pub(crate) fn read_file(table: &mut Table<'_>, level: Level, path: &Path) -> Self {
        let (owner, root_keys, remedy): (_, &[_], _) = match level {
            Level::SpaceFile => ("space", &["spaces"], ""),
            _ => (
                "package",
                &["spaces", "packages"],
                "; if it is one, list the folder in a .dispatexclude beside it",
            ),
        };
        for key in root_keys {
            let file = path.file_name().unwrap_or_default().display();
            table.refuse(key, format_args!("{file} declares {key}, so the folder looks like a monorepo root of its own{remedy}"));
        }
        table.refuse("path", format_args!("path cannot be set in a {owner} folder's config file"));
        let layer = Self::read(table, level, &format!("{}: ", path.display()));
        Self { file: Some(path.to_owned()), ..layer }
    }
}

impl PackageEntry {
    fn read(key: &str, field: &Field<'_>, parent: Level, label_prefix: &str) -> Result<Self> {
        let label = format!("{label_prefix}packages[{key:?}]");
        let owner = match parent {
            Level::Space => format!("{}package {key:?}: ", field.owner()),
            _ => format!("{label}: "),
        };
        field.labelled(owner).table(|table| {
            for key in ["spaces", "packages"] {
                table.refuse(key, format_args!("{key} cannot be set on a package entry"));
            }
            if parent != Level::Root {
                table.refuse("path", "path cannot be set in a space's packages entry");
            }
            let path = table.get("path", paths::folder);
            let layer = Layer::read(table, Level::Entry, &format!("{label}: "));
            if key.trim().is_empty() {
                return Err(field.error_in("a package needs a name"));
            }
            Ok(Self { key: field.place(key), label, path, layer })
        })
    }
}

fn tag_format(field: &Field<'_>) -> Result<TagFormat> {
    let text = field.text()?;
    TagFormat::parse(&text).map_err(|error| field.error(format_args!("{text:?} {error}")))
}

fn preset(field: &Field<'_>) -> Result<PresetChoice> {
    let tools = Tool::NAMES.map(|(name, tool)| (name, PresetChoice::Tool(tool)));
    field.choice(&[&tools[..], &[("none", PresetChoice::None)]].concat())
}

fn manifest_name(field: &Field<'_>) -> Result<Stated> {
    let name = field.stated()?;
    if name.text.trim().is_empty() { Err(field.error("is an empty name")) } else { Ok(name) }
}
