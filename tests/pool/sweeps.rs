//! `dispat run` on a pool, and the merging of what its tasks write.

use rustix::process::Signal;
use serde_json::json;

use super::{Farm, chain, lines, outcomes, wait_for_line};
use crate::support::{GATE, only_in};

const SWEEP: [&str; 4] = ["run", "tests", "--since", "all"];

/// A farm whose `tests` run `script` at the top of the repository.
fn sweeping(script: &str, run_only: &str) -> Farm {
    let repo = chain().script("tests", &format!("cd ../..; {script}"));
    Farm::new(repo.config(json!({ "runOutputs": { "tests": ["coverage"] }, "runOnly": run_only })))
}

#[test]
fn exports_reach_the_consumers_and_the_files_are_merged() {
    let script = r#"echo "SEEN=$DISPAT_OUTPUT_SEEN/$DISPAT_PACKAGE" >>$DISPAT_OUTPUT
[ $DISPAT_PACKAGE != core ] || exit 0
mkdir coverage; echo $DISPAT_STAGE $DISPAT_OUTPUT_SEEN >coverage/$DISPAT_PACKAGE; echo same >coverage/index"#;
    let mut farm = sweeping(script, "worker");
    farm.write("coverage/older", "kept");
    farm.write("coverage/ui", "replaced");
    farm.origin().hold_lock("host elsewhere");
    let _w = farm.start("w");
    let run = farm.orchestrate(&SWEEP).run();
    assert_eq!(
        lines(run.succeeds(), "task outcome", &["task", "worker", "files", "exports"]),
        ["core:run w 0 1", "ui:run w 2 1", "app:run w 2 1"]
    );
    assert_eq!(lines(&run, "run finished", &["ran", "failed", "skipped"]), ["3 0 0"]);
    let merged = ["older", "ui", "app", "index"].map(|name| farm.read(&format!("coverage/{name}")));
    assert_eq!(merged, ["kept", "run:tests /core\n", "run:tests /core/ui\n", "same\n"]);
    assert_eq!(farm.branches(), [""; 0]);
}

#[test]
fn two_tasks_that_disagree_about_a_path_are_both_left_out() {
    let script = "mkdir coverage; touch coverage/$DISPAT_PACKAGE; [ $DISPAT_PACKAGE = core ] || echo $DISPAT_PACKAGE >coverage/index";
    let mut farm = sweeping(script, "worker");
    let _w = farm.start("w");
    let run = farm.orchestrate(&SWEEP).run();
    let conflict = &run.exits(1).events_with("reason", "path-conflict")[0];
    assert_eq!(
        (&conflict["path"], &conflict["tasks"]),
        (&json!("coverage/index"), &json!(["app:run", "ui:run"]))
    );
    assert_eq!(
        ["core", "ui", "app", "index"].map(|name| farm.path("coverage").join(name).exists()),
        [true, false, false, false]
    );
}

#[test]
fn a_set_is_merged_whole_or_not_at_all() {
    let mut farm =
        sweeping(&only_in("ui", "mkdir coverage; touch coverage/a coverage/b"), "worker");
    farm.write("coverage/b/in-the-way", "");
    let _w = farm.start("w");
    let run = farm.orchestrate(&SWEEP).run();
    assert_eq!(
        lines(run.exits(1), "outputs not merged", &["task", "reason", "code"]),
        ["ui:run destination-component E227"]
    );
    assert!(!farm.path("coverage/a").exists());
}

#[test]
fn a_task_that_runs_here_captures_nothing() {
    let mut farm = sweeping(
        "mkdir -p coverage; echo $DISPAT_PACKAGE >coverage/index; [ $DISPAT_PACKAGE != ui ]",
        "orchestrator",
    );
    let _w = farm.start("w");
    assert_eq!(
        outcomes(farm.orchestrate(&SWEEP).run().exits(1)),
        [
            "core run completed none none none",
            "ui run failed none none none",
            "app ui none none none none"
        ]
    );
    assert_eq!(farm.read("coverage/index"), "ui\n");
}

#[test]
fn an_interrupted_sweep_merges_nothing() {
    let mut farm = sweeping(
        &format!("mkdir coverage; touch coverage/$DISPAT_PACKAGE\n{}", only_in("ui", GATE)),
        "worker",
    );
    let _w = farm.start("w");
    let mut run = farm.orchestrate(&SWEEP).spawn();
    farm.wait_at_gate();
    wait_for_line(&mut run, "outputs admitted", 1);
    run.signal(Signal::INT);
    run.wait().exits(1).says("no outputs are merged");
    assert!(!farm.path("coverage").exists());
}
