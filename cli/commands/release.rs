//! `dispat release`: the release protocol on the real machine and its remotes.

mod confirmation;
mod dry_run;
pub(super) mod reviewed;

use dispat_adapters::git::{history, local};
use dispat_core::commands::release::{Consent, Release, Report};
use dispat_core::model::history::HistoryView;
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::plan::Plan;
use dispat_core::planning::selection::Selection;
use dispat_core::planning::verdict::{PlanRejected, PlanRequirements};
use dispat_core::ports::{RemoteRefs, ShellError};
use dispat_core::protocols::lock::{Owner, lock_ref};
use dispat_core::runtime::event::{Event, Place, Sink};
use dispat_core::runtime::refusal::Refusal;
use dispat_core::services::pool::Purpose;
use tracing::{Level, info};

pub(super) use dry_run::save_checkout;

use crate::arguments::state::StoreArgs;
use crate::arguments::{PlanArgs, ReleaseArgs};
use crate::failure::{Exit, Result};
use crate::machine::{Machine, new_owner};
use crate::pool::Links;
use crate::session::Session;
use crate::stores::StateStores;
use crate::watch::{Ended, Watch};
use crate::webhooks::{Webhooks, with_outbox};
use crate::{log, report};

pub(super) async fn run(session: &Session, args: &ReleaseArgs) -> Result<Exit> {
    let workspace = &session.workspace;
    announce(session, &args.plan);
    let selection = &session.select(&args.plan.selection)?;
    let wiring = Wiring::new(session, &args.store)?;
    let requirements = args.plan.requirements();
    if args.dry_run {
        if workspace.is_reviewed() {
            reviewed::report_merged(session, selection, &session.plan().await?).await?;
        }
        let watch = Watch::start(session, None)?;
        let events = |place: Place<'_>, event: Event<'_>| {
            watch.on_event(place, event);
            log_event(workspace, selection, place, event);
        };
        let consent = Consent { allows_edits: args.allow_dirty, shown: None };
        let rehearse =
            async |it: Release<'_>| dry_run::rehearse(session, &Release { consent, ..it }).await;
        let ended = Box::pin(wiring.with(selection, requirements, &events, rehearse)).await;
        watch.finish(Ended::DryRun(&ended));
        return Ok(exit_of(&ended));
    }
    let mut shown = None;
    if args.is_implied
        && let Some(screen) = confirmation::screen(&session.process.environment)
    {
        shown = Some(confirmation::ask(session, selection, requirements, screen).await?);
    }
    let consent = Consent { allows_edits: args.allow_dirty, shown: shown.as_ref() };
    let watch = Watch::start(session, args.trace.as_deref())?;
    let release = async |release: Release<'_>| {
        let release = Release { wait: args.wait, consent, ..release };
        release.run(async |it| plan(session, it).await).await
    };
    let ended = with_outbox(session, async |outbox| {
        let webhooks = Webhooks::new(workspace, outbox);
        let events = |place: Place<'_>, event: Event<'_>| {
            watch.on_event(place, event);
            log_event(workspace, selection, place, event);
            webhooks.on_event(place, event);
        };
        let ended = Box::pin(wiring.with(selection, requirements, &events, release)).await;
        webhooks.finish(&ended);
        ended
    })
    .await;
    if ended.result.is_ok() {
        warn_of_lock_copies(workspace).await;
    }
    watch.finish(Ended::Release(&ended));
    Ok(exit_of(&ended))
}

pub(super) fn log_event(
    workspace: &Workspace,
    selection: &Selection,
    place: Place<'_>,
    event: Event<'_>,
) {
    match event {
        Event::Planned(plan, split) => {
            report::plan::whole(workspace, plan, selection, split);
            if !log::is_json() && plan.releasing().next().is_some() {
                log::show(Level::INFO, "\n");
            }
        }
        _ => report::events::log(workspace, place, event),
    }
}

pub(super) async fn plan(session: &Session, view: &HistoryView) -> Result<Plan, ShellError> {
    let plan = history::plan(&session.workspace, view).await;
    plan.map_err(|error| ShellError::Git(error.to_string()))
}

/// The adapters of a release. Making them asks nothing of any remote.
pub(super) struct Wiring<'a> {
    session: &'a Session,
    pub(super) links: Option<Links<'a>>,
    owner: Owner,
    pub(super) stores: StateStores,
}

impl<'a> Wiring<'a> {
    pub(super) fn new(session: &'a Session, store: &StoreArgs) -> Result<Self> {
        Self::with_links(session, store, Links::open(session, Purpose::Release)?)
    }

    /// For work that stays on this machine, and so needs no secret of the pool.
    pub(super) fn without_workers(session: &'a Session, store: &StoreArgs) -> Result<Self> {
        Self::with_links(session, store, None)
    }

    fn with_links(
        session: &'a Session,
        store: &StoreArgs,
        links: Option<Links<'a>>,
    ) -> Result<Self> {
        let (owner, stores) =
            (new_owner(links.is_some())?, StateStores::of_session(session, store)?);
        Ok(Self { session, links, owner, stores })
    }

    /// Has `work` done with a release that is made of them.
    pub(super) async fn with<T>(
        &self,
        selection: &Selection,
        requirements: PlanRequirements,
        events: &Sink<'_>,
        work: impl AsyncFnOnce(Release<'_>) -> T,
    ) -> T {
        let Self { session: Session { process, workspace }, links, owner, stores } = self;
        let (machine, refs) = (Machine::new(process), stores.release_remotes(workspace));
        let remotes: Vec<_> = refs.iter().map(|refs| refs as &dyn RemoteRefs).collect();
        let mailboxes = links.as_ref().map(Links::mailboxes).unwrap_or_default();
        let release = Release {
            context: machine.context(events),
            workspace,
            remotes: &remotes,
            stores: stores.stores(),
            owner,
            selection,
            requirements,
            consent: Consent::default(),
            wait: None,
            workers: links.as_ref().map(|links| links.workers(&owner.run, &mailboxes)),
        };
        work(release).await
    }
}

/// A clone or fetch made during any release brings that run's lock along with the other tags. The
/// copy is never deleted here: in a checkout that serves as somebody's remote, it is a real lock.
async fn warn_of_lock_copies(workspace: &Workspace) {
    for repository in &workspace.repositories {
        if let Ok(Some(_)) = local::resolve(&repository.root, lock_ref().as_str()).await {
            report::lock::local_copy(&repository.root);
        }
    }
}

fn announce(session: &Session, PlanArgs { selection, strict, require_release, .. }: &PlanArgs) {
    let terms = |terms: &[String]| (!terms.is_empty()).then(|| log::list(terms));
    info!(
        target: log::DETAIL,
        root = %session.workspace.root.display(),
        packages = terms(&selection.packages),
        spaces = terms(&selection.spaces),
        groups = terms(&selection.groups),
        strict = strict.then_some(true),
        requireRelease = require_release.then_some(true),
        "release started"
    );
}

fn exit_of(report: &Report) -> Exit {
    match &report.result {
        // A pipeline takes this status for "all is well", which a lock left behind is not.
        Err(Refusal::Plan(PlanRejected::NothingToRelease)) if report.unreturned.is_empty() => {
            Exit::NothingToRelease
        }
        _ => Exit::failure_if(!report.is_success()),
    }
}
