//! `webhooks`. A nearer level replaces the whole list.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::non_default;
use super::records::{WebAddress, host_of};
use crate::config::error::{Result, did_you_mean};
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::Webhook;
use crate::model::workspace::webhook::{EVENTS, FIELDS, is_pattern, unknown_field};

const METHODS: [&str; 3] = ["POST", "PUT", "PATCH"];
const DEFAULT_SECONDS: u64 = 10;
/// A day is as good as any longer time, and can be added to a clock.
const MOST_SECONDS: u64 = 24 * 3600;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WebhookKeys {
    /// The address that the requests are sent to.
    url: WebAddress,
    /// The webhook's name in the log.
    name: Option<String>,
    /// The HTTP method: `POST`, `PUT` or `PATCH`.
    method: Option<Spanned>,
    /// The events to send.
    events: Option<Vec<Spanned>>,
    /// Headers of each request.
    headers: Option<Vec<Spanned<HeaderKeys>>>,
    /// The variable that holds the key for signing requests.
    secret_env: Option<String>,
    /// Send requests only if this condition on the environment holds.
    env: Option<Spanned>,
    /// A template for the request's body, in place of the default JSON.
    format: Option<Spanned>,
    /// Seconds that one request may take.
    timeout: Option<u64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct HeaderKeys {
    /// The name of the header.
    name: String,
    /// The value of the header, in which `$NAME` is expanded.
    value: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Webhooks(pub(crate) Arc<[Webhook]>);

checked!(Webhooks, Vec<WebhookKeys>, webhooks);

fn webhooks(Spanned { value: entries, place }: Spanned<Vec<WebhookKeys>>) -> Result<Webhooks> {
    let mut seen = BTreeSet::new();
    if let Some(name) = entries.iter().flat_map(|it| &it.name).find(|name| !seen.insert(*name)) {
        return Err(place.error_in(format_args!("two entries have the name {name:?}")));
    }
    entries.into_iter().map(webhook).collect::<Result<_>>().map(Webhooks)
}

fn webhook(keys: WebhookKeys) -> Result<Webhook> {
    let condition = |text: Spanned| text.value.parse().map_err(|error| text.place.error_in(error));
    let seconds = keys.timeout.and_then(non_default).unwrap_or(DEFAULT_SECONDS);
    Ok(Webhook {
        name: keys.name.as_deref().or(host_of(&keys.url.0)).unwrap_or_default().into(),
        url: keys.url.0,
        method: keys.method.map_or(Ok(METHODS[0]), method)?,
        events: keys.events.into_iter().flatten().map(event).collect::<Result<_>>()?,
        headers: keys.headers.into_iter().flatten().map(header).collect::<Result<_>>()?,
        secret_env: keys.secret_env,
        condition: keys.env.map(condition).transpose()?,
        format: keys.format.map(format).transpose()?,
        timeout: Duration::from_secs(seconds.min(MOST_SECONDS)),
    })
}

fn method(Spanned { value, place }: Spanned) -> Result<&'static str> {
    let known = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(&value));
    known.ok_or_else(|| place.wants("POST, PUT or PATCH"))
}

fn event(Spanned { value: pattern, place }: Spanned) -> Result<String> {
    if is_pattern(&pattern) {
        return Ok(pattern);
    }
    Err(place.error_in(format_args!(
        "unknown event {pattern:?} (want {}, script.<word>, a family such as stage.*, or *){}",
        EVENTS.join(", "),
        did_you_mean(&pattern, EVENTS)
    )))
}

fn header(Spanned { value: keys, place }: Spanned<HeaderKeys>) -> Result<(String, String)> {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    if keys.name.is_empty() || !keys.name.chars().all(is_token) {
        return Err(place.error_in("name is required, and is one word such as Authorization"));
    }
    Ok((keys.name, keys.value))
}

fn format(Spanned { value: template, place }: Spanned) -> Result<String> {
    let Some(name) = unknown_field(&template) else { return Ok(template) };
    let known = FIELDS.join(", ");
    let suggestion = did_you_mean(name, FIELDS);
    Err(place.error_in(format_args!("unknown field {{{name}}} (want {known}){suggestion}")))
}
