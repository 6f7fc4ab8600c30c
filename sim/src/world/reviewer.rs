//! The person who merges proposals, and what that person has seen in them.

use std::sync::Arc;

use dispat_core::base::{ObjectId, TagName};

use super::{Upload, World};
use crate::git::Commit;
use crate::project::{Package, build_script};

impl World {
    /// What merging the open proposal would make of the branch, unless that conflicts or changes nothing.
    /// Every other merge is a squash.
    pub(super) fn merged_proposal(&self) -> Option<Commit> {
        let (tip, proposal) = (self.origin.tip(), self.origin.proposal()?);
        let merge = tip.merge(proposal, "forge", proposal.message.clone()).ok()?;
        let merged = if self.merges.is_multiple_of(2) { merge.merged.clone() } else { Vec::new() };
        (*merge.files != *tip.files).then_some(Commit { merged, ..merge })
    }

    pub(super) fn merge_proposal(&mut self) {
        let Some((merge, proposal)) = self.merged_proposal().zip(self.origin.proposal()) else {
            return;
        };
        let approved = approved_in(proposal, merge.id);
        self.reviewed.edit().extend(approved);
        self.origin.edit().advance(merge);
        self.merges += 1;
    }
}

/// The uploads that a reviewer agrees to by merging `proposal` as `merge`: the versions in its title,
/// with the source and the build script that its branch has. The records in it are not looked at.
fn approved_in(proposal: &Arc<Commit>, merge: ObjectId) -> Vec<Upload> {
    let title = proposal.message.lines().next().unwrap_or_default();
    let upload = |version: &str| {
        let package = Package::named(version.split_once('@')?.0)?;
        let content = proposal.files.get(&package.source_file()).cloned();
        let build_script = proposal.files.get(&build_script()).cloned();
        Some(Upload {
            version: TagName::new(version),
            package,
            source: merge,
            content,
            build_script,
        })
    };
    title.split([' ', ',']).filter_map(upload).collect()
}
