//! What people have made of the changelog entries of a proposal.
//!
//! An earlier entry is on the proposal's branch, or in the history if its proposal was merged and then
//! not released. Its record says what it was like before anybody edited it.

use std::collections::{BTreeMap, BTreeSet};

use super::line_merge::{self, LineHash, hash_lines};
use super::notes::{Notes, lines_of};
use super::{OpenProposal, Proposals, Review};
use crate::base::{ObjectId, RepoPath};
use crate::formats::text::Decoded;
use crate::model::proposal::{MAX_RECORD_BYTES, Proposed};
use crate::model::workspace::Workspace;
use crate::planning::notes::{ReviewedNotes, entry_body, entry_span};
use crate::planning::plan::{Plan, Planned};
use crate::ports::{Git, NewContent, ShellError};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ReviewEvent};
use crate::runtime::refusal::{Refusal, ReviewError};

/// The entries that people have written or edited in the `merged` commit, of `planned` and the packages
/// that share its tag. Without any, the release on the forge gets notes in its own format.
pub(crate) async fn edited_notes(
    context: Context<'_, dyn Git>,
    workspace: &Workspace,
    planned: &Planned,
    merged: ObjectId,
) -> Result<Option<ReviewedNotes>, ShellError> {
    let (mut texts, mut packages) = (Vec::new(), Vec::new());
    for member in planned.tag_members().unwrap_or(std::slice::from_ref(planned)) {
        let Some(text) = edited_entry(context, workspace, member, merged).await? else { continue };
        packages.push(member.id);
        if !texts.contains(&text) {
            texts.push(text);
        }
    }
    Ok((!packages.is_empty()).then(|| ReviewedNotes { text: texts.join("\n\n"), packages }))
}

/// What stands below the heading of the entry for `planned`, unless that is as dispat has generated it.
async fn edited_entry(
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
    Ok(text.map(|text| entry_body(&text).trim_end().replace("\r\n", "\n")))
}

impl Review<'_> {
    /// Reports the edits that a proposal of `plan` has no entry for: those of the `open` proposal, and those
    /// that `head` has of the versions which are `taken_back`.
    pub(crate) async fn report_dropped_edits(
        self,
        plan: &Plan,
        open: Option<&OpenProposal>,
        (head, taken_back): (ObjectId, &Proposals),
    ) -> Result<(), ShellError> {
        for file in self.edited_entries(plan, head, taken_back).await? {
            self.report_dropped(&file, head);
        }
        let Some(open) = open else { return Ok(()) };
        let staying =
            Notes::of(self, plan.releasing().filter(|it| open.proposals.contains_key(&it.id)))
                .await;
        let staying: BTreeSet<_> = staying.packages.values().map(|(_, file)| file).collect();
        let mut edited = self.edited_entries(plan, open.tip, &open.proposals).await?;
        edited.extend(open.edited.iter().cloned());
        for file in edited.iter().filter(|file| !staying.contains(file)) {
            self.report_dropped(file, open.tip);
        }
        Ok(())
    }

    /// The changelogs in which `commit` has another entry than `proposals` have generated.
    async fn edited_entries(
        self,
        plan: &Plan,
        commit: ObjectId,
        proposals: &Proposals,
    ) -> Result<BTreeSet<RepoPath>, ShellError> {
        let notes =
            Notes::of(self, plan.packages.iter().filter(|it| proposals.contains_key(&it.id))).await;
        let (texts, mut edited) = (notes.read(commit).await?, BTreeSet::new());
        for (id, (_, file)) in &notes.packages {
            if let Some(entry) = proposals[id].entry.as_ref().filter(|entry| entry.is_generated)
                && let Some(Decoded { text, .. }) = texts.get(file)
                && entry_span(text, &entry.heading)
                    .is_some_and(|span| lines_of(&text[span]) != entry.lines)
            {
                edited.insert(file.clone());
            }
        }
        Ok(edited)
    }

    fn report_dropped(self, file: &RepoPath, commit: ObjectId) {
        self.context.emit(Place::Run, Event::Review(ReviewEvent::EditsDropped(file, commit)));
    }
}

impl Notes<'_> {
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

        let mut merged = Vec::new();
        for (file, Decoded { text, encoding }) in self.read(draft).await? {
            let Some((branch, original, edited)) = earlier.get(&file) else { continue };
            if hash_lines(edited) == *original {
                continue;
            }
            match line_merge::merge(original, edited, &text) {
                Ok(new) if new == text => {}
                Ok(new) => merged.push((file, NewContent::Stored(encoding.encode(&new)))),
                // Nobody should have to change the base to get any proposal at all, and its history has the edit.
                Err(_) if *branch == self.review.base => self.review.report_dropped(&file, head),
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
}
