//! The commits of a simulated clone that are not checked out.

use std::sync::Arc;

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RepoPath};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{
    BranchMove, CommittedFile, NewCommit, Proposals, RemoteError, ShellError, WriteOutcome,
};

use super::{Ports, Result, ask, step};
use crate::call::{Reply, Request, Step};
use crate::git::{Commit, differing};
use crate::shared::object_id;

impl Ports {
    async fn find(&self, commit: ObjectId) -> Result<Arc<Commit>> {
        let found = self.work_tree().await?.find(commit).cloned();
        found.ok_or_else(|| ShellError::Git("there is no such commit".into()))
    }

    /// Checks out another commit of the clone.
    pub(crate) async fn check_out(&self, commit: ObjectId) -> Result<()> {
        step!(self, Step::CheckOut(commit), Reply::Done => ())
    }

    /// Has the forge merge the open proposal, if there is one that it can merge.
    pub(crate) async fn merge_proposal(&self) -> Result<()> {
        ask!(self, Request::MergeProposal, Reply::Done => ()).map_err(ShellError::Git)
    }
}

#[async_trait]
impl Proposals for Ports {
    async fn files_at(&self, _: &Repository, commit: ObjectId) -> Result<Vec<CommittedFile>> {
        let describe = |(path, content): (&RepoPath, &Arc<[u8]>)| CommittedFile {
            path: path.clone(),
            version: object_id(content).to_string(),
        };
        Ok(self.find(commit).await?.files.iter().map(describe).collect())
    }

    async fn read_at(
        &self,
        _: &Repository,
        commit: ObjectId,
        files: &[RepoPath],
        limit: usize,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let commit = self.find(commit).await?;
        let read = |file| match commit.files.get(file) {
            Some(content) if content.len() > limit => {
                Err(ShellError::Git("it is too large".into()))
            }
            content => Ok(content.map(|it| it.to_vec())),
        };
        files.iter().map(read).collect()
    }

    async fn last_change(
        &self,
        _: &Repository,
        tip: ObjectId,
        folder: &RepoPath,
    ) -> Result<Option<(ObjectId, Option<ObjectId>)>> {
        let tip = self.find(tip).await?;
        let changes_it = |commit: &&Arc<Commit>| {
            let before = commit.parent.as_ref().map(|it| it.files.clone()).unwrap_or_default();
            differing(&before, &commit.files).any(|file| folder.relative(file.as_str()).is_some())
        };
        let found = std::iter::successors(Some(&tip), |it| it.parent.as_ref()).find(changes_it);
        Ok(found.map(|commit| (commit.id, commit.parents().next())))
    }

    async fn commit_aside(&self, _: &Repository, commit: &NewCommit) -> Result<ObjectId> {
        step!(self, Step::CommitAside(commit.clone()), Reply::Committed(Some(made)) => made)
    }

    async fn replace_branch(&self, _: &Repository, update: &BranchMove) -> WriteOutcome {
        ask!(self, Request::MoveBranch(update.clone()), Reply::Swapped(mut all) => all.remove(0))
            .unwrap_or_else(|why| WriteOutcome::Unknown(RemoteError::Unreachable(why)))
    }
}
