//! What an orchestrator reports about its workers.

use std::time::Duration;

use crate::base::{BranchName, Digest, NodeName, ObjectId, PackageName, RunId, TaskName};
use crate::model::outputs::{Conflict, InvalidOutputs, OutputIndex};
use crate::ports::TransferError;
use crate::protocols::mail::{Capabilities, Header, Rejected, Work};

/// One thing that happened between an orchestrator and its pool.
#[derive(Debug, Clone, Copy)]
pub enum PoolEvent<'a> {
    /// Every message of this run names this plan.
    PlanFixed(&'a RunId, Digest),
    /// A worker has said what it can do.
    Probed(&'a NodeName, &'a Capabilities),
    /// An attempt is in its worker's mailbox.
    Assigned(&'a Header),
    /// An attempt was taken back before anybody had claimed it.
    Revoked(&'a Header),
    /// A publication has its `go`, in this commit.
    Authorized(&'a Header, ObjectId),
    /// An attempt has its `cancel`, in this commit.
    Withdrawn(&'a Header, ObjectId),
    /// This commit on an attempt's branch is not believed.
    Rejected(&'a Header, ObjectId, Rejected),
    /// A worker gets no more work from this run.
    Dropped(&'a Header, WorkerRemoval),
    /// A line from the end of a failed attempt's output.
    Log(&'a Header, &'a str),
    /// An attempt has changed this many tracked files outside its outputs.
    StrayWrites(&'a Header, usize),
    /// A set of outputs has passed its checks.
    Admitted(&'a OutputIndex),
    /// The outputs of this task on this node have not.
    Refused(&'a RunId, &'a TaskName, &'a NodeName, InvalidOutputs),
    /// Two tasks of a sweep disagree, so the outputs of neither are merged.
    Conflict(&'a Conflict),
    /// A set of a sweep could not be merged.
    NotMerged(&'a OutputIndex, &'a TransferError),
    /// The sweep was interrupted, so these many sets are not merged.
    MergeSkipped(usize),
    /// Every task has ended.
    Accounted(&'a PoolSummary),
    /// This branch stays, because it is all that is known of an effect or a forgery.
    Kept(&'a BranchName),
    /// These branches could not be deleted, the last for this reason.
    LeftBehind(&'a [BranchName], &'a str),
}

/// Why a worker has left the pool. Its slots go with it, since their work may still be running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WorkerRemoval {
    /// It fell silent, or had no answer when its time was up.
    #[error("task-deadline")]
    TaskDeadline,
    /// It did not answer a withdrawal.
    #[error("cancel-unacknowledged")]
    CancelUnacknowledged,
    /// Its mailbox cannot be used, or cannot be trusted.
    #[error("transport")]
    Transport,
}

/// What happened where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PoolSummary {
    /// The run.
    pub run: RunId,
    /// The tasks, in plan order.
    pub tasks: Vec<TaskOutcome>,
    /// The packages that were not attempted, each with the provider that it lacked.
    pub blocked: Vec<(PackageName, PackageName)>,
    /// The time since the plan was fixed.
    pub wall: Duration,
}

/// The end of one task. Its four results are kept apart: a completed task is no released package.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaskOutcome {
    /// Its package.
    pub package: PackageName,
    /// Its kind.
    pub work: Work,
    /// Its name.
    pub task: TaskName,
    /// The number of its last attempt.
    pub attempt: u32,
    /// The node of that attempt, unless it ran here or nowhere.
    pub worker: Option<NodeName>,
    /// How its commands ended.
    pub computation: Computation,
    /// The files and bytes of its outputs, if it had any and they were admitted.
    pub admitted: Option<(usize, u64)>,
    /// Whether it had outputs that were not.
    pub is_rejected: bool,
    /// For a task that has published, whether every record was made.
    pub is_recorded: Option<bool>,
    /// The time until a node took it.
    pub queued: Duration,
    /// The time from then on.
    pub took: Duration,
    /// How many values it exported.
    pub exports: usize,
}

/// How the commands of a task ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Computation {
    /// They succeeded.
    Completed,
    /// They did not, or never ran.
    Failed,
    /// The run withdrew them.
    Cancelled,
    /// They were to publish, and may have.
    Unknown,
}
