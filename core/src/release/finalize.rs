//! The end of a release in commit mode: one commit, its tags, and the push.
//!
//! It covers whatever was published, however the other packages ended. An interrupt skips its hooks
//! and nothing else.

use std::collections::BTreeMap;

use super::engine::Engine;
use crate::event::{Place, RecordEvent};
use crate::name::{RefName, TagName};
use crate::outcome::{Critical, Record};
use crate::plan::Planned;
use crate::ports::{Head, NewTag, PushOutcome, RecordPush, ShellError};
use crate::workspace::{CommitMode, Repository, RepositoryId, RunHook};

/// How often the push is made again without the tags that the remote turns out to have.
const PUSHES: usize = 3;

impl Engine<'_, '_> {
    pub(super) async fn finalize(&self, id: RepositoryId) {
        let repository = &self.workspace[id];
        let is_recorded_here = |planned: &&Planned| {
            self.workspace[planned.id].repository == id && self.progress[planned.id].is_published()
        };
        let published: Vec<_> = self.plan.releasing().filter(is_recorded_here).collect();
        if repository.commit.mode == CommitMode::TagOnly || published.is_empty() {
            return;
        }

        self.notify(RunHook::BeforeCommit).await;
        let committed = self.commit(repository, &published).await;
        self.conclude_step(committed, Record::Commit, RunHook::AfterCommit).await;

        let mut tags = Vec::new();
        for planned in &published {
            tags.extend(
                self.write_tags(Place::Package(&self.workspace[planned.id].name), planned).await,
            );
        }
        self.notify(RunHook::PostCommit).await;

        if repository.commit.mode == CommitMode::CommitAndPush {
            // Packages that share a version may share its tag, too.
            let mut seen = std::collections::BTreeSet::new();
            tags.retain(|tag| seen.insert(tag.name.clone()));
            let record =
                Record::Push { remote: repository.commit.remote.clone(), tags: names(&tags) };
            self.notify(RunHook::BeforePush).await;
            let pushed = self.push(id, tags).await;
            self.conclude_step(pushed, record, RunHook::AfterPush).await;
        }
        for planned in published {
            self.release_on_forge(Place::Package(&self.workspace[planned.id].name), planned).await;
        }
    }

    async fn conclude_step(&self, result: Result<(), ShellError>, record: Record, after: RunHook) {
        match result {
            Ok(()) => self.notify(after).await,
            Err(ShellError(error)) => {
                self.report_critical(Place::Run, Critical { record, package: None, error });
            }
        }
    }

    async fn commit(
        &self,
        repository: &Repository,
        published: &[&Planned],
    ) -> Result<(), ShellError> {
        let folders = published.iter().map(|planned| &self.workspace[planned.id].dir);
        let paths: Vec<_> = folders.chain(&repository.commit.include).cloned().collect();
        let message = self.commit_message(&repository.commit.message_format, published);
        let committed =
            self.context.step(self.context.shell.commit(repository, &paths, &message)).await?;
        for path in committed.missing.iter().filter(|path| repository.commit.include.contains(path))
        {
            self.report(Place::Run, RecordEvent::IncludeMissing(path));
        }
        if committed.commit.is_some() {
            self.report(Place::Run, RecordEvent::Committed(&message));
        }
        Ok(())
    }

    fn commit_message(&self, format: &str, published: &[&Planned]) -> String {
        // A pinned package's tag goes on another commit, so this one is not its release.
        let unpinned: Vec<_> =
            published.iter().copied().filter(|planned| self.pin(planned).is_none()).collect();
        let named = if unpinned.is_empty() { published } else { &unpinned };
        let (tags, packages): (Vec<_>, Vec<_>) = (named.iter())
            .map(|planned| {
                (
                    self.workspace[planned.id].tags.render(&planned.next),
                    self.workspace[planned.id].name.clone(),
                )
            })
            .unzip();
        // Split first, so that a name is never searched for a placeholder.
        let packages = packages.join(", ");
        let pieces: Vec<_> =
            format.split("{tags}").map(|piece| piece.replace("{packages}", &packages)).collect();
        pieces.join(&tags.join(", "))
    }

    async fn push(&self, id: RepositoryId, tags: Vec<NewTag>) -> Result<(), ShellError> {
        let (context, repository) = (self.context, &self.workspace[id]);
        let remote = &repository.commit.remote;
        let Head { commit: Some(commit), branch: Some(branch) } =
            context.step(context.shell.head(repository)).await?
        else {
            return Err(ShellError(
                "a script has detached HEAD, so there is no branch to push".into(),
            ));
        };
        // Only that branch was checked against `run.allowBranch` and the remote.
        if self.heads[id.0].branch.as_ref() != Some(&branch) {
            return Err(ShellError(format!(
                "a script has checked out {branch}, which is not the branch that was released"
            )));
        }
        let mut push = RecordPush { branch, commit, tags };
        for _ in 0..PUSHES {
            let attempt = context
                .step(async { Ok(context.shell.push_records(repository, &push).await) })
                .await;
            match attempt.map_err(|error| error.0) {
                Ok(PushOutcome::Landed { overwritten }) => {
                    for tag in &overwritten {
                        self.report(Place::Run, RecordEvent::RemoteTagOverwritten(remote, tag));
                    }
                }
                Ok(PushOutcome::TagsExist(kept)) => {
                    for tag in &kept {
                        self.report(Place::Run, RecordEvent::RemoteTagKept(remote, tag));
                    }
                    push.tags.retain(|tag| !kept.contains(&tag.name));
                    continue;
                }
                Ok(PushOutcome::BranchMoved) => {
                    return Err(ShellError(format!(
                        "{remote}/{} has moved since the release started",
                        push.branch
                    )));
                }
                Ok(PushOutcome::Refused(words)) => return Err(ShellError(words)),
                Ok(PushOutcome::Unknown(error)) => {
                    self.read_back(id, &push, error.to_string()).await?;
                }
                Err(error) => self.read_back(id, &push, error).await?,
            }
            self.report(Place::Run, RecordEvent::Pushed(remote, &names(&push.tags)));
            return Ok(());
        }
        Err(ShellError(format!("tags of this release keep appearing on {remote}")))
    }

    /// Succeeds if a push that ended in `failure` has landed after all.
    async fn read_back(
        &self,
        id: RepositoryId,
        push: &RecordPush,
        failure: String,
    ) -> Result<(), ShellError> {
        let (remote, branch) = (&self.remotes[id.0], push.branch.to_ref());
        let prefixes = [branch.as_str(), RefName::TAGS];
        let Ok(Ok(listed)) = self.context.contained(remote.list(&prefixes)).await else {
            return Err(ShellError(format!(
                "{failure}; the remote could not be read, so the push may have landed"
            )));
        };
        let targets: BTreeMap<_, _> =
            listed.into_iter().map(|listed| (listed.name, listed.target)).collect();
        let has_tags =
            push.tags.iter().all(|tag| targets.get(&tag.name.to_ref()) == Some(&tag.commit));
        // Someone may have pushed on top already. Tags never land before the branch, so one that is on
        // the release commit vouches for it.
        let has_branch = targets.get(&branch) == Some(&push.commit)
            || push.tags.iter().any(|tag| tag.commit == push.commit);
        if !(has_tags && has_branch) {
            return Err(ShellError(failure));
        }
        self.report(Place::Run, RecordEvent::PushReadBack(remote.name));
        Ok(())
    }
}

fn names(tags: &[NewTag]) -> Vec<TagName> {
    tags.iter().map(|tag| tag.name.clone()).collect()
}
