//! Which uncommitted files go into a snapshot.
//!
//! An untracked file may hold a credential that dispat knows nothing of. So a task gets only those
//! that dispat has written, those of `commit.include`, and those that the scripts of a run have made.
//! Of the last, hidden files stay here too, because that is where a login puts its token.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::base::RepoPath;
use crate::model::workspace::{RepositoryId, Workspace};
use crate::ports::{Change, Provenance, Secrecy, Withheld};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, RecordEvent};
use crate::runtime::owners::Owners;

pub(super) struct FileFilter<'a> {
    context: Context<'a, ()>,
    workspace: &'a Workspace,
    /// The untracked files that were there before the first script, and that no run has made.
    of_user: RefCell<BTreeMap<RepositoryId, BTreeSet<RepoPath>>>,
    /// The files that the log has named, from the root of the workspace.
    reported: RefCell<BTreeSet<RepoPath>>,
}

impl<'a> FileFilter<'a> {
    pub(super) fn new(context: Context<'a, ()>, workspace: &'a Workspace) -> Self {
        Self { context, workspace, of_user: RefCell::default(), reported: RefCell::default() }
    }

    /// Takes the `changes` that a repository has before the first script.
    pub(super) fn note_untracked(&self, id: RepositoryId, changes: Vec<Change>) {
        let of_user = changes.into_iter().filter(|it| !it.is_tracked && !it.is_dispats());
        self.of_user.borrow_mut().insert(id, of_user.map(|it| it.path).collect());
    }

    /// The untracked files among `changes` that go into a snapshot, and those of them that a script
    /// has just made. The log names the others.
    pub(super) fn untracked_to_send(
        &self,
        id: RepositoryId,
        changes: &[Change],
    ) -> (Vec<RepoPath>, Vec<(RepoPath, Provenance)>) {
        let repository = &self.workspace[id];
        let owners = Owners::new(self.workspace, id);
        let mut sent = Vec::new();
        let mut made = Vec::new();
        let mut unsent = Vec::new();
        for change in changes.iter().filter(|it| !it.is_tracked) {
            let file = &change.path;
            let is_users = self.of_user.borrow().get(&id).is_none_or(|it| it.contains(file));
            let is_hidden = owners.within(file).split('/').any(|name| name.starts_with('.'));
            if self.context.is_env_file(repository, file) {
                self.report_withheld(id, file, Secrecy::EnvFile);
            } else if change.is_included(repository) || change.is_written() {
                sent.push(file.clone());
            } else if is_users || is_hidden {
                unsent.extend(self.unreported(id, file));
            } else {
                sent.push(file.clone());
                if !change.is_dispats() {
                    made.push((file.clone(), Provenance::default()));
                }
            }
        }
        if !unsent.is_empty() {
            self.context.emit(Place::Run, Event::Record(RecordEvent::UntrackedNotSent(&unsent)));
        }
        (sent, made)
    }

    /// The files among `changes` that a task gets as `HEAD` has them, because of what has happened
    /// to them earlier. The log names the leftovers.
    pub(super) fn kept_back(&self, id: RepositoryId, changes: &[Change]) -> Vec<RepoPath> {
        let mut kept = Vec::new();
        let mut leftovers = Vec::new();
        for change in changes {
            if change.has_held_secret {
                kept.push(change.path.clone());
            } else if change.is_stale() && !change.is_included(&self.workspace[id]) {
                kept.push(change.path.clone());
                leftovers.extend(self.unreported(id, &change.path));
            }
        }
        if !leftovers.is_empty() {
            self.context.emit(Place::Run, Event::Record(RecordEvent::LeftoversNotSent(&leftovers)));
        }
        kept
    }

    pub(super) fn report_withheld(&self, id: RepositoryId, file: &RepoPath, reason: Secrecy) {
        if let Some(file) = self.unreported(id, file) {
            let withheld = Withheld { file, reason };
            self.context.emit(Place::Run, Event::Record(RecordEvent::NotSent(&withheld)));
        }
    }

    /// The path of `file` in the workspace, the first time that it is asked for.
    fn unreported(&self, id: RepositoryId, file: &RepoPath) -> Option<RepoPath> {
        let file = self.workspace[id].path.join(file.as_str());
        self.reported.borrow_mut().insert(file.clone()).then_some(file)
    }
}
