//! What a publication that has failed, or was cut short, means for the next release.

use rustix::process::Signal;
use serde_json::json;

use super::{entries, verified};
use crate::support::{Checkout, GATE, Monorepo, UPLOAD, only_in};

fn single() -> Monorepo {
    super::single().runs_in_a_folder()
}

/// Uploads, and then fails for as long as `$FAIL` is set.
fn flaky() -> Monorepo {
    single().stage("publish", &format!(r#"{UPLOAD}; eval "$FAIL""#))
}

fn fail_with(repo: &Checkout, command: &str) {
    repo.command(["release"]).env("FAIL", command).run().exits(1);
}

#[test]
fn a_publication_that_was_cut_short_waits_for_a_person_who_is_given_both_commands() {
    for (cut, word, uploads) in [
        ("kill -s KILL $$", "--published", 1),
        ("sh -c 'kill -s KILL $$'; exit $?", "--published", 1),
        ("exit 124", "--not-published", 2),
    ] {
        let repo = flaky().build();
        fail_with(&repo, cut);
        let fresh = repo.clone_as("fresh");
        fresh.dispat(["doctor"]).exits(1).says("FAIL  the release that is due").says("E228");
        (fresh.dispat(["release"]).exits(1).says("E228"))
            .says("`dispat recover --yes --published ui`")
            .says("`dispat recover --yes --not-published ui`");
        assert_eq!(repo.journal().len(), 1, "{cut}");

        fresh.dispat(["recover", "--yes", word, "ui"]).succeeds();
        fresh.dispat(["doctor"]).succeeds();
        fresh.dispat(["release"]).succeeds();
        assert_eq!((repo.journal().len(), entries(&repo)), (uploads, Vec::new()), "{cut}");
    }
}

#[test]
fn an_interrupted_publication_is_started_again_only_under_on_unknown_publish() {
    for (policy, status, uploads) in
        [(None, 1, 1), (Some("retryFailed"), 1, 1), (Some("publish"), 0, 2)]
    {
        let repo = single().stage("publish", &format!("{UPLOAD}\n{GATE}"));
        let repo = repo.config(json!({ "state": { "onUnknown": policy } })).build();
        let mut run = repo.command(["release"]).spawn();
        repo.wait_at_gate();
        run.signal(Signal::TERM);
        run.wait().exits(1);
        repo.open_gate();
        repo.dispat(["release"]).exits(status);
        assert_eq!(repo.journal().len(), uploads, "{policy:?}");
    }
}

#[test]
fn a_reported_failure_is_retried_while_only_other_files_change() {
    let repo = flaky().package("app").build();
    fail_with(&repo, "exit 1");
    let recovered = repo.dispat(["recover", "--yes"]);
    recovered.succeeds().says("leave to the next release").says("its publish command failed");
    repo.write("ci.yaml", "token: another");
    repo.change("app", "chore(app): tidy");
    repo.git(["push"]);
    repo.clone_as("fresh").dispat(["release"]).succeeds();
    assert_eq!((repo.origin().tags(), entries(&repo)), (vec!["ui@0.1.0".into()], Vec::new()));
}

#[test]
fn a_reported_failure_counts_as_unknown_once_the_package_has_changed() {
    for message in ["fix(ui): same version", "feat(ui)!: another version", "chore(release): tidy"] {
        let repo = flaky().build();
        fail_with(&repo, "exit 1");
        repo.change("ui", message);
        repo.git(["push"]);
        repo.dispat(["release"]).exits(1).says("E228").says("files have changed since");
        repo.dispat(["recover", "--yes"]).exits(1).says("--published ui");
        assert_eq!(repo.journal(), ["ui@0.1.0"], "{message}");
    }
}

#[test]
fn an_uncommitted_edit_is_other_files_too_before_the_failure_or_after() {
    for is_edited_first in [true, false] {
        let repo = flaky().build();
        let edit =
            |is_due: bool| repo.write("packages/ui/source.txt", if is_due { "edit" } else { "" });
        edit(is_edited_first);
        repo.command(["release", "--allow-dirty"]).env("FAIL", "exit 1").run().exits(1);
        edit(!is_edited_first);
        repo.dispat(["release", "--allow-dirty"]).exits(1).says("E228");
        assert_eq!(repo.journal(), ["ui@0.1.0"]);
    }
}

#[test]
fn a_failed_version_is_not_tried_again_with_another_version_of_its_provider() {
    let publish = format!("{UPLOAD}\n{}", only_in("app", r#"eval "$FAIL""#));
    let repo = single().package("app").depends("app", &["ui"]).commit("feat(app): menu");
    let repo = repo.stage("publish", &publish).build();
    fail_with(&repo, "exit 1");
    fail_with(&repo, "exit 1");
    repo.dispat(["doctor"]).succeeds();
    repo.change("ui", "feat(ui)^!: another interface");
    for command in [&["doctor"][..], &["release", "--dry-run"], &["release"]] {
        repo.dispat(command).exits(1).says("E228").says("other versions of its providers");
    }
    assert_eq!(repo.journal(), ["ui@0.1.0", "app@0.1.0", "app@0.1.0", "ui@1.0.0"]);
}

#[test]
fn a_failure_is_remembered_through_runs_that_do_not_get_as_far() {
    let repo =
        flaky().package("app").commit("feat(app): menu").stage("build", "[ -z \"$BROKEN\" ]");
    let repo = repo.build();
    repo.command(["release", "--package", "ui"]).env("FAIL", "exit 1").run().exits(1);
    repo.dispat(["release", "--package", "app"]).succeeds();
    repo.command(["release"]).env("BROKEN", "yes").run().exits(1);
    repo.change("ui", "fix(ui): focus");
    repo.dispat(["release"]).exits(1).says("E228");
    assert_eq!(repo.journal(), ["ui@0.1.0", "app@0.1.0"]);
}

#[test]
fn a_failed_version_leaves_the_ledger_once_a_higher_one_is_published() {
    let repo = flaky().build();
    fail_with(&repo, "exit 1");
    repo.commit("feat(ui)!: the same files");
    repo.dispat(["release"]).succeeds();
    assert_eq!((repo.origin().tags(), entries(&repo)), (vec!["ui@1.0.0".into()], Vec::new()));
}

#[test]
fn a_version_that_the_registry_had_before_is_refused_with_its_consumers() {
    let repo = verified(single().package("app").depends("app", &["ui"]).commit("feat(app): menu"));
    let repo = repo.build();
    std::fs::write(repo.shared("journal"), "ui@0.1.0\n").unwrap();
    repo.dispat(["release"]).exits(1).says("E353").says("git tag -a ui@0.1.0 <commit>");
    assert_eq!((repo.journal().len(), repo.origin().tags()), (1, Vec::new()));

    repo.commit("release(ui): skip a version\n\nRelease-As: 0.2.0");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.origin().tags(), ["app@0.1.0", "ui@0.2.0"]);
}

#[test]
fn a_registry_that_cannot_be_asked_blocks_no_first_attempt_and_vouches_for_no_failure() {
    single().stage("verifyPublish", "exit 2").build().dispat(["release"]).succeeds();

    let unreachable_at_first = r#"[ -e "$SANDBOX/journal" ] || exit 2"#;
    let repo = flaky().stage("verifyPublish", unreachable_at_first).build();
    fail_with(&repo, "exit 1");
    repo.dispat(["release"]).exits(1).says("E228").says("may be another upload");
    assert_eq!(repo.origin().tags(), [""; 0]);
}

#[test]
fn presence_after_a_failure_counts_only_for_a_single_publish_command() {
    let repo = verified(flaky()).build();
    repo.command(["release"]).env("FAIL", "exit 1").run().succeeds().says("W353");

    let two = json!({ "flow": { "publish": ["publish", "image"] } });
    let repo = verified(single()).script("image", "false").config(two).build();
    for command in ["release", "release", "recover"] {
        let run =
            repo.dispat([command].into_iter().chain((command == "recover").then_some("--yes")));
        run.exits(1).says("not all of its publish commands were seen to succeed");
    }
    assert_eq!(repo.origin().tags(), [""; 0]);
    repo.dispat(["recover", "--yes", "--published", "ui"]).succeeds();
    repo.dispat(["release"]).succeeds();
    assert_eq!((repo.journal().len(), repo.origin().tags()), (1, vec!["ui@0.1.0".into()]));
}
