//! What the protocols report as they go. How it looks is for the receiver to decide.

mod forge;
mod manifest;
mod pool;
mod progress;
mod review;
mod state;
mod worker;

pub use forge::*;
pub use manifest::*;
pub use pool::*;
pub use progress::*;
pub use review::*;
pub use state::*;
pub use worker::*;

use crate::base::{
    Channel, Code, ObjectId, PackageName, Panic, RemoteName, RepoPath, SpaceName, TagName, Version,
};
use crate::model::outcome::{RecordFailure, Stage, Summary};
use crate::model::workspace::{FlowKey, Repository, RunHook};
use crate::planning::plan::{Plan, SplitGroup};
use crate::ports::{Stream, Withheld};
use crate::protocols::lock;
use crate::runtime::refusal::Refusal;

/// Receives every event of a run, in order.
pub type Sink<'a> = dyn Fn(Place<'_>, Event<'_>) + Sync + 'a;

/// The part of a run that an event comes from.
#[derive(Debug, Clone, Copy)]
pub enum Place<'a> {
    /// The run as a whole.
    Run,
    /// One of its repositories.
    Repository(&'a Repository),
    /// A run-level hook, in this repository.
    Hook(RunHook, &'a Repository),
    /// The login of a space.
    Login(&'a SpaceName),
    /// A package, outside its tasks.
    Package(&'a PackageName),
    /// One task of a package, with the hooks around it.
    Task {
        /// The package.
        package: &'a PackageName,
        /// The task.
        stage: Stage,
        /// The version being released.
        version: &'a Version,
    },
    /// Work for a package that this process does not release: a sweep's, a preparation or a worker's.
    Sweep {
        /// The package.
        package: &'a PackageName,
        /// `run:<script>`, or the kind of work.
        stage: &'a str,
    },
}

/// One thing that happened.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// Something happened to a lock.
    Lock(lock::Event<'a>),
    /// Something happened to the run's lease, its record or a named lock.
    Run(RunEvent<'a>),
    /// Something happened to the ledger.
    Ledger(LedgerEvent<'a>),
    /// The plan is known, and the selection has split these groups.
    Planned(&'a Plan, &'a [SplitGroup]),
    /// The release does not start.
    Refused(&'a Refusal),
    /// A rehearsal goes on where a release would be refused.
    WouldRefuse(&'a Refusal),
    /// Nothing can refuse the release of this plan any more, and its tasks are about to run.
    Started(&'a Plan),
    /// Something happened to a script.
    Script(ScriptEvent<'a>),
    /// A task moved on.
    Task(TaskEvent<'a>),
    /// A task, or a package's turn in a sweep, has come this far.
    Progress(TaskProgress<'a>),
    /// A package's turn in a sweep moved on.
    Sweep(SweepEvent<'a>),
    /// Something happened to a manifest.
    Manifest(ManifestEvent<'a>),
    /// The orchestrator has dealt with its workers.
    Pool(PoolEvent<'a>),
    /// A worker has dealt with its mailbox.
    Worker(WorkerEvent<'a>),
    /// Something was written down.
    Record(RecordEvent<'a>),
    /// A proposal was looked at.
    Review(ReviewEvent<'a>),
    /// The forge was dealt with.
    Forge(ForgeEvent<'a>),
    /// The run was interrupted, and goes on only to record what has been published.
    Interrupted,
    /// A bug stopped part of the run, which winds down as if interrupted.
    Panicked(&'a Panic),
    /// Every package has ended and every record has been tried.
    Finished(&'a Plan, &'a Summary),
}

/// What scripts do and are told.
#[derive(Debug, Clone, Copy)]
pub enum ScriptEvent<'a> {
    /// This command is about to start.
    Command(&'a str),
    /// A command printed a line.
    Output(Stream, &'a str),
    /// A command printed a line that opens or closes a group of the job's log, or makes an annotation.
    Directive(Stream, &'a str),
    /// A command asked with `::add-mask::` to have this value masked. It is for no log or record.
    Secret(&'a str),
    /// A command whose failure stops nothing has failed.
    Tolerated {
        /// Its stage or hook.
        stage: &'a str,
        /// How it failed.
        error: &'a str,
    },
    /// Two packages would have the same variables, and the one at this place goes without.
    KeyClash {
        /// The part of the variables' names that they share.
        key: &'a str,
        /// The package that keeps it.
        owner: &'a PackageName,
    },
    /// Variables were narrowed or cut to fit the system's limits. It is said once.
    VariablesCut,
    /// The export of this name holds a secret, so it stays on this machine.
    ExportWithheld(&'a str),
}

/// The course of a task.
#[derive(Debug, Clone, Copy)]
pub enum TaskEvent<'a> {
    /// The commands of this stage are about to run.
    Started(&'a str),
    /// It has succeeded.
    Succeeded,
    /// It has given up waiting for the registry to show the new version of this provider.
    ProviderNotVisible(&'a PackageName),
    /// This step of it has failed, with this error.
    Failed(FailureKind, &'a str),
    /// It was stopped by an interrupt, with this error.
    Stopped(&'a str),
    /// It does not run, because this provider failed or was skipped.
    Skipped(&'a PackageName),
    /// None of the providers that it was to take up has survived, so its scripts do not run.
    NoLiveUpdates,
    /// The package has been published under this tag.
    Published(&'a TagName),
    /// The package has been published, and this tag will go on the release commit.
    PublishedUntagged(&'a TagName),
    /// The `announce` commands, if there are any, have run to their end.
    Announced,
    /// What the run changed in the package's folder has been undone.
    Reverted,
    /// What the run changes in the package's folder cannot be undone, for this reason.
    NotReverted(&'a str),
}

/// What a task has failed at, or for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// The task's own commands. Publish commands fail with this only if one of them reported failure.
    Script,
    /// The publish commands, which ended without such a report: they timed out, or were killed or stopped.
    CutShort,
    /// A hook around them.
    Hook(FlowKey),
    /// Rewriting the package's manifests.
    Manifests,
    /// The login of the space.
    Login,
    /// The check that the run still holds its locks.
    Authorization,
    /// Taking or keeping a named lock.
    NamedLock,
    /// The publication could not be written to the ledger ahead of its commands.
    LedgerWrite,
    /// An earlier run may have published the package, and nothing can tell.
    UnsettledPublication,
    /// The registry has the version, and no run is known to have published it.
    AlreadyInRegistry,
    /// The registry lacks the version of a provider that only `initials` vouches for.
    UnpublishedProvider,
    /// The package has asked for a release on a forge, and the token cannot make one.
    ForgeReadOnly,
    /// An earlier run has published part of a shared tag, which this run cannot finish.
    UnfinishedSharedTag,
    /// A repository of the fleet has a commit to push, and no branch for it.
    NoBranch,
    /// A repository of the fleet has changed since it was planned.
    RepositoryChanged,
    /// A peer could not pin what the release has read.
    PeerPin,
    /// The mailbox holds a message that no node of the pool has signed.
    RejectedMessage,
    /// Sources or outputs did not get to the node that needs them.
    Transfer,
    /// A worker was told to publish and has not reported back, so the version may be in the registry.
    OutcomeUnknown,
    /// No worker has finished the job.
    WorkerLost,
}

impl FailureKind {
    /// The code that it is reported under. A failed script has none.
    pub fn code(self) -> Option<Code> {
        Some(match self {
            Self::Script | Self::CutShort | Self::Hook(_) | Self::Manifests | Self::Login => {
                return None;
            }
            Self::Authorization => Code::E336,
            Self::NamedLock => Code::E350,
            Self::LedgerWrite => Code::E352,
            Self::UnsettledPublication | Self::OutcomeUnknown => Code::E228,
            Self::ForgeReadOnly => Code::E360,
            Self::AlreadyInRegistry => Code::E353,
            Self::UnpublishedProvider => Code::E205,
            Self::UnfinishedSharedTag => Code::E354,
            Self::NoBranch => Code::E337,
            Self::RepositoryChanged => Code::E330,
            Self::PeerPin => Code::E333,
            Self::RejectedMessage => Code::E226,
            Self::Transfer => Code::E227,
            Self::WorkerLost => Code::E229,
        })
    }

    /// Whether the package's consumers must stop too, even those with changes of their own: its
    /// outputs are missing, or the registry may hold something else under its version.
    pub(crate) fn stops_all_consumers(self) -> bool {
        matches!(
            self,
            Self::UnsettledPublication
                | Self::AlreadyInRegistry
                | Self::UnfinishedSharedTag
                | Self::RejectedMessage
                | Self::Transfer
                | Self::OutcomeUnknown
                | Self::WorkerLost
        )
    }
}

/// Why a task has failed.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) error: String,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, error: &dyn std::fmt::Display) -> Self {
        Self { kind, error: error.to_string() }
    }
}

/// The course of a package's turn in a sweep.
#[derive(Debug, Clone, Copy)]
pub enum SweepEvent<'a> {
    /// The script is about to run.
    Started,
    /// The package is passed over, because it is not being released.
    NotReleasing,
    /// This step of it has failed, with this error.
    Failed(FailureKind, &'a str),
    /// It was stopped by an interrupt, with this error.
    Stopped(&'a str),
    /// It does not run, because this provider failed or was skipped.
    Skipped(&'a PackageName),
}

/// The records of what was published.
#[derive(Debug, Clone, Copy)]
pub enum RecordEvent<'a> {
    /// The changelog has a new entry for this tag.
    ChangelogWritten(&'a TagName),
    /// The changelog already had an entry for this tag.
    ChangelogExists(&'a TagName),
    /// The changelog takes no entries on this channel.
    ChangelogFiltered(&'a TagName, &'a Channel),
    /// This tag was written on this commit.
    Tagged(&'a TagName, ObjectId),
    /// This tag was already on the right commit.
    TagExists(&'a TagName),
    /// This alias stays where it is, since it stands for this higher version.
    AliasKept(&'a TagName, &'a Version),
    /// This alias could not be written, for this reason.
    AliasFailed(&'a TagName, &'a str),
    /// This path of `commit.include` does not exist.
    IncludeMissing(&'a RepoPath),
    /// These files stay out of the release commit, although they lie in a released package or the
    /// run has changed them.
    LeftOut(&'a [RepoPath]),
    /// This changelog stays out of the release commit, because git ignores it.
    ChangelogIgnored(&'a RepoPath),
    /// What the scripts of an earlier run have left in these files is not sent to the workers.
    LeftoversNotSent(&'a [RepoPath]),
    /// This file stays out of the release commit.
    NotCommitted(&'a Withheld),
    /// These untracked files are not sent to the workers.
    UntrackedNotSent(&'a [RepoPath]),
    /// This file is not sent to the workers.
    NotSent(&'a Withheld),
    /// The release commit was made, with this message.
    Committed(&'a str),
    /// A commit has moved pins, with this message.
    Pinned(&'a str),
    /// The remote has a tag of this name, and keeps it.
    RemoteTagKept(&'a RemoteName, &'a TagName),
    /// The remote had a tag of this name, and has this run's now.
    RemoteTagOverwritten(&'a RemoteName, &'a TagName),
    /// The push reported a failure, and the remote has the records all the same.
    PushReadBack(&'a RemoteName),
    /// The remote has the release commit and these tags.
    Pushed(&'a RemoteName, &'a [TagName]),
    /// The branch had moved to this commit, and the release commit has been merged with it.
    Merged(&'a RemoteName, ObjectId),
    /// The checkout has been moved over the records of other runs, to this commit.
    CaughtUp(ObjectId),
    /// The remote has these tags, without a branch.
    PushedTags(&'a RemoteName, &'a [TagName]),
    /// A record could not be made.
    Failed(&'a RecordFailure),
}
