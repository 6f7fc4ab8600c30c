//! Packages that share a tag, of which only some get published.

use serde_json::{Value, json};

use super::{entries, headings};
use crate::support::{Checkout, Monorepo, UPLOAD_VERSION, only_in};

/// `core` and its consumer `ui`, which are due `v1.0.1`. The publication of `ui` fails under `$OUTAGE`.
fn group(versioning: &str, commit: &Value) -> Checkout {
    let manifest = |name| format!(r#"{{"name": "{name}", "version": "1.0.0"}}"#);
    let publish = format!("{}\n{UPLOAD_VERSION}", only_in("ui", r#"[ -z "$OUTAGE" ] || exit 1"#));
    let settings = json!({
        "tagFormat": "v{version}",
        "commit": commit,
        "spaces": { "libs": { "versioning": versioning, "autoVersion": { "enabled": true } } },
    });
    Monorepo::new()
        .runs_in_a_folder()
        .file("packages/core/package.json", &manifest("core"))
        .file("packages/ui/package.json", &manifest("ui"))
        .depends("ui", &["core"])
        .stage("publish", &publish)
        .config(settings)
        .tag("v1.0.0")
        .change("core", "fix(core): round totals")
        .change("ui", "fix(ui): focus")
        .build()
}

fn pushing() -> Value {
    json!({ "enabled": true, "push": true })
}

fn half_released(versioning: &str, commit: &Value) -> Checkout {
    let repo = group(versioning, commit);
    let run = repo.command(["release"]).env("OUTAGE", "yes").run();
    run.exits(1).says("E354").says("v1.0.1 waits for ui");
    assert_eq!((repo.tags(), repo.journal()), (vec!["v1.0.0".into()], vec!["core@1.0.1".into()]));
    repo
}

#[test]
fn the_next_run_publishes_the_missing_package_at_that_version() {
    let modes = [Value::Null, json!({ "enabled": true }), json!({ "push": "tags" }), pushing()];
    for (versioning, commit) in
        ["fixed", "fixedSparse"].iter().flat_map(|it| modes.iter().map(move |mode| (it, mode)))
    {
        for is_fresh in [false, true] {
            let repo = half_released(versioning, commit);
            let next = if is_fresh { repo.clone_as("fresh") } else { repo.clone() };
            next.dispat(["release"]).succeeds();
            let case = format!("{versioning}, {commit}, fresh: {is_fresh}");
            assert_eq!(repo.journal(), ["core@1.0.1", "ui@1.0.1"], "{case}");
            assert_eq!(next.tags(), ["v1.0.0", "v1.0.1"], "{case}");
            next.dispat(["release", "--require-release"]).exits(3);
        }
    }
}

#[test]
fn a_commit_outside_the_packages_keeps_the_release_open() {
    let repo = half_released("fixed", &pushing());
    let fresh = repo.clone_as("fresh");
    fresh.write("ci.yaml", "token: another");
    fresh.commit("ci: renew the token");
    fresh.dispat(["release"]).succeeds();
    assert_eq!((repo.journal().len(), entries(&repo)), (2, Vec::new()));
    for package in ["core", "ui"] {
        assert_eq!(headings(&repo, package), ["v1.0.1"]);
        let manifest =
            repo.origin().git(["show", &format!("v1.0.1:packages/{package}/package.json")]);
        assert!(manifest.contains("1.0.1"), "{manifest}");
    }
}

/// Commits the pin that the refusal in `log` advises.
fn follow_advice(repo: &Checkout, log: &str, pin: &str) {
    let header = format!("release(core): {pin}");
    let advice = format!("git commit --allow-empty -m '{header}' -m 'Release-As: {pin}'");
    assert!(log.contains(&advice), "{log}");
    repo.commit(&format!("{header}\n\nRelease-As: {pin}"));
}

#[test]
fn a_release_that_has_changed_is_refused_until_a_higher_version_is_pinned() {
    type Change = fn(&Checkout);
    let cases: [(Change, _, _); 3] = [
        (
            |it| it.change("core", "chore(core): tidy"),
            "files of its packages have changed",
            "1.0.2",
        ),
        (
            |it| it.commit("fix(core): by a lock file"),
            "a package that is already published",
            "1.0.2",
        ),
        (|it| it.commit("feat(ui): tabs"), "later commits call for 1.1.0", "1.1.0"),
    ];
    for (change, cause, pin) in cases {
        for versioning in ["fixed", "fixedSparse"] {
            let repo = half_released(versioning, &pushing());
            let fresh = repo.clone_as("fresh");
            change(&fresh);
            let refused = fresh.command(["release"]).json().run();
            refused.exits(1).says("E354").says(cause);
            follow_advice(&fresh, &refused.stdout, pin);
            fresh.dispat(["release"]).succeeds();
            let uploads = ["core@1.0.1".into(), format!("core@{pin}"), format!("ui@{pin}")];
            assert_eq!(repo.journal(), uploads);
            assert_eq!(repo.origin().tags(), ["v1.0.0".into(), format!("v{pin}")]);

            fresh.change("ui", "fix(ui): later");
            fresh.dispat(["release"]).succeeds().never_says("W352");
        }
    }
}

#[test]
fn no_other_branch_publishes_a_version_that_was_given_up() {
    let repo = half_released("fixed", &pushing()).clone_as("fresh");
    repo.commit("release(core): 1.0.2\n\nRelease-As: 1.0.2");
    repo.dispat(["release"]).succeeds();
    let backport = repo.clone_as("backport");
    backport.git(["switch", "--create", "1.0.x", "v1.0.0"]);
    backport.change("core", "fix(core): an old bug");
    backport.dispat(["release"]).exits(1).says("E228");
    assert_eq!(repo.journal().len(), 3);
}

#[test]
fn a_change_that_is_reverted_lets_the_release_be_finished() {
    let repo = half_released("fixed", &pushing());
    let fresh = repo.clone_as("fresh");
    fresh.change("core", "fix(core): something else");
    fresh.dispat(["release"]).exits(1).says("E354");
    fresh.git(["revert", "--no-edit", "HEAD"]);
    fresh.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core@1.0.1", "ui@1.0.1"]);
}

#[test]
fn without_the_ledger_a_package_that_misses_the_version_is_named() {
    let repo = group("fixed", &pushing());
    let mut config: Value = serde_json::from_str(&repo.read("dispat.json")).unwrap();
    config["state"]["ledger"] = false.into();
    repo.write("dispat.json", config.to_string());
    repo.commit("chore: go without the ledger");
    let run = repo.command(["release"]).env("OUTAGE", "yes").run();
    run.exits(1).says("E354").says("v1.0.1 was written without ui");
}

#[test]
fn where_only_tags_are_pushed_a_second_run_in_one_checkout_tags_the_remote_branch() {
    let repo = half_released("fixed", &json!({ "enabled": true, "push": "tags" }));
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.origin().commit_of("v1.0.1"), repo.origin().commit_of("main"));
}
