//! `dispat release`: the release protocol on the real machine and its remotes.

use dispat_adapters::git::{history, local};
use dispat_core::event::{Event, Place};
use dispat_core::history::Vantage;
use dispat_core::lock::lock_ref;
use dispat_core::pool::Purpose;
use dispat_core::ports::RemoteRefs;
use dispat_core::refusal::{Objection, Refusal};
use dispat_core::release::{Release, Report};
use dispat_core::workspace::Workspace;
use tracing::info;

use crate::arguments::{PlanArgs, ReleaseArgs};
use crate::failure::{Exit, Failure};
use crate::machine::{Machine, new_owner};
use crate::pool::Links;
use crate::session::Session;
use crate::stores::{StateStores, release_remotes};
use crate::webhooks::Webhooks;
use crate::{log, report};

pub(super) async fn run(session: &Session, args: &ReleaseArgs) -> Result<Exit, Failure> {
    let workspace = &session.workspace;
    announce(session, &args.plan);
    let selection = session.select(&args.plan.selection)?;
    let links = Links::open(session, Purpose::Release)?;
    let mailboxes = links.as_ref().map(Links::mailboxes).unwrap_or_default();
    let (owner, stores) =
        (new_owner(links.is_some())?, StateStores::of_session(session, &args.store)?);
    let refs = release_remotes(workspace);
    let remotes: Vec<_> = refs.iter().map(|refs| refs as &dyn RemoteRefs).collect();
    let machine = Machine::new(&session.process);
    let webhooks = Webhooks::new(session);
    let events = |place: Place<'_>, event: Event<'_>| {
        report::events::log(workspace, &selection, place, event);
        webhooks.hear(place, event);
    };
    let release = Release {
        context: machine.context(&events),
        workspace,
        remotes: &remotes,
        stores: stores.stores(),
        owner: &owner,
        selection: &selection,
        demands: args.plan.demands(),
        wait: args.wait,
        pool: links.as_ref().map(|links| links.pool(&owner.run, &mailboxes)),
    };
    let plan = async |vantage: &Vantage| {
        history::plan(workspace, vantage).await.map_err(|error| error.to_string())
    };
    let ended = release.run(plan).await;
    webhooks.finish(&ended);
    if ended.result.is_ok() {
        warn_of_lock_copies(workspace).await;
    }
    Ok(exit_of(&ended))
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
        Err(Refusal::Plan(Objection::NothingToRelease)) if report.unreturned.is_empty() => {
            Exit::NothingToRelease
        }
        _ if report.is_success() => Exit::Success,
        _ => Exit::Failure,
    }
}
