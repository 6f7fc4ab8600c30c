//! Putting chosen files into an index, and taking changes out of it again.
//!
//! Paths reach git on its input: no number of them is too many, and none is taken for an option or
//! a pattern. The caller prepares each git, and so chooses the index.

use gix::bstr::ByteSlice;

use super::program::{Git, GitError};

/// A path at which an index differs from `HEAD`. Zeros stand for a side that has nothing there.
#[derive(Clone)]
pub(crate) struct Staged {
    pub(crate) path: Vec<u8>,
    pub(crate) old: Version,
    pub(crate) new: Version,
}

/// What an index or a tree has at a path.
#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) mode: String,
    pub(crate) id: String,
}

impl Version {
    /// Its object, if it is a file or a link.
    pub(crate) fn blob(&self) -> Option<&str> {
        (!["000000", "160000"].contains(&self.mode.as_str())).then_some(&self.id)
    }
}

/// Has `git update-index` stage `files` as the work tree has them. `git add` would match every file
/// against every path, and fail on a path that has no files.
pub(crate) async fn stage(update_index: Git, files: &[Vec<u8>]) -> Result<(), GitError> {
    if !files.is_empty() {
        let options = ["--add", "--remove", "--replace", "-z", "--stdin"];
        update_index.args(options).input([files.join(&0), vec![0]].concat()).run().await?;
    }
    Ok(())
}

/// Has `git update-index` put each version at its path.
pub(crate) async fn put(
    update_index: Git,
    versions: impl IntoIterator<Item = (&[u8], &Version)>,
) -> Result<(), GitError> {
    let mut entries = Vec::new();
    for (path, Version { mode, id }) in versions {
        entries.extend([format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat());
    }
    if !entries.is_empty() {
        update_index.args(["-z", "--index-info"]).input(entries).run().await?;
    }
    Ok(())
}

/// Has `git diff` list what is staged.
pub(crate) async fn staged(diff: Git) -> Result<Vec<Staged>, GitError> {
    let options = ["--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative"];
    let listing = diff.args(options).args(["--ignore-submodules=none"]).run().await?;
    // Each is `:<old mode> <new mode> <old id> <new id> <letter>` and a path, both ended by NUL.
    let mut parts = listing.split(|byte| *byte == 0);
    let next = || {
        let fields = parts.next()?.strip_prefix(b":")?.to_str().ok()?;
        let [old_mode, new_mode, old_id, new_id, _] = fields.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Staged {
            path: parts.next()?.to_owned(),
            old: Version { mode: old_mode.into(), id: old_id.into() },
            new: Version { mode: new_mode.into(), id: new_id.into() },
        })
    };
    Ok(std::iter::from_fn(next).collect())
}
