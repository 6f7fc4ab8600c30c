//! How the keys of the root, a space and a package combine.
//!
//! Maps and records are shared until a level changes them, so thousands of packages that state
//! nothing cost a few pointers each.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::manifests::Manifests;
use super::scan::{FoundPackage, Scan, ignore_layer};
use crate::base::{GroupName, RepoPath};
use crate::config::error::Result;
use crate::config::files::{Files, is_absent};
use crate::config::keys::aliases::AliasEntry;
use crate::config::keys::auto_version::AutoVersionKeys;
use crate::config::keys::layer::Layer;
use crate::config::keys::scripts::commands;
use crate::config::keys::set;
use crate::config::keys::versioning::{Mode, Sharing, VersionRule};
use crate::config::members::{Tool, go_tag_format};
use crate::config::preset::{Preset, PresetChoice, Step};
use crate::config::root::RootConfig;
use crate::config::spanned::Spanned;
use crate::model::tag_format::TagFormat;
use crate::model::workspace::{
    AutoVersion, BelowOne, Changelog, Concurrency, EnvMap, Flow, FlowKey, Forge, Package,
    Placement, Platform, PresetUse, Relation, RunOnly, Scripts, SharedNumbers, Space, Timeout,
    Versioning, Webhook,
};

/// The keys that hold at some level.
#[derive(Clone, Default)]
pub(super) struct Settings<'a> {
    pub(super) scripts: Scripts,
    pub(super) env: EnvMap,
    pub(super) timeout: Timeout,
    pub(super) version_rule: Option<&'a VersionRule>,
    pub(super) aliases: &'a [AliasEntry],
    pub(super) manifest_names: &'a [Spanned],
    pub(super) outputs: Option<&'a [Spanned]>,
    pub(super) preset: Option<PresetChoice>,
    /// The names of the preset's scripts, for the keys that `flow` leaves to it.
    preset_flow: Vec<(FlowKey, String)>,
    /// Whether a level has replaced the preset's publish script, by name or in `flow`.
    has_own_publish: bool,
    run_only: [RunOnly; 2],
    platforms: &'a [Platform],
    flow: BTreeMap<FlowKey, &'a [Spanned]>,
    tag_format: TagFormat,
    below_one: BelowOne,
    scopes: &'a [String],
    relation: Option<Relation>,
    revert_on_fail: bool,
    weight: Concurrency,
    auto_version: Option<&'a AutoVersionKeys>,
    changelog: Arc<Changelog>,
    pub(super) forge: Arc<Forge>,
    webhooks: Arc<[Webhook]>,
    src: Option<&'a Spanned>,
}

impl<'a> Settings<'a> {
    /// These settings, overridden by `layers` in turn.
    pub(super) fn overridden_by(&self, layers: impl IntoIterator<Item = &'a Layer>) -> Self {
        let mut settings = self.clone();
        layers.into_iter().for_each(|layer| settings.apply(layer));
        settings
    }

    fn apply(&mut self, layer: &'a Layer) {
        if !layer.scripts.0.is_empty() {
            Arc::make_mut(&mut self.scripts).extend(layer.scripts.0.clone());
        }
        if !layer.env.0.is_empty() {
            Arc::make_mut(&mut self.env).extend(layer.env.0.clone());
        }
        if let Some(keys) = &layer.changelog {
            keys.apply(Arc::make_mut(&mut self.changelog));
        }
        if let Some(keys) = &layer.github {
            keys.apply(Arc::make_mut(&mut self.forge));
        }
        if let Some(keys) = &layer.forge {
            keys.apply(Arc::make_mut(&mut self.forge));
        }
        if !layer.manifest_names.is_empty() {
            self.manifest_names = &layer.manifest_names;
        }
        self.flow.extend(layer.flow.0.iter().map(|(key, names)| (*key, names.value.as_slice())));
        self.preset = layer.preset.or(self.preset);
        self.version_rule = layer.version_rule.as_ref().or(self.version_rule);
        self.auto_version = layer.auto_version.as_deref().or(self.auto_version);
        self.src = layer.src.as_ref().map(|src| &src.0).or(self.src);
        self.below_one.breaking = layer.below_one.breaking.or(self.below_one.breaking);
        self.below_one.feature = layer.below_one.feature.or(self.below_one.feature);
        set(&mut self.scopes, layer.scopes.as_deref());
        set(&mut self.aliases, layer.alias_tags.as_deref());
        set(&mut self.tag_format, layer.tag_format.clone());
        set(&mut self.webhooks, layer.webhooks.as_ref().map(|list| list.0.clone()));
        set(&mut self.timeout, layer.timeout);
        self.relation = layer.relation.or(self.relation);
        set(&mut self.revert_on_fail, layer.revert_on_fail);
        set(&mut self.weight, layer.concurrency.0);
        set(&mut self.run_only, layer.run_only.0);
        set(&mut self.platforms, layer.build_platforms.as_ref().map(|list| &*list.0));
        self.outputs = layer.build_outputs.as_ref().map(|list| &*list.0).or(self.outputs);
    }

    /// Takes from the package's preset whatever no level has set.
    pub(super) fn fill_in_preset(
        &mut self,
        scan: &Scan<'_>,
        found: &FoundPackage,
        manifests: &Manifests,
    ) {
        let Some((tool, member)) = &manifests.own else { return };
        let local_dir = scan.root_of(found).local(&found.dir);
        if *tool == Tool::Go && scan.layers_of(found).all(|layer| layer.tag_format.is_none()) {
            set(&mut self.tag_format, TagFormat::parse(&go_tag_format(&local_dir, member)).ok());
        }
        // What all packages publish with is not meant for a private one. Its own script may be.
        let publishes = |layer: &Layer| layer.flow.0.contains_key(&FlowKey::Publish);
        let space = &scan.spaces[found.space.0];
        let of_own_space = space.layers().filter(|_| space.name.as_str() != tool.name());
        if member.is_private && !scan.layers_of(found).chain(of_own_space).any(publishes) {
            self.flow.insert(FlowKey::Publish, &[]);
            self.flow.insert(FlowKey::VerifyPublish, &[]);
        }

        let Some(preset) = &manifests.preset else { return };
        // Another way of publishing may well go to another registry than the preset would ask.
        let has_own_way = self.flow.contains_key(&FlowKey::Publish);
        let has_own_registry =
            has_own_way || self.scripts.contains_key(&preset.script_name(Step::Publish));
        self.has_own_publish = has_own_registry;
        let gets_rights_later = self.run_only[1] == RunOnly::Worker
            || [FlowKey::Login, FlowKey::BeforePublish]
                .iter()
                .any(|key| self.flow.contains_key(key));
        for (step, command) in &preset.scripts {
            let applies = match step {
                Step::Pack => !has_own_way && !self.flow.contains_key(&FlowKey::BeforePublish),
                Step::Rights => !has_own_registry && !gets_rights_later,
                Step::Verify => !has_own_registry,
                _ => true,
            };
            let name = preset.script_name(*step);
            if let Some(key) = step.flow_key().filter(|key| applies && !self.flow.contains_key(key))
            {
                self.preset_flow.push((key, name.clone()));
            }
            Arc::make_mut(&mut self.scripts).entry(name).or_insert_with(|| vec![command.clone()]);
        }
        for (name, value) in preset.env() {
            Arc::make_mut(&mut self.env).entry(name).or_insert(value);
        }
    }

    fn preset_use(&self, preset: &Preset) -> PresetUse {
        let builds_by_preset = !self.flow.contains_key(&FlowKey::Build);
        let steps = [Step::Install].into_iter().chain(builds_by_preset.then_some(Step::BuildRoot));
        let setup = steps.filter(|step| preset.has(*step));
        PresetUse {
            tool: preset.tool_name,
            home: preset.home.clone(),
            shares_lock: self.auto_version.is_none_or(|keys| keys.sync_lock.is_empty()),
            setup: setup.map(|step| self.scripts[&preset.script_name(step)].clone()).collect(),
        }
    }

    fn placement(&self, preset: Option<&Preset>) -> Placement {
        // A build of the user's own may leave other files, and their publish script may want others.
        let building = preset.filter(|preset| {
            let is_its_build = |name: &Spanned| name.value == preset.script_name(Step::Build);
            self.flow.get(&FlowKey::Build).is_none_or(|names| names.iter().any(is_its_build))
        });
        let publishing = preset.filter(|_| !self.has_own_publish);
        let feeds_consumers = building.filter(|_| self.outputs.is_none_or(<[_]>::is_empty));
        let feeds_consumers = feeds_consumers.map(|it| it.feeds_consumers);
        let building = building.filter(|_| self.outputs.is_none());
        let stated = || self.outputs.into_iter().flatten().map(|root| root.value.clone()).collect();

        let needs_are_unknown = self.outputs.is_none() && building.and(publishing).is_none();
        let is_only_tagged = self.flow.get(&FlowKey::Publish).is_some_and(|it| it.is_empty());
        let guards_checkout = needs_are_unknown && !(building.is_some() && is_only_tagged);
        let mut guarded = publishing.map(|it| it.published.clone()).unwrap_or_default();
        guarded.extend(needs_are_unknown.then(String::new));
        Placement {
            build: self.run_only[0],
            publish: self.run_only[1],
            platforms: self.platforms.to_vec(),
            outputs: building.map_or_else(stated, |it| it.outputs.clone()),
            guarded,
            guards_checkout,
            caches: preset.map(|it| it.caches).unwrap_or_default(),
            feeds_consumers,
        }
    }

    /// The package that has these settings, so far without providers.
    pub(super) fn package(
        &self,
        scan: &Scan<'_>,
        found: &FoundPackage,
        space: &Space,
        manifests: &Manifests,
    ) -> Result<Package> {
        let (config, entry) = (scan.root_of(found).config, scan.roots[0].config);
        let repository = scan.composition.owner_of(&found.dir);
        let commit = &scan.composition.repositories[repository.0].commit;
        let key = found.name.as_str().to_lowercase();
        let initial = config.initials.get(&key).or_else(|| entry.initials.get(&key));
        let mut forge = Arc::clone(&self.forge);
        if repository != scan.composition.entry() {
            Arc::make_mut(&mut forge).is_foreign = true;
        }
        let own_ignore = ignore_layer(&found.dir, scan.layers_of(found), found.ignore_file.clone());
        let manifest_name = manifests.main().and_then(|member| member.name_in_tags());
        let preset = manifests.preset.as_ref();
        let preset_scripts = preset
            .into_iter()
            .flat_map(|it| it.scripts.iter().map(|(step, _)| it.script_name(*step)));
        let stated_scripts = scan.layers_of(found).flat_map(Layer::script_names);
        let flow = self.flow(config, space)?;
        let manifest_scopes = manifests.names().map(String::from);
        let versioning = match self.version_rule {
            Some(rule) => ruled_versioning(rule, config, space)?,
            None => stated_versioning(manifests),
        };
        let mut changelog = Arc::clone(&self.changelog);
        if changelog.is_per_group && versioning.fixed_group().is_some() {
            let root = &scan.composition.repositories[repository.0].path;
            Arc::make_mut(&mut changelog).group_folder = Some(root.clone());
        }
        Ok(Package {
            placement: self.placement(preset),
            name: found.name.clone(),
            space: found.space,
            repository,
            dir: found.dir.clone(),
            scope_dir: self.scope_dir(scan.files, &entry.root, &found.dir)?,
            ignore: found.outer_ignore.iter().cloned().chain(own_ignore).collect(),
            providers: Vec::new(),
            versioning,
            initial: initial.map(|(_, version)| version.clone()),
            below_one: self.below_one,
            scopes: self.scopes.iter().cloned().chain(manifest_scopes).collect(),
            stated: manifests.facts(),
            tags: (self.tag_format)
                .for_names(&found.name, manifest_name.unwrap_or(found.name.as_str())),
            aliases: self.aliases.iter().map(|alias| alias.resolve(commit.force)).collect(),
            scripts: Arc::clone(&self.scripts),
            own_scripts: stated_scripts.chain(preset_scripts).collect(),

            env: Arc::clone(&self.env),
            timeout: self.timeout,
            // Under a preset a consumer is built against its provider's folder, so it may well need
            // what a failed release has there.
            relation: self
                .relation
                .unwrap_or(Relation { is_blocking: preset.is_some(), ..Relation::default() }),
            revert_on_fail: self.revert_on_fail,
            weight: self.weight,
            auto_version: self.auto_version(scan, config, manifests, &flow)?,
            flow,
            preset: preset.map(|preset| self.preset_use(preset)),
            manifest_names: self.manifest_names.iter().map(|name| name.value.clone()).collect(),
            changelog,
            forge,
            webhooks: Arc::clone(&self.webhooks),
        })
    }

    fn scope_dir(&self, files: &dyn Files, root: &Path, dir: &RepoPath) -> Result<RepoPath> {
        let Some(src) = self.src else { return Ok(dir.clone()) };
        let scope = dir.join(&src.value);
        let problem = match files.is_folder(&scope.under(root)) {
            Ok(true) => return Ok(scope),
            Ok(false) => "names a file, want a folder".into(),
            Err(error) if is_absent(&error) => "names no folder inside the package".into(),
            Err(error) => format!("cannot be read: {error}"),
        };
        Err(src.error(format_args!("src {:?} {problem}", src.value)))
    }

    fn flow(&self, config: &RootConfig, space: &Space) -> Result<Flow> {
        let sequence = |(&flow_key, names): (&FlowKey, &&[Spanned])| {
            let from = |scripts: &Scripts| commands("flow", flow_key.key(), names, scripts);
            // The login runs once for the space, so it should not depend on who publishes first.
            let shared = if flow_key == FlowKey::Login { from(&space.scripts).ok() } else { None };
            let locks = config.run.locks_of(names.iter().map(|name| &name.value));
            Ok((flow_key, shared.map_or_else(|| from(&self.scripts), Ok)?, locks))
        };
        let of_preset = |(flow_key, name): &(FlowKey, String)| {
            Ok((*flow_key, self.scripts[name].clone(), config.run.locks_of([name])))
        };
        self.flow.iter().map(sequence).chain(self.preset_flow.iter().map(of_preset)).collect()
    }

    fn auto_version(
        &self,
        scan: &Scan<'_>,
        config: &RootConfig,
        manifests: &Manifests,
        flow: &Flow,
    ) -> Result<Option<Arc<AutoVersion>>> {
        let policy = match self.auto_version {
            Some(keys) if keys.enabled == Some(false) => None,
            Some(keys) => {
                check_known(scan, &keys.only)?;
                Some(AutoVersion {
                    only: keys.only.iter().map(|name| name.value.as_str().into()).collect(),
                    sync_lock: commands("autoVersion", "syncLock", &keys.sync_lock, &self.scripts)?,
                    sync_guards: config.run.locks_of(keys.sync_lock.iter().map(|name| &name.value)),
                    ..keys.policy()
                })
            }
            None => manifests.preset.as_ref().map(|_| AutoVersion::default()),
        };
        let Some(mut policy) = policy else { return Ok(None) };
        policy.replaces_protocols =
            flow.commands(FlowKey::Publish).iter().any(|it| publishes_with_npm(it));
        if let Some((preset, (tool, member))) =
            manifests.preset.as_ref().zip(manifests.own.as_ref())
        {
            policy.needs_link = member.needs_link;
            policy.is_written_last = *tool == Tool::Go;
            // It refreshes the preset's lock file unless it has a `syncLock` of its own.
            if preset.has(Step::Lock) && policy.sync_lock.is_empty() {
                let name = preset.script_name(Step::Lock);
                policy.sync_lock.clone_from(&self.scripts[&name]);
                policy.sync_guards = config.run.locks_of([&name]);
            }
        }
        Ok(Some(Arc::new(policy)))
    }
}

/// Whether `command` runs npm's own `publish`, and not that of pnpm or Yarn.
fn publishes_with_npm(command: &str) -> bool {
    command
        .match_indices("npm publish")
        .any(|(at, _)| !command[..at].ends_with('p') && !command[..at].ends_with("yarn "))
}

fn check_known(scan: &Scan<'_>, only: &[Spanned]) -> Result<()> {
    // A name may be that of a package in a repository that takes no part.
    for name in only.iter().filter(|_| scan.composition.excluded.is_empty()) {
        let text = name.value.as_str();
        if scan.names.matching(text).iter().all(|(_, known)| known.as_str() != text) {
            let suggestion = scan.names.did_you_mean(text);
            let message = format!("autoVersion.only: unknown package {text:?}{suggestion}");
            return Err(name.error(message));
        }
    }
    Ok(())
}

fn ruled_versioning(rule: &VersionRule, config: &RootConfig, space: &Space) -> Result<Versioning> {
    let (group, Sharing { numbers, is_sparse }) = match rule {
        VersionRule::Mode(Mode::Independent) => return Ok(Versioning::Independent),
        VersionRule::Mode(Mode::None) => return Ok(Versioning::None),
        VersionRule::Mode(Mode::Shared(sharing)) => (space.name.as_str().to_owned(), *sharing),
        VersionRule::Group(name) => (name.value.to_lowercase(), config.group(name)?),
    };
    Ok(Versioning::Shared { group: GroupName::new(group), numbers, is_sparse })
}

/// Packages that inherit the one version of their workspace can only be released together.
fn stated_versioning(manifests: &Manifests) -> Versioning {
    let Some((tool, member)) = &manifests.own else { return Versioning::Independent };
    let Some(home) = &member.version_home else { return Versioning::Independent };
    let group = GroupName::new(RepoPath::from(tool.name()).join(home.as_str()).as_str());
    Versioning::Shared { group, numbers: SharedNumbers::All, is_sparse: false }
}
