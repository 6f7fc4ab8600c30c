//! Starting up: the configuration, the log that it asks for, and the packages.
//!
//! Each step is a type, so a command takes only what it needs. The lock can be looked at with a
//! [`Setup`], however broken a package's folder is.

mod narration;

use std::path::Path;

use dispat_adapters::config_files::DiskFiles;
use dispat_adapters::git::{history, local, remote};
use dispat_core::base::{Code, RepoPath};
use dispat_core::commands::release::check_pins;
use dispat_core::config::{self, ConfigError, Location, Overrides, RootConfig};
use dispat_core::model::history::HistoryView;
use dispat_core::model::workspace::{Repository, Website, Workspace};
use dispat_core::planning::plan::Plan;
use dispat_core::planning::selection::Selection;
use dispat_core::ports::Head;

use crate::arguments::{Global, SelectionArgs};
use crate::failure::{Failure, Result};
use crate::machine::{self, Machine};
use crate::process::Process;
use crate::{log, report};

/// A process with its root configuration file.
#[derive(Debug)]
pub(crate) struct Setup {
    pub(crate) process: Process,
    pub(crate) config: RootConfig,
}

/// A process with all its packages.
#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) process: Process,
    pub(crate) workspace: Workspace,
}

impl Process {
    /// Finds the root file.
    fn locate(&self, global: &Global) -> Result<Location> {
        config::locate(&DiskFiles, &self.folder, global.config.as_deref())
            .map_err(|error| Failure::new("config file not found", error).on_stderr())
    }

    /// Finds the root file, checks it, and logs as it says from then on.
    pub(crate) fn set_up(self, global: &Global) -> Result<Setup> {
        let location = self.locate(global)?;
        let config = config::load(&location, &overrides(global))
            .map_err(|error| misconfigured("invalid configuration", &error).on_stderr())?;
        log::set_level(config.log_level);
        log::set_format(config.log_format);
        self.hide(&config.run.secret_variables);
        if let Some(settings) = &config.run.execution {
            log::set_node(settings.role, machine::node_name(settings));
        }
        narration::env_files(&self.env_files);
        narration::configuration(&location, &config);
        Ok(Setup { process: self, config })
    }

    /// The same for a command that can do without: where there is no root file, every default holds.
    pub(crate) fn set_up_or_default(self, global: &Global) -> Result<Setup> {
        if global.config.is_some() || self.locate(global).is_ok() {
            let setup = self.set_up(global)?;
            // Keys and records hold the names of packages. The command works without them all the same.
            if let Ok(found) = config::discover(&DiskFiles, &setup.config) {
                found.workspace.declare_public_names(&setup.process.mask);
            }
            return Ok(setup);
        }
        let config = RootConfig::without_file(self.folder.clone(), &overrides(global))
            .map_err(|error| misconfigured("invalid configuration", &error).on_stderr())?;
        log::set_level(config.log_level);
        Ok(Setup { process: self, config })
    }

    /// Whether there is a configuration with a script called `name`.
    pub(crate) fn defines_script(&self, global: &Global, name: &str) -> Result<bool, ConfigError> {
        let Ok(location) = self.locate(global) else { return Ok(false) };
        let found = config::discover(&DiskFiles, &config::load(&location, &overrides(global))?)?;
        Ok(found.workspace.script_names().any(|known| known == name))
    }
}

fn overrides(global: &Global) -> Overrides {
    Overrides {
        log_level: global.log_level.clone(),
        log_format: global.log_format.clone(),
        concurrency: global.concurrency.clone(),
        quiet_parser: global.quiet_parser,
        polyrepo: global.polyrepo,
        configs: global.configs.clone(),
    }
}

fn misconfigured(message: &'static str, error: &ConfigError) -> Failure {
    Failure::new(message, error).code(error.code())
}

impl Setup {
    /// Adds the links that `--worker` states.
    pub(crate) fn with_workers(mut self, links: &[String]) -> Result<Self> {
        for link in links {
            let added = self.config.run.execution.get_or_insert_default().add_link(link);
            added.map_err(|error| Failure::new("invalid --worker", &error).code(error.code()))?;
        }
        Ok(self)
    }

    /// The repositories that take part, whatever state their packages are in.
    pub(crate) fn repositories(&self) -> Result<Vec<Repository>> {
        config::repositories(&DiskFiles, &self.config)
            .map_err(|error| misconfigured("invalid configuration", &error))
    }

    /// Finds the packages.
    pub(crate) fn discover(self) -> Result<Session> {
        let found = config::discover(&DiskFiles, &self.config)
            .map_err(|error| misconfigured("package discovery failed", &error))?;
        self.process.hide(&found.workspace.run.secret_variables);
        found.workspace.declare_public_names(&self.process.mask);
        narration::discovery(&found);
        let workspace = Workspace { mask: self.process.mask.clone(), ..found.workspace };
        Ok(Session { process: self.process, workspace })
    }
}

impl Session {
    /// Finds the page of each repository, which release notes link to.
    pub(crate) fn with_websites(mut self) -> Self {
        for repository in &mut self.workspace.repositories {
            let urls = remote::fetch_urls(&repository.root, &repository.commit.remote);
            repository.website =
                urls.iter().find_map(|url| Website::of(url, &self.process.environment));
        }
        self
    }

    /// The packages that the flags select, or else the folder.
    pub(crate) fn select(&self, args: &SelectionArgs) -> Result<Selection> {
        Selection::resolve(&self.workspace, &args.terms(), &self.folder())
            .map_err(|error| Failure::new("invalid selection", error))
    }

    /// Plans the whole repository.
    pub(crate) async fn plan(&self) -> Result<Plan> {
        self.plan_from(&HistoryView::default()).await
    }

    /// The same, as it is seen from `view`.
    pub(crate) async fn plan_from(&self, view: &HistoryView) -> Result<Plan> {
        if dispat_adapters::lacks_history(&self.workspace.root) {
            let cause = "this task's checkout has no history to plan from";
            return Err(Failure::new("planning failed", cause)
                .code(Code::E226)
                .hint("set execution.transfer.history to full on the orchestrator"));
        }
        // Inside a release, a source is ahead of its pin until the checkpoint is made.
        if self.workspace.fleet.is_some()
            && self.process.environment.get("DISPAT_WORKSPACE_FILE").is_none()
        {
            let machine = Machine::new(&self.process);
            let checked = check_pins(machine.context(&|_, _| {}), &self.workspace).await;
            checked.map_err(|refusal| report::refusal::failure(&refusal))?;
        }
        let plan = history::plan(&self.workspace, view);
        let plan = self.process.unless_interrupted(plan).await?;
        plan.map_err(|error| Failure::new("planning failed", error))
    }

    /// Plans, logs the diagnostics, and fails if one of them concerns the whole repository.
    pub(crate) async fn sound_plan(&self) -> Result<Plan> {
        let plan = self.plan().await?;
        report::plan::diagnostics(&self.workspace, &plan);
        report::plan::require_sound(&plan).map(|()| plan)
    }

    /// What each repository has checked out.
    pub(crate) async fn heads(&self) -> Result<Vec<Head>> {
        let mut heads = Vec::new();
        for repository in &self.workspace.repositories {
            let head = local::head(&repository.root).await;
            heads.push(head.map_err(|error| Failure::new("planning failed", error))?);
        }
        Ok(heads)
    }

    pub(crate) fn has_workers(&self) -> bool {
        self.workspace.run.execution.as_ref().is_some_and(|settings| !settings.workers.is_empty())
    }

    /// The folder of the process below the root. One that lies elsewhere counts as the root.
    pub(crate) fn folder(&self) -> RepoPath {
        let folder = self.process.folder.canonicalize().unwrap_or_default();
        let below = folder.strip_prefix(&self.workspace.root).unwrap_or(Path::new(""));
        below.iter().fold(RepoPath::default(), |path, name| path.join(&name.to_string_lossy()))
    }
}
