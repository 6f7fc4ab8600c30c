//! What a worker keeps below `<state dir>/<name>/`.
//!
//! | Path | Holds |
//! |---|---|
//! | `worker.lock` | the lease that keeps a second process out |
//! | `cache/<key>.git` | the store, one for each mailbox |
//! | `seen.json` | the record of the work that was taken |
//! | `tasks/` | a folder for each slot, by its number |

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use dispat_core::base::{Digest, NodeName, RepoPath};
use dispat_core::model::outputs::check_path;
use dispat_core::ports::{LocalLockHolder, ShellError, SlotChanges, SlotContent, WorkerStateDir};
use gix::hash::Kind as Format;

use super::slot::{self, NO_HISTORY, Slot};
use super::{ObjectStore, SourceRepo, blobs, job, layout};
use crate::files::{failed, read_at_most};
use crate::git::local;
use crate::local_lock::{Attempt, LocalLock};
use crate::owned_folder::remove_all;
use crate::threads::{locked, off_thread};
use crate::{atomic_file, platform};

const MAX_RECORD_BYTES: usize = 64 << 20;

/// What git and the system say.
const DISK_FULL: [&str; 2] = ["Out of diskspace", "No space left on device (os error"];

/// A store is emptied beyond either of these. Git searches packs one after the other.
const MAX_STORE_FILES: usize = 50_000;
const MAX_PACKS: usize = 500;

/// The state folder of one worker, which this process has to itself until it drops the value.
#[derive(Debug)]
pub struct StateFolder {
    dir: PathBuf,
    store: ObjectStore,
    /// The slots that are not free, by their checkouts.
    taken: Mutex<BTreeMap<PathBuf, Taken>>,
    _lease: LocalLock,
}

#[derive(Debug, Clone, Default)]
struct Taken {
    /// There is none until it has been filled.
    slot: Option<Arc<Slot>>,
    /// Whether its tracked files were seen to be unchanged after the task's commands.
    is_unedited: bool,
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
    /// Takes the folder of the worker `name`.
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
        fs::create_dir_all(&tasks).map_err(failed("make", &tasks))?;
        for entry in entries(&tasks) {
            if entry.file_name().to_string_lossy().parse::<u16>().is_err() {
                discard(&entry.path());
            }
        }
        let cache = dir.join(format!("cache/{:.16}.git", Digest::of(endpoint).to_string()));
        let store = ObjectStore::at(cache, checkout.map(SourceRepo::at).transpose()?, None);
        maintain(&store)?;
        Ok(Self { dir, store, taken: Mutex::default(), _lease: lease })
    }

    /// Its store.
    pub fn store(&self) -> &ObjectStore {
        &self.store
    }

    /// The folder: `<state dir>/<name>`.
    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// The folder of the first free slot, which is now taken.
    fn take_slot(&self) -> Result<PathBuf, ShellError> {
        let (tasks, mut taken) = (self.dir.join("tasks"), locked(&self.taken));
        let mut slots = (0..u16::MAX).map(|number| tasks.join(number.to_string()));
        let free = slots.find(|dir| !taken.contains_key(&slot::checkout_of(dir)));
        let free =
            free.ok_or_else(|| ShellError::file("write in", &tasks, "every slot is taken"))?;
        taken.insert(slot::checkout_of(&free), Taken::default());
        Ok(free)
    }

    fn slot_at(&self, checkout: &Path) -> Option<Arc<Slot>> {
        locked(&self.taken).get(checkout)?.slot.clone()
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

    async fn check_out(&self, content: &SlotContent) -> Result<PathBuf, ShellError> {
        loop {
            let (dir, content) = (self.take_slot()?, content.clone());
            let checkout = slot::checkout_of(&dir);
            let fill = move |job: &job::Job| {
                // A container may have left files of another user. That slot stays taken.
                let is_stuck = slot::was_abandoned(&dir) && remove_all(&dir).is_err();
                (!is_stuck).then(|| Slot::fill(job, dir, &content))
            };
            let Some(filled) = job::run(&self.store, fill).await else { continue };
            let mut taken = locked(&self.taken);
            taken.remove(&checkout);
            taken.insert(
                checkout.clone(),
                Taken { slot: Some(Arc::new(filled?)), is_unedited: false },
            );
            return Ok(checkout);
        }
    }

    async fn changes(
        &self,
        checkout: &Path,
        except: &[RepoPath],
    ) -> Result<SlotChanges, ShellError> {
        let unknown = || ShellError::file("inspect", checkout, "it is no checkout of a task");
        let (slot, except) = (self.slot_at(checkout).ok_or_else(unknown)?, except.to_vec());
        let inspect = move |job: &job::Job| {
            let edited = slot.edited(job)?;
            let is_unedited = edited.is_empty();
            let is_stray =
                |path: &RepoPath| except.iter().all(|it| it.relative(path.as_str()).is_none());
            let edited = edited.into_iter().filter(is_stray).collect();
            Ok::<_, ShellError>((
                SlotChanges { edited, new: slot.new_files(&except)? },
                is_unedited,
            ))
        };
        let (changes, is_unedited) = job::run(&self.store, inspect).await?;
        locked(&self.taken)
            .entry(checkout.to_owned())
            .and_modify(|it| it.is_unedited = is_unedited);
        Ok(changes)
    }

    async fn vacate(&self, checkout: &Path) {
        let taken = locked(&self.taken).get(checkout).cloned();
        if let Some(Taken { slot: Some(slot), is_unedited }) = taken {
            job::run(&self.store, move |job| slot.vacate(job, is_unedited)).await;
            locked(&self.taken).remove(checkout);
        }
    }

    async fn make_room(&self, checkout: Option<&Path>, error: &str) -> bool {
        // The pack or the part that did not fit may be gone, so only the words are left to go by.
        let was_full = DISK_FULL.iter().any(|words| error.contains(words))
            && error.contains(&*self.dir.to_string_lossy());
        if !was_full && !platform::is_disk_full(&self.dir) {
            return false;
        }
        // No task may take a slot meanwhile, and none could start on this disk anyway.
        let taken = locked(&self.taken);
        for dir in entries(&self.dir.join("tasks")).map(|entry| entry.path()) {
            let own = slot::checkout_of(&dir);
            if checkout == Some(&own) || !taken.contains_key(&own) {
                discard(&dir);
            }
        }
        // What has run out of room leaves its pack or its parts behind. Beside other tasks they may be in use.
        if taken.len() <= 1 {
            let packs = entries(&self.store.0.dir.join("objects/pack"));
            for pack in packs.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"tmp_")) {
                discard(&pack.path());
            }
            self.store.remove_stray_parts();
        }
        self.store.suspect();
        true
    }

    async fn tend(&self, max_bytes: u64) -> Result<(), ShellError> {
        let (store, dir) = (self.store.clone(), self.dir.clone());
        off_thread(move || {
            // The stores of other mailboxes are of no use to this process.
            let others = entries(&dir.join("cache")).map(|entry| entry.path());
            others.filter(|other| *other != store.0.dir).for_each(|other| discard(&other));
            let tasks = dir.join("tasks");
            let [of_store, of_slots] = [&store.0.dir, &tasks].map(|folder| size_of(folder));
            // Fetching again is cheaper than building again.
            if of_store.saturating_add(of_slots) > max_bytes {
                store.suspect();
            }
            if of_slots > max_bytes {
                entries(&tasks).for_each(|slot| discard(&slot.path()));
            }
            maintain(&store)
        })
        .await
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Removes `path` as far as this user may.
fn discard(path: &Path) {
    if let Err(error) = remove_all(path) {
        tracing::debug!(folder = %path.display(), %error, "a folder was left behind");
    }
}

/// The bytes of the files below `folder`.
fn size_of(folder: &Path) -> u64 {
    let (mut bytes, mut folders) = (0_u64, vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in entries(&folder) {
            match entry.metadata() {
                Ok(found) if found.is_dir() => folders.push(entry.path()),
                found => bytes = bytes.saturating_add(found.map_or(0, |it| it.len())),
            }
        }
    }
    bytes
}

/// Everything in a store can be fetched again, so the cure for any ill is to empty it.
fn maintain(store: &ObjectStore) -> Result<(), ShellError> {
    let (dir, source) = (&store.0.dir, store.0.source.as_ref());
    let format = store.open().map(|repository| repository.object_hash()).ok();
    let is_fit = format.is_some()
        && source.is_none_or(|source| Some(source.format) == format)
        && !store.0.is_suspect.load(Ordering::Relaxed)
        && layout::is_intact(dir, source.map(|source| &source.object_folders[..]))
        && is_small_and_intact(&dir.join("objects"))
        && entries(&dir.join(blobs::PARTS)).nth(MAX_STORE_FILES).is_none();
    if is_fit { Ok(()) } else { store.start_afresh(format.unwrap_or(Format::Sha1)) }
}

/// Whether `objects` is within its bounds, and has none of the empty files that a power cut leaves.
fn is_small_and_intact(objects: &Path) -> bool {
    let mut packs = 0;
    entries(objects).flat_map(|folder| entries(&folder.path())).enumerate().all(|(count, file)| {
        let size = file.metadata().map_or(0, |found| found.len());
        let extension = file.path().extension().map(ToOwned::to_owned);
        packs += usize::from(extension.as_ref().is_some_and(|extension| extension == "pack"));
        let is_whole = size > 0 || extension.is_some_and(|extension| extension == "promisor");
        is_whole && count < MAX_STORE_FILES && packs <= MAX_PACKS
    })
}
