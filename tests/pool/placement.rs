//! Which node gets which task.

use serde_json::json;

use super::{
    Farm, Mailbox, SECRET, SECRET_ENV, WHERE, busy_chain, lines, single, started, wait_for_line,
};
use crate::support::{GATE, Monorepo, wait_until};

#[test]
fn the_orchestrator_builds_only_when_no_worker_has_room() {
    let repo =
        Monorepo::new().runs_in_a_folder().packages(["a", "b", "c"]).commit("feat(a,b,c): all");
    let mut farm = Farm::new(
        repo.stage("build", &format!("{WHERE}\n{GATE}")).config(json!({ "concurrency": 3 })),
    );
    let _w = farm.start("w");
    let run = farm.orchestrate(&["release"]).spawn();
    wait_until("both slots are taken", || farm.journal().len() == 2);
    let mut journal = farm.journal();
    journal.sort();
    assert_eq!(journal, ["a build w", "b build here"]);
    farm.open_gate();
    run.wait().succeeds();
}

#[test]
fn the_longest_chain_starts_first() {
    let repo = busy_chain().package("alone").commit("feat(alone): x").stage("build", WHERE);
    let mut farm = Farm::new(repo.config(json!({ "concurrency": 1 })));
    let _w = farm.start("w");
    farm.release().succeeds();
    assert_eq!(farm.journal()[0], "core build w");
}

#[test]
fn two_runs_share_a_workers_capacity() {
    let build = format!(r#"mkdir "$SANDBOX/slot"; {WHERE}; {GATE}; rmdir "$SANDBOX/slot""#);
    let mut farm = Farm::new(
        single()
            .stage("build", &format!("set -e; {build}"))
            .config(json!({ "runOnly": ["worker", "both"] })),
    );
    let mut w = farm.start("w");
    let release = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    // A sweep neither waits for the lock nor for a slot to be probed.
    let mut sweep = farm.orchestrate(&["run", "build", "--since", "all"]).spawn();
    wait_for_line(&mut sweep, "task assigned", 1);
    assert_eq!(farm.journal(), ["ui build w"]);
    farm.open_gate();
    release.wait().succeeds();
    sweep.wait().succeeds();
    assert_eq!(farm.journal(), ["ui build w", "ui run:build w"]);
    wait_for_line(&mut w, "task finished", 4);
}

#[test]
fn the_release_remote_is_the_mailbox_of_a_link_without_an_endpoint() {
    let farm = Farm::new(single().pushing().stage("build", WHERE));
    let clone = farm.clone_as("worker");
    clone.write(
        "worker.json",
        json!({ "execution": { "name": "w", "secretEnv": SECRET_ENV } }).to_string(),
    );
    let _w = started(clone.command(["worker", "--config", "worker.json"]).env(SECRET_ENV, SECRET));
    farm.orchestrate(&["release", "--worker", "w"]).run().succeeds();
    assert_eq!(
        (farm.journal(), Mailbox::Git(farm.origin().clone()).branches()),
        (vec!["ui build w".into()], vec![])
    );
}

#[test]
fn status_names_the_plan_that_a_release_will_carry() {
    let mut farm = Farm::new(single());
    let _w = farm.start("w");
    let digest = |args: &[&str]| {
        lines(farm.orchestrate(args).run().succeeds(), "plan fixed", &["planDigest"])
    };
    let planned = digest(&["status"]);
    assert_eq!(digest(&["status", "--worker", "more=/nowhere", "--concurrency", "7"]), planned);
    assert_ne!(digest(&["status", "--strict"]), planned);
    let elsewhere = farm.clone_as("elsewhere").command(["status", "--worker", "x"]).json().run();
    assert_eq!(lines(&elsewhere, "plan fixed", &["planDigest"]), planned);
    assert_eq!(digest(&["release"]), planned);
    assert_ne!(digest(&["status"]), planned);
}

#[test]
fn a_publication_goes_to_the_worker_that_built_the_package() {
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .packages(["a", "b"])
        .commit("feat(a,b): all")
        .stage("publish", WHERE);
    let mut farm = Farm::new(repo.config(json!({ "concurrency": 2, "runOnly": "worker" })));
    let workers = ["v", "w"].map(|name| farm.start_with(name, &json!({ "concurrency": 2 })));
    assert_eq!(lines(farm.release().succeeds(), "task outcome", &["worker"]), ["v", "v", "w", "w"]);
    drop(workers);
}
