//! Keys of features that this version does not have.
//!
//! Those that leave the plan as it is are checked for spelling and recorded, so that `status` works
//! and a release can warn or refuse. Those that would change the plan fail the load.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::error::Result;
use crate::config::field::{Field, Table};
use crate::config::syntax::Value;
use crate::workspace::Unsupported;

pub(super) const NO_FLEETS: &str = "belongs to a fleet of repositories, and this version of dispat releases one repository at a time; remove the key";

#[derive(Debug, Clone, Default)]
pub(crate) struct Dormant {
    /// For each key, whether it is unsafe to ignore.
    keys: BTreeMap<&'static str, bool>,
    /// The variables that these keys name as holding a secret.
    pub(crate) secret_variables: BTreeSet<String>,
}

impl Dormant {
    /// Records a key that a release can do without.
    pub(crate) fn ignore(&mut self, key: &'static str) {
        self.keys.insert(key, false);
    }

    /// Records a key without which a release could publish something wrong.
    pub(super) fn require(&mut self, key: &'static str) {
        self.keys.insert(key, true);
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.keys.extend(&other.keys);
        self.secret_variables.extend(other.secret_variables.iter().cloned());
    }

    pub(crate) fn unsupported(&self) -> Vec<Unsupported> {
        self.keys
            .iter()
            .map(|(&key, &is_unsafe_to_ignore)| Unsupported { key, is_unsafe_to_ignore })
            .collect()
    }

    /// Reads the keys that only the root file may have.
    pub(crate) fn read_root(&mut self, table: &mut Table<'_>) {
        let lock = |_: &str, lock: &Field<'_>| {
            keys(lock, &["scripts", "key", "ttl", "wait", "onConflict"])
        };
        if table.get("locks", |field| field.named(lock)).is_some() {
            self.require("locks");
        }
        if table
            .get("state", |field| {
                keys(field, &["store", "refPrefix", "leaseTtl", "ledger", "onUnknown"])
            })
            .is_some()
        {
            self.ignore("state");
        }
        table.get(
            "polyrepo",
            |field| if field.boolean()? { Err(field.error(NO_FLEETS)) } else { Ok(()) },
        );
        for key in
            ["configs", "repositories", "repository", "repositoryBaselines", "repositoryOverrides"]
        {
            refuse_fleet_key(table, key);
        }
    }
}

pub(super) fn refuse_fleet_key(table: &mut Table<'_>, key: &'static str) {
    table.get(key, |field| match field.value() {
        Value::List(items) if items.is_empty() => Ok(()),
        _ => Err(field.error(NO_FLEETS)),
    });
}

/// Checks that an object has no other keys than `names`.
fn keys(field: &Field<'_>, names: &[&'static str]) -> Result<()> {
    field.table(|table| {
        skip(table, names);
        Ok(())
    })
}

fn skip(table: &mut Table<'_>, names: &[&'static str]) {
    for name in names {
        table.skip(name);
    }
}
