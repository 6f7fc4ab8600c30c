//! Running shell text in dispat's place.

use std::path::PathBuf;

use dispat_adapters::platform::Foreground;
use dispat_core::base::{Interrupt, Variables};
use dispat_core::model::workspace::{Execution, RunSettings};
use dispat_core::ports::CommandError;
use dispat_core::runtime::context::Bounds;

use super::working_folder;
use crate::arguments::scripting::SettingArgs;
use crate::failure::{Exit, Failure, Result};
use crate::process::Process;
use crate::session::Session;

/// A shell, a folder and variables, with dispat's own streams.
#[derive(Clone)]
pub(super) struct Terminal<'a> {
    pub(super) shell: Vec<String>,
    pub(super) dir: PathBuf,
    pub(super) env: Variables,
    /// The inherited variables that are left out, unless `env` has them.
    pub(super) unset: Vec<String>,
    interrupt: &'a Interrupt,
    on_failure: Option<&'a str>,
}

impl<'a> Terminal<'a> {
    /// `/bin/sh` in the folder that `setting` names.
    pub(super) fn new(
        process: &'a Process,
        session: Option<&Session>,
        setting: &'a SettingArgs,
    ) -> Result<Self> {
        let execution = session.and_then(|session| session.workspace.run.execution.as_ref());
        Ok(Self {
            shell: RunSettings::default().shell,
            dir: working_folder(process, session, setting)?,
            env: Variables::new(),
            // A script that had a signing secret could give orders to every node.
            unset: execution.into_iter().flat_map(Execution::secret_variables).cloned().collect(),
            interrupt: &process.interrupt,
            on_failure: setting.on_failure.as_deref().filter(|text| !text.is_empty()),
        })
    }

    /// Runs `texts` in turn until one fails, and gives its status.
    pub(super) async fn run(&self, texts: &[String]) -> Exit {
        for text in texts {
            let exit = self.run_one(text, self.interrupt).await;
            if exit != Exit::Success {
                return exit;
            }
        }
        Exit::Success
    }

    /// The status of the command, given that of its work: `--on-failure` has the last word.
    pub(super) async fn conclude(&self, exit: Exit) -> Exit {
        let Some(text) = self.on_failure.filter(|_| exit != Exit::Success) else { return exit };
        // No interrupt stops it. A signal to the whole group may end the script before dispat has
        // seen it, and would then cut short the very cleaning up that it calls for.
        self.run_one(text, &Interrupt::default()).await
    }

    async fn run_one(&self, text: &str, stop: &Interrupt) -> Exit {
        let Self { shell, dir, env, unset, .. } = self;
        let argv = &[shell, &[text.to_owned()][..]].concat();
        crate::log::make_way().await;
        match (Foreground { argv, dir, env, unset, grace: Bounds::default().grace }).run(stop).await
        {
            Err(CommandError::NotStarted(why)) if !stop.is_raised() => {
                Failure::new("cannot run the script", why).on_stderr().report()
            }
            result => Exit::of_script(&result),
        }
    }
}
