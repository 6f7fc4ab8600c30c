//! Answers "is this commit an ancestor of that one?" for many commits in one pass.
//!
//! The commits in question (those with a tag, a cancel or a correction) get numbered marks. The marks
//! flow from children to parents, so each commit ends up with the marks of all that descend from it.
//! Between two marked commits nothing changes, and the whole stretch shares one set.

use std::collections::BTreeMap;

use crate::model::history::{CommitIndex, History};
use crate::planning::commit_graph::children_first;
use crate::planning::plan::{Numbered, Set};

pub(crate) struct Ancestry<'a> {
    pub(crate) history: &'a History,
    /// The commits of other repositories that count among the parents of a commit.
    pub(crate) pinned: BTreeMap<CommitIndex, Vec<CommitIndex>>,
    children_first: Vec<usize>,
}

/// For each commit, the marks on it and on its descendants.
#[derive(Clone)]
pub(crate) struct Reachability<T> {
    /// The first one is empty.
    pub(crate) sets: Vec<Set<T>>,
    pub(crate) set_of_commit: Vec<usize>,
}

impl<'a> Ancestry<'a> {
    pub(crate) fn new(
        history: &'a History,
        pinned: BTreeMap<CommitIndex, Vec<CommitIndex>>,
    ) -> Self {
        let mut ancestry = Self { history, pinned, children_first: Vec::new() };
        let parents = |at| ancestry.parents(CommitIndex(at)).map(|parent| parent.0);
        ancestry.children_first = children_first(history.commits.len(), parents);
        ancestry
    }

    fn parents(&self, commit: CommitIndex) -> impl Iterator<Item = &CommitIndex> {
        self.history[commit].parents.iter().chain(self.pinned.get(&commit).into_iter().flatten())
    }

    /// Hands each mark, one of `count`, down from its commit to all the ancestors.
    pub(crate) fn spread<T: Numbered>(
        &self,
        count: usize,
        marks: impl IntoIterator<Item = (CommitIndex, T)>,
    ) -> Reachability<T> {
        let mut reach = Reachability {
            sets: vec![Set::empty(count)],
            set_of_commit: vec![0; self.history.commits.len()],
        };
        for (commit, mark) in marks {
            let set = &mut reach.set_of_commit[commit.0];
            if *set == 0 {
                *set = reach.sets.len();
                reach.sets.push(Set::empty(count));
            }
            reach.sets[*set].insert(mark);
        }
        if reach.sets.len() == 1 {
            return reach;
        }
        for &child in &self.children_first {
            for parent in self.parents(CommitIndex(child)) {
                let sets = &reach.set_of_commit;
                reach.set_of_commit[parent.0] = reach.union(sets[parent.0], sets[child]);
            }
        }
        reach
    }
}

impl<T: Numbered> Reachability<T> {
    /// The marks whose commit is `commit` or descends from it.
    pub(crate) fn at(&self, commit: CommitIndex) -> &Set<T> {
        &self.sets[self.set_of_commit[commit.0]]
    }

    /// The commits in bunches that have the same marks.
    pub(crate) fn stretches(&self) -> Vec<(&Set<T>, Vec<CommitIndex>)> {
        let mut stretches: Vec<_> = self.sets.iter().map(|set| (set, Vec::new())).collect();
        for (commit, set) in self.set_of_commit.iter().enumerate() {
            stretches[*set].1.push(CommitIndex(commit));
        }
        stretches.retain(|(_, commits)| !commits.is_empty());
        stretches
    }

    fn union(&mut self, a: usize, b: usize) -> usize {
        if a == b || a == 0 || self.sets[a].is_subset(&self.sets[b]) {
            return b;
        }
        if self.sets[b].is_subset(&self.sets[a]) {
            return a;
        }
        self.sets.push(&self.sets[a] | &self.sets[b]);
        self.sets.len() - 1
    }
}
