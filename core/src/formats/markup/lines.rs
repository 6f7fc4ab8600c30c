//! Adding and removing whole lines in a file's own line ends. Each removal undoes its addition.

use std::iter::zip;
use std::ops::Range;

/// Where `part`, a slice of `text`, lies in it.
pub(crate) fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The line end that `text` uses first.
pub(crate) fn ending(text: &str) -> &'static str {
    if text.find('\n').is_some_and(|at| text[..at].ends_with('\r')) { "\r\n" } else { "\n" }
}

/// The blanks that start the line of `offset`.
pub(crate) fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[start_of(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// `text` with `new` in place of `span`. The lines of `new` end in `\n`.
pub(crate) fn splice(text: &str, span: Range<usize>, new: &str) -> String {
    [&text[..span.start], &new.replace('\n', ending(text)), &text[span.end..]].concat()
}

/// `text` with the lines of `new`. Those that are the same at the top and at the bottom keep their ends.
pub(super) fn patch(text: &str, new: &str) -> String {
    let old: Vec<_> = text.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let is_same = |(old, new): &(&&str, &&str)| without_ending(old) == without_ending(new);
    // A last line without an end needs one before another can follow it.
    let top = zip(&old, &new).take_while(|pair| is_same(pair) && pair.0.ends_with('\n')).count();
    let bottom = zip(old[top..].iter().rev(), new[top..].iter().rev()).take_while(is_same).count();
    let span = old[..top].concat().len()..old[..old.len() - bottom].concat().len();
    splice(text, span, &new[top..new.len() - bottom].concat().replace("\r\n", "\n"))
}

/// Adds `lines` below the line of `offset`.
pub(crate) fn insert_below(text: &str, offset: usize, lines: &str) -> String {
    let end = text[offset..].find(['\r', '\n']).map_or(text.len(), |at| offset + at);
    splice(text, end..end, &format!("\n{lines}"))
}

/// Adds `lines` at the end, after a blank line.
pub(crate) fn append_block(text: &str, lines: &str) -> String {
    let is_closed = text.is_empty() || text.ends_with('\n');
    let block = if is_closed { format!("\n{lines}\n") } else { format!("\n\n{lines}") };
    splice(text, text.len()..text.len(), &block)
}

/// Removes the lines that `span` touches.
pub(crate) fn remove(text: &str, span: Range<usize>) -> String {
    let before = &text[..start_of(text, span.start)];
    match text[span.end..].split_once('\n') {
        Some((_, after)) => [before, after].concat(),
        None => without_ending(before).to_owned(),
    }
}

/// [`remove`], with the blank line above if nothing is left for it to set apart.
pub(crate) fn remove_block(text: &str, span: Range<usize>) -> String {
    let start = start_of(text, span.start);
    let above = without_ending(&text[..start]);
    let is_apart = (above.is_empty() || above.ends_with('\n'))
        && text[span.end..].lines().nth(1).is_none_or(str::is_empty);
    remove(text, if is_apart { above.len() } else { start }..span.end)
}

fn start_of(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}

fn without_ending(text: &str) -> &str {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(text)
}
