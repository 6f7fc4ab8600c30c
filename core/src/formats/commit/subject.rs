//! What forges, git and habit put around the first line of a message.

/// Each layer of a revert costs a pass over the line, and no real one has this many.
const MOST_REVERTS: usize = 64;

/// `line` without what a forge writes around the title of a pull request.
pub(super) fn without_forge_words(line: &str) -> &str {
    let line = line.trim_start();
    // Azure DevOps and Bitbucket.
    let numbered = ["Merged PR ", "Pull request #"].iter().find_map(|prefix| {
        let (number, title) = line.strip_prefix(prefix)?.split_once(':')?;
        is_number(number).then(|| title.trim_start())
    });
    // Gitea and Gerrit.
    let gitea = || Some(line.strip_prefix("Merge pull request '")?.rsplit_once("' (#")?.0);
    let gerrit = || Some(line.strip_prefix("Merge \"")?.rsplit_once('"')?.0);
    numbered.or_else(gitea).or_else(gerrit).filter(|title| !title.is_empty()).unwrap_or(line)
}

/// `line` without leading emoji, `:emoji:` codes and labels such as `[SHOP-12]`.
pub(super) fn without_decoration(mut line: &str) -> &str {
    // Unicode counts the emoji for information as a letter.
    let is_emoji = |c: char| !c.is_ascii() && !c.is_alphanumeric() || c == '\u{2139}';
    let is_code_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '+' | '-');
    loop {
        line = line.trim_start_matches(|c: char| c.is_whitespace() || is_emoji(c));
        let after_code = line.strip_prefix(':').and_then(|rest| {
            let (code, rest) = rest.split_once(':')?;
            (!code.is_empty() && code.chars().all(is_code_char)).then_some(rest)
        });
        let after_label = || Some(line.strip_prefix('[')?.split_once(']')?.1);
        match after_code.or_else(after_label) {
            Some(rest) => line = rest,
            None => return line,
        }
    }
}

/// Cuts off the ` (#12)` that a forge appends, and gives its number.
pub(crate) fn split_request_number(title: &str) -> (&str, Option<u64>) {
    let split = || {
        let (text, number) = title.strip_suffix(')')?.rsplit_once(" (#")?;
        Some((text, Some(number.parse().ok()?)))
    };
    split().unwrap_or((title, None))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

/// A first line, with the reverts around it peeled off.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Title {
    /// The first line of the original change, without the number of its pull request.
    pub text: String,
    /// How often that change has been reverted: `Revert "..."` counts once, `Reapply "..."` twice.
    pub reverts: usize,
}

impl Title {
    /// The title in `line`, and the number of its pull request.
    pub fn read(line: &str) -> (Self, Option<u64>) {
        let (line, number) = split_request_number(without_forge_words(line).trim_end());
        let mut reverts = 0;
        let mut text = line;
        if let Some((kind, reverted)) = line.split_once(": ")
            && kind.split(['(', '!']).next().is_some_and(|it| it.eq_ignore_ascii_case("revert"))
        {
            reverts = 1;
            text = split_request_number(reverted.trim_matches('"')).0;
        }
        let (inner, original) = peel_reverts(text);
        (Self { text: original.to_owned(), reverts: reverts + inner }, number)
    }
}

/// How many reverts git has wrapped around a first line, and that line.
pub(super) fn peel_reverts(line: &str) -> (usize, &str) {
    let (mut reverts, mut line) = (0, line);
    while let Some((count, quoted)) = quoted_by_revert(line).filter(|_| reverts < MOST_REVERTS) {
        reverts += count;
        line = split_request_number(quoted).0;
    }
    (reverts, line)
}

/// The text in the quotes of `Revert "..."` or `Reapply "..."`, and how many reverts that stands for.
pub(super) fn quoted_by_revert(line: &str) -> Option<(usize, &str)> {
    let (count, rest) =
        [("Revert \"", 1), ("Reapply \"", 2)].into_iter().find_map(|(word, count)| {
            let (start, rest) = line.split_at_checked(word.len())?;
            start.eq_ignore_ascii_case(word).then_some((count, rest))
        })?;
    // A forge may have cut a long line short, and the closing quote with it.
    Some((count, rest.rsplit_once('"').map_or(rest, |(quoted, _)| quoted)))
}
