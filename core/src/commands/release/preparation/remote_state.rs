//! Comparing a checkout with its remote.
//!
//! The lock decides who releases, and not what that run knows. A checkout that lacks a commit or a
//! tag of the last release would plan the same versions again. What is missing is never fetched
//! afterwards: the plan would then rest on records that nothing had compared.

use std::collections::BTreeMap;

use super::tags::{Tags, local_tags, nested_with, taken};
use crate::base::{BranchName, ObjectId, RefName, TagName};
use crate::model::workspace::{RepositoryId, Workspace};
use crate::planning::plan::Plan;
use crate::ports::Head;
use crate::protocols::remote::Remote;
use crate::runtime::context::Context;
use crate::runtime::refusal::{CannotRecord, Refusal};

/// A remote as it was once the lock was held.
pub(crate) struct RemoteState {
    repository: RepositoryId,
    /// The branch that the release commit is to be pushed to, if there is one.
    pub(crate) tip: Option<ObjectId>,
    tags: Tags,
    /// The release tags that the checkout lacks. None is on a commit that `HEAD` reaches.
    pub(crate) unknown_tags: Tags,
    /// Set if the branch that is checked out has commits there that the checkout lacks.
    behind: Option<Refusal>,
    /// What keeps a commit from being pushed to `commit.branch`. It matters only if there will be one.
    obstacle: Option<Refusal>,
}

impl RemoteState {
    /// Reads the remote once, and refuses a checkout whose tags disagree with it.
    pub(crate) async fn compare(
        context: Context<'_>,
        workspace: &Workspace,
        id: RepositoryId,
        remote: &Remote<'_>,
        head: &Head,
    ) -> Result<Self, Refusal> {
        let repository = &workspace[id];
        let mut state = Self::read(workspace, id, remote, head).await?;
        let name = || remote.name.clone();
        match (repository.commit.target(head.branch.as_ref()), state.tip) {
            (Some(branch), Some(tip))
                if head.commit != Some(tip)
                    && context.step(context.shell.head_reaches(repository, &[tip])).await?
                        != [true] =>
            {
                let behind = Refusal::Behind(name(), branch.clone());
                if head.branch.as_ref() == Some(branch) {
                    state.behind = Some(behind);
                } else {
                    state.obstacle = Some(behind);
                }
            }
            (Some(branch), None) if repository.commit.branch.is_some() => {
                state.obstacle = Some(Refusal::NoSuchBranch(name(), branch.clone()));
            }
            _ => {}
        }
        let unknown = state.check_tags(context, workspace).await;
        // Pulling mends both.
        state.unknown_tags = unknown.map_err(|refusal| state.behind.clone().unwrap_or(refusal))?;
        Ok(state)
    }

    /// Refuses a checkout that is behind the remote.
    pub(crate) fn check_not_behind(&self) -> Result<(), Refusal> {
        self.behind.clone().map_or(Ok(()), Err)
    }

    /// Refuses a checkout from which no commit could be pushed to `commit.branch`.
    pub(crate) fn check_target(&self) -> Result<(), Refusal> {
        self.obstacle.clone().map_or(Ok(()), Err)
    }

    pub(crate) async fn read(
        workspace: &Workspace,
        id: RepositoryId,
        remote: &Remote<'_>,
        head: &Head,
    ) -> Result<Self, Refusal> {
        let branch = workspace[id].commit.target(head.branch.as_ref());
        let branch_ref = branch.map(BranchName::to_ref);
        let prefixes: Vec<_> =
            branch_ref.iter().map(RefName::as_str).chain([RefName::TAGS]).collect();
        let listed = remote
            .list(&prefixes)
            .await
            .map_err(|error| Refusal::Unverified(remote.name.clone(), error))?;

        let tip = listed.iter().find(|listed| Some(&listed.name) == branch_ref.as_ref());
        let tags = listed
            .iter()
            .filter_map(|listed| Some((listed.name.as_tag()?, listed.target)))
            .collect();
        Ok(Self {
            repository: id,
            tip: tip.map(|tip| tip.target),
            tags,
            unknown_tags: BTreeMap::new(),
            behind: None,
            obstacle: None,
        })
    }

    pub(crate) fn has(&self, tag: &TagName) -> bool {
        self.tags.contains_key(tag)
    }

    /// The tags that are versions, and their commits.
    pub(crate) fn release_tags(
        &self,
        workspace: &Workspace,
    ) -> impl Iterator<Item = (&TagName, ObjectId)> {
        self.tags
            .iter()
            .filter(|(tag, _)| workspace.released_by(self.repository, tag).is_some())
            .map(|(tag, at)| (tag, *at))
    }

    /// Gives the release tags that the checkout lacks and does not need.
    async fn check_tags(
        &self,
        context: Context<'_>,
        workspace: &Workspace,
    ) -> Result<Tags, Refusal> {
        let repository = &workspace[self.repository];
        let remote = repository.commit.remote.clone();
        let local = local_tags(context, repository).await?;
        let mut absent = BTreeMap::new();
        for (tag, &there) in &self.tags {
            match local.get(tag) {
                Some(&here) if here == there => {}
                _ if workspace.released_by(self.repository, tag).is_none() => {}
                Some(&here) => {
                    return Err(Refusal::TagDiffers { remote, tag: tag.clone(), here, there });
                }
                None => drop(absent.insert(tag.clone(), there)),
            }
        }
        if absent.is_empty() {
            return Ok(absent);
        }
        // The plan does not build on a tag of another branch, and a CI checkout rarely has them all.
        let commits: Vec<_> = absent.values().copied().collect();
        let reached = context.step(context.shell.head_reaches(repository, &commits)).await?;
        let tags: Vec<_> = absent
            .keys()
            .zip(reached)
            .filter_map(|(tag, is_reached)| is_reached.then_some(tag))
            .cloned()
            .collect();
        if tags.is_empty() { Ok(absent) } else { Err(Refusal::MissingTags { remote, tags }) }
    }

    /// Refuses a plan that would release a version which the remote has a record of, or could not take
    /// one of.
    pub(crate) fn check_plan(&self, workspace: &Workspace, plan: &Plan) -> Result<(), Refusal> {
        self.check_target()?;
        for planned in
            plan.releasing().filter(|planned| workspace[planned.id].repository == self.repository)
        {
            let tag = workspace[planned.id].tags.render(&planned.next);
            let exact = self.tags.get(&tag).map(|there| (&tag, *there));
            if let Some((tag, there)) = exact.or_else(|| taken(workspace, planned, &self.tags)) {
                return Err(Refusal::TagTaken {
                    remote: workspace[self.repository].commit.remote.clone(),
                    tag: tag.clone(),
                    there,
                });
            }
            if let Some(other) = nested_with(&tag, &self.tags) {
                let remote = workspace[self.repository].commit.remote.clone();
                return Err(CannotRecord::NestedOnRemote(remote, tag, other.clone()).into());
            }
        }
        Ok(())
    }
}

/// The commits that `remote` has for `branches`, at one moment.
pub(crate) async fn tips_of<const N: usize>(
    remote: &Remote<'_>,
    branches: [&BranchName; N],
) -> Result<[Option<ObjectId>; N], Refusal> {
    let names = branches.map(BranchName::to_ref);
    let listed = remote.list(&names.each_ref().map(RefName::as_str)).await;
    let listed = listed.map_err(|error| Refusal::Unverified(remote.name.clone(), error))?;
    Ok(names.map(|name| listed.iter().find(|it| it.name == name).map(|it| it.target)))
}
