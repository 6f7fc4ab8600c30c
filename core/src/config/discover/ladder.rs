//! How the keys of the root, a space and a package combine.
//!
//! Maps and records are shared until a level changes them, so thousands of packages that state
//! nothing cost a few pointers each.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::Arc;

use super::survey::{FoundPackage, Survey, ignore_layer};
use crate::config::error::{Result, Stated};
use crate::config::field::set;
use crate::config::files::Files;
use crate::config::keys::aliases::AliasEntry;
use crate::config::keys::auto_version::AutoVersionKeys;
use crate::config::keys::layer::Layer;
use crate::config::keys::scripts::commands;
use crate::config::keys::versioning::{Axis, Mode, Sharing};
use crate::config::root::RootConfig;
use crate::name::{GroupName, RepoPath};
use crate::tag_format::TagFormat;
use crate::workspace::{
    AutoVersion, BelowOne, Changelog, Concurrency, EnvMap, Flow, Forge, ManifestFacts, Package,
    Placement, Platform, Relation, RunOnly, Scripts, Slot, Space, Versioning, Webhook,
};

/// The keys that hold at some level.
#[derive(Clone, Default)]
pub(super) struct Settings<'a> {
    pub(super) scripts: Scripts,
    pub(super) env: EnvMap,
    pub(super) axis: Option<&'a Axis>,
    pub(super) aliases: &'a [AliasEntry],
    pub(super) manifest_names: &'a [Stated],
    pub(super) outputs: &'a [Stated],
    run_only: [RunOnly; 2],
    platforms: &'a [Platform],
    flow: BTreeMap<Slot, &'a [Stated]>,
    tag_format: TagFormat,
    below_one: BelowOne,
    scopes: &'a [String],
    relation: Relation,
    revert_on_fail: bool,
    weight: Concurrency,
    auto_version: Option<&'a AutoVersionKeys>,
    changelog: Arc<Changelog>,
    forge: Arc<Forge>,
    webhooks: Arc<[Webhook]>,
    src: Option<&'a Stated>,
}

impl<'a> Settings<'a> {
    /// These settings, overridden by `layers` in turn.
    pub(super) fn under(&self, layers: impl IntoIterator<Item = &'a Layer>) -> Self {
        let mut settings = self.clone();
        layers.into_iter().for_each(|layer| settings.apply(layer));
        settings
    }

    fn apply(&mut self, layer: &'a Layer) {
        if !layer.scripts.is_empty() {
            Arc::make_mut(&mut self.scripts).extend(layer.scripts.clone());
        }
        if !layer.env.is_empty() {
            Arc::make_mut(&mut self.env).extend(layer.env.clone());
        }
        if let Some(keys) = &layer.changelog {
            keys.apply(Arc::make_mut(&mut self.changelog));
        }
        if let Some(keys) = &layer.forge {
            keys.apply(Arc::make_mut(&mut self.forge));
        }
        if !layer.manifest_names.is_empty() {
            self.manifest_names = &layer.manifest_names;
        }
        self.flow.extend(layer.flow.iter().map(|(slot, names)| (*slot, names.as_slice())));
        self.axis = layer.axis.as_ref().or(self.axis);
        self.auto_version = layer.auto_version.as_ref().or(self.auto_version);
        self.src = layer.src.as_ref().or(self.src);
        self.below_one.breaking = layer.below_one.breaking.or(self.below_one.breaking);
        self.below_one.feature = layer.below_one.feature.or(self.below_one.feature);
        set(&mut self.scopes, layer.scopes.as_deref());
        set(&mut self.aliases, layer.aliases.as_deref());
        set(&mut self.tag_format, layer.tag_format.clone());
        set(&mut self.webhooks, layer.webhooks.clone());
        set(&mut self.relation, layer.relation);
        set(&mut self.revert_on_fail, layer.revert_on_fail);
        set(&mut self.weight, layer.weight);
        set(&mut self.run_only, layer.placement.run_only);
        set(&mut self.platforms, layer.placement.platforms.as_deref());
        set(&mut self.outputs, layer.placement.outputs.as_deref());
    }

    /// The package that has these settings, so far without providers.
    pub(super) fn package(
        &self,
        files: &dyn Files,
        survey: &Survey<'_>,
        found: &FoundPackage,
        space: &Space,
    ) -> Result<Package> {
        let (config, entry) = (survey.root_of(found).config, survey.roots[0].config);
        let repository = survey.composition.owner_of(&found.dir);
        let (commit, key) = (
            &survey.composition.repositories[repository.0].commit,
            found.name.as_str().to_lowercase(),
        );
        let mut forge = Arc::clone(&self.forge);
        if repository != survey.composition.entry() {
            Arc::make_mut(&mut forge).is_foreign = true;
        }
        let own_ignore =
            ignore_layer(&found.dir, survey.layers_of(found), found.ignore_file.clone());
        Ok(Package {
            placement: Placement {
                build: self.run_only[0],
                publish: self.run_only[1],
                platforms: self.platforms.to_vec(),
                outputs: self.outputs.iter().map(|root| root.text.clone()).collect(),
            },
            name: found.name.clone(),
            space: found.space,
            repository,
            dir: found.dir.clone(),
            scope_dir: self.scope_dir(files, entry, &found.dir)?,
            ignore: found.outer_ignore.iter().cloned().chain(own_ignore).collect(),
            providers: Vec::new(),
            versioning: self.versioning(config, space)?,
            initial: (config.initials.get(&key).or_else(|| entry.initials.get(&key)))
                .map(|(_, version)| version.clone()),
            below_one: self.below_one,
            scopes: self.scopes.to_vec(),
            stated: ManifestFacts::default(),
            tags: self.tag_format.for_package(&found.name),
            aliases: self.aliases.iter().map(|alias| alias.resolve(commit.force)).collect(),
            scripts: Arc::clone(&self.scripts),
            own_scripts: survey.layers_of(found).flat_map(Layer::script_names).collect(),
            flow: self.flow(config, space)?,
            env: Arc::clone(&self.env),
            relation: self.relation,
            revert_on_fail: self.revert_on_fail,
            weight: self.weight,
            auto_version: self.auto_version(survey, config)?,
            manifest_names: self.manifest_names.iter().map(|name| name.text.clone()).collect(),
            changelog: Arc::clone(&self.changelog),
            forge,
            webhooks: Arc::clone(&self.webhooks),
        })
    }

    fn scope_dir(
        &self,
        files: &dyn Files,
        config: &RootConfig,
        dir: &RepoPath,
    ) -> Result<RepoPath> {
        let Some(src) = self.src else { return Ok(dir.clone()) };
        let scope = dir.join(&src.text);
        let fault = match files.is_folder(&scope.under(&config.root)) {
            Ok(true) => return Ok(scope),
            Ok(false) => "names a file, want a folder".into(),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                "names no folder inside the package".into()
            }
            Err(error) => format!("cannot be read: {error}"),
        };
        Err(src.error(format_args!("src {:?} {fault}", src.text)))
    }

    fn versioning(&self, config: &RootConfig, space: &Space) -> Result<Versioning> {
        let (group, Sharing { numbers, is_sparse }) = match self.axis {
            None | Some(Axis::Mode(Mode::Independent)) => return Ok(Versioning::Independent),
            Some(Axis::Mode(Mode::None)) => return Ok(Versioning::None),
            Some(Axis::Mode(Mode::Shared(sharing))) => (space.name.as_str().into(), *sharing),
            Some(Axis::Group(name)) => {
                (GroupName::new(name.text.to_lowercase()), config.group(name)?)
            }
        };
        Ok(Versioning::Shared { group, numbers, is_sparse })
    }

    fn flow(&self, config: &RootConfig, space: &Space) -> Result<Flow> {
        let sequence = |(&slot, names): (&Slot, &&[Stated])| {
            let from = |scripts: &Scripts| commands("flow", slot.key(), names, scripts);
            // The login runs once for the space, so it should not depend on who publishes first.
            let shared = if slot == Slot::Login { from(&space.scripts).ok() } else { None };
            let locks = config.run.locks_of(names.iter().map(|name| &name.text));
            Ok((slot, shared.map_or_else(|| from(&self.scripts), Ok)?, locks))
        };
        self.flow.iter().map(sequence).collect()
    }

    fn auto_version(
        &self,
        survey: &Survey<'_>,
        config: &RootConfig,
    ) -> Result<Option<Arc<AutoVersion>>> {
        let Some(keys) = self.auto_version.filter(|keys| keys.is_enabled) else { return Ok(None) };
        // A name may be that of a package in a repository that takes no part.
        for name in keys.only.iter().filter(|_| survey.composition.excluded.is_empty()) {
            let text = name.text.as_str();
            if survey.names.matching(text).iter().all(|(_, known)| known.as_str() != text) {
                let suggestion = survey.names.did_you_mean(text);
                return Err(name.error(format_args!(
                    "autoVersion.only: unknown package {text:?}{suggestion}"
                )));
            }
        }
        Ok(Some(Arc::new(AutoVersion {
            only: keys.only.iter().map(|name| name.text.as_str().into()).collect(),
            sync_lock: commands("autoVersion", "syncLock", &keys.sync_lock, &self.scripts)?,
            sync_guards: config.run.locks_of(keys.sync_lock.iter().map(|name| &name.text)),
            ..keys.policy.clone()
        })))
    }
}
