//! `dispat preview`.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::Monorepo;

fn pending() -> Monorepo {
    Monorepo::new()
        .packages(["app", "docs", "ui"])
        .depends("app", &["ui"])
        .tag("app@2.0.0")
        .tag("ui@1.0.0")
        .commit("feat(ui)^: tabs")
}

#[test]
fn it_prints_the_notes_as_text_in_any_log_format_and_writes_nothing() {
    let repo = pending().build();
    let preview = repo.dispat(["preview"]);
    assert_snapshot!(preview, @r"
    --- stdout
    ## ui@1.1.0 (stable)

    ### Features

    - tabs

    ## app@2.0.1 (stable)

    ### Dependencies

    - ui: 1.0.0 -> 1.1.0
    --- exit status: 0
    ");
    assert_eq!(repo.command(["preview"]).json().run().stdout, preview.stdout);
    assert_eq!(repo.git(["status", "--short"]), "");
}

#[test]
fn a_record_that_is_asked_for_says_why_it_would_not_be_written() {
    let repo = pending().config(json!({ "github": { "enabled": false } })).build();
    assert_snapshot!(repo.dispat(["preview", "-p", "ui", "--changelog", "--github"]), @r"
    --- stdout
    ## ui@1.1.0 (stable)

    --- changelog ---

    ### Features

    - tabs

    --- github release ---

    github release withheld: disabled by config
    --- exit status: 0
    ");
}

#[test]
fn nothing_pending_is_a_success_that_names_the_selection() {
    let preview = pending().build().command(["preview"]).in_dir("packages/docs").run();
    assert_eq!(preview.succeeds().stdout, "no pending changes for docs\n");
}

#[test]
fn an_error_in_a_commit_does_not_stop_it_but_one_in_the_repository_does() {
    let strict = || pending().config(json!({ "commitErrors": "error" })).commit("cancel(ux): typo");
    strict().build().dispat(["preview"]).succeeds().says("error[E130]").says("- tabs");
    assert_snapshot!(strict().depends("ui", &["app"]).build().dispat(["preview"]), @r"
    --- stdout
    error[E200]: the dependencies form a cycle: app -> ui -> app; remove one of these edges from the configuration
    error[E200]: planning failed: the dependencies form a cycle: app -> ui -> app; remove one of these edges from the configuration
    --- exit status: 1
    ");
}

#[test]
fn notes_hold_neither_secrets_nor_escape_codes() {
    let repo = pending()
        .config(json!({ "changelog": { "footer": "by $CI_TOKEN" } }))
        .commit("fix(ui): keep $(id) and ${CI_TOKEN}\n\nThen \x1b[2J clear.")
        .build();
    let preview = repo.command(["preview"]).env("CI_TOKEN", "t0ken-value").run();
    preview.succeeds().says("keep $(id) and ${CI_TOKEN}").says("by ***");
    preview.never_says("\x1b").never_says("t0ken-value");
}
