//! What git says of the files in a work tree. Asking changes nothing, not even the index's cache.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dispat_core::base::{ObjectId, RepoPath};
use dispat_core::ports::ShellError;
use gix::bstr::ByteSlice;

use crate::git::program::Git;
use crate::platform;

/// A file that differs from `HEAD`.
#[derive(Default)]
pub(crate) struct Difference {
    /// Its path from the root.
    pub(crate) path: PathBuf,
    /// Whether `HEAD` or the index has it.
    pub(crate) is_tracked: bool,
    /// Whether the work tree has it otherwise than the index.
    pub(crate) is_unstaged: bool,
    /// Whether it is a submodule that is at its pin.
    is_only_edited_inside: bool,
    /// What `HEAD` has there.
    pub(crate) committed: Option<ObjectId>,
}

impl Difference {
    pub(crate) fn name(&self) -> RepoPath {
        RepoPath::new(self.path.to_string_lossy())
    }
}

/// The files that differ from `HEAD` or are new, each once. A submodule counts if it has moved, and
/// a repository that lies in the work tree without being a submodule never does.
pub(crate) async fn differences(root: &Path) -> Result<Vec<Difference>, ShellError> {
    list_differences(root, "--ignore-submodules=dirty").await
}

/// The same, and the submodules whose tracked files have been edited, unless they are in `apart`.
pub(crate) async fn differences_with_submodules(
    root: &Path,
    apart: &[&RepoPath],
) -> Result<Vec<Difference>, ShellError> {
    let mut files = list_differences(root, "--ignore-submodules=untracked").await?;
    files.retain(|file| !(file.is_only_edited_inside && apart.contains(&&file.name())));
    Ok(files)
}

async fn list_differences(root: &Path, submodules: &str) -> Result<Vec<Difference>, ShellError> {
    let listing = status(root).args(["--porcelain=v2", submodules]).run().await?;
    let mut files = BTreeMap::<&[u8], Difference>::new();
    for entry in listing.split(|byte| *byte == 0).filter(|entry| !entry.ends_with(b"/")) {
        // The number of fields, and which of them is the object of `HEAD`.
        let (count, committed) = match entry.first() {
            Some(b'1') => (9, Some(6)),
            Some(b'u') => (11, Some(8)),
            Some(b'?') => (2, None),
            _ => continue,
        };
        let fields: Vec<_> = entry.splitn_str(count, " ").collect();
        let Some(path) = fields.get(count - 1) else { continue };
        // A file that was only taken out of the index is listed twice.
        let file = files.entry(path).or_default();
        platform::path_from_bytes(path).clone_into(&mut file.path);
        file.is_unstaged |= committed.is_none() || !fields[1].ends_with(b".");
        if let Some(id) = committed.map(|at| fields[at]) {
            file.is_tracked = true;
            file.is_only_edited_inside =
                fields[1].starts_with(b".") && fields[2].starts_with(b"S.");
            let id = Some(id).filter(|id| id.iter().any(|digit| *digit != b'0'));
            file.committed = id.and_then(|id| id.to_str().ok()?.parse().ok());
        }
    }
    Ok(files.into_values().collect())
}

/// The files that differ from the index or are new to it, relative to `root`, as git spells them. A
/// repository that lies in the work tree without being a submodule is not one of them.
pub(crate) async fn unstaged(root: &Path) -> Result<Vec<Vec<u8>>, ShellError> {
    let listing = status(root).args(["--ignore-submodules=dirty"]).run().await?;
    let files = entries(&listing).filter(|(state, path)| state[1] != b' ' && !path.ends_with(b"/"));
    Ok(files.map(|(_, path)| path.to_owned()).collect())
}

/// Whether a tracked file differs from `HEAD`, in the index or in the work tree.
pub(crate) async fn has_edits(root: &Path) -> Result<bool, ShellError> {
    let git = status(root).args(["--untracked-files=no", "--ignore-submodules=all"]);
    Ok(!git.run().await?.is_empty())
}

/// The files below `paths` that differ from `HEAD` or are new, outside submodules.
pub(crate) async fn changes(root: &Path, paths: &[RepoPath]) -> Result<Vec<RepoPath>, ShellError> {
    let listing = status(root).args(["--ignore-submodules=all"]).run().await?;
    let files = entries(&listing).map(|(_, path)| RepoPath::new(String::from_utf8_lossy(path)));
    let is_below = |file: &RepoPath| paths.iter().any(|it| it.relative(file.as_str()).is_some());
    Ok(files.filter(is_below).collect())
}

/// What git ignores in `folder`. A folder that is ignored whole stands for its content. All paths
/// are absolute and lead through no link.
pub(crate) async fn ignored(folder: &Path) -> Result<BTreeSet<PathBuf>, ShellError> {
    let options = ["--ignore-submodules=all", "--ignored=matching", "--", "."];
    let listing = status(folder).args(options).run().await?;
    let top = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
    let ignored = entries(&listing).filter(|(state, _)| state == b"!!");
    Ok(ignored.map(|(_, path)| top.join(platform::path_from_bytes(path))).collect())
}

/// Whether `path` is one of `paths` or lies below one.
pub(crate) fn is_within(path: &Path, paths: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|above| paths.contains(above))
}

fn status(dir: &Path) -> Git {
    let options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all"];
    Git::new(dir, "status").env("GIT_OPTIONAL_LOCKS", "0").args(options)
}

/// Each path with its two letters: the index against `HEAD`, and the work tree against the index.
fn entries(listing: &[u8]) -> impl Iterator<Item = ([u8; 2], &[u8])> {
    listing.split(|byte| *byte == 0).filter_map(|entry| match entry {
        [index, work_tree, b' ', path @ ..] => Some(([*index, *work_tree], path)),
        _ => None,
    })
}
