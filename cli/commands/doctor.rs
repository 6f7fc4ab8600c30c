//! `dispat doctor`: a line for each thing that a release needs, and the fix for each that it lacks.

use std::cell::Cell;
use std::sync::Mutex;

use dispat_adapters::threads::locked;
use dispat_core::base::quote;
use dispat_core::commands::release::{Check, DoctorProblem, Finding, Note};
use dispat_core::model::workspace::Repository;
use dispat_core::planning::selection::Selection;
use dispat_core::planning::verdict::PlanRequirements;
use dispat_core::ports::RemoteError;
use dispat_core::protocols::stored::StoreError;
use dispat_core::runtime::event::{Event, Place};

use super::release::{Wiring, plan};
use crate::arguments::DoctorArgs;
use crate::failure::{Exit, Result};
use crate::log::{self, Stream};
use crate::pool::Links;
use crate::report::last_lines::{LastLines, script_behind};
use crate::report::{self, table};
use crate::session::Session;
use crate::stores::Backing;

pub(super) async fn run(session: &Session, args: &DoctorArgs) -> Result<Exit> {
    let (selection, failures) = (&Selection::default(), Cell::new(0));
    let wiring = Wiring::new(session, &args.store)?;
    let last_lines = Mutex::new(LastLines::default());
    let last_lines = || locked(&last_lines);
    let events = |place: Place<'_>, event: Event<'_>| last_lines().on_event(place, event);
    let tell = |check: Check<'_>, finding: Finding| {
        failures.update(|count| count + usize::from(matches!(finding, Finding::Failed(_))));
        // Only the registry's own tool can say what is wrong with the credentials.
        let script = match &finding {
            Finding::Failed(DoctorProblem::Refusal(refusal)) => script_behind(refusal),
            _ => None,
        };
        let output = script.map(|script| last_lines().take(&script)).unwrap_or_default();
        // A stream that fails here fails for the last line too.
        let _ = log::print(Stream::Stdout, &line(check, &finding, &output));
    };
    let examine = async |release: dispat_core::commands::release::Release<'_>| {
        release.examine(async |view| plan(session, view).await, &tell).await;
        if wiring.stores.backing() == Backing::Other {
            tell(Check::StoreRace(release.stores.shared.remote.name), release.race_store().await);
        }
        for (endpoint, mailbox) in wiring.links.iter().flat_map(Links::beyond_git) {
            tell(Check::MailboxRace(endpoint), release.race_mailbox(mailbox).await);
        }
    };
    wiring.with(selection, PlanRequirements::default(), &events, examine).await;
    let (exit, verdict) = match failures.get() {
        _ if session.process.interrupt.is_raised() => (Exit::Failure, "interrupted".into()),
        0 => (Exit::Success, "ready to release".into()),
        count => {
            (Exit::Failure, format!("{} to fix before a release", table::counted(count, "problem")))
        }
    };
    super::print(Stream::Stdout, &format!("\n{verdict}\n")).map(|_| exit)
}

fn line(check: Check<'_>, finding: &Finding, output: &[String]) -> String {
    let (subject, repository) = subject(check);
    let of = repository.and_then(Repository::identity).map(|name| format!(" ({name})"));
    let subject = table::plain(&subject) + &of.unwrap_or_default();
    let (word, cause, fix) = match finding {
        Finding::Sound => return format!("ok    {subject}\n"),
        Finding::Noted(note) => ("note", note.to_string(), advice(note).map(String::from)),
        Finding::Failed(problem) => {
            let (cause, fix) = diagnosis(check, problem);
            ("FAIL", cause, fix)
        }
    };
    let fix =
        fix.map(|fix| report::remedy::below(&repository.cloned().unwrap_or_default().path, fix));
    let fix = fix.map(|fix| log::labelled("      fix: ", &fix)).unwrap_or_default();
    let quoted = |line: &String| format!("      | {}\n", log::safe(&log::script_line(line)));
    let output: String = output.iter().map(quoted).collect();
    log::labelled(&format!("{word}  "), &format!("{subject}: {cause}")) + &output + &fix
}

fn subject(check: Check<'_>) -> (String, Option<&Repository>) {
    match check {
        Check::Git(it) => ("git and the work tree".into(), Some(it)),
        Check::History => ("history and plan".into(), None),
        Check::Edits => ("uncommitted edits".into(), None),
        Check::Branch(it) => ("branch".into(), Some(it)),
        Check::Recording(it) => ("identity and signing".into(), Some(it)),
        Check::Lock(it) => (format!("lock on {}", it.commit.remote), Some(it)),
        Check::Freshness(it) => (format!("up to date with {}", it.commit.remote), Some(it)),
        Check::Ledger(it) => (format!("ledger on {}", it.commit.remote), Some(it)),
        Check::Plan => ("the release that is due".into(), None),
        Check::Rights => ("credentials for the registries".into(), None),
        Check::Settling => ("recovery after a killed publish command".into(), None),
        Check::Store(name) => (format!("state store {name}"), None),
        Check::StoreRace(name) => (format!("rival writes to the state store {name}"), None),
        Check::MailboxRace(name) => (format!("rival writes to the mailbox {name}"), None),
        Check::Proposals => ("pull requests".into(), None),
        Check::Forge => ("forge".into(), None),
        Check::Push(it) => ("direct push to the branch".into(), Some(it)),
        Check::Pool => ("settings for workers".into(), None),
        Check::Worker(name) => (format!("worker {name}"), None),
    }
}

fn advice(note: &Note) -> Option<&'static str> {
    match note {
        Note::Unlocked => Some("remove unsafeDisableLock and DISPAT_UNSAFE_DISABLE_LOCK"),
        Note::Held(_) => Some("`dispat lock status` says whether that run is alive"),
        Note::NoLedger => Some("leave the lock, state.ledger and commit.verify on"),
        Note::Unverifiable(_) => Some("add flow.verifyPublish, which asks the registry"),
        Note::Republishing(_) => Some("add flow.verifyPublish, or take state.onUnknown out"),
        Note::Unsettled(_) => Some("`dispat recover` shows whether a release can settle it"),
        Note::BranchLeft(_) => Some(report::pool::LEFT_BRANCHES_REMEDY),
        Note::ForgeReadOnly(_) => Some(report::forge::READ_ONLY_REMEDY),
        Note::PushUnknown(..) | Note::PushInDoubt(..) => Some(report::forge::PUSH_REMEDY),
        Note::NoForge(_) | Note::RightsBeforeHook(_) => None,
    }
}

/// The cause, and the fix unless the cause says it.
fn diagnosis(check: Check<'_>, problem: &DoctorProblem) -> (String, Option<String>) {
    let fix = match (problem, check) {
        (DoctorProblem::Refusal(refusal), _) => return report::refusal::failure(refusal).into_advice(),
        (DoctorProblem::HeldBack(_, kind, _), _) => {
            let code = kind.code().map(|code| format!(" ({code})")).unwrap_or_default();
            return (format!("{problem}{code}"), None);
        }
        (
            DoctorProblem::NotTaken(_, StoreError::Remote(RemoteError::Unusable(_))),
            Check::Store(_),
        )
        | (DoctorProblem::NoRace(StoreError::Remote(RemoteError::Unusable(_))), _) => {
            return (problem.to_string(), None);
        }
        (DoctorProblem::NotReturned(name, _), Check::Lock(it) | Check::Ledger(it)) => format!(
            "let these credentials delete refs too, under the forge's rules for tags as well, then run `git push {} --delete {name}`",
            quote(it.commit.remote.as_str())
        ),
        (DoctorProblem::NotTaken(..), Check::Lock(_)) => {
            "give the checkout a remote that it can reach, with credentials that may create and delete tags".into()
        }
        (DoctorProblem::NotTaken(..), Check::Ledger(_)) => {
            "let these credentials write there, or choose a state.refPrefix that the server takes".into()
        }
        (DoctorProblem::NotUpdated(..), _) => {
            "let these credentials force-push refs below state.refPrefix, since no update of them is a fast-forward".into()
        }
        (DoctorProblem::ManyWinners(_), _) => "upgrade the store, or use another".into(),
        (DoctorProblem::NoRace(_), _) => "check its address, the network and the credentials".into(),
        (DoctorProblem::NoToken(_), _) => "set that variable, or forge.enabled to false".into(),
        _ => crate::stores::STORE_REMEDY.into(),
    };
    (problem.to_string(), Some(fix))
}
