//! The part of the notes that comes from the plan: the changes, and the providers' new versions.

use super::inert::inert;
use super::item::Scopes;
use super::{Notes, blocks, item};
use crate::base::Bump;
use crate::model::workspace::{NotesFormat, SharedNumbers};
use crate::planning::plan::{Planned, Reason};

/// How the line starts that stands in place of the sections.
pub(super) const NO_CHANGES: &str = "No changes";

/// A heading and its list.
#[derive(Clone)]
pub(super) struct Section {
    pub(super) title: String,
    /// Each is without a final newline.
    pub(super) items: Vec<String>,
}

impl Section {
    /// Nothing, if it has no items.
    pub(super) fn text(&self) -> String {
        let Some((last, others)) = self.items.split_last() else { return String::new() };
        let gap = |item: &String| if item.contains('\n') { "\n\n" } else { "\n" };
        let others: String = others.iter().flat_map(|item| [item.as_str(), gap(item)]).collect();
        format!("### {}\n\n{others}{last}\n", self.title)
    }
}

/// All sections in their order, with or without items. Those with one title are one.
pub(super) fn of(notes: &Notes<'_>, format: &NotesFormat, scopes: Scopes) -> Vec<Section> {
    let Notes { workspace, planned, updates, .. } = *notes;
    let changelog = &workspace[planned.id].changelog;
    let mut sections: Vec<Section> = Vec::new();
    let by_bump = [&format.breaking_title, &format.features_title, &format.fixes_title];
    let by_type = changelog.sections.iter().map(|section| &section.title);
    for title in by_bump.into_iter().chain(by_type).chain([&format.dependencies_title]) {
        if sections.iter().all(|section| section.title != *title) {
            sections.push(Section { title: title.clone(), items: Vec::new() });
        }
    }
    let mut add = |title: &str, item| {
        if let Some(section) = sections.iter_mut().find(|section| section.title == title) {
            section.items.push(item);
        }
    };
    for note in planned.notes.iter().chain(&planned.notes_without_bump) {
        let title = match (note.bump, changelog.section_of(&note.source.kind)) {
            (Bump::Major, _) => &format.breaking_title,
            (_, Some(title)) => title,
            (Bump::Minor, None) => &format.features_title,
            (_, None) => &format.fixes_title,
        };
        add(title, item::render(workspace, planned, note, scopes));
    }
    for update in updates {
        let name = inert(workspace[update.provider].name.as_str());
        add(&format.dependencies_title, format!("- {name}: {}", update.versions()));
    }
    sections
}

/// Never empty: a release without changes says why it was made.
pub(super) fn text(sections: &[Section], planned: &Planned) -> String {
    let text = blocks(sections.iter().map(Section::text));
    if text.is_empty() { no_changes(planned) } else { text }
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
        return format!("{NO_CHANGES}.\n");
    };
    format!("{NO_CHANGES}: {why}.\n")
}
