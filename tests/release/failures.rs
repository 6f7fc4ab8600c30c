//! What a failure stops, and what it does not.

use insta::assert_snapshot;
use serde_json::json;

use super::{chain, single, statuses};
use crate::support::{Monorepo, NOTE, UPLOAD, UPLOAD_VERSION, only_in};

#[test]
fn a_failure_skips_its_consumers_spares_the_rest_and_is_mended_by_the_next_run() {
    let build = only_in("core", r#"[ -e "$SANDBOX/mended" ] || exit 4"#);
    let repo =
        (chain().package("docs").commit("fix(core)^^: keep the order").commit("feat(docs): start"))
            .stage("build", &build)
            .stage("publish", UPLOAD)
            .stage("onFail", "echo $DISPAT_FAILED_STAGE: $DISPAT_ERROR")
            .stage("onSkip", "echo blocked by $DISPAT_BLOCKED_BY")
            .build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(
        statuses(run.exits(1)),
        ["core failed", "docs published", "ui skipped", "app skipped"]
    );
    assert_eq!(run.event("build script failed")["error"], "exit status 4");
    assert_eq!(run.event("build: exit status 4")["package"], "core");
    assert_eq!(run.event("blocked by core")["package"], "ui");
    assert_eq!(run.event("blocked by ui")["package"], "app");
    assert_eq!(run.codes(), ["W194"; 4]);
    assert_eq!(repo.origin().lock(), None);

    std::fs::write(repo.shared("mended"), "").unwrap();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["docs@0.1.0", "core@1.0.1", "ui@1.0.1", "app@1.0.1"]);
}

#[test]
fn a_consumer_with_work_of_its_own_goes_on_without_the_failed_provider() {
    let repo = (chain().commit("fix(core)^: keep the order").commit("feat(ui): tabs"))
        .stage("build", &only_in("core", "false"))
        .stage("version", NOTE)
        .stage("publish", r#"echo "updates=[$DISPAT_UPDATED_PACKAGES]""#)
        .build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(statuses(run.exits(1)), ["core failed", "ui published"]);
    run.says("no successfully updated providers").says("updates=[]");
    assert_eq!(repo.journal(), [""; 0]);
    assert!(!repo.read("packages/ui/CHANGELOG.md").contains("core"));
}

#[test]
fn a_blocking_provider_skips_even_that_consumer() {
    let repo = (chain().commit("fix(core): keep the order").commit("feat(ui): tabs"))
        .config(json!({ "isBuildWaitingPublish": { "build": "none", "isBlocking": true } }))
        .stage("publish", &only_in("core", "false"))
        .build();
    assert_eq!(
        statuses(repo.command(["release"]).json().run().exits(1)),
        ["core failed", "ui skipped"]
    );
}

#[test]
fn a_gating_sequence_stops_at_a_failure_and_a_warning_one_goes_on() {
    let commands = json!({ "scripts": { "twice": ["exit 3", NOTE] } });
    let gated = single()
        .config(commands.clone())
        .config(json!({ "flow": { "postBuild": "twice" } }))
        .build();
    let run = gated.command(["release"]).json().run();
    assert_eq!(run.exits(1).event("postBuild hook failed")["stage"], "build");
    assert_eq!(run.event("summary")["error"], "build: exit status 3");
    assert_eq!((gated.journal().len(), gated.tags().len()), (0, 0));

    let warned = single()
        .config(commands)
        .config(json!({ "flow": { "postPublish": "twice" } }))
        .stage("announce", NOTE)
        .build();
    let run = warned.command(["release"]).json().run();
    assert_eq!(run.succeeds().event("postPublish script failed (not fatal)")["level"], "warn");
    assert_eq!(warned.journal(), ["ui postPublish", "ui announce"]);
}

#[test]
fn a_revert_undoes_what_the_run_changed_and_none_of_the_users_work() {
    let build = "echo built >>source.txt; echo built >draft.txt; rm kept.txt; mkdir new dist
                 touch new/file dist/file ../../outside.txt; false";
    let repo = (single().file("packages/ui/kept.txt", "kept").file(".gitignore", "dist\n"))
        .config(json!({ "revertOnFail": true }))
        .stage("build", build)
        .build();
    repo.write("packages/ui/source.txt", "an edit\n");
    repo.write("packages/ui/draft.txt", "a draft\n");
    repo.dispat(["release", "--allow-dirty"])
        .exits(1)
        .says("reverted local changes in package folder");
    assert_snapshot!(repo.git(["status", "--short", "--ignored", "--branch"]), @"
    ## main...origin/main
     M packages/ui/source.txt
    ?? outside.txt
    ?? packages/ui/draft.txt
    !! packages/ui/dist/
    ");
    assert_eq!(repo.read("packages/ui/source.txt"), "an edit\n");
    assert_eq!(repo.read("packages/ui/draft.txt"), "a draft\n");
}

#[test]
fn the_revert_of_a_package_at_the_top_keeps_what_was_written_there_for_others() {
    // It has been begun before the other's lock file is written, and fails after the other's changelog.
    let begin = r#"touch stray "$SANDBOX/begun""#;
    let lock = r#"until [ -e "$SANDBOX/begun" ]; do sleep 0.02; done; echo new >../../lock"#;
    let fail = "until grep -qs ui@ CHANGELOG.md; do sleep 0.02; done; false";
    let repo = Monorepo::new().package("ui").file("lock", "old\n").commit("feat(*): start");
    let repo = repo.pushing().config(json!({
        "revertOnFail": true,
        "concurrency": 2,
        "scripts": { "begin": begin, "lock": lock, "fail": fail },
        "spaces": { "libs": {
            "changelog": { "file": "../../CHANGELOG.md" },
            "autoVersion": { "manifests": "none", "syncLock": "lock" },
        } },
        "packages": { "top": { "path": ".", "flow": { "beforeAll": "begin", "build": "fail" } } },
    }));
    let repo = repo.build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(statuses(run.exits(1)), ["top failed", "ui published"]);
    assert!(repo.origin().git(["show", "main:CHANGELOG.md"]).contains("ui@0.1.0"));
    assert_eq!(repo.origin().git(["show", "main:lock"]), "new");
    assert_eq!(repo.git(["status", "--short"]), "");
}

#[test]
fn a_record_that_fails_leaves_the_package_published_and_fails_the_run() {
    let repo = (chain().commit("fix(core)^: keep the order"))
        .config(json!({ "revertOnFail": true }))
        .stage("publish", &only_in("core", "mkdir -p CHANGELOG.md/in-the-way"))
        .stage("onFail", NOTE)
        .build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(statuses(run.exits(1)), ["core published", "ui published"]);
    assert_eq!(run.event("release recording failed")["code"], "E222");
    assert_eq!(run.event("done")["critical"], 1);
    assert!(repo.tags().contains(&"core@1.0.1".into()) && repo.journal().is_empty());
}

#[test]
fn a_shell_that_cannot_start_fails_the_package_by_name() {
    let repo =
        single().config(json!({ "shell": ["no-such-shell", "-c"] })).stage("build", "true").build();
    let run = repo.command(["release"]).json().run();
    assert!(
        run.exits(1).event("build script failed")["error"]
            .as_str()
            .unwrap()
            .contains("no-such-shell")
    );
    assert_eq!(repo.origin().lock(), None);
}

#[test]
fn a_shared_tag_waits_for_a_package_whose_build_has_failed() {
    let build = only_in("ui", r#"[ -e "$SANDBOX/mended" ]"#);
    let shared = json!({ "versioning": "fixed", "tagFormat": "v{version}" });
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .package("core")
        .package("ui")
        .config(shared)
        .stage("build", &build);
    let repo = repo.stage("publish", UPLOAD_VERSION).commit("feat(core): start").build();
    repo.dispat(["release"]).exits(1).says("v0.1.0 waits for ui");
    std::fs::write(repo.shared("mended"), "").unwrap();
    repo.commit("fix(ui): release it");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core@0.1.0", "ui@0.1.0"]);
}
