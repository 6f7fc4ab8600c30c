//! A parser's error in the user's terms, for the mistakes that people make most.

use super::{FileError, Format, TOO_DEEP};

impl FileError {
    /// This error of a parser in `source`, with what probably caused it.
    pub(crate) fn explained(self, format: Option<Format>, source: &str) -> Self {
        let says = |words: &str| self.message.contains(words);
        if ["recursion limit", "recursion depth", "nesting depth"].into_iter().any(says) {
            let of_toml = "the nesting reaches the limit of 80 levels in one key or value";
            let limit = if format == Some(Format::Toml) { of_toml } else { TOO_DEEP };
            let line = self.line.map(|line| format!("line {line}: ")).unwrap_or_default();
            return Self::new(line + limit);
        }
        // The parser may stumble on any line of a conflict, or on one after it.
        if let Some(at) = source.lines().position(|line| line.starts_with("<<<<<<< ")) {
            return Self::new(format!("resolve the merge conflict that starts at line {}", at + 1));
        }
        let remedy = self.line.map_or("", |line| remedy(&self.message, format, source, line));
        Self::new(format!("{self}{remedy}"))
    }
}

fn remedy(message: &str, format: Option<Format>, source: &str, line: usize) -> &'static str {
    let text = source.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let content = text.trim_start_matches([' ', '\t']);
    let has_comment =
        |mark: &str| content.starts_with(mark) || content.contains(&format!(" {mark}"));
    let says = |words: &str| message.contains(words);
    let is_about_a_sigil =
        says("unknown anchor") || says("anchor or alias") || says("unexpected character");
    match format {
        _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| text.starts_with(mark)) => {
            "; resolve the merge conflict"
        }
        _ if source.contains('\r') && !source.contains('\n') => {
            "; end lines with LF or CRLF, not CR"
        }
        _ if content.starts_with("```") => "; remove the Markdown code fence",
        _ if text.contains(['“', '”', '‘', '’']) => {
            "; use plain quotes, not typographic ones"
        }
        // In YAML the parser stumbles only on a later line.
        _ if source.lines().take(line).any(has_stray_space) => {
            "; replace the no-break spaces on this line or above with plain ones"
        }
        Some(Format::Json) if ["//", "/*", "#"].into_iter().any(has_comment) => {
            "; JSON has no comments, but YAML and TOML do"
        }
        Some(Format::Json) if ["NaN", "Infinity"].iter().any(|word| content.contains(word)) => {
            "; JSON has no NaN or Infinity"
        }
        Some(Format::Json) if content.starts_with('\'') => "; JSON strings take double quotes",
        Some(Format::Json) if says("invalid escape") => "; JSON writes a backslash as two",
        Some(Format::Toml) if says("invalid float") => {
            "; put quotes around a version or other text"
        }
        Some(Format::Yaml) if text[..text.len() - content.len()].contains('\t') => {
            "; indent YAML with spaces, not tabs"
        }
        Some(Format::Yaml) if starts_with_a_bracket(content) => {
            "; put quotes around text that starts with { or ["
        }
        Some(Format::Yaml) if says("mapping values") && content.matches(": ").count() > 1 => {
            "; put quotes around text that holds \": \""
        }
        Some(Format::Yaml) if is_about_a_sigil => {
            "; put quotes around text that starts with *, @, % or `"
        }
        _ => "",
    }
}

/// Whether a no-break space stands where the syntax wants a plain one.
fn has_stray_space(line: &str) -> bool {
    let marks = [":\u{a0}", "-\u{a0}", "=\u{a0}", "\u{a0}=", ",\u{a0}"];
    line.trim_start_matches(' ').starts_with('\u{a0}')
        || marks.iter().any(|mark| line.contains(mark))
}

/// Whether the value on a line goes on after a bracketed start, as `{name}/v{version}` does.
fn starts_with_a_bracket(line: &str) -> bool {
    let line = line.trim_start_matches(['-', ' ']);
    let value = line.split_once(": ").map_or(line, |(_, value)| value.trim_start());
    let closing = match value.chars().next() {
        Some('{') => '}',
        Some('[') => ']',
        _ => return false,
    };
    value.split_once(closing).is_some_and(|(inside, after)| {
        let after = after.trim_start();
        !inside.contains([':', ',']) && !after.is_empty() && !after.starts_with(['#', ','])
    })
}
