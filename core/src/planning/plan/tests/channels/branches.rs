//! Channels that `branches` sets.

use proptest::prelude::*;
use proptest::sample::select;

use super::Repo;
use crate::base::Channel;
use crate::model::workspace::{SharedNumbers, Versioning};
use crate::testing::seeded;

impl Repo {
    /// A copy that has `branch` checked out, and lists the usual branches.
    pub(in crate::planning::plan::tests) fn on(&self, branch: &str) -> Self {
        let listed = [
            ("main", "stable"),
            ("*.x", "stable"),
            ("pre/*", "alpha"),
            ("pre/rc*", "rc"),
            ("pre/rc", "next"),
            ("beta", "beta"),
        ];
        let mut copy = self.clone();
        copy.workspace.run.branches =
            listed.map(|(glob, channel)| (glob.into(), Channel::named(channel))).into();
        copy.history.branches = vec![Some(branch.into())];
        copy
    }
}

#[test]
fn the_most_specific_glob_sets_the_channel() {
    for (branch, release) in [
        ("main", "ui@1.0.1"),
        ("pre/x", "ui@1.0.1-alpha.0"),
        ("pre/rc2", "ui@1.0.1-rc.0"),
        ("pre/rc", "ui@1.0.1-next.0"),
        ("topic", "ui@1.0.1"),
    ] {
        Repo::of("ui").with("fix(ui): a").on(branch).expect(release, "");
    }
}

#[test]
fn a_prerelease_branch_releases_what_is_due_and_a_stable_one_graduates_it() {
    let mut repo = Repo::of("core, ui: core, tool").on("beta");
    repo.expect("", "");
    repo.commit("feat(core)^: a");
    repo.expect("core@1.1.0-beta.0 ui@1.0.1-beta.0", "");
    repo.release();
    repo.expect("", "");
    repo.on("pre/rc2").expect("", "");
    repo.with("fix(ui): b").expect("ui@1.0.1-beta.1", "");
    repo.on("topic").expect("core@1.1.0 ui@1.0.1", "");

    let mut repo = repo.on("main");
    repo.expect("core@1.1.0 ui@1.0.1", "");
    repo.release();
    repo.expect("", "");
}

#[test]
fn a_train_goes_on_above_a_stable_release_that_is_merged_into_it() {
    for (change, stable, next) in
        [("fix", "ui@1.0.1", "ui@1.1.0-beta.1"), ("feat", "ui@1.1.0", "ui@1.2.0-beta.0")]
    {
        let mut repo = Repo::of("ui").on("beta");
        let root = repo.history.commits[0].id;
        let beta = repo.commit("feat(ui): a");
        repo.release();
        let main = repo.history.commit_on(&[root], format!("{change}(ui): b"), &[]);
        repo.tag(stable);
        repo.history.commit_on(&[beta, main], "fix(ui): merge", &[]);
        repo.expect(next, "");
    }
}

#[test]
fn the_branch_overrules_a_directive_and_the_channel_of_a_pin() {
    Repo::of("ui").on("main").with("fix(ui)%rc: a").expect("ui@1.0.1", "W186");
    Repo::of("ui").on("main").with("fix(ui): a\n\nRelease-As: 2.0.0-rc.1").expect("ui@2.0.0", "");

    let mut repo = Repo::of("ui").on("beta").with("release(ui): a\n\nRelease-As: 2.0.0");
    repo.expect("ui@2.0.0-beta.0", "");
    repo.release();
    repo.with("fix(ui): b").expect("ui@2.0.0-beta.1", "");
    repo.with("fix(ui): b").on("main").expect("ui@2.0.0", "");
}

#[test]
fn a_branch_named_for_a_line_refuses_a_version_outside_it() {
    let repo = Repo::of("api, ui").with("fix(api): a");
    for branch in ["1.x", "v1.x", "1.x.x", "release/1.x", "release-1.x"] {
        repo.on(branch).with("feat(ui): b").expect("api@1.0.1 ui@1.1.0", "");
        repo.on(branch).with("feat(ui)!: b").expect("api@1.0.1", "E198");
    }
    let minor = repo.on("1.0.x").with("feat(ui): b");
    assert!(minor.message("E198").starts_with("1.1.0 lies outside 1.0.x,"));
    repo.on("docs.x").with("feat(ui)!: b").expect("api@1.0.1 ui@2.0.0", "");
}

#[test]
fn a_group_releases_no_stable_version_from_a_prerelease_branch() {
    let group = |numbers, tags| {
        let mut repo = Repo::tagged("api, ui", tags).on("beta");
        for package in &mut repo.workspace.packages {
            package.versioning =
                Versioning::Shared { group: "suite".into(), numbers, is_sparse: false };
        }
        repo
    };
    let lagging = group(SharedNumbers::MajorMinor, "api@1.0.0 ui@1.2.3");
    lagging.expect("", "");
    lagging.with("fix(api): a").expect("api@1.2.0-beta.0", "");

    let mut fixed = group(SharedNumbers::All, "api@1.0.0 ui@1.0.0").with("feat(ui): a");
    fixed.expect("api@1.1.0-beta.0 ui@1.1.0-beta.0", "W234");
    fixed.release();
    fixed.expect("", "");
    assert_eq!(fixed.on("main").releases(), ["api@1.1.0", "ui@1.1.0"]);
}

fn versioning() -> impl Strategy<Value = Versioning> {
    let numbers = select(vec![SharedNumbers::All, SharedNumbers::MajorMinor, SharedNumbers::Major]);
    let shared = (numbers, any::<bool>()).prop_map(|(numbers, is_sparse)| Versioning::Shared {
        group: "suite".into(),
        numbers,
        is_sparse,
    });
    prop_oneof![Just(Versioning::Independent), shared]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_branch_releases_only_on_its_channel_and_only_once(
        versioning in versioning(),
        steps in prop::collection::vec(
            (
                select(&["fix(core): a", "feat(core)^: a", "feat(ui)!: a", "fix(tool): a", "docs(ui): a"][..]),
                select(&[("main", "stable"), ("beta", "beta")][..]),
            ),
            1..8,
        ),
    ) {
        let mut repo = Repo::of("core, ui: core, tool");
        repo.workspace.packages.iter_mut().for_each(|it| it.versioning = versioning.clone());
        for (message, (branch, channel)) in steps {
            repo = repo.with(message).on(branch);
            let plan = repo.plan();
            prop_assert_eq!(plan.fatal(), None);
            for planned in plan.releasing() {
                prop_assert_eq!(Channel::of(&planned.next), Channel::named(channel));
                prop_assert!(planned.next > *planned.previous());
            }
            repo.release();
            prop_assert_eq!(repo.releases(), [""; 0]);
        }
    }
}
