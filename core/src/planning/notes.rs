//! Release notes: their text, and their place in a changelog.
//!
//! The configuration is trusted and commits are not. Variables are expanded in configured lines alone,
//! and whatever a commit says stays text.

mod changelog;
mod date;
mod forge;
mod headings;
#[expect(dead_code, reason = "for the text of a pull request")]
mod inert;
mod preview;
mod sections;

pub use changelog::insert_entry;
pub(crate) use forge::forge_text;
pub use headings::{entry_body, entry_span};
#[expect(unused_imports, reason = "for the text of a pull request")]
pub(crate) use inert::inert;
pub use preview::{PreviewedRecords, preview};

use crate::base::{TagName, expand, glob};
use crate::model::workspace::{ChangelogEntry, LineRule, NotesFormat, Workspace};
use crate::planning::plan::{Planned, ProviderUpdate};
use jiff::Timestamp;

/// The changelog entry for the release of `planned` at the time `date`.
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
    let heading = changelog::heading_start(&tag);
    let date = date::format(date, &settings.format.date_format);
    ChangelogEntry {
        file: package.changelog_path(),
        package: package.name.clone(),
        title: notes.lines(&settings.file_title),
        text: format!("{heading}{date})\n\n{}", notes.body(&settings.format)),
        tag,
    }
}

/// What the heading of the entry that holds the release of `planned` names.
pub(crate) fn heading_tag(workspace: &Workspace, planned: &Planned) -> TagName {
    workspace[planned.id].tags.render(&planned.next)
}

/// What there is to say about one release.
struct Notes<'a> {
    workspace: &'a Workspace,
    planned: &'a Planned,
    updates: &'a [ProviderUpdate],
    lookup: &'a dyn Fn(&str) -> Option<&'a str>,
}

impl Notes<'_> {
    /// Everything below the heading.
    fn body(&self, format: &NotesFormat) -> String {
        let name = expand(&format.release_name, self.lookup);
        blocks([
            if name.is_empty() { name } else { format!("### {name}\n") },
            self.lines(&format.header),
            sections::render(self.workspace, self.planned, self.updates, format),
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
