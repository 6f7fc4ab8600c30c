//! `dispat init`.

pub(crate) mod detect;
mod tags;
mod takeover;

use insta::assert_snapshot;

use crate::support::{Checkout, Sandbox};

#[test]
fn each_format_gives_a_configuration_that_plans() {
    for format in ["json", "yaml", "toml"] {
        let repo = Checkout::empty();
        let created = repo.dispat(["init", "--format", format]);
        assert_eq!(created.succeeds().stdout, format!("created dispat.{format}\n"));
        repo.write("packages/ui/index.js", "");
        repo.commit("feat(ui): tabs");
        let status = repo.command(["status"]).json().run();
        assert_eq!(status.succeeds().event("● changed")["version"], "0.0.0 -> 0.1.0");
    }
}

#[test]
fn it_writes_one_json_file_in_the_root_it_is_given() {
    let repo = Checkout::empty();
    repo.sandbox().dispat(["init", "--root", "repo"]).run().succeeds();
    assert_eq!(repo.git(["status", "--short"]), "?? dispat.json");
}

#[test]
fn it_overwrites_nothing() {
    let repo = Checkout::empty();
    repo.write("dispat.json", "mine");
    assert_snapshot!(repo.dispat(["init"]), @r"
    --- stderr
    error: init failed: dispat.json already exists, not overwriting
    --- exit status: 1
    ");
    assert_eq!(repo.read("dispat.json"), "mine");
}

#[test]
fn it_warns_when_a_file_in_another_format_is_there() {
    let repo = Checkout::empty();
    repo.write("dispat.yaml", "mine");
    assert_snapshot!(repo.dispat(["init"]), @r"
    --- stdout
    created dispat.json
    --- stderr
    warning: the folder has several configuration files; keep one (read: dispat.json; ignored: dispat.yaml)
    --- exit status: 0
    ");
}

#[test]
fn it_needs_the_root_of_a_repository_and_a_known_format() {
    assert_snapshot!(Sandbox::new().dispat(["init"]).run(), @r"
    --- stderr
    error: init failed: [ROOT] is not a git repository root (no .git)
      hint: run it at the top of a clone, or run `git init` first
    --- exit status: 1
    ");
    assert_snapshot!(Checkout::empty().dispat(["init", "--format", "ini"]), @r#"
    --- stderr
    error: init failed: unknown config format "ini"
      hint: choose json, yaml or toml
    --- exit status: 1
    "#);
}
