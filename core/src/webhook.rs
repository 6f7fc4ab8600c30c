//! What webhooks are told, and the requests that tell them. Sending is an adapter's job.
//!
//! A [`Herald`] reads the events of a release and makes a [`Notice`] of each that the outside world
//! cares about. An [`Endpoint`] turns a notice into a request.

mod endpoint;
mod herald;
mod notice;
#[cfg(test)]
mod tests;

pub use endpoint::Endpoint;
pub use herald::Herald;
pub(crate) use notice::{FIELDS, unknown_field};
pub use notice::{Notice, Sender};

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
