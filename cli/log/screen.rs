//! Text that is laid out for people, such as a table, as a part of the pretty log.

use console::{Term, measure_text_width};
use tracing::Level;

use super::pretty::WIDEST_GUTTER;
use super::record::Record;
use super::text::{self, Source};
use super::{Log, Stream, log};
use crate::wrap::{WIDTH, hanging};

/// How many errors a run repeats when it ends.
const MOST_ERRORS: usize = 10;

/// The errors since [`keep_errors`].
#[derive(Default)]
pub(super) struct KeptErrors {
    first: Vec<Record>,
    others: usize,
}

impl KeptErrors {
    pub(super) fn add(&mut self, error: &Record) {
        if self.first.len() < MOST_ERRORS {
            self.first.push(error.clone());
        } else {
            self.others += 1;
        }
    }
}

impl Log {
    /// The columns that `COLUMNS` states, or else those of the terminal.
    pub(super) fn width(&self) -> Option<usize> {
        let terminal =
            || if self.stream == Stream::Stdout { Term::stdout() } else { Term::stderr() };
        let measured = || self.is_terminal().then(terminal)?.size_checked();
        self.columns.or_else(|| measured().map(|(_, columns)| columns.into()))
    }
}

/// The columns that a table may take.
pub(crate) fn width() -> usize {
    log().width().unwrap_or(WIDTH)
}

/// Lines up what follows the `names` of packages from now on.
pub(crate) fn align<'a>(names: impl Iterator<Item = &'a str>) {
    let widths = names.map(measure_text_width).filter(|width| *width <= WIDEST_GUTTER);
    log().gutter = widths.max().unwrap_or(0);
}

/// `text` without secrets and control characters. Cutting or breaking it first could hide a secret from the mask.
pub(crate) fn safe(text: &str) -> String {
    text::line(text, &log().mask, Source::Own)
}

/// A line of `label` and `text`, broken to the screen. Its further lines are indented past the label.
pub(crate) fn labelled(label: &str, text: &str) -> String {
    let masked = text::masked(text, &log().mask, Source::Own).into_owned();
    let text = safe(&masked.replace('\n', " "));
    hanging(label, &text, log().width())
}

/// Adds `text` to the log as it is laid out, if the log has events of this `level`.
pub(crate) fn show(level: Level, text: &str) {
    let mut log = log();
    if level <= log.level {
        let text = text::paragraphs(text, &log.mask);
        log.send_text(None, text);
    }
}

/// Keeps the errors that are logged from now on, for [`repeat_errors`].
pub(crate) fn keep_errors() {
    log().errors = Some(KeptErrors::default());
}

/// Writes those errors again, each with the `last_output` of the task that it comes from, if any.
pub(crate) fn repeat_errors(mut last_output: impl FnMut(Option<&str>) -> Vec<String>) {
    let mut log = log();
    let KeptErrors { first, others } = log.errors.take().unwrap_or_default();
    for error in first {
        let output = last_output(error.task().as_deref());
        let lines = log.look().lines(&error, &output);
        log.send_text(None, format!("\n{lines}"));
    }
    if others > 0 {
        log.send_text(None, format!("\nand {others} more, further up\n"));
    }
}
