//! What became of the packages of a release.

use std::fmt;
use std::time::Duration;

use crate::base::{Code, ObjectId, PackageName, RemoteName, RepoPath, TagName};

/// The tasks of a package, in the order they run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// Takes up the new versions of its providers.
    Version,
    /// Brings lock files up to date.
    SyncLock,
    /// Builds.
    Build,
    /// Publishes, records and announces.
    Publish,
}

impl Stage {
    /// The name that logs and scripts know it by.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Version => "version",
            Self::SyncLock => "syncLock",
            Self::Build => "build",
            Self::Publish => "publish",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How a package's release ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    /// Its publish commands succeeded. Nothing that happens afterwards changes that.
    Published,
    /// A step that it depends on failed.
    Failed {
        /// The task that the step belongs to.
        stage: Stage,
        /// What went wrong.
        error: String,
    },
    /// A provider failed or was skipped.
    Skipped {
        /// That provider.
        blocked_by: PackageName,
    },
    /// The run was interrupted first.
    Cancelled,
}

impl Status {
    /// The words of all statuses.
    pub const WORDS: [&str; 4] = ["published", "failed", "skipped", "cancelled"];

    /// The word that logs and scripts know it by.
    pub fn as_str(&self) -> &'static str {
        Self::WORDS[match self {
            Self::Published => 0,
            Self::Failed { .. } => 1,
            Self::Skipped { .. } => 2,
            Self::Cancelled => 3,
        }]
    }
}

/// The end of one releasing package.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackageOutcome {
    /// Its position in the plan.
    pub position: usize,
    /// How it ended.
    pub status: Status,
    /// The time from its first task to its end.
    pub took: Duration,
}

/// The end of a release that got as far as running its tasks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    /// The releasing packages, in plan order.
    pub packages: Vec<PackageOutcome>,
    /// How many of the selected packages the plan has refused.
    pub refused: usize,
    /// The providers that were built only for their consumers, and failed.
    pub unprepared: Vec<PackageName>,
    /// The records that are missing.
    pub record_failures: Vec<RecordFailure>,
    /// The time that the whole run took.
    pub took: Duration,
}

impl Summary {
    /// How many packages have the status that [`Status::as_str`] calls `word`.
    pub fn count(&self, word: &str) -> usize {
        self.packages.iter().filter(|package| package.status.as_str() == word).count()
    }
}

/// A failure to record something that has been published. It stops nothing, and fails the run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordFailure {
    /// The record that is missing.
    pub record: Record,
    /// The package, unless the record is the whole run's.
    pub package: Option<PackageName>,
    /// Why it could not be made.
    pub error: String,
}

/// A record that could not be made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Record {
    /// This release tag.
    Tag(TagName),
    /// This release tag, which is on another commit of the branch.
    MisplacedTag(TagName),
    /// This tag lacks packages that share it.
    SharedTag {
        /// The tag.
        tag: TagName,
        /// Whether it is left for the run that publishes them. That takes the ledger.
        is_held: bool,
    },
    /// The changelog entry.
    Changelog,
    /// The release on the forge, or one of its assets.
    Forge {
        /// Whether it had waited for the release commit.
        is_deferred: bool,
        /// Whether the ledger has it, so that the next run makes it.
        is_remembered: bool,
    },
    /// What the publish commands exported.
    Exports,
    /// The versions in the manifests and lock files that the release commit holds.
    Manifests,
    /// The release commit.
    Commit,
    /// The release commit, without which these tags are left to the next run.
    CommitAndTags(Vec<TagName>),
    /// The commit in the control repository that pins this revision, or its push.
    Checkpoint {
        /// The submodule.
        path: RepoPath,
        /// The revision that it is to pin.
        revision: ObjectId,
        /// The message that makes the commit a checkpoint.
        message: String,
    },
    /// The push of the release commit and its tags.
    Push {
        /// Where to.
        remote: RemoteName,
        /// The tags that are only local.
        tags: Vec<TagName>,
        /// Whether the ledger has their publications, so that the next run records them.
        is_in_ledger: bool,
    },
}

impl Record {
    /// The code that its absence is reported under.
    pub fn code(&self) -> Code {
        match self {
            Self::Tag(_) => Code::E220,
            Self::MisplacedTag(_) => Code::E221,
            Self::Changelog | Self::Forge { .. } | Self::Exports => Code::E222,
            Self::SharedTag { .. } => Code::E354,
            Self::Manifests | Self::Commit | Self::CommitAndTags(_) => Code::E223,
            Self::Push { .. } => Code::E224,
            Self::Checkpoint { .. } => Code::E335,
        }
    }
}

/// A request to a forge that did not have its effect. The text says which, and what the forge answered.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ForgeError(pub String);

/// Why the settings name no repository on a forge.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum ForgeUnconfigured {
    /// Neither they nor the CI's variables say whose repository, or which.
    #[error("no repository configured")]
    Repository,
    /// This variable is unset or empty.
    #[error("no token found in ${0}")]
    Token(String),
    /// They give the address of a server, and not what runs there.
    #[error("forge.apiUrl is set, and nothing says which forge that is")]
    Kind,
    /// The forge has no public server to default to.
    #[error("nothing says where the API of the forge is")]
    Server,
    /// The token in this variable is the CI's, and they name this other server.
    #[error("${0} is taken to hold the token of this CI's own server, so it is not sent to {1}")]
    OtherServer(String, String),
    /// This variable was stated for the first server, and they name the second.
    #[error("${0} was stated for {1}, so it is not sent to {2}")]
    InheritedToken(String, String, String),
    /// They would send one token to both of these servers.
    #[error("one token would go to both {0} and {1}")]
    SharedToken(String, String),
}

impl ForgeUnconfigured {
    /// Whether the settings are wrong. Otherwise they may simply not be meant for a forge.
    pub fn is_mistake(&self) -> bool {
        !matches!(self, Self::Repository | Self::Token(_))
    }

    /// What to do about it.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Repository => "set forge.owner and forge.repo",
            Self::Token(_) => "put a token in that variable",
            Self::Kind => "set forge.kind to github, gitea or gitlab",
            Self::Server => "set forge.apiUrl, such as https://gitea.example.com/api/v1",
            Self::OtherServer(..) => "name the variable with that server's token in forge.tokenEnv",
            Self::InheritedToken(..) => "state tokenEnv in the same place as that server",
            Self::SharedToken(..) => "give each server a token of its own with forge.tokenEnv",
        }
    }
}
