//! The outputs of jobs: checking them, installing them in this checkout and passing them on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::job::{Job, JobId};
use super::outcomes::Outcomes;
use super::work_tree::WorkTreeLock;
use crate::base::BranchName;
use crate::model::outputs::{InvalidOutputs, Origin, OutputIndex, Verified, conflicts};
use crate::model::workspace::{PackageId, Transfer, Workspace};
use crate::ports::{Envelope, Install, Outputs, Timestamp, Tip, TransferError};
use crate::protocols::mail::{
    Body, ChainEntry, Ended, Header, Input, Message, PROTOCOL, Report, Secret, Work, transfer,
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
}

impl OutputSet {
    pub(super) fn manifest(&self) -> &OutputIndex {
        self.verified.manifest()
    }

    /// A message that carries the set into a mailbox which did not get it from its builder. Its readers
    /// go by the digest in their assignment, so its branch and its signature vouch for nothing.
    pub(super) fn as_result(&self, now: Timestamp) -> Envelope {
        let manifest = self.manifest();
        let Origin { run, plan_digest, task, attempt, generation, node, .. } =
            manifest.origin.clone();
        let header = Header {
            protocol: PROTOCOL,
            kind: Work::Build,
            run,
            plan_digest,
            task,
            attempt,
            generation,
            node,
            branch: BranchName::new(""),
        };
        let outputs = Some(manifest.clone());
        let report = Box::new(Report { status: Ended::Succeeded, outputs, ..Report::default() });
        let result = Message::first(header, now, Body::Result(report));
        result.seal(&Secret::new(""), None, Some(manifest.output_tree))
    }

    /// Tells a worker to install the set, which the `result` in its mailbox carries.
    pub(super) fn as_input(&self, workspace: &Workspace, result: Tip) -> Input {
        let OutputIndex { origin, manifest_digest, .. } = self.manifest();
        Input {
            task: origin.task.clone(),
            package: origin.package.clone(),
            branch: result.branch,
            commit: result.digest,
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
        Ok(OutputSet { package, verified })
    }

    /// Captures what a build has left in this checkout.
    pub(super) async fn capture(
        &self,
        (package, work): JobId,
        origin: Origin,
    ) -> Result<OutputSet, TransferError> {
        let folder = self.folder(package);
        let limits = &self.settings.limits;
        let capture = transfer::capture(self.store, &folder, work, origin, limits);
        let set = OutputSet { package, verified: self.bounded(capture).await? };
        let message_bytes = set.as_result(self.context.clock.now()).body.len();
        InvalidOutputs::ManifestOversize.unless(message_bytes <= limits.max_manifest_bytes)?;
        Ok(set)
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
