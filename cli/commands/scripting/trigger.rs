//! `dispat trigger`: a script's own word to the webhooks.

use dispat_core::planning::selection::Level;
use dispat_core::services::webhook::WebhookEvent;
use tracing::warn;

use crate::arguments::scripting::TriggerArgs;
use crate::failure::{Exit, Failure, Result};
use crate::session::{Session, Setup};
use crate::webhooks::with_outbox;

pub(super) fn run(setup: Setup, args: &TriggerArgs) -> Result<Exit> {
    let (progress, message) = args.report().map_err(Failure::usage)?;
    let environment = &setup.process.environment;
    let event = WebhookEvent::of_script(&args.word, progress, &message, environment);
    let package = environment.non_empty("DISPAT_PACKAGE").map(String::from);

    let session @ Session { process, workspace } = &setup.discover()?;
    let hooks = match package.map(|name| Level::package(workspace, &name)) {
        Some(Ok(Level::Package(id))) => &workspace[id].webhooks,
        Some(Err(error)) => {
            warn!(%error, "DISPAT_PACKAGE names no package, using the webhooks of the top level");
            &workspace.run.webhooks
        }
        _ => &workspace.run.webhooks,
    };

    // The signal that interrupts a release reaches this process too, and must not cost the delivery.
    process.block_on(async {
        with_outbox(session, async |mut outbox| outbox.send(hooks, event)).await;
        Ok(Exit::Success)
    })
}
