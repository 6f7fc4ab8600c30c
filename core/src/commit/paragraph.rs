//! Where a unit's body ends and its footers begin.
//!
//! Only the last paragraph can hold footers, and it does so whole or not at all. A breaking change
//! that narrowly misses being a footer would ship as a minor one, so each near miss is reported.

use std::borrow::Cow;

use super::finding::{Quoted, Report};
use crate::code::Code;

const SPACED_KEY: &str = "BREAKING CHANGE";
pub(super) const HYPHENATED_KEY: &str = "BREAKING-CHANGE";
pub(super) const BREAKING_KEYS: [&str; 2] = [SPACED_KEY, HYPHENATED_KEY];

/// A footer with its continuation lines joined to its value.
pub(super) struct Footer<'a> {
    pub(super) key: &'a str,
    pub(super) value: Cow<'a, str>,
}

impl<'a> Footer<'a> {
    fn starting(line: &'a str) -> Option<Self> {
        let breaking = BREAKING_KEYS.iter().find_map(|key| {
            let rest = line.strip_prefix(key)?.strip_prefix(':')?;
            (rest.is_empty() || rest.starts_with(' ')).then_some((*key, rest))
        });
        let (key, value) = breaking.or_else(|| {
            let end = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '-')?;
            let (key, rest) = line.split_at(end);
            let value = rest.strip_prefix(": ").or(rest.starts_with(" #").then_some(rest))?;
            (!key.is_empty()).then_some((key, value))
        })?;
        Some(Self { key, value: value.trim().into() })
    }

    pub(super) fn is_breaking(&self) -> bool {
        BREAKING_KEYS.contains(&self.key)
    }

    fn extend(&mut self, line: &str) {
        let value = self.value.to_mut();
        value.push(' ');
        value.push_str(line.trim());
    }
}

/// Cuts the text below a header into the body and the footers.
pub(super) fn split<'a>(text: &'a str, report: &mut Report) -> (&'a str, Vec<Footer<'a>>) {
    let text = text.trim_start_matches('\n');
    let (above, last) = text.rsplit_once("\n\n").unwrap_or(("", text));
    let (body, footers) = match footer_block(last, report) {
        Some(footers) => (above.trim_end_matches('\n'), footers),
        None => (text, Vec::new()),
    };
    for footer in body.lines().filter_map(Footer::starting).filter(Footer::is_breaking) {
        let advice = "move it to a last paragraph of footers, or put `!` before the header's colon";
        report.add(Code::W156, format!("`{}` in the body marks nothing; {advice}", footer.key));
    }
    (body, footers)
}

fn footer_block<'a>(paragraph: &'a str, report: &mut Report) -> Option<Vec<Footer<'a>>> {
    let mut footers: Vec<Footer<'a>> = Vec::new();
    let mut first_stray = None;
    for (at, line) in paragraph.lines().enumerate() {
        match (Footer::starting(line), footers.last_mut()) {
            (Some(footer), _) => footers.push(footer),
            (None, Some(open)) if open.is_breaking() || line.starts_with([' ', '\t']) => {
                open.extend(line);
            }
            (None, _) => {
                first_stray.get_or_insert((at, line));
                let key = line.split_once(':').map_or("", |(key, _)| key);
                if key != SPACED_KEY && key.eq_ignore_ascii_case(SPACED_KEY) {
                    report_miscased(key, report);
                }
            }
        }
    }
    let Some((at, line)) = first_stray else { return Some(footers) };
    if at > 0 {
        report.add(
            Code::W151,
            format!(
                "{} is not a footer, so its whole paragraph is read as body; indent the line or \
                 move it above the footers",
                Quoted(line)
            ),
        );
    }
    None
}

pub(super) fn report_miscased(key: &str, report: &mut Report) {
    let advice = format!("write `{}` in capitals", key.to_ascii_uppercase());
    report.add(Code::W155, format!("`{key}` does not mark a breaking change; {advice}"));
}
