//! What a release makes of the entries that earlier ones have left.

use rustix::process::Signal;
use serde_json::json;

use super::{LEDGER, crashed, entries, forbid, headings, refusing, republishing, single, verified};
use crate::support::{GATE, UPLOAD, only_in};

#[test]
fn after_a_rejected_push_the_next_run_records_the_version_and_gives_later_commits_the_next() {
    let repo = single().build();
    let source = repo.commit_of("HEAD");
    forbid(&repo, "refs/heads/main");
    repo.dispat(["release"]).exits(1).says("E224").says("the ledger has them");
    assert_eq!(
        (entries(&repo), repo.origin().tags()),
        (vec!["ui@0.1.0 published".into()], Vec::new())
    );

    forbid(&repo, "nothing");
    let fresh = repo.clone_as("fresh");
    fresh.change("ui", "fix(ui): focus");
    fresh.git(["push"]);
    fresh.dispat(["release"]).succeeds().says("W352");
    assert_eq!(repo.journal(), ["ui@0.1.0", "ui@0.1.1"]);
    assert_eq!(repo.origin().commit_of("ui@0.1.0"), source);
    assert_eq!(
        (headings(&repo, "ui"), entries(&repo)),
        (vec!["ui@0.1.1".into(), "ui@0.1.0".into()], Vec::new())
    );
    let changelog = fresh.read("packages/ui/CHANGELOG.md");
    let (newer, older) = changelog.split_once("## ui@0.1.0").unwrap();
    assert!(
        newer.contains("focus") && !newer.contains("tabs") && older.contains("tabs"),
        "{changelog}"
    );
}

#[test]
fn the_checkout_whose_push_failed_pushes_the_tag_that_it_has() {
    let repo = single().build();
    forbid(&repo, "refs/heads/main");
    repo.dispat(["release"]).exits(1);
    forbid(&repo, "nothing");
    repo.dispat(["release", "--require-release"]).succeeds();
    assert_eq!(repo.origin().commit_of("ui@0.1.0"), repo.origin().commit_of("main"));
    assert_eq!((repo.journal(), entries(&repo)), (vec!["ui@0.1.0".into()], Vec::new()));
}

#[test]
fn tags_that_a_pipeline_has_not_pushed_are_written_again_and_publish_nothing() {
    let repo = single().config(json!({ "commit": null })).build();
    repo.dispat(["release"]).succeeds();
    let (fresh, written) = (repo.clone_as("fresh"), repo.origin().commit_of(LEDGER));
    repo.dispat(["release", "--require-release"]).exits(3);
    fresh.dispat(["release"]).succeeds();
    assert_eq!((fresh.tags(), repo.journal()), (vec!["ui@0.1.0".into()], vec!["ui@0.1.0".into()]));
    fresh.push();
    fresh.dispat(["release"]).succeeds();
    assert_eq!(
        repo.origin().commit_of(LEDGER),
        written,
        "a release that publishes nothing has nothing to write"
    );
}

#[test]
fn a_version_from_another_history_is_not_published_again() {
    let repo = single().config(json!({ "commit": null })).build();
    repo.commit("docs(ui): never pushed");
    repo.dispat(["release"]).succeeds();
    repo.clone_as("fresh")
        .dispat(["release"])
        .exits(1)
        .says("E228")
        .says("tag it on a commit that HEAD reaches");
    assert_eq!(repo.journal(), ["ui@0.1.0"]);
}

#[test]
fn nor_is_one_that_may_have_come_from_another_history() {
    let repo = single().stage("publish", &format!("{UPLOAD}\n{GATE}")).build();
    repo.commit("docs(ui): never pushed");
    let mut run = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    run.signal(Signal::TERM);
    run.wait().exits(1);
    repo.open_gate();
    let run = repo.clone_as("fresh").dispat(["release"]);
    run.exits(1)
        .says("E228")
        .says("may have been published from a commit that HEAD does not reach");
    assert_eq!((repo.journal().len(), entries(&repo)), (1, vec!["ui@0.1.0 stopped".into()]));
}

#[test]
fn a_publication_is_written_down_before_its_named_lock_is_returned() {
    let lock = json!({ "scripts": ["publish"], "key": "registry" });
    let repo = single().config(json!({ "locks": { "registry": lock } })).build();
    repo.origin().write_script("hooks/update", r#"echo "$1" >>written"#);
    repo.dispat(["release"]).succeeds();
    let (written, lock) = (repo.origin().read("written"), "refs/dispat/locks/registry");
    let written: Vec<_> = written.lines().filter(|name| [LEDGER, lock].contains(name)).collect();
    assert_eq!(written, [lock, LEDGER, LEDGER, lock, LEDGER]);
}

#[test]
fn a_started_entry_fails_its_package_until_its_lease_lapses_and_the_registry_has_answered() {
    let repo = single().package("app").depends("app", &["ui"]).commit("feat(app): menu");
    let repo = crashed(verified(repo), true);
    // The manual way: plain git.
    repo.git(["push", "origin", "--delete", "dispat-release-lock"]);
    let run = repo.command(["release"]).json().run();
    run.exits(1).says("E228").says("its lease ends at");
    assert_eq!(run.event("skipped")["package"], "app");

    // The registry settles what it has. Only a person can say that a reserved version will never come.
    repo.origin().lapse_leases();
    repo.dispat(["release"]).exits(1).says("W352").says("--not-published app");
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
    repo.dispat(["recover", "--yes"]).succeeds();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["ui@0.1.0", "app@0.1.0"]);
}

#[test]
fn a_started_entry_that_nothing_vouches_for_is_published_again_only_if_that_is_asked_for() {
    for (repo, refusal) in [
        (republishing(single()), None),
        (single(), Some("look in the registry, then run `dispat recover")),
        (refusing(single()), Some("look in the registry, then run `dispat recover")),
        (verified(single()), Some("its publisher may still be running")),
        (single().stage("verifyPublish", "exit 2"), Some("verifyPublish cannot tell")),
    ] {
        let repo = crashed(repo, false);
        repo.git(["push", "origin", "--delete", "dispat-release-lock"]);
        repo.origin().lapse_leases();
        let run = repo.dispat(["release"]);
        match refusal {
            Some(words) => run.exits(1).says("E228").says(words),
            None => run.succeeds().says("W352"),
        };
        assert_eq!(repo.journal().len(), usize::from(refusal.is_none()));
    }
}

#[test]
fn a_failed_publication_is_forgotten_only_if_nothing_asks_for_more() {
    let failing = || single().stage("publish", "false");
    for (repo, left) in [
        (republishing(failing()), &[][..]),
        (failing(), &["ui@0.1.0 stopped"]),
        (verified(failing()), &[]),
        (refusing(failing()), &["ui@0.1.0 stopped"]),
        (failing().stage("verifyPublish", "exit 2"), &["ui@0.1.0 stopped"]),
    ] {
        let repo = repo.build();
        repo.dispat(["release"]).exits(1);
        assert_eq!(entries(&repo), left);
    }
    let repo = verified(single().stage("publish", &format!("{UPLOAD}; false"))).build();
    repo.command(["release"]).json().run().succeeds().says("present");
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
}

#[test]
fn an_interrupted_publication_is_stopped_and_owed_if_the_registry_lacks_it() {
    let repo = verified(single().stage("publish", &format!("{GATE}\n{UPLOAD}"))).build();
    let mut run = repo.command(["release"]).spawn();
    repo.wait_at_gate();
    run.signal(Signal::TERM);
    run.wait().exits(1);
    assert_eq!(entries(&repo), ["ui@0.1.0 stopped"]);
    repo.open_gate();
    repo.dispat(["release"]).succeeds();
    assert_eq!((repo.journal(), entries(&repo)), (vec!["ui@0.1.0".into()], Vec::new()));
}

#[test]
fn a_run_whose_lock_is_deleted_under_it_shares_no_version_with_the_next() {
    let publish = format!("{}\n{UPLOAD}", only_in("ui", GATE));
    let repo =
        single().package("zoo").commit("feat(zoo): lions").config(json!({ "concurrency": 1 }));
    let repo = repo.stage("publish", &publish).build();
    let (second, first) = (repo.clone_as("second"), repo.command(["release"]).spawn());
    repo.wait_at_gate();
    second.git(["push", "origin", "--delete", "dispat-release-lock"]);
    second.dispat(["release"]).exits(1).says("E228");
    repo.open_gate();
    // Its write of the ledger and its read of the lock are under way together, and either tells it.
    let first = first.wait();
    let signs = ["another run has written to the publication ledger", "lock has been deleted"];
    assert!(signs.iter().any(|sign| first.exits(1).says("E336").stdout.contains(sign)));
    assert_eq!(repo.journal(), ["zoo@0.1.0", "ui@0.1.0"]);
    assert_eq!(
        (repo.origin().tags(), entries(&repo)),
        (vec!["ui@0.1.0".into(), "zoo@0.1.0".into()], Vec::new())
    );
}

#[test]
fn a_remote_that_refuses_the_ledger_gets_a_release_only_if_the_ledger_is_switched_off() {
    for repo in [single(), republishing(single()), verified(single())] {
        let repo = repo.build();
        forbid(&repo, "refs/dispat/*");
        repo.dispat(["release"]).exits(1).says("E352").says("state.ledger");
        assert_eq!(repo.journal(), [""; 0]);
    }
    let repo = single().config(json!({ "state": { "ledger": false } })).build();
    forbid(&repo, "refs/dispat/*");
    repo.dispat(["release"]).succeeds().says("W350");

    let repo = refusing(single()).build();
    forbid(&repo, "refs/dispat/*");
    repo.dispat(["release"]).exits(1).says("E352").says("not allowed");
    repo.command(["release"])
        .env("DISPAT_UNSAFE_DISABLE_LOCK", "1")
        .run()
        .exits(1)
        .says("there is no ledger");
    assert_eq!(repo.journal(), [""; 0]);
}

#[test]
fn a_ledger_of_a_newer_format_is_named_and_left_alone() {
    let repo = single().build();
    let other = repo.clone_as("other");
    other.git(["switch", "--orphan", "ledger"]);
    other.write("document", r#"{"format":2}"#);
    other.commit("newer");
    other.git(["push", "origin", &format!("HEAD:{LEDGER}")]);
    repo.dispat(["release"]).exits(1).says("E352").says("has format 2");
    assert_eq!(
        (repo.origin().commit_of(LEDGER), repo.journal()),
        (other.commit_of("HEAD"), Vec::new())
    );
}
