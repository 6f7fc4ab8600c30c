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
    assert_snapshot!(repo.command(["release"]).json().run(), @r#"
    --- stdout
    {"level":"info","time":"[TIME]","message":"release started","root":"[ROOT]"}
    {"level":"info","time":"[TIME]","message":"release lock acquired","tag":"dispat-release-lock","remote":"origin"}
    {"level":"info","time":"[TIME]","message":"● changed","package":"core","space":"libs","bump":"patch","version":"1.0.0 -> 1.0.1","channel":"stable","reason":"direct","ownCommits":1,"dueToProviders":[]}
    {"level":"info","time":"[TIME]","message":"● changed","package":"ui","space":"libs","dependsOn":["core"],"bump":"patch","version":"1.0.0 -> 1.0.1","channel":"stable","reason":"propagated from core","ownCommits":0,"dueToProviders":["core"]}
    {"level":"info","time":"[TIME]","message":"unchanged","package":"app","space":"libs","dependsOn":["ui"],"version":"1.0.0","channel":"stable"}
    {"level":"info","time":"[TIME]","message":"release plan ready","packages":3,"releasing":2,"held":0}
    {"level":"warn","time":"[TIME]","message":"github releases disabled","error":"no repository configured","remedy":"set forge.owner and forge.repo, or set forge.enabled to false"}
    {"level":"info","time":"[TIME]","message":"build started","package":"core","stage":"build","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"built 1.0.1","package":"core","stage":"build","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"build succeeded","package":"core","stage":"build","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"publish started","package":"core","stage":"publish","version":"1.0.1"}
    {"level":"warn","time":"[TIME]","message":"slow registry","package":"core","stage":"publish","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"published, tag deferred to the release commit","package":"core","stage":"publish","version":"1.0.1","plannedTag":"core@1.0.1"}
    {"level":"info","time":"[TIME]","message":"version succeeded","package":"ui","stage":"version","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"build started","package":"ui","stage":"build","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"built 1.0.1","package":"ui","stage":"build","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"build succeeded","package":"ui","stage":"build","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"publish started","package":"ui","stage":"publish","version":"1.0.1"}
    {"level":"warn","time":"[TIME]","message":"slow registry","package":"ui","stage":"publish","version":"1.0.1"}
    {"level":"info","time":"[TIME]","message":"published, tag deferred to the release commit","package":"ui","stage":"publish","version":"1.0.1","plannedTag":"ui@1.0.1"}
    {"level":"info","time":"[TIME]","message":"created release commit","commitMessage":"chore(release): core@1.0.1, ui@1.0.1"}
    {"level":"info","time":"[TIME]","message":"pushed release commit and tags","remote":"origin","tags":["core@1.0.1","ui@1.0.1"]}
    {"level":"info","time":"[TIME]","message":"summary","package":"core","status":"published","version":"1.0.0 -> 1.0.1","channel":"stable","took":[DURATION],"tag":"core@1.0.1"}
    {"level":"info","time":"[TIME]","message":"summary","package":"ui","status":"published","version":"1.0.0 -> 1.0.1","channel":"stable","took":[DURATION],"tag":"ui@1.0.1"}
    {"level":"info","time":"[TIME]","message":"done","published":2,"failed":0,"skipped":0,"cancelled":0,"held":0,"unchanged":1,"took":[DURATION]}
    --- exit status: 0
    "#);
    repo.dispat(["release"]).succeeds().says("nothing new to release");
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
    repo.dispat(["release"]).succeeds().says("catches up with core");
    assert_eq!(repo.journal(), ["core publish", "ui publish"]);
}
