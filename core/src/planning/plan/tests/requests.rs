//! A release never ignores a hold, a pin, a channel or a breaking change because its message is faulty.

use super::Repo;
use crate::base::Bump;
use crate::model::workspace::{CommitErrors, SharedNumbers, Versioning};
use crate::planning::plan::State;
use crate::planning::verdict::{PlanRequirements, verdict};

/// `core` and `ui` have a fix each, before a commit with `message` in the files of `core`.
fn after(message: &str) -> Repo {
    Repo::of("core, ui").with("fix(core, ui): a").with_files(message, &["core/a"])
}

#[track_caller]
fn assert_refused(repo: &Repo, label: &str) {
    assert_eq!(repo.planned("core").state, State::Refused { is_selected: true }, "{label}");
    assert_eq!(repo.releases(), ["ui@1.0.1"], "{label}");
}

/// A copy with the commit `header`, which has the `Edits` footer that the refusal shows.
fn edited(repo: &Repo, header: &str) -> Repo {
    let message = repo.message("E201");
    let footer = message.split('`').find(|part| part.starts_with("Edits: ")).unwrap();
    repo.with(&format!("{header}\n\n{footer}"))
}

#[test]
fn a_faulty_change_refuses_its_package_until_it_is_stated_again() {
    for message in [
        "feat(core)%Beta!: b",
        "feat%Beta: b",
        "feat(deps)^huge!: b",
        "feat(core)^huge: b\n\nBREAKING CHANGE: c",
        "feat(core)^huge: b\n\nRelease-As: none",
        "feat(core)! b",
        "feat(core)!^: b",
        "feat(core!: b",
        "feat(core)!: b\n\nChannel: Beta",
        "feat(core): b\n\nChanel: beta",
        "feat(core): b\n\nChannel: beta\n\nTry it.",
        "feat(core): b\n\nTry it.\nChannel: beta",
        "feat(core): b\n\nRelease-As: hold",
        "feat(core): b\n\nRelease-As: hold\n\nWait.",
        "feat(core): b\n\nRelease-As: major",
        "feat(core): b\n\nRelease-As: 2.0",
        "feat(core): b\n\nRelase-As: none",
        "feat(core): b\n\nRelease as: none\n\nWait.",
        "feat(deps): b\n\nRelease-As: 2.0.0",
        "fix(core): b\n\nBreaking change: ids are strings",
        "fix(core): b\n\nBreaking change: no longer accepts numbers",
        "fix(core): b\n\nBreaking change: None is no longer accepted",
        "fix(core): b\n\nBreaking change: null is expected",
        "fix(core): b\n\nBreaking change: not backwards compatible",
        "fix(core): b\n\nBreaking changes: none, except that ids are strings",
        "fix(core): b\n\nBreaking changes: <!-- list them --> ids are strings",
        "fix(core): b\n\n**Breaking change:** ids are strings",
        "fix(core): b\n\n**BREAKING CHANGE**: ids are strings",
        "fix(core): b\n\nNotes:\n- breaking change: ids are strings",
        "fix(core): b\n\n## Breaking changes\n\nIds are strings.",
        "feat(core): b\n\nRelease-Ass: none",
        "Use strings\n\nBreaking changes:\n- ids are no longer numbers",
        "feat(core)!: b\n\nEdits: 0000000",
        "feat!: b\n\nEdits: 0000000",
        "fix(ui): b\n---\nfeat(core)%Beta: c",
        "Paging\n\n* docs(ui): b\n* feat(core)%Beta: c",
    ] {
        let repo = after(message);
        assert_refused(&repo, message);
        let releases = edited(&repo, "feat(core)%beta!: b").releases();
        assert_eq!(releases, ["core@2.0.0-beta.0", "ui@1.0.1"], "{message}");
    }
}

#[test]
fn a_faulty_steering_unit_refuses_its_package_until_it_is_repeated_or_withdrawn() {
    let hold = "release(core): wait\n\nRelease-As: none";
    let beta = "release(core)%beta: try";
    for (message, meant, core) in [
        ("release(core): wait\n\nRelease-As: hold", hold, None),
        ("release(core): wait\n\nRelase-As: none", hold, None),
        ("release(core) wait\n\nRelease-As: none", hold, None),
        ("release(cor): wait\n\nRelease-As: none", hold, None),
        ("release(core)%Beta: try", beta, Some("core@1.0.1-beta.0")),
        ("release(cor)%beta: try", beta, Some("core@1.0.1-beta.0")),
        ("cancel(core)!: no", "cancel(core): no", None),
        ("cancel(cor): no", "cancel(core): no", None),
    ] {
        let repo = Repo::of("core, ui").with("fix(core, ui): a").with(message);
        assert_refused(&repo, message);
        assert_eq!(repo.following("E201").releases(), ["core@1.0.1", "ui@1.0.1"], "{message}");
        let repeated = repo.with(meant);
        assert_eq!(repeated.plan().refused().count(), 0, "{message}");
        assert_eq!(repeated.releases(), core.into_iter().chain(["ui@1.0.1"]).collect::<Vec<_>>());
    }
}

#[test]
fn a_refusal_can_be_cleared_after_other_packages_were_released() {
    let mut repo = Repo::of("core, ui").with("fix(*): a").with("release(core)%Beta: try");
    repo.release();
    repo.following("E201").expect("core@1.0.1", "");
}

#[test]
fn a_pin_on_several_packages_or_a_hold_on_none_refuses_all_that_it_may_mean() {
    for message in
        ["release(core,ui): b\n\nRelease-As: 2.0.0-beta.0", "release: b\n\nRelease-As: none"]
    {
        let repo = Repo::of("core, ui").with("fix(*): a").with(message);
        assert_eq!(repo.plan().refused().count(), 2, "{message}");
        repo.following("E201")
            .expect("core@1.0.1 ui@1.0.1", if message.contains("none") { "W131" } else { "" });
    }
}

#[test]
fn where_errors_refuse_the_whole_release_only_a_warning_refuses_a_package() {
    for (message, refused) in [("feat(core)%Beta: b", 0), ("feat(core): b\n\nRelase-As: none", 1)] {
        let mut repo = after(message);
        repo.workspace.commit_errors = CommitErrors::Error;
        let plan = repo.plan();
        assert_eq!(plan.refused().count(), refused);
        let whole = verdict(&repo.workspace, &plan, &[], PlanRequirements::default());
        assert_eq!(whole.is_err(), refused == 0);
    }
}

#[test]
fn a_message_over_the_limits_still_asks() {
    let mut repo = after("docs(ui): b\n---\nfeat(core)!: c");
    repo.workspace.parser.limits.units_per_message = 1;
    assert_refused(&repo, "units");
    assert_eq!(edited(&repo, "feat(core)!: c").releases(), ["core@2.0.0", "ui@1.0.1"]);
}

#[test]
fn ordinary_slips_and_prose_refuse_nothing() {
    for message in [
        "Update the docs",
        "Fix! At last",
        "fix 100% of the tests!",
        "Cancel (abort) requests on unmount",
        "Cancel: orders on logout",
        "fix(core) typo",
        "fix(core)^huge: b",
        "fix(core): b\n\nBreaking change: no",
        "fix(core): b\n\nBreaking changes:\n\nNone.",
        "fix(core): b\n\nBreaking changes: N/A",
        "fix(core): b\n\nBreaking changes: fully backwards compatible",
        "fix(core): b\n\nBreaking changes: No, this is backward-compatible.",
        "fix(core): b\n\nBreaking changes: This PR has no breaking changes",
        "fix(core): b\n\nBreaking change: not really",
        "fix(core): b\n\nBreaking changes: <!-- list them here -->",
        "fix(core): b\n\n**Breaking changes:** none",
        "fix(core): b\n\n## Breaking changes\n\n## Tests\n\nAll pass.",
        "fix(core): b\n\nBreaking change:\n- [ ] yes\n- [x] no",
        "fix(core): b\n\nThis is not a\nbreaking change: the old name still works",
        "fix(core): b\n\n> Breaking change: in another project",
        "fix(core): b\n\nChanges: minor\nReleases: 1.2.0",
        "fix(core): b\n\nChannel: stable\n\nThat is where it happened.",
        "fix(core): b\n\nRelease-As: patch",
        "fix(core): b\n\nRelease-As: patch\n\nIt is small.",
    ] {
        assert_eq!(after(message).releases(), ["core@1.0.1", "ui@1.0.1"], "{message}");
    }
}

#[test]
fn the_trailers_of_other_tools_ask_for_nothing() {
    for trailer in [
        "Release-Note: none",
        "Release note: none",
        "Release-Date: 2027.1.1",
        "Release-At: 2027.1.1",
        "Release-Tag: v1.2.0",
        "Channel: #ops-alerts",
        "Channel: https://chat.example.org/ops",
    ] {
        Repo::of("core").with(&format!("fix(core): b\n\n{trailer}")).expect("core@1.0.1", "");
        let void = after(&format!("fix(core)^huge: b\n\n{trailer}"));
        assert_eq!(void.releases(), ["core@1.0.1", "ui@1.0.1"], "{trailer}");
    }
}

#[test]
fn a_refusal_quotes_the_line_and_says_how_to_release_without_it() {
    for line in ["Relase-As: none", "Channel: Beta", "**Breaking change:** ids are strings"] {
        let repo = after(&format!("fix(core): b\n\n{line}"));
        let message = repo.message("E201");
        assert!(message.contains(&format!("`{line}`")), "{message}");
        assert!(message.contains("To release without"), "{message}");
        assert_eq!(edited(&repo, "fix(core): b").releases(), ["core@1.0.1", "ui@1.0.1"]);
    }
    for header in ["feat(core)%Beta: b", "release(cor)%beta: try"] {
        assert!(after(header).message("E201").contains(&format!("`{header}`")), "{header}");
    }
}

const STRAY_PINS: [&str; 3] = [
    "chore: release 2.0.0\n\nRelease-As: 2.0.0",
    "chore(main): release 2.0.0\n\nRelease-As: 2.0.0",
    "release: 2.0.0\n\nRelease-As: 2.0.0",
];

fn fixed_group(is_sparse: bool) -> Repo {
    let mut repo = Repo::of("core, ui").with("fix(core): a");
    for package in &mut repo.workspace.packages {
        let numbers = SharedNumbers::All;
        package.versioning = Versioning::Shared { group: "suite".into(), numbers, is_sparse };
    }
    repo
}

#[test]
fn a_pin_on_no_package_is_for_the_only_package_or_fixed_group() {
    for pin in STRAY_PINS {
        let mut repo = Repo::of("core, docs").with("fix(core): a").with(pin);
        repo.package("docs").versioning = Versioning::None;
        repo.expect("core@2.0.0", "");
        fixed_group(false).with(pin).expect("core@2.0.0 ui@2.0.0", "");
        assert!(fixed_group(true).with(pin).releases().is_empty(), "{pin}");
    }
    let repo = Repo::of("core").with("fix(core): a");
    repo.with("chore(legacy): b\n\nRelease-As: 2.0.0").expect("", "E130 E201");
    repo.with("chore(release): b\n\nRelease-As: 2.0.0").expect("core@1.0.1", "");
}

#[test]
fn the_pin_of_a_group_lifts_no_hold_and_is_lifted_through_any_member() {
    let held = fixed_group(false).with("fix(ui): b\n\nRelease-As: none").with(STRAY_PINS[0]);
    assert_eq!(held.planned("ui").state, State::Held);
    let rejected = fixed_group(false).with("chore: b\n\nRelease-As: 9.0.0");
    assert!(rejected.releases().is_empty());
    assert_eq!(rejected.following("E202").releases(), ["core@1.0.1", "ui@1.0.1"]);
}

#[test]
fn a_pin_on_none_of_several_packages_refuses_them_until_one_is_named() {
    for pin in STRAY_PINS {
        let repo = Repo::of("core, ui").with("fix(*): a").with(pin);
        assert_eq!(repo.plan().refused().count(), 2, "{pin}");
        let named = repo.following("E201");
        assert_eq!(named.releases(), ["core@2.0.0", "ui@1.0.1"], "{pin}");
        assert!(!named.plan().diagnostics.iter().any(|it| it.code.is_error()), "{pin}");
        for (first, second) in [("ui@1.0.1", "core@2.0.0"), ("core@2.0.0", "ui@1.0.1")] {
            let mut half = named.clone();
            half.tag(first);
            half.expect(second, "");
        }
        let sha = repo.history.commits[0].id;
        let dropped = repo.with(&format!("chore(core): pin the version\n\nEdits: {sha}"));
        assert_eq!(dropped.releases(), ["core@1.0.1", "ui@1.0.1"], "{pin}");
    }
}

#[test]
fn a_request_lapses_when_its_commit_is_released_reverted_or_cancelled() {
    let repo = after("feat(core)%Beta!: b");
    let sha = repo.history.commits[0].id;
    let mut released = repo.clone();
    released.tag("core@2.0.0");
    assert_eq!(released.with("fix(core): c").releases(), ["core@2.0.1", "ui@1.0.1"]);
    for message in [
        format!("Revert \"b\"\n\nThis reverts commit {sha}."),
        "cancel(core): no".to_owned(),
        "chore(core): no\n\nDeletes: *".to_owned(),
    ] {
        let repo = repo.with_files(&message, &["core/a"]).with("fix(core): c");
        assert_eq!(repo.releases(), ["core@1.0.1", "ui@1.0.1"], "{message}");
    }
}

#[test]
fn a_breaking_change_is_met_by_any_release_with_its_bump_or_by_a_later_pin() {
    let repo = after("feat(core)^huge!: b");
    assert_eq!(repo.with("feat(core)!: c").releases(), ["core@2.0.0", "ui@1.0.1"]);
    assert_eq!(repo.with("release(core): c\n\nRelease-As: 1.1.0").releases()[0], "core@1.1.0");
    assert_refused(&repo.with("release(core): c\n\nRelease-As: auto"), "auto");

    let mut repo = Repo::tagged("ui", "ui@0.3.0").with("feat(ui): a\n\nBreaking change: b");
    repo.package("ui").below_one.breaking = Some(Bump::Minor);
    repo.expect("ui@0.4.0", "W155");
    Repo::unreleased("ui").with("feat(ui): a\n\nBreaking change: b").expect("ui@0.1.0", "W155");
}
