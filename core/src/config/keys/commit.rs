//! `commit`.

use super::dormant::{Dormant, refuse_fleet_key};
use super::paths::repository_path;
use crate::config::field::{Field, Table, set};
use crate::config::syntax::Value;
use crate::name::RemoteName;
use crate::workspace::{CommitMode, CommitSettings};

pub(crate) fn read(table: &mut Table<'_>, dormant: &mut Dormant) -> CommitSettings {
    let pushes = table.get("push", |field| match field.value() {
        Value::Text(word) if word == "tags" => {
            dormant.require("commit.push: tags");
            Ok(false)
        }
        _ => field.boolean(),
    });
    if table.get("tagsPerPush", Field::count).is_some_and(|count| count > 0) {
        dormant.ignore("commit.tagsPerPush");
    }
    refuse_fleet_key(table, "branch");
    let mut commit = CommitSettings {
        mode: match (table.boolean("enabled"), pushes) {
            (Some(true), Some(true)) => CommitMode::CommitAndPush,
            (Some(true), _) => CommitMode::Commit,
            _ => CommitMode::TagOnly,
        },
        name: table.text("name"),
        email: table.text("email"),
        ..CommitSettings::default()
    };
    let remote = |field: &Field<'_>| match field.text()? {
        name if name.starts_with('-') => Err(field.error("must not start with a dash")),
        name => Ok(RemoteName::new(name)),
    };
    set(&mut commit.message_format, table.text("messageFormat"));
    set(&mut commit.remote, table.get("remote", remote));
    set(&mut commit.verify, table.boolean("verify"));
    set(&mut commit.force, table.boolean("force"));
    set(&mut commit.include, table.get("include", |field| field.list(repository_path)));
    commit
}
