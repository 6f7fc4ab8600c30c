//! `autoVersion` and `syncLock` in a release.

use serde_json::json;

use super::{APP, CORE, app, core, pair};
use crate::support::{Monorepo, NOTE, UPLOAD, only_in};

/// Both packages are due, and `app` has a reason of its own.
fn due() -> Monorepo {
    let rule = json!({
        "files": "*.txt",
        "find": "{provider} {providerPrevious}",
        "write": "{provider} {providerVersion}",
    });
    (pair().commit("feat(core)^: sort").commit("fix(app): start"))
        .file("packages/app/docs/needs.txt", "core 1.0.0")
        .script("lock", NOTE)
        .stage("publish", UPLOAD)
        .config(json!({ "autoVersion": { "syncLock": "lock", "match": "workspace:*", "range": "caret", "replace": [rule] } }))
}

#[test]
fn versions_are_written_between_the_hooks_and_committed() {
    let repo = (due().pushing().file("packages/app/Cargo.toml", "[package"))
        .stage("beforeVersion", r#"grep -q '"version": "1.0.0"' package.json"#)
        .stage("version", r#"grep -q "$DISPAT_NEW_VERSION" package.json"#)
        .build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(run.succeeds().codes(), [""; 0]);
    assert_eq!(repo.git(["show", &format!("app@1.0.1:{APP}")]), app("1.0.1", "^1.1.0"));
    assert_eq!(
        [repo.read(CORE), repo.read("packages/app/docs/needs.txt")],
        [core("1.1.0"), "core 1.1.0".into()]
    );
    assert_eq!(repo.journal().iter().filter(|line| line.ends_with("syncLock")).count(), 2);
    let written = &run.events_with("message", "manifest reconciled")[1];
    assert_eq!(
        json!([written["manifest"], written["ranges"], written["versionWritten"]]),
        json!(["package.json", 1, true])
    );

    let error = run.event("manifest failed to parse")["error"].to_string();
    assert!(error.contains("packages/app/Cargo.toml: line 1"), "{error}");
    assert_eq!(repo.read("packages/app/Cargo.toml"), "[package");
}

#[test]
fn sync_lock_runs_only_after_a_change_a_version_script_or_a_policy_that_writes_nothing() {
    let names = ["changed", "idle", "scripted", "unscanned"];
    let repo = (Monorepo::new()
        .runs_in_a_folder()
        .packages(names)
        .commit("feat(*): start")
        .script("lock", NOTE)
        .script("ok", "true"))
    .file("packages/changed/package.json", &core("0.0.0"))
    .config(json!({
        "autoVersion": { "syncLock": "lock" },
        "packages": {
            "scripted": { "flow": { "version": "ok" } },
            "unscanned": { "autoVersion": { "manifests": "none", "syncLock": "lock" } },
        },
    }))
    .build();
    repo.dispat(["release"]).succeeds();
    let mut journal = repo.journal();
    journal.sort();
    assert_eq!(journal, ["changed syncLock", "scripted syncLock", "unscanned syncLock"]);
}

#[test]
fn a_consumer_that_has_not_built_goes_back_to_the_published_version() {
    // `core` fails once `app` has taken up its version, and `app` goes on once that is known.
    let wait = |file| {
        format!("for _ in $(seq 3000); do [ -e \"$SANDBOX/{file}\" ] && break; sleep 0.02; done")
    };
    let lock = format!(
        "cat package.json >>\"$SANDBOX/journal\"; echo >>\"$SANDBOX/journal\"; {}",
        wait("fallen")
    );
    let repo = (due().script("lock", &only_in("app", &lock)))
        .config(json!({ "concurrency": 2, "isBuildWaitingPublish": { "build": "none" } }))
        .stage("build", &only_in("core", &format!("{}; false", wait("journal"))))
        .stage("onFail", r#"touch "$SANDBOX/fallen""#)
        .config(json!({ "packages": { "core": { "autoVersion": { "enabled": true } } } }))
        .build();
    repo.dispat(["release"]).exits(1);
    assert_eq!(
        repo.journal(),
        [app("1.0.1", "^1.1.0"), app("1.0.1", "^1.0.0"), "app@1.0.1".into()]
    );
    assert_eq!(repo.read("packages/app/docs/needs.txt"), "core 1.0.0");
}

#[test]
fn a_consumer_that_has_built_is_skipped_only_if_it_names_the_unpublished_version() {
    let wait =
        r#"for _ in $(seq 3000); do [ -e "$SANDBOX/built" ] && break; sleep 0.02; done; false"#;
    for (policy, is_published) in
        [(json!({ "enabled": true }), false), (json!({ "match": "~*" }), true)]
    {
        let repo = (pair().commit("feat(core)^: sort").commit("fix(app): start"))
            .file(APP, &app("1.0.0", "^1.0.0"))
            .config(json!({ "autoVersion": policy }))
            .stage("build", &only_in("app", r#"touch "$SANDBOX/built""#))
            .stage("publish", &only_in("core", wait))
            .build();
        let run = repo.command(["release"]).json().run();
        assert_eq!(run.exits(1).codes().contains(&"W194".into()), !is_published, "{run}");
        assert_eq!(repo.tags().contains(&"app@1.0.1".into()), is_published);
    }
}

#[test]
fn what_is_unusual_is_written_with_a_warning_and_a_foreign_image_is_not() {
    let needs = json!({ "version": "0.3.0", "dependencies": { "beta": "*", "twin": "*", "x/new": "*", "unreleased": "*" } });
    let rule = json!({ "files": "*.txt", "find": "a", "write": "b" });
    let compose = "services: {db: {image: 'postgres:16'}}";
    let repo = (Monorepo::new().runs_in_a_folder().packages(["app", "beta", "new", "unreleased"]))
        .file(APP, &needs.to_string())
        .file("packages/app/compose.yaml", compose)
        .file("packages/one/package.json", r#"{"name": "twin"}"#)
        .file("packages/two/package.json", r#"{"name": "twin"}"#)
        .config(json!({ "packages": { "app": { "autoVersion": { "nameMatch": "substring", "range": "caret", "replace": [rule] } } } }))
        .tag("beta@1.0.0-rc.1")
        .commit("feat(app,new): start")
        .build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(run.succeeds().codes(), ["W220", "W197", "W203", "W221", "W192", "W222"]);
    let written =
        json!({ "beta": "^1.0.0-rc.1", "twin": "*", "x/new": "^0.1.0", "unreleased": "*" });
    assert_eq!(repo.read(APP), json!({ "version": "0.1.0", "dependencies": written }).to_string());
    assert_eq!(repo.read("packages/app/compose.yaml"), compose);
}

#[test]
fn a_protocol_stays_unless_npm_itself_would_publish_it() {
    for (publish, range) in [("pnpm publish", "workspace:*"), ("npm publish", "^1.0.0")] {
        let repo = pair().commit("fix(app): start").stage("publish", publish);
        let repo = repo.config(json!({ "autoVersion": { "enabled": true } })).build();
        repo.dispat(["autoversion"]).succeeds();
        assert_eq!(repo.read(APP), app("1.0.1", range));
    }
}
