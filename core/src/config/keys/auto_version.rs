//! `autoVersion`.

use super::dependencies::KINDS;
use super::scripts::references;
use crate::config::error::{Result, Stated};
use crate::config::field::{Field, Table, set};
use crate::model::workspace::{AutoVersion, RangePolicy, ReplaceRule, ScanDepth};

#[derive(Debug)]
pub(crate) struct AutoVersionKeys {
    pub(crate) is_enabled: bool,
    /// All that needs no look-up.
    pub(crate) policy: AutoVersion,
    /// Names of packages.
    pub(crate) only: Vec<Stated>,
    /// Names of scripts.
    pub(crate) sync_lock: Vec<Stated>,
}

impl AutoVersionKeys {
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let scans =
            [("root", Some(ScanDepth::Root)), ("all", Some(ScanDepth::All)), ("none", None)];
        let matches = [("exact", false), ("substring", true)];
        let mut policy = AutoVersion::default();
        set(&mut policy.manifests, table.get("manifests", |field| field.choice(&scans)));
        set(&mut policy.rules, table.get("replace", |field| field.items(replace_rule)));
        set(&mut policy.kinds, table.get("kinds", |field| field.list(|kind| kind.choice(KINDS))));
        set(&mut policy.matches_last_part, table.get("nameMatch", |field| field.choice(&matches)));
        set(&mut policy.matching, table.texts("match"));
        set(&mut policy.range, table.text("range").as_deref().map(RangePolicy::parse));
        set(&mut policy.writes_version, table.boolean("writeVersion"));
        set(&mut policy.sync_lock_concurrency, table.get("syncLockConcurrency", Field::count));
        Self {
            is_enabled: table.boolean("enabled").unwrap_or(true),
            policy,
            only: table.get("only", references).unwrap_or_default(),
            sync_lock: table.get("syncLock", references).unwrap_or_default(),
        }
    }
}

fn replace_rule(field: &Field<'_>) -> Result<ReplaceRule> {
    field.table(|table| {
        let files = table.texts("files").filter(|files| !files.is_empty());
        let (find, write) = (table.text("find"), table.text("write"));
        let required = |key| field.error_in(format_args!("{key} is required"));
        Ok(ReplaceRule {
            files: files.ok_or_else(|| required("files"))?,
            find: find.ok_or_else(|| required("find"))?,
            write: write.ok_or_else(|| required("write"))?,
        })
    })
}
