//! The paths that commits change, compared on several threads.

use std::rc::Rc;

use dispat_core::history::ChangedPaths;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::Kind;

use super::outline::{Look, Outline};
use super::tree::{Difference, differences};
use crate::git::local::{LocalError, Objects, Store, damaged, joined};

/// Each thread has a cache of its own, so this bounds the memory.
const MAX_THREADS: usize = 4;
/// With less work than this, a thread spends more on filling its cache than it saves.
const MIN_STEPS_PER_THREAD: usize = 200;
/// Git refuses deeper trees too. Only replace refs can make one hold itself.
const MAX_DEPTH: usize = 2048;

/// A tree before and after a commit. A side is absent where the folder is.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) old: Option<ObjectId>,
    pub(super) new: Option<ObjectId>,
}

/// What a row of steps changes.
#[derive(Default)]
pub(super) struct Changes {
    /// The paths of each step. They are complete only if no tree is missing.
    pub(super) paths: Vec<ChangedPaths>,
    /// The trees that were needed and that the repository does not have.
    pub(super) missing: Vec<ObjectId>,
}

/// Compares the two sides of each of `steps`.
///
/// Each thread takes one stretch of them, since neighbours share their trees and their deltas.
pub(super) fn compare(
    store: &Store,
    outline: &Outline,
    steps: &[Step],
) -> Result<Changes, LocalError> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let stretches = steps.chunks(steps.len().div_ceil(threads).max(MIN_STEPS_PER_THREAD));
    let compare_stretch = |steps: &[Step]| {
        let mut reader = Reader { objects: store.objects(), outline, missing: Vec::new() };
        let paths = steps.iter().map(|step| reader.paths(*step)).collect::<Result<_, _>>()?;
        Ok::<_, LocalError>(Changes { paths, missing: reader.missing })
    };
    std::thread::scope(|scope| {
        let running: Vec<_> =
            stretches.map(|steps| scope.spawn(move || compare_stretch(steps))).collect();
        let mut all = Changes::default();
        for thread in running {
            let stretch = joined(thread)?;
            all.paths.extend(stretch.paths);
            all.missing.extend(stretch.missing);
        }
        all.missing.sort_unstable();
        all.missing.dedup();
        Ok(all)
    })
}

struct Reader<'a> {
    objects: Objects<'a>,
    outline: &'a Outline,
    missing: Vec<ObjectId>,
}

impl Reader<'_> {
    fn paths(&mut self, top: Step) -> Result<ChangedPaths, LocalError> {
        let mut paths = Vec::new();
        let mut folders = vec![(String::new(), top, 0)];
        while let Some((folder, step, depth)) = folders.pop() {
            let Some(id) = step.new.or(step.old).filter(|_| step.old != step.new) else { continue };
            match self.outline.look(&folder) {
                Look::Away => continue,
                Look::AtFolder => {
                    paths.extend(self.outline.in_workspace(&folder));
                    continue;
                }
                Look::Inside if depth > MAX_DEPTH => {
                    return Err(damaged(id, format_args!("it lies over {MAX_DEPTH} folders deep")));
                }
                Look::Inside => {}
            }
            let (Some(old), Some(new)) = (self.tree(step.old)?, self.tree(step.new)?) else {
                continue;
            };
            let found = differences(&old, &new, id.kind())
                .ok_or_else(|| damaged(id, "this tree or the one before it is malformed"))?;
            for difference in found {
                match difference {
                    Difference::File(name) => {
                        paths.extend(self.outline.in_workspace(&child(&folder, name)));
                    }
                    Difference::Folder { name, old, new } => {
                        let step = Step { old: old.map(Into::into), new: new.map(Into::into) };
                        folders.push((child(&folder, name), step, depth + 1));
                    }
                }
            }
        }
        Ok(paths)
    }

    /// The entries of a tree, none for an absent side. A tree that is missing is noted instead.
    fn tree(&mut self, id: Option<ObjectId>) -> Result<Option<Rc<Vec<u8>>>, LocalError> {
        // Git knows the empty tree without storing it.
        let Some(id) = id.filter(|id| !id.is_empty_tree()) else { return Ok(Some(Rc::default())) };
        match self.objects.read(id)? {
            Some(object) if object.kind == Kind::Tree => Ok(Some(object.data)),
            Some(other) => Err(damaged(id, format_args!("it is a {}, not a tree", other.kind))),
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
