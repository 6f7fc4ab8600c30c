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
            Format::Yaml if text[..text.len() - content.len()].contains('\t') => {
                "; indent YAML with spaces, not tabs"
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
