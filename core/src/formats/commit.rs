//! The commit grammar: Conventional Commits, with several units to a message and directives that
//! say how a change travels to consumers.
//!
//! Parsing never fails. What is wrong with a message comes back as findings, and an error voids at most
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
//! # use dispat_core::{base::Bump, formats::commit::parse, model::workspace::ParserOptions};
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
//! # use dispat_core::{formats::commit::parse, model::workspace::ParserOptions};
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
//! Footers are the last paragraphs. A breaking change is marked in any paragraph.
//!
//! ```
//! # use dispat_core::{formats::commit::parse, model::workspace::ParserOptions};
//! let text = b"feat: new ids\n\nBREAKING CHANGE: ids are strings\n\nConvert the stored ones.";
//! let message = parse(text, &ParserOptions::default());
//! assert!(message.units[0].as_ref().unwrap().is_breaking);
//! ```

mod denial;
mod finding;
mod footer;
mod footer_values;
mod header;
mod lines;
mod meaning;
mod message_file;
mod paragraph;
mod prose;
mod pull_request;
mod reader;
mod request;
mod revert;
mod scope;
mod split;
mod squash;
mod subject;
mod unit;
mod value;

use std::borrow::Cow;

use finding::Report;
pub use finding::{Finding, is_grammar_code};
pub(crate) use finding::{GrammarError, is_unconventional_code, quote_line};
pub(crate) use lines::Fence;
pub use message_file::Cleanup;
pub(crate) use message_file::{is_fixup, is_merge_message};
pub(crate) use prose::{co_authors, plain_body};
pub use pull_request::PullRequest;
use reader::Reader;
pub use request::{IgnoredRequest, Request};
pub use revert::Revert;
pub use scope::{Scope, Term};
pub(crate) use split::is_valid_separator;
pub use subject::Title;
pub(crate) use subject::split_request_number;
pub use unit::{Correction, CorrectionKind, Kind, ReleaseAs, Target, Unit};
pub(crate) use value::{
    parse_channel, parse_depth, parse_propagated_bump, parse_propagated_channel,
};

use crate::base::Code;
use crate::model::workspace::ParserOptions;

/// A parsed commit message.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message<'a> {
    /// The units as written. An invalid one is `None`, so that `#n` still counts it.
    pub units: Vec<Option<Unit<'a>>>,
    /// What is wrong with the message or any of its units.
    pub findings: Vec<Finding>,
    /// What it plainly asks of a release, and its errors keep from counting.
    pub ignored_requests: Vec<IgnoredRequest>,
}

impl<'a> Message<'a> {
    /// The valid units with their positions, from 0.
    pub(crate) fn valid_units(&self) -> impl DoubleEndedIterator<Item = (usize, &Unit<'a>)> {
        self.units.iter().enumerate().filter_map(|(at, unit)| Some((at, unit.as_ref()?)))
    }
}

/// What the text of a message cannot tell about its commit.
pub struct Origin<'a> {
    /// Whether the commit has several parents.
    pub is_merge: bool,
    /// Whether a header that is not conventional is an error even where the message bumps something.
    pub must_be_conventional: bool,
    /// Whether a scope list names a package.
    pub names_package: &'a dyn Fn(&Scope) -> bool,
}

impl Origin<'_> {
    /// A commit with one parent, in a workspace where every scope names a package.
    pub(crate) const PLAIN: Self =
        Self { is_merge: false, must_be_conventional: false, names_package: &|_| true };
}

/// Reads the message of a commit whose [`Origin`] adds nothing to it.
///
/// ```
/// # use dispat_core::{base::{Bump, Code}, formats::commit, model::workspace::ParserOptions};
/// let text = b"feat(ui)^: add tabs\n---\nfix(api) typo\n";
/// let message = commit::parse(text, &ParserOptions::default());
/// let [Some(tabs), None] = &message.units[..] else { panic!("only the second unit is invalid") };
/// assert_eq!((tabs.bump, tabs.propagated_bump), (Bump::Minor, Bump::Patch));
/// assert_eq!(message.findings[0].code, Code::E120);
/// ```
pub fn parse<'a>(message: &'a [u8], options: &ParserOptions) -> Message<'a> {
    parse_from(message, options, &Origin::PLAIN)
}

/// Reads the message of any commit.
pub(crate) fn parse_from<'a>(
    message: &'a [u8],
    options: &ParserOptions,
    origin: &Origin,
) -> Message<'a> {
    let mut reader = Reader { options, origin, report: Report::default() };
    let mut units = match split::decode(message, options, &mut reader.report) {
        Some(Cow::Borrowed(text)) => reader.message(text),
        Some(Cow::Owned(text)) => {
            reader.message(&text).into_iter().map(|unit| unit.map(Unit::into_owned)).collect()
        }
        None => Vec::new(),
    };
    let Report { findings, mut ignored, .. } = reader.report;
    if findings.iter().any(|finding| finding.code == Code::E158) {
        units.fill(None);
        ignored = requests_of_unread(message, options, origin);
    }
    for request in &mut ignored {
        // The subject of a squash is no unit if its list says all.
        request.unit = request.unit.filter(|position| *position < units.len());
    }
    Message { units, findings, ignored_requests: ignored }
}

/// What a message over the limits asks for, as far as its size allows it to be read.
fn requests_of_unread(
    message: &[u8],
    options: &ParserOptions,
    origin: &Origin,
) -> Vec<IgnoredRequest> {
    let start = &message[..message.len().min(options.limits.message_bytes)];
    let text = String::from_utf8_lossy(start);
    let text = split::clean(&text);
    let (first, further) = split::units(&text, options, origin, &mut Report::default());
    let of_piece = |piece: &str| {
        let (line, below) = super::text::first_line(piece);
        let mut report = Report::default();
        reader::report_void_unit(line, below, &mut report);
        report.ignored
    };
    [first].into_iter().chain(further).flat_map(of_piece).collect()
}

#[cfg(test)]
mod tests;
