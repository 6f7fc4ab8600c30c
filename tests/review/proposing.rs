//! What a proposal holds, and when it is made, left alone or closed.

use serde_json::json;

use super::{BRANCH, Project, Style, monorepo};
use crate::support::{GATE, NOTE};

#[test]
fn a_proposal_has_the_files_of_the_release_and_leaves_the_checkout_as_it_was() {
    let lock = "echo $DISPAT_PACKAGE $DISPAT_NEW_VERSION >>../../all.lock";
    let project = Project::new(
        (monorepo().file("all.lock", "").script("lock", lock))
            .config(json!({ "autoVersion": { "syncLock": "lock" } }))
            .stage("build", NOTE)
            .stage("version", "echo $DISPAT_NEW_VERSION >>source.txt")
            .change("core", "feat(core)^: paging"),
    );
    let (repo, head) = (&project.repo, project.repo.commit_of("HEAD"));
    repo.dispat(["propose"]).succeeds().says("proposal is on its branch").never_says("build");

    insta::assert_snapshot!(repo.origin().git(["log", "--format=%B", "--name-only", &format!("main..{BRANCH}")]), @"
    chore(release): core@1.1.0, ui@1.0.1

    Proposed by dispat.


    .dispat/proposed/core.json
    .dispat/proposed/ui.json
    all.lock
    packages/core/CHANGELOG.md
    packages/core/package.json
    packages/core/source.txt
    packages/ui/CHANGELOG.md
    packages/ui/package.json
    packages/ui/source.txt
    ");
    assert!(project.show(BRANCH, "packages/ui/package.json").contains(r#""core": "^1.1.0""#));
    assert_eq!(
        (repo.commit_of("HEAD"), repo.git(["status", "--porcelain"])),
        (head, String::new())
    );
    assert_eq!((repo.journal(), repo.origin().tags().len()), (vec![], 3));
}

#[test]
fn proposing_again_changes_nothing_until_there_is_a_new_commit() {
    let project = Project::proposed();
    let first = project.repo.origin().commit_of(BRANCH);
    assert_eq!(
        project.run("propose").succeeds().event("proposal is on its branch")["pushed"],
        false
    );
    assert_eq!(project.repo.origin().commit_of(BRANCH), first);

    project.push("cli", "fix(cli): flags");
    project.run("propose").succeeds();
    let subjects = project.repo.origin().git(["log", "--format=%s", &format!("main..{BRANCH}")]);
    assert_eq!(subjects.trim(), "chore(release): cli@1.0.1, core@1.1.0, ui@1.0.1");
}

#[test]
fn a_slow_run_does_not_undo_the_proposal_of_a_newer_commit() {
    let gate = format!("[ -z \"$SLOW\" ] || {{ {GATE}; }}");
    let project = Project::new(monorepo().stage("version", &gate).change("cli", "fix(cli): flags"));
    let slow = project.fresh_clone();
    let slow = slow
        .command(["propose"])
        .env("SLOW", "1")
        .env("DISPAT_STATE_DIR", slow.shared("other"))
        .spawn();
    project.repo.wait_at_gate();
    project.push("cli", "feat(cli): colours");
    project.run("propose").succeeds();
    project.repo.open_gate();
    slow.wait().succeeds().says("the branch has newer commits");
    assert!(project.show(BRANCH, "packages/cli/package.json").contains("1.1.0"));
}

#[test]
fn several_runs_at_once_leave_one_proposal() {
    let project = Project::new(monorepo().change("cli", "fix(cli): flags"));
    let start = |number: usize| {
        let clone = project.fresh_clone();
        let machine = clone.shared(&format!("machine-{number}"));
        clone.command(["propose"]).env("DISPAT_STATE_DIR", machine).json().spawn()
    };
    let runs: Vec<_> = (0..4).map(start).collect();
    let commits: Vec<_> = runs
        .into_iter()
        .map(|run| run.wait().succeeds().event("proposal is on its branch")["commit"].clone())
        .collect();
    assert_eq!(commits, vec![json!(project.repo.origin().commit_of(BRANCH)); 4]);
}

#[test]
fn a_proposal_with_nothing_left_loses_its_branch() {
    let project = Project::proposed();
    project.on_main(|repo| repo.commit("cancel(core,ui): not yet"));
    project.run("propose").succeeds().says("nothing to propose");
    assert_eq!(project.branches(), "main");
}

#[test]
fn a_selection_has_a_proposal_of_its_own() {
    let project =
        Project::new(monorepo().change("core", "fix(core): a").change("cli", "fix(cli): b"));
    project.run("propose -p cli").succeeds();
    project.run("propose -p core").succeeds();
    assert_eq!(project.branches(), format!("{BRANCH}--cli {BRANCH}--core main"));

    let cli = project.merge_branch(&format!("{BRANCH}--cli"), Style::Squash);
    let core = project.merge_branch(&format!("{BRANCH}--core"), Style::Merge);
    let (clone, outputs) = (project.fresh_clone(), project.repo.shared("outputs"));
    clone
        .command(["release"])
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_OUTPUT", outputs)
        .run()
        .succeeds();
    let outputs = project.repo.read("../outputs");
    assert_eq!(outputs.lines().last().unwrap().matches("@1.0.1").count(), 2, "{outputs}");
    assert_eq!(
        project.repo.journal(),
        ["cli@1.0.1 1.0.1 fix(cli): b", "core@1.0.1 1.0.1 fix(core): a"]
    );
    assert_eq!(
        ["cli@1.0.1", "core@1.0.1"].map(|tag| project.repo.origin().commit_of(tag)),
        [cli, core]
    );
}

#[test]
fn what_is_merged_and_not_yet_released_is_not_proposed_again() {
    let project = Project::proposed();
    project.merge(Style::Squash);
    project.run("propose").succeeds().says("waits for `dispat release`").says("nothing to propose");
    assert_eq!(project.branches(), "main");
}

#[test]
fn nothing_is_pushed_unless_every_package_could_be_written() {
    let failing = "[ $DISPAT_PACKAGE != ui ]";
    let project =
        Project::new(monorepo().stage("version", failing).change("core", "feat(core)^: paging"));
    project
        .repo
        .dispat(["propose"])
        .exits(1)
        .says("E356")
        .says("the files of ui could not be written");
    assert_eq!(
        (project.branches(), project.repo.git(["status", "--porcelain"])),
        ("main".into(), String::new())
    );
}

#[test]
fn a_proposal_is_refused_where_it_would_mislead() {
    let off =
        Project::new(monorepo().config(json!({ "review": null })).change("cli", "fix(cli): a"));
    off.run("propose").exits(1).says("review: true");

    let project = Project::new(monorepo().change("cli", "fix(cli): a"));
    let (repo, manifest) = (&project.repo, "packages/cli/source.txt");
    repo.write(manifest, "an edit");
    repo.dispat(["propose"]).exits(1).says("E341");
    repo.commit("fix(cli): not pushed");
    repo.dispat(["propose"]).exits(1).says("origin/main does not have the commit");
    repo.git(["switch", "--create", "topic"]);
    repo.push();
    repo.dispat(["propose"]).exits(1).says("is a stable version");
    assert_eq!(project.branches(), "main topic");
}
