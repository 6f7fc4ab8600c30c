//! The packages that a range of commits is about, which is what `--since` selects.

use super::folders::Folders;
use super::messages::Messages;
use super::scopes::{self, Scopes, Writer};
use super::set::PackageSet;
use crate::commit::Unit;
use crate::history::{ChangedPaths, CommitIndex, History};
use crate::workspace::{PackageId, Workspace};

/// Finds the packages that some commits address, in the same two stages as a [`Draft`](super::Draft).
///
/// Every valid unit counts, of any type, released or not. Nothing propagates and nothing is reported.
pub struct Addressed<'a> {
    workspace: &'a Workspace,
    history: &'a History,
    messages: Messages<'a>,
}

impl<'a> Addressed<'a> {
    /// Reads the messages of `commits`.
    pub fn new(workspace: &'a Workspace, history: &'a History, commits: &[CommitIndex]) -> Self {
        let needs_paths = |unit: &Unit| scopes::header_needs_paths(unit.scope.as_ref());
        let messages = Messages::parse(workspace, history, commits.iter().copied(), needs_paths);
        Self { workspace, history, messages }
    }

    /// The commits that leave their scope to the changed files, in ascending order.
    pub fn commits_needing_paths(&self) -> &[CommitIndex] {
        &self.messages.needing_paths
    }

    /// The packages, in ascending order.
    ///
    /// # Panics
    ///
    /// Unless `paths` has one item for each of [`Self::commits_needing_paths`], in that order.
    pub fn finish(self, paths: &[ChangedPaths]) -> Vec<PackageId> {
        let folders = Folders::new(self.workspace);
        let mut scopes = Scopes::new(self.workspace);
        let mut addressed = PackageSet::empty(self.workspace.packages.len());
        for (commit, message, paths) in self.messages.with_paths(paths) {
            let repository = self.history.repository_of(commit);
            let (derived, writer) =
                (folders.touched_by(repository, paths), Writer::of_header(repository));
            for (_, unit) in message.valid_units() {
                match &unit.scope {
                    Some(scope) => addressed |= &scopes.selector(writer, scope).in_header(&derived),
                    None => addressed |= &derived,
                }
            }
        }
        addressed.iter().collect()
    }
}
