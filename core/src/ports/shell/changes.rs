//! The uncommitted files of a checkout, and what dispat remembers of how they came about.
//!
//! The memory belongs to the checkout, so every process that works there shares it. Each file that
//! [`Records::write_changelog`](super::Records::write_changelog) or
//! [`Worktree::replace_file`](super::Worktree::replace_file) writes gets a [`Provenance`] by itself.

use std::collections::BTreeSet;
use std::path::Path;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Secrecy;
use super::ShellError;
use crate::base::{Digest, Mask, PackageName, RepoPath};
use crate::model::workspace::Repository;

/// The work tree, compared with `HEAD`. Paths start from the root of the repository.
#[async_trait]
pub trait Changes: Send + Sync {
    /// The files that differ from `HEAD`, by path. New ones count unless git ignores them.
    async fn changes(&self, repository: &Repository) -> Result<Vec<Change>, ShellError>;

    /// Gives each of these changed files a provenance, for the content that it has now. The
    /// provenance is forgotten when `HEAD` gets another version of the file.
    async fn remember(
        &self,
        repository: &Repository,
        files: &[(RepoPath, Provenance)],
    ) -> Result<(), ShellError>;

    /// Forgets the provenance of each file that is as `HEAD` has it. Nothing else may be writing.
    async fn forget_unchanged(&self, repository: &Repository) -> Result<(), ShellError>;

    /// Adds `package` to the provenance of the file at an absolute path, if dispat has written it.
    async fn claim(&self, file: &Path, package: &PackageName);

    /// The content that `HEAD` has for `file`, unless there is none or it is over `limit` bytes.
    async fn committed_content(
        &self,
        repository: &Repository,
        file: &RepoPath,
        limit: usize,
    ) -> Result<Option<Vec<u8>>, ShellError>;

    /// Those of the changed `files` that hold a secret of `mask` which their version in `HEAD` lacks.
    /// The checkout remembers them, as [`Change::has_held_secret`].
    async fn adding_secrets(
        &self,
        repository: &Repository,
        files: &[RepoPath],
        mask: &Mask,
    ) -> Result<Vec<RepoPath>, ShellError>;

    /// Where `path` leads once its links are followed, if something is there.
    async fn real_path(&self, repository: &Repository, path: &RepoPath) -> Option<RepoPath>;
}

/// A file that differs from `HEAD`. It may have been deleted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate finding about the file")]
pub struct Change {
    /// The file.
    pub path: RepoPath,
    /// Whether `HEAD` or the index has it.
    pub is_tracked: bool,
    /// Names its content, if it is tracked or has a provenance.
    pub content: Option<Digest>,
    /// What dispat remembers of it.
    pub provenance: Option<Provenance>,
    /// Whether it still has the content that the provenance was given for.
    pub is_as_remembered: bool,
    /// Whether it has not even been written again with that content.
    pub is_untouched: bool,
    /// Whether a secret was found in it, and it has been neither committed nor restored since.
    pub has_held_secret: bool,
}

/// How the uncommitted content of a file came about.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    /// Who has changed it.
    pub author: Author,
    /// How dispat has had it written. A file that only other scripts have changed has none.
    pub writing: Option<Writing>,
    /// The packages that it was written for.
    pub packages: BTreeSet<PackageName>,
    /// Whether the release that is running found it as the scripts of an earlier run had left it.
    #[serde(default)]
    pub is_leftover: bool,
}

/// Who has made a file differ from `HEAD`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Author {
    /// Only dispat's commands and the scripts of its releases.
    #[default]
    Dispat,
    /// It had been changed by something else when dispat wrote to it.
    Unknown,
    /// It had an edit when a release started.
    User,
}

/// The ways in which dispat has a file written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Writing {
    /// It wrote the file itself.
    Direct,
    /// A `syncLock` script changed the file.
    LockSync,
}

/// A file that stays on this machine because of what it holds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Withheld {
    /// The file.
    pub file: RepoPath,
    /// Why it stays.
    pub reason: Secrecy,
}

impl Change {
    /// Whether nobody but dispat and the scripts of its releases has changed the file.
    pub fn is_dispats(&self) -> bool {
        self.is_as_remembered
            && self.provenance.as_ref().is_some_and(|it| it.author == Author::Dispat)
    }

    /// Whether the scripts of an earlier run have left the file, and this release has not written it.
    pub fn is_stale(&self) -> bool {
        self.is_untouched && self.provenance.as_ref().is_some_and(|it| it.is_leftover)
    }

    /// Whether `commit.include` of `repository` lists the file.
    pub fn is_included(&self, repository: &Repository) -> bool {
        repository.commit.include.iter().any(|it| it.relative(self.path.as_str()).is_some())
    }

    /// How dispat has had the file written, if it has.
    pub fn writing(&self) -> Option<Writing> {
        self.provenance.as_ref()?.writing
    }

    /// Whether dispat has written the file, and it is tracked or was made by dispat. An untracked file
    /// of the user's stays theirs, whatever dispat replaces in it.
    pub fn is_written(&self) -> bool {
        self.provenance.as_ref().is_some_and(|it| {
            it.writing.is_some() && (self.is_tracked || it.author == Author::Dispat)
        })
    }

    /// The packages that the file was written for.
    pub fn packages(&self) -> impl Iterator<Item = &PackageName> {
        self.provenance.iter().flat_map(|it| &it.packages)
    }
}
