//! A worker's state folder.

use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::ShellError;
use crate::base::{ObjectId, RepoPath};

/// Where a worker keeps its memory and makes its checkouts. One process has it at a time.
#[async_trait]
pub trait WorkerStateDir: Send + Sync {
    /// The record of the work that was taken, if there is one.
    async fn read_record(&self) -> Result<Option<String>, ShellError>;

    /// Replaces that record, atomically and durably.
    async fn write_record(&self, record: &str) -> Result<(), ShellError>;

    /// Makes a new folder in which each path is a git work tree of that state from the store.
    async fn check_out(&self, states: &[(RepoPath, ObjectId)]) -> Result<PathBuf, ShellError>;

    /// How many tracked files of `checkout` have been changed or removed, outside `except`.
    async fn count_changes(
        &self,
        checkout: &Path,
        except: &[RepoPath],
    ) -> Result<usize, ShellError>;

    /// Removes a checkout, whatever a task has left in it.
    async fn remove(&self, checkout: &Path);

    /// Mends the store if it is damaged or gone, and empties it if it has grown large. No task may be
    /// running.
    async fn tend_store(&self) -> Result<(), ShellError>;
}
