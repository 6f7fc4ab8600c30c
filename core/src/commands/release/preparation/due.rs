//! A version that an earlier run has published, and this run has to record.

use crate::base::{ObjectId, TagName};
use crate::model::history::HistoryView;
use crate::model::workspace::{Baseline, Workspace};
use crate::planning::plan::Planned;
use crate::protocols::ledger::Entry;

/// A version that is in the registry, and not tagged on the remote.
pub(crate) struct Due {
    pub(crate) entry: Entry,
    pub(crate) tag: TagName,
    /// The commit that its tag is on or goes on.
    pub(crate) commit: ObjectId,
    /// Whether this checkout has the tag, and so the changelog entry too.
    pub(crate) is_tagged_here: bool,
    /// Its release, as it was planned then.
    pub(crate) planned: Planned,
}

impl Due {
    /// Has `view` show what this release has included of other repositories, and its tag if `with_tag`.
    pub(crate) fn assume(&self, workspace: &Workspace, view: &mut HistoryView, with_tag: bool) {
        let consumer = self.planned.id;
        let tag = (workspace[consumer].repository, self.tag.clone(), self.commit);
        if with_tag && !view.tags.contains(&tag) {
            view.tags.push(tag);
        }
        view.baselines.extend(workspace.repositories().filter_map(|(repository, other)| {
            let revision = Some(*self.entry.includes.get(&other.name)?);
            Some(Baseline { consumer, tag: self.tag.clone(), repository, revision })
        }));
    }
}
