//! What travels between the nodes, and what may not.

use serde_json::json;

use super::{
    Farm, Mailbox, SECRET, SECRET_ENV, busy_chain, chain, lines, outcomes, single, started,
    statuses,
};
use crate::pool::WHERE;
use crate::support::{Repo, UPLOAD, only_in};

/// Each build adds a line to what its provider has built.
const STACK: &str = r"mkdir -p dist/bin
case $DISPAT_PACKAGE in ui) cat ../core/dist/out;; app) test -x ../core/dist/tool && cat ../ui/dist/out;; esac >dist/out
echo $DISPAT_PACKAGE $DISPAT_NEW_VERSION ${DISPAT_EXECUTION_NODE:-here} >>dist/out
echo >dist/bin/tool; chmod +x dist/bin/tool; ln -s bin/tool dist/tool";

#[test]
fn a_chain_is_built_across_two_mailboxes_with_a_secret_for_each() {
    let publish = r#"cp dist/out "$SANDBOX/$DISPAT_PACKAGE.published""#;
    let repo = busy_chain().pushing().stage("build", STACK).stage("publish", publish);
    let farm =
        Farm::new(repo.config(json!({ "buildOutputs": ["dist"], "runOnly": ["worker", "both"] })));
    let other = Repo::server(farm.sandbox(), "other.git");
    let mut config: serde_json::Value = serde_json::from_str(&farm.read("dispat.json")).unwrap();
    config["execution"]["workers"] = json!([
        { "name": "a", "endpoint": farm.mailbox.endpoint() },
        { "name": "b", "endpoint": other.root(), "secretEnv": "B_SIGNING" },
    ]);
    config["execution"]["retries"] = json!(1);
    config["execution"]["timeouts"] = json!({ "silence": 4 });
    // The first worker ends in the middle of the chain, so the rest is built behind the other mailbox.
    let die = only_in("ui", "[ $DISPAT_EXECUTION_NODE = b ] || { kill -9 $PPID; exit 1; }");
    config["scripts"]["build"] = json!(format!("{die}\n{STACK}"));
    farm.write("dispat.json", config.to_string());
    let _a = started(farm.worker("a", &json!({})));
    let _b = started(
        farm.worker("b", &json!({ "endpoint": other.root() })).env(SECRET_ENV, "another secret"),
    );

    let run = farm.orchestrate(&["release"]).env("B_SIGNING", "another secret").run();
    assert_eq!(
        outcomes(run.succeeds()),
        [
            "core build a completed admitted none none",
            "core publish completed none succeeded recorded",
            "ui build b completed admitted none none",
            "ui publish completed none succeeded recorded",
            "app build b completed admitted none none",
            "app publish completed none succeeded recorded",
        ]
    );
    let published = std::fs::read_to_string(farm.shared("app.published")).unwrap();
    assert_eq!(published, "core 1.0.1 a\nui 1.0.1 b\napp 1.0.1 b\n");
    assert_eq!(
        lines(&run, "worker dropped from the pool", &["worker", "reason"]),
        ["a task-deadline"]
    );
    assert!(farm.origin().tags().contains(&"app@1.0.1".into()));
    assert_eq!(
        (farm.branches(), Mailbox::Git(other).branches(), farm.origin().lock()),
        (vec![], vec![], None)
    );
}

#[test]
fn what_is_built_here_reaches_a_worker_and_an_unreleased_provider_is_prepared() {
    let repo = chain().commit("fix(app): c").stage("build", STACK).stage("publish", UPLOAD);
    let placement =
        json!({ "buildOutputs": ["dist"], "packages": { "core": { "runOnly": "orchestrator" } } });
    let mut farm = Farm::new(repo.stage("beforeAll", UPLOAD).config(placement));
    let _a = farm.start("a");
    let run = farm.release();
    assert_eq!(
        outcomes(run.succeeds()),
        [
            "core prepare completed admitted none none",
            "ui prepare a completed admitted none none",
            "app build a completed admitted none none",
            "app publish completed none succeeded recorded",
        ]
    );
    assert_eq!(farm.read("packages/app/dist/out"), "core 1.0.0 here\nui 1.0.0 a\napp 1.0.1 a\n");
    assert_eq!(farm.journal(), ["app@1.0.1"; 2]);
}

#[test]
fn a_provider_whose_change_is_not_released_is_prepared_as_the_version_it_has() {
    let repo = chain().commit("fix(core): a").commit("fix(app): c").stage("build", STACK);
    let mut farm = Farm::new(repo.config(json!({ "buildOutputs": ["dist"] })));
    let _a = farm.start("a");
    farm.orchestrate(&["release", "--package", "app"]).run().succeeds();
    assert_eq!(farm.read("packages/app/dist/out"), "core 1.0.0 a\nui 1.0.0 a\napp 1.0.1 a\n");
}

#[test]
fn nothing_travels_across_a_relation_that_reads_nothing() {
    let relation = json!({ "buildOutputs": ["dist"], "packages": { "ui": { "isBuildWaitingPublish": { "build": "none" } } } });
    let build = "test ! -e ../ui/dist && test ! -e ../core/dist && mkdir dist && touch dist/out";
    let mut farm = Farm::new(chain().commit("fix(app): c").stage("build", build).config(relation));
    let _a = farm.start("a");
    assert_eq!(
        lines(farm.release().succeeds(), "task outcome", &["task"]),
        ["app:build", "app:publish"]
    );
}

#[test]
fn a_preparation_that_fails_blocks_its_consumers_and_fails_the_run() {
    let build = format!("{}\n{STACK}", only_in("core", "exit 7"));
    let mut farm = Farm::new(
        chain()
            .commit("fix(app): c")
            .stage("build", &build)
            .config(json!({ "buildOutputs": ["dist"] })),
    );
    let _a = farm.start("a");
    let run = farm.release();
    assert_eq!(
        outcomes(run.exits(1)),
        ["core prepare a failed none none none", "app ui none none none none"]
    );
}

#[test]
#[ignore = "slow"]
fn each_shape_that_may_not_travel_is_refused_and_blocks_the_consumers() {
    let shapes = [
        ("root-absent", "rmdir dist"),
        ("entry-type", "mkfifo dist/pipe"),
        ("gitlink", "git init -q dist/nested"),
        ("duplicate-path", "touch dist/a dist/A"),
        ("path-git-folder", "mkdir dist/.GIT; touch dist/.GIT/config"),
        ("path-backslash", r"touch 'dist/a\b'"),
        ("path-colon", "touch dist/c:d"),
        ("path-component", r#"touch "dist/$(printf '\377')""#),
        ("link-absolute", "ln -s /etc dist/out"),
        ("link-escape", "ln -s ../../ui dist/out"),
        ("too-many-files", "cd dist; touch $(seq 301)"),
        ("too-many-bytes", "head -c 100001 /dev/zero >dist/big"),
        ("manifest-oversize", "cd dist; touch $(seq 300)"),
        ("transfer-refused", "touch dist/unwelcome"),
    ];
    let transfer = json!({ "maxFiles": 300, "maxBytes": 100_000, "maxManifestBytes": 20_000 });
    let repo =
        busy_chain().stage("build", r#"mkdir dist; . "$SANDBOX/shape""#).stage("publish", UPLOAD);
    let mut farm = Farm::new(
        repo.config(json!({ "buildOutputs": ["dist"], "execution": { "transfer": transfer } })),
    );
    let _a = farm.start("a");
    for (reason, command) in shapes {
        std::fs::write(farm.shared("shape"), command).unwrap();
        if reason == "transfer-refused" {
            farm.mailbox.forbid_outputs();
        }
        let run = farm.release();
        let rejected = lines(
            run.exits(1),
            "outputs rejected",
            &["task", "worker", "reason", "code", "category"],
        );
        assert_eq!(rejected, [format!("core:build a {reason} E227 io-integrity")]);
        assert_eq!(statuses(&run), ["core failed", "ui skipped", "app skipped"], "{reason}");
        assert!(!farm.path("packages/core/dist").exists(), "{reason}");
    }
    assert_eq!((farm.journal(), farm.branches()), (vec![], vec![]));
}

#[test]
fn a_task_sees_the_work_tree_as_it_is_and_its_stray_writes_stay_behind() {
    let build = "cat kept new >\"$SANDBOX/journal\"; test ! -e gone; echo lost >kept";
    let repo = single()
        .file("packages/ui/kept", "old\n")
        .file("packages/ui/gone", "")
        .config(json!({ "buildOutputs": [] }))
        .stage("build", build);
    let mut farm = Farm::new(repo);
    farm.write("packages/ui/kept", "edited\n");
    farm.write("packages/ui/new", "added\n");
    farm.git(["add", "--intent-to-add", "packages/ui/new"]);
    std::fs::remove_file(farm.path("packages/ui/gone")).unwrap();
    let _a = farm.start("a");
    let run = farm.orchestrate(&["release", "--allow-dirty"]).run();
    assert_eq!(run.succeeds().events_with("code", "W244")[0]["strayWrites"], 1);
    assert_eq!(farm.journal(), ["edited", "added"]);
    assert_eq!(farm.read("packages/ui/kept"), "edited\n");
}

#[test]
fn the_history_travels_only_when_it_is_asked_for() {
    let build =
        format!(r#"git describe >>"$SANDBOX/journal"; '{}' status"#, env!("CARGO_BIN_EXE_dispat"));
    for history in [json!(null), json!("full")] {
        let transfer =
            json!({ "execution": { "returnLogs": true, "transfer": { "history": history } } });
        let repo = single().tag("ui@1.0.0").commit("fix(ui): focus").stage("build", &build);
        let mut farm = Farm::new(repo.config(transfer));
        let _a = farm.start("a");
        let run = farm.release();
        if history.is_null() {
            run.exits(1).says("set execution.transfer.history to full");
        } else {
            run.succeeds();
        }
        assert_eq!(
            farm.journal().iter().any(|line| line.starts_with("ui@1.0.0-")),
            !history.is_null()
        );
    }
}

#[test]
fn no_secret_reaches_a_mailbox_or_a_script_that_should_not_have_it() {
    let values = [SECRET, "orchestrator-npm-value", "worker-npm-value"];
    let scripts = [
        (
            "beforeAll",
            r#"echo "LEAK=$NPM_TOKEN" >>$DISPAT_OUTPUT; echo FINE=fine >>$DISPAT_OUTPUT; echo "[$POOL_SIGNING]" >>"$SANDBOX/journal""#,
        ),
        (
            "build",
            r#"echo "$AUTH $DISPAT_OUTPUT_FINE [$DISPAT_OUTPUT_LEAK$POOL_SIGNING$COPY]" >>"$SANDBOX/journal"; echo "BACK=$AUTH" >>$DISPAT_OUTPUT"#,
        ),
        ("publish", "echo $AUTH; exit 1"),
    ];
    let repo = scripts.into_iter().fold(single(), |repo, (slot, script)| repo.stage(slot, script));
    let env = json!({ "AUTH": "$NPM_TOKEN", "COPY": "$POOL_SIGNING" });
    let farm =
        Farm::new(repo.config(
            json!({ "env": env, "runOnly": "worker", "execution": { "returnLogs": true } }),
        ));
    let _a = started(farm.worker("a", &json!({})).env("NPM_TOKEN", values[2]));
    let link = format!("--worker=a={}", farm.mailbox.endpoint());
    let run = farm.orchestrate(&["release", &link]).env("NPM_TOKEN", values[1]).run();
    run.exits(1).says("***");
    let withheld: Vec<_> =
        run.events_with("code", "W343").iter().map(|line| line["name"].clone()).collect();
    assert!(withheld.contains(&json!("LEAK")) && withheld.contains(&json!("BACK")), "{withheld:?}");
    assert_eq!(farm.journal(), ["[]", "worker-npm-value fine []"]);

    let objects = farm.mailbox.everything();
    assert!(objects.contains("AUTH=$NPM_TOKEN") && objects.contains(r#""log":["***"]"#));
    for value in values {
        assert!(!objects.contains(value), "{value}");
        run.never_says(value);
    }
}

#[test]
fn a_worker_builds_from_the_manifests_that_the_version_stage_has_written() {
    let manifest = r#"{"name": "ui", "version": "1.0.0", "dependencies": {"core": "^1.0.0"}}"#;
    let repo = chain()
        .file("packages/core/package.json", r#"{"name": "core", "version": "1.0.0"}"#)
        .file("packages/ui/package.json", manifest)
        .commit("feat(core)^: sort")
        .stage("build", "mkdir dist; cp package.json dist");
    let settings = json!({
        "autoVersion": { "enabled": true }, "buildOutputs": ["dist"], "runOnly": ["worker", "both"],
    });
    let mut farm = Farm::new(repo.config(settings));
    let _worker = farm.start("a");
    farm.release().succeeds();
    assert_eq!(
        farm.read("packages/ui/dist/package.json"),
        r#"{"name": "ui", "version": "1.0.1", "dependencies": {"core": "^1.1.0"}}"#
    );
}

#[test]
fn a_worker_sets_a_preset_up_before_it_builds_and_its_outputs_come_back() {
    let manifest =
        r#"{"name": "ui", "version": "0.0.0", "main": "dist/a.js", "scripts": {"build": ""}}"#;
    let scripts = json!({
        "npm-install": "mkdir -p coverage",
        "npm-build": "test -d coverage && mkdir dist && echo $DISPAT_EXECUTION_NODE >dist/a.js",
        "npm-pack": WHERE,
        "npm-publish": r#"cat dist/a.js >>"$SANDBOX/journal""#,
    });
    let config =
        json!({ "preset": "npm", "scripts": scripts, "runOnly": ["worker", "orchestrator"] });
    let mut farm = Farm::new(single().file("packages/ui/package.json", manifest).config(config));
    let _worker = farm.start("w1");
    farm.release().succeeds();
    assert_eq!(farm.journal(), ["ui postBuild w1", "w1"]);
}
