//! Commits that reach the branch between a proposal and its merge.

use serde_json::json;

use super::{BRANCH, Project, Style, monorepo};

/// `<package>: <reason>` for each proposed version that a release has left out.
#[track_caller]
pub(super) fn left_out(project: &Project) -> Vec<String> {
    let events = project.run("release").succeeds().events_with("code", "W356");
    let describe = |it: &serde_json::Value| {
        format!("{}: {}", it["package"].as_str().unwrap(), it["reason"].as_str().unwrap())
    };
    events.iter().map(describe).collect()
}

#[test]
fn a_changed_package_waits_for_the_next_proposal_with_its_consumers() {
    for style in [Style::Merge, Style::Squash, Style::Rebase] {
        let project = Project::new(
            monorepo().change("core", "feat(core)^: paging").change("cli", "fix(cli): a"),
        );
        project.run("propose").succeeds();
        project.push("core", "refactor(core): slipped");
        project.merge(style);
        assert_eq!(
            left_out(&project),
            [
                "core: the package's files have changed since it was proposed",
                "ui: it cannot be released without core, which no merged proposal has as it is now"
            ]
        );
        assert_eq!(project.repo.journal(), ["cli@1.0.1 1.0.1 fix(cli): a"]);

        project.run("propose").succeeds();
        project.merge(style);
        assert_eq!(left_out(&project), [""; 0]);
        assert_eq!(
            project.repo.journal()[1..],
            ["core@1.1.0 1.1.0 refactor(core): slipped", "ui@1.0.1 1.0.1"]
        );
    }
}

#[test]
fn a_commit_that_changes_no_file_can_outdate_a_proposal_too() {
    for (message, reason) in [
        ("fix(core): slipped", "the package has other changes to release than were proposed"),
        ("feat(core)!: slipped", "the commits now call for 2.0.0"),
        ("cancel(core): not yet", "the package is no longer due"),
    ] {
        let project = Project::proposed();
        project.on_main(|repo| repo.commit(message));
        project.merge(Style::Squash);
        assert_eq!(left_out(&project)[0], format!("core: {reason}"));
        assert_eq!(project.repo.journal(), [""; 0]);
    }
}

#[test]
fn a_commit_to_another_package_holds_nothing_back() {
    let project = Project::proposed();
    project.push("cli", "feat(cli): slipped");
    project.merge(Style::Merge);
    assert_eq!(left_out(&project), [""; 0]);
    assert_eq!(project.repo.journal().len(), 2);
}

#[test]
fn a_fixed_group_waits_as_a_whole() {
    let fixed = json!({ "spaces": { "libs": { "versioning": "fixed" } } });
    let project = Project::new(monorepo().config(fixed).change("core", "feat(core): paging"));
    project.run("propose").succeeds();
    project.push("cli", "refactor(cli): slipped");
    project.merge(Style::Squash);
    assert_eq!((left_out(&project).len(), project.repo.journal()), (3, vec![]));
}

#[test]
fn the_next_proposal_replaces_the_entry_that_was_not_released_and_keeps_its_edits() {
    let project = Project::proposed();
    project.reword("paging", "pages of any size");
    project.push("core", "feat(core)!: cursors");
    project.merge(Style::Squash);
    project.run("propose").succeeds();
    let changelog = project.show(BRANCH, "packages/core/CHANGELOG.md");
    for (text, count) in
        [("core@2.0.0", 1), ("1.1.0", 0), ("cursors", 1), ("pages of any size", 1), ("paging", 0)]
    {
        assert_eq!(changelog.matches(text).count(), count, "{text} in:\n{changelog}");
    }
    project.merge(Style::Merge);
    assert_eq!(left_out(&project), [""; 0]);
    assert_eq!(project.repo.journal()[0], "core@2.0.0 2.0.0 feat(core)!: cursors");
}

#[test]
fn a_version_that_was_merged_and_not_released_does_not_bar_a_lower_one() {
    let project =
        Project::new(monorepo().change("core", "fix(core): a").change("core", "feat(core): b"));
    project.run("propose").succeeds();
    project.on_main(|repo| drop(repo.git(["revert", "--no-edit", "HEAD"])));
    project.on_main(|repo| {
        repo.commit(&format!("chore(core): drop it\n\nDeletes: {}", repo.commit_of("HEAD^")))
    });
    project.merge(Style::Merge);
    project.run("propose").succeeds().says("core@1.0.1");
    project.merge(Style::Merge);
    project.run("release").succeeds();
    assert!(project.repo.journal()[0].starts_with("core@1.0.1 1.0.1"));
}

#[test]
fn versions_that_are_no_longer_due_are_taken_back() {
    let project = Project::proposed();
    let before = project.repo.commit_of("HEAD");
    project.on_main(|repo| repo.commit("cancel(core,ui): not yet"));
    project.merge(Style::Squash);
    project.run("propose").succeeds();
    project.merge(Style::Squash);
    let left = project.repo.git(["diff", "--name-only", &before]);
    assert_eq!(left.trim(), "packages/core/CHANGELOG.md\npackages/ui/CHANGELOG.md");
    assert_eq!(project.show("main", "packages/core/CHANGELOG.md").trim(), "# Changelog");
    assert_eq!(left_out(&project), [""; 0]);
}

#[test]
fn the_entry_of_a_group_is_replaced_and_taken_back_as_one() {
    let config = json!({ "spaces": { "libs": { "versioning": "fixed" } }, "changelog": { "perGroup": true } });
    let project = Project::new(monorepo().config(config).change("core", "feat(core): paging"));
    let headings = |revision| {
        let changelog = project.show(revision, "CHANGELOG.md");
        let headings =
            changelog.lines().filter_map(|line| line.strip_prefix("## ")?.split(' ').next());
        headings.map(String::from).collect::<Vec<_>>()
    };
    project.run("propose").succeeds();
    project.push("cli", "feat(cli)!: slipped");
    project.merge(Style::Squash);
    project.run("propose").succeeds();
    assert_eq!(headings(BRANCH), ["libs@2.0.0"]);

    project.on_main(|repo| repo.commit("cancel(cli,core): not yet"));
    project.run("propose").succeeds();
    assert_eq!((headings("main"), headings(BRANCH)), (vec!["libs@1.1.0".into()], vec![]));
}
