//! Writing down what was published.

use async_trait::async_trait;

use super::ShellError;
use crate::base::{BranchName, ObjectId, RepoPath, TagName};
use crate::model::workspace::{ChangelogEntry, Repository};
use crate::ports::RemoteError;

/// Changelogs, commits and tags. They are the user's own, so git's hooks, signing and filters apply,
/// but nothing opens an editor or asks a question. Paths start from the root of the repository.
#[async_trait]
pub trait Records: Send + Sync {
    /// Finds what would stop the other steps from working, such as a missing identity, a signing key
    /// that does not sign or one of `changelogs` that cannot be written. It leaves no trace.
    async fn check_recording(
        &self,
        repository: &Repository,
        changelogs: &[RepoPath],
    ) -> Result<(), ShellError>;

    /// Makes the edit of `entry` in its changelog, replacing the file atomically, and claims that file
    /// for its package.
    async fn write_changelog(
        &self,
        repository: &Repository,
        entry: &ChangelogEntry,
    ) -> Result<EntryOutcome, ShellError>;

    /// Commits the changes of `files` and no others, whatever else is staged. It gives the commit, and
    /// makes none if nothing has changed.
    async fn commit(
        &self,
        repository: &Repository,
        files: &[CommitFile],
        message: &str,
    ) -> Result<Option<ObjectId>, ShellError>;

    /// Writes an annotated tag.
    async fn tag(&self, repository: &Repository, tag: &NewTag) -> Result<(), ShellError>;

    /// Pushes a branch and tags, all or nothing where the server can. Elsewhere the tags follow only
    /// once the branch has landed. The branch is never forced.
    async fn push_records(&self, repository: &Repository, push: &RecordPush) -> PushOutcome;
}

/// What was done with a changelog entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub enum EntryOutcome {
    /// It was added.
    Written,
    /// The changelog has an entry for that tag, and is unchanged.
    AlreadyThere,
}

/// A file to commit, or whose deletion is to be committed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CommitFile {
    /// Its path as git knows it. It is no folder, and no link is followed.
    pub path: RepoPath,
    /// What to commit in place of its content. The work tree stays as it is.
    pub content: Option<Vec<u8>>,
}

impl From<RepoPath> for CommitFile {
    fn from(path: RepoPath) -> Self {
        Self { path, content: None }
    }
}

/// A tag to write.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct NewTag {
    /// Its name.
    pub name: TagName,
    /// The commit it points at.
    pub commit: ObjectId,
    /// Its message.
    pub message: String,
    /// Whether it may replace a tag of the same name.
    pub force: bool,
}

/// The records of one run, on their way to the repository's remote.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RecordPush {
    /// The branch on the remote, and the commit that it moves forward to.
    pub branch: Option<(BranchName, ObjectId)>,
    /// Tags that [`Records::tag`] has written.
    pub tags: Vec<NewTag>,
}

/// What became of a [`RecordPush`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub enum PushOutcome {
    /// The remote has everything.
    Landed {
        /// The forced tags that replaced one of the remote's.
        overwritten: Vec<TagName>,
    },
    /// Only these tags are in the way: they are not forced, and the remote has others of their names.
    TagsExist(Vec<TagName>),
    /// The branch on the remote has a commit that this one does not descend from.
    BranchMoved,
    /// Permissions or a hook forbid it, in these words.
    Refused(String),
    /// No answer came. It may have landed, and it may yet.
    Unknown(RemoteError),
}
