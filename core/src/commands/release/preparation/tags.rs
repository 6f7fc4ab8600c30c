//! The tags of a checkout or a remote, and those among them that stand in the way of a new one.

use std::collections::BTreeMap;

use crate::base::{ObjectId, TagName, Version, core_of};
use crate::model::workspace::{Repository, Workspace};
use crate::planning::plan::Planned;
use crate::ports::ShellError;
use crate::runtime::context::Context;

/// Tags, and the commits that they are on.
pub(crate) type Tags = BTreeMap<TagName, ObjectId>;

pub(crate) async fn local_tags(
    context: Context<'_>,
    repository: &Repository,
) -> Result<Tags, ShellError> {
    let tags = context.step(context.shell.tags(repository)).await?;
    Ok(tags.into_iter().map(|tag| (tag.name, tag.target)).collect())
}

/// The one of `tags` that says that the version of `planned` has been released, however it is spelt.
///
/// Under `branches`, the stable release says so of its prereleases too.
pub(super) fn taken<'a>(
    workspace: &Workspace,
    planned: &Planned,
    tags: &'a Tags,
) -> Option<(&'a TagName, ObjectId)> {
    let (package, core) = (&workspace[planned.id], core_of(&planned.next));
    let has_branches = !workspace.rules(package.repository).run.branches.is_empty();
    let start = TagName::new(format!("{}{core}", package.tags.prefix()));
    let mut near =
        tags.range(start.clone()..).take_while(|(tag, _)| tag.as_str().starts_with(start.as_str()));
    let is_taken = |version: Version| version == planned.next || has_branches && version == core;
    near.find(|(tag, _)| package.tags.read(tag.as_str()).is_some_and(is_taken))
        .map(|(tag, commit)| (tag, *commit))
}

/// A tag that is a folder of `tag`, or has `tag` for a folder.
pub(super) fn nested_with<'a>(tag: &TagName, existing: &'a Tags) -> Option<&'a TagName> {
    let name = tag.as_str();
    let folder = TagName::new(format!("{name}/"));
    let above = name.match_indices('/').find_map(|(end, _)| existing.get_key_value(&name[..end]));
    let below = || {
        existing
            .range(folder.clone()..)
            .next()
            .filter(|(other, _)| other.as_str().starts_with(folder.as_str()))
    };
    above.or_else(below).map(|(other, _)| other)
}
