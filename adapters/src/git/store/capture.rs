//! From files to a set of outputs. They are surveyed first, so that a set which breaks a rule stores
//! nothing. Each is then read once, and is hashed and searched for secrets on its way into the store.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use dispat_core::base::{Digest, ObjectId};
use dispat_core::model::outputs::{EntryKind, File, InvalidOutputs, Mode, check_path};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::{Captured, Secrecy, ShellError, TransferError};

use super::job::{CopyError, Job};
use super::listing::{self, Budget};
use super::stream::PartWriter;
use super::withholding::{check_not_added, refusal};
use crate::files::failed;
use crate::parcels::Parcel;
use crate::platform;
use crate::secrets::Search;

pub(super) fn capture(
    job: &Job,
    dir: &Path,
    roots: &[String],
    limits: &Limits,
) -> Result<Captured, TransferError> {
    let (mut entries, mut allowance, mut lacks_root) = (Vec::new(), Budget(*limits), false);
    for root in roots {
        check_path(root)?;
        match find_root(dir, root)? {
            Some(found) => survey(job, dir, (root.clone(), found), &mut allowance, &mut entries)?,
            None => lacks_root = true,
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    if entries.windows(2).any(|pair| pair[0].path == pair[1].path) {
        return Err(InvalidOutputs::DuplicatePath.into());
    }
    let env_files = job.store.private().env_files;
    if let Ok(real_dir) = dir.canonicalize()
        && let Some(file) = entries.iter().find(|it| env_files.contains(&real_dir.join(&it.path)))
    {
        return Err(refusal(&file.path, Secrecy::EnvFile).into());
    }
    let tree = import(job, dir, &mut entries)?;
    Ok(Captured { tree, entries, lacks_root })
}

fn refused(flaw: InvalidOutputs, path: &str) -> TransferError {
    TransferError::RefusedPath(flaw, path.into())
}

/// What is at `root`, which no link may lead to.
fn find_root(dir: &Path, root: &str) -> Result<Option<Metadata>, TransferError> {
    let (mut path, mut found) = (dir.to_owned(), None);
    for part in root.split('/') {
        if found.as_ref().is_some_and(Metadata::is_symlink) {
            return Err(refused(InvalidOutputs::LinkEscape, root));
        }
        path.push(part);
        found = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == ErrorKind::NotADirectory => return Ok(None),
            found => Some(found.map_err(failed("read", &path))?),
        };
    }
    Ok(found)
}

/// Adds what is at and below `root` to `entries`. The hash of a file is still to be filled in.
fn survey(
    job: &Job,
    dir: &Path,
    root: (String, Metadata),
    allowance: &mut Budget,
    entries: &mut Vec<File>,
) -> Result<(), TransferError> {
    let mut folders = Vec::new();
    let mut visit = |(path, found): (String, Metadata), folders: &mut Vec<String>| {
        job.proceed()?;
        if found.is_dir() {
            folders.push(path);
        } else {
            let file = describe(dir, path, &found)?;
            allowance.spend(&file.path, file.size)?;
            entries.push(file);
        }
        Ok::<_, TransferError>(())
    };
    visit(root, &mut folders)?;
    while let Some(folder) = folders.pop() {
        let place = dir.join(&folder);
        for entry in fs::read_dir(&place).map_err(failed("read", &place))? {
            let entry = entry.map_err(failed("read", &place))?;
            let name = entry.file_name();
            let path = format!("{folder}/{}", name.display());
            match name.to_str() {
                None => Err(InvalidOutputs::PathComponent),
                Some(".git") => Err(InvalidOutputs::Gitlink),
                Some(name) => check_path(name),
            }
            .map_err(|flaw| refused(flaw, &path))?;
            let found = entry.metadata().map_err(failed("read", &entry.path()))?;
            visit((path, found), &mut folders)?;
        }
    }
    Ok(())
}

fn describe(dir: &Path, path: String, found: &Metadata) -> Result<File, TransferError> {
    let (kind, mode, size, target) = if found.is_symlink() {
        let link = dir.join(&path);
        let target = fs::read_link(&link).map_err(failed("read", &link))?.into_os_string();
        let target =
            target.into_string().map_err(|_| refused(InvalidOutputs::PathComponent, &path))?;
        (EntryKind::Symlink, Mode::Plain, target.len() as u64, target)
    } else if found.is_file() {
        // As in git, the owner's right to run it is all that is kept. The rest is the umask's doing.
        let mode = if platform::mode(found) & 0o100 == 0 { Mode::Plain } else { Mode::Executable };
        (EntryKind::File, mode, found.len(), String::new())
    } else {
        return Err(refused(InvalidOutputs::EntryType, &path));
    };
    Ok(File { path, kind, mode, size, sha256: Digest::of(&target), target })
}

/// Stores `entries` and fills in their hashes. If one has had a secret added, the set gets no name, and
/// so no mailbox can send it.
fn import(job: &Job, dir: &Path, entries: &mut [File]) -> Result<ObjectId, ShellError> {
    let not_stored = |error| ShellError::file("store the outputs of", dir, error);
    let mut stream = PartWriter::new(&job.store);
    listing::write(&mut stream, entries).map_err(not_stored)?;
    let mask = job.store.private().mask;
    for file in entries {
        job.proceed()?;
        let path = dir.join(&file.path);
        let mut searched = Searched { stream: &mut stream, search: Search::new(&mask) };
        file.sha256 = send(job, &path, file, &mut searched).map_err(|broke| match broke {
            CopyError::Reading(error) => failed("capture", &path)(error),
            CopyError::Writing(error) => not_stored(error),
        })?;
        let found = searched.search.finish();
        if !found.is_empty() {
            check_not_added(job, dir, &file.path, &found)?;
        }
    }
    job.store.keep_outputs(&Parcel::of_outputs(stream.finish().map_err(not_stored)?))
}

/// The stream into the store, with a search for secrets in the content that passes.
struct Searched<'a, W> {
    stream: W,
    search: Search<'a>,
}

impl<W: Write> Write for Searched<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write_all(bytes)?;
        self.search.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

fn send(job: &Job, path: &Path, file: &File, stream: &mut impl Write) -> Result<Digest, CopyError> {
    if file.kind == EntryKind::Symlink {
        return job.copy(file.target.as_bytes(), stream, file.size);
    }
    let mut source = platform::open_regular(path).map_err(CopyError::Reading)?;
    let changed = || CopyError::Reading(io::Error::other("something is still writing to it"));
    match job.copy(&mut source, stream, file.size) {
        Err(CopyError::Reading(error)) if error.kind() == ErrorKind::UnexpectedEof => {
            Err(changed())
        }
        Ok(_) if source.read(&mut [0]).map_err(CopyError::Reading)? > 0 => Err(changed()),
        copied => copied,
    }
}
