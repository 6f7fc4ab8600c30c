//! The scripts of one plan, and what they are told about it.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{Either, select};

use super::listing::Listing;
use super::{Executor, Exports, OnFailure, Script, ScriptError};
use crate::base::{Interrupt, Variables};
use crate::model::outcome::PackageOutcome;
use crate::model::workspace::{LockRule, Workspace};
use crate::planning::plan::{Plan, Planned, ProviderUpdate};
use crate::ports::{Commands, ShellError};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ScriptEvent};
use crate::runtime::runs::{Guard, Run};

/// Runs the scripts of one plan.
pub(crate) struct Runner<'a> {
    context: Context<'a, dyn Commands>,
    workspace: &'a Workspace,
    listing: Listing<'a>,
    outcomes: RefCell<Vec<PackageOutcome>>,
    /// The listing on disk, from the first script that needs it until it is out of date.
    listing_file: futures::lock::Mutex<Option<PathBuf>>,
    has_warned_of_cut: Cell<bool>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(
        context: Context<'a, dyn Commands>,
        workspace: &'a Workspace,
        plan: &'a Plan,
    ) -> Self {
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
        let mut variables = self.listing.package_variables(planned, updates);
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

    /// Runs `script`, under the named locks of `guard` if it has any. Its exports count even when it
    /// fails.
    pub(crate) async fn run(
        &self,
        mut script: Script<'_>,
        guard: Option<&Guard>,
    ) -> (Exports, Result<(), ScriptError>) {
        let interrupt = guard.map_or(self.context.interrupt, |guard| &guard.stop);
        script.variables.extend(guard.into_iter().flat_map(|guard| guard.variables.clone()));
        let executor =
            Executor::of(Context { interrupt, ..self.context }, self.workspace, script.dir);
        executor.run(script, self.listing_file()).await
    }

    /// Runs `script` even if the run is interrupted, and then stops it after `limit`.
    pub(crate) async fn run_despite_interrupt(
        &self,
        script: Script<'_>,
        limit: Duration,
    ) -> Result<(), ScriptError> {
        let interrupt = &Interrupt::default();
        let executor =
            Executor::of(Context { interrupt, ..self.context }, self.workspace, script.dir);
        let deadline = async {
            self.context.interrupt.raised().await;
            self.context.clock.sleep(limit).await;
            interrupt.raise();
        };
        match select(pin!(executor.run(script, self.listing_file())), pin!(deadline)).await {
            Either::Left(((_, result), _)) => result,
            Either::Right(((), stopping)) => stopping.await.1,
        }
    }

    /// Runs `script` under the locks that `rules` ask for.
    pub(crate) async fn run_under(
        &self,
        script: Script<'_>,
        run: &Run<'_>,
        rules: &[Arc<LockRule>],
    ) -> (Exports, Result<(), ScriptError>) {
        if rules.is_empty() {
            return self.run(script, None).await;
        }
        let Script { place, stage, on_failure, .. } = script;
        let (variables, mut exports) = (script.variables.clone(), Exports::default());
        let work = async |guard: Option<&Guard>| {
            let result;
            (exports, result) = self.run(script, guard).await;
            result
        };
        let error = match run.under(place, rules, || variables, work).await {
            Ok((result, None)) => return (exports, result),
            Ok((_, Some(error))) | Err(error) => error.to_string(),
        };
        if on_failure == OnFailure::Stop {
            return (exports, Err(ScriptError::Lock(error)));
        }
        self.context.emit(place, Event::Script(ScriptEvent::Tolerated { stage, error: &error }));
        (exports, Ok(()))
    }

    /// The listing, for a script that runs on another machine.
    pub(crate) fn listing(&self) -> String {
        self.warn_of_cut();
        String::from_utf8_lossy(&self.listing.file(&self.outcomes.borrow())).into_owned()
    }

    async fn listing_file(&self) -> Result<String, ShellError> {
        self.warn_of_cut();
        let mut slot = self.listing_file.lock().await;
        let file = if let Some(file) = slot.take() {
            file
        } else {
            let document = self.listing.file(&self.outcomes.borrow());
            self.context.shell.create_scratch_file(&document).await?
        };
        Ok(slot.insert(file).display().to_string())
    }

    fn warn_of_cut(&self) {
        if self.listing.was_cut() && !self.has_warned_of_cut.replace(true) {
            self.context.emit(Place::Run, Event::Script(ScriptEvent::VariablesCut));
        }
    }
}
