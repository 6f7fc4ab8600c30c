//! The plan for people: a row for each package that has changed, and one line for all the others.

use dispat_core::base::Bump;
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::plan::{Note, Plan, Planned, Reason, State};

use super::table::{fitted, listed};
use crate::log;

const NONE: &str = "-";

pub(super) fn of(workspace: &Workspace, plan: &Plan) -> String {
    let name = |planned: &Planned| log::safe(workspace[planned.id].name.as_str());
    let in_state = |state: State| plan.packages.iter().filter(move |it| it.state == state);
    let has_row = |it: &&Planned| {
        !matches!(it.state, State::Unchanged | State::Deselected | State::ScriptOnly)
    };
    let rows = plan.packages.iter().filter(has_row).map(|planned| {
        [name(planned), current(planned), next(planned), log::safe(&reason(workspace, planned))]
    });
    let width = log::width();
    let mut text =
        fitted(["PACKAGE", "CURRENT", "NEXT", "REASON"], rows, width).unwrap_or_default();
    for (label, state) in [
        ("not selected", State::Deselected),
        ("never released", State::ScriptOnly),
        ("unchanged", State::Unchanged),
    ] {
        let names: Vec<_> = in_state(state).map(name).collect();
        if !names.is_empty() {
            text += &listed(&format!("{} {label}: ", names.len()), &names, width);
        }
    }
    if plan.releasing().next().is_none() {
        text += "nothing new to release\n";
    }
    text
}

fn current(planned: &Planned) -> String {
    let has_version = planned.baseline.is_some() || planned.base_is_initial;
    if has_version { planned.previous().to_string() } else { NONE.into() }
}

fn next(planned: &Planned) -> String {
    if planned.state == State::Releasing { planned.next.to_string() } else { NONE.into() }
}

fn reason(workspace: &Workspace, planned: &Planned) -> String {
    let next = &planned.next;
    match &planned.state {
        State::Releasing | State::Deselected | State::Unchanged | State::ScriptOnly => {
            cause(workspace, planned)
        }
        State::Held => format!("{next} is held by Release-As: none"),
        State::Refused { .. } => format!("{next} is refused: see the error below"),
        State::Withheld { waiting_for } => {
            format!("{next} waits for a release of {}", waiting_for.join(", "))
        }
        State::Unreviewed => format!("{next} waits for a merged proposal"),
    }
}

fn cause(workspace: &Workspace, planned: &Planned) -> String {
    let Planned { due_to, channel, old_channel, .. } = planned;
    match &planned.reason {
        Reason::Direct => changes(&planned.notes),
        Reason::Propagated => format!("depends on {}", due_to.join(", ")),
        Reason::CatchUp => format!("catches up with {}", due_to.join(", ")),
        Reason::Ride(_) => {
            let group = workspace[planned.id].versioning.group();
            format!("moves with its group{}", group.map(|it| format!(", {it}")).unwrap_or_default())
        }
        Reason::ChannelOnly { from: Some(provider) } => format!("follows {provider} to {channel}"),
        Reason::ChannelOnly { from: None } => format!("moves from {old_channel} to {channel}"),
        Reason::Pinned => "Release-As sets this version".into(),
        Reason::Unchanged => "unchanged".into(),
    }
}

/// The newest of the changes that bump the most. The count goes first, since a long line loses its end.
fn changes(notes: &[Note]) -> String {
    let Some(note) = notes.iter().rev().max_by_key(|note| note.bump) else {
        return "its own commits".into();
    };
    let mark = if note.bump == Bump::Major { "!" } else { "" };
    let change = match note.source.kind.as_str() {
        "" => note.description.to_string(),
        kind => format!("{kind}{mark}: {}", note.description),
    };
    if notes.len() == 1 { change } else { format!("{} changes, such as {change}", notes.len()) }
}
