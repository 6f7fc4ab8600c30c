//! One piece of work, as the engine or a sweep describes it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::Coordinator;
use crate::base::environment::Variables;
use crate::base::interrupt::Interrupt;
use crate::base::name::TaskName;
use crate::model::workspace::{Awaited, FlowKey, PackageId, RunOnly, Workspace};
use crate::planning::plan::Planned;
use crate::protocols::mail::{Assignment, Failure, Part, Permits, StageCommands, Subject, Work};
use crate::runtime::event::{Place, Step};
use crate::runtime::script::Exports;

/// A frame that may run on another machine.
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

/// The providers, direct or not, whose outputs the build of `consumer` reads.
pub(crate) fn inputs_of(workspace: &Workspace, consumer: PackageId) -> BTreeSet<PackageId> {
    let is_read =
        |provider: PackageId| workspace[provider].relation.build_awaits != Awaited::Nothing;
    let mut found = workspace.providers_of(consumer, |edge| is_read(edge.provider));
    found.retain(|provider| !workspace[*provider].placement.outputs.is_empty());
    found
}

impl Job<'_> {
    pub(super) fn task(&self, workspace: &Workspace) -> TaskName {
        TaskName::new(format!("{}:{}", workspace[self.planned.id].name, self.work))
    }

    pub(super) fn run_only(&self, workspace: &Workspace) -> RunOnly {
        let placement = &workspace[self.planned.id].placement;
        match (self.work, placement.publish) {
            (Work::Publish, RunOnly::Worker) => RunOnly::Worker,
            (Work::Publish, _) => RunOnly::Orchestrator,
            _ => placement.build,
        }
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

    /// What the engine calls the part in which `failure` came about, if that is one of the frame's.
    pub(super) fn step(&self, failure: &Failure) -> Option<Step> {
        match (failure.failed_part, self.work) {
            (Part::Commands, Work::Publish) if !failure.command_reported => Some(Step::CutShort),
            (Part::Before, Work::Publish) => Some(Step::Hook(FlowKey::BeforePublish)),
            (Part::Before, _) => Some(Step::Hook(FlowKey::BeforeBuild)),
            (Part::Commands, _) => Some(Step::Script),
            (Part::After, _) => Some(Step::Hook(FlowKey::PostBuild)),
            _ => None,
        }
    }
}

impl Coordinator<'_> {
    /// As much of the assignment of `job` as is the same on every node.
    pub(super) fn describe(&self, job: &Job<'_>) -> Assignment {
        let (workspace, settings, mask) = (self.workspace, self.settings, self.context.mask);
        let package = &workspace[job.planned.id];
        Assignment {
            package: Subject {
                name: package.name.clone(),
                version: job.planned.next.to_string(),
                repository: workspace[package.repository].name.clone(),
                dir: package.dir.clone(),
            },
            frame: job.stage.clone(),
            script: job.script.into(),
            env: job
                .variables
                .iter()
                .map(|(name, value)| format!("{name}={}", mask.apply_to_record(value)))
                .collect(),
            static_env: package.env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            secret_names: workspace.run.secret_variables.clone(),
            workspace: job.listing.clone(),
            shell: workspace.shell_in(&package.dir).to_vec(),
            platforms: if job.work == Work::Publish {
                Vec::new()
            } else {
                package.placement.platforms.clone()
            },
            outputs: match job.work {
                Work::Build | Work::Prepare => package.placement.outputs.clone(),
                Work::Run => {
                    workspace.run.sweep_outputs.get(job.script).cloned().unwrap_or_default()
                }
                Work::Probe | Work::Publish => Vec::new(),
            },
            permits: Permits { publish: job.work == Work::Publish, native_refs: false },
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
