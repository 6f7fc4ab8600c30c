//! The versions that one release commit is for.

use crate::commands::release::preparation::Due;
use crate::commands::release::progress::Progress;
use crate::model::checkpoint::inclusion;
use crate::model::workspace::{RepositoryId, Workspace};
use crate::planning::plan::Planned;
use crate::services::records::commit_message;

/// The versions of one repository that are recorded together.
pub(super) struct Batch<'a> {
    /// Those that this run has published.
    pub(super) published: Vec<&'a Planned>,
    /// Those that earlier runs have published.
    pub(super) settled: &'a [Due],
}

impl<'a> Batch<'a> {
    pub(super) fn of(published: Vec<&'a Planned>) -> Self {
        Self { published, settled: &[] }
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = (&Planned, Option<&Due>)> {
        let settled = self.settled.iter().map(|due| (&due.planned, Some(due)));
        settled.chain(self.published.iter().map(|planned| (*planned, None)))
    }

    /// The message that names these versions in repository `id`.
    pub(super) fn commit_message(
        &self,
        workspace: &Workspace,
        id: RepositoryId,
        progress: &Progress<'_>,
    ) -> String {
        // A package whose script has exported a commit is tagged there, so this is not its release.
        let mut named = self.published.clone();
        named.retain(|planned| progress.exported_commit(planned.id).is_none());
        if named.is_empty() {
            named.clone_from(&self.published);
        }
        let published = named.iter().map(|planned| {
            let package = &workspace[planned.id];
            (package.tags.render(&planned.next), package.name.clone())
        });
        let settled = self.settled.iter().map(|due| (due.tag.clone(), due.entry.package.clone()));
        let message =
            commit_message(&workspace[id].commit.message_format, settled.chain(published));

        let mut inclusions = Vec::new();
        for Due { entry, tag, .. } in self.settled {
            for (other, revision) in &entry.includes {
                inclusions.push(format!("{}{revision}", inclusion(&entry.package, tag, other)));
            }
        }
        if inclusions.is_empty() {
            message
        } else {
            format!("{message}\n\n{}", inclusions.join("\n"))
        }
    }
}
