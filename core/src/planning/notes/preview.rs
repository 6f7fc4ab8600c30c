//! The notes that the next release would write.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Notes, changelog_entry, entry_body, heading_tag, insert_entry};
use crate::base::{Environment, TagName};
use crate::model::workspace::{ChangelogEntry, NotesFormat, Workspace};
use crate::planning::plan::{Plan, Planned, State};
use crate::planning::selection::Selection;
use crate::planning::variables::release_variables;

/// The records that a preview was asked for. With neither it shows the notes in the changelog's
/// format, whether or not a changelog is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PreviewedRecords {
    /// `--changelog`
    pub changelog: bool,
    /// `--github`
    pub github: bool,
}

/// The notes of each selected package that is due a version, held or not, in plan order.
/// Packages that share an entry are shown as one, unless their releases on the forge are asked for.
///
/// The text ends in a newline. It holds values from `environment`, so the caller masks it.
pub fn preview(
    workspace: &Workspace,
    plan: &Plan,
    selection: &Selection,
    shown: PreviewedRecords,
    environment: &Environment,
) -> String {
    let due: Vec<_> = (plan.packages.iter())
        .filter(|planned| !matches!(planned.state, State::Unchanged | State::ScriptOnly))
        .filter(|planned| selection.contains(planned.id))
        .collect();
    let mut releases = Vec::new();
    let mut shown_in_group = BTreeSet::new();
    for planned in &due {
        let shared = planned.shared_entry.as_ref().filter(|it| it.due.contains(&planned.id));
        match shared.filter(|_| !shown.github) {
            None => releases.push(release(workspace, planned, shown, environment)),
            Some(_) if shown_in_group.contains(&planned.id) => {}
            Some(entry) => {
                shown_in_group.extend(entry.due.iter().copied());
                let members = due.iter().copied().filter(|it| entry.due.contains(&it.id));
                let body = group_body(workspace, members, environment);
                releases.push(heading(&heading_tag(workspace, planned), planned) + &body);
            }
        }
    }
    match (releases.is_empty(), selection.is_everything()) {
        (true, true) => "no pending changes\n".into(),
        (true, false) => format!("no pending changes for {selection}\n"),
        (false, _) => releases.join("\n"),
    }
}

fn release(
    workspace: &Workspace,
    planned: &Planned,
    shown: PreviewedRecords,
    environment: &Environment,
) -> String {
    let Planned { channel, updates, .. } = planned;
    let package = &workspace[planned.id];
    let variables = release_variables(workspace, planned);
    let lookup = |name: &str| variables.get(name).map(String::as_str).or(environment.get(name));
    let notes = Notes { workspace, planned, updates, lookup: &lookup };

    let record = |name: &str, is_enabled: bool, format: &NotesFormat, sections: Vec<_>| {
        if !is_enabled {
            format!("{name} withheld: disabled by config\n")
        } else if !format.channels.admits(channel) {
            format!("{name} withheld: the channels do not admit {channel}\n")
        } else {
            notes.around(&sections, format)
        }
    };
    let changelog = || {
        record(
            "changelog entry",
            package.changelog.enabled,
            &package.changelog.format,
            notes.changelog_sections(),
        )
    };
    let github = || {
        record(
            "github release",
            package.forge.enabled,
            &package.forge.format,
            notes.forge_sections(),
        )
    };
    let body = match (shown.changelog, shown.github) {
        (false, false) => notes.around(&notes.changelog_sections(), &package.changelog.format),
        (true, false) => changelog(),
        (false, true) => github(),
        (true, true) => {
            format!("--- changelog ---\n\n{}\n--- github release ---\n\n{}", changelog(), github())
        }
    };

    heading(&package.tags.render(&planned.next), planned) + &body
}

/// What `members` would write below the heading of their entry.
fn group_body<'a>(
    workspace: &Workspace,
    members: impl Iterator<Item = &'a Planned>,
    environment: &Environment,
) -> String {
    let mut text = String::new();
    for planned in members {
        let variables = release_variables(workspace, planned);
        let lookup = |name: &str| variables.get(name).map(String::as_str).or(environment.get(name));
        let part =
            changelog_entry(workspace, planned, &planned.updates, Timestamp::UNIX_EPOCH, &lookup);
        let part = ChangelogEntry { title: String::new(), ..part };
        text = insert_entry(&text, &part).unwrap_or(text);
    }
    entry_body(&text).into()
}

fn heading(tag: &TagName, Planned { channel, old_channel, .. }: &Planned) -> String {
    let from = if old_channel == channel { String::new() } else { format!("{old_channel} -> ") };
    format!("## {tag} ({from}{channel})\n\n")
}
