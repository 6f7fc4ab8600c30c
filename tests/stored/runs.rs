//! Run records and their leases.

use serde_json::{Value, json};

use super::leases::stores;
use super::{Fixture, Leases, assert_shows, report};
use crate::support::{Checkout, Monorepo, UPLOAD};

const FAILED_SWEEP: &str = "b150c903f78b08238d5b7724de363423";
const KILLED_SWEEP: &str = "6613e25d60e502620df9a513e3c2cd12";
const FAILED_RELEASE: &str = "2ef061f8b8eef8e883a681261e4ae0de";

/// Writes the package, its provider's export and the script's arguments in the journal.
const CHECK: &str =
    r#">>"$SANDBOX/journal" echo $DISPAT_PACKAGE $DISPAT_OUTPUT_PORT $DISPAT_OUTPUT_SOURCE_PORT"#;

fn monorepo() -> Monorepo {
    let repo = Monorepo::new().packages(["api", "cli", "ui"]).depends("ui", &["api"]);
    repo.script("check", CHECK).stage("publish", UPLOAD).pushing().commit("feat(*): start")
}

fn planted(monorepo: Monorepo, name: &str, leases: Leases) -> (Checkout, Fixture) {
    let repo = monorepo.build();
    let fixture = Fixture::load(name, leases)
        .replace("67e407cea00188a1f4d39bcb37464e8a00018ff3", &repo.commit_of("HEAD"));
    fixture.plant_on(repo.origin());
    (repo, fixture)
}

#[test]
fn every_field_of_every_record_is_shown() {
    for (leases, unfinished) in [(Leases::Live, "running"), (Leases::Lapsed, "dead")] {
        let others = ["runs", "killed-release"].map(|name| planted(monorepo(), name, leases));
        for (repo, fixture) in stores(leases).into_iter().chain(others) {
            let lease = &fixture.documents("refs/dispat/leases")[0]["tenure"];
            let records = fixture.documents("refs/dispat/runs");
            let listed = report(&repo, "runs list")["runs"].as_array().unwrap().clone();
            assert_eq!(listed.len(), records.len());
            for mut record in records {
                if record["status"] == "running" {
                    record["status"] = unfinished.into();
                    record["leaseExpiresAt"] = lease["expiresAt"].clone();
                    record["cancelRequested"] = (lease["cancelled"] == true).into();
                }
                let id = record["id"].as_str().unwrap();
                assert_shows(listed.iter().find(|run| run["id"] == id).unwrap(), &record);
                assert_shows(&report(&repo, &format!("runs show {id}"))["run"], &record);
            }
        }
    }
}

#[test]
fn a_sweep_goes_on_with_its_arguments_and_the_exports_of_its_finished_tasks() {
    for (id, rest) in [
        (FAILED_SWEEP, &["cli --fast", "ui 8080 api:run:check --fast"][..]),
        (KILLED_SWEEP, &["ui 8080 api:run:check --slow"]),
    ] {
        let (repo, _) = planted(monorepo(), "runs", Leases::Lapsed);
        repo.dispat(["runs", "resume", id]).succeeds();
        let mut journal = repo.journal();
        journal.sort();
        assert_eq!(journal, rest);
        let resumed = json!({ "status": "succeeded", "attempt": 2 });
        assert_shows(&report(&repo, &format!("runs show {id}"))["run"], &resumed);
    }
}

#[test]
fn a_sweep_that_was_told_to_continue_still_runs_the_consumer_of_a_failure() {
    let failing = monorepo().depends("ui", &["cli"]).script("check", &format!("{CHECK}; false"));
    let (repo, _) = planted(failing, "runs", Leases::Lapsed);
    repo.dispat(["runs", "resume", FAILED_SWEEP]).exits(1);
    assert_eq!(repo.journal(), ["cli", "ui"]);
}

#[test]
fn a_sweep_is_not_resumed_while_it_lives_or_at_another_commit() {
    let (repo, _) = planted(monorepo(), "runs", Leases::Live);
    repo.dispat(["runs", "resume", KILLED_SWEEP]).exits(1).says("still held");
    let swept = repo.commit_of("HEAD");
    repo.commit("fix(ui): later");
    repo.dispat(["runs", "resume", FAILED_SWEEP]).exits(1).says(&swept[..12]);
    assert!(repo.journal().is_empty());
}

#[test]
fn a_release_is_resumed_with_its_selection() {
    let (repo, _) = planted(monorepo().tag("api@0.1.0"), "runs", Leases::Lapsed);
    repo.dispat(["runs", "resume", FAILED_RELEASE]).succeeds();
    assert_eq!(repo.journal(), ["cli@0.1.0"]);
}

#[test]
fn cancelling_a_dead_lock_run_frees_its_lock() {
    for (repo, fixture) in stores(Leases::Lapsed) {
        let holder: &Value = &fixture.documents("refs/dispat/leases")[0]["tenure"]["holder"];
        let cancelled =
            report(&repo, &format!("runs cancel {}", holder["runId"].as_str().unwrap()));
        assert_shows(&cancelled, &json!({ "outcome": "closed", "freed": ["deploy-Shop.eu"] }));
    }
}
