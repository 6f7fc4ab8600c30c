//! What a worker keeps below `<state dir>/<name>/`.
//!
//! | Path | Holds |
//! |---|---|
//! | `worker.lock` | the lease that keeps a second process out |
//! | `cache/<key>.git` | the store, one for each mailbox |
//! | `seen.json` | the record of the work that was taken |
//! | `tasks/` | a folder for each running task |

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use dispat_core::base::{Digest, NodeName, ObjectId, RepoPath};
use dispat_core::model::outputs::check_path;
use dispat_core::ports::{LocalLockHolder, ShellError, WorkerStateDir};
use gix::hash::Kind as Format;

use super::install::Journal;
use super::job::{self, Job};
use super::state::{State, paths};
use super::{ObjectStore, SourceRepo, layout, local_failure, plain_git};
use crate::atomic_file;
use crate::files::{failed, read_at_most};
use crate::git::local;
use crate::git::program::Git;
use crate::local_lock::{Attempt, LocalLock};
use crate::owned_folder::{OwnedFolder, remove_all};
use crate::threads::{locked, off_thread};

const MAX_RECORD_BYTES: usize = 64 << 20;

/// A store is emptied beyond any of these. Git searches packs one after the other.
const MAX_STORE_BYTES: u64 = 8 << 30;
const MAX_STORE_FILES: usize = 50_000;
const MAX_PACKS: usize = 500;

/// The file in the git directory of a checkout whose state came without history.
const NO_HISTORY: &str = "dispat-no-history";

/// The state folder of one worker, which this process has to itself until it drops the value.
#[derive(Debug)]
pub struct StateFolder {
    dir: PathBuf,
    store: ObjectStore,
    checkouts: Mutex<BTreeMap<PathBuf, Checkout>>,
    _lease: LocalLock,
}

#[derive(Debug)]
struct Checkout {
    states: Vec<(RepoPath, ObjectId)>,
    _folder: OwnedFolder,
}

/// Why a worker cannot have its state folder.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    /// Another process has it.
    #[error(
        "another worker{} is using {}; stop it, or give this one another name or --state-dir",
        holder.as_ref().map(|by| format!(" (pid {} on {})", by.pid, by.host)).unwrap_or_default(),
        dir.display()
    )]
    Occupied {
        /// The folder.
        dir: PathBuf,
        /// Who has it, if they have said.
        holder: Option<LocalLockHolder>,
    },
    /// It cannot be made or written.
    #[error(transparent)]
    Unusable(#[from] ShellError),
}

/// Whether `dir` lies in a task's checkout that has neither the history nor the tags.
pub fn lacks_history(dir: &Path) -> bool {
    local::open(dir).is_ok_and(|repository| repository.common_dir().join(NO_HISTORY).exists())
}

impl StateFolder {
    /// Takes the folder of the worker `name`, and clears away the tasks of an earlier process.
    ///
    /// If `endpoint` is the push URL of a `checkout`, mailboxes are reached with its configuration.
    pub fn open(
        state_dir: &Path,
        name: &NodeName,
        endpoint: &str,
        checkout: Option<&Path>,
    ) -> Result<Self, StateError> {
        if check_path(name.as_str()).is_err() || name.as_str().contains('/') {
            return Err(ShellError::file(
                "make a folder named",
                name.as_str(),
                "it is no plain name",
            )
            .into());
        }
        let dir = state_dir.join(name.as_str());
        let dir = fs::create_dir_all(&dir).and_then(|()| dir.canonicalize()).map_err(|error| {
            ShellError::OwnFolder("--state-dir", ShellError::file("make", &dir, error).into())
        })?;
        let lock = dir.join("worker.lock");
        let lease = match LocalLock::take(&lock).map_err(failed("lock", &lock))? {
            Attempt::Taken(lease) => lease,
            Attempt::Held(holder) => return Err(StateError::Occupied { dir, holder }),
        };
        let tasks = dir.join("tasks");
        // A container may have left files of another user. New tasks do not need their place.
        if let Err(error) = remove_all(&tasks) {
            tracing::debug!(folder = %tasks.display(), %error, "a folder was left behind");
        }
        fs::create_dir_all(&tasks).map_err(failed("make", &tasks))?;
        let cache = dir.join(format!("cache/{:.16}.git", Digest::of(endpoint).to_string()));
        let store = ObjectStore::at(cache, checkout.map(SourceRepo::at).transpose()?, None);
        maintain(&store)?;
        Ok(Self { dir, store, checkouts: Mutex::default(), _lease: lease })
    }

    /// Its store.
    pub fn store(&self) -> &ObjectStore {
        &self.store
    }

    /// The folder: `<state dir>/<name>`.
    pub fn path(&self) -> &Path {
        &self.dir
    }
}

#[async_trait]
impl WorkerStateDir for StateFolder {
    async fn read_record(&self) -> Result<Option<String>, ShellError> {
        let file = self.dir.join("seen.json");
        let record = off_thread(move || read_at_most(&file, MAX_RECORD_BYTES)).await?;
        Ok(record.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn write_record(&self, record: &str) -> Result<(), ShellError> {
        let (file, record) = (self.dir.join("seen.json"), record.to_owned());
        let write =
            move || atomic_file::replace(&file, record.as_bytes()).map_err(failed("write", &file));
        off_thread(write).await
    }

    async fn check_out(&self, states: &[(RepoPath, ObjectId)]) -> Result<PathBuf, ShellError> {
        let (tasks, mut states) = (self.dir.join("tasks"), states.to_vec());
        // A repository comes before those that lie in it.
        states.sort_by(|a, b| a.0.cmp(&b.0));
        let work = move |job: &Job| {
            let folder = fs::create_dir_all(&tasks).and_then(|()| OwnedFolder::new(&tasks, ""));
            let folder = folder.map_err(failed("write in", &tasks))?;
            // The folder around it is private. This one may be mounted for a container's user.
            let top = folder.path().join("checkout");
            fs::create_dir(&top).map_err(failed("make", &top))?;
            states.iter().try_for_each(|(path, state)| materialize(job, &top, path, *state))?;
            Ok::<_, ShellError>((top, Checkout { states, _folder: folder }))
        };
        let (top, checkout) = job::run(&self.store, work).await?;
        locked(&self.checkouts).insert(top.clone(), checkout);
        Ok(top)
    }

    async fn count_changes(
        &self,
        checkout: &Path,
        except: &[RepoPath],
    ) -> Result<usize, ShellError> {
        let states = locked(&self.checkouts).get(checkout).map(|known| known.states.clone());
        let unknown = || ShellError::file("inspect", checkout, "it is no checkout of a task");
        let mut count = 0;
        for (folder, state) in states.ok_or_else(unknown)? {
            // A task may have committed its changes, so they are not measured from `HEAD`.
            let git = git_in_checkout(&folder.under(checkout), "diff")
                .setting("diff.autoRefreshIndex", "true")
                .args(["--name-only", "-z", "--no-renames", "--diff-filter=a"])
                .args(["--ignore-submodules=all", &state.to_string(), "--"]);
            let is_stray = |path: &RepoPath| {
                let path = folder.join(path.as_str());
                except.iter().all(|root| root.relative(path.as_str()).is_none())
            };
            count += paths(&git.run().await?).filter(is_stray).count();
        }
        Ok(count)
    }

    async fn remove(&self, checkout: &Path) {
        let checkout = locked(&self.checkouts).remove(checkout);
        off_thread(move || drop(checkout)).await;
    }

    async fn tend_store(&self) -> Result<(), ShellError> {
        let store = self.store.clone();
        off_thread(move || maintain(&store)).await
    }
}

/// Makes `path` below `top` a work tree of `state`, with one process.
fn materialize(job: &Job, top: &Path, path: &RepoPath, state: ObjectId) -> Result<(), ShellError> {
    let git_dir = path.join(".git");
    let is_inside = path.as_str().is_empty() || check_path(path.as_str()).is_ok();
    if !is_inside || Journal::default().make_parent_folders(top, git_dir.as_str()).is_err() {
        return Err(ShellError::file("check out at", path.as_str(), "no repository can be there"));
    }
    let git_dir = git_dir.under(top);
    let described = job.store.objects().and_then(|objects| {
        let state = State::read(&objects, state)?;
        Ok((state.history, state.restore_tags(&objects)?))
    });
    let (history, tags) = described.inspect_err(|_| job.store.suspect()).map_err(local_failure)?;
    fs::create_dir(&git_dir)
        .and_then(|()| layout::create_checkout(&git_dir, state, &job.store.0.dir))
        .and_then(|()| match history {
            Some(_) => fs::write(git_dir.join("packed-refs"), tags),
            None => fs::write(git_dir.join(NO_HISTORY), ""),
        })
        .map_err(failed("make", &git_dir))?;
    let git = git_in_checkout(&path.under(top), "read-tree").setting("checkout.workers", "0");
    let git = git.args(["--reset", "-u", "--no-recurse-submodules", &state.to_string()]);
    job.start(git, Some(b""))?.finish()
}

/// Git must not look further up if a task has removed `.git`.
fn git_in_checkout(root: &Path, subcommand: &'static str) -> Git {
    plain_git(root, subcommand).env("GIT_DIR", root.join(".git")).env("GIT_WORK_TREE", root)
}

/// Everything in a store can be fetched again, so the cure for any ill is to empty it.
fn maintain(store: &ObjectStore) -> Result<(), ShellError> {
    let (dir, source) = (&store.0.dir, store.0.source.as_ref());
    let format = store.open().map(|repository| repository.object_hash()).ok();
    let is_fit = format.is_some()
        && source.is_none_or(|source| Some(source.format) == format)
        && !store.0.is_suspect.load(Ordering::Relaxed)
        && layout::is_intact(dir, source.map(|source| &source.object_folders[..]))
        && is_small_and_intact(&dir.join("objects"));
    if is_fit { Ok(()) } else { store.start_afresh(format.unwrap_or(Format::Sha1)) }
}

/// Whether `objects` is within its bounds, and has none of the empty files that a power cut leaves.
fn is_small_and_intact(objects: &Path) -> bool {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let (mut bytes, mut packs) = (0, 0);
    entries(objects).flat_map(|folder| entries(&folder.path())).enumerate().all(|(count, file)| {
        let size = file.metadata().map_or(0, |found| found.len());
        let extension = file.path().extension().map(ToOwned::to_owned);
        bytes += size;
        packs += usize::from(extension.as_ref().is_some_and(|extension| extension == "pack"));
        let is_whole = size > 0 || extension.is_some_and(|extension| extension == "promisor");
        is_whole && count < MAX_STORE_FILES && bytes <= MAX_STORE_BYTES && packs <= MAX_PACKS
    })
}
