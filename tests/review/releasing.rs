//! A release publishes what a merged proposal names, from the commit that merged it.

use rustix::process::Signal;
use serde_json::json;

use super::{BRANCH, PUBLISH, Project, Style, monorepo};
use crate::support::{GATE, NOTE, only_in};

const BOTH: [&str; 2] = ["core@1.1.0 1.1.0 feat(core)^: paging", "ui@1.0.1 1.0.1"];

#[test]
fn each_way_of_merging_releases_once_and_pushes_only_tags() {
    for style in [Style::Merge, Style::Squash, Style::Rebase] {
        let project = Project::proposed();
        project.reword("paging", "pages");
        project.run("release").succeeds().says("wait for a proposal to be merged");
        assert_eq!(project.repo.journal(), [""; 0]);

        let merge = project.merge(style);
        assert_eq!(project.run("release").succeeds().codes(), [""; 0], "{style:?}");
        project.run("release").succeeds();
        assert_eq!(project.repo.journal(), BOTH, "{style:?}");
        for revision in ["main", "core@1.1.0", "ui@1.0.1"] {
            assert_eq!(project.repo.origin().commit_of(revision), merge, "{style:?}");
        }
        project.run("propose").succeeds().says("nothing to propose");
    }
}

#[test]
fn a_later_pipeline_releases_the_merge_and_not_its_own_commit() {
    let project = Project::proposed();
    let merge = project.merge(Style::Squash);
    project.push("core", "feat(core): unreviewed");
    let clone = project.fresh_clone();
    clone.dispat(["release"]).succeeds();
    assert_eq!(project.repo.journal(), BOTH);
    assert_eq!(project.repo.origin().commit_of("core@1.1.0"), merge);
    assert_eq!(clone.git(["status", "--porcelain", "--branch"]).trim(), "## main...origin/main");

    clone.command(["propose"]).json().run().succeeds().says("core@1.2.0");
}

#[test]
fn the_branch_of_a_proposal_releases_nothing_however_it_is_checked_out() {
    let project = Project::proposed();
    let clone = project.fresh_clone();
    clone.git(["switch", BRANCH]);
    clone.dispat(["release"]).succeeds();
    clone.git(["switch", "--detach"]);
    clone.dispat(["release"]).succeeds().says("has not been merged");
    clone.git(["switch", "--force-create", "main"]);
    clone.dispat(["release"]).succeeds().says("has not been merged");
    assert_eq!(project.repo.journal(), [""; 0]);
}

#[test]
fn the_version_stage_runs_in_the_proposal_and_not_again() {
    let project = Project::new(
        monorepo().stage("version", NOTE).stage("build", NOTE).change("cli", "fix(cli): a"),
    );
    project.run("propose").succeeds();
    project.merge(Style::Merge);
    project.run("release").succeeds();
    assert_eq!(project.repo.journal(), ["cli version", "cli build", "cli@1.0.1 1.0.1 fix(cli): a"]);
}

#[test]
fn a_run_that_fails_in_part_is_finished_by_the_next() {
    let broken = only_in("ui", r#"[ -e "$SANDBOX/mended" ]"#);
    let fixed = json!({ "spaces": { "libs": { "versioning": "fixed" } } });
    for (config, count) in [(json!({}), 2), (fixed, 3)] {
        let monorepo = monorepo().config(config).stage("build", &broken);
        let project = Project::new(monorepo.change("core", "feat(core)^: paging"));
        project.run("propose").succeeds();
        project.merge(Style::Merge);
        project.run("release").exits(1);
        assert_eq!(project.repo.journal().len(), count - 1);
        project.repo.write("../mended", "");
        project.run("release").succeeds().never_says("W356");
        assert_eq!(project.repo.journal().len(), count);
    }
}

#[test]
fn a_consumer_does_not_go_on_without_the_provider_that_its_notes_name() {
    let monorepo = monorepo().stage("build", &only_in("core", "false"));
    let project =
        Project::new(monorepo.change("core", "feat(core)^: a").change("ui", "fix(ui): b"));
    project.run("propose").succeeds();
    project.merge(Style::Merge);
    project.run("release").exits(1).says("W194");
    assert_eq!(project.repo.journal(), [""; 0]);
}

#[test]
fn a_merge_that_cannot_be_built_is_proposed_again_with_the_commit_that_mends_it() {
    let project =
        Project::new(monorepo().stage("build", "[ -e ../../mended ]").change("cli", "fix(cli): a"));
    project.run("propose").succeeds();
    project.merge(Style::Squash);
    project.on_main(|repo| {
        repo.write("mended", "");
        repo.commit("build: mend it");
    });
    project.run("release").exits(1);
    project.run("propose").succeeds();
    let merge = project.merge(Style::Squash);
    project.run("release").succeeds();
    assert_eq!(project.repo.origin().commit_of("cli@1.0.1"), merge);
    assert_eq!(project.show("main", "packages/cli/CHANGELOG.md").matches("## ").count(), 2);
}

#[test]
fn a_kill_between_the_upload_and_the_tag_publishes_nothing_twice() {
    let publish = format!("{PUBLISH}; {}", only_in("ui", GATE));
    let project = Project::new(
        monorepo()
            .runs_on_the_remote()
            .stage("publish", &publish)
            .change("core", "feat(core)^: paging"),
    );
    project.run("propose").succeeds();
    let merge = project.merge(Style::Rebase);
    let mut run = project.fresh_clone().command(["release"]).spawn();
    project.repo.wait_at_gate();
    run.signal(Signal::KILL);
    drop(run.wait());
    project.push("ui", "fix(ui): later");

    project.repo.origin().lapse_leases();
    project.run("recover --yes --published ui").succeeds();
    project.run("release").succeeds();
    assert_eq!(project.repo.journal(), BOTH);
    assert_eq!(
        ["core@1.1.0", "ui@1.0.1"].map(|tag| project.repo.origin().commit_of(tag)),
        [&*merge; 2]
    );
    project.run("propose").succeeds().says("ui@1.0.2");
}

#[test]
fn nothing_uncommitted_is_published() {
    let project = Project::proposed();
    project.merge(Style::Merge);
    let repo = &project.repo;
    repo.dispat(["release", "--allow-dirty"]).exits(2).says("nobody has reviewed");
    repo.write("packages/core/source.txt", "an edit");
    repo.dispat(["release"]).exits(1).says("E341");
    assert_eq!(repo.journal(), [""; 0]);
}

#[test]
fn a_record_that_was_tampered_with_refuses_the_release() {
    let project = Project::proposed();
    project.on_proposal(|repo| {
        repo.write(".dispat/proposed/core.json", "<<<<<<< ours");
        repo.commit("chore: resolve a conflict");
    });
    project.merge(Style::Squash);
    project
        .run("release")
        .exits(1)
        .says("E356")
        .says(".dispat/proposed/core.json is not as dispat wrote it");
    assert_eq!(project.repo.journal(), [""; 0]);
}
