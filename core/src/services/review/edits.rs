//! The changelog entries of a proposal, and what people have made of them.
//!
//! An earlier entry is on the proposal's branch, or in the history if its proposal was merged and then
//! not released. Its record says what it was like before anybody edited it.

use std::collections::BTreeMap;

use super::line_merge::{self, LineHash, hash_lines};
use super::{Changelogs, OpenProposal, Proposals, Review};
use crate::base::{ObjectId, RepoPath};
use crate::formats::text::{Decoded, decode};
use crate::model::proposal::{MAX_RECORD_BYTES, Proposed, ProposedEntry};
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::notes::{entry_body, entry_span, heading_tag};
use crate::planning::plan::{Plan, Planned};
use crate::ports::{Git, NewContent, ShellError, Worktree};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ReviewEvent};
use crate::runtime::refusal::{Refusal, ReviewError};
use crate::services::records::MAX_CHANGELOG_BYTES;

/// The text of some changelogs.
type Texts = BTreeMap<RepoPath, Decoded>;

/// The changelogs of some packages of a plan.
pub(crate) struct Notes<'a> {
    review: Review<'a>,
    packages: BTreeMap<PackageId, (&'a Planned, RepoPath)>,
}

/// What the `merged` commit has below the heading of the entry for `planned`, if a person has written or
/// edited that. Otherwise the release on the forge gets notes in its own format.
pub(crate) async fn edited_notes(
    context: Context<'_, dyn Git>,
    workspace: &Workspace,
    planned: &Planned,
    merged: ObjectId,
) -> Result<Option<String>, ShellError> {
    let paths = [Proposed::path(&workspace[planned.id].name)];
    let read = context.shell.read_at(workspace.entry(), merged, &paths, MAX_RECORD_BYTES);
    let bytes = context.step(read).await?.pop().flatten();
    // The ledger may have a version from before review was turned on.
    let record = bytes.and_then(|bytes| Proposed::parse(&paths[0], &bytes).ok());
    let Some(Proposed { branch, entry: Some(entry), .. }) =
        record.filter(|it| it.version == planned.next)
    else {
        return Ok(None);
    };
    let notes =
        Notes::of(Review { context, workspace, base: &branch }, [planned].into_iter()).await;
    let text = notes.entries_at(merged).await?.remove(&planned.id);
    let text = text.filter(|text| !entry.is_generated || entry.lines != lines_of(text));
    Ok(text.map(|text| entry_body(&text).replace("\r\n", "\n")))
}

fn lines_of(entry: &str) -> String {
    hash_lines(entry.trim_end()).join(" ")
}

impl<'a> Notes<'a> {
    /// Those of the packages that `plan` releases.
    pub(crate) async fn of_plan(review: Review<'a>, plan: &'a Plan) -> Self {
        Self::of(review, plan.releasing()).await
    }

    async fn of(review: Review<'a>, packages: impl Iterator<Item = &'a Planned>) -> Self {
        let changelogs = Changelogs::of(review).await;
        let with_file = |it: &'a Planned| Some((it.id, (it, changelogs.file_of(it.id)?.clone())));
        Self { review, packages: packages.filter_map(with_file).collect() }
    }

    /// Takes the entries that the `unreleased` proposals have written out of the work tree.
    pub(crate) async fn remove_entries(
        &self,
        files: &dyn Worktree,
        unreleased: &Proposals,
    ) -> Result<(), ShellError> {
        let context = self.review.context;
        for (id, record) in unreleased {
            let Some((_, file)) = self.packages.get(id) else { continue };
            let Some(entry) = record.entry.as_ref().filter(|it| it.is_generated) else { continue };
            let path = file.under(&self.review.repository().root);
            let Ok(bytes) = context.step(files.read_file(&path, MAX_CHANGELOG_BYTES)).await else {
                continue;
            };
            let Decoded { mut text, encoding } = self.decode(file, &bytes)?;
            if let Some(span) = entry_span(&text, &entry.heading) {
                text.replace_range(span, "");
                context.step(files.replace_file(&path, &encoding.encode(&text))).await?;
            }
        }
        Ok(())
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

    /// The changelogs of `draft` that people have edited in earlier proposals, with those edits.
    pub(crate) async fn with_edits(
        &self,
        draft: ObjectId,
        open: Option<&OpenProposal>,
        (head, unreleased): (ObjectId, &Proposals),
    ) -> Result<Vec<(RepoPath, NewContent)>, Refusal> {
        let mut earlier = BTreeMap::new();
        let mut sources = vec![(self.review.base, head, head, unreleased)];
        // The open proposal has taken over the edits of the merged one, so it comes last and wins.
        sources.extend(open.map(|it| (&it.branch, it.generated, it.tip, &it.proposals)));
        for (branch, generated, tip, proposals) in sources.into_iter().filter(|it| !it.3.is_empty())
        {
            let (generated, mut edited) = (self.read(generated).await?, self.read(tip).await?);
            for (_, file) in proposals.keys().filter_map(|id| self.packages.get(id)) {
                if let (Some(generated), Some(edited)) = (generated.get(file), edited.remove(file))
                {
                    let original = self.before_edits(file, &generated.text, proposals);
                    earlier.insert(file, (branch, original, edited.text));
                }
            }
        }
        for (open, file) in open.iter().flat_map(|it| it.edited.iter().map(move |file| (it, file)))
        {
            if earlier.get(file).is_none_or(|(branch, ..)| **branch != open.branch) {
                let event = ReviewEvent::EditsDropped(file, open.tip);
                self.review.context.emit(Place::Run, Event::Review(event));
            }
        }

        let mut merged = Vec::new();
        for (file, Decoded { text, encoding }) in self.read(draft).await? {
            let Some((branch, original, edited)) = earlier.get(&file) else { continue };
            if hash_lines(edited) == *original {
                continue;
            }
            match line_merge::merge(original, edited, &text) {
                Ok(new) if new == text => {}
                Ok(new) => merged.push((file, NewContent::Stored(encoding.encode(&new)))),
                Err(line) => {
                    let branch = (*branch).clone();
                    return Err(ReviewError::EditConflict { branch, file, line }.into());
                }
            }
        }
        Ok(merged)
    }

    /// The lines of `file`, with the entries of `proposals` as their records describe them. A commit of
    /// dispat's may have been amended or squashed, so its `text` alone does not tell.
    fn before_edits(&self, file: &RepoPath, text: &str, proposals: &Proposals) -> Vec<LineHash> {
        let mut entries = BTreeMap::new();
        let is_here = |id| self.packages.get(id).is_some_and(|(_, own)| own == file);
        for entry in
            proposals.iter().filter(|(id, _)| is_here(id)).filter_map(|(_, it)| it.entry.as_ref())
        {
            if let Some(span) = entry_span(text, &entry.heading) {
                let first_line = text[..span.start].matches('\n').count();
                entries.insert(first_line, (text[span].trim_end().lines().count(), &entry.lines));
            }
        }
        let mut lines = hash_lines(text);
        for (first, (count, original)) in entries.into_iter().rev() {
            let end = (first + count).min(lines.len());
            lines.splice(first.min(end)..end, original.split(' ').map(String::from));
        }
        lines
    }

    async fn read(&self, commit: ObjectId) -> Result<Texts, ShellError> {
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
