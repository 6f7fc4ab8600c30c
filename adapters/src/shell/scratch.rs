//! Temporary files. They all lie in one folder that only this user can enter, and go with it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use dispat_core::ports::{MAX_SCRATCH_BYTES, ShellError};
use tempfile::{NamedTempFile, TempDir, TempPath};

use crate::files::read_at_most;
use crate::platform;
use crate::threads::locked;

#[derive(Debug)]
pub(super) struct Scratch {
    parent: PathBuf,
    folder: Mutex<Option<TempDir>>,
    /// The files that have been made for scripts and not yet taken.
    files: Mutex<BTreeMap<PathBuf, TempPath>>,
}

impl Scratch {
    pub(super) fn new(parent: PathBuf) -> Self {
        Self { parent, folder: Mutex::default(), files: Mutex::default() }
    }

    /// The folder. It is made at first use, and again if a script has cleaned it away.
    pub(super) fn folder(&self) -> Result<PathBuf, ShellError> {
        let mut current = locked(&self.folder);
        let folder = match current.take().filter(|folder| folder.path().is_dir()) {
            Some(folder) => folder,
            None => self.new_folder().map_err(|error| self.no_room(&error))?,
        };
        Ok(current.insert(folder).path().to_owned())
    }

    /// An empty folder for one step, which is removed with the value.
    pub(super) fn subfolder(&self) -> Result<TempDir, ShellError> {
        TempDir::new_in(self.folder()?).map_err(|error| self.no_room(&error))
    }

    pub(super) fn create(&self, contents: &[u8]) -> Result<PathBuf, ShellError> {
        let file = NamedTempFile::with_prefix_in("file-", self.folder()?)
            .and_then(|mut file| file.write_all(contents).map(|()| file.into_temp_path()))
            .map_err(|error| self.no_room(&error))?;
        let path = file.to_path_buf();
        locked(&self.files).insert(path.clone(), file);
        Ok(path)
    }

    pub(super) fn take(&self, path: &Path) -> Result<Vec<u8>, ShellError> {
        let Some(file) = locked(&self.files).remove(path) else { return Ok(Vec::new()) };
        Ok(read_at_most(&file, MAX_SCRATCH_BYTES)?.unwrap_or_default())
    }

    fn new_folder(&self) -> io::Result<TempDir> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("dispat-").permissions(platform::permissions(0o700));
        let folder = builder.tempdir_in(self.parent.canonicalize()?)?;
        // Some CI systems put the temporary folder in the checkout, where it must never be committed.
        fs::write(folder.path().join(".gitignore"), "*\n")?;
        Ok(folder)
    }

    fn no_room(&self, error: &io::Error) -> ShellError {
        ShellError::OwnFolder("TMPDIR", ShellError::file("write in", &self.parent, error).into())
    }
}
