//! `dispat recover` and `lock.takeover`.

use serde_json::{Value, json};

use super::{crashed, entries, forbid, kill_at_gate, refusing, single, verified};
use crate::support::{GATE, wait_until};

#[test]
fn recover_says_what_it_would_do_and_refuses_a_live_run_or_an_open_question() {
    let repo = crashed(refusing(single()), true);
    let refs = repo.origin().git(["for-each-ref"]);
    repo.dispat(["recover"]).succeeds().says("ui 0.1.0").says("--yes would be refused");
    repo.dispat(["recover", "--yes", "--published", "ui"]).exits(1).says("may be alive");
    assert_eq!(repo.origin().git(["for-each-ref"]), refs);

    repo.origin().lapse_leases();
    repo.dispat(["recover", "--yes"]).exits(1).says("E228").says("--not-published ui");
    repo.dispat(["recover", "--yes", "--published", "iu"]).exits(1).says("no open publication");
    repo.dispat(["recover", "--published", "ui", "--not-published", "ui"]).exits(2);
    assert!(repo.origin().lock().is_some());

    let done = repo.dispat(["recover", "--yes", "--published", "ui", "--json"]);
    let done: Value = serde_json::from_str(&done.succeeds().stdout).unwrap();
    assert_eq!(
        (&done["recovered"], &done["repositories"][0]["entries"][0]["inRegistry"]),
        (&json!(true), &json!(true))
    );
    assert_eq!((entries(&repo), repo.origin().lock()), (vec!["ui@0.1.0 published".into()], None));
    repo.clone_as("fresh").dispat(["release"]).succeeds();
    assert_eq!(
        (repo.journal(), repo.origin().tags()),
        (vec!["ui@0.1.0".into()], vec!["ui@0.1.0".into()])
    );
    repo.dispat(["recover", "--yes"]).succeeds().says("nothing to recover");
}

#[test]
fn recover_names_all_the_packages_that_wait_for_a_decision() {
    let repo = single().package("app").commit("feat(app): menu");
    let repo = repo.stage("publish", "exit 124").build();
    repo.dispat(["release"]).exits(1);
    repo.dispat(["recover", "--yes"]).exits(1).says("look in the registry for app, ui, then add");
    repo.dispat(["recover", "--yes", "--published", "app"]).exits(1).says("--not-published ui");
    repo.dispat(["recover", "--yes", "--published", "app", "--not-published", "ui"]).succeeds();
    assert_eq!(entries(&repo), ["app@0.1.0 published"]);
}

#[test]
fn recover_asks_the_registry_and_needs_no_lock_to_be_there() {
    let repo = crashed(verified(single()), false);
    repo.git(["push", "origin", "--delete", "dispat-release-lock"]);
    repo.origin().lapse_leases();
    repo.dispat(["recover", "--yes"]).succeeds().says("the registry lacks it");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["ui@0.1.0"]);
}

#[test]
fn recover_closes_the_record_and_the_lease_of_a_dead_run_with_or_without_its_lock() {
    for has_lock in [true, false] {
        let repo = single().stage("build", GATE).build();
        kill_at_gate(&repo);
        if !has_lock {
            repo.git(["push", "origin", "--delete", "dispat-release-lock"]);
        }
        repo.origin().lapse_leases();
        repo.dispat(["runs", "list"]).succeeds().says(" dead ");
        repo.dispat(["recover", "--yes"]).succeeds().says("recovered");
        repo.dispat(["runs", "list"]).succeeds().says("cancelled").never_says(" dead ");
        assert_eq!(repo.origin().git(["for-each-ref", "refs/dispat/leases"]), "");
    }
}

#[test]
fn a_lock_in_the_way_names_recover_first_and_a_rule_that_keeps_it_there() {
    let repo = single().build();
    let keeps_tags =
        r#"case $1:$3 in refs/tags/*:0000*) echo "tag is protected" >&2; exit 1; esac"#;
    repo.origin().write_script("hooks/update", keeps_tags);
    let rule = "a rule of the remote forbids deleting the tag";
    repo.dispat(["release"]).exits(1).says("E336").says(rule).says("exempt dispat-release-lock");
    repo.dispat(["recover", "--yes"]).exits(1).says(rule).says("exempt dispat-release-lock");

    let refused = repo.command(["release"]).json().run();
    let remedy = refused.events_with("code", "E336")[0]["remedy"].to_string();
    assert_eq!(remedy.split('`').nth(1), Some("dispat recover"), "{remedy}");
}

#[test]
fn a_script_called_recover_still_runs() {
    let repo = single().script("recover", "echo from the script").build();
    repo.dispat(["recover"]).succeeds().says("from the script");
    repo.dispat(["recover", "--yes=false"]).succeeds().says("nothing to recover");
}

#[test]
fn a_release_takes_over_the_lock_of_a_run_whose_lease_has_lapsed() {
    let settings = json!({ "lock": { "takeover": true }, "state": { "leaseTtl": "1s" } });
    let repo = single().stage("build", GATE).config(settings).build();
    kill_at_gate(&repo);
    wait_until("the lease to lapse", || repo.dispat(["lock", "status"]).stdout.contains("lapsed"));
    repo.dispat(["release"]).succeeds().says("taking over");
    assert_eq!((repo.journal(), repo.origin().lock()), (vec!["ui@0.1.0".into()], None));
}

#[test]
fn no_lock_is_taken_over_from_a_live_run_an_open_publication_or_another_tool() {
    let repo = crashed(single().config(json!({ "lock": { "takeover": true } })), false);
    let refused = |why| {
        repo.dispat(["release", "--log-level=debug"]).exits(1).says("E336").says(why).stdout.len()
    };
    refused("lease lasts until");
    repo.origin().lapse_leases();
    refused("may still be being published");
    repo.origin().hold_lock("lease 1f\nledger refs/dispat/ledger");
    refused("has no run lease");
    repo.origin().hold_lock("host ci-7");
    refused("does not keep the ledger");
}

#[test]
fn a_lease_that_is_kept_in_the_checkout_shows_its_run_to_be_alive() {
    let repo = single().stage("build", GATE).build();
    forbid(&repo, "refs/dispat/leases/*");
    let run = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    repo.dispat(["lock", "status"]).succeeds().says("alive: its lease lasts");
    repo.dispat(["lock", "status"]).says("`dispat runs cancel ").never_says("lock break");
    repo.dispat(["recover", "--yes"]).exits(1).says("may be alive");
    repo.open_gate();
    run.wait().succeeds();
}
