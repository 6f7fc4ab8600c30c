//! A git repository that holds packages, and how releases are recorded in it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Forge, ParserOptions, RepositoryId, RunSettings, Website};
use crate::base::{BranchName, RemoteName, RepoPath, RepositoryName};

/// One repository of a workspace.
#[derive(Debug, Clone, Default)]
pub struct Repository {
    /// Its name.
    pub name: RepositoryName,
    /// The top of its work tree, as an absolute path.
    pub root: PathBuf,
    /// The same, from the root of the workspace.
    pub path: RepoPath,
    /// Its submodules, in a fleet.
    pub links: Vec<Gitlink>,
    /// What its own root file decides, if it has one and is not the entry.
    pub own_file: Option<Arc<OwnFile>>,
    /// How releases are committed, tagged and pushed.
    pub commit: CommitSettings,
    /// Its forge, as the root of its configuration has it.
    pub forge: Arc<Forge>,
    /// Whether its configuration sets `unsafeDisableLock`.
    pub unsafe_disable_lock: bool,
    /// Its page, going by its remote. The configuration does not say, so a command fills it in.
    pub website: Option<Website>,
}

impl Repository {
    /// A `path` of the workspace that lies in this repository, as the repository knows it.
    pub fn local(&self, path: &RepoPath) -> RepoPath {
        self.path.relative(path.as_str()).map_or_else(|| path.clone(), RepoPath::new)
    }

    /// The innermost of `all` that `path` lies in.
    pub(crate) fn around(all: &[Self], path: &RepoPath) -> RepositoryId {
        let around = (0..all.len()).filter(|at| all[*at].path.relative(path.as_str()).is_some());
        RepositoryId(around.max_by_key(|at| all[*at].path.as_str().len()).unwrap_or_default())
    }

    /// Its name, unless it is alone in its workspace.
    pub fn identity(&self) -> Option<&str> {
        Some(self.name.as_str()).filter(|name| !name.is_empty())
    }
}

/// A submodule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gitlink {
    /// Where it is in the repository that has it.
    pub path: RepoPath,
    /// The member of the fleet that it pins, if it pins one.
    pub to: Option<RepositoryId>,
}

/// What a root file other than the entry's decides for its repository.
#[derive(Debug, Clone)]
pub struct OwnFile {
    /// How its commits are read.
    pub(crate) parser: ParserOptions,
    pub(crate) non_package_scopes: Vec<String>,
    /// Its shell, hooks, variables and allowed branches. The rest is the entry's business.
    pub(crate) run: RunSettings,
}

/// The `commit` object.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub struct CommitSettings {
    /// What is done with the records.
    pub mode: CommitMode,
    /// `review`: whether only what a merged proposal names is released. The mode is then `PushTags`.
    pub is_reviewed: bool,
    /// The message of the release commit, with `{tags}` and `{packages}`.
    pub message_format: String,
    /// The remote that holds the lock and takes the records.
    pub remote: RemoteName,
    /// The branch that takes the release commit, in place of the one that is checked out.
    pub branch: Option<BranchName>,
    /// Whether the remote is read before planning and before each publication.
    pub verify: bool,
    /// Whether a tag of the same name may be replaced.
    pub force: bool,
    /// Whether that goes for a release tag on the remote too. It does only if `force` is written out.
    pub replaces_remote_releases: bool,
    /// The author's name, in place of git's `user.name`.
    pub name: Option<String>,
    /// The author's address, in place of git's `user.email`.
    pub email: Option<String>,
    /// Paths of the repository that join the release commit besides the packages' folders.
    pub include: Vec<RepoPath>,
    /// The most tags in one push. They then follow the branch.
    pub tags_per_push: Option<NonZeroUsize>,
}

impl Default for CommitSettings {
    fn default() -> Self {
        Self {
            mode: CommitMode::default(),
            is_reviewed: false,
            message_format: Self::MESSAGE_FORMAT.into(),
            remote: "origin".into(),
            branch: None,
            verify: true,
            force: true,
            replaces_remote_releases: false,
            name: None,
            email: None,
            include: Vec::new(),
            tags_per_push: None,
        }
    }
}

impl CommitSettings {
    pub(crate) const MESSAGE_FORMAT: &str = "chore(release): {tags}";

    /// These settings under `review: true`.
    #[must_use]
    pub fn reviewed(self) -> Self {
        Self { mode: CommitMode::PushTags, is_reviewed: true, ..self }
    }

    /// Whether the tags go on a commit that has the files which dispat writes.
    pub(crate) fn tags_its_files(&self) -> bool {
        self.mode.tags_the_commit() || self.is_reviewed
    }

    /// The branch that release commits go to, if they are pushed and there is one.
    pub(crate) fn target<'a>(&'a self, current: Option<&'a BranchName>) -> Option<&'a BranchName> {
        self.branch.as_ref().or(current).filter(|_| self.mode == CommitMode::CommitAndPush)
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
    /// The tags go on the source that was built, and are pushed without the branch.
    PushTags,
    /// The same, and the run ends with a commit that stays here.
    CommitAndPushTags,
}

impl CommitMode {
    /// Whether a release commit is made.
    pub fn commits(self) -> bool {
        matches!(self, Self::Commit | Self::CommitAndPush | Self::CommitAndPushTags)
    }

    /// Whether the tags wait for that commit.
    pub(crate) fn tags_the_commit(self) -> bool {
        matches!(self, Self::Commit | Self::CommitAndPush)
    }

    /// Whether the run pushes its tags.
    pub fn pushes(self) -> bool {
        matches!(self, Self::CommitAndPush | Self::PushTags | Self::CommitAndPushTags)
    }
}

/// How a git remote is reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum Transport {
    /// The `git` program if there is one, else libgit2.
    #[default]
    Auto,
    /// The `git` program.
    Git,
    /// libgit2, in this process, over HTTP(S) only.
    Libgit2,
}
