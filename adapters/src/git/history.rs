//! Planning from a real repository.
//!
//! One walk reads the commits for all packages. The planner then says which of them need their
//! changed files, and their trees are compared. Other commits are compared only as far as it takes
//! to find the packages that have moved or are new. Nothing is kept between runs, and the network
//! is used only for the objects that a partial clone left on its remote.

mod changes;
pub mod check;
mod folders;
mod loaded;
mod outline;
mod promisor;
mod reader;
#[cfg(test)]
mod tests;
mod tree;

use std::cell::RefCell;
use std::path::Path;

use dispat_core::base::RepoPath;
use dispat_core::model::history::{ChangedPaths, CommitIndex, History, HistoryView, Unreleased};
use dispat_core::model::workspace::{Baseline, PackageId, RepositoryId, Workspace};
use dispat_core::planning::plan::{Addressed, Draft, Plan};
use futures::future::try_join_all;

use super::local::{LocalError, follow_head, from_gix};
use changes::Changes;
use loaded::Loaded;

/// How many repositories are read at a time. Each takes two threads and their caches.
const AT_ONCE: usize = 4;

/// A range of commits could not be read.
#[derive(Debug, thiserror::Error)]
pub enum RangeError {
    /// Its start names no commit.
    #[error("`{}` names no commit; check its spelling, or fetch it", .0.escape_debug())]
    UnknownRevision(String),
    /// Some of its commits may not be here.
    #[error("the clone is shallow, so commits may be missing; run `git fetch --unshallow --tags`")]
    Shallow,
    /// The repository is at fault.
    #[error(transparent)]
    Local(#[from] LocalError),
}

/// Plans `workspace` from the history of its `HEAD`, as that is seen from `view`.
///
/// Only a repository that cannot be read is an error. All other faults are diagnostics of the plan.
pub async fn plan(workspace: &Workspace, view: &HistoryView) -> Result<Plan, LocalError> {
    let read = Read::of(workspace, view).await?;
    #[expect(clippy::redundant_closure_for_method_calls, reason = "it must fit any lifetime")]
    let mut plan = read.draft(workspace, Purpose::Plan, |draft, paths| draft.finish(paths)).await?;
    // An earlier commit is planned only to see what its run saw.
    for (id, repository) in workspace.repositories().filter(|_| view.head.is_none()) {
        let higher = plan.higher_releases(workspace, id, &read.members[id.0].other_tags);
        let commits: Vec<_> = higher.iter().map(|release| release.commit).collect();
        let follows = follow_head(&repository.root, &commits).await?;
        let later = higher.iter().zip(follows).filter_map(|(it, is)| is.then_some(it));
        plan.give_way_to(workspace, later);
    }
    Ok(plan)
}

/// The packages that the commits of `<revision>..HEAD` are about, in ascending order.
///
/// In a fleet the revision is the entry's, and the others are read from what it pins.
pub async fn addressed_since(
    workspace: &Workspace,
    revision: &str,
) -> Result<Vec<PackageId>, RangeError> {
    let read = Read::of(workspace, &HistoryView::default()).await?;
    if read.history.is_shallow {
        return Err(RangeError::Shallow);
    }
    let entry = workspace.fleet.as_ref().map(|fleet| fleet.entry).unwrap_or_default();
    let start = read.members[entry.0].store.resolve(revision).await?;
    let start = start.ok_or_else(|| RangeError::UnknownRevision(revision.to_owned()))?;
    let (mut range, mut unread) = (Vec::new(), vec![(entry, None, Some(start))]);
    while let Some((id, parent, start)) = unread.pop() {
        let member = &read.members[id.0];
        range.extend(member.since(&read.history, id, start)?);
        let mut objects = member.store.objects();
        for link in workspace.repositories.get(id.0).into_iter().flat_map(|it| &it.links) {
            let Some(next) = link.to.filter(|next| Some(*next) != parent) else { continue };
            let tree = start.map(|start| objects.commit(start)).transpose()?.map(|it| it.tree);
            let pin = tree.map(|tree| objects.pin(tree, &link.path)).transpose()?.flatten();
            unread.push((next, Some(id), pin));
        }
    }
    let addressed = Addressed::new(workspace, &read.history, &range);
    let range = Unreleased::in_range(&range, read.history.commits.len(), workspace.packages.len());
    let changes = read.changes(workspace, addressed.commits_needing_paths(), &range).await?;
    Ok(addressed.finish(&changes.paths))
}

/// The folder of each repository of `workspace`.
fn roots(workspace: &Workspace) -> Vec<(RepositoryId, &Path)> {
    if workspace.fleet.is_none() {
        return vec![(RepositoryId::default(), &workspace.root)];
    }
    workspace.repositories().map(|(id, repository)| (id, repository.root.as_path())).collect()
}

/// What a draft is for.
#[derive(Clone, Copy)]
enum Purpose {
    Plan,
    Check,
}

/// The history of a workspace, and the repositories that it was read from.
struct Read {
    history: History,
    members: Vec<Loaded>,
}

impl Read {
    async fn of(workspace: &Workspace, view: &HistoryView) -> Result<Self, LocalError> {
        let read = async |id, root| {
            let (loaded, mut history) = Loaded::read(root, view.head_of(id)).await?;
            history.retag(id, view);
            Ok::<_, LocalError>((loaded, history))
        };
        let mut all = Vec::new();
        for some in roots(workspace).chunks(AT_ONCE) {
            all.extend(try_join_all(some.iter().map(|(id, root)| read(*id, *root))).await?);
        }
        Self::joined(workspace, all, view).await
    }

    /// Makes one history of those of the workspace's repositories, which are in its order.
    async fn joined(
        workspace: &Workspace,
        all: Vec<(Loaded, History)>,
        view: &HistoryView,
    ) -> Result<Self, LocalError> {
        let (members, mut histories): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let Some(fleet) = &workspace.fleet else {
            return Ok(Self { history: histories.remove(0), members });
        };
        let mut baselines = Vec::new();
        for Baseline { consumer, tag, repository, revision } in fleet.baselines.iter().cloned() {
            let revision = members[repository.0].store.resolve(&revision).await?;
            let revision = revision.map(|id| from_gix(&id));
            baselines.push(Baseline { consumer, tag, repository, revision });
        }
        baselines.extend(view.baselines.iter().cloned());
        Ok(Self { history: History::of_fleet(histories, baselines), members })
    }

    /// Starts a draft, and hands it to `finish` with the changed files that it asks for.
    async fn draft<T>(
        &self,
        workspace: &Workspace,
        purpose: Purpose,
        finish: impl FnOnce(Draft<'_>, &[ChangedPaths]) -> T,
    ) -> Result<T, LocalError> {
        let (history, unread) = (&self.history, RefCell::new(None));
        let objects: Vec<_> =
            self.members.iter().map(|it| RefCell::new(it.store.objects())).collect();
        let pins = |commit: CommitIndex, path: &RepoPath| {
            let id = history.repository_of(commit);
            let tree = self.members[id.0].trees[commit.0 - history.commits_of(id).start];
            let pin = objects[id.0].borrow_mut().pin(tree, path);
            pin.map_err(|error| unread.replace(Some(error)))
                .ok()
                .flatten()
                .map(|pin| from_gix(&pin))
        };
        let mut draft = match purpose {
            Purpose::Plan => Draft::with_pins(workspace, history, &pins),
            Purpose::Check => Draft::for_check(workspace, history, &pins),
        };
        let unreleased = draft.unreleased();
        let mut changes =
            self.changes(workspace, draft.commits_needing_paths(), &unreleased).await?;
        draft.note_new_packages(&changes.new_packages);
        if draft.commits_needing_paths().len() > changes.paths.len() {
            // Some commits name a package from before it was there, and so their files count.
            changes = self.changes(workspace, draft.commits_needing_paths(), &unreleased).await?;
        }
        let finished = finish(draft, &changes.paths);
        unread.take().map_or(Ok(finished), Err)
    }

    /// What each of `commits`, which are in ascending order, changes in the packages, and which
    /// packages are new.
    async fn changes(
        &self,
        workspace: &Workspace,
        commits: &[CommitIndex],
        unreleased: &Unreleased,
    ) -> Result<Changes, LocalError> {
        let (history, mut all) = (&self.history, Changes::default());
        for (at, member) in self.members.iter().enumerate() {
            let id = RepositoryId(at);
            let is_own = |commit: &CommitIndex| history.repository_of(*commit) == id;
            let own: Vec<_> = commits.iter().copied().filter(is_own).collect();
            let changes = member.changes((workspace, history), id, &own, unreleased).await?;
            all.paths.extend(changes.paths);
            all.new_packages.extend(changes.new_packages);
        }
        Ok(all)
    }
}
