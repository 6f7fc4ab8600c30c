//! Releases that were made from later commits than the one that is planned.
//!
//! A pipeline that is run again stands on an old commit. Its changes have been released since, so
//! releasing them would publish a lower version after a higher one.

use std::collections::{BTreeMap, BTreeSet};

use super::{Diagnostic, Plan, Planned, Reason, State};
use crate::base::{Channel, Code, ObjectId, TagName};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};

/// A release of a due package that is higher than any that its plan builds on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HigherRelease {
    /// The package.
    pub package: PackageId,
    /// The release's tag.
    pub tag: TagName,
    /// Its commit.
    pub commit: ObjectId,
}

impl Plan {
    /// Those of the `tags` of `repository` that make a package's release needless, if their commits
    /// were made on top of `HEAD`.
    ///
    /// A prerelease counts only for its own channel. Other channels have yet to get its changes.
    pub fn higher_releases(
        &self,
        workspace: &Workspace,
        repository: RepositoryId,
        tags: &BTreeMap<TagName, ObjectId>,
    ) -> Vec<HigherRelease> {
        let names: BTreeSet<_> = tags.keys().cloned().collect();
        let mut found = Vec::new();
        for planned in &self.packages {
            let package = &workspace[planned.id];
            if !planned.is_due() || package.repository != repository {
                continue;
            }
            for (version, tag) in package.tags.releases_in(&names) {
                let counts = version.pre.is_empty() || Channel::of(&version) == planned.channel;
                if counts && planned.baseline.as_ref().is_none_or(|baseline| version > *baseline) {
                    let commit = tags[tag];
                    found.push(HigherRelease { package: planned.id, tag: tag.clone(), commit });
                }
            }
        }
        found
    }

    /// Takes the packages of `later` out of the release, and withholds those that would take up the
    /// versions which they no longer get.
    pub fn give_way_to<'a>(
        &mut self,
        workspace: &Workspace,
        later: impl Iterator<Item = &'a HigherRelease>,
    ) {
        let later: BTreeMap<_, _> = later.map(|it| (it.package, &it.tag)).collect();
        let mut left_out = BTreeSet::new();
        for planned in &mut self.packages {
            let providers = planned.updates.iter().map(|update| update.provider);
            let awaited = providers.filter(|provider| left_out.contains(provider));
            let waiting_for: Vec<_> = awaited.map(|id| workspace[id].name.clone()).collect();
            if let Some(tag) = later.get(&planned.id) {
                self.diagnostics.push(Diagnostic {
                    code: Code::W346,
                    message: format!(
                        "the release {tag} stands on a later commit and holds these changes, so {} is not due",
                        planned.next
                    ),
                    package: Some(workspace[planned.id].name.clone()),
                    commit: None,
                });
                let unchanged = planned.as_it_stands();
                *planned =
                    Planned { state: State::Unchanged, reason: Reason::Unchanged, ..unchanged };
                left_out.insert(planned.id);
            } else if planned.is_releasing() && !waiting_for.is_empty() {
                planned.state = State::Withheld { waiting_for };
                left_out.insert(planned.id);
            }
        }
    }

    /// Whether a package is not due only because a later commit has been released.
    pub(crate) fn has_given_way(&self) -> bool {
        self.diagnostics.iter().any(|found| found.code == Code::W346)
    }
}
