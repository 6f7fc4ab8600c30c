//! `dispat changelog`, `commit` and `github`, alone or from a script of a running release.

mod commit;
mod settings;

use std::fs::File;
use std::io::{ErrorKind, Read};

use dispat_adapters::git::local;
use dispat_core::commands::release::{DRY_RUN_VARIABLE, PROPOSAL_VARIABLE};
use dispat_core::commands::step::{ForgeOptions, OuterRun, StepSweep};
use dispat_core::planning::plan::Plan;
use dispat_core::planning::selection::{Selection, Terms};
use dispat_core::runtime::event::{Event, Place};
use dispat_core::runtime::turns::{Tally, Turns};
use tracing::info;

use super::run::cover;
use crate::arguments::SelectionArgs;
use crate::arguments::steps::{GithubArgs, StepCommand};
use crate::failure::{Exit, Failure, Result};
use crate::machine::Machine;
use crate::report;
use crate::session::Session;

/// Names the file that the script which has called the step exports through.
const OUTPUT_VARIABLE: &str = "DISPAT_OUTPUT";

/// The most that is read of that file.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

pub(super) fn run(mut session: Session, command: &StepCommand) -> Result<Exit> {
    // A script of a rehearsal must leave no commit, tag or release behind.
    if session.process.environment.non_empty(DRY_RUN_VARIABLE).is_some() {
        tracing::info!("dry run: the step is skipped");
        return Ok(Exit::Success);
    }
    if session.process.environment.non_empty(PROPOSAL_VARIABLE).is_some() {
        tracing::info!("the step is skipped, since this is only a proposal");
        return Ok(Exit::Success);
    }
    settings::apply(&mut session, command);
    session.process.block_on(Box::pin(sweep(&session, command)))
}

async fn sweep(session: &Session, command: &StepCommand) -> Result<Exit> {
    let (Session { process, workspace }, args) = (session, command.sweep());
    let outer = OuterRun::read(workspace, &process.environment).map_err(report::steps::mismatch)?;
    let selection = select(session, &args.selection, outer.as_ref())?;
    let plan = &plan(session, outer.as_ref()).await?;
    report::plan::diagnostics(workspace, plan);
    report::plan::require_sound(plan)?;
    let covered = &cover(session, &selection, plan, args).await?;

    let machine = Machine::new(process);
    let events = |place: Place<'_>, event: Event<'_>| report::steps::log(workspace, place, event);
    let context = machine.context(&events);
    let turns = Turns { context, workspace, covered, on_error: args.on_error() };
    let (sweep, mut record_failures) = (StepSweep { turns, plan }, 0);
    let (stage, record, tally) = match command {
        StepCommand::Changelog(_) => ("changelog", "changelog", sweep.changelog().await),
        StepCommand::Commit(args) => {
            let committed = commit::run(session, sweep, args).await?;
            record_failures = committed.record_failures;
            ("commit", "commit", committed.tally)
        }
        StepCommand::Github(args) => {
            ("github", "github release", forge(session, sweep, args, outer.as_ref()).await?)
        }
    };
    let Tally { ran, failed, skipped, .. } = tally;
    info!(stage, ran, failed, skipped, "{record} finished");
    Ok(Exit::failure_if(failed + record_failures > 0 || process.interrupt.is_raised()))
}

/// Without terms, a step in a run is for that run's package, whatever the folder.
fn select(session: &Session, args: &SelectionArgs, outer: Option<&OuterRun>) -> Result<Selection> {
    match outer {
        Some(run) if args.terms() == Terms::default() => {
            Ok(Selection::only(&session.workspace, run.package))
        }
        _ => session.select(args),
    }
}

async fn plan(session: &Session, outer: Option<&OuterRun>) -> Result<Plan> {
    let Some(run) = outer else { return session.plan().await };
    let workspace = &session.workspace;
    let mut plan = session.plan_from(&run.view(workspace)).await?;
    // An unsound plan releases nothing, and its own errors say why.
    if report::plan::require_sound(&plan).is_ok() {
        for drift in run.align(workspace, &mut plan).map_err(report::steps::mismatch)? {
            report::steps::drift(workspace, run.package, &drift);
        }
    }
    Ok(plan)
}

async fn forge(
    session: &Session,
    sweep: StepSweep<'_>,
    args: &GithubArgs,
    outer: Option<&OuterRun>,
) -> Result<Tally> {
    let Session { process, workspace } = session;
    let output = process.environment.non_empty(OUTPUT_VARIABLE);
    let mut held = None;
    if let Some(run) = outer {
        let root = &workspace[workspace[run.package].repository].root;
        if let Ok(None) = local::resolve(root, run.tag.to_ref().as_str()).await {
            // The run publishes it once the tag is whole, unless it is one that the run knows nothing of.
            let place = [&args.owner, &args.repo, &args.api_url, &args.token_env];
            let is_of_run = output.is_some() && place.iter().all(|flag| flag.is_none());
            if is_of_run && run.shares_tag(workspace, sweep.plan) {
                held = Some(run.package);
            } else {
                report::steps::untagged(&run.tag);
            }
        }
    }
    let mut exported = Vec::new();
    if let Some(path) = output {
        let read =
            File::open(path).and_then(|it| it.take(MAX_OUTPUT_BYTES).read_to_end(&mut exported));
        if let Some(error) = read.err().filter(|error| error.kind() != ErrorKind::NotFound) {
            return Err(Failure::new("cannot read $DISPAT_OUTPUT", format!("{path}: {error}")));
        }
    }
    let exported = &String::from_utf8_lossy(&exported);
    let order = ForgeOptions { exported, commitish: args.target.as_deref(), held };
    if let Some((id, path)) = held.zip(output)
        && let Some(line) = order.export(&process.environment, workspace[id].name.as_str())
    {
        let failure =
            |error| Failure::new("cannot write $DISPAT_OUTPUT", format!("{path}: {error}"));
        commit::append(path, &line).map_err(failure)?;
    }
    Ok(sweep.forge(order).await)
}
