//! `dispat run`: one script in many packages.

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{GATE, Monorepo, NOTE, is_alive, only_in};

/// `app` uses `ui`, which uses `core`, and only `core` has changed.
fn chain() -> Monorepo {
    (Monorepo::new()
        .packages(["app", "core", "ui"])
        .depends("app", &["ui"])
        .depends("ui", &["core"]))
    .tag("app@1.0.0")
    .tag("core@1.0.0")
    .tag("ui@1.0.0")
    .change("core", "fix: keep the order")
}

#[test]
fn a_script_runs_where_something_has_changed_and_takes_no_lock() {
    let repo =
        chain().script("lint", "echo $DISPAT_STAGE in $(basename $PWD) for $DISPAT_TAG").build();
    repo.origin().hold_lock("host ci-7");
    assert_snapshot!(repo.dispat(["LINT"]), @r"
    --- stdout
    core  running lint
    core  | run:lint in core for core@1.0.1
    lint: 1 succeeded, 0 failed, 0 skipped
    --- exit status: 0
    ");
    assert_eq!(repo.git(["status", "--short"]), "");
}

#[test]
fn the_window_and_the_selection_say_which_packages_are_covered() {
    let repo = chain().change("ui", "docs: explain").script("lint", "echo linted").build();
    for (args, covered) in [
        (&["--consumers"][..], &["core", "ui", "app"][..]),
        (&["--since", "HEAD~"], &["ui"]),
        (&["--since", "all", "-p", "app,core"], &["app", "core"]),
        (&["--since", "HEAD~", "-p", "ui", "--consumers"], &["ui", "app"]),
        (&["-p", "app"], &[]),
    ] {
        let run = repo.command(["run", "lint", "--concurrency", "1"]).args(args).json().run();
        let ran = run.succeeds().events_with("message", "linted");
        assert_eq!(
            ran.iter().map(|event| event["package"].clone()).collect::<Vec<_>>(),
            covered,
            "{args:?}"
        );
    }
    repo.dispat(["lint", "-p", "app"]).says("package is outside the window, nothing to do");
    repo.dispat(["lint", "--since", "yesteryear"]).exits(1).says("yesteryear");
}

#[test]
fn a_failure_skips_consumers_even_through_a_package_without_the_script() {
    let scripts = |command: &str| json!({ "scripts": { "test": command } });
    let repo = chain()
        .config(json!({ "packages": { "core": scripts("false"), "app": scripts(NOTE) } }))
        .build();
    let run = repo.command(["test", "--consumers"]).json().run();
    let end = run.exits(1).event("run finished");
    assert_eq!([&end["ran"], &end["failed"], &end["skipped"]], [0, 1, 2]);
    assert_eq!(run.event("package failed")["error"], "exit status 1");
    assert_eq!(repo.journal(), [""; 0]);

    repo.dispat(["test", "--consumers", "--on-error", "continue"]).exits(1);
    assert_eq!(repo.journal(), ["app run:test"]);
}

#[test]
fn exports_flow_downstream() {
    let export = only_in("core", r#"echo DIGEST=abc >"$DISPAT_OUTPUT""#);
    let report =
        only_in("app", r#"echo "got $DISPAT_OUTPUT_DIGEST from $DISPAT_OUTPUT_SOURCE_DIGEST""#);
    let repo = chain().config(json!({ "scripts": { "pack": [export, report] } })).build();
    repo.dispat(["pack", "--consumers"]).succeeds().says("got abc from core:run:pack");
}

#[test]
fn arguments_reach_the_last_command_as_they_were_typed() {
    let show = r#"printf '[%s]\n' >>"$SANDBOX/journal""#;
    let repo = chain().config(json!({ "scripts": { "test": [show, show] } })).build();
    repo.dispat(["test", "--", "--only", "it's $HOME", ""]).succeeds();
    assert_eq!(repo.journal(), ["[]", "[--only]", "[it's $HOME]", "[]"]);
}

#[test]
fn a_script_that_nobody_has_or_nobody_covered_has_is_an_error() {
    let repo = chain()
        .config(json!({ "packages": { "app": { "scripts": { "deploy": "true" } } } }))
        .build();
    let run = repo.command(["delpoy"]).json().run();
    let unknown = run.exits(1).says("deploy").event("unknown run script");
    assert!(unknown["error"].as_str().unwrap().starts_with(r#"no script "delpoy" is defined"#));

    let run = repo.command(["deploy"]).json().run();
    assert_eq!(
        run.exits(1).event("nothing to run")["error"],
        r#"no selected package defines script "deploy" (selected: core)"#
    );
}

#[test]
fn an_interrupt_stops_the_script_and_starts_no_other() {
    let repo = chain().script("test", &format!("{NOTE}\n{GATE}")).build();
    let mut run = repo.command(["test", "--consumers"]).spawn();
    let script = repo.wait_at_gate();
    run.signal(Signal::INT);
    run.wait().exits(1);
    assert!(!is_alive(script));
    assert_eq!(repo.journal(), ["core run:test"]);
}
