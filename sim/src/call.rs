//! All that passes between a process and the world.
//!
//! A process is a function from its inputs so far to its next outputs. Both are plain values, which
//! is what lets a search copy the world and remember what a process does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::refs::{RefKind, is_lock};
use dispat_core::base::{BranchName, ObjectId, RefName, RemoteName, RepoPath, TagName};
use dispat_core::model::workspace::ChangelogEntry;
use dispat_core::ports::{
    BranchMove, CommandError, Entry, EntryOutcome, Head, Listed, LocalLockOutcome, LocalTag,
    Merged, NewCommit, NewTag, Newer, PushOutcome, RecordPush, Snapshot, Swap, Timestamp, Tip,
    WriteOutcome,
};
use dispat_core::protocols::mail::Work;

use crate::git::WorkTree;
use crate::mail::{BranchUpdate, MessageKind, Object};
use crate::mark::Mark;
use crate::project::Package;
use crate::shared::Shared;

/// A port call, numbered by its process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CallId(pub(crate) u32);

/// What a port call asks of the world.
#[derive(Debug, Hash)]
pub(crate) enum Request {
    Sleep(Duration),
    Read(RefName),
    List(Vec<String>),
    ReadAll(Vec<String>),
    Swap(Vec<Swap>),
    /// A fetch from the remote into the clone.
    Download(Vec<RefName>),
    Push(RecordPush),
    /// A push of a proposal's branch.
    MoveBranch(BranchMove),
    /// What a reviewer asks of the forge.
    MergeProposal,
    /// A wait between two looks at the mailbox. It ends when there is something new to see.
    Pause,
    Tips(String),
    Fetch(BranchName),
    UpdateBranches(Vec<BranchUpdate>),
    Run(Job),
    Step(Step),
}

/// A command of the user's.
#[derive(Debug, Hash)]
pub(crate) enum Job {
    Build(Package),
    Publish(Publication),
    /// Asks the registry for a version, or for one that was built from this commit.
    Verify(Package, TagName, Option<ObjectId>),
    /// Any other. It changes nothing, and without a status to exit with it runs until it is stopped.
    Hook {
        package: Option<Package>,
        status: Option<i32>,
    },
}

impl Job {
    pub(crate) fn package(&self) -> Option<Package> {
        match *self {
            Self::Build(package)
            | Self::Verify(package, ..)
            | Self::Publish(Publication { package, .. }) => Some(package),
            Self::Hook { package, .. } => package,
        }
    }
}

/// What a publish command is told to do.
#[derive(Debug, Hash)]
pub(crate) struct Publication {
    pub(crate) package: Package,
    /// The package and its version, spelt as their tag is.
    pub(crate) version: TagName,
    /// The versions of its providers that it takes up.
    pub(crate) needs: Vec<TagName>,
    /// The commit that a worker has it from. A run publishes from its own clone.
    pub(crate) source: Option<ObjectId>,
    /// Where the package lies among the files of the process.
    pub(crate) folder: RepoPath,
}

/// Something that dispat does on its own machine.
#[derive(Debug, Hash)]
pub(crate) enum Step {
    TakeLease(RemoteName),
    ReturnLease(RemoteName),
    /// A check of the machine, or a write of an object, which leaves nothing to see.
    Probe,
    Head,
    Resolve(String),
    Tags,
    Reaches(Vec<ObjectId>),
    Follow(Vec<ObjectId>),
    ChangedFiles(ObjectId, ObjectId),
    Between(ObjectId, ObjectId),
    Merge([ObjectId; 2], String),
    FastForward(ObjectId),
    LoadHistory,
    CreateScratch(Arc<[u8]>),
    TakeScratch(PathBuf),
    Snapshot(RepoPath, Vec<RepoPath>),
    Revert(Snapshot),
    Changelog(ChangelogEntry),
    Commit(Vec<RepoPath>, String),
    CommitAside(NewCommit),
    CheckOut(ObjectId),
    Tag(NewTag),
    ReadFiles,
    Write(FileChanges),
}

/// A change of the files of a process: folders that go, and then files that come.
#[derive(Debug, Default, Hash)]
pub(crate) struct FileChanges {
    pub(crate) removed: Vec<RepoPath>,
    pub(crate) added: Vec<(RepoPath, Arc<[u8]>)>,
}

/// The world's answer to a [`Request`].
#[derive(Debug, Clone, Hash)]
pub(crate) enum Reply {
    Done,
    /// The call failed, or its answer was lost.
    Failed(&'static str),
    /// The adapter has a bug.
    Panic,
    Entry(Option<Entry>),
    Listing(Vec<Listed>),
    Documents(Vec<(RefName, Entry)>),
    Newer(Vec<Newer>),
    Merged(Merged),
    Swapped(Vec<WriteOutcome>),
    Pushed(PushOutcome),
    Tips(Vec<Tip>),
    Fetched(Option<Arc<Object>>),
    Exited(Result<(), CommandError>),
    Lease(LocalLockOutcome),
    Head(Head),
    Resolved(Option<ObjectId>),
    Tags(Vec<LocalTag>),
    Reached(Vec<bool>),
    Files(Vec<RepoPath>),
    History(WorkTree),
    Path(PathBuf),
    Contents(Arc<[u8]>),
    Snapshot(Snapshot),
    Changelog(EntryOutcome),
    Committed(Option<ObjectId>),
}

/// What a request is about, in the words of a scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// A process, or the world, as a whole.
    Process,
    Timer,
    TakeLease,
    ReturnLease,
    PushLock,
    ReadLock,
    DeleteLock,
    Read(RefKind),
    Write(RefKind),
    ReadRefs,
    WriteRefs,
    Download,
    Merge,
    Verify,
    Plan,
    Build(Package),
    Publish(Package),
    Hook,
    Changelog,
    Commit,
    Tag,
    PushRecords,
    PushProposal,
    MergeProposal,
    Poll,
    ListMail,
    FetchMail,
    /// A message about some kind of work.
    Message(Work, MessageKind),
    /// The source or the inputs of a task.
    SendFiles,
    DeleteMail,
    /// A step that nothing outside its process depends on.
    LocalStep,
}

impl Request {
    pub(crate) fn topic(&self) -> Topic {
        match self {
            Self::Sleep(_) => Topic::Timer,
            Self::Read(name) if is_lock(name) => Topic::ReadLock,
            Self::Read(name) => RefKind::of(name).map_or(Topic::ReadRefs, Topic::Read),
            Self::List(_) | Self::ReadAll(_) => Topic::ReadRefs,
            Self::Download(_) => Topic::Download,
            Self::Run(Job::Verify(..)) => Topic::Verify,
            Self::Step(Step::Merge(..) | Step::FastForward(_)) => Topic::Merge,
            Self::Swap(swaps) => match swaps.iter().find(|swap| is_lock(&swap.name)) {
                Some(Swap { new: Some(_), .. }) => Topic::PushLock,
                Some(Swap { new: None, .. }) => Topic::DeleteLock,
                None => swaps
                    .first()
                    .and_then(|swap| RefKind::of(&swap.name))
                    .map_or(Topic::WriteRefs, Topic::Write),
            },
            Self::Push(_) => Topic::PushRecords,
            Self::MoveBranch(_) => Topic::PushProposal,
            Self::MergeProposal => Topic::MergeProposal,
            Self::Pause => Topic::Poll,
            Self::Tips(_) => Topic::ListMail,
            Self::Fetch(_) => Topic::FetchMail,
            Self::UpdateBranches(updates) => match updates.first() {
                Some(BranchUpdate { branch, new: Some(new), .. }) => match new.kind() {
                    Some((work, kind)) if !branch.as_str().contains("-relay-") => {
                        Topic::Message(work, kind)
                    }
                    _ => Topic::SendFiles,
                },
                _ => Topic::DeleteMail,
            },
            Self::Run(Job::Build(package)) => Topic::Build(*package),
            Self::Run(Job::Publish(publication)) => Topic::Publish(publication.package),
            Self::Run(Job::Hook { .. }) => Topic::Hook,
            Self::Step(Step::TakeLease(_)) => Topic::TakeLease,
            Self::Step(Step::ReturnLease(_)) => Topic::ReturnLease,
            Self::Step(Step::LoadHistory) => Topic::Plan,
            Self::Step(Step::Changelog(_)) => Topic::Changelog,
            Self::Step(Step::Commit(..)) => Topic::Commit,
            Self::Step(Step::Tag(_)) => Topic::Tag,
            Self::Step(_) => Topic::LocalStep,
        }
    }

    /// The release lock that it reads or writes.
    pub(crate) fn lock(&self) -> Option<&RefName> {
        match self {
            Self::Read(name) => Some(name).filter(|name| is_lock(name)),
            Self::Swap(swaps) => swaps.iter().map(|swap| &swap.name).find(|name| is_lock(name)),
            _ => None,
        }
    }

    pub(crate) fn is_write(&self) -> bool {
        matches!(
            self,
            Self::Swap(_) | Self::Push(_) | Self::MoveBranch(_) | Self::UpdateBranches(_)
        )
    }

    pub(crate) fn is_remote(&self) -> bool {
        !matches!(self, Self::Sleep(_) | Self::Pause | Self::Run(_) | Self::Step(_))
    }

    pub(crate) fn is_mail(&self) -> bool {
        matches!(self, Self::Tips(_) | Self::Fetch(_) | Self::UpdateBranches(_))
    }

    pub(crate) fn publication(&self) -> Option<&Publication> {
        match self {
            Self::Run(Job::Publish(publication)) => Some(publication),
            _ => None,
        }
    }
}

/// What a process sees when it is next run.
#[derive(Debug, Clone, Hash)]
pub(crate) struct Input {
    pub(crate) signal: Signal,
    pub(crate) time: Time,
}

/// The clocks of a process.
#[derive(Debug, Clone, Copy, Default, Hash)]
pub(crate) struct Time {
    pub(crate) elapsed: Duration,
    /// How far its time of day is off.
    pub(crate) skew_hours: i8,
}

impl Time {
    pub(crate) fn of_day(self) -> Timestamp {
        /// When every execution starts, in Unix seconds.
        const DAWN: i64 = 1_800_000_000;
        let dawn = Timestamp::constant(DAWN + i64::from(self.skew_hours) * 3600, 0);
        dawn.checked_add(self.elapsed).unwrap_or(Timestamp::MAX)
    }
}

#[derive(Debug, Clone, Hash)]
pub(crate) enum Signal {
    Start,
    Reply(CallId, Reply),
    Interrupt,
}

/// What a process does before it waits again.
#[derive(Debug, Clone, Hash)]
pub(crate) enum Output {
    Call(CallId, Shared<Request>),
    /// It no longer waits for this call.
    Drop(CallId),
    /// It asks this command to end.
    Stop(CallId),
    Mark(Mark),
    Exit(Shared<Exit>),
}

/// What a process tells its user as it ends.
#[derive(Debug, Default, Hash)]
pub(crate) struct Exit {
    pub(crate) status: Status,
    pub(crate) summary: String,
    /// The locks that it says it may have left behind.
    pub(crate) stranded: Vec<ObjectId>,
    /// The tags that it says it could not write or push, or that may be owed.
    pub(crate) unrecorded: Vec<TagName>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Status {
    #[default]
    Success,
    Failure,
    /// A panic has escaped.
    Crash,
}
