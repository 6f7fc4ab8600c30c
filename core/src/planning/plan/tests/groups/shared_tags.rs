//! A sparse group whose members all read `v{version}`.

use super::{All, Repo, sharing};
use crate::base::Version;
use crate::model::tag_format::TagFormat;
use crate::model::workspace::{CommitErrors, PackageId};
use crate::planning::plan::State;
use crate::planning::selection::{Selection, Terms};
use crate::planning::verdict::{PlanRequirements, verdict};

/// `log` was last published as 1.0.0, and the others as 1.2.0.
fn suite() -> Repo {
    let mut repo = Repo::tagged("log, core: log, ui: core", "v1.0.0 v1.2.0");
    for package in &mut repo.workspace.packages {
        package.versioning = sharing(All, true);
        package.tags = TagFormat::parse("v{version}").unwrap().for_package(&package.name);
    }
    repo.stating("log", "1.0.0").stating("core", "1.2.0").stating("ui", "1.2.0")
}

fn moves(repo: &Repo) -> Vec<String> {
    let plan = repo.plan();
    let name = |id: PackageId| &repo.workspace[id].name;
    plan.releasing().map(|it| format!("{} {} {}", name(it.id), it.previous(), it.next)).collect()
}

#[test]
fn a_member_stands_at_the_release_that_its_manifest_names() {
    let repo = suite().with("fix(core): a");
    assert_eq!(moves(&repo), ["core 1.2.0 1.2.1"]);
    let log = repo.planned("log");
    assert_eq!((log.next, log.published), (Version::new(1, 0, 0), Some(Version::new(1, 0, 0))));

    let mut repo = suite().with("feat(log)^: a");
    assert_eq!(moves(&repo), ["log 1.0.0 1.3.0", "core 1.2.0 1.3.0"]);
    assert_eq!(repo.planned("core").updates[0].old, Some(Version::new(1, 0, 0)));
    repo.tag("v1.3.0");
    repo.expect("", "");
}

#[test]
fn a_manifest_that_is_not_kept_up_gives_consumers_no_version() {
    let mut uncommitted = suite();
    uncommitted.commit("feat(log): released with tags alone");
    uncommitted.tag("v1.3.0");
    let placeholder = suite().stating("log", "0.0.0-development");
    for repo in [uncommitted, placeholder, suite().stating("log", "1.1.0")] {
        repo.expect("", "");
        assert_eq!(repo.with("fix(core): a").planned("log").published, None);
    }
}

#[test]
fn a_graduation_takes_the_members_of_the_train_and_no_others() {
    let mut repo = suite().with("feat(core, ui)%beta: a");
    repo.tag("v1.3.0-beta.0");
    let kept_up = repo.stating("core", "1.3.0-beta.0").stating("ui", "1.3.0-beta.0");
    for repo in [repo, kept_up] {
        for graduating in [repo.with("release(ui)%stable: b"), repo.on("main")] {
            assert_eq!(moves(&graduating), ["core 1.3.0-beta.0 1.3.0", "ui 1.3.0-beta.0 1.3.0"]);
            assert_eq!(graduating.planned("core").updates, []);
        }
    }
}

const HOLD: &str = "release(ui): wait\n\nRelease-As: none";

#[test]
fn a_held_member_with_changes_holds_back_all_that_share_its_tag() {
    for is_sparse in [true, false] {
        let mut repo = suite().with("feat(ui)!: a").with(HOLD);
        repo.workspace.commit_errors = CommitErrors::Error;
        for package in &mut repo.workspace.packages {
            package.versioning = sharing(All, is_sparse);
        }
        repo.expect("", "W154");
        let repo = repo.with("fix(core, log): b");
        repo.expect("", "E199 W154");
        assert_eq!(repo.planned("core").state, State::Refused { is_selected: true });
        assert!(repo.message("E199").contains("the tag `v1.2.1` of log, core"));
        assert_eq!(
            verdict(&repo.workspace, &repo.plan(), &[], PlanRequirements::default()),
            Ok(())
        );
        repo.with("release(ui): go\n\nRelease-As: auto").expect("v2.0.0 v2.0.0 v2.0.0", "W153");
    }
}

#[test]
fn a_held_member_without_changes_holds_nothing_back() {
    assert_eq!(moves(&suite().with(HOLD).with("fix(core): a")), ["core 1.2.0 1.2.1"]);
}

#[test]
fn a_held_member_of_a_train_keeps_the_others_from_graduating() {
    let mut repo = suite().with("feat(core, ui)%beta: a");
    repo.tag("v1.3.0-beta.0");
    let repo = repo.with(HOLD);
    assert_eq!(moves(&repo.with("fix(core): b")), ["core 1.3.0-beta.0 1.3.0-beta.1"]);
    let graduating = repo.with("fix(core)%stable: b");
    assert!(graduating.message("E199").contains("`v1.3.0`"));
    assert_eq!(graduating.releases(), [""; 0]);
}

#[test]
fn a_selection_takes_all_due_packages_of_a_tag_or_none() {
    let repo = suite().with("fix(log, ui): a");
    let judge = |names: &[&str]| {
        let packages = names.iter().map(|name| (*name).into()).collect();
        let (workspace, mut plan) = (&repo.workspace, repo.plan());
        let selection =
            Selection::resolve(workspace, &Terms { packages, ..Terms::default() }, &"".into());
        assert_eq!(selection.unwrap().narrow(workspace, &mut plan), []);
        verdict(workspace, &plan, &[], PlanRequirements::default()).map_err(|it| it.to_string())
    };
    assert_eq!(
        judge(&["log"]).unwrap_err(),
        "the selection leaves out ui, whose changes the shared tag v1.2.1 would mark as released"
    );
    assert_eq!((judge(&["log", "ui"]), judge(&["core"])), (Ok(()), Ok(())));
}

#[test]
fn an_update_names_no_version_that_the_provider_may_not_have_had() {
    let mut repo = suite().with("fix(log): a");
    repo.tag("v1.2.1");
    repo.commit("feat(core, ui)%beta: b");
    repo.tag("v1.3.0-beta.0");
    let kept_up = repo.stating("core", "1.3.0-beta.0").stating("ui", "1.3.0-beta.0");
    for repo in [repo, kept_up] {
        assert_eq!(repo.on("main").planned("ui").updates[0].versions(), "1.3.0");
    }
}
