//! `commit`.

use std::num::NonZeroUsize;

use super::paths::repository_path;
use crate::base::code::Code;
use crate::base::name::{BranchName, RemoteName, is_valid_ref_name};
use crate::config::error::Result;
use crate::config::field::{Field, Table, set};
use crate::config::syntax::Value;
use crate::model::workspace::{CommitMode, CommitSettings};

enum Push {
    Nothing,
    Tags,
    All,
}

pub(crate) fn read(table: &mut Table<'_>) -> CommitSettings {
    let push = table.get("push", |field| match field.value() {
        Value::Text(word) if word == "tags" => Ok(Push::Tags),
        _ => Ok(if field.boolean()? { Push::All } else { Push::Nothing }),
    });
    let mut commit = CommitSettings {
        mode: match (table.boolean("enabled"), push) {
            (Some(true), Some(Push::All)) => CommitMode::CommitAndPush,
            (Some(true), Some(Push::Tags)) => CommitMode::CommitAndPushTags,
            (Some(true), _) => CommitMode::Commit,
            (_, Some(Push::Tags)) => CommitMode::PushTags,
            _ => CommitMode::TagOnly,
        },
        tags_per_push: table.get("tagsPerPush", Field::count).and_then(NonZeroUsize::new),
        branch: table.get("branch", |field| field.coded(Code::E337, branch)),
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
    if let Some(force) = table.boolean("force") {
        (commit.force, commit.replaces_remote_releases) = (force, force);
    }
    set(&mut commit.include, table.get("include", |field| field.list(repository_path)));
    commit
}

fn branch(field: &Field<'_>) -> Result<BranchName> {
    match field.text()? {
        name if is_valid_ref_name(&name) => Ok(BranchName::new(name)),
        name => {
            Err(field.error(format_args!("{name:?} is not a name that git takes for a branch")))
        }
    }
}
