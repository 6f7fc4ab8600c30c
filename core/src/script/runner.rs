//! Running a sequence of commands with its variables, and collecting what it exports.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use super::listing::Listing;
use super::{Exports, Variables, release_variables};
use crate::context::Context;
use crate::environment::expand;
use crate::event::{Event, Place, ScriptEvent};
use crate::name::RepoPath;
use crate::outcome::PackageOutcome;
use crate::plan::{Plan, Planned, ProviderUpdate};
use crate::ports::{Command, CommandError, ShellError};
use crate::workspace::{EnvMap, Workspace};

/// Variables that mean something by being absent, so they must not leak in from an outer run.
const NOT_INHERITED: [&str; 3] = ["DISPAT_BASELINE", "DISPAT_COUNTER", "DISPAT_OLD_COUNTER"];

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
    #[error("interrupted")]
    Interrupted,
}

/// Runs the scripts of one plan.
pub(crate) struct Runner<'a> {
    context: Context<'a>,
    workspace: &'a Workspace,
    listing: Listing<'a>,
    outcomes: RefCell<Vec<PackageOutcome>>,
    /// The listing on disk, from the first script that needs it until it is out of date.
    listing_file: futures::lock::Mutex<Option<PathBuf>>,
    has_warned_of_cut: Cell<bool>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(context: Context<'a>, workspace: &'a Workspace, plan: &'a Plan) -> Self {
        let listing = Listing::new(workspace, plan);
        for (package, key, owner) in &listing.clashes {
            context
                .emit(Place::Package(package), Event::Script(ScriptEvent::KeyClash { key, owner }));
        }
        Self {
            context,
            workspace,
            listing,
            outcomes: RefCell::default(),
            listing_file: futures::lock::Mutex::default(),
            has_warned_of_cut: Cell::new(false),
        }
    }

    /// The variables of a script that belongs to no package.
    pub(crate) fn workspace_variables(&self) -> Variables {
        self.listing.workspace_variables(None)
    }

    /// The variables of a package's script.
    pub(crate) fn package_variables(
        &self,
        planned: &Planned,
        updates: &[ProviderUpdate],
        exports: &Exports,
    ) -> Variables {
        let mut variables = self.listing.workspace_variables(Some(planned.id));
        variables.extend(release_variables(self.workspace, planned));
        variables.extend(self.listing.change_variables(planned, updates));
        variables.extend(exports.variables());
        variables
    }

    /// The variables of a hook that runs once the packages have ended.
    pub(crate) fn outcome_variables(&self) -> Variables {
        let mut variables = self.workspace_variables();
        variables.extend(self.listing.outcome_variables(&self.outcomes.borrow()));
        variables
    }

    /// Tells later scripts how the packages have ended.
    pub(crate) async fn conclude(&self, outcomes: &[PackageOutcome]) {
        self.outcomes.replace(outcomes.to_vec());
        self.remove_listing_file().await;
    }

    pub(crate) async fn remove_listing_file(&self) {
        if let Some(file) = self.listing_file.lock().await.take() {
            // The file is gone even if it was too large to read back, and its content is known.
            let _ = self.context.step(self.context.shell.take_scratch_file(&file)).await;
        }
    }

    /// Runs `script`. Its exports count even when it fails.
    pub(crate) async fn run(&self, script: Script<'_>) -> (Exports, Result<(), ScriptError>) {
        let (stage, place, on_failure) = (script.stage, script.place, script.on_failure);
        let mut exports = Exports::default();
        match (self.run_with_files(script, &mut exports).await, on_failure) {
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
        exports: &mut Exports,
    ) -> Result<(), ScriptError> {
        if script.commands.is_empty() {
            return Ok(());
        }
        if self.listing.was_cut() && !self.has_warned_of_cut.replace(true) {
            self.context.emit(Place::Run, Event::Script(ScriptEvent::VariablesCut));
        }
        script.variables.insert("DISPAT_STAGE".into(), script.stage.into());
        script.variables.insert("DISPAT_WORKSPACE_FILE".into(), self.listing_file().await?);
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

    async fn listing_file(&self) -> Result<String, ShellError> {
        let mut slot = self.listing_file.lock().await;
        let file = if let Some(file) = slot.take() {
            file
        } else {
            let document = self.listing.file(&self.outcomes.borrow());
            self.context.shell.create_scratch_file(&document).await?
        };
        Ok(slot.insert(file).display().to_string())
    }

    async fn run_commands(&self, script: Script<'_>) -> Result<(), ScriptError> {
        let Script { commands, stage, on_failure, place, .. } = script;
        let context = self.context;
        let dir = script.dir.under(&self.workspace.root);
        let env = self.layer(script.env, script.variables);
        let unset: Vec<_> = NOT_INHERITED
            .into_iter()
            .filter(|name| !env.contains_key(*name))
            .map(String::from)
            .collect();
        let output = |stream, line: &str| {
            context.emit(place, Event::Script(ScriptEvent::Output(stream, line)));
        };
        for text in commands {
            if context.is_interrupted() {
                return Err(ScriptError::Interrupted);
            }
            context.emit(place, Event::Script(ScriptEvent::Command(text)));
            let shell = &self.workspace.run.shell;
            let command = Command {
                shell,
                text,
                dir: &dir,
                env: &env,
                unset: &unset,
                grace: context.bounds.grace,
            };
            match (context.shell.run(&command, &output, context.interrupt).await, on_failure) {
                (Err(error), OnFailure::Warn) => self.tolerate(place, stage, &error.into()),
                (result, _) => result?,
            }
        }
        Ok(())
    }

    /// Expands the configured variables and puts the computed ones over them.
    fn layer(&self, configured: &EnvMap, mut computed: Variables) -> Variables {
        let lookup = |name: &str| {
            let inherited =
                || self.context.environment.get(name).filter(|_| !NOT_INHERITED.contains(&name));
            computed.get(name).map(String::as_str).or_else(inherited)
        };
        let expanded: Vec<_> =
            configured.iter().map(|(name, value)| (name.clone(), expand(value, lookup))).collect();
        for (name, value) in expanded {
            self.context.mask.learn(&name, &value);
            if self.workspace.run.secret_variables.contains(&name) {
                self.context.mask.hide(&value);
            }
            computed.entry(name).or_insert(value);
        }
        computed
    }

    fn tolerate(&self, place: Place<'_>, stage: &str, error: &ScriptError) {
        if *error != ScriptError::Interrupted {
            self.context.emit(
                place,
                Event::Script(ScriptEvent::Tolerated { stage, error: &error.to_string() }),
            );
        }
    }
}
