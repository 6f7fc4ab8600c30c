//! The graph, the tags and the windows: where a plan starts from.

mod manifests;

use proptest::prelude::*;
use proptest::sample::select;

use super::Repo;
use crate::base::{Bump, Version};
use crate::model::history::CommitIndex;
use crate::model::tag_format::TagFormat;
use crate::model::workspace::{BelowOne, DependencyKind, Versioning};
use crate::planning::plan::State;
use crate::planning::plan::releases::{Ancestry, Windows, tags};
use crate::testing::seeded;

fn set_format(repo: &mut Repo, format: &str) {
    for package in &mut repo.workspace.packages {
        package.tags = TagFormat::parse(format).unwrap().for_package(&package.name);
    }
}

#[test]
fn the_order_takes_the_first_name_whose_providers_are_placed() {
    let mut repo = Repo::of("zip, app: zip, Web, kit");
    repo.package("app").providers[0].kind = DependencyKind::Dev;
    repo.with("fix(*): all").expect("Web@1.0.1 kit@1.0.1 zip@1.0.1 app@1.0.1", "");
}

#[test]
fn a_cycle_stops_planning_and_is_spelt_out() {
    let mut repo = Repo::of("app: ui, ui: core, core: ui").with("nonsense");
    repo.history.is_shallow = true;
    repo.expect("", "E200");
    assert!(repo.message("E200").contains(": ui -> core -> ui;"));
    assert_eq!(repo.plan().packages, []);
}

#[test]
fn a_shallow_clone_stops_planning() {
    let mut repo = Repo::of("ui").with("feat(ui): tabs");
    repo.history.is_shallow = true;
    repo.expect("", "E196");
    assert!(repo.message("E196").contains("git fetch --unshallow"));
}

#[test]
fn a_repository_without_commits_or_packages_has_nothing_to_release() {
    assert_eq!(Repo::unreleased("ui").planned("ui").state, State::Unchanged);
    Repo::default().with("feat: tabs").expect("", "");
}

#[test]
fn the_highest_bump_raises_the_last_stable_version_even_below_one() {
    let repo = Repo::tagged("ui", "ui@0.3.1");
    repo.with("docs(ui): a").expect("", "");
    repo.with("fix(ui): a").expect("ui@0.3.2", "");
    repo.with("feat(ui): a").with("fix(ui): b").expect("ui@0.4.0", "");
    repo.with("docs(ui)!: a").expect("ui@1.0.0", "");
}

#[test]
fn an_initial_version_counts_until_there_is_a_stable_tag() {
    let mut repo = Repo::unreleased("ui").with("feat(ui): tabs");
    repo.expect("ui@0.1.0", "");
    repo.package("ui").initial = Some(Version::new(3, 2, 1));
    repo.expect("ui@3.3.0", "");
    assert!(repo.planned("ui").base_is_initial);

    repo.tag("ui@1.0.0");
    repo.with("fix(ui): focus").expect("ui@1.0.1", "");
    assert!(!repo.planned("ui").base_is_initial);
}

#[test]
fn the_highest_tag_counts_rather_than_the_newest() {
    let mut repo = Repo::tagged("ui", "ui@2.0.0");
    repo.commit("fix(ui): focus");
    repo.tag("ui@1.9.0");
    repo.expect("ui@2.0.1", "");
}

#[test]
fn one_version_on_two_commits_stops_planning() {
    let mut repo = Repo::tagged("ui", "ui@1.0.0 ui@1.0.0+a");
    repo.commit("fix(ui): focus");
    repo.expect("ui@1.0.1", "");
    repo.tag("ui@1.0.0+b");
    repo.expect("", "E191");
}

#[test]
fn a_tag_without_a_version_is_passed_over() {
    let mut repo = Repo::of("ui").with("feat(ui): tabs");
    repo.tag("ui@nightly ui@1 ui@1.9");
    repo.with("fix(ui): focus").expect("ui@1.1.0", "");
}

#[test]
fn a_prerelease_in_the_spelling_of_python_is_continued() {
    let train = |tags: &str| {
        let mut repo = Repo::of("ui").with("feat(ui): tabs");
        repo.tag(tags);
        repo
    };
    train("ui@1.1.0rc1").expect("", "");
    train("ui@1.1.0rc1").with("fix(ui): a").expect("ui@1.1.0-rc.2", "");
    train("ui@1.1.0rc1").with("fix(ui)%stable: a").expect("ui@1.1.0", "");
    train("ui@1.1.0.dev3").with("fix(ui): a").expect("ui@1.1.0-dev.4", "");
    train("ui@1.1.0.dev3 ui@1.1.0b1").with("fix(ui): a").expect("ui@1.1.0-beta.2", "");
}

#[test]
fn the_qualifiers_of_maven_are_understood() {
    for (qualifiers, next) in [
        ("Final", "5.3.1"),
        ("RELEASE", "5.3.1"),
        ("CR1 GA", "5.3.1"),
        ("Final SP1", "5.3.1"),
        ("Beta1", "5.3.0-beta.2"),
        ("Beta1 M1", "5.3.0-milestone.2"),
        ("M3 RC1", "5.3.0-rc.2"),
        ("CR1", "5.3.0-rc.2"),
    ] {
        let mut repo = Repo::unreleased("ui").with("feat(ui): a").stating("ui", "5.3.1-SNAPSHOT");
        qualifiers.split(' ').for_each(|qualifier| repo.tag(&format!("ui@5.3.0.{qualifier}")));
        repo.with("fix(ui): b").expect(&format!("ui@{next}"), "");
    }
}

#[test]
fn a_post_release_has_released_its_commits() {
    let mut repo = Repo::of("ui").with("feat(ui): packaging");
    repo.tag("ui@1.0.0.post1");
    repo.expect("", "");
    repo.with("fix(ui): a").expect("ui@1.0.1", "");
}

#[test]
fn a_private_package_is_versioned_only_once_it_has_been_released() {
    let mut repo = Repo::unreleased("site").with("feat(site): a");
    repo.package("site").stated.is_private = true;
    assert_eq!(repo.planned("site").state, State::ScriptOnly);

    let mut started = repo.clone();
    started.package("site").initial = Some(Version::new(2, 0, 0));
    started.expect("site@2.1.0", "");
    repo.tag("site@1.0.0");
    repo.with("fix(site): b").expect("site@1.0.1", "");
}

#[test]
fn below_one_lowers_each_bump_once() {
    let cautious = |tags: &str| {
        let mut repo = Repo::tagged("core, ui: core", tags);
        for package in &mut repo.workspace.packages {
            package.below_one =
                BelowOne { breaking: Some(Bump::Minor), feature: Some(Bump::Patch) };
        }
        repo
    };
    let repo = cautious("core@0.3.1 ui@0.2.0");
    repo.with("feat(core): a").expect("core@0.3.2", "");
    let breaking = repo.with("feat(core)^inherit!: a");
    breaking.expect("core@0.4.0 ui@0.3.0", "");
    assert_eq!(breaking.planned("core").notes[0].bump, Bump::Major);
    breaking.with("release(core): b\n\nRelease-As: 1.0.0").expect("core@1.0.0 ui@0.3.0", "");
    cautious("core@0.3.1 ui@1.0.0")
        .with("feat(core)^inherit!: a")
        .expect("core@0.4.0 ui@2.0.0", "");
}

#[test]
fn a_breaking_change_that_is_lowered_does_not_hide_a_feature() {
    let mut repo = Repo::tagged("ui", "ui@0.3.1").with("fix(ui)!: a");
    repo.package("ui").below_one.breaking = Some(Bump::Patch);
    repo.expect("ui@0.3.2", "");
    repo.with("feat(ui): b").expect("ui@0.4.0", "");
}

#[test]
fn a_pin_may_stay_below_one_only_under_below_one() {
    let mut repo = Repo::tagged("ui", "ui@0.3.1").with("feat(ui)!: a\n\nRelease-As: 0.4.0");
    repo.expect("", "E156 E202");
    repo.package("ui").below_one.feature = Some(Bump::Patch);
    repo.expect("ui@0.4.0", "");
}

#[test]
fn neither_the_lock_nor_another_packages_tag_is_read() {
    let mut repo = Repo::tagged(
        "dispat, ui, ui-kit",
        "dispat-3.0.0 ui-1.0.0 ui-kit-2.0.0 dispat-release-lock",
    );
    set_format(&mut repo, "{name}-{version}");
    repo.with("fix(*): all").expect("dispat-3.0.1 ui-1.0.1 ui-kit-2.0.1", "");
}

#[test]
fn tags_that_end_in_the_name_are_told_apart() {
    let mut repo = Repo::tagged("api, ui", "v1.0.0/api v2.0.0/ui");
    set_format(&mut repo, "v{version}/{name}");
    repo.with("fix(*): all").expect("v1.0.1/api v2.0.1/ui", "");
}

#[test]
fn a_branch_merged_after_the_release_is_pending_however_old() {
    let mut repo = Repo::unreleased("ui");
    let root = repo.commit("feat(ui): start");
    let branch = repo.commit("fix(ui): on a branch");
    let trunk = repo.history.commit_on(&[root], "feat(ui): released", &[]);
    repo.tag("ui@1.0.0");
    repo.history.commit_on(&[trunk, branch], "chore(ui): merge", &[]);
    assert_eq!(repo.notes("ui"), ["on a branch"]);
}

#[test]
fn a_parent_listed_before_its_child_is_still_released_with_it() {
    let mut repo = Repo::unreleased("ui");
    repo.commit("feat(ui): grandparent");
    let parent = repo.commit("feat(ui): parent");
    let child = repo.commit("feat(ui): child with a slow clock");
    repo.tag("ui@1.0.0");
    repo.history.commit_on(&[parent, child], "fix(ui): merge", &[]);

    let history = &mut repo.history;
    history.commits.swap(1, 2);
    let parents = history.commits.iter_mut().flat_map(|commit| &mut commit.parents);
    for index in parents.chain([&mut history.tags[0].commit]) {
        *index = CommitIndex([0, 2, 1, 3][index.0]);
    }
    assert_eq!(repo.notes("ui"), ["merge"]);
}

#[test]
fn a_message_is_diagnosed_until_every_package_has_released_it() {
    let mut repo = Repo::unreleased("api, ui").with_files("Update things", &["api/a", "ui/a"]);
    repo.tag("ui@1.0.0");
    repo.expect("", "E101");
    repo.tag("api@1.0.0");
    repo.expect("", "");
}

#[test]
fn the_longest_window_is_newer_than_what_a_shorter_one_adds() {
    let mut repo = Repo::unreleased("api, app, ui");
    let root = repo.commit("chore(release): start");
    repo.commit("fix(app): left, first");
    let left = repo.commit("fix(app): left, second");
    repo.tag("api@1.0.0");
    let right = repo.history.commit_on(&[root], "fix(app): right", &[]);
    repo.tag("app@1.0.0 ui@1.0.0");
    repo.history.commit_on(&[left, right], "fix(app): merge", &[]);

    let releases = tags::read(&repo.workspace, &repo.history, &mut <_>::default());
    let ancestry = Ancestry::new(&repo.history, <_>::default());
    let union = Windows::new(&ancestry, &releases.unwrap(), &<_>::default()).union();
    assert_eq!(union, [0, 2, 3, 1].map(CommitIndex));
}

#[test]
fn a_package_without_versioning_has_no_tags_and_is_never_released() {
    let mut repo = Repo::unreleased("docs").with("feat(docs): guide");
    repo.tag("docs@1.0.0");
    repo.package("docs").versioning = Versioning::None;
    repo.package("docs").initial = Some(Version::new(2, 0, 0));
    repo.expect("", "");
    let docs = repo.planned("docs");
    assert_eq!((docs.state, docs.next), (State::ScriptOnly, Version::new(0, 0, 0)));

    repo.with("release(docs): wait\n\nRelease-As: none").expect("", "");
    repo.with("release(docs): go\n\nRelease-As: 3.0.0").expect("", "W238");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn adding_a_tag_that_holds_no_version_never_changes_a_plan(
        format in select(&["{name}@{version}", "v{version}", "{name}-{version}-{channel}{counter}"][..]),
        steps in prop::collection::vec(
            (select(&["fix(ui): a", "feat(core)^: a", "feat(ui)%beta: a", "fix(*)%stable!: a"][..]), any::<bool>()),
            1..8,
        ),
        inside in r"[0-9]{1,2}(\.[0-9]{1,2})?(\.x|-beta)?|[a-z]{1,7}(-1\.0\.0)?",
        place: prop::sample::Index,
    ) {
        let mut repo = Repo::unreleased("core, ui: core");
        set_format(&mut repo, format);
        for (message, is_released) in steps {
            repo.commit(message);
            if is_released {
                repo.release();
            }
        }
        let before = repo.plan();
        let prefix = repo.package("ui").tags.prefix().to_owned();
        repo.tag(&format!("{prefix}{inside}"));
        let commit = CommitIndex(place.index(repo.history.commits.len()));
        repo.history.tags.last_mut().unwrap().commit = commit;
        prop_assert_eq!(repo.plan(), before);
    }
}
