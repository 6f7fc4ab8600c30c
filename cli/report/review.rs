//! Proposals, and what a release makes of them, as lines of the log.

use dispat_core::base::{Code, quote};
use dispat_core::commands::release::{MergedProposal, Proposal, ProposalReport};
use dispat_core::runtime::event::ReviewEvent;
use dispat_core::runtime::refusal::ReviewError;
use dispat_core::services::forge::RequestChange;
use tracing::{info, info_span, warn};

use crate::log;

const PROPOSE_AGAIN: &str = "run `dispat propose`, and merge the new proposal";

pub(super) fn event(event: ReviewEvent<'_>) {
    let code = Code::W356.as_str();
    match event {
        ReviewEvent::NotProposed(packages) => {
            info!(
                packages = log::list(packages),
                "these packages wait for a proposal to be merged"
            );
        }
        ReviewEvent::Outdated(version, why) => {
            warn!(code, %version, reason = %why, remedy = PROPOSE_AGAIN, "the proposed version is not released");
        }
        ReviewEvent::NotMerged(branch) => {
            let remedy = "merge the pull request, and release from that branch";
            warn!(code, %branch, remedy, "the proposal that is checked out has not been merged");
        }
        ReviewEvent::AwaitsRelease(version) => {
            info!(%version, "this version is merged, and waits for `dispat release`");
        }
        ReviewEvent::EditsDropped(file, commit) => {
            warn!(code = Code::W357.as_str(), %file, %commit, "an edit of the notes is not carried over, and stays in this commit");
        }
    }
}

/// What a release would make of `proposal`.
pub(crate) fn merged(MergedProposal { waiting, outdated, .. }: &MergedProposal) {
    let waiting = waiting.iter().map(|(name, version)| (name, ReviewEvent::AwaitsRelease(version)));
    let outdated =
        outdated.iter().map(|(name, version, why)| (name, ReviewEvent::Outdated(version, why)));
    for (package, found) in waiting.chain(outdated) {
        info_span!("package", %package).in_scope(|| event(found));
    }
}

/// The last line of `dispat propose`.
pub(crate) fn proposal(ProposalReport { base, branch, proposal, .. }: &ProposalReport) {
    match proposal {
        Proposal::Superseded => {
            info!(%base, "nothing proposed: the branch has newer commits, so propose from its tip");
        }
        Proposal::Nothing(None) => info!(%base, brief = "nothing to propose", "nothing to propose"),
        Proposal::Nothing(Some(request)) => {
            info!(%base, %branch, number = request.number, url = request.url, brief = format!("proposal closed: {}", request.url), "proposal closed");
        }
        Proposal::Made { tags, commit, is_pushed, request } => {
            let tags = log::list(tags);
            let Some((request, change)) = request else {
                let remedy = "open a pull request for the branch, or set forge.kind, owner and repo to have dispat do that";
                return info!(%base, %branch, %commit, tags, pushed = is_pushed, remedy, brief = format!("proposal is on its branch, {branch}"), "proposal is on its branch");
            };
            let what = match change {
                RequestChange::Opened => "opened",
                RequestChange::Unchanged if !is_pushed => "unchanged",
                RequestChange::Updated | RequestChange::Unchanged => "updated",
            };
            let brief = format!("proposal {what}: {}", request.url);
            info!(%base, %branch, %commit, tags, number = request.number, url = request.url, brief, "proposal {what}");
        }
    }
}

pub(super) fn code(error: &ReviewError) -> Code {
    match error {
        ReviewError::OtherFile { .. } | ReviewError::EditConflict { .. } => Code::E357,
        ReviewError::Uncommitted(_) => Code::E341,
        _ => Code::E356,
    }
}

pub(super) fn hint(error: &ReviewError) -> String {
    let advice = match error {
        ReviewError::NotReviewed => "put `review: true` in the root configuration",
        ReviewError::NoBranch => "check out the branch to release (git switch <branch>)",
        ReviewError::NotPushed(..) => {
            "push or merge your commits first; a proposal is for what the branch has"
        }
        ReviewError::Record(_) => "commit that change to the branch, and run dispat again",
        ReviewError::Uncommitted(_) => {
            "commit them, or undo them with `git restore` and delete those that are new"
        }
        ReviewError::NotWritten(_) => "the errors above say why; the proposal is left as it was",
        ReviewError::NoForge(_) => "give dispat a token that may open pull requests",
        ReviewError::Request(_) => {
            "check that the token may write pull requests, and propose again; on GitHub, the repository's settings must also let Actions create them"
        }
        ReviewError::OtherFile { branch, .. } => {
            let branch = quote(branch.as_str());
            return format!(
                "make that change in a pull request of its own, then take the commit off {branch} or delete that branch"
            );
        }
        ReviewError::EditConflict { .. } => {
            "take that edit back and propose again, or delete the branch to start from the generated notes"
        }
        ReviewError::NotWrittenTo(..) => {
            "the credentials have to create, force-push and delete the branches below dispat/proposal/"
        }
    };
    advice.into()
}
