//! Packages that share part of their version.

mod partial;
mod shared_tags;

use super::Repo;
use crate::base::Bump;
use crate::model::workspace::SharedNumbers::{self, All, Major, MajorMinor};
use crate::model::workspace::Versioning;
use crate::planning::plan::{Reason, State};

fn sharing(numbers: SharedNumbers, is_sparse: bool) -> Versioning {
    Versioning::Shared { group: "suite".into(), numbers, is_sparse }
}

/// `api` and `ui` in one group.
fn pair(numbers: SharedNumbers, tags: &str) -> Repo {
    let mut repo = Repo::tagged("api, ui", tags);
    repo.workspace.packages.iter_mut().for_each(|it| it.versioning = sharing(numbers, false));
    repo
}

fn level(numbers: SharedNumbers) -> Repo {
    pair(numbers, "api@1.0.0 ui@1.0.0")
}

fn pin(package: &str, version: &str) -> String {
    format!("release({package}): decide\n\nRelease-As: {version}")
}

#[test]
fn a_group_moves_when_a_shared_number_does() {
    level(All).expect("", "");
    level(All).with("fix(ui): a").expect("api@1.0.1 ui@1.0.1", "W234");
    level(MajorMinor).with("fix(ui): a").expect("ui@1.0.1", "");
    level(MajorMinor).with("feat(ui): a").expect("api@1.1.0 ui@1.1.0", "W234");
    level(Major).with("feat(ui): a").expect("ui@1.1.0", "");
    level(Major).with("feat(ui)!: a").with("fix(api): b").expect("api@2.0.0 ui@2.0.0", "");
    assert_eq!(level(All).with("fix(ui): a").planned("api").reason, Reason::Ride(All));
}

#[test]
fn a_sparse_member_waits_for_a_change_of_its_own_and_then_joins() {
    let mut repo = level(All).with("feat(ui): a");
    repo.package("api").versioning = sharing(All, true);
    repo.expect("ui@1.1.0", "");
    repo.release();
    repo.with("fix(api): b").expect("api@1.1.1 ui@1.1.1", "W234");
}

#[test]
fn a_member_that_lags_is_brought_up_to_the_shared_numbers() {
    pair(All, "api@1.0.0 ui@1.2.3").expect("api@1.2.3", "W234");
    pair(MajorMinor, "ui@1.2.3").expect("api@1.2.0", "W234");
    pair(MajorMinor, "api@1.0.0 ui@1.2.3").with("fix(api): a").expect("api@1.2.0", "");
    pair(Major, "api@1.0.0 ui@2.2.3").expect("api@2.0.0", "W233 W234");
    pair(All, "api@1.0.0 ui@1.0.0 ui@1.1.0-rc.2").expect("api@1.1.0-rc.2", "W234");
}

#[test]
fn a_held_member_neither_moves_the_group_nor_moves_with_it() {
    let repo = level(All).with("feat(api): a").with(&pin("api", "none"));
    repo.expect("", "W154");
    let repo = repo.with("fix(ui): b");
    repo.expect("ui@1.0.1", "W154");
    let api = repo.planned("api");
    assert_eq!((api.state, api.next.to_string()), (State::Held, "1.0.1".into()));
}

#[test]
fn the_newest_pin_of_a_shared_number_applies_to_all() {
    level(All).with(&pin("*i", "1.4.0")).expect("api@1.4.0 ui@1.4.0", "");
    let both = level(All).with(&pin("api", "1.5.0")).with(&pin("ui", "1.4.0"));
    both.expect("api@1.4.0 ui@1.4.0", "W235");
    level(Major).with(&pin("ui", "1.4.0")).expect("ui@1.4.0", "");
    level(Major).with(&pin("ui", "2.0.0")).expect("api@2.0.0 ui@2.0.0", "W234");
}

#[test]
fn a_train_that_opens_a_shared_number_carries_the_group_until_it_graduates() {
    let mut repo = level(MajorMinor).with("feat(ui)%beta: a");
    repo.expect("api@1.1.0-beta.0 ui@1.1.0-beta.0", "W234");
    repo.release();
    repo.with("fix(api): b").expect("api@1.1.0-beta.1 ui@1.1.0-beta.1", "W234");
    repo.with("release(ui)%stable: b").expect("api@1.1.0 ui@1.1.0", "W234");
}

#[test]
fn a_member_that_merely_sits_on_stable_does_not_graduate_the_train() {
    let mut repo = level(All).with("feat(ui)%beta: a");
    repo.package("api").versioning = sharing(All, true);
    repo.release();
    repo.expect("", "");
    repo.with("fix(ui): b").expect("ui@1.1.0-beta.1", "");
}

#[test]
fn the_first_member_in_plan_order_chooses_among_channels() {
    let repo = level(All).with("fix(api)%rc: a").with("fix(ui)%beta: b");
    repo.expect("api@1.0.1-rc.0 ui@1.0.1-rc.0", "W236");
}

#[test]
fn members_of_mixed_modes_share_the_most() {
    let mut repo = level(Major).with("fix(ui): a");
    repo.package("api").versioning = sharing(All, false);
    repo.expect("api@1.0.1 ui@1.0.1", "W234 W237");
}

#[test]
fn a_group_without_a_next_version_is_named_and_moves_nobody() {
    let plan = pair(All, "api@1.0.0 ui@1.0.0 ui@1.0.1-beta").with("fix(api): a").plan();
    let fatal = plan.fatal().unwrap();
    assert_eq!((fatal.code.as_str(), &fatal.package), ("E182", &Some("group:suite".into())));
    assert!(plan.packages.iter().all(|planned| planned.next == *planned.previous()));
}

#[test]
fn below_one_goes_by_the_version_of_the_group() {
    for (tags, releases) in [("ui@0.3.0", "api@0.4.0 ui@0.4.0"), ("ui@1.3.0", "api@2.0.0 ui@2.0.0")]
    {
        let mut repo = pair(All, tags).with("feat(api)!: a");
        repo.package("api").below_one.breaking = Some(Bump::Minor);
        repo.expect(releases, "W234");
    }
}

#[test]
fn a_group_with_only_prereleases_graduates_to_their_numbers() {
    let repo = pair(All, "api@1.0.0-dev.4 ui@1.0.0-dev.4").with("fix(ui)%stable: a");
    repo.expect("api@1.0.0 ui@1.0.0", "W234");
}

#[test]
fn a_private_package_without_tags_takes_no_part_in_its_group() {
    let mut repo = pair(All, "ui@1.0.0").with("feat(api)!: a");
    repo.package("api").stated.is_private = true;
    repo.expect("", "");
    repo.with("fix(ui): b").expect("ui@1.0.1", "");
}
