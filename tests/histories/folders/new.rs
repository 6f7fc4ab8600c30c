//! Wildcards and propagation do not reach a package from before its folder.

use serde_json::{Value, json};

use super::{due, git, let_time_pass, merge};
use crate::fleet::Fleet;
use crate::support::{Checkout, Monorepo};

/// `core` is released, and `icons`, which is yet to come, will depend on it.
fn monorepo() -> Monorepo {
    Monorepo::new().package("core").depends("icons", &["core"]).tag("core@1.0.0")
}

fn add_icons(repo: &Checkout) {
    repo.write("packages/icons/icons.txt", "icons");
    repo.commit("fix(icons): start");
}

#[test]
fn only_an_earlier_commit_that_names_the_package_reaches_it() {
    for (message, icons) in [
        ("feat(*)!: all", "0.0.1"),
        ("feat(ic*,core)!: some", "0.0.1"),
        ("feat(core)^major!: consumers", "0.0.1"),
        ("feat(core)^^%beta%%beta++all: a train", "0.0.1"),
        ("feat(icons)!: announced", "1.0.0"),
        ("feat(*,icons)!: announced", "1.0.0"),
    ] {
        let repo = monorepo().commit(message).tag("core@2.0.0").build();
        add_icons(&repo);
        assert_eq!(due(&repo), format!("icons {icons}"), "{message}");
    }
}

#[test]
fn the_commit_that_adds_the_folder_and_later_ones_reach_it() {
    let repo = monorepo().commit("feat(*)!: too early").tag("core@2.0.0").build();
    repo.write("packages/icons/icons.txt", "icons");
    repo.commit("fix(*): with the folder");
    let_time_pass(&repo);
    assert_eq!(due(&repo), "core 2.0.1, icons 0.0.1");
    repo.commit("feat(core)^minor: later");
    assert_eq!(due(&repo), "core 2.1.0, icons 0.1.0");
}

#[test]
fn a_folder_is_as_old_as_the_merge_that_brings_it() {
    let repo = monorepo().build();
    git(&repo, "switch --create side");
    add_icons(&repo);
    git(&repo, "switch main");
    repo.commit("feat(*)!: before the merge");
    merge(&repo, "side");
    assert_eq!(due(&repo), "core 2.0.0, icons 0.0.1");
}

#[test]
fn a_branch_that_is_merged_after_the_folder_reaches_it() {
    let repo = monorepo().build();
    git(&repo, "switch --create side");
    repo.commit("feat(*): merged later");
    git(&repo, "switch main");
    add_icons(&repo);
    merge(&repo, "side");
    assert_eq!(due(&repo), "core 1.1.0, icons 0.1.0");
}

#[test]
fn a_moved_package_is_not_new() {
    let repo = monorepo().file("drafts/icons/icons.txt", "icons").commit("feat(*): all").build();
    git(&repo, "mv drafts/icons packages/icons");
    repo.commit("fix(icons): move");
    assert_eq!(due(&repo), "core 1.1.0, icons 0.1.0");
}

#[test]
fn a_package_that_was_deleted_and_brought_back_is_not_new() {
    let repo = monorepo().package("icons").tag("icons@1.0.0").commit("feat(*): all").build();
    git(&repo, "rm -r packages/icons");
    repo.commit("chore(release): drop the icons");
    add_icons(&repo);
    assert_eq!(due(&repo), "core 1.1.0, icons 1.1.0");
}

#[test]
fn a_folder_that_is_in_no_commit_is_reached_by_all() {
    let repo = monorepo().commit("feat(*): all").build();
    repo.write("packages/icons/icons.txt", "icons");
    assert_eq!(due(&repo), "core 1.1.0, icons 0.1.0");
}

#[test]
fn old_commits_stay_away_during_the_first_prereleases() {
    let repo = monorepo().commit("feat(*)!: too early").tag("core@2.0.0").build();
    repo.write("packages/icons/icons.txt", "icons");
    repo.commit("feat(icons)%beta: start");
    repo.tag("icons@0.1.0-beta.0");
    repo.commit("fix(icons): a size");
    assert_eq!(due(&repo), "icons 0.1.0-beta.1");
}

#[test]
fn a_package_is_new_though_a_tag_of_its_name_is_older() {
    let repo = monorepo().tag("icons@1.0.0").commit("feat(*): all").build();
    add_icons(&repo);
    assert_eq!(due(&repo), "core 1.1.0, icons 1.0.1");
}

#[test]
fn in_a_fleet_the_pins_say_which_commits_of_other_repositories_are_earlier() {
    let fleet = Fleet::with(json!({}), json!({}));
    fleet.sdk.commit("feat(core)^major!: too early");
    fleet.commit("feat(*)!: too early as well");
    add_icons(&fleet.web);
    let mut config: Value = serde_json::from_str(&fleet.read("dispat.json")).unwrap();
    config["dependencies"]["icons"] = json!(["core"]);
    fleet.write("dispat.json", config.to_string());
    fleet.commit("build: move the pins");
    assert_eq!(due(&fleet), "core 1.0.0, icons 0.0.1, shop 1.0.0");

    fleet.sdk.commit("feat(core)^minor: later");
    fleet.commit("build: move the pins");
    assert_eq!(due(&fleet), "core 1.0.0, icons 0.1.0, shop 1.0.0");
}

#[test]
fn a_name_stays_a_topic_after_the_later_package_is_released() {
    for is_long_ago in [false, true] {
        let repo = monorepo().build();
        repo.write("packages/core/icons.txt", "icons");
        repo.commit("feat(icons): draw icons in the core");
        add_icons(&repo);
        repo.tag("icons@0.0.1");
        if is_long_ago {
            let_time_pass(&repo);
        }
        assert_eq!(due(&repo), "core 1.1.0");
    }
}

#[test]
fn a_name_is_no_topic_because_its_package_has_moved_since() {
    let repo = monorepo().file("drafts/icons/icons.txt", "icons").build();
    repo.write("packages/core/icons.txt", "icons");
    repo.commit("feat(icons): more sizes");
    git(&repo, "mv drafts/icons packages/icons");
    repo.commit("fix(icons): move");
    repo.tag("icons@0.1.0");
    let_time_pass(&repo);
    assert_eq!(due(&repo), "");
}
