//! Tells whether a package had a release between a commit and the later one that takes it back.
//!
//! If it had none, no version has the one without the other. A release that carried both must then not
//! bring the first back: not into the version that its prerelease graduates to, and not into the plan
//! of a consumer.

use std::cell::OnceCell;

use crate::model::history::CommitIndex;
use crate::model::workspace::PackageId;
use crate::planning::plan::PackageSet;
use crate::planning::plan::commits::Messages;

/// Where the releases of each package stand in the order that the commits landed.
pub(crate) struct ReleaseOrder<'a> {
    messages: &'a Messages<'a>,
    /// Ascending for each package. Few plans ask, and then of few packages.
    releases: Vec<OnceCell<Vec<usize>>>,
}

impl<'a> ReleaseOrder<'a> {
    pub(crate) fn new(messages: &'a Messages<'a>) -> Self {
        Self { messages, releases: vec![OnceCell::new(); messages.workspace.packages.len()] }
    }

    /// Those of `packages` that had no release from `earlier` up to just before `later`.
    pub(crate) fn without_release_between(
        &self,
        earlier: CommitIndex,
        later: CommitIndex,
        packages: &PackageSet,
    ) -> PackageSet {
        let has_none = |id: &PackageId| {
            let (order, releases) = (self.messages.commit_order(), self.releases_of(*id));
            let before = |commit| releases.partition_point(|it| *it < order.position(commit));
            before(later) <= before(earlier)
        };
        PackageSet::of(self.releases.len(), packages.iter().filter(has_none))
    }

    /// Those of `packages` whose tags lie in the repository of both commits. Only there is an order.
    pub(crate) fn comparable(
        &self,
        commits: [CommitIndex; 2],
        packages: &PackageSet,
    ) -> PackageSet {
        let Messages { workspace, history, .. } = self.messages;
        let has_both = |id: &PackageId| {
            commits.iter().all(|it| history.repository_of(*it) == workspace[*id].repository)
        };
        PackageSet::of(self.releases.len(), packages.iter().filter(has_both))
    }

    fn releases_of(&self, id: PackageId) -> &[usize] {
        let Messages { workspace, history, .. } = self.messages;
        self.releases[id.0].get_or_init(|| {
            let pattern = &workspace[id].tags;
            let own = history.tags.iter().filter(|tag| pattern.read(tag.name.as_str()).is_some());
            let mut positions: Vec<_> =
                own.map(|tag| self.messages.commit_order().position(tag.commit)).collect();
            positions.sort_unstable();
            positions
        })
    }
}
