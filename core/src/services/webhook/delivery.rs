//! Delivering webhooks beside the work that they report on.
//!
//! Each endpoint has a queue of its own, so a slow one holds up neither the work nor the other
//! endpoints. Nothing here can fail the work: a delivery arrives, or is reported as lost.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use futures::future::{Either, join, select};

use super::endpoint::Endpoint;
use super::{Sender, WebhookEvent};
use crate::base::{Environment, Interrupt, catch_panic};
use crate::model::workspace::Webhook;
use crate::ports::{Clock, Http, HttpRequest, within};
use crate::protocols::backoff::{Backoff, RetryPolicy};

/// How many deliveries may wait behind the one that is being tried.
const CAPACITY: usize = 128;

/// How long the deliveries that are left may take once the work has ended.
const DRAIN: Duration = Duration::from_secs(15);

/// What the log is told about one webhook.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeliveryEvent<'a> {
    /// This variable was to hold the signing key, and is unset or empty.
    Unsigned(&'a str),
    /// The event of this name is on its way.
    Queued(&'a str),
    /// A delivery was given up.
    Lost {
        /// The name of its event.
        event: &'a str,
        /// Why it did not arrive.
        cause: &'a str,
    },
}

/// The ports and settings that deliveries are made with.
#[derive(Clone, Copy)]
pub struct Dispatcher<'a> {
    /// Carries the requests.
    pub http: &'a dyn Http,
    /// Dates the events, and times the tries.
    pub clock: &'a dyn Clock,
    /// The variables that conditions, headers and keys are read from.
    pub environment: &'a Environment,
    /// What every event says of this process.
    pub sender: &'a Sender,
    /// Makes the unique id of a delivery.
    pub new_id: fn() -> Result<String, String>,
    /// Is told what becomes of the deliveries.
    pub listener: &'a (dyn Fn(&Webhook, DeliveryEvent<'_>) + Sync),
}

/// Takes events for delivery, and never waits.
pub struct Outbox<'a> {
    dispatcher: Dispatcher<'a>,
    /// The webhooks used so far. Entries that are alike share one queue, and so one order. An entry
    /// whose condition fails has none.
    queues: BTreeMap<Webhook, Option<(Endpoint, mpsc::Sender<Delivery>)>>,
    new_queues: mpsc::UnboundedSender<(Webhook, mpsc::Receiver<Delivery>)>,
}

struct Delivery {
    event: String,
    request: HttpRequest,
}

impl Dispatcher<'_> {
    /// Runs `work`, and meanwhile delivers what it puts in the outbox. Then it waits for the
    /// deliveries that are left, within one time limit for all endpoints.
    pub async fn run<T>(self, work: impl AsyncFnOnce(Outbox<'_>) -> T) -> T {
        let (new_queues, queues) = mpsc::unbounded();
        let drained = Interrupt::default();
        let out_of_time = Interrupt::default();
        let work = async {
            let result =
                work(Outbox { dispatcher: self, queues: BTreeMap::new(), new_queues }).await;
            if within(self.clock, DRAIN, drained.raised()).await.is_none() {
                out_of_time.raise();
            }
            result
        };
        let deliveries = async {
            let serve = |(hook, queue)| self.serve(hook, queue, &out_of_time);
            // A bug here must not take a release down with it. The panic hook has reported it.
            let _ = catch_panic(queues.for_each_concurrent(None, serve)).await;
            drained.raise();
        };
        join(work, deliveries).await.0
    }

    /// Makes the deliveries of one endpoint in order, until its outbox is dropped.
    async fn serve(
        self,
        hook: Webhook,
        mut queue: mpsc::Receiver<Delivery>,
        out_of_time: &Interrupt,
    ) {
        while let Some(Delivery { event, request }) = queue.next().await {
            let delivered = pin!(self.deliver(&request, hook.timeout));
            let result = match select(out_of_time.raised(), delivered).await {
                Either::Left(_) => Err("it was still not delivered when dispat had to end".into()),
                Either::Right((result, _)) => result,
            };
            if let Err(cause) = &result {
                (self.listener)(&hook, DeliveryEvent::Lost { event: &event, cause });
            }
        }
    }

    async fn deliver(self, request: &HttpRequest, timeout: Duration) -> Result<(), String> {
        let mut backoff = Backoff::new(self.clock, RetryPolicy::HTTP);
        loop {
            let cause = match within(self.clock, timeout, self.http.request(request)).await {
                None => format!("no answer within {timeout:?}"),
                Some(Err(error)) => error.to_string(),
                Some(Ok(answer)) => match answer.status {
                    200..300 => return Ok(()),
                    transient @ (429 | 500..) => format!("HTTP {transient}"),
                    refused => return Err(format!("HTTP {refused}")),
                },
            };
            if backoff.is_over() {
                return Err(cause);
            }
            backoff.pause().await;
        }
    }
}

impl Outbox<'_> {
    /// Queues `event` for those of `hooks` that subscribe to it.
    pub fn send(&mut self, hooks: &[Webhook], event: WebhookEvent) {
        if hooks.is_empty() {
            return;
        }
        let Dispatcher { clock, sender, new_id, listener, .. } = self.dispatcher;
        let event = event.stamped(sender, clock.now());
        for hook in hooks {
            let Some((endpoint, queue)) = self.queue_of(hook) else { continue };
            if !endpoint.subscribes_to(&event) {
                continue;
            }
            listener(hook, DeliveryEvent::Queued(&event.name));
            let queued = new_id().and_then(|id| {
                let request = endpoint.request(&event, &id);
                let sent = queue.try_send(Delivery { event: event.name.clone(), request });
                sent.map_err(|_| "the queue of the endpoint is full".into())
            });
            if let Err(cause) = &queued {
                listener(hook, DeliveryEvent::Lost { event: &event.name, cause });
            }
        }
    }

    fn queue_of(&mut self, hook: &Webhook) -> Option<&mut (Endpoint, mpsc::Sender<Delivery>)> {
        let open = || {
            let endpoint = Endpoint::new(hook, self.dispatcher.environment)?;
            if let Some(variable) = endpoint.missing_key() {
                (self.dispatcher.listener)(hook, DeliveryEvent::Unsigned(variable));
            }
            // A channel has room for one more than this for each sender.
            let (sender, receiver) = mpsc::channel(CAPACITY - 1);
            self.new_queues.unbounded_send((hook.clone(), receiver)).ok()?;
            Some((endpoint, sender))
        };
        self.queues.entry(hook.clone()).or_insert_with(open).as_mut()
    }
}
