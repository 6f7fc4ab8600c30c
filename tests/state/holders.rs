//! `dispat lock run`, while its holder lives, stalls and dies.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

use rustix::process::Signal;

use super::{FENCE, in_folder, lock_run, on_origin, renewals, report};
use crate::support::git_server::{Fault, GitServer, On, Request};
use crate::support::{Checkout, GATE, is_alive, wait_until};

const DISPAT: &str = env!("CARGO_BIN_EXE_dispat");

#[test]
fn the_exit_code_is_the_commands_and_the_lock_is_returned_with_a_growing_fence() {
    let repo = Checkout::empty();
    lock_run(&repo, "deploy a/b", &format!("{FENCE}; exit 7")).run().exits(7);
    repo.dispat(["lock", "run", "deploy", "a/b", "--", "./missing"]).exits(1).says("cannot run");
    assert_eq!(
        lock_run(&repo, "deploy-a_b", &format!("{FENCE}; echo out")).run().succeeds().stdout,
        "out\n"
    );
    assert_eq!(repo.journal(), ["1", "3"]);
    assert!(on_origin(&repo, "deploy-a_b")["tenure"].is_null());
}

#[test]
fn a_holder_outlives_several_ttls_and_a_waiter_follows_it() {
    let repo = Checkout::empty();
    let holder =
        lock_run(&repo, "k --store store --ttl 1s", GATE).env("DISPAT_ACTOR", "ada").spawn();
    wait_until("three TTLs", || renewals(&in_folder(&repo, "k")) >= 6);
    let rival = lock_run(&repo, "k --store store --on-conflict {key}:{actor}", FENCE).run();
    rival.exits(1).says("k:ada").says("E350");
    let waiter = lock_run(&repo, "k --store store --wait 1m", FENCE).spawn();
    let before = renewals(&in_folder(&repo, "k"));
    wait_until("another renewal", || renewals(&in_folder(&repo, "k")) > before);
    assert_eq!(repo.journal(), [""; 0]);
    repo.open_gate();
    holder.wait().succeeds();
    waiter.wait().succeeds();
    assert_eq!(repo.journal(), ["2"]);
}

#[test]
fn a_killed_holder_takes_its_command_along_and_one_of_many_takes_over() {
    let repo = Checkout::empty();
    let script = format!("sleep 60 & echo $! >\"$SANDBOX/child\"; {GATE}");
    let mut holder = lock_run(&repo, "k --ttl 1s", &script).spawn();
    let family = [repo.wait_at_gate(), repo.wait_for_pid("child")];
    wait_until("a renewal", || renewals(&on_origin(&repo, "k")) > 0);
    holder.signal(Signal::KILL);
    wait_until("the command to die", || !family.into_iter().any(is_alive));
    wait_until("the lock to lapse", || report(&repo, "lock status k")["held"] == false);

    let script = format!("{FENCE}; {GATE}");
    let mut waiters: Vec<_> =
        (0..5).map(|_| lock_run(&repo, "k --wait 200ms", &script).spawn()).collect();
    wait_until("all but one to give up", || {
        waiters.iter_mut().map(|it| usize::from(it.has_ended())).sum::<usize>() >= 4
    });
    repo.open_gate();
    let won = waiters.into_iter().map(|it| usize::from(it.wait().status.success()));
    assert_eq!(won.sum::<usize>(), 1);
    assert_eq!(repo.journal(), ["2"]);
}

#[test]
fn a_holder_that_was_suspended_past_its_ttl_ends_its_command_when_it_wakes() {
    let repo = Checkout::empty();
    // On git, so that it cannot be suspended inside a file lock of the store's.
    let mut holder = lock_run(&repo, "k --ttl 500ms", GATE).spawn();
    let command = repo.wait_at_gate();
    holder.signal(Signal::STOP);
    lock_run(&repo, "k --wait 1m", FENCE).run().succeeds();
    assert!(is_alive(command));
    holder.signal(Signal::CONT);
    holder.wait().exits(1).says("named lock lost");
    assert!(!is_alive(command));
    assert_eq!(repo.journal(), ["2"]);
}

#[test]
fn renewals_that_get_503_stop_nothing() {
    let repo = Checkout::empty();
    repo.write("dispat.json", r#"{"packages":{"a":{"path":"."}},"lock":{"timeout":"5s"}}"#);
    let server = GitServer::start(repo.origin().root());
    repo.git(["remote", "set-url", "origin", &server.url()]);
    let holder = lock_run(&repo, "k --ttl 2s", GATE).spawn();
    let command = repo.wait_at_gate();
    let name = "refs/dispat/locks/k";
    let writes = || server.requests().iter().filter(|request| request.writes(name)).count();
    server.inject(Fault::Status(503), On::writing(name));
    // More than the tries of one renewal.
    let before = writes();
    wait_until("a renewal to fail", || writes() >= before + 5);
    server.heal();
    let before = renewals(&on_origin(&repo, "k"));
    wait_until("a renewal to land", || renewals(&on_origin(&repo, "k")) > before);
    assert!(is_alive(command));
    repo.open_gate();
    holder.wait().succeeds().says("a renewal failed");
}

#[test]
fn an_acquisition_that_lands_unseen_is_taken_up_by_the_next_try_or_else_given_back() {
    for (words, code, fences) in [("k --wait 1m", 0, &["1"][..]), ("k", 1, &[])] {
        let repo = Checkout::empty();
        let server = GitServer::start(repo.origin().root());
        repo.git(["remote", "set-url", "origin", &server.url()]);
        // A lease that is renewed so often is not read, which would use up one of the failures.
        repo.write("dispat.json", r#"{"packages":{"a":{"path":"."}},"state":{"leaseTtl":"6s"}}"#);
        // The answer to the write is lost, and the three tries to read it back fail.
        let (name, outage) = ("refs/dispat/locks/k", AtomicU8::new(0));
        server.inject(Fault::DropAnswer, On::writing(name).nth(1));
        let read_back = move |request: &Request| match outage.load(SeqCst) {
            0 => outage.fetch_add(request.writes(name).into(), SeqCst) > 0,
            _ => request.is_read() && outage.fetch_add(1, SeqCst) <= 3,
        };
        server.inject(Fault::Status(503), On::requests(read_back));
        lock_run(&repo, words, FENCE).run().exits(code);
        assert_eq!(repo.journal(), fences);
        let lock = on_origin(&repo, "k");
        assert!(lock["fence"] == 1 && lock["tenure"].is_null(), "{lock}");
    }
}

#[test]
fn cancelling_a_run_that_has_ended_frees_the_lock_that_it_could_not_return() {
    let repo = Checkout::empty();
    let refuse = r#"printf '#!/bin/sh\n[ "$1" != refs/dispat/locks/k ]' >"$SANDBOX/origin.git/hooks/update""#;
    repo.origin().write_script("hooks/update", "true");
    lock_run(&repo, "k --ttl 4h", refuse).run().succeeds().says("W351");
    repo.origin().write_script("hooks/update", "true");
    let run = on_origin(&repo, "k")["tenure"]["holder"]["runId"].as_str().unwrap().to_owned();
    let cancelled = report(&repo, &format!("runs cancel {run}"));
    assert_eq!([&cancelled["outcome"], &cancelled["freed"][0]], ["ended", "k"]);
    assert!(on_origin(&repo, "k")["tenure"].is_null());
}

#[test]
fn a_command_does_not_wait_for_the_lock_of_its_own_run() {
    let repo = Checkout::empty();
    let nested = format!("'{DISPAT}' lock run k --store store --wait 1h -- true");
    lock_run(&repo, "k --store store", &nested).run().exits(1).says("the lock k is held by");
    let deeper = format!("'{DISPAT}' lock run other --store store -- {nested}");
    lock_run(&repo, "k --store store", &deeper).run().exits(1).says("the lock k is held by");
}

#[test]
fn status_tells_a_live_holder_from_a_dead_one_and_break_needs_its_id() {
    let repo = Checkout::empty();
    let mut holder = lock_run(&repo, "k --ttl 4h", GATE).spawn();
    repo.wait_at_gate();
    let status = report(&repo, "lock status k");
    assert_eq!([&status["held"], &status["alive"]], [true, true]);
    assert_eq!(report(&repo, "lock list")["locks"][0]["key"], "k");
    holder.signal(Signal::KILL);
    repo.origin().lapse_leases();
    repo.dispat(["lock", "status", "k"]).succeeds().says("is held").says("dead or stalled");
    repo.dispat(["lock", "break", "k", "--id", "another"]).exits(1);
    repo.dispat(["lock", "break", "k", "--id", status["holder"]["runId"].as_str().unwrap()])
        .succeeds();
    repo.dispat(["lock", "list"]).succeeds().says("no named lock is held");
}
