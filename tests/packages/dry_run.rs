//! `dispat release --dry-run`.

use serde_json::json;

use super::{command, fail, pair, published};
use crate::support::NOTE;

#[test]
fn a_rehearsal_shows_the_diff_the_tags_and_the_files_and_leaves_no_trace() {
    let repo = pair("npm", "^1.0.0").file("notes.txt", "old").file("packages/ui/made.txt", "old");
    let repo =
        repo.stage("postBuild", "[ ! -e made.txt ] || echo new >made.txt").stage("announce", NOTE);
    let hooks = json!({ "run": { "postAll": "announce" }, "scripts": { "commit": format!("'{}' commit --tag", env!("CARGO_BIN_EXE_dispat")) } });
    let repo = repo.config(hooks).config(json!({ "flow": { "postVersion": "commit" } }));
    let repo = repo.commit("feat(core)^!: two").build();
    repo.write("notes.txt", "an edit of mine");
    repo.origin().hold_lock("another run");
    fail(&repo, "whoami");
    let state = || {
        [
            repo.origin().git(["for-each-ref"]),
            repo.git(["for-each-ref"]),
            repo.git(["status", "--porcelain"]),
        ]
    };
    let before = state();

    let run = command(&repo, &["release", "--dry-run"]).run();
    run.succeeds().says("A release would write these tags:\n  core@2.0.0\n  ui@1.0.1\n");
    run.says(r#"+{"name":"ui","version":"1.0.1","dependencies":{"core":"^2.0.0"}}"#);
    run.says("+++ b/package-lock.json").says("+## core@2.0.0").says("| made.txt");
    run.says("a release would be refused");
    assert_eq!((state(), repo.read("notes.txt")), (before, "an edit of mine".into()));
    assert_eq!((published(&repo), repo.journal()), (Vec::new(), vec!["install".into()]));
    assert!(repo.read(".git/dispat/dry-run.patch").contains("+new"));
}

#[test]
fn a_rehearsal_fails_where_the_release_would_and_works_on_any_branch() {
    let repo = pair("npm", "^1.0.0").commit("fix(core,ui): a").build();
    repo.git(["checkout", "--detach"]);
    fail(&repo, "pack-ui");
    let run = command(&repo, &["release", "--dry-run"]).run();
    run.exits(1).says("tags:\n  core@1.0.1\n").says("It would not publish:\n  ui (failed)");
    assert_eq!(repo.git(["status", "--porcelain"]), "");
}
