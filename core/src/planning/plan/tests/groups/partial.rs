//! Groups of which a run has released only some members.

use super::{Repo, level, pair, pin, sharing};
use crate::base::Bump;
use crate::model::workspace::SharedNumbers::{All, Major, MajorMinor};

/// A copy in which a run has made only `tags`, all of which it had planned.
#[track_caller]
fn partly(repo: &Repo, tags: &str) -> Repo {
    let planned = repo.releases();
    assert!(
        tags.split(' ').all(|tag| planned.iter().any(|it| it == tag)),
        "{tags}: {planned:?} {:?}",
        repo.plan().diagnostics
    );
    let mut repo = repo.clone();
    repo.tag(tags);
    repo
}

#[test]
fn the_rest_gets_the_planned_version_whoever_caused_the_bump() {
    let bumps = [
        ("fix(S): a", "1.0.1"),
        ("feat(S): a", "1.1.0"),
        ("feat(S)!: a", "2.0.0"),
        ("feat(S)%beta: a", "1.1.0-beta.0"),
        ("release(S)%beta: a", "1.0.1-beta.0"),
        ("release(S): a\n\nRelease-As: 1.4.0", "1.4.0"),
        ("release(S): a\n\nRelease-As: 2.0.0-rc.1", "2.0.0-rc.1"),
    ];
    for (unit, version) in bumps {
        // One unit cannot pin two packages.
        let scopes =
            if unit.contains("Release-As") { &["api", "ui"][..] } else { &["api", "ui", "api,ui"] };
        for scope in scopes {
            let repo = level(All).with(&unit.replace("(S)", &format!("({scope})")));
            let repo = partly(&repo, &format!("api@{version}"));
            assert_eq!(repo.releases(), [format!("ui@{version}")], "{unit} for {scope}");
            assert!(repo.plan().diagnostics.iter().all(|it| it.code.as_str().starts_with('W')));
        }
    }
}

#[test]
fn a_first_release_is_finished_at_its_version() {
    for (unit, version) in [("feat(*)!: a", "1.0.0"), ("feat(*)%rc: a", "0.1.0-rc.0")] {
        let repo = pair(All, "").with(unit);
        partly(&repo, &format!("api@{version}")).expect(&format!("ui@{version}"), "");
    }
}

#[test]
fn a_lowered_bump_is_not_taken_twice() {
    let mut repo = pair(All, "api@0.3.0 ui@0.3.0").with("feat(ui)!: a");
    repo.package("ui").below_one.breaking = Some(Bump::Minor);
    partly(&repo, "api@0.4.0").expect("ui@0.4.0", "");
}

#[test]
fn later_commits_move_the_group_by_their_own_bump_alone() {
    let repo = partly(&level(All).with("feat(ui)!: a"), "api@2.0.0");
    repo.with("docs(ui): b").expect("ui@2.0.0", "W233");
    repo.with("fix(ui): b").expect("api@2.0.1 ui@2.0.1", "W233 W234");
    let repo = partly(&repo.with("fix(api): b"), "api@2.0.1");
    repo.expect("ui@2.0.1", "W233");
    assert_eq!(repo.notes("ui"), ["a"]);

    let repo = partly(&level(All).with(&pin("ui", "2.0.0")), "api@2.0.0");
    repo.with("fix(api): b").expect("api@2.0.1 ui@2.0.1", "W233");
}

#[test]
fn a_member_that_shares_some_numbers_gets_those_of_the_release_it_missed() {
    let repo = partly(&level(Major).with("feat(ui)!: a"), "api@2.0.0");
    repo.expect("ui@2.0.0", "W233");
    repo.with("feat(ui): b").expect("ui@2.0.0", "W233");
    repo.with("feat(api): b").expect("api@2.1.0 ui@2.0.0", "W233");
    partly(&level(MajorMinor).with("feat(ui): a"), "api@1.1.0").expect("ui@1.1.0", "");
    partly(&level(Major).with(&pin("ui", "2.3.4")), "api@2.3.4").expect("ui@2.3.4", "W233");
    let train = partly(&level(Major).with(&pin("api", "2.1.0-rc.0")), "api@2.1.0-rc.0");
    train.expect("ui@2.1.0-rc.0", "W233 W234");
}

#[test]
fn a_train_of_a_member_that_was_left_behind_starts_from_the_version_it_missed() {
    let mut repo = partly(&level(Major).with("feat(ui)!: a"), "api@2.0.0").with("feat(ui)%beta: b");
    repo.expect("ui@2.1.0-beta.0", "W233");
    repo.release();
    repo.expect("", "");
    repo.with("fix(ui): c").expect("ui@2.1.0-beta.1", "");
    repo.with("release(ui)%stable: c").expect("ui@2.1.0", "");
}

#[test]
fn a_member_finishes_its_own_train_beside_one_on_a_later_channel() {
    let repo = level(Major).with("fix(api)%rc: a").with("fix(ui)%beta: b");
    partly(&repo, "api@1.0.1-rc.0").expect("ui@1.0.1-beta.0", "");
}

#[test]
fn a_sparse_member_gets_the_version_that_it_missed() {
    let mut repo = pair(All, "api@1.4.0 ui@1.0.0").with("fix(api,ui): a");
    repo.workspace.packages.iter_mut().for_each(|it| it.versioning = sharing(All, true));
    partly(&repo, "api@1.4.1").expect("ui@1.4.1", "");
}

#[test]
fn a_train_is_finished_at_each_of_its_steps() {
    let mut repo = level(All).with("feat(api)%beta: a");
    repo.release();
    partly(&repo.with("fix(ui): b"), "api@1.1.0-beta.1").expect("ui@1.1.0-beta.1", "");
    partly(&repo.with("release(ui)%rc: b"), "api@1.1.0-rc.0").expect("ui@1.1.0-rc.0", "W202");
    partly(&repo.with("release(ui)%stable: b"), "api@1.1.0").expect("ui@1.1.0", "W202");
    let graduated = partly(&repo.with("release(ui)%stable: b"), "ui@1.1.0");
    graduated.with("fix(ui): c").expect("api@1.1.1 ui@1.1.1", "W234");
}

#[test]
fn a_member_that_missed_a_whole_train_does_not_start_it_again() {
    let repo = partly(&level(All).with("feat(ui)%beta: a"), "api@1.1.0-beta.0");
    partly(&repo.with("release(api)%stable: b"), "api@1.1.0").expect("ui@1.1.0", "");
}

#[test]
fn a_pin_or_channel_that_was_overruled_stays_so() {
    let repo = level(All).with(&pin("api", "1.5.0")).with(&pin("ui", "1.4.0"));
    partly(&repo, "ui@1.4.0").expect("api@1.4.0", "");
    let repo = level(All).with("fix(api)%beta: a").with(&pin("ui", "1.4.0"));
    partly(&repo, "ui@1.4.0").expect("api@1.4.0", "");
}

#[test]
fn a_lifted_hold_moves_the_group_unless_its_version_is_high_enough() {
    let lifted = |held: &str, tag: &str, other: &str| {
        let repo = level(All).with(held).with(&pin("ui", "none")).with(other);
        partly(&repo, tag).with(&pin("ui", "auto")).releases().join(" ")
    };
    assert_eq!(lifted("feat(ui): a", "api@1.0.1", "fix(api): b"), "api@1.1.0 ui@1.1.0");
    assert_eq!(lifted("fix(ui): a", "api@1.1.0", "feat(api): b"), "ui@1.1.0");
    let beta = lifted("fix(ui)%beta: a", "api@1.1.0", "feat(api): b");
    assert_eq!(beta, "api@1.1.1-beta.0 ui@1.1.1-beta.0");
}
