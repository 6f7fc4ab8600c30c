//! The configuration once every layer is resolved: what the planner and the engine work from.
//!
//! A [`Workspace`] is valid by construction. Every id in it is in range and every script name has
//! become its commands.

mod auto_version;
mod changelog;
mod dependency;
mod execution;
mod fleet;
mod flow;
mod forge;
mod ignore;
mod link;
mod manifest_facts;
mod package;
mod parser;
mod range;
mod records;
mod repository;
mod state;
pub mod webhook;
mod website;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use auto_version::*;
pub use changelog::*;
pub use dependency::{Dependency, DependencyKind};
pub use execution::*;
pub use fleet::{Baseline, Fleet};
pub(crate) use fleet::{Hop, Rules};
pub use flow::{EnvMap, Flow, FlowKey, RunHook, Scripts, Sequence, Timeout};
pub(crate) use forge::ForgeCi;
pub use forge::{Forge, ForgeKind, TokenHome};
pub use ignore::{IgnoreLayer, IgnorePattern};
pub use link::*;
pub use manifest_facts::*;
pub use package::*;
pub use parser::*;
pub use range::RangePolicy;
pub use records::*;
pub use repository::*;
pub use state::*;
pub use webhook::Webhook;
pub(crate) use website::ESCAPED_IN_PATHS;
pub use website::Website;

use crate::base::{Channel, GroupName, Mask, RepoPath, SpaceName, TagName, Version};

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident => $field:ident: $item:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $id(pub usize);

        impl Index<$id> for Workspace {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0]
            }
        }
    )*};
}

ids! {
    /// A position in [`Workspace::packages`].
    PackageId => packages: Package;
    /// A position in [`Workspace::spaces`].
    SpaceId => spaces: Space;
    /// A position in [`Workspace::repositories`].
    RepositoryId => repositories: Repository;
}

/// Everything that one run plans and releases.
#[derive(Debug, Clone, Default)]
pub struct Workspace {
    /// The folder of the root configuration file, as an absolute path.
    pub root: PathBuf,
    /// The repositories, by name. A lone repository is a list of one.
    pub repositories: Vec<Repository>,
    /// How they belong together, unless there is just the one.
    pub fleet: Option<Fleet>,
    /// The configured spaces by name, then one for each standalone package.
    pub spaces: Vec<Space>,
    /// The versioning groups that can be selected, by name, with or without members.
    pub groups: Vec<GroupName>,
    /// The packages, in the order they were discovered.
    pub packages: Vec<Package>,
    /// How commits are read.
    pub parser: ParserOptions,
    /// Whether any error in a commit refuses a release.
    pub commit_errors: CommitErrors,
    /// Scopes that select nothing without that being an error.
    pub non_package_scopes: Vec<String>,
    /// What applies to a run as a whole.
    pub run: RunSettings,
    /// The secrets of the process, which release notes hide in commit text before they escape it.
    pub mask: Mask,
}

impl Workspace {
    /// Tells `mask` that the names, folders and tags of this workspace are public.
    pub fn declare_public_names(&self, mask: &Mask) {
        let mut names = vec![self.root.display().to_string()];
        names.extend(self.repositories.iter().map(|it| it.name.to_string()));
        names.extend(self.spaces.iter().map(|it| it.name.to_string()));
        names.extend(self.groups.iter().map(ToString::to_string));
        for package in &self.packages {
            let tag = package.tags.render(&Version::new(0, 0, 0));
            names.extend([package.name.to_string(), package.dir.to_string(), tag.to_string()]);
            names.extend(package.scopes.iter().chain(&package.manifest_names).cloned());
        }
        mask.admit(self.packages.iter().map(|package| package.name.as_str()), names);
    }

    /// Whether it releases only what a merged proposal names. It then has one repository.
    pub fn is_reviewed(&self) -> bool {
        self.repositories.iter().any(|repository| repository.commit.is_reviewed)
    }

    /// The packages with their ids, in the order they were discovered.
    pub fn packages(&self) -> impl ExactSizeIterator<Item = (PackageId, &Package)> + Clone {
        self.packages.iter().enumerate().map(|(at, package)| (PackageId(at), package))
    }

    /// The name of every script of any level, in lower case, as often as it is inherited.
    pub fn script_names(&self) -> impl Iterator<Item = &str> {
        let spaces = self.spaces.iter().map(|space| &space.scripts);
        let packages = self.packages.iter().map(|package| &package.scripts);
        let levels = [&self.run.scripts].into_iter().chain(spaces).chain(packages);
        levels.flat_map(|scripts| scripts.keys().map(String::as_str))
    }

    /// The package of `repository` that has `tag` for a release tag, if one has.
    pub(crate) fn released_by(&self, repository: RepositoryId, tag: &TagName) -> Option<&Package> {
        self.packages.iter().find(|package| {
            package.tags.read(tag.as_str()).is_some()
                && package.repository == repository
                && package.versioning != Versioning::None
        })
    }

    /// The repositories with their ids, by name.
    pub fn repositories(&self) -> impl ExactSizeIterator<Item = (RepositoryId, &Repository)> {
        self.repositories.iter().enumerate().map(|(at, repository)| (RepositoryId(at), repository))
    }
}

/// Packages that share folders, defaults and a login.
#[derive(Debug, Clone, Default)]
pub struct Space {
    /// Its name.
    pub name: SpaceName,
    /// The folders that hold its packages, never none. The login runs in the first.
    pub paths: Vec<RepoPath>,
    /// The repository whose root file declares it.
    pub declared_in: RepositoryId,
    /// Whether it only stands in for a standalone package, whose folder is then its path.
    pub is_standalone: bool,
    /// The root's scripts under its own.
    pub scripts: Scripts,
    /// The names of those that are its own.
    pub own_scripts: BTreeSet<String>,
    /// The root's `env` under its own.
    pub env: EnvMap,
    /// How long a command of its login may run.
    pub timeout: Timeout,
}

/// What an error in a commit does to a release.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum CommitErrors {
    /// It is logged and the release goes on.
    #[default]
    Warn,
    /// It refuses the release.
    Error,
}

/// The settings of the root file that concern a whole run.
#[derive(Debug, Clone)]
pub struct RunSettings {
    /// The program and arguments that each command is appended to.
    pub shell: Vec<String>,
    /// The slots of each stage. 0 stands for the number of processors.
    pub budget: Concurrency,
    /// The run-level hooks.
    pub hooks: Flow<RunHook>,
    /// Globs of the branches that may release. Empty allows every branch.
    pub allow_branch: Vec<String>,
    /// `branches`: globs of branches, each with the channel that it releases on.
    pub branches: Vec<(String, Channel)>,
    /// The root's scripts.
    pub scripts: Scripts,
    /// The root's `env`.
    pub env: EnvMap,
    /// How long a command of a run-level hook may run.
    pub timeout: Timeout,
    /// The root's `webhooks`.
    pub webhooks: Arc<[Webhook]>,
    /// The variables that the configuration names as holding a secret.
    pub secret_variables: Vec<String>,
    /// How remotes are reached.
    pub transport: Transport,
    /// The bound on one request about the lock.
    pub lock_timeout: Duration,
    /// `lock.takeover`: whether a release may clear the lock of a run that has died.
    pub takes_over: bool,
    /// What is kept between runs, and where.
    pub state: StateSettings,
    /// The named locks.
    pub locks: Vec<Arc<LockRule>>,
    /// This machine's part in a pool, if the configuration gives it one.
    pub execution: Option<Execution>,
    /// `runOutputs`: by a script's lower-case name, the folders that its delegated tasks send back.
    pub sweep_outputs: BTreeMap<String, Vec<String>>,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            shell: vec!["/bin/sh".into(), "-c".into()],
            budget: Concurrency::default(),
            hooks: Flow::default(),
            allow_branch: Vec::new(),
            branches: Vec::new(),
            scripts: Scripts::default(),
            env: EnvMap::default(),
            timeout: Timeout::default(),
            webhooks: Arc::default(),
            secret_variables: Vec::new(),
            transport: Transport::default(),
            lock_timeout: Duration::from_secs(15),
            takes_over: false,
            state: StateSettings::default(),
            locks: Vec::new(),
            execution: None,
            sweep_outputs: BTreeMap::new(),
        }
    }
}

impl RunSettings {
    /// The locks that guard any of `scripts`.
    pub(crate) fn locks_of(
        &self,
        scripts: impl IntoIterator<Item: AsRef<str>>,
    ) -> Vec<Arc<LockRule>> {
        let scripts: Vec<_> =
            scripts.into_iter().map(|name| name.as_ref().to_lowercase()).collect();
        let guards = |rule: &&Arc<LockRule>| scripts.iter().any(|name| rule.scripts.contains(name));
        self.locks.iter().filter(guards).cloned().collect()
    }
}
