//! `exec`, `if` and `for`.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Checkout, GATE, Monorepo, Sandbox, is_alive};

/// `app` uses `ui`, which has changed. `docs` stands apart, in the group `kit`.
fn shop() -> Checkout {
    let released = Monorepo::new().packages(["app", "docs", "ui"]).depends("app", &["ui"]);
    (released.tag("app@1.0.0").tag("docs@1.0.0").tag("ui@1.0.0").commit("fix(ui): tabs"))
        .script("Who", "echo root $WHO $DISPAT_STAGE $DISPAT_NEW_VERSION ${PWD##*/}")
        .script("hang", GATE)
        .config(json!({
            "env": { "WHO": "all" },
            "scripts": { "steps": ["printf 'a\\n\\n' >&2", "exit $CODE", "printf '[%s]'"] },
            "versionGroups": { "kit": { "versioning": "fixed" } },
            "spaces": { "libs": { "scripts": { "who": "echo space $WHO" } } },
            "packages": { "ui": { "env": { "WHO": "ui$DISPAT_MAJOR" } }, "docs": { "versionGroup": "kit" } },
        }))
        .build()
}

/// What a command prints, whose words are split at spaces, and then has `rest`.
#[track_caller]
fn printed(repo: &Checkout, line: &str, rest: &[&str]) -> String {
    let run = repo.command(line.split(' ')).args(rest).env("DISPAT_GROUP", "outer").run();
    run.succeeds().stdout.trim_end().replace(repo.root().to_str().unwrap(), "")
}

#[test]
fn exec_passes_on_the_streams_the_arguments_and_the_status() {
    let repo = shop();
    let exec =
        |code, rest: &[&str]| repo.command(["exec", "steps"]).args(rest).env("CODE", code).run();
    let run = exec("0", &["--on-failure", "echo no", "--", "a b", "$(id)"]);
    assert_eq!([&run.succeeds().stdout, &run.stderr], ["[a b][$(id)]", "a\n\n"]);
    assert_eq!(exec("42", &[]).exits(42).stdout, "");
    assert_eq!(exec("42", &["--on-failure", "echo $WHO", "--", "x"]).succeeds().stdout, "all\n");
}

#[test]
fn exec_takes_the_script_and_the_variables_of_the_levels_that_it_is_given() {
    let repo = shop();
    let who = |flags: &str| printed(&repo, &format!("exec WHO {flags}"), &[]);
    assert_eq!(who("--in pkg:UI"), "root all ui");
    assert_eq!(who("--for pkg:ui --fallback"), "space ui");
    assert_eq!(who("--for cwd --root packages"), "space all");
    let of_ui = "--for pkg:ui --script-from root --in packages";
    assert_eq!(who(&format!("{of_ui} --env both")), "root ui1 exec 1.0.1 packages");
    assert_eq!(who(&format!("{of_ui} --env dispat")), "root exec 1.0.1 packages");
    for (line, error) in [
        ("who --for pkg:ui", r#"no script "who" in package "ui""#),
        (
            "x --for pkg:ui --fallback",
            r#"no script "x" in package "ui", nor in space "libs", nor in the top level"#,
        ),
        ("who --for space:lib", r#"no space is called "lib"; did you mean "libs"?"#),
    ] {
        let run = repo.command(["exec"]).args(line.split(' ')).json().run();
        assert_eq!(run.exits(1).events()[0]["error"], error);
    }
    repo.dispat(["exec", "who", "--in", "gone"]).exits(1).says("gone is not a folder");
    repo.dispat(["exec", "who", "--for", "cwd", "--env", "both"]).exits(1).says("needs a package");
}

#[test]
fn an_interrupt_stops_the_script_and_the_loop_and_then_cleans_up() {
    let repo = shop();
    for line in [&["exec", "hang"][..], &["for", "a", "b", "--keep-going", "--do", GATE]] {
        let mut running = repo.command(line).args(["--on-failure", "echo swept; exit 9"]).spawn();
        let script = repo.wait_at_gate();
        fs::remove_file(repo.shared("reached")).unwrap();
        running.signal(Signal::TERM);
        assert_eq!(running.wait().exits(9).stdout, "swept\n");
        assert!(!is_alive(script) && !repo.shared("reached").exists());
    }
}

#[test]
fn if_runs_the_first_branch_that_holds_and_needs_no_configuration() {
    let sandbox = Sandbox::new();
    let status = |line: &str| {
        let branches = ["--then", "exit 10", "--then", "exit 11"];
        sandbox.dispat(line.split(' ')).args(branches).env("A", "x").run().status.code().unwrap()
    };
    assert_eq!(status("if A~x* --elif A"), 10);
    assert_eq!(status("if -f home --elif A=x"), 11);
    assert_eq!(status("if -f .gitconfig --in home --elif A"), 10);
    assert_eq!(status("if -d home --elif A"), 10);
    assert_eq!(status("if !A --elif B"), 0);
    assert_eq!(status("if B --elif B --else false"), 1);
}

#[test]
fn if_changed_asks_whether_a_change_reaches_the_selection() {
    let repo = shop();
    let ask = |flags: &str| {
        repo.command(["if", "--changed", "--then", "exit 10"]).args(flags.split_whitespace()).run()
    };
    ask("").exits(10);
    ask("-p app").succeeds().says("outside the window");
    ask("-p app --consumers").exits(10);
    ask("--since HEAD").succeeds();
    ask("--consumers").exits(2);
    ask("--since nowhere").exits(1).says("cannot evaluate --changed");
}

#[test]
fn for_visits_words_until_one_fails() {
    let sandbox = Sandbox::new();
    let each = |flags: &[&str]| {
        let texts = ["--do", "echo $DISPAT_INDEX/$DISPAT_TOTAL", "--do", "exit $DISPAT_ITEM"];
        sandbox.dispat(["for"]).args(flags).args(texts).run()
    };
    assert_eq!(each(&["0", "5", "6"]).exits(5).stdout, "0/3\n1/3\n");
    assert_eq!(each(&["5", "6", "0", "--keep-going"]).exits(5).stdout, "0/3\n1/3\n2/3\n");
    assert_eq!(each(&[]).succeeds().stdout, "");
    each(&["--require-items"]).exits(1);
}

#[test]
fn for_visits_packages_spaces_groups_and_windows() {
    let repo = shop();
    let all = ["--do", "echo $DISPAT_ITEM $DISPAT_PACKAGE $DISPAT_SPACE $DISPAT_DIR $DISPAT_GROUP"];
    let packages = "docs docs libs /packages/docs kit\nui ui libs /packages/ui";
    assert_eq!(printed(&repo, "for -p UI,d*", &all), packages);
    assert_eq!(printed(&repo, "for -s *", &all), "libs libs /packages");
    assert_eq!(printed(&repo, "for -g kit", &all), "kit kit");
    let names = |flags| printed(&repo, flags, &["--do", "printf '%s ' $DISPAT_ITEM"]);
    assert_eq!(names("for --changed --consumers"), "ui app");
    assert_eq!(names("for --unchanged --consumers"), "docs");
    assert_eq!(names("for --since all -g kit"), "docs");
    repo.dispat(["for", "-s", "ui", "--do", "true"]).exits(1).says("ui is a package");
}
