//! Packages that share a tag, of which only some get published.

use serde_json::{Value, json};

use super::{entries, headings};
use crate::support::{Checkout, Monorepo, UPLOAD_VERSION, only_in};

/// `core` and its consumer `ui`, which are due `v1.0.1`. The publication of `ui` fails under `$OUTAGE`.
fn group(versioning: &str, commit: &Value) -> Checkout {
    let manifest = |name| format!(r#"{{"name": "{name}", "version": "1.0.0"}}"#);
    let publish = format!("{}\n{UPLOAD_VERSION}", only_in("ui", r#"[ -z "$OUTAGE" ] || exit 1"#));
    let settings = json!({
        "tagFormat": "v{version}",
        "commit": commit,
        "spaces": { "libs": { "versioning": versioning, "autoVersion": { "enabled": true } } },
    });
    Monorepo::new()
        .file("packages/core/package.json", &manifest("core"))
        .file("packages/ui/package.json", &manifest("ui"))
        .depends("ui", &["core"])
        .stage("publish", &publish)
        .config(settings)
        .tag("v1.0.0")
        .change("core", "fix(core): round totals")
        .change("ui", "fix(ui): focus")
        .build()
}

fn pushing() -> Value {
    json!({ "enabled": true, "push": true })
}

fn half_released(versioning: &str, commit: &Value) -> Checkout {
    let repo = group(versioning, commit);
    let run = repo.command(["release"]).env("OUTAGE", "yes").run();
    run.exits(1).says("E354").says("v1.0.1 waits for ui");
    assert_eq!((repo.tags(), repo.journal()), (vec!["v1.0.0".into()], vec!["core@1.0.1".into()]));
    repo
}

#[test]
fn the_next_run_publishes_the_missing_package_at_that_version() {
    let modes = [Value::Null, json!({ "enabled": true }), json!({ "push": "tags" }), pushing()];
    for (versioning, commit) in
        ["fixed", "fixedSparse"].iter().flat_map(|it| modes.iter().map(move |mode| (it, mode)))
    {
        for is_fresh in [false, true] {
            let repo = half_released(versioning, commit);
            let next = if is_fresh { repo.clone_as("fresh") } else { repo.clone() };
            next.dispat(["release"]).succeeds();
            let case = format!("{versioning}, {commit}, fresh: {is_fresh}");
            assert_eq!(repo.journal(), ["core@1.0.1", "ui@1.0.1"], "{case}");
            assert_eq!(next.tags(), ["v1.0.0", "v1.0.1"], "{case}");
            next.dispat(["release", "--require-release"]).exits(3);
        }
    }
}

#[test]
fn a_commit_outside_the_packages_keeps_the_release_open() {
    let repo = half_released("fixed", &pushing());
    let fresh = repo.clone_as("fresh");
    fresh.write("ci.yaml", "token: another");
    fresh.commit("ci: renew the token");
    fresh.dispat(["release"]).succeeds();
    assert_eq!((repo.journal().len(), entries(&repo)), (2, Vec::new()));
    for package in ["core", "ui"] {
        assert_eq!(headings(&repo, package), ["v1.0.1"]);
        let manifest =
            repo.origin().git(["show", &format!("v1.0.1:packages/{package}/package.json")]);
        assert!(manifest.contains("1.0.1"), "{manifest}");
    }
}

#[test]
fn changed_files_are_refused_until_they_are_reverted_or_the_package_is_left_out() {
    for changed in ["core", "ui"] {
        let repo = half_released("fixed", &pushing());
        let source = repo.commit_of("HEAD~");
        let fresh = repo.clone_as("fresh");
        fresh.change(changed, "fix: something else");
        let way_out = "dispat recover --yes --leave-out ui";
        fresh.dispat(["release"]).exits(1);
        if changed == "ui" {
            // Its own failed upload is in doubt too, now.
            fresh.dispat(["recover", "--yes", "--not-published", "ui"]).succeeds().says(way_out);
        }
        fresh.dispat(["release"]).exits(1).says("E354").says(way_out);
        fresh
            .dispat(["recover", "--yes", "--leave-out", "core"])
            .exits(1)
            .says("no shared tag waits");
        fresh.dispat(["recover", "--yes", "--leave-out", "ui"]).succeeds();
        fresh.dispat(["release"]).succeeds();
        assert_eq!(repo.journal(), ["core@1.0.1", "core@1.0.2", "ui@1.0.2"]);
        assert_eq!((repo.origin().commit_of("v1.0.1"), entries(&repo)), (source, Vec::new()));
    }

    let repo = half_released("fixed", &pushing());
    let fresh = repo.clone_as("fresh");
    fresh.change("core", "fix(core): something else");
    fresh.git(["revert", "--no-edit", "HEAD"]);
    fresh.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core@1.0.1", "ui@1.0.1"]);
}

#[test]
fn a_package_that_misses_a_version_is_named_however_the_tag_came_about() {
    let repo = half_released("fixed", &pushing());
    repo.tag("v1.0.1");
    repo.push();
    repo.dispat(["release"]).succeeds().says("they skip its version").says("ui");

    let repo = group("fixed", &pushing());
    let config = repo.read("dispat.json").replacen('{', r#"{"state": {"ledger": false},"#, 1);
    repo.write("dispat.json", config);
    repo.commit("chore: go without the ledger");
    let run = repo.command(["release"]).env("OUTAGE", "yes").run();
    run.exits(1).says("E354").says("v1.0.1 was written without ui");
}
