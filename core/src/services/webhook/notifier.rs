//! From the events of a release to those of its webhooks.
//!
//! A stage is said to start at its first sign of life. In a pool that is once it has a node, so that
//! the event can name it. Each package ends exactly once, whether or not a task of it ever ran.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::WebhookEvent;
use crate::base::{Channel, Code, NodeName, PackageName};
use crate::model::outcome::{Stage, Status};
use crate::model::workspace::{FlowKey, PackageId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::runtime::event::{Event, Place, PoolEvent, ScriptEvent, TaskEvent};

/// Follows one release.
pub struct WebhookNotifier<'a> {
    workspace: &'a Workspace,
    /// The releasing packages in plan order, from the moment that the release has started.
    packages: Option<Vec<PackageProgress>>,
    positions: BTreeMap<PackageName, usize>,
}

/// How far one package has come.
struct PackageProgress {
    id: PackageId,
    /// Its name, version and previous version.
    identity: [(&'static str, String); 3],
    channel: Option<String>,
    tag: String,
    /// The last stage that was said to start.
    stage: Option<Stage>,
    /// The node that this stage was last handed to.
    worker: Option<NodeName>,
    /// Whether `announce` has started, and no command of it has failed.
    is_announcing: bool,
    end: Option<&'static str>,
}

impl<'a> WebhookNotifier<'a> {
    /// A notifier for a release of `workspace` that has yet to start.
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, packages: None, positions: BTreeMap::new() }
    }

    /// The webhook events that `event` gives rise to.
    pub fn on_event(&mut self, place: Place<'_>, event: Event<'_>) -> Vec<WebhookEvent> {
        let workspace = self.workspace;
        match (place, event) {
            (_, Event::Started(plan)) => vec![self.start(plan)],
            (_, Event::Finished(plan, summary)) => (summary.packages.iter())
                .filter_map(|outcome| {
                    let name = &workspace[plan.packages[outcome.position].id].name;
                    self.progress_of(name)?.end(&outcome.status)
                })
                .collect(),
            (Place::Task { package, stage, .. }, event) => {
                let execution = workspace.run.execution.as_ref();
                let has_pool = execution.is_some_and(|settings| !settings.workers.is_empty());
                let may_move = has_pool && stage >= Stage::Build;
                let progress = self.progress_of(package);
                progress.map(|it| it.on_event(stage, may_move, event)).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// `release.finished`, unless the release was refused before it started. It is for after the locks
    /// have been given back, so that `is_success` can take them into account.
    pub fn finish(&self, is_success: bool, was_interrupted: bool) -> Option<WebhookEvent> {
        let packages = self.packages.as_ref()?;
        let status = match (was_interrupted, is_success) {
            (true, _) => "interrupted",
            (false, true) => "succeeded",
            (false, false) => "failed",
        };
        let payload = self.about_release("release.finished").with("status", status);
        Some(Status::WORDS.into_iter().fold(payload, |payload, word| {
            let count = packages.iter().filter(|package| package.end == Some(word)).count();
            payload.with(word, Some(count).filter(|count| *count > 0))
        }))
    }

    fn start(&mut self, plan: &Plan) -> WebhookEvent {
        let workspace = self.workspace;
        let names = plan.releasing().map(|planned| workspace[planned.id].name.clone());
        self.positions = names.zip(0..).collect();
        self.packages =
            Some(plan.releasing().map(|it| PackageProgress::new(workspace, it)).collect());
        self.about_release("release.started")
    }

    fn about_release(&self, event: &str) -> WebhookEvent {
        let entry = |package: &PackageProgress| -> Value {
            let end = package.end.map(|word| ("status", word.to_owned()));
            let fields = package.identity.iter().cloned().chain(end);
            fields.map(|(key, text)| (key, json!(text))).collect()
        };
        WebhookEvent::new(event, None)
            .with("root", self.workspace.root.to_string_lossy())
            .with("packages", self.packages.iter().flatten().map(entry).collect::<Value>())
    }

    fn progress_of(&mut self, name: &PackageName) -> Option<&mut PackageProgress> {
        self.packages.as_mut()?.get_mut(*self.positions.get(name)?)
    }
}

impl PackageProgress {
    fn new(workspace: &Workspace, planned: &Planned) -> Self {
        let package = &workspace[planned.id];
        Self {
            id: planned.id,
            identity: [
                ("package", package.name.to_string()),
                ("version", planned.next.to_string()),
                ("previousVersion", planned.previous().to_string()),
            ],
            channel: (planned.channel != Channel::Stable).then(|| planned.channel.to_string()),
            tag: package.tags.render(&planned.next).to_string(),
            stage: None,
            worker: None,
            is_announcing: false,
            end: None,
        }
    }

    /// `may_move` says that `stage` may yet be handed to a worker, after hooks that run here.
    fn on_event(&mut self, stage: Stage, may_move: bool, event: Event<'_>) -> Vec<WebhookEvent> {
        let announce = FlowKey::Announce.key();
        let payloads = match event {
            Event::Pool(PoolEvent::Assigned(header)) => vec![self.begin(stage, Some(&header.node))],
            Event::Script(ScriptEvent::Command(_)) if !may_move => vec![self.begin(stage, None)],
            Event::Script(ScriptEvent::Tolerated { stage, .. }) if stage == announce => {
                self.is_announcing = false;
                Vec::new()
            }
            Event::Task(TaskEvent::Started(name)) if name == announce => {
                (self.is_announcing, self.worker) = (true, None);
                vec![Some(self.about_stage("started", announce))]
            }
            Event::Task(TaskEvent::Announced) => {
                vec![self.is_announcing.then(|| self.about_stage("succeeded", announce))]
            }
            Event::Task(TaskEvent::Started(_)) => {
                // Its commands run here, even if it was offered to a worker first.
                self.worker = None;
                vec![self.begin(stage, None)]
            }
            Event::Task(TaskEvent::Succeeded) => {
                vec![self.begin(stage, None), Some(self.about_stage("succeeded", stage.as_str()))]
            }
            Event::Task(TaskEvent::Published(_) | TaskEvent::PublishedUntagged(_)) => vec![
                self.begin(stage, None),
                Some(self.about_stage("succeeded", stage.as_str())),
                self.end(&Status::Published),
            ],
            Event::Task(TaskEvent::Failed(_, error)) => {
                let failed = Status::Failed { stage, error: error.into() };
                vec![self.begin(stage, None), self.end(&failed)]
            }
            Event::Task(TaskEvent::Stopped(_)) => {
                vec![self.begin(stage, None), self.end(&Status::Cancelled)]
            }
            Event::Task(TaskEvent::Skipped(provider)) => {
                self.worker = None;
                vec![self.end(&Status::Skipped { blocked_by: provider.clone() })]
            }
            _ => Vec::new(),
        };
        if let Event::Task(TaskEvent::Succeeded) = event {
            self.worker = None;
        }
        payloads.into_iter().flatten().collect()
    }

    /// `stage.started`, unless it has been said, or these are the hooks of a package that has ended.
    fn begin(&mut self, stage: Stage, worker: Option<&NodeName>) -> Option<WebhookEvent> {
        self.worker = worker.cloned().or(self.worker.take());
        let is_new = self.end.is_none() && self.stage.replace(stage) != Some(stage);
        is_new.then(|| self.about_stage("started", stage.as_str()))
    }

    fn end(&mut self, status: &Status) -> Option<WebhookEvent> {
        if self.end.is_some() {
            return None;
        }
        let word = *self.end.insert(status.as_str());
        let payload = self.about(format!("package.{word}")).with("status", word);
        Some(match status {
            Status::Published => payload.with("tag", self.tag.as_str()),
            Status::Failed { stage, error } => {
                payload.with("failedStage", stage.as_str()).with("error", error.as_str())
            }
            Status::Skipped { blocked_by } => {
                payload.with("code", Code::W194.as_str()).with("blockedBy", blocked_by.as_str())
            }
            Status::Cancelled => payload,
        })
    }

    fn about_stage(&self, what: &str, stage: &str) -> WebhookEvent {
        self.about(format!("stage.{what}")).with("stage", stage)
    }

    fn about(&self, event: String) -> WebhookEvent {
        (self.identity.iter())
            .fold(WebhookEvent::new(event, Some(self.id)), |payload, (key, text)| {
                payload.with(key, text.as_str())
            })
            .with("channel", self.channel.as_deref())
            .with("worker", self.worker.as_ref().map(NodeName::as_str))
    }
}
