//! Adding an entry to a changelog that people and other tools have written in too.
//!
//! The entry goes above the newest release and below whatever introduces the file. Only blank lines at
//! that spot are touched; the rest stays as it is.

use super::group;
use super::headings::{END_OF_ENTRY, above_end, entry_span, start_of_releases};
use crate::formats::markup::lines;
use crate::model::workspace::{ChangelogEntry, EntryEdit};

/// The changelog `old` with the edit of `entry` made, or `None` if that has been done already.
///
/// A file that does not exist is an empty one.
///
/// ```
/// # use dispat_core::{model::workspace::ChangelogEntry, planning::notes::insert_entry};
/// let entry = ChangelogEntry {
///     file: "CHANGELOG.md".into(),
///     package: "ui".into(),
///     title: "# Changelog\n".into(),
///     tag: "ui@1.1.0".into(),
///     text: "## ui@1.1.0 (2031-03-07)\n\nNew.\n".into(),
///     ..ChangelogEntry::default()
/// };
/// let new = insert_entry("# History\n\n## 1.0.0\n", &entry).unwrap();
/// assert_eq!(new, "# History\n\n## ui@1.1.0 (2031-03-07)\n\nNew.\n\n## 1.0.0\n");
/// assert_eq!(insert_entry(&new, &entry), None);
/// ```
pub fn insert_entry(old: &str, entry: &ChangelogEntry) -> Option<String> {
    let Some(span) = entry_span(old, &entry.tag) else {
        // A stray fence in the file may hide a heading.
        let headings = [format!("## {} (", entry.tag), format!("## [{}](", entry.tag)];
        let is_there = old.lines().any(|line| headings.iter().any(|it| line.starts_with(it)));
        return (entry.edit == EntryEdit::Add && !is_there).then(|| with_new_entry(old, entry));
    };
    let (above, own, below) = (&old[..span.start], &old[span.clone()], &old[span.end..]);
    let (own, has_end) = above_end(own).map_or((own, false), |own| (own, true));
    let mut edited = match entry.edit {
        EntryEdit::Add => group::add(own, entry)?,
        EntryEdit::RemoveItems => group::remove(own, entry)?,
        EntryEdit::Remove => return Some([above, below].concat()),
    };
    if has_end {
        edited.extend(["\n", END_OF_ENTRY, "\n"]);
    }
    let newline = lines::ending(old);
    let gap = if below.is_empty() { "" } else { newline };
    Some([above, &edited.replace('\n', newline), gap, below].concat())
}

fn with_new_entry(old: &str, entry: &ChangelogEntry) -> String {
    let newline = lines::ending(old);
    let with_line_ends = |text: &str| text.replace("\r\n", "\n").replace('\n', newline);

    // The configured title may have headings of its own, so it is never searched.
    let title = with_line_ends(&entry.title);
    let below_title = old.strip_prefix(&title).unwrap_or(old);
    let (introduction, releases) = below_title.split_at(start_of_releases(below_title));

    let mut new = String::new();
    if !introduction.trim_ascii().is_empty() {
        let top = old[..old.len() - releases.len()].trim_end_matches(['\r', '\n']);
        new.extend([top, newline, newline]);
    } else if !title.is_empty() {
        new.extend([&title, newline]);
    }
    new.push_str(&with_line_ends(&entry.text));
    if !releases.is_empty() {
        new.push_str(newline);
        let span = entry_span(&[&new, releases].concat(), &entry.tag);
        if span.is_some_and(|span| span.end > new.len()) {
            new.extend([END_OF_ENTRY, newline, newline]);
        }
        new.push_str(releases);
    }
    new
}

#[cfg(test)]
mod tests;
