//! Changelogs, pins, the release commit and the tags. The `git` program commits, as it does for the
//! user, so hooks, signing and filters apply. It tags too wherever one of those has a part in that.
//!
//! Paths and messages reach git on its input: no number of them is too many, and none is taken for an
//! option or a pattern.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RepoPath, is_valid_ref_name};
use dispat_core::model::workspace::{ChangelogEntry, Repository};
use dispat_core::ports::{
    CommitFile, EntryOutcome, NewTag, PushOutcome, RecordPush, Records, ShellError, Submodules,
};
use gix::bstr::ByteSlice;

use super::scratch::Scratch;
use super::{LocalShell, changelog, readiness};
use crate::files::failed;
use crate::git::local::{self, LocalRepo, from_gix, to_gix};
use crate::git::program::{Git, as_author};
use crate::git::staging::{self, Staged, Version};
use crate::git::{push, status, tagging};

/// The message is the input, and a line that starts with `#` is no comment.
const MESSAGE: [&str; 2] = ["--file=-", "--cleanup=whitespace"];

#[async_trait]
impl Records for LocalShell {
    async fn check_recording(
        &self,
        repository: &Repository,
        changelogs: &[RepoPath],
    ) -> Result<(), ShellError> {
        changelogs.iter().try_for_each(|file| changelog::check(&file.under(&repository.root)))?;
        readiness::check(repository, &self.scratch).await
    }

    async fn write_changelog(
        &self,
        repository: &Repository,
        entry: &ChangelogEntry,
    ) -> Result<EntryOutcome, ShellError> {
        let _turn = self.recording.read().await;
        let (file, entry) = (entry.file.under(&repository.root), entry.clone());
        let package = Some(entry.package.clone());
        self.write_noted(&file, package, move |file| changelog::write(file, &entry)).await
    }

    async fn commit(
        &self,
        repository: &Repository,
        files: &[CommitFile],
        message: &str,
    ) -> Result<Option<ObjectId>, ShellError> {
        let _turn = self.recording.write().await;
        if files.is_empty() {
            return Ok(None);
        }
        let root = &repository.root;
        let selection: BTreeSet<_> = files.iter().map(|it| it.path.as_str()).collect();
        let mut unstaged = status::unstaged(root).await?;
        unstaged.retain(|file| selection.contains(&*file.to_str_lossy()));
        staging::stage(Git::new(root, "update-index"), &unstaged).await?;
        for CommitFile { path, content } in files {
            if let Some(content) = content {
                stage_content(root, path, content).await?;
            }
        }
        commit_staged(repository, &selection, message, &self.scratch).await
    }

    async fn tag(&self, repository: &Repository, tag: &NewTag) -> Result<(), ShellError> {
        let _turn = self.recording.write().await;
        if !is_valid_ref_name(tag.name.as_str()) {
            let why = format!("{:?} is not a name that git takes for a tag", tag.name);
            return Err(ShellError::Git(why));
        }
        if tagging::write(repository, tag)? {
            return Ok(());
        }
        // The message makes it annotated. `--annotate` would turn `tag.forceSignAnnotated` off.
        let git = as_author(repository, "tag").args(MESSAGE).args(tag.force.then_some("--force"));
        let target = format!("{}^{{commit}}", tag.commit);
        git.args(["--", tag.name.as_str(), &target]).input(tag.message.as_str()).run().await?;
        Ok(())
    }

    async fn push_records(&self, repository: &Repository, push: &RecordPush) -> PushOutcome {
        push::push_records(repository, push).await
    }
}

#[async_trait]
impl Submodules for LocalShell {
    async fn pin(
        &self,
        repository: &Repository,
        commit: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>, ShellError> {
        let store = LocalRepo::open(&repository.root).await?;
        let mut objects = store.objects();
        let tree = objects.commit(to_gix(&commit))?.tree;
        Ok(objects.pin(tree, path)?.map(|pin| from_gix(&pin)))
    }

    async fn commit_pins(
        &self,
        repository: &Repository,
        pins: &[(RepoPath, ObjectId)],
        message: &str,
    ) -> Result<Option<ObjectId>, ShellError> {
        let _turn = self.recording.write().await;
        let entries: Vec<_> =
            pins.iter().map(|(path, pin)| format!("160000 {pin}\t{path}\0")).collect();
        let git = Git::new(&repository.root, "update-index").args(["-z", "--index-info"]);
        git.input(entries.concat()).run().await?;
        let selection = pins.iter().map(|(path, _)| path.as_str()).collect();
        commit_staged(repository, &selection, message, &self.scratch).await
    }

    async fn local_changes(
        &self,
        repository: &Repository,
        paths: &[RepoPath],
    ) -> Result<Vec<RepoPath>, ShellError> {
        status::changes(&repository.root, paths).await
    }
}

/// Gives a staged `file` other content in the index, as git's filters would store it.
async fn stage_content(root: &Path, file: &RepoPath, content: &[u8]) -> Result<(), ShellError> {
    let staged = staging::staged(Git::new(root, "diff")).await?;
    let Some(change) = staged.iter().find(|it| it.path == file.as_str().as_bytes()) else {
        return Ok(());
    };
    let git = Git::new(root, "hash-object").args(["-w", "--stdin", &format!("--path={file}")]);
    let id = String::from_utf8_lossy(&git.input(content).run().await?).trim().to_owned();
    let version = Version { id, ..change.new.clone() };
    Ok(staging::put(Git::new(root, "update-index"), [(&change.path[..], &version)]).await?)
}

/// Commits what the index has of `selection`, if that differs from `HEAD`.
async fn commit_staged(
    repository: &Repository,
    selection: &BTreeSet<&str>,
    message: &str,
    scratch: &Scratch,
) -> Result<Option<ObjectId>, ShellError> {
    let root = &repository.root;
    let staged = staging::staged(Git::new(root, "diff")).await?;
    let (own, others): (Vec<_>, Vec<_>) =
        staged.into_iter().partition(|it| selection.contains(&*it.path.to_str_lossy()));
    if own.is_empty() {
        return Ok(None);
    }

    // Otherwise `submodule.<name>.ignore` has git take a moved pin for nothing to commit.
    let git = as_author(repository, "commit").args(MESSAGE).args(["--quiet", "--allow-empty"]);
    let git = git.input(message);
    if others.is_empty() {
        git.run().await?;
    } else {
        let folder = scratch.subfolder()?;
        let index = folder.path().join("index");
        copy_index_without(root, &others, &index).await?;
        git.env("GIT_INDEX_FILE", &index).run().await?;
    }
    Ok(local::head(root).await?.commit)
}

/// Writes an index in which `changes` are not staged. In the user's own they stay so.
async fn copy_index_without(
    root: &Path,
    changes: &[Staged],
    copy: &Path,
) -> Result<(), ShellError> {
    // Not `index_path`, which follows a `GIT_INDEX_FILE` that the git program is not given.
    let index = local::open(root)?.git_dir().join("index");
    fs::copy(&index, copy).map_err(failed("copy", &index))?;
    let git = Git::new(root, "update-index").env("GIT_INDEX_FILE", copy);
    let undo: Vec<_> = changes.iter().map(|it| (&it.path[..], &it.old)).collect();
    Ok(staging::put(git, undo).await?)
}
