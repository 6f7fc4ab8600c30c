//! What a message says to the reader of release notes, as opposed to what it says to tools.

use super::footer::{Footer, breaking_text, is_known};
use super::lines::lines;
use super::paragraph::{APPENDED_LINES, is_rule};
use super::unit::Unit;
use crate::model::workspace::ParserOptions;

/// Keys that point to a tracker or a review, if nothing but references follows them.
const REFERRING_KEYS: [&str; 22] = [
    "bug",
    "bugs",
    "close",
    "closed",
    "closes",
    "fix",
    "fixed",
    "fixes",
    "issue",
    "issues",
    "jira",
    "link",
    "mr",
    "pr",
    "ref",
    "references",
    "refs",
    "related",
    "resolves",
    "reverts",
    "task",
    "ticket",
];

/// The text of the `BREAKING CHANGE` lines of `below`, whose first `body_length` bytes are the body.
///
/// Such a text goes on until something else begins: a trailer, a rule, a heading or comment of a
/// template, or the next commit of a squash. Among the footers it only passes over a trailer.
pub(super) fn breaking(below: &str, body_length: usize, options: &ParserOptions) -> String {
    let mut text = String::new();
    let (mut is_open, mut is_squash, mut is_in_trailer) = (false, false, false);
    for line in lines(below) {
        if let Some(first) = breaking_text(line.text).filter(|_| !line.is_quoted) {
            text.extend(["\n", first, "\n"]);
            (is_open, is_in_trailer) = (true, false);
            continue;
        }
        let is_listed = line.text.starts_with("* ");
        is_squash |= is_listed && !is_open;
        let is_template = ["## ", "<!--", "<details"].iter().any(|it| line.text.starts_with(it));
        let is_other = is_template || is_rule(line.text) || is_squash && is_listed;
        let is_fenced = line.is_quoted && !line.text.starts_with("<details");
        let is_footer = line.start >= body_length;
        is_open &= is_fenced || !(is_other || !is_footer && is_trailer(line.text, options));
        is_in_trailer = is_footer && is_of_trailer(line.text, is_in_trailer, options);
        if is_open && !is_in_trailer {
            text.extend([line.text, "\n"]);
        }
    }
    text.trim().to_owned()
}

/// The sentences such as `Note: back up first` among the footers of `below`, above any `BREAKING CHANGE`.
pub(super) fn remarks(below: &str, body_length: usize, options: &ParserOptions) -> String {
    let (body, footers) = below.split_at(body_length);
    if footers.is_empty() || lines(body).any(|it| !it.is_quoted && breaking_text(it.text).is_some())
    {
        return String::new();
    }
    let mut text = String::new();
    let mut is_in_trailer = false;
    for line in footers.trim_start().lines() {
        if is_rule(line) || breaking_text(line).is_some() {
            break;
        }
        is_in_trailer = is_of_trailer(line, is_in_trailer, options);
        if !is_in_trailer {
            text.extend([line, "\n"]);
        }
    }
    text.trim().to_owned()
}

/// Whether `a` and `b` are the same, but for the footers that only the notes show.
pub(super) fn is_same_change<'a>(a: &Unit<'a>, b: &Unit<'a>) -> bool {
    let bare = |unit: &Unit<'a>| {
        let breaking = above_remarks(&unit.breaking).to_owned();
        Unit { breaking, remarks: String::new(), ..unit.clone() }
    };
    a.description == b.description && bare(a) == bare(b)
}

/// Gives `unit` what only the footers of its `repetition` say.
pub(super) fn take_over(unit: &mut Unit, repetition: &Unit) {
    let Unit { breaking, remarks, .. } = repetition;
    let advice = breaking[above_remarks(breaking).len()..].trim();
    for (own, added) in [(&mut unit.breaking, advice), (&mut unit.remarks, remarks)] {
        if !own.contains(added) {
            own.extend(["\n", added]);
        }
    }
}

/// `breaking` above its first line of the form `Word: text`.
fn above_remarks(breaking: &str) -> &str {
    let remark = lines(breaking).skip(1).find(|line| Footer::starting(line.text).is_some());
    remark.map_or(breaking, |line| breaking[..line.start].trim_end())
}

/// Whether `line`, which stands among the footers, starts a trailer or goes on with one.
fn is_of_trailer(line: &str, follows_trailer: bool, options: &ParserOptions) -> bool {
    let Some(Footer { key, value }) = Footer::starting(line) else {
        return is_trailer(line, options) || follows_trailer && !line.is_empty();
    };
    let is_key = |known: &str| known.eq_ignore_ascii_case(key);
    key.contains('-')
        || is_trailer(line, options)
        || options.issue_trailers.iter().any(|known| is_key(known))
        || REFERRING_KEYS.into_iter().any(is_key) && only_refers(&value)
        || is_key("see") && value.starts_with('#') && only_refers(&value)
        // GitLab files a commit under the word that follows.
        || is_key("changelog") && !value.contains(' ')
}

/// `body` above its first `BREAKING CHANGE`, without the trailers that a squash leaves inside it.
pub(crate) fn plain_body(body: &str, options: &ParserOptions) -> String {
    let above = lines(body).take_while(|it| it.is_quoted || breaking_text(it.text).is_none());
    let kept = above.filter(|it| it.is_quoted || !is_trailer(it.text.trim_start(), options));
    kept.flat_map(|line| [line.text, "\n"]).collect()
}

fn is_trailer(line: &str, options: &ParserOptions) -> bool {
    let Some(footer) = Footer::starting(line) else {
        return APPENDED_LINES.iter().any(|remark| line.starts_with(remark));
    };
    let is_among = |keys: &[String]| keys.iter().any(|key| key.eq_ignore_ascii_case(footer.key));
    let key = footer.key.to_ascii_lowercase();
    is_known(&footer)
        || is_among(&options.message_level_trailers)
        || is_among(&options.issue_trailers) && only_refers(&footer.value)
        || key.ends_with("-by")
        || key == "reviewed-on"
}

/// Whether a footer's `value` is nothing but references. `Fixes #12 by waiting` is a sentence.
fn only_refers(value: &str) -> bool {
    value.split_whitespace().all(|word| word.contains(|c: char| c.is_ascii_digit()))
}

/// The names in the `Co-authored-by` trailers of `message`.
pub(crate) fn co_authors(message: &str) -> impl Iterator<Item = &str> {
    message.lines().filter_map(|line| {
        let (key, person) = line.split_once(':')?;
        let name = person.split('<').next()?.trim();
        key.eq_ignore_ascii_case("Co-authored-by").then_some(name)
    })
}
