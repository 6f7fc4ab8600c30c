//! Breaking sentences to the width of the screen.

use console::measure_text_width;

/// The columns of the help, and of a table where no screen says otherwise.
pub(crate) const WIDTH: usize = 100;

/// However deep the indent, a line has room for this many columns of text.
const LEAST_ROOM: usize = 30;

/// A line of `lead` and `text`, whose further lines are indented to where the text starts.
pub(crate) fn hanging(lead: &str, text: &str, width: Option<usize>) -> String {
    let columns = measure_text_width(lead);
    format!("{lead}{}\n", wrapped(text, columns, columns, width))
}

/// `text` as it follows the first `start` columns of a line, and goes on after `indent` blanks.
///
/// Without a `width` it stays on one line, where `grep` finds it. A command in backticks is never
/// broken, so that it can be copied.
pub(crate) fn wrapped(text: &str, start: usize, indent: usize, width: Option<usize>) -> String {
    let Some(width) = width.map(|width| width.max(indent + LEAST_ROOM)) else { return text.into() };
    let mut out = String::with_capacity(text.len());
    let mut column = start;
    for (position, word) in words(text).enumerate() {
        let length = measure_text_width(word);
        if position > 0 && column + 1 + length > width {
            out.push('\n');
            out.push_str(&" ".repeat(indent));
            column = indent;
        } else if position > 0 {
            out.push(' ');
            column += 1;
        }
        out.push_str(word);
        column += length;
    }
    out
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let are_paired = text.matches('`').count().is_multiple_of(2);
    let mut is_quoted = false;
    text.split(move |c| {
        is_quoted ^= c == '`' && are_paired;
        c == ' ' && !is_quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_filled_to_the_last_column_and_no_further() {
        let (word, line) = ("é".repeat(94), |text: String| hanging("  - ", &text, Some(WIDTH)));
        assert_eq!(line(format!("{word} a")), format!("  - {word} a\n"));
        assert_eq!(line(format!("{word} ab c")), format!("  - {word}\n    ab c\n"));
    }

    #[test]
    fn a_command_stays_on_one_line() {
        let text = "the branch is behind, so run `git pull --tags origin main` and release again";
        insta::assert_snapshot!(format!("hint: {}", wrapped(text, 6, 2, Some(40))), @r"
        hint: the branch is behind, so run
          `git pull --tags origin main` and
          release again
        ");
        assert_eq!(wrapped(text, 6, 2, None), text);
    }

    #[test]
    fn a_lone_backtick_and_wide_letters_are_broken_like_any_text() {
        let text = format!("` {}", "漢字 ".repeat(20));
        let lines = wrapped(text.trim(), 0, 0, Some(40));
        assert_eq!(lines.lines().map(measure_text_width).collect::<Vec<_>>(), [36, 39, 24]);
    }
}
