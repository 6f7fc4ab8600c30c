//! `logLevel` and `logFormat`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::shape::parse_word;

/// The least severe events that are logged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum LogLevel {
    /// Every git call and script command.
    Trace,
    /// Decisions.
    Debug,
    /// Progress, and what scripts write to stdout.
    #[default]
    Info,
    /// Warnings, and what scripts write to stderr.
    Warn,
    /// Failures.
    Error,
}

impl LogLevel {
    /// The level that `word` names.
    pub fn parse(word: &str) -> Option<Self> {
        parse_word("logLevel", word).ok()
    }
}

/// How events are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum LogFormat {
    /// For people.
    #[default]
    Pretty,
    /// One JSON object on each line.
    Json,
}

impl LogFormat {
    /// The format that `word` names.
    pub fn parse(word: &str) -> Option<Self> {
        parse_word("logFormat", word).ok()
    }
}
