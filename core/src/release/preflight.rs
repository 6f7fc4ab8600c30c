//! The last checks before any script runs. A publication cannot be undone, so what would go wrong
//! after it has to be found here.

use std::collections::BTreeMap;

use crate::context::Context;
use crate::event::{Event, Place};
use crate::glob;
use crate::name::TagName;
use crate::object_id::ObjectId;
use crate::plan::Plan;
use crate::ports::Head;
use crate::refusal::{Refusal, Unrecordable};
use crate::workspace::{RepositoryId, Workspace};

pub(super) fn check_branch(allowed: &[String], head: &Head) -> Result<(), Refusal> {
    let admits = |glob: &String| {
        head.branch.as_ref().is_some_and(|branch| glob::matches(glob, branch.as_str()))
    };
    if allowed.is_empty() || allowed.iter().any(admits) {
        return Ok(());
    }
    Err(Refusal::Branch { branch: head.branch.clone(), allowed: allowed.to_vec() })
}

/// Refuses to publish without a step that the configuration counts on.
pub(super) fn check_settings(
    context: Context<'_>,
    workspace: &Workspace,
    plan: &Plan,
) -> Result<(), Refusal> {
    if plan.releasing().next().is_none() {
        return Ok(());
    }
    if let Some(setting) = workspace.unsupported.iter().find(|setting| setting.is_unsafe_to_ignore)
    {
        return Err(Refusal::Unsupported(setting.key.to_owned()));
    }
    for setting in &workspace.unsupported {
        context.emit(Place::Run, Event::Ignored(setting.key));
    }
    Ok(())
}

/// Refuses a plan whose releases in one repository could not be written down.
pub(super) async fn check_records(
    context: Context<'_>,
    workspace: &Workspace,
    plan: &Plan,
    id: RepositoryId,
) -> Result<(), Refusal> {
    let repository = &workspace[id];
    let releasing: Vec<_> =
        plan.releasing().filter(|planned| workspace[planned.id].repository == id).collect();
    if releasing.is_empty() {
        return Ok(());
    }
    let existing = context.step(context.shell.tags(repository)).await?;
    let existing: BTreeMap<_, _> = existing.into_iter().map(|tag| (tag.name, tag.target)).collect();
    let mut changelogs = Vec::new();
    for planned in releasing {
        let package = &workspace[planned.id];
        package
            .tags
            .check(&planned.next)
            .map_err(|error| Unrecordable::Format(package.name.clone(), error))?;
        let tag = package.tags.render(&planned.next);
        if let Some(other) = nested_with(&tag, &existing) {
            return Err(Unrecordable::Nested(tag, other.clone()).into());
        }
        if let Some(&commit) = existing.get(&tag) {
            if context.step(context.shell.head_reaches(repository, &[commit])).await? == [true] {
                return Err(Unrecordable::Released(tag).into());
            }
            if !repository.commit.force {
                return Err(Unrecordable::Elsewhere(tag).into());
            }
        }
        if package.changelog.enabled && package.changelog.format.channels.admits(&planned.channel) {
            changelogs.push(package.dir.join(&package.changelog.file));
        }
    }
    let setup = context.step(context.shell.check_recording(repository, &changelogs)).await;
    setup.map_err(|error| Unrecordable::Setup(error).into())
}

/// A tag that is a folder of `tag`, or has `tag` for a folder.
pub(super) fn nested_with<'a>(
    tag: &TagName,
    existing: &'a BTreeMap<TagName, ObjectId>,
) -> Option<&'a TagName> {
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
