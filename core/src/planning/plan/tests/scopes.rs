//! Which packages a unit is about.

use std::sync::Arc;

use super::Repo;
use crate::model::history::CommitIndex;
use crate::model::workspace::{IgnoreLayer, IgnorePattern};
use crate::planning::plan::{Addressed, Draft};

fn three() -> Repo {
    Repo::of("api, ui, ui-kit")
}

fn layer(base: &str, patterns: &str) -> Arc<IgnoreLayer> {
    let pattern = |text| IgnorePattern::parse(text).unwrap().unwrap();
    Arc::new(IgnoreLayer {
        base: base.into(),
        patterns: patterns.split(' ').map(pattern).collect(),
    })
}

#[test]
fn a_scope_is_its_includes_minus_its_excludes() {
    for (scope, releases) in [
        ("ui", "ui@1.0.1"),
        ("ui*", "ui@1.0.1 ui-kit@1.0.1"),
        ("-ui, *", "api@1.0.1 ui-kit@1.0.1"),
        (".", "api@1.0.1 ui@1.0.1"),
        ("., ui-kit, -api", "ui@1.0.1 ui-kit@1.0.1"),
        ("*, -.", "ui-kit@1.0.1"),
        ("-api", "ui@1.0.1"),
    ] {
        three().with_files(&format!("fix({scope}): a"), &["api/a", "ui/a"]).expect(releases, "");
    }
}

#[test]
fn a_term_that_selects_nothing_is_reported_and_the_others_apply() {
    three().with("fix(ui, -apo): a").expect("ui@1.0.1", "W130");
    three().with("fix(ui, web*): a").expect("ui@1.0.1", "W134");
    assert!(three().with("fix(apo): a").message("W131").ends_with("did you mean `api`?"));
}

#[test]
fn a_unit_about_no_package_is_reported_unless_it_says_so() {
    three().with_files("fix: a", &["README.md"]).expect("", "W131");
    three().with_files("docs: a", &["README.md"]).expect("", "");
    three().with("fix(release): a").expect("", "");
}

#[test]
fn an_invalid_unit_leaves_its_neighbours_in_force() {
    three()
        .with("fix(ui): a\n---\nfeat(api) b\n---\nfix(api): c")
        .expect("api@1.0.1 ui@1.0.1", "E120");
}

#[test]
fn a_file_counts_for_the_innermost_package_around_it() {
    let mut repo = Repo::of("root, ui, icons");
    repo.package("root").scope_dir = "".into();
    repo.package("icons").scope_dir = "ui/icons/src".into();
    for (path, release) in [
        ("ui/icons/src/deep/er/a.svg", "icons@1.0.1"),
        ("ui/icons/README.md", "ui@1.0.1"),
        ("ui-kit/a.rs", "root@1.0.1"),
    ] {
        repo.with_files("fix: a", &[path]).expect(release, "");
    }
}

#[test]
fn an_ignored_file_counts_for_no_package_but_a_written_scope_still_does() {
    let mut repo = Repo::of("root, ui");
    repo.package("root").scope_dir = "".into();
    repo.package("ui").ignore = vec![layer("ui", "*.md")];
    repo.with_files("fix: a", &["ui/a.md"]).expect("", "W131");
    repo.with_files("fix(ui): a", &["ui/a.md"]).expect("ui@1.0.1", "");
}

#[test]
fn the_last_ignore_pattern_that_matches_decides() {
    for (root, own, path, is_ignored) in [
        ("-", "docs", "docs/a.md", true),
        ("-", "docs", "src/docs", true),
        ("-", "docs/", "src/docs/a.md", true),
        ("-", "docs/*", "docs/deep/a.md", true),
        ("-", "docs/*", "src/docs/a.md", false),
        ("-", "src/gen/", "src/gen/a.rs", true),
        ("-", "src/gen/", "src/general/a.rs", false),
        ("-", "*.md !KEEP.md", "KEEP.md", false),
        ("-", "!KEEP.md *.md", "KEEP.md", true),
        ("ui/a.md", "-", "a.md", true),
        ("*.md", "!a.md", "a.md", false),
    ] {
        let mut repo = Repo::of("ui").with_files("fix: a", &[&format!("ui/{path}")]);
        repo.package("ui").ignore = vec![layer("", root), layer("ui", own)];
        assert_eq!(repo.releases().is_empty(), is_ignored, "{root} | {own} | {path}");
    }
}

#[test]
fn a_draft_asks_only_for_the_paths_that_bear_on_the_plan() {
    let mut released = Repo::unreleased("api, ui").with("fix: released by all");
    released.tag("api@1.0.0 ui@1.0.0");
    for (message, needs_paths) in [
        ("fix: a", true),
        ("fix(deps): a", true),
        ("chore(deps): a", false),
        ("fix(-ui): a", true),
        ("fix(ui, .): a", true),
        ("fix(ui)^: a\n\nPropagate-Scope: -.", true),
        ("fix(ui): a", false),
        ("fix(ui)^: a\n\nPropagate-Scope: -api", false),
        ("fix: a\n\nDeletes: *", false),
        ("Update things", true),
    ] {
        let Repo { workspace, history } = &released.with(message);
        let expected = if needs_paths { &[CommitIndex(0)][..] } else { &[] };
        assert_eq!(Draft::new(workspace, history).commits_needing_paths(), expected, "{message}");
    }
}

#[test]
fn a_range_addresses_the_packages_of_its_valid_units_released_or_not() {
    let mut repo = Repo::of("api, app: api, cli, docs, ui").with("fix(cli): before the range");
    repo.commit("docs(api)^: released");
    repo.tag("api@1.0.1");
    repo.commit("fix(docs) invalid");
    repo.commit("chore: by its files");

    let addressed = Addressed::new(&repo.workspace, &repo.history, &[0, 1, 2].map(CommitIndex));
    assert_eq!(addressed.commits_needing_paths(), [CommitIndex(0)]);
    assert_eq!(addressed.finish(&[vec!["ui/a".into()]]), [repo.id("api"), repo.id("ui")]);
}

#[test]
fn a_scope_of_packages_that_have_no_releases_leaves_the_change_to_its_files() {
    let mut repo = Repo::tagged("api, docs, ui", "api@1.0.0 ui@1.0.0");
    repo.package("docs").stated.is_private = true;
    for (message, releases) in [
        ("fix(docs): a", "api@1.0.1"),
        ("fix(doc*): a", "api@1.0.1"),
        ("fix(docs, ui): a", "ui@1.0.1"),
        ("fix(docs, -api): a", ""),
        ("fix(docs): a\n\nRelease-As: 2.0.0", "api@1.0.1"),
        ("release(docs)%beta: a", ""),
    ] {
        assert_eq!(
            repo.with_files(message, &["api/a"]).releases().join(" "),
            releases,
            "{message}"
        );
    }
    repo.with_files("fix(docs): a", &["docs/a"]).expect("", "");
}
