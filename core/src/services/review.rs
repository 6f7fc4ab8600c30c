//! Releases that are reviewed as a pull request: what git says of a proposal.
//!
//! A proposal is a commit with the versions, the changelogs and a [record](Proposed) for each package.
//! A version is released only if the plan and the files of the commit that merged its record are the ones
//! that the record names, and nothing has slipped in that its build could read. Nothing is asked of the forge
//! and no message is read, so no label or title can change that.

mod branch;
mod contents;
mod edits;
mod line_merge;
mod merges;
mod notes;
mod slips;
mod verdict;

use std::collections::BTreeMap;

pub(crate) use branch::OpenProposal;
pub(crate) use contents::{changes_digest, files_digests};
pub(crate) use edits::edited_notes;
pub(crate) use merges::{Merge, Standing};
pub(crate) use notes::Notes;
pub(crate) use verdict::Withdrawn;

use crate::base::{BranchName, ObjectId};
use crate::model::proposal::{MAX_RECORD_BYTES, Proposed};
use crate::model::workspace::{PackageId, Repository, Workspace};
use crate::planning::plan::Plan;
use crate::ports::Git;
use crate::runtime::context::Context;
use crate::runtime::refusal::{Refusal, ReviewError};

/// The records of some packages.
pub(crate) type Proposals = BTreeMap<PackageId, Proposed>;

/// Reads the proposals for one branch.
#[derive(Clone, Copy)]
pub(crate) struct Review<'a> {
    pub(crate) context: Context<'a, dyn Git>,
    pub(crate) workspace: &'a Workspace,
    /// The branch that they are merged into, and released from.
    pub(crate) base: &'a BranchName,
}

impl Review<'_> {
    /// The records that `commit` has for this branch, of versions that `plan` does not know as released.
    pub(crate) async fn pending(self, commit: ObjectId, plan: &Plan) -> Result<Proposals, Refusal> {
        let mut records = self.records(commit, plan.packages.iter().map(|it| it.id)).await?;
        for planned in &plan.packages {
            if records
                .get(&planned.id)
                .is_some_and(|it| Some(&it.version) <= planned.baseline.as_ref())
            {
                records.remove(&planned.id);
            }
        }
        Ok(records)
    }

    /// The records that `commit` has of `packages` for this branch.
    async fn records(
        self,
        commit: ObjectId,
        packages: impl Iterator<Item = PackageId> + Clone,
    ) -> Result<Proposals, Refusal> {
        let Self { context, workspace, base } = self;
        let paths: Vec<_> =
            packages.clone().map(|id| Proposed::path(&workspace[id].name)).collect();
        let read = context.shell.read_at(self.repository(), commit, &paths, MAX_RECORD_BYTES);
        let mut records = Proposals::new();
        for ((id, path), bytes) in packages.zip(&paths).zip(context.step(read).await?) {
            let Some(bytes) = bytes else { continue };
            let record = Proposed::parse(path, &bytes).map_err(ReviewError::from)?;
            if record.branch == *base {
                records.insert(id, record);
            }
        }
        Ok(records)
    }

    pub(crate) fn repository(&self) -> &Repository {
        self.workspace.entry()
    }
}
