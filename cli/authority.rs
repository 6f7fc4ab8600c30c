//! What a task's scripts may not ask of dispat.
//!
//! This guards against a build script that starts a second release by mistake. It is no sandbox: a
//! script can unset a variable.

use dispat_core::base::{Code, Environment};
use dispat_core::services::worker::{AUTHORITY, AUTHORITY_VARIABLE};

use crate::failure::{Failure, Result};

/// The commands that write a release's records or start work of their own.
const REFUSED: [&str; 7] =
    ["release", "commit", "github", "changelog", "autoversion", "compute", "worker"];

/// Whether this process is part of a task on a worker.
pub(crate) fn is_task(environment: &Environment) -> bool {
    environment.get(AUTHORITY_VARIABLE) == Some(AUTHORITY)
}

/// Refuses the command `word` to a task.
pub(crate) fn check_command(environment: &Environment, word: &str) -> Result<()> {
    if is_task(environment) && REFUSED.contains(&word) {
        return Err(refusal(&format!("run `dispat {word}`")));
    }
    Ok(())
}

pub(crate) fn refusal(deed: &str) -> Failure {
    let cause = format!("a task on a worker may not {deed}");
    Failure::new("refused under a task's authority", cause)
    .code(Code::E226)
    .hint("keep that stage on the orchestrator with runOnly, or take the command out of its script")
    .on_stderr()
}
