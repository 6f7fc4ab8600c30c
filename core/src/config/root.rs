//! The root file: everything that can be checked before a folder is looked at.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::document::Document;
use super::error::{ConfigError, Result, did_you_mean};
use super::keys::fleet::FleetKeys;
use super::keys::layer::Layer;
use super::keys::levels::SpaceEntry;
use super::keys::log::{LogFormat, LogLevel};
use super::keys::root::{ROOT_SHAPE, RootKeys};
use super::keys::scheduling::Slots;
use super::keys::versioning::{self, Mode, Sharing, VersionRule};
use super::keys::{scripts, set};
use super::locate::Location;
use super::members::Tool;
use super::normalize;
use super::shape::parse_word;
use super::spanned::Spanned;
use super::syntax::Value;
use crate::base::Version;
use crate::model::workspace::{
    CommitErrors, CommitSettings, Execution, ParserOptions, RunHook, RunSettings,
};

/// Flags that replace keys of the root file. The file's value is then not even checked.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// `--log-level`
    pub log_level: Option<String>,
    /// `--log-format`
    pub log_format: Option<String>,
    /// `--concurrency`. Empty leaves the file's.
    pub concurrency: Vec<i64>,
    /// `--quiet-parser`
    pub quiet_parser: Option<bool>,
    /// `--polyrepo`. Turned off, it leaves the entry of any fleet alone.
    pub polyrepo: Option<bool>,
    /// `--configs`, relative to the root. They join those of the file.
    pub configs: Vec<PathBuf>,
}

impl Overrides {
    /// `document` without the keys that these flags replace.
    fn remove_from(&self, mut document: Document) -> Document {
        if let Value::Object(members) = &mut document.top.value {
            members.retain(|key, _| match key.to_lowercase().as_str() {
                "loglevel" => self.log_level.is_none(),
                "logformat" => self.log_format.is_none(),
                "concurrency" => self.concurrency.is_empty(),
                _ => true,
            });
        }
        document
    }
}

/// The root file, checked.
#[derive(Debug, Default)]
pub struct RootConfig {
    /// The monorepo root.
    pub root: PathBuf,
    /// The root file, then the fragments that it refers to.
    pub files: Vec<PathBuf>,
    /// `logLevel`
    pub log_level: LogLevel,
    /// `logFormat`
    pub log_format: LogFormat,
    /// What applies to a run as a whole, as far as the root file tells.
    pub run: RunSettings,
    /// `commit`
    pub commit: CommitSettings,
    /// `unsafeDisableLock`
    pub unsafe_disable_lock: bool,
    pub(super) fleet: FleetKeys,
    /// The files that the command line imports.
    pub(super) imports: Vec<PathBuf>,
    pub(super) parser: ParserOptions,
    pub(super) commit_errors: CommitErrors,
    pub(super) non_package_scopes: Vec<String>,
    /// The tools of `discover`.
    pub(super) discover: Vec<Spanned<Tool>>,
    pub(super) layer: Layer,

    /// The scripts that `locks` names. Any level may define them.
    pub(super) locked_scripts: Vec<Spanned>,
    /// `runOutputs`. This map and the next three are by lower-case name.
    pub(super) sweep_outputs: BTreeMap<String, Vec<Spanned>>,
    pub(super) spaces: BTreeMap<String, SpaceEntry>,
    pub(super) groups: BTreeMap<String, Sharing>,
    /// Each key as it was spelt, and its version.
    pub(super) initials: BTreeMap<String, (String, Version)>,
}

/// Checks the root file.
pub fn load(location: &Location, overrides: &Overrides) -> Result<RootConfig> {
    let document = location.document.as_ref().map_err(Clone::clone)?;
    let keys =
        normalize::read(&overrides.remove_from(document.clone()), &ROOT_SHAPE, String::new())?;
    let mut config = RootConfig::new(keys)?;
    config.root.clone_from(&location.root);
    config.files.clone_from(&document.files);
    config.apply(overrides).map_err(ConfigError::new)?;
    // A file with `execution` may be a worker's, which needs no packages. Discovery asks again.
    if config.run.execution.is_none() {
        config.check_has_packages()?;
    }
    config.check_group_names()?;
    Ok(config)
}

impl RootConfig {
    /// What holds in the folder `root`, which has no configuration.
    pub fn without_file(root: PathBuf, overrides: &Overrides) -> Result<Self> {
        let mut config = Self { root, ..Self::default() };
        config.apply(overrides).map_err(ConfigError::new)?;
        Ok(config)
    }

    /// The number of entries in `spaces`.
    pub fn space_count(&self) -> usize {
        self.spaces.len()
    }

    /// The number of entries in `packages`.
    pub fn package_count(&self) -> usize {
        self.layer.packages.len()
    }

    fn new(keys: RootKeys) -> Result<Self> {
        keys.fleet.check_names()?;
        let mut layer = keys.parent.into_root_layer()?;
        let locked_scripts =
            keys.locks.0.iter().flat_map(|(_, lock)| lock.scripts.clone()).collect();
        let locks = keys.locks.convert(|name, lock| lock.into_rule(name).map(Arc::new))?;
        let sweep_outputs = keys.run_outputs.convert(|_, roots| Ok(roots.0))?;
        let paths = |roots: &Vec<Spanned>| roots.iter().map(|root| root.value.clone()).collect();
        let outputs = sweep_outputs.iter().map(|(name, roots)| (name.clone(), paths(roots)));
        let secrets = keys.execution.iter().flat_map(Execution::secret_variables);
        let default = RunSettings::default();
        let mut run = RunSettings {
            shell: keys.shell.0.unwrap_or(default.shell),
            // At the root, `concurrency` is the budget of the run, and no package inherits it.
            budget: layer.concurrency.0.take().unwrap_or(default.budget),
            hooks: default.hooks,
            allow_branch: keys.run.allow_branch,
            branches: keys.branches.0.into_iter().map(versioning::branch).collect::<Result<_>>()?,
            scripts: Arc::new(layer.scripts.0.clone()),
            env: Arc::new(layer.env.0.clone()),
            timeout: layer.timeout.unwrap_or_default(),
            webhooks: layer.webhooks.as_ref().map_or(default.webhooks, |list| list.0.clone()),
            secret_variables: secrets.cloned().collect(),
            transport: keys.transport,
            lock_timeout: keys.lock.timeout()?.unwrap_or(default.lock_timeout),
            takes_over: keys.lock.takeover.unwrap_or(default.takes_over),
            state: keys.state,
            locks: locks.into_values().collect(),
            execution: keys.execution,
            sweep_outputs: outputs.collect(),
        };
        let hook = |(hook, names): (RunHook, Spanned<Vec<Spanned>>)| {
            let commands = scripts::commands("run", hook.key(), &names.value, &layer.scripts.0)?;
            Ok((hook, commands, run.locks_of(names.value.iter().map(|name| &name.value))))
        };
        run.hooks = keys.run.hooks.0.into_iter().map(hook).collect::<Result<_>>()?;

        let spaces = keys.spaces.convert(|name, space| space.into_entry(&name, &keys.discover))?;
        let groups = keys.version_groups.convert(|name, group| {
            if spaces.contains_key(&name.value.to_lowercase()) {
                let message =
                    "a space has that name, and group and space names share one namespace";
                return Err(name.place.error_in(message));
            }
            group.sharing(&name)
        })?;
        let initial = |name: Spanned, text| Ok((name.value, versioning::initial(text)?));
        Ok(Self {
            log_level: keys.log_level,
            log_format: keys.log_format,
            run,
            commit: if keys.review { keys.commit.reviewed() } else { keys.commit },
            unsafe_disable_lock: keys.unsafe_disable_lock,
            fleet: keys.fleet,
            parser: keys.parser,
            commit_errors: keys.commit_errors,
            non_package_scopes: keys.non_package_scopes.unwrap_or_else(|| vec!["release".into()]),
            discover: keys.discover,
            layer,
            locked_scripts,
            sweep_outputs,
            spaces,
            groups,
            initials: keys.initials.convert(initial)?,
            ..Self::default()
        })
    }

    fn apply(&mut self, overrides: &Overrides) -> Result<(), String> {
        if let Some(word) = &overrides.log_level {
            self.log_level = parse_word("logLevel", word)?;
        }
        if let Some(word) = &overrides.log_format {
            self.log_format = parse_word("logFormat", word)?;
        }
        let slots =
            Slots::new(&overrides.concurrency).map_err(|why| format!("concurrency {why}"))?;
        set(&mut self.run.budget, slots.0);
        set(&mut self.parser.quiet, overrides.quiet_parser);
        if overrides.polyrepo == Some(false) {
            self.fleet = FleetKeys::default();
        } else if overrides.polyrepo.is_some() || !overrides.configs.is_empty() {
            self.fleet.polyrepo = true;
            self.imports.clone_from(&overrides.configs);
        }
        Ok(())
    }

    pub(super) fn check_has_packages(&self) -> Result<()> {
        let declares_some = !self.spaces.is_empty() || !self.layer.packages.is_empty();
        if declares_some || !self.discover.is_empty() || self.fleet.is_fleet() {
            return Ok(());
        }
        Err(ConfigError::new(format_args!(
            "at least one space or package is required; add discover: [npm], spaces: {{libs: {{path: packages}}}} or the like to {}",
            self.files.first().unwrap_or(&self.root).display()
        )))
    }

    fn check_group_names(&self) -> Result<()> {
        let spaces =
            self.spaces.iter().map(|(name, space)| (format!("space {name:?}"), &space.layer));
        let parents = self.spaces.values().map(|space| &space.layer).chain([&self.layer]);
        let entries = parents.flat_map(|parent| parent.packages.values());
        let entries = entries.map(|entry| (entry.label(), &entry.layer));
        for (owner, layer) in spaces.chain(entries) {
            if let Some(VersionRule::Group(name)) = &layer.version_rule {
                self.group(name).map_err(|error| error.of(owner))?;
            }
        }
        Ok(())
    }

    /// What the members of the group that a `versionGroup` names share.
    pub(super) fn group(&self, name: &Spanned) -> Result<Sharing> {
        let key = name.value.to_lowercase();
        if let Some(sharing) = self.groups.get(&key) {
            return Ok(*sharing);
        }
        let fail = |problem: String| {
            Err(name.error(format_args!("versionGroup {:?} {problem}", name.value)))
        };
        let standalone = || self.layer.packages.get(&key).filter(|entry| entry.path.is_some());
        let space = self.spaces.get(&key).map(|space| &space.layer);
        let Some(space) = space.or_else(|| Some(&standalone()?.layer)) else {
            let names = self.groups.keys().chain(self.spaces.keys()).map(String::as_str);
            let suggestion = did_you_mean(&key, names);
            return fail(format!("matches no versionGroups entry and no space{suggestion}"));
        };
        match space.version_rule.as_ref().or(self.layer.version_rule.as_ref()) {
            Some(VersionRule::Mode(Mode::Shared(sharing))) => Ok(*sharing),
            Some(VersionRule::Group(other)) => {
                fail(format!("names a space that is itself a member of group {:?}; name that group directly", other.value))
            }
            _ => fail("names a space that does not version as a group; give that space a shared versioning, such as fixed".into()),
        }
    }
}
