//! Checking out an earlier commit for a while, to release a proposal from the commit that merged it.

use std::path::{Path, PathBuf};

use dispat_core::base::ObjectId;
use dispat_core::ports::{Head, ShellError};

use super::local;
use super::program::Git;
use super::rehearsal::SavedCheckout;
use crate::files::failed;
use crate::local_lock::{Attempt, LocalLock};

/// The sole right among dispat's processes to decide what a checkout has checked out.
#[derive(Debug)]
pub struct CheckoutLock {
    root: PathBuf,
    _lock: LocalLock,
}

/// A checkout that has left its place, and has to be brought back.
#[derive(Debug)]
#[must_use]
pub struct Detour<'a> {
    checkout: &'a CheckoutLock,
    home: Head,
    files: SavedCheckout,
}

impl CheckoutLock {
    /// Takes the lock of the checkout at `root`, unless another process has it.
    pub fn take(root: &Path) -> Result<Option<Self>, ShellError> {
        let file = local::open(root)?.git_dir().join("dispat/checkout.lock");
        Ok(match LocalLock::take(&file).map_err(failed("lock", &file))? {
            Attempt::Taken(lock) => Some(Self { root: root.to_owned(), _lock: lock }),
            Attempt::Held(_) => None,
        })
    }

    /// Detaches `HEAD` at `commit`. Edits come along, and git refuses if one would be lost.
    pub async fn go_to(&self, commit: ObjectId) -> Result<Detour<'_>, ShellError> {
        let home = local::head(&self.root).await?;
        let files = SavedCheckout::save(&self.root, Vec::new()).await?;
        self.switch(&["--detach", &commit.to_string()]).await?;
        Ok(Detour { checkout: self, home, files })
    }

    async fn switch(&self, to: &[&str]) -> Result<(), ShellError> {
        let options = ["--quiet", "--no-guess", "--no-overwrite-ignore", "--recurse-submodules"];
        Git::new(&self.root, "switch").args(options).args(to).run().await?;
        Ok(())
    }
}

impl Detour<'_> {
    /// Undoes what scripts have changed in tracked files, and checks out what was checked out before.
    pub async fn end(self) -> Result<(), ShellError> {
        self.files.restore().await?;
        match (&self.home.branch, self.home.commit) {
            (Some(branch), _) => self.checkout.switch(&["--", branch.as_str()]).await,
            (None, Some(commit)) => self.checkout.switch(&["--detach", &commit.to_string()]).await,
            (None, None) => Ok(()),
        }
    }
}
