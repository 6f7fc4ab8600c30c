//! The last checks before any script runs. A publication cannot be undone, so what would go wrong
//! after it has to be found here.

use std::collections::{BTreeMap, BTreeSet};

use super::repo_state::RepoState;
use crate::base::name::TagName;
use crate::base::object_id::ObjectId;
use crate::base::version::{Version, core_of};
use crate::model::workspace::{RepositoryId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::runtime::context::Context;
use crate::runtime::refusal::{CannotRecord, Refusal};

/// Whether the run may write in repository `id`. A lone one is checked whatever the plan holds.
pub(super) fn records_in(
    workspace: &Workspace,
    plan: &Plan,
    repos: &[RepoState<'_>],
    id: RepositoryId,
) -> bool {
    let settling = repos.iter().filter(|it| it.has_records_due()).map(|it| it.id);
    let mut owners = plan.releasing().map(|it| workspace[it.id].repository).chain(settling);
    let checkpoints = workspace.control() == Some(id) && workspace[id].commit.mode.commits();
    workspace.fleet.is_none() || owners.any(|owner| owner == id || checkpoints)
}

/// The one of `tags` that says that the version of `planned` has been released, however it is spelt.
///
/// Under `branches`, the stable release says so of its prereleases too.
pub(super) fn taken<'a>(
    workspace: &Workspace,
    planned: &Planned,
    tags: &'a BTreeMap<TagName, ObjectId>,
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

/// Refuses a plan whose releases in one repository could not be written down.
pub(super) async fn check_records(
    context: Context<'_>,
    workspace: &Workspace,
    plan: &Plan,
    repo: &RepoState<'_>,
) -> Result<(), Refusal> {
    let (id, repository) = (repo.id, &workspace[repo.id]);
    let releasing: Vec<_> =
        plan.releasing().filter(|planned| workspace[planned.id].repository == id).collect();
    if workspace.fleet.is_none() && releasing.is_empty() && !repo.has_records_due() {
        return Ok(());
    }
    let existing = context.step(context.shell.tags(repository)).await?;
    let existing: BTreeMap<_, _> = existing.into_iter().map(|tag| (tag.name, tag.target)).collect();
    let commits_each = workspace.fleet.is_some() && repository.commit.mode.commits();
    let (mut changelogs, mut planned_tags) = (Vec::new(), BTreeSet::new());
    for planned in releasing {
        let package = &workspace[planned.id];
        package
            .tags
            .check(&planned.next)
            .map_err(|error| CannotRecord::Format(package.name.clone(), error))?;
        let tag = package.tags.render(&planned.next);
        if commits_each && !planned_tags.insert(tag.clone()) {
            return Err(CannotRecord::Shared(tag).into());
        }
        if let Some(other) = nested_with(&tag, &existing) {
            return Err(CannotRecord::Nested(tag, other.clone()).into());
        }
        if let Some((found, commit)) = taken(workspace, planned, &existing) {
            if context.step(context.shell.head_reaches(repository, &[commit])).await? == [true] {
                return Err(CannotRecord::Released(found.clone()).into());
            }
            if *found != tag || !workspace.rules(id).run.branches.is_empty() {
                return Err(CannotRecord::OtherBranch(found.clone()).into());
            }
            if !repository.commit.force || repo.has_records_due() {
                return Err(CannotRecord::Elsewhere(tag).into());
            }
        }
        if package.changelog.enabled && package.changelog.format.channels.admits(&planned.channel) {
            changelogs.push(repository.local(&package.changelog_path()));
        }
    }
    let setup = context.step(context.shell.check_recording(repository, &changelogs)).await;
    setup.map_err(|error| CannotRecord::Setup(error).into())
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
