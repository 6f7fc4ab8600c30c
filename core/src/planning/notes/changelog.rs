//! Adding an entry to a changelog that people and other tools have written in too.
//!
//! The entry goes above the newest release and below whatever introduces the file. Only blank lines at
//! that spot are touched; the rest keeps its bytes, even those that are not UTF-8.

use std::borrow::Cow;

use crate::base::name::TagName;
use crate::model::workspace::ChangelogEntry;

const BOM: &str = "\u{feff}";

/// How the heading of the entry for `tag` starts. The date and a `)` follow.
pub(super) fn heading_start(tag: &TagName) -> String {
    format!("## {tag} (")
}

/// The changelog `old` with `entry` added, or `None` if it has an entry for that tag already.
///
/// A file that does not exist is an empty one.
///
/// ```
/// # use dispat_core::{notes::insert_entry, ports::ChangelogEntry};
/// let entry = ChangelogEntry {
///     file: "CHANGELOG.md".into(),
///     title: "# Changelog\n".into(),
///     tag: "ui@1.1.0".into(),
///     text: "## ui@1.1.0 (2031-03-07)\n\nNew.\n".into(),
/// };
/// let new = insert_entry(b"# History\n\n## 1.0.0\n", &entry).unwrap();
/// assert_eq!(new, b"# History\n\n## ui@1.1.0 (2031-03-07)\n\nNew.\n\n## 1.0.0\n");
/// assert_eq!(insert_entry(&new, &entry), None);
/// ```
pub fn insert_entry(old: &[u8], entry: &ChangelogEntry) -> Option<Vec<u8>> {
    let Some((text, to_bytes)) = from_utf16(old) else { return insert(old, entry) };
    let new = insert(text.as_bytes(), entry)?;
    Some(String::from_utf8_lossy(&new).encode_utf16().flat_map(to_bytes).collect())
}

type ByteOrder = fn(u16) -> [u8; 2];

/// Reads a file that a BOM marks as UTF-16, which is what Windows PowerShell writes.
fn from_utf16(bytes: &[u8]) -> Option<(String, ByteOrder)> {
    let (pairs, []) = bytes.as_chunks::<2>() else { return None };
    let (read, write): (fn([u8; 2]) -> u16, ByteOrder) = match pairs.first()? {
        [0xff, 0xfe] => (u16::from_le_bytes, u16::to_le_bytes),
        [0xfe, 0xff] => (u16::from_be_bytes, u16::to_be_bytes),
        _ => return None,
    };
    let text = char::decode_utf16(pairs.iter().copied().map(read)).collect::<Result<_, _>>();
    Some((text.ok()?, write))
}

fn insert(old: &[u8], entry: &ChangelogEntry) -> Option<Vec<u8>> {
    let (bom, old) = old.split_at(if old.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 });
    let heading = heading_start(&entry.tag);
    if lines(old).any(|line| line.starts_with(heading.as_bytes())) {
        return None;
    }
    let is_crlf = lines(old).next().is_some_and(|line| line.ends_with(b"\r\n"));
    let newline = if is_crlf { "\r\n" } else { "\n" };
    let with_line_ends = |text: &str| text.replace("\r\n", "\n").replace('\n', newline);

    // The configured title may have headings of its own, so it is never searched.
    let title = with_line_ends(&entry.title);
    let below_title = old.strip_prefix(title.as_bytes()).unwrap_or(old);
    let (introduction, releases) = below_title.split_at(start_of_releases(below_title));

    let mut new = bom.to_vec();
    if !introduction.trim_ascii().is_empty() {
        let top = &old[..old.len() - releases.len()];
        let end = top.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |at| at + 1);
        new.extend([&top[..end], newline.as_bytes(), newline.as_bytes()].concat());
    } else if !title.is_empty() {
        new.extend([title.as_str(), newline].concat().bytes());
    }
    new.extend(with_line_ends(&entry.text).bytes());
    if !releases.is_empty() {
        new.extend(newline.bytes());
        new.extend(releases);
    }
    Some(new)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// The offset of the first line that opens a release. Failing that, of the first `##` heading that
/// could be one; failing that, of the end.
fn start_of_releases(text: &[u8]) -> usize {
    let all: Vec<Cow<'_, str>> = lines(text).map(String::from_utf8_lossy).collect();
    let offset = |line: usize| lines(text).take(line).map(<[u8]>::len).sum();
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
fn quoted_lines(line: &str, below: &[Cow<'_, str>]) -> usize {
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
