//! A worker's state folder.

use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::ShellError;
use crate::base::{ObjectId, RepoPath};

/// Where a worker keeps its memory and its checkouts. One process has it at a time.
#[async_trait]
pub trait WorkerStateDir: Send + Sync {
    /// The record of the work that was taken, if there is one.
    async fn read_record(&self) -> Result<Option<String>, ShellError>;

    /// Replaces that record, atomically and durably.
    async fn write_record(&self, record: &str) -> Result<(), ShellError>;

    /// Takes the first free slot, and gives its folder. That has `content`, and of what earlier tasks have
    /// left there only the caches.
    async fn check_out(&self, content: &SlotContent) -> Result<PathBuf, ShellError>;

    /// What a task has done to its `checkout`, outside `except`.
    async fn changes(
        &self,
        checkout: &Path,
        except: &[RepoPath],
    ) -> Result<SlotChanges, ShellError>;

    /// Removes all that a task has left in its `checkout` but the caches, and frees the slot.
    async fn vacate(&self, checkout: &Path);

    /// If the disk is full, or `error` says that it was, empties `checkout` and the free slots, and
    /// returns true.
    async fn make_room(&self, checkout: Option<&Path>, error: &str) -> bool;

    /// Mends the store if it is damaged or gone. Empties it, or the slots, if they have grown beyond
    /// `max_bytes` together. No task may be running.
    async fn tend(&self, max_bytes: u64) -> Result<(), ShellError>;
}

/// What a task starts with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct SlotContent {
    /// Each path is a git work tree of that state from the store.
    pub states: Vec<(RepoPath, ObjectId)>,
    /// Paths that stay as they are, from any folder that has tracked files.
    pub caches: Vec<String>,
    /// The paths that the task is to make. They have only tracked files, even inside a cache.
    pub outputs: Vec<RepoPath>,
}

/// What a task has done to its checkout.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct SlotChanges {
    /// The tracked files that it has changed or removed.
    pub edited: Vec<RepoPath>,
    /// The files that it has made, and the caches. A new folder stands for those in it.
    pub new: Vec<RepoPath>,
}
