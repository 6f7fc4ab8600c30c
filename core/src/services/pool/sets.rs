//! Admitting outputs, installing them here and passing them on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Coordinator, Job, MailboxId};
use crate::base::object_id::ObjectId;
use crate::model::outputs::{InvalidOutputs, Origin, OutputIndex, Verified, conflicts};
use crate::model::workspace::{PackageId, Platform};
use crate::ports::{Install, ShellError, TransferError};
use crate::protocols::mail::{
    self, Assignment, Body, Ended, Header, Input, MailboxError, Message, Report, Secret, Work,
    parcel,
};
use crate::runtime::event::{Failure, Place, PoolEvent, Step};

/// The admitted outputs of each package.
#[derive(Default)]
pub(super) struct Sets(RefCell<BTreeMap<PackageId, Rc<Set>>>);

pub(super) struct Set {
    verified: Verified,
    /// The result that holds its manifest and its tree.
    commit: ObjectId,
}

impl Set {
    pub(super) fn manifest(&self) -> &OutputIndex {
        self.verified.manifest()
    }
}

/// The sets that a job starts with.
pub(super) type Inputs = Vec<(PackageId, Rc<Set>)>;

/// One attempt, as far as its outputs must agree with it.
#[derive(Clone, Copy)]
pub(super) struct Order<'o> {
    pub(super) job: &'o Job<'o>,
    pub(super) header: &'o Header,
    pub(super) assignment: &'o Assignment,
    pub(super) platform: &'o Platform,
    pub(super) inputs: &'o Inputs,
}

impl Order<'_> {
    fn origin(&self) -> Origin {
        let consumed = self.inputs.iter().map(|(_, set)| set.manifest().as_input());
        parcel::origin(self.header, self.assignment, self.platform, consumed.collect())
    }
}

impl Coordinator<'_> {
    /// The inputs of `job`. A provider whose build has failed has none, and whether its consumer goes
    /// on without it is the engine's decision.
    pub(super) fn inputs(&self, job: &Job<'_>) -> Inputs {
        let (sets, packages) = (self.sets.0.borrow(), job.inputs(self.workspace));
        packages.iter().filter_map(|id| Some((*id, Rc::clone(sets.get(id)?)))).collect()
    }

    /// Makes `inputs` available in `post`, so that no worker is told of a mailbox but its own.
    pub(super) async fn relay(
        &self,
        post: MailboxId,
        inputs: &Inputs,
    ) -> Result<Vec<Input>, MailboxError> {
        let mut relayed = Vec::new();
        for (id, set) in inputs {
            let OutputIndex { origin, manifest_digest, .. } = set.manifest();
            relayed.push(Input {
                task: origin.task.clone(),
                package: origin.package.clone(),
                branch: self.ship(post, set.commit, "relay").await?,
                commit: set.commit,
                manifest_digest: manifest_digest.clone(),
                path: self.workspace[*id].dir.clone(),
            });
        }
        Ok(relayed)
    }

    /// Checks what came with a worker's `result`. A build's outputs are installed here at once, for
    /// the stages that stay on this machine.
    pub(super) async fn admit(
        &self,
        order: Order<'_>,
        result: &mail::Step,
        manifest: Option<&OutputIndex>,
    ) -> Result<(), Failure> {
        let admit = async {
            let manifest = manifest.ok_or(InvalidOutputs::BytesMissing)?;
            InvalidOutputs::Platform.unless(manifest.origin.platform == *order.platform)?;
            InvalidOutputs::OutputIdentity.unless(manifest.origin == order.origin())?;
            let limits = &self.settings.transfer.limits;
            let verified = self
                .bounded(parcel::unpack(
                    self.pool.outputs,
                    manifest.clone(),
                    result.outputs,
                    limits,
                ))
                .await?;
            if order.job.work != Work::Run {
                self.writing(self.install(&self.folder(order.job), &verified, Install::Replace))
                    .await?;
            }
            Ok(Set { verified, commit: result.commit })
        };
        self.take_up(order, admit).await
    }

    /// Captures what a build has left in this checkout.
    pub(super) async fn admit_own(&self, order: Order<'_>) -> Result<(), Failure> {
        let Order { job, header, .. } = order;
        let admit = async {
            let (dir, limits) = (self.folder(job), &self.settings.transfer.limits);
            let verified = self
                .bounded(parcel::pack(self.pool.outputs, &dir, job.work, order.origin(), limits))
                .await?;
            let manifest = verified.manifest();
            let report = Report {
                status: Ended::Succeeded,
                outputs: Some(manifest.clone()),
                ..Report::default()
            };
            let body = Body::Result(Box::new(report));
            let result = Message {
                header: header.clone(),
                issued_at: self.context.clock.now(),
                assignment: None,
                body,
            };
            // Its readers go by the digest in their assignment, so this signature vouches for nothing.
            let envelope = result.seal(&Secret::new(""), None, Some(manifest.output_tree));
            InvalidOutputs::ManifestOversize
                .unless(envelope.body.len() <= limits.max_manifest_bytes)?;
            // Every mailbox stages into the same store.
            let staged = self.posts[0].mailbox().stage(&envelope).await;
            Ok(Set { verified, commit: staged.map_err(|error| ShellError(error.to_string()))? })
        };
        self.take_up(order, admit).await
    }

    async fn take_up(
        &self,
        Order { job, header, .. }: Order<'_>,
        admit: impl Future<Output = Result<Set, TransferError>>,
    ) -> Result<(), Failure> {
        let set =
            self.unless_halted(admit).await?.map_err(|error| self.refuse(job, header, &error))?;
        let manifest = set.manifest();
        self.emit(job.place, PoolEvent::Admitted(manifest));
        self.note(job, |outcome| outcome.admitted = Some((manifest.files, manifest.bytes)));
        self.sets.0.borrow_mut().insert(job.planned.id, Rc::new(set));
        Ok(())
    }

    /// Reports that the outputs of an attempt are not admitted.
    pub(super) fn refuse(&self, job: &Job<'_>, header: &Header, error: &TransferError) -> Failure {
        if let TransferError::Refused(flaw) = error {
            self.emit(
                job.place,
                PoolEvent::Refused(&header.run, &header.task, &header.node, *flaw),
            );
        }
        self.note(job, |outcome| outcome.is_rejected = true);
        Failure::new(Step::Transfer, &format_args!("the outputs are not admitted: {error}"))
    }

    /// Merges the sets of a sweep into the checkout, and gives how many could not be.
    pub(crate) async fn merge(&self) -> usize {
        let sets = self.sets.0.take();
        if self.context.is_interrupted() && !sets.is_empty() {
            self.emit(Place::Run, PoolEvent::MergeSkipped(sets.len()));
            return sets.len();
        }
        let conflicts = conflicts(sets.values().map(|set| &set.verified));
        for conflict in &conflicts {
            self.emit(Place::Run, PoolEvent::Conflict(conflict));
        }
        let mut unmerged = 0;
        for (id, set) in &sets {
            let (manifest, root) =
                (set.manifest(), &self.workspace[self.workspace[*id].repository].root);
            let is_merged =
                !conflicts.iter().any(|conflict| conflict.tasks.contains(&manifest.origin.task))
                    && (self.install(root, &set.verified, Install::Merge).await)
                        .inspect_err(|error| {
                            self.emit(Place::Run, PoolEvent::NotMerged(manifest, error))
                        })
                        .is_ok();
            if !is_merged {
                unmerged += 1;
                self.outcomes
                    .borrow_mut()
                    .entry((*id, Work::Run))
                    .and_modify(|outcome| (outcome.admitted, outcome.is_rejected) = (None, true));
            }
        }
        unmerged
    }

    fn folder(&self, job: &Job<'_>) -> PathBuf {
        self.workspace[job.planned.id].dir.under(&self.workspace.root)
    }

    async fn install(&self, dir: &Path, set: &Verified, how: Install) -> Result<(), TransferError> {
        self.bounded(self.pool.outputs.install(dir, set, how)).await
    }

    async fn bounded<T>(
        &self,
        transfer: impl Future<Output = Result<T, TransferError>>,
    ) -> Result<T, TransferError> {
        parcel::bounded(self.context.clock, self.settings.transfer.timeout, transfer).await
    }
}
