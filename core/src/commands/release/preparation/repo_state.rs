//! What a run finds in one repository once it holds the lock.

use super::remote_state::RemoteState;
use super::settlement::Settlement;
use super::tags::{Tags, local_tags};
use crate::base::ObjectId;
use crate::commands::release::Release;
use crate::commands::release::policy::RecordPolicy;
use crate::model::checkpoint::is_release_message;
use crate::model::history::HistoryView;
use crate::model::workspace::{CommitMode, Repository, RepositoryId};
use crate::planning::plan::Plan;
use crate::ports::{Head, ShellError};
use crate::protocols::ledger::{self, Ledger};
use crate::protocols::remote::Remote;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, LedgerEvent, Place};
use crate::runtime::refusal::Refusal;

pub(crate) struct RepoState<'a> {
    pub(crate) id: RepositoryId,
    pub(crate) remote: Remote<'a>,
    /// What the plan is made from.
    pub(crate) head: Head,
    /// The commit that its publications are from. Where only tags are pushed, that is the one below any
    /// release commits, which never reach the remote's branch.
    pub(crate) source: Option<ObjectId>,
    /// The remote, if it was compared with the checkout.
    pub(crate) state: Option<RemoteState>,
    pub(crate) ledger: Option<Ledger<'a>>,
    pub(crate) settlement: Settlement,
    /// Its local tags before the plan was made, if nothing else may change them during the run.
    pub(crate) tags_at_start: Option<Tags>,
}

/// Whether `repository` is to push its commits, and has no branch for them.
pub(crate) fn lacks_branch(Repository { commit, .. }: &Repository, head: &Head) -> bool {
    commit.mode == CommitMode::CommitAndPush && commit.target(head.branch.as_ref()).is_none()
}

impl RepoState<'_> {
    /// Whether earlier runs have left records for this one to make.
    pub(crate) fn has_records_due(&self) -> bool {
        !self.settlement.due.is_empty()
    }

    /// Writes all that this run has published here to its ledger, and says whether that has it.
    pub(crate) async fn ledger_takes_all(&self) -> bool {
        let Some(ledger) = &self.ledger else { return false };
        if !ledger.is_whole() {
            ledger.flush().await;
        }
        ledger.is_whole()
    }
}

impl<'a> Release<'a> {
    /// Reads the ledger, then the remote's tags, and settles the one against the other.
    pub(crate) async fn read_repo_state(
        self,
        id: RepositoryId,
        remote: Remote<'a>,
        head: Head,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<RepoState<'a>, Refusal> {
        let Self { context, workspace, .. } = self;
        let repository = &workspace[id];
        let tags_at_start = match RecordPolicy::of(workspace) {
            RecordPolicy::AtEnd => None,
            RecordPolicy::AfterEachPackage => Some(local_tags(context, repository).await?),
        };
        let read = async {
            let mut ledger = None;
            if self.ledger_of(repository).is_some() {
                let opened = Ledger::open(
                    move |event| report(context, event),
                    remote,
                    &workspace.run.state,
                    &self.owner.run,
                )
                .await;
                ledger = Some(opened.map_err(|error| Refusal::unread_ledger(remote.name, error))?);
            }
            let mut state = None;
            if self.is_compared(repository) {
                state = Some(RemoteState::compare(context, workspace, id, &remote, &head).await?);
            }
            Ok::<_, Refusal>((ledger, state))
        };
        let (ledger, state) = context.unless_interrupted(read).await??;
        let settlement = match ledger.as_ref().zip(state.as_ref()) {
            Some((ledger, state)) => self.settle(id, ledger, state, plan).await?,
            None => Settlement::default(),
        };
        let source = context.step(self.source_of(id, &head)).await?;
        Ok(RepoState { id, remote, head, source, state, ledger, settlement, tags_at_start })
    }

    async fn source_of(
        self,
        id: RepositoryId,
        head: &Head,
    ) -> Result<Option<ObjectId>, ShellError> {
        let (shell, repository) = (self.context.shell, &self.workspace[id]);
        let Some(mut source) = head.commit else { return Ok(None) };
        while repository.commit.mode == CommitMode::CommitAndPushTags
            && let Some(parent) = shell.resolve(repository, &format!("{source}^")).await?
            && let [commit] = &shell.commits_between(repository, (parent, source), 2).await?[..]
            && is_release_message(self.workspace, id, &commit.message)
        {
            source = parent;
        }
        Ok(Some(source))
    }
}

fn report(context: Context<'_>, event: ledger::Event<'_>) {
    let event = match event {
        ledger::Event::Written(remote, sequence) => LedgerEvent::Written(remote, sequence),
        ledger::Event::NotWritten(remote, error) => LedgerEvent::NotWritten(remote, error),
        ledger::Event::Panicked(panic) => return context.report_panic(panic),
    };
    context.emit(Place::Run, Event::Ledger(event));
}
