//! What scripts are told, and what they hand back.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{chain, single, statuses};
use crate::support::{Monorepo, only_in};

/// Writes dispat's variables in the journal, less those that name a temporary path.
const VARIABLES: &str = r#"env | grep ^DISPAT_ | grep -vE '^DISPAT_(OUTPUT|WORKSPACE_FILE|STATE_DIR)=' | sort >>"$SANDBOX/journal""#;

#[test]
fn a_package_is_told_its_versions_its_notes_and_its_neighbours() {
    let repo = (Monorepo::new()
        .runs_in_a_folder()
        .packages(["core", "web-ui"])
        .depends("web-ui", &["core"]))
    .tag("core@1.0.0")
    .tag("web-ui@1.2.3")
    .commit("fix(core)^: keep the order")
    .commit("feat(web-ui)%beta: tabs")
    .stage("build", &only_in("web-ui", VARIABLES))
    .build();
    // One that an outer run has left behind must not pass for this run's.
    repo.command(["release"]).env("DISPAT_OLD_COUNTER", "7").run().succeeds();
    assert_snapshot!(repo.journal().join("\n"), @"
    DISPAT_BASELINE=1.2.3
    DISPAT_BREAKING_CHANGES=
    DISPAT_BUMP=minor
    DISPAT_CHANNEL=beta
    DISPAT_COUNTER=0
    DISPAT_DEPENDENCIES=core: 1.0.0 -> 1.0.1
    DISPAT_FEATURES=tabs
    DISPAT_FIXES=
    DISPAT_IS_LATEST=false
    DISPAT_IS_PRERELEASE=true
    DISPAT_MAJOR=1
    DISPAT_MINOR=3
    DISPAT_NEW_VERSION=1.3.0-beta.0
    DISPAT_OLD_CHANNEL=stable
    DISPAT_OLD_VERSION=1.2.3
    DISPAT_OUTPUTS=
    DISPAT_PACKAGE=web-ui
    DISPAT_PATCH=0
    DISPAT_SEMVER_TAG=web-ui@1.3.0-beta.0
    DISPAT_SPACE=libs
    DISPAT_STABLE_BASELINE=1.2.3
    DISPAT_STAGE=build
    DISPAT_TAG=web-ui@1.3.0-beta.0
    DISPAT_TAG_VERSION=1.3.0-beta.0
    DISPAT_UPDATED_CORE_CHANNEL=stable
    DISPAT_UPDATED_CORE_NAME=core
    DISPAT_UPDATED_CORE_NEW_VERSION=1.0.1
    DISPAT_UPDATED_CORE_OLD_VERSION=1.0.0
    DISPAT_UPDATED_CORE_SPACE=libs
    DISPAT_UPDATED_PACKAGES=CORE
    DISPAT_VERSION=1.3.0
    DISPAT_WORKSPACE_CORE_CHANNEL=stable
    DISPAT_WORKSPACE_CORE_NAME=core
    DISPAT_WORKSPACE_CORE_RELEASING=true
    DISPAT_WORKSPACE_CORE_VERSION=1.0.1
    DISPAT_WORKSPACE_PACKAGES=CORE WEB_UI
    DISPAT_WORKSPACE_WEB_UI_CHANNEL=beta
    DISPAT_WORKSPACE_WEB_UI_NAME=web-ui
    DISPAT_WORKSPACE_WEB_UI_RELEASING=true
    DISPAT_WORKSPACE_WEB_UI_VERSION=1.3.0-beta.0
    ");
}

#[test]
fn the_last_hook_is_told_how_each_package_ended() {
    let repo = (chain().commit("fix(core)^: keep the order").stage("build", "false"))
        .script("report", &VARIABLES.replace("| sort", "| grep -v _WORKSPACE_ | sort"))
        .config(json!({ "run": { "postAll": "report" } }))
        .build();
    repo.dispat(["release"]).exits(1);
    assert_snapshot!(repo.journal().join("\n"), @"
    DISPAT_CANCELLED_PACKAGES=
    DISPAT_FAILED_PACKAGES=CORE
    DISPAT_PUBLISHED_PACKAGES=
    DISPAT_RESULT_CORE_CHANNEL=stable
    DISPAT_RESULT_CORE_FAILED_STAGE=build
    DISPAT_RESULT_CORE_NAME=core
    DISPAT_RESULT_CORE_NEW_VERSION=1.0.1
    DISPAT_RESULT_CORE_OLD_VERSION=1.0.0
    DISPAT_RESULT_CORE_STATUS=failed
    DISPAT_RESULT_UI_BLOCKED_BY=core
    DISPAT_RESULT_UI_CHANNEL=stable
    DISPAT_RESULT_UI_NAME=ui
    DISPAT_RESULT_UI_NEW_VERSION=1.0.1
    DISPAT_RESULT_UI_OLD_VERSION=1.0.0
    DISPAT_RESULT_UI_STATUS=skipped
    DISPAT_SKIPPED_PACKAGES=UI
    DISPAT_STAGE=postAll
    DISPAT_UNPLANNED_PACKAGES=APP
    ");
}

#[test]
fn configured_variables_lie_between_the_inherited_and_the_computed() {
    let env = json!({ "IMAGE": "$HOST/${DISPAT_PACKAGE}:$$1", "HOST": "configured" });
    let repo = single()
        .config(json!({ "env": env }))
        .stage("build", r#"echo "$IMAGE $HOST $DISPAT_BUMP $(cat)""#)
        .build();
    let run = repo.command(["release"]).env("HOST", "inherited").env("DISPAT_BUMP", "stale").run();
    run.succeeds().says("inherited/ui:$1 configured minor");
}

#[test]
fn exports_reach_the_packages_later_scripts_and_no_other_package() {
    let export = |name: &str| format!(r#"echo {name}=$DISPAT_STAGE >>"$DISPAT_OUTPUT""#);
    let report = r#"echo "$DISPAT_PACKAGE: $DISPAT_OUTPUTS $DISPAT_OUTPUT_IMAGE $DISPAT_OUTPUT_SOURCE_HOST" >>"$SANDBOX/journal""#;
    let repo = (chain().commit("fix(core)^: keep the order"))
        .stage("build", &only_in("core", &export("IMAGE")))
        .stage("login", &export("HOST"))
        .stage("publish", report)
        .build();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core: IMAGE HOST build libs:login", "ui: HOST  libs:login"]);
    assert_eq!(std::fs::read_dir(repo.shared("tmp")).unwrap().count(), 0);
}

#[test]
fn a_malformed_export_fails_a_build_and_cannot_take_back_a_publication() {
    let malformed = r#"echo no value >"$DISPAT_OUTPUT""#;
    let repo = single().stage("build", malformed).build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(statuses(run.exits(1).says("DISPAT_OUTPUT line 1: ")), ["ui failed"]);

    let repo = single().stage("publish", malformed).build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(statuses(run.exits(1).says("E222")), ["ui published"]);
    assert_eq!(repo.tags(), ["ui@0.1.0"]);
}

#[test]
fn a_commit_subject_stays_text() {
    let subject = "$(touch pwned) `touch pwned` ${NPM_TOKEN} \x1b[31mred";
    let repo =
        (Monorepo::new().runs_in_a_folder().package("ui").commit(&format!("feat(ui): {subject}")))
            .config(json!({ "env": { "NOTES": "$DISPAT_FEATURES" } }))
            .stage("build", r#"printf '%s\n' "$DISPAT_FEATURES" "$NOTES" | tee "$SANDBOX/journal""#)
            .build();
    let run = repo.command(["release"]).env("NPM_TOKEN", "npm_4f9a1c77").run();
    run.succeeds().says("$(touch pwned)").never_says("\x1b");
    assert_eq!(repo.journal(), [subject; 2]);
    assert!(
        repo.read("packages/ui/CHANGELOG.md").contains("$(touch pwned) `touch pwned` ${NPM_TOKEN}")
    );
    assert!(!repo.path("packages/ui/pwned").exists());
}

#[test]
fn thousands_of_packages_and_notes_still_fit_a_command_line() {
    let names: Vec<_> = (0..2000)
        .map(|n| format!("a-package-with-a-name-that-goes-on-and-on-and-on-{n:04}"))
        .collect();
    let build = r#"cp "$DISPAT_WORKSPACE_FILE" "$SANDBOX/listing"; echo "$DISPAT_WORKSPACE_PACKAGES" >"$SANDBOX/journal""#;
    let long_note = format!("fix(ui): {}", "word ".repeat(20_000));
    let repo = (single().packages(&names).package("core").depends("ui", &["core"]))
        .commit(&long_note)
        .commit(&long_note)
        .stage("build", build)
        .stage("publish", "true")
        .build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(run.succeeds().events_with("code", "W340").len(), 1);
    assert_eq!(repo.journal(), ["UI CORE"]);
    let listing: Value =
        serde_json::from_slice(&std::fs::read(repo.shared("listing")).unwrap()).unwrap();
    assert_eq!(listing["packages"].as_array().unwrap().len(), 2002);
}

#[test]
fn output_is_logged_by_the_line_and_a_flood_of_it_is_not_kept() {
    let build = r"printf 'one\r\n\ntwo'; echo three >&2";
    let repo = single().stage("build", build).build();
    let run = repo.command(["release"]).json().run();
    let level = |line| run.succeeds().event(line)["level"].clone();
    assert_eq!(["one", "two", "three"].map(level), ["info", "info", "warn"]);

    // 256 MiB without a line end, and then the most memory that dispat has had, in KiB.
    let flood = r#"head -c 268435456 /dev/zero; awk '/VmHWM/ { print $2 }' /proc/$PPID/status >"$SANDBOX/journal""#;
    let repo = single().stage("build", flood).build();
    repo.dispat(["release", "--log-level", "warn"]).succeeds();
    assert!(repo.journal()[0].parse::<u32>().unwrap() < 128 << 10, "{:?}", repo.journal());
}
