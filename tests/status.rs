//! `dispat status`: its log, its exit status and its JSON document.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Monorepo, Outcome, Sandbox};

/// `ui` has a feature that reaches `app`, and `docs` has nothing.
fn pending() -> Monorepo {
    Monorepo::new()
        .packages(["app", "docs", "ui"])
        .depends("app", &["ui"])
        .tag("app@2.0.0")
        .tag("ui@1.0.0")
        .commit("feat(ui)^: tabs")
}

fn document(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn it_logs_each_package_after_its_providers() {
    let repo = pending().build();
    assert_snapshot!(repo.dispat(["status"]), @r"
    --- stdout
    PACKAGE  CURRENT  NEXT   REASON
    ui       1.0.0    1.1.0  feat: tabs
    app      2.0.0    2.0.1  depends on ui
    1 unchanged: docs
    --- exit status: 0
    ");
    assert_snapshot!(repo.command(["status"]).json().run(), @r#"
    --- stdout
    {"level":"info","time":"[TIME]","message":"unchanged","package":"docs","space":"libs","version":"0.0.0","channel":"stable"}
    {"level":"info","time":"[TIME]","message":"● changed","package":"ui","space":"libs","bump":"minor","version":"1.0.0 -> 1.1.0","channel":"stable","reason":"direct","ownCommits":1,"dueToProviders":[]}
    {"level":"info","time":"[TIME]","message":"● changed","package":"app","space":"libs","dependsOn":["ui"],"bump":"patch","version":"2.0.0 -> 2.0.1","channel":"stable","reason":"propagated from ui","ownCommits":0,"dueToProviders":["ui"]}
    {"level":"info","time":"[TIME]","message":"release plan ready","packages":3,"releasing":2,"held":0}
    --- exit status: 0
    "#);
}

#[test]
fn it_runs_no_script_writes_nothing_and_needs_no_remote() {
    let repo = pending().pushing().stage("build", "touch built").build();
    repo.git(["remote", "remove", "origin"]);
    let refs = repo.git(["for-each-ref"]);
    repo.dispat(["status"]).succeeds();
    assert_eq!(
        (repo.git(["for-each-ref"]), repo.git(["status", "--short"])),
        (refs, String::new())
    );
    assert!(!repo.state_dir().exists());
}

#[test]
fn every_state_has_its_own_line() {
    let repo = Monorepo::new()
        .packages(["beta", "held", "late", "lib", "tools"])
        .depends("late", &["lib"])
        .config(json!({ "packages": { "tools": { "versioning": "none" } } }))
        .config(json!({ "initials": { "held": "3.0.0" } }))
        .tag("late@1.0.0")
        .tag("beta@1.0.0")
        .commit("fix(lib)^: leak")
        .tag("lib@1.0.1")
        .commit("release(beta)%beta: try it")
        .commit("feat(held,tools): more\n\nRelease-As: none")
        .build();
    assert_snapshot!(repo.command(["status", "-p", "*"]).json().run(), @r#"
    --- stdout
    {"level":"warn","time":"[TIME]","message":"1.0.0-beta.0 would sort below 1.0.0, so a patch is added: 1.0.1-beta.0","code":"W204","package":"beta"}
    {"level":"warn","time":"[TIME]","message":"1.0.1-beta.0 has no changes, and only moves from stable to beta","code":"W202","package":"beta"}
    {"level":"warn","time":"[TIME]","message":"3.1.0 is held back by `Release-As: none`; commit `Release-As: auto` to release it","code":"W154","package":"held"}
    {"level":"warn","time":"[TIME]","message":"1.0.1 catches up with lib@1.0.1, released without it","code":"W193","package":"late"}
    {"level":"info","time":"[TIME]","message":"plan diagnostics","warnings":4,"errors":0}
    {"level":"info","time":"[TIME]","message":"release narrowed to the selection","selection":"package \"*\"","releasing":["beta","late"]}
    {"level":"info","time":"[TIME]","message":"package has versioning \"none\" and is never released","package":"tools"}
    {"level":"info","time":"[TIME]","message":"◈ channel-only","package":"beta","space":"libs","bump":"none","version":"1.0.0 -> 1.0.1-beta.0","channel":"stable -> beta","reason":"channel stable -> beta","ownCommits":0,"dueToProviders":[]}
    {"level":"info","time":"[TIME]","message":"‖ held (Release-As: none)","package":"held","space":"libs","bump":"minor","version":"3.0.0 -> 3.1.0","channel":"stable","reason":"direct","ownCommits":1,"dueToProviders":[],"baselineFromInitials":true}
    {"level":"info","time":"[TIME]","message":"unchanged","package":"lib","space":"libs","version":"1.0.1","channel":"stable"}
    {"level":"info","time":"[TIME]","message":"↻ catch-up","package":"late","space":"libs","dependsOn":["lib"],"bump":"patch","version":"1.0.0 -> 1.0.1","channel":"stable","reason":"catch-up from lib","ownCommits":0,"dueToProviders":["lib"]}
    {"level":"info","time":"[TIME]","message":"∅ script-only (versioning: none)","package":"tools","space":"libs","ownCommits":1}
    {"level":"info","time":"[TIME]","message":"release plan ready","packages":5,"releasing":2,"held":1,"scriptOnly":1}
    --- exit status: 0
    "#);
    assert_snapshot!(repo.dispat(["status", "-p", "*"]), @r#"
    --- stdout
    PACKAGE  CURRENT  NEXT          REASON
    beta     1.0.0    1.0.1-beta.0  moves from stable to beta
    held     3.0.0    -             3.1.0 is held by Release-As: none
    late     1.0.0    1.0.1         catches up with lib
    1 never released: tools
    1 unchanged: lib

    beta  warning[W204]: 1.0.0-beta.0 would sort below 1.0.0, so a patch is added: 1.0.1-beta.0
    beta  warning[W202]: 1.0.1-beta.0 has no changes, and only moves from stable to beta
    held  warning[W154]: 3.1.0 is held back by `Release-As: none`; commit `Release-As: auto` to release it
    late  warning[W193]: 1.0.1 catches up with lib@1.0.1, released without it
    tools  package has versioning "none" and is never released
    --- exit status: 0
    "#);
}

#[test]
fn a_selection_withholds_a_consumer_and_strict_refuses_that() {
    let repo = pending().build();
    repo.dispat(["status", "-p", "app"]).succeeds();
    assert_snapshot!(repo.command(["status", "-p", "app", "--strict"]).json().run(), @r#"
    --- stdout
    {"level":"info","time":"[TIME]","message":"release narrowed to the selection","selection":"app","releasing":[]}
    {"level":"warn","time":"[TIME]","message":"selected package cannot be released before its providers, leaving it for the next run","code":"W230","package":"app","waitingFor":["ui"]}
    {"level":"info","time":"[TIME]","message":"unchanged","package":"docs","space":"libs","version":"0.0.0","channel":"stable"}
    {"level":"info","time":"[TIME]","message":"⊝ not selected","package":"ui","space":"libs","bump":"minor","version":"1.0.0 -> 1.1.0","channel":"stable","reason":"direct","ownCommits":1,"dueToProviders":[]}
    {"level":"info","time":"[TIME]","message":"⊘ withheld until its providers release","package":"app","space":"libs","dependsOn":["ui"],"bump":"patch","version":"2.0.0 -> 2.0.1","channel":"stable","reason":"propagated from ui","ownCommits":0,"dueToProviders":["ui"],"waitingFor":["ui"]}
    {"level":"info","time":"[TIME]","message":"release plan ready","packages":3,"releasing":0,"held":0,"deselected":2}
    {"level":"error","time":"[TIME]","message":"refusing to release","error":"--strict: the selection withholds app","remedy":"select the packages that are left behind as well, or leave out --strict"}
    --- exit status: 1
    "#);
    assert_snapshot!(repo.dispat(["status", "-p", "app", "--strict"]), @r"
    --- stdout
    PACKAGE  CURRENT  NEXT  REASON
    app      2.0.0    -     2.0.1 waits for a release of ui
    1 not selected: ui
    1 unchanged: docs
    nothing new to release
    app  warning[W230]: selected package cannot be released before its providers, leaving it for the next run (waiting for: ui)
    error: refusing to release: --strict: the selection withholds app
      hint: select the packages that are left behind as well, or leave out --strict
    --- exit status: 1
    ");
}

#[test]
fn a_selection_that_splits_a_group_names_both_parts() {
    let repo = pending().config(json!({ "versioning": "fixed" })).build();
    let status = repo.command(["status", "-p", "ui"]).json().run();
    let split = &status.succeeds().events_with("code", "W231")[0];
    assert_eq!(
        [&split["releasing"], &split["leftBehind"]],
        [&json!(["ui"]), &json!(["docs", "app"])]
    );
    assert_eq!(
        document(&repo.dispat(["status", "-p", "ui", "--json"]))["splitGroups"],
        json!([{ "group": "libs", "releasing": ["ui"], "leftBehind": ["docs", "app"] }])
    );
}

#[test]
fn the_folder_selects_however_it_is_reached() {
    let repo = pending().file("packages/ui/src/a.js", "").build();
    std::os::unix::fs::symlink(repo.path("packages/ui"), repo.sandbox().path().join("link"))
        .unwrap();
    for command in [
        repo.command(["status"]).in_dir("packages/ui/src"),
        repo.command(["status", "--root", "packages/app/../ui"]),
        repo.sandbox().dispat(["status", "--root", "link"]),
    ] {
        assert_eq!(
            command.json().run().event("release narrowed to the selection")["selection"],
            "ui"
        );
    }
}

#[test]
fn a_term_that_matches_nothing_is_an_error() {
    let repo = pending().build();
    assert_snapshot!(repo.dispat(["status", "-p", "libs"]), @r#"
    --- stdout
    error: invalid selection: --package "libs" matches no package (discovered: app, docs, ui); libs is a space, select it with --space
    --- exit status: 1
    "#);
    repo.dispat(["status", "-p", ""]).exits(1);
}

#[test]
fn require_release_exits_3_only_when_nothing_is_due() {
    let repo = pending().build();
    repo.dispat(["status", "--require-release"]).succeeds();
    repo.dispat(["status", "--require-release", "-p", "docs"]).exits(3).says("refusing to release");
}

#[test]
fn an_error_of_the_whole_repository_exits_1_even_under_require_release() {
    let repo = pending().depends("ui", &["app"]).build();
    assert_snapshot!(repo.dispat(["status", "--require-release"]), @r"
    --- stdout
    error[E200]: the dependencies form a cycle: app -> ui -> app; remove one of these edges from the configuration
    error: refusing to release: E200: the dependencies form a cycle: app -> ui -> app; remove one of these edges from the configuration
      hint: fix what the reason names, then run again
    --- exit status: 1
    ");
}

#[test]
fn commit_errors_only_warn_of_the_refusal() {
    let repo =
        pending().config(json!({ "commitErrors": "error" })).commit("cancel(ux): typo").build();
    let status = repo.command(["status"]).json().run();
    assert_eq!(status.succeeds().codes(), ["E130"]);
    let warning = status.event("a release would be refused");
    assert!(warning["level"] == "warn" && warning["reason"].is_string(), "{warning}");
}

#[test]
fn a_quiet_parser_hides_its_findings_and_still_counts_them() {
    let repo = pending().config(json!({ "parser": { "quiet": true } })).commit("wip").build();
    let quiet = repo.command(["status"]).json().run();
    assert!(quiet.codes().is_empty());
    assert_eq!(quiet.event("plan diagnostics")["hidden"], 1);
    assert_eq!(repo.command(["status", "--quiet-parser=false"]).json().run().codes().len(), 1);
}

#[test]
fn the_document_has_stdout_to_itself() {
    let repo = pending().commit("cancel(dosc): typo").build();
    assert_snapshot!(repo.dispat(["status", "--json", "-p", "app"]), @r#"
    --- stdout
    {
      "format": 1,
      "refusal": null,
      "packages": [
        {
          "name": "docs",
          "space": "libs",
          "path": "packages/docs",
          "state": "unchanged",
          "previousVersion": "0.0.0",
          "nextVersion": null,
          "tag": null,
          "bump": "none",
          "previousChannel": "stable",
          "channel": "stable",
          "reason": "unchanged",
          "ownCommits": 0,
          "dependsOn": [],
          "dueToProviders": [],
          "waitingFor": []
        },
        {
          "name": "ui",
          "space": "libs",
          "path": "packages/ui",
          "state": "deselected",
          "previousVersion": "1.0.0",
          "nextVersion": "1.1.0",
          "tag": "ui@1.1.0",
          "bump": "minor",
          "previousChannel": "stable",
          "channel": "stable",
          "reason": "direct",
          "ownCommits": 1,
          "dependsOn": [],
          "dueToProviders": [],
          "waitingFor": []
        },
        {
          "name": "app",
          "space": "libs",
          "path": "packages/app",
          "state": "withheld",
          "previousVersion": "2.0.0",
          "nextVersion": "2.0.1",
          "tag": "app@2.0.1",
          "bump": "patch",
          "previousChannel": "stable",
          "channel": "stable",
          "reason": "propagated from ui",
          "ownCommits": 0,
          "dependsOn": [
            "ui"
          ],
          "dueToProviders": [
            "ui"
          ],
          "waitingFor": [
            "ui"
          ]
        }
      ],
      "splitGroups": [],
      "diagnostics": [
        {
          "code": "E130",
          "message": "the scope names `dosc`, which is not a package; did you mean `docs`?",
          "package": null,
          "commit": "[HASH]"
        }
      ]
    }
    --- stderr
    error[E130]: the scope names `dosc`, which is not a package; did you mean `docs`? (commit: [HASH])
    app  warning[W230]: selected package cannot be released before its providers, leaving it for the next run (waiting for: ui)
    --- exit status: 0
    "#);
    let traced = repo.dispat(["status", "--json", "--log-level", "trace"]);
    assert_eq!(document(&traced)["format"], 1);
}

#[test]
fn the_document_is_printed_for_a_refused_plan_and_not_without_a_plan() {
    let repo = pending().build();
    let refused = repo.dispat(["status", "--json", "-p", "docs", "--require-release"]);
    assert_eq!(
        document(refused.exits(3))["refusal"],
        "--require-release: no package would be released"
    );
    assert_eq!(repo.dispat(["status", "--json", "-p", "nope"]).exits(1).stdout, "");
}

#[test]
fn the_manual_names_every_key_of_the_document() {
    let document = document(&pending().build().dispat(["status", "--json"]));
    let manual = include_str!("../docs/reference/commands.md");
    for key in
        [&document, &document["packages"][0]].iter().flat_map(|o| o.as_object().unwrap().keys())
    {
        assert!(manual.contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn a_folder_that_is_no_repository_is_named() {
    let repo = pending().build();
    std::fs::remove_dir_all(repo.path(".git")).unwrap();
    assert_snapshot!(repo.dispat(["status"]), @r"
    --- stdout
    error: planning failed: [ROOT] is not in a git repository; run dispat in a clone, or start one with `git init`
    --- exit status: 1
    ");
    assert_snapshot!(Sandbox::new().dispat(["status", "--root", "nowhere"]).run(), @r"
    --- stderr
    error: config file not found: cannot read [ROOT]/nowhere: No such file or directory (os error 2)
    --- exit status: 1
    ");
}
