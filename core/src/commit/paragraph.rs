//! Where a unit's body ends and its footers begin, and whether a line marks it as breaking.
//!
//! The footers are the last paragraphs that hold nothing else. Forges append paragraphs of their own,
//! so there may be several.

use std::borrow::Cow;

use super::finding::{Quoted, Report};
use super::footer::steers;
use super::lines::lines;
use crate::code::Code;

const BREAKING_KEYS: [&str; 3] = ["BREAKING CHANGE", "BREAKING-CHANGE", "BREAKING CHANGES"];

/// How the lines start that git and forges add among the footers, though they are none.
const REMARKS: [&str; 5] = [
    "(cherry picked from commit ",
    "See merge request ",
    "Related work items: ",
    "[skip ci]",
    "[ci skip]",
];

/// The text after the key, if `line` marks a breaking change.
pub(super) fn breaking_text(line: &str) -> Option<&str> {
    BREAKING_KEYS.iter().find_map(|key| line.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
}

/// A footer with its continuation lines joined to its value.
pub(super) struct Footer<'a> {
    pub(super) key: &'a str,
    pub(super) value: Cow<'a, str>,
}

impl<'a> Footer<'a> {
    fn starting(line: &'a str) -> Option<Self> {
        if let Some(text) = breaking_text(line) {
            return Some(Self { key: BREAKING_KEYS[0], value: text.into() });
        }
        let end = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '-')?;
        let (key, rest) = line.split_at(end);
        let value = rest.strip_prefix(": ").or(rest.starts_with(" #").then_some(rest))?;
        (!key.is_empty()).then(|| Self { key, value: value.trim().into() })
    }

    pub(super) fn is_breaking(&self) -> bool {
        self.key == BREAKING_KEYS[0]
    }

    fn extend(&mut self, line: &str) {
        let value = self.value.to_mut();
        value.push(' ');
        value.push_str(line.trim());
    }
}

/// The text below a header.
#[derive(Default)]
pub(super) struct Paragraphs<'a> {
    pub(super) body: &'a str,
    pub(super) footers: Vec<Footer<'a>>,
    /// Whether a line of the body or a footer says so.
    pub(super) is_breaking: bool,
    /// A key that would mark a breaking change if it were in capitals.
    pub(super) miscased: Option<&'a str>,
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
        for line in lines(text) {
            if !line.is_quoted {
                found.note_breaking(line.text);
                if line.text.is_empty() || is_rule(line.text) {
                    paragraph = Paragraph::Empty;
                    continue;
                }
                if paragraph != Paragraph::Prose && found.take_footer(line.text, &mut paragraph) {
                    continue;
                }
            }
            for lost in found.footers.drain(..).filter(steers) {
                let (key, stray) = (lost.key, Quoted(line.text));
                let advice = "put the footers below all other text";
                let message =
                    format!("`{key}` is read as body, since {stray} follows it; {advice}");
                report.add(Code::W151, message);
            }
            paragraph = Paragraph::Prose;
            body_end = line.start + line.text.len();
        }
        found.body = &text[..body_end];
        found
    }

    fn note_breaking(&mut self, line: &'a str) {
        if breaking_text(line).is_some() {
            self.is_breaking = true;
        } else if let Some((key, _)) = line.split_once(':')
            && BREAKING_KEYS.iter().any(|breaking| breaking.eq_ignore_ascii_case(key))
        {
            self.miscased = Some(key);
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
        REMARKS.iter().any(|remark| line.starts_with(remark))
    }
}

fn is_rule(line: &str) -> bool {
    line.len() >= 3 && [b'-', b'_', b'*'].iter().any(|mark| line.bytes().all(|b| b == *mark))
}
