//! What the end of a failed run needs to know: the last output of each task, and what is left in doubt.

use std::collections::{BTreeMap, BTreeSet};

use dispat_core::base::PackageName;
use dispat_core::model::outcome::Stage;
use dispat_core::model::workspace::{FlowKey, OnUnknown, Workspace};
use dispat_core::runtime::event::{
    Event, FailureKind, LedgerEvent, Place, RunEvent, SweepEvent, TaskEvent, TaskProgress,
};
use dispat_core::runtime::refusal::Refusal;

use crate::report::events::task_at;
use crate::report::last_lines::{LOGIN, LastLines, script_behind};

/// How many failed tasks keep their output. The end of a run shows fewer.
const MOST_TASKS: usize = 20;

#[derive(Default)]
pub(super) struct Failures {
    running: LastLines,
    /// The lines of each task as they were when it failed, before its `onFail` hook added to them.
    failed: BTreeMap<String, Vec<String>>,
    /// The packages that the next release refuses until a person has looked in the registry.
    pub(super) in_doubt: BTreeSet<PackageName>,
    has_ledger: bool,
    /// The run, as long as its record is whole, so that it can be resumed.
    pub(super) recorded_run: Option<String>,
}

impl Failures {
    pub(super) fn on_event(&mut self, workspace: &Workspace, place: Place<'_>, event: Event<'_>) {
        self.running.on_event(place, event);
        match event {
            Event::Task(TaskEvent::Failed(kind, _)) | Event::Sweep(SweepEvent::Failed(kind, _)) => {
                if let Some(task) = task_at(place).filter(|_| self.failed.len() < MOST_TASKS) {
                    let lines =
                        self.running.take(if kind == FailureKind::Login { LOGIN } else { &task });
                    self.failed.insert(task, lines);
                }
                self.note_doubt(workspace, place, kind);
            }
            Event::Task(TaskEvent::Stopped(_)) => {
                self.note_doubt(workspace, place, FailureKind::CutShort)
            }
            Event::Progress(TaskProgress::Ended) => {
                if let Some(task) = task_at(place) {
                    self.running.take(&task);
                }
            }
            Event::Ledger(LedgerEvent::Written(..)) => self.has_ledger = true,
            Event::Run(RunEvent::Begun(run, _)) => self.recorded_run = Some(run.short().into()),
            Event::Run(RunEvent::Unrecorded(_) | RunEvent::NotRecorded(_)) => {
                self.recorded_run = None
            }
            _ => {}
        }
    }

    /// The last lines that `task` printed before it failed. Only the first of its errors gets them.
    pub(super) fn take_output(&mut self, task: Option<&str>) -> Vec<String> {
        task.and_then(|task| self.failed.remove(task)).unwrap_or_default()
    }

    /// The last lines of the script that has caused `refusal`, if one has.
    pub(super) fn take_output_behind(&mut self, refusal: &Refusal) -> Option<Vec<String>> {
        Some(self.running.take(&script_behind(refusal)?))
    }

    fn note_doubt(&mut self, workspace: &Workspace, place: Place<'_>, kind: FailureKind) {
        let Place::Task { package, stage, .. } = place else { return };
        let asks_registry = (workspace.packages.iter())
            .any(|it| it.name == *package && !it.flow.commands(FlowKey::VerifyPublish).is_empty());
        let is_unasked = self.has_ledger && !asks_registry;
        let is_in_doubt = match (kind, workspace.run.state.on_unknown) {
            (FailureKind::UnsettledPublication | FailureKind::OutcomeUnknown, _) => true,
            _ if stage != Stage::Publish => false,
            (_, OnUnknown::Publish) => false,
            (FailureKind::CutShort, _) | (FailureKind::Script, OnUnknown::Refuse) => is_unasked,
            _ => false,
        };
        if is_in_doubt {
            self.in_doubt.insert(package.clone());
        }
    }
}
