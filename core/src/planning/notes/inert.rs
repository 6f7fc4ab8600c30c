//! Commit text as Markdown that only reads.
//!
//! It opens no HTML, comment, fence or heading, mentions nobody, closes no issue and runs no quick
//! action. Emphasis, code spans, plain web links, lists and e-mail addresses stay as they are.

mod closing;
mod inline;

pub(super) use closing::without_closing_words;

use crate::formats::commit::Fence;

/// `text` as one line of Markdown, which may stand at the start of a line or anywhere in one.
pub(crate) fn inert(text: &str) -> String {
    without_closing_words(&escape_start(inline::escape(visible(text).trim())))
}

/// The paragraphs, lists and code of `text`. It has to stand below a blank line.
///
/// A list has one level, and code is indented, so that it ends with its last line.
pub(super) fn inert_blocks(text: &str) -> String {
    let mut written = Vec::new();
    // The width of the marker of the list that may still be open.
    let mut list = 0;
    let mut may_be_closed = true;
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let is_below_blank = written.last().is_none_or(String::is_empty);
        let mut code = Vec::new();
        if let Some(fence) = Fence::opened_by(line.trim_start()).filter(|_| may_be_closed) {
            let end = lines.clone().position(|line| fence.is_closed_by(line.trim()));
            may_be_closed = end.is_some();
            code.extend(lines.by_ref().take(end.map_or(0, |end| end + 1)));
            if code.pop().is_some() && code.is_empty() {
                continue;
            }
        } else if is_below_blank && list == 0 && is_indented(line) {
            let more = lines.clone().take_while(|line| is_indented(line)).count();
            let indented = [line].into_iter().chain(lines.by_ref().take(more));
            code.extend(indented.map(|line| line.strip_prefix('\t').unwrap_or_else(|| &line[4..])));
        }

        if !code.is_empty() {
            let indentation = " ".repeat(list + 4);
            let indent = |line| format!("{indentation}{}", visible(line)).trim_end().to_owned();
            written.extend((!is_below_blank).then(String::new));
            written.extend(code.into_iter().map(indent));
            written.push(String::new());
        } else if line.trim().is_empty() {
            written.extend((!is_below_blank).then(String::new));
        } else {
            let (marker, text) = split_marker(line.trim());
            list = if is_below_blank && marker.is_empty() { 0 } else { list.max(marker.len()) };
            written.push(format!("{marker}{}", inert(text)));
        }
    }
    without_closing_words(written.join("\n").trim_matches('\n'))
}

fn is_indented(line: &str) -> bool {
    (line.starts_with("    ") || line.starts_with('\t')) && !line.trim().is_empty()
}

/// The `- ` or `1. ` that makes `line` an item of a list, and the rest.
fn split_marker(line: &str) -> (&str, &str) {
    let digits = line.bytes().take(9).take_while(u8::is_ascii_digit).count();
    let is_marker = match line.as_bytes()[digits..] {
        [b'-' | b'*' | b'+', b' ', ..] => digits == 0,
        [b'.' | b')', b' ', ..] => digits > 0,
        _ => false,
    };
    line.split_at(if is_marker { digits + 2 } else { 0 })
}

/// Keeps the start of `line` from opening a block, underlining the line above, or being a command.
fn escape_start(mut line: String) -> String {
    let ends_word = |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = line.len() - after_number.len();
    let is_rule = line.chars().all(|c| matches!(c, '-' | '=' | '*' | '_' | '|' | ':' | ' ' | '\t'));
    let opens = match after_number.chars().next() {
        None => false,
        Some(c) if digits > 0 => matches!(c, '.' | ')') && ends_word(&after_number[1..]),
        Some('>' | '/') => true,
        Some('#') => ends_word(line.trim_start_matches('#')),
        Some('-' | '*' | '+') if ends_word(&line[1..]) => true,
        // GitLab starts a definition with a colon.
        Some(_) => is_rule || line.starts_with("~~~") || line.starts_with(": "),
    };
    if opens {
        line.insert(digits, '\\');
    }
    line
}

/// Spells out the characters that a terminal would obey, and those that reorder or break a line.
fn visible(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for c in line.chars() {
        let is_obeyed = c.is_control() && c != '\t'
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if is_obeyed { text.extend(c.escape_default()) } else { text.push(c) }
    }
    text
}
