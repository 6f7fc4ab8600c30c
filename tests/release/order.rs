//! What runs when.

use insta::assert_snapshot;
use serde_json::json;

use super::{chain, single, statuses};
use crate::support::{GATE, Monorepo, NOTE, only_in, wait_until};

#[test]
fn a_release_tells_its_whole_story() {
    let repo = (chain().commit("fix(core)^: keep the order").pushing())
        .stage("build", "echo built $DISPAT_NEW_VERSION")
        .config(json!({ "spaces": { "libs": { "isBuildWaitingPublish": true } } }))
        .stage("publish", "echo slow registry >&2")
        .build();
    assert_snapshot!(repo.dispat(["release"]), @r#"
    --- stdout
    INF release started root=[ROOT]
    INF release lock acquired remote=origin tag=dispat-release-lock
    INF ● changed bump=patch channel=stable dueToProviders=[] ownCommits=1 package=core reason=direct space=libs version="1.0.0 -> 1.0.1"
    INF ● changed bump=patch channel=stable dependsOn=["core"] dueToProviders=["core"] ownCommits=0 package=ui reason="propagated from core" space=libs version="1.0.0 -> 1.0.1"
    INF unchanged channel=stable dependsOn=["ui"] package=app space=libs version=1.0.0
    INF release plan ready held=0 packages=3 releasing=2
    WRN github releases disabled error="no repository configured"
        remedy: set forge.owner and forge.repo, or set forge.enabled to false
    INF build started package=core stage=build version=1.0.1
    INF built 1.0.1 package=core stage=build version=1.0.1
    INF build succeeded package=core stage=build version=1.0.1
    INF publish started package=core stage=publish version=1.0.1
    WRN slow registry package=core stage=publish version=1.0.1
    INF published, tag deferred to the release commit package=core plannedTag=core@1.0.1 stage=publish version=1.0.1
    INF version succeeded package=ui stage=version version=1.0.1
    INF build started package=ui stage=build version=1.0.1
    INF built 1.0.1 package=ui stage=build version=1.0.1
    INF build succeeded package=ui stage=build version=1.0.1
    INF publish started package=ui stage=publish version=1.0.1
    WRN slow registry package=ui stage=publish version=1.0.1
    INF published, tag deferred to the release commit package=ui plannedTag=ui@1.0.1 stage=publish version=1.0.1
    INF created release commit commitMessage="chore(release): core@1.0.1, ui@1.0.1"
    INF pushed release commit and tags remote=origin tags=["core@1.0.1","ui@1.0.1"]
    INF summary channel=stable package=core status=published tag=core@1.0.1 took=[DURATION] version="1.0.0 -> 1.0.1"
    INF summary channel=stable package=ui status=published tag=ui@1.0.1 took=[DURATION] version="1.0.0 -> 1.0.1"
    INF done cancelled=0 failed=0 held=0 published=2 skipped=0 took=[DURATION] unchanged=1
    --- exit status: 0
    "#);
    repo.dispat(["release"]).succeeds().says("releasing=0");
}

#[test]
fn stages_and_hooks_run_in_their_order() {
    let slots = "beforeAll beforeVersion version postVersion beforeBuild build postBuild login \
                 beforePublish publish postPublish beforeAnnounce announce postAnnounce onFail onSkip";
    let hooks = "beforeAll postAll beforeCommit afterCommit postCommit beforePush afterPush";
    let bind = |names: &str| {
        names.split(' ').map(|name| (name.to_owned(), json!("note"))).collect::<serde_json::Value>()
    };
    let repo = (chain().commit("fix(ui)^: focus").pushing().script("note", NOTE))
        .config(json!({ "flow": bind(slots), "run": bind(hooks), "isBuildWaitingPublish": true }))
        .build();
    repo.dispat(["release"]).succeeds();
    assert_snapshot!(repo.journal().join("\n"), @"
    beforeAll
    ui beforeAll
    ui beforeBuild
    ui build
    ui postBuild
    login
    ui beforePublish
    ui publish
    ui postPublish
    ui beforeAnnounce
    ui announce
    ui postAnnounce
    app beforeAll
    app beforeVersion
    app version
    app postVersion
    app beforeBuild
    app build
    app postBuild
    app beforePublish
    app publish
    app postPublish
    app beforeAnnounce
    app announce
    app postAnnounce
    postAll
    beforeCommit
    afterCommit
    postCommit
    beforePush
    afterPush
    ");
}

#[test]
fn a_consumer_builds_while_its_provider_publishes_and_publishes_after_it() {
    let publish = format!("{}\n{NOTE}", only_in("core", GATE));
    let repo = (chain().commit("fix(core)^: keep the order"))
        .config(json!({ "concurrency": 4 }))
        .stage("build", NOTE)
        .stage("publish", &publish)
        .build();
    let run = repo.command(["release"]).spawn();
    wait_until("the consumer's build", || repo.journal().len() == 2);
    repo.open_gate();
    run.wait().succeeds();
    assert_eq!(repo.journal(), ["core build", "ui build", "core publish", "ui publish"]);
}

#[test]
fn every_slot_of_a_budget_is_used_and_no_more() {
    // Each build waits for a second to have started, and counts those that run.
    let build = r#"cd "$SANDBOX"; touch running.$DISPAT_PACKAGE started.$DISPAT_PACKAGE
        until [ $(ls started.* | wc -l) -ge 2 ]; do sleep 0.01; done
        ls running.* | wc -l >>journal; rm running.$DISPAT_PACKAGE"#;
    let repo = (Monorepo::new()
        .runs_in_a_folder()
        .packages(["a", "b", "c", "d", "e"])
        .commit("feat(*): start"))
    .config(json!({ "concurrency": [2, 1] }))
    .stage("build", build)
    .build();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal().iter().max().unwrap(), "2");
}

#[test]
fn each_space_logs_in_once_and_a_failed_login_fails_that_space_alone() {
    let login = r#"echo $DISPAT_SPACE in $(basename "$PWD") >>"$SANDBOX/journal"; [ $DISPAT_SPACE = libs ]"#;
    let repo = (Monorepo::new()
        .runs_in_a_folder()
        .packages(["a", "b"])
        .file("apps/c/x", "")
        .file("apps/d/x", ""))
    .config(json!({ "spaces": { "apps": { "path": "apps" } }, "concurrency": 4 }))
    .stage("login", login)
    .commit("feat(*): start")
    .build();
    let run = repo.command(["release"]).json().run();
    let (mut ends, mut logins) = (statuses(run.exits(1)), repo.journal());
    ends.sort();
    logins.sort();
    assert_eq!(ends, ["a published", "b published", "c failed", "d failed"]);
    assert_eq!(logins, ["apps in apps", "libs in packages"]);
}

#[test]
fn an_empty_plan_runs_the_outer_hooks_alone() {
    let hooks = json!({ "beforeAll": "note", "postAll": "note", "beforeCommit": "note" });
    let repo = chain().pushing().script("note", NOTE).config(json!({ "run": hooks })).build();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["beforeAll", "postAll"]);
}

#[test]
fn no_command_means_release_and_uncommitted_work_is_no_obstacle() {
    let repo = single().build();
    repo.write("packages/ui/draft.txt", "unfinished");
    repo.dispat([""; 0]).succeeds();
    assert_eq!(repo.tags(), ["ui@0.1.0"]);
}

#[test]
fn a_selection_leaves_the_rest_for_the_next_run() {
    let repo = chain().commit("fix(core)^: keep the order").stage("publish", NOTE).build();
    repo.dispat(["release", "-p", "ui"]).succeeds().says("W230");
    repo.dispat(["release", "-p", "ui", "--strict"]).exits(1).says("refusing to release");
    repo.dispat(["release", "-p", "ui", "--require-release"]).exits(3);
    assert_eq!(repo.journal(), [""; 0]);
    repo.command(["release"]).in_dir("packages/core").run().succeeds();
    assert_eq!(repo.journal(), ["core publish"]);
    repo.dispat(["release"]).succeeds().says("catch-up");
    assert_eq!(repo.journal(), ["core publish", "ui publish"]);
}
