//! The last checks before any script runs. A publication cannot be undone, so what would go wrong
//! after it has to be found here.

use std::collections::BTreeSet;

use super::repo_state::RepoState;
use super::tags::{local_tags, nested_with, taken};
use crate::commands::release::policy::RecordPolicy;
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::planning::plan::Plan;
use crate::runtime::context::Context;
use crate::runtime::refusal::{CannotRecord, Refusal};
use crate::services::records::changelog_of;

/// Whether the run has something to record in repository `id`.
pub(super) fn writes_in(
    workspace: &Workspace,
    plan: &Plan,
    repos: &[RepoState<'_>],
    id: RepositoryId,
) -> bool {
    let settling = repos.iter().filter(|it| it.has_records_due()).map(|it| it.id);
    let mut owners = plan.releasing().map(|it| workspace[it.id].repository).chain(settling);
    let checkpoints = workspace.control() == Some(id) && workspace[id].commit.mode.commits();
    owners.any(|owner| owner == id || checkpoints)
}

/// Refuses a plan whose releases in one repository could not be written down, and gives those that
/// are below a stable release on another branch.
pub(super) async fn check_records(
    context: Context<'_>,
    workspace: &Workspace,
    plan: &Plan,
    repo: &RepoState<'_>,
) -> Result<Vec<PackageId>, Refusal> {
    let (id, repository) = (repo.id, &workspace[repo.id]);
    let releasing: Vec<_> =
        plan.releasing().filter(|planned| workspace[planned.id].repository == id).collect();
    let existing = local_tags(context, repository).await?;
    let commits_each = RecordPolicy::of(workspace).commits_each_package(repository);
    let mut changelogs = Vec::new();
    let mut planned_tags = BTreeSet::new();
    let remote_tags = repo.state.iter().flat_map(|state| state.unknown_tags.keys());
    let unpushed = repo.settlement.of_other_commits().map(|(tag, _)| tag);
    let all_tags: BTreeSet<_> =
        existing.keys().chain(remote_tags).cloned().chain(unpushed).collect();
    let mut backports = Vec::new();
    for planned in releasing {
        let package = &workspace[planned.id];
        let own_tags = package.tags.releases_in(&all_tags).map(|(_, tag)| tag);
        if package.tags.has_stable_above(&planned.next, own_tags) {
            backports.push(planned.id);
        }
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
        changelogs.extend(changelog_of(workspace, planned).map(|file| repository.local(&file)));
    }
    let setup = context.step(context.shell.check_recording(repository, &changelogs)).await;
    setup.map_err(CannotRecord::Setup)?;
    Ok(backports)
}
