//! The outputs of jobs: checking them, installing them in this checkout and passing them on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::job::{Job, JobId};
use super::outcomes::Outcomes;
use super::work_tree::WorkTreeLock;
use crate::base::{BranchName, ObjectId};
use crate::model::outputs::{InvalidOutputs, Origin, OutputIndex, Verified, conflicts};
use crate::model::workspace::{PackageId, Transfer, Workspace};
use crate::ports::{Install, Mailbox, Outputs, ShellError, TransferError};
use crate::protocols::mail::{
    Body, ChainEntry, Ended, Header, Input, Message, Report, Secret, Work, transfer,
};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, PoolEvent};

/// The outputs of each package that have passed their checks.
pub(super) struct AdmittedOutputs<'a> {
    context: Context<'a, ()>,
    workspace: &'a Workspace,
    store: &'a dyn Outputs,
    settings: &'a Transfer,
    sets: RefCell<BTreeMap<PackageId, Rc<OutputSet>>>,
}

/// The checked outputs of one job.
pub(super) struct OutputSet {
    pub(super) package: PackageId,
    verified: Verified,
    /// The result that holds the manifest and the tree.
    pub(super) commit: ObjectId,
}

impl OutputSet {
    pub(super) fn manifest(&self) -> &OutputIndex {
        self.verified.manifest()
    }

    /// Tells a worker to install the set, which `branch` of its mailbox carries.
    pub(super) fn as_input(&self, workspace: &Workspace, branch: BranchName) -> Input {
        let OutputIndex { origin, manifest_digest, .. } = self.manifest();
        Input {
            task: origin.task.clone(),
            package: origin.package.clone(),
            branch,
            commit: self.commit,
            manifest_digest: manifest_digest.clone(),
            path: workspace[self.package].dir.clone(),
        }
    }
}

impl<'a> AdmittedOutputs<'a> {
    pub(super) fn new(
        context: Context<'a, ()>,
        workspace: &'a Workspace,
        store: &'a dyn Outputs,
        settings: &'a Transfer,
    ) -> Self {
        Self { context, workspace, store, settings, sets: RefCell::default() }
    }

    /// The sets that `job` starts with. A provider whose build has failed has none, and the engine
    /// decides whether its consumer goes on without it.
    pub(super) fn inputs_of(&self, job: &Job<'_>) -> Vec<Rc<OutputSet>> {
        let sets = self.sets.borrow();
        job.inputs(self.workspace).iter().filter_map(|id| sets.get(id).cloned()).collect()
    }

    /// Checks what came with a worker's `result`. A build's outputs are installed here at once, for
    /// the stages that stay on this machine.
    pub(super) async fn receive(
        &self,
        (package, work): JobId,
        expected: &Origin,
        result: &ChainEntry,
        manifest: Option<&OutputIndex>,
        work_tree: &WorkTreeLock,
    ) -> Result<OutputSet, TransferError> {
        let manifest = manifest.ok_or(InvalidOutputs::BytesMissing)?;
        InvalidOutputs::Platform.unless(manifest.origin.platform == expected.platform)?;
        InvalidOutputs::OutputIdentity.unless(manifest.origin == *expected)?;
        let limits = &self.settings.limits;
        let verify = transfer::verify(self.store, manifest.clone(), result.outputs, limits);
        let verified = self.bounded(verify).await?;
        if work != Work::Run {
            let folder = self.folder(package);
            work_tree.writing(self.install(&folder, &verified, Install::Replace)).await?;
        }
        Ok(OutputSet { package, verified, commit: result.commit })
    }

    /// Captures what a build has left in this checkout, as a result that `mailbox` can pass on.
    pub(super) async fn capture(
        &self,
        package: PackageId,
        header: &Header,
        origin: Origin,
        mailbox: &dyn Mailbox,
    ) -> Result<OutputSet, TransferError> {
        let folder = self.folder(package);
        let limits = &self.settings.limits;
        let capture = transfer::capture(self.store, &folder, header.kind, origin, limits);
        let verified = self.bounded(capture).await?;
        let outputs = Some(verified.manifest().clone());
        let report = Box::new(Report { status: Ended::Succeeded, outputs, ..Report::default() });
        let result = Message::first(header.clone(), self.context.clock.now(), Body::Result(report));
        // Its readers go by the digest in their assignment, so this signature vouches for nothing.
        let envelope = result.seal(&Secret::new(""), None, Some(verified.manifest().output_tree));
        InvalidOutputs::ManifestOversize
            .unless(envelope.body.len() <= limits.max_manifest_bytes)?;
        let commit = mailbox.stage(&envelope).await.map_err(ShellError::Remote)?;
        Ok(OutputSet { package, verified, commit })
    }

    /// Makes `set` an input of the jobs that read its package.
    pub(super) fn admit(&self, set: OutputSet) {
        self.sets.borrow_mut().insert(set.package, Rc::new(set));
    }

    /// Merges the sets of a sweep into the checkout, and returns how many could not be.
    pub(super) async fn merge(&self, outcomes: &Outcomes<'_>) -> usize {
        let emit = |event: PoolEvent<'_>| self.context.emit(Place::Run, Event::Pool(event));
        let sets = self.sets.take();
        if self.context.is_interrupted() && !sets.is_empty() {
            emit(PoolEvent::MergeSkipped(sets.len()));
            return sets.len();
        }
        let conflicts = conflicts(sets.values().map(|set| &set.verified));
        for conflict in &conflicts {
            emit(PoolEvent::Conflict(conflict));
        }
        let mut unmerged = 0;
        for (&package, set) in &sets {
            let task = &set.manifest().origin.task;
            if !conflicts.iter().any(|conflict| conflict.tasks.contains(task)) {
                let root = &self.workspace[self.workspace[package].repository].root;
                match self.install(root, &set.verified, Install::Merge).await {
                    Ok(()) => continue,
                    Err(error) => emit(PoolEvent::NotMerged(set.manifest(), &error)),
                }
            }
            unmerged += 1;
            outcomes.outputs_rejected((package, Work::Run));
        }
        unmerged
    }

    fn folder(&self, package: PackageId) -> PathBuf {
        self.workspace[package].dir.under(&self.workspace.root)
    }

    async fn install(&self, dir: &Path, set: &Verified, how: Install) -> Result<(), TransferError> {
        self.bounded(self.store.install(dir, set, how)).await
    }

    fn bounded<T>(
        &self,
        work: impl Future<Output = Result<T, TransferError>>,
    ) -> impl Future<Output = Result<T, TransferError>> {
        transfer::bounded(self.context.clock, self.settings.timeout, work)
    }
}
