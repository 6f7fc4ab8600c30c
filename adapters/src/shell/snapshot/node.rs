//! What stood at one path, and putting it back. No link is followed, and no file is held in memory.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use dispat_core::base::ObjectId;
use sha2::{Digest, Sha256};

use crate::atomic_file;
use crate::files::if_found;
use crate::platform::{self, open_regular};

/// The copy of a file is named for its `content`.
#[derive(Debug)]
pub(super) enum Node {
    Folder { mode: u32 },
    File { mode: u32, content: ObjectId },
    Link { target: PathBuf },
}

impl Node {
    /// Describes `path`, and copies a file into `store`. A socket or a device is no node.
    pub(super) fn save(path: &Path, store: &Path) -> io::Result<Option<Self>> {
        let Some(metadata) = if_found(path.symlink_metadata())? else { return Ok(None) };
        let mode = platform::mode(&metadata);
        Ok(if metadata.is_dir() {
            Some(Self::Folder { mode })
        } else if metadata.is_symlink() {
            Some(Self::Link { target: fs::read_link(path)? })
        } else if metadata.is_file() {
            // The copy is hashed rather than the file, which may change meanwhile.
            let mut copy = tempfile::NamedTempFile::new_in(store)?;
            io::copy(&mut open_regular(path)?, copy.as_file_mut())?;
            copy.rewind()?;
            let content = hash(copy.as_file())?;
            copy.persist(store.join(content.to_string()))?;
            Some(Self::File { mode, content })
        } else {
            None
        })
    }

    /// Makes `path` what it was. If it still is, it is not touched.
    pub(super) fn restore(&self, path: &Path, store: &Path) -> io::Result<()> {
        let now = if_found(path.symlink_metadata())?;
        let is = |kind: fn(&Metadata) -> bool| now.as_ref().is_some_and(kind);
        match self {
            Self::Folder { mode } if is(Metadata::is_dir) => set_mode(path, *mode),
            Self::Folder { mode } => {
                remove(path)?;
                fs::create_dir_all(path)?;
                set_mode(path, *mode)
            }
            Self::Link { target } if fs::read_link(path).is_ok_and(|now| now == *target) => Ok(()),
            Self::Link { target } => remove(path).and_then(|()| platform::symlink(target, path)),
            Self::File { mode, content } if holds(path, content) => set_mode(path, *mode),
            Self::File { mode, content } => {
                let mut copy = open_regular(&store.join(content.to_string())).map_err(|error| {
                    io::Error::other(format!("its copy in {} is lost: {error}", store.display()))
                })?;
                let mut file = atomic_file::temporary_beside(path)?;
                io::copy(&mut copy, file.as_file_mut())?;
                file.as_file().set_permissions(platform::permissions(*mode))?;
                file.as_file().sync_all()?;
                if is(Metadata::is_dir) {
                    remove(path)?;
                }
                Ok(file.persist(path).map(drop)?)
            }
        }
    }
}

fn hash(mut file: &File) -> io::Result<ObjectId> {
    let mut hasher = Sha256::new();
    io::copy(&mut file, &mut hasher)?;
    Ok(<[u8; 32]>::from(hasher.finalize()).into())
}

fn holds(path: &Path, content: &ObjectId) -> bool {
    open_regular(path).and_then(|file| hash(&file)).is_ok_and(|now| now == *content)
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if platform::mode(&path.symlink_metadata()?) == mode {
        return Ok(());
    }
    fs::set_permissions(path, platform::permissions(mode))
}

fn remove(path: &Path) -> io::Result<()> {
    match if_found(path.symlink_metadata())? {
        Some(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}
