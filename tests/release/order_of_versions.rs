//! Releases from old commits and from other branches.

use serde_json::{Value, json};

use crate::support::{Checkout, Monorepo, UPLOAD};

/// A fix and then a feature of `ui`, whose consumer is `app`.
fn two_commits(commit: &Value) -> Monorepo {
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .packages(["ui", "app"])
        .depends("app", &["ui"])
        .tag("ui@1.0.0");
    let repo = repo.tag("app@1.0.0").change("ui", "fix(ui): focus").change("ui", "feat(ui): tabs");
    repo.stage("publish", UPLOAD).config(json!({ "commit": commit }))
}

/// A clone that has the commit before the newest, and nothing that came later.
fn old_clone(repo: &Checkout) -> Checkout {
    repo.git(["push", "origin", "HEAD~:refs/heads/old"]);
    let old = repo.clone_with("old", &["--no-local", "--single-branch", "--branch=old"]);
    old.git(["branch", "--move", "main"]);
    repo.git(["push", "origin", ":old"]);
    old
}

#[test]
fn an_old_pipeline_has_nothing_to_release_whatever_it_pushes_or_has_fetched() {
    let pushing = json!({ "enabled": true, "push": true });
    for commit in [Value::Null, json!({ "push": "tags" }), pushing] {
        let repo = two_commits(&commit).build();
        let (source, unaware) = (repo.commit_of("HEAD~"), old_clone(&repo));
        repo.dispat(["release"]).succeeds();
        // Without commit.push only the ledger knows of that release so far.
        unaware.dispat(["release", "--require-release"]).exits(3).says("W346");

        repo.push();
        let aware = repo.clone_as("aware");
        aware.git(["reset", "--hard", &source]);
        aware.dispat(["status", "--require-release"]).exits(3).says("ui@1.1.0");
        aware.dispat(["release"]).succeeds().says("W346");
        assert_eq!(repo.journal(), ["ui@1.1.0"], "{commit}");
    }
}

#[test]
fn a_consumer_does_not_take_up_the_version_that_its_provider_no_longer_gets() {
    let repo = two_commits(&Value::Null).commit("fix(ui)^: more").commit("docs: later").build();
    repo.dispat(["release", "--package", "ui"]).succeeds();
    repo.git(["reset", "--hard", "HEAD~"]);
    repo.dispat(["release"]).succeeds().says("W230");
    assert_eq!(repo.journal(), ["ui@1.1.0"]);
}

#[test]
fn a_prerelease_from_a_later_commit_does_not_hold_back_the_stable_version() {
    let branches = json!({ "branches": { "main": "stable", "next": "beta" } });
    let repo = two_commits(&json!({ "enabled": true, "push": true })).config(branches).build();
    repo.git(["switch", "--create", "next"]);
    repo.push();
    repo.dispat(["release"]).succeeds();
    repo.git(["switch", "main"]);
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["ui@1.1.0-beta.0", "ui@1.1.0"]);
}

#[test]
fn a_backport_moves_only_the_aliases_that_no_higher_version_has() {
    let alias = |format| json!({ "format": format, "moving": true });
    let aliases =
        json!({ "aliasTags": [alias("{name}-v{major}"), alias("{name}-v{major}.{minor}")] });
    for options in [&[][..], &["--no-local", "--single-branch"]] {
        let repo = two_commits(&json!({ "push": "tags" })).config(aliases.clone()).build();
        repo.dispat(["release"]).succeeds();
        repo.git(["push", "origin", "ui@1.0.0^{}:refs/heads/1.0.x"]);
        let backport = repo.clone_with("backport", &[options, &["--branch=1.0.x"]].concat());
        backport.change("ui", "fix(ui): an old bug");
        backport.git(["push"]);
        backport.dispat(["release"]).succeeds();
        let origin = repo.origin();
        assert_eq!(origin.commit_of("ui-v1"), origin.commit_of("ui@1.1.0"));
        assert_eq!(origin.commit_of("ui-v1.0"), origin.commit_of("ui@1.0.1"));
    }
}

#[test]
fn a_stable_version_comes_only_from_a_branch_that_is_meant_for_releases() {
    let repo = two_commits(&Value::Null).build();
    repo.git(["switch", "--create", "try-something"]);
    repo.push();
    repo.dispat(["release"]).exits(1).says("ui@1.1.0 is a stable version").says("run.allowBranch");
    repo.dispat(["doctor"]).exits(1).says("FAIL  branch");
    repo.commit("release(ui)%beta: try it out");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["ui@1.1.0-beta.0"]);

    let allowing = json!({ "run": { "allowBranch": ["try-*"] } });
    for (branch, settings) in [("trunk", json!({})), ("1.x", json!({})), ("try-it", allowing)] {
        let repo = two_commits(&Value::Null).config(settings).build();
        repo.git(["push", "origin", "HEAD:trunk"]);
        repo.origin().git(["symbolic-ref", "HEAD", "refs/heads/trunk"]);
        repo.git(["switch", "--create", branch]);
        repo.dispat(["release"]).succeeds();
    }
    let repo = two_commits(&Value::Null).build();
    repo.git(["switch", "--detach"]);
    repo.dispat(["release"]).succeeds();
}
