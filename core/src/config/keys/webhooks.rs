//! `webhooks`. A nearer level replaces the whole list.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::records::{host_of, web_address};
use crate::config::error::{Result, did_you_mean};
use crate::config::field::Field;
use crate::model::condition::Condition;
use crate::model::workspace::Webhook;
use crate::model::workspace::webhook::{EVENTS, FIELDS, is_pattern, unknown_field};

const METHODS: [&str; 3] = ["POST", "PUT", "PATCH"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A day is as good as any longer time, and can be added to a clock.
const MOST_SECONDS: usize = 24 * 3600;

pub(super) fn read(
    field: &Field<'_>,
    secret_variables: &mut Vec<String>,
) -> Result<Arc<[Webhook]>> {
    let entries = field.items(entry)?;
    let mut seen = BTreeSet::new();
    if let Some(name) =
        entries.iter().filter_map(|(name, _)| name.as_ref()).find(|name| !seen.insert(*name))
    {
        return Err(field.error_in(format_args!("two entries have the name {name:?}")));
    }
    secret_variables.extend(entries.iter().filter_map(|(_, hook)| hook.secret_env.clone()));
    Ok(entries.into_iter().map(|(_, hook)| hook).collect())
}

/// One webhook, and its name if it states one.
fn entry(field: &Field<'_>) -> Result<(Option<String>, Webhook)> {
    field.table(|table| {
        let (name, url) = (table.text("name"), table.get("url", web_address).unwrap_or_default());
        let seconds = table.get("timeout", Field::count).filter(|seconds| *seconds > 0);
        let hook = Webhook {
            name: name.as_deref().or(host_of(&url)).unwrap_or_default().into(),
            url,
            method: table.get("method", method).unwrap_or(METHODS[0]),
            events: table.get("events", |field| field.list(event)).unwrap_or_default(),
            headers: table.get("headers", |field| field.items(header)).unwrap_or_default(),
            secret_env: table.text("secretEnv"),
            condition: table.get("env", condition),
            format: table.get("format", format),
            timeout: seconds
                .map_or(DEFAULT_TIMEOUT, |s| Duration::from_secs(s.min(MOST_SECONDS) as u64)),
        };
        if hook.url.is_empty() { Err(field.error_in("url is required")) } else { Ok((name, hook)) }
    })
}

fn method(field: &Field<'_>) -> Result<&'static str> {
    let word = field.text()?;
    let known = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(&word));
    known.ok_or_else(|| field.wants("POST, PUT or PATCH"))
}

fn event(field: &Field<'_>) -> Result<String> {
    let pattern = field.text()?;
    if is_pattern(&pattern) {
        return Ok(pattern);
    }
    Err(field.error_in(format_args!(
        "unknown event {pattern:?} (want {}, script.<word>, a family such as stage.*, or *){}",
        EVENTS.join(", "),
        did_you_mean(&pattern, EVENTS)
    )))
}

fn header(field: &Field<'_>) -> Result<(String, String)> {
    field.table(|table| {
        let (name, value) = (table.text("name").unwrap_or_default(), table.text("value"));
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        if name.is_empty() || !name.chars().all(is_token) {
            return Err(field.error_in("name is required, and is one word such as Authorization"));
        }
        Ok((name, value.unwrap_or_default()))
    })
}

fn condition(field: &Field<'_>) -> Result<Condition> {
    field.text()?.parse().map_err(|error| field.error_in(error))
}

fn format(field: &Field<'_>) -> Result<String> {
    let template = field.text()?;
    match unknown_field(&template) {
        None => Ok(template),
        Some(name) => Err(field.error_in(format_args!(
            "unknown field {{{name}}} (want {}){}",
            FIELDS.join(", "),
            did_you_mean(name, FIELDS)
        ))),
    }
}
