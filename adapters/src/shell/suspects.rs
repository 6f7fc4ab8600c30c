//! The files of a checkout that were found to hold a secret, and have not been clean since.
//!
//! A later run may not know that secret, so the finding is kept in the git directory. A mark names
//! the committed version of its file, and holds nothing of the secret.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dispat_core::base::Digest;
use dispat_core::ports::ShellError;

use crate::files::failed;
use crate::git::local;
use crate::git::status::Difference;

/// The marks of one work tree, as they were when it was read.
pub(super) struct Suspects {
    folder: PathBuf,
    marks: BTreeSet<PathBuf>,
}

impl Suspects {
    pub(super) fn read(root: &Path) -> Result<Self, ShellError> {
        let folder = local::open(root)?.git_dir().join("dispat/withheld");
        let mut marks = BTreeSet::new();
        if folder.is_dir() {
            for entry in fs::read_dir(&folder).map_err(failed("read", &folder))? {
                marks.insert(entry.map_err(failed("read", &folder))?.path());
            }
        }
        Ok(Self { folder, marks })
    }

    pub(super) fn has(&self, file: &Difference) -> bool {
        !self.marks.is_empty() && self.marks.contains(&self.place(file))
    }

    pub(super) fn mark(&self, file: &Difference) -> Result<(), ShellError> {
        let write = fs::create_dir_all(&self.folder).and_then(|()| fs::write(self.place(file), ""));
        write.map_err(failed("write in", &self.folder))
    }

    /// Drops the marks of all but the `changed` files. These must have been listed after the marks
    /// were read, so that one which another process makes meanwhile stays.
    pub(super) fn keep_only(&self, changed: &[Difference]) {
        if self.marks.is_empty() {
            return;
        }
        let kept = changed.iter().map(|file| self.place(file)).collect();
        for mark in self.marks.difference(&kept) {
            // One that stays only withholds its file for longer.
            let _ = fs::remove_file(mark);
        }
    }

    fn place(&self, file: &Difference) -> PathBuf {
        let path = Digest::of(file.path.as_os_str().as_encoded_bytes());
        let base = file.committed.map_or_else(|| "new".to_owned(), |id| id.to_string());
        self.folder.join(format!("{path}-{base}"))
    }
}
