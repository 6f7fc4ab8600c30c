//! Finds the commits that `Edits`, `Deletes` and reverts name by hash.

use std::collections::BTreeMap;

use crate::model::history::{CommitIndex, History};
use crate::planning::plan::commits::Changes;
use crate::planning::plan::releases::{Ancestry, Reachability};

pub(crate) struct References<'a> {
    history: &'a History,
    by_hash: Vec<CommitIndex>,
    /// The mark of each commit that has such a footer.
    marks: BTreeMap<CommitIndex, usize>,
    reach: Reachability<usize>,
}

impl<'a> References<'a> {
    /// `None` if no unit has such a footer.
    pub(crate) fn new(ancestry: &Ancestry<'a>, changes: &Changes) -> Option<Self> {
        let mut marks = BTreeMap::new();
        for change in changes.iter() {
            if !change.unit.corrections.is_empty() || change.unit.is_revert() {
                let next = marks.len();
                marks.entry(change.commit).or_insert(next);
            }
        }
        if marks.is_empty() {
            return None;
        }
        let history = ancestry.history;
        let mut by_hash: Vec<CommitIndex> = (0..history.commits.len()).map(CommitIndex).collect();
        by_hash.sort_unstable_by_key(|commit| &history[*commit].id);
        let reach = ancestry.spread(marks.len(), marks.iter().map(|(at, mark)| (*at, *mark)));
        Some(Self { history, by_hash, marks, reach })
    }

    /// The one commit whose hash starts with `sha`, if it is a proper ancestor of `referrer`.
    pub(crate) fn find(&self, sha: &str, referrer: CommitIndex) -> Option<CommitIndex> {
        let hex = |commit: &CommitIndex| self.history[*commit].id.to_string();
        let from = self.by_hash.partition_point(|commit| hex(commit).as_str() < sha);
        let mut named =
            self.by_hash[from..].iter().take_while(|commit| hex(commit).starts_with(sha));
        let commit = *named.next()?;
        (named.next().is_none() && self.precedes(commit, referrer)).then_some(commit)
    }

    /// Whether `commit` is a proper ancestor of `referrer`.
    pub(crate) fn precedes(&self, commit: CommitIndex, referrer: CommitIndex) -> bool {
        commit != referrer && self.reach.at(commit).contains(self.marks[&referrer])
    }
}
