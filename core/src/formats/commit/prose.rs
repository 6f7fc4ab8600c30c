//! What a message says to the reader of release notes, as opposed to what it says to tools.

use super::footer::{Footer, breaking_text, is_known};
use super::lines::lines;
use super::paragraph::{APPENDED_LINES, is_rule};
use crate::model::workspace::ParserOptions;

/// The text of the `BREAKING CHANGE` lines of `below`, whose first `body_length` bytes are the body.
///
/// Among the footers such a text ends with its paragraph. In the body it goes on until something else
/// begins: a trailer, a rule, a heading or comment of a template, or the next commit of a squash.
pub(super) fn breaking(below: &str, body_length: usize, options: &ParserOptions) -> String {
    let mut text = String::new();
    let (mut is_open, mut is_squash) = (false, false);
    for line in lines(below) {
        if let Some(first) = breaking_text(line.text).filter(|_| !line.is_quoted) {
            text.extend(["\n", first, "\n"]);
            is_open = true;
            continue;
        }
        let is_listed = line.text.starts_with("* ");
        is_squash |= is_listed && !is_open;
        let is_footer = line.start >= body_length && Footer::starting(line.text).is_some();
        let is_template = ["## ", "<!--", "<details"].iter().any(|it| line.text.starts_with(it));
        let is_other = is_footer || is_template || is_rule(line.text) || is_squash && is_listed;
        let is_fenced = line.is_quoted && !line.text.starts_with("<details");
        is_open &= is_fenced || !(is_other || is_trailer(line.text, options));
        if is_open {
            text.extend([line.text, "\n"]);
        }
    }
    text.trim().to_owned()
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
    // `Fixes #12 by waiting` is a sentence.
    let only_refers =
        footer.value.split_whitespace().all(|word| word.contains(|c: char| c.is_ascii_digit()));
    is_known(&footer)
        || is_among(&options.message_level_trailers)
        || is_among(&options.issue_trailers) && only_refers
        || key.ends_with("-by")
        || key == "reviewed-on"
}

/// The names in the `Co-authored-by` trailers of `message`.
pub(crate) fn co_authors(message: &str) -> impl Iterator<Item = &str> {
    message.lines().filter_map(|line| {
        let (key, person) = line.split_once(':')?;
        let name = person.split('<').next()?.trim();
        key.eq_ignore_ascii_case("Co-authored-by").then_some(name)
    })
}
