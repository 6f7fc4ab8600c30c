//! What an item says of its commit, and what it links to.

use std::sync::Arc;

use insta::assert_snapshot;

use super::{Repo, strings};
use crate::base::{Environment, ObjectId};
use crate::model::history::History;
use crate::model::workspace::{
    ForgeKind, Links, Repository, RepositoryId, TypeSection, Website, Workspace,
};
use crate::planning::notes::{forge_text, item};
use crate::planning::plan::NoteSource;
use crate::planning::plan_digest::plan_digest;
use crate::planning::selection::{Selection, Terms};
use crate::planning::verdict::PlanRequirements;

fn at(remote: &str) -> Repository {
    Repository { website: Website::of(remote, &Environment::default()), ..Repository::default() }
}

impl Repo {
    pub(super) fn on(mut self, remote: &str) -> Self {
        self.workspace.repositories = vec![at(remote)];
        self
    }

    /// The items of `ui`, without the links to their commits.
    fn items(&self) -> Vec<String> {
        let without_commit = |line: &str| match line.rsplit_once(" ([") {
            Some((item, link)) if link.contains("/commit/") => item.to_owned(),
            _ => line.to_owned(),
        };
        self.body().lines().filter(|line| line.starts_with("- ")).map(without_commit).collect()
    }

    /// Merges a branch with the commits `messages`, and gives the merge.
    fn merge(&mut self, message: &str, messages: &[&str]) -> ObjectId {
        let main = self.history.commits[0].id;
        let branch = messages.iter().map(|it| self.history.commit(*it, &["ui/a"])).last().unwrap();
        self.history.commit_on(&[main, branch], message, &["ui/a"])
    }
}

#[test]
fn links_have_the_shapes_of_their_forge() {
    for (remote, page, request) in [
        ("git@github.com:acme/app.git", "https://github.com/acme/app", "pull"),
        ("git@codeberg.org:acme/app.git", "https://codeberg.org/acme/app", "pulls"),
        ("git@gitlab.com:acme/web/app.git", "https://gitlab.com/acme/web/app/-", "issues"),
        ("https://ci:s3cret@x.test/acme/app", "https://x.test/acme/app", "issues"),
    ] {
        let mut repo = Repo::with(&[]).on(remote);
        let id = repo.history.commit("fix(ui): focus (#12)", &[]);
        let item =
            format!("- focus ([#12]({page}/{request}/12)) ([{id:.7}]({page}/commit/{id}))\n");
        let heading = format!("## [ui@1.0.1]({page}/compare/ui@1.0.0...ui@1.0.1) (2031-03-07)");
        assert_eq!(repo.entry().text, format!("{heading}\n\n### Fixes\n\n{item}"));

        let ui = &repo.plan().packages[1];
        assert!(forge_text(&repo.workspace, ui, &[], None, None, &|_| None).1.contains(&item));
        assert!(repo.preview(&[], false, false).ends_with(&item));
    }
}

#[test]
fn the_page_and_the_forge_can_be_stated_and_links_turned_off() {
    let mut repo = Repo::with(&["fix(ui): focus (!12)"]).on("git@x.test:acme/app");
    assert_eq!(repo.items(), ["- focus (!12)"]);
    repo.forge().kind = Some(ForgeKind::Gitea);
    assert_eq!(repo.items(), ["- focus ([!12](https://x.test/acme/app/pulls/12))"]);
    repo.changelog().links = Links::To(Website::stated("http://ci:s3cret@y.test/b/").unwrap());
    assert_eq!(repo.items(), ["- focus ([!12](http://y.test/b/pulls/12))"]);
    repo.changelog().links = Links::Off;
    assert_eq!(repo.entry().text, "## ui@1.0.1 (2031-03-07)\n\n### Fixes\n\n- focus (!12)\n");
}

#[test]
fn a_heading_compares_with_the_release_after_which_its_notes_begin() {
    let mut repo = Repo::with(&["feat(ui)%rc: tabs"]).on("git@github.com:acme/app");
    repo.history.tag("ui@1.1.0-rc.0");
    repo.history.commit("fix(ui): focus", &[]);
    assert!(repo.entry().text.contains("/compare/ui@1.1.0-rc.0...ui@1.1.0-rc.1)"));
    repo.history.commit("release(ui)%stable: ready", &[]);
    assert!(repo.entry().text.contains("/compare/ui@1.0.0...ui@1.1.0)"));

    repo.history = History::default();
    repo.history.commit("feat(*): start", &[]);
    assert!(repo.entry().text.starts_with("## ui@0.1.0 (2031-03-07)\n"));
}

#[test]
fn the_commits_of_a_branch_belong_to_the_request_that_merged_it() {
    for (host, merge, link) in [
        ("github.com", "Merge pull request #7 from acme/a\n\nFocus", "[#7](/pull/7)"),
        ("codeberg.org", "Merge pull request 'It (#3)' (#7) from a into main", "[#7](/pulls/7)"),
        (
            "gitlab.com",
            "Merge branch 'a' into 'main'\n\nFocus\n\nSee merge request acme/app!7",
            "[!7](/-/merge_requests/7)",
        ),
    ] {
        let mut repo = Repo::with(&["fix(ui): before"]).on(&format!("git@{host}:acme/app"));
        repo.merge(merge, &["fix: one", "fix: two"]);
        repo.history.commit("fix(ui): after", &[]);
        let link = link.replace("(/", &format!("(https://{host}/acme/app/"));
        let [two, one] = ["two", "one"].map(|text| format!("- {text} ({link})"));
        assert_eq!(repo.items(), ["- after", &two, &one, "- before"]);
    }
}

#[test]
fn the_request_of_a_commit_is_the_first_that_took_it() {
    let mut repo = Repo::with(&[]).on("git@github.com:a/b");
    let main = repo.history.commits[0].id;
    repo.history.commit("fix(ui): direct", &[]);
    repo.merge("Merge pull request #1 from a/inner", &["fix: inner"]);
    repo.merge("Merge branch 'local'", &["fix: local"]);
    let develop = repo.history.commit("fix(ui): squashed (#2)", &[]);
    repo.history.commit_on(&[main, develop], "Merge pull request #3 from a/develop", &[]);
    let expected = [("squashed", 2), ("local", 3), ("inner", 1), ("direct", 3)];
    let item = |(text, n)| format!("- {text} ([#{n}](https://github.com/a/b/pull/{n}))");
    assert_eq!(repo.items(), expected.map(item));
}

#[test]
fn a_commit_of_another_repository_links_there() {
    let mut repo = Repo::with(&["fix(ui): focus"]).on("git@github.com:acme/app");
    repo.changelog().links = Links::To(Website::stated("https://x.test/ui").unwrap());
    let ui = repo.plan().packages[1].clone();
    repo.workspace.repositories.push(at("git@gitlab.com:acme/control"));
    let mut note = ui.notes[0].clone();
    let source = NoteSource { repository: RepositoryId(1), ..NoteSource::clone(&note.source) };
    note.source = Arc::new(source);
    let item = item::render(&repo.workspace, &ui, &note, item::Scopes::Telling);
    assert!(item.contains("(https://gitlab.com/acme/control/-/commit/"), "{item}");
}

#[test]
fn neither_links_nor_further_sections_change_the_digest_of_a_plan() {
    let digest = |repo: &Repo| {
        let workspace: &Workspace = &repo.workspace;
        let all = Selection::resolve(workspace, &Terms::default(), &"".into()).unwrap();
        plan_digest(workspace, [None], &repo.plan(), &all, PlanRequirements::default())
    };
    let history = ["fix(ui): focus (#12)", "docs(ui): explain"];
    let mut other = Repo::with(&history).on("git@github.com:acme/app");
    other.changelog().sections = vec![section("Docs", &["docs"])];
    assert_eq!(digest(&Repo::with(&history).on("../app.git")), digest(&other));
}

#[test]
fn a_scope_is_shown_if_it_says_more_than_the_name_of_the_package() {
    let mut repo = Repo::with(&[]);
    repo.workspace.packages[1].providers.clear();
    repo.workspace.packages[1].scopes = strings(&["tabs", "@acme/ui"]);
    for scope in ["UI", "@acme/ui", "core,ui", "*", "u*,-core", "tabs", "deps", "ui,core,a11y"] {
        repo.history.commit(format!("fix({scope}): it"), &["ui/a"]);
    }
    let mut expected = vec!["- **a11y:** it", "- **deps:** it", "- **tabs:** it"];
    expected.extend(["- it"; 5]);
    assert_eq!(repo.items(), expected);
}

#[test]
fn the_text_of_a_breaking_change_is_shown_wherever_it_stands() {
    let repo = Repo::with(&[
        "fix(ui): footer\n\nWhy.\n\nBREAKING CHANGE: ids are\nstrings\nTicket: 7\nBREAKING-CHANGE: twice",
        "fix(ui): guide\n\nBREAKING CHANGE:\n\n* one\n* two\n\n```js\nuse(<A/>)\n```\n\nThen.\n\nRefs: 7",
        "fix(ui): squash\n\n* fix: a\n\nBREAKING CHANGE: gone\n\nSigned-off-by: A\n\n* wip",
        "fix(ui): template\n\nBREAKING CHANGE: moved\n\n## Checklist\n\n- [x] tests",
        "fix(ui): said once\n\nBREAKING CHANGE: Said once",
        "fix(ui)!: quoted\n\n> BREAKING CHANGE: of another project",
    ]);
    assert_snapshot!(repo.body(), @r"
    ### Breaking Changes

    - quoted
    - said once
    - template

      moved

    - squash

      gone

    - guide

      * one
      * two

            use(<A/>)

      Then.

    - footer

      ids are
      strings

      twice
    ");
}

#[test]
fn bodies_and_authors_are_shown_when_asked_for_and_trailers_never() {
    let mut repo = Repo::with(&["fix(ui): focus\n\n* first\n\nSigned-off-by: Ann <a@x.test>\n\
         Closes #3\nChange-Id: I1\n\n* second\n\nFixes #4 by waiting.\nNote: it is slow.\nVery.\n\n\
         ---------\n\nCo-authored-by: Ann <a@x.test>\nco-authored-by: @bo <b@x.test>\nTicket: 7"]);
    repo.history.commits[0].author = "Ann".into();
    assert_eq!(repo.body(), "### Fixes\n\n- focus\n");
    repo.changelog().has_authors = true;
    repo.changelog().has_bodies = true;
    let body =
        "  * first\n\n  * second\n\n  Fixes\u{2060} #4 by waiting.\n  Note: it is slow.\n  Very.\n";
    assert_eq!(repo.body(), format!("### Fixes\n\n- focus by Ann, `@bo`\n\n{body}"));
}

fn section(title: &str, types: &[&str]) -> TypeSection {
    TypeSection { title: title.into(), types: strings(types) }
}

#[test]
fn a_further_section_takes_its_types_whether_or_not_they_bump() {
    let mut repo = Repo::with(&["docs(core): elsewhere", "chore(ui): unlisted"]);
    repo.changelog().sections = vec![
        section("Performance", &["perf"]),
        section("Documentation", &["docs"]),
        section("Fixes", &["refactor"]),
    ];
    repo.history.commit("docs: by its files", &["ui/README.md"]);
    repo.merge("Merge pull request #7 from a/b\n\ndocs: merged", &["docs: merged"]);
    let wrong = repo.history.commit("docs: wrong", &["ui/README.md"]);
    assert!(!repo.plan().packages[1].is_due());

    let revert = format!("Revert \"docs: wrong\"\n\nThis reverts commit {wrong}.");
    repo.history.commit(revert, &["ui/README.md"]);
    for message in ["perf(ui): cache", "perf(ui)!: drop", "fix(ui): focus", "refactor(ui): tidy"] {
        repo.history.commit(message, &[]);
    }
    assert_snapshot!(repo.body(), @r"
    ### Breaking Changes

    - drop

    ### Fixes

    - focus
    - tidy

    ### Performance

    - cache

    ### Documentation

    - merged
    - by its files
    ");
    repo.history.tag("ui@2.0.0");
    repo.history.commit("docs(ui): cancelled", &[]);
    repo.history.commit("cancel(ui): start over", &[]);
    repo.history.commit("fix(ui): next", &[]);
    assert_eq!(repo.items(), ["- next"]);
}

/// What stands below the only item of `message`.
fn below_item(message: &str, has_bodies: bool) -> String {
    let mut repo = Repo::with(&[message]);
    repo.changelog().has_bodies = has_bodies;
    repo.body().lines().skip(4).map(str::trim).collect::<Vec<_>>().join("\n")
}

#[test]
fn advice_that_looks_like_a_trailer_stays_in_the_text_of_a_breaking_change() {
    let trailers = "Signed-off-by: A\nX-Tool: a b\n  c\nRefs: the wiki\nCloses #3\nJira: AB-1\n\
                    Channel: stable\nChangelog: changed\n(cherry picked from commit 4f2a91c)";
    for advice in [
        "\nMigration: run `app migrate` first.",
        "\n\nBefore: `--out`\nAfter: `--output`",
        "\n\nBefore: 1\nAfter: 2",
        "\nSee: https://example.com/v2",
        "\nFix: rename the key",
        "\n\nNote: back up first.\n\nThen convert them.",
    ] {
        for end in [String::new(), format!("\n{trailers}"), format!("\n\n{trailers}")] {
            let message = format!("fix(ui): a\n\nBREAKING CHANGE: it moved.{advice}{end}");
            for has_bodies in [false, true] {
                assert_eq!(below_item(&message, has_bodies), format!("it moved.{advice}"), "{end}");
            }
        }
    }
    let message = "fix(ui): a\n\nBREAKING CHANGE: it moved.\nRefs: 7\nMigration: run it\n  twice";
    assert_eq!(below_item(message, false), "it moved.\nMigration: run it\ntwice");
}

#[test]
fn a_body_keeps_its_closing_remarks_and_the_plan_does_not_have_them() {
    let message = "fix(ui): a\n\nWhy.\n\nNote: it is slow.\nRefs: 7\nAcked-by: A";
    assert_eq!(below_item(message, true), "Why.\n\nNote: it is slow.");
    assert_eq!(below_item(message, false), "");
    assert_eq!(&*Repo::with(&[message]).plan().packages[1].notes[0].body, "Why.");
}

#[test]
fn a_subject_that_a_squash_repeats_with_other_advice_is_still_one_change() {
    let item = "* fix(ui): a\n\nBREAKING CHANGE: it moved.\n";
    let message = format!("Move (#1)\n\n{item}Before: x\n\n{item}After: y");
    assert_eq!(Repo::with(&[&message]).plan().packages[1].notes.len(), 1);
    assert_eq!(below_item(&message, false), "it moved.\nBefore: x\nAfter: y");
}

#[test]
fn the_authors_do_not_run_into_a_finished_sentence() {
    let mut repo = Repo::with(&[]);
    repo.changelog().has_authors = true;
    for description in ["keep it", "Say \"no.\"", "why not?", "Keep it."] {
        repo.history.commit(format!("fix(ui): {description}"), &[]);
        repo.history.commits[0].author = "Ann".into();
    }
    let expected = [
        "- Keep it. (by Ann)",
        "- why not? (by Ann)",
        "- Say \"no.\" (by Ann)",
        "- keep it by Ann",
    ];
    assert_eq!(repo.items(), expected);
}
