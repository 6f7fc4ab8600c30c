//! From a commit of the history to its top tree.

use dispat_core::model::history::CommitIndex;
use gix::ObjectId;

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
