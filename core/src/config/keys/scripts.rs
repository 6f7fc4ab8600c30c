//! `scripts`, `flow`, `env` and `timeout`.

use std::collections::BTreeMap;

use crate::config::error::{Result, Stated, did_you_mean};
use crate::config::field::{Field, Table};
use crate::config::syntax::Value;
use crate::model::workspace::{FlowKey, Sequence, Timeout};

pub(super) fn scripts(field: &Field<'_>) -> Result<BTreeMap<String, Sequence>> {
    field.named(|name, script| match script.value() {
        _ if name.trim().is_empty() => Err(field.error("contains an empty name")),
        Value::List(commands) if commands.is_empty() => Err(script.error("is empty")),
        Value::List(_) => script.items(command),
        _ => Ok(vec![command(script)?]),
    })
}

fn command(field: &Field<'_>) -> Result<String> {
    let text = verbatim(field)?;
    if text.trim().is_empty() { Err(field.error("is empty")) } else { Ok(text) }
}

/// Text, in which an unquoted `true` stays that word.
fn verbatim(field: &Field<'_>) -> Result<String> {
    if let Value::Bool(_, word) = field.value() { Ok(word.clone()) } else { field.text() }
}

pub(super) fn flow(table: &mut Table<'_>, is_of_package: bool) -> BTreeMap<FlowKey, Vec<Stated>> {
    if is_of_package {
        table.refuse(
            "login",
            "flow.login cannot be overridden per package, because it runs once for a space",
        );
    }
    FlowKey::ALL
        .iter()
        .filter_map(|&flow_key| Some((flow_key, table.get_any(flow_key.key(), references)?)))
        .collect()
}

/// Names that are looked up later.
pub(crate) fn references(field: &Field<'_>) -> Result<Vec<Stated>> {
    field.list(|name| Ok(name.place(name.text()?)))
}

/// The commands of the scripts that `names` refers to, for the key `<section>.<key>`.
pub(crate) fn commands(
    section: &str,
    key: &str,
    names: &[Stated],
    scripts: &BTreeMap<String, Sequence>,
) -> Result<Sequence> {
    let mut commands = Sequence::new();
    for name in names {
        let text = name.text.as_str();
        if text.trim().is_empty() {
            return Err(
                name.error(format_args!("{section}.{key} contains an empty script reference"))
            );
        }
        let Some(script) = scripts.get(&text.to_lowercase()) else {
            let mut remedy = did_you_mean(text, scripts.keys().map(String::as_str));
            if remedy.is_empty() {
                remedy = format!("; {section} takes the names of entries of scripts, not commands");
            }
            return Err(name.error(format_args!(
                "{section}.{key} references unknown script {text:?}{remedy}"
            )));
        };
        commands.extend_from_slice(script);
    }
    Ok(commands)
}

pub(super) fn timeout(field: &Field<'_>) -> Result<Timeout> {
    let length = field.duration()?;
    if length.is_zero() {
        return Err(field.error("must be longer than 0; for no practical limit, write 365d"));
    }
    Ok(Timeout(length))
}

pub(super) fn env(field: &Field<'_>) -> Result<BTreeMap<String, String>> {
    let variable = |(name, value): (&str, Field<'_>)| {
        let problem = |predicate: &str| {
            Err(value.error_of_owner(format_args!("env key {name:?} {predicate}")))
        };
        match name {
            _ if name.trim().is_empty() => Err(field.error("contains an empty key")),
            _ if name.contains('=') => problem("must not contain '='"),
            _ if name.contains('\0') => problem("must not contain a NUL character"),
            _ if name.to_ascii_uppercase().starts_with("DISPAT_") => {
                problem("uses the reserved DISPAT_ prefix")
            }
            _ => Ok((name.to_owned(), verbatim(&value)?)),
        }
    };
    field.members()?.map(variable).collect()
}
