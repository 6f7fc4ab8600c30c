//! `dispat runs`: what runs there are and were, stopping one, and going on with one.

use dispat_core::base::suggest::nearest;
use dispat_core::base::{Code, RemoteName, RunId};
use dispat_core::planning::selection::Selection;
use dispat_core::protocols::lease::RunError;
use dispat_core::protocols::stored::Moment;
use dispat_core::runtime::runs::{
    self, Cancelled, Job, Record, ResumeError, Resumption, RunInfo, RunStatus, Unmatched,
};
use dispat_core::services::pool::Purpose;
use serde::Serialize;
use serde_json::json;
use tracing::warn;

use super::answer;
use super::run::{SweepRequest, logged_plan, run_sweep};
use crate::arguments::ReleaseArgs;
use crate::arguments::state::{ResumeArgs, RunsCommand};
use crate::failure::{Exit, Failure, Result};
use crate::log;
use crate::machine::Machine;
use crate::pool::Links;
use crate::process::Process;
use crate::report::{self, table};
use crate::session::{Session, Setup};
use crate::stores::{StateStores, unusable};

/// The layout of `--json`. Keys may be added; any other change takes a new number.
const FORMAT: u32 = 1;

pub(super) fn run(setup: &Setup, command: &RunsCommand) -> Result<Exit> {
    let (process, is_json) = (&setup.process, command.common().json);
    let stores = &StateStores::of_setup(setup, &command.common().store)?;
    process.block_on(async {
        match command {
            RunsCommand::List(_) => list(process, stores, is_json).await,
            RunsCommand::Cancel(args) => {
                cancel(&find(process, stores, &args.run).await?, stores, is_json).await
            }
            RunsCommand::Show(args) | RunsCommand::Resume(ResumeArgs { which: args, .. }) => {
                let run = find(process, stores, &args.run).await?;
                let document = json!({ "format": FORMAT, "run": RunJson::new(&run) });
                answer(is_json, &document, || describe(&run))
            }
        }
    })
}

async fn all<'a>(process: &Process, stores: &'a StateStores) -> Result<Vec<RunInfo<'a>>> {
    let mut all = Vec::new();
    for store in stores.all() {
        let (found, unreadable) =
            process.unless_interrupted(runs::list(store)).await?.map_err(unusable)?;
        for error in unreadable {
            warn!(%error, code = Code::W351.as_str(), "cannot read a run's record");
        }
        all.extend(found);
    }
    all.sort_by_key(|run| std::cmp::Reverse(run.record.started_at));
    Ok(all)
}

async fn list(process: &Process, stores: &StateStores, is_json: bool) -> Result<Exit> {
    let all = all(process, stores).await?;
    let shown: Vec<_> = all.iter().map(RunJson::new).collect();
    answer(is_json, &json!({ "format": FORMAT, "runs": shown }), || {
        let row = |RunInfo { record, store, .. }: &RunInfo<'_>| {
            let Record { id, status, job, actor, started_at, .. } = record;
            let status = status.as_str().into();
            let store = store.remote.name.to_string();
            [
                id.short().into(),
                status,
                command_of(job),
                actor.clone(),
                started_at.to_string(),
                store,
            ]
        };
        let headings = ["RUN", "STATUS", "COMMAND", "ACTOR", "STARTED", "STORE"];
        table::columns(headings, all.iter().map(row))
            .unwrap_or_else(|| "no runs are on record\n".into())
    })
}

/// The run whose id is `text`, or starts with it.
async fn find<'a>(process: &Process, stores: &'a StateStores, text: &str) -> Result<RunInfo<'a>> {
    let id = RunId::new(text);
    if id.is_whole() {
        let found = process.unless_interrupted(runs::find(stores.stores(), &id)).await?;
        if let Some(run) = found.map_err(unusable)? {
            return Ok(run);
        }
    }
    let mut known = all(process, stores).await?;
    let failure = match runs::pick(&known, text) {
        Ok(at) => return Ok(known.swap_remove(at)),
        Err(Unmatched::Ambiguous(matching)) => {
            let describe = |at: &usize| {
                let Record { id, status, job, started_at, .. } = &known[*at].record;
                format!("{id} ({}, {}, started {started_at})", command_of(job), status.as_str())
            };
            let candidates: Vec<_> = matching.iter().map(describe).collect();
            let cause = format!("several runs start with {text}: {}", candidates.join("; "));
            Failure::new("ambiguous run id", cause).hint("give more of the id")
        }
        Err(Unmatched::TooShort(fewest)) => Failure::new("unknown run", RunError::Unknown(id))
            .hint(format!("give at least {fewest} characters of the id")),
        Err(Unmatched::Unknown) => {
            let ids = known.iter().flat_map(|run| [run.record.id.as_str(), run.record.id.short()]);
            let hint = nearest(text, ids).map(|meant| format!("did you mean {meant}?"));
            let hint = hint.unwrap_or_else(|| "`dispat runs list` shows those on record".into());
            Failure::new("unknown run", RunError::Unknown(id)).hint(hint)
        }
    };
    Err(failure.code(Code::E351))
}

async fn cancel(run: &RunInfo<'_>, stores: &StateStores, is_json: bool) -> Result<Exit> {
    let id = &run.record.id;
    let (outcome, freed, text) = match runs::cancel(run, stores.shared()).await.map_err(unusable)? {
        Cancelled::Asked => ("requested", Vec::new(), "is asked to stop"),
        Cancelled::Closed(freed) => ("closed", freed, "was dead, and its record is closed"),
        Cancelled::Ended(freed) => ("ended", freed, "had ended already"),
    };
    let freed: Vec<_> = freed.iter().map(ToString::to_string).collect();
    let document = json!({ "format": FORMAT, "id": id, "outcome": outcome, "freed": freed });
    let facts = table::facts(freed.into_iter().map(|key| ("freed", Some(key))));
    let id = id.short();
    answer(is_json, &document, || format!("{}\n{facts}", table::plain(&format!("run {id} {text}"))))
}

pub(super) async fn resume(session: &Session, args: &ResumeArgs) -> Result<Exit> {
    let (process, common) = (&session.process, &args.which.common);
    let stores = &StateStores::of_session(session, &common.store)?;
    let run = find(process, stores, &args.which.run).await?;
    let (machine, workspace) = (Machine::new(process), &session.workspace);
    if run.is_of_another_project(machine.context(&|_, _| {}).shell, workspace).await {
        return Err(not_resumable(ResumeError::OtherProject));
    }
    let exit = match run.resumption(&session.workspace).map_err(not_resumable)? {
        Resumption::Release(selected) => {
            let mut release = ReleaseArgs { store: common.store.clone(), ..ReleaseArgs::default() };
            release.allow_dirty = args.allow_dirty;
            release.plan.selection.packages = selected.iter().map(ToString::to_string).collect();
            let admit = || super::release::reviewed::admit(session, &release);
            let _checkout = session.workspace.is_reviewed().then(admit).transpose()?;
            super::release::run(session, &release).await?
        }
        Resumption::Sweep { script, arguments, covered, on_error } => {
            let links = Links::open(session, Purpose::Sweep)?;
            let plan = logged_plan(session).await?;
            let request = SweepRequest {
                script,
                arguments,
                covered: &covered,
                on_error,
                trace: None,
                selection: &Selection::default(),
                resumes: Some((run.store, &run.record)),
            };
            run_sweep(session, links.as_ref(), stores, &plan, request).await?
        }
    };
    if common.json {
        let status = if exit == Exit::Success { RunStatus::Succeeded } else { RunStatus::Failed };
        let document = json!({ "format": FORMAT, "id": run.record.id, "status": status.as_str() });
        log::print_json(&document).map_err(Failure::unwritten)?;
    }
    Ok(exit)
}

fn not_resumable(error: ResumeError) -> Failure {
    match error {
        ResumeError::Alive(lease) => report::refusal::failure(&RunError::Alive(lease).into()),
        other @ ResumeError::OtherProject => Failure::new("cannot resume the run", other)
            .code(Code::E351)
            .hint("resume it in a checkout of its own project, after `git fetch`"),
        other => Failure::new("cannot resume the run", other)
            .code(Code::E351)
            .hint("run its command again"),
    }
}

/// A run as `--json` has it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RunJson<'a> {
    #[serde(flatten)]
    record: &'a Record,
    store: &'a RemoteName,
    lease_expires_at: Option<Moment>,
    cancel_requested: bool,
}

impl<'a> RunJson<'a> {
    fn new(RunInfo { store, record, lease }: &'a RunInfo<'_>) -> Self {
        let (lease_expires_at, cancel_requested) =
            lease.as_ref().map_or((None, false), |it| (Some(it.expires_at), it.is_cancelled));
        Self { record, store: store.remote.name, lease_expires_at, cancel_requested }
    }
}

fn command_of(job: &Job) -> String {
    match job {
        Job::Release { .. } => "release".into(),
        Job::Sweep(sweep) => format!("run {}", sweep.script),
        Job::Lock { key, program } => format!("lock run {key} -- {program}"),
    }
}

fn describe(RunInfo { store, record, lease }: &RunInfo<'_>) -> String {
    let is_open = matches!(record.status, RunStatus::Running | RunStatus::Dead);
    let is_cancelled = is_open && lease.as_ref().is_some_and(|lease| lease.is_cancelled);
    let lease = lease.as_ref().map(|lease| (lease.expires_at, record.status == RunStatus::Running));
    let asked = if is_cancelled { ", asked to stop" } else { "" };
    let facts = table::facts([
        ("status", Some(format!("{}{asked}", record.status.as_str()))),
        ("command", Some(command_of(&record.job))),
        ("actor", Some(record.actor.clone())),
        ("job", record.url.clone()),
        ("process", Some(format!("{} on {}", record.pid, record.host))),
        ("attempt", (record.attempt > 1).then(|| record.attempt.to_string())),
        ("started", Some(record.started_at.to_string())),
        ("ended", record.ended_at.map(|at| at.to_string())),
        ("lease", is_open.then(|| report::runs::lease(lease))),
        ("store", Some(store.remote.name.to_string())),
    ]);
    let tasks = record.tasks.iter().map(|(name, task)| {
        [name.clone(), task.status.as_str().into(), task.error.clone().unwrap_or_default()]
    });
    let tasks =
        table::columns(["TASK", "STATUS", "ERROR"], tasks).map(|tasks| format!("\n{tasks}"));
    format!("run {}\n{facts}{}", table::plain(record.id.as_str()), tasks.unwrap_or_default())
}
