//! Releases of a fleet that end half way.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::Fleet;
use crate::support::{GATE, UPLOAD, only_in};

#[test]
fn a_failure_half_way_is_finished_by_the_next_run() {
    let fleet = Fleet::rippling();
    fs::write(fleet.shared("fail-shop"), "").unwrap();
    fleet.dispat(["release"]).exits(1);
    assert_eq!((fleet.journal().len(), fleet.locks()), (3, [false; 3]));

    fs::remove_file(fleet.shared("fail-shop")).unwrap();
    let next = fleet.fresh("next");
    next.dispat(["release"]).succeeds().says("W193");
    assert_eq!(fleet.journal()[2..], ["core@0.2.0", "shop@0.1.1"]);
    next.has_nothing_to_release();
}

#[test]
fn a_source_that_cannot_be_recorded_blocks_its_consumers_and_is_settled_later() {
    let fleet = Fleet::new();
    fleet.sdk.origin().write_script("hooks/update", r#"[ "$1" != refs/heads/main ]"#);
    let (before, run) = (fleet.commit_of("HEAD"), fleet.command(["release"]).json().run());
    assert_eq!(run.exits(1).codes()[..2], ["E335", "W194"]);
    assert_eq!(run.event("push failed")["repository"], "sdk");
    assert_eq!((fleet.journal().len(), fleet.commit_of("HEAD")), (1, before));

    fs::remove_file(fleet.sdk.origin().path("hooks/update")).unwrap();
    fleet.fresh("next").dispat(["release"]).succeeds();
    assert_eq!(fleet.journal(), ["core@0.1.0", "shop@0.1.0"]);
    fleet.fresh("later").has_nothing_to_release();
}

#[test]
fn a_failed_checkpoint_is_left_to_a_person_and_publishes_nothing_twice() {
    let fleet = Fleet::new();
    fleet.write_script(".git/hooks/pre-commit", "exit 1");
    let run = fleet.command(["release"]).json().run();
    let failure = run.exits(1).event("checkpoint failed");
    let command = "git commit -m 'chore(release): core@0.1.0' -- src/sdk";
    let remedy = failure["remedy"].as_str().unwrap();
    assert!(
        remedy.contains(command) && remedy.contains(&fleet.sdk.commit_of("core@0.1.0")),
        "{run}"
    );
    fleet.dispat(["release"]).exits(1).says("E330").says(command);
    fleet.fresh("unaware").dispat(["release"]).exits(1).says("in src/sdk: ");

    fs::remove_file(fleet.path(".git/hooks/pre-commit")).unwrap();
    fleet.git(["commit", "-m", "chore(release): core@0.1.0", "--", "src/sdk"]);
    fleet.dispat(["release"]).succeeds();
    assert_eq!(fleet.journal(), ["core@0.1.0", "shop@0.1.0"]);
}

#[test]
fn a_version_that_is_settled_later_keeps_what_it_has_not_included() {
    let publish = format!("{UPLOAD}\nif [ $DISPAT_NEW_VERSION = 0.1.0 ]; then\n{GATE}\nfi");
    let default_store = json!({ "state": null });
    let fleet = Fleet::with(default_store, json!({ "scripts": { "publish": publish } }));
    let mut run = fleet.command(["release"]).spawn();
    fleet.wait_at_gate();
    run.signal(Signal::KILL);
    fleet.open_gate();
    assert_eq!(fleet.locks(), [true; 3]);
    fleet.origin().lapse_leases();

    fleet.dispat(["recover", "--yes"]).succeeds().says("the lock of web on origin");
    let next = fleet.fresh("next");
    next.sdk.change("core", "fix(core)^: after the crash");
    next.sdk.git(["push", "origin", "HEAD:main"]);
    next.pin();
    next.dispat(["release", "--package", "core"]).succeeds();
    fleet.fresh("later").dispat(["release"]).succeeds();
    assert_eq!(fleet.journal(), ["core@0.1.0", "shop@0.1.0", "core@0.1.1", "shop@0.1.1"]);
}

#[test]
fn a_repository_that_moves_under_the_run_stops_what_builds_on_it() {
    let moving = |git: &str| {
        let scripts = json!({ "move": format!("git -C \"$SANDBOX/repo/src/sdk\" {git}") });
        json!({ "scripts": scripts, "flow": { "beforePublish": "move" } })
    };
    for git in ["commit --allow-empty -m stray", "tag core@9.0.0"] {
        let fleet = Fleet::with(json!({}), moving(git));
        assert_eq!(fleet.command(["release"]).json().run().exits(1).codes(), ["E330"]);
        assert_eq!(fleet.journal(), ["core@0.1.0"]);
    }
    let hook = json!({ "scripts": { "move": "git commit --allow-empty -m stray" }, "run": { "beforeAll": "move" } });
    let fleet = Fleet::with(json!({}), hook);
    fleet.dispat(["release"]).exits(1).says("E330").says("nothing was built");
}

#[test]
fn a_commit_that_a_script_declares_is_the_one_that_is_tagged_and_pinned() {
    let commit = r#"git commit -q --allow-empty -m "chore: own"; echo PACKAGE_CORE=$(git rev-parse HEAD) >>"$DISPAT_OUTPUT""#;
    let own = json!({ "scripts": { "own": only_in("core", commit) }, "flow": { "beforePublish": "own" } });
    let fleet = Fleet::with(own, json!({}));
    fleet.dispat(["release"]).succeeds();
    assert_eq!(fleet.sdk.origin().git(["log", "-1", "--format=%s", "core@0.1.0"]), "chore: own");
    fleet.fresh("later").has_nothing_to_release();
}

#[test]
fn what_could_not_be_recorded_is_not_published() {
    let branchless = json!({ "commit": { "branch": null } });
    let fleet = Fleet::with(json!({}), branchless).fresh("detached");
    assert_eq!(fleet.command(["release"]).json().run().exits(1).codes(), ["E337"]);
    assert_eq!(fleet.journal(), ["core@0.1.0"]);

    fleet.web.write("packages/shop/notes", "mine");
    fleet.web.git(["add", "packages/shop/notes"]);
    fleet.dispat(["release"]).exits(1).says("E341").says("src/web/packages/shop/notes");

    let including = Fleet::with(json!({}), json!({ "commit": { "include": ["lock"] } }));
    including.web.write("lock", "mine");
    including.web.git(["add", "lock"]);
    including.dispat(["release"]).exits(1).says("src/web/lock has local changes");

    let elsewhere = Fleet::with(json!({}), json!({ "commit": { "branch": "stable" } }));
    elsewhere.dispat(["release"]).exits(1).says("E337").says("no such branch");
}

#[test]
fn an_import_that_would_keep_its_ledger_otherwise_is_refused() {
    for (key, value) in [("refPrefix", "refs/web/"), ("onUnknown", "refuse")] {
        let state = json!({ "state": { key: value } });
        Fleet::with(json!({}), state.clone()).dispat(["release"]).exits(1).says("E332").says(key);
        Fleet::with(state.clone(), state).dispat(["status"]).succeeds();
    }
}

#[test]
fn packages_that_would_share_a_tag_on_two_commits_are_refused() {
    let fleet = Fleet::with(json!({ "versioning": "fixed", "tagFormat": "v{version}" }), json!({}));
    fleet.sdk.write("packages/util/index.js", "");
    fleet.sdk.commit("feat(util): pad");
    fleet.sdk.push();
    fleet.pin();
    fleet.dispat(["release"]).exits(1).says("E340").says("two packages would be tagged v0.1.0");
    assert!(fleet.journal().is_empty());
}
