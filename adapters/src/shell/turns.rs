//! Taking turns at the files of a work tree and their notes, which are read and then written again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use tokio::sync::{Mutex, RwLock};

use crate::atomic_file;

/// Files share this many locks. Two that happen to have the same one only wait for each other.
const LOCKS: u64 = 64;

#[derive(Debug)]
pub(super) struct FileTurns {
    all: RwLock<()>,
    each: Vec<Mutex<()>>,
}

impl Default for FileTurns {
    fn default() -> Self {
        Self { all: RwLock::default(), each: (0..LOCKS).map(|_| Mutex::default()).collect() }
    }
}

impl FileTurns {
    /// Waits for the turn at `file`, by whichever path it is reached, and has it until this is dropped.
    pub(super) async fn at(&self, file: &Path) -> impl Send {
        let mut hasher = DefaultHasher::new();
        // Some file systems ignore case.
        let real = atomic_file::real_path(file).unwrap_or_default();
        real.to_string_lossy().to_lowercase().hash(&mut hasher);
        let lock = &self.each[(hasher.finish() % LOCKS) as usize];
        (self.all.read().await, lock.lock().await)
    }

    /// The same for every file at once.
    pub(super) async fn at_all(&self) -> impl Send {
        self.all.write().await
    }
}
