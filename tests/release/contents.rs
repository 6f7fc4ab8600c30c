//! Which files the release commit holds.

use serde_json::json;

use super::single;
use crate::support::{Checkout, Monorepo, only_in};

/// What `HEAD` changes, as `git show --name-status` has it.
fn committed(repo: &Checkout) -> Vec<String> {
    let changes = repo.git(["show", "--format=", "--name-status", "--no-renames", "HEAD"]);
    changes.lines().map(|line| line.replace('\t', " ")).collect()
}

/// Two crates that are due, whose versions the root manifest and the root lock file state too.
fn crates() -> Monorepo {
    let root = r#"[workspace]
members = ["packages/*"]

[workspace.dependencies]
a = { path = "packages/a", version = "=1.0.0" }
b = { path = "packages/b", version = "=1.0.0" }
"#;
    let manifest = |name| format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\n");
    (Monorepo::new().file("Cargo.toml", root).file("Cargo.lock", "").file("b.lock", ""))
        .file("packages/a/Cargo.toml", &manifest("a"))
        .file("packages/b/Cargo.toml", &manifest("b"))
        .script("sync", "echo $DISPAT_TAG >>../../Cargo.lock")
        .config(json!({ "autoVersion": { "enabled": true, "syncLock": "sync" } }))
        .tag("a@1.0.0")
        .tag("b@1.0.0")
        .commit("feat(a, b): more")
        .pushing()
}

#[test]
fn it_holds_what_the_run_changed_and_names_the_untracked_files_that_it_leaves_out() {
    let build = "echo built >source.txt; rm old.txt; touch made.txt added.txt docs/new.md
        git add added.txt; echo stray >../../README.md; echo stray >inner/source.txt";
    let repo = (single().pushing().stage("build", build))
        .file("README.md", "")
        .file("packages/ui/old.txt", "")
        .file("packages/ui/docs/index.md", "")
        .file("packages/ui/inner/source.txt", "")
        .config(json!({ "packages": { "inner": { "path": "packages/ui/inner" } } }))
        .config(json!({ "commit": { "include": ["packages/ui/docs"] } }))
        .build();
    repo.write("packages/ui/.npmrc", "");
    repo.write("staged.txt", "");
    repo.git(["add", "staged.txt"]);

    let run = repo.command(["release"]).json().run();
    let files = &run.succeeds().event("files were left out of the release commit")["files"];
    assert_eq!(*files, json!(["packages/ui/.npmrc", "packages/ui/made.txt"]));
    let expected = [
        "A packages/ui/CHANGELOG.md",
        "A packages/ui/added.txt",
        "A packages/ui/docs/new.md",
        "D packages/ui/old.txt",
        "M packages/ui/source.txt",
    ];
    assert_eq!(committed(&repo), expected);
    assert_eq!(repo.git(["diff", "--cached", "--name-only"]), "staged.txt");
}

#[test]
fn an_untracked_file_stays_out_although_a_rule_has_rewritten_it() {
    let rule = json!({ "files": ["*.txt"], "find": "v{previous}", "write": "v{version}" });
    let repo = (single().pushing().file("packages/ui/version.txt", "v0.0.0"))
        .config(json!({ "autoVersion": { "enabled": true, "replace": [rule] } }))
        .build();
    repo.write("packages/ui/private.txt", "v0.0.0");
    repo.dispat(["release"]).succeeds().says("W344");
    assert_eq!(repo.read("packages/ui/private.txt"), "v0.1.0");
    assert_eq!(committed(&repo), ["A packages/ui/CHANGELOG.md", "M packages/ui/version.txt"]);
}

#[test]
fn the_list_of_files_that_are_left_out_is_bounded() {
    let repo = single().pushing().stage("build", "touch $(seq 100 149)").build();
    let run = repo.command(["release"]).json().run();
    let event = run.succeeds().event("files were left out of the release commit");
    assert_eq!((event["files"].as_array().unwrap().len(), &event["more"]), (20, &json!(30)));
}

#[test]
fn it_holds_the_root_manifest_and_the_lock_file_whichever_process_wrote_them() {
    for steps in [&[][..], &["autoversion", "changelog"]] {
        let repo = crates().build();
        for step in steps {
            repo.dispat([step]).succeeds();
        }
        repo.dispat(["release"]).succeeds();
        assert_eq!(repo.git(["status", "--porcelain"]), "", "{steps:?}");
        assert_eq!(repo.origin().git(["show", "main:Cargo.lock"]).lines().count(), 2);
        assert_eq!(repo.origin().git(["show", "main:Cargo.toml"]).matches("=1.1.0").count(), 2);
    }
}

#[test]
fn what_was_written_for_a_failed_package_waits_for_its_release() {
    let sync = only_in("b", "echo $DISPAT_TAG >../../b.lock");
    let publish = only_in("b", r#"test -e "$SANDBOX/mended""#);
    let repo = (crates().script("sync", &sync).stage("publish", &publish))
        .config(json!({ "commit": { "include": ["b.lock"] } }))
        .build();
    repo.dispat(["release"]).exits(1);
    let of_a = ["M Cargo.toml", "A packages/a/CHANGELOG.md", "M packages/a/Cargo.toml"];
    assert_eq!(committed(&repo), of_a);
    let root = repo.git(["show", "HEAD:Cargo.toml"]);
    assert!(root.contains(r#"a", version = "=1.1.0""#), "{root}");
    assert!(root.contains(r#"b", version = "=1.0.0""#), "{root}");

    repo.write("../mended", "");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.git(["status", "--porcelain"]), "");
    assert_eq!(repo.git(["show", "HEAD:Cargo.toml"]).matches("=1.1.0").count(), 2);
}

#[test]
fn the_commit_step_takes_the_same_files_one_package_at_a_time() {
    let repo = crates().build();
    repo.write("packages/a/.npmrc", "");
    for step in ["autoversion", "changelog"] {
        repo.dispat([step]).succeeds();
    }
    repo.dispat(["commit", "-p", "a"]).succeeds().says("W344").says("packages/a/.npmrc");
    let of_a =
        ["M Cargo.lock", "M Cargo.toml", "A packages/a/CHANGELOG.md", "M packages/a/Cargo.toml"];
    assert_eq!(committed(&repo), of_a);
    assert_eq!(repo.git(["show", "HEAD:Cargo.toml"]).matches("=1.1.0").count(), 1);
    repo.dispat(["commit", "-p", "b"]).succeeds();
    assert_eq!(repo.git(["status", "--porcelain"]), "?? packages/a/.npmrc");
}

#[test]
fn a_step_in_a_release_leaves_out_the_earlier_edits_and_the_environment_files_of_that_release() {
    let step = format!("echo new >source.txt; {} commit", env!("CARGO_BIN_EXE_dispat"));
    let repo = (single().stage("publish", &step).file("packages/ui/notes.txt", ""))
        .config(json!({ "commit": { "include": ["ci.env"] } }))
        .build();
    repo.write("packages/ui/notes.txt", "mine");
    repo.write("ci.env", "DATABASE=postgres://db.invalid\n");
    repo.dispat(["release", "--allow-dirty", "--env-file", "ci.env"]).succeeds().says("W345");
    assert_eq!(committed(&repo), ["M packages/ui/source.txt"]);
}
