//! `dispat lock status` and `dispat lock break`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{Route, single};
use crate::support::{Checkout, Dispat};

const ATTEMPT: &str = "dispat-release-lock-attempt-9d2c";

fn hold(repo: &Checkout, more: &str) -> String {
    repo.origin().hold_lock(&format!(
        "host ci-7\npid 3412\nat 2020-08-12T05:41:09.882374Z\nattempt {ATTEMPT}\n{more}"
    ))
}

fn document(status: Dispat) -> Value {
    serde_json::from_str(&status.args(["lock", "status", "--json"]).run().succeeds().stdout)
        .unwrap()
}

#[test]
fn status_shows_the_holder_and_the_age_of_the_lock() {
    let repo = single().build();
    assert_snapshot!(repo.dispat(["lock", "status"]), @"
    --- stdout
    the release lock on origin is free
    --- exit status: 0
    ");
    let free = json!({ "format": 1, "remote": "origin", "tag": "dispat-release-lock", "held": false, "holder": null });
    assert_eq!(document(repo.command([""; 0])), free);

    let object = hold(&repo, "actor release-bot");
    repo.dispat(["lock", "status"])
        .succeeds()
        .says("ci-7")
        .says("release-bot")
        .says(&format!("--id {ATTEMPT}"));
    let mut holder = document(repo.command([""; 0]))["holder"].take();
    assert!(holder["ageSeconds"].take().as_i64().unwrap() > 100_000_000);
    let expected = json!({
        "id": ATTEMPT, "object": object, "attempt": ATTEMPT, "host": "ci-7", "pid": 3412,
        "since": "2020-08-12T05:41:09.882374Z", "ageSeconds": null, "actor": "release-bot",
        "lease": null, "run": null, "url": null, "ledger": null, "alive": null, "leaseExpiresAt": null,
    });
    assert_eq!(holder, expected);
}

#[test]
fn break_deletes_the_named_lock_and_no_other() {
    for route in Route::ALL {
        let (repo, _server) = route.build(single());
        let object = hold(&repo, "");
        repo.dispat(["lock", "break", "--id", "dispat-release-lock-attempt-0000"])
            .exits(1)
            .says("ci-7");
        assert_eq!(repo.origin().lock(), Some(object));
        repo.dispat(["lock", "break", "--id", ATTEMPT]).succeeds();
        assert_eq!(repo.origin().lock(), None);
        repo.dispat(["lock", "break", "--id", ATTEMPT]).succeeds().says("no release lock");
    }
}

#[test]
fn break_refuses_a_lock_that_may_mean_more_than_it_knows() {
    let repo = single().build();
    for (line, rejection) in
        [("run 6f1a9f0d", "distributed run 6f1a9f0d"), ("format 2", "format 2")]
    {
        let object = hold(&repo, line);
        repo.dispat(["lock", "break", "--id", ATTEMPT]).exits(1).says(rejection);
        assert_eq!(repo.origin().lock(), Some(object));
    }
}

#[test]
fn a_lock_that_says_nothing_goes_by_its_object() {
    let repo = single().build();
    repo.origin().git(["tag", "dispat-release-lock", "main"]);
    let id = document(repo.command([""; 0]))["holder"]["id"].take();
    repo.dispat(["lock", "break", "--id", id.as_str().unwrap()]).succeeds();
    assert_eq!(repo.origin().lock(), None);
}

#[test]
fn a_machine_without_git_can_look_at_the_lock_and_break_it() {
    let repo = single().build();
    let server = crate::support::git_server::GitServer::start(repo.origin().root());
    Route::Http.point(&repo, &server);
    hold(&repo, "");
    let without_git = || repo.command([""; 0]).env("PATH", repo.shared("home"));
    assert_eq!(document(without_git())["held"], true);
    without_git().args(["lock", "break", "--id", ATTEMPT]).run().succeeds();
    assert_eq!(repo.origin().lock(), None);
}
