//! A merge whose title repeats a commit of its branch is one change, which the notes list once.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::reverts::Reverts;
use crate::formats::commit::split_request_number;
use crate::planning::plan::commits::{Change, Changes, Messages};

/// How many commits of a branch with the same description a title is compared with.
const MAX_DUPLICATES: usize = 64;

/// Makes one entry of a merge's title and the commit of its branch that has the same description.
///
/// A commit that was reverted within the branch cannot stand for the title, which came after that.
pub(crate) fn list_once(changes: &mut Changes, messages: &Messages, reverts: &Reverts) {
    let is_change = |change: &Change| !change.unit.kind.is_control() && !change.unit.is_idle();
    let is_title = |change: &Change| messages.history[change.commit].parents.len() > 1;
    let words = |change: &Change| split_request_number(&change.unit.description).0.to_lowercase();
    if !changes.iter().any(|change| is_change(change) && is_title(change)) {
        return;
    }
    let order = messages.commit_order();
    let mut alike: BTreeMap<String, Vec<(usize, usize)>> = BTreeMap::new();
    for (at, change) in changes.iter().enumerate().filter(|(_, change)| is_change(change)) {
        alike.entry(words(change)).or_default().push((order.position(change.commit), at));
    }
    for mut alike in alike.into_values() {
        alike.sort_unstable();
        for (place, &(_, title)) in alike.iter().enumerate() {
            let side = order.positions_brought_by(changes[title].commit);
            if side.is_empty() {
                continue;
            }
            let reverted = OnceCell::new();
            let earlier = alike[..place].iter().rev().skip_while(|(at, _)| *at == side.end);
            let on_side = earlier.take_while(|(at, _)| side.contains(at));
            for &(_, duplicate) in on_side.take(MAX_DUPLICATES) {
                let reverted = reverted.get_or_init(|| reverts.reverted_within(side, order));
                if !reverted.contains(&changes[duplicate].commit) {
                    join(changes, title, duplicate);
                }
            }
        }
    }
}

/// A title that adds nothing gives way altogether, so that correcting the commit is enough.
fn join(changes: &mut Changes, title: usize, duplicate: usize) {
    let (said, repeated) = (changes[duplicate].unit, changes[title].unit);
    let shared = &*changes[title].scope & &changes[duplicate].scope;
    if repeated.bump <= said.bump && !repeated.has_directives {
        changes[title].scope = Arc::new(&*changes[title].scope - &shared);
    } else {
        let hidden =
            &mut changes[if repeated.bump < said.bump { title } else { duplicate }].suppressed;
        *hidden = Some(hidden.take().map_or_else(|| shared.clone(), |hidden| hidden | &shared));
    }
}
