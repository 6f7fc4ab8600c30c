//! A fleet on workers.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Farm, Mailbox, SECRET_ENV};
use crate::fleet::Fleet;
use crate::support::{Checkout, GATE};

fn farm(mut control: Value, web: Value) -> (Fleet, Farm) {
    control["execution"] =
        json!({ "secretEnv": SECRET_ENV, "timeouts": { "silence": 4, "cancel": 1 } });
    let fleet = Fleet::with(control, web);
    let mailbox = Mailbox::new(fleet.sandbox());
    let farm = Farm { repo: Checkout::clone(&fleet), mailbox, links: Vec::new() };
    (fleet, farm)
}

fn building(build: &str) -> Value {
    json!({ "scripts": { "build": build }, "flow": { "build": "build" }, "buildOutputs": ["dist"], "runOnly": ["worker", "orchestrator"] })
}

#[test]
fn a_build_on_a_worker_reads_a_provider_from_another_repository() {
    let core = "../../../sdk/packages/core";
    let (fleet, mut farm) = farm(
        building("mkdir dist && echo built by $DISPAT_EXECUTION_NODE >dist/lib"),
        building(&format!("mkdir dist && cat {core}/source.txt {core}/dist/lib >dist/app")),
    );
    let _worker = farm.start("w1");
    farm.release().succeeds();
    assert_eq!(fleet.web.read("packages/shop/dist/app"), "feat: sort\nbuilt by w1\n");
}

#[test]
#[ignore = "slow"]
fn an_unknown_publication_keeps_only_the_lock_of_its_repository() {
    let (fleet, mut farm) =
        farm(json!({}), json!({ "scripts": { "publish": GATE }, "runOnly": "worker" }));
    let mut worker = farm.start("w1");
    let run = farm.orchestrate(&["release"]).spawn();
    fleet.wait_at_gate();
    worker.signal(Signal::KILL);
    assert_eq!(run.wait().exits(1).event("release lock retained")["repository"], "web");
    assert_eq!(fleet.locks(), [false, false, true]);
}
