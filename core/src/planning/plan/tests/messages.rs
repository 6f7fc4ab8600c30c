//! Scopes that are topics or aliases, dispat's own commits, and what is worth a diagnostic.

use super::Repo;
use crate::base::Bump;
use crate::model::workspace::{CommitErrors, Repository, ScopeMeaning, Versioning};

fn two() -> Repo {
    Repo::of("api, ui")
}

/// As a tool that releases whatever has changed would be configured.
fn releasing_everything() -> Repo {
    let mut repo = two();
    let parser = &mut repo.workspace.parser;
    parser.types.values_mut().for_each(|bump| *bump = Bump::Patch);
    parser.other_commits = Bump::Patch;
    parser.scopes = ScopeMeaning::Topics;
    repo
}

#[test]
fn a_term_that_names_no_package_stands_for_the_changed_files() {
    for (header, releases) in [
        ("fix(deps)", "api@1.0.1"),
        ("feat(SHOP-12)!", "api@2.0.0"),
        ("fix(deps dev)", "api@1.0.1"),
        ("fix(deps, ui)", "api@1.0.1 ui@1.0.1"),
        ("fix(deps, ui, -api)", "ui@1.0.1"),
        ("fix(release)", ""),
    ] {
        two().with_files(&format!("{header}: a"), &["api/a"]).expect(releases, "");
    }
}

#[test]
fn a_package_answers_to_its_aliases_and_to_any_case_but_a_name_comes_first() {
    let mut repo = Repo::of("api, ui, UI");
    repo.package("api").scopes = vec!["@acme/server".into(), "ui".into()];
    for (scope, release) in [
        ("@acme/server", "api@1.0.1"),
        ("@ACME/Server", "api@1.0.1"),
        ("@acme/*", "api@1.0.1"),
        ("API", "api@1.0.1"),
        ("ui", "ui@1.0.1"),
        ("UI", "UI@1.0.1"),
    ] {
        repo.with(&format!("fix({scope}): a")).expect(release, "");
    }
}

#[test]
fn the_files_decide_between_packages_that_share_an_alias() {
    let mut repo = Repo::of("crate, npm, ui");
    repo.package("crate").scopes = vec!["kit".into()];
    repo.package("npm").scopes = vec!["kit".into()];
    repo.with_files("fix(kit): a", &["npm/a", "ui/a"]).expect("npm@1.0.1", "");
    repo.with("fix(kit): a").expect("crate@1.0.1 npm@1.0.1", "");
    repo.with("release(kit)%beta: a").expect("", "W131");
}

#[test]
fn steering_never_falls_on_packages_that_its_scope_does_not_name() {
    let repo = two().with("feat(api): a");
    let steered = |message| repo.with_files(message, &["api/a"]);
    for message in
        ["cancel(iu): no", "release(iu)%beta: try", "release(iu): pin\n\nRelease-As: 2.0.0"]
    {
        repo.with(message).expect("api@1.1.0", "E130");
        // With files of `api`, it may have been meant for that.
        steered(message).expect("", "E130 E201");
        assert_eq!(steered(message).planned("api").next.to_string(), "1.1.0");
    }
    steered("release(iu): v2.0.0").expect("api@1.1.0", "");
    two().with_files("fix(iu): a\n\nRelease-As: 2.0.0", &["api/a"]).expect("", "E130 E201");
}

#[test]
fn where_scopes_are_topics_only_steering_and_directives_keep_theirs() {
    let mut repo = Repo::of("api, ui, app: ui");
    repo.workspace.parser.scopes = ScopeMeaning::Topics;
    for (message, releases) in [
        ("fix(ui): a", "api@1.0.1"),
        ("fix(*): a", "api@1.0.1"),
        ("fix(release): a", ""),
        ("fix(ui)^: a", "ui@1.0.1 app@1.0.1"),
        ("release(ui): a\n\nRelease-As: 2.0.0", "ui@2.0.0"),
    ] {
        repo.with_files(message, &["api/a"]).expect(releases, "");
    }
}

#[test]
fn a_correction_with_a_topic_takes_the_scope_of_its_target() {
    let mut repo = two();
    let sha = repo.commit("feat(ui): a");
    repo.with(&format!("fix(tabs): a\n\nEdits: {sha}")).expect("ui@1.0.1", "");
}

#[test]
fn a_commit_without_files_is_for_the_package_that_is_the_whole_repository() {
    let mut repo = Repo::of("ui");
    repo.with("fix: a").expect("", "W131");
    repo.package("ui").dir = "".into();
    repo.with("fix: a").expect("ui@1.0.1", "");
    repo.with("feat(deps): a").expect("ui@1.1.0", "");
    repo.with("fix(release): a").expect("", "");
    repo.with_files("fix: a", &["outside/its/src"]).expect("", "W131");
}

#[test]
fn the_commits_of_dispat_bump_nothing_even_where_all_others_do() {
    for (format, own, other) in [
        ("ship {tags}", "chore(release): api@1.0.0, ui@1.0.0", "chore: api@1.0.0"),
        ("fix: {tags}", "fix: api@1.0.0, ui@1.0.0-rc.1\n\nChange-Id: 7", "fix: take 1.0.0"),
        ("{packages} ({tags}) [skip ci]", "api, ui (v1.0.0) [skip ci]", "all (v1.0.0) [skip ci]"),
        ("Publish\n\n{tags}\n", "Publish\n\napi@1.0.0\n", "Publish\n\nthe docs"),
        ("Publish", "Publish\n", "Publish the docs"),
    ] {
        let mut repo = releasing_everything();
        repo.workspace.non_package_scopes.clear();
        repo.workspace.repositories.push(Repository::default());
        repo.workspace.repositories[0].commit.message_format = format.into();
        repo.with_files(other, &["api/a"]).expect("api@1.0.1", "");
        repo.workspace.commit_errors = CommitErrors::Error;
        repo.with_files(own, &["api/a"]).expect("", "");
    }
}

#[test]
fn a_chore_outside_the_packages_is_not_worth_a_word() {
    for message in ["chore: a", "chore(deps): a", "ci(x*): a", "Revert \"feat: a\""] {
        two().with_files(message, &["README.md"]).expect("", "");
        releasing_everything().with_files(message, &["README.md"]).expect("", "");
    }
}

#[test]
fn a_message_is_reported_while_a_package_that_it_is_about_can_release_it() {
    let mut repo = Repo::unreleased("api, new, private");
    repo.package("private").versioning = Versioning::None;
    repo.with_files("Oops", &["private/a"]).expect("", "");
    repo.with("release(private): a\n\nRelease-As: auto").expect("", "");
    for paths in [&["api/a", "private/a"][..], &["README.md"]] {
        let mut repo = repo.with_files("Oops", paths).with("fix(api)^+2^: a");
        repo.expect("", "E110 E120");
        repo.tag("api@1.0.0-rc.0");
        repo.expect("", "");
    }
}

#[test]
fn diagnostics_that_repeat_are_summed_up_unless_each_refuses_the_release() {
    let mut repo = two().with("fix(ui, -x, -x): a");
    assert_eq!(repo.plan().diagnostics.len(), 1);
    for message in ["wip", "Update things", "1.2.0", "faet: a"].repeat(10) {
        repo.history.commit(message, &["ui/a"]);
    }
    assert_eq!(repo.plan().diagnostics.len(), 3);
    assert!(repo.message("E100").contains("`1.2.0`"));
    assert!(repo.message("E100").contains("likewise in 29 more"));
    repo.workspace.commit_errors = CommitErrors::Error;
    assert_eq!((repo.plan().error_count(), repo.plan().diagnostics.len()), (30, 32));
}

#[test]
fn a_change_counts_without_its_bad_footer() {
    for (message, releases, codes) in [
        ("feat(ui): a\n\nRelease-As: v2.0.0", "ui@2.0.0", ""),
        ("feat(ui)!: a\n\nPropagate-Depth: far", "ui@2.0.0", "E151"),
        ("feat(ui): a\n\nDeletes: the old cache folder", "ui@1.1.0", "E151"),
        ("feat(ui): a\n\nEdits: the docs\nRelease-As: 2.0.0", "ui@2.0.0", "E151"),
        ("feat(api, ui)!: a\n\nRelease-As: 2.5.0", "", "E154 E201"),
        ("feat(ui): a\n\nRelease-As: 2.0", "", "E151 E201"),
        ("feat(ui): a\n\nRelease-As: never", "", "E151"),
        ("fix(ui): a\n\nPropagate: huge\nBREAKING CHANGE: b", "ui@2.0.0", "E151"),
        ("fix(ui): a\n\nPropagate: huge", "", "E151"),
        ("feat(ui): a\n\nChannel: Beta", "", "E181"),
        ("release(ui): a\n\nRelease-As: 2.0.0\nPropagate-Depth: far", "", "E151"),
    ] {
        two().with(message).expect(releases, codes);
    }
}

#[test]
fn a_later_commit_that_deals_with_a_faulty_one_clears_its_error() {
    for faulty in ["oops", "", "fix(ui)^huge: a"] {
        let mut repo = two();
        repo.workspace.commit_errors = CommitErrors::Error;
        let sha = repo.history.commit(faulty, &["ui/a"]);
        for (message, releases) in [
            (format!("fix(ui): a\n\nEdits: {sha}"), "ui@1.0.1"),
            (format!("fix: a\n\nEdits: {sha}"), "ui@1.0.1"),
            (format!("chore: a\n\nDeletes: {sha}"), ""),
            (format!("Revert \"oops\"\n\nThis reverts commit {sha}."), ""),
            ("cancel(ui): a".into(), ""),
        ] {
            repo.with(&message).expect(releases, "");
        }
        for unrelated in ["fix(ui): a", "cancel(api): a"] {
            assert_eq!(repo.with(unrelated).plan().error_count(), 1, "{faulty} | {unrelated}");
        }
    }
}

#[test]
fn an_error_stays_until_all_of_it_is_dealt_with() {
    let both = two().with_files("oops", &["api/a", "ui/a"]).with("cancel(ui): a");
    assert_eq!(both.plan().error_count(), 1);
    assert_eq!(both.with("cancel(api): a").plan().error_count(), 0);

    let mut long = two();
    long.workspace.parser.limits.scope_terms_per_unit = 1;
    let sha = long.history.commit("fix(api, ui): a", &["ui/a"]);
    assert_eq!(long.with("cancel(ui): a").plan().error_count(), 1);
    long.with(&format!("fix(*): a\n\nEdits: {sha}")).expect("api@1.0.1 ui@1.0.1", "");

    let slip = two().with("fix(ui): a").with("cancel(ui, iu): a");
    slip.expect("", "E130");
    assert_eq!(slip.with("cancel(ui): a").plan().error_count(), 0);

    let mut repo = two();
    let sha = repo.commit("fix(ui): a\n---\nfix(api) b");
    repo.with(&format!("chore: a\n\nDeletes: {sha}#1")).expect("", "E120");
    repo.with(&format!("chore: a\n\nDeletes: {sha}#2")).expect("ui@1.0.1", "");
}
