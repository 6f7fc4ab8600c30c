//! What a run shows besides its log.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{GATE, Monorepo, on_terminal, only_in};

/// `app` uses `ui` and `icons`, which use `core`. All but `core` are due.
fn diamond() -> Monorepo {
    let repo =
        Monorepo::new().packages(["app", "core", "icons", "ui"]).depends("app", &["ui", "icons"]);
    repo.depends("ui", &["core"])
        .depends("icons", &["core"])
        .tag("core@1.0.0")
        .commit("feat(app,icons,ui): dark")
}

#[test]
fn a_terminal_shows_the_running_tasks_and_ends_with_a_table() {
    let repo = diamond().stage("build", &only_in("app", GATE)).build();
    let screen = on_terminal(repo.command(["release"]), "app build  here  1s    running", || {
        repo.open_gate()
    });
    assert!(screen.contains("app build  here  1s    running"), "{screen}");
    let table = screen.split_once("\nPACKAGE  VERSION  TIME   RESULT").unwrap().1;
    assert!(
        table.contains("\napp      0.1.0  ") && table.contains("released 3 packages"),
        "{screen}"
    );
}

#[test]
fn a_terminal_shows_the_wait_for_the_lock_and_a_pipeline_gets_no_live_view() {
    let repo = diamond().build();
    repo.origin().hold_lock("host ci-7");
    let unlock = || drop(repo.origin().git(["tag", "--delete", "dispat-release-lock"]));
    let cue = "waiting: the lock is held";
    assert!(
        on_terminal(repo.command(["release", "--wait=2m", "-p", "ui"]), cue, unlock).contains(cue)
    );
    let screen = on_terminal(repo.command(["release"]).env("CI", "true"), "", || {});
    assert!(screen.contains("published") && !screen.contains("TASK"));
}

#[test]
fn the_trace_has_every_task_and_no_two_overlap_on_a_thread() {
    let repo = diamond().stage("build", "true").config(json!({ "concurrency": 2 })).build();
    repo.dispat(["release", "--trace", "nowhere/trace.json"])
        .exits(1)
        .says("cannot write the trace");
    assert_eq!(repo.tags().len(), 1);
    repo.dispat(["release", "--trace", "../trace.json"]).succeeds();
    let trace: Value = serde_json::from_str(&repo.read("../trace.json")).unwrap();
    let tasks =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "task");
    let span = |task: &Value| {
        let [tid, start, length] = ["tid", "ts", "dur"].map(|key| task[key].as_u64().unwrap());
        (tid, start, start + length, task["name"].as_str().unwrap().to_owned())
    };
    let mut spans: Vec<_> = tasks.map(span).collect();
    spans.sort();
    assert_eq!(spans.len(), 7);
    assert!(
        spans.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].2 <= pair[1].1),
        "{spans:?}"
    );
    let find = |name: &str| spans.iter().find(|span| span.3 == name).unwrap();
    assert!(
        find("ui build").2 <= find("app build").1 && find("ui build").0 != find("icons build").0
    );
}

#[test]
fn github_actions_gets_a_summary_and_what_was_released() {
    let repo = diamond().stage("publish", &only_in("app", "exit 1")).build();
    let release = |args: &[&str]| {
        let files = [("GITHUB_OUTPUT", "outputs"), ("GITHUB_STEP_SUMMARY", "summary")];
        let command = repo.command(args).env("GITHUB_ACTIONS", "true");
        let _ =
            files.iter().fold(command, |it, (name, file)| it.env(name, repo.shared(file))).run();
        files.map(|(_, file)| fs::read_to_string(repo.shared(file)).unwrap())
    };
    let [_, summary] = release(&["release"]);
    assert!(
        summary.contains("| ui | 0.1.0 | published |") && summary.contains("| failed in publish |")
    );
    let [outputs, summary] = release(&["release", "-p", "ui", "--require-release"]);
    assert!(summary.contains("Nothing was released: --require-release"), "{summary}");
    assert_snapshot!(outputs, @r#"
    released=true
    packages=[{"name":"icons","version":"0.1.0","tag":"icons@0.1.0"},{"name":"ui","version":"0.1.0","tag":"ui@0.1.0"}]
    released=false
    packages=[]
    "#);
}

#[test]
fn the_plan_is_drawn_and_no_name_can_break_out_of_its_label() {
    let repo = Monorepo::new().packages(["a\"]b", "core", "idle"]).depends("a\"]b", &["core"]);
    let repo = repo.tag("core@1.0.0").change("a\"]b", "feat: odd").build();
    let draw = |language| repo.dispat(["status", "--graph", language]).succeeds().stdout.clone();
    assert_snapshot!(draw("mermaid"), @r#"
    flowchart LR
      classDef resting stroke-dasharray: 4 4
      p1["core<br>1.0.0"]:::resting
      p0["a#34;#93;b<br>0.0.0 -#62; 0.1.0"]
      p1 --> p0
    "#);
    assert_snapshot!(draw("dot"), @r#"
    digraph plan {
      rankdir=LR
      node [shape=box]
      p1 [label="core\n1.0.0" style=dashed]
      p0 [label="a\"]b\n0.0.0 -> 0.1.0"]
      p1 -> p0
    }
    "#);
}

#[test]
fn status_with_workers_tells_how_many_builds_can_run_at_once() {
    let repo = diamond().config(json!({ "execution": { "secretEnv": "POOL" } })).build();
    let run = repo.command(["status", "--worker", "w"]).json().run();
    let shape = run.succeeds().event("builds that can run at once, and those that cannot");
    assert_eq!((&shape["widest"], &shape["longestChain"]), (&json!(2), &json!(["icons", "app"])));
}
