//! Branches that move while a release runs, runs that wait, and tags that are pushed apart.

use serde_json::json;

use super::{entries, forbid, headings};
use crate::support::git_server::GitServer;
use crate::support::{Checkout, GATE, Monorepo, Running, UPLOAD, wait_until};

fn single() -> Monorepo {
    super::single().runs_in_a_folder()
}

/// A release that stands in its publish command, and another clone.
fn publishing(args: &[&str]) -> (Checkout, Running, Checkout) {
    let repo = single().stage("publish", &format!("{GATE}\n{UPLOAD}")).build();
    let (other, run) = (repo.clone_as("other"), repo.command(args).spawn());
    repo.wait_at_gate();
    (repo, run, other)
}

fn waiting(repo: &Checkout) -> Running {
    let mut run = repo.command(["release", "--wait", "5m"]).spawn();
    wait_until("it to wait", || {
        run.has_ended() || run.stdout().contains("waiting for another release")
    });
    run
}

#[test]
fn a_merge_during_publishing_stays_pending_and_the_release_succeeds() {
    let (repo, run, other) = publishing(&["release"]);
    let source = repo.commit_of("HEAD");
    other.change("ui", "fix(ui): focus");
    other.git(["push"]);
    repo.open_gate();
    run.wait().succeeds();

    let origin = repo.origin();
    assert_eq!(origin.commit_of("ui@0.1.0^"), source);
    assert_eq!(
        [origin.commit_of("main^1"), origin.commit_of("main^2")],
        [other.commit_of("HEAD"), repo.commit_of("HEAD")]
    );
    assert_eq!(repo.read("packages/ui/source.txt"), "", "the work tree is not touched");
    let status = repo.clone_as("fresh").command(["status"]).json().run();
    assert_eq!(status.succeeds().event("● changed")["version"], "0.1.0 -> 0.1.1");
    assert_eq!(status.codes(), [""; 0]);
}

#[test]
fn a_conflict_or_a_rewritten_branch_pushes_no_tag_and_leaves_the_rest_to_the_ledger() {
    for why in ["conflicts with it in packages/ui/CHANGELOG.md", "history has been rewritten"] {
        let (repo, run, other) = publishing(&["release"]);
        if why.starts_with("conflicts") {
            other.write("packages/ui/CHANGELOG.md", "By hand.\n");
            other.commit("docs(ui): start a changelog");
        } else {
            other.git(["commit", "--amend", "--allow-empty", "--message", "feat(ui): other tabs"]);
        }
        other.git(["push", "--force"]);
        repo.open_gate();
        run.wait().exits(1).says("E224").says(why);
        assert_eq!(
            (repo.origin().tags(), entries(&repo)),
            (Vec::new(), vec!["ui@0.1.0 published".into()])
        );
        other.dispat(["release"]).exits(i32::from(!why.starts_with("conflicts")));
        assert_eq!(repo.journal(), ["ui@0.1.0"]);
    }
}

#[test]
fn two_merges_a_moment_apart_both_ship() {
    let (repo, first, other) = publishing(&["release", "--wait", "5m"]);
    other.change("ui", "fix(ui): focus");
    other.git(["push"]);
    let second = waiting(&other);
    repo.open_gate();
    first.wait().succeeds();
    second.wait().succeeds().says("fast-forwarded");
    assert_eq!(repo.journal(), ["ui@0.1.0", "ui@0.1.1"]);
    assert_eq!(headings(&repo, "ui"), ["ui@0.1.1", "ui@0.1.0"]);
}

#[test]
fn a_run_that_waits_moves_over_nobody_elses_commit_and_no_edit() {
    let repo = single().package("app").commit("feat(app): menu").build();
    let [edited, behind] = ["edited", "behind"].map(|name| repo.clone_as(name));
    repo.dispat(["release", "--package", "ui"]).succeeds();
    edited.write("packages/ui/source.txt", "in progress");
    edited.dispat(["release", "--wait", "1s"]).exits(1).says("is behind");

    repo.commit("chore(release): by hand");
    repo.git(["push"]);
    let head = behind.commit_of("HEAD");
    behind.dispat(["release", "--wait", "1s"]).exits(1).says("is behind");
    assert_eq!(behind.commit_of("HEAD"), head);
}

#[test]
fn a_message_that_names_an_old_release_does_not_make_a_release_commit() {
    let repo = single().build();
    repo.dispat(["release"]).succeeds();
    let behind = repo.clone_as("behind");
    repo.change("ui", "chore(release): ui@0.1.0");
    repo.git(["push"]);
    behind.dispat(["release", "--wait", "1s"]).exits(1).says("is behind");
    assert_eq!(behind.commit_of("HEAD"), repo.commit_of("HEAD^"));
}

#[test]
fn a_wait_covers_the_lease_of_this_machine_and_has_an_end() {
    let (repo, first, other) = publishing(&["release"]);
    other.dispat(["release", "--wait", "300ms"]).exits(1).says("E336");
    other.dispat(["release", "--wait", "5"]).exits(2).says("needs a unit");
    let second = waiting(&repo);
    repo.open_gate();
    first.wait().succeeds();
    second.wait().succeeds();
    assert_eq!(repo.journal(), ["ui@0.1.0"]);
}

#[test]
fn tags_alone_pass_a_protected_branch() {
    for is_enabled in [false, true] {
        let repo =
            single().config(json!({ "commit": { "enabled": is_enabled, "push": "tags" } })).build();
        let source = repo.commit_of("HEAD");
        forbid(&repo, "refs/heads/*");
        repo.dispat(["release"]).succeeds();
        assert_eq!(
            (repo.origin().commit_of("ui@0.1.0"), entries(&repo)),
            (source.clone(), Vec::new())
        );
        assert_eq!(repo.commit_of("HEAD") != source, is_enabled);
    }
}

#[test]
fn tags_follow_the_branch_in_batches() {
    let repo = single().packages(["a", "b"]).commit("feat(a,b): start");
    let repo = repo.config(json!({ "commit": { "tagsPerPush": 2 } })).build();
    let server = GitServer::start(repo.origin().root());
    repo.git(["remote", "set-url", "origin", &server.url()]);
    repo.dispat(["release"]).succeeds();
    let refs = ["refs/heads/main", "refs/tags/a@0.1.0", "refs/tags/b@0.1.0", "refs/tags/ui@0.1.0"];
    let pushes =
        server.requests().into_iter().map(|push| refs.map(|name| u8::from(push.writes(name))));
    let pushes: Vec<_> = pushes.filter(|push| push.contains(&1)).collect();
    assert_eq!(pushes, [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]]);
}
