//! `dispat recover`: saying what dead releases have left, and with `--yes` clearing it up.

use dispat_core::base::{Code, PackageName, quote};
use dispat_core::commands::recover::{
    Evidence, Finding, Findings, Recovery, RecoveryError, RemoteFindings,
};
use dispat_core::model::workspace::Workspace;
use dispat_core::ports::Timestamp;
use dispat_core::protocols::ledger::Entry;
use dispat_core::protocols::lock::{BreakError, Holder};
use dispat_core::protocols::remote::Remote;
use dispat_core::services::pool::Purpose;
use serde_json::{Value, json};
use tracing::warn;

use super::answer;
use crate::arguments::state::RecoverArgs;
use crate::failure::{Exit, Failure, Result};
use crate::log;
use crate::machine::{Machine, new_run_id};
use crate::pool::Links;
use crate::report::{self, table};
use crate::session::Session;
use crate::stores::{StateStores, release_remotes};

/// The layout of `--json`. Keys may be added; any other change takes a new number.
const FORMAT: u32 = 1;

pub(super) async fn run(session: &Session, args: &RecoverArgs) -> Result<Exit> {
    let (workspace, told, run) = (&session.workspace, &told(args)?, &new_run_id()?);
    let (stores, machine) =
        (StateStores::of_session(session, &args.common.store)?, Machine::new(&session.process));
    let events = report::events::logger(workspace);
    let (context, refs) = (machine.context(&events), release_remotes(workspace));
    let remotes = workspace.repositories.iter().zip(&refs).map(|(repository, refs)| Remote {
        name: &repository.commit.remote,
        refs,
        clock: context.clock,
        timeout: workspace.run.lock_timeout,
    });
    let (remotes, links): (Vec<_>, _) = (remotes.collect(), Links::open(session, Purpose::Sweep)?);
    let mailboxes = links.as_ref().map(Links::mailboxes).unwrap_or_default();
    let workers = links.as_ref().map(|links| links.workers(run, &mailboxes));
    let stores = stores.stores();
    let recovery = Recovery { context, workspace, remotes: &remotes, stores, run, told, workers };

    let findings = Box::pin(recovery.survey()).await.map_err(|error| failure(&error, None))?;
    let locks = findings.repositories.iter().filter_map(|scene| scene.lock.as_ref());
    for run in locks.filter_map(|lock| lock.distributed_run.as_ref()).filter(|_| workers.is_none())
    {
        warn!(%run, code = Code::W244.as_str(), remedy = "name them with --worker, as the run did", "the run had workers, and no mailbox of theirs is known");
    }
    for branch in findings.suspect_branches() {
        let remedy = "find out who pushed its tip, then delete it by hand";
        warn!(%branch, code = Code::W244.as_str(), remedy, "a branch of the run is not authentic, and stays");
    }
    let rejection = if args.yes {
        recovery.carry_out(&findings).await.err()
    } else {
        recovery.rejection(&findings)
    };
    let is_done = args.yes && rejection.is_none();
    let document = document(workspace, &findings, is_done, rejection.as_ref());
    let text =
        || account(workspace, &findings) + &conclusion(&findings, args.yes, rejection.as_ref());
    let printed = answer(args.common.json, &document, text);
    rejection.filter(|_| args.yes).map_or(printed, |error| Err(failure(&error, Some(&findings))))
}

fn told(args: &RecoverArgs) -> Result<Vec<(PackageName, bool)>> {
    if let Some(both) = args.published.iter().find(|name| args.not_published.contains(name)) {
        let cause = format!("{both:?} is given as both --published and --not-published");
        return Err(Failure::usage(cause));
    }
    let published = args.published.iter().map(|name| (name.as_str().into(), true));
    let not_published = args.not_published.iter().map(|name| (name.as_str().into(), false));
    Ok(published.chain(not_published).collect())
}

fn failure(error: &RecoveryError, findings: Option<&Findings<'_>>) -> Failure {
    let code = match error {
        RecoveryError::Alive(..) | RecoveryError::Undecided(..) | RecoveryError::NotOpen(_) => {
            Code::E228
        }
        RecoveryError::Branches(_) => Code::E229,
        RecoveryError::Lock(_) => Code::E336,
        _ => Code::E352,
    };
    Failure::new("cannot recover", error).code(code).hint(remedy(error, findings))
}

fn remedy(error: &RecoveryError, findings: Option<&Findings<'_>>) -> String {
    let undecided = findings.map(Findings::undecided).unwrap_or_default();
    match error {
        RecoveryError::Alive(run, _) => {
            format!("wait for its lease to end; `dispat runs cancel {}` stops a run that is alive", quote(run.as_str()))
        }
        RecoveryError::Lock(BreakError::Forbidden(_)) => {
            format!("{}, then run `dispat recover --yes` again", report::lock::exempt())
        }
        RecoveryError::Undecided(..) if undecided.len() > 1 => {
            let packages: Vec<_> = undecided.iter().map(|name| quote(name.as_str())).collect();
            format!(
                "look in the registry for {}, then add --published <package> or --not-published <package> for each of them",
                packages.join(", ")
            )
        }
        RecoveryError::Undecided(entry, _) => {
            let package = quote(entry.package.as_str());
            format!("look in the registry, then add --published {package} or --not-published {package}")
        }
        RecoveryError::NotOpen(_)  => "`dispat recover` without flags shows the open ones".into(),
        _ => "check the network and the credentials, then run `dispat recover` again; what it has done stays done".into(),
    }
}

fn is_clean(findings: &Findings<'_>) -> bool {
    let is_clean = |scene: &RemoteFindings<'_>| {
        scene.lock.is_none() && scene.entries.iter().all(|(_, it)| it.needs_nothing())
    };
    findings.runs.is_empty() && findings.repositories.iter().all(is_clean)
}

/// What has happened, and what each part calls for.
fn account(workspace: &Workspace, findings: &Findings<'_>) -> String {
    let mut rows = Vec::new();
    for (run, lease) in &findings.runs {
        let lease = lease.as_ref().map(|it| (it.expires_at, !it.has_lapsed(Timestamp::now())));
        rows.push([format!("run {}", run.short()), "close".into(), report::runs::lease(lease)]);
    }
    for (entry, finding) in findings.repositories.iter().flat_map(|scene| &scene.entries) {
        let (known, step) = verdict(finding);
        let found = format!("{} on {}; {known}", entry.state.as_str(), entry.node);
        rows.push([format!("{} {}", entry.package, entry.version), step.into(), found]);
    }
    for branch in findings.branches() {
        rows.push([branch.to_string(), "delete".into(), "left in its mailbox".into()]);
    }
    for (found, repository) in findings.repositories.iter().zip(&workspace.repositories) {
        let Some(lock) = &found.lock else { continue };
        let of = repository.identity().map(|name| format!(" of {name}")).unwrap_or_default();
        let taken = format!("taken on {}", lock.host.as_deref().unwrap_or("an unknown machine"));
        rows.push([format!("the lock{of} on {}", found.remote.name), "delete".into(), taken]);
    }
    let table = table::wrapping(["WHAT", "STEP", "FOUND"], rows, log::width());
    table.map(|table| table + "\n").unwrap_or_default()
}

fn verdict(finding: &Finding) -> (&'static str, &'static str) {
    match finding {
        Finding::Recorded => ("the next release tags it", "leave to the next release"),
        Finding::Published(Evidence::Operator) => {
            ("you say that the registry has it", "mark as published")
        }
        Finding::Published(Evidence::Registry) => ("the registry has it", "mark as published"),
        Finding::Owed(Evidence::Operator) => {
            ("you say that the registry lacks it", "leave to the next release")
        }
        Finding::Owed(Evidence::Registry) => ("the registry lacks it", "leave to the next release"),
        Finding::Failed => (
            "its publish command failed, so the next release tries again, or says why not",
            "leave to the next release",
        ),
        Finding::Doubtful(_) => ("the registry has it, which does not settle it", "undecided"),
        Finding::Undecided => ("nothing says whether the registry has it", "undecided"),
    }
}

fn conclusion(
    findings: &Findings<'_>,
    is_meant: bool,
    rejection: Option<&RecoveryError>,
) -> String {
    let text = match (rejection, is_meant) {
        (None, _) if is_clean(findings) => "there is nothing to recover".into(),
        (None, true) => "recovered; release again".into(),
        (None, false) => {
            "nothing was changed; once you know that these runs and their publishers have stopped, add --yes".into()
        }
        (Some(error), false) => {
            format!("nothing was changed, and --yes would be refused: {error}; {}", remedy(error, Some(findings)))
        }
        (Some(_), true) => return String::new(),
    };
    log::labelled("", &text)
}

fn document(
    workspace: &Workspace,
    findings: &Findings<'_>,
    is_done: bool,
    rejection: Option<&RecoveryError>,
) -> Value {
    let entry = |(entry, finding): &(Entry, Finding)| {
        let mut entry = json!(entry);
        entry["inRegistry"] = json!(finding.is_published());
        entry
    };
    let repositories = findings.repositories.iter().zip(&workspace.repositories);
    let repositories = repositories.map(|(RemoteFindings { remote, lock, entries, .. }, repository)| {
        json!({  "repository": repository.identity(), "remote": remote.name, "lock": lock.as_ref().map(Holder::id), "entries": entries.iter().map(entry).collect::<Vec<_>>() })
    });
    let runs = findings.runs.iter().map(|(run, lease)| {
        let alive = lease.as_ref().map(|lease| !lease.has_lapsed(Timestamp::now()));
        json!({ "id": run, "alive": alive, "leaseExpiresAt": lease.as_ref().map(|lease| lease.expires_at) })
    });
    json!({
        "format": FORMAT,
        "recovered": is_done,
        "objection": rejection.map(ToString::to_string),
        "runs": runs.collect::<Vec<_>>(),
        "repositories": repositories.collect::<Vec<_>>(),
        "branches": findings.branches(),
    })
}
