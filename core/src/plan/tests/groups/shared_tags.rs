//! A sparse group whose members all read `v{version}`.

use super::{All, Repo, sharing};
use crate::tag_format::TagFormat;
use crate::version::Version;
use crate::workspace::PackageId;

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
    assert_eq!(repo.planned("core").updates[0].old, Version::new(1, 0, 0));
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
