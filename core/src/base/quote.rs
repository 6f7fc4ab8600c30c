//! Quoting for the commands that dispat runs or suggests.

use std::borrow::Cow;

/// Spells `word` so that a POSIX shell reads it as one word, and as nothing but text.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_special = |c: char| c.is_whitespace() || r#"|&;<>()$`\"'*?[]#~!{}"#.contains(c);
    if word.is_empty() || word.contains(is_special) {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    } else {
        word.into()
    }
}
