//! `dispat compute`.

use std::fs::{self, File};

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{APP, pair};
use crate::support::Monorepo;

/// A configuration with one of each thing that can be wrong with it.
fn stale() -> Monorepo {
    let needs = json!({ "devDependencies": { "@acme/core": "^1" }, "peerDependencies": { "kit": "file:../ui" } });
    pair()
        .file(APP, &needs.to_string())
        .file(
            "packages/ui/package.json",
            r#"{"version": "1.4.2", "dependencies": {"@acme/core": "*"}}"#,
        )
        .file(
            "packages/ui/dispat.yaml",
            "dependencies: [app, {provider: lost, keep: true}] # mine\n",
        )
        .depends("gone", &["core"])
}

#[test]
fn suggestions_are_listed_and_written_to_the_lists_that_they_concern() {
    let repo = stale().build();
    let before = repo.read("dispat.json");
    assert_snapshot!(repo.dispat(["compute", "--check", "--write"]), @r#"
    --- stdout
    + add     app -> ui (peerDependencies)  packages/app/package.json peerDependencies "kit": "file:../ui"
    + add     ui -> core (dependencies)  packages/ui/package.json dependencies "@acme/core": "*"
    ~ kind    app -> core (devDependencies)  dependencies -> devDependencies: packages/app/package.json devDependencies "@acme/core": "^1"
    - remove  gone -> core (dependencies)  package "gone" no longer exists (keep: true silences this)
    - remove  ui -> app (dependencies)  no manifest of "ui" declares "app" (keep: true silences this)  [packages/ui/dispat.yaml: dependencies[0]]
    + initial ui 1.4.2  packages/ui/package.json declares 1.4.2; no release tag yet
    6 suggestion(s); apply all with --write, choose with --interactive
    --- exit status: 1
    "#);
    repo.dispat(["compute", "-p", "core"])
        .succeeds()
        .says("in sync for core: 0 detected edge(s), 0 declared");

    repo.dispat(["compute", "--write"])
        .succeeds()
        .says("applied 6 change(s) to dispat.json, packages/ui/dispat.yaml");
    let config: Value = serde_json::from_str(&repo.read("dispat.json")).unwrap();
    let edges = json!([{ "provider": "core", "kind": "devDependencies" }, { "provider": "ui", "kind": "peerDependencies" }]);
    assert_eq!(
        [&config["dependencies"], &config["initials"]],
        [&json!({ "app": edges }), &json!({ "ui": "1.4.2" })]
    );
    assert_eq!(
        repo.read("packages/ui/dispat.yaml"),
        "dependencies: [{provider: lost, keep: true}, core] # mine\n"
    );
    assert_eq!(repo.read("dispat.json.backup"), before);
    repo.dispat(["compute", "--check"])
        .succeeds()
        .says("dependencies and baselines are in sync: 3 detected edge(s), 4 declared");
}

#[test]
fn only_the_accepted_suggestions_are_applied() {
    let repo = stale().build();
    fs::write(repo.shared("answers"), "no\nYes\n").unwrap();
    let mut command = repo.command(["compute", "-i", "--write"]).into_command();
    let output = command.stdin(File::open(repo.shared("answers")).unwrap()).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(
        said.contains("apply? [y/N] \napplied 1 change(s) to packages/ui/dispat.yaml ("),
        "{said}"
    );
}

#[test]
fn first_versions_need_git_and_manifests_that_agree() {
    let repo = stale().file("packages/ui/pubspec.yaml", "version: 2.0.0").build();
    repo.dispat(["compute"]).succeeds().says("W225").never_says("+ initial");
    fs::remove_dir_all(repo.path(".git")).unwrap();
    repo.dispat(["compute", "-p", "core"])
        .succeeds()
        .says("no baselines")
        .says("dependencies are in sync");
}
