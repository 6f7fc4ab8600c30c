//! Answers "is this commit an ancestor of that one?" for many commits in one pass.
//!
//! The commits in question (those with a tag, a cancel or a correction) get numbered marks. The marks
//! flow from children to parents, so each commit ends up with the marks of all that descend from it.
//! Between two marked commits nothing changes, and the whole stretch shares one set.

use std::collections::BTreeMap;

use super::set::{Numbered, Set};
use crate::model::history::{CommitIndex, History};

pub(super) struct Ancestry<'a> {
    pub(super) history: &'a History,
    /// The commits of other repositories that count among the parents of a commit.
    pub(super) pinned: BTreeMap<CommitIndex, Vec<CommitIndex>>,
    /// `git log` goes by date, and a wrong clock puts a parent before its child. This order cannot.
    children_first: Vec<CommitIndex>,
}

/// For each commit, the marks on it and on its descendants.
#[derive(Clone)]
pub(super) struct Reach<T> {
    /// The first one is empty.
    pub(super) sets: Vec<Set<T>>,
    pub(super) set_of_commit: Vec<usize>,
}

impl<'a> Ancestry<'a> {
    pub(super) fn new(
        history: &'a History,
        pinned: BTreeMap<CommitIndex, Vec<CommitIndex>>,
    ) -> Self {
        let mut ancestry = Self { history, pinned, children_first: Vec::new() };
        let all = (0..history.commits.len()).map(CommitIndex);
        let mut children = vec![0_usize; all.len()];
        for parent in all.clone().flat_map(|commit| ancestry.parents(commit)) {
            children[parent.0] += 1;
        }
        let mut ready: Vec<_> = all.filter(|commit| children[commit.0] == 0).collect();
        let mut children_first = Vec::with_capacity(children.len());
        while let Some(commit) = ready.pop() {
            children_first.push(commit);
            for &parent in ancestry.parents(commit) {
                children[parent.0] -= 1;
                if children[parent.0] == 0 {
                    ready.push(parent);
                }
            }
        }
        ancestry.children_first = children_first;
        ancestry
    }

    fn parents(&self, commit: CommitIndex) -> impl Iterator<Item = &CommitIndex> {
        self.history[commit].parents.iter().chain(self.pinned.get(&commit).into_iter().flatten())
    }

    /// Hands each mark, one of `count`, down from its commit to all the ancestors.
    pub(super) fn spread<T: Numbered>(
        &self,
        count: usize,
        marks: impl IntoIterator<Item = (CommitIndex, T)>,
    ) -> Reach<T> {
        let mut reach = Reach {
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
            for parent in self.parents(child) {
                let sets = &reach.set_of_commit;
                reach.set_of_commit[parent.0] = reach.union(sets[parent.0], sets[child.0]);
            }
        }
        reach
    }
}

impl<T: Numbered> Reach<T> {
    /// The marks whose commit is `commit` or descends from it.
    pub(super) fn at(&self, commit: CommitIndex) -> &Set<T> {
        &self.sets[self.set_of_commit[commit.0]]
    }

    /// The commits in bunches that have the same marks.
    pub(super) fn stretches(&self) -> Vec<(&Set<T>, Vec<CommitIndex>)> {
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
