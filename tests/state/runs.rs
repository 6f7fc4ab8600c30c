//! The records of runs, and what `dispat runs` does with them.

use std::fs;

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Server, lock_run, on_origin, report};
use crate::support::{
    Checkout, GATE, Monorepo, NOTE, Sandbox, UPLOAD, is_alive, only_in, wait_until,
};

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

/// The lease is next renewed in two hours, so only a read of it can tell the run.
#[test]
fn a_cancelled_run_stops_without_waiting_for_a_renewal_in_any_store() {
    let config = json!({ "state": { "leaseTtl": "4h" } });
    let repo = || Monorepo::new().package("ui").config(config.clone()).build();
    let server = Server::start(Server::prepare(&Sandbox::new()));
    let start = |store: String| {
        let repo = repo();
        let holder = lock_run(&repo, &format!("k --ttl 4h --store {store}"), GATE).spawn();
        (repo, store, holder)
    };
    let running = ["remote".into(), "local".into(), server.url()].map(start);
    for (repo, store, _) in &running {
        repo.wait_at_gate();
        let listed = report(repo, &format!("runs list --store {store}"));
        let id = listed["runs"][0]["id"].as_str().unwrap();
        let cancelled = report(repo, &format!("runs cancel {} --store {store}", &id[..6]));
        assert_eq!([&cancelled["id"], &cancelled["outcome"]], [id, "requested"]);
    }
    for (repo, store, holder) in running {
        holder.wait().exits(1).says("the run was cancelled");
        assert_eq!(report(&repo, &format!("lock list --store {store}"))["locks"], json!([]));
    }
}

#[test]
fn an_id_may_be_abbreviated_as_long_as_it_names_one_run() {
    let repo = Checkout::empty();
    let ids = ["69d0bddc29f98fc9a896f88ede62cc1b", "69d0e72a3e91fcd12e28959931b0a2d1"];
    for (at, id) in ids.iter().enumerate() {
        let record = json!({
            "format": 1, "id": id, "status": "failed", "kind": "lock", "key": "k",
            "program": "true", "actor": "bot", "host": "ci", "pid": 1, "attempt": 1,
            "startedAt": format!("2020-01-01T00:00:0{at}.000Z"), "tasks": {},
        });
        repo.write(&format!(".git/dispat/state/refs/dispat/runs/{id}"), record.to_string());
    }
    assert_snapshot!(repo.dispat(["runs", "list"]).succeeds().stdout, @r"
    RUN           STATUS  COMMAND             ACTOR  STARTED                   STORE
    69d0e72a3e91  failed  lock run k -- true  bot    2020-01-01T00:00:01.000Z  local
    69d0bddc29f9  failed  lock run k -- true  bot    2020-01-01T00:00:00.000Z  local
    ");
    assert_eq!(report(&repo, "runs list")["runs"][1]["id"], ids[0]);
    assert_eq!(report(&repo, "runs show 69d0b")["run"]["id"], ids[0]);
    repo.dispat(["runs", "cancel", "69d0"]).exits(1).says("several runs").says(ids[0]).says(ids[1]);
    for too_short in ["", "69d"] {
        repo.dispat(["runs", "cancel", too_short]).exits(1).says("at least 4 characters");
    }
    repo.dispat(["runs", "show", "69d0bddc29f8"]).exits(1).says("did you mean 69d0bddc29f9?");
}

#[test]
fn a_named_lock_is_broken_by_the_short_id_of_its_holder_and_by_no_shorter_one() {
    let repo = Checkout::empty();
    let mut holder = lock_run(&repo, "k --ttl 4h", GATE).spawn();
    repo.wait_at_gate();
    holder.signal(Signal::KILL);
    let id = newest(&repo);
    repo.dispat(["lock", "list"]).succeeds().says(&id[..12]).never_says(&id);
    repo.dispat(["lock", "break", "k", "--id", &id[..11]]).exits(1);
    assert_eq!(on_origin(&repo, "k")["tenure"]["holder"]["runId"], id);
    repo.dispat(["lock", "break", "k", "--id", &id[..12]]).succeeds();
    assert!(on_origin(&repo, "k")["tenure"].is_null());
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
    assert_eq!(report(&repo, &format!("runs resume {}", &id[..8]))["status"], "succeeded");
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
