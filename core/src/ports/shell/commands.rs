//! Running the users' commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;

use super::ShellError;
use crate::base::Interrupt;
use crate::model::workspace::Timeout;

/// Processes, and the files through which dispat talks to them.
#[async_trait]
pub trait Commands: Send + Sync {
    /// Runs `command` in a process group of its own, with nothing on its input.
    ///
    /// `output` gets each line that is not empty, without its line end and cut at
    /// [`MAX_LINE_BYTES`]. Once `stop` is raised the group is asked to end, and killed after the
    /// grace period; the call then returns only when the whole group is gone. The same happens
    /// at the command's timeout. A command whose future is dropped is killed.
    async fn run(
        &self,
        command: &Command<'_>,
        output: &Output<'_>,
        stop: &Interrupt,
    ) -> Result<(), CommandError>;

    /// Waits for the end of what finished commands left running in the background, where the `stop`
    /// they ran with has been raised. Such processes are stopped like a running command, and are
    /// left alone otherwise. Call it before giving up a lock.
    async fn await_stopped(&self) {}

    /// Makes a private file with `contents`, outside the repository.
    async fn create_scratch_file(&self, contents: &[u8]) -> Result<PathBuf, ShellError>;

    /// Removes a scratch file and gives what it held, which is nothing if a script removed it. More
    /// than [`MAX_SCRATCH_BYTES`] is an error.
    async fn take_scratch_file(&self, file: &Path) -> Result<Vec<u8>, ShellError>;
}

/// The longest line of a command's output that is reported whole.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The most that is read back from a scratch file.
pub const MAX_SCRATCH_BYTES: usize = 1 << 20;

/// Where the lines of a command go.
pub type Output<'a> = dyn Fn(Stream, &str) + Sync + 'a;

/// One process to start.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    /// The program and the arguments that `text` follows.
    pub shell: &'a [String],
    /// The command, as the user wrote it.
    pub text: &'a str,
    /// The working folder.
    pub dir: &'a Path,
    /// Variables on top of those of this process.
    pub env: &'a BTreeMap<String, String>,
    /// Variables of this process that the command does not inherit.
    pub unset: &'a [String],
    /// How long it has to end once asked to, and how long the pipes are read after it has exited.
    pub grace: Duration,
    /// How long it may run.
    pub timeout: Timeout,
}

/// One of the two outputs of a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// How a command failed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub enum CommandError {
    /// It exited with this status.
    #[error("exit status {0}")]
    Status(i32),
    /// A signal ended it, named as in `terminated` or `killed`.
    #[error("signal: {0}")]
    Signal(String),
    /// It never started.
    #[error("{0}")]
    NotStarted(String),
    /// It was ended because it had run for this long.
    #[error("timed out after {0}; if it needs longer, raise the key `timeout`")]
    TimedOut(Timeout),
}

impl CommandError {
    /// Whether the command itself has said that it failed.
    ///
    /// A shell exits with 128 plus the signal when its child is killed, and `timeout` with 124. Neither
    /// knows how far the child had come. A negative status is one that could not be read.
    pub fn is_reported(&self) -> bool {
        matches!(self, Self::Status(1..=123 | 125..=128 | 193..))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_status_of_the_commands_own_is_a_report() {
        for status in [1, 123, 125, 127, 128, 193, 255] {
            assert!(CommandError::Status(status).is_reported(), "{status}");
        }
        let others =
            [CommandError::Signal("killed".into()), CommandError::TimedOut(Timeout::default())];
        for error in [-1, 124, 129, 137, 192].map(CommandError::Status).into_iter().chain(others) {
            assert!(!error.is_reported(), "{error}");
        }
    }
}
