//! Puts into words what the phases decided for a package: its state, its reason and its notes.

use super::changes::Changes;
use super::entry::{Entry, Own};
use super::findings::{Findings, listed};
use super::outcome::{Note, Planned, ProviderUpdate, Reason, State};
use super::tags::LastRelease;
use crate::base::code::Code;
use crate::base::version::{Bump, Channel, Version};
use crate::model::workspace::PackageId;

pub(super) fn of(
    id: PackageId,
    entries: &[Entry],
    changes: &Changes,
    updates: Vec<ProviderUpdate>,
    findings: &mut Findings,
) -> Planned {
    let entry = &entries[id.0];
    let (state, reason) = (state(entry, entries), reason(entry, entries));
    if let Some((code, message)) = remark(entry, &state, &reason, entries) {
        findings.add(code, message).about(&entry.name);
    }
    let previous = entry.own_previous();
    let baseline = entry.baseline.as_ref().map(|_| previous.clone());
    let old_channel = baseline.as_ref().map(Channel::of).unwrap_or_default();
    let next = if entry.is_changed() { &entry.next } else { previous };
    let is_published = (baseline.is_some() || entry.base_is_initial) && !entry.is_in_doubt();
    Planned {
        id,
        state,
        baseline,
        published: is_published.then(|| previous.clone()),
        base: if previous.pre.is_empty() { previous } else { &entry.base }.clone(),
        base_is_initial: entry.base_is_initial,
        next: next.clone(),
        bump: entry.bump,
        channel: if entry.is_changed() { &entry.channel } else { &old_channel }.clone(),
        old_channel,
        reason,
        has_fresh_commit: entry.has_fresh_commit(),
        is_pinned: entry.is_pinned(),
        due_to: entry.due_to.iter().map(|origin| entries[origin.0].name.clone()).collect(),
        notes: notes(id, &entry.own, next, changes),
        corrected: entry.corrected,
        suppressed: entry.suppressed,
        updates,
    }
}

fn state(entry: &Entry, entries: &[Entry]) -> State {
    if !entry.is_changed() {
        State::Unchanged
    } else if !entry.is_versioned {
        State::ScriptOnly
    } else if entry.is_held {
        State::Held
    } else if entry.is_refused {
        State::Refused { is_selected: true }
    } else if entry.is_kept_back() {
        let waiting_for = entry.waiting_for.iter().map(|id| entries[id.0].name.clone()).collect();
        State::Withheld { waiting_for }
    } else {
        State::Releasing
    }
}

fn reason(entry: &Entry, entries: &[Entry]) -> Reason {
    let is_due = !entry.due_to.is_empty() && !entry.has_fresh_commit();
    let is_late = || !entry.due_to.iter().any(|origin| entries[origin.0].is_releasing());
    let only_moves = entry.changes_channel() && entry.bump == Bump::None && !entry.is_pinned();
    if let Some(numbers) = entry.rides {
        Reason::Ride(numbers)
    } else if entry.is_releasing() && is_due && is_late() {
        Reason::CatchUp
    } else if entry.is_releasing() && only_moves {
        let from = entry.channel_origin.map(|origin| entries[origin.0].name.clone());
        Reason::ChannelOnly { from }
    } else if is_due {
        Reason::Propagated
    } else if entry.is_changed() && !entry.own.is_empty() {
        Reason::Direct
    } else if entry.is_pinned() {
        Reason::Pinned
    } else {
        Reason::Unchanged
    }
}

/// A warning for each outcome that the package's own commits would not lead one to expect.
fn remark(
    entry: &Entry,
    state: &State,
    reason: &Reason,
    entries: &[Entry],
) -> Option<(Code, String)> {
    let next = &entry.next;
    match (state, reason) {
        (State::Held, _) => Some((
            Code::W154,
            format!(
                "{next} is held back by `Release-As: none`; commit `Release-As: auto` to release it"
            ),
        )),
        (_, Reason::CatchUp) => {
            let origins = entry.due_to.iter().map(|origin| &entries[origin.0]);
            let origins = listed(origins.map(|it| match it.last_release {
                LastRelease::Unknown => it.name.to_string(),
                _ => format!("{}@{}", it.name, it.own_previous()),
            }));
            Some((Code::W193, format!("{next} catches up with {origins}, released without it")))
        }
        (_, Reason::ChannelOnly { .. }) => {
            let (old, new) = (&entry.old_channel, &entry.channel);
            Some((Code::W202, format!("{next} has no changes, and only moves from {old} to {new}")))
        }
        _ => None,
    }
}

/// A prerelease lists what is new since the last one, and a stable release lists the whole train.
fn notes(id: PackageId, own: &[Own], next: &Version, changes: &Changes) -> Vec<Note> {
    own.iter()
        .filter(|own| own.is_fresh || next.pre.is_empty())
        .map(|own| &changes[own.change])
        .filter(|change| !change.suppressed.as_ref().is_some_and(|set| set.contains(id)))
        .map(|change| {
            let (description, body) = change.text().clone();
            let corrects = change.corrects.iter().filter(|(_, packages)| packages.contains(id));
            let corrects = corrects.map(|(label, _)| label.clone()).collect();
            Note { bump: change.unit.bump, description, body, corrects }
        })
        .collect()
}
