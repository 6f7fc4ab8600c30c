//! Getting the release commit and its tags to the remote.

use serde_json::json;

use super::{chain, single, statuses};
use crate::support::git_server::{Fault, GitServer, On};
use crate::support::{Checkout, Monorepo};

const BRANCH: &str = "refs/heads/main";

fn served(repo: Monorepo) -> (Checkout, GitServer) {
    let repo = repo.pushing().build();
    let server = GitServer::start(repo.origin().root());
    repo.git(["remote", "set-url", "origin", &server.url()]);
    (repo, server)
}

#[test]
fn the_branch_and_the_runs_tags_travel_in_one_push() {
    let (repo, server) = served(chain().commit("fix(core)^: keep the order"));
    repo.tag("private-note");
    repo.tag("ui@1.0.1_trial");
    repo.git(["config", "push.followTags", "true"]);
    repo.dispat(["release"]).succeeds();
    let pushes: Vec<_> =
        server.requests().into_iter().filter(|request| request.writes(BRANCH)).collect();
    assert!(
        matches!(&pushes[..], [push] if push.writes("refs/tags/core@1.0.1") && push.writes("refs/tags/ui@1.0.1"))
    );
    assert_eq!(repo.origin().git(["tag", "--points-at", "main"]), "core@1.0.1\nui@1.0.1");
    for private in ["private-note", "ui@1.0.1_trial"] {
        assert!(!repo.origin().tags().contains(&private.into()), "{private}");
    }
}

#[test]
fn a_push_whose_answer_is_lost_is_read_back() {
    let (repo, server) = served(single());
    server.inject(Fault::DropAnswer, On::writing(BRANCH));
    repo.dispat(["release"]).succeeds().says("the remote has the records");

    let (repo, server) = served(single());
    server.inject(Fault::DropRequest, On::writing(BRANCH));
    repo.dispat(["release"]).exits(1).says("E224");
    assert_eq!(repo.origin().tags(), [""; 0]);
}

#[test]
fn a_branch_that_a_script_checks_out_is_not_pushed() {
    let repo = single().pushing().stage("build", "git checkout -q -b other").build();
    repo.dispat(["release"]).exits(1).says("E224").says("a script has checked out other");
    assert_eq!(repo.origin().git(["branch", "--list", "other"]), "");
}

#[test]
fn without_a_ledger_the_remedy_of_a_failed_push_finishes_the_job() {
    let repo = single().pushing().config(json!({ "state": { "ledger": false } })).build();
    repo.origin().write_script("hooks/update", r#"[ "$1" != refs/heads/main ]"#);
    let run = repo.command(["release"]).json().run();
    assert_eq!(statuses(run.exits(1)), ["ui published"]);
    assert_eq!(repo.origin().git(["for-each-ref", "refs/tags", "refs/dispat/ledger"]), "");

    repo.origin().write_script("hooks/update", "true");
    let failure = run.event("push failed");
    let (_, push) = failure["remedy"].as_str().unwrap().split_once("then git ").unwrap();
    repo.git(push.split(' '));
    repo.clone_as("fresh").dispat(["release", "--require-release"]).exits(3);
}

#[test]
fn a_protected_branch_is_quoted_and_takes_its_tags_down_with_it() {
    let repo = single().pushing().build();
    repo.origin().write_script(
        "hooks/update",
        r#"[ "$1" != refs/heads/main ] || { echo main is protected >&2; false; }"#,
    );
    repo.dispat(["release"]).exits(1).says("E224").says("main is protected");
    assert_eq!(repo.origin().tags(), [""; 0]);
}

#[test]
fn a_tag_that_the_remote_gains_meanwhile_is_replaced_only_if_force_is_written_out() {
    for (force, status, words) in
        [(Some(true), 0, "and was overwritten"), (Some(false), 1, "E221"), (None, 1, "E221")]
    {
        let repo = (single().pushing().config(json!({ "commit": { "force": force } })))
            .stage("publish", r#"git -C "$SANDBOX/origin.git" tag $DISPAT_TAG main"#)
            .build();
        repo.dispat(["release"]).exits(status).says(words);
        assert_eq!(repo.origin().commit_of("main"), repo.commit_of("HEAD"));
        assert_eq!(repo.origin().commit_of("ui@0.1.0") == repo.commit_of("HEAD"), status == 0);
    }
}

#[test]
fn a_run_that_has_lost_its_lock_since_it_published_moves_no_tag() {
    let meanwhile =
        r#"cd "$SANDBOX/origin.git"; git tag -d dispat-release-lock; git tag $DISPAT_TAG main"#;
    let forcing = json!({ "commit": { "force": true } });
    let repo = single().pushing().config(forcing).stage("postPublish", meanwhile).build();
    let source = repo.commit_of("HEAD");
    repo.dispat(["release"]).says("E336").says("tag already exists on the remote, skipped");
    assert_eq!(repo.origin().commit_of("ui@0.1.0"), source);
}

#[test]
fn the_variables_of_a_git_hook_do_not_send_the_records_to_another_repository() {
    let repo = single().runs_on_the_remote().pushing().build();
    let other = repo.clone_as("other");
    repo.write("notes.txt", "staged, and no part of the release");
    repo.git(["add", "notes.txt"]);
    repo.command(["release"]).env("GIT_WORK_TREE", other.root()).run().exits(1).says("refusing");
    repo.command(["release"])
        .env("GIT_DIR", other.path(".git"))
        .env("GIT_INDEX_FILE", other.path(".git/index"))
        .run()
        .succeeds();
    assert_eq!(repo.origin().commit_of("ui@0.1.0"), repo.commit_of("HEAD"));
    assert_eq!(repo.git(["show", "--name-only", "--format="]), "packages/ui/CHANGELOG.md");
    assert_eq!(repo.git(["status", "--porcelain"]), "A  notes.txt");
    assert_eq!(other.tags(), [""; 0]);
    assert_eq!(other.git(["status", "--porcelain"]), "");
}
