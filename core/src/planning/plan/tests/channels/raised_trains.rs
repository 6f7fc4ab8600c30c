//! Trains whose numbers are not those that the commits call for.

use super::Repo;
use crate::base::Bump;
use crate::model::workspace::{SharedNumbers, Versioning};

impl Repo {
    /// A copy in which a feature of `ui` has been released with a pin to `version`.
    fn with_released_pin(&self, version: &str) -> Self {
        let mut repo = self.with(&format!("feat(ui): a\n\nRelease-As: {version}"));
        repo.release();
        repo
    }

    /// A copy in which a fix of `ui` has been given `tag`.
    fn with_tagged_fix(&self, tag: &str) -> Self {
        let mut repo = self.with("fix(ui): a");
        repo.tag(tag);
        repo
    }

    /// Commits each message, and asserts and makes the tags that follow it.
    #[track_caller]
    fn release_each(mut self, steps: &[(&str, &str)]) {
        for (message, releases) in steps {
            self.commit(message);
            assert_eq!(self.plan().fatal(), None, "{message}");
            assert_eq!(self.releases().join(" "), *releases, "{message}");
            self.release();
        }
    }
}

fn group(numbers: SharedNumbers, is_sparse: bool) -> Repo {
    let mut repo = Repo::of("api, ui");
    for package in &mut repo.workspace.packages {
        package.versioning = Versioning::Shared { group: "suite".into(), numbers, is_sparse };
    }
    repo
}

#[test]
fn a_train_keeps_the_numbers_of_a_pin_or_a_hand_made_tag_until_it_graduates() {
    let ui = Repo::of("ui");
    for repo in [ui.with_released_pin("2.0.0-beta.1"), ui.with_tagged_fix("ui@2.0.0-beta.1")] {
        repo.expect("", "");
        repo.with("fix(ui): b").expect("ui@2.0.0-beta.2", "");
        repo.release_each(&[
            ("fix(ui): b", "ui@2.0.0-beta.2"),
            ("feat(ui)!: c", "ui@2.0.0-beta.3"),
            ("release(ui)%rc: d", "ui@2.0.0-rc.0"),
            ("release(ui)%stable: e", "ui@2.0.0"),
            ("fix(ui): f", "ui@2.0.1"),
        ]);
    }
    ui.with_released_pin("2.0.0-beta.1").release_each(&[
        ("release(ui)%rc: b", "ui@2.0.0-rc.0"),
        ("release(ui)%stable: c", "ui@2.0.0"),
    ]);
}

#[test]
fn a_bump_that_calls_for_more_than_the_pin_raises_the_train() {
    Repo::of("ui").with_released_pin("1.5.0-rc.1").release_each(&[
        ("feat(ui): b", "ui@1.5.0-rc.2"),
        ("feat(ui)!: c", "ui@2.0.0-rc.0"),
        ("release(ui)%stable: d", "ui@2.0.0"),
    ]);
    let too_low = Repo::of("ui").with("feat(ui): a").with_tagged_fix("ui@1.0.1-rc.0");
    too_low.with("fix(ui): b").expect("ui@1.1.0-rc.0", "");
}

#[test]
fn a_pinned_train_can_be_pinned_to_the_next_major_version() {
    let repo = Repo::of("ui").with_released_pin("2.0.0-rc.1").with_released_pin("3.0.0-rc.1");
    repo.release_each(&[("fix(ui): b", "ui@3.0.0-rc.2"), ("release(ui)%stable: c", "ui@3.0.0")]);
}

#[test]
fn a_pin_keeps_a_breaking_change_below_one_for_the_whole_train() {
    let mut repo = Repo::tagged("ui", "ui@0.3.0").with("feat(ui)!: a");
    repo.package("ui").below_one.feature = Some(Bump::Patch);
    let repo = repo.with_released_pin("0.4.0-rc.0");
    repo.with("feat(ui)!: b").expect("ui@1.0.0-rc.0", "");
    repo.release_each(&[("fix(ui): b", "ui@0.4.0-rc.1"), ("release(ui)%stable: c", "ui@0.4.0")]);
}

#[test]
fn a_group_keeps_the_numbers_that_one_member_was_pinned_to() {
    for numbers in [SharedNumbers::All, SharedNumbers::MajorMinor, SharedNumbers::Major] {
        group(numbers, false).with_released_pin("2.0.0-rc.1").release_each(&[
            ("fix(api): b", "api@2.0.0-rc.2 ui@2.0.0-rc.2"),
            ("release(api): c\n\nRelease-As: 3.0.0-rc.0", "api@3.0.0-rc.0 ui@3.0.0-rc.0"),
            ("release(ui)%stable: d", "api@3.0.0 ui@3.0.0"),
        ]);
        group(numbers, true).with_released_pin("2.0.0-rc.1").release_each(&[
            ("fix(api): b", "api@2.0.0-rc.2"),
            ("release(api, ui)%stable: c", "api@2.0.0 ui@2.0.0"),
        ]);
    }
}

#[test]
fn a_pin_below_the_shared_numbers_stays_with_its_member() {
    group(SharedNumbers::Major, false).with_released_pin("1.5.0-rc.1").release_each(&[
        ("fix(api): b", "api@1.0.1"),
        ("fix(ui): c", "ui@1.5.0-rc.2"),
        ("release(ui)%stable: d", "ui@1.5.0"),
    ]);
}

#[test]
fn a_provider_and_a_consumer_each_keep_their_own_numbers() {
    Repo::of("core, ui: core, app: ui").with_released_pin("2.0.0-rc.1").release_each(&[
        ("feat(core)^minor: b", "core@1.1.0 ui@2.0.0-rc.2"),
        ("fix(ui)^%%rc: c", "ui@2.0.0-rc.3 app@1.0.1-rc.0"),
        ("release(ui)%stable%%rc>stable: d", "ui@2.0.0 app@1.0.1"),
    ]);
}

#[test]
fn a_train_goes_on_after_a_stable_fix_is_merged_into_it() {
    let mut repo = Repo::of("ui");
    let start = repo.history.commits[0].id;
    let train = repo.commit("feat(ui): a");
    repo.tag("ui@2.0.0-rc.1");
    let fix = repo.history.commit_on(&[start], "fix(ui): b", &[]);
    repo.tag("ui@1.0.1");
    repo.history.commit_on(&[train, fix], "chore(release): merge", &[]);
    repo.with("fix(ui): c").expect("ui@2.0.0-rc.2", "");
}

#[test]
fn a_tag_that_looks_like_a_mistake_is_followed_only_once_a_pin_confirms_it() {
    let ui = Repo::of("ui");
    let left_behind = ui.with_tagged_fix("ui@2.0.0-rc.1").with_tagged_fix("ui@1.0.1");
    let skipping = ui.with_tagged_fix("ui@20.0.0-rc.1");
    skipping.stating("ui", "20.0.0-rc.1").with("fix(ui): b").expect("ui@20.0.0-rc.2", "");
    for (repo, core, doubt) in
        [(left_behind, "2.0.0", "released after it"), (skipping, "20.0.0", "skips a major")]
    {
        assert!(repo.with("fix(ui): b").message("E195").contains(doubt));
        assert!(repo.with("fix(ui)%stable: b").message("E185").contains(doubt));
        let stable = format!("ui@{core}");
        repo.with(&format!("fix(ui): b\n\nRelease-As: {core}")).expect(&stable, "");
        repo.with_released_pin(&format!("{core}-rc.2")).release_each(&[
            ("fix(ui): b", &format!("{stable}-rc.3")),
            ("release(ui)%stable: c", &stable),
        ]);
    }
}
