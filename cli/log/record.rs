//! One event, between `tracing` and a format.

use std::fmt;

use dispat_core::base::Code;
use jiff::Timestamp;
use serde_json::Value;
use tracing::Level;
use tracing::field::{Field, Visit};

/// An event with the fields of its spans. Nothing in it has been masked yet.
#[derive(Debug, Clone)]
pub(super) struct Record {
    pub(super) time: Timestamp,
    pub(super) level: Level,
    pub(super) message: String,
    pub(super) fields: Vec<(&'static str, Value)>,
}

impl Record {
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

    pub(super) fn into_record(self, time: Timestamp, level: Level) -> Record {
        let Self(mut fields) = self;
        let message = match fields.extract_if(.., |(name, _)| *name == "message").next() {
            Some((_, Value::String(text))) => text,
            Some((_, other)) => other.to_string(),
            None => String::new(),
        };
        Record { time, level, message, fields }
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
        Self { time, level: Level::INFO, message: message.into(), fields: fields.into() }
    }
}
