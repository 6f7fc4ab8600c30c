//! The workflow commands of GitHub Actions: those of scripts work, and commits can form none.

use serde_json::json;

use crate::support::{Monorepo, Outcome};

const TOKEN: &str = "short_lived_42";

/// Names a secret, and then prints it on both streams, behind more output than is read at once.
const LEAK: &str = r#"t=short_lived_$((6*7)); seq 5000; set -x; echo "::add-mask::$t"; set +x
echo "err $t" >&2; echo "out $t""#;

fn single() -> Monorepo {
    Monorepo::new().package("ui").commit("feat(ui): tabs")
}

/// The lines that the runner would try to obey.
fn commands(run: &Outcome) -> Vec<&str> {
    let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    run.stdout
        .split(['\n', '\r'])
        .chain(run.stderr.split(['\n', '\r']))
        .filter(is_command)
        .collect()
}

#[test]
fn a_scripts_secret_reaches_the_runner_and_no_other_line() {
    let build = LEAK.replace("; set +x", "; { set +x; } 2>/dev/null");
    for format in ["pretty", "json"] {
        let repo = single().script("leak", &build).build();
        let dispat = || repo.command(["run", "leak", "--log-format", format]);
        let run = dispat().env("GITHUB_ACTIONS", "true").run();
        run.succeeds().says("err ***").says("out ***").says("+ echo ::add-mask::***");
        assert_eq!(run.stderr, format!("::add-mask::{TOKEN}\n"));
        assert!(!run.stdout.contains(TOKEN));
        dispat().run().succeeds().says("out ***").never_says(TOKEN);
    }
}

#[test]
fn groups_and_annotations_work_and_are_masked() {
    let script = "echo ::group::Lint; echo \"::error file=a.js,line=1::bad $NPM_TOKEN\" >&1
        echo ::warning::50%25-4f9a; echo '##[endgroup]'; echo '::set-output name=a::b'";
    let repo = single().script("lint", script).build();
    let dispat = || {
        let command = repo.command(["run", "lint"]).env("GITHUB_ACTIONS", "true");
        command.env("NPM_TOKEN", "npm_4f9a1c77").env("OTHER_TOKEN", "50%-4f9a")
    };
    let passed =
        ["::group::Lint", "::error file=a.js,line=1::bad ***", "::warning::***", "::endgroup::"];
    let (grouped, rest) = (dispat().run(), ["::group::ui run:lint", "::endgroup::"]);
    assert_eq!(commands(grouped.succeeds()), [&passed[..], &rest].concat());
    let json = dispat().json().run();
    assert_eq!(commands(&json), passed);
    assert_eq!(json.event("##[endgroup]")["package"], "ui");
    assert_eq!(commands(repo.dispat(["run", "lint"]).says("ui  | ::group::Lint")), [""; 0]);
}

#[test]
fn text_from_a_commit_forms_no_command() {
    let repo = single()
        .commit("fix(ui): ::error::subject")
        .commit("fix(ui): ::add-mask::tabs")
        .commit("fix(ui): a ##[error]b\n\n::warning::body\n\n  ::notice::x\r::notice::y")
        .commit("fix(##[error]scope): a")
        .commit("feat(ui)!: c\n\nBREAKING CHANGE: ::error::d\n::stop-commands::e")
        .stage("build", r#"echo "$DISPAT_FIXES"; echo "$DISPAT_BREAKING_CHANGES"; echo tabs stay"#)
        .config(json!({ "logLevel": "trace" }))
        .build();
    for args in [&["status"][..], &["status", "--json"], &["preview"], &["run", "build"]] {
        for format in ["pretty", "json"] {
            let command = repo.command(args).args(["--log-format", format]);
            let run = command.env("GITHUB_ACTIONS", "true").run();
            let is_grouped = args[0] == "run" && format == "pretty";
            let own: &[&str] =
                if is_grouped { &["::group::ui run:build", "::endgroup::"] } else { &[] };
            assert_eq!(commands(run.succeeds().says("[error]")), own, "{args:?} {format}");
        }
    }
    let run = repo.command(["release"]).env("GITHUB_ACTIONS", "true").json().run();
    assert_eq!(commands(run.succeeds().says("tabs stay")), [""; 0]);
    assert_eq!(run.event("a ##[error]b")["stage"], "build");
}

#[test]
fn each_task_is_one_group_however_the_tasks_overlap() {
    // Neither prints its second line before the other has printed its first.
    let script = r#"echo "$DISPAT_PACKAGE starts"; touch "$SANDBOX/began-$DISPAT_PACKAGE"
        until [ -e "$SANDBOX/began-api" ] && [ -e "$SANDBOX/began-ui" ]; do sleep 0.01; done
        echo "$DISPAT_PACKAGE ends"; [ $DISPAT_PACKAGE = api ]"#;
    let repo = single().package("api").commit("feat(api): orders").stage("build", script);
    let repo = repo.config(json!({ "concurrency": 2 })).build();
    let run = repo.command(["release"]).env("GITHUB_ACTIONS", "true").run();
    run.exits(1).says("::group::ui build\nui   | ui starts\nui   | ui ends\n::endgroup::\n");
    run.says("::group::api build\napi  | api starts\napi  | api ends\n::endgroup::\n");
    assert_eq!(commands(&run).len(), 4, "{run}");
}
