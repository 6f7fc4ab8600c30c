//! The uncommitted files of a simulated clone. All but the source of a package are dispat's, and none
//! holds a secret.

use std::path::Path;

use async_trait::async_trait;
use dispat_core::base::{Mask, PackageName, RepoPath};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{Change, Changes, Provenance, Writing};

use super::{Ports, Result};

#[async_trait]
impl Changes for Ports {
    async fn changes(&self, _: &Repository) -> Result<Vec<Change>> {
        let clone = self.work_tree().await?;
        let written = Provenance { writing: Some(Writing::Direct), ..Provenance::default() };
        let describe = |file: &RepoPath| Change {
            path: file.clone(),
            is_tracked: clone.head.files.contains_key(file),
            content: None,
            provenance: (!file.as_str().ends_with("/source")).then(|| written.clone()),
            is_as_remembered: true,
            is_untouched: true,
            has_held_secret: false,
        };
        Ok(clone.uncommitted().map(describe).collect())
    }

    async fn remember(&self, _: &Repository, _: &[(RepoPath, Provenance)]) -> Result<()> {
        Ok(())
    }

    async fn forget_unchanged(&self, _: &Repository) -> Result<()> {
        Ok(())
    }

    async fn claim(&self, _: &Path, _: &PackageName) {}

    async fn committed_content(
        &self,
        _: &Repository,
        file: &RepoPath,
        limit: usize,
    ) -> Result<Option<Vec<u8>>> {
        let head = self.work_tree().await?.head;
        Ok(head.files.get(file).filter(|it| it.len() <= limit).map(|it| it.to_vec()))
    }

    async fn adding_secrets(
        &self,
        _: &Repository,
        _: &[RepoPath],
        _: &Mask,
    ) -> Result<Vec<RepoPath>> {
        Ok(Vec::new())
    }

    async fn real_path(&self, _: &Repository, path: &RepoPath) -> Option<RepoPath> {
        Some(path.clone())
    }
}
