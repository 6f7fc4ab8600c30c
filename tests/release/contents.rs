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
    (Monorepo::new()
        .runs_in_a_folder()
        .file("Cargo.toml", root)
        .file("Cargo.lock", "")
        .file("b.lock", ""))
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
    let outside = ["README.md", "packages/ui/inner/source.txt"];
    assert_eq!(
        *files,
        json!([outside[0], "packages/ui/.npmrc", outside[1], "packages/ui/made.txt"])
    );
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
fn what_a_failed_run_has_left_stays_out_unless_it_is_written_again_or_is_the_version() {
    let build = r#"echo same >again.txt; test -e "$SANDBOX/mended" && exit
        echo broken >source.txt; rm kept.txt; sed -i s/0.0.0/0.1.0/ package.json; exit 1"#;
    let repo = (single().pushing().stage("build", build))
        .file("packages/ui/package.json", r#"{ "name": "ui", "version": "0.0.0" }"#)
        .file("packages/ui/again.txt", "")
        .file("packages/ui/kept.txt", "")
        .build();
    repo.dispat(["release"]).exits(1);
    repo.write("../mended", "");
    let run = repo.command(["release"]).json().run();
    let files = &run.succeeds().event("files were left out of the release commit")["files"];
    assert_eq!(*files, json!(["packages/ui/kept.txt", "packages/ui/source.txt"]));
    let expected =
        ["A packages/ui/CHANGELOG.md", "M packages/ui/again.txt", "M packages/ui/package.json"];
    assert_eq!(committed(&repo), expected);
}

#[test]
fn a_file_that_has_held_a_secret_stays_out_until_it_is_restored_or_committed() {
    let build = r#"echo "token=$NPM_TOKEN" >>source.txt; test -e "$SANDBOX/mended""#;
    let file = "packages/ui/source.txt";
    for git in [&["restore", file][..], &["commit", "--message", "chore: mine", file]] {
        let repo = single().pushing().stage("build", build).build();
        repo.command(["release"]).env("NPM_TOKEN", "npm_4f9a1c77").run().exits(1);
        repo.write("../mended", "");
        repo.dispat(["release"]).succeeds().says("W345").says("found in it earlier");
        assert_eq!(committed(&repo), ["A packages/ui/CHANGELOG.md"]);

        repo.git(git);
        repo.git(["commit", "--allow-empty", "--message", "fix(ui): more"]);
        repo.dispat(["release"]).succeeds().never_says("W345");
        assert_eq!(committed(&repo), ["M packages/ui/CHANGELOG.md", "M packages/ui/source.txt"]);
    }
}

#[test]
fn nobody_is_told_to_commit_a_leftover_that_has_held_a_secret() {
    let build = r#"test -z "$NPM_TOKEN" || { echo "$NPM_TOKEN" >source.txt; exit 1; }"#;
    let repo = single().pushing().stage("build", build).build();
    repo.command(["release"]).env("NPM_TOKEN", "npm_4f9a1c77").run().exits(1);
    repo.dispat(["release"]).succeeds().says("W345").never_says("W344");
    assert_eq!(committed(&repo), ["A packages/ui/CHANGELOG.md"]);
}

#[test]
fn a_changelog_that_git_ignores_is_named() {
    let repo = single().pushing().file(".gitignore", "*.md\n").build();
    let run = repo.command(["release"]).json().run();
    let event =
        run.succeeds().event("a changelog that git ignores was left out of the release commit");
    assert_eq!(event["file"], "packages/ui/CHANGELOG.md");
}

#[test]
fn an_edit_of_the_root_lock_file_is_pushed_only_if_it_is_included() {
    for (include, is_pushed) in [("b.lock", false), ("Cargo.lock", true)] {
        let repo = crates().config(json!({ "commit": { "include": [include] } })).build();
        repo.write("Cargo.lock", "mine\n");
        if !is_pushed {
            repo.dispat(["release"]).exits(1).says("E341").says("Cargo.lock");
        }
        let run =
            repo.dispat(["release"].into_iter().chain((!is_pushed).then_some("--allow-dirty")));
        assert_eq!(repo.origin().git(["show", "main:Cargo.lock"]).contains("mine"), is_pushed);
        if !is_pushed {
            run.succeeds().says("W344").says("Cargo.lock");
        }
    }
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
