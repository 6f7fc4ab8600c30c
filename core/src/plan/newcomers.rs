//! Keeps the commits from before a package's folder away from it.
//!
//! A package without a release has the whole history in its window. An old `feat(*)!` or an old
//! prerelease train was not written with it in mind, so it reaches the package only if it names it.
//! Wildcards are narrowed here, and `propagation` leaves the package out of its targets.

use std::sync::Arc;

use super::changes::Changes;
use super::messages::Messages;
use super::windows::Windows;
use crate::commit::{Kind, Unit};
use crate::workspace::Depth;

/// Whether any of `messages` could reach a package without naming it or changing its files.
pub(super) fn may_be_reached(messages: &Messages) -> bool {
    let propagates = |unit: &Unit| unit.bump_depth.max(unit.channel_depth) != Depth::Edges(0);
    let mut units = messages.parsed.iter().flat_map(|(_, message)| message.valid_units());
    units.any(|(_, unit)| has_wildcard(unit) || propagates(unit))
}

/// Takes out of each wildcard the packages that came after its commit.
pub(super) fn narrow_wildcards(changes: &mut Changes, windows: &Windows) {
    for at in 0..changes.iter().len() {
        let change = &mut changes[at];
        let later = windows.not_yet_there(change.commit);
        // A cancel gives a package nothing. It still drops the commits before it that name the package.
        if !change.scope.overlaps(later)
            || !has_wildcard(change.unit)
            || change.unit.kind == Kind::Cancel
        {
            continue;
        }
        change.scope = Arc::new(&*change.scope - &(later - &change.outright));
    }
}

fn has_wildcard(unit: &Unit) -> bool {
    let mut terms = unit.scope.iter().flat_map(|scope| scope.terms());
    terms.any(|term| !term.is_exclude && term.name.contains('*'))
}
