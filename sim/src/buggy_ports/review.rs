//! The bugs of proposals.

use async_trait::async_trait;
use dispat_core::base::{BranchName, ObjectId, RepoPath};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{
    BranchMove, CommittedFile, Listed, NewCommit, Proposals, RemoteRefs, ShellError, WriteOutcome,
};

use super::{BuggyPorts, wrap};
use crate::bug::Bug;
use crate::git::BRANCH;

impl BuggyPorts {
    /// `listed`, with the branch on the commit that is checked out.
    pub(super) async fn with_head_as_tip(&self, mut listed: Vec<Listed>) -> Vec<Listed> {
        let branch = BranchName::new(BRANCH).to_ref();
        if let Some(tip) = listed.iter_mut().find(|it| it.name == branch)
            && let Ok(clone) = self.ports.work_tree().await
        {
            tip.target = clone.head.id;
        }
        listed
    }
}

wrap! {
    Proposals {
        async fn read_at(repository: &Repository, commit: ObjectId, files: &[RepoPath], limit: usize) -> Result<Vec<Option<Vec<u8>>>, ShellError>;
        async fn commit_aside(repository: &Repository, commit: &NewCommit) -> Result<ObjectId, ShellError>;
    }

    async fn files_at(
        &self,
        repository: &Repository,
        commit: ObjectId,
    ) -> Result<Vec<CommittedFile>, ShellError> {
        let files = self.ports.files_at(repository, commit).await?;
        Ok(if self.bug == Bug::SlipOverlooked { Vec::new() } else { files })
    }

    async fn last_change(
        &self,
        repository: &Repository,
        tip: ObjectId,
        folder: &RepoPath,
    ) -> Result<Option<(ObjectId, Option<ObjectId>)>, ShellError> {
        let last = self.ports.last_change(repository, tip, folder).await?;
        Ok(last.map(|(merge, before)| (if self.bug == Bug::HeadAsMerge { tip } else { merge }, before)))
    }

    async fn replace_branch(&self, repository: &Repository, update: &BranchMove) -> WriteOutcome {
        let mut update = update.clone();
        if self.bug == Bug::ForcedProposal
            && let Ok(found) = self.ports.read(&update.branch.to_ref()).await
        {
            update.expected = found.map(|entry| entry.revision);
        }
        self.ports.replace_branch(repository, &update).await
    }
}
