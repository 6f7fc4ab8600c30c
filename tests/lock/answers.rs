//! Servers that refuse, lose answers or give none.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{LOCK, NOT_RETURNED, REFUSED, Route, single};
use crate::support::Monorepo;
use crate::support::git_server::{Fault, GitServer, On, Request};

/// For tests that sit out several deadlines, or the pauses between reads.
fn impatient(timeout: &str) -> Monorepo {
    single().config(json!({ "lock": { "timeout": timeout } }))
}

/// Makes every read fail from the first request that `trigger` matches.
fn fail_reads_after(server: &GitServer, trigger: fn(&Request) -> bool) {
    let has_begun = Arc::new(AtomicBool::new(false));
    let fails = move |request: &Request| {
        has_begun.fetch_or(trigger(request), Ordering::SeqCst) && request.is_read()
    };
    server.inject(Fault::Status(503), On::requests(fails));
}

#[test]
fn a_claim_that_landed_without_an_answer_is_owned() {
    for route in Route::HTTP {
        let (repo, server) = route.build(single());
        server.inject(Fault::DropAnswer, On::writing(LOCK));
        repo.dispat(["release"]).succeeds().says("the remote has this run's lock");
        assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
    }
}

#[test]
fn a_claim_that_never_arrived_is_refused_and_named() {
    for route in Route::HTTP {
        let (repo, server) = route.build(single());
        server.inject(Fault::DropRequest, On::writing(LOCK));
        let run = repo.command(["release"]).json().run();
        let refusal = run.exits(1).says("unreachable").never_says("--delete").event(REFUSED);
        assert!(refusal["attempt"].is_string() && refusal["object"].is_string(), "{refusal}");
        assert_eq!((repo.journal(), repo.origin().lock()), (vec![], None));
    }
}

#[test]
fn a_claim_that_cannot_be_read_back_is_withdrawn() {
    for route in Route::HTTP {
        let (repo, server) = route.build(impatient("5s"));
        server.inject(Fault::DropAnswer, On::writing(LOCK));
        fail_reads_after(&server, |request| request.writes(LOCK));
        repo.dispat(["release"]).exits(1).says(REFUSED);
        assert!(server.requests().iter().any(|request| request.deletes(LOCK)));
        assert_eq!((repo.journal(), repo.origin().lock()), (vec![], None));
    }
}

#[test]
fn a_delete_that_landed_without_an_answer_is_a_lock_returned() {
    for route in Route::HTTP {
        let (repo, server) = route.build(single());
        server.inject(Fault::DropAnswer, On::deleting(LOCK));
        repo.dispat(["release"]).succeeds().never_says("E336");
        assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
    }
}

#[test]
fn a_delete_that_never_arrived_fails_the_run_and_its_remedy_clears_the_lock() {
    for route in Route::HTTP {
        let (repo, server) = route.build(single());
        server.inject(Fault::DropRequest, On::deleting(LOCK));
        let run = repo.command(["release"]).json().run();
        assert_eq!(run.exits(1).event("summary")["status"], "published");
        let left = run.event(NOT_RETURNED);
        assert_eq!(left["object"], repo.origin().lock().unwrap());

        server.heal();
        let command = left["remedy"].as_str().unwrap().split('`').nth(1).unwrap();
        repo.dispat(command.split(' ').skip(1)).succeeds();
        assert_eq!(repo.origin().lock(), None);
    }
}

#[test]
fn a_hook_that_refuses_is_quoted_and_no_lock_is_blamed() {
    for route in Route::ALL {
        let (repo, _server) = route.build(single());
        repo.origin().write_script("hooks/pre-receive", "echo tags are frozen >&2; false");
        let run = repo.command(["release"]).json().run();
        let refusal = run.exits(1).never_says("--delete").never_says("lock break").event(REFUSED);
        assert_eq!(refusal["code"], "E336");
        let error = refusal["error"].as_str().unwrap();
        assert!(
            error.contains("forbids") && error.contains("tags are frozen"),
            "{route:?}: {error}"
        );
        assert_eq!(repo.journal(), [""; 0]);
    }
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    for route in Route::HTTP {
        let (repo, server) = route.build(impatient("300ms"));
        server.inject(Fault::NeverAnswer, On::requests(|_| true));
        repo.dispat(["release"]).exits(1).says("unreachable: no answer within 300ms");
        server.wait_for_unanswered(0);
        assert_eq!(repo.journal(), [""; 0]);
    }
}

#[test]
fn a_lock_that_cannot_be_read_before_a_publication_refuses_it() {
    for route in Route::HTTP {
        let (repo, server) =
            route.build(impatient("5s").stage("build", r#"touch "$SANDBOX/built""#));
        let built = repo.shared("built");
        server.inject(
            Fault::Status(503),
            On::requests(move |request| request.is_read() && built.exists()),
        );
        repo.dispat(["release"])
            .exits(1)
            .says("cannot confirm that this run still holds the release lock");
        assert_eq!((repo.journal(), repo.origin().lock()), (vec![], None));
    }
}

#[test]
fn a_remote_that_refuses_reads_needs_verify_off() {
    let (repo, server) = Route::Http.build(impatient("5s"));
    server.inject(Fault::Status(403), On::requests(Request::is_read));
    repo.dispat(["release"]).exits(1).says("git remote verification failed");
    assert_eq!(repo.origin().lock(), None);

    let (repo, server) =
        Route::Http.build(single().config(json!({ "commit": { "verify": false } })));
    server.inject(Fault::Status(403), On::requests(Request::is_read));
    repo.dispat(["release"]).succeeds().says("commit.verify is off");
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
}

#[test]
fn credentials_that_a_ci_checkout_keeps_behind_an_include_are_used() {
    for route in Route::HTTP {
        let (repo, server) = route.build(single());
        let credentials = "Basic eC1hY2Nlc3MtdG9rZW46Z2hzX3Rlc3Q=";
        server.require_authorization(credentials);
        repo.dispat(["release"]).exits(1).says("forbids");

        let file = repo.shared("credentials.config");
        let site = server.url().replace("remote.git", "");
        std::fs::write(
            &file,
            format!("[http \"{site}\"]\nextraheader = AUTHORIZATION: {credentials}\n"),
        )
        .unwrap();
        let condition = format!("includeIf.gitdir:{}.path", repo.path(".git").display());
        repo.git(["config", &condition, file.to_str().unwrap()]);
        repo.dispat(["release", "--log-level", "trace"]).succeeds().never_says(&credentials[6..]);
        assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
    }
}
