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
    /// The package managers whose manifests list the packages and their dependencies.
    pub(crate) discover: Vec<Spanned<Tool>>,
    /// Folders of packages that share their settings.
    pub(crate) spaces: Named<SpaceKeys>,
    /// Groups of packages that share a version across spaces.
    pub(crate) version_groups: Named<GroupKeys>,
    /// For each package, the version that it starts from while it has no stable tag.
    pub(crate) initials: Named<Spanned>,
    /// Globs of the branches that may release, each with its channel, as in `next: beta`.
    #[schemars(extend("keepNull" = true))]
    pub(crate) branches: Named<Spanned>,
    /// The program and the arguments that run each command.
    pub(crate) shell: ShellCommand,
    /// Scripts that run once for the whole release, and the branches that may release.
    pub(crate) run: RunKeys,
    /// The release commit and the push.
    pub(crate) commit: CommitSettings,
    /// Release only what `dispat propose` has put in a pull request, once that is merged.
    pub(crate) review: bool,
    /// How commit messages are read.
    pub(crate) parser: ParserOptions,
    /// With `error`, an error in a commit message stops the release.
    pub(crate) commit_errors: CommitErrors,
    /// Commit scopes that mean "no package".
    #[schemars(extend("keepEmpty" = true))]
    pub(crate) non_package_scopes: Option<Vec<String>>,
    /// Whether dispat reaches remotes with the git program or with its built-in library.
    pub(crate) transport: Transport,
    /// The lock that keeps two releases from running at once.
    pub(crate) lock: LockKeys,
    /// Release without the lock. Two runs can then publish the same version.
    pub(crate) unsafe_disable_lock: bool,
    /// Where locks and records of runs are kept, and the ledger of what was published.
    pub(crate) state: StateSettings,
    /// Locks that keep two runs from running the same script at once.
    pub(crate) locks: Named<NamedLockKeys>,
    /// Running tasks on other machines, or serving as one of them.
    #[schemars(extend("code" = "E225"))]
    pub(crate) execution: Option<Execution>,
    /// For each script, the folders that are sent back when it runs on a worker.
    #[schemars(extend("code" = "E225"))]
    pub(crate) run_outputs: Named<OutputRoots>,
    #[serde(flatten)]
    pub(crate) fleet: FleetKeys,
    /// The lowest level of message that is logged.
    pub(crate) log_level: LogLevel,
    /// Whether the log is for people, or one JSON object on each line.
    pub(crate) log_format: LogFormat,
    /// Has no effect, because dispat never looks for updates.
    _update_check: bool,
    #[serde(flatten)]
    pub(crate) parent: ParentKeys,
}
