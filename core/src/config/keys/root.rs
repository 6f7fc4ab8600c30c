//! The keys of the root file.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::collections::Named;
use super::fleet::FleetKeys;
use super::levels::{ParentKeys, SpaceKeys};
use super::log::{LogFormat, LogLevel};
use super::placement::OutputRoots;
use super::scripts::{RunKeys, ShellCommand};
use super::state::{LockKeys, NamedLockKeys};
use super::versioning::GroupKeys;
use crate::config::members::Tool;
use crate::config::shape::Shape;
use crate::config::spanned::Spanned;
use crate::model::workspace::{
    CommitErrors, CommitSettings, Execution, ParserOptions, StateSettings, Transport,
};

pub(crate) static ROOT_SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<RootKeys>);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RootKeys {
    /// The tools whose manifests say what the packages and their dependencies are.
    pub(crate) discover: Vec<Spanned<Tool>>,
    /// Folders of packages.
    pub(crate) spaces: Named<SpaceKeys>,
    /// Versions that are shared across spaces.
    pub(crate) version_groups: Named<GroupKeys>,
    /// The version that a package without a stable tag starts from.
    pub(crate) initials: Named<Spanned>,
    /// Globs of the branches that release, each with its channel.
    #[schemars(extend("keepNull" = true))]
    pub(crate) branches: Named<Spanned>,
    /// The program and the arguments that run each command.
    pub(crate) shell: ShellCommand,
    /// Hooks of the whole run.
    pub(crate) run: RunKeys,
    /// The release commit and the push.
    pub(crate) commit: CommitSettings,
    /// Release only what `dispat propose` has put in a pull request, once that is merged.
    pub(crate) review: bool,
    /// How commits are read.
    pub(crate) parser: ParserOptions,
    /// What an error in a commit does to a release.
    pub(crate) commit_errors: CommitErrors,
    /// Scopes that select no package on purpose.
    #[schemars(extend("keepEmpty" = true))]
    pub(crate) non_package_scopes: Option<Vec<String>>,
    /// How remotes are reached.
    pub(crate) transport: Transport,
    /// The release lock.
    pub(crate) lock: LockKeys,
    /// Release without that lock.
    pub(crate) unsafe_disable_lock: bool,
    /// The ledger, and where locks and runs are kept.
    pub(crate) state: StateSettings,
    /// Locks around scripts.
    pub(crate) locks: Named<NamedLockKeys>,
    /// This machine's part in a pool.
    #[schemars(extend("code" = "E225"))]
    pub(crate) execution: Option<Execution>,
    /// For each script, the folders that its delegated tasks send back.
    #[schemars(extend("code" = "E225"))]
    pub(crate) run_outputs: Named<OutputRoots>,
    #[serde(flatten)]
    pub(crate) fleet: FleetKeys,
    /// The least level that is logged.
    pub(crate) log_level: LogLevel,
    /// The form of the log.
    pub(crate) log_format: LogFormat,
    /// Has no effect.
    _update_check: bool,
    #[serde(flatten)]
    pub(crate) parent: ParentKeys,
}
