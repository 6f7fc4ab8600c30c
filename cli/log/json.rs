//! The log for programs: one compact object a line.

use std::borrow::Cow;
use std::fmt::Write;

use dispat_core::base::Mask;
use serde_json::{Map, Value};

use super::record::Record;
use super::text::{self, Source};

pub(super) fn line(record: Record, mask: &Mask) -> String {
    let Record { time, level, message, fields, .. } = record;
    let mut object = Map::with_capacity(fields.len() + 3);
    object.insert("level".into(), level.as_str().to_ascii_lowercase().into());
    object.insert("time".into(), format!("{time:.0}").into());
    for (name, mut value) in [("message", message.into())].into_iter().chain(fields) {
        hide_secrets(&mut value, mask, Source::of_field(name));
        object.entry(name).or_insert(value);
    }
    finished(serde_json::to_string(&object))
}

pub(super) fn document(mut document: Value, mask: &Mask) -> String {
    hide_secrets(&mut document, mask, Source::Own);
    finished(serde_json::to_string_pretty(&document))
}

/// Masking comes before encoding, which would disguise a secret that holds a quote or a backslash.
fn hide_secrets(value: &mut Value, mask: &Mask, source: Source) {
    match value {
        Value::String(raw) => {
            if let Cow::Owned(clean) = text::masked(raw, mask, source) {
                *raw = clean;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide_secrets(item, mask, source)),
        Value::Object(fields) => {
            for (name, field) in fields {
                hide_secrets(field, mask, Source::of_field(name));
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// JSON need only escape the first 32 characters, but a terminal obeys some others too.
fn finished(json: serde_json::Result<String>) -> String {
    let json = json.expect("a JSON value can be written to a string");
    // A runner of GitHub Actions would obey `##[name]` even inside a string.
    let json = if json.contains("##[") { json.replace("##[", r"#\u0023[") } else { json };
    let must_escape = |c: char| c != '\n' && text::is_unsafe(c);
    if !json.contains(must_escape) {
        return json + "\n";
    }
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if must_escape(c) {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out + "\n"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_is_compact_and_keeps_the_types_of_its_fields() {
        let fields = [("version", json!("1 -> 2")), ("held", json!(0)), ("to", json!(["a"]))];
        assert_eq!(
            line(Record::sample("● changed", &fields), &Mask::default()),
            r#"{"level":"info","time":"2023-11-14T22:13:20Z","message":"● changed","version":"1 -> 2","held":0,"to":["a"]}"#.to_owned() + "\n"
        );
    }

    #[test]
    fn control_characters_are_escaped_and_read_back_unchanged() {
        let message = "a\n\x1b[2J\x7f\u{9b}\u{202e}";
        let written = line(Record::sample(message, &[]), &Mask::default());
        assert!(!written.trim_end().contains(text::is_unsafe), "{written:?}");
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap()["message"], message);
    }

    #[test]
    fn a_secret_is_masked_at_any_depth_whatever_it_holds() {
        let (mask, secret) = (Mask::default(), r#"pass"wo\rd"#);
        mask.hide(secret);
        let written = document(json!({ "a": [{ "b": format!("<{secret}>") }] }), &mask);
        assert_eq!(
            serde_json::from_str::<Value>(&written).unwrap(),
            json!({"a": [{"b": "<***>"}]})
        );
    }
}
