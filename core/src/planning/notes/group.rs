//! The entry that the members of a fixed group share.
//!
//! Each member adds its items once it is published, so the entry never lists what is not out. Until the
//! last one has, a comment names those that are missing. It tells a later run what is left to add,
//! and an entry without it is left alone. Items are sorted, so the order of publication does not show.

use std::collections::BTreeSet;

use percent_encoding::utf8_percent_encode;

use super::blocks;
use super::sections::{NO_CHANGES, Section};
use crate::base::PackageName;
use crate::model::workspace::{ChangelogEntry, ESCAPED_IN_PATHS};

const MISSING: (&str, &str) = ("<!-- released without: ", " -->");

/// The comment that names the `members` which are missing, if any are.
pub(super) fn comment<'a>(members: impl Iterator<Item = &'a PackageName>) -> String {
    comment_of(&members.map(spelling).collect())
}

fn comment_of(names: &BTreeSet<String>) -> String {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let (open, close) = MISSING;
    if names.is_empty() { String::new() } else { format!("{open}{}{close}\n", names.join(", ")) }
}

fn spelling(name: &PackageName) -> String {
    utf8_percent_encode(name.as_str(), ESCAPED_IN_PATHS).to_string()
}

/// The entry `old` with what `part` has besides, unless `old` is not missing its package.
pub(super) fn add(old: &str, part: &ChangelogEntry) -> Option<String> {
    let mut entry = Entry::read(old, &part.sections);
    if !entry.missing.remove(&spelling(&part.package)) {
        return None;
    }
    let known: BTreeSet<_> = old.lines().map(identity).collect();
    let is_new = |text: &&str| !known.contains(&identity(text));
    let new_lines = |text: &str| -> String {
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("### "));
        lines.filter(is_new).flat_map(|line| [line, "\n"]).collect()
    };
    let part = Entry::read(&part.text, &part.sections);
    entry.above += &new_lines(&part.above);
    entry.below += &new_lines(&part.below);
    for ((section, _), (added, _)) in entry.sections.iter_mut().zip(part.sections) {
        for item in added.items.into_iter().filter(|item| is_new(&item.as_str())) {
            let place = section.items.iter().position(|other| *other > item);
            section.items.insert(place.unwrap_or(section.items.len()), item);
        }
    }
    Some(entry.text())
}

/// The entry `old` without the items of `part`, and missing its package again.
pub(super) fn remove(old: &str, part: &ChangelogEntry) -> Option<String> {
    let mut entry = Entry::read(old, &part.sections);
    if !entry.missing.insert(spelling(&part.package)) {
        return None;
    }
    let removed: BTreeSet<_> = part.text.lines().map(identity).collect();
    for (section, _) in &mut entry.sections {
        section.items.retain(|item| !removed.contains(&identity(item)));
    }
    Some(entry.text())
}

/// The first line of `item` without the addresses of its links, which another machine may spell
/// otherwise.
fn identity(item: &str) -> String {
    let mut pieces = item.lines().next().unwrap_or_default().split("](");
    let first = pieces.next().into_iter();
    first.chain(pieces.map(|piece| piece.split_once(')').map_or(piece, |it| it.1))).collect()
}

/// An entry, taken apart as far as it has the sections that dispat writes.
#[derive(Default)]
struct Entry {
    heading: String,
    missing: BTreeSet<String>,
    above: String,
    /// Each with the text between its list and the next section.
    sections: Vec<(Section, String)>,
    no_changes: String,
    below: String,
}

impl Entry {
    fn read(text: &str, titles: &[String]) -> Self {
        let mut lines = text.lines();
        let empty =
            |title: &String| (Section { title: title.clone(), items: vec![] }, String::new());
        let mut entry = Self {
            heading: format!("{}\n", lines.next().unwrap_or_default()),
            sections: titles.iter().map(empty).collect(),
            ..Self::default()
        };
        let mut current = None;
        // The text since the last heading or item.
        let mut prose = String::new();
        for line in lines {
            let title = line.strip_prefix("### ");
            let opened = titles.iter().position(|it| Some(it.as_str()) == title);
            let items = current.map(|at: usize| &mut entry.sections[at].0.items);
            let items = items.filter(|_| prose.trim().is_empty());
            if let Some(names) =
                line.strip_prefix(MISSING.0).and_then(|it| it.strip_suffix(MISSING.1))
            {
                entry.missing.extend(names.split(", ").map(String::from));
            } else if opened.is_some() || current.is_none() && is_no_changes(line) {
                let above = current.map_or(&mut entry.above, |at| &mut entry.sections[at].1);
                above.push_str(&trimmed(&std::mem::take(&mut prose)));
                if opened.is_none() {
                    entry.no_changes = format!("{line}\n");
                }
                current = opened;
            } else if let Some(items) = items.filter(|it| is_in_list(line, it, &prose)) {
                match items.last_mut().filter(|_| !line.starts_with("- ")) {
                    Some(item) => item.extend(["\n", &prose, line]),
                    None => items.push(line.into()),
                }
                prose.clear();
            } else {
                prose.extend([line, "\n"]);
            }
        }
        entry.below = trimmed(&prose);
        entry
    }

    fn text(self) -> String {
        let is_empty = self.sections.iter().all(|(section, _)| section.items.is_empty());
        let no_changes = match (is_empty, self.no_changes.is_empty()) {
            (false, _) => String::new(),
            (true, false) => self.no_changes,
            (true, true) => format!("{NO_CHANGES}.\n"),
        };
        let top = [self.heading, comment_of(&self.missing), self.above, no_changes];
        let sections = self.sections.into_iter().flat_map(|(it, after)| [it.text(), after]);
        blocks(top.into_iter().chain(sections).chain([self.below]))
    }
}

pub(super) fn is_no_changes(line: &str) -> bool {
    line.strip_prefix(NO_CHANGES).is_some_and(|rest| rest.starts_with([':', '.']))
}

/// A blank line follows only an item with a text of its own. Any other ends the list, so that a list
/// in the footer stays there.
fn is_in_list(line: &str, items: &[String], blank_lines: &str) -> bool {
    let Some(last) = items.last() else { return line.starts_with("- ") };
    line.starts_with("  ")
        || line.starts_with("- ") && (blank_lines.is_empty() || last.contains('\n'))
}

fn trimmed(prose: &str) -> String {
    let prose = prose.trim_matches('\n');
    if prose.is_empty() { String::new() } else { format!("{prose}\n") }
}
