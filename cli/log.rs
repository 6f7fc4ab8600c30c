//! Everything that dispat writes to its standard streams.
//!
//! The log is fed by `tracing`: an event becomes one line with its own fields and those of the spans
//! around it. Whatever leaves through this module has been masked and cannot drive a terminal, and a
//! reader that is slow or gone holds up nothing but scripts.

mod actions;
mod collect;
mod groups;
mod json;
mod output;
mod pretty;
mod record;
mod screen;
mod text;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, IsTerminal};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use dispat_adapters::platform;
use dispat_adapters::shell::Backlog;
use dispat_adapters::threads::locked;
use dispat_core::base::{Environment, Mask, NodeName};
use dispat_core::config::{LogFormat, LogLevel};
use dispat_core::model::workspace::Role;
use indicatif::{ProgressBar, ProgressDrawTarget};
use serde::Serialize;
use tokio::sync::watch;
use tracing::Level;
use tracing_subscriber::layer::SubscriberExt;

pub(crate) use actions::{add_mask, end_group, end_groups, pass_on, start_groups};
use groups::Groups;
pub(crate) use output::Stream;
use output::{OUTPUT, TextKind};
use pretty::Look;
pub(crate) use pretty::duration;
use record::Record;
pub(crate) use record::{DETAIL, SCRIPT_OUTPUT, task_name};
use screen::KeptErrors;
pub(crate) use screen::{align, keep_errors, labelled, repeat_errors, safe, show, width};
use text::Source;

/// How long the log may take to catch up before another program writes to its streams.
const MOMENT: Duration = Duration::from_secs(1);

/// How often the wait for the reader looks for a signal, and how long it goes on after one.
const SIGNAL_POLL: Duration = Duration::from_millis(50);
const LAST_LINES: Duration = Duration::from_secs(3);

#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
struct Log {
    level: Level,
    format: LogFormat,
    stream: Stream,
    wants_colour: bool,
    can_redraw: bool,
    /// The role and the name of this node, once it is known to be one.
    node: Option<(&'static str, NodeName)>,
    mask: Mask,
    /// The streams that lead to a terminal.
    terminals: Vec<Stream>,
    /// Whether a runner of GitHub Actions reads the streams.
    has_runner: bool,
    /// What `COLUMNS` says.
    columns: Option<usize>,
    /// The columns that the names of packages are padded to.
    gutter: usize,
    has_time: bool,
    groups: Option<Groups>,
    errors: Option<KeptErrors>,
}

/// There is one log because there is one pair of standard streams.
fn log() -> MutexGuard<'static, Log> {
    static LOG: LazyLock<Mutex<Log>> = LazyLock::new(|| {
        let stdout = io::stdout().is_terminal().then_some(Stream::Stdout);
        let stderr = io::stderr().is_terminal().then_some(Stream::Stderr);
        Mutex::new(Log {
            level: Level::INFO,
            format: LogFormat::default(),
            stream: Stream::Stdout,
            wants_colour: false,
            can_redraw: false,
            node: None,
            mask: Mask::default(),
            terminals: stdout.into_iter().chain(stderr).collect(),
            has_runner: false,
            columns: None,
            gutter: 0,
            has_time: false,
            groups: None,
            errors: None,
        })
    });
    locked(&LOG)
}

/// Starts the log, pretty and at `info` on stdout. It hides whatever `mask` knows or learns later.
pub(crate) fn install(mask: &Mask, environment: &Environment) {
    log().has_runner = environment.get("GITHUB_ACTIONS") == Some("true");
    log().mask = mask.clone();
    let subscriber = tracing_subscriber::registry().with(collect::Collector);
    // It fails only when there is a subscriber already, and then that one is this.
    let _ = tracing::subscriber::set_global_default(subscriber);
    mask_panics(mask.clone());
}

/// A panic's message may quote anything, and the default hook would print it as it is.
fn mask_panics(mask: Mask) {
    std::panic::set_hook(Box::new(move |panic| {
        let trace = Some(Backtrace::capture()).filter(|t| t.status() == BacktraceStatus::Captured);
        let report =
            format!("dispat {panic}\n{}", trace.map(|t| t.to_string()).unwrap_or_default());
        OUTPUT.send(Stream::Stderr, TextKind::Log, &text::paragraphs(&mask.apply(&report), &mask));
    }));
}

/// Takes the width of the pretty log from `environment`, and colours it on a terminal unless that objects.
pub(crate) fn choose_look(environment: &Environment) {
    let mut log = log();
    log.columns = environment.get("COLUMNS").and_then(|it| it.parse().ok()).filter(|it| *it > 0);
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

/// Starts each line of the pretty log with the time, as befits a service.
pub(crate) fn show_time() {
    log().has_time = true;
}

/// Says on every line from now on who has written it.
pub(crate) fn set_node(role: Role, name: NodeName) {
    log().node = Some((if role == Role::Worker { "worker" } else { "orchestrator" }, name));
}

/// Sends the log to `stream` from now on.
pub(crate) fn set_stream(stream: Stream) {
    log().stream = stream;
}

/// Keeps `footer` below the log, if a person is reading that on a terminal.
pub(crate) fn show_footer(footer: &ProgressBar, frame: Duration) {
    let log = log();
    let is_watched = log.format == LogFormat::Pretty
        && log.stream == Stream::Stdout
        && log.can_redraw
        && log.is_terminal();
    if is_watched {
        footer.set_draw_target(ProgressDrawTarget::stdout());
        footer.enable_steady_tick(frame);
        OUTPUT.set_footer(Some(footer.clone()));
    }
}

/// Takes the footer off the screen.
pub(crate) fn hide_footer() {
    OUTPUT.set_footer(None);
}

/// Runs `lines`, writing what it logs in a few large pieces rather than line by line.
pub(crate) fn batched<T>(lines: impl FnOnce() -> T) -> T {
    struct Batch;
    impl Drop for Batch {
        fn drop(&mut self) {
            OUTPUT.end_batch();
        }
    }
    OUTPUT.begin_batch();
    let _batch = Batch;
    lines()
}

/// How far the reader has fallen behind, for whoever runs scripts.
pub(crate) fn backlog() -> watch::Receiver<Backlog> {
    OUTPUT.backlog()
}

/// Lets the log catch up before a command writes to the same streams. A stalled reader costs a moment.
pub(crate) async fn make_way() {
    let _ = tokio::task::spawn_blocking(|| output::drain(MOMENT)).await;
}

/// Waits until the reader has everything, or for a few seconds once a signal has come. It fails if the
/// result of the command has not been written.
pub(crate) fn finish() -> io::Result<()> {
    end_groups();
    let is_drained = loop {
        if output::drain(SIGNAL_POLL) {
            log().report_dropped();
            if output::drain(Duration::ZERO) {
                break true;
            }
        } else if platform::was_signalled() {
            break output::drain(LAST_LINES);
        }
    };
    if !is_drained && OUTPUT.has_unwritten_result() {
        return Err(io::Error::other("a signal came before the reader had all of it"));
    }
    OUTPUT.take_failure().map_or(Ok(()), Err)
}

/// A line of a script's output, masked more strictly than dispat's own messages are.
pub(crate) fn script_line(line: &str) -> String {
    let mask = log().mask.clone();
    text::masked(line, &mask, Source::Foreign).into_owned()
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
/// It does not wait for the reader, so its error is that of an earlier text. [`finish`] gives the last.
pub(crate) fn print(stream: Stream, text: &str) -> io::Result<()> {
    let text = text::paragraphs(text, &log().mask);
    send_result(stream, &text)
}

/// Writes one JSON document to stdout.
pub(crate) fn print_json(document: &impl Serialize) -> io::Result<()> {
    let document = serde_json::to_value(document)?;
    let text = json::document(document, &log().mask);
    send_result(Stream::Stdout, &text)
}

fn send_result(stream: Stream, text: &str) -> io::Result<()> {
    OUTPUT.take_failure().map_or(Ok(()), Err)?;
    log().flush_groups();
    OUTPUT.send(stream, TextKind::Result, text);
    Ok(())
}

impl Log {
    fn write(&mut self, record: Record) {
        self.report_dropped();
        self.send(record);
    }

    fn report_dropped(&mut self) {
        let lines = OUTPUT.take_dropped();
        if lines > 0 {
            let message = "log lines were dropped while nobody read them";
            self.send(Record::new(Level::WARN, message, &[("lines", lines.into())]));
        }
    }

    fn send(&mut self, mut record: Record) {
        record.add_category(self.node.is_some());
        if let Some((role, name)) = &self.node {
            record.fields.extend([("role", (*role).into()), ("node", name.as_str().into())]);
        }
        match self.format {
            LogFormat::Json => {
                OUTPUT.send(self.stream, TextKind::Log, &json::line(record, &self.mask))
            }
            LogFormat::Pretty => self.send_pretty(&record),
        }
    }

    fn send_pretty(&mut self, record: &Record) {
        if record.target == DETAIL && self.level < Level::DEBUG {
            return;
        }
        let lines = self.look().lines(record, &[]);
        if record.target == SCRIPT_OUTPUT {
            let task = self.groups.as_ref().and_then(|_| record.task());
            let task = task.map(|task| self.group_name(&task));
            return self.send_text(task.as_deref(), lines);
        }
        if record.level <= Level::WARN && record.task().is_none() {
            self.flush_groups();
        }
        if let Some(errors) = self.errors.as_mut().filter(|_| record.level == Level::ERROR) {
            errors.add(record);
        }
        self.send_text(None, lines);
    }

    /// What the group of `task` is called, which is safe to show.
    fn group_name(&self, task: &str) -> String {
        text::line(task, &self.mask, Source::Own)
    }

    /// Writes `text`, which is safe to show, in the group of `task` if there are groups.
    fn send_text(&mut self, task: Option<&str>, text: String) {
        let text = match (&mut self.groups, task) {
            (Some(groups), Some(task)) => groups.output(task, text),
            (Some(groups), None) => groups.line(text),
            (None, _) => text,
        };
        OUTPUT.send(self.stream, TextKind::Log, &text);
    }

    fn flush_groups(&mut self) {
        if let Some(groups) = &mut self.groups {
            OUTPUT.send(self.stream, TextKind::Log, &groups.flush());
        }
    }

    fn look(&self) -> Look<'_> {
        let is_verbose = self.level >= Level::DEBUG;
        Look {
            mask: &self.mask,
            has_colour: self.wants_colour && self.is_terminal(),
            width: self.width(),
            gutter: self.gutter,
            has_time: self.has_time || is_verbose,
            is_verbose,
        }
    }

    fn is_terminal(&self) -> bool {
        self.terminals.contains(&self.stream)
    }
}
