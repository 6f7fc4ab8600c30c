//! Everything that dispat writes to its standard streams.
//!
//! The log is fed by `tracing`: an event becomes one line with its own fields and those of the spans
//! around it. Whatever leaves through this module has been masked and cannot drive a terminal, and a
//! log that nobody reads any more never stops the work.

mod collect;
mod json;
mod output;
mod pretty;
mod record;
mod text;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dispat_core::config::{LogFormat, LogLevel};
use dispat_core::environment::Environment;
use dispat_core::mask::Mask;
use dispat_core::name::NodeName;
use dispat_core::workspace::Role;
use indicatif::{ProgressBar, ProgressDrawTarget};
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::layer::SubscriberExt;

use output::Output;
pub(crate) use output::Stream;
use record::Record;

struct Log {
    level: Level,
    format: LogFormat,
    stream: Stream,
    wants_colour: bool,
    can_redraw: bool,
    /// The role and the name of this node, once it is known to be one.
    node: Option<(&'static str, NodeName)>,
    mask: Mask,
    output: Output,
    /// What stands below the log, and makes way for each line.
    footer: Option<ProgressBar>,
}

/// There is one log because there is one pair of standard streams.
fn log() -> MutexGuard<'static, Log> {
    static LOG: LazyLock<Mutex<Log>> = LazyLock::new(|| {
        Mutex::new(Log {
            level: Level::INFO,
            format: LogFormat::default(),
            stream: Stream::Stdout,
            wants_colour: false,
            can_redraw: false,
            node: None,
            mask: Mask::default(),
            output: Output::new(),
            footer: None,
        })
    });
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts the log, pretty and at `info` on stdout. It hides whatever `mask` knows or learns later.
pub(crate) fn install(mask: &Mask) {
    log().mask = mask.clone();
    // It fails only when there is a subscriber already, and then that one is this.
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(collect::Collector),
    );
    mask_panics(mask.clone());
}

/// A panic's message may quote anything, and the default hook would print it as it is.
fn mask_panics(mask: Mask) {
    std::panic::set_hook(Box::new(move |panic| {
        let trace = Some(Backtrace::capture()).filter(|t| t.status() == BacktraceStatus::Captured);
        let report =
            format!("dispat {panic}\n{}", trace.map(|t| t.to_string()).unwrap_or_default());
        let _ = io::stderr().write_all(text::paragraphs(&report, &mask).as_bytes());
    }));
}

/// Colours the pretty log on a terminal, unless `environment` objects.
pub(crate) fn choose_colour(environment: &Environment) {
    let mut log = log();
    log.wants_colour =
        environment.non_empty("NO_COLOR").is_none() && environment.get("TERM") != Some("dumb");
    // Some pipelines give their jobs a terminal, and keep every frame.
    log.can_redraw = log.wants_colour && environment.non_empty("CI").is_none();
}

/// Sets the least level that is written.
pub(crate) fn set_level(level: LogLevel) {
    log().level = match level {
        LogLevel::Trace => Level::TRACE,
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Info => Level::INFO,
        LogLevel::Warn => Level::WARN,
        LogLevel::Error => Level::ERROR,
    };
}

/// Sets the format.
pub(crate) fn set_format(format: LogFormat) {
    log().format = format;
}

/// Whether events are written as JSON.
pub(crate) fn is_json() -> bool {
    log().format == LogFormat::Json
}

/// Says on every line from now on who has written it.
pub(crate) fn set_node(role: Role, name: NodeName) {
    log().node = Some((if role == Role::Worker { "worker" } else { "orchestrator" }, name));
}

/// Sends the log to `stream` from now on.
pub(crate) fn set_stream(stream: Stream) {
    log().stream = stream;
}

/// Keeps `footer` below the log, if a person is reading that on a terminal. Says whether one is.
pub(crate) fn show_footer(footer: &ProgressBar) -> bool {
    let mut log = log();
    let is_watched = log.format == LogFormat::Pretty
        && log.stream == Stream::Stdout
        && log.can_redraw
        && log.output.is_terminal(Stream::Stdout);
    if is_watched {
        footer.set_draw_target(ProgressDrawTarget::stdout());
        log.footer = Some(footer.clone());
    }
    is_watched
}

/// Takes the footer off the screen.
pub(crate) fn hide_footer() {
    if let Some(footer) = log().footer.take() {
        footer.finish_and_clear();
    }
}

/// Runs `lines`, writing what it logs in a few large pieces rather than line by line.
pub(crate) fn batched<T>(lines: impl FnOnce() -> T) -> T {
    struct Batch;
    impl Drop for Batch {
        fn drop(&mut self) {
            log().above_footer(Output::end_batch);
        }
    }
    log().output.begin_batch();
    let _batch = Batch;
    lines()
}

/// A field that is a list of texts: `info!(tags = log::list(&tags), "pushed")`.
///
/// `tracing` has no lists, so the log reads a field of bytes as the JSON of one.
pub(crate) fn list(items: impl IntoIterator<Item: AsRef<str>>) -> Box<[u8]> {
    let items: serde_json::Value = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    items.to_string().into_bytes().into()
}

/// The value of a `took` field: milliseconds, to the microsecond.
pub(crate) fn took(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e6).round() / 1e3
}

/// Writes `text` as it is laid out, whatever the level and format of the log.
///
/// A reader that has gone away is no error: it has read all that it wanted.
pub(crate) fn print(stream: Stream, text: &str) -> io::Result<()> {
    let mut log = log();
    let text = text::paragraphs(text, &log.mask);
    log.output.print(stream, &text)
}

/// Writes one JSON document to stdout.
pub(crate) fn print_json(document: &impl Serialize) -> io::Result<()> {
    let document = serde_json::to_value(document)?;
    let mut log = log();
    let text = json::document(document, &log.mask);
    log.output.print(Stream::Stdout, &text)
}

impl Log {
    fn write(&mut self, mut record: Record) {
        record.add_category(self.node.is_some());
        if let Some((role, name)) = &self.node {
            record.fields.extend([("role", (*role).into()), ("node", name.as_str().into())]);
        }
        let line = match self.format {
            LogFormat::Json => json::line(record, &self.mask),
            LogFormat::Pretty => {
                let has_colour = self.wants_colour && self.output.is_terminal(self.stream);
                pretty::line(record, &self.mask, has_colour)
            }
        };
        let stream = self.stream;
        self.above_footer(|output| output.log(stream, &line));
    }

    fn above_footer(&mut self, write: impl FnOnce(&mut Output)) {
        match &self.footer {
            Some(footer) => footer.suspend(|| write(&mut self.output)),
            None => write(&mut self.output),
        }
    }
}
