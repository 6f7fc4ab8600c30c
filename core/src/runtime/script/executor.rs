//! Running a sequence of commands with its variables, and collecting what it exports.

use std::path::Path;

use super::Exports;
use super::directive::{Directive, without_stray_secret};
use crate::base::{RepoPath, Variables, expand};
use crate::model::workspace::{EnvMap, Execution, Timeout, Workspace};
use crate::ports::{Command, CommandError, Commands, MAX_LINE_BYTES, ShellError, Stream};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ScriptEvent};

/// The variables that hold what commits say, one description a line.
const COMMIT_TEXT: [&str; 3] = ["DISPAT_BREAKING_CHANGES", "DISPAT_FEATURES", "DISPAT_FIXES"];

/// Variables that mean something by being absent, so they must not leak in from an outer run.
pub const NOT_INHERITED: [&str; 3] = ["DISPAT_BASELINE", "DISPAT_COUNTER", "DISPAT_OLD_COUNTER"];

/// A sequence of commands, and all that goes with it.
pub(crate) struct Script<'a> {
    pub(crate) commands: &'a [String],
    /// What it sees as `DISPAT_STAGE`.
    pub(crate) stage: &'a str,
    pub(crate) on_failure: OnFailure,
    pub(crate) place: Place<'a>,
    pub(crate) dir: &'a RepoPath,
    /// The configured variables.
    pub(crate) env: &'a EnvMap,
    /// How long each command may run.
    pub(crate) timeout: Timeout,
    /// The computed variables, which win over the configured ones.
    pub(crate) variables: Variables,
    /// The package or space that its exports are credited to. Without one it cannot export.
    pub(crate) exporter: Option<&'a str>,
}

/// What a failed command means for its sequence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnFailure {
    /// The sequence ends and has failed.
    Stop,
    /// It is reported, and the sequence goes on.
    Warn,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ScriptError {
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error(transparent)]
    NotPrepared(#[from] ShellError),
    /// Every command succeeded, and what they exported cannot be used.
    #[error("{0}")]
    Exports(String),
    #[error("{0}")]
    Lock(String),
    #[error("interrupted")]
    Interrupted,
}

impl ScriptError {
    /// Whether a command has run to its own end and said that it failed. One that dispat has stopped
    /// may exit with any status, so the caller has to rule that out.
    pub(crate) fn is_reported(&self) -> bool {
        matches!(self, Self::Command(error) if error.is_reported())
    }
}

/// Runs scripts in one checkout. It knows nothing of a plan, and neither does a worker.
#[derive(Clone, Copy)]
pub(crate) struct Executor<'a> {
    pub(crate) context: Context<'a, dyn Commands>,
    pub(crate) root: &'a Path,
    /// The program and the arguments that each command follows.
    pub(crate) shell: &'a [String],
    /// The configured variables whose values are masked, whatever they are called.
    pub(crate) secret_names: &'a [String],
    /// The settings of this node.
    pub(crate) execution: Option<&'a Execution>,
}

impl<'a> Executor<'a> {
    /// The executor for the folder `dir` of the checkout that `workspace` was read from.
    pub(crate) fn of(
        context: Context<'a, dyn Commands>,
        workspace: &'a Workspace,
        dir: &RepoPath,
    ) -> Self {
        let Workspace { root, run, .. } = workspace;
        let (shell, secret_names) = (workspace.shell_in(dir), &run.secret_variables);
        Self { context, root, shell, secret_names, execution: run.execution.as_ref() }
    }

    /// Runs `script`. Its exports count even when it fails. `listing` gives the file that lists the
    /// workspace, and is awaited only if there is a command to read it.
    pub(crate) async fn run(
        &self,
        script: Script<'_>,
        listing: impl Future<Output = Result<String, ShellError>>,
    ) -> (Exports, Result<(), ScriptError>) {
        let (stage, place, on_failure) = (script.stage, script.place, script.on_failure);
        let mut exports = Exports::default();
        match (self.run_with_files(script, listing, &mut exports).await, on_failure) {
            (Err(error), OnFailure::Warn) => {
                self.tolerate(place, stage, &error);
                (exports, Ok(()))
            }
            (result, _) => (exports, result),
        }
    }

    async fn run_with_files(
        &self,
        mut script: Script<'_>,
        listing: impl Future<Output = Result<String, ShellError>>,
        exports: &mut Exports,
    ) -> Result<(), ScriptError> {
        if script.commands.is_empty() {
            return Ok(());
        }
        script.variables.insert("DISPAT_WORKSPACE_FILE".into(), listing.await?);
        let Some(exporter) = script.exporter else { return self.run_commands(script).await };

        let source = format!("{exporter}:{}", script.stage);
        let file = self.context.shell.create_scratch_file(b"").await?;
        script.variables.insert("DISPAT_OUTPUT".into(), file.display().to_string());
        let result = self.run_commands(script).await;
        // A panic here must not hide that the commands have succeeded: they may have published.
        let written = self.context.step(self.context.shell.take_scratch_file(&file)).await;
        let parsed = (written.map_err(|error| format!("DISPAT_OUTPUT: {error}")))
            .and_then(|bytes| Exports::parse(&bytes, &source).map_err(|error| error.to_string()));
        match parsed {
            Ok(parsed) => {
                parsed.pairs().for_each(|(name, value)| self.context.mask.learn(name, value));
                *exports = parsed;
                result
            }
            Err(error) => result.and(Err(ScriptError::Exports(error))),
        }
    }

    /// Runs `script` without a listing to read or a file to export to.
    pub(crate) async fn run_commands(&self, mut script: Script<'_>) -> Result<(), ScriptError> {
        script.variables.insert("DISPAT_STAGE".into(), script.stage.into());
        let Script { commands, stage, on_failure, place, timeout, .. } = script;
        let context = self.context;
        let dir = script.dir.under(self.root);
        let env = self.layer(script.env, script.variables);
        let unset = self.not_inherited().filter(|name| !env.contains_key(*name));
        let unset: Vec<_> = unset.map(String::from).collect();
        let output = |stream, line: &str| self.report_line(place, &env, stream, line);
        for text in commands {
            if context.is_interrupted() {
                return Err(ScriptError::Interrupted);
            }
            context.emit(place, Event::Script(ScriptEvent::Command(text)));
            let command = Command {
                shell: self.shell,
                text,
                dir: &dir,
                env: &env,
                unset: &unset,
                grace: context.bounds.grace,
                timeout,
            };
            match (context.shell.run(&command, &output, context.interrupt).await, on_failure) {
                (Err(error), OnFailure::Warn) => self.tolerate(place, stage, &error.into()),
                (result, _) => result?,
            }
        }
        Ok(())
    }

    /// Reports one line of the output of a command that has the variables `env`.
    fn report_line(&self, place: Place<'_>, env: &Variables, stream: Stream, line: &str) {
        let emit = |event: ScriptEvent<'_>| self.context.emit(place, Event::Script(event));
        // The cut comes up to three bytes early, at the start of a character.
        let is_cut = line.len() + 3 >= MAX_LINE_BYTES;
        let line = if is_cut { self.context.mask.without_cut_secret(line) } else { line };
        // `echo "$DISPAT_FIXES"` must not let the author of a commit give orders to the runner.
        let is_from_commit = || {
            let mut descriptions = COMMIT_TEXT.iter().filter_map(|name| env.get(*name));
            descriptions.any(|text| {
                text.lines().any(|it| it.split_whitespace().eq(line.split_whitespace()))
            })
        };
        let Some(directive) = Directive::parse(line).filter(|_| !is_from_commit()) else {
            return emit(ScriptEvent::Output(stream, &without_stray_secret(line)));
        };
        let Some(secrets) = directive.secrets() else {
            return emit(ScriptEvent::Directive(stream, &without_stray_secret(line)));
        };
        for secret in secrets.iter().filter(|secret| !secret.trim().is_empty()) {
            self.context.mask.hide(secret);
            emit(ScriptEvent::Secret(secret));
        }
    }

    /// Expands the configured variables and puts the computed ones over them.
    fn layer(&self, configured: &EnvMap, mut computed: Variables) -> Variables {
        let lookup = |name: &str| {
            let is_inherited = self.not_inherited().all(|hidden| hidden != name);
            let inherited = self.context.environment.get(name).filter(|_| is_inherited);
            computed.get(name).map(String::as_str).or(inherited)
        };
        let expanded: Vec<_> =
            configured.iter().map(|(name, value)| (name.clone(), expand(value, lookup))).collect();
        for (name, value) in expanded {
            self.context.mask.learn(&name, &value);
            if self.secret_names.contains(&name) {
                self.context.mask.hide(&value);
            }
            computed.entry(name).or_insert(value);
        }
        computed
    }

    /// A script that had a signing secret could give orders to every node.
    fn not_inherited(&self) -> impl Iterator<Item = &str> {
        let signing = self.execution.into_iter().flat_map(Execution::secret_variables);
        NOT_INHERITED.into_iter().chain(signing.map(String::as_str))
    }

    fn tolerate(&self, place: Place<'_>, stage: &str, error: &ScriptError) {
        if *error != ScriptError::Interrupted {
            let error = &error.to_string();
            self.context.emit(place, Event::Script(ScriptEvent::Tolerated { stage, error }));
        }
    }
}
