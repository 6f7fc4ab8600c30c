//! Which file is a repository's lease.
//!
//! It is named for the release remote, so that clones contend, and for the git directory where there
//! is no such remote. Finding it reads git's configuration, and starts no process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use async_trait::async_trait;
use dispat_core::base::{Digest, Environment};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{LocalLockOutcome, LocalLocks, ShellError};

use super::LocalShell;
use crate::git::remote::{Remote, common_dir};
use crate::local_lock::{Attempt, LocalLock};
use crate::platform;
use crate::threads::locked;

#[derive(Debug)]
pub(super) struct RepositoryLocks {
    /// `DISPAT_STATE_DIR`. Who sets it counts on it, so nothing stands in for it.
    chosen_folder: Option<PathBuf>,
    user_folder: Option<PathBuf>,
    /// By the root of the repository.
    held: Mutex<BTreeMap<PathBuf, LocalLock>>,
}

impl RepositoryLocks {
    pub(super) fn new(environment: &Environment) -> Self {
        Self {
            chosen_folder: environment.non_empty("DISPAT_STATE_DIR").map(PathBuf::from),
            user_folder: platform::state_folder(environment),
            held: Mutex::default(),
        }
    }

    fn attempt(&self, key: &str, git_dir: &Path) -> Result<Attempt, ShellError> {
        let name = format!("{}.lock", Digest::of(key));
        let take_in = |folder: &Path| {
            let file = folder.join("leases").join(&name);
            tracing::debug!(file = %file.display(), "taking the repository lease");
            LocalLock::take(&file).map_err(|error| {
                ShellError::OwnFolder(
                    "DISPAT_STATE_DIR",
                    ShellError::file("lock", &file, error).into(),
                )
            })
        };
        let in_git_dir = || take_in(&git_dir.join("dispat"));
        match (&self.chosen_folder, &self.user_folder) {
            (Some(chosen), _) => take_in(chosen),
            // Containers often have a home that cannot be written.
            (None, Some(user)) => take_in(user).or_else(|_| in_git_dir()),
            (None, None) => in_git_dir(),
        }
    }
}

#[async_trait]
impl LocalLocks for LocalShell {
    async fn take_lease(&self, repository: &Repository) -> Result<LocalLockOutcome, ShellError> {
        let root = &repository.root;
        let git_dir = common_dir(root).map_err(|error| ShellError::Git(error.to_string()))?;
        let key = match Remote::resolve(root, &repository.commit.remote) {
            Ok(remote) => format!("remote {}", remote.identity()),
            // If the release needs that remote, taking the lock will say what is wrong with it.
            Err(_) => format!("git directory {}", git_dir.display()),
        };
        Ok(match self.locks.attempt(&key, &git_dir)? {
            Attempt::Taken(lease) => {
                locked(&self.locks.held).insert(root.clone(), lease);
                LocalLockOutcome::Taken
            }
            Attempt::Held(holder) => LocalLockOutcome::Held(holder),
        })
    }

    async fn return_lease(&self, repository: &Repository) {
        locked(&self.locks.held).remove(&repository.root);
    }
}
