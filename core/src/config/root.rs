//! The root file: everything that can be checked before a folder is looked at.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::error::{ConfigError, Result, Stated, did_you_mean};
use super::field::{self, Field, Table, choose, set};
use super::keys::fleet::FleetKeys;
use super::keys::layer::{Layer, Level};
use super::keys::log::{LogFormat, LogLevel};
use super::keys::versioning::{self, Mode, Sharing, VersionRule};
use super::keys::{commit, execution, parser, paths, placement, scheduling, scripts, state};
use super::locate::Location;
use super::members::Tool;
use crate::base::code::Code;
use crate::base::version::Version;
use crate::model::workspace::{
    CommitErrors, CommitSettings, Execution, ParserOptions, RunHook, RunSettings, Transport,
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
    pub(super) discover: Vec<(Tool, Stated)>,
    pub(super) layer: Layer,
    /// The names of the scripts of each hook of `run`.
    hooks: Vec<(RunHook, Vec<Stated>)>,
    /// The scripts that `locks` names. Any level may define them.
    pub(super) locked_scripts: Vec<Stated>,
    /// `runOutputs`. This map and the next three are by lower-case name.
    pub(super) sweep_outputs: BTreeMap<String, Vec<Stated>>,
    pub(super) spaces: BTreeMap<String, SpaceEntry>,
    pub(super) groups: BTreeMap<String, Sharing>,
    /// Each key as it was spelt, and its version.
    pub(super) initials: BTreeMap<String, (String, Version)>,
}

#[derive(Debug)]
pub(super) struct SpaceEntry {
    pub(super) paths: Vec<Stated>,
    pub(super) layer: Layer,
}

/// Checks the root file.
pub fn load(location: &Location, overrides: &Overrides) -> Result<RootConfig> {
    let document = location.document.as_ref().map_err(Clone::clone)?;
    let mut config =
        field::read(document, String::new(), |table| RootConfig::read(table, overrides))?;
    config.root.clone_from(&location.root);
    config.files.clone_from(&document.files);
    config.apply(overrides).map_err(ConfigError::new)?;
    // A file with `execution` may be a worker's, which needs no packages. Discovery asks again.
    if config.run.execution.is_none() {
        config.check_has_packages()?;
    }
    config.check_group_names()?;
    let hook = |(hook, names): &(RunHook, Vec<Stated>)| {
        let commands = scripts::commands("run", hook.key(), names, &config.layer.scripts)?;
        Ok((*hook, commands, config.run.locks_of(names.iter().map(|name| &name.text))))
    };
    config.run.hooks = config.hooks.iter().map(hook).collect::<Result<_>>()?;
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

    fn read(table: &mut Table<'_>, overrides: &Overrides) -> Self {
        let mut config = Self { layer: Layer::read(table, Level::Root, ""), ..Self::default() };
        config.read_run(table);
        config.read_pool(table);
        config.read_state(table);
        config.fleet = FleetKeys::read(table);
        set(&mut config.commit, table.table("commit", commit::read));
        set(&mut config.parser, table.table("parser", parser::read));
        set(&mut config.unsafe_disable_lock, table.boolean("unsafeDisableLock"));
        let reactions = [("warn", CommitErrors::Warn), ("error", CommitErrors::Error)];
        set(&mut config.commit_errors, table.get("commitErrors", |field| field.choice(&reactions)));
        config.non_package_scopes =
            table.texts("nonPackageScopes").unwrap_or_else(|| vec!["release".into()]);
        // dispat never looks for a newer version of itself, so there is nothing to switch off.
        table.boolean("updateCheck");

        let tool = |field: &Field<'_>| Ok((field.choice(&Tool::NAMES)?, field.stated()?));
        set(&mut config.discover, table.get("discover", |field| field.list(tool)));
        let space = |name: &str, field: &Field<'_>| {
            let is_tool = |(tool, _): &(Tool, _)| tool.name().eq_ignore_ascii_case(name);
            SpaceEntry::read(name, field, config.discover.iter().any(is_tool))
        };
        set(&mut config.spaces, table.get("spaces", |field| field.named(space)));
        let group = |name: &str, field: &Field<'_>| match name.to_lowercase() {
            name if name.trim().is_empty() => Err(field.error_in("a group needs a name")),
            name if config.spaces.contains_key(&name) => Err(field
                .error_in("a space has that name, and group and space names share one namespace")),
            _ => versioning::group(field),
        };
        set(&mut config.groups, table.get("versionGroups", |field| field.named(group)));
        let initial =
            |name: &str, field: &Field<'_>| Ok((name.to_owned(), versioning::initial(field)?));
        set(&mut config.initials, table.get("initials", |field| field.named(initial)));

        let flags = [
            ("logLevel", overrides.log_level.is_some()),
            ("logFormat", overrides.log_format.is_some()),
            ("concurrency", !overrides.concurrency.is_empty()),
        ];
        for (key, _) in flags.into_iter().filter(|(_, is_given)| *is_given) {
            table.skip(key);
        }
        set(&mut config.log_level, table.get("logLevel", |field| field.choice(LogLevel::NAMES)));
        set(&mut config.log_format, table.get("logFormat", |field| field.choice(LogFormat::NAMES)));
        set(&mut config.run.budget, table.get("concurrency", scheduling::concurrency).flatten());
        config
    }

    fn read_run(&mut self, table: &mut Table<'_>) {
        let Self { run, layer, hooks, .. } = self;
        run.scripts = Arc::new(layer.scripts.clone());
        run.env = Arc::new(layer.env.clone());
        set(&mut run.timeout, layer.timeout);
        set(&mut run.webhooks, layer.webhooks.clone());
        set(&mut run.shell, table.get("shell", shell).filter(|shell| !shell.is_empty()));
        let transports =
            [("auto", Transport::Auto), ("git", Transport::Git), ("libgit2", Transport::Libgit2)];
        set(&mut run.transport, table.get("transport", |field| field.choice(&transports)));
        table.table("lock", |table| {
            set(&mut run.lock_timeout, table.get("timeout", timeout));
            set(&mut run.takes_over, table.boolean("takeover"));
        });
        set(&mut run.branches, table.get("branches", versioning::branches));
        table.table("run", |table| {
            set(&mut run.allow_branch, table.texts("allowBranch"));
            let hook = |&hook: &RunHook| Some((hook, table.get(hook.key(), scripts::references)?));
            hooks.extend(RunHook::ALL.iter().filter_map(hook));
        });
    }

    fn read_state(&mut self, table: &mut Table<'_>) {
        set(&mut self.run.state, table.get("state", state::read));
        let locks = table.get("locks", |field| field.named(state::lock)).unwrap_or_default();
        for (rule, scripts) in locks.into_values() {
            self.run.locks.push(Arc::new(rule));
            self.locked_scripts.extend(scripts);
        }
    }

    fn read_pool(&mut self, table: &mut Table<'_>) {
        let Self { run, sweep_outputs, .. } = self;
        run.execution = table.get("execution", |field| field.coded(Code::E225, execution::read));
        run.secret_variables
            .extend(run.execution.iter().flat_map(Execution::secret_variables).cloned());
        set(
            sweep_outputs,
            table.get("runOutputs", |field| field.coded(Code::E225, placement::sweep_outputs)),
        );
        for (script, roots) in sweep_outputs {
            run.sweep_outputs
                .insert(script.clone(), roots.iter().map(|root| root.text.clone()).collect());
        }
    }

    fn apply(&mut self, overrides: &Overrides) -> Result<(), String> {
        if let Some(word) = &overrides.log_level {
            self.log_level = choose("logLevel", word, LogLevel::NAMES)?;
        }
        if let Some(word) = &overrides.log_format {
            self.log_format = choose("logFormat", word, LogFormat::NAMES)?;
        }
        set(&mut self.run.budget, scheduling::slots(&overrides.concurrency)?);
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
        let entries = parents
            .flat_map(|parent| parent.packages.values())
            .map(|entry| (entry.label.clone(), &entry.layer));
        for (owner, layer) in spaces.chain(entries) {
            if let Some(VersionRule::Group(name)) = &layer.version_rule {
                self.group(name).map_err(|error| error.of(owner))?;
            }
        }
        Ok(())
    }

    /// What the members of the group that a `versionGroup` names share.
    pub(super) fn group(&self, name: &Stated) -> Result<Sharing> {
        let key = name.text.to_lowercase();
        if let Some(sharing) = self.groups.get(&key) {
            return Ok(*sharing);
        }
        let fail = |problem: String| {
            Err(name.error(format_args!("versionGroup {:?} {problem}", name.text)))
        };
        let standalone = || self.layer.packages.get(&key).filter(|entry| entry.path.is_some());
        let Some(space) =
            self.spaces.get(&key).map(|space| &space.layer).or_else(|| Some(&standalone()?.layer))
        else {
            let names = self.groups.keys().chain(self.spaces.keys()).map(String::as_str);
            return fail(format!(
                "matches no versionGroups entry and no space{}",
                did_you_mean(&key, names)
            ));
        };
        match space.version_rule.as_ref().or(self.layer.version_rule.as_ref()) {
            Some(VersionRule::Mode(Mode::Shared(sharing))) => Ok(*sharing),
            Some(VersionRule::Group(other)) => {
                fail(format!("names a space that is itself a member of group {:?}; name that group directly", other.text))
            }
            _ => fail("names a space that does not version as a group; give that space a shared versioning, such as fixed".into()),
        }
    }
}

impl SpaceEntry {
    /// The space of a tool of `discover` needs no path.
    fn read(name: &str, field: &Field<'_>, is_of_tool: bool) -> Result<Self> {
        let field = field.labelled(format!("space {name:?}: "));
        field.table(|table| {
            let paths = table.get("path", paths::space_folders).unwrap_or_default();
            let layer = Layer::read(table, Level::Space, &format!("spaces[{name:?}]: "));
            if name.trim().is_empty() {
                return Err(field.error_in("a space needs a name"));
            }
            if paths.is_empty() && !is_of_tool {
                return Err(field
                    .error_in("path is required, and names the folder that holds the packages"));
            }
            Ok(Self { paths, layer })
        })
    }
}

fn shell(field: &Field<'_>) -> Result<Vec<String>> {
    let shell = field.texts()?;
    if shell.first().is_some_and(|program| program.trim().is_empty()) {
        return Err(field.error_in("the first element names the program and must not be empty"));
    }
    Ok(shell)
}

fn timeout(field: &Field<'_>) -> Result<Duration> {
    match field.duration()? {
        Duration::ZERO => Err(field.error("must be longer than zero")),
        timeout => Ok(timeout),
    }
}
