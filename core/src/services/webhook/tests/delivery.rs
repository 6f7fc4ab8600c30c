//! Deliveries to endpoints that answer as their addresses say, in virtual time.

use std::future::pending;
use std::path::Path;
use std::sync::Mutex;

use async_trait::async_trait;
use insta::assert_snapshot;

use super::*;
use crate::ports::{Clock, Http, HttpAnswer, ShellError};
use crate::testing::ports::VirtualClock;

#[derive(Default)]
struct Network {
    clock: VirtualClock,
    journal: Mutex<Vec<String>>,
}

impl Network {
    fn note(&self, line: &str) {
        self.journal.lock().unwrap().push(format!("{:?} {line}", self.clock.elapsed()));
    }
}

/// The address lists the status of each try, or else the endpoint is `silent`.
#[async_trait]
impl Http for Network {
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        assert_ne!(request.url, "bug");
        let (_, event) = request.headers.iter().find(|(name, _)| name == "X-Dispat-Event").unwrap();
        let line = format!("send {event} to {}", request.url);
        let tries = self.journal.lock().unwrap().iter().filter(|it| it.ends_with(&line)).count();
        self.note(&line);
        match request.url.split(',').nth(tries).and_then(|status| status.parse().ok()) {
            Some(status) => Ok(HttpAnswer { status, ..HttpAnswer::default() }),
            None => pending().await,
        }
    }

    async fn file_size(&self, _: &Path) -> Result<u64, ShellError> {
        unreachable!("a webhook carries no file")
    }

    async fn file_digest(&self, _: &Path) -> Result<crate::base::Digest, ShellError> {
        unreachable!("a webhook carries no file")
    }
}

fn at(url: &str) -> Webhook {
    Webhook { url: url.into(), ..hook() }
}

fn numbered(number: usize) -> WebhookEvent {
    WebhookEvent::new(format!("e{number}"), None)
}

/// Runs `work`, and gives what happened.
fn journal(work: impl AsyncFnOnce(Outbox<'_>, &VirtualClock)) -> Vec<String> {
    let network = Network::default();
    let listener = |_: &Webhook, event: DeliveryEvent<'_>| match event {
        DeliveryEvent::Lost { event, cause } => network.note(&format!("lost {event}: {cause}")),
        DeliveryEvent::Unsigned(variable) => network.note(&format!("unsigned {variable}")),
        DeliveryEvent::Queued(_) => {}
    };
    let dispatcher = Dispatcher {
        http: &network,
        clock: &network.clock,
        environment: &environment(),
        sender: &Sender { node: None, mask: Mask::default() },
        new_id: || Ok("id".into()),
        listener: &listener,
    };
    network.clock.block_on(dispatcher.run(async |outbox| work(outbox, &network.clock).await));
    network.note("end");
    network.journal.into_inner().unwrap()
}

fn deliver(hooks: &[Webhook], events: usize) -> String {
    let send = async |mut outbox: Outbox<'_>, _: &VirtualClock| {
        (0..events).for_each(|number| outbox.send(hooks, numbered(number)));
    };
    journal(send).join("\n")
}

#[test]
fn silence_a_429_and_a_5xx_are_tried_twice_more() {
    assert_snapshot!(deliver(&[at("429,silent,503")], 1), @r"
    0ns send e0 to 429,silent,503
    500ms send e0 to 429,silent,503
    11.5s send e0 to 429,silent,503
    11.5s lost e0: HTTP 503
    11.5s end
    ");
}

#[test]
fn any_other_status_is_final() {
    assert_eq!(deliver(&[at("204")], 1), "0ns send e0 to 204\n0ns end");
    assert_eq!(deliver(&[at("302")], 1), "0ns send e0 to 302\n0ns lost e0: HTTP 302\n0ns end");
}

#[test]
fn each_endpoint_keeps_its_order_and_holds_up_no_other() {
    assert_snapshot!(deliver(&[at("500,200"), at("201")], 2), @r"
    0ns send e0 to 500,200
    0ns send e0 to 201
    0ns send e1 to 201
    500ms send e0 to 500,200
    500ms send e1 to 500,200
    1s send e1 to 500,200
    1s end
    ");
}

#[test]
fn an_endpoint_that_never_answers_loses_each_delivery_once_and_blocks_nobody() {
    let hooks = [Webhook { timeout: Duration::from_hours(1), ..at("silent") }];
    let journal = journal(async |mut outbox, clock| {
        outbox.send(&hooks, numbered(0));
        clock.sleep(Duration::from_secs(20)).await;
        (1..=129).for_each(|number| outbox.send(&hooks, numbered(number)));
    });
    let mut expected = vec![
        "0ns send e0 to silent".to_owned(),
        "20s lost e129: the queue of the endpoint is full".to_owned(),
    ];
    let late = "it was still not delivered when dispat had to end";
    expected.extend((0..=128).map(|number| format!("35s lost e{number}: {late}")));
    expected.push("35s end".into());
    assert_eq!(journal, expected);
}

#[test]
fn a_missing_key_is_reported_once() {
    let hook = Webhook { secret_env: Some("UNSET".into()), ..at("200") };
    assert_eq!(deliver(&[hook], 2).matches("unsigned UNSET").count(), 1);
}

#[test]
fn a_panic_in_a_delivery_leaves_the_work_running() {
    let journal = journal(async |mut outbox, clock| {
        outbox.send(&[at("bug")], numbered(0));
        clock.sleep(Duration::from_secs(1)).await;
    });
    assert_eq!(journal, ["1s end"]);
}
