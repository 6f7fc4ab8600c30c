//! The folder of one slot, which its tasks have one after the other.
//!
//! A file that is the same in two tasks is not written again, since build tools go by its time. All else
//! that a task has left is removed, but for the caches.
//!
//! | Path | Holds |
//! |---|---|
//! | `checkout/` | the work trees |
//! | `index-<key>` | git's index of each as it was checked out, out of the task's reach |
//! | `busy` | nothing; it is there while a task has the slot, whose caches may be half written |

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use dispat_core::base::{Digest, ObjectId, RepoPath};
use dispat_core::model::outputs::check_path;
use dispat_core::ports::{ShellError, SlotContent};

use super::install::Journal;
use super::job::Job;
use super::state::State;
use super::trees::{self, Tracked};
use super::work_tree::{copy_index, paths};
use super::{layout, local_failure, plain_git};
use crate::files::failed;
use crate::git::program::Git;
use crate::owned_folder::remove_all;
use crate::platform;

/// The file in the git directory of a checkout whose state came without history.
pub(super) const NO_HISTORY: &str = "dispat-no-history";

/// How the names of the TypeScript compiler's notes end, and how deep in a cache they are looked for.
const BUILD_INFO: &str = "tsbuildinfo";
const BUILD_INFO_DEPTH: usize = 6;

/// A slot that a task has.
#[derive(Debug)]
pub(super) struct Slot {
    dir: PathBuf,
    /// Each repository comes before those that lie in it.
    repositories: Vec<CheckedOut>,
    tracked: Tracked,
    caches: Vec<PathBuf>,
}

#[derive(Debug)]
struct CheckedOut {
    path: RepoPath,
    head: ObjectId,
    /// Its `packed-refs`, if it has its history.
    tags: Option<String>,
}

/// What a checkout has besides its tracked files. A folder stands for its content.
#[derive(Default)]
struct Untracked {
    /// The caches, and what was to be spared.
    kept: Vec<PathBuf>,
    stray: BTreeSet<PathBuf>,
}

/// The folder that the tasks of the slot at `dir` run in.
pub(super) fn checkout_of(dir: &Path) -> PathBuf {
    dir.join("checkout")
}

/// Whether the last task of the slot at `dir` has ended without leaving it in order.
pub(super) fn was_abandoned(dir: &Path) -> bool {
    dir.join("busy").exists()
}

impl Slot {
    /// Gives the slot at `dir` this `content`. After a failure it is empty.
    pub(super) fn fill(job: &Job, dir: PathBuf, content: &SlotContent) -> Result<Self, ShellError> {
        let caches = content.caches.iter().map(PathBuf::from).collect();
        let mut slot = Self { dir, repositories: Vec::new(), tracked: Tracked::default(), caches };
        let mut states = content.states.clone();
        states.sort_by(|a, b| a.0.cmp(&b.0));
        for (path, state) in states {
            slot.add(job, path, state)?;
        }
        // Whatever an earlier task has done to the slot, an empty one is as good.
        if !slot.dir.exists() || slot.write(job, &content.outputs).is_err() {
            remove_all(&slot.dir).map_err(failed("remove", &slot.dir))?;
            slot.write(job, &content.outputs).inspect_err(|_| drop(remove_all(&slot.dir)))?;
        }
        Ok(slot)
    }

    fn add(&mut self, job: &Job, path: RepoPath, state: ObjectId) -> Result<(), ShellError> {
        let restore = || {
            let objects = job.store.objects().map_err(local_failure)?;
            let state = State::read(&objects, state).map_err(local_failure)?;
            let (tree, tracked) =
                trees::restore(job, state.source(&objects).map_err(local_failure)?)?;
            let tags = state.history.map(|_| state.restore_tags(&objects)).transpose();
            let head = state.write_head(&objects, tree);
            Ok((head.map_err(local_failure)?, tags.map_err(local_failure)?, tracked))
        };
        let (head, tags, tracked) = restore().inspect_err(|_: &ShellError| job.store.suspect())?;
        let is_inside = path.as_str().is_empty() || check_path(path.as_str()).is_ok();
        let is_new = self.repositories.iter().all(|other| other.path != path);
        let place = Path::new(path.as_str()).iter().try_fold(&mut self.tracked, |folder, name| {
            folder.0.entry(name.into()).or_insert_with(|| Some(Tracked::default())).as_mut()
        });
        let no_place =
            || ShellError::file("check out at", path.as_str(), "no repository can be there");
        *place.filter(|_| is_inside && is_new).ok_or_else(no_place)? = tracked;
        self.repositories.push(CheckedOut { path, head, tags });
        Ok(())
    }

    fn write(&self, job: &Job, outputs: &[RepoPath]) -> Result<(), ShellError> {
        let top = checkout_of(&self.dir);
        // The folder around the checkout is private. That one may be mounted for a container's user.
        fs::create_dir_all(&top)
            .and_then(|()| fs::set_permissions(&self.dir, platform::permissions(0o700)))
            .and_then(|()| fs::write(self.dir.join("busy"), ""))
            .and_then(|()| outputs.iter().try_for_each(|output| remove_inside(&top, output)))
            .and_then(|()| self.remove_untracked())
            .map_err(failed("write in", &self.dir))?;
        for repository in &self.repositories {
            self.reset(job, repository)?;
            let git_dir = repository.path.join(".git").under(&top);
            copy_index(&self.index_of(repository), &git_dir.join("index"))
                .map_err(failed("write in", &git_dir))?;
        }
        Ok(())
    }

    /// Gives `repository` a new git directory and its tracked files, with one process.
    fn reset(&self, job: &Job, repository: &CheckedOut) -> Result<(), ShellError> {
        let CheckedOut { path, head, tags } = repository;
        let (top, git_dir) = (checkout_of(&self.dir), path.join(".git"));
        Journal::default().make_parent_folders(&top, git_dir.as_str()).map_err(local_failure)?;
        let git_dir = git_dir.under(&top);
        fs::create_dir(&git_dir)
            .and_then(|()| layout::create_checkout(&git_dir, *head, &job.store.0.dir))
            .and_then(|()| match tags {
                Some(tags) => fs::write(git_dir.join("packed-refs"), tags),
                None => fs::write(git_dir.join(NO_HISTORY), ""),
            })
            .map_err(failed("make", &git_dir))?;
        let git = self.git(repository, "read-tree").setting("checkout.workers", "0");
        let git = git.args(["--reset", "-u", "--no-recurse-submodules", &head.to_string()]);
        job.start(git, Some(b""))?.finish()
    }

    /// The tracked files that the task has changed or removed, whatever it has staged or committed.
    pub(super) fn edited(&self, job: &Job) -> Result<Vec<RepoPath>, ShellError> {
        let mut edited = Vec::new();
        for repository in &self.repositories {
            let git = self.git(repository, "diff").setting("diff.autoRefreshIndex", "true");
            let git = git.args(["--name-only", "-z", "--no-renames", "--ignore-submodules=all"]);
            let (mut git, mut listing) = (job.start(git, Some(b""))?, Vec::new());
            io::copy(&mut git.stdout, &mut listing).map_err(|error| git.failure(error))?;
            git.finish()?;
            edited.extend(paths(&listing).map(|path| repository.path.join(path.as_str())));
        }
        Ok(edited)
    }

    /// What the checkout has besides its tracked files and `except`.
    pub(super) fn new_files(&self, except: &[RepoPath]) -> Result<Vec<RepoPath>, ShellError> {
        let top = checkout_of(&self.dir);
        let git_dirs: Vec<_> = self.repositories.iter().map(|it| it.path.join(".git")).collect();
        let spared: Vec<_> =
            except.iter().chain(&git_dirs).map(|it| Path::new(it.as_str())).collect();
        let untracked = self.untracked(&spared, &[]).map_err(failed("read", &top))?;
        let new = untracked
            .stray
            .iter()
            .filter(|path| has_files(path))
            .filter_map(|it| it.strip_prefix(&top).ok());
        let new = new.filter(|path| spared.iter().all(|root| !path.starts_with(root)));
        Ok(new.map(|path| RepoPath::new(path.to_string_lossy())).collect())
    }

    /// Removes what the task has left, which may be a credential. Unless the tracked files are known
    /// to be `unedited`, they are restored too.
    pub(super) fn vacate(&self, job: &Job, unedited: bool) {
        let clear = || {
            self.remove_untracked().map_err(failed("write in", &self.dir))?;
            for repository in self.repositories.iter().filter(|_| !unedited) {
                self.reset(job, repository)?;
            }
            fs::remove_file(self.dir.join("busy")).map_err(failed("write in", &self.dir))
        };
        if clear().is_err() && remove_all(&self.dir).is_err() {
            // What could not be removed must not pass for a clean slot.
            let _ = fs::write(self.dir.join("busy"), "");
        }
    }

    fn remove_untracked(&self) -> io::Result<()> {
        let Untracked { stray, kept } = self.untracked(&[], &self.caches)?;
        stray.iter().try_for_each(|path| remove_all(path))?;
        kept.iter().try_for_each(|cache| remove_build_info(cache, BUILD_INFO_DEPTH))
    }

    /// A folder that has tracked files is no cache, whatever it is called. What has other permissions
    /// than git gives is not as it is tracked.
    fn untracked(&self, spared: &[&Path], caches: &[PathBuf]) -> io::Result<Untracked> {
        let mut found = Untracked::default();
        let plain = platform::mode(&self.dir.join("busy").metadata()?) & 0o666;
        let usual_modes = [plain, plain | (plain & 0o444) >> 2];
        let mut folders = vec![(checkout_of(&self.dir), Some(&self.tracked), spared.to_vec())];
        if !folders[0].0.symlink_metadata()?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        while let Some((folder, tracked, mut kept)) = folders.pop() {
            // Inside a folder that a build has made, the name of a cache is just another output.
            kept.extend(caches.iter().filter(|_| tracked.is_some()).map(PathBuf::as_path));
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let (name, is_folder) = (entry.file_name(), entry.file_type()?.is_dir());
                let kept_below = below(&kept, &name);
                let is_kept = kept_below.iter().any(|rest| rest.as_os_str().is_empty());
                match (tracked.and_then(|it| it.0.get(&name)), is_folder) {
                    (Some(_), _) if !has_mode(&entry.metadata()?, &usual_modes) => {
                        found.stray.insert(entry.path());
                    }
                    (Some(None), false) => {}
                    (None, _) if is_kept => found.kept.push(entry.path()),
                    (Some(Some(inner)), true) => {
                        folders.push((entry.path(), Some(inner), kept_below))
                    }
                    (None, true) if !kept_below.is_empty() => {
                        folders.push((entry.path(), None, kept_below))
                    }
                    _ => drop(found.stray.insert(entry.path())),
                }
            }
        }
        Ok(found)
    }

    fn index_of(&self, repository: &CheckedOut) -> PathBuf {
        self.dir.join(format!("index-{:.16}", Digest::of(repository.path.as_str()).to_string()))
    }

    /// Git must not look further up if a task has removed `.git`.
    fn git(&self, repository: &CheckedOut, subcommand: &'static str) -> Git {
        let root = repository.path.under(&checkout_of(&self.dir));
        let git = plain_git(&root, subcommand).env("GIT_INDEX_FILE", self.index_of(repository));
        // A split index would have a part in the git directory, which no task inherits.
        let git = git.setting("core.splitIndex", "false").setting("core.ignoreStat", "false");
        git.env("GIT_DIR", root.join(".git")).env("GIT_WORK_TREE", root)
    }
}

/// Removes the TypeScript compiler's notes of what it has written, at or below `path`. It believes
/// them although those files are gone, and would write only the ones whose source has changed.
fn remove_build_info(path: &Path, depth: usize) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        let is_build_info = path.to_string_lossy().ends_with(BUILD_INFO);
        return if is_build_info { fs::remove_file(path) } else { Ok(()) };
    }
    let holds_packages = path.ends_with("node_modules");
    for entry in fs::read_dir(path)?.take_while(|_| depth > 0) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder = entry.file_type()?.is_dir();
        let is_installed = holds_packages
            && (!name.starts_with('.') || [".pnpm", ".bun", ".store"].contains(&name.as_str()));
        if is_folder && !is_installed || name.ends_with(BUILD_INFO) {
            remove_build_info(&entry.path(), depth - 1)?;
        }
    }
    Ok(())
}

fn has_mode(found: &fs::Metadata, modes: &[u32]) -> bool {
    found.is_symlink() || modes.contains(&(platform::mode(found) & 0o777))
}

/// The rest of those `paths` that start with `name`.
fn below<'p>(paths: &[&'p Path], name: &OsStr) -> Vec<&'p Path> {
    paths.iter().filter_map(|path| path.strip_prefix(name).ok()).collect()
}

/// Removes `path` below `top`, unless a link leads there.
fn remove_inside(top: &Path, path: &RepoPath) -> io::Result<()> {
    let is_real = |folder: &Path| top.join(folder).symlink_metadata().is_ok_and(|it| it.is_dir());
    let is_inside = check_path(path.as_str()).is_ok()
        && Path::new(path.as_str()).ancestors().skip(1).all(is_real);
    if is_inside { remove_all(&path.under(top)) } else { Ok(()) }
}

/// Whether `path` is anything but folders.
fn has_files(path: &Path) -> bool {
    let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    !is_folder
        || fs::read_dir(path).map_or(true, |it| it.flatten().any(|inner| has_files(&inner.path())))
}
