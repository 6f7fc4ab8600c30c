//! What happens on the branch between a merge and its release.

use serde_json::json;

use super::{BRANCH, Project, Style, monorepo};
use crate::support::Checkout;

const CHANGELOG: &str = "packages/core/CHANGELOG.md";

/// `cli` and `core` have a merged proposal. The checkout is that of its pipeline, which has not run.
fn merged(style: Style) -> (Project, Checkout) {
    let project = Project::new(
        monorepo().change("core", "fix(core): paging").change("cli", "fix(cli): flags"),
    );
    project.run("propose").succeeds();
    project.merge(style);
    let pipeline = project.fresh_clone();
    (project, pipeline)
}

fn published(project: &Project) -> Vec<String> {
    project.repo.journal().iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn a_version_that_the_branch_has_gone_back_on_is_not_published() {
    let withdrawals: [fn(&Checkout); 3] = [
        |repo| {
            repo.git(["rm", "--quiet", ".dispat/proposed/core.json"]);
            repo.commit("chore: not yet");
        },
        |repo| repo.commit("release(core): wait\n\nRelease-As: none"),
        |repo| repo.commit("cancel(core): not yet"),
    ];
    for withdraw in withdrawals {
        for is_late in [false, true] {
            let (project, late) = merged(Style::Squash);
            project.on_main(withdraw);
            let clone = if is_late { late } else { project.fresh_clone() };
            clone.dispat(["release"]).succeeds().says("W356");
            assert_eq!(published(&project), ["cli@1.0.1"]);
        }
    }
}

#[test]
fn a_late_pipeline_publishes_nothing_of_a_reverted_proposal() {
    let (project, late) = merged(Style::Merge);
    project.on_main(|repo| drop(repo.git(["revert", "--no-edit", "--mainline=1", "HEAD"])));
    late.dispat(["release"]).succeeds().says("has since reverted this proposal");
    assert_eq!(published(&project), [""; 0]);
}

#[test]
fn a_version_that_was_proposed_again_comes_from_the_later_merge() {
    let (project, late) = merged(Style::Squash);
    project.push("core", "fix(core): the bug in it");
    project.run("propose -p core").succeeds();
    project.merge_branch(&format!("{BRANCH}--core"), Style::Squash);
    late.dispat(["release"]).succeeds();
    project.run("release").succeeds();
    assert_eq!(project.repo.journal()[1..], ["core@1.0.1 1.0.1 fix(core): the bug in it"]);
}

#[test]
fn status_and_a_dry_run_name_the_version_that_waits() {
    let (project, _) = merged(Style::Squash);
    project.push("core", "feat(core)!: cursors");
    for line in ["status -p core", "release --dry-run -p core"] {
        let waiting = project
            .run(line)
            .succeeds()
            .event("this version is merged, and waits for `dispat release`");
        assert_eq!((&waiting["package"], &waiting["version"]), (&json!("core"), &json!("1.0.1")));
    }
}

#[test]
fn the_entry_of_a_version_that_is_released_after_all_comes_back() {
    for (later, next) in [("feat(core): sorting", "1.1.0"), ("fix(core): sorting", "1.0.2")] {
        let (project, late) = merged(Style::Squash);
        project.push("core", later);
        project.run("propose").succeeds().never_says("W192");
        late.dispat(["release"]).succeeds();
        project.merge(Style::Squash);
        project.run("release").succeeds();
        project.run("propose").succeeds();
        let changelog = project.show(BRANCH, CHANGELOG);
        let lines = changelog.lines().filter(|it| it.starts_with("## ") || it.starts_with('-'));
        let words: Vec<_> = lines.map(|line| line.split(' ').nth(1).unwrap()).collect();
        assert_eq!(words, [&format!("core@{next}"), "sorting", "core@1.0.1", "paging"]);
    }
}

#[test]
fn a_package_that_is_refused_and_not_proposed_does_not_concern_the_release() {
    let project = Project::proposed();
    project.on_main(|repo| {
        super::replace(repo, "packages/cli/package.json", "1.0.0", "7.0.0");
        repo.commit("fix(cli): a version by hand");
    });
    project.merge(Style::Squash);
    project.run("release").succeeds().never_says("E197");
    project.run("propose").exits(1).says("E197");
}
