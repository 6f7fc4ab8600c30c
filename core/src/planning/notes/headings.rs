//! Finding the entry of a release in a changelog, whichever tool or person wrote it.

use std::ops::Range;

use crate::base::TagName;
use crate::formats::commit::Fence;
use crate::formats::markup::lines;

/// Ends an entry above text that would pass for a part of it, such as `## Older changes`.
pub(super) const END_OF_ENTRY: &str = "<!-- end of the entry -->";

/// The bytes of the entry for `tag`: from its heading to the next release with its anchors, or to the
/// end.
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
    let mut lines = unquoted_lines(changelog);
    let start = lines.find(|line| line.is_heading_of_release() && line.names(tag))?.start;
    let end = lines.find_map(|line| {
        if line.text == END_OF_ENTRY {
            let mut below = changelog[line.start..].split_inclusive('\n').skip(1);
            let next = below.find(|line| !line.trim().is_empty());
            return Some(next.map_or(changelog.len(), |it| lines::span_of(changelog, it).start));
        }
        // The name of a release may repeat its version.
        let is_next = line.is_heading_of_release() && (line.level() == 2 || !line.repeats(tag));
        is_next.then_some(line.top)
    });
    Some(start..end.unwrap_or(changelog.len()))
}

/// `entry` without the comment that ends it, if it has that.
pub(super) fn above_end(entry: &str) -> Option<&str> {
    entry.trim_end().strip_suffix(END_OF_ENTRY).filter(|above| above.ends_with('\n'))
}

/// What stands below the heading of `entry`, without the blank lines around it.
pub fn entry_body(entry: &str) -> &str {
    let entry = above_end(entry).unwrap_or(entry);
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
    first.or_else(|| unquoted_lines(text).find(could_be)).map_or(text.len(), |line| line.top)
}

/// A line outside code fences and comments.
struct Line<'a> {
    start: usize,
    /// The start of the anchors above it, or else its own.
    top: usize,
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

    /// Its words, without the addresses of links and the tags and marks around them.
    fn words(&self) -> impl Iterator<Item = &str> {
        let mut rest = &self.text[self.level()..];
        let pieces = std::iter::from_fn(move || {
            let (piece, markup) = rest.split_at(rest.find([']', '<']).unwrap_or(rest.len()));
            let after = |close| markup.split_once(close).map_or("", |it| it.1);
            rest = match markup.as_bytes() {
                [] if piece.is_empty() => return None,
                [] => "",
                [b']', b'(', ..] => after(')'),
                [b'<', b'/' | b'a'..=b'z' | b'!', ..] => after('>'),
                _ => &markup[1..],
            };
            Some(piece)
        });
        let words = pieces.flat_map(str::split_whitespace);
        words.map(|word| word.trim_matches(['[', '*', '`', ':', ','])).filter(|it| !it.is_empty())
    }

    /// Knows `## ui@1.2.0 (...)`, `## [1.2] - ...` and `## 2031-03-07`; `# [1.2.0](...)` and
    /// `### v1.2.1`; a paragraph that starts with a version, underlined or not; and a version with a
    /// name or a label.
    fn may_open_release(&self) -> bool {
        let level = self.level();
        let is_paragraph = self.starts_paragraph && !self.text.starts_with([' ', '\t', '-', '>']);
        // Front matter may have `version: 1.2.0`.
        let is_key = |key: &str| key.chars().all(|c| c.is_alphabetic() || c == '_');
        let is_setting = || self.text.split_once(": ").is_some_and(|(key, _)| is_key(key));
        if level == 0 && (!is_paragraph || is_setting()) {
            return false;
        }
        let Some(first) = self.words().find(|word| !is_mark(word)) else { return false };
        if first.trim_matches(['(', ')', '_']).eq_ignore_ascii_case("unreleased") {
            return false;
        }
        self.has_version_after_name()
            || match level {
                0 if self.is_underlined => has_version(first) || is_date(first),
                0 => starts_with_version(self.text.trim_start_matches(['[', 'v'])),
                2 => self.words().any(has_version_or_date),
                _ => self.words().next().is_some_and(has_version),
            }
    }

    /// Knows `Version 1.2` in any line, `ui 1.2.0` in a title, and `The UI 1.2.0 (2031-03-07)` in any
    /// heading. If a sentence goes on after the version, it is none of those.
    fn has_version_after_name(&self) -> bool {
        let words: Vec<_> = self.words().filter(|word| !is_mark(word)).take(12).collect();
        let is_number = |word: &&str| {
            let number = word.trim_start_matches('v');
            number.starts_with(|c: char| c.is_ascii_digit()) && number.contains('.')
        };
        let Some(at) = words.iter().position(is_number).filter(|at| *at > 0) else { return false };
        let (name, version, after) = (&words[..at], words[at], &words[at + 1..]);
        let is_year =
            |word: &&str| word.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
        let is_dated = after.iter().take(5).any(is_year);
        let is_heading = self.level() > 0 || self.is_underlined;
        let mut following = self.words().skip_while(|word| *word != version).skip(1);
        let goes_on = following.next().is_some_and(|word| word.starts_with(char::is_alphabetic));
        if goes_on && !(is_dated && is_heading) || !has_version_or_date(version) {
            return false;
        }
        let is_title = self.level() == 1 || self.is_underlined;
        let is_of_file = |word: &&str| {
            ["changelog", "changes", "history", "notes"]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(word))
        };
        let is_named = is_title && name.len() == 1 && !name.iter().any(is_of_file);
        name.iter().all(|word| is_label(word)) && (is_heading || !self.text.ends_with('.'))
            || is_heading && is_dated && has_version(version)
            || is_named && has_version(version)
            || is_title && name.len() == 2 && is_label(name[1])
    }

    /// Leaves out what a person may write inside an entry: `## Upgrading to 2.0`, or a sentence or a
    /// link's definition that starts with a version.
    fn is_heading_of_release(&self) -> bool {
        let is_short = || self.words().count() <= 5 && !self.text.ends_with('.');
        let is_first = |title: &str| {
            ["first release", "initial release"].iter().any(|it| it.eq_ignore_ascii_case(title))
        };
        self.text.strip_prefix("## ").is_some_and(is_first)
            || self.may_open_release()
                && match self.level() {
                    0 => self.is_underlined || is_short() && !self.text.contains("]: "),
                    2 => {
                        self.words().take(2).any(has_version_or_date)
                            || self.words().any(is_date)
                            || self.has_version_after_name()
                    }
                    _ => true,
                }
    }

    fn names(&self, tag: &TagName) -> bool {
        let mut words = self.words().filter(|word| !is_mark(word) && !is_label(word));
        let Some(name) = words.next() else { return false };
        if let Some(version) = words.next().filter(|_| !has_version_or_date(name)) {
            let Some(prefix) = before_version(tag, version) else { return false };
            let owner =
                prefix.strip_suffix('v').unwrap_or(prefix).trim_end_matches(['@', '-', '/']);
            return owner.eq_ignore_ascii_case(name) || owner.is_empty() && self.level() == 1;
        }
        // In a file that packages share, `## v1.2.0 (date)` is the entry of the one with that tag.
        let is_other_tag =
            |prefix: &str| name.starts_with('v') && !prefix.is_empty() && self.text.contains(" (");
        name == tag.as_str() || before_version(tag, name).is_some_and(|it| !is_other_tag(it))
    }

    /// Whether it has `tag` or its version, wherever that stands.
    fn repeats(&self, tag: &TagName) -> bool {
        self.words().any(|word| word == tag.as_str() || before_version(tag, word).is_some())
    }
}

/// What `tag` has before its version, if `word` is that version.
fn before_version<'a>(tag: &'a TagName, word: &str) -> Option<&'a str> {
    let version =
        Some(word.strip_prefix('v').unwrap_or(word)).filter(|it| starts_with_version(it))?;
    let prefix = tag.as_str().strip_suffix(version)?;
    (!prefix.ends_with(|c: char| c.is_ascii_digit() || c == '.')).then_some(prefix)
}

fn is_mark(word: &str) -> bool {
    !word.contains(char::is_alphanumeric)
}

fn is_label(word: &str) -> bool {
    ["version", "release"].iter().any(|label| label.eq_ignore_ascii_case(word))
}

fn is_date(word: &str) -> bool {
    word.split('-').filter(|it| has_digit(it)).count() == 3
}

/// Whether `line` is only a target for links, such as `<a name="1.2.0"></a>`.
fn is_anchor(line: &str) -> bool {
    let Some((tag, rest)) = line.trim_start().split_once('>') else { return false };
    let Some((name, attributes)) = tag.strip_prefix('<').and_then(|it| it.split_once(' ')) else {
        return false;
    };
    let closing = rest.trim_start().strip_prefix("</").and_then(|it| it.strip_suffix('>'));
    attributes.split(' ').any(|it| it.starts_with("name=") || it.starts_with("id="))
        && (closing == Some(name) || rest.is_empty() && (name == "a" || tag.ends_with('/')))
}

fn unquoted_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut below = text.split_inclusive('\n');
    let mut starts_paragraph = true;
    let mut anchors = None;
    let mut unclosed = Vec::new();
    std::iter::from_fn(move || {
        let whole = below.next()?;
        let start = lines::span_of(text, whole).start;
        let line = Line {
            start,
            top: anchors.unwrap_or(start),
            text: whole.trim_end(),
            starts_paragraph,
            is_underlined: below.clone().next().is_some_and(is_underline),
        };
        let is_anchor = is_anchor(line.text);
        starts_paragraph = line.text.is_empty() || is_anchor;
        anchors = if is_anchor { Some(line.top) } else { anchors.filter(|_| starts_paragraph) };
        // A stray mark hides nothing. Looking for the end of each would take quadratic time.
        if let Some(quote) = Quote::opened_by(line.text).filter(|it| !unclosed.contains(&it.mark()))
        {
            let mut after = below.clone();
            if after.any(|line| quote.is_closed_by(line)) {
                below = after;
            } else {
                unclosed.push(quote.mark());
            }
        }
        Some(line)
    })
}

/// Lines that hold no heading.
#[derive(Clone, Copy)]
enum Quote {
    Code(Fence),
    Comment,
}

impl Quote {
    fn opened_by(line: &str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        if line.len() - text.len() >= 4 {
            None
        } else if text.starts_with("<!--") && !text.contains("-->") {
            Some(Self::Comment)
        } else {
            Fence::opened_by(text).map(Self::Code)
        }
    }

    /// The character that it starts with.
    fn mark(self) -> char {
        match self {
            Self::Code(fence) => fence.mark,
            Self::Comment => '<',
        }
    }

    fn is_closed_by(self, line: &str) -> bool {
        match self {
            Self::Code(fence) => fence.is_closed_by(line.trim()),
            Self::Comment => line.contains("-->"),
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

fn has_version(word: &str) -> bool {
    !word.contains("://") && word.char_indices().any(|(at, _)| starts_with_version(&word[at..]))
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
