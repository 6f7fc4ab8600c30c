//! Finding out, before anything is published, what would make git refuse the commit or a tag.

use std::collections::BTreeMap;

use dispat_core::model::workspace::Repository;
use dispat_core::ports::{NotReady, ShellError};
use gix::bstr::ByteSlice;

use super::scratch::Scratch;
use crate::files::failed;
use crate::git::local;
use crate::git::program::{Git, GitError, as_author};
use crate::platform;

/// The files that mark an operation which the next commit would conclude.
const UNFINISHED: [(&str, &str); 3] =
    [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")];

pub(super) async fn check(repository: &Repository, scratch: &Scratch) -> Result<(), ShellError> {
    let commits = repository.commit.mode.commits();
    check_git_directory(repository, commits)?;
    check_identity(repository, "GIT_COMMITTER_IDENT").await?;
    check_tag_locks(repository)?;
    if commits {
        check_identity(repository, "GIT_AUTHOR_IDENT").await?;
        check_conflicts(repository).await?;
        check_lock_files(repository).await?;
        if repository.commit.message_format.trim().is_empty() {
            return Err(NotReady::BlankMessage.into());
        }
    }
    match signing_setting(repository).await? {
        Some(setting) => check_signing(repository, setting, scratch).await,
        None => Ok(()),
    }
}

/// The first setting that has git sign what a release writes.
async fn signing_setting(repository: &Repository) -> Result<Option<&'static str>, ShellError> {
    let mut settings = vec!["tag.gpgSign", "tag.forceSignAnnotated"];
    settings.extend(repository.commit.mode.commits().then_some("commit.gpgSign"));
    let pattern = format!("^({})$", settings.join("|").to_lowercase());
    let git = Git::new(&repository.root, "config").args(["--type=bool", "--get-regexp", &pattern]);
    let answer = git.output().await?;
    // Git exits with 1 if none of them is set.
    if !matches!(answer.status.code(), Some(0 | 1)) {
        return Err(GitError::failed("config", &answer).into());
    }
    // Of several lines for one setting, the last counts.
    let values: BTreeMap<_, _> =
        answer.stdout.lines().filter_map(|line| line.split_once_str(" ")).collect();
    let is_on = |name: &&str| values.get(name.to_lowercase().as_bytes()) == Some(&&b"true"[..]);
    Ok(settings.into_iter().find(is_on))
}

fn check_git_directory(repository: &Repository, commits: bool) -> Result<(), ShellError> {
    let local = local::open(&repository.root)?;
    let shared = ["objects", "refs/tags", "reftable"].map(|name| local.common_dir().join(name));
    let own = commits.then(|| local.git_dir().to_owned());
    for folder in shared.iter().chain(&own).filter(|folder| folder.is_dir()) {
        platform::check_writable(folder).map_err(failed("write in", folder))?;
    }
    let Some(git_dir) = own else { return Ok(()) };
    if let Some((_, name)) = UNFINISHED.iter().find(|(file, _)| git_dir.join(file).exists()) {
        return Err(NotReady::InProgress(name).into());
    }
    Ok(())
}

/// A git that was killed leaves these behind, and each is enough to stop a commit.
async fn check_lock_files(repository: &Repository) -> Result<(), ShellError> {
    let branch = local::head(&repository.root).await?.branch;
    let local = local::open(&repository.root)?;
    let own = ["index.lock", "HEAD.lock"].map(|name| local.git_dir().join(name));
    let branch = branch.map(|branch| local.common_dir().join(format!("{}.lock", branch.to_ref())));
    if let Some(lock) = own.into_iter().chain(branch).find(|lock| lock.exists()) {
        return Err(NotReady::LockFile(lock).into());
    }
    Ok(())
}

async fn check_identity(repository: &Repository, variable: &str) -> Result<(), ShellError> {
    let answer = as_author(repository, "var").args([variable]).output().await?;
    if answer.status.success() {
        return Ok(());
    }
    // The lines before the last are advice on `git config`.
    let said = String::from_utf8_lossy(&answer.stderr);
    let reason = said.lines().last().unwrap_or_default().trim_start_matches("fatal: ");
    Err(NotReady::NoIdentity(reason.into()).into())
}

async fn check_conflicts(repository: &Repository) -> Result<(), ShellError> {
    let git = Git::new(&repository.root, "ls-files").args(["--unmerged", "-z"]);
    let listing = git.run().await?;
    let first = listing.split_str("\0").next().and_then(|entry| entry.split_once_str("\t"));
    first.map_or(Ok(()), |(_, path)| Err(NotReady::Conflicts(path.as_bstr().to_string()).into()))
}

/// Signs a commit in a store that is thrown away. Tags take the same key and program.
async fn check_signing(
    repository: &Repository,
    setting: &'static str,
    scratch: &Scratch,
) -> Result<(), ShellError> {
    let objects = scratch.subfolder()?;
    let git = |name| as_author(repository, name).env("GIT_OBJECT_DIRECTORY", objects.path());
    let tree = git("mktree").run().await?;
    // A tag has no author, so none need be configured.
    let trial = git("commit-tree").env("GIT_AUTHOR_NAME", "dispat").env("GIT_AUTHOR_EMAIL", "");
    let trial = trial.args(["--gpg-sign", "-m", "dispat checks that this key signs"]);
    let signed = trial.args([tree.trim().to_str_lossy().as_ref()]).run().await;
    signed.map(drop).map_err(|error| NotReady::CannotSign(setting, error.to_string()).into())
}

/// The same files stop a tag. No ref may be named `*.lock`, so each one here is such a file.
fn check_tag_locks(repository: &Repository) -> Result<(), ShellError> {
    let mut folders = vec![local::open(&repository.root)?.common_dir().join("refs/tags")];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "lock") {
                return Err(NotReady::LockFile(path).into());
            }
        }
    }
    Ok(())
}
