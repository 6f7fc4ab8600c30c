//! The files that dispat edits itself, such as manifests.

use std::path::Path;

use async_trait::async_trait;

use super::ShellError;

/// Files and folders, whether or not git knows them. Every path is absolute.
#[async_trait]
pub trait Worktree: Send + Sync {
    /// What `folder` holds, in any order. Devices, pipes and names that are not UTF-8 are left out.
    async fn list_folder(&self, folder: &Path) -> Result<Vec<(String, EntryKind)>, ShellError>;

    /// The first `limit` bytes of the regular file that `file` leads to.
    async fn read_file(&self, file: &Path, limit: usize) -> Result<Vec<u8>, ShellError>;

    /// Replaces the content of `file` atomically. It keeps its mode, and a link stays a link.
    async fn replace_file(&self, file: &Path, contents: &[u8]) -> Result<(), ShellError>;
}

/// What a name in a folder is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, to anything.
    Link,
}
