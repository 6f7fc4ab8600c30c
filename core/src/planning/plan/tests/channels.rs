//! Prerelease channels and their trains.

mod branches;
mod raised_trains;

use super::Repo;
use crate::planning::plan::Reason;

/// `ui` has released one feature as 1.1.0-beta.0.
fn on_beta() -> Repo {
    let mut repo = Repo::of("ui").with("feat(ui)%beta: tabs");
    repo.expect("ui@1.1.0-beta.0", "");
    repo.release();
    repo
}

fn chain() -> Repo {
    Repo::of("core, ui: core, app: ui")
}

#[test]
fn a_train_counts_up_until_a_bigger_bump_or_another_channel_restarts_it() {
    on_beta().expect("", "");
    on_beta().with("fix(ui): a").expect("ui@1.1.0-beta.1", "");
    on_beta().with("fix(ui)!: a").expect("ui@2.0.0-beta.0", "");
    on_beta().with("release(ui)%rc: a").expect("ui@1.1.0-rc.0", "");
}

#[test]
fn a_prerelease_notes_what_is_new_and_a_graduation_the_whole_train() {
    let repo = on_beta().with("fix(ui): focus");
    assert_eq!(repo.notes("ui"), ["focus"]);
    let repo = repo.with("release(ui)%stable: done");
    repo.expect("ui@1.1.0", "");
    assert_eq!(repo.notes("ui"), ["focus", "tabs"]);
}

#[test]
fn entering_a_channel_without_a_bump_adds_a_patch() {
    let mut repo = Repo::of("ui").with("release(ui)%beta: try");
    repo.expect("ui@1.0.1-beta.0", "W202 W204");
    assert_eq!(repo.planned("ui").reason, Reason::ChannelOnly { from: None });
    repo.release();
    repo.with("release(ui)%rc: next").expect("ui@1.0.1-rc.0", "W202");
    repo.with("release(ui)%stable: done").expect("ui@1.0.1", "W202");
    Repo::unreleased("ui").with("release(ui)%beta: try").expect("ui@0.0.0-beta.0", "W202");
}

#[test]
fn a_transition_moves_only_packages_on_its_left_side() {
    on_beta().with("release(ui)%beta>rc: a").expect("ui@1.1.0-rc.0", "");
    on_beta().with("release(ui)%*>stable: a").expect("ui@1.1.0", "");
    on_beta().with("release(ui)%alpha>rc: a").expect("", "");
    on_beta().with("release(ui)%beta>beta: a").expect("", "W207");
    Repo::of("ui").with("release(ui)%*>rc: a").expect("", "");
}

#[test]
fn asking_for_the_current_channel_is_reported_and_overrules_nothing() {
    on_beta().with("release(ui)%beta: a").expect("", "W199");
    Repo::of("ui").with("fix(ui)%rc: a").with("fix(ui)%stable: b").expect("ui@1.0.1-rc.0", "W185");
}

#[test]
fn the_newest_channel_wins_and_within_a_commit_the_last() {
    Repo::of("ui").with("fix(ui)%rc: a").with("fix(ui)%beta: b").expect("ui@1.0.1-beta.0", "W186");
    Repo::of("ui").with("fix(ui)%beta: a\n---\nfix(ui)%rc: b").expect("ui@1.0.1-rc.0", "W186");
    Repo::of("ui").with("fix(ui)%rc: a").with("fix(ui)%rc: b").expect("ui@1.0.1-rc.0", "W186");
}

#[test]
fn a_version_that_cannot_follow_the_baseline_is_fatal() {
    for (baseline, message, code) in [
        ("1.0.1-beta", "fix(ui): a", "E182"),
        ("1.0.1-beta.1.2", "fix(ui): a", "E182"),
        ("1.0.1-beta.18446744073709551615", "fix(ui): a", "E182"),
        ("3.0.0-beta.0", "fix(ui)%stable: a", "E185"),
        ("3.0.0-beta.0", "fix(ui): a", "E195"),
        ("1.0.1-beta.0", "fix(ui)%alpha: a", "E195"),
    ] {
        let plan = Repo::tagged("ui", &format!("ui@1.0.0 ui@{baseline}")).with(message).plan();
        assert_eq!(plan.fatal().map(|it| it.code.as_str()), Some(code), "{baseline} {message}");
    }
}

#[test]
fn prereleases_without_a_counter_start_one_if_there_is_no_stable_release() {
    Repo::tagged("ui", "ui@0.0.5-alpha").with("fix(ui): a").expect("ui@0.0.5-alpha.0", "");
}

#[test]
fn a_channel_travels_with_a_depth_and_a_scope_of_its_own() {
    let repo = chain().with("fix(core)^%beta++2: a");
    repo.expect("core@1.0.1-beta.0 ui@1.0.1-beta.0 app@1.0.1-beta.0", "W202 W204");
    assert_eq!(repo.planned("app").reason, Reason::ChannelOnly { from: Some("core".into()) });

    let scoped = |footers| chain().with(&format!("release(core)%%rc++all: a\n\n{footers}"));
    scoped("Propagate-Scope: app").expect("app@1.0.1-rc.0", "W202 W204");
    scoped("Propagate-Scope: app\nPropagate-Channel-Scope: ui")
        .expect("ui@1.0.1-rc.0", "W202 W204");
    scoped("Propagate-Channel-Scope: core").expect("", "W205");
}

#[test]
fn a_packages_own_channel_beats_a_propagated_one_whatever_their_age() {
    let repo = chain().with("release(ui)%rc: a").with("release(core)%%beta: b");
    repo.expect("ui@1.0.1-rc.0", "W202 W204");
    assert_eq!(repo.planned("ui").reason, Reason::ChannelOnly { from: None });
}

#[test]
fn the_newest_propagated_channel_wins() {
    let repo = chain().with("fix(ui): a").with("release(core)%%beta: b");
    repo.with("release(core)%%beta: c").expect("ui@1.0.1-beta.0", "");
    repo.with("release(core)%%rc: c").expect("ui@1.0.1-rc.0", "W160");
}

#[test]
fn inherit_stands_for_the_channel_of_the_first_source_by_name() {
    let tags = "net@1.0.0-rc.0 db@1.0.0-beta.0 app@1.0.0";
    let repo = Repo::tagged("net, db, app: net", tags).with("fix(app): a");
    repo.with("release(net)++1: b").expect("app@1.0.1-rc.0", "");
    repo.with("release(net, db)++1: b").expect("app@1.0.1-beta.0", "W160");
}

#[test]
fn only_a_transition_graduates_a_consumer() {
    let mut repo = chain().with("feat(core)^%beta%%beta: a");
    repo.release();
    repo.with("release(core)%stable%%stable: b").expect("core@1.1.0", "W200");
    repo.with("release(core)%stable++1: b").expect("core@1.1.0", "W200");
    repo.with("release(core)%stable%%beta>stable: b").expect("core@1.1.0 ui@1.0.1", "");
    repo.with("release(core)%stable%%rc>stable: b").expect("core@1.1.0", "W206");
}

#[test]
fn a_train_graduates_at_the_version_that_all_its_commits_add_up_to() {
    let mut repo = on_beta();
    for (message, release) in [
        ("fix(ui): focus", "ui@1.1.0-beta.1"),
        ("feat(ui)!: new theme", "ui@2.0.0-beta.0"),
        ("release(ui)%rc: freeze", "ui@2.0.0-rc.0"),
        ("release(ui)%stable: ship", "ui@2.0.0"),
    ] {
        repo.commit(message);
        repo.expect(release, "");
        repo.release();
    }
}

#[test]
fn a_train_without_a_stable_tag_aims_at_its_own_numbers() {
    for (train, core) in
        [("1.0.0-dev.4", "1.0.0"), ("0.3.0-dev.4", "0.3.0"), ("2.1.3-dev.4", "2.1.3")]
    {
        for carried in ["docs(ui): a", "feat(ui): a", "feat(ui)!: a"] {
            let mut repo = Repo::unreleased("ui").with(carried);
            repo.tag(&format!("ui@{train}"));
            repo.expect("", "");
            repo.with("feat(ui): b").expect(&format!("ui@{core}-dev.5"), "");
            assert_eq!(repo.with("release(ui)%stable: b").releases(), [format!("ui@{core}")]);
        }
    }
}

#[test]
fn a_first_train_that_is_too_low_for_a_new_change_is_raised() {
    Repo::tagged("ui", "ui@0.0.1-rc.0").with("feat(ui): a").expect("ui@0.1.0-rc.0", "");
}
