//! `Release-As`.

use super::Repo;
use crate::plan::{Reason, State};
use crate::version::Channel;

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
fn auto_without_a_hold_is_reported_and_still_lifts_a_pin() {
    let pinned = with_feature().with(&release_as("ui", "1.5.0"));
    pinned.with(&release_as("ui", "auto")).expect("ui@1.1.0", "W153 W158");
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
fn a_rejected_pin_leaves_the_computed_version() {
    for (scope, version, code) in [
        ("*i", "2.0.0", "E154"),
        ("ui", "1.0.0", "E153"),
        ("ui", "1.0.9", "E156"),
        ("ui", "3.0.0", "E157"),
    ] {
        with_feature().with(&release_as(scope, version)).expect("ui@1.1.0", code);
    }
}

#[test]
fn a_pin_may_be_a_prerelease_of_the_goal_or_one_major_past_it() {
    with_feature().with(&release_as("ui", "1.1.0-rc.0")).expect("ui@1.1.0-rc.0", "");
    with_feature().with("fix(ui)!: a").with(&release_as("ui", "3.0.0")).expect("ui@3.0.0", "");
}
