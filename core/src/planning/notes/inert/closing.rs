//! Words such as `fixes #12`, which close an issue when they stand in a pull request.

/// It shows nothing and is no space, so the word and the issue no longer follow each other.
const WORD_JOINER: char = '\u{2060}';

/// No issue is looked for beyond this many bytes, which keeps the time linear.
const MAX_DISTANCE: usize = 512;

/// `text` with an invisible character after each word that would close an issue.
///
/// GitLab looks for them in the source, so code is no exception.
pub(in crate::planning::notes) fn without_closing_words(text: &str) -> String {
    let mut written = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(|c: char| c.is_ascii_alphabetic()) {
        let after = rest[start..].trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let end = rest.len() - after.len();
        written.push_str(&rest[..end]);
        if is_closing_word(&rest[start..end]) && leads_to_issue(after) {
            written.push(WORD_JOINER);
        }
        rest = after;
    }
    written + rest
}

/// The words of GitHub, Gitea and GitLab together.
fn is_closing_word(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let stems = ["clos", "fix", "resolv", "implement", "reopen"];
    let ending = stems.iter().find_map(|stem| word.strip_prefix(stem));
    ending.is_some_and(|ending| matches!(ending, "" | "e" | "s" | "es" | "ed" | "ing"))
}

fn leads_to_issue(after: &str) -> bool {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ':' | '*' | '_' | '~' | '\\');
    let is_cut = after.len() > MAX_DISTANCE;
    let after = &after[..after.floor_char_boundary(MAX_DISTANCE)];
    let next = after.trim_start_matches(is_gap);
    if !after[..after.len() - next.len()].contains(|c: char| c.is_whitespace() || c == ':') {
        return false;
    }
    let is_label = |word: &&str| ["issue", "issues"].iter().any(|it| it.eq_ignore_ascii_case(word));
    match next.split_whitespace().find(|word| !is_label(word)) {
        // In parentheses stands the pull request, which no forge takes for the object of the word.
        Some(word) => is_issue(word) && !word.starts_with('('),
        None => is_cut,
    }
}

/// Knows `#12`, `acme/app#12`, `!12`, `GH-12`, `SHOP-12`, links and the addresses of issues.
fn is_issue(word: &str) -> bool {
    let is_numbered = |run: &[u8]| {
        matches!(run, [_, b'#' | b'!', b'0'..=b'9'] | [b'#' | b'!', b'0'..=b'9', ..])
            || matches!(run, [b'A'..=b'Z' | b'0'..=b'9' | b'h', b'-', b'0'..=b'9'])
    };
    is_numbered(word.as_bytes())
        || word.as_bytes().windows(3).any(is_numbered)
        || word.contains("://")
        || word.trim_start_matches('\\').starts_with('[')
}
