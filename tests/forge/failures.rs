//! A forge that refuses or fails, and a run that dies before it gets there.

use serde_json::{Value, json};

use super::{FILES, PACK, TAG, both, for_all, hosted, release, release_command, shop};
use crate::support::Checkout;
use crate::support::forge::{Fault, Release, StandIn, TOKEN, TOKEN_VARIABLE};

const ALWAYS: usize = usize::MAX;

/// The tags of the releases that the ledger remembers.
pub(super) fn owed(repo: &Checkout) -> Vec<String> {
    let ledger = repo.origin().git(["show", "refs/dispat/ledger:document"]);
    let ledger: Value = serde_json::from_str(&ledger).unwrap();
    let owed = ledger["forgeReleases"].as_array().into_iter().flatten();
    owed.map(|release| release["tag"].as_str().unwrap().into()).collect()
}

/// A fresh clone, in which `run.<hook>` no longer kills the release.
fn after_kill(repo: &Checkout) -> Checkout {
    let fresh = repo.clone_as("fresh");
    fresh.write("dispat.json", fresh.read("dispat.json").replace("kill -s KILL $PPID", "true"));
    fresh.git(["push", "origin", "--delete", "dispat-release-lock"]);
    fresh
}

fn killed_at(hook: &str) -> Value {
    json!({ "scripts": { "die": "kill -s KILL $PPID" }, "run": { hook: "die" } })
}

#[test]
fn a_rate_limit_is_waited_out_for_reads_writes_and_uploads() {
    for forge in both() {
        forge.inject(Fault::RetryAfter(1), "GET /", 1);
        forge.inject(Fault::QuotaUsedUp(0), "PATCH /releases/*", 1);
        forge.inject(Fault::RetryAfter(1), "POST /releases", 2);
        forge.inject(Fault::RetryAfter(1), "POST /releases/*/assets", 1);
        forge.inject(Fault::RetryAfter(1), "PUT /packages/generic/*/*/*", 1);
        let repo = hosted(&forge, shop(&forge).pushing().stage("build", PACK));
        release(&repo).succeeds().says("waiting for the forge's rate limit");
        let made = forge.release(TAG);
        assert!(!made.is_draft && made.files() == FILES);
        assert_eq!(forge.state().impatient_requests, 0);
    }
}

#[test]
fn a_creation_that_fails_makes_one_release_whether_or_not_it_has_landed() {
    for fault in [Fault::Status(500), Fault::StatusAfterEffect(500), Fault::DropAnswer] {
        for forge in both() {
            // On GitLab the first is the check of the token.
            forge.inject(fault, "POST /releases", 2);
            forge.inject(fault, "PATCH /releases/*", 1);
            forge.inject(Fault::Status(503), "GET /releases/tags/*", 1);
            let repo = hosted(&forge, shop(&forge).pushing().stage("build", PACK));
            release(&repo).succeeds().event("github release created");
            let made = forge.release(TAG);
            assert!(!made.is_draft && made.files() == FILES, "{fault:?}: {made:?}");
            assert!(owed(&repo).is_empty());
        }
    }
}

#[test]
fn an_upload_that_breaks_off_is_made_again() {
    for forge in both() {
        forge.inject(Fault::BreakUpload, "POST /releases/*/assets", 1);
        forge.inject(Fault::BreakUpload, "PUT /packages/generic/*/*/*", 1);
        release(&hosted(&forge, shop(&forge).stage("build", PACK))).succeeds();
        assert_eq!(forge.release(TAG).files(), FILES);
    }
}

#[test]
fn a_second_run_with_the_files_finishes_the_draft() {
    let forge = StandIn::github();
    forge.inject(Fault::BreakUpload, "POST /releases/*/assets", 3);
    let repo = shop(&forge).stage("build", PACK).config(json!({ "state": { "ledger": false } }));
    let repo = hosted(&forge, repo);
    let first = release(&repo);
    assert_eq!(first.exits(1).says("by hand").event("release recording failed")["code"], "E222");
    assert_eq!(first.event("github release asset uploaded")["asset"], "b.bin");
    assert!(forge.release(TAG).is_draft);
    assert_eq!(repo.tags(), [TAG]);

    // As if the tag had never left that machine.
    repo.git(["tag", "--delete", TAG]);
    assert_eq!(release(&repo).succeeds().event("github release asset uploaded")["asset"], "a.bin");
    let made = forge.release(TAG);
    assert!(!made.is_draft && made.files() == [FILES[1], FILES[0]]);
}

#[test]
fn a_missing_release_is_made_by_a_fresh_clone_that_has_nothing_else_to_do() {
    for (forge, fault) in both().into_iter().zip([Fault::Status(500), Fault::RetryAfter(3600)]) {
        let repo = hosted(&forge, shop(&forge).pushing().config(for_all()));
        forge.inject(fault, "POST /releases", ALWAYS);
        release(&repo).exits(1).says("E222").says("the next release makes it");
        assert_eq!(owed(&repo), [TAG]);

        forge.heal();
        let fresh = repo.clone_as("fresh");
        release_command(&fresh).run().succeeds().says("no token found");
        let run = release_command(&fresh).args(["--require-release"]).env(TOKEN_VARIABLE, TOKEN);
        assert_eq!(run.run().succeeds().event("github release created")["tag"], TAG);
        assert!(forge.release(TAG).body.contains("- tabs"));
        assert_eq!(repo.journal(), [TAG]);
        assert!(owed(&repo).is_empty());
    }
}

#[test]
fn a_release_that_keeps_failing_holds_back_no_later_one_and_does_not_become_the_latest() {
    let forge = StandIn::github();
    let repo = hosted(&forge, shop(&forge).pushing().config(for_all()));
    forge.inject(Fault::Status(422), "POST /releases", 2);
    release(&repo).exits(1);
    repo.commit("fix(ui): focus");
    repo.push();
    assert_eq!(release(&repo).exits(1).event("github release created")["tag"], "ui@0.1.1");
    assert_eq!(owed(&repo), [TAG]);

    release(&repo).succeeds();
    assert!(!forge.release(TAG).body.contains("focus"));
    assert_eq!(forge.state().latest.as_deref(), Some("ui@0.1.1"));
    assert_eq!(repo.journal(), [TAG, "ui@0.1.1"]);
}

#[test]
fn a_release_whose_tag_is_never_pushed_waits_for_its_commit() {
    let forge = StandIn::github();
    let repo = hosted(&forge, shop(&forge).config(for_all()));
    repo.commit("fix(ui): only here");
    release(&repo).exits(1).says("target_commitish");
    repo.git(["push", "origin", "main"]);
    release(&repo).succeeds().event("github release created");
    assert_eq!(repo.origin().commit_of(TAG), repo.commit_of(TAG));
    assert_eq!(repo.journal(), [TAG]);
}

#[test]
fn a_shared_tag_that_lacks_a_package_is_owed_no_release() {
    let forge = StandIn::github();
    let shared =
        json!({ "versioning": "fixed", "tagFormat": "v{version}", "commit": { "enabled": true } });
    let repo = shop(&forge).package("cli").config(for_all()).config(shared);
    let repo = hosted(&forge, repo.stage("publish", "[ $DISPAT_PACKAGE = cli ]"));
    release(&repo).exits(1).says("E354");
    assert!(owed(&repo).is_empty());
    release(&repo).exits(1);
    assert!(forge.state().releases.is_empty() && repo.origin().tags().is_empty());
}

#[test]
fn a_release_is_forgotten_with_its_tag() {
    let forge = StandIn::github();
    let repo = hosted(&forge, shop(&forge).pushing().config(for_all()));
    forge.inject(Fault::Status(422), "POST /releases", 1);
    release(&repo).exits(1);
    repo.git(["push", "origin", "--delete", TAG]);
    release(&repo).succeeds();
    assert!(owed(&repo).is_empty() && forge.state().releases.is_empty());
}

#[test]
fn a_run_that_dies_before_or_after_its_push_leaves_the_release_to_the_next() {
    for hook in ["afterCommit", "afterPush"] {
        let forge = StandIn::github();
        let repo = shop(&forge).pushing().stage("build", PACK).config(killed_at(hook));
        let repo = hosted(&forge, repo);
        assert_eq!(release(&repo).status.code(), None);
        assert!(forge.state().releases.is_empty());

        let run = release(&after_kill(&repo));
        assert_eq!(run.succeeds().event("github release created")["tag"], TAG);
        let made = forge.release(TAG);
        assert!(!made.is_draft && made.files() == FILES && owed(&repo).is_empty());
        assert_eq!(repo.journal(), [TAG]);
    }
}

#[test]
fn a_run_that_dies_with_its_files_leaves_a_draft() {
    for hook in ["afterCommit", "afterPush"] {
        let forge = StandIn::github();
        let repo = shop(&forge).pushing().stage("build", PACK).config(killed_at(hook));
        let repo = hosted(&forge, repo);
        assert_eq!(release(&repo).status.code(), None);
        std::fs::remove_file(repo.shared("a.bin")).unwrap();

        release(&after_kill(&repo)).exits(1).says("did not upload a.bin, and this one");
        let made = forge.release(TAG);
        assert!(made.is_draft && made.files() == [FILES[1]] && owed(&repo).is_empty());
    }
}

#[test]
fn a_package_without_a_publish_command_is_remembered_too() {
    let forge = StandIn::github();
    let repo = shop(&forge).pushing().config(for_all()).config(json!({ "flow": null }));
    let repo = hosted(&forge, repo.config(killed_at("afterPush")));
    assert_eq!(release(&repo).status.code(), None);
    release(&after_kill(&repo)).succeeds();
    assert!(!forge.release(TAG).is_draft);
}

#[test]
fn a_draft_with_all_its_files_is_found_on_a_later_page_and_published() {
    let forge = StandIn::github();
    forge.state().has_immutable_releases = true;
    forge.inject(Fault::Status(500), "PATCH /releases/*", ALWAYS);
    let repo = hosted(&forge, shop(&forge).pushing().stage("build", PACK));
    release(&repo).exits(1);
    forge.heal();
    let later = (0..250).map(|number| Release { tag: format!("x{number}"), ..Release::default() });
    forge.state().releases.extend(later);

    assert!(release(&repo.clone_as("fresh")).succeeds().codes().is_empty());
    let made = forge.release(TAG);
    assert!(made.is_immutable && made.files() == FILES);
}

#[test]
fn a_release_whose_file_has_changed_stays_a_draft_and_is_reported_once() {
    for is_immutable in [true, false] {
        let forge = StandIn::github();
        forge.state().has_immutable_releases = is_immutable;
        forge.inject(Fault::Status(413), "POST /releases/*/assets", 1);
        let repo = hosted(&forge, shop(&forge).pushing().stage("build", PACK));
        release(&repo).exits(1);
        std::fs::write(repo.shared("a.bin"), "xyz").unwrap();

        let second = release(&repo);
        second.exits(1).says("stays a draft: an earlier run did not upload a.bin,");
        assert_eq!(second.event("github release failed")["code"], "E222");
        release(&repo).succeeds();
        let made = forge.release(TAG);
        assert!(made.is_draft && made.files() == [FILES[1]] && forge.state().latest.is_none());
    }
}
