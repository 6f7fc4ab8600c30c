//! `dispat propose`: the pull request of a release, from the real checkout.

use dispat_adapters::git::rehearsal::SavedCheckout;
use dispat_core::commands::release::Release;
use dispat_core::model::outcome::Stage;
use dispat_core::planning::plan::Plan;
use dispat_core::planning::verdict::PlanRequirements;
use dispat_core::runtime::event::{Event, Place, TaskEvent};

use super::release::{self, Wiring};
use crate::arguments::ProposeArgs;
use crate::failure::{Exit, Result};
use crate::report;
use crate::session::Session;
use crate::watch::{Ended, Watch};

pub(super) async fn run(session: &Session, args: &ProposeArgs) -> Result<Exit> {
    let workspace = &session.workspace;
    let selection = &session.select(&args.selection)?;
    let _checkout = release::reviewed::lock_checkout(session)?;
    let log = |place: Place<'_>, event: Event<'_>| match (place, event) {
        // These tasks have nothing to run, and a line about them would tell of a build.
        (
            Place::Task { stage: Stage::Build | Stage::Publish, .. },
            Event::Task(TaskEvent::Succeeded),
        )
        | (Place::Sweep { .. }, Event::Task(_)) => {}
        (_, Event::Refused(refusal)) => report::refusal::log_of_proposal(refusal),
        _ => release::log_event(workspace, selection, place, event),
    };
    let watch = Watch::start(session, None)?;
    let events = |place: Place<'_>, event: Event<'_>| {
        watch.on_event(place, event);
        log(place, event);
    };
    let save =
        async |plan: &Plan| release::save_checkout(workspace, workspace.entry_id(), plan).await;
    let restore = async |saved: SavedCheckout| saved.restore().await.map(drop);
    let propose = async |release: Release<'_>| {
        release.propose(async |view| release::plan(session, view).await, save, restore).await
    };
    let requirements = PlanRequirements { strict: args.strict, require_release: false };
    let wiring = Wiring::without_workers(session, &args.store)?;
    let ended = Box::pin(wiring.with(selection, requirements, &events, propose)).await;
    watch.finish(ended.as_ref().err().map_or(Ended::Quietly, Ended::Refused));
    let Ok(ended) = ended else { return Ok(Exit::Failure) };
    report::review::proposal(&ended);
    Ok(Exit::failure_if(ended.refused > 0))
}
