//! Adding an entry to a changelog that people and other tools have written in too.
//!
//! The entry goes above the newest release and below whatever introduces the file. Only blank lines at
//! that spot are touched; the rest stays as it is.

use crate::base::TagName;
use crate::formats::markup::lines;
use crate::model::workspace::ChangelogEntry;

/// How the heading of the entry for `tag` starts. The date and a `)` follow.
pub(super) fn heading_start(tag: &TagName) -> String {
    format!("## {tag} (")
}

/// The changelog `old` with `entry` added, or `None` if it has an entry for that tag already.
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
/// };
/// let new = insert_entry("# History\n\n## 1.0.0\n", &entry).unwrap();
/// assert_eq!(new, "# History\n\n## ui@1.1.0 (2031-03-07)\n\nNew.\n\n## 1.0.0\n");
/// assert_eq!(insert_entry(&new, &entry), None);
/// ```
pub fn insert_entry(old: &str, entry: &ChangelogEntry) -> Option<String> {
    let heading = heading_start(&entry.tag);
    if old.lines().any(|line| line.starts_with(&heading)) {
        return None;
    }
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
        new.extend([newline, releases]);
    }
    Some(new)
}

/// The offset of the first line that opens a release. Failing that, of the first `##` heading that
/// could be one; failing that, of the end.
fn start_of_releases(text: &str) -> usize {
    let all: Vec<_> = text.split_inclusive('\n').collect();
    let offset = |line: usize| lines::span_of(text, all[line]).start;
    let mut first_section = None;
    let mut at = 0;
    while let Some(line) = all.get(at) {
        let starts_paragraph = at == 0 || all[at - 1].trim().is_empty();
        if opens_release(line, starts_paragraph) {
            return offset(at);
        }
        if line.starts_with("## ") && !line.to_lowercase().contains("unreleased") {
            first_section.get_or_insert(at);
        }
        at += quoted_lines(line, &all[at + 1..]) + 1;
    }
    first_section.map_or(text.len(), offset)
}

/// How many of the lines `below` lie in a code block or a comment that `line` opens and they close.
fn quoted_lines(line: &str, below: &[&str]) -> usize {
    let line = line.trim_start();
    let marks = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")];
    let close = marks.into_iter().find_map(|(open, close)| {
        let rest = line.strip_prefix(open)?.trim_start_matches(['`', '~']);
        (!rest.contains(close)).then_some(close)
    });
    let last = close.and_then(|close| below.iter().position(|line| line.contains(close)));
    last.map_or(0, |at| at + 1)
}

/// Knows `## ui@1.2.0 (...)`, `## [1.2] - ...` and `## 2031-03-07`; `# [1.2.0](...)` and
/// `### v1.2.1`; and a paragraph that starts with a version, underlined or not.
fn opens_release(line: &str, starts_paragraph: bool) -> bool {
    let text = line.trim_start_matches('#');
    let first_word = text.split_whitespace().next().unwrap_or_default();
    match line.len() - text.len() {
        0 => starts_paragraph && starts_with_version(line.trim_start_matches(['[', 'v'])),
        _ if !text.starts_with(' ') => false,
        2 => has_version_or_date(text),
        _ => first_word.char_indices().any(|(at, _)| starts_with_version(&first_word[at..])),
    }
}

fn has_version_or_date(text: &str) -> bool {
    text.as_bytes().windows(3).any(|run| matches!(run, [b'0'..=b'9', b'.' | b'-', b'0'..=b'9']))
}

/// Whether `text` starts with `X.Y.Z`.
fn starts_with_version(text: &str) -> bool {
    fn after_number(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    }
    let after_next = |text| after_number(str::strip_prefix(text, '.')?);
    after_number(text).and_then(after_next).and_then(after_next).is_some()
}

#[cfg(test)]
mod tests;
