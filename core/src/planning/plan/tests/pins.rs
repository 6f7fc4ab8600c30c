//! `Release-As`.

use super::Repo;
use crate::base::Channel;
use crate::model::workspace::{SharedNumbers, Versioning};
use crate::planning::plan::{Reason, State};

fn release_as(scope: &str, value: &str) -> String {
    format!("release({scope}): decide\n\nRelease-As: {value}")
}

fn with_feature() -> Repo {
    Repo::of("api, ui").with("feat(ui): tabs")
}

#[test]
fn a_hold_keeps_the_version_back_until_a_newer_footer_lifts_it() {
    let held = with_feature().with(&release_as("ui", "none"));
    held.expect("", "W154");
    assert_eq!(held.planned("ui").state, State::Held);
    assert!(held.message("W154").contains("1.1.0"));
    held.with(&release_as("ui", "auto")).expect("ui@1.1.0", "W153");
    held.with(&release_as("ui", "1.5.0")).expect("ui@1.5.0", "W153");
}

#[test]
fn a_hold_on_an_unchanged_package_is_silent() {
    with_feature().with(&release_as("api", "none")).expect("ui@1.1.0", "");
}

#[test]
fn auto_lifts_a_pin_and_is_reported_where_there_is_nothing_to_lift() {
    with_feature().with(&release_as("ui", "auto")).expect("ui@1.1.0", "W158");
    let pinned = with_feature().with(&release_as("ui", "1.5.0"));
    pinned.with(&release_as("ui", "auto")).expect("ui@1.1.0", "W153");
}

#[test]
fn within_a_commit_the_first_footer_wins() {
    let message = format!("{}\n---\n{}", release_as("ui", "1.5.0"), release_as("ui", "none"));
    with_feature().with(&message).expect("ui@1.5.0", "W153");
}

#[test]
fn a_pin_needs_no_change_sets_the_channel_and_is_spent_by_its_release() {
    let mut repo = Repo::of("ui").with(&release_as("ui", "1.0.1-rc.3"));
    repo.expect("ui@1.0.1-rc.3", "");
    let ui = repo.planned("ui");
    assert_eq!((ui.reason, ui.channel), (Reason::Pinned, Channel::named("rc")));
    repo.release();
    repo.with("fix(ui): focus").expect("ui@1.0.1-rc.4", "");
}

#[test]
fn a_rejected_pin_refuses_its_package_until_it_is_lifted_or_replaced() {
    for (scope, version, code) in [
        ("*i", "2.0.0", "E154"),
        ("ui", "1.0.0-beta.0", "E153"),
        ("ui", "1.0.9", "E156"),
        ("ui", "3.0.0-beta.0", "E157"),
    ] {
        let repo = with_feature().with(&release_as(scope, version));
        repo.expect("", &format!("{code} E202"));
        assert_eq!(repo.following("E202").releases(), ["ui@1.1.0"]);
        assert_eq!(repo.with(&release_as("ui", "2.0.0")).releases(), ["ui@2.0.0"]);
    }
}

#[test]
fn a_rejected_pin_refuses_nothing_if_its_version_is_out_or_planned() {
    with_feature().with(&release_as("ui", "1.0.0")).expect("ui@1.1.0", "E153");
    with_feature().with(&release_as("*i", "1.1.0")).expect("ui@1.1.0", "E154");
    let mut repo = Repo::tagged("ui", "ui@0.9.0").with("chore(ui): a");
    repo.tag("ui@1.0.0");
    repo.with("fix(ui): b\n\nRelease-As: 0.9.0").expect("ui@1.0.1", "E153");

    let mut repo = Repo::unreleased("ui").with("fix(ui): long ago\n\nRelease-As: 1.0.0");
    repo.package("ui").initial = "2.0.0".parse().ok();
    repo.expect("ui@2.0.1", "E153");
}

#[test]
fn a_pin_that_its_group_cannot_follow_refuses_the_group() {
    for (numbers, version) in [(SharedNumbers::All, "5.0.0"), (SharedNumbers::Major, "1.5.0")] {
        let mut repo = Repo::of("api, ui").with("feat(api)!: a").with(&release_as("ui", version));
        for package in &mut repo.workspace.packages {
            package.versioning =
                Versioning::Shared { group: "suite".into(), numbers, is_sparse: false };
        }
        assert_eq!(repo.plan().refused().count(), 2);
        assert_eq!(repo.following("E202").releases(), ["api@2.0.0", "ui@2.0.0"]);
    }
}

#[test]
fn release_as_counts_in_any_paragraph_but_not_in_a_quote_or_a_sentence() {
    for body in [
        "Release-As: none\n\nWe ship it next week.",
        "Release-As: none\nWe ship it next week.",
        "We ship it next week.\nRelease-As: none",
        "Release-As:none",
    ] {
        Repo::of("ui").with(&format!("feat(ui): tabs\n\n{body}")).expect("", "W154");
    }
    for body in ["> Release-As: none", "You can write\nRelease-As: none to hold a package."] {
        Repo::of("ui").with(&format!("feat(ui): tabs\n\n{body}")).expect("ui@1.1.0", "");
    }
}

#[test]
fn a_pin_may_be_a_prerelease_of_the_goal_or_one_major_past_it() {
    with_feature().with(&release_as("ui", "1.1.0-rc.0")).expect("ui@1.1.0-rc.0", "");
    with_feature().with("fix(ui)!: a").with(&release_as("ui", "3.0.0")).expect("ui@3.0.0", "");
}
