//! From the bytes of a message to the clean text of each unit.
//!
//! Clean text is UTF-8, and has LF line ends, no space or tab before one, and no blank line at either
//! end.

use std::borrow::Cow;

use super::Origin;
use super::finding::{Quoted, Report};
use super::header::Header;
use super::lines::lines;
use crate::base::Code;
use crate::model::workspace::ParserOptions;

const BLANKS: [char; 2] = [' ', '\t'];

/// Whether `text` can be `parser.separator`: three or more visible ASCII characters, of which the
/// first is not `a-z`, so that no header is mistaken for it.
pub(crate) fn is_valid_separator(text: &str) -> bool {
    text.len() >= 3
        && text.bytes().all(|b| b.is_ascii_graphic())
        && !text.starts_with(|c: char| c.is_ascii_lowercase())
}

/// The clean text of `message`. `None` if it is too long.
pub(super) fn decode<'a>(
    message: &'a [u8],
    options: &ParserOptions,
    report: &mut Report,
) -> Option<Cow<'a, str>> {
    let (size, most) = (message.trim_ascii().len(), options.limits.message_bytes);
    if size > most {
        let advice = "shorten it, or raise parser.limits.messageBytes";
        let message = format!("the message has {size} bytes and the limit is {most}; {advice}");
        report.add(Code::E158, message);
        return None;
    }
    Some(match String::from_utf8_lossy(message) {
        Cow::Borrowed(text) => clean(text),
        Cow::Owned(text) => Cow::Owned(clean(&text).into_owned()),
    })
}

pub(super) fn clean(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}').trim_ascii();
    if !text.contains('\r') && !text.split('\n').any(|line| line.ends_with(BLANKS)) {
        return Cow::Borrowed(text);
    }
    let lines = text.split("\r\n").flat_map(|run| run.split(['\r', '\n']));
    Cow::Owned(lines.map(|line| line.trim_end_matches(BLANKS)).collect::<Vec<_>>().join("\n"))
}

/// The text of the first unit, and that of each further one.
///
/// People and bots draw rules with the separator too, so it cuts only above a header that names a
/// package.
pub(super) fn units<'a>(
    text: &'a str,
    options: &ParserOptions,
    origin: &Origin,
    report: &mut Report,
) -> (&'a str, Vec<&'a str>) {
    let separator = options.separator.as_str();
    // Most messages have no separator, and one search for it is cheaper than visiting each line.
    if !text.contains(separator) {
        return (text, Vec::new());
    }
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut rule = None;
    for line in lines(text).filter(|line| !line.text.is_empty()) {
        if line.text == separator && !line.is_quoted {
            rule.get_or_insert(line.start);
        } else if let Some(end) = rule.take() {
            if end == 0 {
                start = line.start;
            } else if Header::scope_in(line.text).is_some_and(|it| (origin.names_package)(&it)) {
                pieces.push(text[start..end].trim_end_matches('\n'));
                start = line.start;
            } else if Header::is_conventional(line.text, options) {
                let header = Quoted(line.text);
                let advice = "name a package in its scope to make it a unit";
                let message = format!("{header} below `{separator}` is read as text; {advice}");
                report.add(Code::W136, message);
            }
        }
    }
    pieces.push(&text[start..]);
    (pieces.remove(0), pieces)
}

/// Takes the backslash off each line that is an escaped separator.
pub(super) fn unescape<'a>(body: &'a str, separator: &str) -> Cow<'a, str> {
    let escaped = |line: &'a str| line.strip_prefix('\\').filter(|rest| *rest == separator);
    if body.split('\n').all(|line| escaped(line).is_none()) {
        return Cow::Borrowed(body);
    }
    let lines = body.split('\n').map(|line| escaped(line).unwrap_or(line));
    Cow::Owned(lines.collect::<Vec<_>>().join("\n"))
}
