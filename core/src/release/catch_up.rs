//! Taking up the records of the release that a run has waited for.
//!
//! The checkout moves only over commits that dispat has made. Anybody else's commit has a pipeline of
//! its own, which may not have passed its tests.

use std::collections::{BTreeMap, BTreeSet};

use super::push::merge_message;
use super::remote_state::RemoteState;
use crate::context::Context;
use crate::event::{Event, Place, RecordEvent};
use crate::glob;
use crate::name::TagName;
use crate::object_id::ObjectId;
use crate::ports::{Head, Newer};
use crate::refusal::Refusal;
use crate::remote::Remote;
use crate::workspace::{RepositoryId, Workspace};

/// More commits than any queue of releases leaves.
const MOST_COMMITS: usize = 1000;

/// Fetches the release tags that the checkout lacks, moves it forward if it may, and gives its head.
/// What it cannot mend is left for the comparison with the remote to refuse.
pub(super) async fn over_records(
    context: Context<'_>,
    workspace: &Workspace,
    id: RepositoryId,
    remote: &Remote<'_>,
    head: Head,
) -> Result<Head, Refusal> {
    let (shell, repository) = (context.shell, &workspace[id]);
    let state =
        context.unless_interrupted(RemoteState::read(workspace, id, remote, &head)).await??;
    let local = context.step(shell.tags(repository)).await?;
    let local: BTreeSet<_> = local.into_iter().map(|tag| tag.name).collect();
    let tags: BTreeMap<_, _> = state.release_tags(workspace).collect();
    let moved = state.tip.filter(|tip| Some(*tip) != head.commit);
    let missing = tags.keys().filter(|tag| !local.contains(**tag)).map(|tag| tag.to_ref());
    let refs: Vec<_> =
        missing.chain(moved.and(head.branch.as_ref()).map(|it| it.to_ref())).collect();
    if !refs.is_empty() {
        let fetched =
            context.unless_interrupted(context.step(shell.fetch(repository, &refs))).await?;
        fetched.map_err(|error| Refusal::NotFetched(remote.name.clone(), error))?;
    }
    let Some((own, tip)) = head.commit.zip(moved) else { return Ok(head) };

    let newer = context.step(shell.commits_between(repository, (own, tip), MOST_COMMITS)).await?;
    let format = &repository.commit.message_format;
    let is_ours = |commit: &Newer| match commit.parents[..] {
        [theirs, ours] => commit.message == merge_message(workspace, theirs, ours),
        _ => is_release_commit(commit, format, &tags),
    };
    let descends = newer.iter().any(|commit| commit.parents.contains(&own));
    if !(descends && newer.len() < MOST_COMMITS && newer.iter().all(is_ours))
        || !context.step(shell.fast_forward(repository, tip)).await?
    {
        return Ok(head);
    }
    context.emit(Place::Run, Event::Record(RecordEvent::CaughtUp(tip)));
    Ok(Head { commit: Some(tip), ..head })
}

/// Anybody can write a message of that `format`, so a release must vouch for it too.
fn is_release_commit(commit: &Newer, format: &str, tags: &BTreeMap<&TagName, ObjectId>) -> bool {
    let pattern = format.trim().replace("{tags}", "*").replace("{packages}", "*");
    let mut words = commit.message.split([' ', ',', '\n']);
    glob::matches(&pattern, commit.message.trim())
        && (tags.values().any(|target| *target == commit.id)
            || words.any(|word| tags.contains_key(&TagName::new(word))))
}
