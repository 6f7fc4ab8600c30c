//! Making other people's text safe to show: commit subjects, names, the output of scripts.

use std::borrow::Cow;

use dispat_core::base::Mask;

/// Whether `c` can move the cursor, start an escape sequence or reorder what is around it.
pub(super) fn is_unsafe(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\t')
}

/// Where a text comes from, which decides what becomes of a secret that is also a public word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// dispat has made it from names, versions and paths, so the word stays.
    Own,
    /// It may quote a script or another program, so the word is masked.
    Foreign,
}

impl Source {
    pub(super) fn of_field(name: &str) -> Self {
        if ["error", "command"].contains(&name) { Self::Foreign } else { Self::Own }
    }

    fn apply<'t>(self, text: &'t str, mask: &Mask) -> Cow<'t, str> {
        match self {
            Self::Own => mask.apply_to_record(text),
            Self::Foreign => mask.apply(text),
        }
    }
}

/// `text` without secrets, not even one that colour codes cut in pieces.
pub(super) fn masked<'t>(text: &'t str, mask: &Mask, source: Source) -> Cow<'t, str> {
    let text = source.apply(text, mask);
    if let Cow::Owned(plain) = without_colours(&text)
        && let Cow::Owned(clean) = source.apply(&plain, mask)
    {
        return clean.into();
    }
    text
}

/// `text` masked and on one line, with its control characters spelt out.
pub(super) fn line(text: &str, mask: &Mask, source: Source) -> String {
    escaped(&without_colours(&masked(text, mask, source)), is_unsafe)
}

/// dispat's own `text` likewise, but the line ends stay, and no line is a workflow command.
pub(super) fn paragraphs(text: &str, mask: &Mask) -> String {
    let text = masked(text, mask, Source::Own).replace("\r\n", "\n");
    defused(&escaped(&text, |c| c != '\n' && is_unsafe(c)))
}

/// `text` with a backslash in whatever a runner of GitHub Actions would obey. Markdown shows both the same.
///
/// It does not depend on `GITHUB_ACTIONS`, which a container inside a job may not have been given.
pub(super) fn defused(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if content.strip_prefix("::").is_some_and(|rest| rest.contains("::")) {
            out.extend([&line[..line.len() - content.len()], "\\", content]);
        } else {
            out.push_str(line);
        }
    }
    out.replace("##[", r"##\[")
}

fn escaped(text: &str, must_escape: impl Fn(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if must_escape(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// Build tools colour their output, and those codes would be noise once spelt out.
fn without_colours(text: &str) -> Cow<'_, str> {
    const START: &str = "\x1b[";
    let Some((first, rest)) = text.split_once(START) else { return text.into() };
    let mut out = first.to_owned();
    for piece in rest.split(START) {
        let command = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        out.extend(command.strip_prefix('m').map_or([START, piece], |after| ["", after]));
    }
    out.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask() -> Mask {
        Mask::new(&[("NPM_TOKEN", "npm_4f9a1c77")].into_iter().collect())
    }

    #[test]
    fn nothing_in_a_line_can_drive_the_terminal() {
        let shown = line("a\r\nb\x1b[2J\x1b]0;t\x07\u{9b}\u{202e}\té", &mask(), Source::Foreign);
        assert_eq!(shown, "a\\r\\nb\\u{1b}[2J\\u{1b}]0;t\\u{7}\\u{9b}\\u{202e}\té");
    }

    #[test]
    fn colours_are_dropped_from_a_line() {
        assert_eq!(line("\x1b[1;32mok\x1b[m done", &mask(), Source::Foreign), "ok done");
    }

    #[test]
    fn colours_do_not_hide_a_secret_from_the_mask() {
        assert_eq!(
            masked("sent \x1b[31mnpm_\x1b[0m4f9a1c77", &mask(), Source::Foreign),
            "sent ***"
        );
        assert_eq!(masked("\x1b[31mred", &mask(), Source::Foreign), "\x1b[31mred");
    }

    #[test]
    fn only_what_a_runner_would_obey_is_changed() {
        let text = "::error::a\n \u{a0}::x y::\na ###[group]b\nstd::fs::read\n::1\n## [1.0.0]";
        let safe =
            "\\::error::a\n \u{a0}\\::x y::\na ###\\[group]b\nstd::fs::read\n::1\n## [1.0.0]";
        assert_eq!(defused(text), safe);
    }

    #[test]
    fn paragraphs_keep_their_line_ends_only() {
        assert_eq!(paragraphs("a\r\nb\rc npm_4f9a1c77\n", &mask()), "a\nb\\rc ***\n");
    }
}
