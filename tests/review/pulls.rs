//! Somebody with a commit of their own runs `git pull` after the merge of a proposal, and pushes.

use super::slips::left_out;
use super::{BRANCH, Project, Style, monorepo};
use crate::support::Checkout;

/// Git's own message for a pull, a person's, and one that reads like the merge of the proposal.
const MESSAGES: [&str; 3] =
    ["Merge branch 'main' of origin", "sync", "Merge branch 'dispat/proposal/main'"];

fn pull_and_push(colleague: &Checkout, message: &str) {
    colleague.git(["pull", "--no-rebase", "--no-commit"]);
    colleague.commit(message);
    colleague.push();
}

fn change_the_build(colleague: &Checkout) {
    colleague.write("build.sh", "unreviewed");
    colleague.commit("build: another way");
}

#[test]
fn a_pull_of_a_merge_commit_is_passed_over() {
    for message in MESSAGES {
        let project = Project::proposed();
        let colleague = project.fresh_clone();
        let merge = project.merge(Style::Merge);
        change_the_build(&colleague);
        pull_and_push(&colleague, message);
        project.run("release").succeeds();
        assert_eq!(project.repo.origin().commit_of("core@1.1.0"), merge, "{message}");
    }
}

#[test]
fn a_pull_into_a_clone_that_is_older_than_the_proposal_is_passed_over() {
    for (style, message) in [Style::Squash, Style::Rebase, Style::Squash].into_iter().zip(MESSAGES)
    {
        let project = Project::new(monorepo());
        let colleague = project.fresh_clone();
        project.push("core", "feat(core)^: paging");
        project.run("propose").succeeds();
        let merge = project.merge(style);
        change_the_build(&colleague);
        pull_and_push(&colleague, message);
        project.run("release").succeeds();
        assert_eq!(project.repo.origin().commit_of("core@1.1.0"), merge, "{message}");
    }
}

#[test]
fn a_pull_that_has_the_shape_of_the_merge_counts_as_a_slip() {
    for (style, message) in [Style::Squash, Style::Squash, Style::Rebase].into_iter().zip(MESSAGES)
    {
        let project = Project::proposed();
        let colleague = project.fresh_clone();
        project.merge(style);
        change_the_build(&colleague);
        pull_and_push(&colleague, message);
        assert!(left_out(&project)[0].starts_with("core: build.sh has changed"), "{message}");
        assert_eq!(project.repo.journal(), [""; 0]);

        project.run("propose").succeeds();
        project.merge(style);
        assert_eq!((left_out(&project).len(), project.repo.journal().len()), (0, 2));
    }
}

#[test]
fn the_commits_that_a_pull_brings_along_do_not_count_as_reviewed() {
    for is_before_merge in [true, false] {
        let project = Project::proposed();
        let colleague = project.fresh_clone();
        let slip = || project.on_main(|repo| repo.commit("fix(core): in no notes"));
        if is_before_merge {
            slip();
        }
        project.merge(Style::Squash);
        if !is_before_merge {
            slip();
        }
        colleague.change("cli", "fix(cli): flags");
        pull_and_push(&colleague, "sync");
        assert_eq!(
            left_out(&project)[0],
            "core: the package has other changes to release than were proposed"
        );
        assert_eq!(project.repo.journal(), [""; 0]);
    }
}

#[test]
fn the_merge_of_a_request_is_one_whatever_its_message() {
    let project = Project::proposed();
    project.on_main(change_the_build);
    project.on_main(|repo| {
        repo.git(["merge", "--no-ff", "--message", MESSAGES[0], &format!("origin/{BRANCH}")]);
    });
    assert!(left_out(&project)[0].starts_with("core: build.sh has changed"));
    assert_eq!(project.repo.journal(), [""; 0]);
}

#[test]
fn a_request_that_was_brought_up_to_date_with_another_proposal_is_released_from_its_merge() {
    let project =
        Project::new(monorepo().change("core", "fix(core): a").change("cli", "fix(cli): b"));
    project.run("propose -p cli").succeeds();
    project.run("propose -p core").succeeds();
    project.merge_branch(&format!("{BRANCH}--cli"), Style::Squash);
    let (clone, branch) = (project.fresh_clone(), format!("{BRANCH}--core"));
    clone.git(["switch", &branch]);
    clone.git(["merge", "--no-edit", "main"]);
    clone.git(["push", "--quiet", "origin", &branch]);
    let merge = project.merge_branch(&branch, Style::Merge);
    project.run("release").succeeds();
    assert_eq!(project.repo.origin().commit_of("core@1.0.1"), merge);
}
