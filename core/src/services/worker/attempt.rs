//! One attempt that this node has claimed, up to its last word.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use super::Node;
use super::frame::Tail;
use super::line::{Halt, Line};
use crate::base::interrupt::Interrupt;
use crate::base::name::RepoPath;
use crate::base::object_id::ObjectId;
use crate::model::outputs::{InvalidOutputs, OutputIndex};
use crate::ports::{CommandError, Timestamp, TransferError};
use crate::protocols::backoff::RetryPolicy;
use crate::protocols::mail::{
    Ack, Assignment, Body, Ended, Exchange, Failure, Header, MailboxClient, MailboxError, PROTOCOL,
    Part, Probed, Report, Work,
};
use crate::runtime::event::{Place, WorkerEvent};
use crate::runtime::script::{Exports, ScriptError};

/// How long a publisher waits for its `go`. An orchestrator that is alive answers well within this.
const AUTHORIZATION_WAIT: Duration = Duration::from_mins(5);
/// How long after its silence a node still tries to report, for the withdrawal that follows.
const LAST_WORD: Duration = Duration::from_mins(1);
/// Outputs of more bytes than this are announced, since no beat can be sent beside them.
const QUICKLY_SENT: u64 = 1 << 20;

pub(super) struct Attempt<'n, 'a> {
    pub(super) node: &'n Node<'a>,
    pub(super) header: Header,
    pub(super) assignment: Assignment,
    /// What the log calls its stage.
    pub(super) stage: String,
    pub(super) stop: Interrupt,
    pub(super) checkout: OnceCell<PathBuf>,
    pub(super) listing: OnceCell<PathBuf>,
    /// The roots that its inputs have replaced.
    pub(super) installed: RefCell<Vec<RepoPath>>,
    /// What its own commands have exported.
    pub(super) exports: RefCell<Exports>,
    pub(super) tail: Tail,
    part: Cell<Part>,
    has_started: Cell<bool>,
}

impl<'n, 'a> Attempt<'n, 'a> {
    pub(super) fn new(node: &'n Node<'a>, header: Header, assignment: Assignment) -> Self {
        let stage = if header.kind == Work::Run {
            format!("run:{}", assignment.script)
        } else {
            header.kind.to_string()
        };
        let (stop, checkout, listing, installed, exports, tail, has_started) = Default::default();
        Self {
            node,
            header,
            assignment,
            stage,
            stop,
            checkout,
            listing,
            installed,
            exports,
            tail,
            part: Cell::new(Part::Inputs),
            has_started,
        }
    }

    pub(super) fn place(&self) -> Place<'_> {
        Place::Sweep { package: &self.assignment.package.name, stage: &self.stage }
    }

    /// Does the work and reports it. Gives the last commit that is known of the branch.
    pub(super) async fn run(&self, exchange: Exchange<'a, 'n>, issued: Timestamp) -> ObjectId {
        let (worker, assignment) = (self.node.worker, &self.assignment);
        let limit = Duration::from_secs(assignment.deadline_seconds);
        let mut line = Line::new(exchange, worker.context.clock, &self.stop, limit, self.silence());
        let mut report = Report { platform: worker.machine.clone(), ..Report::default() };
        match Box::pin(self.work(&mut line, issued, &mut report)).await {
            Ok(()) => report.status = Ended::Succeeded,
            Err(mut failure) => {
                if line.halt == Some(Halt::Deadline) {
                    self.part.set(Part::Deadline);
                    failure =
                        self.failure(&format_args!("stopped after {limit:?} (timeouts.task)"));
                }
                if assignment.return_logs {
                    failure.log = self.tail.take(worker.context.mask);
                }
                report.failure = Some(failure);
            }
        }
        if self.stop.is_raised() {
            // The last word says that nothing of the attempt is running.
            let _ = worker.context.catch_panic(worker.context.shell.await_stopped()).await;
        }
        report.exports =
            self.exports.borrow().to_send(worker.context.without_shell(), self.place());
        report.withheld =
            self.exports.borrow().secret_names(worker.context.mask).cloned().collect();
        Box::pin(self.deliver(&mut line, report)).await;
        line.exchange.last().commit
    }

    async fn work(
        &self,
        line: &mut Line<'a, '_>,
        issued: Timestamp,
        report: &mut Report,
    ) -> Result<(), Failure> {
        let worker = self.node.worker;
        let remember =
            self.node.seen.add(worker.state_dir, &self.header, issued, worker.context.clock.now());
        worker.context.step(remember).await.map_err(|error| self.failure(&error))?;
        if self.header.kind == Work::Probe {
            report.report = Some(Probed {
                protocol: PROTOCOL,
                machine: worker.machine.clone(),
                capacity: worker.settings.concurrency,
                git_version: worker.git_version.into(),
                limits: worker.settings.transfer.limits,
            });
            return Ok(());
        }
        self.admit_names();
        let consumed =
            line.attend(self.stock()).await.map_err(|error| self.untransferred(&error))?;
        let ran = self.run_frame(line, report).await;
        if line.halt.is_none() {
            report.stray_writes = self.stray_writes().await;
        }
        ran?;
        self.part.set(Part::Outputs);
        if !self.assignment.outputs.is_empty() {
            let set = line
                .attend(self.capture(consumed))
                .await
                .map_err(|error| self.untransferred(&error))?;
            report.outputs = set.map(|set| set.manifest().clone());
        }
        Ok(())
    }

    async fn run_frame(&self, line: &mut Line<'a, '_>, report: &mut Report) -> Result<(), Failure> {
        let publishes = self.header.kind == Work::Publish;
        for part in [Part::Before, Part::Commands, Part::After] {
            if publishes && part == Part::Commands {
                self.await_leave(line).await?;
            }
            let script = async {
                if !self.stop.is_raised() {
                    self.part.set(part);
                    self.has_started.update(|has_started| has_started || part == Part::Commands);
                }
                self.script(part).await
            };
            match line.attend(script).await {
                Ok(()) => {}
                // The registry has the version all the same.
                Err(error @ ScriptError::Exports(_)) if publishes && part == Part::Commands => {
                    report.failure = Some(self.failure(&error))
                }
                Err(error @ ScriptError::Command(CommandError::Status(status))) => {
                    let command_reported = error.is_reported() && !self.stop.is_raised();
                    let exit = Some(status);
                    return Err(Failure { exit, command_reported, ..self.failure(&error) });
                }
                Err(error) => return Err(self.failure(&error)),
            }
        }
        Ok(())
    }

    /// Says `ready`, and ends well only on a `go` that still stands.
    async fn await_leave(&self, line: &mut Line<'a, '_>) -> Result<(), Failure> {
        let context = self.node.worker.context;
        if self.stop.is_raised() {
            return Err(self.failure(&ScriptError::Interrupted));
        }
        self.part.set(Part::AuthorizationWait);
        let hook_exports = self.exports.borrow().to_send(context.without_shell(), self.place());
        let ask = async {
            line.exchange
                .say(
                    |claim| Body::Ready { claim, hook_exports: hook_exports.clone() },
                    None,
                    MailboxClient::REQUEST,
                )
                .await?;
            line.await_answer(AUTHORIZATION_WAIT).await?;
            // A withdrawal may have followed the `go`, and this process may have stood still since.
            if line.exchange.is_authorized() {
                line.exchange.refresh(MailboxClient::REQUEST).await?;
            }
            Ok::<_, MailboxError>(())
        };
        let error = match (ask.await, &line.exchange.last().body) {
            (Ok(()), Body::Go { not_after, .. }) if context.clock.now() <= *not_after => {
                return Ok(());
            }
            (Ok(()), Body::Go { .. }) => {
                "the authorization had lapsed; see that the clocks of both nodes are right".into()
            }
            (Ok(()), _) => "the publication was not authorized".into(),
            (Err(error), _) => format!("the authorization could not be confirmed: {error}"),
        };
        Err(Failure { failed_part: Part::Authorization, ..self.failure(&error) })
    }

    /// Ends the chain, with `report` or with the `ack` of a withdrawal. It outlasts any outage of the
    /// mailbox that the orchestrator would, because this may be the only word of a publication.
    async fn deliver(&self, line: &mut Line<'a, '_>, mut report: Report) {
        let clock = self.node.worker.context.clock;
        let until = clock.elapsed().saturating_add(self.silence()).saturating_add(LAST_WORD);
        let said = loop {
            let said = match &line.halt {
                _ if line.is_withdrawn() => {
                    let (phase, command_started) = (self.part.get(), self.has_started.get());
                    let ack = |cancel| Body::Ack(Ack { cancel, phase, command_started });
                    line.exchange.say(ack, None, MailboxClient::REQUEST).await
                }
                Some(Halt::Severed(error)) => Err(error.clone()),
                _ => self.send(line, &report).await,
            };
            match &said {
                Err(MailboxError::Overtaken) if line.is_withdrawn() && clock.elapsed() < until => {}
                Err(MailboxError::Unreachable(_)) if clock.elapsed() < until => {
                    clock.sleep(RetryPolicy::MAILBOX.first_pause).await
                }
                Err(error) if !line.is_withdrawn() && self.lighten(&mut report, error) => {}
                _ => break said,
            }
        };
        let last = line.exchange.last();
        match (&last.body, said.err().map(|error| error.to_string())) {
            (Body::Ack(_), _) => {
                self.node.emit(WorkerEvent::Acknowledged(&self.header, last.commit))
            }
            (Body::Result(report), _) => {
                last.outputs.inspect(|_| self.note_held(last.commit));
                self.node.emit(WorkerEvent::Finished(&self.header, last.commit, report));
            }
            (_, why) => self.node.emit(WorkerEvent::Unreported(
                &self.header,
                &report,
                &why.unwrap_or_default(),
            )),
        }
    }

    async fn send(&self, line: &mut Line<'a, '_>, report: &Report) -> Result<(), MailboxError> {
        let (mut tree, mut patience) = (None, MailboxClient::REQUEST);
        if let Some(OutputIndex { output_tree, bytes, .. }) = &report.outputs {
            (tree, patience) = (Some(*output_tree), self.transfer_limit());
            if *bytes > QUICKLY_SENT {
                line.beat(true).await?;
            }
        }
        line.exchange.say(|_| Body::Result(Box::new(report.clone())), tree, patience).await
    }

    /// Takes out of `report` what may have kept it from the mailbox, and says whether there was any.
    fn lighten(&self, report: &mut Report, error: &MailboxError) -> bool {
        let before = report.clone();
        match (error, report.outputs.is_some()) {
            (MailboxError::Oversize(_), true) => {
                self.fail_outputs(report, InvalidOutputs::ManifestOversize)
            }
            (MailboxError::Refused(_) | MailboxError::Unreachable(_), true) => {
                self.fail_outputs(report, InvalidOutputs::TransferRefused)
            }
            (MailboxError::Oversize(_), false) => {
                report.exports.clear();
                report.failure.get_or_insert_with(|| self.failure(error)).log.clear();
                // A publication has happened, whatever becomes of its exports.
                if self.header.kind != Work::Publish {
                    report.status = Ended::Failed;
                }
            }
            _ => {}
        }
        *report != before
    }

    fn fail_outputs(&self, report: &mut Report, flaw: InvalidOutputs) {
        (report.status, report.outputs) = (Ended::Failed, None);
        report.failure = Some(self.untransferred(&flaw.into()));
    }

    /// How long the orchestrator waits for a sign of life.
    pub(super) fn silence(&self) -> Duration {
        Duration::from_secs(self.assignment.silence_seconds)
    }

    fn untransferred(&self, error: &TransferError) -> Failure {
        let reason = if let TransferError::Refused(flaw) = error { Some(*flaw) } else { None };
        Failure { reason, ..self.failure(error) }
    }

    /// A failure of the part that the attempt has come to.
    fn failure(&self, error: &dyn Display) -> Failure {
        Failure {
            failed_part: self.part.get(),
            reason: None,
            exit: None,
            error: self.node.worker.context.mask.apply(&error.to_string()).into_owned(),
            command_started: self.has_started.get(),
            command_reported: false,
            log: Vec::new(),
        }
    }
}
