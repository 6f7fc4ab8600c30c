//! Reading trees and blobs in a clone that may lack some of them.

use std::rc::Rc;

use dispat_core::base::RepoPath;
use dispat_core::model::history::CommitIndex;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::Kind;

use super::tree::{self, Difference};
use crate::git::local::{LocalError, LocalRepo, Objects, damaged};
use crate::platform::processors;
use crate::threads::joined;

/// Each thread has a cache of its own, so this bounds the memory.
const MAX_THREADS: usize = 4;
/// With less work than this, a thread spends more on filling its cache than it saves.
const MIN_JOBS_PER_THREAD: usize = 200;
/// Git refuses deeper trees too. Only replace refs can make one hold itself.
const MAX_DEPTH: usize = 2048;

/// The tree of each commit of one repository, by the commit's position in the whole history.
pub(super) struct TopTrees {
    /// Where the repository's `HEAD` stands.
    pub(super) head: usize,
    pub(super) trees: Vec<ObjectId>,
}

impl TopTrees {
    pub(super) fn head(&self) -> ObjectId {
        self.trees[0]
    }

    pub(super) fn of(&self, commit: CommitIndex) -> ObjectId {
        self.trees[commit.0 - self.head]
    }
}

/// An object before and after a commit. A side is absent where the file or folder is.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) old: Option<ObjectId>,
    pub(super) new: Option<ObjectId>,
}

/// A file, a link or a submodule that differs between two trees.
pub(super) struct File {
    pub(super) path: String,
    pub(super) step: Step,
    pub(super) is_submodule: bool,
}

/// What a tree has at a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Found {
    Nothing,
    /// A file, a link or a submodule.
    File(ObjectId),
    Folder(ObjectId),
    /// A tree on the way is missing.
    Unknown,
}

/// Reads on one thread. An object that is missing is noted, so that all can be fetched at once.
pub(super) struct Reader<'a> {
    store: &'a LocalRepo,
    objects: Objects<'a>,
    /// While this is not empty, every answer may be incomplete.
    pub(super) missing: Vec<ObjectId>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(store: &'a LocalRepo) -> Self {
        Self { store, objects: store.objects(), missing: Vec::new() }
    }

    /// Does `work` for each of `jobs`, on several threads.
    ///
    /// Each thread takes one stretch of them, since neighbours share their trees and their deltas.
    pub(super) fn in_parallel<J: Sync, T: Send>(
        &mut self,
        jobs: &[J],
        work: impl Fn(&mut Reader, &J) -> Result<T, LocalError> + Sync,
    ) -> Result<Vec<T>, LocalError> {
        let threads = processors().min(MAX_THREADS);
        let stretches = jobs.chunks(jobs.len().div_ceil(threads).max(MIN_JOBS_PER_THREAD));
        let store = self.store;
        let do_stretch = &|jobs: &[J]| {
            let mut reader = Reader::new(store);
            let done: Result<Vec<T>, _> = jobs.iter().map(|job| work(&mut reader, job)).collect();
            done.map(|done| (done, reader.missing))
        };
        std::thread::scope(|scope| {
            let running: Vec<_> =
                stretches.map(|jobs| scope.spawn(move || do_stretch(jobs))).collect();
            let mut all = Vec::new();
            for thread in running {
                let (done, missing) = joined(thread)?;
                all.extend(done);
                self.missing.extend(missing);
            }
            Ok(all)
        })
    }

    /// Compares two trees. `enter` sees each folder that differs and says whether to look inside, and
    /// `file` sees each file that differs there.
    pub(super) fn compare(
        &mut self,
        top: Step,
        mut enter: impl FnMut(&str, Step) -> bool,
        mut file: impl FnMut(File),
    ) -> Result<(), LocalError> {
        let mut folders = vec![(String::new(), top, 0)];
        while let Some((folder, step, depth)) = folders.pop() {
            let Some(id) = step.new.or(step.old).filter(|_| step.old != step.new) else { continue };
            if !enter(&folder, step) {
                continue;
            }
            if depth > MAX_DEPTH {
                return Err(damaged(id, format_args!("it lies over {MAX_DEPTH} folders deep")));
            }
            let (Some(old), Some(new)) = (self.tree(step.old)?, self.tree(step.new)?) else {
                continue;
            };
            let found = tree::differences(&old, &new, id.kind())
                .ok_or_else(|| damaged(id, "this tree or the one before it is malformed"))?;
            for Difference { name, is_folder, is_submodule, old, new } in found {
                let step = Step { old: old.map(Into::into), new: new.map(Into::into) };
                if is_folder {
                    folders.push((child(&folder, name), step, depth + 1));
                } else {
                    file(File { path: child(&folder, name), step, is_submodule });
                }
            }
        }
        Ok(())
    }

    /// Every file that differs between two trees.
    pub(super) fn files(&mut self, top: Step) -> Result<Vec<File>, LocalError> {
        let mut files = Vec::new();
        self.compare(top, |_, _| true, |file| files.push(file))?;
        Ok(files)
    }

    /// What the tree `top` has at `path`.
    pub(super) fn find(&mut self, top: ObjectId, path: &RepoPath) -> Result<Found, LocalError> {
        let mut found = Found::Folder(top);
        for name in path.as_str().split('/').filter(|name| !name.is_empty()) {
            let Found::Folder(id) = found else { return Ok(Found::Nothing) };
            let Some(tree) = self.tree(Some(id))? else { return Ok(Found::Unknown) };
            found = match tree::find(&tree, name.as_bytes(), id.kind()) {
                Some(entry) if entry.is_folder() => Found::Folder(entry.id.into()),
                Some(entry) => Found::File(entry.id.into()),
                None => Found::Nothing,
            };
        }
        Ok(found)
    }

    /// The content of a file, unless it is missing.
    pub(super) fn blob(&mut self, id: ObjectId) -> Result<Option<Rc<Vec<u8>>>, LocalError> {
        self.read(id, Kind::Blob)
    }

    /// The entries of a tree, unless it is missing. An absent side has none.
    fn tree(&mut self, id: Option<ObjectId>) -> Result<Option<Rc<Vec<u8>>>, LocalError> {
        // Git knows the empty tree without storing it.
        let Some(id) = id.filter(|id| !id.is_empty_tree()) else { return Ok(Some(Rc::default())) };
        self.read(id, Kind::Tree)
    }

    fn read(&mut self, id: ObjectId, kind: Kind) -> Result<Option<Rc<Vec<u8>>>, LocalError> {
        match self.objects.read(id)? {
            Some(object) if object.kind == kind => Ok(Some(object.data)),
            Some(other) => Err(damaged(id, format_args!("it is a {}, not a {kind}", other.kind))),
            None => {
                self.missing.push(id);
                Ok(None)
            }
        }
    }
}

fn child(folder: &str, name: &[u8]) -> String {
    let name = name.to_str_lossy();
    if folder.is_empty() { name.into_owned() } else { [folder, "/", &name].concat() }
}
