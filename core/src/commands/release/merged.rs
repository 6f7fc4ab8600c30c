//! Which merged proposals a checkout has yet to release.
//!
//! A release takes only the proposal that the commit which is checked out has merged, so each of the others
//! has to be checked out in its turn. This is only the survey for that: it takes no lock, and each release
//! judges its proposal again.

use super::preparation::base_branch;
use crate::base::{BranchName, ObjectId, PackageName, Version};
use crate::model::history::HistoryView;
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::Plan;
use crate::planning::selection::Selection;
use crate::ports::ShellError;
use crate::runtime::context::Context;
use crate::runtime::event::Outdated;
use crate::runtime::refusal::Refusal;
use crate::services::review::Review;

/// The merged proposals of a checkout that have versions without a tag.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MergedProposals {
    /// The branch that they were merged into.
    pub branch: BranchName,
    /// Those of the commits below `HEAD`, the oldest first.
    pub earlier: Vec<MergedProposal>,
    /// That of `HEAD` itself.
    pub at_head: Option<MergedProposal>,
}

/// The selected versions of one merged proposal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MergedProposal {
    /// The commit that they are released from.
    pub commit: ObjectId,
    /// Those that a release would publish.
    pub waiting: Vec<(PackageName, Version)>,
    /// Those that it would leave out.
    pub outdated: Vec<(PackageName, Version, Outdated)>,
}

impl MergedProposals {
    /// Looks at the checkout, whose plan is `now`.
    pub async fn find(
        context: Context<'_>,
        (workspace, selection): (&Workspace, &Selection),
        now: &Plan,
        planner: impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Self, Refusal> {
        let head = context.step(context.shell.head(workspace.entry())).await?;
        let Some(tip) = head.commit else { return Ok(Self::default()) };
        let base = &base_branch(context, workspace, &head).await?;
        let review = Review { context: context.for_git(), workspace, base };
        let mut found = Self { branch: base.clone(), ..Self::default() };
        for merge in review.merges(tip, review.pending(tip, now).await?).await? {
            let head = Some((workspace.entry_id(), merge.commit)).filter(|_| merge.commit != tip);
            let view = &HistoryView { head, ..HistoryView::default() };
            let then = if head.is_some() { planner(view).await? } else { now.clone() };
            let then = review.plan_as_proposed(&merge, (then, view), &planner).await?;
            let mut verdict =
                review.judge(&merge, &then, review.withdrawn(&merge, (tip, now)).await?).await?;
            // The providers that an earlier merge has are released before this one.
            let waiting = found.earlier.iter().flat_map(|earlier| &earlier.waiting);
            let waiting: Vec<_> = waiting.map(|(name, _)| name).collect();
            verdict.approve_after(workspace, &waiting);

            let named =
                |id: &PackageId| (workspace[*id].name.clone(), merge.proposals[id].version.clone());
            let outdated = verdict.outdated.into_iter().filter(|(id, _)| selection.contains(*id));
            let outdated = outdated.map(|(id, why)| (named(&id), why));
            let proposal = MergedProposal {
                commit: merge.commit,
                waiting: verdict
                    .approved
                    .iter()
                    .filter(|id| selection.contains(**id))
                    .map(named)
                    .collect(),
                outdated: outdated.map(|((name, version), why)| (name, version, why)).collect(),
            };
            if head.is_some() {
                found.earlier.push(proposal);
            } else {
                found.at_head = Some(proposal);
            }
        }
        Ok(found)
    }
}
