//! The log: its streams, levels and formats, and what it must never hold.

use std::fs::File;
use std::io;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Monorepo, Sandbox};

fn pending() -> Monorepo {
    Monorepo::new().package("ui").commit("feat(ui): tabs")
}

#[test]
fn the_file_sets_format_and_level_and_the_flags_override_it() {
    let repo =
        pending().config(json!({ "logFormat": "json", "logLevel": "warn" })).commit("wip").build();
    let levels = |args: &[&str]| {
        let events = repo.dispat(args).events();
        let mut levels: Vec<_> = events.iter().map(|event| event["level"].to_string()).collect();
        levels.sort();
        levels.dedup();
        levels.join(" ").replace('"', "")
    };
    assert_eq!(levels(&["status"]), "error");
    assert_eq!(levels(&["status", "--log-level", "debug"]), "debug error info");
    repo.dispat(["status", "--log-format", "pretty"]).says("error[E");
}

#[test]
fn an_unknown_level_or_format_is_an_error_of_the_configuration() {
    let repo = pending().build();
    repo.dispat(["status", "--log-level", "loud"]).exits(1).says("unknown logLevel");
    repo.dispat(["status", "--log-format", "xml"]).exits(1).says("unknown logFormat");
}

#[test]
fn failures_before_the_configuration_is_loaded_go_to_stderr_as_the_flags_say() {
    assert_snapshot!(Sandbox::new().dispat(["status"]).json().run(), @r#"
    --- stderr
    {"level":"error","time":"[TIME]","message":"config file not found","error":"config: no dispat config file found in [ROOT] or above it (looked for dispat.json, dispat.yaml, dispat.yml, dispat.toml); run `dispat init --detect` to create one"}
    --- exit status: 1
    "#);
    let repo = pending().config(json!({ "logFormat": "json", "tagFromat": "v{version}" })).build();
    assert_snapshot!(repo.dispat(["status"]), @r#"
    --- stderr
    error: invalid configuration: invalid format in [ROOT]/dispat.json: the top level has invalid keys: tagFromat (line 8); did you mean "tagFormat"?
    --- exit status: 1
    "#);
    assert_snapshot!(repo.dispat(["status", "--env-file", "missing.env"]), @r"
    --- stderr
    error: cannot read an environment file: cannot read the environment file missing.env: No such file or directory (os error 2)
    --- exit status: 1
    ");
}

#[test]
fn a_failed_discovery_goes_to_stdout_as_the_file_says() {
    let repo = pending().config(json!({ "logFormat": "json" })).depends("ui", &["core"]).build();
    assert_snapshot!(repo.dispat(["status"]), @r#"
    --- stdout
    {"level":"error","time":"[TIME]","message":"package discovery failed","error":"config: dependencies[\"ui\"][0]: unknown provider package \"core\" ([ROOT]/dispat.json:10)"}
    --- exit status: 1
    "#);
}

#[test]
fn start_up_is_narrated_in_the_format_of_the_file_and_without_values() {
    let repo = pending()
        .config(json!({ "logFormat": "json", "logLevel": "trace" }))
        .file(".env", "REGION=north-pole\nHOME=/elsewhere\n")
        .build();
    let status = repo.dispat(["status"]);
    status.succeeds().never_says("north-pole").never_says("/elsewhere");
    assert_eq!(status.event("variable added from an environment file")["key"], "REGION");
    assert_eq!(status.event("the environment already sets this variable")["key"], "HOME");
    assert_eq!(status.event("configuration loaded")["root"], repo.root().to_str().unwrap());
    assert_eq!(status.event("package resolved")["package"], "ui");
}

#[test]
fn secrets_are_masked_wherever_dispat_learns_of_them() {
    let repo = pending()
        .config(json!({ "github": { "tokenEnv": "FORGE_KEY" } }))
        .file(".env", "DB_PASSWORD=from-the-file\n")
        .build();
    let terms = ["from-the-process", "from-the-file", "from-token-env", "https://me:pw@host/a"];
    for format in ["pretty", "json"] {
        let status = repo
            .command(["status", "--log-format", format, "-p", &terms.join(" ")])
            .env("NPM_TOKEN", "from-the-process")
            .env("FORGE_KEY", "from-token-env")
            .run();
        status.exits(1).says("*** *** *** https://host/a");
    }
}

#[test]
fn a_piped_log_holds_no_escape_code_whatever_the_repository_does() {
    let repo = pending().package("a\x1b[2Jb").commit("fix(\x1b]0;owned\x07): x").build();
    for format in ["pretty", "json"] {
        let status = repo.dispat(["status", "--log-format", format]);
        status.says("[2Jb").never_says("\x1b").never_says("\x07");
    }
}

#[test]
fn a_closed_pipe_changes_neither_the_work_nor_its_status() {
    let repo = pending().build();
    for args in [&["status"][..], &["status", "--json"], &["preview"], &["--version"]] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = repo.command(args).into_command().stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_that_cannot_be_written_is_a_failure() {
    let (repo, full_disk) = (pending().build(), File::create("/dev/full").unwrap());
    let output =
        repo.command(["status", "--json"]).into_command().stdout(full_disk).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
}
