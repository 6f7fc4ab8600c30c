//! Folders that last no longer than the process that made them.
//!
//! The owner holds a lock on the folder, which the operating system frees however the process ends.
//! Whoever makes the next one removes those that nobody holds.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::files::if_found;
use crate::platform;

/// How often a new folder may be lost to another process that takes it for a leftover.
const ATTEMPTS: usize = 16;

/// The length of the random end of a name.
const ID_LENGTH: usize = 12;

/// A private folder that is removed with the value.
#[derive(Debug)]
pub(crate) struct OwnedFolder {
    path: PathBuf,
    _lock: File,
}

impl OwnedFolder {
    /// Makes a folder in `parent` whose name starts with `prefix`.
    pub(crate) fn new(parent: &Path, prefix: &str) -> io::Result<Self> {
        remove_abandoned(parent, prefix);
        for _ in 0..ATTEMPTS {
            let path = parent.join(format!("{prefix}{:.ID_LENGTH$}", platform::random_id()?));
            fs::create_dir(&path)?;
            let Some(lock) = if_found(File::open(&path))? else { continue };
            // Where a folder cannot be locked at all, nobody can take it for a leftover either.
            if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && path.is_dir() {
                let folder = Self { path, _lock: lock };
                fs::set_permissions(&folder.path, platform::permissions(0o700))?;
                return Ok(folder);
            }
        }
        Err(io::Error::other("another process keeps removing new folders"))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for OwnedFolder {
    fn drop(&mut self) {
        if let Err(error) = remove_all(&self.path) {
            tracing::debug!(folder = %self.path.display(), %error, "a folder was left behind");
        }
    }
}

fn remove_abandoned(parent: &Path, prefix: &str) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let id = name.to_str().and_then(|name| name.strip_prefix(prefix)).unwrap_or_default();
        if id.len() == ID_LENGTH
            && id.bytes().all(|digit| digit.is_ascii_hexdigit())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            // Another user's leftover is theirs to remove.
            let _ = remove_all(&entry.path());
        }
    }
}

/// Removes whatever is at `path`, following no link. Some tools leave read-only folders.
pub(crate) fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(found) if !found.is_dir() => return fs::remove_file(path),
        _ => {}
    }
    fs::remove_dir_all(path).or_else(|_| {
        let mut folders = vec![path.to_owned()];
        while let Some(folder) = folders.pop() {
            // What stays closed is reported by the removal below.
            let _ = fs::set_permissions(&folder, platform::permissions(0o700));
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(inner.map(|entry| entry.path()));
        }
        fs::remove_dir_all(path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_folder_clears_leftovers_and_nothing_else() {
        let parent = tempfile::tempdir().unwrap();
        let [leftover, other] = ["x-0123456789ab", "x-notes"].map(|name| parent.path().join(name));
        let live = OwnedFolder::new(parent.path(), "x-").unwrap();
        fs::create_dir_all(leftover.join("closed/deep")).unwrap();
        fs::set_permissions(leftover.join("closed"), platform::permissions(0o500)).unwrap();
        fs::create_dir(&other).unwrap();
        let path = OwnedFolder::new(parent.path(), "x-").unwrap().path().to_owned();
        assert!(live.path().is_dir() && other.is_dir());
        assert!(!leftover.exists() && !path.exists());
    }
}
