//! All that passes between a process and the world.
//!
//! A process is a function from its inputs so far to its next outputs. Both are plain values, which
//! is what lets a search copy the world and remember what a process does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dispat_core::lock::lock_ref;
use dispat_core::name::{RefName, RemoteName, RepoPath, TagName};
use dispat_core::object_id::ObjectId;
use dispat_core::ports::{
    ChangelogEntry, CommandError, Committed, Entry, EntryOutcome, Head, LeaseOutcome, Listed,
    LocalTag, NewTag, PushOutcome, RecordPush, Snapshot, Swap, WriteOutcome,
};

use crate::git::WorkTree;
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
    Swap(Vec<Swap>),
    Push(RecordPush),
    Run(Job),
    Step(Step),
}

/// A command of the user's.
#[derive(Debug, Hash)]
pub(crate) enum Job {
    Build(Package),
    Publish(Publication),
    /// Any other. It changes nothing, and without a status to exit with it runs until it is stopped.
    Hook {
        package: Option<Package>,
        status: Option<i32>,
    },
}

impl Job {
    pub(crate) fn package(&self) -> Option<Package> {
        match *self {
            Self::Build(package) | Self::Publish(Publication { package, .. }) => Some(package),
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
    LoadHistory,
    CreateScratch(Arc<[u8]>),
    TakeScratch(PathBuf),
    Snapshot(RepoPath, Vec<RepoPath>),
    Revert(Snapshot),
    Changelog(ChangelogEntry),
    Commit(Vec<RepoPath>, String),
    Tag(NewTag),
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
    Swapped(Vec<WriteOutcome>),
    Pushed(PushOutcome),
    Exited(Result<(), CommandError>),
    Lease(LeaseOutcome),
    Head(Head),
    Resolved(Option<ObjectId>),
    Tags(Vec<LocalTag>),
    Reached(Vec<bool>),
    History(WorkTree),
    Path(PathBuf),
    Contents(Arc<[u8]>),
    Snapshot(Snapshot),
    Changelog(EntryOutcome),
    Committed(Committed),
}

/// What a request is about, in the words of a scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// A process, or the world, as a whole.
    Whole,
    Timer,
    TakeLease,
    ReturnLease,
    PushLock,
    ReadLock,
    DeleteLock,
    ReadRefs,
    WriteRefs,
    Plan,
    Build(Package),
    Publish(Package),
    Hook,
    Changelog,
    Commit,
    Tag,
    PushRecords,
    /// A step that nothing outside its process depends on.
    Chore,
}

impl Request {
    pub(crate) fn topic(&self) -> Topic {
        match self {
            Self::Sleep(_) => Topic::Timer,
            Self::Read(name) if is_lock(name) => Topic::ReadLock,
            Self::Read(_) | Self::List(_) => Topic::ReadRefs,
            Self::Swap(swaps) => match swaps.iter().find(|swap| is_lock(&swap.name)) {
                Some(Swap { new: Some(_), .. }) => Topic::PushLock,
                Some(Swap { new: None, .. }) => Topic::DeleteLock,
                None => Topic::WriteRefs,
            },
            Self::Push(_) => Topic::PushRecords,
            Self::Run(Job::Build(package)) => Topic::Build(*package),
            Self::Run(Job::Publish(publication)) => Topic::Publish(publication.package),
            Self::Run(Job::Hook { .. }) => Topic::Hook,
            Self::Step(Step::TakeLease(_)) => Topic::TakeLease,
            Self::Step(Step::ReturnLease(_)) => Topic::ReturnLease,
            Self::Step(Step::LoadHistory) => Topic::Plan,
            Self::Step(Step::Changelog(_)) => Topic::Changelog,
            Self::Step(Step::Commit(..)) => Topic::Commit,
            Self::Step(Step::Tag(_)) => Topic::Tag,
            Self::Step(_) => Topic::Chore,
        }
    }

    pub(crate) fn is_write(&self) -> bool {
        matches!(self, Self::Swap(_) | Self::Push(_))
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.is_write() || matches!(self, Self::Read(_) | Self::List(_))
    }

    pub(crate) fn publication(&self) -> Option<&Publication> {
        match self {
            Self::Run(Job::Publish(publication)) => Some(publication),
            _ => None,
        }
    }
}

pub(crate) fn is_lock(name: &RefName) -> bool {
    static LOCK: std::sync::LazyLock<RefName> = std::sync::LazyLock::new(lock_ref);
    *name == *LOCK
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
    /// The tags that it says it could not write or push.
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
