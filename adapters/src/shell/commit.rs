//! The release commit and the tags. The `git` program makes them, as it does the user's own, so
//! hooks, signing and filters apply.
//!
//! Paths and messages reach git on its input: no number of them is too many, and none is taken for an
//! option or a pattern.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dispat_core::name::{RepoPath, is_valid_ref_name};
use dispat_core::object_id::ObjectId;
use dispat_core::ports::{Committed, NewTag, ShellError};
use dispat_core::workspace::Repository;
use gix::bstr::ByteSlice;

use super::scratch::Scratch;
use super::status;
use crate::files::failed;
use crate::git::local;
use crate::git::program::Git;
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
        return Err(ShellError(format!("{:?} is not a name that git takes for a tag", tag.name)));
    }
    // The message makes it annotated. `--annotate` would turn `tag.forceSignAnnotated` off.
    let git = as_author(repository, "tag").args(MESSAGE).args(tag.force.then_some("--force"));
    let target = format!("{}^{{commit}}", tag.commit);
    git.args(["--", tag.name.as_str(), &target]).input(tag.message.as_str()).run().await?;
    Ok(())
}

pub(super) async fn commit(
    repository: &Repository,
    paths: &[RepoPath],
    message: &str,
    scratch: &Scratch,
) -> Result<Committed, ShellError> {
    let root = &repository.root;
    let (present, missing): (Vec<_>, _) =
        paths.iter().cloned().partition(|path| path.under(root).symlink_metadata().is_ok());
    let selection = Selection::new(root, &present)?;
    stage(root, &selection).await?;
    Ok(Committed {
        commit: commit_staged(repository, &selection, message, scratch).await?,
        missing,
    })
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
    let selection = Selection(pins.iter().map(|(path, _)| path.as_str().into()).collect());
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
    let options = ["--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative"];
    let staged = Git::new(root, "diff").args(options).args(["--ignore-submodules=none"]);
    let staged = staged.run().await?;
    let (own, others): (Vec<_>, Vec<_>) =
        changes(&staged).partition(|change| selection.has(change.path));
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

/// The paths that a commit may hold, relative to the root.
struct Selection(BTreeSet<PathBuf>);

impl Selection {
    /// Git knows a file that is reached through a link by its real place, so both spellings count.
    fn new(root: &Path, paths: &[RepoPath]) -> Result<Self, ShellError> {
        let root = root.canonicalize().map_err(failed("read", root))?;
        let real = |path: &RepoPath| {
            Some(path.under(&root).canonicalize().ok()?.strip_prefix(&root).ok()?.to_owned())
        };
        let spelt = paths.iter().map(|path| PathBuf::from(path.as_str()));
        Ok(Self(spelt.chain(paths.iter().filter_map(real)).collect()))
    }

    fn has(&self, path: &[u8]) -> bool {
        status::is_within(platform::path_from_bytes(path), &self.0)
    }
}

/// Does what `git add` would, which matches every file against every path and fails on a path that
/// has no files.
async fn stage(root: &Path, selection: &Selection) -> Result<(), ShellError> {
    let mut files = status::unstaged(root).await?;
    files.retain(|file| selection.has(file));
    if !files.is_empty() {
        let options = ["--add", "--remove", "--replace", "-z", "--stdin"];
        let list = [files.join(&0), vec![0]].concat();
        Git::new(root, "update-index").args(options).input(list).run().await?;
    }
    Ok(())
}

/// A path at which the index differs from `HEAD`, and what `HEAD` has there: zeros for nothing.
struct Change<'a> {
    path: &'a [u8],
    old_mode: &'a [u8],
    old_id: &'a [u8],
}

/// Reads `:<old mode> <new mode> <old id> <new id> <letter>` and a path, each ended by NUL.
fn changes(listing: &[u8]) -> impl Iterator<Item = Change<'_>> {
    let mut parts = listing.split(|byte| *byte == 0);
    std::iter::from_fn(move || {
        let mut fields = parts.next()?.strip_prefix(b":")?.split_str(" ");
        Some(Change { old_mode: fields.next()?, old_id: fields.nth(1)?, path: parts.next()? })
    })
}

/// Writes an index in which `changes` are not staged. In the user's own they stay so.
async fn copy_index_without(
    root: &Path,
    changes: &[Change<'_>],
    copy: &Path,
) -> Result<(), ShellError> {
    // Not `index_path`, which follows a `GIT_INDEX_FILE` that the git program is not given.
    let index = local::open(root)?.git_dir().join("index");
    fs::copy(&index, copy).map_err(failed("copy", &index))?;
    let undo = changes.iter().flat_map(|it| [it.old_mode, b" ", it.old_id, b"\t", it.path, b"\0"]);
    let git = Git::new(root, "update-index").env("GIT_INDEX_FILE", copy);
    git.args(["-z", "--index-info"]).input(undo.collect::<Vec<_>>().concat()).run().await?;
    Ok(())
}
