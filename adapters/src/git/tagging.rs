//! Writing a tag without the `git` program, where that would do no more than store it.

use std::{env, io};

use dispat_core::model::workspace::Repository;
use dispat_core::ports::{NewTag, ShellError};
use gix::date::Time;
use gix::objs::{Kind, Write};
use gix::refs::transaction::PreviousValue;

use super::identity::Writer;
use super::local::{self, to_gix};

/// With any of these, git does more or does otherwise.
const SETTINGS: [&str; 5] = [
    "core.sharedRepository",
    "extensions.compatObjectFormat",
    "extensions.refStorage",
    "tag.forceSignAnnotated",
    "tag.gpgSign",
];
const VARIABLES: [&str; 3] = ["GIT_COMMITTER_DATE", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY"];

/// Writes `tag`, whose name is valid, unless that takes git. It says whether it has.
pub(crate) fn write(repository: &Repository, tag: &NewTag) -> Result<bool, ShellError> {
    let local = local::open(&repository.root)?;
    let (name, commit) = (tag.name.to_ref(), to_gix(&tag.commit));
    let is_plain = !needs_git(&local)
        && local.find_header(commit).is_ok_and(|it| it.kind() == Kind::Commit)
        && matches!(local.try_find_reference(name.as_str()), Ok(None))
        // Git refuses `a/b` beside a packed `a`, and gix does not look.
        && !has_neighbour_in_the_way(&local, name.as_str());
    let tagger = Writer::new(&repository.commit).configured_committer(&local);
    let Some(tagger) = tagger.filter(|_| is_plain) else { return Ok(false) };

    let text = format!(
        "object {commit}\ntype commit\ntag {}\ntagger {tagger} {}\n\n{}\n",
        tag.name,
        Time::now_local_or_utc(),
        tag.message.trim_end()
    );
    let store = || {
        let object =
            local.objects.write_buf(Kind::Tag, text.as_bytes()).map_err(io::Error::other)?;
        let made = local.tag_reference(tag.name.as_str(), object, PreviousValue::MustNotExist);
        made.map(drop).map_err(io::Error::other)
    };
    store().map_err(|error| {
        ShellError::Git(format!("cannot write the tag {}: {error:#}", tag.name))
    })?;
    Ok(true)
}

fn needs_git(local: &gix::Repository) -> bool {
    let config = local.config_snapshot();
    let has_hook = match config.trusted_path("core.hooksPath") {
        Ok(Some(hooks)) => local.workdir().is_none_or(|root| has_ref_hook(&root.join(hooks))),
        Ok(None) => has_ref_hook(&local.common_dir().join("hooks")),
        Err(_) => true,
    };
    let is_set = |key: &&str| config.try_boolean(*key).map_or(true, |value| value == Some(true));
    has_hook
        || config.plumbing().sections_by_name("hook").is_some_and(|mut it| it.next().is_some())
        || config
            .string("core.logAllRefUpdates")
            .is_some_and(|it| it.eq_ignore_ascii_case(b"always"))
        || config.string("core.fsync").is_some_and(|it| !it.eq_ignore_ascii_case(b"none"))
        || SETTINGS.iter().any(is_set)
        || VARIABLES.iter().any(|name| env::var_os(name).is_some())
}

fn has_ref_hook(hooks: &std::path::Path) -> bool {
    hooks.join("reference-transaction").exists()
}

/// Whether a ref is named like a folder of `name`, or has `name` for a folder.
fn has_neighbour_in_the_way(local: &gix::Repository, name: &str) -> bool {
    let mut folders = name.match_indices('/').skip(2).map(|(end, _)| &name[..end]);
    let is_empty_below = || {
        let references = local.references().ok()?;
        Some(references.prefixed(format!("{name}/").as_str()).ok()?.next().is_none())
    };
    folders.any(|folder| !matches!(local.try_find_reference(folder), Ok(None)))
        || is_empty_below() != Some(true)
}
