//! Configurations on a real disk, as `dispat` finds, reads and refuses them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Checkout, Monorepo, Outcome, Sandbox};

fn repo() -> Checkout {
    Monorepo::new()
        .packages(["core", "ui"])
        .depends("ui", &["core"])
        .commit("feat(core)^: tabs")
        .build()
}

/// Each package of the plan with its versions.
#[track_caller]
fn plan(status: &Outcome) -> Vec<String> {
    let lines = status.succeeds().events().into_iter().filter(|event| event["space"].is_string());
    lines.map(|line| format!("{} {}", line["package"], line["version"]).replace('"', "")).collect()
}

const PLAN: [&str; 2] = ["core 0.0.0 -> 0.1.0", "ui 0.0.0 -> 0.0.1"];

#[test]
fn a_file_saved_on_windows_gives_the_same_plan_in_every_format() {
    let repo = repo();
    let files = [
        (
            "dispat.json",
            "{\"$schema\": \"s\",\r\n\"spaces\": {\"libs\": {\"path\": \"packages\"}},\r\n\"dependencies\": {\"ui\": \"core\"}}",
        ),
        (
            "dispat.yaml",
            "spaces:\r\n  libs:\r\n    path: packages\r\ndependencies:\r\n  ui: core\r\n",
        ),
        ("dispat.toml", "spaces.libs.path = 'packages'\r\ndependencies.ui = 'core'\r\n"),
    ];
    for (name, text) in files {
        let utf16: Vec<_> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(repo.path(name), utf16).unwrap();
        assert_eq!(plan(&repo.command(["status"]).json().run()), PLAN, "{name}");
        fs::remove_file(repo.path(name)).unwrap();
    }
}

#[test]
fn an_absolute_config_outside_the_repository_leaves_the_root_where_it_is() {
    let repo = repo();
    let outside = Sandbox::new();
    let file = outside.path().join("réglages de la CI.json");
    fs::rename(repo.path("dispat.json"), &file).unwrap();
    assert_eq!(
        plan(&repo.command(["status", "--config", file.to_str().unwrap()]).json().run()),
        PLAN
    );
}

#[test]
fn the_root_is_found_through_a_link_to_a_space() {
    let repo = repo();
    repo.write("packages/dispat.yaml", "packages: {ui: {tagFormat: 'v{version}'}}");
    let outside = tempfile::tempdir().unwrap();
    let link = outside.path().join("link");
    symlink(repo.path("packages"), &link).unwrap();
    assert_eq!(
        plan(&repo.command(["status", "--root", link.to_str().unwrap()]).json().run()),
        PLAN
    );
}

#[test]
fn a_link_is_no_package_and_a_name_that_is_not_text_is_refused() {
    let repo = repo();
    symlink("core", repo.path("packages/alias")).unwrap();
    assert_eq!(plan(&repo.command(["status"]).json().run()), PLAN);
    fs::create_dir(repo.path("packages").join(OsStr::from_bytes(b"caf\xe9"))).unwrap();
    repo.dispat(["status"]).exits(1).says("is not UTF-8; rename it");
    repo.write("packages/.dispatexclude", "caf*");
    assert_eq!(plan(&repo.command(["status"]).json().run()), PLAN);
}

#[test]
fn the_repository_root_can_be_the_only_package() {
    let config = json!({"spaces": null, "packages": {"app": {"path": "."}}});
    let repo = Monorepo::new().config(config).tag("app@1.0.0").build();
    repo.write("main.rs", "");
    repo.commit("fix: start");
    assert_eq!(plan(&repo.command(["status"]).json().run()), ["app 1.0.0 -> 1.0.1"]);
}

#[test]
fn a_fault_in_the_root_file_goes_to_stderr_and_one_in_a_folder_to_the_log() {
    let repo = repo();
    repo.write("packages/ui/dispat.yaml", "\ndependencies: [Coer]");
    assert_snapshot!(repo.dispat(["status"]), @r#"
    --- stdout
    error: package discovery failed: [ROOT]/packages/ui/dispat.yaml: dependencies[0]: unknown provider package "Coer"; did you mean "core"? (line 2)
    --- exit status: 1
    "#);
    repo.write(
        "dispat.json",
        "{\n  \"logFormat\": \"json\",\n  \"Spcaes\": {\"libs\": {\"path\": \"packages\"}}\n}",
    );
    assert_snapshot!(repo.dispat(["status"]), @r#"
    --- stderr
    error: invalid configuration: invalid format in [ROOT]/dispat.json: the top level has invalid keys: Spcaes (line 3); did you mean "spaces"?
    --- exit status: 1
    "#);
}

#[test]
fn an_endless_file_is_refused() {
    repo()
        .dispat(["status", "--env-file", "/dev/zero"])
        .exits(1)
        .says("larger than the limit of 16 MiB");
}

#[test]
fn a_path_through_a_link_is_warned_about() {
    let repo = repo();
    symlink("packages", repo.path("linked")).unwrap();
    repo.write("other.yaml", "spaces: {libs: {path: linked}}");
    let status = repo.command(["status", "--config", "other.yaml"]).json().run();
    assert_eq!(
        status.exits(0).event("a setting is probably a mistake")["reason"],
        r#"path "linked" leads to "packages", so commits without a scope never count for it; name the real folder"#
    );
}

#[test]
fn a_misspelt_initial_or_command_gets_the_nearest_name() {
    let repo = repo();
    repo.write("other.yaml", "spaces: {libs: {path: packages}}\ninitials: {Coer: 1.0.0}");
    let run = repo.command(["stauts", "--config", "other.yaml"]).json().run();
    let warning = run.exits(1).event("initials entry matches no discovered package, ignoring");
    assert_eq!([&warning["package"], &warning["nearest"]], ["Coer", "core"]);
    repo.dispat(["stauts", "--config", "other.yaml"]).exits(1).says(r#"did you mean "status"?"#);
}
