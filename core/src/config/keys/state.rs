//! `state` and `locks`.

use std::time::Duration;

use super::scripts::references;

use crate::base::name::{RefName, is_valid_ref_name};
use crate::config::error::{Result, Stated};
use crate::config::field::{Field, Table, set};
use crate::config::syntax::Value;
use crate::model::key::Key;
use crate::model::workspace::{KeyRule, LockRule, OnUnknown, StateSettings, StoreLocation};

pub(crate) fn read(field: &Field<'_>) -> Result<StateSettings> {
    let store =
        |field: &Field<'_>| StoreLocation::parse(&field.text()?).map_err(|why| field.error(why));
    let reactions = [
        ("retryFailed", OnUnknown::RetryFailed),
        ("publish", OnUnknown::Publish),
        ("refuse", OnUnknown::Refuse),
    ];
    field.table(|table| {
        let mut state =
            StateSettings { store: table.get("store", store), ..StateSettings::default() };
        set(&mut state.ref_prefix, table.get("refPrefix", ref_prefix));
        set(&mut state.lease_ttl, table.get("leaseTtl", ttl));
        set(&mut state.keeps_ledger, table.boolean("ledger"));
        set(&mut state.on_unknown, table.get("onUnknown", |field| field.choice(&reactions)));
        if state.on_unknown == OnUnknown::Refuse && !state.keeps_ledger {
            return Err(field.error_in("onUnknown: refuse needs the ledger; remove ledger: false"));
        }
        Ok(state)
    })
}

fn ref_prefix(field: &Field<'_>) -> Result<String> {
    let prefix = format!("{}/", field.text()?.trim_end_matches('/'));
    let is_shared = ["refs/", RefName::TAGS, RefName::BRANCHES].contains(&prefix.as_str());
    if is_shared || !prefix.starts_with("refs/") || !is_valid_ref_name(&format!("{prefix}x")) {
        return Err(field.error("must be a folder of refs of its own, such as refs/dispat/"));
    }
    Ok(prefix)
}

/// One entry of `locks`, and its scripts as they were written.
pub(crate) fn lock(name: &str, field: &Field<'_>) -> Result<(LockRule, Vec<Stated>)> {
    field.table(|table: &mut Table<'_>| {
        let scripts = table.get("scripts", references).unwrap_or_default();
        let rule = LockRule {
            name: name.into(),
            scripts: scripts.iter().map(|script| script.text.to_lowercase()).collect(),
            key: table.get("key", key).unwrap_or_else(|| KeyRule::Parts(vec![name.into()])),
            ttl: table.get("ttl", ttl).unwrap_or(LockRule::TTL),
            wait: table.get("wait", Field::duration).unwrap_or_default(),
            on_conflict: table.text("onConflict"),
        };
        if scripts.is_empty() {
            return Err(
                field.error_in("scripts is required, and names the scripts that the lock guards")
            );
        }
        Ok((rule, scripts))
    })
}

fn key(field: &Field<'_>) -> Result<KeyRule> {
    match field.value() {
        Value::List(parts) if parts.is_empty() => Err(field.error("is empty")),
        Value::List(_) => field.items(crate::config::field::text).map(KeyRule::Parts),
        _ => Key::literal(&field.text()?).map(KeyRule::Literal).map_err(|why| field.error(why)),
    }
}

fn ttl(field: &Field<'_>) -> Result<Duration> {
    LockRule::check_ttl(field.duration()?).map_err(|why| field.error(why))
}
