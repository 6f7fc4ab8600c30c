//! An endpoint that hears of a release as it goes.

use std::fmt;
use std::time::Duration;

use crate::base::is_variable_name;
use crate::model::condition::Condition;

/// An entry of `webhooks`. Its address may be all the secret there is, so `Debug` shows only its name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Webhook {
    /// What the log calls it.
    pub name: String,
    /// Its address.
    pub url: String,
    /// `POST`, `PUT` or `PATCH`.
    pub method: &'static str,
    /// Globs of the events that it takes. Empty takes all.
    pub events: Vec<String>,
    /// Names and values, with `$NAME` not yet expanded.
    pub headers: Vec<(String, String)>,
    /// The variable that holds the signing key.
    pub secret_env: Option<String>,
    /// What must hold for it to be used.
    pub condition: Option<Condition>,
    /// The template of the body, in place of the JSON payload.
    pub format: Option<String>,
    /// The bound on one try of a delivery.
    pub timeout: Duration,
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The fields that a `format` can insert: all but the list `packages`.
pub(crate) const FIELDS: [&str; 23] = [
    "event",
    "timestamp",
    "package",
    "version",
    "previousVersion",
    "channel",
    "role",
    "node",
    "worker",
    "root",
    "status",
    "published",
    "failed",
    "skipped",
    "cancelled",
    "stage",
    "tag",
    "failedStage",
    "error",
    "code",
    "blockedBy",
    "message",
    "progress",
];

/// The events of a release. Those of scripts are `script.<word>`.
pub(crate) const EVENTS: [&str; 8] = [
    "release.started",
    "release.finished",
    "stage.started",
    "stage.succeeded",
    "package.published",
    "package.failed",
    "package.skipped",
    "package.cancelled",
];

/// Whether a script may name an event `word`: a letter, and then letters, digits, `_` and `-`.
pub fn is_event_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

/// Whether `pattern` is an event, a family of them or all.
pub(crate) fn is_pattern(pattern: &str) -> bool {
    match pattern.split_once('.') {
        Some(("release" | "stage" | "package" | "script", "*")) => true,
        Some(("script", word)) => is_event_word(word),
        _ => pattern == "*" || EVENTS.contains(&pattern),
    }
}

/// The first `{name}` of `format` that no payload has.
pub(crate) fn unknown_field(format: &str) -> Option<&str> {
    pieces(format).filter_map(|(_, name)| name).find(|name| !FIELDS.contains(name))
}

/// Each run of text with the `{name}` that follows it. Other braces are text, as JSON needs them to be.
pub(crate) fn pieces(format: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    format.split_inclusive('}').map(|piece| {
        let field = piece.strip_suffix('}').and_then(|open| open.rsplit_once('{'));
        (field.filter(|(_, name)| is_variable_name(name)))
            .map_or((piece, None), |(text, name)| (text, Some(name)))
    })
}
