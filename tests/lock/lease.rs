//! Two runs on one machine.

use rustix::process::Signal;
use serde_json::json;

use super::{REFUSED, Route, single};
use crate::support::{GATE, Monorepo};

#[test]
fn a_second_run_on_the_machine_starts_no_git_and_makes_no_request() {
    for route in [Route::Path, Route::Http] {
        // The first run keeps reading its own lease, which must not count as a request of the second.
        let (repo, server) = route.build(single().stage("build", GATE).runs_in_a_folder());
        let clone = repo.clone_as("clone");
        route.point(&clone, &server);
        let first = repo.command(["release"]).spawn();
        repo.wait_at_gate();

        clone.write_script("spy/git", r#"echo git "$@" >>"$SANDBOX/journal"; false"#);
        let requests = server.requests().len();
        let second = clone
            .command(["release"])
            .env("DISPAT_STATE_DIR", repo.state_dir())
            .env("PATH", clone.path("spy"))
            .json()
            .run();
        let refusal = second.exits(1).never_says("delete").event(REFUSED);
        let error = refusal["error"].as_str().unwrap();
        assert!(
            error.starts_with("release run already active")
                && error.contains(&format!("pid {}", first.pid())),
            "{error}"
        );
        assert_eq!((server.requests().len(), repo.journal()), (requests, vec![]));

        repo.open_gate();
        first.wait().succeeds();
    }
}

#[test]
fn the_lease_holds_without_the_lock_and_for_its_own_repository_alone() {
    let unlocked = |repo: Monorepo| repo.config(json!({ "unsafeDisableLock": true })).build();
    let (repo, unrelated) = (unlocked(single().stage("build", GATE)), unlocked(single()));
    let first = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    repo.dispat(["release"]).exits(1).says("release run already active");
    unrelated.command(["release"]).env("DISPAT_STATE_DIR", repo.state_dir()).run().succeeds();
    repo.open_gate();
    first.wait().succeeds();
}

#[test]
fn a_killed_run_frees_the_lease_and_leaves_the_lock() {
    for route in [Route::Path, Route::Http] {
        let (repo, _server) = route.build(single().stage("build", GATE));
        let mut first = repo.command(["release"]).spawn();
        repo.wait_at_gate();
        let (pid, lock) = (first.pid(), repo.origin().lock().unwrap());
        first.signal(Signal::KILL);
        drop(first.wait());
        repo.open_gate();

        let second = repo.dispat(["release"]);
        second
            .exits(1)
            .never_says("already active")
            .says("held by another release")
            .says(&format!("pid {pid}"));
        assert_eq!(repo.origin().lock(), Some(lock));

        repo.git(["push", "origin", "--delete", "dispat-release-lock"]);
        repo.dispat(["release"]).succeeds();
        assert_eq!(repo.journal(), ["ui@0.1.0"]);
    }
}
