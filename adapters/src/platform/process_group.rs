//! A child together with everything that it starts.

use std::io;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// The process group that a child leads. Dropping it kills the group, unless it was released.
#[derive(Debug)]
pub(crate) struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    /// Starts `command` as the leader of a new group, out of reach of the terminal's Ctrl-C.
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self::led_by(child.id());
        Ok((child, group))
    }

    /// The same, for a thread that may block.
    pub(crate) fn spawn_blocking(
        command: &mut std::process::Command,
    ) -> io::Result<(std::process::Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self::led_by(Some(child.id()));
        Ok((child, group))
    }

    fn led_by(id: Option<u32>) -> Self {
        Self(id.and_then(|id| i32::try_from(id).ok()).and_then(Pid::from_raw))
    }

    /// Leaves whatever is still in the group running.
    pub(crate) fn release(mut self) {
        self.0 = None;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // The only failure is that the group has ended by itself.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
