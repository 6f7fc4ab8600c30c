//! `LocalShell` on real processes, files and git.

mod contract;

use std::process::Command;
use std::{env, thread};

use dispat_adapters::platform;
use dispat_adapters::shell::LocalShell;
use dispat_core::workspace::Repository;

use crate::support::{Repo, Sandbox};

/// Runs `test` in a process of its own. What a shell starts inherits the environment, which must not
/// be that of whoever runs the tests.
fn hermetic(test: impl AsyncFnOnce(LocalShell)) {
    if env::var_os("HERMETIC").is_some() {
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

fn repository(repo: &Repo) -> Repository {
    Repository { root: repo.root().to_owned(), ..Repository::default() }
}
