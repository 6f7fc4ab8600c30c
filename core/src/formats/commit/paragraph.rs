//! Where a unit's body ends and its footers begin, and whether a line marks it as breaking.
//!
//! The footers are the last paragraphs that hold nothing else. Forges append paragraphs of their own,
//! so there may be several. `Release-As` counts in any paragraph, as it does for release-please.

use super::denial::says_what_breaks;
use super::finding::{Quoted, Report};
use super::footer::{BREAKING_KEYS, Footer, breaking_text, is_known, release_as};
use super::lines::lines;
use crate::base::Code;

/// How the lines start that git and forges add among the footers, though they are none.
pub(super) const APPENDED_LINES: [&str; 5] = [
    "(cherry picked from commit ",
    "See merge request ",
    "Related work items: ",
    "[skip ci]",
    "[ci skip]",
];

/// The text below a header.
#[derive(Default)]
pub(super) struct Paragraphs<'a> {
    pub(super) body: &'a str,
    pub(super) footers: Vec<Footer<'a>>,
    /// Whether a line of the body or a footer says so.
    pub(super) is_breaking: bool,
    /// A key that would mark a breaking change if it were in capitals and started its line.
    pub(super) miscased: Option<&'a str>,
    /// A line in which such a key starts a sentence that says what breaks.
    pub(super) breaking_line: Option<&'a str>,
    /// The `Channel` and `Release-As` lines that would be footers, but for the text beside them.
    pub(super) misplaced: Vec<Footer<'a>>,
}

/// What the lines of a paragraph have been so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Paragraph {
    Empty,
    Footers,
    Prose,
}

impl<'a> Paragraphs<'a> {
    pub(super) fn read(text: &'a str, report: &mut Report) -> Self {
        let text = text.trim_start_matches('\n');
        let mut found = Self::default();
        let mut paragraph = Paragraph::Empty;
        let mut body_end = 0;
        let mut in_body = Vec::new();
        for line in lines(text) {
            let below = &text[line.start + line.text.len()..];
            if !line.is_quoted {
                found.note_breaking(line.text, below, paragraph);
                if line.text.is_empty() || is_rule(line.text) {
                    paragraph = Paragraph::Empty;
                    continue;
                }
                if paragraph != Paragraph::Prose && found.take_footer(line.text, &mut paragraph) {
                    continue;
                }
            }
            for lost in std::mem::take(&mut found.footers) {
                if lost.is_release_as_word() {
                    in_body.push(lost);
                } else if is_known(&lost) {
                    let cause = format!("{} follows it", Quoted(line.text));
                    found.report_misplaced(lost, &cause, report);
                }
            }
            if !line.is_quoted {
                in_body.extend(Footer::release_as(line.text));
                let last = Footer::starting(line.text).filter(|_| below.is_empty());
                if let Some(lost) = last.filter(Footer::is_channel) {
                    found.report_misplaced(lost, "no blank line stands above it", report);
                }
            }
            paragraph = Paragraph::Prose;
            body_end = line.start + line.text.len();
        }
        // In the body, a bad value must not void the change.
        let is_valid = |footer: &Footer| release_as(&footer.value).is_ok();
        let (valid, faulty): (Vec<_>, _) = in_body.into_iter().partition(is_valid);
        for footer in faulty.into_iter().filter(is_known) {
            let cause = "it holds no version and stands among other text";
            found.report_misplaced(footer, cause, report);
        }
        found.footers.splice(..0, valid);
        found.body = &text[..body_end];
        found
    }

    fn report_misplaced(&mut self, footer: Footer<'a>, cause: &str, report: &mut Report) {
        let advice = "put the footers in a paragraph below all other text";
        let message = format!("`{}` is read as body, since {cause}; {advice}", footer.key);
        report.add(Code::W151, message);
        if footer.is_channel() || footer.is_release_as_word() {
            self.misplaced.push(footer);
        }
    }

    fn note_breaking(&mut self, line: &'a str, below: &str, paragraph: Paragraph) {
        if breaking_text(line).is_some() {
            self.is_breaking = true;
        } else if let Some((key, text)) = loose_breaking(line) {
            let is_plain = line.starts_with(key);
            // A wrapped sentence may go on with these words: "this is not a / breaking change: ...".
            let starts_sentence = paragraph != Paragraph::Prose || !line.starts_with('b');
            let text = if text.is_empty() { below.trim_start().lines().next() } else { Some(text) };
            let seems_breaking = starts_sentence && text.is_some_and(says_what_breaks);
            if seems_breaking {
                self.breaking_line = Some(line);
            }
            if is_plain || seems_breaking {
                self.miscased = Some(key);
            }
        }
    }

    /// Tells whether `line` belongs to the footers.
    fn take_footer(&mut self, line: &'a str, paragraph: &mut Paragraph) -> bool {
        if let Some(footer) = Footer::starting(line) {
            self.footers.push(footer);
            *paragraph = Paragraph::Footers;
            return true;
        }
        let Some(open) = self.footers.last_mut() else { return false };
        if *paragraph == Paragraph::Footers && (open.is_breaking() || line.starts_with([' ', '\t']))
        {
            open.extend(line);
            return true;
        }
        APPENDED_LINES.iter().any(|remark| line.starts_with(remark))
    }
}

/// The key and the text of a line that has a breaking key in any case, perhaps in Markdown: in bold, as
/// an item of a list or as a heading.
fn loose_breaking(line: &str) -> Option<(&str, &str)> {
    const MARKS: [char; 5] = ['*', '_', '#', '-', ' '];
    let is_title = line.starts_with(['#', '_']) || line.starts_with("**");
    let (key, text) = line.split_once(':').or(is_title.then_some((line, "")))?;
    let key = key.trim_matches(MARKS);
    let is_breaking = BREAKING_KEYS.iter().any(|breaking| breaking.eq_ignore_ascii_case(key));
    (is_breaking && !line.starts_with(' ')).then(|| (key, text.trim_matches(['*', '_', ' '])))
}

pub(super) fn is_rule(line: &str) -> bool {
    line.len() >= 3 && [b'-', b'_', b'*'].iter().any(|mark| line.bytes().all(|b| b == *mark))
}
