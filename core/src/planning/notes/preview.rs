//! The notes that the next release would write.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Notes, changelog_entry, entry_body, heading_tag, insert_entry, sections};
use crate::base::{Environment, TagName};
use crate::model::workspace::{ChangelogEntry, NotesFormat, Workspace};
use crate::planning::plan::{Plan, Planned, State};
use crate::planning::selection::Selection;
use crate::planning::variables::release_variables;

const CHANGELOG_LABEL: &str = "--- changelog ---\n\n";
const FORGE_LABEL: &str = "--- github release ---\n\n";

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
/// An entry or a release on the forge that packages share is shown once.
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
        let tag = workspace[planned.id].tags.render(&planned.next);
        let tag_members = planned.tag_members();
        if shown.github && tag_members.is_none() {
            releases
                .push(heading(&tag, planned, "") + &body(workspace, planned, shown, environment));
            continue;
        }
        let label = |text| if shown.changelog && shown.github { text } else { "" };
        match planned.shared_entry.as_ref().filter(|it| it.due.contains(&planned.id)) {
            _ if shown.github && !shown.changelog => {}
            None => {
                let name = tag_members.map(|_| format!(" for {}", workspace[planned.id].name));
                let shown = PreviewedRecords { github: false, ..shown };
                let body = body(workspace, planned, shown, environment);
                let heading = heading(&tag, planned, &name.unwrap_or_default());
                releases.push(heading + label(CHANGELOG_LABEL) + &body);
            }
            Some(_) if shown_in_group.contains(&planned.id) => {}
            Some(entry) => {
                shown_in_group.extend(entry.due.iter().copied());
                let members = due.iter().copied().filter(|it| entry.due.contains(&it.id));
                let body = group_body(workspace, members, environment);
                let heading = heading(&heading_tag(workspace, planned), planned, "");
                releases.push(heading + label(CHANGELOG_LABEL) + &body);
            }
        }
        let members = tag_members.filter(|_| shown.github).unwrap_or_default();
        if members
            .iter()
            .rfind(|it| selection.contains(it.id))
            .is_some_and(|it| it.id == planned.id)
        {
            let makes_it = |it: &&Planned| {
                let forge = &workspace[it.id].forge;
                forge.enabled && forge.format.channels.admits(&it.channel)
            };
            let mut of_tag =
                plan.packages.iter().filter(|it| members.iter().any(|m| m.id == it.id));
            let maker = of_tag.find(makes_it).unwrap_or(planned);
            let shown = PreviewedRecords { changelog: false, ..shown };
            let body = body(workspace, maker, shown, environment);
            releases.push(heading(&tag, maker, "") + label(FORGE_LABEL) + &body);
        }
    }
    match (releases.is_empty(), selection.is_everything()) {
        (true, true) => "no pending changes\n".into(),
        (true, false) => format!("no pending changes for {selection}\n"),
        (false, _) => releases.join("\n"),
    }
}

/// What is `shown` of `planned`, below its heading.
fn body(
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

    let record = |name: &str, is_enabled: bool, format: &NotesFormat, sections: String| {
        if !is_enabled {
            format!("{name} withheld: disabled by config\n")
        } else if !format.channels.admits(channel) {
            format!("{name} withheld: the channels do not admit {channel}\n")
        } else {
            notes.around(sections, format)
        }
    };
    let entry = || sections::text(&notes.changelog_sections(), planned);
    let changelog =
        || record("changelog entry", package.changelog.enabled, &package.changelog.format, entry());
    let github = || {
        record(
            "github release",
            package.forge.enabled,
            &package.forge.format,
            notes.forge_changes(None),
        )
    };
    match (shown.changelog, shown.github) {
        (false, false) => notes.around(entry(), &package.changelog.format),
        (true, false) => changelog(),
        (false, true) => github(),
        (true, true) => format!("{CHANGELOG_LABEL}{}\n{FORGE_LABEL}{}", changelog(), github()),
    }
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

fn heading(tag: &TagName, Planned { channel, old_channel, .. }: &Planned, whose: &str) -> String {
    let from = if old_channel == channel { String::new() } else { format!("{old_channel} -> ") };
    format!("## {tag} ({from}{channel}){whose}\n\n")
}
