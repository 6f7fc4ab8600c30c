//! Stage 5: puts into words what the passes decided for a package: its state, its reason and its notes.

pub(super) mod notes;
pub(super) mod shared_entries;
pub(super) mod shared_tags;
pub(super) mod updates;

use self::notes::NoteMaker;
use super::releases::tags::{LastRelease, Releases};
use super::{
    Diagnostics, OwnChange, PackageDraft, Planned, ProviderUpdate, Reason, State, comma_list,
};
use crate::base::{Bump, Channel, Code};
use crate::model::workspace::PackageId;

pub(super) fn of(
    id: PackageId,
    drafts: &[PackageDraft],
    releases: &Releases,
    (notes, without_bump): (&NoteMaker, &[OwnChange]),
    updates: Vec<ProviderUpdate>,
    diagnostics: &mut Diagnostics,
) -> Planned {
    let draft = &drafts[id.0];
    let (state, reason) = (state(draft, drafts), reason(draft, drafts));
    if let Some((code, message)) = warning(draft, &state, &reason, drafts) {
        diagnostics.add(code, message).about(&draft.name);
    }
    let previous = draft.own_previous();
    let baseline = draft.baseline.as_ref().map(|_| previous.clone());
    let old_channel = baseline.as_ref().map(Channel::of).unwrap_or_default();
    let next = if draft.is_changed() { &draft.next } else { previous };
    let is_published = (baseline.is_some() || draft.base_is_initial) && !draft.is_in_doubt();
    let last = if next.pre.is_empty() { releases.stable() } else { releases.baseline() };
    Planned {
        id,
        state,
        baseline,
        published: is_published.then(|| previous.clone()),
        base: if previous.pre.is_empty() { previous } else { &draft.base }.clone(),
        base_is_initial: draft.base_is_initial,
        next: next.clone(),
        bump: draft.bump,
        channel: if draft.is_changed() { &draft.channel } else { &old_channel }.clone(),
        old_channel,
        reason,
        has_fresh_commit: draft.has_fresh_commit(),
        is_pinned: draft.is_pinned(),
        due_to: draft.due_to.iter().map(|origin| drafts[origin.0].name.clone()).collect(),
        notes: notes.of(id, &draft.own, next),
        notes_without_bump: notes.of(id, without_bump, next),
        notes_since: last.map(|release| release.tag.name.clone()),
        shared_entry: None,
        shared_tag: None,
        corrected: draft.corrected,
        suppressed: draft.suppressed,
        updates,
        is_backport: false,
    }
}

fn state(draft: &PackageDraft, drafts: &[PackageDraft]) -> State {
    if !draft.is_changed() {
        State::Unchanged
    } else if !draft.is_versioned {
        State::ScriptOnly
    } else if draft.is_held {
        State::Held
    } else if draft.is_refused {
        State::Refused { is_selected: true }
    } else if draft.is_kept_back() {
        let waiting_for = draft.waiting_for.iter().map(|id| drafts[id.0].name.clone()).collect();
        State::Withheld { waiting_for }
    } else {
        State::Releasing
    }
}

fn reason(draft: &PackageDraft, drafts: &[PackageDraft]) -> Reason {
    let is_due = !draft.due_to.is_empty() && !draft.has_fresh_commit();
    let is_late = || !draft.due_to.iter().any(|origin| drafts[origin.0].is_releasing());
    let only_moves = draft.changes_channel() && draft.bump == Bump::None && !draft.is_pinned();
    if let Some(numbers) = draft.rides {
        Reason::Ride(numbers)
    } else if draft.is_releasing() && is_due && is_late() {
        Reason::CatchUp
    } else if draft.is_releasing() && only_moves {
        let from = draft.channel_origin.map(|origin| drafts[origin.0].name.clone());
        Reason::ChannelOnly { from }
    } else if is_due {
        Reason::Propagated
    } else if draft.is_changed() && !draft.own.is_empty() {
        Reason::Direct
    } else if draft.is_pinned() {
        Reason::Pinned
    } else {
        Reason::Unchanged
    }
}

/// A warning for each outcome that the package's own commits would not lead one to expect.
fn warning(
    draft: &PackageDraft,
    state: &State,
    reason: &Reason,
    drafts: &[PackageDraft],
) -> Option<(Code, String)> {
    let next = &draft.next;
    match (state, reason) {
        (State::Held, _) => {
            let advice = "commit `Release-As: auto` to release it";
            Some((Code::W154, format!("{next} is held back by `Release-As: none`; {advice}")))
        }
        (_, Reason::CatchUp) => {
            let origins = draft.due_to.iter().map(|origin| &drafts[origin.0]);
            let origins = comma_list(origins.map(|it| match it.last_release {
                LastRelease::Unknown => it.name.to_string(),
                _ => format!("{}@{}", it.name, it.own_previous()),
            }));
            Some((Code::W193, format!("{next} catches up with {origins}, released without it")))
        }
        (_, Reason::ChannelOnly { .. }) => {
            let (old, new) = (&draft.old_channel, &draft.channel);
            Some((Code::W202, format!("{next} has no changes, and only moves from {old} to {new}")))
        }
        _ => None,
    }
}
