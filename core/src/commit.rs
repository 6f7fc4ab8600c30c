//! The commit grammar: Conventional Commits, with several units to a message and directives that
//! say how a change travels to consumers.
//!
//! Parsing never fails. What is wrong with a message comes back as findings, and an error voids only
//! the unit it is in. Nothing here knows the packages or the history, so scopes and hashes stay text.
//!
//! A plan parses every pending message, so a unit borrows from its message unless the text had to be
//! cleaned, and a plain message costs one allocation.
//!
//! # Headers
//!
//! A header is `type(scopes)directives!: description`. The type gives the bump, and `!` makes it major.
//!
//! ```
//! # use dispat_core::{commit::parse, version::Bump, workspace::ParserOptions};
//! let message = parse(b"fix(ui-*, -ui-docs)!: drop the old props", &ParserOptions::default());
//! let unit = message.units[0].as_ref().unwrap();
//! let scope = unit.scope.as_ref().unwrap();
//! assert!(scope.includes().eq(["ui-*"]) && scope.excludes().eq(["ui-docs"]));
//! assert_eq!(unit.bump, Bump::Major);
//! ```
//!
//! # Directives
//!
//! `^` hands a bump to consumers and `+` says how far. `%` moves the unit's own packages to a channel,
//! while `%%` and `++` do for a channel what `^` and `+` do for a bump. Each can be a footer instead.
//!
//! ```
//! # use dispat_core::{commit::parse, workspace::ParserOptions};
//! let options = ParserOptions::default();
//! let long = "feat(core): stream replies
//!
//! Propagate: minor
//! Propagate-Depth: 2
//! Channel: beta";
//! assert_eq!(
//!     parse(b"feat(core)^minor+2%beta: stream replies", &options),
//!     parse(long.as_bytes(), &options),
//! );
//! ```
//!
//! # Footers
//!
//! Footers are the last paragraph, and only that. One that stands higher up is reported.
//!
//! ```
//! # use dispat_core::{code::Code, commit::parse, workspace::ParserOptions};
//! let text = b"feat: new ids\n\nBREAKING CHANGE: ids are strings\n\nRefs: #12";
//! let message = parse(text, &ParserOptions::default());
//! assert!(!message.units[0].as_ref().unwrap().is_breaking);
//! assert_eq!(message.findings[0].code, Code::W156);
//! ```

mod finding;
mod footer;
mod header;
mod meaning;
mod paragraph;
mod scope;
mod split;
mod unit;
mod value;

use std::borrow::Cow;

use finding::Report;
pub use finding::{Finding, is_grammar_code};
use footer::Footers;
use header::Header;
pub use scope::{Scope, Term};
pub use split::is_valid_separator;
pub use unit::{Correction, CorrectionKind, Kind, ReleaseAs, Target, Unit};
pub use value::{
    ValueError, parse_channel, parse_channel_move, parse_depth, parse_propagated_bump,
    parse_propagated_channel,
};

use crate::code::Code;
use crate::workspace::ParserOptions;

/// A parsed commit message.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message<'a> {
    /// The units as written. An invalid one is `None`, so that `#n` still counts it.
    pub units: Vec<Option<Unit<'a>>>,
    /// What is wrong with the message or any of its units.
    pub findings: Vec<Finding>,
}

impl<'a> Message<'a> {
    /// The valid units with their positions, from 0.
    pub fn valid_units(&self) -> impl DoubleEndedIterator<Item = (usize, &Unit<'a>)> {
        self.units.iter().enumerate().filter_map(|(at, unit)| Some((at, unit.as_ref()?)))
    }
}

/// Reads one commit message.
///
/// ```
/// # use dispat_core::{code::Code, commit, version::Bump, workspace::ParserOptions};
/// let text = b"feat(ui)^: add tabs\n---\nfix(api) typo\n";
/// let message = commit::parse(text, &ParserOptions::default());
/// let [Some(tabs), None] = &message.units[..] else { panic!("only the second unit is invalid") };
/// assert_eq!((tabs.bump, tabs.propagated_bump), (Bump::Minor, Bump::Patch));
/// assert_eq!(message.findings[0].code, Code::E120);
/// ```
pub fn parse<'a>(message: &'a [u8], options: &ParserOptions) -> Message<'a> {
    let mut report = Report::default();
    let Some((pieces, count)) = split::units(message, options, &mut report) else {
        return Message { units: Vec::new(), findings: report.into_findings() };
    };

    let mut units = Vec::with_capacity(count);
    let mut first_unscoped = None;
    for (at, piece) in pieces.enumerate() {
        report.enter(Some(at), count);
        let mut is_scoped = false;
        units.push(match piece {
            Cow::Borrowed(text) => parse_unit(text, options, &mut is_scoped, &mut report),
            Cow::Owned(text) => {
                parse_unit(&text, options, &mut is_scoped, &mut report).map(Unit::into_owned)
            }
        });
        if !is_scoped {
            first_unscoped.get_or_insert(at + 1);
        }
    }

    report.enter(None, count);
    if let Some(number) = first_unscoped.filter(|_| count > 1) {
        report.add(
            Code::W132,
            format!(
                "unit {number} of {count} has no scope, and the changed files cannot tell units \
                 apart; name each unit's packages, as in `fix(name): ...`"
            ),
        );
    }
    let findings = report.into_findings();
    if findings.iter().any(|finding| finding.code == Code::E158) {
        units.fill(None);
    }
    Message { units, findings }
}

/// `is_scoped` is set once the header opens a scope list, however the unit ends.
fn parse_unit<'a>(
    text: &'a str,
    options: &ParserOptions,
    is_scoped: &mut bool,
    report: &mut Report,
) -> Option<Unit<'a>> {
    let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
    let header = Header::scan(line, options, is_scoped, report)?;
    if !rest.is_empty() && !rest.starts_with('\n') {
        report.add(Code::E100, "text follows the header directly; leave the second line blank");
        return None;
    }
    let (body, block) = paragraph::split(rest, report);
    let footers = Footers::read(block, options, report);
    let unit = meaning::resolve(header, body, footers, options, report);
    (!report.unit_has_error()).then_some(unit)
}

#[cfg(test)]
mod tests;
