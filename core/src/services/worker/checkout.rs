//! The checkout of one task: filling it, taking the outputs from it and clearing it.

use std::path::{Path, PathBuf};

use futures::FutureExt;

use super::Worker;
use super::downloads::Downloads;
use super::task::Task;
use crate::base::RepoPath;
use crate::model::outputs::{Consumed, InvalidOutputs, Verified};
use crate::ports::{Install, ShellError, SlotChanges, SlotContent, TransferError};
use crate::protocols::mail::{Body, Input, Message, Work, transfer};
use crate::runtime::context::Context;

pub(super) struct TaskCheckout<'t> {
    worker: &'t Worker<'t>,
    task: &'t Task,
    /// Its folder, once that has been made.
    root: Option<PathBuf>,
    /// The inputs that are installed.
    consumed: Vec<Consumed>,
    /// The paths that those have replaced.
    installed: Vec<RepoPath>,
}

impl<'t> TaskCheckout<'t> {
    pub(super) fn new(worker: &'t Worker<'t>, task: &'t Task) -> Self {
        Self { worker, task, root: None, consumed: Vec::new(), installed: Vec::new() }
    }

    /// Checks the snapshots out, installs every input, and returns the folder.
    pub(super) async fn fill(
        &mut self,
        downloads: &Downloads<'_, '_>,
    ) -> Result<PathBuf, TransferError> {
        let Self { worker, task, .. } = *self;
        let sources = &task.assignment.repositories;
        InvalidOutputs::Platform
            .unless(worker.machine.platform.suits(&task.assignment.platforms))?;
        for source in sources {
            self.bounded(downloads.fetch(task, &source.branch, source.snapshot)).await?;
        }
        let content = SlotContent {
            states: sources.iter().map(|it| (it.path.clone(), it.snapshot)).collect(),
            caches: task.assignment.caches.clone(),
            outputs: self.outputs().collect(),
        };
        // Never dropped half way, which would leave a slot that nothing frees.
        let root = worker.context.step(worker.state_dir.check_out(&content)).await?;
        self.root = Some(root.clone());
        for input in &task.assignment.inputs {
            let set = self.bounded(self.install(downloads, &root, input)).await?;
            self.installed.extend(set.manifest().origin.roots.iter().map(|it| input.path.join(it)));
            self.consumed.push(set.manifest().as_input());
        }
        Ok(root)
    }

    async fn install(
        &self,
        downloads: &Downloads<'_, '_>,
        root: &Path,
        input: &Input,
    ) -> Result<Verified, TransferError> {
        let Worker { settings, mailbox, outputs, .. } = *self.worker;
        let limits = &settings.transfer.limits;
        downloads.fetch(self.task, &input.branch, input.commit).await?;
        let envelope = mailbox.open(input.commit, limits.max_manifest_bytes).await;
        let envelope = envelope.ok().and_then(Result::ok).ok_or(InvalidOutputs::BytesMissing)?;
        // Another link's secret may have signed it. The digest in this node's assignment vouches for it.
        let Ok(Message { body: Body::Result(report), .. }) = Message::parse(&envelope) else {
            return Err(InvalidOutputs::BytesMissing.into());
        };
        let manifest = report.outputs.ok_or(InvalidOutputs::BytesMissing)?;
        InvalidOutputs::ManifestDigest.unless(manifest.manifest_digest == input.manifest_digest)?;
        let set = transfer::verify(outputs, manifest, envelope.outputs, limits).await?;
        outputs.install(&input.path.under(root), &set, Install::Replace).await?;
        Ok(set)
    }

    /// Stores the declared outputs that the commands have left in `root`.
    pub(super) async fn capture(&self, root: &Path) -> Result<Verified, TransferError> {
        let Worker { machine, outputs, .. } = *self.worker;
        let Task { header, assignment, .. } = self.task;
        let origin = transfer::origin(header, assignment, &machine.platform, self.consumed.clone());
        let dir = self.outputs_dir().under(root);
        self.bounded(transfer::capture(outputs, &dir, header.kind, origin, &assignment.limits))
            .await
    }

    /// What the task has done in `root` that will reach nobody.
    pub(super) async fn stray_changes(&self, root: &Path) -> Result<SlotChanges, ShellError> {
        let Worker { context, state_dir, .. } = self.worker;
        let declared: Vec<_> = self.installed.iter().cloned().chain(self.outputs()).collect();
        context.step(state_dir.changes(root, &declared)).await
    }

    /// If the disk is full, frees what this task and earlier ones have taken. It says whether it was.
    pub(super) async fn make_room(&self, error: &str) -> bool {
        let Worker { context, state_dir, .. } = self.worker;
        context.step(state_dir.make_room(self.root.as_deref(), error).map(Ok)).await == Ok(true)
    }

    pub(super) async fn vacate(&self) {
        if let Some(root) = &self.root {
            let _ = self.worker.context.step(self.worker.state_dir.vacate(root).map(Ok)).await;
        }
    }

    /// The declared outputs, from the top of the checkout.
    fn outputs(&self) -> impl Iterator<Item = RepoPath> {
        self.task.assignment.outputs.iter().map(|root| self.outputs_dir().join(root))
    }

    /// The folder that the declared outputs are relative to.
    fn outputs_dir(&self) -> &RepoPath {
        let Task { header, assignment, .. } = self.task;
        match assignment.repositories.iter().find(|it| it.name == assignment.package.repository) {
            Some(repository) if header.kind == Work::Run => &repository.path,
            _ => &assignment.package.dir,
        }
    }

    /// Moves files within their time, or until the task is stopped.
    async fn bounded<T>(
        &self,
        work: impl Future<Output = Result<T, TransferError>>,
    ) -> Result<T, TransferError> {
        let context = Context { interrupt: &self.task.stop, ..self.worker.context };
        let bounded = transfer::bounded(context.clock, self.task.transfer_limit(), work);
        let ended = context.unless_interrupted(bounded).await;
        ended.map_err(|_| ShellError::Interrupted)?
    }
}
