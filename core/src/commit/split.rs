//! From the bytes of a message to the clean text of each unit.
//!
//! Clean text has LF line ends, no space or tab before one, no blank line at either end and no
//! escaped separator.

use std::borrow::Cow;

use super::finding::Report;
use crate::code::Code;
use crate::workspace::ParserOptions;

const BLANKS: [char; 2] = [' ', '\t'];
const LINE_ENDS: [char; 2] = ['\r', '\n'];
const BLANK_LINES: [char; 4] = [' ', '\t', '\r', '\n'];

/// Whether `text` can be `parser.separator`: three or more visible ASCII characters, of which the
/// first is not `a-z`, so that no header is mistaken for it.
pub fn is_valid_separator(text: &str) -> bool {
    text.len() >= 3
        && text.bytes().all(|b| b.is_ascii_graphic())
        && !text.starts_with(|c: char| c.is_ascii_lowercase())
}

/// The units of `message` and their number, or `None` if the message as a whole is refused.
pub(super) fn units<'a, 'b>(
    message: &'a [u8],
    options: &'b ParserOptions,
    report: &mut Report,
) -> Option<(impl Iterator<Item = Cow<'a, str>> + use<'a, 'b>, usize)> {
    let text = decode(message, options).map_err(|(code, why)| report.add(code, why)).ok()?;
    let separator = options.separator.as_str();
    let (mut count, mut empty) = (0, 0);
    for piece in pieces(text, separator) {
        if piece.is_empty() { empty += 1 } else { count += 1 }
    }
    let most = options.limits.units_per_message;
    if count > most {
        report.add(
            Code::E158,
            format!(
                "the message has {count} units and the limit is {most}; split the commit, or \
                 raise parser.limits.unitsPerMessage"
            ),
        );
        return None;
    }
    for _ in 0..empty {
        report.add(Code::W001, format!("a unit is empty; remove the `{separator}` beside it"));
    }
    let units = pieces(text, separator).filter(|piece| !piece.is_empty());
    Some((units.map(move |piece| clean(piece, separator)), count))
}

fn decode<'a>(message: &'a [u8], options: &ParserOptions) -> Result<&'a str, (Code, String)> {
    let text = str::from_utf8(message).map_err(|error| {
        let at = error.valid_up_to();
        let advice = "write it in UTF-8, or set i18n.commitEncoding before committing";
        (Code::E001, format!("the message is not UTF-8 at byte {at}; {advice}"))
    })?;
    let (size, most) = (text.trim_matches('\n').len(), options.limits.message_bytes);
    if size > most {
        let advice = "shorten it, or raise parser.limits.messageBytes";
        return Err((
            Code::E158,
            format!("the message has {size} bytes and the limit is {most}; {advice}"),
        ));
    }
    match text.trim_start_matches('\u{feff}').trim_end_matches(BLANK_LINES) {
        "" => Err((Code::E002, "the message is empty; write `type(scope): description`".into())),
        text => Ok(text),
    }
}

/// The text between separator lines, less the blank lines around it.
fn pieces<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        // Most messages have no separator, and one search for it is cheaper than visiting each line.
        let cut = text.match_indices(separator).find_map(|(at, _)| {
            let (above, below) = (&text[..at], &text[at + separator.len()..]);
            let is_line = (above.is_empty() || above.ends_with(LINE_ENDS))
                && below
                    .trim_start_matches(BLANKS)
                    .chars()
                    .next()
                    .is_none_or(|c| LINE_ENDS.contains(&c));
            is_line.then_some((above, below))
        });
        rest = cut.map(|(_, below)| below);
        Some(trim_blank_lines(cut.map_or(text, |(above, _)| above)))
    })
}

/// Keeps the indentation of the first line that has text.
fn trim_blank_lines(text: &str) -> &str {
    let text = text.trim_end_matches(BLANK_LINES);
    let lead = &text[..text.len() - text.trim_start_matches(BLANK_LINES).len()];
    &text[lead.rfind(LINE_ENDS).map_or(0, |at| at + 1)..]
}

fn clean<'a>(piece: &'a str, separator: &str) -> Cow<'a, str> {
    fn clean_line<'a>(line: &'a str, separator: &str) -> &'a str {
        let line = line.trim_end_matches(BLANKS);
        line.strip_prefix('\\').filter(|escaped| *escaped == separator).unwrap_or(line)
    }
    if !piece.contains('\r') && piece.split('\n').all(|line| clean_line(line, separator) == line) {
        return Cow::Borrowed(piece);
    }
    let lines = piece.split("\r\n").flat_map(|run| run.split(LINE_ENDS));
    Cow::Owned(lines.map(|line| clean_line(line, separator)).collect::<Vec<_>>().join("\n"))
}
