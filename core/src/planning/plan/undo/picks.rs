//! A commit and its `git cherry-pick -x` copy are one change, which is released once.
//!
//! Dropping a change by mistake is worse than releasing it again. So the pair has to have the same
//! message, nothing may have reverted the released one, and it counts only where it changed files.

use std::collections::BTreeMap;
use std::sync::Arc;

use memchr::memmem::{self, Finder};

use crate::base::ObjectId;
use crate::model::history::{Commit, CommitIndex, History};
use crate::planning::plan::commits::Changes;
use crate::planning::plan::commits::paths::ChangedFiles;
use crate::planning::plan::releases::{Ancestry, Windows};

const TRAILER: &str = "(cherry picked from commit ";

/// Each pair is compared with every revert. Further pairs are simply released again.
const MAX_PICKS: usize = 1000;

/// A commit and its copy, in either order, of which some package has released only one.
pub(crate) struct Pick {
    pub(crate) released: CommitIndex,
    repeated: CommitIndex,
}

pub(crate) fn find(ancestry: &Ancestry, windows: &Windows) -> Vec<Pick> {
    let history = ancestry.history;
    let both_ways = copies(history).into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    let picks = both_ways.map(|(released, repeated)| Pick { released, repeated });
    let is_half_out =
        |it: &Pick| !windows.pending(it.repeated, windows.released(it.released)).is_empty();
    let picks: Vec<_> = picks.filter(is_half_out).take(MAX_PICKS).collect();
    if picks.is_empty() {
        return picks;
    }

    let word = Finder::new("evert");
    let reverts: Vec<_> =
        history.commits.iter().filter(|it| word.find(&it.message).is_some()).collect();
    let marks = picks.iter().enumerate().map(|(at, pick)| (pick.repeated, at));
    let reach = ancestry.spread(picks.len(), marks);
    // A commit can be picked onto its own descendant only after it has been undone.
    let stands = |(at, pick): &(usize, Pick)| {
        !reach.at(pick.released).contains(*at)
            && !reverts.iter().any(|revert| may_revert(revert, &history[pick.released]))
    };
    picks.into_iter().enumerate().filter(stands).map(|(_, pick)| pick).collect()
}

/// Each original with a copy that has kept its message.
fn copies(history: &History) -> Vec<(CommitIndex, CommitIndex)> {
    let all = || history.commits.iter().enumerate().map(|(at, it)| (CommitIndex(at), it));
    let trailer = Finder::new(TRAILER);
    let mut by_original: BTreeMap<ObjectId, Vec<CommitIndex>> = BTreeMap::new();
    for (copy, commit) in all() {
        let Some(start) = trailer.find_iter(&commit.message).last() else { continue };
        let hash = commit.message[start + TRAILER.len()..].split(|b| *b == b')').next();
        if let Some(id) = hash.and_then(|hash| str::from_utf8(hash).ok()?.parse().ok()) {
            by_original.entry(id).or_default().push(copy);
        }
    }
    let mut pairs = Vec::new();
    for (original, commit) in all() {
        let keeps_message = |copy: &&CommitIndex| {
            let rest = history[**copy].message.strip_prefix(commit.message.trim_ascii_end());
            rest.is_some_and(|rest| rest.trim_ascii_start().starts_with(TRAILER.as_bytes()))
        };
        let copies = by_original.get(&commit.id).into_iter().flatten().filter(keeps_message);
        pairs.extend(copies.map(|copy| (original, *copy)));
    }
    pairs
}

/// Whether `revert` has the hash of `target`, or quotes its title.
fn may_revert(revert: &Commit, target: &Commit) -> bool {
    let title = target.message.split(|b| *b == b'\n').next().unwrap_or_default();
    memmem::find(&revert.message, &target.id.short().as_bytes()[..7]).is_some()
        || memmem::find(&revert.message, title).is_some_and(|start| start > 0)
}

/// Takes out of each repeated change the packages that have released it already.
pub(crate) fn apply(
    picks: &[Pick],
    changes: &mut Changes,
    files: &ChangedFiles,
    windows: &Windows,
) {
    for &Pick { released, repeated } in picks {
        let out = files.touched_by(released) & windows.released(released);
        let out = windows.pending(repeated, &out);
        for at in changes.units_of(repeated).into_iter().flat_map(|it| it.changes) {
            changes[at].scope = Arc::new(&*changes[at].scope - &out);
        }
    }
}
