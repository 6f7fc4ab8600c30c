//! `commit`.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::paths;
use crate::base::{BranchName, RemoteName, RepoPath, is_valid_ref_name};
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::{CommitMode, CommitSettings};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct CommitKeys {
    /// End a release with a commit of the files that it changed.
    enabled: bool,
    /// Push the release commit and the tags. With `tags`, push only the tags.
    push: Option<Push>,
    /// The branch that gets the release commit, in place of the one that is checked out.
    #[schemars(extend("code" = "E337"))]
    branch: Option<Spanned>,
    /// The most tags in one push.
    tags_per_push: usize,
    /// The remote that holds the release lock and receives the push.
    remote: Option<Spanned>,
    /// Compare the checkout with the remote before releasing.
    verify: Option<bool>,
    /// Replace a tag of the same name if it is not in the released history.
    force: Option<bool>,
    /// The message of the release commit, which may use `{tags}` and `{packages}`.
    message_format: Option<String>,
    /// The name of the author of commits and tags.
    name: Option<String>,
    /// The e-mail address of the author of commits and tags.
    email: Option<String>,
    /// Paths to commit besides what the release has changed.
    include: Vec<Spanned>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Push {
    Everything(bool),
    Tags(#[schemars(with = "String", extend("enum" = ["tags"]))] IgnoredAny),
}

checked!(CommitSettings, CommitKeys, settings);

fn settings(Spanned { value: keys, .. }: Spanned<CommitKeys>) -> Result<CommitSettings> {
    if let Some(remote) = keys.remote.as_ref().filter(|name| name.value.starts_with('-')) {
        return Err(remote.place.invalid("must not start with a dash"));
    }
    let included = |path| Ok(RepoPath::new(paths::folder(path)?.value));
    let default = CommitSettings::default();
    Ok(CommitSettings {
        mode: match (keys.enabled, keys.push) {
            (true, Some(Push::Everything(true))) => CommitMode::CommitAndPush,
            (true, Some(Push::Tags(_))) => CommitMode::CommitAndPushTags,
            (true, _) => CommitMode::Commit,
            (false, Some(Push::Tags(_))) => CommitMode::PushTags,
            (false, _) => CommitMode::TagOnly,
        },
        is_reviewed: default.is_reviewed,
        message_format: keys.message_format.unwrap_or(default.message_format),
        remote: keys.remote.map_or(default.remote, |name| RemoteName::new(name.value)),
        branch: keys.branch.map(|name| name.parse(branch)).transpose()?,
        verify: keys.verify.unwrap_or(default.verify),
        force: keys.force.unwrap_or(default.force),
        replaces_remote_releases: keys.force.unwrap_or(default.replaces_remote_releases),
        name: keys.name,
        email: keys.email,
        include: keys.include.iter().map(included).collect::<Result<_>>()?,
        tags_per_push: NonZeroUsize::new(keys.tags_per_push),
    })
}

fn branch(name: &str) -> Result<BranchName, &'static str> {
    is_valid_ref_name(name).then(|| name.into()).ok_or("is not a name that git takes for a branch")
}
