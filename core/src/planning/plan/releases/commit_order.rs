//! The order in which the commits reached the branch, which their dates do not give.

use std::ops::Range;

use crate::model::history::{CommitIndex, History};

/// The commits in the order they landed: parents first, and each branch just before its merge.
pub(crate) struct CommitOrder {
    landed: Vec<CommitIndex>,
    /// For each commit, where the commits that it brought stand in `landed`. It follows them itself.
    brought: Vec<Range<usize>>,
}

impl CommitOrder {
    pub(crate) fn new(history: &History) -> Self {
        let count = history.commits.len();
        let mut order = Self { landed: Vec::with_capacity(count), brought: vec![0..0; count] };
        let mut is_seen = vec![false; count];
        // The head of each repository stands before its other commits.
        for head in 0..count {
            if std::mem::replace(&mut is_seen[head], true) {
                continue;
            }
            let mut path = vec![(CommitIndex(head), 0)];
            while let Some((commit, parents_done)) = path.pop() {
                if parents_done <= 1 {
                    order.brought[commit.0].start = order.landed.len();
                }
                if let Some(&parent) = history[commit].parents.get(parents_done) {
                    path.push((commit, parents_done + 1));
                    if !std::mem::replace(&mut is_seen[parent.0], true) {
                        path.push((parent, 0));
                    }
                } else {
                    order.brought[commit.0].end = order.landed.len();
                    order.landed.push(commit);
                }
            }
        }
        order
    }

    /// How many commits landed before `commit`.
    pub(crate) fn position(&self, commit: CommitIndex) -> usize {
        self.brought[commit.0].end
    }

    /// The positions of the commits that came into the history through `merge`.
    pub(crate) fn positions_brought_by(&self, merge: CommitIndex) -> &Range<usize> {
        &self.brought[merge.0]
    }

    /// The commits that came into the history through `merge`, oldest first.
    pub(crate) fn brought_by(&self, merge: CommitIndex) -> &[CommitIndex] {
        &self.landed[self.brought[merge.0].clone()]
    }
}
