//! One event, between `tracing` and a format.

use std::fmt;

use dispat_core::base::Code;
use jiff::Timestamp;
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::{Level, Metadata};

/// The target of an event that only programs need. The pretty log has it at `debug`.
pub(crate) const DETAIL: &str = "dispat::detail";

/// The target of a line that a script has printed.
pub(crate) const SCRIPT_OUTPUT: &str = "dispat::output";

/// The field with an event's words for people, which stand for its message and its fields. Its cause
/// and its advice are shown all the same.
const BRIEF: &str = "brief";

/// An event with the fields of its spans. Nothing in it has been masked yet.
#[derive(Debug, Clone)]
pub(super) struct Record {
    pub(super) time: Timestamp,
    pub(super) level: Level,
    pub(super) target: &'static str,
    pub(super) message: String,
    pub(super) brief: Option<String>,
    pub(super) fields: Vec<(&'static str, Value)>,
}

impl Record {
    /// An event of this moment that has not come through `tracing`.
    pub(super) fn new(level: Level, message: &str, fields: &[(&'static str, Value)]) -> Self {
        let (time, message, fields) = (Timestamp::now(), message.into(), fields.into());
        Self { time, level, target: module_path!(), message, brief: None, fields }
    }

    /// The field `name`, if it is a text.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(known, _)| *known == name)?.1.as_str()
    }

    /// The task that it comes from, such as `ui build`.
    pub(super) fn task(&self) -> Option<String> {
        Some(task_name(self.text("package")?, self.text("stage")?))
    }

    /// Puts the class of its code beside the code, where that has one.
    pub(super) fn add_category(&mut self, is_node: bool) {
        let Some(at) = self.fields.iter().position(|(name, _)| *name == "code") else { return };
        let code = Code::ALL.iter().find(|code| self.fields[at].1 == code.as_str());
        if let Some(category) = code.and_then(|code| code.category())
            && (is_node || category != Code::NATIVE)
        {
            self.fields.insert(at + 1, ("category", category.into()));
        }
    }
}

/// What the log, the live view and the trace call the `stage` of `package`.
pub(crate) fn task_name(package: &str, stage: &str) -> String {
    format!("{package} {stage}")
}

/// Fields in the order they were first given. A later value replaces an earlier one.
#[derive(Debug, Clone, Default)]
pub(super) struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) => *known = value.into(),
            None => self.0.push((name, value.into())),
        }
    }

    pub(super) fn inherit(&mut self, outer: &Self) {
        for (name, value) in &outer.0 {
            self.set(name, value.clone());
        }
    }

    pub(super) fn into_record(mut self, time: Timestamp, site: &Metadata<'static>) -> Record {
        let (message, brief) = (self.take("message").unwrap_or_default(), self.take(BRIEF));
        Record { time, level: *site.level(), target: site.target(), message, brief, fields: self.0 }
    }

    fn take(&mut self, name: &str) -> Option<String> {
        match self.0.extract_if(.., |(known, _)| *known == name).next()? {
            (_, Value::String(text)) => Some(text),
            (_, other) => Some(other.to_string()),
        }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.name(), value);
    }

    fn record_bytes(&mut self, field: &Field, value: &[u8]) {
        let list = serde_json::from_slice::<Value>(value);
        self.set(field.name(), list.unwrap_or_else(|_| String::from_utf8_lossy(value).into()));
    }
}

#[cfg(test)]
impl Record {
    /// An `info` event at 22:13:20.5.
    pub(super) fn sample(message: &str, fields: &[(&'static str, Value)]) -> Self {
        let time = Timestamp::from_millisecond(1_700_000_000_500).unwrap();
        Self { time, ..Self::new(Level::INFO, message, fields) }
    }
}
