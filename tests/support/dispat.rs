//! Running the real `dispat`, to its end or in the background.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::wait::poll;
use super::{Outcome, Sandbox};

/// One invocation, not yet started.
#[derive(Debug)]
#[must_use]
pub(crate) struct Dispat {
    command: Command,
    args: Vec<OsString>,
    sandbox: Sandbox,
    root: PathBuf,
}

impl Dispat {
    pub(super) fn new(sandbox: &Sandbox, root: &Path) -> Self {
        let mut command = sandbox.command(env!("CARGO_BIN_EXE_dispat"));
        command.current_dir(root).env("DISPAT_STATE_DIR", sandbox.path().join("state"));
        Self { command, args: Vec::new(), sandbox: sandbox.clone(), root: root.to_owned() }
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Asks for the JSON log, which [`Outcome::events`] reads.
    pub(crate) fn json(mut self) -> Self {
        // Flags end at `--`, so these go first.
        self.args.splice(..0, ["--log-format".into(), "json".into()]);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Starts in another folder, given relative to the usual one.
    pub(crate) fn in_dir(mut self, relative: &str) -> Self {
        self.command.current_dir(self.root.join(relative));
        self
    }

    /// The bare process, for a test that wires its streams itself.
    pub(crate) fn into_command(mut self) -> Command {
        self.command.args(self.args);
        self.command
    }

    #[track_caller]
    pub(crate) fn run(self) -> Outcome {
        self.spawn().wait()
    }

    pub(crate) fn spawn(self) -> Running {
        let (sandbox, root) = (self.sandbox.clone(), self.root.clone());
        let mut command = self.into_command();
        // Files never fill up as pipes do, and can be read while the process runs.
        let capture = || NamedTempFile::new_in(sandbox.home()).unwrap();
        let (stdout, stderr) = (capture(), capture());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Running { child: command.spawn().unwrap(), stdout, stderr, root, sandbox }
    }
}

/// A `dispat` in the background. Dropping it kills the process.
#[derive(Debug)]
#[must_use]
pub(crate) struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    root: PathBuf,
    sandbox: Sandbox,
}

impl Running {
    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has written to its standard output so far.
    pub(crate) fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.status().is_some()
    }

    #[track_caller]
    pub(crate) fn signal(&mut self, signal: Signal) {
        assert!(!self.has_ended(), "dispat has already ended:\n{}", self.stdout());
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub(crate) fn wait(mut self) -> Outcome {
        let status = poll(|| self.status());
        let (stdout, stderr) = (self.stdout(), read(&self.stderr));
        let Some(status) = status else { panic!("dispat did not end:\n{stdout}{stderr}") };
        assert!(!stderr.contains("panicked at"), "dispat panicked:\n{stdout}{stderr}");
        let (root, sandbox) = (self.root.clone(), self.sandbox.path().to_owned());
        Outcome { status, stdout, stderr, root, sandbox }
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}
