//! Pins, as files that hold a hash.

use async_trait::async_trait;
use dispat_core::base::name::RepoPath;
use dispat_core::base::object_id::ObjectId;
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{Records, ShellError, Submodules};

use super::{Ports, ask};
use crate::call::{Reply, Request, Step, Writing};
use crate::git::WorkTree;
use crate::project::is_ignored;

impl Ports {
    pub(super) async fn clone_now(&self) -> Result<WorkTree, ShellError> {
        ask!(self, Request::Step(Step::ReadFiles), Reply::History(clone) => clone)
            .map_err(ShellError)
    }
}

#[async_trait]
impl Submodules for Ports {
    async fn pin(
        &self,
        _: &Repository,
        commit: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>, ShellError> {
        let clone = self.clone_now().await?;
        let file = clone.find(commit).and_then(|commit| commit.files.get(path));
        Ok(file.and_then(|file| str::from_utf8(file).ok()?.parse().ok()))
    }

    async fn commit_pins(
        &self,
        repository: &Repository,
        pins: &[(RepoPath, ObjectId)],
        message: &str,
    ) -> Result<Option<ObjectId>, ShellError> {
        let added =
            pins.iter().map(|(path, pin)| (path.clone(), pin.to_string().as_bytes().into()));
        self.write(Writing { removed: Vec::new(), added: added.collect() }).await?;
        let files: Vec<_> = pins.iter().map(|(path, _)| path.clone().into()).collect();
        self.commit(repository, &files, message).await
    }

    async fn local_changes(
        &self,
        _: &Repository,
        paths: &[RepoPath],
    ) -> Result<Vec<RepoPath>, ShellError> {
        let WorkTree { head, files, .. } = self.clone_now().await?;
        let mut changed: Vec<_> = (files.keys().chain(head.files.keys()))
            .filter(|file| !is_ignored(file) && files.get(*file) != head.files.get(*file))
            .filter(|file| paths.iter().any(|path| path.relative(file.as_str()).is_some()))
            .cloned()
            .collect();
        changed.sort();
        changed.dedup();
        Ok(changed)
    }
}
