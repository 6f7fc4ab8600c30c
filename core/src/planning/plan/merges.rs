//! What the title of a merge adds to the commits that it brings.
//!
//! Against its first parent, a merge changes all that the other side has changed. That is the work of
//! the branch when a pull request lands, but old work when the main line is merged into a branch.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::changes::{Change, Changes};
use super::messages::Messages;
use super::reverts::Reverts;
use super::set::PackageSet;
use super::windows::Windows;
use crate::formats::commit::{Message, split_request_number};
use crate::model::history::{CommitIndex, History};

/// How many commits of a merged branch are asked for their files. Longer ones are rare, and their
/// merge simply keeps all its packages.
const MOST_WITNESSES: usize = 1000;

/// How many commits of a branch with the same description a title is compared with.
const MOST_TWINS: usize = 64;

/// How a title says that it only brings one line of development up to date with another.
const BACK_MERGE_WORDS: [&str; 12] = [
    "merge",
    "merged",
    "merging",
    "backmerge",
    "sync",
    "synced",
    "main",
    "master",
    "trunk",
    "develop",
    "upstream",
    "hotfix",
];

/// The commits in the order they landed: parents first, and each branch just before its merge.
pub(super) struct Merges {
    landed: Vec<CommitIndex>,
    /// For each commit, where the commits that it brought stand in `landed`. It follows them itself.
    brought: Vec<Range<usize>>,
}

impl Merges {
    pub(super) fn new(history: &History) -> Self {
        let count = history.commits.len();
        let mut merges = Self { landed: Vec::with_capacity(count), brought: vec![0..0; count] };
        let mut is_seen = vec![false; count];
        // The head of each repository stands before its other commits.
        for head in 0..count {
            if std::mem::replace(&mut is_seen[head], true) {
                continue;
            }
            let mut path = vec![(CommitIndex(head), 0)];
            while let Some((commit, parents_done)) = path.pop() {
                if parents_done <= 1 {
                    merges.brought[commit.0].start = merges.landed.len();
                }
                if let Some(&parent) = history[commit].parents.get(parents_done) {
                    path.push((commit, parents_done + 1));
                    if !std::mem::replace(&mut is_seen[parent.0], true) {
                        path.push((parent, 0));
                    }
                } else {
                    merges.brought[commit.0].end = merges.landed.len();
                    merges.landed.push(commit);
                }
            }
        }
        merges
    }

    /// How many commits landed before `commit`.
    pub(super) fn position(&self, commit: CommitIndex) -> usize {
        self.brought[commit.0].end
    }

    /// The commits that came into the history through `merge`, oldest first.
    pub(super) fn brought_by(&self, merge: CommitIndex) -> &[CommitIndex] {
        &self.landed[self.brought[merge.0].clone()]
    }
}

fn is_back_merge(message: &Message) -> bool {
    let is_telling = |word: &str| BACK_MERGE_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
    let mut titles = message.valid_units().map(|(_, unit)| &unit.description);
    titles.any(|title| title.split(|c: char| !c.is_alphabetic()).any(is_telling))
}

/// The packages that were released on the side that a back-merge brings, and the commits of that side.
///
/// Under any other title, the author may mean a change that was made in the merge itself.
fn released_on_side<'m>(
    commit: CommitIndex,
    message: &Message,
    messages: &'m Messages,
    windows: &Windows,
) -> Option<(PackageSet, &'m [CommitIndex])> {
    if messages.history[commit].parents.len() < 2 || !is_back_merge(message) {
        return None;
    }
    let side = messages.merges().brought_by(commit);
    let released = windows.released(*side.first()?) - windows.released(commit);
    (!released.is_empty() && side.len() <= MOST_WITNESSES).then_some((released, side))
}

/// The commits whose files [`own_packages`] needs besides those of `commit`.
pub(super) fn witnesses(
    commit: CommitIndex,
    message: &Message,
    messages: &Messages,
    windows: &Windows,
) -> Vec<CommitIndex> {
    let Some((released, side)) = released_on_side(commit, message, messages, windows) else {
        return Vec::new();
    };
    side.iter().copied().filter(|it| !released.is_subset(windows.released(*it))).collect()
}

/// The packages whose files `commit` changes, less those of which a merge brings only released work.
pub(super) fn own_packages(
    commit: CommitIndex,
    message: &Message,
    messages: &Messages,
    windows: &Windows,
    touched_by: impl Fn(CommitIndex) -> PackageSet,
) -> PackageSet {
    let touched = touched_by(commit);
    if touched.is_empty() {
        return touched;
    }
    let Some((mut stale, side)) = released_on_side(commit, message, messages, windows) else {
        return touched;
    };
    for &witness in side.iter().filter(|it| messages.history[**it].parents.len() < 2) {
        stale = stale - &(touched_by(witness) - windows.released(witness));
    }
    touched - &stale
}

/// Makes one entry of a merge's title and the commit of its branch that has the same description.
///
/// A commit that was reverted within the branch cannot stand for the title, which came after that.
pub(super) fn list_once(changes: &mut Changes, messages: &Messages, reverts: &Reverts) {
    let is_change = |change: &Change| !change.unit.kind.is_control() && !change.unit.is_idle();
    let is_title = |change: &Change| messages.history[change.commit].parents.len() > 1;
    let words = |change: &Change| split_request_number(&change.unit.description).0.to_lowercase();
    if !changes.iter().any(|change| is_change(change) && is_title(change)) {
        return;
    }
    let merges = messages.merges();
    let mut alike: BTreeMap<String, Vec<(usize, usize)>> = BTreeMap::new();
    for (at, change) in changes.iter().enumerate().filter(|(_, change)| is_change(change)) {
        alike.entry(words(change)).or_default().push((merges.position(change.commit), at));
    }
    for mut alike in alike.into_values() {
        alike.sort_unstable();
        for (place, &(_, title)) in alike.iter().enumerate() {
            let side = &merges.brought[changes[title].commit.0];
            if side.is_empty() {
                continue;
            }
            let reverted = OnceCell::new();
            let earlier = alike[..place].iter().rev().skip_while(|(at, _)| *at == side.end);
            for &(_, twin) in earlier.take_while(|(at, _)| side.contains(at)).take(MOST_TWINS) {
                let reverted = reverted.get_or_init(|| reverts.reverted_within(side, merges));
                if !reverted.contains(&changes[twin].commit) {
                    join(changes, title, twin);
                }
            }
        }
    }
}

/// A title that adds nothing gives way altogether, so that correcting the commit is enough.
fn join(changes: &mut Changes, title: usize, twin: usize) {
    let (said, repeated) = (changes[twin].unit, changes[title].unit);
    let shared = &*changes[title].scope & &changes[twin].scope;
    if repeated.bump <= said.bump && !repeated.has_directives {
        changes[title].scope = Arc::new(&*changes[title].scope - &shared);
    } else {
        let hidden = &mut changes[if repeated.bump < said.bump { title } else { twin }].suppressed;
        *hidden = Some(hidden.take().map_or_else(|| shared.clone(), |hidden| hidden | &shared));
    }
}
