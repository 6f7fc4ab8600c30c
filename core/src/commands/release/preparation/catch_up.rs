//! Taking up the records of the release that a run has waited for.
//!
//! The checkout moves only over commits that dispat has made. Anybody else's commit has a pipeline of
//! its own, which may not have passed its tests.

use super::pins::check_pins;
use super::remote_state::RemoteState;
use super::tags::local_tags;
use crate::base::{BranchName, ObjectId, TagName, glob};
use crate::commands::release::{RefusalAt, Release};
use crate::model::checkpoint::named_tags;
use crate::model::workspace::RepositoryId;
use crate::ports::{Head, Newer};
use crate::protocols::remote::Remote;
use crate::runtime::event::{Event, Place, RecordEvent};
use crate::runtime::refusal::Refusal;
use crate::services::records::merge_message;

/// More commits than any queue of releases leaves.
const MOST_COMMITS: usize = 1000;

/// The release tags of the remotes that are news to the checkouts, and their commits.
type Released<'a> = Vec<(&'a TagName, ObjectId)>;

impl Release<'_> {
    /// Fetches the release tags that each checkout lacks, and moves `heads` forward where it may. What
    /// it cannot mend is left for the comparison with the remote to refuse.
    pub(in crate::commands::release) async fn catch_up(
        self,
        remotes: &[Remote<'_>],
        heads: &mut [Head],
    ) -> Result<(), RefusalAt> {
        let Self { context, workspace, .. } = self;
        let mut states = Vec::new();
        for (id, _) in workspace.repositories().filter(|(_, it)| self.is_compared(it)) {
            let read = RemoteState::read(workspace, id, &remotes[id.0], &heads[id.0]);
            states.push((id, context.unless_interrupted(read).await?.map_err(RefusalAt::at(id))?));
        }
        // A checkpoint is vouched for by a tag of its source, and says where that source goes.
        let mut released = Released::new();
        if states
            .iter()
            .any(|(id, state)| state.tip.is_some_and(|tip| Some(tip) != heads[id.0].commit))
        {
            for (id, state) in &states {
                released.extend(self.news(*id, state).await.map_err(RefusalAt::at(*id))?);
            }
        }
        let mut order: Vec<_> = states.iter().collect();
        order.sort_by_key(|(id, _)| workspace.control() != Some(*id));
        for (id, state) in order {
            let mut goal = state.tip;
            if let Some(control) = workspace.control().filter(|control| control != id)
                && let Some(commit) = heads[control.0].commit
            {
                let pin = context.shell.pin(&workspace[control], commit, &workspace[*id].path);
                goal = context.step(pin).await?;
            }
            let head = &mut heads[id.0];
            self.fetch_records(*id, state, head).await.map_err(RefusalAt::at(*id))?;
            self.advance(*id, head, goal, &released).await.map_err(RefusalAt::at(*id))?;
        }
        Ok(check_pins(context, workspace).await?)
    }

    /// The releases that the checkout of `id` has no tag of, or whose commits it does not reach. The
    /// others are past, and a new commit that names one is not its record.
    async fn news(self, id: RepositoryId, state: &RemoteState) -> Result<Released<'_>, Refusal> {
        let (context, repository) = (self.context, &self.workspace[id]);
        let local = local_tags(context, repository).await?;
        let (known, mut news): (Released<'_>, Released<'_>) =
            state.release_tags(self.workspace).partition(|(tag, _)| local.contains_key(*tag));
        let commits: Vec<_> = known.iter().map(|(_, commit)| *commit).collect();
        let reached = context.step(context.shell.head_reaches(repository, &commits)).await?;
        news.extend(known.into_iter().zip(reached).filter(|(_, is)| !is).map(|(tag, _)| tag));
        Ok(news)
    }

    async fn fetch_records(
        self,
        id: RepositoryId,
        state: &RemoteState,
        head: &Head,
    ) -> Result<(), Refusal> {
        let (context, repository) = (self.context, &self.workspace[id]);
        let local = local_tags(context, repository).await?;
        let missing =
            state.release_tags(self.workspace).filter(|(tag, _)| !local.contains_key(*tag));
        let moved = state.tip.filter(|tip| Some(*tip) != head.commit);
        let branch = moved.and(repository.commit.target(head.branch.as_ref()));
        let refs: Vec<_> =
            missing.map(|(tag, _)| tag.to_ref()).chain(branch.map(BranchName::to_ref)).collect();
        if refs.is_empty() {
            return Ok(());
        }
        let fetch = context.step(context.shell.fetch(repository, &refs));
        let fetched = context.unless_interrupted(fetch).await?;
        fetched.map_err(|error| Refusal::NotFetched(repository.commit.remote.clone(), error))
    }

    async fn advance(
        self,
        id: RepositoryId,
        head: &mut Head,
        goal: Option<ObjectId>,
        released: &Released<'_>,
    ) -> Result<(), Refusal> {
        let (Self { context, workspace, .. }, repository) = (self, &self.workspace[id]);
        let Some((own, goal)) = head.commit.zip(goal).filter(|(own, goal)| own != goal) else {
            return Ok(());
        };
        let newer = context.shell.commits_between(repository, (own, goal), MOST_COMMITS);
        let newer = context.step(newer).await?;
        let is_ours = |commit: &Newer| match commit.parents[..] {
            [theirs, ours] => commit.message == merge_message(workspace.rules(id), theirs, ours),
            _ => is_vouched_for(commit, &repository.commit.message_format, released),
        };
        let descends = newer.iter().any(|commit| commit.parents.contains(&own));
        if descends
            && newer.len() < MOST_COMMITS
            && newer.iter().all(is_ours)
            && context.step(context.shell.fast_forward(repository, goal)).await?
        {
            context.emit(Place::Repository(repository), Event::Record(RecordEvent::CaughtUp(goal)));
            head.commit = Some(goal);
        }
        Ok(())
    }
}

/// Whether `commit` is the release commit of one of `released`. Anybody can write a message of that
/// `format`, so the message alone does not count.
fn is_vouched_for(commit: &Newer, format: &str, released: &Released<'_>) -> bool {
    let pattern = format.trim().replace("{tags}", "*").replace("{packages}", "*");
    let named = named_tags(&commit.message, format);
    let vouches = |(tag, target): &(&TagName, ObjectId)| {
        named.contains(&tag.as_str())
            || *target == commit.id && glob::matches(&pattern, commit.message.trim())
    };
    released.iter().any(vouches)
}
