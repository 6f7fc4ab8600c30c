//! Builds whose commands, workers, mailbox or lock fail.

use rustix::process::Signal;
use serde_json::json;

use super::{Farm, WHERE, busy_chain, lines, outcomes, single, statuses, wait_for_line};
use crate::support::{GATE, Monorepo, UPLOAD, is_alive, only_in, wait_until};

#[test]
fn a_command_that_fails_on_a_worker_fails_as_it_would_here() {
    let build = only_in("core", "seq 300; exit 7");
    let repo = busy_chain().stage("build", &build).stage("onFail", WHERE);
    let mut farm = Farm::new(repo.config(json!({ "execution": { "returnLogs": true } })));
    let _a = farm.start("a");
    let run = farm.release();
    assert_eq!(statuses(run.exits(1)), ["core failed", "ui published", "app published"]);
    assert_eq!(run.event("build script failed")["error"], "worker a: exit status 7");
    assert_eq!(farm.journal(), ["core onFail here"]);
    assert_eq!(["100", "101", "300"].map(|line| lines(&run, line, &["worker"]).len()), [0, 1, 1]);
}

#[test]
fn a_worker_that_is_killed_in_a_build_costs_that_package_and_its_consumers() {
    let repo = busy_chain().stage("build", GATE).stage("publish", UPLOAD);
    let mut farm = Farm::new(repo.config(json!({ "execution": { "timeouts": { "silence": 4 } } })));
    let mut a = farm.start("a");
    let run = farm.orchestrate(&["release"]).spawn();
    let build = farm.wait_at_gate();
    a.signal(Signal::KILL);
    let run = run.wait();
    assert_eq!(
        outcomes(run.exits(1)),
        [
            "core build a failed none none none",
            "ui core none none none none",
            "app ui none none none none"
        ]
    );
    assert_eq!(lines(&run, "build failed", &["code", "category"]), ["E229 transport-cleanup"]);
    assert_eq!((farm.journal(), farm.branches(), farm.origin().lock()), (vec![], vec![], None));
    wait_until("the build ends with its worker", || !is_alive(build));
}

#[test]
fn a_build_that_outlasts_the_silence_is_kept_alive_by_its_beats() {
    let mut farm = Farm::new(
        single()
            .stage("build", GATE)
            .config(json!({ "execution": { "timeouts": { "silence": 4 } } })),
    );
    let _a = farm.start("a");
    let run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    let branch = farm.mailbox.build_branch();
    wait_until("five beats", || farm.mailbox.messages(&branch).len() >= 7);
    farm.open_gate();
    run.wait().succeeds();
}

#[test]
fn a_worker_stops_a_task_at_its_deadline_and_goes_on_serving() {
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .packages(["a", "b"])
        .commit("feat(a): x")
        .commit("feat(b): y");
    let settings = json!({ "concurrency": 1, "runOnly": ["worker", "both"], "execution": { "timeouts": { "task": 4 } } });
    let mut farm = Farm::new(repo.stage("build", &only_in("a", GATE)).config(settings));
    let _w = farm.start("w");
    let run = farm.release();
    assert_eq!(
        statuses(run.exits(1).says("stopped after 4s (timeouts.task)")),
        ["a failed", "b published"]
    );
    assert!(!is_alive(farm.wait_at_gate()));
}

#[test]
fn work_that_nobody_claims_is_offered_three_times() {
    let settings =
        json!({ "runOnly": ["worker", "both"], "execution": { "timeouts": { "task": 1 } } });
    let mut farm =
        Farm::new(single().stage("beforeAll", GATE).stage("build", WHERE).config(settings));
    let mut a = farm.start("a");
    let run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    a.signal(Signal::TERM);
    a.wait().succeeds();
    farm.open_gate();
    let run = run.wait();
    assert_eq!(lines(run.exits(1), "unclaimed task taken back", &["attempt"]), ["1", "2", "3"]);
    assert_eq!((farm.journal(), farm.branches()), (vec![], vec![]));
}

#[test]
fn an_interrupt_withdraws_what_runs_on_a_worker() {
    let mut farm = Farm::new(single().stage("build", GATE));
    let mut a = farm.start("a");
    let mut run = farm.orchestrate(&["release"]).spawn();
    let build = farm.wait_at_gate();
    run.signal(Signal::INT);
    let run = run.wait();
    assert_eq!(
        outcomes(run.exits(1).says("attempt withdrawn")),
        ["ui build a cancelled none none none"]
    );
    wait_for_line(&mut a, "task withdrawn", 1);
    assert!(!is_alive(build));
    assert_eq!((farm.branches(), farm.origin().lock()), (vec![], None));
}

#[test]
fn a_lost_lock_withdraws_every_attempt_and_publishes_nothing() {
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .packages(["a", "b"])
        .commit("feat(a): x")
        .commit("feat(b): y");
    let hold = only_in(
        "b",
        r#"until [ -e "$SANDBOX/stolen" ] || [ ! -d "$SANDBOX" ]; do sleep 0.02; done"#,
    );
    let repo =
        repo.stage("build", &format!("{}\n{hold}", only_in("a", GATE))).stage("publish", UPLOAD);
    let mut farm = Farm::new(repo.config(json!({ "concurrency": 2 })));
    let _w = farm.start_with("w", &json!({ "concurrency": 2 }));
    let run = farm.orchestrate(&["release"]).spawn();
    let build = farm.wait_at_gate();
    assert!(farm.origin().git(["cat-file", "tag", "dispat-release-lock"]).contains("\nrun "));
    let other = farm.origin().hold_lock("host elsewhere");
    std::fs::write(farm.shared("stolen"), "").unwrap();
    let run = run.wait();
    assert_eq!(statuses(run.exits(1).says("E336")), ["a failed", "b failed"]);
    assert_eq!(lines(&run, "attempt withdrawn", &["task"]), ["a:build"]);
    assert!(!is_alive(build));
    assert_eq!(
        (farm.journal(), farm.branches(), farm.origin().lock()),
        (vec![], vec![], Some(other))
    );
}

#[test]
fn branches_that_cannot_be_deleted_are_only_a_warning() {
    let mut farm = Farm::new(single());
    farm.mailbox.forbid_deletions();
    let _a = farm.start("a");
    let run = farm.release();
    let warning = &run.succeeds().events_with("code", "W244")[0];
    assert_eq!(warning["branches"], json!(farm.branches()));
    assert!(warning["error"].as_str().unwrap().contains("deletion prohibited"), "{warning}");
}

#[test]
fn a_mailbox_of_another_object_format_is_named() {
    let farm = Farm::new(single().stage("publish", UPLOAD));
    farm.git(["init", "--bare", "--object-format=sha256", "../other.git"]);
    let link = format!("--worker=a={}", farm.shared("other.git").display());
    farm.orchestrate(&["release", &link]).run().exits(1).says("another object format");
    assert!(farm.journal().is_empty());
}

#[test]
fn a_lost_task_blocks_all_downstream_even_past_a_package_that_lacks_another_provider_too() {
    let repo = busy_chain().package("zed").depends("ui", &["core", "zed"]).commit("feat(zed): z");
    let build = format!("{}\n{}", only_in("zed", "exit 1"), only_in("core", GATE));
    let settings = json!({ "concurrency": 1, "packages": { "zed": { "isBuildWaitingPublish": { "build": "build", "isBlocking": true } } } });
    let mut farm = Farm::new(repo.stage("build", &build).config(settings));
    let _a = farm.start("a");
    let run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    let builds = farm.branches().into_iter().filter(|branch| branch.contains("-build-"));
    builds.for_each(|branch| farm.mailbox.delete(&branch));
    assert_eq!(
        statuses(run.wait().exits(1)),
        ["core failed", "zed failed", "ui skipped", "app skipped"]
    );
}
