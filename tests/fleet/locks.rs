//! The locks of a fleet.

use serde_json::{Value, json};

use super::Fleet;
use crate::support::{GATE, UPLOAD, wait_until};

#[test]
fn a_held_lock_in_the_middle_of_the_order_strands_none() {
    let fleet = Fleet::new();
    fleet.sdk.origin().hold_lock("attempt theirs");
    let run = fleet.command(["release", "--log-level=debug"]).json().run();
    let refusal = &run.exits(1).events_with("code", "E336")[0];
    assert_eq!(refusal["repository"], "sdk");
    assert!(refusal["remedy"].as_str().unwrap().starts_with("in src/sdk: "));
    assert_eq!(run.event("release lock returned")["repository"], "control");
    assert_eq!((fleet.locks(), fleet.journal().len()), ([false, true, false], 0));

    let status = fleet.dispat(["lock", "status", "--json"]);
    let status: Value = serde_json::from_str(&status.succeeds().stdout).unwrap();
    assert_eq!((&status["held"], &status["repository"]), (&json!(true), &json!("sdk")));
    assert_eq!(status["repositories"][2]["held"], false);
    fleet.dispat(["lock", "break", "--id", "mine"]).exits(1).says("repository sdk");
    fleet.dispat(["lock", "break", "--id", "theirs"]).succeeds();
    fleet.dispat(["release"]).succeeds();
}

#[test]
fn locks_go_back_in_reverse_and_past_one_that_fails() {
    let fleet = Fleet::new();
    let refuse = r#"[ "$1" != refs/tags/dispat-release-lock ] || echo "$3" | grep -q '[^0]'"#;
    fleet.sdk.origin().write_script("hooks/update", refuse);
    let run = fleet.command(["release", "--log-level=debug"]).json().run();
    let returned = run.exits(1).events_with("message", "release lock returned");
    assert_eq!(returned.iter().map(|it| &it["repository"]).collect::<Vec<_>>(), ["web", "control"]);
    assert_eq!(run.events_with("code", "E336")[0]["repository"], "sdk");
    assert_eq!((fleet.locks(), fleet.journal().len()), ([false, true, false], 2));
}

#[test]
fn a_fleet_that_waits_for_one_lock_gives_back_the_others() {
    let fleet = Fleet::new();
    fleet.sdk.origin().hold_lock("attempt theirs");
    let waiting = fleet.command(["release", "--wait", "2m", "--log-level=debug"]).spawn();
    wait_until("the run waits", || waiting.stdout().contains("waiting for another release"));
    let log = waiting.stdout();
    let (before, _) = log.split_once("waiting for another release").unwrap();
    assert!(before.contains("release lock returned"), "{log}");
    fleet.sdk.origin().git(["tag", "--delete", "dispat-release-lock"]);
    waiting.wait().succeeds();
    assert_eq!((fleet.locks(), fleet.journal().len()), ([false; 3], 2));
}

#[test]
fn one_warning_names_every_repository_without_a_lock() {
    let run = Fleet::with(json!({ "unsafeDisableLock": true }), json!({}))
        .command(["release"])
        .json()
        .run();
    let warnings = run.succeeds().events_with("code", "W331");
    assert_eq!(
        (warnings.len(), &warnings[0]["repositories"]),
        (1, &json!(["control", "sdk", "web"]))
    );
}

#[test]
fn a_run_that_waits_takes_up_the_records_in_every_repository() {
    let fleet =
        Fleet::with(json!({ "scripts": { "publish": format!("{GATE}\n{UPLOAD}") } }), json!({}));
    let second = fleet.fresh("second");
    let first = fleet.command(["release"]).spawn();
    fleet.wait_at_gate();
    let waiting = second.command(["release", "--wait", "2m", "--require-release"]).spawn();
    wait_until("the second run waits", || waiting.stdout().contains("waiting for another release"));
    fleet.open_gate();
    first.wait().succeeds();
    waiting.wait().exits(3);
    assert_eq!(second.web.commit_of("HEAD"), fleet.web.commit_of("shop@0.1.0"));
    assert_eq!(fleet.journal().len(), 2);
}
