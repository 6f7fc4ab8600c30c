//! Bringing the proposal's branch and its request in line with a draft.
//!
//! Each try reads the base and the branch at one moment, and writes only if the base is still the commit
//! that was planned and the branch has not moved. So an old run never undoes a new one, and a person's
//! push is never overwritten unseen.

use super::draft::Draft;
use super::{Proposal, description};
use crate::base::{BranchName, ObjectId};
use crate::commands::release::Release;
use crate::commands::release::preparation::tips_of;
use crate::model::outcome::ForgeUnconfigured;
use crate::model::proposal::TITLE;
use crate::ports::{BranchMove, NewCommit, Rejection, WriteOutcome};
use crate::protocols::remote::Remote;
use crate::runtime::refusal::{Refusal, ReviewError};
use crate::services::forge::{PullRequests, RequestDraft, Target};
use crate::services::review::{Notes, Review};

/// How often the branch is written. One more look then shows whether the last write has landed.
const WRITES: usize = 3;

pub(super) struct Submission<'a> {
    release: Release<'a>,
    review: Review<'a>,
    remote: Remote<'a>,
    head: ObjectId,
    branch: &'a BranchName,
    /// Without a forge the branch is pushed, and a person opens the request.
    forge: Option<Target>,
}

impl<'a> Submission<'a> {
    /// Refuses a forge that is known and has no token.
    pub(super) fn new(
        &release: &Release<'a>,
        remote: Remote<'a>,
        (base, head): (&'a BranchName, ObjectId),
        branch: &'a BranchName,
    ) -> Result<Self, ReviewError> {
        let Release { context, workspace, .. } = release;
        let forge =
            match Target::of_repository(workspace, workspace.entry_id(), context.environment) {
                Ok(target) => Some(target),
                Err(ForgeUnconfigured::Repository) => None,
                Err(why) => return Err(ReviewError::NoForge(why)),
            };
        Ok(Self { release, review: release.review(base), remote, head, branch, forge })
    }

    /// Puts `draft` up for review. If it has no commit, it closes the proposal.
    pub(super) async fn submit(&self, draft: &Draft) -> Result<Proposal, Refusal> {
        let (context, mut failure) = (self.release.context, String::new());
        for write in 0..=WRITES {
            let [base, tip] = tips_of(&self.remote, [self.review.base, self.branch]).await?;
            if base != Some(self.head) {
                return Ok(Proposal::Superseded);
            }
            let new = self.commit_for(draft, tip).await?;
            if context.is_interrupted() {
                return Err(Refusal::Interrupted);
            }
            if new == tip {
                return self.keep_request(draft, new, write > 0).await;
            }
            if write == WRITES {
                break;
            }
            let update = BranchMove { branch: self.branch.clone(), expected: tip, new };
            let push =
                async { Ok(context.shell.replace_branch(self.review.repository(), &update).await) };
            failure = match context.step(push).await? {
                WriteOutcome::Landed => return self.keep_request(draft, new, true).await,
                WriteOutcome::Rejected(Rejection::Stale) => {
                    "somebody else keeps changing it".into()
                }
                WriteOutcome::Unknown(error) => error.to_string(),
                WriteOutcome::Rejected(Rejection::Policy(words)) => {
                    failure = words;
                    break;
                }
            };
        }
        Err(ReviewError::NotWrittenTo(self.branch.clone(), failure).into())
    }

    /// The commit that the branch is to be on: `draft` with the edits of earlier proposals, or `tip` if
    /// that has the same files on the same base.
    async fn commit_for(
        &self,
        draft: &Draft,
        tip: Option<ObjectId>,
    ) -> Result<Option<ObjectId>, Refusal> {
        let Self { review, head, branch, .. } = *self;
        let (context, merged) = (review.context, (head, &draft.unreleased));
        let mut open = None;
        if let Some(tip) = tip {
            let fetched =
                context.step(context.shell.fetch(review.repository(), &[branch.to_ref()])).await;
            fetched.map_err(|error| Refusal::NotFetched(self.remote.name.clone(), error))?;
            open = review.open_proposal((branch, tip), merged, &draft.plan).await?;
        }
        review.report_dropped_edits(&draft.plan, open.as_ref(), (head, &draft.taken_back)).await?;
        let Some(mut commit) = draft.commit else { return Ok(None) };
        let notes = Notes::of_plan(review, &draft.plan).await;
        let files = notes.with_edits(commit, open.as_ref(), merged).await?;
        if !files.is_empty() {
            // In a commit of their own, they can be told from what was generated the next time too.
            let message =
                description::commit_message(&format!("{TITLE}keep the edits of the notes"));
            let edits = NewCommit { parent: commit, like: commit, files, message };
            commit = context.step(context.shell.commit_aside(review.repository(), &edits)).await?;
        }
        // The records name the base, so the same files mean the same base.
        match tip {
            Some(tip) if review.changed_files(tip, commit).await?.is_empty() => Ok(Some(tip)),
            _ => Ok(Some(commit)),
        }
    }

    /// Has the request say what the branch has, or closes it if the branch is gone.
    async fn keep_request(
        &self,
        draft: &Draft,
        commit: Option<ObjectId>,
        is_pushed: bool,
    ) -> Result<Proposal, Refusal> {
        let (Release { context, workspace, .. }, base) = (self.release, self.review.base);
        let requests =
            self.forge.as_ref().map(|target| PullRequests { context: context.for_http(), target });
        let Some(commit) = commit else {
            let Some(requests) = requests else { return Ok(Proposal::Nothing(None)) };
            let closed = requests.close(self.branch, base).await.map_err(ReviewError::Request)?;
            return Ok(Proposal::Nothing(closed));
        };
        let mut request = None;
        if let Some(requests) = requests {
            let entries = Notes::of_plan(self.review, &draft.plan).await.entries_at(commit).await?;
            let body = description::body(workspace, (&draft.plan, &draft.taken_back), &entries);
            let wanted = RequestDraft {
                head: self.branch.clone(),
                base: base.clone(),
                title: description::title(workspace, &draft.plan),
                body,
            };
            request = Some(requests.ensure(&wanted).await.map_err(ReviewError::Request)?);
        }
        Ok(Proposal::Made {
            tags: description::tags(workspace, &draft.plan),
            commit,
            is_pushed,
            request,
        })
    }
}
