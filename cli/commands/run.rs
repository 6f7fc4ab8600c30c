//! `dispat run`: a script in every package that has changed.

use std::path::Path;

use dispat_adapters::git::history;
use dispat_core::base::suggest::nearest;
use dispat_core::commands::sweep::Sweep;
use dispat_core::model::workspace::{PackageId, Workspace};
use dispat_core::planning::plan::Plan;
use dispat_core::planning::selection::{Coverage, Selection, Window};
use dispat_core::protocols::lease::StateStore;
use dispat_core::runtime::event::{Event, Place};
use dispat_core::runtime::runs::Record;
use dispat_core::runtime::turns::{self, Tally};
use dispat_core::services::pool::Purpose;
use tracing::info;

use crate::arguments::{RunArgs, SweepArgs, command_words};
use crate::failure::{Exit, Failure, Result};
use crate::machine::{Machine, new_owner};
use crate::pool::Links;
use crate::session::Session;
use crate::stores::StateStores;
use crate::watch::{Ended, Watch};
use crate::{log, report};

pub(super) async fn run(session: &Session, args: &RunArgs) -> Result<Exit> {
    let (workspace, script) = (&session.workspace, &args.script.to_lowercase());
    if !workspace.script_names().any(|known| known == script) {
        return Err(unknown_script(session, &args.script));
    }
    let selection = session.select(&args.sweep.selection)?;
    let (links, stores) =
        (Links::open(session, Purpose::Sweep)?, StateStores::of_session(session, &args.store)?);
    let plan = logged_plan(session).await?;
    let covered = cover(session, &selection, &plan, &args.sweep).await?;
    let request = SweepRequest {
        script,
        arguments: &args.arguments,
        covered: &covered,
        on_error: args.sweep.on_error(),
        trace: args.trace.as_deref(),
        selection: &selection,
        resumes: None,
    };
    let exit = run_sweep(session, links.as_ref(), &stores, &plan, request).await?;
    require_script(workspace, &covered, script).map(|()| exit)
}

/// What a sweep is to do, whether the command line says so or a record.
#[derive(Clone, Copy)]
pub(super) struct SweepRequest<'a> {
    pub(super) script: &'a str,
    pub(super) arguments: &'a [String],
    pub(super) covered: &'a [PackageId],
    pub(super) on_error: turns::OnError,
    pub(super) trace: Option<&'a Path>,
    pub(super) selection: &'a Selection,
    pub(super) resumes: Option<(StateStore<'a>, &'a Record)>,
}

pub(super) async fn logged_plan(session: &Session) -> Result<Plan> {
    let plan = session.plan().await?;
    report::plan::diagnostics(&session.workspace, &plan);
    report::plan::packages(&session.workspace, &plan);
    report::plan::require_sound(&plan).map(|()| plan)
}

pub(super) async fn run_sweep(
    session: &Session,
    links: Option<&Links<'_>>,
    stores: &StateStores,
    plan: &Plan,
    request: SweepRequest<'_>,
) -> Result<Exit> {
    let SweepRequest { script, arguments, covered, on_error, trace, selection, resumes } = request;
    let (workspace, owner) = (&session.workspace, &new_owner(links.is_some())?);
    let mailboxes = links.map(Links::mailboxes).unwrap_or_default();
    let (machine, watch) = (Machine::new(&session.process), Watch::start(session, trace)?);
    let events = |place: Place<'_>, event: Event<'_>| {
        watch.on_event(place, event);
        report::events::log(workspace, place, event)
    };
    let sweep = Sweep {
        context: machine.context(&events),
        workspace,
        plan,
        covered,
        script,
        arguments,
        on_error,
        selection,
        stores: stores.stores(),
        owner,
        resumes,
        workers: links.map(|links| links.workers(&owner.run, &mailboxes)),
    };
    log::align(covered.iter().map(|id| workspace[*id].name.as_str()));
    let Tally { ran, failed, skipped, unmerged } = match sweep.run().await {
        Ok(tally) => tally,
        Err(refusal) => {
            watch.finish(Ended::Quietly);
            return Err(report::refusal::failure(&refusal));
        }
    };
    let is_interrupted = session.process.interrupt.is_raised();
    let ending = if is_interrupted { " was interrupted" } else { "" };
    let brief = format!("{script}{ending}: {ran} succeeded, {failed} failed, {skipped} skipped");
    info!(script, ran, failed, skipped, brief, "run finished");
    let has_failed = failed + unmerged > 0;
    if has_failed || is_interrupted {
        watch.finish(Ended::UnfinishedSweep { has_failed, is_resumed: resumes.is_some() });
        return Ok(Exit::Failure);
    }
    watch.finish(Ended::Quietly);
    Ok(Exit::Success)
}

/// The packages that get a turn.
pub(super) async fn cover(
    session: &Session,
    selection: &Selection,
    plan: &Plan,
    args: &SweepArgs,
) -> Result<Vec<PackageId>> {
    let workspace = &session.workspace;
    let window = window(session, args.since.as_deref()).await?;
    let Coverage { packages, outside } = selection.cover(workspace, plan, &window, args.consumers);
    for package in outside {
        info!(package = %workspace[package].name, "package is outside the window, nothing to do");
    }
    Ok(packages)
}

pub(super) async fn window(session: &Session, since: Option<&str>) -> Result<Window> {
    let revision = match since {
        None => return Ok(Window::Pending),
        Some("all") => return Ok(Window::All),
        Some(revision) => revision,
    };
    let addressed = history::addressed_since(&session.workspace, revision);
    match session.process.unless_interrupted(addressed).await? {
        Ok(packages) => Ok(Window::Addressed(packages.into_iter().collect())),
        Err(error) => Err(Failure::new("cannot evaluate --since", error)),
    }
}

fn unknown_script(session: &Session, name: &str) -> Failure {
    // Any word that is no command is taken for a script, so a mistyped command ends here too.
    let commands = command_words();
    let commands = commands.iter().map(String::as_str).filter(|word| *word != name);
    let hint = match nearest(name, session.workspace.script_names().chain(commands)) {
        Some(near) => format!("did you mean {near:?}?"),
        None => "define it under `scripts`, or see `dispat --help` for the commands".into(),
    };
    Failure::new("unknown run script", format_args!("no script {name:?} is defined")).hint(hint)
}

/// A sweep that covered packages and ran nowhere must not pass for a green test run.
fn require_script(workspace: &Workspace, covered: &[PackageId], script: &str) -> Result<()> {
    if covered.is_empty() || covered.iter().any(|id| workspace[*id].scripts.contains_key(script)) {
        return Ok(());
    }
    let names: Vec<_> = covered.iter().map(|id| workspace[*id].name.as_str()).collect();
    let cause =
        format!("no selected package defines script {script:?} (selected: {})", names.join(", "));
    Err(Failure::new("nothing to run", cause)
        .hint("select a package that has the script, with --since all if it has not changed"))
}
