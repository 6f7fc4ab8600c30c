//! Keeps a merge from releasing again what was released on the side that it brings.
//!
//! Against its first parent, a merge changes all that the other side has changed. That is the work of
//! the branch when a pull request lands, but old work when the main line is merged into a branch.

use super::messages::Messages;
use crate::formats::commit::Message;
use crate::model::history::CommitIndex;
use crate::planning::plan::PackageSet;
use crate::planning::plan::releases::Windows;

/// How many commits of a merged branch are asked for their files. Longer ones are rare, and their
/// merge simply keeps all its packages.
const MAX_COMPARED: usize = 1000;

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
    let side = messages.commit_order().brought_by(commit);
    let released = windows.released(*side.first()?) - windows.released(commit);
    (!released.is_empty() && side.len() <= MAX_COMPARED).then_some((released, side))
}

/// The commits whose files [`own_packages`] needs besides those of `commit`.
pub(crate) fn commits_to_compare(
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
pub(crate) fn own_packages(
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
    for &brought in side.iter().filter(|it| messages.history[**it].parents.len() < 2) {
        stale = stale - &(touched_by(brought) - windows.released(brought));
    }
    touched - &stale
}
