//! The part of the notes that comes from the plan: the changes, and the providers' new versions.

use crate::base::Bump;
use crate::model::tag_format::TagPattern;
use crate::model::workspace::{NotesFormat, SharedNumbers, Workspace};
use crate::planning::plan::{Note, Planned, ProviderUpdate, Reason};

/// Never empty: a release without changes says why it was made.
pub(super) fn render(
    workspace: &Workspace,
    planned: &Planned,
    updates: &[ProviderUpdate],
    format: &NotesFormat,
) -> String {
    let changes = |bump| -> Vec<String> {
        let notes = planned.notes.iter().filter(|note| note.bump == bump);
        notes.map(|note| item(note, &workspace[planned.id].tags)).collect()
    };
    let dependencies = updates
        .iter()
        .map(|update| format!("- {}: {}", workspace[update.provider].name, update.versions()));
    let sections = [
        (&format.breaking_title, changes(Bump::Major)),
        (&format.features_title, changes(Bump::Minor)),
        (&format.fixes_title, changes(Bump::Patch)),
        (&format.dependencies_title, dependencies.collect()),
    ];
    let sections: Vec<_> = (sections.iter().filter(|(_, items)| !items.is_empty()))
        .map(|(title, items)| format!("### {title}\n\n{}\n", items.join("\n")))
        .collect();
    if sections.is_empty() { no_changes(planned) } else { sections.join("\n") }
}

fn item(note: &Note, tags: &TagPattern) -> String {
    let corrects = match &note.corrects[..] {
        [] => String::new(),
        targets => format!(" (corrects {})", targets.join(", ")),
    };
    let body: Vec<_> = note.body.lines().map(|line| body_line(line, tags)).collect();
    format!("- {}{corrects}\n{}", visible(&note.description), body.join("\n"))
}

/// A line that looks like the heading of a release would be taken for its entry, and the real one
/// would never be written.
fn body_line(line: &str, tags: &TagPattern) -> String {
    let heading = line.strip_prefix("## ").and_then(|rest| rest.split_once(" ("));
    let escape = if heading.is_some_and(|(tag, _)| tags.read(tag).is_some()) { "\\" } else { "" };
    format!("{escape}{}", visible(line))
}

/// Spells out the characters that a terminal would obey.
fn visible(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for c in line.chars() {
        if c.is_control() && c != '\t' { text.extend(c.escape_default()) } else { text.push(c) }
    }
    text
}

fn no_changes(planned: &Planned) -> String {
    let why = if let Reason::Ride(numbers) = planned.reason {
        let shared = match numbers {
            SharedNumbers::Major => "major version",
            SharedNumbers::MajorMinor => "major and minor version",
            SharedNumbers::All => "version",
        };
        format!("a version bump to keep the versioning group on one {shared}")
    } else if planned.suppressed > 0 {
        "the pending work and its reverts cancel out".into()
    } else if planned.is_pinned {
        "a version set by Release-As".into()
    } else if planned.channel != planned.old_channel {
        format!("a channel transition, {} -> {}", planned.old_channel, planned.channel)
    } else {
        return "No changes.\n".into();
    };
    format!("No changes: {why}.\n")
}
