//! An endpoint that hears of a release as it goes.

use std::fmt;
use std::time::Duration;

use crate::condition::Condition;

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
