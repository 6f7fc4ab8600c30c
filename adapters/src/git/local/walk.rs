//! Commits in the order of `git log`.
//!
//! Git keeps a queue of the commits it has met. It takes the one with the latest committer date, of
//! equal dates the one it met first, and adds those of its parents that it has not met. So a wrong
//! clock can put a parent before one of its children, but never before all of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gix::ObjectId;
use gix::hashtable::HashSet;

use super::LocalError;
use super::object::Commit;
use super::repo::{LocalRepo, Objects};

/// A walk from one commit through all its ancestors.
pub(crate) struct Walk<'a> {
    objects: Objects<'a>,
    met: HashSet<ObjectId>,
    queue: BTreeMap<(Reverse<i64>, usize), Commit>,
}

impl<'a> Walk<'a> {
    /// Starts at `tip`. Without one, the walk is empty.
    pub(crate) fn new(store: &'a LocalRepo, tip: Option<ObjectId>) -> Result<Self, LocalError> {
        let mut walk =
            Self { objects: store.objects(), met: HashSet::default(), queue: BTreeMap::new() };
        if let Some(tip) = tip {
            walk.meet(tip)?;
        }
        Ok(walk)
    }

    /// Starts at `tip`, which the repository need not have. It must have the parents.
    pub(crate) fn from_unstored(store: &'a LocalRepo, tip: Commit) -> Self {
        let queue = BTreeMap::from([((Reverse(tip.time), 0), tip)]);
        Self { objects: store.objects(), met: HashSet::default(), queue }
    }

    pub(crate) fn next_commit(&mut self) -> Result<Option<Commit>, LocalError> {
        let Some((_, commit)) = self.queue.pop_first() else { return Ok(None) };
        for parent in &commit.parents {
            self.meet(*parent)?;
        }
        Ok(Some(commit))
    }

    fn meet(&mut self, id: ObjectId) -> Result<(), LocalError> {
        if self.met.insert(id) {
            let commit = self.objects.commit(id)?;
            self.queue.insert((Reverse(commit.time), self.met.len()), commit);
        }
        Ok(())
    }
}
