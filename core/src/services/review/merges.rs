//! Which commit has merged a proposal, and whether the remote's branch has that commit.
//!
//! Both go by first parents. On that line a merge commit, a squash and a rebased commit look alike: each
//! has a record that its parent lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::{Changelogs, Proposals, Review};
use crate::base::{ObjectId, RepoPath};
use crate::model::proposal::{Proposed, RECORDS};
use crate::model::workspace::PackageId;
use crate::ports::{Newer, ShellError};
use crate::protocols::remote::Remote;
use crate::runtime::refusal::Refusal;

/// How many commits are searched for the way from one commit to another.
const MOST_COMMITS: usize = 10_000;

/// How many merged proposals are looked through for those that are not released.
const MOST_MERGES: usize = 1000;

/// A merged proposal.
pub(crate) struct Merge {
    /// The commit that it is released from.
    pub(crate) commit: ObjectId,
    /// The last commit of the branch before it.
    pub(crate) before: Option<ObjectId>,
    /// Those of its versions that are not released, and that no later proposal has replaced.
    pub(crate) proposals: Proposals,
    /// Its other packages.
    pub(super) others: Vec<PackageId>,
}

/// Where a commit stands on the remote's branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Tip,
    /// The branch was on it, and has moved on.
    Behind,
    /// The branch has never been on it.
    Elsewhere,
}

impl Review<'_> {
    /// The merges that have brought the `pending` records of `head`, the oldest first.
    pub(crate) async fn merges(
        self,
        head: ObjectId,
        mut pending: Proposals,
    ) -> Result<Vec<Merge>, ShellError> {
        let (context, repository) = (self.context, self.repository());
        let (mut merges, mut next, folder) = (Vec::new(), Some(head), RepoPath::new(RECORDS));
        for _ in 0..MOST_MERGES {
            let Some(tip) = next.filter(|_| !pending.is_empty()) else { break };
            let last = context.step(context.shell.last_change(repository, tip, &folder)).await?;
            let Some((commit, before)) = last else { break };
            let mut named: BTreeSet<_> = self.workspace.packages().map(|(id, _)| id).collect();
            if let Some(before) = before {
                let changed = self.changed_files(before, commit).await?;
                named.retain(|id| changed.contains(&Proposed::path(&self.workspace[*id].name)));
            }
            let proposals: Proposals = pending.extract_if(.., |id, _| named.remove(id)).collect();
            if !proposals.is_empty() {
                let commit = self.with_edits_of_notes(commit, head).await?;
                merges.push(Merge {
                    commit,
                    before,
                    proposals,
                    others: named.into_iter().collect(),
                });
            }
            next = before;
        }
        merges.reverse();
        Ok(merges)
    }

    /// The last of the commits after `merge` that only edit changelogs. A rebase leaves a person's edits
    /// of the notes there.
    async fn with_edits_of_notes(
        self,
        merge: ObjectId,
        head: ObjectId,
    ) -> Result<ObjectId, ShellError> {
        let later = self.line_between(merge, head).await?.unwrap_or_default();
        if later.is_empty() {
            return Ok(merge);
        }
        let (changelogs, mut last) = (Changelogs::of(self).await, merge);
        let changelogs = changelogs.files();
        for commit in later.into_iter().rev() {
            let changed = self.changed_files(last, commit).await?;
            if changed.is_empty() || !changed.iter().all(|file| changelogs.contains(file)) {
                break;
            }
            last = commit;
        }
        Ok(last)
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
        Ok(self.line_between(commit, tip).await?.map_or(Standing::Elsewhere, |_| Standing::Behind))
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
