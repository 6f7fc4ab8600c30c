//! A parser's complaint, and the slip that probably caused it.

use super::{Format, Source, TOO_DEEP, TOO_LARGE};

pub(super) struct Fault {
    pub(super) message: String,
    pub(super) line: Option<usize>,
}

impl Fault {
    pub(super) fn is_too_deep(&self) -> bool {
        ["recursion limit", "recursion depth", TOO_DEEP]
            .iter()
            .any(|words| self.message.contains(words))
    }

    /// Puts the parser's words in the user's terms, for the slips that people make most.
    pub(super) fn explain(self, source: &Source) -> String {
        let Self { message, line } = &self;
        if message.contains("repetition limit") {
            return format!("{TOO_LARGE} through its aliases");
        }
        if self.is_too_deep() {
            let limit = match source.format {
                Format::Toml => "the nesting reaches the limit of 80 levels in one key or value",
                _ => TOO_DEEP,
            };
            return line.map_or_else(|| limit.into(), |line| format!("{limit} at line {line}"));
        }
        // The parser may stumble on any line of a conflict, or on one after it.
        if let Some(at) = source.text.lines().position(|line| line.starts_with("<<<<<<< ")) {
            return format!("resolve the merge conflict that starts at line {}", at + 1);
        }
        let text = line.and_then(|line| source.text.lines().nth(line.checked_sub(1)?));
        let text = text.unwrap_or_default();
        let content = text.trim_start_matches([' ', '\t']);
        let has_comment =
            |mark: &str| content.starts_with(mark) || content.contains(&format!(" {mark}"));
        let remedy = match source.format {
            _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| text.starts_with(mark)) => {
                "; resolve the merge conflict"
            }
            _ if content.starts_with("```") => "; remove the Markdown code fence",
            _ if text.contains(['“', '”', '‘', '’']) => {
                "; use plain quotes, not typographic ones"
            }
            // In YAML the parser stumbles only on a later line.
            _ if source.text.lines().take(line.unwrap_or(0)).any(has_stray_space) => {
                "; replace the no-break spaces on this line or above with plain ones"
            }
            Format::Json if ["//", "/*", "#"].into_iter().any(has_comment) => {
                "; JSON has no comments, but YAML and TOML do"
            }
            Format::Json if ["NaN", "Infinity"].iter().any(|word| content.contains(word)) => {
                "; JSON has no NaN or Infinity"
            }
            Format::Json if content.starts_with('\'') => "; JSON strings take double quotes",
            Format::Json if message.contains("invalid escape") => {
                "; JSON writes a backslash as two"
            }
            Format::Toml if message.starts_with("invalid float") => {
                "; put quotes around a version or other text"
            }
            Format::Yaml if text[..text.len() - content.len()].contains('\t') => {
                "; indent YAML with spaces, not tabs"
            }
            Format::Yaml if starts_with_a_bracket(content) => {
                "; put quotes around text that starts with { or ["
            }
            Format::Yaml
                if message.contains("mapping values") && content.matches(": ").count() > 1 =>
            {
                "; put quotes around text that holds \": \""
            }
            Format::Yaml if message.contains("alias") || message.contains("start any token") => {
                "; put quotes around text that starts with *, @, % or `"
            }
            _ => "",
        };
        let place =
            line.filter(|_| !message.contains(" at line ")).map(|line| format!(" at line {line}"));
        format!("{message}{}{remedy}", place.unwrap_or_default())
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
