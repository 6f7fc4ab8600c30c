//! The adapters that a run on this machine is made of.

use dispat_adapters::clock::SystemClock;
use dispat_adapters::platform;
use dispat_adapters::shell::LocalShell;
use dispat_core::base::{NodeName, RunId};
use dispat_core::model::workspace::Execution;
use dispat_core::protocols::lock::Owner;
use dispat_core::runtime::context::{Bounds, Context};
use dispat_core::runtime::event::Sink;

use crate::failure::{Failure, Result};
use crate::process::Process;

/// The shell and the clock of one process. Dropping it removes its temporary files.
pub(crate) struct Machine<'a> {
    process: &'a Process,
    shell: LocalShell,
    clock: SystemClock,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(process: &'a Process) -> Self {
        let shell = LocalShell::new(&process.environment).paced_by(crate::log::backlog());
        Self { process, shell, clock: SystemClock::default() }
    }

    /// What a protocol needs in order to run here and report to `events`.
    pub(crate) fn context(&'a self, events: &'a Sink<'a>) -> Context<'a> {
        let Process { environment, mask, interrupt, .. } = self.process;
        Context {
            shell: &self.shell,
            clock: &self.clock,
            events,
            interrupt,
            environment,
            mask,
            env_files: &self.process.env_paths,
            processors: platform::processors(),
            bounds: Bounds::default(),
        }
    }
}

/// This process, as the owner of a new run.
pub(crate) fn new_owner(is_distributed: bool) -> Result<Owner> {
    let run = new_run_id()?;
    Ok(Owner { run, host: platform::host_name(), pid: std::process::id(), is_distributed })
}

/// An id that no other run has.
pub(crate) fn new_run_id() -> Result<RunId> {
    platform::random_id().map(RunId::new).map_err(|error| Failure::new("cannot start", error))
}

pub(crate) fn node_name(settings: &Execution) -> NodeName {
    settings.name.clone().unwrap_or_else(|| NodeName::new(platform::host_name()))
}
