//! The webhooks of one command: which endpoint gets which notice, and the wait for them at the end.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use dispat_adapters::platform;
use dispat_adapters::webhooks::Queue;
use dispat_core::base::code::Code;
use dispat_core::base::environment::Environment;
use dispat_core::base::name::NodeName;
use dispat_core::commands::release::Report;
use dispat_core::model::workspace::{Role, RunSettings, Webhook, Workspace};
use dispat_core::runtime::event::{Event, Place};
use dispat_core::services::webhook::{Endpoint, Sender, WebhookEvent, WebhookNotifier};
use jiff::Timestamp;
use tracing::{debug, warn};

use crate::process::Process;
use crate::session::Session;
use crate::{authority, machine};

/// How long a command that has done its work waits for its deliveries.
const DRAIN: Duration = Duration::from_secs(15);

/// The endpoints that have been used so far. Entries that are alike share one, and so one order.
pub(crate) struct Outbox<'a> {
    environment: &'a Environment,
    sender: Sender,
    /// An entry whose condition fails has none.
    endpoints: BTreeMap<&'a Webhook, Option<(Endpoint, Queue)>>,
}

impl<'a> Outbox<'a> {
    pub(crate) fn new(process: &'a Process, settings: &RunSettings) -> Self {
        let environment = &process.environment;
        // A task's checkout has the orchestrator's configuration, which is not about this node.
        let node = match environment.non_empty("DISPAT_EXECUTION_NODE") {
            Some(name) if authority::is_task(environment) => {
                Some((Role::Worker, NodeName::new(name)))
            }
            _ => settings.execution.as_ref().map(|it| (it.role, machine::node_name(it))),
        };
        let sender = Sender { node, mask: process.mask.clone() };
        Self { environment, sender, endpoints: BTreeMap::new() }
    }

    /// Queues `notice` for those of `hooks` that take it.
    pub(crate) fn send(&mut self, hooks: &'a [Webhook], notice: WebhookEvent) {
        if hooks.is_empty() {
            return;
        }
        let notice = notice.stamped(&self.sender, Timestamp::now());
        for hook in hooks {
            let opened = self.endpoints.entry(hook).or_insert_with(|| open(hook, self.environment));
            let Some((endpoint, queue)) = opened.as_ref().filter(|(it, _)| it.takes(&notice))
            else {
                continue;
            };
            debug!(webhook = hook.name, event = notice.event(), "webhook queued");
            match platform::random_id() {
                Ok(id) => queue.push(notice.event(), endpoint.request(&notice, &id)),
                Err(error) => report_loss(&hook.name, notice.event(), &error.to_string()),
            }
        }
    }

    /// Waits for what is queued, within one bound for all endpoints.
    pub(crate) fn drain(self) {
        let deadline = Instant::now() + DRAIN;
        self.endpoints.into_values().flatten().for_each(|(_, queue)| queue.drain(deadline));
    }
}

fn open(hook: &Webhook, environment: &Environment) -> Option<(Endpoint, Queue)> {
    let endpoint = Endpoint::new(hook, environment)?;
    if let Some(variable) = endpoint.missing_key() {
        warn!(webhook = hook.name, variable, "webhook secret is not set, deliveries go unsigned");
    }
    let name = hook.name.clone();
    let on_loss = move |event: &str, error: &str| report_loss(&name, event, error);
    Some((endpoint, Queue::new(hook.timeout, Box::new(on_loss))))
}

fn report_loss(webhook: &str, event: &str, error: &str) {
    warn!(error, code = Code::W239.as_str(), webhook, event, "webhook delivery lost");
}

/// The webhooks of a release, fed from its events.
pub(crate) struct Webhooks<'a> {
    workspace: &'a Workspace,
    state: Mutex<(WebhookNotifier<'a>, Outbox<'a>)>,
}

impl<'a> Webhooks<'a> {
    pub(crate) fn new(Session { process, workspace }: &'a Session) -> Self {
        let state = (WebhookNotifier::new(workspace), Outbox::new(process, &workspace.run));
        Self { workspace, state: Mutex::new(state) }
    }

    pub(crate) fn hear(&self, place: Place<'_>, event: Event<'_>) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let (notifier, outbox) = &mut *state;
        for notice in notifier.hear(place, event) {
            let root = &self.workspace.run.webhooks;
            outbox.send(notice.package.map_or(root, |id| &self.workspace[id].webhooks), notice);
        }
    }

    /// Says how the release has ended, and drains. Having a `report` shows that the locks are back.
    pub(crate) fn finish(self, report: &Report) {
        let (notifier, mut outbox) =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(notice) = notifier.finish(report.is_success(), report.was_interrupted) {
            outbox.send(&self.workspace.run.webhooks, notice);
        }
        outbox.drain();
    }
}
