//! The log for people: `HH:MM:SS INF message key=value`.
//!
//! Only a line of dispat's own starts with a time, so no text can pass for one.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use dispat_core::base::Mask;
use serde_json::Value;
use tracing::Level;

use super::record::Record;
use super::text::{self, Source};

/// Fields that hold sentences and commands to copy. Each gets a line of its own, in this order.
const ADVICE: [&str; 2] = ["state", "remedy"];

pub(super) fn line(record: Record, mask: &Mask, has_colour: bool) -> String {
    let Record { time, level, message, mut fields } = record;
    let paint = |style| if has_colour { style } else { Style::new() };
    let (faint, key) = (paint(Style::new().dimmed()), paint(AnsiColor::Cyan.on_default()));
    let (word, colour) = label(level);
    let colour = paint(colour.on_default());

    let (time, message) = (time.strftime("%H:%M:%S"), text::line(&message, mask, Source::Own));
    let mut out = format!("{faint}{time}{faint:#} {colour}{word}{colour:#} {message}");
    let advice_rank = |name| ADVICE.iter().position(|advice| *advice == name);
    fields.sort_by_key(|&(name, _)| (advice_rank(name), name != "error", name));
    for (name, value) in &fields {
        let _ = match value {
            Value::String(advice) if ADVICE.contains(name) => {
                write!(out, "\n    {key}{name}:{key:#} {}", text::line(advice, mask, Source::Own))
            }
            Value::Number(took) if *name == "took" => {
                write!(out, " {key}took={key:#}{}", duration(took.as_f64().unwrap_or_default()))
            }
            _ => write!(out, " {key}{name}={key:#}{}", shown(value, mask, Source::of_field(name))),
        };
    }
    text::defused(&out) + "\n"
}

fn label(level: Level) -> (&'static str, AnsiColor) {
    match level {
        Level::TRACE => ("TRC", AnsiColor::Magenta),
        Level::DEBUG => ("DBG", AnsiColor::Blue),
        Level::INFO => ("INF", AnsiColor::Green),
        Level::WARN => ("WRN", AnsiColor::Yellow),
        Level::ERROR => ("ERR", AnsiColor::Red),
    }
}

fn shown(value: &Value, mask: &Mask, source: Source) -> String {
    match value {
        Value::String(raw) => {
            let text = text::line(raw, mask, source);
            let is_word = !text.contains(|c: char| c.is_whitespace() || "\"'`".contains(c));
            if is_word && !text.is_empty() { text } else { quoted(&text) }
        }
        Value::Array(items) => {
            let item = |item: &Value| match item {
                Value::String(raw) => quoted(&text::line(raw, mask, source)),
                other => shown(other, mask, source),
            };
            format!("[{}]", items.iter().map(item).collect::<Vec<_>>().join(","))
        }
        other => text::line(&other.to_string(), mask, source),
    }
}

/// Picks a quote that `text` does not hold, so that an error reads, and greps, as it was written.
fn quoted(text: &str) -> String {
    match ['"', '\'', '`'].into_iter().find(|quote| !text.contains(*quote)) {
        Some(quote) => format!("{quote}{text}{quote}"),
        None => format!("`{}`", text.replace('`', "\\`")),
    }
}

fn duration(milliseconds: f64) -> String {
    let seconds = milliseconds / 1e3;
    if seconds < 1.0 {
        format!("{milliseconds:.0}ms")
    } else if seconds < 60.0 {
        format!("{seconds:.1}s")
    } else {
        format!("{}m{:02}s", (seconds / 60.0).floor(), (seconds % 60.0).floor())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plain(message: &str, fields: &[(&'static str, Value)]) -> String {
        line(Record::sample(message, fields), &Mask::default(), false)
    }

    #[test]
    fn the_error_comes_first_then_keys_in_order_then_advice() {
        let fields = [
            ("remedy", json!("run `git pull`")),
            ("tags", json!(["a", "b"])),
            ("state", json!("nothing was published")),
            ("code", json!("E224")),
            ("error", json!("exit status 1")),
        ];
        insta::assert_snapshot!(plain("push failed", &fields), @r#"
        22:13:20 INF push failed error="exit status 1" code=E224 tags=["a","b"]
            state: nothing was published
            remedy: run `git pull`
        "#);
    }

    #[test]
    fn quotes_in_a_value_stay_as_written() {
        let fields = [("a", json!(r#"no "x""#)), ("b", json!(r#"it's "x""#)), ("c", json!(""))];
        assert_eq!(plain("m", &fields), "22:13:20 INF m a='no \"x\"' b=`it's \"x\"` c=\"\"\n");
    }

    #[test]
    fn no_text_can_forge_a_line() {
        let forged = "x\n22:13:20 INF published";
        let fields = [("a", json!(forged)), ("b", json!([forged])), ("remedy", json!(forged))];
        let written = plain(forged, &fields);
        assert_eq!(written.lines().filter(|line| line.starts_with("22:")).count(), 1, "{written}");
    }

    #[test]
    fn secrets_are_masked_in_every_place() {
        let (mask, secret) = (Mask::default(), "hunter2");
        mask.hide(secret);
        let fields = [("a", json!(secret)), ("b", json!([secret])), ("remedy", json!(secret))];
        let written = line(Record::sample(secret, &fields), &mask, false);
        assert_eq!(written, "22:13:20 INF *** a=*** b=[\"***\"]\n    remedy: ***\n");
    }

    #[test]
    fn colour_adds_nothing_but_colour() {
        let (fields, mask) = ([("a", json!(1))], Mask::default());
        let coloured = line(Record::sample("m", &fields), &mask, true);
        assert!(coloured.contains("\x1b[32mINF\x1b[0m"), "{coloured:?}");
        assert_eq!(
            text::line(coloured.trim_end(), &mask, Source::Own),
            plain("m", &fields).trim_end()
        );
    }

    #[test]
    fn a_duration_takes_the_unit_that_suits_it() {
        assert_eq!([12.4, 1_500.0, 125_900.0].map(duration), ["12ms", "1.5s", "2m05s"]);
    }
}
