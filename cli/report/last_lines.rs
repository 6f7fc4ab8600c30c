//! The last lines that each task has printed, to show with its failure at any level of the log.

use std::collections::{BTreeMap, VecDeque};

use dispat_core::model::workspace::{FlowKey, RunHook};
use dispat_core::runtime::event::{Event, Place, PoolEvent, ScriptEvent};
use dispat_core::runtime::refusal::Refusal;
use dispat_core::runtime::script::Directive;

use super::events::task_at;
use crate::log;

/// What stands for the task of a login. The output of a hook of the whole run is kept under its key.
pub(crate) const LOGIN: &str = "login";

const MOST_LINES: usize = 10;

#[derive(Default)]
pub(crate) struct LastLines(BTreeMap<String, VecDeque<String>>);

impl LastLines {
    pub(crate) fn on_event(&mut self, place: Place<'_>, event: Event<'_>) {
        let line = match event {
            Event::Script(ScriptEvent::Output(_, line)) | Event::Pool(PoolEvent::Log(_, line)) => {
                line
            }
            Event::Script(ScriptEvent::Directive(_, line)) if is_annotation(line) => line,
            _ => return,
        };
        let source = match place {
            Place::Login(_) => Some(LOGIN.into()),
            Place::Hook(hook, _) => Some(hook.key().into()),
            _ => task_at(place),
        };
        if let Some(task) = source.filter(|_| !line.trim().is_empty()) {
            let lines = self.0.entry(task).or_default();
            if lines.len() == MOST_LINES {
                lines.pop_front();
            }
            lines.push_back(line.into());
        }
    }

    /// Gives the lines of `task`, which are not masked yet, and forgets them.
    pub(crate) fn take(&mut self, task: &str) -> Vec<String> {
        self.0.remove(task).unwrap_or_default().into()
    }
}

/// The task whose script has caused `refusal`, if one has.
pub(crate) fn script_behind(refusal: &Refusal) -> Option<String> {
    match refusal {
        Refusal::BeforeAll(_) => Some(RunHook::BeforeAll.key().into()),
        Refusal::NoRights(package, _) => {
            Some(log::task_name(package.as_str(), FlowKey::CheckRights.key()))
        }
        _ => None,
    }
}

fn is_annotation(line: &str) -> bool {
    Directive::parse(line).is_some_and(|directive| ["error", "warning"].contains(&directive.name))
}
