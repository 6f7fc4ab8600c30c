//! Which machines a run may use, and what travels between them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::NodeName;

/// The `execution` object: the part that this machine plays.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Execution {
    /// Whether it may start a release.
    pub role: Role,
    /// How many tasks it takes at once, never none.
    pub concurrency: usize,
    /// Its name.
    pub name: Option<NodeName>,
    /// The mailbox that it serves as a worker.
    pub endpoint: Option<String>,
    /// The variable that holds the signing secret.
    pub secret_env: Option<String>,
    /// The nodes that it hands work to.
    pub workers: Vec<WorkerLink>,
    /// How long it waits for them.
    pub timeouts: Timeouts,
    /// What may travel.
    pub transfer: Transfer,
    /// How often a task other than a publication is placed again after its node was lost.
    pub retries: u32,
    /// Whether a task that fails on a worker sends the end of its output back.
    pub return_logs: bool,
    /// What a slot keeps from one task to the next, besides the caches of presets.
    pub caches: Vec<String>,
    /// The most that this node keeps of those and of fetched objects, as a worker.
    pub max_cache_bytes: u64,
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            role: Role::default(),
            concurrency: 1,
            name: None,
            endpoint: None,
            secret_env: None,
            workers: Vec::new(),
            timeouts: Timeouts::default(),
            transfer: Transfer::default(),
            retries: 0,
            return_logs: true,
            caches: Vec::new(),
            max_cache_bytes: 20 << 30,
        }
    }
}

impl Execution {
    /// Every variable that holds a signing secret. No script inherits one.
    pub fn secret_variables(&self) -> impl Iterator<Item = &String> {
        let of_links = self.workers.iter().filter_map(|link| link.secret_env.as_ref());
        self.secret_env.iter().chain(of_links)
    }
}

/// What a node may decide.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum Role {
    /// It locks, plans, assigns and records.
    #[default]
    Orchestrator,
    /// It runs what it is assigned and starts nothing.
    Worker,
}

/// An entry of `execution.workers`, or a `--worker`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkerLink {
    /// The worker's own `execution.name`.
    pub name: NodeName,
    /// Its mailbox. Without one it reads the release remote.
    pub endpoint: Option<String>,
    /// The variable that holds a secret for this link alone.
    pub secret_env: Option<String>,
}

/// `execution.timeouts`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timeouts {
    /// For the answer to a probe.
    pub preflight: Duration,
    /// For a task to be claimed, and again for it to end.
    pub task: Duration,
    /// For a withdrawal to be acknowledged.
    pub cancel: Duration,
    /// For a sign of life from a node that has claimed a task.
    pub silence: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let minutes = Duration::from_mins;
        Self { preflight: minutes(1), task: minutes(60), cancel: minutes(1), silence: minutes(2) }
    }
}

/// `execution.transfer`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transfer {
    /// The ceilings.
    pub limits: Limits,
    /// The bound on moving the files of one task, either way.
    pub timeout: Duration,
    /// Whether the history and the release tags travel with the source.
    pub with_history: bool,
}

impl Default for Transfer {
    fn default() -> Self {
        Self { limits: Limits::default(), timeout: Duration::from_mins(30), with_history: false }
    }
}

/// The most that one set of outputs, or one message, may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// Files and links.
    pub max_files: usize,
    /// Their bytes.
    pub max_bytes: u64,
    /// The bytes of a message, with any manifest in it.
    pub max_manifest_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_files: 20_000, max_bytes: 2 << 30, max_manifest_bytes: 8 << 20 }
    }
}

impl Limits {
    /// Whether whatever `other` lets through, these do too.
    pub fn cover(&self, other: &Self) -> bool {
        self.max_files >= other.max_files
            && self.max_bytes >= other.max_bytes
            && self.max_manifest_bytes >= other.max_manifest_bytes
    }
}

/// Where a package's stages may run, and what its build leaves behind.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    /// For its build, and for its tasks in a sweep.
    pub build: RunOnly,
    /// For its publication, which only [`RunOnly::Worker`] takes off the orchestrator.
    pub publish: RunOnly,
    /// `buildPlatforms`. None admits every node.
    pub platforms: Vec<Platform>,
    /// `buildOutputs`: paths below the package's folder, none inside another.
    pub outputs: Vec<String>,
    /// Where a build on a worker may leave nothing but `outputs`, since a later stage might miss it.
    /// These are paths from the package's folder. The empty one is all of it.
    pub guarded: Vec<String>,
    /// Whether that holds for the rest of the checkout too, since nothing says what later stages read.
    pub guards_checkout: bool,
    /// What its preset's tool keeps in a checkout between builds.
    pub caches: &'static [&'static str],
    /// Whether the builds of its consumers need its own. Without a preset, that goes by `outputs`.
    pub feeds_consumers: Option<bool>,
}

/// A value of `runOnly`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum RunOnly {
    /// A worker that has room, else the orchestrator.
    #[default]
    Both,
    /// A worker.
    Worker,
    /// The orchestrator.
    Orchestrator,
}

/// A kind of machine, in Go's spelling: `linux/amd64`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Platform {
    /// The operating system.
    pub os: String,
    /// The processor.
    pub arch: String,
}

impl Platform {
    /// Whether a build that asks for one of `wanted` may run here.
    pub fn suits(&self, wanted: &[Self]) -> bool {
        wanted.is_empty() || wanted.contains(self)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.arch)
    }
}
