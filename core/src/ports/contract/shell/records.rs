//! The rules of [`Records`](crate::ports::Records) and [`Checkout`](crate::ports::Checkout).
//!
//! A file is changed by adding a changelog entry, and read by trying to add that entry again.

use futures::FutureExt;

use crate::base::name::{RepoPath, TagName};
use crate::base::object_id::ObjectId;
use crate::model::workspace::{ChangelogEntry, Repository};
use crate::ports::EntryOutcome::{self, AlreadyThere, Written};
use crate::ports::contract::{Breach, Checked, Violation, enforce, ensure, same};
use crate::ports::{LocalTag, NewTag, PushOutcome, RecordPush, Shell};

/// Checks changelogs, commits and tags.
pub async fn records(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let on = Site { shell, repository };
    enforce([
        ("checking what could fail leaves no trace", on.checking().boxed()),
        ("a changelog takes each entry once", on.entries().boxed()),
        ("a commit holds its paths and no others, and is never empty", on.commits().boxed()),
        ("only a forced tag replaces another", on.tags().boxed()),
        ("what is not here is neither resolved, reached nor tagged", on.strangers().boxed()),
    ])
    .await
}

/// Checks snapshots.
pub async fn reverts(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let on = Site { shell, repository };
    enforce([("a revert undoes what happened in its folder since", on.reverting().boxed())]).await
}

/// Checks two clones that are both level with their remote, each with the shell of its machine.
pub async fn pushes(clones: [(&dyn Shell, &Repository); 2]) -> Result<(), Violation> {
    let [on, rival] = clones.map(|(shell, repository)| Site { shell, repository });
    enforce([
        ("only a forced tag replaces one of the remote's", on.pushing_tags().boxed()),
        ("a branch is never forced", rival.pushing_behind().boxed()),
    ])
    .await
}

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) shell: &'a dyn Shell,
    pub(super) repository: &'a Repository,
}

impl Site<'_> {
    async fn checking(self) -> Checked {
        let Self { shell, repository } = self;
        let before = (shell.head(repository).await?, shell.tags(repository).await?);
        shell.check_prerequisites(repository).await?;
        shell.check_recording(repository, &[folder("checked").join("CHANGELOG.md")]).await?;
        same("a look", &(shell.head(repository).await?, shell.tags(repository).await?), &before)?;
        same("a commit", &self.commit("checked").await?, &None)
    }

    async fn entries(self) -> Checked {
        for (version, outcome) in [("1.0", Written), ("1.0.1", Written), ("1.0", AlreadyThere)] {
            same(version, &self.write("entries", version).await?, &outcome)?;
        }
        same("another changelog", &self.write("entries-too", "1.0").await?, &Written)
    }

    async fn commits(self) -> Checked {
        let Self { shell, repository } = self;
        let before = self.head().await?;
        same("an entry", &self.write("ui-kit", "1.0").await?, &Written)?;
        let commit = self.change("ui", "1.0").await?;
        same("HEAD", &self.head().await?, &commit)?;
        let reached = shell.head_reaches(repository, &[before, commit]).await?;
        same("reaching it and its parent", &reached, &vec![true, true])?;

        let files = [changelog("ui"), changelog("absent"), folder("ui-kit")].map(Into::into);
        same("a repeat, and a folder", &shell.commit(repository, &files, "again").await?, &None)?;
        ensure(self.commit("ui-kit").await?.is_some(), "a neighbour was committed as well")
    }

    async fn tags(self) -> Checked {
        let Self { shell, repository } = self;
        let (old, new) = (self.head().await?, self.change("tags", "1.0").await?);
        let name = TagName::new("@contract/ui@1.0.0");
        for (commit, force, target) in [(old, false, old), (new, false, old), (new, true, new)] {
            let tagged = shell.tag(repository, &tag(&name, commit, force)).await;
            ensure(tagged.is_ok() == (commit == target), format!("tagging gave {tagged:?}"))?;
            let resolved = shell.resolve(repository, name.to_ref().as_str()).await?;
            same("resolving it", &resolved, &Some(target))?;
            let mut listed = shell.tags(repository).await?;
            listed.retain(|tag| tag.name == name);
            same("listing it", &listed, &vec![LocalTag { name: name.clone(), target }])?;
        }
        Ok(())
    }

    async fn strangers(self) -> Checked {
        let Self { shell, repository } = self;
        let head = self.head().await?;
        let stranger = stranger_to(head)?;
        same("a hash", &shell.resolve(repository, &head.to_string()).await?, &Some(head))?;
        for revision in ["refs/tags/contract-absent", "--all", &stranger.to_string()] {
            same(revision, &shell.resolve(repository, revision).await?, &None)?;
        }
        let reached = shell.head_reaches(repository, &[stranger, head]).await?;
        same("reaching", &reached, &vec![false, true])?;
        let tagged = shell.tag(repository, &tag(&"contract-stranger".into(), stranger, true)).await;
        ensure(tagged.is_err(), "it was tagged")
    }

    async fn reverting(self) -> Checked {
        let Self { shell, repository } = self;
        same("an entry", &self.write("app", "1.0").await?, &Written)?;
        let snapshot = shell.snapshot(repository, &folder("app"), &[folder("app/nested")]).await?;
        let changes = [
            ("app", Written),
            ("app/new", Written),
            ("app/nested", AlreadyThere),
            ("app-too", AlreadyThere),
        ];
        for (name, _) in changes {
            same(name, &self.write(name, "2.0").await?, &Written)?;
        }
        shell.revert(repository, &snapshot).await?;
        for (name, outcome) in changes {
            same(&format!("{name} after the revert"), &self.write(name, "2.0").await?, &outcome)?;
        }
        same("an uncommitted entry from before", &self.write("app", "1.0").await?, &AlreadyThere)
    }

    async fn pushing_tags(self) -> Checked {
        let name = TagName::new("contract-v1");
        let landed = |overwritten| PushOutcome::Landed { overwritten };
        let first = self.change("pushed", "1.0").await?;
        same("a new tag", &self.push(&name, first, false).await?, &landed(Vec::new()))?;
        let second = self.change("pushed", "1.1").await?;
        let refused = PushOutcome::TagsExist(vec![name.clone()]);
        same("a moved tag", &self.push(&name, second, false).await?, &refused)?;
        same("a forced tag", &self.push(&name, second, true).await?, &landed(vec![name.clone()]))
    }

    async fn pushing_behind(self) -> Checked {
        let commit = self.change("behind", "1.0").await?;
        let outcome = self.push(&"contract-behind".into(), commit, true).await?;
        same("a push from behind", &outcome, &PushOutcome::BranchMoved)
    }

    pub(super) async fn push(
        self,
        name: &TagName,
        commit: ObjectId,
        force: bool,
    ) -> Checked<PushOutcome> {
        let Self { shell, repository } = self;
        shell.tag(repository, &tag(name, commit, true)).await?;
        let branch = shell.head(repository).await?.branch;
        let branch = branch.ok_or_else(|| Breach("HEAD is on no branch".into()))?;
        let push =
            RecordPush { branch: Some((branch, commit)), tags: vec![tag(name, commit, force)] };
        Ok(shell.push_records(repository, &push).await)
    }

    pub(super) async fn head(self) -> Checked<ObjectId> {
        let head = self.shell.head(self.repository).await?;
        head.commit.ok_or_else(|| Breach("HEAD has no commit".into()))
    }

    pub(super) async fn write(self, name: &str, version: &str) -> Checked<EntryOutcome> {
        let entry = ChangelogEntry {
            file: changelog(name),
            title: "# Changelog\n".into(),
            tag: version.into(),
            text: format!("## {version} (2031-03-07)\n\nNo changes.\n"),
        };
        Ok(self.shell.write_changelog(self.repository, &entry).await?)
    }

    pub(super) async fn commit(self, name: &str) -> Checked<Option<ObjectId>> {
        Ok(self
            .shell
            .commit(self.repository, &[changelog(name).into()], "chore(release): contract")
            .await?)
    }

    /// Commits a new entry.
    pub(super) async fn change(self, name: &str, version: &str) -> Checked<ObjectId> {
        same("an entry", &self.write(name, version).await?, &Written)?;
        self.commit(name).await?.ok_or_else(|| Breach("a change made no commit".into()))
    }
}

pub(super) fn changelog(name: &str) -> RepoPath {
    folder(name).join("CHANGELOG.md")
}

fn folder(name: &str) -> RepoPath {
    RepoPath::new("contract").join(name)
}

fn tag(name: &TagName, commit: ObjectId, force: bool) -> NewTag {
    NewTag { name: name.clone(), commit, message: format!("release {name}"), force }
}

/// A hash of the same kind as `known`, which names nothing.
pub(super) fn stranger_to(known: ObjectId) -> Checked<ObjectId> {
    let inverted: Vec<_> = known.as_bytes().iter().map(|byte| !byte).collect();
    ObjectId::from_bytes(&inverted).map_err(|error| Breach(error.to_string()))
}
