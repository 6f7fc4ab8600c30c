//! What a simulated machine lacks. It reaches its git remote, and a forge only if a test gives it one.
//! Its packages have no manifests: their folders list nothing, and only a file that is there can be
//! read or replaced.

use std::path::Path;

use async_trait::async_trait;
use dispat_core::base::Digest;
use dispat_core::ports::{EntryKind, Http, HttpAnswer, HttpRequest, ShellError, Worktree};

use super::{Ports, Result, folder};
use crate::call::FileChanges;

#[async_trait]
impl Http for Ports {
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer> {
        let answer = self.forge().map(|forge| forge(request));
        answer.ok_or_else(|| ShellError::Http("the simulated world has no HTTP server".into()))
    }

    async fn file_size(&self, _: &Path) -> Result<u64> {
        Err(ShellError::Http("the simulated machine has no files to upload".into()))
    }

    async fn file_digest(&self, _: &Path) -> Result<Digest> {
        Err(ShellError::Http("the simulated machine has no files to upload".into()))
    }
}

#[async_trait]
impl Worktree for Ports {
    async fn list_folder(&self, _: &Path) -> Result<Vec<(String, EntryKind)>> {
        Ok(Vec::new())
    }

    async fn read_file(&self, file: &Path, limit: usize) -> Result<Vec<u8>> {
        let content = self.work_tree().await?.files.get(&folder(file)).cloned();
        let content =
            content.ok_or_else(|| ShellError::file("read", file, "there is no such file"))?;
        Ok(content.iter().copied().take(limit).collect())
    }

    async fn replace_file(&self, file: &Path, contents: &[u8]) -> Result<()> {
        self.read_file(file, 0).await?;
        let added = vec![(folder(file), contents.into())];
        self.write(FileChanges { removed: Vec::new(), added }).await
    }
}
