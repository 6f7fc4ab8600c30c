//! Running the commands of one task, and keeping what they export and print.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::task::Task;
use super::{AUTHORITY, AUTHORITY_VARIABLE, Worker};
use crate::base::Variables;
use crate::model::workspace::{FlowKey, Timeout};
use crate::ports::ShellError;
use crate::protocols::mail::{Phase, Work};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ScriptEvent, TaskEvent};
use crate::runtime::script::{Executor, Exports, OnFailure, Script, ScriptError};

/// How much of its output a failed attempt may send back.
const LOG_LINES: usize = 200;
const LOG_LINE_CHARS: usize = 1000;

pub(super) struct Scripts<'t> {
    worker: &'t Worker<'t>,
    task: &'t Task,
    /// The file behind `DISPAT_WORKSPACE_FILE`, once a script has needed it.
    listing: OnceCell<PathBuf>,
    /// What the task's own commands have exported.
    pub(super) exports: Exports,
    /// The last lines that the commands have printed.
    log: Mutex<VecDeque<String>>,
}

impl<'t> Scripts<'t> {
    pub(super) fn new(worker: &'t Worker<'t>, task: &'t Task) -> Self {
        let (listing, exports, log) = Default::default();
        Self { worker, task, listing, exports, log }
    }

    /// The end of the output. It is masked again, since a script may name a secret only after it has
    /// printed it.
    pub(super) fn log(&self) -> Vec<String> {
        let lines = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        lines.iter().map(|line| self.worker.context.mask.apply(line).into_owned()).collect()
    }

    /// Runs the commands of `phase` in the checkout at `root`.
    pub(super) async fn run(&mut self, phase: Phase, root: &Path) -> Result<(), ScriptError> {
        let Self { worker, task, .. } = *self;
        let assignment = &task.assignment;
        let frame = &assignment.frame;
        let (commands, stage) = match (phase, task.header.kind) {
            (Phase::Before, Work::Publish) => (&frame.before, FlowKey::BeforePublish.key()),
            (Phase::Before, _) => (&frame.before, FlowKey::BeforeBuild.key()),
            (Phase::After, _) => (&frame.after, FlowKey::PostBuild.key()),
            (_, Work::Prepare) => (&frame.commands, FlowKey::Build.key()),
            _ => (&frame.commands, task.stage.as_str()),
        };
        if commands.is_empty() {
            return Ok(());
        }
        let Context { events: outer, mask, .. } = worker.context;
        let log = &self.log;
        let events = |place: Place<'_>, event: Event<'_>| {
            if let Event::Script(ScriptEvent::Output(_, line) | ScriptEvent::Directive(_, line)) =
                event
            {
                keep_line(log, &mask.apply(line));
            }
            outer(place, event);
        };
        let context = Context { events: &events, interrupt: &task.stop, ..worker.context };
        if phase == Phase::Commands {
            context.emit(task.place(), Event::Task(TaskEvent::Started(stage)));
        }
        let executor = Executor {
            context,
            root,
            shell: &assignment.shell,
            secret_names: &assignment.secret_names,
            execution: Some(worker.settings),
        };
        let timeout = assignment.timeout_millis.map(Duration::from_millis);
        let script = Script {
            commands,
            stage,
            on_failure: OnFailure::Stop,
            place: task.place(),
            dir: &assignment.package.dir,
            env: &Arc::new(pairs(&assignment.static_env)),
            timeout: timeout.map_or_else(Timeout::default, Timeout),
            variables: self.variables(),
            exporter: Some(assignment.package.name.as_str()),
        };
        let (exports, result) = executor.run(script, self.listing_file()).await;
        self.exports.merge(&exports);
        result
    }

    fn variables(&self) -> Variables {
        let Worker { context, name, .. } = *self.worker;
        let mut exports = Exports::default();
        exports.receive(context.without_shell(), &self.task.assignment.exports);
        exports.merge(&self.exports);
        // They describe the run that started this process, if one did, and not this task's.
        let inherited = context.environment.iter().map(|(name, _)| name);
        let inherited = inherited.filter(|name| name.starts_with("DISPAT_INTERNAL_WORKSPACE_"));
        let mut variables: Variables = inherited.map(|name| (name.into(), String::new())).collect();
        variables.extend(pairs(&self.task.assignment.env));
        variables.extend(exports.variables());
        variables.insert(AUTHORITY_VARIABLE.into(), AUTHORITY.into());
        variables.insert("DISPAT_EXECUTION_NODE".into(), name.to_string());
        variables
    }

    async fn listing_file(&self) -> Result<String, ShellError> {
        if let Some(file) = self.listing.get() {
            return Ok(file.display().to_string());
        }
        let listing = self.task.assignment.workspace.as_bytes();
        let file = self.worker.context.shell.create_scratch_file(listing).await?;
        Ok(self.listing.get_or_init(|| file).display().to_string())
    }

    pub(super) async fn remove_listing_file(&self) {
        if let Some(file) = self.listing.get() {
            let _ =
                self.worker.context.step(self.worker.context.shell.take_scratch_file(file)).await;
        }
    }
}

fn keep_line(log: &Mutex<VecDeque<String>>, line: &str) {
    let mut lines = log.lock().unwrap_or_else(PoisonError::into_inner);
    if lines.len() == LOG_LINES {
        lines.pop_front();
    }
    lines.push_back(line.chars().take(LOG_LINE_CHARS).collect());
}

fn pairs(lines: &[String]) -> BTreeMap<String, String> {
    let pairs = lines.iter().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}
