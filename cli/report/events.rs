//! The events of a release or a sweep, as lines of the log. Pipelines match on these messages.

use dispat_core::base::Code;
use dispat_core::model::workspace::Workspace;
use dispat_core::ports::Stream;
use dispat_core::runtime::event::{Event, FailureKind, Place, ScriptEvent, SweepEvent, TaskEvent};
use tracing::{Span, error, info, info_span, trace, warn};

use super::{lock, manifests, pool, records, refusal, runs, summary, worker};
use crate::log;

/// A receiver that only logs.
pub(crate) fn logger(workspace: &Workspace) -> impl Fn(Place<'_>, Event<'_>) {
    move |place, event| log(workspace, place, event)
}

/// Logs one event, with the fields of the place that it comes from.
pub(crate) fn log(workspace: &Workspace, place: Place<'_>, event: Event<'_>) {
    let _place = span_of(place).entered();
    match event {
        Event::Lock(event) => lock::event(place, event),
        Event::Run(event) => runs::event(event),
        Event::Ledger(event) => runs::ledger(event),
        Event::Refused(refused) => refusal::log(place, refused),
        Event::WouldRefuse(refused) => warn!(error = %refused, "a release would be refused"),
        // A release logs its plan itself, since that takes its selection.
        Event::Planned(..) | Event::Started(_) | Event::Progress(_) => {}
        Event::Script(event) => script(place, event),
        Event::Task(event) => task(place, event),
        Event::Sweep(event) => sweep(stage_at(place), event),
        Event::Manifest(event) => manifests::event(event),
        Event::Pool(event) => pool::event(event),
        Event::Worker(event) => worker::event(event),
        Event::Record(event) => records::event(workspace, place, event),
        Event::Review(event) => super::review::event(event),
        Event::Forge(event) => super::forge::event(workspace, event),
        Event::Interrupted => {
            warn!("interrupted: skipping run hooks, recording completed releases")
        }
        Event::Panicked(panic) => error!(error = %panic, "winding down after an internal error"),
        Event::Finished(planned, ended) => summary::log(workspace, planned, ended),
    }
}

pub(super) fn span_of(place: Place<'_>) -> Span {
    match place {
        Place::Run => Span::none(),
        Place::Repository(repository) => {
            info_span!("repository", repository = repository.identity())
        }
        Place::Hook(hook, repository) => {
            info_span!("hook", stage = hook.key(), repository = repository.identity())
        }
        Place::Login(space) => info_span!("login", %space, stage = "login"),
        Place::Package(package) => info_span!("package", %package),
        Place::Task { package, stage, version } => info_span!("task", %package, %stage, %version),
        Place::Sweep { package, stage } => info_span!("sweep", %package, stage),
    }
}

/// The name of the task that `place` is, such as `ui build`.
pub(crate) fn task_at(place: Place<'_>) -> Option<String> {
    match place {
        Place::Task { package, stage, .. } => {
            Some(log::task_name(package.as_str(), stage.as_str()))
        }
        Place::Sweep { package, stage } => Some(log::task_name(package.as_str(), stage)),
        _ => None,
    }
}

fn script(place: Place<'_>, event: ScriptEvent<'_>) {
    match event {
        ScriptEvent::Command(command) => trace!(command, "running command"),
        ScriptEvent::Output(stream, line) => output(stream, line),
        ScriptEvent::Directive(stream, line) => {
            if !log::pass_on(task_at(place).as_deref(), line) {
                output(stream, line);
            }
        }
        ScriptEvent::Secret(secret) => log::add_mask(secret),
        ScriptEvent::Tolerated { stage, error } => {
            warn!(error, "{stage} script failed (not fatal)")
        }
        ScriptEvent::KeyClash { key, owner } => {
            warn!(key, keptBy = %owner, "package shares its variable key and is left out of the listings");
        }
        ScriptEvent::ExportWithheld(name) => warn!(
            code = Code::W343.as_str(),
            name,
            remedy = "set the secret on the node that needs it, and refer to it as $NAME",
            "an export holds a secret, and does not leave its machine"
        ),
        ScriptEvent::VariablesCut => warn!(
            code = Code::W340.as_str(),
            remedy = "read the file that $DISPAT_WORKSPACE_FILE names, which lists every package",
            "script variables were narrowed or cut to fit the limits of the system"
        ),
    }
}

/// Logs a line that a script has printed.
pub(super) fn output(stream: Stream, line: &str) {
    match stream {
        Stream::Stdout => info!(target: log::SCRIPT_OUTPUT, "{}", log::script_line(line)),
        Stream::Stderr => warn!(target: log::SCRIPT_OUTPUT, "{}", log::script_line(line)),
    }
}

fn stage_at(place: Place<'_>) -> &str {
    match place {
        Place::Task { stage, .. } => stage.as_str(),
        Place::Sweep { stage, .. } => stage,
        _ => "task",
    }
}

fn task(place: Place<'_>, event: TaskEvent<'_>) {
    let stage = stage_at(place);
    let version = match place {
        Place::Task { version, .. } => format!(" {version}"),
        _ => String::new(),
    };
    match event {
        TaskEvent::Started(stage) => info!(brief = doing(stage, &version), "{stage} started"),
        TaskEvent::Succeeded => info!(target: log::DETAIL, "{stage} succeeded"),
        TaskEvent::Failed(kind, error) => {
            let code = kind.code().map(Code::as_str);
            error!(error, code, remedy = hint(kind), "{}", headline(kind, &stage));
        }
        TaskEvent::Stopped(error) => warn!(error, "{stage} interrupted"),
        TaskEvent::Skipped(provider) => {
            let reason = format!("provider {provider} failed or was skipped");
            warn!(code = Code::W194.as_str(), reason, "skipped");
        }
        TaskEvent::ProviderNotVisible(provider) => {
            warn!(code = Code::W354.as_str(), %provider, "the registry does not show the provider yet; publishing anyway")
        }
        TaskEvent::NoLiveUpdates => {
            info!(target: log::DETAIL, "version: no successfully updated providers, skipping scripts")
        }
        TaskEvent::Published(tag) => {
            info!(%tag, brief = format!("published{version}"), "published")
        }
        TaskEvent::PublishedUntagged(tag) => {
            info!(plannedTag = %tag, brief = format!("published{version}"), "published, tag deferred to the release commit")
        }
        TaskEvent::Announced => {}
        TaskEvent::Reverted => info!("reverted local changes in package folder"),
        TaskEvent::NotReverted(error) => {
            warn!(error, "cannot revert local changes in package folder")
        }
    }
}

/// What a package is doing in `stage`. The `version` is empty, or starts with a blank.
fn doing(stage: &str, version: &str) -> String {
    match stage {
        "version" => format!("preparing{version}"),
        "syncLock" => "updating the lock file".into(),
        "setup" => "installing dependencies".into(),
        "build" => format!("building{version}"),
        "pack" => format!("packing{version}"),
        "publish" => format!("publishing{version}"),
        "announce" => format!("announcing{version}"),
        "login" => "logging in".into(),
        other => format!("running {other}"),
    }
}

fn headline(kind: FailureKind, stage: &dyn std::fmt::Display) -> String {
    match kind {
        FailureKind::Script | FailureKind::CutShort => format!("{stage} script failed"),
        FailureKind::Hook(hook) => format!("{} hook failed", hook.key()),
        FailureKind::Manifests => "auto-versioning failed".into(),
        FailureKind::Login => "login failed".into(),
        FailureKind::Authorization
        | FailureKind::LedgerWrite
        | FailureKind::UnsettledPublication
        | FailureKind::AlreadyInRegistry
        | FailureKind::UnpublishedProvider
        | FailureKind::ForgeReadOnly
        | FailureKind::UnfinishedSharedTag
        | FailureKind::NoBranch
        | FailureKind::RepositoryChanged
        | FailureKind::PeerPin => format!("{stage} refused"),
        FailureKind::NamedLock
        | FailureKind::RejectedMessage
        | FailureKind::Transfer
        | FailureKind::WorkerLost => {
            format!("{stage} failed")
        }
        FailureKind::OutcomeUnknown => format!("{stage} outcome unknown"),
    }
}

/// What to do about a failure whose own text does not say.
fn hint(kind: FailureKind) -> Option<&'static str> {
    Some(match kind {
        FailureKind::NamedLock => runs::LOCK_REMEDY,
        FailureKind::ForgeReadOnly => super::forge::READ_ONLY_REMEDY,
        FailureKind::RejectedMessage => "find out who else can push to the mailbox, then run again",
        FailureKind::Transfer => "fix what the error names, then run again",
        FailureKind::OutcomeUnknown => {
            "make sure that the worker has stopped, then run `dispat recover`; without a ledger, tag this version by hand if the registry has it"
        }
        FailureKind::WorkerLost => {
            "see the worker's log and its way to the mailbox, then run again"
        }
        FailureKind::Script
        | FailureKind::CutShort
        | FailureKind::Hook(_)
        | FailureKind::Manifests
        | FailureKind::Login
        | FailureKind::Authorization
        | FailureKind::LedgerWrite
        | FailureKind::UnsettledPublication
        | FailureKind::AlreadyInRegistry
        | FailureKind::UnpublishedProvider
        | FailureKind::UnfinishedSharedTag
        | FailureKind::NoBranch
        | FailureKind::RepositoryChanged
        | FailureKind::PeerPin => return None,
    })
}

fn sweep(stage: &str, event: SweepEvent<'_>) {
    let script = stage.strip_prefix("run:").unwrap_or(stage);
    match event {
        SweepEvent::NotReleasing => info!("package is not releasing, nothing to do"),
        SweepEvent::Started => info!(brief = format!("running {script}"), "run script started"),
        SweepEvent::Failed(kind, error) => {
            let code = kind.code().map(Code::as_str);
            error!(
                error,
                code,
                remedy = hint(kind),
                brief = format!("{script} failed"),
                "package failed"
            );
        }
        SweepEvent::Stopped(error) => warn!(error, "package interrupted"),
        SweepEvent::Skipped(provider) => {
            warn!(blockedBy = %provider, brief = format!("skipped: provider {provider} failed or was skipped"), "package skipped: a dependency failed or was skipped")
        }
    }
}
