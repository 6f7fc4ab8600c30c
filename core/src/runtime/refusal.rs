//! Why a release did not start. After a refusal no stage has run and nothing has been recorded.

use crate::base::{
    BranchName, NodeName, ObjectId, PackageName, Panic, RemoteName, RepoPath, RepositoryName,
    TagName,
};
use crate::model::outcome::{ForgeError, ForgeUnconfigured};
use crate::model::proposal::UnreadRecord;
use crate::model::tag_format::FormatError;
use crate::planning::plan::Diagnostic;
use crate::planning::verdict::PlanRejected;
use crate::ports::{RemoteError, ShellError};
use crate::protocols::lease::RunError;
use crate::protocols::lock;
use crate::protocols::stored::StoreError;

/// What stopped a release before its first task.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Git is not installed, or the root is no repository.
    #[error(transparent)]
    Prerequisites(ShellError),
    /// The lease or the lock could not be taken.
    #[error(transparent)]
    Lock(#[from] lock::LockError),
    /// The local repository could not be read.
    #[error(transparent)]
    Unreadable(#[from] ShellError),
    /// The release commit would have no branch to go to.
    #[error("HEAD is detached, and commit.push needs a branch to push the release commit to")]
    NoBranchToPush,
    /// `commit.branch` names a branch that the remote lacks.
    #[error("commit.branch is {1}, and {0} has no such branch")]
    NoSuchBranch(RemoteName, BranchName),
    /// A source is not checked out at the commit that the control repository pins.
    #[error(transparent)]
    OffPin(Box<OffPin>),
    /// A repository of a fleet has changed since the run looked at it.
    #[error(transparent)]
    Moved(FleetError),
    /// The remote could not be compared with the checkout.
    #[error("{1}")]
    Unverified(RemoteName, RemoteError),
    /// What the run has waited for could not be fetched.
    #[error("cannot fetch from {0}: {1}")]
    NotFetched(RemoteName, ShellError),
    /// The ledger is not one that this version can read.
    #[error("cannot read the publication ledger of {0}: {1}")]
    UnreadLedger(RemoteName, StoreError),
    /// `state.onUnknown: refuse` would have nothing to go by.
    #[error(
        "state.onUnknown is refuse, and there is no ledger without the release lock or under commit.verify: false"
    )]
    NoLedger,
    /// The run did not get its lease.
    #[error(transparent)]
    Run(#[from] RunError),
    /// The sweep that is to be resumed ran on other commits than are checked out.
    #[error("the sweep ran at commit {}, which is not checked out", .0.map(|it| it.short()).unwrap_or_default())]
    OtherCommit(Option<ObjectId>),
    /// The remote's branch has commits that the checkout lacks.
    #[error("the checkout is behind {0}/{1}; pull before releasing")]
    Behind(RemoteName, BranchName),
    /// The remote has release tags on this history that the checkout lacks.
    #[error("{remote} has release tags that this checkout lacks: {}", first_few(tags, 5))]
    MissingTags {
        /// The remote.
        remote: RemoteName,
        /// The tags.
        tags: Vec<TagName>,
    },
    /// A release tag is on one commit here and on another there.
    #[error("{tag} is on commit {} here and on {} on {remote}", here.short(), there.short())]
    TagDiffers {
        /// The remote.
        remote: RemoteName,
        /// The tag.
        tag: TagName,
        /// Its commit in the checkout.
        here: ObjectId,
        /// Its commit on the remote.
        there: ObjectId,
    },
    /// A planned version has been released already, from another history.
    #[error("{remote} already has {tag}, on commit {}, which this checkout does not build on", there.short())]
    TagTaken {
        /// The remote.
        remote: RemoteName,
        /// The planned tag.
        tag: TagName,
        /// Its commit on the remote.
        there: ObjectId,
    },
    /// The commit that an earlier run has published from gives no plan any more.
    #[error("cannot plan commit {} to record {tag}: {}", commit.short(), cause.as_ref().map_or("", |it| &it.message))]
    NotReplanned {
        /// That commit.
        commit: ObjectId,
        /// The tag that is missing.
        tag: TagName,
        /// What has stopped the planner.
        cause: Option<Box<Diagnostic>>,
    },
    /// The plan may not be released.
    #[error(transparent)]
    Plan(#[from] PlanRejected),
    /// The branch is not among those that may release.
    #[error("{} ({key}: {})", match branch {
        Some(branch) => format!("branch {branch:?} is not allowed to release"),
        None => "HEAD is detached, and only a branch is allowed to release".to_owned(),
    }, allowed.join(", "))]
    Branch {
        /// The branch that is checked out.
        branch: Option<BranchName>,
        /// `run.allowBranch` or `branches`.
        key: &'static str,
        /// The globs of that key.
        allowed: Vec<String>,
    },
    /// No setting names the branches that may release, and this one would release this stable version.
    #[error(
        "{1} is a stable version, and branch {0:?} is not the remote's default branch, main, master, release/* or a line such as 1.x"
    )]
    StableFromBranch(BranchName, TagName),
    /// Due packages have uncommitted edits.
    #[error("{0}")]
    Edits(Uncommitted),
    /// `checkRights` has failed for this package, in these words.
    #[error("the credentials cannot publish {0}: {1}")]
    NoRights(PackageName, String),
    /// The plan is not the one that the user has confirmed.
    #[error("the checkout or the plan has changed since the plan was shown")]
    NotAsShown,
    /// What would be published could not be recorded.
    #[error(transparent)]
    Unrecordable(#[from] CannotRecord),
    /// This node may not start the run, or its pool cannot carry it.
    #[error(transparent)]
    Pool(#[from] PoolConfigError),
    /// A repository that releases would be made in cannot be reached with its token.
    #[error(transparent)]
    Forge(#[from] ForgeError),
    /// A release cannot be proposed, or a proposal cannot be released.
    #[error(transparent)]
    Review(#[from] ReviewError),
    /// The settings of a forge are incomplete, or would send a token astray.
    #[error(transparent)]
    ForgeSettings(ForgeUnconfigured),
    /// A release would be made on a forge, which has answered its token so.
    #[error("the token cannot make releases: {0}")]
    ForgeReadOnly(ForgeError),
    /// The forge would refuse the push of the release commit to this branch, for this reason.
    #[error("the forge takes no direct push to {0}: {1}")]
    ProtectedBranch(BranchName, String),
    /// `run.beforeAll` failed.
    #[error("{0}")]
    BeforeAll(String),
    /// The run was asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// A bug stopped the run.
    #[error(transparent)]
    Panicked(#[from] Panic),
}

impl Refusal {
    pub(crate) fn unread_ledger(remote: &RemoteName, error: StoreError) -> Self {
        match error {
            StoreError::Remote(error) => Self::Unverified(remote.clone(), error),
            other => Self::UnreadLedger(remote.clone(), other),
        }
    }
}

/// Why a proposal cannot be made or used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReviewError {
    /// A release would not wait for the proposal.
    #[error(
        "the configuration does not say review: true, so a release would not wait for the proposal"
    )]
    NotReviewed,
    /// Nothing says which branch is meant.
    #[error("HEAD is detached, and neither commit.branch nor the remote names a branch")]
    NoBranch,
    /// The checkout has commits that the remote's branch lacks.
    #[error("{0}/{1} does not have the commit that is checked out")]
    NotPushed(RemoteName, BranchName),
    /// A record cannot be read.
    #[error(transparent)]
    Record(#[from] UnreadRecord),
    /// These files have been written by dispat or are changelogs, and differ from `HEAD`.
    #[error("what is reviewed has to come from a commit, and these files have uncommitted changes: {}", first_few(.0, 10))]
    Uncommitted(Vec<RepoPath>),
    /// The versions or the changelogs of these packages could not be written.
    #[error("the files of {} could not be written", first_few(.0, 10))]
    NotWritten(Vec<PackageName>),
    /// The forge is known, and cannot be used.
    #[error("cannot open the pull request: {0}")]
    NoForge(ForgeUnconfigured),
    /// The forge has not opened, updated or closed the request.
    #[error(transparent)]
    Request(ForgeError),
    /// This commit on the proposal's branch changes a file that is no changelog.
    #[error("commit {} on {branch} changes {file}, and a new proposal can only keep edits of the changelogs", commit.short())]
    OtherFile {
        /// The proposal's branch.
        branch: BranchName,
        /// The commit.
        commit: ObjectId,
        /// The file.
        file: RepoPath,
    },
    /// A person and the new plan have changed the same lines of a changelog.
    #[error("{file} was edited on {branch} where the new proposal changes it too, at {line:?}")]
    EditConflict {
        /// The branch that has the edit.
        branch: BranchName,
        /// The changelog.
        file: RepoPath,
        /// The first line concerned.
        line: String,
    },
    /// The proposal's branch could not be written, for this reason.
    #[error("cannot push {0}: {1}")]
    NotWrittenTo(BranchName, String),
}

/// Why the repositories of a fleet cannot record a release together.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FleetError {
    /// A checkout could not be read.
    #[error(transparent)]
    Shell(#[from] ShellError),
    /// Something other than the run has moved this checkout.
    #[error("HEAD has moved to {} in repository {} since it was planned", .1.map(|it| it.to_string()).unwrap_or_default(), .0)]
    HeadMoved(RepositoryName, Option<ObjectId>),
    /// Something other than the run has changed one of its release tags.
    #[error("the tag {1} has been written or deleted in repository {0} since it was planned")]
    TagChanged(RepositoryName, TagName),
    /// Another package has taken too long over its records there.
    #[error("gave up waiting for another publication in repository {0}")]
    Busy(RepositoryName),
    /// It has no branch to push.
    #[error(
        "repository {0} has a commit to push and a detached HEAD; set its commit.branch, or check out a branch"
    )]
    NoBranch(RepositoryName),
    /// No peer can pin it.
    #[error("no link leads to {0}; add it")]
    NoLink(RepositoryName),
    /// It lies on the way to a peer, and makes no commits.
    #[error("{0} has to commit a pin; set its commit.enabled")]
    CommitsDisabled(RepositoryName),
    /// A pin would point at a release that its remote lacks.
    #[error("the remote of {0} does not have {1} on that revision")]
    TagNotPushed(RepositoryName, TagName),
    /// A pin would point at a commit that its remote lacks.
    #[error("the remote of {0} does not have {1}; push it there first")]
    CommitNotPushed(RepositoryName, ObjectId),
    /// Its remote did not answer.
    #[error("the remote of {0} cannot be read: {1}")]
    Unreadable(RepositoryName, RemoteError),
}

/// A source that is off its pin.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path} is at {}, and the control repository pins {}", short(*head), short(*pin))]
pub struct OffPin {
    /// Its folder.
    pub path: RepoPath,
    /// What it has checked out.
    pub head: Option<ObjectId>,
    /// What it should have.
    pub pin: Option<ObjectId>,
    /// The message of the checkpoint that is missing, if what is checked out is a release.
    pub checkpoint: Option<String>,
}

fn short(commit: Option<ObjectId>) -> String {
    commit.map_or("no commit".into(), |commit| commit.short())
}

/// What would keep a publication from being recorded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CannotRecord {
    /// The tag format does not suit the package's name or its version.
    #[error("the tagFormat of package {0:?} {1}")]
    Format(PackageName, FormatError),
    /// The planned tag is on the branch already, and yet the plan does not build on it.
    #[error("{0} is already a tag of this branch, so that version has been released")]
    Released(TagName),
    /// The planned tag is somewhere else, and may not be replaced.
    #[error(
        "{0} exists on a commit outside this branch, and this run may not move it (commit.force is off, or it \
         settles an earlier run)"
    )]
    Elsewhere(TagName),
    /// Under `branches`, another branch has this tag of the planned version or of its stable release.
    #[error("{0} has been released from another branch")]
    OtherBranch(TagName),
    /// Git cannot keep both tags, since one would be a folder of the other.
    #[error("git cannot create {0} beside the tag {1}")]
    Nested(TagName, TagName),
    /// The same, where the other tag is the remote's.
    #[error("{0} cannot take {1} beside its tag {2}")]
    NestedOnRemote(RemoteName, TagName, TagName),
    /// Two packages are to have this tag, each on a commit of its own.
    #[error("two packages would be tagged {0}, and a fleet commits each package alone")]
    Shared(TagName),
    /// A file of a fleet's `commit.include` has uncommitted edits.
    #[error("{0} has local changes, which the release would commit")]
    LocalChanges(RepoPath),
    /// Git is not set up to commit or tag, or a changelog cannot be written.
    #[error(transparent)]
    Setup(ShellError),
}

/// Why the work cannot be spread as the configuration says.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PoolConfigError {
    /// The node may not start a run.
    #[error("execution.role is worker, and a worker starts no run of its own")]
    Worker,
    /// This setting switches the lock off.
    #[error("{0} is set, and workers cannot be used without the release lock")]
    Bypass(&'static str),
    /// The lock would not be read again.
    #[error("commit.verify is off, and work is handed out only after a read of the release lock")]
    Unverified,
    /// The variable of this name holds no secret.
    #[error("the signing secret is missing from ${0}")]
    NoSecret(String),
    /// A stage of this package must run on a worker.
    #[error("runOnly keeps package {0:?} on workers, and there is none")]
    NoWorkers(PackageName),
    /// No node that this package may build on is one of these platforms.
    #[error("no node that runOnly allows for package {0:?} is {1}")]
    NoPlatform(PackageName, String),
    /// This worker cannot take part, for this reason.
    #[error("worker {0} failed preflight: {1}")]
    Preflight(NodeName, String),
}

/// The edits that a release is refused for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "the release of {} would hold uncommitted edits: {}",
    first_few(packages, 10),
    first_few(files, 10)
)]
pub struct Uncommitted {
    /// The due packages that have some.
    pub packages: Vec<PackageName>,
    /// The files, from the root of the workspace.
    pub files: Vec<RepoPath>,
}

/// The first `count` of what may be thousands.
fn first_few(names: &[impl AsRef<str>], count: usize) -> String {
    let first: Vec<_> = names.iter().take(count).map(AsRef::as_ref).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
