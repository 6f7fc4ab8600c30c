//! Wiring webhooks to this machine and to the log.

use std::sync::{Mutex, PoisonError};

use dispat_adapters::clock::SystemClock;
use dispat_adapters::platform;
use dispat_adapters::shell::LocalShell;
use dispat_adapters::threads::locked;
use dispat_core::base::{Code, NodeName};
use dispat_core::commands::release::Report;
use dispat_core::model::workspace::{Role, Webhook, Workspace};
use dispat_core::runtime::event::{Event, Place};
use dispat_core::services::webhook::{DeliveryEvent, Dispatcher, Outbox, Sender, WebhookNotifier};
use tracing::{debug, warn};

use crate::session::Session;
use crate::{authority, machine};

/// Runs `work` with an outbox, and then waits for the deliveries that are left.
pub(crate) async fn with_outbox<T>(
    Session { process, workspace }: &Session,
    work: impl AsyncFnOnce(Outbox<'_>) -> T,
) -> T {
    let environment = &process.environment;
    // A task's checkout has the orchestrator's configuration, which is not about this node.
    let node = match environment.non_empty("DISPAT_EXECUTION_NODE") {
        Some(name) if authority::is_task(environment) => Some((Role::Worker, NodeName::new(name))),
        _ => workspace.run.execution.as_ref().map(|it| (it.role, machine::node_name(it))),
    };
    let dispatcher = Dispatcher {
        http: &LocalShell::new(environment),
        clock: &SystemClock::default(),
        environment,
        sender: &Sender { node, mask: process.mask.clone() },
        new_id: || platform::random_id().map_err(|error| error.to_string()),
        listener: &log,
    };
    Box::pin(dispatcher.run(work)).await
}

fn log(hook: &Webhook, event: DeliveryEvent<'_>) {
    let webhook = &hook.name;
    match event {
        DeliveryEvent::Unsigned(variable) => {
            warn!(webhook, variable, "webhook secret is not set, deliveries go unsigned");
        }
        DeliveryEvent::Queued(event) => debug!(webhook, event, "webhook queued"),
        DeliveryEvent::Lost { event, cause: error } => {
            warn!(error, code = Code::W239.as_str(), webhook, event, "webhook delivery lost");
        }
    }
}

/// The webhooks of a release, fed from its events.
pub(crate) struct Webhooks<'a> {
    workspace: &'a Workspace,
    state: Mutex<(WebhookNotifier<'a>, Outbox<'a>)>,
}

impl<'a> Webhooks<'a> {
    pub(crate) fn new(workspace: &'a Workspace, outbox: Outbox<'a>) -> Self {
        Self { workspace, state: Mutex::new((WebhookNotifier::new(workspace), outbox)) }
    }

    pub(crate) fn on_event(&self, place: Place<'_>, event: Event<'_>) {
        let mut state = locked(&self.state);
        let (notifier, outbox) = &mut *state;
        for event in notifier.on_event(place, event) {
            let root = &self.workspace.run.webhooks;
            outbox.send(event.package.map_or(root, |id| &self.workspace[id].webhooks), event);
        }
    }

    /// Says how the release has ended. Having a `report` shows that the locks are back.
    pub(crate) fn finish(self, report: &Report) {
        let (notifier, mut outbox) =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(event) = notifier.finish(report.is_success(), report.was_interrupted) {
            outbox.send(&self.workspace.run.webhooks, event);
        }
    }
}
