//! The commits that the body of a squash lists.

use super::header::Header;
use super::lines::lines;
use crate::model::workspace::ParserOptions;

/// One listed commit.
pub(super) struct Item {
    /// Its first line and all below it up to the next item, without the list's indentation.
    pub(super) text: String,
    bullet: &'static str,
}

impl Item {
    /// `body` up to the next entry of the list, which is a commit that is not conventional.
    pub(super) fn own_part<'a>(&self, body: &'a str) -> &'a str {
        let next =
            lines(body).find(|line| !self.bullet.is_empty() && line.text.starts_with(self.bullet));
        next.map_or(body, |line| body[..line.start].trim_end())
    }
}

/// Cuts `body` into the text above the first conventional subject, and one item for each subject.
pub(super) fn split<'a>(body: &'a str, options: &ParserOptions) -> (&'a str, Vec<Item>) {
    let mut above = body;
    let mut items: Vec<Item> = Vec::new();
    let mut indentation = "";
    let mut is_first_line = true;
    for line in lines(body) {
        let text = line.text.trim_start();
        let bullet = ["* ", "- ", "+ "].into_iter().find(|it| text.starts_with(it)).unwrap_or("");
        let subject = &text[bullet.len()..];
        // Further down and without a bullet, `Test: by hand` is a trailer.
        let is_trailer = bullet.is_empty()
            && !is_first_line
            && subject.starts_with(|c: char| c.is_ascii_uppercase());
        let is_breaking = !bullet.is_empty() && super::footer::breaking_text(subject).is_some();
        is_first_line &= text.is_empty();
        if !line.is_quoted && !is_trailer && (is_breaking || Header::is_title(subject, options)) {
            if items.is_empty() {
                above = body[..line.start].trim_end();
            }
            indentation = &line.text[..line.text.len() - text.len()];
            items.push(Item { text: subject.to_owned(), bullet });
        } else if let Some(item) = items.last_mut() {
            item.text.push('\n');
            item.text.push_str(line.text.strip_prefix(indentation).unwrap_or(line.text));
        }
    }
    (above, items)
}
