//! A versioning group whose members have tags of their own, and are not all released in one run.

use serde_json::json;

use crate::support::{Checkout, Monorepo, UPLOAD_VERSION, only_in};

/// `core` and its consumer `ui` in one group. The publication of `ui` fails under `$OUTAGE`.
fn group(versioning: &str) -> Monorepo {
    let ui = json!({ "name": "ui", "version": "0.0.0", "dependencies": { "core": "^0.0.0" } });
    let publish = format!("{}\n{UPLOAD_VERSION}", only_in("ui", r#"[ -z "$OUTAGE" ] || exit 1"#));
    Monorepo::new()
        .runs_in_a_folder()
        .file("packages/core/package.json", r#"{"name": "core", "version": "0.0.0"}"#)
        .file("packages/ui/package.json", &ui.to_string())
        .depends("ui", &["core"])
        .stage("publish", &publish)
        .config(json!({
            "commit": { "enabled": true, "push": true },
            "spaces": { "libs": { "versioning": versioning, "autoVersion": { "enabled": true } } },
        }))
}

fn fail_half_way(repo: &Checkout) {
    repo.command(["release"]).env("OUTAGE", "yes").run().exits(1);
    assert_eq!(repo.journal().len(), 1);
}

#[test]
fn the_next_run_finishes_a_first_release_at_its_version() {
    for versioning in ["fixed", "fixedSparse", "fixedMajorMinor", "fixedMajor"] {
        let repo = group(versioning).commit("feat(core, ui)!: start").build();
        fail_half_way(&repo);
        let fresh = repo.clone_as("fresh");
        fresh.dispat(["release"]).succeeds();
        assert_eq!(repo.journal(), ["core@1.0.0", "ui@1.0.0"], "{versioning}");
        let manifest = repo.origin().git(["show", "ui@1.0.0:packages/ui/package.json"]);
        assert!(manifest.contains("^1.0.0"), "{manifest}");
        fresh.dispat(["release", "--require-release"]).exits(3);
    }
}

#[test]
fn a_fix_before_the_next_run_adds_only_a_patch() {
    let repo = group("fixed").commit("feat(core, ui)!: start").build();
    repo.dispat(["release", "--package", "core"]).succeeds().says("W231");
    repo.change("core", "fix(core): round totals");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core@1.0.0", "core@1.0.1", "ui@1.0.1"]);
}
