//! Webhooks and the script commands, where a stage runs on a worker.

use serde_json::json;

use super::{Farm, single};
use crate::support::web::{OK, WebServer};

#[test]
fn a_delegated_stage_names_its_worker_and_may_use_the_script_commands() {
    let server = WebServer::start(|_| OK);
    let dispat = concat!("'", env!("CARGO_BIN_EXE_dispat"), "'");
    let build = format!(
        "{dispat} for -p ui --do \"{dispat} if DISPAT_DIR --then \\\"{dispat} exec tell\\\"\""
    );
    let repo = single().script("tell", &format!("{dispat} trigger built")).stage("build", &build);
    let mut farm = Farm::new(repo.stage("beforeAll", "true").config(json!({
        "runOnly": ["worker", "orchestrator"],
        "execution": { "name": "hub" },
        "webhooks": [{ "url": server.url(), "events": ["stage.*", "script.*"] }],
    })));
    let _w = farm.start("w");
    farm.release().succeeds();
    let mut told = server.lines(&["event", "stage", "role", "node", "worker"]);
    told.sort();
    let expected = [
        "script.built build worker w w",
        "stage.started build orchestrator hub w",
        "stage.started publish orchestrator hub",
        "stage.succeeded build orchestrator hub w",
        "stage.succeeded publish orchestrator hub",
    ];
    assert_eq!(told, expected);
}
