//! Bounded reads of files, and the words for what goes wrong with one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use dispat_core::ports::ShellError;

use crate::platform;

/// Words a failure to `verb` the file at `path`.
pub(crate) fn failed(verb: &str, path: &Path) -> impl Fn(io::Error) -> ShellError {
    move |error| ShellError::File(format!("cannot {verb} {}: {error}", path.display()))
}

/// The content of the regular file that `path` leads to, if there is one. More than `limit` bytes
/// is an error.
pub(crate) fn read_at_most(path: &Path, limit: usize) -> Result<Option<Vec<u8>>, ShellError> {
    let mut contents = Vec::new();
    let read = fs::canonicalize(path)
        .and_then(|path| platform::open_regular(&path, File::options().read(true)))
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut contents));
    match read {
        Ok(length) if length <= limit => Ok(Some(contents)),
        Ok(_) => {
            Err(ShellError::File(format!("{} is larger than {} MiB", path.display(), limit >> 20)))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failed("read", path)(error)),
    }
}
