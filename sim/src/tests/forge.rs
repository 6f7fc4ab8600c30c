//! A release on a forge is in the ledger from before its tag is pushed until it is made.

use std::sync::Arc;

use dispat_core::model::workspace::CommitMode;
use dispat_core::ports::{HttpAnswer, HttpRequest};

use super::{chain, one_package};
use crate::call::Topic::{PushRecords, Write};
use crate::fault::Fault;
use crate::git::Origin;
use crate::refs::RefKind::Ledger;
use crate::testing::{Outcome, TestRelease};

const TAKES_IT: u16 = 201;
const REFUSES_IT: u16 = 422;

/// Gives every package a release on a forge that has none, and answers a creation with `status`.
fn on_a_forge(release: TestRelease, status: u16) -> TestRelease {
    in_mode(CommitMode::CommitAndPush, release, status)
}

fn in_mode(mode: CommitMode, release: TestRelease, status: u16) -> TestRelease {
    let forge = move |request: &HttpRequest| {
        let status = match request.method {
            "GET" if request.url.contains("/releases/tags/") => 404,
            "POST" if request.url.ends_with("/releases") => status,
            _ => 200,
        };
        HttpAnswer { status, retry_after: None, body: "[]".into() }
    };
    let release = release.with_forge(Arc::new(forge)).configure(move |workspace| {
        workspace.repositories[0].commit.mode = mode;
        for package in &mut workspace.packages {
            let settings = Arc::make_mut(&mut package.forge);
            settings.enabled = true;
            settings.all_packages = true;
        }
    });
    release.environment(&[("GITHUB_REPOSITORY", "acme/tools"), ("GITHUB_TOKEN", "made-up")])
}

/// A run from a fresh clone of the remote that `earlier` has left.
fn after(earlier: &Outcome, status: u16) -> TestRelease {
    let left = Origin::clone(&earlier.world.origin);
    let release = one_package().after_clone(move |origin, clone| {
        *origin = left;
        *clone = origin.fresh_clone();
    });
    on_a_forge(release, status)
}

fn last_ledger(outcome: &Outcome) -> Option<&str> {
    outcome.steps.iter().rev().find_map(|step| step.strip_prefix("ledger: "))
}

#[test]
fn the_releases_of_a_run_are_written_down_in_one_push_before_their_tags() {
    let outcome = on_a_forge(TestRelease::of(chain(2)), TAKES_IT).run();
    let remembered = "ledger: core published, ui published, core@1.1.0 owed, ui@1.0.1 owed";
    outcome.assert_order(&["commit", remembered, "push core@1.1.0", "ledger: empty", "unlock"]);
    assert_eq!(outcome.steps.iter().filter(|step| step.contains("owed")).count(), 1);
    assert!(outcome.report.is_success());
}

#[test]
fn a_release_stays_owed_until_a_run_makes_it_and_no_run_publishes_again() {
    let first = on_a_forge(one_package(), REFUSES_IT).run();
    assert_eq!(last_ledger(&first), Some("core@1.1.0 owed"));
    assert!(!first.report.is_success());

    let second = after(&first, REFUSES_IT).run();
    assert_eq!(second.steps, ["lock", "plan", "unlock"]);
    assert!(!second.report.is_success());

    let third = after(&second, TAKES_IT).run();
    assert_eq!(third.steps, ["lock", "plan", "ledger: empty", "unlock"]);
    assert!(third.report.is_success());
}

#[test]
fn a_release_whose_tag_has_not_arrived_is_made_after_the_tag() {
    let first = on_a_forge(one_package(), REFUSES_IT).failing(PushRecords, Fault::Refusal).run();
    assert_eq!(last_ledger(&first), Some("core published, core@1.1.0 owed"));

    let second = after(&first, TAKES_IT).run();
    second.assert_order(&["push core@1.1.0", "ledger: empty"]);
    assert!(second.report.is_success() && second.published().is_empty());
}

#[test]
fn a_ledger_that_cannot_forget_a_release_fails_no_run() {
    let first = on_a_forge(one_package(), REFUSES_IT).run();
    let second = after(&first, TAKES_IT).failing(Write(Ledger), Fault::Refusal).run();
    assert!(second.report.is_success() && last_ledger(&second).is_none());
}

#[test]
fn a_release_whose_tag_is_on_an_unpushed_commit_stays_owed_until_the_remote_has_the_tag() {
    let first = in_mode(CommitMode::Commit, one_package(), TAKES_IT).run();
    assert_eq!(last_ledger(&first), Some("core published, core@1.1.0 owed"));
    assert!(first.report.is_success());

    let second = after(&first, TAKES_IT).run();
    second.assert_order(&["push core@1.1.0", "ledger: empty"]);
    assert!(second.report.is_success() && second.published().is_empty());
}
