//! The words and strings of a manifest that is a program: enough to find the values that are literal.

use crate::formats::markup::{Quoting, ValueSpan};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// What stands between the quotes of a string.
    Text(&'a str),
    /// Any other character but a space. The end of a line is one.
    Mark(char),
}

/// How the comments of a language start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comments {
    Hash,
    Slashes,
}

/// The tokens of `source`. A quote that its line does not close is a mark, as in a regular expression.
pub(super) fn tokens(source: &str, comments: Comments) -> Vec<Token<'_>> {
    let (line_comment, block) = match comments {
        Comments::Hash => ("#", ("\n=begin", "\n=end")),
        Comments::Slashes => ("//", ("/*", "*/")),
    };
    let blocks = [block, ("\"\"\"", "\"\"\""), ("'''", "'''")];
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut found = Vec::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        if let Some((open, close)) = blocks.iter().find(|(open, _)| rest.starts_with(open)) {
            rest = rest[open.len()..].split_once(close).map_or("", |(_, after)| after);
        } else if rest.starts_with(line_comment) {
            rest = rest.trim_start_matches(|c| c != '\n');
        } else if let Some(text) = string(rest) {
            found.push(Token::Text(text));
            rest = &rest[text.len() + 2..];
        } else if is_in_word(first) {
            let after = rest.trim_start_matches(is_in_word);
            found.push(Token::Word(&rest[..rest.len() - after.len()]));
            rest = after;
        } else {
            found.extend((first == '\n' || !first.is_whitespace()).then_some(Token::Mark(first)));
            rest = &rest[first.len_utf8()..];
        }
    }
    found
}

/// The content of the string that `source` starts with.
fn string(source: &str) -> Option<&str> {
    let quote = source.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let mut characters = source.char_indices().skip(1).take_while(|(_, it)| *it != '\n');
    while let Some((at, character)) = characters.next() {
        if character == quote {
            return Some(&source[1..at]);
        }
        if character == '\\' {
            characters.next();
        }
    }
    None
}

/// The span of `text`, which is a part of `source`, unless the language would fill something in.
pub(super) fn literal(source: &str, text: &str) -> Option<ValueSpan> {
    let is_plain = !text.contains(['$', '\\']) && !text.contains("#{");
    is_plain.then(|| ValueSpan::of_slice(source, text, Quoting::None))
}

/// The span of the string that `value` is, if its statement has nothing more.
pub(super) fn sole_literal(source: &str, value: &[Token<'_>]) -> Option<ValueSpan> {
    match value {
        [Token::Text(text)]
        | [Token::Text(text), Token::Mark('\n' | ';' | '}'), ..]
        | [Token::Text(text), Token::Mark('.'), Token::Word("freeze"), ..] => literal(source, text),
        _ => None,
    }
}
