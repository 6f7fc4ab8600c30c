//! `lock`, `state` and `locks`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::collections::OneOrMany;
use crate::base::{RefName, duration, is_valid_ref_name};
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::key::Key;
use crate::model::workspace::{KeyRule, LockRule, OnUnknown, StateSettings, StoreLocation};

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct LockKeys {
    /// How long one request about the release lock may take, such as `15s`.
    timeout: Option<Spanned>,
    /// Replace the lock of a run that has died.
    pub(crate) takeover: Option<bool>,
}

impl LockKeys {
    pub(crate) fn timeout(&self) -> Result<Option<Duration>> {
        let Some(text) = &self.timeout else { return Ok(None) };
        match text.parse(duration::parse)? {
            Duration::ZERO => Err(text.place.invalid("must be longer than zero")),
            timeout => Ok(Some(timeout)),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct StateKeys {
    /// Where the state is kept: `remote`, `local`, a folder, `s3://bucket/prefix` or the URL of a
    /// lock server.
    store: Option<Spanned>,
    /// The prefix of the git refs that hold the state.
    ref_prefix: Option<Spanned>,
    /// How long after its last heartbeat a run counts as dead.
    lease_ttl: Option<Spanned>,
    /// Keep the ledger, which remembers what was published until its tag is pushed.
    ledger: Option<bool>,
    /// What to do with a version that an earlier run may have published.
    on_unknown: OnUnknown,
}

checked!(StateSettings, StateKeys, settings);

fn settings(Spanned { value: keys, place }: Spanned<StateKeys>) -> Result<StateSettings> {
    if keys.on_unknown == OnUnknown::Refuse && keys.ledger == Some(false) {
        return Err(place.error_in("onUnknown: refuse needs the ledger; remove ledger: false"));
    }
    let store = |it: Spanned| StoreLocation::parse(&it.value).map_err(|why| it.place.invalid(why));
    let default = StateSettings::default();
    Ok(StateSettings {
        store: keys.store.map(store).transpose()?,
        ref_prefix: keys.ref_prefix.map_or(Ok(default.ref_prefix), ref_prefix)?,
        lease_ttl: keys.lease_ttl.as_ref().map_or(Ok(default.lease_ttl), ttl)?,
        keeps_ledger: keys.ledger.unwrap_or(default.keeps_ledger),
        on_unknown: keys.on_unknown,
    })
}

fn ref_prefix(Spanned { value, place }: Spanned) -> Result<String> {
    let prefix = format!("{}/", value.trim_end_matches('/'));
    let is_shared = ["refs/", RefName::TAGS, RefName::BRANCHES].contains(&prefix.as_str());
    if is_shared || !prefix.starts_with("refs/") || !is_valid_ref_name(&format!("{prefix}x")) {
        return Err(place.invalid("must be a folder of refs of its own, such as refs/dispat/"));
    }
    Ok(prefix)
}

fn ttl(text: &Spanned) -> Result<Duration> {
    LockRule::check_ttl(text.parse(duration::parse)?).map_err(|why| text.place.invalid(why))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NamedLockKeys {
    /// The scripts that run under the lock.
    pub(crate) scripts: Vec<Spanned>,
    /// What is locked: one literal string, or a list of parts that may use variables.
    key: Option<Spanned<OneOrMany<String>>>,
    /// How long the lock stays after its holder has died.
    ttl: Option<Spanned>,
    /// How long a task waits for the lock before it fails.
    wait: Option<Spanned>,
    /// The task's error when somebody else has the lock.
    on_conflict: Option<String>,
}

impl NamedLockKeys {
    pub(crate) fn into_rule(self, Spanned { value: name, place }: Spanned) -> Result<LockRule> {
        if self.scripts.is_empty() {
            let message = "scripts is required, and names the scripts that the lock guards";
            return Err(place.error_in(message));
        }
        Ok(LockRule {
            scripts: self.scripts.iter().map(|script| script.value.to_lowercase()).collect(),
            key: self.key.map_or_else(|| Ok(KeyRule::Parts(vec![name.clone()])), key_rule)?,
            ttl: self.ttl.as_ref().map_or(Ok(LockRule::TTL), ttl)?,
            wait: self.wait.map_or(Ok(Duration::ZERO), |text| text.parse(duration::parse))?,
            on_conflict: self.on_conflict,
            name,
        })
    }
}

fn key_rule(Spanned { value, place }: Spanned<OneOrMany<String>>) -> Result<KeyRule> {
    match value {
        OneOrMany::One(text) => {
            Key::literal(&text).map(KeyRule::Literal).map_err(|why| place.invalid(why))
        }
        OneOrMany::Many(parts) if parts.is_empty() => Err(place.invalid("is empty")),
        OneOrMany::Many(parts) => Ok(KeyRule::Parts(parts)),
    }
}
