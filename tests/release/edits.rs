//! Uncommitted edits, and what does not count as one.

use rustix::process::Signal;
use serde_json::json;

use super::{chain, single};
use crate::support::{Checkout, GATE, Monorepo, NOTE};

const MANIFEST: &str = "packages/ui/package.json";

/// Does to the manifest and the lock file what `npm version` does.
const NPM_VERSION: &str = r#"sed -i "s/\"version\": \".*\"/\"version\": \"$DISPAT_NEW_VERSION\"/" package.json package-lock.json"#;

fn npm_package() -> Monorepo {
    let manifest = "{\n  \"name\": \"ui\",\n  \"version\": \"0.0.0\",\n  \"dependencies\": {}\n}\n";
    single().file(MANIFEST, manifest).file("packages/ui/package-lock.json", manifest)
}

fn add_dependency(repo: &Checkout) {
    repo.write(MANIFEST, repo.read(MANIFEST).replace("{}", r#"{ "left-pad": "1.3.0" }"#));
}

#[track_caller]
fn assert_refused(repo: &Checkout, file: &str) {
    let journal = repo.journal();
    repo.dispat(["release"]).exits(1).says("E341").says(file).says("--allow-dirty");
    assert_eq!((repo.journal(), repo.origin().lock()), (journal, None));
}

#[test]
fn an_edit_of_a_due_package_is_refused_before_any_script() {
    let edits: [(&str, &[&str]); 3] = [
        ("packages/ui/source.txt", &["status"]),
        ("packages/ui/new.txt", &["add", "packages/ui/new.txt"]),
        ("packages/ui/source.txt", &["rm", "--force", "packages/ui/source.txt"]),
    ];
    for (file, git) in edits {
        let repo = (single().file("packages/ui/other.txt", "").script("note", NOTE))
            .config(json!({ "run": { "beforeAll": "note" } }))
            .build();
        repo.write(file, "edited");
        repo.git(git);
        assert_refused(&repo, file);
        repo.dispat(["doctor"]).exits(1).says("FAIL  uncommitted edits").says(file);
    }
}

#[test]
fn edits_elsewhere_stop_nothing_and_allowed_ones_stay_out_of_the_commit() {
    let repo = chain().commit("fix(ui): focus").pushing().build();
    repo.write("packages/core/source.txt", "not due");
    repo.write("packages/ui/untracked.txt", "");
    repo.dispat(["doctor"]).succeeds();
    repo.write("packages/ui/source.txt", "edited");
    repo.dispat(["release", "--allow-dirty"]).succeeds().says("W344").says("ui/source.txt");
    assert_eq!(repo.git(["show", "--format=", "--name-only"]), "packages/ui/CHANGELOG.md");

    repo.git(["commit", "--allow-empty", "--message", "fix(ui): again"]);
    assert_refused(&repo, "packages/ui/source.txt");
}

#[test]
fn what_failed_runs_and_runs_without_a_commit_have_left_is_no_edit() {
    let publish = format!(r#"{NPM_VERSION} && echo $$ >source.txt && test -e "$SANDBOX/mended""#);
    for commits in [true, false] {
        let repo = (npm_package().file("packages/ui/CHANGELOG.md", "").stage("publish", &publish))
            .config(json!({ "commit": { "enabled": commits } }))
            .build();
        for _ in 0..2 {
            repo.dispat(["release"]).exits(1).never_says("E341");
        }
        repo.write("../mended", "");
        for _ in 0..3 {
            repo.dispat(["release", "--require-release"]).succeeds();
            repo.git(["commit", "--allow-empty", "--message", "fix(ui): more"]);
        }
        assert_eq!(repo.git(["status", "--porcelain"]).is_empty(), commits);
        add_dependency(&repo);
        assert_refused(&repo, MANIFEST);
    }
}

#[test]
fn the_version_that_a_killed_run_has_left_is_no_edit() {
    let repo = npm_package().stage("build", &format!("{NPM_VERSION}\n{GATE}")).build();
    let mut run = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    run.signal(Signal::KILL);
    let _ = run.wait();
    repo.open_gate();
    repo.dispat(["doctor"]).says("ok    uncommitted edits");
    add_dependency(&repo);
    repo.dispat(["doctor"]).says("FAIL  uncommitted edits").never_says("package-lock.json");
}

#[test]
fn what_a_script_has_changed_outside_a_release_is_an_edit_until_it_is_restored() {
    let repo = single().script("generate", "echo made >source.txt").build();
    repo.dispat(["run", "generate"]).succeeds();
    repo.dispat(["release"]).exits(1).says("E341").says("git restore");
    repo.git(["restore", "."]);
    repo.dispat(["release"]).succeeds();
}

#[test]
fn what_a_command_writes_is_no_edit_and_hides_none() {
    let commands: [&[&str]; 3] = [
        &["autoversion"],
        &["writer", "--set-version", "0.0.7", MANIFEST],
        &["replacer", "--replace", "0.0.0=>0.0.7", MANIFEST],
    ];
    for command in commands {
        let build = || npm_package().config(json!({ "autoVersion": { "enabled": true } })).build();
        let repo = build();
        repo.dispat(command).succeeds();
        assert_eq!(repo.git(["diff", "--name-only"]), MANIFEST);
        repo.dispat(["release"]).succeeds();

        let repo = build();
        add_dependency(&repo);
        repo.dispat(command).succeeds();
        assert_refused(&repo, MANIFEST);
    }
}
