//! What has slipped in around a proposed package, between the proposal and its merge.
//!
//! A build can read more than its package's folder. A digest cannot vouch for those files, since other
//! proposals write to them too, as to a lock file. So a change there is accepted only if proposals alone
//! have made it.

use std::collections::{BTreeMap, BTreeSet};

use super::merges::MOST_COMMITS;
use super::{Merge, Review};
use crate::base::{ObjectId, RepoPath, folders_around};
use crate::model::workspace::{PackageId, Workspace};
use crate::ports::{Newer, ShellError};
use crate::runtime::event::Outdated;
use crate::runtime::owners::Owners;

impl Review<'_> {
    /// Those of `packages` whose builds could read a change that has slipped in before `merge`.
    pub(super) async fn slips_around(
        self,
        merge: &Merge,
        packages: impl Iterator<Item = PackageId>,
    ) -> Result<BTreeMap<PackageId, Outdated>, ShellError> {
        let Self { context, workspace, .. } = self;
        let mut by_start = BTreeMap::<_, Vec<_>>::new();
        for id in packages {
            by_start.entry(merge.proposals[&id].planned_from).or_default().push(id);
        }
        let mut outdated = BTreeMap::new();
        for (start, packages) in by_start {
            let Some(commits) = self.commits_since(start, merge.commit).await? else {
                outdated.extend(packages.into_iter().map(|id| (id, Outdated::History)));
                continue;
            };
            let slipped = self.slipped_files((start, merge.commit), &commits).await?;
            if slipped.is_empty() {
                continue;
            }
            let all = workspace.packages().map(|(id, _)| id);
            let owners =
                Owners::following_links(context.shell, workspace, workspace.entry_id(), all).await;
            for id in packages {
                let read = packages_read_by(workspace, id);
                let is_read = |file: &&RepoPath| match owners.of(file) {
                    [] => true,
                    // The record's digest stands for the package's own files.
                    owners => !owners.contains(&id) && owners.iter().any(|it| read.contains(it)),
                };
                if let Some(file) = slipped.iter().find(is_read) {
                    outdated.insert(id, Outdated::OutsideFile(file.clone()));
                }
            }
        }
        Ok(outdated)
    }

    /// All commits after `start` up to `end`. There is no answer if `start` is no ancestor of `end`, as
    /// after a forced push, or is too far back.
    async fn commits_since(
        self,
        start: ObjectId,
        end: ObjectId,
    ) -> Result<Option<Vec<Newer>>, ShellError> {
        let (context, wanted) = (self.context, [start]);
        if context.step(context.shell.head_reaches(self.repository(), &wanted)).await? != [true] {
            return Ok(None);
        }
        let commits = self.commits_between(start, end).await?;
        let is_whole = commits.len() < MOST_COMMITS
            && commits.iter().any(|commit| commit.parents.contains(&start));
        Ok(is_whole.then_some(commits))
    }

    /// The files in which `end` differs from `start`, but for those that only proposals have changed.
    /// `commits` lie between the two.
    async fn slipped_files(
        self,
        (start, end): (ObjectId, ObjectId),
        commits: &[Newer],
    ) -> Result<BTreeSet<RepoPath>, ShellError> {
        let mut differing = self.sources_among(self.changed_files(start, end).await?).await;
        let mut proposals_of = BTreeMap::<RepoPath, usize>::new();
        let mut changed_by_people = BTreeSet::new();
        let mut changed_by_merges = BTreeSet::new();
        for commit in commits {
            let changed = self.changed_by(commit).await?;
            if commit.parents.len() > 1 {
                changed_by_merges.extend(changed);
            } else if self.is_as_proposed(commit.id, &changed).await? {
                for file in changed {
                    *proposals_of.entry(file).or_default() += 1;
                }
            } else {
                changed_by_people.extend(changed);
            }
        }
        differing.retain(|file| match proposals_of.get(file) {
            None => true,
            Some(1) => changed_by_people.contains(file) || changed_by_merges.contains(file),
            // A merge has to join what two proposals have written into one file.
            Some(_) => changed_by_people.contains(file),
        });
        Ok(differing)
    }

    /// The files in which `commit` differs from each of its parents.
    async fn changed_by(self, commit: &Newer) -> Result<BTreeSet<RepoPath>, ShellError> {
        let Some((first, others)) = commit.parents.split_first() else {
            let files = self.context.shell.files_at(self.repository(), commit.id);
            return Ok(self.context.step(files).await?.into_iter().map(|it| it.path).collect());
        };
        let mut changed = self.changed_files(*first, commit.id).await?;
        for parent in others {
            let also = self.changed_files(*parent, commit.id).await?;
            changed.retain(|file| also.contains(file));
        }
        Ok(changed)
    }
}

/// The packages whose files the build of `id` may read: its providers, theirs, and any package whose
/// folder lies around one of these. A package at the top has the files that all others share.
fn packages_read_by(workspace: &Workspace, id: PackageId) -> BTreeSet<PackageId> {
    let (mut built, mut queue) = (BTreeSet::new(), vec![id]);
    while let Some(id) = queue.pop() {
        if built.insert(id) {
            queue.extend(workspace[id].distinct_providers());
        }
    }
    let folders: BTreeSet<_> =
        built.iter().flat_map(|id| folders_around(workspace[*id].dir.as_str())).collect();
    let around = workspace.packages().filter(|(_, it)| folders.contains(it.dir.as_str()));
    around.map(|(id, _)| id).collect()
}
