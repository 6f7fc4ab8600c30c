//! A lock on a file that the operating system frees when its process ends, however it ends.
//!
//! Only the lock decides who has the lease. What the file says about its holder is for messages, so
//! stale or damaged content blocks nothing. The file is never removed or replaced: two processes
//! could then each lock a file of that name.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use dispat_core::ports::{LocalLockHolder, Timestamp};
use serde::{Deserialize, Serialize};

use crate::files::read_start;
use crate::platform;

const FORMAT: u32 = 1;

/// The most that is read of a holder's note.
const MAX_NOTE_BYTES: usize = 1024;

/// A lease that this process holds until it drops the value.
#[derive(Debug)]
pub struct LocalLock(File);

/// The answer to a request for a lease.
#[derive(Debug)]
#[must_use]
pub enum Attempt {
    /// It was free.
    Taken(LocalLock),
    /// Somebody has it, and may have said who.
    Held(Option<LocalLockHolder>),
}

#[derive(Serialize, Deserialize)]
struct Note {
    format: u32,
    host: String,
    pid: u32,
    since: String,
}

impl LocalLock {
    /// Takes the lease on `path` if it is free, making the file and its folders. It never waits.
    pub fn take(path: &Path) -> io::Result<Attempt> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => {
                // A full disk costs a rival the holder's name, and nothing else.
                let _ = write_note(&file);
                Ok(Attempt::Taken(Self(file)))
            }
            Err(TryLockError::WouldBlock) => Ok(Attempt::Held(read_note(&file))),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for LocalLock {
    fn drop(&mut self) {
        let _ = self.0.set_len(0);
        // Closing is not enough: a child that another thread is just starting shares the lock.
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    match platform::open_regular_with(path, File::options().read(true).write(true).create(true)) {
        // Another user's file can be locked all the same.
        Err(denied) if denied.kind() == ErrorKind::PermissionDenied => {
            platform::open_regular(path).map_err(|_| denied)
        }
        opened => opened,
    }
}

fn write_note(mut file: &File) -> io::Result<()> {
    let note = Note {
        format: FORMAT,
        host: platform::host_name(),
        pid: std::process::id(),
        since: format!("{:.0}", Timestamp::now()),
    };
    file.set_len(0)?;
    file.write_all(format!("{}\n", serde_json::to_string(&note)?).as_bytes())
}

fn read_note(file: &File) -> Option<LocalLockHolder> {
    let text = read_start(file, MAX_NOTE_BYTES).ok()?;
    let Note { format, host, pid, since } = serde_json::from_slice(&text).ok()?;
    let since = since.parse().ok()?;
    let is_sound = format == FORMAT && !host.contains(char::is_control);
    is_sound.then_some(LocalLockHolder { host, pid, since })
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn take(path: &Path) -> Result<LocalLock, Option<LocalLockHolder>> {
        match LocalLock::take(path).unwrap() {
            Attempt::Taken(lease) => Ok(lease),
            Attempt::Held(holder) => Err(holder),
        }
    }

    #[test]
    fn a_rival_learns_who_holds_the_lease_until_it_is_dropped() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("new/folder/lease");
        let lease = take(&path).unwrap();
        let holder = take(&path).unwrap_err().unwrap();
        assert_eq!((holder.host, holder.pid), (platform::host_name(), std::process::id()));
        drop(lease);
        assert!(take(&path).is_ok());
    }

    #[test]
    fn what_the_file_says_decides_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("lease");
        let note = |format, host: &str| {
            format!(
                r#"{{"format":{format},"host":"{host}","pid":1,"since":"2024-01-01T00:00:00Z"}}"#
            )
        };
        for text in ["\0{".into(), note(2, "a"), note(1, r"\u001b"), note(1, &"a".repeat(5000))] {
            fs::write(&path, &text).unwrap();
            let _lease = take(&path).unwrap();
            assert_eq!(take(&path).unwrap_err().unwrap().pid, std::process::id());
            fs::write(&path, &text).unwrap();
            assert_eq!(take(&path).unwrap_err(), None);
        }
    }

    #[test]
    fn a_copy_of_the_descriptor_does_not_keep_a_dropped_lease() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("lease");
        let lease = take(&path).unwrap();
        let _inherited = lease.0.try_clone().unwrap();
        drop(lease);
        assert!(take(&path).is_ok());
    }

    #[test]
    fn of_concurrent_takers_exactly_one_wins() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("new/lease");
        let attempts = thread::scope(|scope| {
            [(); 12].map(|()| scope.spawn(|| take(&path))).map(|taker| taker.join().unwrap())
        });
        assert_eq!(attempts.iter().flatten().count(), 1);
    }

    #[test]
    fn a_link_in_its_place_is_not_written_through() {
        let dir = tempfile::tempdir().unwrap();
        let (path, other) = (dir.path().join("lease"), dir.path().join("other"));
        fs::write(&other, "kept").unwrap();
        platform::symlink(&other, &path).unwrap();
        assert!(LocalLock::take(&path).is_err());
        assert_eq!(fs::read_to_string(other).unwrap(), "kept");
    }
}
