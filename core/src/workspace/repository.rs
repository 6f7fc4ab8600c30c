//! A git repository that holds packages, and how releases are recorded in it.

use std::path::PathBuf;

use crate::name::{RemoteName, RepoPath, RepositoryName};

/// One repository of a workspace.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Repository {
    /// Its name.
    pub name: RepositoryName,
    /// The top of its work tree, as an absolute path.
    pub root: PathBuf,
    /// How releases are committed, tagged and pushed.
    pub commit: CommitSettings,
    /// Whether its configuration sets `unsafeDisableLock`.
    pub unsafe_disable_lock: bool,
}

/// The `commit` object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitSettings {
    /// What is done with the records.
    pub mode: CommitMode,
    /// The message of the release commit, with `{tags}` and `{packages}`.
    pub message_format: String,
    /// The remote that holds the lock and takes the records.
    pub remote: RemoteName,
    /// Whether the remote is read before planning and before each publication.
    pub verify: bool,
    /// Whether a tag of the same name may be replaced.
    pub force: bool,
    /// The author's name, in place of git's `user.name`.
    pub name: Option<String>,
    /// The author's address, in place of git's `user.email`.
    pub email: Option<String>,
    /// Paths that join the release commit besides the packages' folders.
    pub include: Vec<RepoPath>,
}

impl Default for CommitSettings {
    fn default() -> Self {
        Self {
            mode: CommitMode::default(),
            message_format: "chore(release): {tags}".into(),
            remote: "origin".into(),
            verify: true,
            force: true,
            name: None,
            email: None,
            include: Vec::new(),
        }
    }
}

/// `commit.enabled` and `commit.push`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CommitMode {
    /// Each package is tagged as it is published. Nothing is committed or pushed.
    #[default]
    TagOnly,
    /// The run ends with one commit, which takes the tags.
    Commit,
    /// That commit and the tags are pushed too.
    CommitAndPush,
}

/// How a git remote is reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Transport {
    /// The `git` program if there is one, else libgit2.
    #[default]
    Auto,
    /// The `git` program.
    Git,
    /// libgit2, in this process, over HTTP(S) only.
    Libgit2,
}
