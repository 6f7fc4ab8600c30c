//! The keys of a fleet. They would change the plan, so a version without fleets fails the load.

use crate::config::field::Table;
use crate::config::syntax::Value;

pub(super) const NO_FLEETS: &str = "belongs to a fleet of repositories, and this version of dispat releases one repository at a time; remove the key";

pub(crate) fn read_root(table: &mut Table<'_>) {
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

pub(super) fn refuse_fleet_key(table: &mut Table<'_>, key: &'static str) {
    table.get(key, |field| match field.value() {
        Value::List(items) if items.is_empty() => Ok(()),
        _ => Err(field.error(NO_FLEETS)),
    });
}
