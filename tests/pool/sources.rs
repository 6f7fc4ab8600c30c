//! The source as a worker gets it, and as a forge sees it.

use std::fs;

use serde_json::json;

use super::{Farm, single};
use crate::support::{Monorepo, UPLOAD};

/// A build that hands back what it finds in `assets`.
fn copying_assets() -> Monorepo {
    let repo = single().stage("build", "git diff --quiet HEAD && cp -R assets dist");
    let config = json!({ "buildOutputs": ["dist"], "runOnly": ["worker", "both"] });
    repo.stage("publish", UPLOAD).config(config)
}

/// Has git store the `.bin` files through the filter `name`, which only this checkout knows.
fn commit_filtered(farm: &Farm, name: &str, files: &[&str]) {
    farm.git(["config", &format!("filter.{name}.clean"), "tr a-z A-Z"]);
    farm.git(["config", &format!("filter.{name}.smudge"), "tr A-Z a-z"]);
    farm.write(".gitattributes", format!("*.bin filter={name}\n"));
    for file in files {
        farm.write(file, "content\n");
    }
    farm.git(["add", "."]);
    farm.commit("fix(ui): assets");
}

#[test]
fn a_file_under_lfs_travels_with_its_content() {
    let mut farm = Farm::new(copying_assets());
    commit_filtered(&farm, "lfs", &["packages/ui/assets/a \"b\".bin"]);
    let _a = farm.start("a");
    farm.release().succeeds();
    assert_eq!(farm.read("packages/ui/dist/a \"b\".bin"), "content\n");
}

#[test]
fn another_filter_refuses_the_packages_that_have_such_a_file() {
    let repo = copying_assets().file("packages/ui/assets/plain", "").package("other");
    let mut farm = Farm::new(repo);
    commit_filtered(&farm, "crypt", &["packages/other/key.bin"]);
    let _a = farm.start("a");
    farm.release().succeeds();

    for file in ["packages/ui/assets/key.bin", "shared.bin"] {
        commit_filtered(&farm, "crypt", &[file]);
        farm.release().exits(1).says(file).says("runOnly");
    }
    assert_eq!(farm.journal(), ["ui@0.1.0"]);
    let objects = farm.mailbox.everything();
    assert!(!objects.contains(&farm.git(["hash-object", "--no-filters", "shared.bin"])));
}

#[test]
fn submodules_travel_with_their_own_submodules() {
    let mut farm = Farm::new(copying_assets());
    let nest = r#"export GIT_ALLOW_PROTOCOL=file; home=$PWD; cd ..
        for name in inner outer; do git init -q $name; echo $name >$name/file; done
        (cd inner; git add .; git commit -qm inner)
        (cd outer; git submodule add -q ../inner inner; git add .; git commit -qm outer)
        cd "$home"; git submodule add -q "$PWD/../outer" packages/ui/assets
        git submodule update -q --init --recursive; git commit -qm 'fix(ui): assets'"#;
    let mut shell = farm.sandbox().command("sh");
    assert!(shell.args(["-ec", nest]).current_dir(farm.root()).status().unwrap().success());
    let _a = farm.start("a");
    farm.release().succeeds();
    let built = ["file", "inner/file"].map(|it| farm.read(&format!("packages/ui/dist/{it}")));
    assert_eq!(built, ["outer\n", "inner\n"]);

    farm.commit("fix(ui): focus");
    farm.write("packages/ui/assets/inner/file", "edited\n");
    farm.release().exits(1).says("E341").says("packages/ui/assets");
}

#[test]
fn no_branch_has_the_source_at_its_top_and_no_blob_passes_50_mb() {
    let mut farm = Farm::on_git(copying_assets().file(".github/workflows/ci.yml", "on: push\n"));
    let large: Vec<u8> = (0..=250).cycle().take(51 << 20).collect();
    farm.write("packages/ui/assets/large", &large);
    farm.write("packages/ui/assets/large.txt", "");
    farm.git(["add", "."]);
    farm.commit("fix(ui): assets");
    let rules = r#"[ "$3" = "${3%%[!0]*}" ] && exit
        git ls-tree --name-only $3 | grep -qvx -e source -e dispat -e outputs && exit 1
        git ls-tree -rl $3 | awk '$4 > 50000000 { exit 1 }'"#;
    farm.mailbox.repo().write_script("hooks/update", rules);
    let _a = farm.start("a");
    farm.release().succeeds();
    assert!(fs::read(farm.path("packages/ui/dist/large")).unwrap() == large);
}

#[test]
fn a_refused_push_of_outputs_quotes_the_server() {
    let mut farm = Farm::new(copying_assets().file("packages/ui/assets/plain", ""));
    farm.mailbox.forbid_outputs();
    let _a = farm.start("a");
    farm.release().exits(1).says("over quota");
}

#[test]
fn a_build_gets_the_new_changelogs_of_its_providers_and_no_others() {
    let build = r#"[ "$DISPAT_PACKAGE" != core ] ||
        until [ -e "$SANDBOX/repo/packages/other/CHANGELOG.md" ] || [ ! -d "$SANDBOX" ]; do sleep 0.02; done
        mkdir dist; cd ..; echo */CHANGELOG.md >$OLDPWD/dist/seen"#;
    let repo = Monorepo::new().packages(["core", "ui", "other"]).depends("ui", &["core"]);
    let repo =
        repo.commit("feat(core,ui,other): start").stage("build", build).stage("publish", UPLOAD);
    let mut farm = Farm::new(repo.config(json!({
        "buildOutputs": ["dist"],
        "runOnly": ["worker", "both"],
        "isBuildWaitingPublish": true,
        "concurrency": 2,
    })));
    let _a = farm.start_with("a", &json!({ "concurrency": 2 }));
    farm.release().succeeds();
    assert_eq!(farm.read("packages/ui/dist/seen"), "core/CHANGELOG.md\n");
}

#[test]
fn tasks_that_start_together_share_a_snapshot_that_has_all_their_versions() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let repo =
        names.iter().fold(Monorepo::new().runs_in_a_folder().packages(names), |repo, name| {
            repo.file(
                &format!("packages/{name}/package.json"),
                &json!({ "name": name, "version": "0.0.0" }).to_string(),
            )
        });
    let settings = json!({ "autoVersion": { "enabled": true }, "concurrency": 6, "runOnly": ["worker", "both"] });
    let repo =
        repo.commit("feat(*): start").stage("build", "grep $DISPAT_NEW_VERSION package.json");
    let mut farm = Farm::new(repo.config(settings));
    // What a write that is under way looks like to a snapshot.
    farm.write("packages/a/.dispat-Ab12Cd.tmp", "");
    let _a = farm.start_with("a", &json!({ "concurrency": 6 }));
    let run = farm.orchestrate(&["release", "--log-level", "trace"]).run();
    let snapshots = run.succeeds().never_says("W344").stdout.matches("write-tree").count();
    assert!((1..names.len()).contains(&snapshots), "{snapshots}");
}
