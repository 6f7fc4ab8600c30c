//! The command line: the version, mistakes, and words that are not commands.

pub(crate) mod help;

use insta::assert_snapshot;

use crate::support::{Monorepo, Sandbox};

#[test]
fn the_version_names_the_platform_and_needs_no_configuration() {
    let outcome = Sandbox::new().dispat(["status", "--no-such-flag", "--version"]).run();
    let (version, target) = (env!("CARGO_PKG_VERSION"), dispat_adapters::platform::target_name());
    assert_eq!(outcome.succeeds().stdout, format!("dispat {version} ({target})\n"));
}

#[test]
fn a_mistake_is_found_before_the_configuration_is_looked_for() {
    assert_snapshot!(Sandbox::new().dispat(["status", "--pakage", "ui"]).run(), @r"
    --- stderr
    error: invalid usage: unknown flag --pakage; did you mean --package?
      hint: see `dispat status --help`
    --- exit status: 2
    ");
}

#[test]
fn a_mistake_is_reported_in_the_format_that_was_asked_for() {
    assert_snapshot!(Sandbox::new().dispat(["--concurrency", "many"]).json().run(), @r#"
    --- stderr
    {"level":"error","time":"[TIME]","message":"invalid usage","error":"invalid value 'many' for '--concurrency <n[,n]>': invalid digit found in string","remedy":"see `dispat release --help`"}
    --- exit status: 2
    "#);
}

#[test]
fn a_flag_that_release_does_not_read_publishes_nothing() {
    let repo = Monorepo::new().package("ui").commit("feat(ui): tabs").build();
    for flag in ["--json", "--check", "--id=7"] {
        repo.dispat([flag]).exits(2);
    }
    assert!(repo.tags().is_empty());
}

#[test]
fn dispat_downloads_no_programs() {
    let repo = Monorepo::new().package("ui").build();
    for line in [&["self-update"][..], &["install"], &["install", "tool", "--force"]] {
        repo.dispat(line).exits(1).says("dispat never downloads or installs programs");
    }
}

#[test]
fn a_command_hides_the_script_of_its_name() {
    let repo = Monorepo::new().package("ui").script("commit", "echo hidden").build();
    repo.dispat(["commit", "--since=all"]).succeeds().says("commit finished").never_says("hidden");
    repo.dispat(["run", "commit", "--since=all"]).succeeds().says("hidden");
}

#[test]
fn bare_lock_without_a_script_of_that_name_is_a_mistake() {
    let repo = Monorepo::new().package("ui").build();
    assert_snapshot!(repo.dispat(["lock"]), @r"
    --- stderr
    error: invalid usage: dispat lock needs a command: run, list, status, break, serve
      hint: see `dispat lock --help`
    --- exit status: 2
    ");
    Sandbox::new().dispat(["lock"]).run().exits(2);
}

#[test]
fn arguments_that_are_not_text_are_a_mistake() {
    use std::os::unix::ffi::OsStrExt;

    for bytes in [&b"caf\xe9"[..], b"--package=\xe9", b"-\xe9"] {
        Sandbox::new().dispat([std::ffi::OsStr::from_bytes(bytes)]).run().exits(2);
    }
}
