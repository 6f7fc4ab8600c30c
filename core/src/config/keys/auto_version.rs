//! `autoVersion`.

use super::dependencies::KINDS;
use super::scripts::references;
use crate::config::error::{Result, Stated};
use crate::config::field::{Field, Table};

#[derive(Debug)]
pub(crate) struct AutoVersionKeys {
    pub(crate) is_enabled: bool,
    pub(crate) rewrites_files: bool,
    /// Names of packages.
    pub(crate) only: Vec<Stated>,
    /// Names of scripts.
    pub(crate) sync_lock: Vec<Stated>,
    pub(crate) sync_lock_concurrency: usize,
}

impl AutoVersionKeys {
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let scans = [("root", true), ("all", true), ("none", false)];
        let rewrites_manifests =
            table.get("manifests", |field| field.choice(&scans)).unwrap_or(true);
        let rules = table.get("replace", |field| field.items(replace_rule)).unwrap_or_default();
        table.get("kinds", |field| field.list(|kind| kind.choice(KINDS)));
        table.get("nameMatch", |field| field.choice(&[("exact", ()), ("substring", ())]));
        table.texts("match");
        table.text("range");
        table.boolean("writeVersion");
        Self {
            is_enabled: table.boolean("enabled").unwrap_or(true),
            rewrites_files: rewrites_manifests || !rules.is_empty(),
            only: table.get("only", references).unwrap_or_default(),
            sync_lock: table.get("syncLock", references).unwrap_or_default(),
            sync_lock_concurrency: table.get("syncLockConcurrency", Field::count).unwrap_or(0),
        }
    }
}

fn replace_rule(field: &Field<'_>) -> Result<()> {
    field.table(|table| {
        let has_files = table.texts("files").is_some_and(|files| !files.is_empty());
        let keys = [
            ("files", has_files),
            ("find", table.text("find").is_some()),
            ("write", table.text("write").is_some()),
        ];
        match keys.iter().find(|(_, is_there)| !is_there) {
            Some((key, _)) => Err(field.error_in(format_args!("{key} is required"))),
            None => Ok(()),
        }
    })
}
