//! Which commit has merged a proposal, and whether the remote's branch has that commit.
//!
//! The search goes by first parents. On that line a merge commit, a squash and a rebased commit look alike:
//! each has a record that its parent lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::{Proposals, Review};
use crate::base::{BranchName, ObjectId, RepoPath};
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
    /// The commit that has brought its records. Only edits of the notes lie between the two.
    pub(super) arrival: ObjectId,
    /// The commits of its request. Whatever they are called, they were reviewed with it.
    pub(super) own: BTreeSet<ObjectId>,
    /// Those of its versions that are not released, and that no later proposal has replaced.
    pub(crate) proposals: Proposals,
    /// Its other packages.
    pub(super) others: Vec<PackageId>,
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
            let commit = self.with_edits_of_notes(arrival, tip).await?;
            let own = self.commits_between(before.unwrap_or(commit), commit).await?;
            if let Some(pulled) = self.pulled_by(arrival, &own).await? {
                lines.push((pulled, pulled, proposals));
                continue;
            }
            let own = own.iter().map(|commit| commit.id).collect();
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

    /// The earlier tip of the branch, if `merge` is what `git pull` makes of it. Such a commit has the
    /// branch as its second parent, so it seems to bring the records, among its `newer` commits.
    async fn pulled_by(
        self,
        merge: ObjectId,
        newer: &[Newer],
    ) -> Result<Option<ObjectId>, ShellError> {
        let find = |id| newer.iter().find(|commit| commit.id == id);
        let Some(Newer { parents, message, .. }) = find(merge) else { return Ok(None) };
        let [_, second] = parents[..] else { return Ok(None) };
        if is_pull_of(self.base, message) {
            return Ok(Some(second));
        }
        // On the branch of a proposal, the records never come with a merge.
        let (context, folder) = (self.context, RepoPath::new(RECORDS));
        let last =
            context.step(context.shell.last_change(self.repository(), second, &folder)).await?;
        let is_merged_there =
            last.and_then(|(id, _)| find(id)).is_some_and(|it| it.parents.len() > 1);
        Ok(is_merged_there.then_some(second))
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
        let (changelogs, mut last) = (self.changelogs().await, merge);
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

/// Whether `message` is the one that git gives a merge of `branch`, or of a remote's branch of that name.
fn is_pull_of(branch: &BranchName, message: &str) -> bool {
    let merged = |start| Some(message.strip_prefix(start)?.split_once('\'')?.0);
    let of_remote = merged("Merge remote-tracking branch '").and_then(|name| name.split_once('/'));
    merged("Merge branch '").or(of_remote.map(|(_, name)| name)) == Some(branch.as_str())
}
