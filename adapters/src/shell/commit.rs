//! The release commit and the tags. The `git` program makes them, as it does the user's own, so
//! hooks, signing and filters apply.
//!
//! Paths and messages reach git on its input: no number of them is too many, and none is taken for an
//! option or a pattern.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use dispat_core::base::name::{RepoPath, is_valid_ref_name};
use dispat_core::base::object_id::ObjectId;
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{CommitFile, NewTag, ShellError};

use super::scratch::Scratch;
use crate::files::failed;
use crate::git::local;
use crate::git::program::Git;
use crate::git::staging::{self, Staged, Version};
use crate::git::status;
use crate::platform;

/// The message is the input, and a line that starts with `#` is no comment.
const MESSAGE: [&str; 2] = ["--file=-", "--cleanup=whitespace"];

/// Prepares a git command that writes in the name of the release's author.
pub(super) fn as_author(repository: &Repository, subcommand: &'static str) -> Git {
    let identity = [("name", &repository.commit.name), ("email", &repository.commit.email)];
    let settings: Vec<_> = identity
        .iter()
        .filter_map(|(key, value)| Some(format!("user.{key}={}", value.as_ref()?)))
        .collect();
    let settings: Vec<_> = settings.iter().map(String::as_str).collect();
    // Without a terminal, gpg fails where it would wait for a passphrase.
    Git::with_config(&repository.root, &settings, subcommand).env("GPG_TTY", platform::NULL_DEVICE)
}

pub(super) async fn tag(repository: &Repository, tag: &NewTag) -> Result<(), ShellError> {
    if !is_valid_ref_name(tag.name.as_str()) {
        return Err(ShellError::Git(format!(
            "{:?} is not a name that git takes for a tag",
            tag.name
        )));
    }
    // The message makes it annotated. `--annotate` would turn `tag.forceSignAnnotated` off.
    let git = as_author(repository, "tag").args(MESSAGE).args(tag.force.then_some("--force"));
    let target = format!("{}^{{commit}}", tag.commit);
    git.args(["--", tag.name.as_str(), &target]).input(tag.message.as_str()).run().await?;
    Ok(())
}

pub(super) async fn commit(
    repository: &Repository,
    files: &[CommitFile],
    message: &str,
    scratch: &Scratch,
) -> Result<Option<ObjectId>, ShellError> {
    if files.is_empty() {
        return Ok(None);
    }
    let (root, selection) = (&repository.root, Selection::of(files.iter().map(|it| &it.path)));
    let mut unstaged = status::unstaged(root).await?;
    unstaged.retain(|file| selection.has(file));
    staging::stage(Git::new(root, "update-index"), &unstaged).await?;
    for CommitFile { path, content } in files {
        if let Some(content) = content {
            stage_content(root, path, content).await?;
        }
    }
    commit_staged(repository, &selection, message, scratch).await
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

pub(super) async fn commit_pins(
    repository: &Repository,
    pins: &[(RepoPath, ObjectId)],
    message: &str,
    scratch: &Scratch,
) -> Result<Option<ObjectId>, ShellError> {
    let entries: Vec<_> =
        pins.iter().map(|(path, pin)| format!("160000 {pin}\t{path}\0")).collect();
    let git = Git::new(&repository.root, "update-index").args(["-z", "--index-info"]);
    git.input(entries.concat()).run().await?;
    let selection = Selection::of(pins.iter().map(|(path, _)| path));
    commit_staged(repository, &selection, message, scratch).await
}

/// Commits what the index has of `selection`, if that differs from `HEAD`.
async fn commit_staged(
    repository: &Repository,
    selection: &Selection,
    message: &str,
    scratch: &Scratch,
) -> Result<Option<ObjectId>, ShellError> {
    let root = &repository.root;
    let staged = staging::staged(Git::new(root, "diff")).await?;
    let (own, others): (Vec<_>, Vec<_>) =
        staged.into_iter().partition(|change| selection.has(&change.path));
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

/// The files that a commit may hold.
struct Selection(BTreeSet<RepoPath>);

impl Selection {
    fn of<'p>(files: impl Iterator<Item = &'p RepoPath>) -> Self {
        Self(files.cloned().collect())
    }

    fn has(&self, path: &[u8]) -> bool {
        self.0.contains(&*String::from_utf8_lossy(path))
    }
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
