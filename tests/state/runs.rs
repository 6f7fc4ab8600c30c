//! The records of runs, and what `dispat runs` does with them.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{lock_run, on_origin, report};
use crate::support::{Checkout, GATE, Monorepo, NOTE, UPLOAD, is_alive, only_in, wait_until};

fn newest(repo: &Checkout) -> String {
    report(repo, "runs list")["runs"][0]["id"].as_str().unwrap().into()
}

#[test]
fn cancel_from_another_clone_stops_a_run_and_frees_its_lock() {
    let repo =
        Monorepo::new().package("ui").config(json!({ "state": { "leaseTtl": "2s" } })).build();
    let other = repo.clone_as("other");
    let holder = lock_run(&repo, "k --ttl 4h", GATE).spawn();
    let (command, id) = (repo.wait_at_gate(), newest(&other));
    other.dispat(["runs", "cancel", &id]).succeeds();
    holder.wait().exits(1).says("the run was cancelled");
    assert!(!is_alive(command) && on_origin(&repo, "k")["tenure"].is_null());
    assert_eq!(report(&other, &format!("runs show {id}"))["run"]["status"], "cancelled");
}

#[test]
fn cancel_frees_the_locks_of_a_dead_run() {
    let repo = Checkout::empty();
    let mut holder = lock_run(&repo, "k --ttl 4h", GATE).spawn();
    repo.wait_at_gate();
    holder.signal(Signal::KILL);
    repo.origin().lapse_leases();
    let cancelled = report(&repo, &format!("runs cancel {}", newest(&repo)));
    assert_eq!((&cancelled["outcome"], &cancelled["freed"]), (&json!("closed"), &json!(["k"])));
    assert!(on_origin(&repo, "k")["tenure"].is_null());
}

#[test]
fn resume_refuses_a_live_run_and_does_what_a_dead_one_has_left() {
    let repo = (Monorepo::new().packages(["app", "ui"]).depends("app", &["ui"]))
        .script("test", &format!("{}\n{NOTE}", only_in("app", GATE)))
        .config(json!({ "state": { "store": "remote" } }))
        .build();
    let mut sweep = repo.command(["run", "test", "--since", "all"]).spawn();
    let (script, id) = (repo.wait_at_gate(), newest(&repo));
    repo.dispat(["runs", "resume", &id]).exits(1).says("still held");
    sweep.signal(Signal::KILL);
    wait_until("the script to die", || !is_alive(script));
    repo.origin().lapse_leases();
    repo.dispat(["runs", "list"]).succeeds().says("dead");
    repo.open_gate();
    assert_eq!(report(&repo, &format!("runs resume {id}"))["status"], "succeeded");
    assert_eq!(repo.journal(), ["ui run:test", "app run:test"]);
    let run = &report(&repo, &format!("runs show {id}"))["run"];
    assert_eq!((&run["status"], &run["attempt"]), (&json!("succeeded"), &json!(2)));
}

#[test]
fn sixteen_writers_of_which_some_are_killed_leave_only_whole_files() {
    let repo = Checkout::empty();
    let start = |at| lock_run(&repo, &format!("k{at} --store store --ttl 100ms"), "true").spawn();
    let mut writers: Vec<_> = (0..16).map(start).collect();
    // Every reading of the store, at any moment, finds whole documents under names of dispat's.
    let whole = |folder: &str| {
        let files = fs::read_dir(repo.path(&format!("store/refs/dispat/{folder}")));
        let read =
            files.into_iter().flatten().filter_map(|file| fs::read(file.unwrap().path()).ok());
        read.map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap()).collect::<Vec<_>>()
    };
    // Each of the first eight is killed once it is seen to be writing, unless it is quicker.
    let survivors = writers.split_off(8);
    wait_until("the first eight to write", || {
        let records = whole("runs");
        writers.retain(|writer| records.iter().all(|record| record["pid"] != writer.pid()));
        writers.is_empty()
    });
    for survivor in survivors {
        survivor.wait().succeeds().never_says("W351");
    }
    assert_eq!(whole("runs").len(), 16);
    assert!(whole("locks").iter().chain(&whole("leases")).all(|lease| lease["format"] == 1));
    let listed = repo.dispat(["runs", "list", "--store", "store"]);
    assert!(listed.succeeds().never_says("W351").stdout.matches("succeeded").count() >= 8);
}

#[test]
fn the_newest_fifty_finished_records_stay_and_so_does_an_unfinished_one() {
    let repo = Checkout::empty();
    for at in 0..53 {
        let ended = (at > 0).then(|| format!("2020-01-01T00:00:{at:02}.000Z"));
        let record = json!({
            "format": 1, "id": format!("r{at}"), "status": if at > 0 { "failed" } else { "running" },
            "kind": "lock", "key": "k", "program": "true", "actor": "ada", "host": "ci", "pid": 1,
            "attempt": 1, "startedAt": "2020-01-01T00:00:00.000Z", "endedAt": ended, "tasks": {},
        });
        repo.write(&format!("store/refs/dispat/runs/r{at}"), record.to_string());
    }
    lock_run(&repo, "k --store store", "true").run().succeeds();
    let kept = |at| repo.path(&format!("store/refs/dispat/runs/r{at}")).exists();
    assert_eq!([0, 1, 2, 3, 4].map(kept), [true, false, false, false, true]);
    assert_eq!(report(&repo, "runs list --store store")["runs"].as_array().unwrap().len(), 51);
    assert_eq!(fs::read_dir(repo.path("store/refs/dispat/leases")).unwrap().count(), 0);
}

#[test]
fn a_release_is_recorded_locally_where_the_remote_refuses_the_refs() {
    let repo = Monorepo::new()
        .package("ui")
        .commit("feat(ui): tabs")
        .stage("publish", UPLOAD)
        .pushing()
        .config(json!({ "state": { "ledger": false } }))
        .build();
    repo.origin()
        .write_script("hooks/update", "case $1 in refs/dispat/*) echo not here; exit 1; esac");
    repo.dispat(["release"]).succeeds().says("recorded on this machine only");
    assert_eq!(repo.journal().len(), 1);
    let run = &report(&repo, "runs list")["runs"][0];
    assert_eq!([&run["store"], &run["status"]], ["local", "succeeded"]);
    // A named lock that only this machine saw would guard nothing.
    lock_run(&repo, "k", UPLOAD).run().exits(1).says("the store refuses the write");
    assert_eq!(repo.journal().len(), 1);
}

#[test]
fn lock_status_says_whether_the_release_is_alive() {
    let repo = Monorepo::new().package("ui").commit("feat(ui): tabs").stage("build", GATE).build();
    let mut release = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    assert_eq!(report(&repo, "lock status")["holder"]["alive"], true);
    release.signal(Signal::KILL);
    repo.origin().lapse_leases();
    assert_eq!(report(&repo, "lock status")["holder"]["alive"], false);
}

#[test]
fn a_release_in_a_shared_store_is_neither_resumed_nor_recovered_by_another_project() {
    let project = |name: &str| {
        let repo = Monorepo::new().package(name).pushing().commit(&format!("feat({name}): start"));
        repo.config(json!({ "state": { "leaseTtl": "1s" } })).stage("publish", UPLOAD)
    };
    let (dead, other) = (project("ui").stage("build", GATE).build(), project("api").build());
    let store = format!("--store={}", dead.shared("store").display());
    let mut release = dead.command(["release", &store]).spawn();
    dead.wait_at_gate();
    release.signal(Signal::KILL);
    let newest = || report(&other, &format!("runs list {store}"))["runs"][0].take();
    wait_until("the run counts as dead", || newest()["status"] == "dead");
    let id = newest()["id"].as_str().unwrap().to_owned();

    other.dispat(["runs", "resume", &id, &store]).exits(1).says("may be another project's");
    other.dispat(["recover", "--yes", &store]).succeeds().never_says(&id);
    assert_eq!((other.journal().len(), &newest()["status"]), (0, &json!("dead")));
    dead.dispat(["recover", "--yes", &store]).succeeds();
    dead.open_gate();
    dead.dispat(["runs", "resume", &id, &store]).succeeds();
    assert_eq!(dead.journal(), ["ui@0.1.0"]);
}

#[test]
fn a_signal_ends_a_lock_run_whose_store_never_answers() {
    let (repo, silent) = (Checkout::empty(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let words = format!("k --store http://{}", silent.local_addr().unwrap());
    let mut run = lock_run(&repo, &words, "touch ran").spawn();
    let _request = silent.accept().unwrap();
    run.signal(Signal::TERM);
    run.wait().exits(1).says("the store has not answered");
    assert!(!repo.path("ran").exists());
}
