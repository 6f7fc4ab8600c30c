//! The records that a run makes for earlier ones.

use serde_json::json;

use super::{entries, forbid, headings};
use crate::support::{Monorepo, UPLOAD};

fn single() -> Monorepo {
    super::single().runs_in_a_folder()
}

#[test]
fn a_recovered_tag_that_the_server_refuses_holds_back_no_other_tag() {
    let sees_tags =
        format!(r#"git ls-remote --tags --refs origin '*@*' >"$SANDBOX/seen"; {UPLOAD}"#);
    let repo =
        single().package("app").commit("feat(app): menu").stage("publish", &sees_tags).build();
    forbid(&repo, "refs/heads/main");
    repo.dispat(["release"]).exits(1);

    forbid(&repo, "refs/tags/app@0.1.0");
    let fresh = repo.clone_as("fresh");
    fresh.change("ui", "fix(ui): focus");
    fresh.dispat(["release"]).exits(1).says("E224").says("not allowed");
    let seen = std::fs::read_to_string(repo.shared("seen")).unwrap();
    assert!(seen.contains("refs/tags/ui@0.1.0"), "the new version went out first: {seen}");
    assert_eq!(repo.origin().tags(), ["ui@0.1.0", "ui@0.1.1"]);
    assert_eq!(entries(&repo), ["app@0.1.0 published"]);

    forbid(&repo, "nothing");
    repo.clone_as("third").dispat(["release"]).succeeds();
    assert_eq!((repo.journal().len(), entries(&repo)), (3, Vec::new()));
    assert_eq!(headings(&repo, "app"), ["app@0.1.0"]);
}

#[test]
fn a_recovered_release_moves_its_alias() {
    let aliases = json!({ "aliasTags": [{ "format": "ui-v{major}", "moving": true }] });
    for is_fresh in [false, true] {
        let repo = single().config(aliases.clone()).build();
        repo.dispat(["release"]).succeeds();
        repo.change("ui", "fix(ui): focus");
        repo.git(["push"]);
        forbid(&repo, "refs/heads/main");
        repo.dispat(["release"]).exits(1);
        forbid(&repo, "nothing");
        let next = if is_fresh { repo.clone_as("fresh") } else { repo.clone() };
        next.dispat(["release"]).succeeds();
        assert_eq!(repo.origin().commit_of("ui-v0"), repo.origin().commit_of("ui@0.1.1"));
    }
}

#[test]
fn a_release_commit_that_a_hook_refuses_is_made_by_the_next_run() {
    let repo = single().build();
    repo.write_script(".git/hooks/commit-msg", "exit 1");
    repo.dispat(["release"]).exits(1).says("E223").says("the ledger has them");
    assert_eq!(repo.origin().tags(), [""; 0]);
    repo.clone_as("fresh").dispat(["release"]).succeeds();
    assert_eq!((repo.journal().len(), headings(&repo, "ui")), (1, vec!["ui@0.1.0".into()]));
}
