//! The push of a release's records, between its hooks.

use super::engine::Engine;
use super::repo_state::RepoState;
use crate::base::name::BranchName;
use crate::base::object_id::ObjectId;
use crate::model::workspace::{CommitMode, RunHook};
use crate::ports::{Head, NewTag, ShellError};
use crate::runtime::event::{Place, RecordEvent};
use crate::services::records::{PushMode, Pushed, Pusher};

impl Engine<'_, '_> {
    /// Pushes `tags` and the branch, if that is pushed, between the hooks.
    pub(super) async fn push(
        &self,
        repo: &RepoState<'_>,
        mut tags: Vec<NewTag>,
        mode: PushMode,
    ) -> Result<Pushed, ShellError> {
        let (id, repository) = (repo.id, &self.workspace[repo.id]);
        self.notify(RunHook::BeforePush, id).await;
        for tag in &mut tags {
            // Others may have built on a release tag as soon as it was there, as Go's proxy does.
            let is_release = self.workspace.released_by(id, &tag.name).is_some();
            tag.force &= self.locks.loss().is_none()
                && (!is_release || repository.commit.replaces_remote_releases);
        }
        let branch = match repository.commit.mode {
            CommitMode::CommitAndPush => self.branch_to_push(repo).await?,
            _ => None,
        };
        let to_remote = Pusher {
            context: self.context.for_git(),
            workspace: self.workspace,
            id,
            remote: repo.remote,
            tip: repo.state.as_ref().and_then(|state| state.tip),
            ledger: repo.ledger.as_ref(),
            locks: Some(self.locks),
        };
        let pushed = to_remote.push(branch.clone(), tags, mode).await?;
        let event = if branch.is_some() { RecordEvent::Pushed } else { RecordEvent::PushedTags };
        self.report(
            Place::Repository(repository),
            event(&repository.commit.remote, &pushed.landed),
        );
        if let Some((snapshot, (_, commit))) = repo.snapshot.as_ref().zip(branch) {
            snapshot.pushed.set(Some(commit));
        }
        self.notify(RunHook::AfterPush, id).await;
        Ok(pushed)
    }

    /// None is needed by a detached checkout that has no new commit.
    async fn branch_to_push(
        &self,
        repo: &RepoState<'_>,
    ) -> Result<Option<(BranchName, ObjectId)>, ShellError> {
        let repository = &self.workspace[repo.id];
        let Head { commit, branch } =
            self.context.step(self.context.shell.head(repository)).await?;
        // Only that branch was checked against `run.allowBranch` and the remote.
        let fault = match (&branch, repository.commit.target(branch.as_ref()).zip(commit)) {
            (Some(other), _) if branch != repo.head.branch => {
                format!(
                    "a script has checked out {other}, which is not the branch that was released"
                )
            }
            (None, _) if repo.head.branch.is_some() => {
                "a script has detached HEAD, so there is no branch to push".into()
            }
            (_, Some((target, commit))) => return Ok(Some((target.clone(), commit))),
            _ if commit == repo.head.commit => return Ok(None),
            _ => "HEAD is detached, so there is no branch to push; set commit.branch".into(),
        };
        Err(ShellError(fault))
    }
}
