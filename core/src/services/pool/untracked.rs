//! Which untracked files a task needs.
//!
//! Such a file may hold a credential that dispat knows nothing of. So a task gets only those that
//! dispat has written, those of `commit.include`, and those that the scripts of a run have made.
//! Of the last, hidden files stay here too, because that is where a login puts its token.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::Coordinator;
use crate::base::name::RepoPath;
use crate::model::workspace::RepositoryId;
use crate::ports::{Change, Provenance, Secrecy, ShellError, Withheld};
use crate::runtime::event::{Event, Place, RecordEvent};
use crate::runtime::owners::Owners;

#[derive(Default)]
pub(super) struct Untracked {
    /// The untracked files that were there before the first script, and that no run has made.
    of_user: RefCell<BTreeMap<RepositoryId, BTreeSet<RepoPath>>>,
    /// The files that the log has named, from the root of the workspace.
    named: RefCell<BTreeSet<RepoPath>>,
}

impl Coordinator<'_> {
    /// Notes the untracked files that are there now. No script may have run.
    pub(super) async fn note_untracked(&self) -> Result<(), ShellError> {
        for (id, repository) in self.workspace.repositories() {
            let changes = self.context.step(self.context.shell.changes(repository)).await?;
            let of_user = changes.into_iter().filter(|it| !it.is_tracked && !it.is_dispats());
            self.untracked.of_user.borrow_mut().insert(id, of_user.map(|it| it.path).collect());
        }
        Ok(())
    }

    /// The untracked files among `changes` that go into a state. The log names the others.
    pub(super) async fn untracked_to_send(
        &self,
        id: RepositoryId,
        changes: &[Change],
    ) -> Result<Vec<RepoPath>, ShellError> {
        let (repository, owners) = (&self.workspace[id], Owners::new(self.workspace, id));
        let (mut sent, mut kept, mut made) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes.iter().filter(|it| !it.is_tracked) {
            let file = &change.path;
            let is_users =
                self.untracked.of_user.borrow().get(&id).is_none_or(|it| it.contains(file));
            let is_hidden = owners.within(file).split('/').any(|name| name.starts_with('.'));
            if self.context.is_env_file(repository, file) {
                self.report_withheld(id, file, Secrecy::EnvFile);
            } else if change.is_included(repository) || change.is_written() {
                sent.push(file.clone());
            } else if is_users || is_hidden {
                kept.extend(self.not_yet_named(id, file));
            } else {
                sent.push(file.clone());
                if !change.is_dispats() {
                    made.push((file.clone(), Provenance::default()));
                }
            }
        }
        if !kept.is_empty() {
            self.context.emit(Place::Run, Event::Record(RecordEvent::UntrackedNotSent(&kept)));
        }
        // The next run in this checkout finds them there before its scripts have made them again.
        self.context.shell.remember(repository, &made).await?;
        Ok(sent)
    }

    /// The files among `changes` that a task gets as `HEAD` has them, because of what has happened
    /// to them earlier. The log names the leftovers.
    pub(super) fn kept_back(&self, id: RepositoryId, changes: &[Change]) -> Vec<RepoPath> {
        let (mut kept, mut named) = (Vec::new(), Vec::new());
        for change in changes {
            if change.has_held_secret {
                kept.push(change.path.clone());
            } else if change.is_stale() && !change.is_included(&self.workspace[id]) {
                kept.push(change.path.clone());
                named.extend(self.not_yet_named(id, &change.path));
            }
        }
        if !named.is_empty() {
            self.context.emit(Place::Run, Event::Record(RecordEvent::LeftoversNotSent(&named)));
        }
        kept
    }

    pub(super) fn report_withheld(&self, id: RepositoryId, file: &RepoPath, reason: Secrecy) {
        if let Some(file) = self.not_yet_named(id, file) {
            let withheld = Withheld { file, reason };
            self.context.emit(Place::Run, Event::Record(RecordEvent::NotSent(&withheld)));
        }
    }

    fn not_yet_named(&self, id: RepositoryId, file: &RepoPath) -> Option<RepoPath> {
        let file = self.workspace[id].path.join(file.as_str());
        self.untracked.named.borrow_mut().insert(file.clone()).then_some(file)
    }
}
