//! Release notes: their text, and their place in a changelog.
//!
//! The configuration is trusted and commits are not. Variables are expanded in configured lines alone,
//! and whatever a commit says stays text.

mod changelog;
mod date;
mod forge;
mod group;
mod headings;
mod inert;
mod item;
mod links;
mod preview;
mod sections;
mod shared_tag;

pub use changelog::insert_entry;
pub(crate) use forge::forge_text;
pub use headings::{entry_body, entry_span};
pub use preview::{PreviewedRecords, preview};
pub(crate) use shared_tag::ReviewedNotes;

use std::collections::BTreeSet;

use crate::base::{TagName, expand, glob};
use crate::model::workspace::{
    ChangelogEntry, EntryEdit, LineRule, NotesFormat, PackageId, Workspace,
};
use crate::planning::plan::{Planned, ProviderUpdate};
use item::Scopes;
use jiff::Timestamp;
use links::Pages;
use sections::Section;

/// The changelog entry for the release of `planned` at the time `date`. Of a group's entry it is the
/// part of that member.
///
/// `updates` are the provider updates that came true, and `lookup` gives the value of a `$NAME`.
pub(crate) fn changelog_entry<'a>(
    workspace: &'a Workspace,
    planned: &'a Planned,
    updates: &'a [ProviderUpdate],
    date: Timestamp,
    lookup: &'a dyn Fn(&str) -> Option<&'a str>,
) -> ChangelogEntry {
    let package = &workspace[planned.id];
    let (settings, tag) = (&package.changelog, heading_tag(workspace, planned));
    let notes = Notes { workspace, planned, updates, lookup };
    let pages = Pages::of(workspace, package, package.repository);
    let compared = pages.zip(planned.notes_since.as_ref());
    let own_tag = package.tags.render(&planned.next);
    let name = match compared.filter(|_| !tag.as_str().contains([']', '<', '`'])) {
        Some((pages, since)) => format!("[{tag}]({})", pages.comparison(since, &own_tag)),
        None => tag.to_string(),
    };
    let heading = format!("## {name} ({})\n", date::format(date, &settings.format.date_format));
    let due = planned.shared_entry.iter().flat_map(|entry| &entry.due);
    let missing = due.filter(|id| **id != planned.id).map(|id| &workspace[*id].name);
    let sections = notes.changelog_sections();
    let body = notes.around(sections::text(&sections, planned), &settings.format);
    ChangelogEntry {
        file: package.changelog_path(),
        package: package.name.clone(),
        title: notes.lines(&settings.file_title),
        text: blocks([heading, group::comment(missing), body]),
        tag,
        sections: sections.into_iter().map(|section| section.title).collect(),
        edit: EntryEdit::Add,
    }
}

/// The items that `planned` has in the entry of its group, and none of the members `others` has too.
pub(crate) fn own_items(workspace: &Workspace, planned: &Planned, others: &[&Planned]) -> String {
    let items = |planned: &Planned| {
        let notes = Notes { workspace, planned, updates: &planned.updates, lookup: &|_| None };
        notes.changelog_sections().into_iter().flat_map(|section| section.items)
    };
    let shared: BTreeSet<_> = others.iter().flat_map(|other| items(other)).collect();
    items(planned).filter(|item| !shared.contains(item)).map(|item| item + "\n").collect()
}

/// What the heading of the entry that holds the release of `planned` names: its tag, or
/// `<group>@<version>` if it shares that entry with packages that have other tags.
pub(crate) fn heading_tag(workspace: &Workspace, planned: &Planned) -> TagName {
    let Some(group) = planned.shared_entry.as_ref().and_then(|entry| entry.group.as_ref()) else {
        return workspace[planned.id].tags.render(&planned.next);
    };
    let name = group.as_str().replace(|c: char| !c.is_alphanumeric() && !"./_".contains(c), "-");
    TagName::new(format!("{name}@{}", planned.next))
}

/// What there is to say about one release.
struct Notes<'a> {
    workspace: &'a Workspace,
    planned: &'a Planned,
    updates: &'a [ProviderUpdate],
    lookup: &'a dyn Fn(&str) -> Option<&'a str>,
}

impl Notes<'_> {
    fn changelog_sections(&self) -> Vec<Section> {
        let format = &self.workspace[self.planned.id].changelog.format;
        match self.planned.shared_entry {
            Some(_) => self.group_sections(format),
            None => sections::of(self, format, Scopes::Telling),
        }
    }

    /// In the notes of a group the items are sorted, and the members do not list each other.
    fn group_sections(&self, format: &NotesFormat) -> Vec<Section> {
        let group_of = |id: PackageId| self.workspace[id].versioning.group();
        let mut updates = self.updates.to_vec();
        updates.retain(|update| group_of(update.provider) != group_of(self.planned.id));
        let notes = Notes { updates: &updates, lookup: &|_| None, ..*self };
        let mut sections = sections::of(&notes, format, Scopes::Whole);
        for section in &mut sections {
            section.items.sort();
        }
        sections
    }

    /// Everything below the heading: `sections`, with the configured text around them.
    fn around(&self, sections: String, format: &NotesFormat) -> String {
        let name = expand(&format.release_name, self.lookup);
        blocks([
            if name.is_empty() { name } else { format!("### {name}\n") },
            self.lines(&format.header),
            sections,
            self.lines(&format.footer),
        ])
    }

    fn lines(&self, rules: &[LineRule]) -> String {
        let kept = rules.iter().filter(|rule| self.meets(rule)).flat_map(|rule| &rule.lines);
        kept.map(|line| expand(line, self.lookup) + "\n").collect()
    }

    fn meets(&self, rule: &LineRule) -> bool {
        let package = &self.workspace[self.planned.id];
        let passes = |globs: &[String], name: Option<&str>| {
            let is_named = |name| globs.iter().any(|glob| glob::matches_any_case(glob, name));
            globs.is_empty() || name.is_some_and(is_named)
        };
        passes(&rule.packages, Some(package.name.as_str()))
            && passes(&rule.spaces, Some(self.workspace[package.space].name.as_str()))
            && passes(&rule.groups, package.versioning.group().map(AsRef::as_ref))
            && rule.channels.admits(&self.planned.channel)
    }
}

/// The blocks that are not empty, with one blank line between them.
fn blocks(blocks: impl IntoIterator<Item = String>) -> String {
    (blocks.into_iter().filter(|block| !block.is_empty()))
        .reduce(|above, block| format!("{}\n\n{block}", above.trim_end_matches('\n')))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests;
