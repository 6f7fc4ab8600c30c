//! What each task has done when, and where.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use dispat_core::base::NodeName;
use dispat_core::model::outcome::{Status, Summary};
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::plan::Plan;
use dispat_core::protocols::lock;
use dispat_core::runtime::event::{Event, LedgerEvent, Load, Place, RunEvent, TaskProgress};
use indicatif::HumanBytes;

use crate::log;

/// The task that waits for the release lock.
const LOCK: &str = "release lock";

pub(super) struct Timeline {
    started: Instant,
    /// In the order in which they began.
    pub(super) tasks: Vec<Task>,
    /// Where those that have not ended stand, by name.
    running: BTreeMap<String, usize>,
    /// How the packages of a release have ended.
    pub(super) results: Vec<Outcome>,
}

pub(super) struct Task {
    /// Such as `ui build`.
    pub(super) name: String,
    pub(super) package: Option<String>,
    /// Each lasts until the next starts. There is at least one.
    pub(super) phases: Vec<Phase>,
    pub(super) end: Option<Duration>,
}

pub(super) struct Phase {
    pub(super) start: Duration,
    pub(super) doing: String,
    pub(super) worker: Option<NodeName>,
}

pub(super) struct Outcome {
    pub(super) package: String,
    pub(super) version: String,
    pub(super) tag: String,
    /// Whether the registry has it, from this run or from the one that this has settled.
    pub(super) is_published: bool,
    pub(super) status: String,
    pub(super) took: Duration,
}

impl Timeline {
    pub(super) fn new() -> Self {
        let started = Instant::now();
        Self { started, tasks: Vec::new(), running: BTreeMap::new(), results: Vec::new() }
    }

    pub(super) fn now(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn on_event(&mut self, workspace: &Workspace, place: Place<'_>, event: Event<'_>) {
        let (package, stage) = match (place, event) {
            (_, Event::Lock(lock::Event::Waiting(error))) => {
                return self.turn(LOCK.into(), None, format!("waiting: {error}"), None);
            }
            (_, Event::Lock(lock::Event::Acquired(_)) | Event::Planned(..)) => {
                return self.end(LOCK);
            }
            (_, Event::Finished(plan, summary)) => return self.conclude(workspace, plan, summary),
            (_, Event::Ledger(LedgerEvent::Settled(entry))) => {
                return self.results.push(Outcome {
                    package: entry.package.to_string(),
                    version: entry.version.clone(),
                    tag: entry.tag.to_string(),
                    is_published: true,
                    status: "published by an earlier run".into(),
                    took: Duration::ZERO,
                });
            }
            (Place::Task { package, stage, .. }, _) => (package, stage.as_str()),
            (Place::Sweep { package, stage }, _) => (package, stage),
            _ => return,
        };
        let name = || log::task_name(package.as_str(), stage);
        let progress = match event {
            Event::Progress(progress) => progress,
            Event::Run(RunEvent::Locked(..)) => TaskProgress::Working,
            Event::Run(RunEvent::Waiting(key, _)) => {
                let doing = format!("waiting for the lock {key}");
                return self.turn(name(), Some(package.to_string()), doing, None);
            }
            _ => return,
        };
        let (doing, worker) = match progress {
            TaskProgress::Ended => return self.end(&name()),
            TaskProgress::Working => ("running".into(), None),
            TaskProgress::Queued => ("waiting for a node".into(), None),
            TaskProgress::Sending(to, load) => (moving("sending the source", load), Some(to)),
            TaskProgress::Offered(to) => ("waiting to be claimed".into(), Some(to)),
            TaskProgress::Claimed(by) => ("running".into(), Some(by)),
            TaskProgress::Returning(from) => ("sending its outputs".into(), Some(from)),
            TaskProgress::Installing(load) => (moving("installing its outputs", load), None),
        };
        self.turn(name(), Some(package.to_string()), doing, worker.cloned());
    }

    fn turn(
        &mut self,
        name: String,
        package: Option<String>,
        doing: String,
        worker: Option<NodeName>,
    ) {
        let (start, next) = (self.now(), self.tasks.len());
        let at = *self.running.entry(name.clone()).or_insert(next);
        if at == next {
            self.tasks.push(Task { name, package, phases: Vec::new(), end: None });
        }
        let phases = &mut self.tasks[at].phases;
        if phases.last().is_none_or(|last| last.doing != doing || last.worker != worker) {
            phases.push(Phase { start, doing, worker });
        }
    }

    fn end(&mut self, name: &str) {
        if let Some(at) = self.running.remove(name) {
            self.tasks[at].end = Some(self.now());
        }
    }

    /// Ends whatever a refusal or a bug has left running.
    pub(super) fn close(&mut self) {
        self.running.clone().keys().for_each(|name| self.end(name));
    }

    /// The tasks that have not ended, the oldest first.
    pub(super) fn running(&self) -> Vec<&Task> {
        let mut running: Vec<_> = self.running.values().copied().collect();
        running.sort_unstable();
        running.into_iter().map(|at| &self.tasks[at]).collect()
    }

    fn conclude(&mut self, workspace: &Workspace, plan: &Plan, summary: &Summary) {
        self.results.extend(summary.packages.iter().map(|outcome| {
            let planned = &plan.packages[outcome.position];
            let package = &workspace[planned.id];
            Outcome {
                package: package.name.to_string(),
                version: planned.next.to_string(),
                tag: package.tags.render(&planned.next).to_string(),
                is_published: outcome.status == Status::Published,
                status: match &outcome.status {
                    Status::Failed { stage, .. } => format!("failed in {stage}"),
                    Status::Skipped { blocked_by } => format!("skipped because of {blocked_by}"),
                    status => status.as_str().into(),
                },
                took: outcome.took,
            }
        }));
    }
}

impl Task {
    pub(super) fn start(&self) -> Duration {
        self.phases.first().map(|phase| phase.start).unwrap_or_default()
    }

    /// The last worker that has had it.
    pub(super) fn worker(&self) -> Option<&NodeName> {
        self.phases.iter().rev().find_map(|phase| phase.worker.as_ref())
    }
}

fn moving(what: &str, Load { files, bytes }: Load) -> String {
    if files == 0 { what.into() } else { format!("{what}: {files} files, {}", HumanBytes(bytes)) }
}
