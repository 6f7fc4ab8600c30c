//! Stage 3: the changes that later commits cancel, correct, revert or repeat.

mod cancels;
pub(super) mod cleared_errors;
mod corrections;
mod merge_titles;
pub(super) mod picks;
mod references;
mod release_order;
mod reverts;

use std::collections::BTreeSet;

pub(super) use cancels::Cancels;
use picks::Pick;
use references::References;
use reverts::Reverts;

use super::commits::paths::ChangedFiles;
use super::commits::{Changes, Messages};
use super::releases::Ancestry;
use super::{Diagnostics, PackageDraft};
use crate::model::history::CommitIndex;

/// What is known of the pending commits once their cancels are found.
pub(super) struct Pending<'a> {
    pub(super) messages: &'a Messages<'a>,
    pub(super) ancestry: &'a Ancestry<'a>,
    pub(super) cancels: &'a Cancels<'a>,
    pub(super) picks: &'a [Pick],
    pub(super) files: &'a ChangedFiles<'a>,
}

/// The commits that later ones have dealt with.
pub(super) struct TakenBack {
    /// Those that stay reverted.
    pub(super) reverted: BTreeSet<CommitIndex>,
    /// The same, and those whose errors a correction answers.
    pub(super) answered: BTreeSet<CommitIndex>,
}

impl Pending<'_> {
    /// Takes out of `changes` what is corrected, reverted or said twice.
    pub(super) fn take_back(
        &self,
        changes: &mut Changes,
        drafts: &mut [PackageDraft],
        diagnostics: &mut Diagnostics,
    ) -> TakenBack {
        let Self { messages, ancestry, cancels, picks, files } = *self;
        let references = References::new(ancestry, changes);
        let reverts =
            references.as_ref().map(|it| Reverts::find(changes, messages, it, diagnostics));
        let reverts = reverts.unwrap_or_default();
        merge_titles::list_once(changes, messages, &reverts);
        let mut answered = reverts.reverted();
        if let Some(references) = &references {
            let workspace = messages.workspace;
            let corrected =
                corrections::apply(workspace, changes, references, cancels, drafts, diagnostics);
            answered.extend(corrected);
            reverts.apply(changes, cancels, drafts);
        }
        picks::apply(picks, changes, files, cancels.windows);
        TakenBack { reverted: reverts.reverted(), answered }
    }
}
