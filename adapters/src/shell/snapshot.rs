//! Remembering a folder, and undoing what was done to it since.
//!
//! Git is asked only what it ignores. The files are copied byte for byte, so no filter or line-end
//! setting changes them, and the user's untracked files never enter the repository's objects.
//!
//! A revert removes a file only if the snapshot would have seen it: one that was ignored then is
//! safe, whatever a script has done to the ignore rules.

mod node;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dispat_core::base::{ObjectId, RepoPath};
use dispat_core::ports::{ShellError, Snapshot};
use sha2::{Digest, Sha256};

use self::node::Node;
use crate::files::failed;
use crate::git::status::{self, is_within};
use crate::threads::{locked, off_thread};

/// How often a revert looks again because it removed a `.gitignore`, which may have hidden more.
const MAX_SWEEPS: usize = 8;

/// The snapshots that this process has taken.
#[derive(Debug, Default)]
pub(super) struct Snapshots(Mutex<BTreeMap<ObjectId, Arc<SavedFiles>>>);

/// A folder as it was. Paths are absolute and lead through no link.
#[derive(Debug)]
struct SavedFiles {
    folder: PathBuf,
    /// A folder sorts before its content.
    nodes: BTreeMap<PathBuf, Node>,
    /// What was there and is not the run's to undo.
    foreign: BTreeSet<PathBuf>,
    /// Where the copies of the files are.
    store: PathBuf,
}

impl Snapshots {
    pub(super) async fn take(
        &self,
        root: &Path,
        folder: &RepoPath,
        except: &[RepoPath],
        store: PathBuf,
    ) -> Result<Snapshot, ShellError> {
        let spelt = folder.under(root);
        let real = spelt.canonicalize().map_err(failed("read", &spelt))?;
        let mut foreign = status::ignored(&real).await?;
        let inside = except.iter().filter_map(|other| folder.relative(other.as_str()));
        foreign.extend(inside.map(|rest| real.join(rest)).chain([store.clone()]));

        let memory = off_thread(move || SavedFiles::record(real, foreign, store)).await?;
        let content = memory.id();
        locked(&self.0).insert(content, Arc::new(memory));
        Ok(Snapshot { folder: folder.clone(), except: except.to_vec(), content })
    }

    pub(super) async fn revert(&self, snapshot: &Snapshot) -> Result<(), ShellError> {
        let Snapshot { folder, except, content } = snapshot;
        let unknown =
            || ShellError::file("restore", folder.as_str(), "this run has no such snapshot");
        let memory = locked(&self.0).get(content).cloned().ok_or_else(unknown)?;
        let inside = except.iter().filter_map(|other| folder.relative(other.as_str()));
        let spared: BTreeSet<_> = inside.map(|rest| memory.folder.join(rest)).collect();
        // First, so that the old ignore rules are back and a lost copy stops all removals.
        let (restoring, unrestored) = (Arc::clone(&memory), spared.clone());
        off_thread(move || restoring.restore(unrestored)).await?;
        for _ in 0..MAX_SWEEPS {
            let (ignored, memory) = (status::ignored(&memory.folder).await?, Arc::clone(&memory));
            let ignored = &ignored | &spared;
            let removed = off_thread(move || memory.remove_new(ignored)).await?;
            if !removed.iter().any(|path| path.ends_with(".gitignore")) {
                break;
            }
        }
        Ok(())
    }
}

impl SavedFiles {
    fn record(
        folder: PathBuf,
        mut foreign: BTreeSet<PathBuf>,
        store: PathBuf,
    ) -> Result<Self, ShellError> {
        let mut nodes = BTreeMap::new();
        for path in survey(&folder, &mut foreign)? {
            match Node::save(&path, &store).map_err(failed("keep a copy of", &path))? {
                Some(node) => drop(nodes.insert(path, node)),
                None => drop(foreign.insert(path)),
            }
        }
        Ok(Self { folder, nodes, foreign, store })
    }

    fn id(&self) -> ObjectId {
        let description = format!("{:?}", (&self.folder, &self.nodes, &self.foreign));
        <[u8; 32]>::from(Sha256::digest(description)).into()
    }

    /// Puts back all that it can outside `unrestored`, and gives the first failure.
    fn restore(&self, mut unrestored: BTreeSet<PathBuf>) -> Result<(), ShellError> {
        let mut failures = Vec::new();
        for (path, node) in &self.nodes {
            // What stands in a folder's place may be a link that leads out of the package.
            if !is_within(path, &unrestored)
                && let Err(error) = node.restore(path, &self.store)
            {
                failures.push(failed("restore", path)(error));
                unrestored.insert(path.clone());
            }
        }
        failures.into_iter().next().map_or(Ok(()), Err)
    }

    /// Removes what is new and not `ignored`, and gives its paths.
    fn remove_new(&self, mut ignored: BTreeSet<PathBuf>) -> Result<Vec<PathBuf>, ShellError> {
        ignored.extend(self.foreign.iter().cloned());
        let mut new = survey(&self.folder, &mut ignored)?;
        new.retain(|path| !self.nodes.contains_key(path));
        for path in new.iter().rev() {
            let is_folder = path.is_dir() && !path.is_symlink();
            match if is_folder { fs::remove_dir(path) } else { fs::remove_file(path) } {
                // A folder stays for the ignored files in it.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => result.map_err(failed("remove", path))?,
            }
        }
        Ok(new)
    }
}

/// `folder` and everything in it apart from `foreign`, each folder before its content. Git's own
/// files and other repositories are added to `foreign`.
fn survey(folder: &Path, foreign: &mut BTreeSet<PathBuf>) -> Result<Vec<PathBuf>, ShellError> {
    if is_within(folder, foreign) {
        return Ok(Vec::new());
    }
    let (mut found, mut unread) = (vec![folder.to_owned()], vec![folder.to_owned()]);
    while let Some(folder) = unread.pop() {
        for entry in fs::read_dir(&folder).map_err(failed("read", &folder))? {
            let entry = entry.map_err(failed("read", &folder))?;
            let path = entry.path();
            let is_folder = entry.file_type().map_err(failed("read", &path))?.is_dir();
            if path.ends_with(".git") || (is_folder && path.join(".git").exists()) {
                foreign.insert(path);
            } else if !foreign.contains(&path) {
                unread.extend(is_folder.then(|| path.clone()));
                found.push(path);
            }
        }
    }
    Ok(found)
}
