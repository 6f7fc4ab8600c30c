//! Bounded reads of files, and the words for what goes wrong with one.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use dispat_core::ports::ShellError;

use crate::platform;

/// Words a failure to `verb` the file at `path`.
pub(crate) fn failed(verb: &'static str, path: &Path) -> impl Fn(io::Error) -> ShellError {
    move |error| ShellError::file(verb, path, error)
}

/// The content of the regular file that `path` leads to, if there is one. More than `limit` bytes
/// is an error.
pub(crate) fn read_at_most(path: &Path, limit: usize) -> Result<Option<Vec<u8>>, ShellError> {
    match if_found(read_file_start(path, limit.saturating_add(1))).map_err(failed("read", path))? {
        Some(contents) if contents.len() > limit => Err(ShellError::file(
            "read",
            path,
            format_args!("it is larger than {} MiB", limit >> 20),
        )),
        contents => Ok(contents),
    }
}

/// The first `limit` bytes of the regular file that `path` leads to.
pub(crate) fn read_file_start(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    read_start(platform::open_regular(&path.canonicalize()?)?, limit)
}

pub(crate) fn read_start(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    source.take(limit as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// Takes a file that is not there for an answer, and not for a failure.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
