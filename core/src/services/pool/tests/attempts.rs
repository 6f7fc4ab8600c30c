//! What becomes of a job and of its worker when an attempt goes wrong.

use std::cell::RefCell;

use futures::future::join;

use super::{Host, SECRET, Store, workspace};
use crate::base::{Digest, Variables};
use crate::model::history::History;
use crate::planning::plan::plan;
use crate::ports::Mailbox;
use crate::protocols::mail::{
    Assignment, Body, Ended, Exchange, Machine, MailboxClient, MailboxError, Message, Report,
    Secret, StageCommands, Work,
};
use crate::runtime::context::Context;
use crate::runtime::event::{Failure, FailureKind, Place, WorkerRemoval};
use crate::services::pool::attempt::Attempt;
use crate::services::pool::control::RunControl;
use crate::services::pool::mailboxes::Mailboxes;
use crate::services::pool::retries::{AttemptError, Retries};
use crate::services::pool::supervisor::Supervisor;
use crate::services::pool::workers::WorkerId;
use crate::services::pool::{Job, Workers, no_publication};

const WORKER: WorkerId = WorkerId(0);

fn with_mailboxes<T>(
    host: &Host,
    store: &Store,
    test: impl for<'m, 'a> AsyncFnOnce(&'m Context<'a, ()>, &'m Mailboxes<'a>) -> T,
) -> T {
    let workers = Workers {
        settings: &workspace().run.execution.unwrap(),
        run: &"run".into(),
        name: &"here".into(),
        machine: &Machine::default(),
        mailboxes: &[store],
        routes: &[0],
        outputs: store,
        sources: store,
    };
    let context = host.context();
    let mailboxes =
        Mailboxes::new(context, workers, Digest::of("plan"), Digest::of("locks")).unwrap();
    host.clock.block_on(test(&context, &mailboxes))
}

/// How a supervised attempt has ended.
struct End {
    result: Result<(), AttemptError>,
    removal: Option<WorkerRemoval>,
    /// The names of the messages that the orchestrator has accepted.
    messages: Vec<&'static str>,
    /// What came of a result that the worker sent after that.
    late_result: Result<(), MailboxError>,
    /// How many branches outlast the run.
    branches_left: usize,
}

/// Sends an attempt of `work`, lets a worker with `secret` do `act` and no more, and supervises it.
fn supervise(work: Work, secret: &str, act: impl AsyncFnOnce(&mut Exchange<'_, '_>)) -> End {
    let (host, store, workspace) = (Host::new(), Store::default(), workspace());
    let mut history = History::default();
    history.commit("feat(a): tabs", &[]);
    let plan = plan(&workspace, &history);
    let job = Job {
        work,
        planned: &plan.packages[0],
        place: Place::Run,
        rank: 0,
        stage: StageCommands::default(),
        script: "",
        variables: Variables::new(),
        listing: String::new(),
        stop: &host.interrupt,
        exports: &RefCell::default(),
    };
    with_mailboxes(&host, &store, async |context, mailboxes| {
        let control = RunControl { context: *context, locks: None };
        let header = mailboxes.header(&"w".into(), work, "a:task".into(), 1);
        let assignment = Assignment { deadline_seconds: 600, ..Assignment::default() };
        let attempt = Attempt::draft(context, mailboxes, WORKER, Place::Run, &header, &assignment);
        let mut attempt = attempt.await.unwrap();
        attempt.send().await.unwrap();

        let commit = attempt.chain().last().commit;
        let message = Message::parse(&store.open(commit, 0).await.unwrap().unwrap()).unwrap();
        let client = MailboxClient::new(&store, &host.clock, String::new());
        let secret = Secret::new(secret);
        let mut worker = Exchange::new(&client, &secret, usize::MAX, commit, message);
        act(&mut worker).await;

        let supervisor = Supervisor {
            context,
            control: &control,
            job: &job,
            repository: workspace.entry(),
            attempt: &mut attempt,
        };
        let result = supervisor.run(&no_publication).await;
        let late_result = worker.append(|_| Body::Result(Box::default())).await;
        assert!(mailboxes.close().await.is_empty());
        End {
            result,
            removal: attempt.removal(),
            messages: attempt.chain().entries().iter().map(|entry| entry.body.name()).collect(),
            late_result,
            branches_left: store.branches().len(),
        }
    })
}

async fn claim(worker: &mut Exchange<'_, '_>) {
    worker.append(|_| Body::Claim { claimant: "process".into() }).await.unwrap();
}

#[test]
fn a_result_ends_the_attempt_and_its_branch_is_deleted() {
    let end = supervise(Work::Build, SECRET, async |worker| {
        claim(worker).await;
        let report = Report { status: Ended::Succeeded, ..Report::default() };
        worker.append(|_| Body::Result(Box::new(report.clone()))).await.unwrap();
    });
    assert!(end.result.is_ok());
    assert_eq!((end.removal, end.branches_left), (None, 0));
}

#[test]
fn a_worker_that_leaves_an_attempt_unclaimed_stays_in_the_pool() {
    let end = supervise(Work::Build, SECRET, async |_| {});
    assert!(matches!(end.result, Err(AttemptError::Unclaimed(_))));
    assert_eq!((end.removal, end.branches_left), (None, 0));
}

#[test]
fn a_silent_worker_is_removed_and_its_late_result_is_refused() {
    let end = supervise(Work::Build, SECRET, claim);
    assert!(matches!(end.result, Err(AttemptError::WorkerLost(_))));
    assert_eq!(end.removal, Some(WorkerRemoval::TaskDeadline));
    assert_eq!(end.messages, ["assignment", "claim", "cancel"]);
    assert_eq!(end.late_result, Err(MailboxError::Overtaken));
}

#[test]
fn a_claim_with_another_secret_removes_the_worker_and_keeps_the_branch() {
    let end = supervise(Work::Build, "another secret", claim);
    let Err(AttemptError::WorkerLost(failure)) = end.result else {
        panic!("the claim was accepted")
    };
    assert_eq!(failure.kind, FailureKind::RejectedMessage);
    assert_eq!((end.removal, end.branches_left), (Some(WorkerRemoval::Transport), 1));
}

#[test]
fn a_refused_publication_gets_no_go_and_is_not_placed_again() {
    let end = supervise(Work::Publish, SECRET, async |worker| {
        claim(worker).await;
        worker.append(|claim| Body::Ready { claim, hook_exports: Vec::new() }).await.unwrap();
    });
    assert!(matches!(
        end.result,
        Err(AttemptError::Fatal(Failure { kind: FailureKind::Authorization, .. }))
    ));
    assert_eq!(end.messages, ["assignment", "claim", "ready", "cancel"]);
    assert_eq!(end.removal, Some(WorkerRemoval::CancelUnacknowledged));
}

#[test]
fn jobs_that_need_one_commit_share_its_branch() {
    let store = Store::default();
    with_mailboxes(&Host::new(), &store, async |_, mailboxes| {
        let upload = || mailboxes.upload_state(WORKER, [7; 32].into());
        let (first, second) = join(upload(), upload()).await;
        assert_eq!(first, second);
        assert_eq!(store.branches(), [first.unwrap()]);
        mailboxes.close().await;
    });
    assert!(store.branches().is_empty());
}

fn failure(error: &str) -> Failure {
    Failure::new(FailureKind::WorkerLost, &error)
}

#[test]
fn unclaimed_and_lost_attempts_are_counted_apart() {
    let mut retries = Retries::new(1);
    retries.count(AttemptError::Unclaimed(failure("first"))).unwrap();
    retries.count(AttemptError::WorkerLost(failure("second"))).unwrap();
    retries.count(AttemptError::Unclaimed(failure("third"))).unwrap();
    assert_eq!(retries.next_number(), 4);
    let last = retries.count(AttemptError::Unclaimed(failure("fourth")));
    assert_eq!(last.unwrap_err().error, "fourth");
    assert!(Retries::new(0).count(AttemptError::WorkerLost(failure("lost"))).is_err());
    assert!(Retries::new(9).count(AttemptError::Fatal(failure("fatal"))).is_err());
}

#[test]
fn a_job_without_a_node_fails_with_the_reason_of_its_last_attempt() {
    let mut retries = Retries::new(1);
    retries.count(AttemptError::WorkerLost(failure("it fell silent"))).unwrap();
    assert_eq!(retries.out_of_nodes().error, "it fell silent");
}
