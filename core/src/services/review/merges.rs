//! Which commit has merged a proposal, and whether the remote's branch has that commit.
//!
//! The search goes by first parents. On that line a merge commit, a squash and a rebased commit look alike:
//! each has a record that its parent lacks.
//!
//! The merge that `git pull` makes has that too, since the branch is its second parent. It is told from the
//! merge of a request by what that parent leads to. A pull of nothing older than the proposal has the very
//! shape of a request's merge, and is taken for one. The commits of the person who pulled have then slipped in.

use std::collections::{BTreeMap, BTreeSet};

use super::{Proposals, Review};
use crate::base::{ObjectId, RepoPath};
use crate::model::proposal::{Proposed, RECORDS};
use crate::model::workspace::PackageId;
use crate::ports::{Newer, ShellError};
use crate::protocols::remote::Remote;
use crate::runtime::refusal::Refusal;

/// How many commits are searched for the way from one commit to another.
pub(super) const MOST_COMMITS: usize = 10_000;

/// How many merged proposals are looked through for those that are not released.
const MOST_MERGES: usize = 1000;

/// A merged proposal.
pub(crate) struct Merge {
    /// The commit that it is released from.
    pub(crate) commit: ObjectId,
    /// The commit that has brought its records. Only edits of the notes lie between the two.
    pub(super) arrival: ObjectId,
    /// The commits that bring its records or edit its notes. Whatever they are called, they state no change.
    pub(super) own: BTreeSet<ObjectId>,
    /// Those of its versions that are not released, and that no later proposal has replaced.
    pub(crate) proposals: Proposals,
    /// Its other packages.
    pub(super) others: Vec<PackageId>,
}

/// How a commit has come by records that its first parent lacks.
enum Arrival {
    /// With no other commit, as a squash or a rebased commit does.
    Alone,
    /// By merging a request, in which these commits bring the records or edit the notes.
    Request(Vec<ObjectId>),
    /// By merging this earlier tip of the branch, which had the proposal already.
    Pull(ObjectId),
}

/// Where a commit stands on the remote's branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Tip,
    /// The branch has it, and has moved on.
    Behind,
    /// The branch does not have it.
    Elsewhere,
}

impl Review<'_> {
    /// The merges that have brought the `pending` records of `head`, the oldest first.
    pub(crate) async fn merges(
        self,
        head: ObjectId,
        pending: Proposals,
    ) -> Result<Vec<Merge>, ShellError> {
        let (context, folder) = (self.context, RepoPath::new(RECORDS));
        let mut merges = Vec::new();
        // The lines to search: the newest commit of each, how far it has been searched, and what for.
        let mut lines = vec![(head, head, pending)];
        for _ in 0..MOST_MERGES {
            lines.retain(|(.., pending)| !pending.is_empty());
            let Some((tip, from, mut pending)) = lines.pop() else { break };
            let last = context.shell.last_change(self.repository(), from, &folder);
            let Some((arrival, before)) = context.step(last).await? else { continue };
            let mut named: BTreeSet<_> = self.workspace.packages().map(|(id, _)| id).collect();
            if let Some(before) = before {
                let changed = self.changed_files(before, arrival).await?;
                named.retain(|id| changed.contains(&Proposed::path(&self.workspace[*id].name)));
            }
            let proposals: Proposals = pending.extract_if(.., |id, _| named.remove(id)).collect();
            lines.extend(before.map(|before| (tip, before, pending)));
            if proposals.is_empty() {
                continue;
            }
            let mut own = BTreeSet::from([arrival]);
            if let Some(before) = before {
                match self.arrival_of(&proposals, (before, arrival)).await? {
                    Arrival::Alone => {}
                    Arrival::Request(commits) => own.extend(commits),
                    Arrival::Pull(branch) => {
                        lines.push((branch, branch, proposals));
                        continue;
                    }
                }
            }
            let edits = self.edits_of_notes(arrival, tip).await?;
            let commit = edits.last().copied().unwrap_or(arrival);
            own.extend(edits);
            merges.push(Merge {
                commit,
                arrival,
                own,
                proposals,
                others: named.into_iter().collect(),
            });
        }
        merges.reverse();
        Ok(merges)
    }

    /// How `commit` has come by the records of `proposals`, which its first parent `before` lacks.
    async fn arrival_of(
        self,
        proposals: &Proposals,
        (before, commit): (ObjectId, ObjectId),
    ) -> Result<Arrival, ShellError> {
        let newer = self.commits_between(before, commit).await?;
        let parents = newer.iter().find(|it| it.id == commit).map(|it| &it.parents[..]);
        let Some(&[_, second]) = parents else { return Ok(Arrival::Alone) };
        let side = self.first_parents(before, second).await?;
        let Some((oldest, later)) = side.split_last() else { return Ok(Arrival::Alone) };

        // The branch of a request starts with the one commit that has all of its records.
        let [parent] = oldest.parents[..] else { return Ok(Arrival::Pull(second)) };
        let changed = self.changed_files(parent, oldest.id).await?;
        if !proposals.keys().all(|id| changed.contains(&Proposed::path(&self.workspace[*id].name)))
        {
            return Ok(Arrival::Pull(second));
        }
        let (changelogs, mut own) = (self.changelogs().await, vec![oldest.id]);
        for commit in later {
            if let [parent] = commit.parents[..]
                && is_edit_of_notes(&self.changed_files(parent, commit.id).await?, &changelogs)
            {
                own.push(commit.id);
            }
        }
        Ok(Arrival::Request(own))
    }

    /// The commits right after `merge` that only edit changelogs, the oldest first. A rebase leaves a
    /// person's edits of the notes there.
    async fn edits_of_notes(
        self,
        merge: ObjectId,
        head: ObjectId,
    ) -> Result<Vec<ObjectId>, ShellError> {
        let later = self.line_between(merge, head).await?.unwrap_or_default();
        let mut edits = Vec::new();
        if later.is_empty() {
            return Ok(edits);
        }
        let changelogs = self.changelogs().await;
        for commit in later.into_iter().rev() {
            let parent = edits.last().copied().unwrap_or(merge);
            if !is_edit_of_notes(&self.changed_files(parent, commit).await?, &changelogs) {
                break;
            }
            edits.push(commit);
        }
        Ok(edits)
    }

    /// Where `commit` stands on the branch of `remote`, whose `tip` has just been read.
    pub(crate) async fn standing(
        self,
        remote: &Remote<'_>,
        commit: ObjectId,
        tip: Option<ObjectId>,
    ) -> Result<Standing, Refusal> {
        let Some(tip) = tip else { return Ok(Standing::Elsewhere) };
        if tip == commit {
            return Ok(Standing::Tip);
        }
        let (context, refs) = (self.context, [self.base.to_ref()]);
        let fetched = context.step(context.shell.fetch(self.repository(), &refs)).await;
        fetched.map_err(|error| Refusal::NotFetched(remote.name.clone(), error))?;
        let is_reached = self.commits_between(tip, commit).await?.is_empty();
        Ok(if is_reached { Standing::Behind } else { Standing::Elsewhere })
    }

    /// The first parents from `tip` down to `base`, without `base`, if they lead there.
    async fn line_between(
        self,
        base: ObjectId,
        tip: ObjectId,
    ) -> Result<Option<Vec<ObjectId>>, ShellError> {
        let line = self.first_parents(base, tip).await?;
        let end = line.last().map_or(Some(&tip), |oldest| oldest.parents.first());
        Ok((end == Some(&base)).then(|| line.iter().map(|commit| commit.id).collect()))
    }

    /// The first parents from `tip` that `base` does not reach, the newest first.
    pub(super) async fn first_parents(
        self,
        base: ObjectId,
        tip: ObjectId,
    ) -> Result<Vec<Newer>, ShellError> {
        let newer = self.commits_between(base, tip).await?;
        let mut newer: BTreeMap<_, _> = newer.into_iter().map(|it| (it.id, it)).collect();
        let first = newer.remove(&tip);
        Ok(std::iter::successors(first, |commit| newer.remove(commit.parents.first()?)).collect())
    }

    pub(super) async fn commits_between(
        self,
        base: ObjectId,
        tip: ObjectId,
    ) -> Result<Vec<Newer>, ShellError> {
        if base == tip {
            return Ok(Vec::new());
        }
        let newer =
            self.context.shell.commits_between(self.repository(), (base, tip), MOST_COMMITS);
        self.context.step(newer).await
    }

    pub(crate) async fn changed_files(
        self,
        old: ObjectId,
        new: ObjectId,
    ) -> Result<BTreeSet<RepoPath>, ShellError> {
        let changed = self.context.shell.changed_files(self.repository(), old, new);
        Ok(self.context.step(changed).await?.into_iter().collect())
    }
}

fn is_edit_of_notes(changed: &BTreeSet<RepoPath>, changelogs: &BTreeSet<RepoPath>) -> bool {
    !changed.is_empty() && changed.is_subset(changelogs)
}
