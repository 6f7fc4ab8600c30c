//! The branch of a proposal that is open, and what people have added to it.

use std::collections::BTreeSet;

use super::{Proposals, Review};
use crate::base::{BranchName, ObjectId, RepoPath};
use crate::model::proposal::{Proposed, RECORDS};
use crate::model::workspace::PackageId;
use crate::planning::plan::Plan;
use crate::runtime::refusal::{Refusal, ReviewError};

/// A proposal that has not been merged.
pub(crate) struct OpenProposal {
    pub(crate) branch: BranchName,
    pub(crate) tip: ObjectId,
    /// The commit that dispat has generated.
    pub(crate) generated: ObjectId,
    pub(crate) proposals: Proposals,
    /// The changelogs that the commits on top of it have changed.
    pub(crate) edited: BTreeSet<RepoPath>,
}

impl Review<'_> {
    /// Reads the proposal at the `tip` of `branch`. There is none if `head`, whose unreleased records
    /// are `merged`, has taken it in. A branch with anything but edits of the notes is refused, since a
    /// new proposal would drop that.
    pub(crate) async fn open_proposal(
        self,
        (branch, tip): (&BranchName, ObjectId),
        (head, merged): (ObjectId, &Proposals),
        plan: &Plan,
    ) -> Result<Option<OpenProposal>, Refusal> {
        let (changelogs, records) = (self.changelogs().await, RepoPath::new(RECORDS));
        let (mut edited, mut other_file, mut open) = (BTreeSet::new(), None, None);
        for commit in self.first_parents(head, tip).await? {
            // A merge brings the branch up to date, and so does a new proposal.
            let [parent] = commit.parents[..] else { continue };
            let changed = self.changed_files(parent, commit.id).await?;
            if changed.iter().any(|file| records.relative(file.as_str()).is_some()) {
                let mut proposals = self.pending(commit.id, plan).await?;
                let has_record =
                    |id: PackageId| changed.contains(&Proposed::path(&self.workspace[id].name));
                proposals.retain(|id, record| has_record(*id) && merged.get(id) != Some(record));
                if proposals.is_empty() {
                    return Ok(None);
                }
                open = Some((commit.id, proposals));
                break;
            }
            for file in changed {
                if changelogs.contains(&file) {
                    edited.insert(file);
                } else {
                    other_file = Some((commit.id, file));
                }
            }
        }
        let branch = branch.clone();
        if let Some((commit, file)) = other_file {
            return Err(ReviewError::OtherFile { branch, commit, file }.into());
        }
        Ok(open.map(|(generated, proposals)| OpenProposal {
            branch,
            tip,
            generated,
            proposals,
            edited,
        }))
    }
}
