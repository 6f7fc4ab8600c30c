//! `dispat propose`: the files of a release, as a pull request.
//!
//! It runs the version tasks as a rehearsal does, makes a `draft` of what they have written, and puts the
//! files back. `submission` then pushes that and keeps the request in step. It takes no lock on the remote:
//! the branch changes by compare-and-swap, and a release checks for itself what has been merged.

mod description;
mod draft;
mod submission;

use super::preparation::{Intent, base_branch, tips_of};
use super::rehearsal::stripped;
use super::{RefusalAt, Release};
use crate::base::{BranchName, ObjectId, TagName};
use crate::model::history::HistoryView;
use crate::model::proposal::branch_for;
use crate::model::workspace::{FlowKey, Workspace};
use crate::planning::plan::Plan;
use crate::ports::{Head, ShellError};
use crate::protocols::lock::{self, Locks};
use crate::runtime::event::{Event, Place, ReviewEvent};
use crate::runtime::refusal::{Refusal, ReviewError};
use crate::services::forge::{PullRequest, RequestChange};
use crate::services::review::{Standing, Withdrawn};
use submission::Submission;

/// The variable that tells scripts, and the commands that they call, of a proposal.
pub const PROPOSAL_VARIABLE: &str = "DISPAT_PROPOSAL";

/// The keys of `flow` that a proposal keeps. It asks the registry only about the ledger's entries.
const KEPT: [FlowKey; 5] = [
    FlowKey::BeforeAll,
    FlowKey::BeforeVersion,
    FlowKey::Version,
    FlowKey::PostVersion,
    FlowKey::VerifyPublish,
];

/// How `dispat propose` ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProposalReport {
    /// The branch that is to be merged into.
    pub base: BranchName,
    /// The branch of the proposal.
    pub branch: BranchName,
    /// What became of the proposal.
    pub proposal: Proposal,
    /// How many selected packages the plan refuses. They are not proposed.
    pub refused: usize,
}

/// What has become of a proposal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Proposal {
    /// The base has moved on, and the proposal is left to the run of its newest commit.
    Superseded,
    /// Nothing is left to propose. This request was open, and has been closed.
    Nothing(Option<PullRequest>),
    /// Its branch is up to date.
    Made {
        /// The tags that merging it leads to.
        tags: Vec<TagName>,
        /// The tip of its branch.
        commit: ObjectId,
        /// Whether this run has moved that branch.
        is_pushed: bool,
        /// Its request, unless no forge is known.
        request: Option<(PullRequest, RequestChange)>,
    },
}

impl<'a> Release<'a> {
    /// Opens, updates or closes the proposal for the branch that is checked out. `before` is called while
    /// no file has changed yet, and `after` with what it has given, to put the files back.
    pub async fn propose<T>(
        self,
        plan: impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
        before: impl AsyncFnOnce(&Plan) -> Result<T, ShellError>,
        after: impl AsyncFnOnce(T) -> Result<(), ShellError>,
    ) -> Result<ProposalReport, Refusal> {
        let (context, workspace) = (self.context, &for_proposing(self.workspace));
        let ignore = |_: Option<&_>, _: lock::Event<'_>| {};
        let locks = &Locks::new(context.shell, &ignore);
        let release = Release { workspace, workers: None, ..self };
        let proposing = Box::pin(release.lease_and_propose(locks, &plan, before, after));
        let result = context.catch_panic(proposing).await.unwrap_or_else(|panic| Err(panic.into()));
        locks.return_leases().await;
        result.map_err(|refused| release.report(refused))
    }

    async fn lease_and_propose<T>(
        self,
        locks: &Locks<'a>,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
        before: impl AsyncFnOnce(&Plan) -> Result<T, ShellError>,
        after: impl AsyncFnOnce(T) -> Result<(), ShellError>,
    ) -> Result<ProposalReport, RefusalAt> {
        let Self { context, workspace, selection, .. } = self;
        if !workspace.is_reviewed() {
            return Err(ReviewError::NotReviewed.into());
        }
        let mut heads = [self.checked_out(workspace.entry()).await?];
        // A release in this very checkout would publish what the proposal writes.
        locks.lease(workspace.entry()).await?;
        let remotes = self.timed_remotes();
        let (remote, base) = (remotes[0], &base_branch(context, workspace, &heads[0]).await?);
        let selected = (!selection.is_everything()).then(|| selection.to_string());
        let branch = &branch_for(base, selected.as_deref());
        let report = |proposal, refused| ProposalReport {
            base: base.clone(),
            branch: branch.clone(),
            proposal,
            refused,
        };

        let not_pushed = || ReviewError::NotPushed(remote.name.clone(), base.clone());
        let head = heads[0].commit.ok_or_else(not_pushed)?;
        let [tip] = tips_of(&remote, [base]).await?;
        match self.review(base).standing(&remote, head, tip).await? {
            Standing::Tip => {}
            Standing::Behind => return Ok(report(Proposal::Superseded, 0)),
            Standing::Elsewhere => return Err(not_pushed().into()),
        }
        let submission = Submission::new(&self, remote, (base, head), branch)?;
        // The release of the last merge may have pushed its tags since this checkout was made.
        Box::pin(self.catch_up(&remotes, &mut heads)).await?;

        let awaiting = self.awaiting_release(base, &heads[0], plan).await?;
        let as_if_released = async |view: &HistoryView| {
            let mut view = view.clone();
            for tag in &awaiting {
                if view.head.is_none() && view.tags.iter().all(|(_, other, _)| other != tag) {
                    view.tags.push((workspace.entry_id(), tag.clone(), head));
                }
            }
            plan(&view).await
        };
        let prepared = self.foresee(Intent::Propose, &as_if_released).await?;
        let refused = prepared.plan.refused().count();
        let draft = Box::pin(self.draft(locks, prepared, (base, head), before, after)).await?;
        Ok(report(Box::pin(submission.submit(&draft)).await?, refused))
    }

    /// The tags of the versions that `head` has merged and a release has yet to publish. The proposal
    /// builds on them.
    ///
    /// Those of earlier commits are proposed again. Their release has failed, or has not run, and the
    /// commits since may be what mends it.
    async fn awaiting_release(
        self,
        base: &BranchName,
        head: &Head,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Vec<TagName>, Refusal> {
        let Self { context, workspace, .. } = self;
        let view = &HistoryView::default();
        let mut proposed = context.unless_interrupted(plan(view)).await??;
        let mut tags = Vec::new();
        if let Some(merge) = self.merged_at(head, (&mut proposed, view), plan).await?.merge {
            for id in self.review(base).judge(&merge, &proposed, Withdrawn::new()).await?.approved {
                let (package, version) = (&workspace[id], &merge.proposals[&id].version);
                context.emit(
                    Place::Package(&package.name),
                    Event::Review(ReviewEvent::AwaitsRelease(version)),
                );
                tags.push(package.tags.render(version));
            }
        }
        Ok(tags)
    }
}

/// `workspace` with only what writes versions. Dependencies are installed only for a script that may need them.
fn for_proposing(workspace: &Workspace) -> Workspace {
    let mut workspace = stripped(workspace, &KEPT, PROPOSAL_VARIABLE);
    for package in &mut workspace.packages {
        let mut scripts = KEPT.iter().filter(|key| **key != FlowKey::VerifyPublish);
        if scripts.all(|key| package.flow.commands(*key).is_empty())
            && let Some(preset) = &mut package.preset
        {
            preset.setup.clear();
        }
    }
    workspace
}
