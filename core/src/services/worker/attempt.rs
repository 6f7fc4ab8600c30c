//! One attempt that this node has claimed, from its inputs to its last message.

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use super::checkout::TaskCheckout;
use super::connection::{Connection, Halt};
use super::downloads::Downloads;
use super::scripts::Scripts;
use super::seen::Seen;
use super::task::Task;
use super::{Worker, undeclared};
use crate::base::{Mask, ObjectId};
use crate::model::outputs::InvalidOutputs;
use crate::ports::{CommandError, ShellError, TransferError};
use crate::protocols::backoff::RetryPolicy;
use crate::protocols::mail::{
    Body, Capabilities, Ended, Exchange, MailboxError, PROTOCOL, Phase, Report, ReportedFailure,
    Work,
};
use crate::runtime::event::WorkerEvent;
use crate::runtime::script::ScriptError;

/// How long after the allowed silence a node still tries to report, for the withdrawal that follows.
const REPORT_MARGIN: Duration = Duration::from_mins(1);

const FULL_DISK: &str = "the worker's disk is full";

pub(super) struct Attempt<'n, 'a> {
    worker: &'n Worker<'a>,
    downloads: &'n Downloads<'n, 'a>,
    task: &'n Task,
    connection: Connection<'n, 'a>,
    checkout: TaskCheckout<'n>,
    scripts: Scripts<'n>,
    /// How far it has come.
    phase: Phase,
    /// Whether the stage's own commands have been started.
    command_started: bool,
}

impl<'n, 'a> Attempt<'n, 'a> {
    pub(super) fn new(
        worker: &'n Worker<'a>,
        downloads: &'n Downloads<'n, 'a>,
        task: &'n Task,
        exchange: Exchange<'a, 'n>,
    ) -> Self {
        Self {
            worker,
            downloads,
            task,
            connection: Connection::new(exchange, worker.context.clock, task),
            checkout: TaskCheckout::new(worker, task),
            scripts: Scripts::new(worker, task),
            phase: Phase::Inputs,
            command_started: false,
        }
    }

    /// Does the work and reports it. Returns the last commit that is known of the branch.
    pub(super) async fn run(&mut self, seen: &Seen<'_>) -> ObjectId {
        let context = &self.worker.context;
        let mut report = Report { platform: self.worker.machine.clone(), ..Report::default() };
        match Box::pin(self.work(seen, &mut report)).await {
            Ok(()) => report.status = Ended::Succeeded,
            Err(mut failure) => {
                if self.connection.halt() == Some(&Halt::Deadline) {
                    self.phase = Phase::Deadline;
                    let error =
                        format!("stopped after {:?} (timeouts.task)", self.task.time_limit());
                    failure = self.failure(&error);
                }
                if self.task.assignment.return_logs && self.phase != Phase::Outputs {
                    failure.log = self.scripts.log();
                }
                if self.checkout.make_room(&failure.error).await {
                    failure.error = format!("{FULL_DISK}: {}", failure.error);
                }
                report.failure = Some(failure);
            }
        }
        if self.task.stop.is_raised() {
            // The last message says that nothing of the attempt is running.
            let _ = context.catch_panic(context.shell.await_stopped()).await;
        }
        report.exports = self.scripts.exports.to_send(context.without_shell(), self.task.place());
        report.withheld = self.scripts.exports.secret_names(context.mask).cloned().collect();
        Box::pin(self.deliver(report)).await;
        self.connection.last().commit
    }

    pub(super) async fn clean_up(&self) {
        let context = &self.worker.context;
        // What its commands have left running would write into the checkout of the next task.
        self.task.stop.raise();
        let _ = context.catch_panic(context.shell.await_stopped()).await;
        self.scripts.remove_listing_file().await;
        self.checkout.vacate().await;
    }

    async fn work(&mut self, seen: &Seen<'_>, report: &mut Report) -> Result<(), ReportedFailure> {
        let Self { worker, task, .. } = *self;
        let remember = seen.add(&task.header, task.issued, worker.context.clock.now());
        worker.context.step(remember).await.map_err(|error| self.failure(&error))?;
        if task.header.kind == Work::Probe {
            report.report = Some(Capabilities {
                protocol: PROTOCOL,
                machine: worker.machine.clone(),
                capacity: worker.settings.concurrency,
                git_version: worker.git_version.into(),
                limits: worker.settings.transfer.limits,
            });
            return Ok(());
        }
        admit_package_names(worker.context.mask, &task.assignment.workspace);
        let filled = self.connection.watch(self.checkout.fill(self.downloads)).await;
        let root = filled.map_err(|error| self.transfer_failure(&error))?;
        let ran = self.run_stage(&root, report).await;
        let stray = match self.connection.halt() {
            None => self.checkout.stray_changes(&root).await,
            Some(_) => Err(ShellError::Interrupted),
        };
        report.stray_writes = stray.as_ref().map_or(0, |changes| changes.edited.len());
        ran?;
        self.phase = Phase::Outputs;
        if !task.assignment.guarded.is_empty() {
            let stray = stray.map_err(|error| self.failure(&error))?;
            undeclared::check(&task.assignment, &stray).map_err(|error| self.failure(&error))?;
        }
        if !task.assignment.outputs.is_empty() {
            let captured = self.connection.watch(self.checkout.capture(&root)).await;
            let set = captured.map_err(|error| self.transfer_failure(&error))?;
            report.outputs = Some(set.manifest().clone());
        }
        Ok(())
    }

    /// Runs the stage's commands between their hooks.
    async fn run_stage(&mut self, root: &Path, report: &mut Report) -> Result<(), ReportedFailure> {
        let Task { header, stop, .. } = self.task;
        for phase in [Phase::Before, Phase::Commands, Phase::After] {
            let publishes = header.kind == Work::Publish && phase == Phase::Commands;
            if publishes {
                self.await_authorization().await?;
            }
            let script = async {
                if !stop.is_raised() {
                    self.phase = phase;
                    self.command_started |= phase == Phase::Commands;
                }
                self.scripts.run(phase, root).await
            };
            match self.connection.watch(script).await {
                Ok(()) => {}
                // The registry has the version all the same.
                Err(error @ ScriptError::Exports(_)) if publishes => {
                    report.failure = Some(self.failure(&error));
                }
                Err(error @ ScriptError::Command(CommandError::Status(status))) => {
                    let command_reported = error.is_reported() && !stop.is_raised();
                    let exit = Some(status);
                    return Err(ReportedFailure { exit, command_reported, ..self.failure(&error) });
                }
                Err(error) => return Err(self.failure(&error)),
            }
        }
        Ok(())
    }

    /// Sends `ready`, and succeeds only on a `go` that still stands.
    async fn await_authorization(&mut self) -> Result<(), ReportedFailure> {
        let context = &self.worker.context;
        if self.task.stop.is_raised() {
            return Err(self.failure(&ScriptError::Interrupted));
        }
        self.phase = Phase::AuthorizationWait;
        let hook_exports = self.scripts.exports.to_send(context.without_shell(), self.task.place());
        let asked = self.connection.ask_to_publish(&hook_exports).await;
        let error = match (asked, &self.connection.last().body) {
            (Ok(()), Body::Go { not_after, .. }) if context.clock.now() <= *not_after => {
                return Ok(());
            }
            (Ok(()), Body::Go { .. }) => {
                "the authorization had lapsed; see that the clocks of both nodes are right".into()
            }
            (Ok(()), _) => "the publication was not authorized".into(),
            (Err(error), _) => format!("the authorization could not be confirmed: {error}"),
        };
        Err(ReportedFailure { failed_part: Phase::Authorization, ..self.failure(&error) })
    }

    /// Ends the chain, with `report` or with the `ack` of a withdrawal. It outlasts any outage of the
    /// mailbox that the orchestrator would, because this may be the only record of a publication.
    async fn deliver(&mut self, mut report: Report) {
        let Self { worker, task, .. } = *self;
        let clock = worker.context.clock;
        let until =
            clock.elapsed().saturating_add(task.silence_limit()).saturating_add(REPORT_MARGIN);
        let sent = loop {
            let sent = if self.connection.is_withdrawn() {
                self.connection.acknowledge(self.phase, self.command_started).await
            } else {
                self.connection.send_result(&report).await
            };
            let is_withdrawn = self.connection.is_withdrawn();
            match &sent {
                Err(MailboxError::Overtaken) if is_withdrawn && clock.elapsed() < until => {}
                Err(MailboxError::Unreachable(error)) if clock.elapsed() < until => {
                    // A message is stored here before it is sent.
                    self.checkout.make_room(&error.to_string()).await;
                    clock.sleep(RetryPolicy::MAILBOX.first_pause).await;
                }
                Err(error) if !is_withdrawn && self.shrink(&mut report, error) => {}
                _ => break sent,
            }
        };
        let last = self.connection.last();
        match &last.body {
            Body::Ack(_) => worker.emit(WorkerEvent::Acknowledged(&task.header, last.commit)),
            Body::Result(report) => {
                if last.outputs.is_some() {
                    self.downloads.note_held(last.commit);
                }
                worker.emit(WorkerEvent::Finished(&task.header, last.commit, report));
            }
            _ => {
                let why = sent.err().map(|error| error.to_string()).unwrap_or_default();
                worker.emit(WorkerEvent::Unreported(&task.header, &report, &why));
            }
        }
    }

    /// Takes out of `report` what may have kept it from the mailbox, and says whether there was any.
    fn shrink(&self, report: &mut Report, error: &MailboxError) -> bool {
        let before = report.clone();
        match (error, report.outputs.is_some()) {
            (MailboxError::Oversize(_), true) => {
                self.fail_outputs(report, InvalidOutputs::ManifestOversize, error);
            }
            (MailboxError::Refused(_) | MailboxError::Unreachable(_), true) => {
                self.fail_outputs(report, InvalidOutputs::TransferRefused, error);
            }
            (MailboxError::Oversize(_), false) => {
                report.exports.clear();
                report.failure.get_or_insert_with(|| self.failure(error)).log.clear();
                // A publication has happened, whatever becomes of its exports.
                if self.task.header.kind != Work::Publish {
                    report.status = Ended::Failed;
                }
            }
            _ => {}
        }
        *report != before
    }

    fn fail_outputs(&self, report: &mut Report, flaw: InvalidOutputs, cause: &MailboxError) {
        report.status = Ended::Failed;
        report.outputs = None;
        let failure = self.failure(&format_args!("{cause} ({})", flaw.word()));
        report.failure = Some(ReportedFailure { reason: Some(flaw), ..failure });
    }

    fn transfer_failure(&self, error: &TransferError) -> ReportedFailure {
        ReportedFailure { reason: error.flaw(), ..self.failure(error) }
    }

    /// A failure of the phase that the attempt has come to.
    fn failure(&self, error: &dyn Display) -> ReportedFailure {
        ReportedFailure {
            failed_part: self.phase,
            reason: None,
            exit: None,
            error: self.worker.context.mask.apply(&error.to_string()).into_owned(),
            command_started: self.command_started,
            command_reported: false,
            log: Vec::new(),
        }
    }
}

/// Tells `mask` what the workspace's packages are called, which only the `listing` says.
fn admit_package_names(mask: &Mask, listing: &str) {
    let listing: serde_json::Value = serde_json::from_str(listing).unwrap_or_default();
    for package in listing["packages"].as_array().into_iter().flatten() {
        let text = |key: &str| package[key].as_str().unwrap_or_default();
        mask.admit_package(text("name"), text("path"));
    }
}
