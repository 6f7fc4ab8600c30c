//! The runs of a project with `review: true`.

use dispat_core::base::{BranchName, RepoPath};
use dispat_core::commands::release::{MergedProposals, Proposal, Release, Report};
use dispat_core::model::history::HistoryView;
use dispat_core::model::workspace::RepositoryId;
use dispat_core::planning::plan::{Plan, plan};
use dispat_core::ports::{Checkout, LocalLocks, ShellError, Snapshot, Upstream};
use dispat_core::runtime::refusal::Refusal;

use super::exit;
use super::workloads::ending;
use crate::call::{Exit, Output, Status};
use crate::git::BRANCH;
use crate::mark::Mark;
use crate::ports::Ports;

/// Plans without the lock, which only a release needs for that.
async fn look(
    release: &Release<'_>,
    ports: &Ports,
    view: &HistoryView,
) -> Result<Plan, ShellError> {
    let history = ports.work_tree().await?.history(RepositoryId::default(), view);
    Ok(plan(release.workspace, &history))
}

/// `dispat propose`.
pub(super) async fn propose(release: &Release<'_>, ports: &Ports) -> Exit {
    let repository = release.workspace.entry();
    let save = async |_: &Plan| ports.snapshot(repository, &RepoPath::default(), &[]).await;
    let restore = async |saved: Snapshot| ports.revert(repository, &saved).await;
    let ended = release.propose(async |view| look(release, ports, view).await, save, restore).await;
    ending(ended.map(|report| match report.proposal {
        Proposal::Superseded => {
            ports.emit(Output::Mark(Mark::ProposalSuperseded));
            "the branch has moved on"
        }
        Proposal::Nothing(_) => "nothing to propose",
        Proposal::Made { is_pushed: true, .. } => "proposed",
        Proposal::Made { .. } => "the proposal is unchanged",
    }))
}

/// `dispat release`, which checks out each merged proposal in its turn. It stops at the first failure.
pub(super) async fn release(
    release: &Release<'_>,
    ports: &Ports,
    start: &impl AsyncFn(Release<'_>) -> Report,
) -> Exit {
    let all = async {
        let (planner, now) =
            (async |view: &_| look(release, ports, view).await, HistoryView::default());
        let now = planner(&now).await?;
        let merged = MergedProposals::find(
            release.context,
            (release.workspace, release.selection),
            &now,
            planner,
        )
        .await?;
        let (head, mut last) = (ports.work_tree().await?.head.id, None);
        for proposal in merged.earlier.iter().filter(|it| !it.waiting.is_empty()) {
            ports.emit(Output::Mark(Mark::MergeCheckedOut));
            ports.check_out(proposal.commit).await?;
            let ended = last.insert(exit(&start(*release).await));
            if ended.status != Status::Success || ports.check_out(head).await.is_err() {
                return Ok(last.unwrap_or_default());
            }
        }
        match last {
            Some(last) if merged.at_head.is_none() => Ok(last),
            _ => Ok::<_, Refusal>(exit(&start(*release).await)),
        }
    };
    all.await.unwrap_or_else(|refusal| ending(Err(refusal)))
}

/// What follows once nothing fails any more: a pipeline, a merge of its proposal, and the next pipeline.
pub(super) async fn catch_up(
    run: &Release<'_>,
    ports: &Ports,
    start: &impl AsyncFn(Release<'_>) -> Report,
) -> Exit {
    let mut ended = Box::pin(release(run, ports, start)).await;
    if ended.status == Status::Success {
        ended = Box::pin(propose(run, ports)).await;
    }
    if ended.status != Status::Success {
        return ended;
    }
    let repository = run.workspace.entry();
    let merged = async {
        let _ = ports.take_lease(repository).await?;
        ports.merge_proposal().await?;
        ports.fetch(repository, &[BranchName::new(BRANCH).to_ref()]).await?;
        ports.return_lease(repository).await;
        let tip = ports.work_tree().await?.loose.last().map(|commit| commit.id);
        ports.check_out(tip.expect("the branch has just been fetched")).await
    };
    match merged.await {
        Ok(()) => Box::pin(release(run, ports, start)).await,
        Err(error) => ending(Err(error)),
    }
}
