//! What `dispat commit` needs of this machine: its turn at the index, remotes and a file to export to.

use std::fs::OpenOptions;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use dispat_adapters::git::remote::common_dir;
use dispat_adapters::local_lock::{Attempt, LocalLock};
use dispat_core::commands::step::{CommitOptions, Committed, StepSweep};
use dispat_core::ports::{RemoteRefs, ShellError};

use super::OUTPUT_VARIABLE;
use crate::arguments::steps::CommitArgs;
use crate::failure::{Failure, Result};
use crate::session::Session;
use crate::stores::release_remotes;

/// How long a step waits for the other steps of its checkout, and how often it asks.
const PATIENCE: Duration = Duration::from_mins(10);
const POLL: Duration = Duration::from_millis(20);

pub(super) async fn run(
    session: &Session,
    sweep: StepSweep<'_>,
    args: &CommitArgs,
) -> Result<Committed> {
    let (Session { process, workspace }, covered) = (session, sweep.turns.covered);
    if args.tag_name.is_some() && covered.len() > 1 {
        let cause = format!("--tag-name names one tag, and {} packages are covered", covered.len());
        return Err(Failure::new("refusing to commit", cause).hint("select one with --package"));
    }
    let mut turns = Vec::new();
    for (id, repository) in workspace.repositories() {
        if covered.iter().any(|package| workspace[*package].repository == id) {
            turns.push(process.unless_interrupted(take_turn(&repository.root)).await??);
        }
    }
    let refs = release_remotes(workspace);
    let remotes: Vec<_> = refs.iter().map(|refs| refs as &dyn RemoteRefs).collect();
    let export = |line: &str| {
        let Some(path) = process.environment.non_empty(OUTPUT_VARIABLE) else { return Ok(()) };
        append(path, line).map_err(|error| ShellError::file("export to", path, error))
    };
    let order = CommitOptions {
        tags: args.tag,
        tag_name: args.tag_name.as_ref(),
        may_force: !args.no_force,
        remotes: args.push.then_some(&remotes),
        export: &export,
    };
    Ok(sweep.commit(order).await)
}

/// The packages of a run publish side by side, and git fails the second of two commits at once. Only
/// steps take this lock, so none waits for the run that has called it.
async fn take_turn(root: &Path) -> Result<LocalLock> {
    let refusal = |cause: &dyn std::fmt::Display| {
        Failure::new("refusing to commit", cause).state("nothing was changed")
    };
    let file = common_dir(root).map_err(|error| refusal(&error))?.join("dispat/commit.lock");
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        match LocalLock::take(&file) {
            Ok(Attempt::Taken(lease)) => return Ok(lease),
            Ok(Attempt::Held(_)) => tokio::time::sleep(POLL).await,
            Err(error) => return Err(refusal(&format_args!("{}: {error}", file.display()))),
        }
    }
    Err(refusal(&"another `dispat commit` is still at work in this repository")
        .hint("see what it waits for; a git hook cannot call `dispat commit`"))
}

/// Adds `line`, after a line end if the script has left its own last line without one.
pub(super) fn append(path: &str, line: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
    let mut last = *b"\n";
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    let gap = if last == *b"\n" { "" } else { "\n" };
    file.write_all(format!("{gap}{line}\n").as_bytes())
}
