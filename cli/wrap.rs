//! Breaking text into lines that fit a terminal.

/// The most characters of a line.
pub(crate) const WIDTH: usize = 100;

/// `lead` and then `text`, whose further lines are indented to where it starts. Each line is ended.
///
/// A word that is longer than a line stays whole, and so does a short piece of code in backticks.
pub(crate) fn hanging(lead: &str, text: &str) -> String {
    let indent = lead.chars().count();
    let mut lines = lead.to_owned();
    let mut column = indent;
    for word in pieces(text) {
        let length = word.chars().count();
        if column > indent && column + 1 + length > WIDTH {
            lines.push('\n');
            lines.push_str(&" ".repeat(indent));
            column = indent;
        } else if column > indent {
            lines.push(' ');
            column += 1;
        }
        lines.push_str(&word);
        column += length;
    }
    lines + "\n"
}

/// The words of `text`, where those between backticks count as one while they are few.
fn pieces(text: &str) -> Vec<String> {
    const LONGEST_CODE: usize = 40;
    let mut pieces = Vec::new();
    let mut code: Vec<&str> = Vec::new();
    let mut is_in_code = false;
    for word in text.split_whitespace() {
        code.push(word);
        is_in_code ^= word.matches('`').count() % 2 == 1;
        if is_in_code {
            continue;
        }
        let joined = code.join(" ");
        if joined.len() <= LONGEST_CODE {
            pieces.push(joined);
        } else {
            pieces.extend(code.iter().map(ToString::to_string));
        }
        code.clear();
    }
    pieces.extend(code.iter().map(ToString::to_string));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_filled_to_the_last_column_and_no_further() {
        let word = "é".repeat(94);
        assert_eq!(hanging("  - ", &format!("{word} a")), format!("  - {word} a\n"));
        assert_eq!(hanging("  - ", &format!("{word} ab c")), format!("  - {word}\n    ab c\n"));
    }

    #[test]
    fn a_short_piece_of_code_is_not_broken() {
        let word = "x".repeat(94);
        assert_eq!(hanging("", &format!("{word} `fix: a` b")), format!("{word}\n`fix: a` b\n"));
    }
}
