//! What git keeps of a release: changelog entries, the release commit, tags, and the push of them all.
//!
//! A release and the step commands make their records with this same code.

mod changelog;
mod commit;
mod error;
mod push;
mod tag;

pub(crate) use commit::{MAX_CHANGELOG_BYTES, ReleaseCommit, changelog_of, commit_message};
pub(crate) use error::RecordError;
pub(crate) use push::{PushMode, Pushed, Pusher, merge_message};
pub(crate) use tag::{MayReplace, UnpushedTags};

use crate::base::ObjectId;
use crate::model::workspace::{Repository, Workspace};
use crate::planning::plan::Planned;
use crate::ports::Git;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, RecordEvent};

/// Makes the local records of one version, for a release or for a step command.
pub(crate) struct Recorder<'a> {
    pub(crate) context: Context<'a, dyn Git>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) place: Place<'a>,
    pub(crate) planned: &'a Planned,
}

impl Recorder<'_> {
    pub(crate) async fn head(&self) -> Result<ObjectId, RecordError> {
        let head = self.context.step(self.context.shell.head(self.repository())).await?;
        head.commit.ok_or(RecordError::NoCommit)
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.workspace[self.workspace[self.planned.id].repository]
    }

    fn report(&self, event: RecordEvent<'_>) {
        self.context.emit(self.place, Event::Record(event));
    }
}
