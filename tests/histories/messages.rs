//! Messages as forges, bots and git write them.

use serde_json::json;

use crate::support::{Checkout, Monorepo};

fn released() -> Monorepo {
    Monorepo::new().packages(["api", "ui"]).tag("api@1.0.0").tag("ui@1.0.0")
}

/// The versions that `status` plans, and its codes.
fn planned(repo: &Checkout) -> (Vec<String>, Vec<String>) {
    let status = repo.command(["status"]).json().run();
    let changed = status.succeeds().events_with("message", "● changed");
    let line = |event: &serde_json::Value| {
        format!("{} {}", event["package"].as_str().unwrap(), event["version"].as_str().unwrap())
    };
    (changed.iter().map(line).collect(), status.codes())
}

#[track_caller]
fn assert_plans_quietly(repo: &Checkout, versions: &[&str]) {
    let (planned, codes) = planned(repo);
    assert_eq!(planned, versions);
    assert_eq!(codes, [""; 0]);
}

#[test]
fn a_bot_releases_the_package_that_it_touches_and_not_what_it_quotes() {
    let message = "Fix(deps): bump left-pad (#7)\n\n<details>\n\nBREAKING CHANGE: theirs\n\n\
                   </details>\n\n---\nupdated-dependencies:\n- dependency-name: left-pad\n...\n\n\
                   Signed-off-by: Bot <bot@example.com>";
    assert_plans_quietly(&released().change("ui", message).build(), &["ui 1.0.0 -> 1.0.1"]);
}

#[test]
fn a_pull_request_is_listed_once_and_claims_nothing_of_the_main_line() {
    let repo = released().config(json!({ "commitErrors": "error" })).build();
    repo.git(["branch", "topic"]);
    repo.change("api", "docs: explain paging");
    repo.git(["switch", "topic"]);
    repo.change("ui", "feat: add tabs");
    repo.git(["merge", "main", "-m", "fix: catch up with main"]);
    repo.git(["switch", "main"]);
    let message = "Merge pull request #7 from acme/topic\n\nfeat: add tabs";
    repo.git(["merge", "--no-ff", "topic", "-m", message]);

    assert_plans_quietly(&repo, &["ui 1.0.0 -> 1.1.0"]);
    assert_eq!(repo.dispat(["preview"]).succeeds().stdout.matches("add tabs").count(), 1);
}

#[test]
fn git_revert_takes_a_pending_change_back_and_a_second_revert_restores_it() {
    let repo = released().change("ui", "feat!: remove callbacks").build();
    repo.git(["revert", "--no-edit", "HEAD"]);
    assert_plans_quietly(&repo, &[]);
    repo.git(["revert", "--no-edit", "HEAD"]);
    assert_plans_quietly(&repo, &["ui 1.0.0 -> 2.0.0"]);
}

#[test]
fn a_release_commit_of_any_format_leaves_nothing_to_release() {
    let config = json!({
        "parser": { "scopes": "topics", "otherCommits": "patch" },
        "commit": { "messageFormat": "Publish {tags}" },
    });
    let repo = released().pushing().config(config).change("ui", "Tidy up").build();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.git(["log", "-1", "--format=%s"]).trim(), "Publish ui@1.0.1");
    // As if the tag had been pinned to the commit before, so that the release commit is pending.
    repo.git(["tag", "--force", "ui@1.0.1", "HEAD^"]);
    assert_plans_quietly(&repo, &[]);
}

#[test]
fn an_empty_commit_is_for_the_package_at_the_root_but_one_outside_the_workspace_is_not() {
    let repo = Checkout::empty();
    repo.write("tool/dispat.json", r#"{"packages": {"tool": {"path": "."}}}"#);
    repo.commit("chore: start");
    repo.tag("tool@1.0.0");
    repo.write("elsewhere.txt", "");
    repo.commit("feat: not about the tool");
    repo.commit("fix: publish again");
    repo.command(["status"]).in_dir("tool").json().run().succeeds().says("1.0.0 -> 1.0.1");
}

#[test]
fn a_new_package_does_not_take_the_earlier_commits_that_had_its_name_as_a_topic() {
    let repo = released().change("ui", "feat(auth)!: use tokens").build();
    repo.commit("fix(auth): plan the package");
    repo.write("packages/auth/main.txt", "new");
    repo.commit("feat(auth): add the package");

    assert_plans_quietly(&repo, &["auth 0.0.0 -> 0.1.0", "ui 1.0.0 -> 2.0.0"]);
    let preview = repo.dispat(["preview"]);
    let notes = &preview.succeeds().stdout;
    assert_eq!(notes.matches("use tokens").count(), 1);
    assert_eq!(notes.matches("plan the package").count(), 1);
}
