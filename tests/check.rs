//! `dispat check` on ranges and titles. The rules for one message are tested in the core.

mod hook;

use std::fs::File;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Checkout, Monorepo, Outcome};

/// `ui` depends on `core`, and all three packages are released.
fn shop() -> Monorepo {
    let repo = Monorepo::new().packages(["core", "ui", "web"]).depends("ui", &["core"]);
    repo.tag("core@1.0.0").tag("ui@1.0.0").tag("web@1.0.0")
}

/// For each message, its packages with their bumps, or the reason why it has none.
#[track_caller]
fn effects(repo: &Checkout, args: &[&str]) -> Vec<String> {
    let effect = |message: &Value| {
        let releases = message["releases"].as_array().unwrap().iter();
        let releases = releases.map(|it| format!("{}:{}", it["package"], it["bump"]));
        let reason = message["nothing"]["reason"].as_str().map(String::from);
        releases.chain(reason).collect::<Vec<_>>().join(" ").replace('"', "")
    };
    let outcome = repo.dispat([&["check", "--json"], args].concat());
    document(outcome.succeeds())["messages"].as_array().unwrap().iter().map(effect).collect()
}

fn document(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn a_range_says_what_each_commit_releases_and_what_is_to_be_fixed() {
    let repo = shop().build();
    repo.change("core", "feat^: stream large replies");
    repo.change("web", "docs: explain the tabs");
    repo.change("ui", "fix(ui)%beta: keep the focus");
    assert_snapshot!(repo.dispat(["check", "origin/main..HEAD"]), @r"
    --- stdout
    [HASH] feat^: stream large replies
      releases core (minor)
      releases ui (patch, on beta), which depends on core

    [HASH] docs: explain the tabs
      releases nothing: the type `docs` raises no version

    [HASH] fix(ui)%beta: keep the focus
      releases ui (patch, on beta)

    3 messages checked, and none has an error.
    --- exit status: 0
    ");

    repo.change("ui", &format!("Update the tabs{}", ", and more tabs".repeat(9)));
    repo.change("ui", "feat(ui): use strings for ids\n\nBreaking change: ids are strings");
    repo.commit("fix(wbe): load faster");
    let faulty = repo.dispat(["check", "HEAD~3.."]);
    assert_eq!(faulty.stdout.lines().find(|line| line.chars().count() > 100), None);
    assert_snapshot!(faulty, @r"
    --- stdout
    [HASH] Update the tabs, and more tabs, and more tabs, and more tabs, and more tabs, and mor...
      error[E101]: the header
                   `Update the tabs, and more tabs, and more tabs, and more tabs, and more ...` does not
                   start with a type; write `type(scope): description`
      releases nothing: the message does not count as it is

    [HASH] feat(ui): use strings for ids
      warning[W155]: `Breaking change` does not mark a breaking change; start the line with
                     `BREAKING CHANGE:` in capitals
      error[E201]: ui: `Breaking change: ids are strings` asks for the bump of a breaking change, but
                   does not count as it is written, so dispat would refuse to release ui; correct the
                   line, or take it out
      releases ui (minor, on beta), but not while its error stands

    [HASH] fix(wbe): load faster
      warning[W131]: `wbe` is not a package and the commit changes no package's files, so it releases
                     nothing; did you mean `web`?
      releases nothing: neither the scope nor the changed files select a package

    2 of 3 messages have to be fixed.
    A good first line is `fix(ui): keep the focus`, or `feat!: drop Node 18` for a breaking change.
    Reword a commit with `git commit --amend`, or with `git rebase --interactive --autosquash`.
    --- exit status: 1
    ");
}

#[test]
fn the_json_has_every_key() {
    let repo = shop().change("core", "feat^: stream").commit("oh no").build();
    let outcome = repo.dispat(["check", "HEAD~2..HEAD", "--json"]);
    let release = |package, bump, reason, providers: &[&str]| {
        json!({
            "package": package, "bump": bump, "reason": reason, "dueToProviders": providers,
            "channel": "stable", "pinned": null, "held": false,
        })
    };
    let valid = json!({
        "commit": repo.commit_of("HEAD^"), "subject": "feat^: stream", "valid": true,
        "releases": [release("core", "minor", "direct", &[]), release("ui", "patch", "propagated", &["core"])],
        "nothing": null, "diagnostics": [],
    });
    let cause = "the header `oh no` does not start with a type; write `type(scope): description`";
    let faulty = json!({
        "commit": repo.commit_of("HEAD"), "subject": "oh no", "valid": false, "releases": [],
        "nothing": { "reason": "invalid", "message": "the message does not count as it is" },
        "diagnostics": [{ "code": "E101", "message": cause, "package": null }],
    });
    assert_eq!(
        document(outcome.exits(1)),
        json!({ "format": 1, "valid": false, "shallow": false, "messages": [valid, faulty] })
    );
}

#[test]
fn a_released_commit_is_checked_as_it_was_before_and_needs_no_remote() {
    let repo = shop().change("ui", "feat: tabs").tag("ui@1.1.0").change("web", "fix: x").build();
    repo.git(["remote", "set-url", "origin", "/nowhere"]);
    assert_eq!(effects(&repo, &["HEAD~2..HEAD"]), ["ui:minor", "web:patch"]);
    assert_eq!(effects(&repo, &["ui@1.1.0"]), ["ui:minor"]);
    repo.dispat(["check", "HEAD..HEAD"]).succeeds().says("The range has no commits.");
}

#[test]
fn the_parser_settings_of_the_repository_apply() {
    let parser = json!({ "types": { "tweak": "patch" }, "strictTypes": true, "scopes": "topics" });
    let repo = shop().config(json!({ "parser": parser })).change("web", "tweak(ui): x").build();
    assert_eq!(effects(&repo, &["HEAD"]), ["web:patch"]);
    repo.dispat(["check", "-m", "feat: x"]).exits(1).says("error[E140]");
}

/// A branch that has changed `core` and has taken back a change of `ui`, while `main` changed `web`.
fn with_branch() -> Checkout {
    let repo = shop().build();
    repo.git(["switch", "--create", "topic"]);
    repo.change("ui", "try something");
    repo.git(["revert", "--no-edit", "HEAD"]);
    repo.change("core", "wip");
    repo.push();
    repo.git(["switch", "main"]);
    repo.change("web", "fix: meanwhile");
    repo.push();
    repo
}

#[test]
fn a_title_takes_the_files_that_a_squash_would_have() {
    let (repo, title) = (with_branch(), "feat^minor: $(touch ran) `x`");
    assert_eq!(effects(&repo, &["-m", title, "main..topic"]), ["core:minor ui:minor"]);
    assert_eq!(effects(&repo, &["-m", "feat: x", "main..topic"]), ["core:minor"]);
    repo.dispat(["check", "-m", "fixup! feat: x", "main..topic"]).exits(1);
    assert_snapshot!(repo.dispat(["check", "-m", "Add streaming", "main..topic"]), @r"
    --- stdout
    Add streaming
      error[E101]: the header `Add streaming` does not start with a type; write
                   `type(scope): description`
      releases nothing: the message does not count as it is

    The message has to be fixed.
    A good first line is `fix(ui): keep the focus`, or `feat!: drop Node 18` for a breaking change.
    --- exit status: 1
    ");

    repo.git(["merge", "--squash", "topic"]);
    repo.commit(title);
    let plan = document(&repo.dispat(["status", "--json"]));
    let bumps: Vec<_> = plan["packages"].as_array().unwrap().iter().map(|it| &it["bump"]).collect();
    assert_eq!(bumps, ["minor", "minor", "patch"]);
}

#[test]
fn a_shallow_clone_is_checked_as_far_as_it_has_the_commits() {
    let repo = with_branch();
    repo.git(["merge", "--no-edit", "topic"]);
    repo.change("ui", "feat: tabs");
    repo.push();
    let clone = repo.clone_with("shallow", &["--no-local", "--depth=3"]);
    assert_eq!(effects(&clone, &["HEAD~1..HEAD"]), ["ui:minor"]);
    // This is the merge that a forge checks out for a pull request.
    assert_eq!(effects(&clone, &["-m", "fix: x", "HEAD~2..HEAD~1"]), ["core:patch"]);
    clone.dispat(["check", "-m", "fix(ui): x"]).succeeds().says("The clone is shallow");
    for beyond in ["HEAD~2", "HEAD~2..HEAD"] {
        clone.dispat(["check", beyond]).exits(1).says("git fetch --unshallow");
    }
}

#[test]
fn a_message_comes_from_stdin_too() {
    let repo = shop().build();
    repo.write("message", "\u{feff}# a comment\r\nfeat(ui): tabs\r\n\r\nRelease-As: 2.0.0\r\n");
    let mut command = repo.command(["check", "--message-file", "-"]).into_command();
    let output = command.stdin(File::open(repo.path("message")).unwrap()).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        (&*said, output.status.code()),
        ("feat(ui): tabs\n  releases ui (as 2.0.0)\n", Some(0))
    );
}

#[test]
fn bad_input_gets_an_error_that_says_what_to_do() {
    let repo = shop().build();
    repo.dispat(["check"]).exits(2).says("needs a range");
    repo.dispat(["check", "mian..HEAD"]).exits(1).says("`mian` names no commit");
    repo.dispat(["check", "feat: tabs"]).exits(1).says("use --message");
    repo.dispat(["check", "-F", "absent"]).exits(1).says("cannot read the message");
    repo.dispat(["check", "-m", ""]).exits(1).says("error[E002]");
    repo.write("huge", format!("feat(ui): x\n\n{}", "y".repeat(2 << 20)));
    repo.dispat(["check", "-F", "huge"]).exits(1).says("error[E158]");
    repo.git(["switch", "--orphan", "other"]);
    repo.commit("chore: start again");
    repo.git(["switch", "main"]);
    repo.dispat(["check", "-m", "fix: x", "main..other"]).exits(1).says("no commit in common");
}

#[test]
fn a_message_can_neither_move_the_cursor_nor_show_a_secret() {
    let (repo, secret) = (shop().build(), "s3cr3t-0123456789abcdefghij");
    let title = format!("fix(ui): \u{1b}[2J{}{secret}", "x".repeat(70));
    let outcome = repo.command(["check", "-m", &title]).env("NPM_TOKEN", secret).run();
    outcome.succeeds().never_says("\u{1b}").never_says("s3cr3t");
}

#[test]
fn in_a_fleet_the_folder_chooses_the_repository() {
    let control = Checkout::empty();
    let libs = control.sibling("libs");
    libs.write("packages/ui/source.txt", "");
    libs.commit("feat: start");
    libs.push();
    control.add_submodule("libs", "libs", &libs);
    let config = json!({ "polyrepo": true, "spaces": { "libs": { "path": "libs/packages" } } });
    control.write("dispat.json", config.to_string());
    control.commit("chore: add libs");
    control.submodule("libs", &libs).change("ui", "fix: focus");
    let check = |folder| control.command(["check", "HEAD"]).in_dir(folder).run();
    check("libs").succeeds().says("fix: focus\n  releases ui (patch)");
    check(".").succeeds().says("chore: add libs\n  releases nothing");
}
