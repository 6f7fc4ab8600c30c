//! What the configuration needs of a file system.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::formats::text::decode;

/// The most bytes in a file, and in what a configuration expands to.
pub(super) const MAX_BYTES: usize = 16 << 20;

/// Read access to files and folders. Every path is absolute.
pub trait Files {
    /// The first `limit` bytes of the file at `path`.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>>;

    /// What the folder at `path` holds, in any order.
    fn list(&self, path: &Path) -> io::Result<Vec<Entry>>;

    /// Whether `path` leads to a folder. It is an error if it leads nowhere.
    fn is_folder(&self, path: &Path) -> io::Result<bool>;

    /// The one spelling of `path` that has no links in it.
    fn canonical(&self, path: &Path) -> io::Result<PathBuf>;

    /// The name and the path of each submodule that the `.gitmodules` at `path` declares.
    fn submodules(&self, path: &Path) -> io::Result<Vec<(String, String)>>;
}

/// A name in a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The name.
    pub name: OsString,
    /// Whether it is a folder itself, rather than a file or a link.
    pub is_folder: bool,
}

/// The content of a file that is within the limit.
pub(super) fn read_bytes(files: &dyn Files, path: &Path) -> io::Result<Vec<u8>> {
    let bytes = files.read(path, MAX_BYTES + 1)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other("the file is larger than the limit of 16 MiB"));
    }
    Ok(bytes)
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark, with `\n` for line ends.
pub(super) fn read_text(files: &dyn Files, path: &Path) -> io::Result<String> {
    let text = decode(&read_bytes(files, path)?).map_err(io::Error::other)?.text;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Whether `error` says that a path leads nowhere.
pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
