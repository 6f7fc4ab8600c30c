//! Changes outside a proposed package that its build can read.

use serde_json::json;

use super::slips::left_out;
use super::{BRANCH, Project, Style, monorepo, replace};
use crate::support::Monorepo;

fn reason(package: &str, file: &str) -> String {
    format!(
        "{package}: {file} has changed since the package was proposed, and its build may read that file"
    )
}

fn push_file(project: &Project, file: &str, text: &str) {
    project.on_main(|repo| {
        repo.write(file, text);
        repo.commit("build: slipped");
    });
}

/// `cli` and `core` are due, and each has a line of its own in one lock file.
fn with_a_lock_file() -> Monorepo {
    let lock = r#"text=$(sed "s/^$DISPAT_PACKAGE .*/$DISPAT_PACKAGE $DISPAT_NEW_VERSION/" ../../all.lock)
        echo "$text" >../../all.lock"#;
    (monorepo().file("all.lock", "cli 1.0.0\n\nleft-pad 1\n\ncore 1.0.0\n").script("lock", lock))
        .config(json!({ "autoVersion": { "syncLock": "lock" } }))
        .change("cli", "fix(cli): a")
        .change("core", "fix(core): b")
}

#[test]
fn a_shared_file_holds_every_package_back_until_the_next_proposal() {
    for (style, file) in [
        (Style::Merge, "build.sh"),
        (Style::Squash, "tools/tsconfig.base.json"),
        (Style::Rebase, "dispat.json"),
    ] {
        let project = Project::new(with_a_lock_file());
        project.run("propose").succeeds();
        push_file(&project, file, &format!("{}\n", project.repo.read("dispat.json")));
        project.merge(style);
        assert_eq!(left_out(&project), [reason("cli", file), reason("core", file)]);
        assert_eq!(project.repo.journal(), [""; 0]);

        project.run("propose").succeeds();
        let merge = project.merge(style);
        assert_eq!((left_out(&project).len(), project.repo.journal().len()), (0, 2));
        assert_eq!(project.repo.origin().commit_of("cli@1.0.1"), merge);
    }
}

#[test]
fn a_change_of_the_lock_file_does_not_hide_behind_that_of_the_proposal() {
    for style in [Style::Merge, Style::Squash] {
        let project = Project::new(with_a_lock_file());
        project.run("propose").succeeds();
        project.on_main(|repo| {
            replace(repo, "all.lock", "left-pad 1", "left-pad 2");
            repo.commit("build: slipped");
        });
        project.merge(style);
        assert_eq!(left_out(&project), [reason("cli", "all.lock"), reason("core", "all.lock")]);
    }
}

#[test]
fn a_change_that_is_made_in_the_merge_commit_has_slipped_in_too() {
    let project = Project::new(with_a_lock_file());
    project.run("propose").succeeds();
    project.on_main(|repo| {
        repo.git(["merge", "--no-ff", "--no-commit", &format!("origin/{BRANCH}")]);
        replace(repo, "all.lock", "left-pad 1", "left-pad 2");
        repo.commit("Merge the proposal");
    });
    assert_eq!(left_out(&project), [reason("cli", "all.lock"), reason("core", "all.lock")]);
}

#[test]
fn a_file_that_is_added_to_the_request_is_not_squashed_into_the_release() {
    let project = Project::new(with_a_lock_file());
    project.run("propose").succeeds();
    project.on_proposal(|repo| {
        repo.write("Makefile", "");
        repo.commit("build: on the way");
    });
    project.merge(Style::Squash);
    assert_eq!(left_out(&project), [reason("cli", "Makefile"), reason("core", "Makefile")]);
}

#[test]
fn a_change_that_was_taken_back_holds_nothing_back() {
    let project = Project::proposed();
    push_file(&project, "build.sh", "");
    project.on_main(|repo| drop(repo.git(["revert", "--no-edit", "HEAD"])));
    project.merge(Style::Squash);
    assert_eq!((left_out(&project).len(), project.repo.journal().len()), (0, 2));
}

#[test]
fn two_proposals_that_write_one_lock_file_are_both_released() {
    for style in [Style::Merge, Style::Squash, Style::Rebase] {
        let project = Project::new(with_a_lock_file());
        project.run("propose -p cli").succeeds();
        project.run("propose -p core").succeeds();
        project.merge_branch(&format!("{BRANCH}--cli"), style);
        project.merge_branch(&format!("{BRANCH}--core"), style);
        assert_eq!(project.show("main", "all.lock").matches("1.0.1").count(), 2);
        assert_eq!((left_out(&project).len(), project.repo.journal().len()), (0, 2), "{style:?}");
    }
}

#[test]
fn a_provider_that_is_not_due_holds_back_its_consumers_and_no_other_package() {
    let project = Project::new(monorepo().change("ui", "fix(ui): a").change("cli", "fix(cli): b"));
    project.run("propose").succeeds();
    project.push("core", "refactor(core): slipped");
    project.merge(Style::Squash);
    assert_eq!(left_out(&project), [reason("ui", "packages/core/source.txt")]);
    assert_eq!(project.repo.journal(), ["cli@1.0.1 1.0.1 fix(cli): b"]);
}

#[test]
fn the_files_of_a_package_at_the_top_are_shared_with_those_inside_it() {
    let top = json!({ "packages": { "shop": { "path": "." } } });
    let project = Project::new(monorepo().config(top).change("cli", "fix(cli): a"));
    project.run("propose -p cli").succeeds();
    push_file(&project, "build.sh", "");
    project.merge_branch(&format!("{BRANCH}--cli"), Style::Squash);
    assert_eq!(left_out(&project), [reason("cli", "build.sh")]);
}

#[test]
fn a_proposal_from_a_history_that_was_rewritten_is_made_again() {
    let project = Project::proposed();
    project.repo.git(["fetch", "--quiet"]);
    project.repo.git(["commit", "--amend", "--no-edit", "--date=2001-01-01T00:00:00Z"]);
    project.repo.git(["cherry-pick", &format!("origin/{BRANCH}")]);
    project.repo.git(["push", "--quiet", "--force", "origin", "main"]);
    assert!(left_out(&project)[0].ends_with("is not in the recent history of the merge"));

    project.run("propose").succeeds();
    project.merge(Style::Squash);
    assert_eq!((left_out(&project).len(), project.repo.journal().len()), (0, 2));
}
