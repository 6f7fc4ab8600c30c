//! What the grammar has to say about a message.

use std::fmt::{self, Write};

use super::request::{IgnoredRequest, Request};
use super::scope::Scope;
use crate::base::Code;

/// An error or an oddity in a commit message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// Its code.
    pub code: Code,
    /// What is wrong and what to write instead. It names the unit when the message has several.
    pub message: String,
    /// The position of the unit it is about, from 0. `None` is the message as a whole, or an error
    /// that voids no unit.
    pub unit: Option<usize>,
}

/// Whether the grammar can raise `code`. These are the codes that `parser.quiet` hides.
#[rustfmt::skip]
pub fn is_grammar_code(code: Code) -> bool {
    use Code as C;
    matches!(
        code,
        C::E002 | C::E100 | C::E101 | C::E103 | C::E110 | C::E111 | C::E112 | C::E113 | C::E120
            | C::E121 | C::E140 | C::E141 | C::E151 | C::E154 | C::E158 | C::E170 | C::E171
            | C::E173 | C::E180 | C::E181
            | C::W110 | C::W112 | C::W120 | C::W133 | C::W136 | C::W140 | C::W141 | C::W150
            | C::W151 | C::W152 | C::W155 | C::W157 | C::W201 | C::W207 | C::W214
    )
}

/// Whether `code` says that a header is not conventional at all, and not that a part of it is wrong.
pub(crate) fn is_unconventional_code(code: Code) -> bool {
    matches!(code, Code::E002 | Code::E100 | Code::E101 | Code::E103 | Code::E120 | Code::E121)
}

/// What is wrong with a header or a value, before it is known whether that is worth a finding.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct GrammarError {
    /// The code it has in a header.
    pub(super) code: Code,
    /// What is wrong, and what to write instead.
    pub(super) message: String,
}

impl GrammarError {
    pub(super) fn new(code: Code, text: &str, problem: &str) -> Self {
        Self { code, message: format!("{} {problem}", Quoted(text)) }
    }

    pub(super) fn is_unconventional(&self) -> bool {
        is_unconventional_code(self.code)
    }
}

/// Collects the findings of one message, each under the unit being read.
#[derive(Default)]
pub(super) struct Report {
    pub(super) findings: Vec<Finding>,
    pub(super) ignored: Vec<IgnoredRequest>,
    unit: Option<usize>,
    has_several_units: bool,
    pub(super) unit_has_error: bool,
}

impl Report {
    pub(super) fn enter(&mut self, unit: usize, has_several_units: bool) {
        self.unit = Some(unit);
        self.has_several_units |= has_several_units;
        self.unit_has_error = false;
    }

    pub(super) fn add(&mut self, code: Code, message: impl Into<String>) {
        let message = self.with_unit_number(message.into());
        self.unit_has_error |= code.is_error();
        self.findings.push(Finding { code, message, unit: self.unit });
    }

    /// Adds an error that costs the unit one footer, and leaves it valid.
    pub(super) fn add_dropped_footer(&mut self, code: Code, message: &str) {
        let message = self.with_unit_number(format!("{message}; the change counts without it"));
        self.add_to_message(code, message);
    }

    fn with_unit_number(&self, message: String) -> String {
        match self.unit {
            Some(at) if self.has_several_units => format!("unit {}: {message}", at + 1),
            _ => message,
        }
    }

    /// Adds a finding that voids no unit.
    pub(super) fn add_to_message(&mut self, code: Code, message: String) {
        self.findings.push(Finding { code, message, unit: None });
    }

    /// Notes requests that the unit being read makes without effect, each with the line that makes it.
    pub(super) fn add_ignored(
        &mut self,
        requests: impl IntoIterator<Item = (Request, String)>,
        is_control: bool,
    ) {
        let unit = self.unit;
        for (request, line) in requests {
            let mut of_unit = self.ignored.iter().rev().take_while(|it| it.unit == unit);
            if !of_unit.any(|it| it.request == request) {
                self.ignored.push(IgnoredRequest { request, line, unit, scope: None, is_control });
            }
        }
    }

    /// The same for a unit whose header is void. All that it asks for goes by that header's `scope`.
    pub(super) fn add_ignored_by_void_unit(
        &mut self,
        requests: impl IntoIterator<Item = (Request, String)>,
        scope: Option<&Scope<'static>>,
        is_control: bool,
    ) {
        self.add_ignored(requests, is_control);
        for ignored in self.ignored.iter_mut().rev().take_while(|it| it.unit == self.unit) {
            ignored.scope = scope.cloned();
            ignored.is_control = is_control;
        }
    }
}

/// Commit text inside a finding: in backticks, cut short, and with control characters spelt out.
pub(super) struct Quoted<'a>(pub(super) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 72;
        let cut = self.0.char_indices().nth(LONGEST).map(|(at, _)| self.0.split_at(at));
        // The log masks only a whole secret, so no word is cut in two.
        let is_of_word = |c: char| c.is_ascii_graphic();
        let shown = match cut {
            Some((start, rest)) if rest.starts_with(is_of_word) => {
                start.trim_end_matches(is_of_word)
            }
            Some((start, _)) => start,
            None => self.0,
        };
        f.write_char('`')?;
        for c in shown.chars() {
            if c.is_control() { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }?;
        }
        f.write_str(if cut.is_some() { "...`" } else { "`" })
    }
}

/// The line of `message` that ends in `text`, fit for a diagnostic. Without one, `text` itself.
pub(crate) fn quote_line(message: &[u8], text: &str) -> String {
    let message = String::from_utf8_lossy(message);
    let line = message.lines().map(str::trim).find(|line| line.ends_with(text));
    Quoted(line.unwrap_or(text)).to_string()
}
