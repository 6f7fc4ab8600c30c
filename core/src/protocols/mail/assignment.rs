//! What a worker is told to do. It is all that the worker knows: it reads no configuration of the
//! project, and resolves no secret but its own.

use serde::{Deserialize, Serialize};

use crate::base::{BranchName, ObjectId, PackageName, RepoPath, RepositoryName, TaskName};
use crate::model::workspace::{Limits, Platform};

/// The work of one attempt. That of a probe is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Assignment {
    /// The snapshots to check out.
    pub repositories: Vec<SourceSnapshot>,
    /// The package that the commands run for.
    pub package: AssignedPackage,
    /// The commands to run.
    pub frame: StageCommands,
    /// The script, in a sweep.
    pub script: String,
    /// The computed variables, as `NAME=value`.
    pub env: Vec<String>,
    /// The configured variables likewise, with `$NAME` left for the node to expand.
    pub static_env: Vec<String>,
    /// The variables that the configuration names as holding a secret.
    pub secret_names: Vec<String>,
    /// The document behind `DISPAT_WORKSPACE_FILE`.
    pub workspace: String,
    /// What earlier scripts have exported.
    pub exports: Vec<Export>,
    /// The program and arguments that each command is appended to.
    pub shell: Vec<String>,
    /// The kinds of machine that may run it. None admits all.
    pub platforms: Vec<Platform>,
    /// The outputs to install first.
    pub inputs: Vec<Input>,
    /// The paths to capture afterwards.
    pub outputs: Vec<String>,
    /// The paths in the workspace where it fails if it leaves anything else.
    pub guarded: Vec<RepoPath>,
    /// Whether it also fails for anything but `caches` in the rest of the workspace.
    pub guards_checkout: bool,
    /// What its slot keeps from earlier tasks, and for later ones.
    pub caches: Vec<String>,
    /// What it may do.
    pub permits: Permits,
    /// How long it may take from its claim.
    pub deadline_seconds: u64,
    /// How long each command may run. An orchestrator that does not say leaves it at the default.
    pub timeout_millis: Option<u64>,
    /// How long the node may go without a message.
    pub silence_seconds: u64,
    /// How long moving its files may take, either way.
    pub transfer_seconds: u64,
    /// Whether a failure sends the end of the output back.
    pub return_logs: bool,
    /// The ceilings on what it sends back.
    pub limits: Limits,
}

/// Where the work tree of one repository can be had.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceSnapshot {
    /// The name of the repository in the fleet.
    pub name: RepositoryName,
    /// Its place in the workspace.
    pub path: RepoPath,
    /// The commit that holds its work tree.
    pub snapshot: ObjectId,
    /// The branch of the node's mailbox that carries that commit.
    pub branch: BranchName,
}

/// The package that a task is for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AssignedPackage {
    /// The name that the log and the exports go by.
    pub name: PackageName,
    /// The version that it is built as.
    pub version: String,
    /// The one among the snapshots that it lies in.
    pub repository: RepositoryName,
    /// Its folder in the workspace.
    pub dir: RepoPath,
}

/// A stage's commands between their hooks. They run on one node, since each sees the others' files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StageCommands {
    pub(crate) before: Vec<String>,
    pub(crate) commands: Vec<String>,
    pub(crate) after: Vec<String>,
}

/// A value that a script has exported.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Export {
    /// The name that later scripts read it by.
    pub name: String,
    /// The value, which holds no known secret.
    pub value: String,
    /// The script, as `<package>:<stage>`.
    pub source: String,
}

/// Where one set of outputs can be had.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    /// The task that made it.
    pub task: TaskName,
    /// The package that it was built for.
    pub package: PackageName,
    /// The branch of the node's mailbox that carries it.
    pub branch: BranchName,
    /// The result that holds its manifest and its tree.
    pub commit: ObjectId,
    /// What vouches for that manifest, which may have been signed with another link's secret.
    pub manifest_digest: String,
    /// The folder that it is installed in.
    pub path: RepoPath,
}

/// The effects that a task may have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Permits {
    /// To publish, once authorized.
    pub publish: bool,
    /// To write release refs. No worker is ever granted this, or accepts it.
    pub native_refs: bool,
}
