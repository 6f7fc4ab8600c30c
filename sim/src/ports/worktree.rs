//! Simulated packages have no manifests: their folders are empty, and take no writes.

use std::path::Path;

use async_trait::async_trait;
use dispat_core::ports::{EntryKind, ShellError, Worktree};

use super::Ports;

#[async_trait]
impl Worktree for Ports {
    async fn list_folder(&self, _: &Path) -> Result<Vec<(String, EntryKind)>, ShellError> {
        Ok(Vec::new())
    }

    async fn read_file(&self, file: &Path, _: usize) -> Result<Vec<u8>, ShellError> {
        Err(ShellError::File(format!("cannot read {}: there is no such file", file.display())))
    }

    async fn replace_file(&self, file: &Path, _: &[u8]) -> Result<(), ShellError> {
        Err(ShellError::File(format!("cannot write {}: files are not simulated", file.display())))
    }
}
