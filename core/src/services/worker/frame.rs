//! The checkout of one attempt: filling it, running commands in it and taking outputs from it.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::FutureExt;

use super::attempt::Attempt;
use super::{AUTHORITY, AUTHORITY_VARIABLE, Worker};
use crate::base::environment::Variables;
use crate::base::mask::Mask;
use crate::base::name::{BranchName, RepoPath};
use crate::base::object_id::ObjectId;
use crate::model::outputs::{Consumed, InvalidOutputs, Verified};
use crate::model::workspace::{FlowKey, Timeout};
use crate::ports::{Install, ShellError, TransferError};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::protocols::mail::{Body, Input, Message, Part, Work, parcel};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ScriptEvent, TaskEvent};
use crate::runtime::script::{Executor, Exports, OnFailure, Script, ScriptError};

/// How much of its output a failed attempt may send back.
const LOG_LINES: usize = 200;
const LOG_LINE_CHARS: usize = 1000;
/// How many commits a node remembers having, and how many of those a fetch is told about.
const MAX_HELD: usize = 4096;
const MAX_KNOWN: usize = 16;

/// The last lines that an attempt's commands have printed.
#[derive(Default)]
pub(super) struct Tail(Mutex<VecDeque<String>>);

impl Tail {
    fn push(&self, line: &str) {
        let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if lines.len() == LOG_LINES {
            lines.pop_front();
        }
        lines.push_back(line.chars().take(LOG_LINE_CHARS).collect());
    }

    /// The lines are masked again, since a script may name a secret only after it has printed it.
    pub(super) fn take(&self, mask: &Mask) -> Vec<String> {
        let lines = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        lines.iter().map(|line| mask.apply(line).into_owned()).collect()
    }
}

impl Attempt<'_, '_> {
    /// Tells the mask what the workspace's packages are called, which only the assignment says.
    pub(super) fn admit_names(&self) {
        let listing: serde_json::Value =
            serde_json::from_str(&self.assignment.workspace).unwrap_or_default();
        for package in listing["packages"].as_array().into_iter().flatten() {
            let text = |key: &str| package[key].as_str().unwrap_or_default();
            self.node.worker.context.mask.admit_package(text("name"), text("path"));
        }
    }

    /// Makes the checkout, and installs every input in it.
    pub(super) async fn stock(&self) -> Result<Vec<Consumed>, TransferError> {
        let (worker, assignment) = (self.node.worker, &self.assignment);
        InvalidOutputs::Platform.unless(worker.machine.platform.suits(&assignment.platforms))?;
        for state in &assignment.repositories {
            self.transfer(self.fetch(&state.branch, state.snapshot)).await?;
        }
        let states: Vec<_> = assignment
            .repositories
            .iter()
            .map(|state| (state.path.clone(), state.snapshot))
            .collect();
        // Never dropped half way, which would leave a folder that nothing removes.
        let checkout = worker.context.step(worker.state_dir.check_out(&states)).await?;
        let checkout = self.checkout.get_or_init(|| checkout);
        let mut consumed = Vec::new();
        for input in &assignment.inputs {
            consumed.push(self.transfer(self.install(checkout, input)).await?);
        }
        Ok(consumed)
    }

    async fn install(&self, checkout: &Path, input: &Input) -> Result<Consumed, TransferError> {
        let (worker, limits) = (self.node.worker, &self.node.worker.settings.transfer.limits);
        self.fetch(&input.branch, input.commit).await?;
        let envelope = worker.mailbox.open(input.commit, limits.max_manifest_bytes).await;
        let envelope = envelope.ok().and_then(Result::ok).ok_or(InvalidOutputs::BytesMissing)?;
        // Another link's secret may have signed it. The digest in this node's assignment vouches for it.
        let Ok(Message { body: Body::Result(report), .. }) = Message::parse(&envelope) else {
            return Err(InvalidOutputs::BytesMissing.into());
        };
        let manifest = report.outputs.ok_or(InvalidOutputs::BytesMissing)?;
        InvalidOutputs::ManifestDigest.unless(manifest.manifest_digest == input.manifest_digest)?;
        let set = parcel::unpack(worker.outputs, manifest, envelope.outputs, limits).await?;
        worker.outputs.install(&input.path.under(checkout), &set, Install::Replace).await?;
        let roots = set.manifest().origin.roots.iter().map(|root| input.path.join(root));
        self.installed.borrow_mut().extend(roots);
        Ok(set.manifest().as_input())
    }

    /// Brings `commit`, which `branch` carries, into the store. An outage that lasts longer than the
    /// silence has cost the node its place anyway.
    async fn fetch(&self, branch: &BranchName, commit: ObjectId) -> Result<(), TransferError> {
        let (post, held) = (&self.node.post, &self.node.held);
        if held.borrow().contains(&commit) {
            return Ok(());
        }
        let known: Vec<_> = held.borrow().iter().rev().take(MAX_KNOWN).copied().collect();
        let policy = RetryPolicy { tries: u32::MAX, ..RetryPolicy::MAILBOX };
        let mut backoff = Backoff::new(post.clock(), policy).within(self.silence());
        loop {
            match post.fetch(branch, &known, self.transfer_limit()).await {
                Ok(Some(tip)) if tip == commit => break,
                Ok(_) => return Err(InvalidOutputs::BytesMissing.into()),
                Err(error) if backoff.is_over() => {
                    return Err(ShellError(error.to_string()).into());
                }
                Err(_) => backoff.pause().await,
            }
        }
        self.note_held(commit);
        Ok(())
    }

    pub(super) fn note_held(&self, commit: ObjectId) {
        let mut held = self.node.held.borrow_mut();
        if held.len() == MAX_HELD {
            held.remove(0);
        }
        held.push(commit);
    }

    /// Runs one `part` of the frame.
    pub(super) async fn script(&self, part: Part) -> Result<(), ScriptError> {
        let (worker, assignment, kind) = (self.node.worker, &self.assignment, self.header.kind);
        let (commands, stage) = match (part, kind) {
            (Part::Before, Work::Publish) => {
                (&assignment.frame.before, FlowKey::BeforePublish.key())
            }
            (Part::Before, _) => (&assignment.frame.before, FlowKey::BeforeBuild.key()),
            (Part::After, _) => (&assignment.frame.after, FlowKey::PostBuild.key()),
            (_, Work::Prepare) => (&assignment.frame.commands, FlowKey::Build.key()),
            _ => (&assignment.frame.commands, self.stage.as_str()),
        };
        let Some(root) = self.checkout.get().filter(|_| !commands.is_empty()) else {
            return Ok(());
        };
        let (outer, mask, tail) = (worker.context.events, worker.context.mask, &self.tail);
        let events = |place: Place<'_>, event: Event<'_>| {
            if let Event::Script(ScriptEvent::Output(_, line) | ScriptEvent::Directive(_, line)) =
                event
            {
                tail.push(&mask.apply(line));
            }
            outer(place, event);
        };
        let context = Context { events: &events, interrupt: &self.stop, ..worker.context };
        if part == Part::Commands {
            context.emit(self.place(), Event::Task(TaskEvent::Started(stage)));
        }
        let executor = Executor {
            context: context.for_commands(),
            root,
            shell: &assignment.shell,
            secret_names: &assignment.secret_names,
            execution: Some(worker.settings),
        };
        let script = Script {
            commands,
            stage,
            on_failure: OnFailure::Stop,
            place: self.place(),
            dir: &assignment.package.dir,
            env: &Arc::new(pairs(&assignment.static_env)),
            timeout: (assignment.timeout_millis)
                .map_or_else(Timeout::default, |millis| Timeout(Duration::from_millis(millis))),
            variables: self.variables(),
            exporter: Some(assignment.package.name.as_str()),
        };
        let (exports, result) = executor.run(script, self.listing_file()).await;
        self.exports.borrow_mut().merge(&exports);
        result
    }

    fn variables(&self) -> Variables {
        let (worker, assignment) = (self.node.worker, &self.assignment);
        let mut exports = Exports::default();
        exports.receive(worker.context.without_shell(), &assignment.exports);
        exports.merge(&self.exports.borrow());
        // They describe the run that started this process, if one did, and not this task's.
        let inherited = worker
            .context
            .environment
            .iter()
            .filter(|(name, _)| name.starts_with("DISPAT_INTERNAL_WORKSPACE_"));
        let mut variables: Variables =
            inherited.map(|(name, _)| (name.into(), String::new())).collect();
        variables.extend(pairs(&assignment.env));
        variables.extend(exports.variables());
        let own =
            [(AUTHORITY_VARIABLE, AUTHORITY), ("DISPAT_EXECUTION_NODE", worker.name.as_str())];
        variables.extend(own.map(|(name, value)| (name.into(), value.into())));
        variables
    }

    async fn listing_file(&self) -> Result<String, ShellError> {
        if self.listing.get().is_none() {
            let file = self
                .node
                .worker
                .context
                .shell
                .create_scratch_file(self.assignment.workspace.as_bytes())
                .await?;
            self.listing.get_or_init(|| file);
        }
        Ok(self.listing.get().map(|file| file.display().to_string()).unwrap_or_default())
    }

    /// Stores the declared outputs, if there are any.
    pub(super) async fn capture(
        &self,
        consumed: Vec<Consumed>,
    ) -> Result<Option<Verified>, TransferError> {
        let (worker, assignment) = (self.node.worker, &self.assignment);
        let Some(checkout) = self.checkout.get().filter(|_| !assignment.outputs.is_empty()) else {
            return Ok(None);
        };
        let origin = parcel::origin(&self.header, assignment, &worker.machine.platform, consumed);
        let dir = self.home_of_outputs().under(checkout);
        self.transfer(parcel::pack(
            worker.outputs,
            &dir,
            self.header.kind,
            origin,
            &assignment.limits,
        ))
        .await
        .map(Some)
    }

    /// How many tracked files have changed that will reach nobody.
    pub(super) async fn stray_writes(&self) -> usize {
        let (worker, home) = (self.node.worker, self.home_of_outputs());
        let Some(checkout) = self.checkout.get() else { return 0 };
        let mut declared = self.installed.take();
        declared.extend(self.assignment.outputs.iter().map(|root| home.join(root)));
        // It is only a warning, and not worth failing a task that has done its work.
        worker.context.step(worker.state_dir.count_changes(checkout, &declared)).await.unwrap_or(0)
    }

    pub(super) async fn clean_up(&self) {
        let Worker { context, state_dir, .. } = self.node.worker;
        if let Some(file) = self.listing.get() {
            let _ = context.step(context.shell.take_scratch_file(file)).await;
        }
        if let Some(checkout) = self.checkout.get() {
            let _ = context.step(state_dir.remove(checkout).map(Ok)).await;
        }
    }

    /// The folder that the declared outputs are relative to.
    fn home_of_outputs(&self) -> RepoPath {
        let package = &self.assignment.package;
        let repository =
            self.assignment.repositories.iter().find(|state| state.name == package.repository);
        repository
            .filter(|_| self.header.kind == Work::Run)
            .map_or(&package.dir, |state| &state.path)
            .clone()
    }

    pub(super) fn transfer_limit(&self) -> Duration {
        Duration::from_secs(self.assignment.transfer_seconds)
    }

    /// Moves files within their time, or until the attempt is halted.
    async fn transfer<T>(
        &self,
        work: impl Future<Output = Result<T, TransferError>>,
    ) -> Result<T, TransferError> {
        let context = Context { interrupt: &self.stop, ..self.node.worker.context };
        let bounded =
            context.unless_interrupted(parcel::bounded(context.clock, self.transfer_limit(), work));
        bounded.await.map_err(|_| ShellError(ScriptError::Interrupted.to_string()))?
    }
}

fn pairs(lines: &[String]) -> BTreeMap<String, String> {
    lines
        .iter()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}
