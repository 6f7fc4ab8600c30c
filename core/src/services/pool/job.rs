//! One piece of work, as the engine or a sweep describes it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::future::{Ready, ready};

use super::placement::PlacementRequest;
use crate::base::{Interrupt, Mask, NodeName, PackageName, RepoPath, TaskName, Variables};
use crate::model::workspace::{
    Awaited, Execution, FlowKey, Package, PackageId, RunOnly, Workspace,
};
use crate::planning::plan::Planned;
use crate::protocols::lock::Authorization;
use crate::protocols::mail::{
    AssignedPackage, Assignment, Permits, Phase, ReportedFailure, StageCommands, Work,
};
use crate::runtime::event::{Failure, FailureKind, Place};
use crate::runtime::script::Exports;

/// A stage of a package, or its script in a sweep, that may run on another machine.
pub(crate) struct Job<'j> {
    pub(crate) work: Work,
    pub(crate) planned: &'j Planned,
    pub(crate) place: Place<'j>,
    /// Of the jobs that wait for a node, one of a higher rank gets it first.
    pub(crate) rank: usize,
    pub(crate) stage: StageCommands,
    /// The script, in a sweep.
    pub(crate) script: &'j str,
    /// The computed variables, without the exports.
    pub(crate) variables: Variables,
    /// The document behind `DISPAT_WORKSPACE_FILE`.
    pub(crate) listing: String,
    /// Raised when the run is interrupted, or has lost a named lock that the job runs under.
    pub(crate) stop: &'j Interrupt,
    /// What the package's scripts have exported. The job's own exports join them.
    pub(crate) exports: &'j RefCell<Exports>,
}

/// A package and a kind of work, which together name one job of a run.
pub(super) type JobId = (PackageId, Work);

/// What a job that has succeeded has to add.
#[derive(Default)]
pub(crate) struct JobSuccess {
    /// Why the exports of its publish commands are lost.
    pub(crate) lost_exports: Option<String>,
}

/// The answer to a worker that is ready to publish in a job that publishes nothing.
pub(crate) fn no_publication(_: &NodeName) -> Ready<Result<Authorization, Failure>> {
    ready(Err(Failure::new(FailureKind::Authorization, &"this task publishes nothing")))
}

/// The providers, direct or not, whose outputs the build of `consumer` reads.
pub(crate) fn inputs_of(workspace: &Workspace, consumer: PackageId) -> BTreeSet<PackageId> {
    let is_read =
        |provider: PackageId| workspace[provider].relation.build_awaits != Awaited::Nothing;
    let mut found = workspace.providers_of(consumer, |edge| is_read(edge.provider));
    found.retain(|provider| {
        let placement = &workspace[*provider].placement;
        placement.feeds_consumers.unwrap_or(!placement.outputs.is_empty())
    });
    found
}

pub(super) fn task_name(package: &PackageName, work: Work) -> TaskName {
    TaskName::new(format!("{package}:{work}"))
}

/// The step that has failed in a job of `work`, by what its worker has `reported`.
pub(super) fn failed_step(work: Work, reported: &ReportedFailure) -> FailureKind {
    match (reported.failed_part, work) {
        (Phase::Inputs | Phase::Outputs, _) => FailureKind::Transfer,
        (Phase::Before, Work::Publish) => FailureKind::Hook(FlowKey::BeforePublish),
        (Phase::Before, _) => FailureKind::Hook(FlowKey::BeforeBuild),
        (Phase::Commands, Work::Publish) if !reported.command_reported => FailureKind::CutShort,
        (Phase::Commands, _) => FailureKind::Script,
        (Phase::After, _) => FailureKind::Hook(FlowKey::PostBuild),
        (Phase::Deadline, Work::Publish) if reported.command_started => FailureKind::OutcomeUnknown,
        (Phase::Deadline | Phase::Restart | Phase::AuthorizationWait | Phase::Authorization, _) => {
            FailureKind::WorkerLost
        }
    }
}

impl Job<'_> {
    pub(super) fn id(&self) -> JobId {
        (self.planned.id, self.work)
    }

    pub(super) fn placement_request(&self, workspace: &Workspace) -> PlacementRequest {
        let placement = &workspace[self.planned.id].placement;
        let (run_only, platforms) = match (self.work, placement.publish) {
            (Work::Publish, RunOnly::Worker) => (RunOnly::Worker, Vec::new()),
            (Work::Publish, _) => (RunOnly::Orchestrator, Vec::new()),
            _ => (placement.build, placement.platforms.clone()),
        };
        let inputs = self.inputs(workspace);
        PlacementRequest { run_only, platforms, rank: self.rank, inputs, avoided: BTreeSet::new() }
    }

    /// The packages whose outputs are installed before it runs.
    pub(super) fn inputs(&self, workspace: &Workspace) -> BTreeSet<PackageId> {
        if self.work == Work::Run {
            return BTreeSet::new();
        }
        let mut inputs = inputs_of(workspace, self.planned.id);
        inputs.extend((self.work == Work::Publish).then_some(self.planned.id));
        inputs
    }

    /// As much of its assignment as is the same on every node.
    pub(super) fn assignment(
        &self,
        workspace: &Workspace,
        settings: &Execution,
        mask: &Mask,
    ) -> Assignment {
        let package = &workspace[self.planned.id];
        let masked =
            |(name, value): (&String, &String)| format!("{name}={}", mask.apply_to_record(value));
        let swept = workspace.run.sweep_outputs.get(self.script);
        let builds = matches!(self.work, Work::Build | Work::Prepare);
        // Those of every package, or each task would remove the caches of the last.
        let of_presets = workspace.packages.iter().flat_map(|it| it.placement.caches).copied();
        let caches: BTreeSet<_> =
            of_presets.chain(settings.caches.iter().map(String::as_str)).collect();
        Assignment {
            package: AssignedPackage {
                name: package.name.clone(),
                version: self.planned.next.to_string(),
                repository: workspace[package.repository].name.clone(),
                dir: package.dir.clone(),
            },
            frame: self.stage.clone(),
            script: self.script.into(),
            env: self.variables.iter().map(masked).collect(),
            static_env: package.env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            secret_names: workspace.run.secret_variables.clone(),
            workspace: self.listing.clone(),
            shell: workspace.shell_in(&package.dir).to_vec(),
            outputs: match self.work {
                Work::Build | Work::Prepare => package.placement.outputs.clone(),
                Work::Run => swept.cloned().unwrap_or_default(),
                Work::Probe | Work::Publish => Vec::new(),
            },
            guarded: if builds { guarded_paths(package) } else { Vec::new() },
            guards_checkout: builds && package.placement.guards_checkout,
            caches: caches.into_iter().map(String::from).collect(),
            permits: Permits { publish: self.work == Work::Publish, native_refs: false },
            deadline_seconds: settings.timeouts.task.as_secs(),
            timeout_millis: u64::try_from(package.timeout.0.as_millis()).ok(),
            silence_seconds: settings.timeouts.silence.as_secs(),
            transfer_seconds: settings.transfer.timeout.as_secs(),
            return_logs: settings.return_logs,
            limits: settings.transfer.limits,
            ..Assignment::default()
        }
    }
}

/// Where a build of `package` may leave nothing but its outputs, not even in a cache.
fn guarded_paths(package: &Package) -> Vec<RepoPath> {
    let Package { dir, placement, .. } = package;
    let own = placement.guarded.iter().filter_map(|part| dir.resolve(&format!("./{part}")));
    // A tool such as Cargo builds into one folder at the top of its workspace.
    let above = dir.ancestors().filter(|_| placement.guards_checkout);
    let shared = above.flat_map(|top| placement.caches.iter().map(move |cache| top.join(cache)));
    own.chain(shared).collect()
}
