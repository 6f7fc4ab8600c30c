//! Finding the entry of a release in a changelog, whichever tool or person wrote it.

use std::ops::Range;

use crate::base::TagName;
use crate::formats::markup::lines;

/// The bytes of the entry for `tag`: from its heading to that of the next release, or to the end.
///
/// The heading may name the tag or only its version, with or without a link. What stands in a code
/// fence or a comment is no heading.
///
/// ```
/// # use dispat_core::planning::notes::{entry_body, entry_span};
/// let changelog = "# Changelog\n\n## [1.1.0] - 2031-03-07\n\nNew.\n\n## ui@1.0.0 (then)\n";
/// let span = entry_span(changelog, &"ui@1.1.0".into()).unwrap();
/// assert_eq!(&changelog[span.clone()], "## [1.1.0] - 2031-03-07\n\nNew.\n\n");
/// assert_eq!(entry_body(&changelog[span]), "New.\n");
/// ```
pub fn entry_span(changelog: &str, tag: &TagName) -> Option<Range<usize>> {
    let mut headings = unquoted_lines(changelog).filter(Line::is_heading_of_release);
    let start = headings.find(|line| line.names(tag))?.start;
    // The name of a release may repeat its version.
    let next = headings.find(|line| line.level() == 2 || !line.names(tag));
    Some(start..next.map_or(changelog.len(), |line| line.start))
}

/// What stands below the heading of `entry`, without the blank lines around it.
pub fn entry_body(entry: &str) -> &str {
    let mut below = entry.split_inclusive('\n').skip(1).peekable();
    below.next_if(|line| is_underline(line));
    let mut filled = below.filter(|line| !line.trim().is_empty());
    let Some(first) = filled.next() else { return "" };
    let last = filled.last().unwrap_or(first);
    &entry[lines::span_of(entry, first).start..lines::span_of(entry, last).end]
}

/// The offset of the first line that opens a release. Failing that, of the first `##` heading that
/// could be one; failing that, of the end.
pub(super) fn start_of_releases(text: &str) -> usize {
    let could_be =
        |line: &Line| line.level() == 2 && !line.text.to_lowercase().contains("unreleased");
    let first = unquoted_lines(text).find(Line::may_open_release);
    first.or_else(|| unquoted_lines(text).find(could_be)).map_or(text.len(), |line| line.start)
}

/// A line outside code fences and comments.
struct Line<'a> {
    start: usize,
    text: &'a str,
    starts_paragraph: bool,
    is_underlined: bool,
}

impl Line<'_> {
    /// The number of `#` that make it a heading, or 0.
    fn level(&self) -> usize {
        let title = self.text.trim_start_matches('#');
        if title.starts_with(' ') { self.text.len() - title.len() } else { 0 }
    }

    /// Its words, without the links, tags and marks around them.
    fn words(&self) -> impl Iterator<Item = &str> {
        let words = self.text[self.level()..].split_whitespace();
        words.map(|word| {
            let word = word.strip_prefix("<small>").unwrap_or(word);
            let word = word.split([']', '<']).next().unwrap_or(word);
            word.trim_matches(['[', '*', '`', ':', ','])
        })
    }

    /// Knows `## ui@1.2.0 (...)`, `## [1.2] - ...` and `## 2031-03-07`; `# [1.2.0](...)` and
    /// `### v1.2.1`; and a paragraph that starts with a version, underlined or not.
    fn may_open_release(&self) -> bool {
        match self.level() {
            0 => {
                self.starts_paragraph
                    && starts_with_version(self.text.trim_start_matches(['[', 'v']))
            }
            2 => has_version_or_date(self.text),
            _ => self.words().next().is_some_and(|word| {
                word.char_indices().any(|(at, _)| starts_with_version(&word[at..]))
            }),
        }
    }

    /// Leaves out what a person may write inside an entry: `## Upgrading to 2.0`, or a sentence or a
    /// link's definition that starts with a version.
    fn is_heading_of_release(&self) -> bool {
        let is_date = |word: &str| word.split('-').filter(|it| has_digit(it)).count() == 3;
        let is_short = || self.words().count() <= 5 && !self.text.ends_with('.');
        self.may_open_release()
            && match self.level() {
                0 => self.is_underlined || is_short() && !self.text.contains("]: "),
                2 => self.words().take(2).any(has_version_or_date) || self.words().any(is_date),
                _ => true,
            }
    }

    fn names(&self, tag: &TagName) -> bool {
        let is_label = |word: &&str| {
            !word.contains(char::is_alphanumeric)
                || ["version", "release"].iter().any(|label| label.eq_ignore_ascii_case(word))
        };
        let Some(name) = self.words().find(|word| !is_label(word)) else { return false };
        let version = name.strip_prefix('v').unwrap_or(name);
        let Some(prefix) = tag.as_str().strip_suffix(version) else { return false };
        // In a file that packages share, `## v1.2.0 (date)` is the entry of the one with that tag.
        let is_other_tag = version != name && !prefix.is_empty() && self.text.contains(" (");
        name == tag.as_str()
            || starts_with_version(version)
                && !prefix.ends_with(|c: char| c.is_ascii_digit() || c == '.')
                && !is_other_tag
    }
}

fn unquoted_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut below = text.split_inclusive('\n');
    let mut starts_paragraph = true;
    let mut unclosed = Vec::new();
    std::iter::from_fn(move || {
        let whole = below.next()?;
        let line = Line {
            start: lines::span_of(text, whole).start,
            text: whole.trim_end(),
            starts_paragraph,
            is_underlined: below.clone().next().is_some_and(is_underline),
        };
        starts_paragraph = line.text.is_empty();
        // A stray mark hides nothing. Looking for the end of each would take quadratic time.
        if let Some(quote) = Quote::opened_by(line.text).filter(|it| !unclosed.contains(&it.mark)) {
            let mut after = below.clone();
            if after.any(|line| quote.is_closed_by(line)) {
                below = after;
            } else {
                unclosed.push(quote.mark);
            }
        }
        Some(line)
    })
}

/// A code fence or a comment, by its first character.
struct Quote {
    mark: char,
    length: usize,
}

impl Quote {
    fn opened_by(line: &str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let mark = text.chars().next().filter(|_| line.len() - text.len() < 4)?;
        let label = text.trim_start_matches(mark);
        let length = text.len() - label.len();
        let opens = match mark {
            '`' | '~' => length >= 3 && !label.contains(mark),
            _ => text.starts_with("<!--") && !text.contains("-->"),
        };
        opens.then_some(Self { mark, length })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let line = line.trim();
        match self.mark {
            '<' => line.contains("-->"),
            mark => line.len() >= self.length && line.chars().all(|c| c == mark),
        }
    }
}

fn is_underline(line: &str) -> bool {
    let line = line.trim_end();
    line.len() > 1 && [b'=', b'-'].iter().any(|mark| line.bytes().all(|b| b == *mark))
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn has_version_or_date(text: &str) -> bool {
    text.as_bytes().windows(3).any(|run| matches!(run, [b'0'..=b'9', b'.' | b'-', b'0'..=b'9']))
}

/// Whether `text` starts with `X.Y.Z`.
fn starts_with_version(text: &str) -> bool {
    fn after_number(text: &str) -> Option<&str> {
        let digits = text.bytes().take(20).take_while(u8::is_ascii_digit).count();
        (digits > 0).then(|| &text[digits..])
    }
    let after_next = |text| after_number(str::strip_prefix(text, '.')?);
    after_number(text).and_then(after_next).and_then(after_next).is_some()
}

#[cfg(test)]
mod tests;
