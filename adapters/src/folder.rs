//! Documents in a folder, one file for each ref.
//!
//! A file is replaced whole, so a reader needs no lock and never sees a part of a document. A writer
//! holds an operating-system lock from its comparison to its rename, which ends with its process.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use dispat_core::base::{RefName, is_valid_ref_name};
use dispat_core::ports::{
    Entry, Listed, MAX_DOCUMENT_BYTES, Rejection, RemoteError, RemoteRefs, Swap, WriteOutcome,
};

use crate::files::{if_found, read_start};
use crate::threads::off_thread;
use crate::{atomic_file, platform};

/// How long a writer waits for another. One that has been suspended may keep its lock for good.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(1);

/// [`RemoteRefs`] in a folder. Every machine that uses it must see the same file locks.
#[derive(Debug, Clone)]
pub struct FolderRefs(PathBuf);

impl FolderRefs {
    /// The refs below `folder`, which is made by the first write.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    fn load(&self, name: &RefName) -> io::Result<Option<Entry>> {
        let path = self.0.join(name.as_str());
        let file = match platform::open_regular(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound || path.is_dir() => return Ok(None),
            opened => opened?,
        };
        let document = read_start(file, MAX_DOCUMENT_BYTES)?;
        Ok(Some(Entry::hashed(name, &String::from_utf8_lossy(&document))))
    }

    /// Adds the refs below `folder` whose names start with one of `prefixes`.
    fn walk(
        &self,
        folder: &str,
        prefixes: &[String],
        found: &mut Vec<(RefName, Entry)>,
    ) -> io::Result<()> {
        let Some(children) = if_found(fs::read_dir(self.0.join(folder)))? else { return Ok(()) };
        for child in children {
            let child = child?;
            let name = format!("{folder}{}", child.file_name().to_string_lossy());
            let is_wanted = prefixes.iter().any(|prefix| name.starts_with(prefix));
            if child.file_type()?.is_dir() {
                if is_wanted || prefixes.iter().any(|prefix| prefix.starts_with(&name)) {
                    self.walk(&format!("{name}/"), prefixes, found)?;
                }
            } else if is_wanted && is_valid_ref_name(&name) {
                let name = RefName::new(name);
                found.extend(self.load(&name)?.map(|entry| (name, entry)));
            }
        }
        Ok(())
    }

    fn change(&self, swap: &Swap) -> io::Result<WriteOutcome> {
        let turn = Turn::take(&self.0, &swap.name)?;
        if !swap.is_admitted_by(self.load(&swap.name)?.map(|entry| entry.revision)) {
            return Ok(WriteOutcome::Rejected(Rejection::Stale));
        }
        let file = self.0.join(swap.name.as_str());
        if let Some(new) = &swap.new {
            fs::create_dir_all(file.parent().unwrap_or(&self.0))?;
            atomic_file::replace_from(&turn.drafts, &file, new.document.as_bytes())?;
        } else {
            atomic_file::remove(&file)?;
        }
        Ok(WriteOutcome::Landed)
    }

    fn failed(&self, error: &io::Error) -> RemoteError {
        let text = format!("cannot use the folder {}: {error}", self.0.display());
        match error.kind() {
            ErrorKind::PermissionDenied
            | ErrorKind::ReadOnlyFilesystem
            | ErrorKind::NotADirectory => {
                RemoteError::Unusable(format!("{text}; choose one that dispat may write in"))
            }
            _ => RemoteError::Unreachable(text),
        }
    }
}

/// The right to change a ref. The refs are spread over 256 of these, so that few writers meet.
struct Turn {
    lock: File,
    /// Where its holder writes a document before that gets its name.
    drafts: PathBuf,
}

impl Turn {
    fn take(store: &Path, name: &RefName) -> io::Result<Self> {
        let folder = store.join(format!("turns/{:.2}", Entry::hashed(name, "").revision));
        let drafts = folder.join("drafts");
        fs::create_dir_all(&drafts)?;
        let lock =
            File::options().write(true).create(true).truncate(false).open(folder.join("lock"))?;
        let began = Instant::now();
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::WouldBlock if began.elapsed() < PATIENCE => std::thread::sleep(POLL),
                TryLockError::WouldBlock => {
                    return Err(io::Error::other("another process keeps it locked"));
                }
                TryLockError::Error(error) => return Err(error),
            }
        }
        let turn = Self { lock, drafts };
        // Whatever is there is from a writer that was killed.
        fs::read_dir(&turn.drafts)?.try_for_each(|draft| fs::remove_file(draft?.path()))?;
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is just starting shares the lock.
        let _ = self.lock.unlock();
    }
}

/// A name that git would take cannot lead out of the folder.
fn check(name: &RefName) -> Result<(), RemoteError> {
    if name.as_str().starts_with("refs/") && is_valid_ref_name(name.as_str()) {
        return Ok(());
    }
    Err(RemoteError::Unusable(format!("{name:?} is not the name of a ref; choose another")))
}

#[async_trait]
impl RemoteRefs for FolderRefs {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        check(name)?;
        Entry::staged(name, document)
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        check(name)?;
        let (store, name) = (self.clone(), name.clone());
        off_thread(move || store.load(&name)).await.map_err(|error| self.failed(&error))
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        let listed = |(name, Entry { revision, .. })| Listed { name, revision, target: revision };
        Ok(self.read_all(prefixes).await?.into_iter().map(listed).collect())
    }

    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        let (store, prefixes): (_, Vec<_>) =
            (self.clone(), prefixes.iter().copied().map(String::from).collect());
        let read = off_thread(move || {
            let mut found = Vec::new();
            store.walk("refs/", &prefixes, &mut found)?;
            found.sort_by(|(a, _), (b, _)| a.cmp(b));
            Ok(found)
        });
        read.await.map_err(|error| self.failed(&error))
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let (store, swaps) = (self.clone(), swaps.to_vec());
        let change = move |swap: &Swap| {
            let changed = check(&swap.name)
                .and_then(|()| store.change(swap).map_err(|error| store.failed(&error)));
            changed.unwrap_or_else(WriteOutcome::Unknown)
        };
        off_thread(move || swaps.iter().map(change).collect()).await
    }
}
