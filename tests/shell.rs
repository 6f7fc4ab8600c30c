//! `LocalShell` on real processes, files and git.

mod commands;
mod contract;
mod foreground;
mod leases;
mod records;
mod revert;

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use dispat_adapters::platform;
use dispat_adapters::shell::LocalShell;
use dispat_core::model::workspace::Repository;

use crate::support::{Repo, Sandbox, wait_for};

/// Runs `test` in a process of its own. What a shell starts inherits the environment, which must not
/// be that of whoever runs the tests.
fn hermetic(test: impl AsyncFnOnce(LocalShell)) {
    if env::var_os("HERMETIC").is_some() {
        let _watchdog = platform::WatchdogProgram::at(env!("CARGO_BIN_EXE_dispat").into());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        return runtime.block_on(test(LocalShell::new(&platform::environment())));
    }
    let output = this_test(&Sandbox::new()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed;"), "{report}");
}

/// Prepares the running test once more, in `sandbox`.
fn this_test(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(env::current_exe().unwrap());
    command.env("HERMETIC", "1").args(["--exact", thread::current().name().unwrap()]);
    command
}

/// A second process of the running test, which stands for another dispat. Dropping it sends SIGKILL.
struct Twin(Child);

impl Twin {
    /// Starts it in `sandbox`, with `variables` on top of the sandbox's.
    fn start(sandbox: &Sandbox, variables: &[(&str, &Path)]) -> Self {
        let mut command = this_test(sandbox);
        command.env("TWIN", "1").envs(variables.iter().copied()).stdout(Stdio::null());
        Self(command.spawn().unwrap())
    }

    fn is_this_process() -> bool {
        env::var_os("TWIN").is_some()
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits until `file` holds a whole line, and gives it.
fn line_in(file: &Path) -> String {
    let line = || Some(fs::read_to_string(file).ok()?.strip_suffix('\n')?.to_owned());
    wait_for(&file.display().to_string(), line)
}

fn repository(repo: &Repo) -> Repository {
    Repository { root: repo.root().to_owned(), ..Repository::default() }
}
