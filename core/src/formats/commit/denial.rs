//! Whether the text after `Breaking change:` says what breaks, or says that nothing does.
//!
//! Any word that is not known to belong to a denial may describe a break.

/// These deny only on their own. In a sentence they are values, as in "null is expected".
const VALUES: [&str; 7] = ["n", "na", "n/a", "nil", "null", "false", "0"];

/// A clause denies if one of these is all that it has besides [`FILLERS`].
const DENIALS: [&str; 8] = ["no", "none", "nope", "not", "non", "nothing", "zero", "compatible"];

const FILLERS: &str = "a all any applicable are at aware backward backwards be breaking breaks \
                       change changes commit contains expected far fully has here i in intended \
                       introduced introduces is it know known mr of pr really should so that \
                       there this we x";

/// Whether `text` is neither a denial, nor a part of a template that nobody has filled in.
pub(super) fn says_what_breaks(text: &str) -> bool {
    let text = text.to_lowercase();
    let text = match text.split_once("<!--") {
        Some((before, rest)) => [before, rest.split_once("-->").map_or("", |it| it.1)].concat(),
        None => text,
    };
    let text = text.trim();
    let is_heading = text.starts_with("# ") || text.starts_with("##");
    let is_unanswered = text.contains("yes/no") || text.contains("[ ]") && !text.contains("[x] y");
    !is_heading && !is_unanswered && !text.split([',', '.', ';', '(']).all(is_empty_or_denial)
}

fn is_empty_or_denial(clause: &str) -> bool {
    let is_mark = |c: char| !c.is_alphanumeric();
    let clause = clause.trim_matches(is_mark);
    let is_filler = |word: &str| word.is_empty() || FILLERS.split(' ').any(|it| it == word);
    let words: Vec<_> = clause.split(is_mark).filter(|word| !is_filler(word)).collect();
    clause.is_empty()
        || VALUES.contains(&clause)
        || matches!(words[..], [word] if DENIALS.contains(&word))
}
