//! `dispat run`: one script in many packages, providers first.
//!
//! A sweep records nothing, so it takes no lock and runs no hooks.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use crate::context::Context;
use crate::event::{Event, Place, SweepEvent};
use crate::plan::{Plan, Planned};
use crate::schedule::Schedule;
use crate::script::{Exports, OnFailure, Runner, Script};
use crate::workspace::{PackageId, Workspace};

/// One run of a script over some packages.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    /// The machine that it runs on.
    pub context: Context<'a>,
    /// The packages and their scripts.
    pub workspace: &'a Workspace,
    /// The versions that the scripts are told about.
    pub plan: &'a Plan,
    /// The packages that it visits.
    pub covered: &'a [PackageId],
    /// The script, in lower case. A package that does not have it is passed over.
    pub script: &'a str,
    /// Words for the script's last command.
    pub arguments: &'a [String],
    /// What a failure means for the package's consumers.
    pub on_error: OnError,
}

/// What a sweep does with the consumers of a package that failed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnError {
    /// Skips them, and theirs.
    #[default]
    Skip,
    /// Runs them.
    Continue,
}

/// How many packages of a sweep ended in each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Tally {
    /// The script succeeded.
    pub ran: usize,
    /// The script failed.
    pub failed: usize,
    /// A provider failed or was skipped.
    pub skipped: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum End {
    Ran,
    Failed,
    Skipped,
    /// It has no such script, or the sweep was interrupted.
    Idle,
}

/// For each covered package, how it ended and what it hands downstream.
type Ends = BTreeMap<PackageId, OnceCell<(End, Exports)>>;

impl Sweep<'_> {
    /// Runs the script everywhere.
    pub async fn run(self) -> Tally {
        let Self { context, workspace, plan, .. } = self;
        let runner = Runner::new(context, workspace, plan);
        let ends: Ends = self.covered.iter().map(|id| (*id, OnceCell::new())).collect();
        let visit = async |planned: &Planned| {
            let end = context.contained(self.visit(planned, &runner, &ends)).await;
            ends[&planned.id]
                .get_or_init(|| end.unwrap_or_else(|_| (End::Failed, Exports::default())));
        };
        self.schedule(&ends).drive(context.interrupt, visit).await;
        let _ = context.contained(context.shell.await_stopped()).await;
        runner.remove_listing_file().await;

        let count = |wanted| {
            ends.values().filter_map(OnceCell::get).filter(|(end, _)| *end == wanted).count()
        };
        Tally { ran: count(End::Ran), failed: count(End::Failed), skipped: count(End::Skipped) }
    }

    fn schedule(&self, covered: &Ends) -> Schedule<&Planned> {
        let workspace = self.workspace;
        let mut packages: Vec<_> =
            self.plan.packages.iter().filter(|planned| covered.contains_key(&planned.id)).collect();
        packages.sort_by_key(|planned| &workspace[planned.id].name);
        let mut schedule = Schedule::new();
        let budget = schedule.budget(self.context.slots(workspace.run.budget.build));
        let tasks: BTreeMap<_, _> = (packages.into_iter())
            .map(|planned| {
                (planned.id, schedule.task(planned, budget, workspace[planned.id].weight.build))
            })
            .collect();
        for (consumer, &task) in &tasks {
            for &first in workspace[*consumer]
                .distinct_providers()
                .filter_map(|provider| tasks.get(&provider))
            {
                schedule.order(first, task);
            }
        }
        schedule
    }

    async fn visit(&self, planned: &Planned, runner: &Runner<'_>, ends: &Ends) -> (End, Exports) {
        let Self { context, workspace, .. } = *self;
        let package = &workspace[planned.id];
        let stage = &format!("run:{}", self.script);
        let place = Place::Sweep { package: &package.name, stage };
        let emit = |event: SweepEvent<'_>| context.emit(place, Event::Sweep(event));

        let providers: BTreeMap<_, _> = (package.distinct_providers())
            .filter_map(|provider| Some((&workspace[provider].name, ends.get(&provider)?.get()?)))
            .collect();
        let mut exports = Exports::default();
        for (_, theirs) in providers.values() {
            exports.merge(theirs);
        }
        let fallen =
            providers.iter().find(|(_, (end, _))| matches!(end, End::Failed | End::Skipped));
        if let Some((provider, _)) = fallen.filter(|_| self.on_error == OnError::Skip) {
            emit(SweepEvent::Skipped(provider));
            return (End::Skipped, exports);
        }
        let Some(commands) = package.scripts.get(self.script).filter(|_| !context.is_interrupted())
        else {
            return (End::Idle, exports);
        };

        emit(SweepEvent::Started);
        let script = Script {
            commands: &with_arguments(commands, self.arguments),
            stage,
            on_failure: OnFailure::Stop,
            place,
            dir: &package.dir,
            env: &package.env,
            variables: runner.package_variables(planned, &planned.updates, &exports),
            exporter: Some(package.name.as_str()),
        };
        let (own, result) = runner.run(script).await;
        exports.merge(&own);
        let Err(error) = result else { return (End::Ran, exports) };
        if context.is_interrupted() {
            emit(SweepEvent::Stopped(&error.to_string()));
            return (End::Idle, exports);
        }
        emit(SweepEvent::Failed(&error.to_string()));
        (End::Failed, exports)
    }
}

fn with_arguments(commands: &[String], arguments: &[String]) -> Vec<String> {
    let mut commands = commands.to_vec();
    if let Some(last) = commands.last_mut().filter(|_| !arguments.is_empty()) {
        // A YAML block ends in a newline, after which the arguments would be a command of their own.
        last.truncate(last.trim_end_matches(['\r', '\n']).len());
        last.extend(arguments.iter().flat_map(|argument| [" ".into(), quote(argument)]));
    }
    commands
}

/// Spells `word` so that a POSIX shell reads it as one word, and as nothing but text.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_special = |c: char| c.is_whitespace() || r#"|&;<>()$`\"'*?[]#~!{}"#.contains(c);
    if word.is_empty() || word.contains(is_special) {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    } else {
        word.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_join_the_last_command_as_text() {
        let commands = ["a".to_owned(), "b\n".to_owned()];
        let arguments = ["--x=1", "", "it's", "$(id)", "a b"].map(String::from);
        assert_eq!(
            with_arguments(&commands, &arguments),
            ["a", r"b --x=1 '' 'it'\''s' '$(id)' 'a b'"]
        );
        assert_eq!(with_arguments(&commands, &[]), commands);
    }
}
