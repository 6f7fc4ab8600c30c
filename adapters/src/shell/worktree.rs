//! The files that dispat edits itself.

use std::path::Path;
use std::{fs, io};

use async_trait::async_trait;
use dispat_core::ports::{EntryKind, ShellError, Worktree};

use super::LocalShell;
use crate::atomic_file;
use crate::files::{failed, read_file_start};
use crate::threads::off_thread;

#[async_trait]
impl Worktree for LocalShell {
    async fn list_folder(&self, folder: &Path) -> Result<Vec<(String, EntryKind)>, ShellError> {
        let path = folder.to_owned();
        off_thread(move || list(&path)).await.map_err(failed("list", folder))
    }

    async fn read_file(&self, file: &Path, limit: usize) -> Result<Vec<u8>, ShellError> {
        let path = file.to_owned();
        off_thread(move || read_file_start(&path, limit)).await.map_err(failed("read", file))
    }

    async fn replace_file(&self, file: &Path, contents: &[u8]) -> Result<(), ShellError> {
        let contents = contents.to_vec();
        let written =
            self.write_noted(file, None, move |file| atomic_file::replace(file, &contents));
        written.await.map_err(failed("write", file))
    }
}

fn list(folder: &Path) -> io::Result<Vec<(String, EntryKind)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let kind = match entry.file_type()? {
            kind if kind.is_file() => EntryKind::File,
            kind if kind.is_dir() => EntryKind::Folder,
            kind if kind.is_symlink() => EntryKind::Link,
            _ => continue,
        };
        entries.extend(entry.file_name().into_string().map(|name| (name, kind)));
    }
    Ok(entries)
}
