//! What people change on the branch of a proposal.

use super::{BRANCH, Project, Style, replace};

const CHANGELOG: &str = "packages/core/CHANGELOG.md";

#[track_caller]
fn assert_has(project: &Project, in_order: &[&str]) {
    let changelog = project.show(BRANCH, CHANGELOG);
    let places: Vec<_> = in_order.iter().map(|text| changelog.find(text)).collect();
    assert!(places.is_sorted() && places[0].is_some(), "{in_order:?} in:\n{changelog}");
}

#[test]
fn edits_of_the_notes_outlast_any_number_of_new_proposals() {
    let project = Project::proposed();
    project.reword("paging", "pages of any size");
    project.reword("### Features", "Read the guide first.\n\n### Features");
    project.reword("# Changelog", "# What is new");
    let edited = project.repo.origin().commit_of(BRANCH);
    project.run("propose").succeeds();
    assert_eq!(project.repo.origin().commit_of(BRANCH), edited);

    for message in ["feat(core): sorting", "feat(core)!: cursors"] {
        project.push("core", message);
        project.run("propose").succeeds();
    }
    let expected = [
        "# What is new",
        "core@2.0.0",
        "Read the guide",
        "cursors",
        "sorting",
        "pages of any size",
    ];
    assert_has(&project, &expected);
    assert!(!project.show(BRANCH, CHANGELOG).contains("paging"));
}

#[test]
fn an_edit_is_kept_from_an_amended_commit_and_past_an_update_of_the_branch() {
    let project = Project::proposed();
    project.push("core", "feat(core): sorting");
    project.on_proposal(|repo| {
        replace(repo, CHANGELOG, "paging", "pages of any size");
        repo.git(["commit", "--all", "--amend", "--no-edit"]);
        repo.git(["merge", "--no-edit", "origin/main"]);
    });
    project.run("propose").succeeds();
    assert_has(&project, &["sorting", "pages of any size"]);
}

#[test]
fn the_edits_of_a_released_proposal_do_not_come_back() {
    let project = Project::proposed();
    project.reword("### Features", "Only for this version.\n\n### Features");
    project.merge(Style::Squash);
    project.run("release").succeeds();
    project.push("core", "feat(core): sorting");
    project.run("propose").succeeds().never_says("W357");
    assert_has(&project, &["core@1.2.0", "sorting", "core@1.1.0", "Only for this version."]);
    assert_eq!(project.show(BRANCH, CHANGELOG).matches("Only for this version.").count(), 1);
}

#[test]
fn an_edit_that_cannot_be_kept_leaves_the_proposal_as_it_is() {
    let project = Project::proposed();
    project.reword("core@1.1.0 (", "core@1.1.0 (the big one, ");
    let edited = project.repo.origin().commit_of(BRANCH);
    project.push("core", "feat(core)!: cursors");
    project.run("propose").exits(1).says("E357").says(CHANGELOG).says("the big one");
    assert_eq!(project.repo.origin().commit_of(BRANCH), edited);

    project.repo.origin().git(["branch", "--delete", "--force", BRANCH]);
    project.run("propose").succeeds().says("core@2.0.0");
}

#[test]
fn a_change_of_code_on_the_branch_is_neither_dropped_nor_released() {
    let project = Project::proposed();
    project.on_proposal(|repo| repo.change("core", "fix(core): on the wrong branch"));
    project.run("propose").exits(1).says("E357").says("packages/core/source.txt");
    project.merge(Style::Merge);
    project.run("release").succeeds().says("W356");
    assert_eq!(project.repo.journal(), [""; 0]);
    project.run("propose").succeeds();
    assert_has(&project, &["paging", "on the wrong branch"]);
}

#[test]
fn an_edit_for_a_package_that_leaves_the_proposal_is_named() {
    let project = Project::proposed();
    project.reword("paging", "pages");
    let edited = project.repo.origin().commit_of(BRANCH);
    project.on_main(|repo| repo.commit("cancel(core,ui): not yet"));
    project.push("cli", "fix(cli): a");
    let dropped = project.run("propose").succeeds().events_with("code", "W357");
    assert_eq!((&dropped[0]["file"], &dropped[0]["commit"]), (&CHANGELOG.into(), &edited.into()));
}

#[test]
fn an_entry_that_was_written_ahead_stands_through_a_second_proposal() {
    let project = Project::new(super::monorepo().change("core", "feat(core): paging"));
    let written = "# Changelog\n\n## core@1.1.0 (soon)\n\nIn our own words.\n";
    project.on_main(|repo| {
        repo.write(CHANGELOG, written);
        repo.commit("docs(core): the notes");
    });
    project.run("propose").succeeds();
    project.push("core", "fix(core): slipped");
    project.merge(Style::Squash);
    project.run("propose").succeeds();
    assert_eq!(project.show(BRANCH, CHANGELOG).trim(), written.trim());
}

#[test]
fn closing_a_proposal_or_taking_it_back_names_the_edits_that_go() {
    let hold = |repo: &crate::support::Checkout| repo.commit("cancel(core,ui): not yet");
    let open = Project::proposed();
    open.reword("paging", "pages");
    let edited = open.repo.origin().commit_of(BRANCH);
    open.on_main(hold);
    open.run("propose").succeeds().says("W357").says(&edited).says("nothing to propose");

    let merged = Project::proposed();
    merged.reword("paging", "pages");
    merged.on_main(hold);
    let merge = merged.merge(Style::Squash);
    assert_eq!(merged.run("propose").succeeds().events_with("code", "W357")[0]["commit"], merge);
}

#[test]
fn a_merged_edit_that_cannot_be_kept_blocks_nothing() {
    let project = Project::proposed();
    project.reword("core@1.1.0 (", "core@1.1.0 (the big one, ");
    project.push("core", "feat(core)!: cursors");
    project.merge(Style::Merge);
    project.run("propose").succeeds().says("W357");
    assert_has(&project, &["core@2.0.0", "cursors", "paging"]);
}

#[test]
fn the_messages_of_the_request_itself_need_not_be_conventional() {
    let strict = super::monorepo().config(serde_json::json!({ "commitErrors": "error" }));
    let project = Project::new(strict.change("core", "feat(core): paging"));
    project.run("propose").succeeds();
    project.on_proposal(|repo| {
        replace(repo, CHANGELOG, "paging", "pages");
        repo.commit("Update CHANGELOG.md");
    });
    project.merge(Style::Merge);
    project.run("release").succeeds();
    assert_eq!(project.repo.journal().len(), 1);
}
