//! The rules of the steps on a checkout: its records, changes, snapshots and pins.
//!
//! A file is changed by adding a changelog entry, and read by trying to add that entry again.

use crate::base::{ObjectId, RepoPath, TagName};
use crate::model::workspace::Repository;
use crate::ports::EntryOutcome::{self, AlreadyThere, Written};
use crate::ports::contract::{Breach, Checked, Violation, ensure, entry, path, rule, same};
use crate::ports::{Change, LocalTag, NewTag, PushOutcome, RecordPush, Shell, Writing};

/// Checks changelogs, commits and tags.
pub async fn records(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let on = Site { shell, repository };
    rule("checking what could fail leaves no trace", on.checking()).await?;
    rule("a changelog takes each entry once", on.entries()).await?;
    rule("a commit holds its paths and no others, and is never empty", on.commits()).await?;
    rule("only a forced tag replaces another", on.tags()).await?;
    rule("what is not here is neither resolved, reached nor tagged", on.strangers()).await
}

/// Checks snapshots.
pub async fn reverts(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let on = Site { shell, repository };
    rule("a revert undoes what happened in its folder since", on.reverting()).await
}

/// Checks what is remembered of uncommitted files, in a clone that has a commit.
pub async fn changes(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let on = Site { shell, repository };
    rule("what dispat writes is known as its own until it is committed", on.own_writes()).await
}

/// Checks pins, in a clone that has a commit.
pub async fn submodules(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let on = Site { shell, repository };
    rule("a pin is committed alone, once, and read back", on.pinning()).await
}

/// Checks two clones that are both level with their remote, each with the shell of its machine.
pub async fn pushes(clones: [(&dyn Shell, &Repository); 2]) -> Result<(), Violation> {
    let [on, rival] = clones.map(|(shell, repository)| Site { shell, repository });
    rule("only a forced tag replaces one of the remote's", on.pushing_tags()).await?;
    rule("a branch is never forced", rival.pushing_behind()).await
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
        shell.check_recording(repository, &[path("checked").join("CHANGELOG.md")]).await?;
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

        let files = [changelog("ui"), changelog("absent"), path("ui-kit")].map(Into::into);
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
        let snapshot = shell.snapshot(repository, &path("app"), &[path("app/nested")]).await?;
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

    async fn own_writes(self) -> Checked {
        let Self { shell, repository } = self;
        let file = changelog("own");
        let find = async || -> Checked<Option<Change>> {
            Ok(shell.changes(repository).await?.into_iter().find(|change| change.path == file))
        };
        for (version, is_tracked) in [("1.0", false), ("1.1", true)] {
            let committed = shell.committed_content(repository, &file, 1024).await?;
            same("having a committed version", &committed.is_some(), &is_tracked)?;
            let _ = self.write("own", version).await?;
            let _ = self.write("own", &format!("{version}.1")).await?;
            shell.forget_unchanged(repository).await?;
            let found = find().await?.map(|it| (it.is_tracked, it.is_dispats(), it.writing()));
            same("the change", &found, &Some((is_tracked, true, Some(Writing::Direct))))?;
            ensure(self.commit("own").await?.is_some(), "a change made no commit")?;
            same("the change after its commit", &find().await?, &None)?;
        }
        same("content over the limit", &shell.committed_content(repository, &file, 8).await?, &None)
    }

    async fn pinning(self) -> Checked {
        let Self { shell, repository } = self;
        let base = self.head().await?;
        let (link, folder) = (RepoPath::new("contract/link"), [RepoPath::new("contract/edited")]);
        same("a clean folder", &shell.local_changes(repository, &folder).await?, &Vec::new())?;
        let _ = self.write("edited", "1.0").await?;
        let (pins, edited) = ([(link.clone(), base)], vec![folder[0].join("CHANGELOG.md")]);

        let commit = shell.commit_pins(repository, &pins, "chore(release): pin").await?;
        let head = self.head().await?;
        same("the commit", &commit.filter(|commit| *commit != base), &Some(head))?;
        same("the pin", &shell.pin(repository, head, &link).await?, &Some(base))?;
        same("the pin before", &shell.pin(repository, base, &link).await?, &None)?;
        same("the edit", &shell.local_changes(repository, &folder).await?, &edited)?;
        same("the same pin", &shell.commit_pins(repository, &pins, "chore: again").await?, &None)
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
        let entry = entry(changelog(name), version);
        Ok(self.shell.write_changelog(self.repository, &entry).await?)
    }

    pub(super) async fn commit(self, name: &str) -> Checked<Option<ObjectId>> {
        let files = [changelog(name).into()];
        Ok(self.shell.commit(self.repository, &files, "chore(release): contract").await?)
    }

    /// Commits a new entry.
    pub(super) async fn change(self, name: &str, version: &str) -> Checked<ObjectId> {
        same("an entry", &self.write(name, version).await?, &Written)?;
        self.commit(name).await?.ok_or_else(|| Breach("a change made no commit".into()))
    }
}

fn changelog(name: &str) -> RepoPath {
    path(name).join("CHANGELOG.md")
}

fn tag(name: &TagName, commit: ObjectId, force: bool) -> NewTag {
    NewTag { name: name.clone(), commit, message: format!("release {name}"), force }
}

/// A hash of the same kind as `known`, which names nothing.
pub(super) fn stranger_to(known: ObjectId) -> Checked<ObjectId> {
    let inverted: Vec<_> = known.as_bytes().iter().map(|byte| !byte).collect();
    ObjectId::from_bytes(&inverted).map_err(|error| Breach(error.to_string()))
}
