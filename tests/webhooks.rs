//! What webhooks hear of a release, and that they change nothing about it.

use std::sync::mpsc;

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::web::{OK, Reply, WebServer};
use crate::support::{GATE, Monorepo, UPLOAD, only_in, wait_until};

const TRIGGER: &str = concat!("'", env!("CARGO_BIN_EXE_dispat"), "' trigger");

fn single(hook: &Value) -> Monorepo {
    Monorepo::new().package("ui").commit("feat(ui): tabs").config(json!({ "webhooks": [hook] }))
}

#[test]
fn every_stage_and_every_end_is_told_once_and_in_order() {
    let server = WebServer::start(|_| OK);
    let repo = (Monorepo::new().packages(["app", "core", "quiet", "ui"]).tag("app@1.0.0"))
        .depends("app", &["core"])
        .commit("feat(core)^: a")
        .commit("feat(quiet,ui): b")
        .stage("build", &only_in("core", "exit 4"))
        .stage("announce", "true")
        .config(json!({
            "concurrency": 1,
            "webhooks": [{ "url": server.url(), "secretEnv": "SIGNING" }],
            "packages": { "quiet": { "webhooks": [] } },
        }))
        .build();
    repo.command(["release"]).env("SIGNING", "a key").run().exits(1);
    let fields = ["event", "package", "stage", "status", "tag", "error", "blockedBy", "published"];
    let mut lines = server.lines(&fields);
    // Packages run side by side, so only the order within each is fixed.
    let last = lines.len() - 1;
    lines[1..last].sort_by_key(|line| line.split(' ').nth(1).map(String::from));
    assert_snapshot!(lines.join("\n"), @r"
    release.started
    package.skipped app skipped core
    stage.started core build
    package.failed core failed exit status 4
    stage.started ui build
    stage.succeeded ui build
    stage.started ui publish
    stage.succeeded ui publish
    package.published ui published ui@0.1.0
    stage.started ui announce
    stage.succeeded ui announce
    release.finished failed 2
    ");
    let app = json!({ "package": "app", "version": "1.0.1", "previousVersion": "1.0.0", "status": "skipped" });
    assert!(server.documents()[last]["packages"].as_array().unwrap().contains(&app));
    assert!(server.requests().iter().all(|it| it.header("x-dispat-signature").is_some()));
}

#[test]
fn an_endpoint_that_does_not_answer_is_waited_for_only_after_the_unlock() {
    let (answer, held) = mpsc::channel::<()>();
    let server = WebServer::start(move |_| held.recv().map_or(OK, |()| OK));
    let repo = single(&json!({ "url": server.url(), "timeout": 600 })).pushing().build();
    let mut release = repo.command(["release"]).spawn();
    wait_until("the release to end and unlock, with one delivery under way", || {
        release.stdout().contains("pushed the release commit")
            && repo.origin().lock().is_none()
            && !server.requests().is_empty()
    });
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
    assert_eq!(server.lines(&["event"]), ["release.started"]);
    assert!(!release.has_ended());

    drop(answer);
    release.wait().succeeds().never_says("W239");
    assert_eq!(server.lines(&["event", "status"]).last().unwrap(), "release.finished succeeded");
}

#[test]
fn endpoints_that_fail_cost_their_deliveries_and_nothing_else() {
    let dead = WebServer::start(|_| Reply::HangUp);
    let rude = WebServer::start(|_| Reply::Json(404, Value::Null));
    let hook = |server: &WebServer| json!({ "url": server.url() + "/hush", "events": "package.*" });
    let repo = (single(&Value::Null).stage("publish", UPLOAD))
        .config(json!({ "webhooks": [hook(&dead), hook(&rude)] }))
        .build();
    let run = repo.command(["release", "--log-level", "trace"]).json().run();
    assert_eq!(run.succeeds().never_says("hush").codes(), ["W239", "W239"]);
    assert_eq!((repo.journal(), rude.requests().len()), (vec!["ui@0.1.0".into()], 1));
    let ids: Vec<_> = dead
        .requests()
        .iter()
        .map(|it| it.header("x-dispat-delivery").unwrap().to_owned())
        .collect();
    assert_eq!(ids, [ids[0].as_str(); 3]);
}

#[test]
fn a_lock_that_cannot_be_returned_fails_the_closing_event() {
    let server = WebServer::start(|_| OK);
    let repo = (single(&json!({ "url": server.url(), "events": "release.finished" })))
        .stage("postPublish", GATE)
        .build();
    let release = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    repo.origin().hold_lock("host other");
    repo.open_gate();
    release.wait().exits(1).says("E336");
    assert_eq!(server.lines(&["status", "published"]), ["failed 1"]);
}

#[test]
fn an_interrupt_is_told_and_a_refusal_is_not() {
    let server = WebServer::start(|_| OK);
    let hook = json!({ "url": server.url(), "events": ["package.*", "release.finished"] });
    let repo = (single(&hook).stage("build", GATE).script("guard", r#"[ -z "$REFUSE" ]"#))
        .config(json!({ "run": { "beforeAll": "guard" } }))
        .build();
    repo.command(["release"]).env("REFUSE", "1").run().exits(1);
    let mut release = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    release.signal(Signal::TERM);
    release.wait().exits(1);
    let told = server.lines(&["event", "status"]);
    assert_eq!(told, ["package.cancelled cancelled", "release.finished interrupted"]);
}

#[test]
fn a_script_triggers_the_webhooks_of_its_package_without_its_secrets() {
    let (root, own) = (WebServer::start(|_| OK), WebServer::start(|_| OK));
    let hook = |server: &WebServer| json!({ "url": server.url(), "events": "script.*", "secretEnv": "UNSET" });
    let repo = (single(&hook(&root))
        .config(json!({ "packages": { "ui": { "webhooks": [hook(&own)] } } })))
    .stage("build", &format!("{TRIGGER} progress 40 sent $NPM_TOKEN"))
    .build();
    repo.command(["release"]).env("NPM_TOKEN", "npm_4f9a1c77").run().succeeds();
    repo.dispat(["trigger", "deployed"]).succeeds().says("deliveries go unsigned");
    let fields = ["event", "package", "version", "channel", "stage", "progress", "message"];
    assert_eq!(own.lines(&fields), ["script.progress ui 0.1.0 build 40 sent ***"]);
    assert_eq!(root.lines(&fields), ["script.deployed"]);
}
