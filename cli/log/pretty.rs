//! The log for people: the package, then what has happened to it.
//!
//! A line of a script always stands behind a bar, so no script can pass for dispat.

use std::fmt::Write;
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};
use console::{measure_text_width, truncate_str};
use dispat_core::base::Mask;
use dispat_core::config::ConfigError;
use serde_json::Value;
use tracing::Level;

use super::record::{Record, SCRIPT_OUTPUT};
use super::text::{self, Source};
use crate::wrap::wrapped;

/// Fields that say why. They follow the message as part of its sentence.
const CAUSES: [&str; 2] = ["error", "reason"];

/// Fields that hold sentences and commands to copy. Each gets a line of its own, under this label.
const ADVICE: [(&str, &str); 2] = [("state", "note"), ("remedy", "hint")];

/// Fields that only say who writes the log, or repeat the code.
const OF_THE_LOG: [&str; 3] = ["role", "node", "category"];

/// Fields that every event of a task has, by the field that marks such an event.
const OF_A_TASK: [(&str, &[&str]); 2] =
    [("stage", &["stage", "version"]), ("task", &["task", "run", "attempt", "branch", "commit"])];

/// A minified bundle in an error message would push everything else off the screen.
const LONGEST_REPEATED_LINE: usize = 500;

/// A longer name pushes its own first line aside, and no other.
pub(super) const WIDEST_GUTTER: usize = 24;

/// How records are laid out.
#[derive(Clone, Copy)]
pub(super) struct Look<'a> {
    pub(super) mask: &'a Mask,
    pub(super) has_colour: bool,
    /// The columns of the screen, if there is one.
    pub(super) width: Option<usize>,
    /// The columns that the names of packages are padded to.
    pub(super) gutter: usize,
    /// Whether every line starts with the time.
    pub(super) has_time: bool,
    /// Whether events have their fixed message and all their fields.
    pub(super) is_verbose: bool,
}

/// The start of a line, and the columns that it takes.
#[derive(Clone, Default)]
struct Lead {
    text: String,
    columns: usize,
}

impl Look<'_> {
    /// The lines of `record`. An error that is repeated has the `last_output` of its task.
    pub(super) fn lines(self, record: &Record, last_output: &[String]) -> String {
        let mut lead = Lead::default();
        if self.has_time {
            let time = format!("{} ", record.time.strftime("%H:%M:%S"));
            self.add(&mut lead, &time, Style::new().dimmed());
        }
        let (subject, deepest) = (subject(record), lead.columns + WIDEST_GUTTER + 2);
        if let Some((_, name)) = subject {
            let name = text::line(name, self.mask, Source::Own);
            let gap = " ".repeat(self.gutter.saturating_sub(measure_text_width(&name)) + 2);
            self.add(&mut lead, &(name + &gap), AnsiColor::Cyan.on_default());
        }
        if record.target == SCRIPT_OUTPUT {
            return text::defused(&self.output(lead, &record.message));
        }

        let indent = lead.columns.min(deepest) + 2;
        let below = Lead { text: " ".repeat(indent), columns: indent };
        if let Some((word, colour)) = label(record.level) {
            let code = record.text("code").map(|code| format!("[{code}]")).unwrap_or_default();
            self.add(&mut lead, &format!("{word}{code}: "), colour.on_default().bold());
        }
        let (cause, further_causes) = self.cause(record);
        let sentence = self.sentence(record, &cause, subject.map(|(field, _)| field));
        let mut out = self.paragraph(lead, &sentence, indent);
        out.extend(further_causes.iter().map(|line| self.output(below.clone(), line)));
        for line in last_output {
            let line = self.last_state(line);
            out += &self.output(below.clone(), &truncate_str(&line, LONGEST_REPEATED_LINE, "..."));
        }
        for (field, label) in ADVICE {
            let Some(advice) = record.text(field) else { continue };
            let mut lead = below.clone();
            self.add(&mut lead, &format!("{label}: "), Style::new().bold());
            out += &self.paragraph(lead, &text::line(advice, self.mask, Source::Own), indent + 2);
        }
        text::defused(&out)
    }

    fn add(self, lead: &mut Lead, text: &str, style: Style) {
        let style = if self.has_colour { style } else { Style::new() };
        let _ = write!(lead.text, "{style}{text}{style:#}");
        lead.columns += measure_text_width(text);
    }

    fn paragraph(self, lead: Lead, text: &str, indent: usize) -> String {
        lead.text + &wrapped(text, lead.columns, indent, self.width) + "\n"
    }

    /// What a terminal would show of a script's `line` in the end. A progress bar draws itself anew
    /// after each carriage return.
    fn last_state(self, line: &str) -> String {
        let line = text::masked(line, self.mask, Source::Foreign);
        let last = line.rsplit('\r').find(|state| !state.trim().is_empty()).unwrap_or_default();
        text::line(last, self.mask, Source::Foreign)
    }

    fn output(self, mut lead: Lead, line: &str) -> String {
        let line = self.last_state(line);
        self.add(&mut lead, if line.is_empty() { "|" } else { "| " }, Style::new().dimmed());
        lead.text + &line + "\n"
    }

    /// The first line of the cause with a colon before it, and its other lines, which another program
    /// such as git has written.
    fn cause(self, record: &Record) -> (String, Vec<String>) {
        let masked =
            |name| Some(text::masked(record.text(name)?, self.mask, Source::of_field(name)));
        let causes: Vec<_> = CAUSES.into_iter().filter_map(masked).collect();
        let causes = causes.join(": ");
        // The label is for those who match on the JSON. The message before it has said as much.
        let causes = causes.strip_prefix(ConfigError::LABEL).unwrap_or(&causes);
        let mut lines = causes.lines().filter(|line| !line.trim().is_empty());
        let first =
            lines.next().map(|line| format!(": {}", text::line(line, self.mask, Source::Own)));
        (first.unwrap_or_default(), lines.map(String::from).collect())
    }

    /// `message: cause (other: fields)`, without the field that is the `subject`.
    fn sentence(self, record: &Record, cause: &str, subject: Option<&str>) -> String {
        if let Some(brief) = record.brief.as_ref().filter(|_| !self.is_verbose) {
            return text::line(brief, self.mask, Source::Own) + cause;
        }
        let is_elsewhere = |name: &str| {
            subject == Some(name)
                || CAUSES.contains(&name)
                || ADVICE.iter().any(|(field, _)| *field == name)
                || name == "code" && label(record.level).is_some()
        };
        let facts: Vec<_> = (record.fields.iter())
            .filter(|(name, _)| {
                !is_elsewhere(name) && (self.is_verbose || !is_routine(record, name))
            })
            .map(|(name, value)| {
                format!("{}: {}", in_words(name), self.value(value, Source::of_field(name)))
            })
            .collect();
        let sentence = text::line(&record.message, self.mask, Source::Own) + cause;
        if facts.is_empty() { sentence } else { format!("{sentence} ({})", facts.join("; ")) }
    }

    fn value(self, value: &Value, source: Source) -> String {
        match value {
            Value::String(raw) => text::line(raw, self.mask, source),
            Value::Array(items) if items.is_empty() => "none".into(),
            Value::Array(items) => {
                items.iter().map(|item| self.value(item, source)).collect::<Vec<_>>().join(", ")
            }
            other => text::line(&other.to_string(), self.mask, source),
        }
    }
}

/// What a line is about, and the field that says so.
fn subject(record: &Record) -> Option<(&'static str, &str)> {
    ["package", "task", "repository", "stage"]
        .into_iter()
        .filter(|field| *field != "stage" || record.target == SCRIPT_OUTPUT)
        .find_map(|field| Some((field, record.text(field)?)))
}

/// Whether the field `name` tells a person nothing that the lines around `record` do not.
fn is_routine(record: &Record, name: &str) -> bool {
    let is_of_task =
        |(mark, fields): &(&str, &[&str])| fields.contains(&name) && record.text(mark).is_some();
    OF_THE_LOG.contains(&name) || OF_A_TASK.iter().any(is_of_task)
}

fn label(level: Level) -> Option<(&'static str, AnsiColor)> {
    match level {
        Level::TRACE => Some(("trace", AnsiColor::Magenta)),
        Level::DEBUG => Some(("debug", AnsiColor::Blue)),
        Level::INFO => None,
        Level::WARN => Some(("warning", AnsiColor::Yellow)),
        Level::ERROR => Some(("error", AnsiColor::Red)),
    }
}

/// `waiting for` in place of `waitingFor`.
fn in_words(name: &str) -> String {
    let spaced = |c: char| c.is_ascii_uppercase().then_some(' ').into_iter().chain([c]);
    name.chars().flat_map(spaced).collect::<String>().to_ascii_lowercase()
}

/// A `time` in the unit that suits it.
pub(crate) fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use serde_json::json;

    use super::*;

    fn look(mask: &Mask) -> Look<'_> {
        Look { mask, has_colour: false, width: None, gutter: 4, has_time: false, is_verbose: false }
    }

    fn failure() -> Record {
        let fields = [
            ("package", json!("ui")),
            ("stage", json!("publish")),
            ("remedy", json!("run `git pull --tags origin main`, then release again")),
            ("waitingFor", json!(["a", "b"])),
            ("state", json!("nothing was published")),
            ("code", json!("E224")),
            ("error", json!("exit status 1")),
        ];
        Record { level: Level::ERROR, ..Record::sample("push failed", &fields) }
    }

    #[test]
    fn an_error_has_its_cause_then_the_output_then_advice() {
        let mask = Mask::default();
        let narrow = Look { width: Some(56), ..look(&mask) };
        assert_snapshot!(narrow.lines(&failure(), &["denied".into()]), @r"
        ui    error[E224]: push failed: exit status 1 (waiting
                for: a, b)
                | denied
                note: nothing was published
                hint: run `git pull --tags origin main`, then
                  release again
        ");
    }

    #[test]
    fn a_brief_stands_for_the_event_unless_the_log_is_verbose() {
        let (mask, fields) =
            (Mask::default(), [("package", json!("ui")), ("stage", json!("build"))]);
        let record =
            Record { brief: Some("building".into()), ..Record::sample("build started", &fields) };
        assert_eq!(look(&mask).lines(&record, &[]), "ui    building\n");
        let verbose = Look { is_verbose: true, has_time: true, ..look(&mask) };
        assert_eq!(verbose.lines(&record, &[]), "22:13:20 ui    build started (stage: build)\n");
    }

    #[test]
    fn a_progress_bar_is_shown_as_it_ended() {
        let bar = Record { target: SCRIPT_OUTPUT, ..Record::sample("10%\r50%\r100%\r  ", &[]) };
        assert_eq!(look(&Mask::default()).lines(&bar, &[]), "| 100%\n");
    }

    #[test]
    fn no_text_can_forge_a_line() {
        let (mask, forged) = (Mask::default(), "x\nui    published");
        let fields = ["package", "a", "error", "remedy"].map(|name| (name, json!(forged)));
        let own = Record::sample(forged, &fields);
        let output = Record { target: SCRIPT_OUTPUT, ..Record::sample("ui    published", &[]) };
        for record in [own, output] {
            let written = look(&mask).lines(&record, &[forged.into()]);
            assert!(!written.lines().any(|line| line.starts_with("ui")), "{written}");
        }
    }

    #[test]
    fn secrets_are_masked_in_every_place_before_a_line_is_broken() {
        let (mask, secret) = (Mask::default(), "hunter2 and some more words of a long secret");
        mask.hide(secret);
        let fields = [("a", json!(secret)), ("b", json!([secret])), ("remedy", json!(secret))];
        let narrow = Look { width: Some(40), ..look(&mask) };
        let written = narrow.lines(&Record::sample(secret, &fields), &[secret.into()]);
        assert_eq!(written, "*** (a: ***; b: ***)\n  | ***\n  hint: ***\n");
        let brief = Record { brief: Some(secret.into()), ..Record::sample("", &[]) };
        assert_eq!(narrow.lines(&brief, &[]), "***\n");
    }

    #[test]
    fn colour_adds_nothing_but_colour() {
        let mask = Mask::default();
        let plain = Look { width: Some(56), ..look(&mask) };
        let coloured = Look { has_colour: true, ..plain }.lines(&failure(), &[]);
        assert!(coloured.contains("\x1b[31merror[E224]: \x1b[0m"), "{coloured:?}");
        let stripped = coloured.lines().map(|line| text::line(line, &mask, Source::Own) + "\n");
        assert_eq!(stripped.collect::<String>(), plain.lines(&failure(), &[]));
    }

    #[test]
    fn a_duration_takes_the_unit_that_suits_it() {
        let times = [12, 1_500, 125_900].map(Duration::from_millis);
        assert_eq!(times.map(duration), ["12ms", "1.5s", "2m05s"]);
    }
}
