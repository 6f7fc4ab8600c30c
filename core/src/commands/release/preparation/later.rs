//! Finding the releases of later commits that the checkout does not know of.
//!
//! The planner has seen the tags of the checkout. The remote may have more, and the ledger has the
//! versions whose tags have not been pushed.

use std::collections::BTreeMap;

use super::remote_state::tips_of;
use super::repo_state::RepoState;
use crate::base::RefName;
use crate::commands::release::Release;
use crate::planning::plan::{HigherRelease, Plan};
use crate::runtime::refusal::Refusal;

impl Release<'_> {
    /// Takes out of `plan` the packages of `repo` that have been released from a later commit.
    pub(super) async fn give_way_to_later(
        self,
        repo: &RepoState<'_>,
        plan: &mut Plan,
    ) -> Result<(), Refusal> {
        let Self { context, workspace, .. } = self;
        let repository = &workspace[repo.id];
        let Some(state) = &repo.state else { return Ok(()) };
        let untagged: BTreeMap<_, _> = repo.settlement.of_other_commits().collect();
        let tagged = plan.higher_releases(workspace, repo.id, &state.unknown_tags);
        let untagged = plan.higher_releases(workspace, repo.id, &untagged);

        let mut refs: Vec<_> = tagged.iter().map(|release| release.tag.to_ref()).collect();
        if !untagged.is_empty() {
            refs.extend(self.own_branch(repo).await?);
        }
        refs.sort();
        refs.dedup();
        if !refs.is_empty() {
            let fetched = context.step(context.shell.fetch(repository, &refs)).await;
            fetched.map_err(|error| Refusal::NotFetched(repo.remote.name.clone(), error))?;
        }

        let higher: Vec<HigherRelease> = tagged.into_iter().chain(untagged).collect();
        if higher.is_empty() {
            return Ok(());
        }
        let commits: Vec<_> = higher.iter().map(|release| release.commit).collect();
        let follows = context.step(context.shell.follow_head(repository, &commits)).await?;
        let later = higher.iter().zip(follows).filter_map(|(it, is)| is.then_some(it));
        plan.give_way_to(workspace, later);
        Ok(())
    }

    /// The branch of the remote that later commits would be on, if it has one.
    async fn own_branch(self, repo: &RepoState<'_>) -> Result<Option<RefName>, Refusal> {
        let repository = &self.workspace[repo.id];
        let branch = match repo.head.branch.as_ref().or(repository.commit.branch.as_ref()) {
            Some(branch) => Some(branch.clone()),
            None => self.default_branch(repo.id).await?,
        };
        let Some(branch) = branch else { return Ok(None) };
        let [tip] = tips_of(&repo.remote, [&branch]).await?;
        Ok(tip.map(|_| branch.to_ref()))
    }
}
