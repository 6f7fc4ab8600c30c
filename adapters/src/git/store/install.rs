//! From a tree to files. All of them are written and checked in a private folder beside their
//! destination. Only then are they renamed into place, and every rename can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use dispat_core::model::outputs::{EntryKind, File, InvalidOutputs, Mode, OutputIndex};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::{Install, ShellError, TransferError};

use super::job::{CopyError, Job, Running};
use super::listing;
use super::parts::Joined;
use crate::files::failed;
use crate::owned_folder::OwnedFolder;
use crate::platform;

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
        let limits =
            Limits { max_files: set.files, max_bytes: set.bytes, max_manifest_bytes: usize::MAX };
        let listed = listing::list(job, set.output_tree, &limits)?;
        let stored: BTreeMap<_, _> = listed.iter().map(|it| (&it.0.path, it)).collect();
        let blobs_of = |file: &File| match stored.get(&file.path) {
            Some((listed, blobs)) if listed.size == file.size => Ok(blobs),
            Some(_) => Err(InvalidOutputs::TreeSize),
            None => Err(InvalidOutputs::TreeMissing),
        };
        let blobs = set.entries.iter().map(blobs_of).collect::<Result<Vec<_>, _>>()?;
        // Nothing is read of an empty file.
        let wanted = set.entries.iter().zip(&blobs).filter(|(file, _)| file.size > 0);
        let requests: Vec<_> = wanted.flat_map(|it| *it.1).map(|id| format!("{id}\n")).collect();
        let git = job.store.git("cat-file").args(["--batch", "--buffer"]);
        let mut git = job.start(git, Some(requests.concat().as_bytes()))?;
        for (file, blobs) in set.entries.iter().zip(blobs) {
            job.proceed()?;
            if let Some((folder, _)) = file.path.rsplit_once('/') {
                self.make_folder(folder)?;
            }
            receive(job, &mut git, blobs.len(), file, &self.top.join(&file.path))?;
        }
        Ok(git.finish()?)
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

/// Writes the next `blobs` that `git` gives to `path`, which is new.
fn receive(
    job: &Job,
    git: &mut Running,
    blobs: usize,
    file: &File,
    path: &Path,
) -> Result<(), TransferError> {
    let content = Joined::new(&mut git.stdout, blobs);
    let copied = if file.kind == EntryKind::Symlink {
        platform::symlink(Path::new(&file.target), path).map_err(not_staged(path))?;
        job.copy(content, &mut io::sink(), file.size)
    } else {
        let mode = if file.mode == Mode::Executable { 0o755 } else { 0o644 };
        let mut new = fs::File::create_new(path).map_err(not_staged(path))?;
        new.set_permissions(platform::permissions(mode)).map_err(not_staged(path))?;
        job.copy(content, &mut new, file.size)
    };
    let digest = copied.map_err(|broke| match broke {
        CopyError::Reading(error) => git.failure(error),
        CopyError::Writing(error) => failed("write", path)(error),
    })?;
    if digest != file.sha256 {
        job.store.suspect();
        return Err(InvalidOutputs::ContentDigest.into());
    }
    Ok(())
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
