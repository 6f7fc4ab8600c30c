//! The changelog entries of proposals.

use std::collections::BTreeMap;

use super::line_merge::hash_lines;
use super::{Proposals, Review};
use crate::base::{ObjectId, RepoPath, TagName};
use crate::formats::text::{Decoded, decode};
use crate::model::proposal::ProposedEntry;
use crate::model::workspace::{ChangelogEntry, PackageId};
use crate::planning::notes::{entry_span, heading_tag, insert_entry};
use crate::planning::plan::{Plan, Planned};
use crate::ports::{ShellError, Worktree};
use crate::runtime::refusal::Refusal;
use crate::services::records::MAX_CHANGELOG_BYTES;

/// The text of some changelogs.
type Texts = BTreeMap<RepoPath, Decoded>;

/// The changelogs of some packages of a plan.
pub(crate) struct Notes<'a> {
    pub(super) review: Review<'a>,
    pub(super) packages: BTreeMap<PackageId, (&'a Planned, RepoPath)>,
}

fn without(changelog: &str, heading: &TagName) -> String {
    let span = entry_span(changelog, heading).unwrap_or_default();
    [&changelog[..span.start], &changelog[span.end..]].concat()
}

/// How a record describes `entry`.
pub(super) fn lines_of(entry: &str) -> String {
    hash_lines(entry.trim_end()).join(" ")
}

impl<'a> Notes<'a> {
    /// Those of the packages that `plan` releases.
    pub(crate) async fn of_plan(review: Review<'a>, plan: &'a Plan) -> Self {
        Self::of(review, plan.releasing()).await
    }

    pub(super) async fn of(
        review: Review<'a>,
        packages: impl Iterator<Item = &'a Planned>,
    ) -> Self {
        let mut with_files = BTreeMap::new();
        for planned in packages {
            if let Some(file) = review.changelog_of(planned.id).await {
                with_files.insert(planned.id, (planned, file));
            }
        }
        Self { review, packages: with_files }
    }

    /// Takes the entries that the `unreleased` proposals have written out of the work tree.
    pub(crate) async fn remove_entries(
        &self,
        files: &dyn Worktree,
        unreleased: &Proposals,
    ) -> Result<(), ShellError> {
        for (id, record) in unreleased {
            let Some(entry) = record.entry.as_ref().filter(|it| it.is_generated) else { continue };
            self.edit(files, *id, |text| Some(without(text, &entry.heading))).await?;
        }
        Ok(())
    }

    /// Gives the work tree the entry that each package's last version was released with, if a proposal has
    /// taken its place in `head`. That proposal was made while the version waited, and merged after its release.
    pub(crate) async fn restore_released(
        &self,
        files: &dyn Worktree,
        head: ObjectId,
    ) -> Result<(), Refusal> {
        let Review { context, workspace, .. } = self.review;
        let newest = self.review.records(head, self.packages.keys().copied()).await?;
        let tags = context.step(context.shell.tags(self.review.repository())).await?;
        let tags: BTreeMap<_, _> = tags.into_iter().map(|tag| (tag.name, tag.target)).collect();
        let mut by_commit = BTreeMap::<_, Vec<_>>::new();
        for (planned, _) in newest.keys().map(|id| &self.packages[id]) {
            let tag = planned.baseline.as_ref().map(|it| workspace[planned.id].tags.render(it));
            if let Some(commit) = tag.and_then(|tag| tags.get(&tag)) {
                by_commit.entry(*commit).or_default().push(planned.id);
            }
        }
        for (commit, packages) in by_commit {
            let mut released = self.review.records(commit, packages.into_iter()).await?;
            released.retain(|id, record| {
                *record != newest[id]
                    && self.packages[id].0.baseline.as_ref() == Some(&record.version)
            });
            let texts = if released.is_empty() { Texts::new() } else { self.read(commit).await? };
            for (id, record) in released {
                let then = texts.get(&self.packages[&id].1).zip(record.entry);
                let Some((Decoded { text, .. }, ProposedEntry { heading, .. })) = then else {
                    continue;
                };
                let Some(span) = entry_span(text, &heading) else { continue };
                let text = format!("{}\n", text[span].trim_end());
                let entry = ChangelogEntry { tag: heading, text, ..ChangelogEntry::default() };
                let is_rewritten = newest[&id].version == record.version;
                let restore = |now: &str| match entry_span(now, &entry.tag) {
                    Some(_) if !is_rewritten => None,
                    _ => insert_entry(&without(now, &entry.tag), &entry),
                };
                self.edit(files, id, restore).await?;
            }
        }
        Ok(())
    }

    /// Changes the changelog of package `id` in the work tree, if it has one.
    async fn edit(
        &self,
        files: &dyn Worktree,
        id: PackageId,
        change: impl FnOnce(&str) -> Option<String>,
    ) -> Result<(), ShellError> {
        let (context, Some((_, file))) = (self.review.context, self.packages.get(&id)) else {
            return Ok(());
        };
        let path = file.under(&self.review.repository().root);
        let Ok(bytes) = context.step(files.read_file(&path, MAX_CHANGELOG_BYTES)).await else {
            return Ok(());
        };
        let Decoded { text, encoding } = self.decode(file, &bytes)?;
        match change(&text).filter(|new| *new != text) {
            Some(new) => context.step(files.replace_file(&path, &encoding.encode(&new))).await,
            None => Ok(()),
        }
    }

    /// The entry that `commit` has for the planned version of each package.
    pub(crate) async fn entries_at(
        &self,
        commit: ObjectId,
    ) -> Result<BTreeMap<PackageId, String>, ShellError> {
        let texts = self.read(commit).await?;
        let entry = |(id, (planned, file)): (&PackageId, &(&Planned, RepoPath))| {
            let text = &texts.get(file)?.text;
            Some((
                *id,
                text[entry_span(text, &heading_tag(self.review.workspace, planned))?].to_owned(),
            ))
        };
        Ok(self.packages.iter().filter_map(entry).collect())
    }

    /// What the records are to say of the entries of `draft`, which was made on `head`.
    pub(crate) async fn describe(
        &self,
        draft: ObjectId,
        (head, unreleased): (ObjectId, &Proposals),
    ) -> Result<BTreeMap<PackageId, ProposedEntry>, ShellError> {
        let earlier = self.entries_at(head).await?;
        let describe = |(id, text): (PackageId, String)| {
            let heading = heading_tag(self.review.workspace, self.packages[&id].0);
            let replaced = unreleased.get(&id).and_then(|record| record.entry.as_ref());
            let is_replaced = replaced.is_some_and(|it| it.is_generated && it.heading == heading);
            let is_generated = is_replaced || !earlier.contains_key(&id);
            (id, ProposedEntry { heading, is_generated, lines: lines_of(&text) })
        };
        Ok(self.entries_at(draft).await?.into_iter().map(describe).collect())
    }

    pub(super) async fn read(&self, commit: ObjectId) -> Result<Texts, ShellError> {
        let Review { context, .. } = self.review;
        let mut files: Vec<_> = self.packages.values().map(|(_, file)| file.clone()).collect();
        files.sort();
        files.dedup();
        let read =
            context.shell.read_at(self.review.repository(), commit, &files, MAX_CHANGELOG_BYTES);
        let contents = context.step(read).await?;
        let found =
            files.into_iter().zip(contents).filter_map(|(file, bytes)| Some((file, bytes?)));
        found.map(|(file, bytes)| self.decode(&file, &bytes).map(|text| (file, text))).collect()
    }

    fn decode(&self, file: &RepoPath, bytes: &[u8]) -> Result<Decoded, ShellError> {
        let path = file.under(&self.review.repository().root);
        decode(bytes).map_err(|error| ShellError::file("read", &path, error))
    }
}
