//! Whose lock it is, and what a run does once it is not its own.

use insta::assert_snapshot;
use serde_json::json;

use super::{NOT_RETURNED, REFUSED, Route, single};
use crate::support::{GATE, Monorepo, UPLOAD, only_in};

#[test]
fn a_held_lock_refuses_before_any_planning_whatever_is_forced() {
    let repo = single().config(json!({ "commit": { "force": true } })).build();
    let lines = "host ci-7\npid 3412\nat 2026-08-12T05:41:09.882374Z\nattempt dispat-release-lock-attempt-9d2c";
    let other = repo.origin().hold_lock(lines);
    assert_snapshot!(repo.dispat(["release"]), @r"
    --- stdout
    error[E336]: unable to create the release lock tag: the lock is held by another release (host ci-7, pid [PID], since [TIME], attempt dispat-release-lock-attempt-9d2c)
      hint: another release may hold it; `dispat recover` shows whether that run is alive, and `dispat recover --yes` clears up after a dead one; to remove only the lock, run `dispat lock break --id dispat-release-lock-attempt-9d2c`, or delete the tag on the remote (git push origin --delete dispat-release-lock)
    --- exit status: 1
    ");
    assert_eq!(repo.origin().lock(), Some(other));
}

#[test]
fn the_lock_names_its_holder_and_carries_no_history() {
    let repo = single().stage("build", GATE).build();
    let job = [("CI_JOB_URL", "https://ci.example/jobs/7"), ("DISPAT_ACTOR", "release-bot")];
    let run = job
        .into_iter()
        .fold(repo.command(["release"]), |run, (name, value)| run.env(name, value))
        .spawn();
    repo.wait_at_gate();
    let origin = repo.origin();
    let message = origin.git(["tag", "--list", "--format=%(contents)", "dispat-release-lock"]);
    let keys: Vec<_> = message.lines().skip(2).filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(keys, ["host", "pid", "at", "attempt", "lease", "ledger", "actor", "url", "format"]);
    assert!(
        message.contains(&format!("\npid {}\n", run.pid()))
            && message.contains("\nactor release-bot\n")
    );
    assert_eq!(origin.git(["rev-list", "--count", "dispat-release-lock"]), "1");
    assert_eq!(origin.git(["ls-tree", "dispat-release-lock"]), "");
    repo.open_gate();
    run.wait().succeeds();
    assert_eq!(repo.tags(), ["ui@0.1.0"]);
}

#[test]
fn a_lock_replaced_during_a_build_stops_every_publication_and_stays() {
    for route in Route::ALL {
        let repo = single().package("api").commit("feat(api): orders").stage("build", GATE);
        let (repo, _server) = route.build(repo);
        let run = repo.command(["release"]).json().spawn();
        repo.wait_at_gate();
        let other = repo.origin().hold_lock("host ci-7");
        repo.open_gate();
        let run = run.wait();
        run.exits(1)
            .says("belongs to another run (host ci-7)")
            .never_says("--delete")
            .never_says("lock break");
        assert!(run.event(NOT_RETURNED)["remedy"].as_str().unwrap().contains("do not delete it"));
        assert_eq!((repo.journal(), repo.origin().lock()), (vec![], Some(other)));
    }
}

#[test]
fn what_was_published_before_the_lock_was_deleted_is_still_recorded() {
    let delete = only_in("core", "git push --quiet origin --delete dispat-release-lock");
    let repo = (Monorepo::new()
        .packages(["core", "ui"])
        .depends("ui", &["core"])
        .commit("feat(*): start"))
    .stage("publish", &format!("{UPLOAD}\n{delete}"))
    .pushing()
    .build();
    repo.dispat(["release"]).exits(1).says("the release lock has been deleted from the remote");
    assert_eq!(repo.journal(), ["core@0.1.0"]);
    assert_eq!(repo.origin().tags(), ["core@0.1.0"]);
}

#[test]
fn the_lock_ignores_the_users_push_hook_and_a_local_tag_of_its_name() {
    let repo = single().config(json!({ "commit": null, "tagFormat": "dispat-{version}" })).build();
    repo.write_script(".git/hooks/pre-push", "false");
    repo.git(["config", "push.followTags", "true"]);
    repo.hold_lock("host long-gone");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["dispat-0.1.0"]);
    assert_eq!(repo.origin().tags(), [""; 0]);
}

#[test]
fn a_fetched_copy_of_the_lock_is_warned_of_and_both_remedies_keep_it_off_the_remote() {
    let repo =
        single().config(json!({ "commit": null })).stage("build", "git fetch --tags").build();
    let run = repo.command(["release"]).json().run();
    let warnings = run.succeeds().events_with("code", "W342");
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    let commands: Vec<_> = warning["remedy"].as_str().unwrap().split('`').collect();
    let follow = |command: &str| repo.git(command.split(' ').skip(1));

    repo.git(["config", "push.default", "current"]);
    follow(commands[3]);
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
    follow(commands[1]);
    repo.dispat(["release"]).succeeds().never_says("W342");
}

#[test]
fn only_a_plain_yes_switches_the_lock_off() {
    let repo = single().config(json!({ "commit": null })).build();
    repo.git(["remote", "remove", "origin"]);
    for value in ["", "0", "yes", "ture"] {
        repo.command(["release"])
            .env("DISPAT_UNSAFE_DISABLE_LOCK", value)
            .run()
            .exits(1)
            .says(REFUSED)
            .says("unsafeDisableLock");
    }
    for value in ["true", "TRUE", "1"] {
        let run = repo.command(["release"]).env("DISPAT_UNSAFE_DISABLE_LOCK", value).json().run();
        assert_eq!(run.succeeds().says("DISPAT_UNSAFE_DISABLE_LOCK").codes(), ["W331"]);
    }

    let repo = single().config(json!({ "unsafeDisableLock": true })).build();
    let other = repo.origin().hold_lock("host ci-7");
    repo.command(["release"])
        .env("DISPAT_UNSAFE_DISABLE_LOCK", "false")
        .run()
        .succeeds()
        .says("W331")
        .says("unsafeDisableLock");
    assert_eq!(repo.origin().lock(), Some(other));
}
