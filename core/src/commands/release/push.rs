//! The push of a release's records, between its hooks.

use super::engine::Engine;
use super::footing::Footing;
use crate::base::name::BranchName;
use crate::base::object_id::ObjectId;
use crate::model::workspace::{CommitMode, RunHook};
use crate::ports::{Head, NewTag, ShellError};
use crate::runtime::event::{Place, RecordEvent};
use crate::services::records::{Manner, Pushed, Pusher};

impl Engine<'_, '_> {
    /// Pushes `tags` and the branch, if that is pushed, between the hooks.
    pub(super) async fn push(
        &self,
        footing: &Footing<'_>,
        mut tags: Vec<NewTag>,
        manner: Manner,
    ) -> Result<Pushed, ShellError> {
        let (id, repository) = (footing.id, &self.workspace[footing.id]);
        self.notify(RunHook::BeforePush, id).await;
        for tag in &mut tags {
            // Others may have built on a release tag as soon as it was there, as Go's proxy does.
            let is_release = self.workspace.released_by(id, &tag.name).is_some();
            tag.force &= self.locks.loss().is_none()
                && (!is_release || repository.commit.replaces_remote_releases);
        }
        let branch = match repository.commit.mode {
            CommitMode::CommitAndPush => self.branch_to_push(footing).await?,
            _ => None,
        };
        let to_remote = Pusher {
            context: self.context,
            workspace: self.workspace,
            id,
            remote: footing.remote,
            tip: footing.state.as_ref().and_then(|state| state.tip),
            ledger: footing.ledger.as_ref(),
            locks: Some(self.locks),
        };
        let pushed = to_remote.push(branch.clone(), tags, manner).await?;
        let event = if branch.is_some() { RecordEvent::Pushed } else { RecordEvent::PushedTags };
        self.report(
            Place::Repository(repository),
            event(&repository.commit.remote, &pushed.landed),
        );
        if let Some((snapshot, (_, commit))) = footing.snapshot.as_ref().zip(branch) {
            snapshot.pushed.set(Some(commit));
        }
        self.notify(RunHook::AfterPush, id).await;
        Ok(pushed)
    }

    /// None is needed by a detached checkout that has no new commit.
    async fn branch_to_push(
        &self,
        footing: &Footing<'_>,
    ) -> Result<Option<(BranchName, ObjectId)>, ShellError> {
        let repository = &self.workspace[footing.id];
        let Head { commit, branch } =
            self.context.step(self.context.shell.head(repository)).await?;
        // Only that branch was checked against `run.allowBranch` and the remote.
        let fault = match (&branch, repository.commit.target(branch.as_ref()).zip(commit)) {
            (Some(other), _) if branch != footing.head.branch => {
                format!(
                    "a script has checked out {other}, which is not the branch that was released"
                )
            }
            (None, _) if footing.head.branch.is_some() => {
                "a script has detached HEAD, so there is no branch to push".into()
            }
            (_, Some((target, commit))) => return Ok(Some((target.clone(), commit))),
            _ if commit == footing.head.commit => return Ok(None),
            _ => "HEAD is detached, so there is no branch to push; set commit.branch".into(),
        };
        Err(ShellError(fault))
    }
}
