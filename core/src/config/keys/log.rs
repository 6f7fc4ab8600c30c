//! `logLevel` and `logFormat`.

/// The least severe events that are logged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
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
    pub(crate) const NAMES: &[(&str, Self)] = &[
        ("trace", Self::Trace),
        ("debug", Self::Debug),
        ("info", Self::Info),
        ("warn", Self::Warn),
        ("error", Self::Error),
    ];

    /// The level that `word` names.
    pub fn parse(word: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(name, _)| *name == word).map(|(_, level)| *level)
    }
}

/// How events are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LogFormat {
    /// For people.
    #[default]
    Pretty,
    /// One JSON object on each line.
    Json,
}

impl LogFormat {
    pub(crate) const NAMES: &[(&str, Self)] = &[("pretty", Self::Pretty), ("json", Self::Json)];

    /// The format that `word` names.
    pub fn parse(word: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(name, _)| *name == word).map(|(_, format)| *format)
    }
}
