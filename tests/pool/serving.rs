//! The worker process: its start, its state folder and its end.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{Farm, SECRET_ENV, lines, single, wait_for_line};
use crate::support::GATE;

#[test]
fn a_worker_without_its_settings_or_its_folder_does_not_start() {
    let mut farm = Farm::new(single());
    farm.dispat(["worker"]).exits(1).says("E225").says("needs execution.name");
    farm.worker("w", &json!({}))
        .env(SECRET_ENV, "")
        .run()
        .exits(1)
        .says("E225")
        .says("set POOL_SIGNING");
    let _w = farm.start("w");
    farm.worker("w", &json!({})).run().exits(1).says("E225").says("another worker");
}

#[test]
fn a_record_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    let farm = Farm::new(single());
    fs::create_dir_all(farm.shared("workers/w")).unwrap();
    for (record, cause) in [("{", "is damaged"), (r#"{"format":2}"#, "upgrade dispat")] {
        fs::write(farm.shared("workers/w/seen.json"), record).unwrap();
        farm.worker("w", &json!({})).run().exits(1).says("E225").says(cause);
        assert_eq!(fs::read_to_string(farm.shared("workers/w/seen.json")).unwrap(), record);
    }
}

#[test]
fn the_record_keeps_its_format_and_forgets_what_has_lapsed() {
    let mut farm = Farm::new(single());
    fs::create_dir_all(farm.shared("workers/w")).unwrap();
    let seen = json!({ "old ui:build 1": "2020-01-01T00:00:00Z", "new ui:build 1": "2999-01-01T00:00:00Z" });
    fs::write(farm.shared("workers/w/seen.json"), json!({ "format": 1, "seen": seen }).to_string())
        .unwrap();
    let _w = farm.start("w");
    let run = farm.release().succeeds().event("plan fixed")["run"].as_str().unwrap().to_owned();
    let record: serde_json::Value =
        serde_json::from_slice(&fs::read(farm.shared("workers/w/seen.json")).unwrap()).unwrap();
    let keys: Vec<_> = record["seen"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(
        keys,
        [format!("{run} preflight 1"), format!("{run} ui:build 1"), "new ui:build 1".into()]
    );
    assert_eq!(record["format"], 1);
}

#[test]
fn an_idle_worker_ends_by_itself() {
    let farm = Farm::new(single());
    let run = farm.worker("w", &json!({})).args(["--idle-timeout", "1"]).run();
    assert_eq!(
        lines(run.succeeds(), "worker stopped", &["role", "node", "reason"]),
        ["worker w idle"]
    );
}

#[test]
fn a_signal_lets_the_claimed_work_finish() {
    let mut farm = Farm::new(single().stage("build", GATE));
    let mut w = farm.start("w");
    let run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    w.signal(Signal::TERM);
    wait_for_line(&mut w, "finishing the claimed tasks", 1);
    farm.open_gate();
    run.wait().succeeds();
    assert_eq!(lines(w.wait().succeeds(), "worker stopped", &["reason"]), ["signal"]);
    assert!(!farm.shared("workers/w/tasks/0/checkout/.git").exists());
    assert_eq!(fs::read_dir(farm.shared("workers/w/tasks")).unwrap().count(), 1);
}

#[test]
fn a_worker_outlasts_an_outage_of_its_mailbox_and_the_loss_of_its_cache() {
    let mut farm = Farm::new(single().config(json!({ "runOnly": "worker" })));
    let mut w = farm.start("w");
    farm.mailbox.away(|| {
        wait_for_line(&mut w, "cannot use the mailbox", 1);
        fs::rename(farm.shared("workers/w/cache"), farm.shared("lost")).unwrap();
    });
    farm.release().succeeds();
}
