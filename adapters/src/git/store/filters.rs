//! The files that a filter of git's stores otherwise than the work tree has them.
//!
//! Git LFS only keeps the content elsewhere, so that content travels. Any other filter may be there to
//! hide it, as git-crypt is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dispat_core::base::RepoPath;
use dispat_core::ports::ShellError;
use gix::bstr::ByteSlice;

use super::ObjectStore;
use crate::git::local;
use crate::git::program::Git;
use crate::git::staging::Version;
use crate::platform;
use crate::threads::locked;

const LFS: &str = "lfs";

/// The blob of each file that has been read, and the size and the time that the file had then.
pub(super) type Hashed = BTreeMap<PathBuf, (Stamp, String)>;
type Stamp = (u64, Option<SystemTime>);

#[derive(Default)]
pub(super) struct Filtered {
    /// The content of each file under Git LFS, which is now in the store.
    pub(super) of_lfs: BTreeMap<Vec<u8>, Version>,
    pub(super) others: Vec<RepoPath>,
}

impl ObjectStore {
    /// Finds such files in the index of `git`, which belongs to the work tree at `root`.
    pub(super) async fn filtered(
        &self,
        root: &Path,
        git: &(dyn Fn(&'static str) -> Git + Sync),
    ) -> Result<Filtered, ShellError> {
        let mut found = Filtered::default();
        for filter in configured(root)? {
            let listing =
                git("ls-files").args(["--stage", "-z", &format!(":(attr:filter={filter})")]);
            let listing = listing.without_env("GIT_LITERAL_PATHSPECS").run().await?;
            let files: Vec<_> =
                listing.split_str("\0").filter_map(|it| regular_file(root, it)).collect();
            let is_lfs = filter == LFS;
            let hash_object = git("hash-object").args(is_lfs.then_some("-w"));
            self.hash_new(root, hash_object, &files).await?;
            let hashed = locked(&self.0.hashed);
            for (path, stored, _) in files {
                let Some((_, id)) = hashed.get(&root.join(platform::path_from_bytes(path))) else {
                    continue;
                };
                if is_lfs {
                    found.of_lfs.insert(path.into(), Version { id: id.clone(), ..stored });
                } else if *id != stored.id {
                    found.others.push(RepoPath::new(path.to_str_lossy()));
                }
            }
        }
        Ok(found)
    }

    /// Has `git hash-object` read those of `files` that have changed since it last did.
    async fn hash_new(&self, root: &Path, git: Git, files: &[Entry<'_>]) -> Result<(), ShellError> {
        let place = |path| root.join(platform::path_from_bytes(path));
        let is_known = |(path, _, stamp): &&Entry<'_>| {
            locked(&self.0.hashed)
                .get(&root.join(platform::path_from_bytes(path)))
                .is_some_and(|it| it.0 == *stamp)
        };
        let new: Vec<_> = files.iter().filter(|file| !is_known(file)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let quoted = |(path, ..): &&Entry<'_>| {
            let path = path.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
            [b"\"", &path[..], b"\"\n"].concat()
        };
        let git = git.args(["--no-filters", "--stdin-paths"]);
        let ids = git.input(new.iter().flat_map(quoted).collect::<Vec<_>>()).run().await?;
        for ((path, _, stamp), id) in new.into_iter().zip(ids.lines()) {
            locked(&self.0.hashed).insert(place(path), (*stamp, id.to_str_lossy().into()));
        }
        Ok(())
    }
}

/// A path, what the index has there, and the stamp of the file.
type Entry<'a> = (&'a [u8], Version, Stamp);

/// Reads a line of `git ls-files --stage`, unless the work tree has no regular file there.
fn regular_file<'a>(root: &Path, line: &'a [u8]) -> Option<Entry<'a>> {
    let (fields, path) = line.split_once_str("\t")?;
    let mut fields = fields.to_str().ok()?.split(' ');
    let stored = Version { mode: fields.next()?.into(), id: fields.next()?.into() };
    let found = root.join(platform::path_from_bytes(path)).symlink_metadata().ok()?;
    found.is_file().then(|| (path, stored, (found.len(), found.modified().ok())))
}

/// The filters that git has a program for, as far as a pathspec can name them.
fn configured(root: &Path) -> Result<BTreeSet<String>, ShellError> {
    let repository = local::open(root)?;
    let config = repository.config_snapshot();
    let sections = config.plumbing().sections_by_name("filter").into_iter().flatten();
    let names = sections.filter_map(|it| Some(it.header().subsection_name()?.to_string()));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    Ok(names.filter(|name| !name.is_empty() && name.chars().all(is_plain)).collect())
}
