//! A worker's state folder.

use std::fs;

use dispat_core::base::Digest;
use dispat_core::ports::Timestamp;
use dispat_core::protocols::mail::{Body, Header, Message, PROTOCOL, Secret, Work};
use serde_json::{Value, json};

use super::{Fixture, Leases, assert_shows};
use crate::support::{Checkout, wait_until};

const SECRET: &str = "the secret of this pool";

/// Sends `left` that attempt of the probe whose first attempt it has seen.
fn probe(repo: &Checkout, attempt: u32) {
    let branch = format!("dispat-worker-left-20270101-probe-{attempt:032x}");
    let header = Header {
        protocol: PROTOCOL,
        kind: Work::Probe,
        run: "69d0bddc29f98fc9a896f88ede62cc1b".into(),
        plan_digest: Digest::of("plan"),
        task: "preflight".into(),
        attempt,
        generation: Digest::of("locks"),
        node: "left".into(),
        branch: branch.as_str().into(),
    };
    let body = Body::Assignment(Box::default());
    let message = Message { header, issued_at: Timestamp::now(), assignment: None, body };
    let envelope = message.seal(&Secret::new(SECRET), None, None);
    repo.git(["switch", "--orphan", &branch]);
    repo.write(&format!("dispat/{}.json", envelope.name), &envelope.body);
    repo.write(&format!("dispat/{}.sig", envelope.name), &envelope.signature);
    repo.commit("message");
    repo.push();
}

#[test]
fn a_worker_starts_on_the_folder_of_a_killed_one_and_keeps_what_that_had_seen() {
    let repo = Checkout::empty();
    // An attempt is remembered for a day from its time, so that is moved beyond any clock.
    let fixture = Fixture::load("worker", Leases::Lapsed).replace(r#"1":"2027"#, r#"1":"3027"#);
    fixture.plant_in_folder(&repo, "workers");
    let mailbox = repo.origin().root();
    let node =
        json!({ "role": "worker", "name": "left", "endpoint": mailbox, "secretEnv": "POOL" });
    fs::write(repo.shared("left.json"), json!({ "execution": node }).to_string()).unwrap();
    let worker =
        repo.sandbox().dispat(["worker", "--config", "left.json", "--state-dir", "workers"]);
    let mut worker = worker.env("POOL", SECRET).json().spawn();

    for (attempt, answer) in [(1, r#""reason":"replay""#), (2, "task finished")] {
        probe(&repo, attempt);
        wait_until(answer, || worker.has_ended() || worker.stdout().contains(answer));
    }
    let log = worker.stdout();
    assert_eq!(log.matches("task finished").count(), 1, "{log}");
    let record: Value = serde_json::from_str(&repo.read("../workers/left/seen.json")).unwrap();
    assert_shows(&record, &fixture.documents("left/seen.json")[0]);
    assert_eq!(record["seen"].as_object().unwrap().len(), 4);
}
