//! Each refusal says what to do, runs no stage and leaves no lock.

use serde_json::{Value, json};

use super::{chain, single};
use crate::support::{Checkout, Dispat, Monorepo, NOTE};

fn build(repo: Monorepo) -> Checkout {
    repo.stage("build", NOTE).build()
}

/// Runs `release`, which must refuse, and gives the event that says so.
#[track_caller]
fn refusal_of(repo: &Checkout, release: Dispat) -> Value {
    let run = release.json().run();
    let refusal = run.exits(1).events().into_iter().rfind(|event| event["remedy"].is_string());
    assert_eq!((repo.journal(), repo.origin().lock()), (vec![], None));
    refusal.unwrap_or_else(|| panic!("no remedy in:\n{run}"))
}

#[track_caller]
fn refusal(repo: &Checkout) -> Value {
    refusal_of(repo, repo.command(["release"]))
}

#[track_caller]
fn assert_says(refusal: &Value, field: &str, text: &str) {
    assert!(refusal[field].as_str().is_some_and(|value| value.contains(text)), "{refusal:#}");
}

#[test]
fn a_release_needs_git_and_the_top_of_a_repository() {
    let repo = build(single());
    let refused = refusal_of(&repo, repo.command(["release"]).env("PATH", repo.shared("home")));
    assert_eq!(refused["message"], "git prerequisites missing");

    std::fs::remove_dir_all(repo.path(".git")).unwrap();
    assert_says(&refusal(&repo), "error", "is not a git repository root (no .git)");
}

#[test]
fn a_checkout_that_is_behind_is_told_to_pull() {
    let repo = build(single().pushing());
    let other = repo.clone_as("other");
    other.commit("fix(ui): focus");
    other.push();
    let refused = refusal(&repo);
    assert_eq!(refused["error"], "the checkout is behind origin/main; pull before releasing");
    assert_says(&refused, "remedy", "git pull");
}

#[test]
fn a_checkout_without_the_release_tags_is_told_to_fetch_them() {
    let repo = build(chain().pushing().commit("fix(ui): focus"));
    let bare_of_tags = repo.clone_with("other", &["--no-tags"]);
    let refused = refusal(&bare_of_tags);
    assert_eq!(refused["code"], "E196");
    assert_says(&refused, "remedy", "git fetch --tags");
    bare_of_tags.git(["fetch", "--tags"]);
    bare_of_tags.dispat(["release"]).succeeds();
}

#[test]
fn a_shallow_clone_is_told_to_deepen() {
    let repo = build(chain().pushing().commit("fix(ui): focus"));
    let refused = refusal(&repo.clone_with("other", &["--no-local", "--depth=1"]));
    assert!(refused.to_string().contains("git fetch --unshallow"), "{refused:#}");
}

#[test]
fn a_version_that_the_remote_has_on_another_commit_is_refused() {
    let repo = build(chain().pushing().commit("fix(ui): focus"));
    repo.origin().git(["tag", "--force", "core@1.0.0", "main"]);
    assert_eq!(refusal(&repo)["code"], "E191");
}

#[test]
fn a_planned_version_that_another_branch_has_released_is_refused() {
    let repo = build(single().pushing());
    let other = repo.clone_as("other");
    other.git(["switch", "--create", "hotfix"]);
    other.commit("fix(ui): focus");
    other.tag("ui@0.1.0");
    other.push();
    repo.commit("fix(ui): something else");
    let refused = refusal(&repo);
    assert_eq!(refused["code"], "E191");
    assert_says(&refused, "error", "origin already has ui@0.1.0");
}

#[test]
fn only_an_allowed_branch_releases() {
    let repo = build(single().config(json!({ "run": { "allowBranch": ["trunk", "release/*"] } })));
    assert_eq!(
        refusal(&repo)["error"],
        r#"branch "main" is not allowed to release (run.allowBranch: trunk, release/*)"#
    );
    repo.git(["switch", "--detach"]);
    assert_says(&refusal(&repo), "error", "HEAD is detached");
    repo.git(["switch", "--create", "release/1/x"]);
    repo.dispat(["release"]).succeeds();
}

#[test]
fn a_detached_head_that_must_push_is_refused_before_the_lock() {
    let repo = build(single().pushing());
    repo.origin().write_script("hooks/pre-receive", NOTE);
    repo.git(["switch", "--detach"]);
    assert_eq!(refusal(&repo)["code"], "E337");
}

#[test]
fn errors_in_commits_refuse_only_when_the_configuration_says_so() {
    let repo =
        build(single().commit("cancel(nobody): tabs").config(json!({ "commitErrors": "error" })));
    assert_says(&refusal(&repo), "reason", "commitErrors");
    build(single().commit("cancel(nobody): tabs")).dispat(["release"]).succeeds().says("E130");
}

#[test]
fn a_failed_first_hook_refuses() {
    let repo = build(
        single().script("check", "exit 2").config(json!({ "run": { "beforeAll": "check" } })),
    );
    assert_eq!(refusal(&repo)["message"], "beforeAll hook failed, refusing to release");
}

#[test]
fn what_would_stop_the_records_is_found_before_anything_is_built() {
    let obstacles: [fn(&Checkout); 8] = [
        |repo| {
            std::fs::write(repo.shared("home/.gitconfig"), "[user]\nuseConfigOnly = true\n")
                .unwrap()
        },
        |repo| {
            repo.write(
                ".git/config",
                repo.read(".git/config") + "[tag]\ngpgSign = true\n[gpg]\nprogram = false\n",
            )
        },
        |repo| repo.write("packages/ui/CHANGELOG.md/in-the-way", ""),
        |repo| repo.tag("releases"),
        |repo| drop(repo.origin().git(["tag", "releases", "main"])),
        |repo| repo.write(".git/HEAD.lock", ""),
        |repo| repo.write(".git/refs/heads/main.lock", ""),
        |repo| repo.write(".git/refs/tags/releases/1.0.1.lock", ""),
    ];
    for obstacle in obstacles {
        let repo = build(single().pushing().config(json!({ "tagFormat": "releases/{version}" })));
        obstacle(&repo);
        assert_eq!(refusal(&repo)["code"], "E340");
    }
}

#[test]
fn a_blank_commit_message_is_found_before_anything_is_built() {
    let repo = build(single().pushing().config(json!({ "commit": { "messageFormat": " " } })));
    let refusal = refusal(&repo);
    assert_eq!(refusal["code"], "E340");
    assert!(refusal["error"].as_str().unwrap().starts_with("commit.messageFormat is blank"));
}

#[test]
fn tags_that_cannot_be_read_are_not_taken_for_no_tags() {
    let repo = build(chain().commit("fix(ui): focus"));
    repo.git(["pack-refs", "--all"]);
    repo.write(".git/refs/heads/main", repo.commit_of("HEAD") + "\n");
    repo.write(".git/packed-refs", "not what git wrote\n");
    refusal(&repo);
}
