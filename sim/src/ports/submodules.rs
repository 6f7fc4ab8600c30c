//! Pins, as files that hold a hash.

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RepoPath};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{Records, Submodules};

use super::{Ports, Result};
use crate::call::FileChanges;

#[async_trait]
impl Submodules for Ports {
    async fn pin(
        &self,
        _: &Repository,
        commit: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>> {
        let clone = self.work_tree().await?;
        let file = clone.find(commit).and_then(|commit| commit.files.get(path));
        Ok(file.and_then(|file| str::from_utf8(file).ok()?.parse().ok()))
    }

    async fn commit_pins(
        &self,
        repository: &Repository,
        pins: &[(RepoPath, ObjectId)],
        message: &str,
    ) -> Result<Option<ObjectId>> {
        let added =
            pins.iter().map(|(path, pin)| (path.clone(), pin.to_string().as_bytes().into()));
        self.write(FileChanges { removed: Vec::new(), added: added.collect() }).await?;
        let files: Vec<_> = pins.iter().map(|(path, _)| path.clone().into()).collect();
        self.commit(repository, &files, message).await
    }

    async fn local_changes(&self, _: &Repository, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let clone = self.work_tree().await?;
        let is_asked_for =
            |file: &&RepoPath| paths.iter().any(|path| path.relative(file.as_str()).is_some());
        Ok(clone.uncommitted().filter(is_asked_for).cloned().collect())
    }
}
