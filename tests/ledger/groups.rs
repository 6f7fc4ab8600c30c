//! Publications that share their writes of the ledger, or need none.

use std::fs;

use serde_json::json;

use super::{LEDGER, entries, forbid, kill_at_gate, verified};
use crate::support::{Checkout, GATE, Monorepo, UPLOAD, only_in, wait_until};

/// `app` uses `ui`, which uses `core`. All are new.
fn chain() -> Monorepo {
    let packages = Monorepo::new().packages(["app", "core", "ui"]).pushing();
    packages.depends("app", &["ui"]).depends("ui", &["core"]).commit("feat(*): start")
}

/// Has the origin write the refs of each push as a line.
fn log_pushes(repo: &Checkout) {
    let log = repo.shared("pushes");
    let hook = format!("echo $(cut -d' ' -f3) >>'{}'", log.display());
    repo.origin().write_script("hooks/pre-receive", &hook);
}

fn pushes_with(repo: &Checkout, refs: &[&str]) -> usize {
    let log = fs::read_to_string(repo.shared("pushes")).unwrap_or_default();
    log.lines().filter(|push| refs.iter().all(|name| push.contains(name))).count()
}

#[test]
fn one_write_reserves_every_package_that_the_registry_can_be_asked_about() {
    let repo = verified(chain().stage("publish", UPLOAD)).build();
    log_pushes(&repo);
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core@0.1.0", "ui@0.1.0", "app@0.1.0"]);
    // They are reserved, published and taken out.
    assert_eq!((pushes_with(&repo, &[LEDGER]), entries(&repo)), (3, vec![]));
}

#[test]
fn a_reservation_that_was_not_used_is_taken_back() {
    let publish = [&only_in("ui", "exit 1"), UPLOAD].join("\n");
    let repo = verified(chain().stage("publish", &publish));
    let repo = repo.config(json!({ "isBuildWaitingPublish": true })).build();
    repo.dispat(["release"]).exits(1);
    assert_eq!((repo.journal(), entries(&repo)), (vec!["core@0.1.0".into()], vec![]));
}

#[test]
fn recovery_tells_the_published_from_the_reserved() {
    let publish = [&only_in("ui", GATE), UPLOAD].join("\n");
    let repo = verified(chain().stage("publish", &publish)).build();
    kill_at_gate(&repo);
    assert!(entries(&repo).contains(&"app@0.1.0 started".into()));
    repo.origin().lapse_leases();
    repo.dispat(["recover", "--yes"]).succeeds();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core@0.1.0", "ui@0.1.0", "app@0.1.0"]);
    assert_eq!(repo.origin().tags(), ["app@0.1.0", "core@0.1.0", "ui@0.1.0"]);
}

#[test]
fn nothing_is_reserved_that_the_registry_cannot_settle() {
    let publish = [&only_in("core", GATE), UPLOAD].join("\n");
    let repo = || chain().stage("publish", &publish);
    let twice =
        json!({ "scripts": { "more": "true" }, "flow": { "publish": ["publish", "more"] } });
    for repo in [
        repo(),
        repo().stage("verifyPublish", "exit 2"),
        verified(repo()).config(twice),
        verified(repo()).config(json!({ "lock": { "takeover": true } })),
    ] {
        let repo = repo.build();
        kill_at_gate(&repo);
        assert_eq!(entries(&repo), ["core@0.1.0 started"]);
    }
}

#[test]
fn a_version_that_the_registry_has_is_not_reserved() {
    let publish = [&only_in("core", GATE), UPLOAD].join("\n");
    let repo = verified(chain().stage("publish", &publish)).build();
    fs::write(repo.shared("journal"), "app@0.1.0\n").unwrap();
    kill_at_gate(&repo);
    assert_eq!(entries(&repo), ["core@0.1.0 started", "ui@0.1.0 started"]);
}

#[test]
fn the_ledger_the_lease_and_the_record_share_a_push() {
    let publish = [&only_in("ui", GATE), UPLOAD].join("\n");
    let repo = verified(chain().stage("publish", &publish));
    let repo = repo.config(json!({ "state": { "leaseTtl": "2s" } })).build();
    log_pushes(&repo);
    let run = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    wait_until("a heartbeat", || entries(&repo).contains(&"core@0.1.0 published".into()));
    repo.open_gate();
    run.wait().succeeds();
    assert!(pushes_with(&repo, &[LEDGER, "refs/dispat/leases/"]) > 0);
    assert!(pushes_with(&repo, &["refs/dispat/runs/", "refs/dispat/leases/"]) > 0);
}

#[test]
fn packages_without_a_publish_command_are_written_only_if_their_tags_do_not_arrive() {
    let repo = chain().build();
    log_pushes(&repo);
    repo.dispat(["release"]).succeeds();
    assert_eq!(pushes_with(&repo, &[LEDGER]), 0);

    repo.commit("fix(app): focus");
    repo.push();
    forbid(&repo, "refs/tags/app*");
    repo.dispat(["release"]).exits(1).says("E224");
    assert_eq!(entries(&repo), ["app@0.1.1 published"]);
}

#[test]
fn such_a_package_is_written_before_a_consumer_is_published() {
    let publish = [&only_in("app", GATE), UPLOAD].join("\n");
    let late = json!({ "packages": { "ui": { "flow": { "publish": [] } } } });
    let repo = verified(chain().stage("publish", &publish)).config(late).build();
    kill_at_gate(&repo);
    assert!(entries(&repo).contains(&"ui@0.1.0 published".into()), "{:?}", entries(&repo));
}
