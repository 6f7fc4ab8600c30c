//! `dispat compute`: suggestions for the configuration, and applying those that are accepted.

use std::io::{self, BufRead, Read};
use std::path::Path;

use dispat_adapters::atomic_file;
use dispat_adapters::config_files::DiskFiles;
use dispat_core::commands::setup::compute::{self, Computed, Suggestion};
use dispat_core::config::{self, Amended, Declared};
use tracing::warn;

use super::print_line;
use crate::arguments::manifests::ComputeArgs;
use crate::failure::{Exit, Failure, Result};
use crate::log::{self, Stream};
use crate::machine::Machine;
use crate::process::Process;
use crate::report;
use crate::session::{Session, Setup};

const MAX_ANSWER_BYTES: u64 = 4096;

pub(super) fn run(Setup { process, config }: Setup, args: &ComputeArgs) -> Result<Exit> {
    let (found, declared) = config::discover_declared(&DiskFiles, &config)
        .map_err(|error| Failure::new("package discovery failed", error))?;
    let session = Session { process, workspace: found.workspace };
    session.process.block_on(suggest(&session, &declared, args))
}

async fn suggest(session: &Session, declared: &Declared, args: &ComputeArgs) -> Result<Exit> {
    let (workspace, selection) = (&session.workspace, &session.select(&args.selection)?);
    let machine = Machine::new(&session.process);
    let events = report::events::logger(workspace);
    let work = compute::compute(machine.context(&events), workspace, declared, selection);
    let Computed { suggestions, detected, declared: edges, no_history } =
        session.process.unless_interrupted(work).await?;
    if let Some(error) = &no_history {
        warn!(%error, "cannot read the tags, so no baselines are suggested");
    }
    if suggestions.is_empty() {
        let subject =
            if no_history.is_some() { "dependencies" } else { "dependencies and baselines" };
        let scope =
            if selection.is_everything() { String::new() } else { format!(" for {selection}") };
        let found = format!("{detected} detected edge(s), {edges} declared");
        print_line(format_args!("{subject} are in sync{scope}: {found}"))?;
        return Ok(Exit::Success);
    }
    let accepted = if args.interactive && !args.check {
        choose(&session.process, &suggestions).await?
    } else {
        suggestions.iter().try_for_each(print_line)?;
        if args.check || !args.write {
            let advice = "apply all with --write, choose with --interactive";
            print_line(format_args!("{} suggestion(s); {advice}", suggestions.len()))?;
            return Ok(Exit::failure_if(args.check));
        }
        suggestions.iter().collect()
    };
    if accepted.is_empty() {
        return print_line("nothing accepted; the configuration is unchanged")
            .map(|()| Exit::Success);
    }
    let amended = compute::apply(&DiskFiles, declared, &accepted).map_err(|error| {
        Failure::new("cannot update the configuration", error).state("nothing was written")
    })?;
    store(&amended)?;
    let shown =
        |path: &Path| path.strip_prefix(&workspace.root).unwrap_or(path).display().to_string();
    let files = amended.iter().map(|file| shown(&file.path)).collect::<Vec<_>>().join(", ");
    let count = accepted.len();
    print_line(format_args!(
        "applied {count} change(s) to {files} (previous copies carry the .backup suffix)"
    ))?;
    Ok(Exit::Success)
}

/// Asks about each suggestion. The end of the input declines the rest.
async fn choose<'a>(
    process: &Process,
    suggestions: &'a [Suggestion],
) -> Result<Vec<&'a Suggestion>> {
    let mut accepted = Vec::new();
    for suggestion in suggestions {
        log::print(Stream::Stdout, &format!("{suggestion}\n  apply? [y/N] "))
            .map_err(Failure::unwritten)?;
        let read = tokio::task::spawn_blocking(|| {
            let mut answer = Vec::new();
            io::stdin().lock().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut answer).map(|_| answer)
        });
        match process.unless_interrupted(read).await? {
            Ok(Ok(answer)) if !answer.is_empty() => {
                let is_yes =
                    matches!(answer.trim_ascii().to_ascii_lowercase().as_slice(), b"y" | b"yes");
                accepted.extend(is_yes.then_some(suggestion));
            }
            _ => return print_line("").map(|()| accepted),
        }
    }
    Ok(accepted)
}

/// Every copy is made before the first file is replaced.
fn store(amended: &[Amended]) -> Result<()> {
    let failure = |path: &Path, error: io::Error| {
        let cause = format!("cannot write {}: {error}", path.display());
        Failure::new("cannot update the configuration", cause)
    };
    for Amended { path, before, .. } in amended {
        let backup = path.with_added_extension("backup");
        atomic_file::replace_like(&backup, before, path)
            .map_err(|error| failure(&backup, error).state("nothing was changed"))?;
    }
    for Amended { path, after, .. } in amended {
        atomic_file::replace(path, after).map_err(|error| {
            failure(path, error)
                .state("other files may have changed; their previous copies end in .backup")
        })?;
    }
    Ok(())
}
