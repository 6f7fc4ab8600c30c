//! From a set of outputs to files. All of them are written and checked in a private folder beside their
//! destination. Only then are they renamed into place, and every rename can be undone.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{fs, thread};

use dispat_core::model::outputs::{EntryKind, File, InvalidOutputs, Mode, OutputIndex};
use dispat_core::ports::{Install, ShellError, TransferError};

use super::job::{CopyError, Job};
use super::listing;
use super::stream::PartReader;
use crate::files::failed;
use crate::owned_folder::OwnedFolder;
use crate::platform;
use crate::threads::joined;

/// How many threads write the files of a large set, and the fewest bytes that are worth one.
const THREADS: u64 = 4;
const SMALLEST_SHARE: u64 = 1 << 20;

pub(super) fn install(
    job: &Job,
    dir: &Path,
    set: &OutputIndex,
    how: Install,
) -> Result<(), TransferError> {
    let moved: Vec<&str> = match how {
        Install::Replace => set.origin.roots.iter().map(String::as_str).collect(),
        Install::Merge => set.entries.iter().map(|file| file.path.as_str()).collect(),
    };
    if moved.is_empty() {
        return Ok(());
    }
    let private = OwnedFolder::new(dir, ".dispat-install-").map_err(failed("write in", dir))?;
    let [new, old] = ["new", "old"].map(|name| private.path().join(name));
    // The work tree may be captured or committed meanwhile.
    fs::write(private.path().join(".gitignore"), "*\n")
        .and_then(|()| fs::create_dir(&new))
        .and_then(|()| fs::create_dir(&old))
        .map_err(failed("write in", dir))?;

    let mut stage = Stage { top: &new, folders: BTreeSet::new() };
    stage.fill(job, set)?;
    if how == Install::Replace {
        let is_file = |root: &str| set.entries.iter().any(|file| file.path == root);
        moved.iter().filter(|root| !is_file(root)).try_for_each(|root| stage.make_folder(root))?;
    }

    let mut journal = Journal::default();
    let placed = moved.iter().enumerate().try_for_each(|(at, path)| {
        job.proceed()?;
        journal.make_parent_folders(dir, path)?;
        journal.swap(&new.join(path), &dir.join(path), &old.join(at.to_string()), how)
    });
    placed.map_err(|error| match journal.undo() {
        Ok(()) => error,
        Err(stuck) => {
            ShellError::file("undo the installation in", dir, format!("{stuck}, after: {error}"))
                .into()
        }
    })
}

/// The folder in which a set is put together.
struct Stage<'a> {
    top: &'a Path,
    /// Those that were made here. Nothing is written in any other, so no link is followed, whichever
    /// names the file system takes for the same.
    folders: BTreeSet<&'a str>,
}

impl<'a> Stage<'a> {
    fn fill(&mut self, job: &Job, set: &'a OutputIndex) -> Result<(), TransferError> {
        if set.entries.is_empty() {
            return Ok(());
        }
        let parcel = job.store.outputs(set.output_tree)?.ok_or(InvalidOutputs::BytesMissing)?;
        let (store, parts, top) = (&job.store, &parcel.parts[..], self.top);
        let start = listing::length(&mut PartReader::new(store, parts), &set.entries)?;
        for (folder, _) in set.entries.iter().filter_map(|file| file.path.rsplit_once('/')) {
            job.proceed()?;
            self.make_folder(folder)?;
        }
        let write = |offset: u64, files: &[File]| {
            let stream = PartReader::at(store, parts, start + offset);
            let mut stream = stream.map_err(|_| InvalidOutputs::BytesMissing)?;
            files.iter().try_for_each(|file| receive(job, &mut stream, file, &top.join(&file.path)))
        };
        thread::scope(|scope| {
            let spawn = |(offset, files)| scope.spawn(move || write(offset, files));
            let writers: Vec<_> = shares(set).into_iter().map(spawn).collect();
            writers.into_iter().try_for_each(joined)
        })
    }

    fn make_folder(&mut self, path: &'a str) -> Result<(), TransferError> {
        for folder in folders_of(path).chain([path]) {
            if self.folders.insert(folder) {
                let folder = self.top.join(folder);
                fs::create_dir(&folder).map_err(not_staged(&folder))?;
            }
        }
        Ok(())
    }
}

/// The files of `set` in rows of about the same size, each with the bytes of the files before it.
fn shares(set: &OutputIndex) -> Vec<(u64, &[File])> {
    let least = set.bytes.div_ceil(THREADS).max(SMALLEST_SHARE);
    let (mut shares, mut first, mut offset, mut bytes) = (Vec::new(), 0, 0, 0);
    for (at, file) in set.entries.iter().enumerate() {
        bytes += file.size;
        if bytes >= least || at + 1 == set.entries.len() {
            shares.push((offset, &set.entries[first..=at]));
            first = at + 1;
            offset += bytes;
            bytes = 0;
        }
    }
    shares
}

/// Writes the next file of `content` to `path`, which is new.
fn receive(
    job: &Job,
    content: &mut PartReader<'_>,
    file: &File,
    path: &Path,
) -> Result<(), TransferError> {
    job.proceed()?;
    let copied = if file.kind == EntryKind::Symlink {
        platform::symlink(Path::new(&file.target), path).map_err(not_staged(path))?;
        job.copy(content, &mut io::sink(), file.size)
    } else {
        let mode = if file.mode == Mode::Executable { 0o755 } else { 0o644 };
        let mut new = fs::File::create_new(path).map_err(not_staged(path))?;
        new.set_permissions(platform::permissions(mode)).map_err(not_staged(path))?;
        job.copy(content, &mut new, file.size)
    };
    let flaw = match copied {
        Ok(digest) if digest == file.sha256 => return Ok(()),
        Ok(_) => InvalidOutputs::ContentDigest,
        Err(CopyError::Reading(_)) => InvalidOutputs::BytesMissing,
        Err(CopyError::Writing(error)) => return Err(failed("write", path)(error).into()),
    };
    job.proceed()?;
    job.store.suspect();
    Err(flaw.into())
}

fn not_staged(path: &Path) -> impl Fn(io::Error) -> TransferError {
    move |error| match error.kind() {
        ErrorKind::AlreadyExists => InvalidOutputs::StagedComponent.into(),
        _ => failed("write", path)(error).into(),
    }
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// What has been done to a destination.
#[derive(Default)]
pub(super) struct Journal(Vec<Step>);

enum Step {
    Made(PathBuf),
    Moved { from: PathBuf, to: PathBuf },
}

impl Journal {
    /// Sees to it that `path` lies in real folders below `dir`.
    pub(super) fn make_parent_folders(
        &mut self,
        dir: &Path,
        path: &str,
    ) -> Result<(), TransferError> {
        for folder in folders_of(path).map(|folder| dir.join(folder)) {
            match fs::create_dir(&folder) {
                Ok(()) => self.0.push(Step::Made(folder)),
                Err(error) => match folder.symlink_metadata() {
                    Ok(found) if found.is_dir() => {}
                    Ok(_) => return Err(InvalidOutputs::DestinationComponent.into()),
                    Err(_) => return Err(failed("make", &folder)(error).into()),
                },
            }
        }
        Ok(())
    }

    /// Puts `new` at `place`, and what was there at `aside`.
    fn swap(
        &mut self,
        new: &Path,
        place: &Path,
        aside: &Path,
        how: Install,
    ) -> Result<(), TransferError> {
        match place.symlink_metadata() {
            Ok(found) if found.is_dir() && how == Install::Merge => {
                return Err(InvalidOutputs::DestinationComponent.into());
            }
            Ok(_) => self.rename(place, aside).map_err(failed("replace", place))?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(failed("replace", place)(error).into()),
        }
        Ok(self.rename(new, place).map_err(failed("write", place))?)
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)?;
        self.0.push(Step::Moved { from: from.to_owned(), to: to.to_owned() });
        Ok(())
    }

    /// Takes back every step that it can, and gives the first that it could not.
    fn undo(self) -> Result<(), ShellError> {
        let mut outcome = Ok(());
        for step in self.0.iter().rev() {
            outcome = outcome.and(match step {
                Step::Made(folder) => fs::remove_dir(folder).map_err(failed("remove", folder)),
                Step::Moved { from, to } => fs::rename(to, from).map_err(failed("restore", from)),
            });
        }
        outcome
    }
}
