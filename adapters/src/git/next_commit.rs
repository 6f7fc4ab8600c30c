//! The commit that git is about to make, as a `commit-msg` hook can know it.

use std::path::Path;
use std::{env, fs};

use dispat_core::formats::commit::Cleanup;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::local::{LocalError, LocalRepo, to_gix};
use super::program::{Git, GitError};
use crate::files::if_found;

/// How git will clean up a message in the repository around `dir`.
///
/// The git program is asked, since it alone knows the `-c` settings of the command that runs the hook.
pub async fn cleanup(dir: &Path) -> Result<Cleanup, LocalError> {
    let keys = r"^(core\.commentchar|core\.commentstring|commit\.cleanup)$";
    let output = Git::new(dir, "config").args(["--null", "--get-regexp", keys]).output().await?;
    // It exits with 1 if none of them is set.
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(GitError::failed("config", &output).into());
    }
    // This is how git tells its hooks that it has started no editor.
    let was_edited = env::var_os("GIT_EDITOR").is_none_or(|editor| editor != ":");
    let mut cleanup = Cleanup { was_edited, ..Cleanup::default() };
    let settings = output.stdout.to_str_lossy();
    for (key, value) in settings.split('\0').filter_map(|setting| setting.split_once('\n')) {
        match key {
            "commit.cleanup" => cleanup.mode = value.into(),
            _ if value.is_empty() => {}
            _ => cleanup.comment_prefix = value.into(),
        }
    }
    Ok(cleanup)
}

/// `HEAD`, unless there is no commit yet, and the commits that are being merged into it.
pub(super) async fn parents(store: &LocalRepo) -> Result<Vec<ObjectId>, LocalError> {
    let mut parents = Vec::from_iter(store.refs().head().await?.commit.as_ref().map(to_gix));
    let file = store.repository().git_dir().join("MERGE_HEAD");
    let merged = if_found(fs::read_to_string(&file));
    let merged = merged.map_err(|cause| LocalError::unreadable(file.display(), cause))?;
    for line in merged.unwrap_or_default().lines() {
        parents.extend(store.resolve(line).await?);
    }
    Ok(parents)
}

/// The tree of the staged files. Its objects are stored, as the commit would store them.
pub(super) async fn tree(store: &LocalRepo, dir: &Path) -> Result<ObjectId, LocalError> {
    let index = {
        let repository = store.repository();
        // `git commit --all` and `git commit <path>` stage in a file of their own.
        match (env::var_os("GIT_INDEX_FILE"), repository.workdir()) {
            (Some(file), Some(top)) => top.join(file),
            _ => repository.git_dir().join("index"),
        }
    };
    // Git would update the index that it is given, and the commit may have this one locked.
    let unreadable = |cause| LocalError::unreadable(index.display(), cause);
    let folder = tempfile::tempdir().map_err(unreadable)?;
    let copy = folder.path().join("index");
    if_found(fs::copy(&index, &copy)).map_err(unreadable)?;
    let git = Git::new(dir, "write-tree").args(["--missing-ok"]).env("GIT_INDEX_FILE", &copy);
    let named = git.run().await?;
    ObjectId::from_hex(named.trim_ascii())
        .map_err(|cause| LocalError::unreadable("the tree of the staged files", cause))
}
