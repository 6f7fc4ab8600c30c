//! The packages that a range of commits is about, which is what `--since` selects.

use super::PackageSet;
use super::commits::paths::ChangedFiles;
use super::commits::{Messages, Strictness, paths};
use crate::model::history::{ChangedPaths, CommitIndex, History};
use crate::model::workspace::{PackageId, Workspace};

/// Finds the packages that some commits address, in the same two stages as a [`Draft`](super::Draft).
///
/// Every valid unit counts, of any type, released or not. Nothing propagates and nothing is reported.
pub struct Addressed<'a> {
    messages: Messages<'a>,
    needing_paths: Vec<CommitIndex>,
}

impl<'a> Addressed<'a> {
    /// Reads the messages of `commits`.
    pub fn new(workspace: &'a Workspace, history: &'a History, commits: &[CommitIndex]) -> Self {
        let messages =
            Messages::parse(workspace, history, commits.iter().copied(), Strictness::Plan);
        Self { needing_paths: paths::needed_for_headers(&messages), messages }
    }

    /// The commits that leave their scope to the changed files, in ascending order.
    pub fn commits_needing_paths(&self) -> &[CommitIndex] {
        &self.needing_paths
    }

    /// The packages, in ascending order.
    ///
    /// # Panics
    ///
    /// Unless `paths` has one item for each of [`Self::commits_needing_paths`], in that order.
    pub fn finish(self, paths: &[ChangedPaths]) -> Vec<PackageId> {
        let messages = &self.messages;
        let files = ChangedFiles::new(messages, &self.needing_paths, paths);
        let mut addressed = PackageSet::empty(messages.workspace.packages.len());
        for (commit, message) in &messages.parsed {
            let repository = messages.history.repository_of(*commit);
            let touched = files.touched_by(*commit);
            for (_, unit) in message.valid_units() {
                match messages.scopes.of_header(repository, unit) {
                    Some(selector) => addressed |= &selector.in_header(unit, &touched),
                    None => addressed |= &touched,
                }
            }
        }
        addressed.iter().collect()
    }
}
