//! Merge commits, with a title and without.

use super::Repo;
use crate::base::{Bump, ObjectId};
use crate::model::workspace::CommitErrors;

impl Repo {
    fn head(&self) -> ObjectId {
        self.history.commits[0].id
    }

    /// Merges a branch of `commits`, all of which change `ui`.
    pub(super) fn merge(&mut self, message: &str, commits: &[&str]) -> ObjectId {
        let main = self.head();
        for commit in commits {
            self.history.commit(*commit, &["ui/a"]);
        }
        self.history.commit_on(&[main, self.head()], message, &["ui/a"])
    }
}

fn merged(message: &str, commits: &[&str]) -> Repo {
    let mut repo = Repo::of("api, ui");
    repo.merge(message, commits);
    repo
}

#[test]
fn a_merge_is_never_an_error_and_never_another_commit() {
    let mut repo = merged("Merge branch 'topic'", &["docs: a"]);
    repo.workspace.commit_errors = CommitErrors::Error;
    repo.workspace.parser.other_commits = Bump::Patch;
    repo.expect("", "");
    merged("feat%Beta: a", &["fix: b"]).expect("ui@1.0.1", "W137");
}

#[test]
fn a_title_counts_and_is_listed_once() {
    for (title, commits, release, notes) in [
        ("feat: tabs", &["docs: a"][..], "ui@1.1.0", &["tabs"][..]),
        ("feat: tabs (#7)", &["feat(ui): tabs", "fix: b"], "ui@1.1.0", &["b", "tabs"]),
        ("feat!: tabs", &["fix: Tabs"], "ui@2.0.0", &["tabs"]),
        ("fix: tabs", &["feat: tabs"], "ui@1.1.0", &["tabs"]),
    ] {
        for message in [title.to_owned(), format!("Merge pull request #7 from a/b\n\n{title}")] {
            let repo = merged(&message, commits);
            repo.expect(release, "");
            assert_eq!(repo.notes("ui"), notes, "{message}");
        }
    }
}

#[test]
fn the_same_words_outside_the_branch_are_another_change() {
    let mut repo = Repo::of("ui").with_files("fix: typo", &["ui/a"]);
    repo.merge("fix: typo", &["docs: a"]);
    assert_eq!(repo.notes("ui"), ["typo", "typo"]);
}

#[test]
fn a_merge_of_the_main_line_into_a_branch_claims_none_of_its_files() {
    let mut repo = Repo::of("api, ui");
    let fork = repo.head();
    let main = repo.history.commit("docs: a", &["api/a"]);
    let topic = repo.history.commit_on(&[fork], "fix: b", &["ui/a"]);
    let caught_up = repo.history.commit_on(&[topic, main], "feat: merge main", &["api/a"]);
    repo.history.commit_on(&[main, caught_up], "Merge branch 'topic'", &["ui/a"]);
    repo.expect("ui@1.0.1", "");
}

#[test]
fn a_back_merge_does_not_release_again_what_the_other_side_has_released() {
    let mut repo = Repo::of("api, ui");
    let fork = repo.head();
    repo.history.commit("fix: urgent", &["api/a"]);
    repo.release();
    for (later, path, releases) in
        [("docs: a", "README.md", ""), ("docs: the title says more", "api/a", "api@1.1.0")]
    {
        let mut repo = repo.clone();
        let main = repo.history.commit(later, &[path]);
        let next = repo.history.commit_on(&[fork], "docs: b", &["ui/a"]);
        let mut with_own_change = repo.clone();
        with_own_change.history.commit_on(&[next, main], "fix: a clash", &["api/a"]);
        with_own_change.expect("api@1.0.2", "");
        repo.history.commit_on(&[next, main], "feat: take main", &["api/a"]);
        repo.expect(releases, "");
    }
}

/// Picks `fix(api, ui): a` from a branch as `header` with only `paths`, and releases `api` and `ui`.
fn picked(header: &str, paths: &[&str]) -> (Repo, ObjectId) {
    let mut repo = Repo::of("api, ui");
    let main = repo.head();
    let original = repo.history.commit("fix(api, ui): a\n", &["api/a", "ui/a"]);
    let copy = format!("{header}\n\n(cherry picked from commit {original})\n");
    repo.history.commit_on(&[main], copy, paths);
    repo.tag("api@1.0.1 ui@1.0.1");
    (repo, original)
}

#[test]
fn a_change_that_was_released_as_a_cherry_pick_is_not_released_again() {
    for (header, paths, releases) in [
        ("fix(api, ui): a", &["api/a", "ui/a"][..], ""),
        ("fix(api, ui): a", &["api/a"], "ui@1.0.2"),
        ("fix(api, ui): a part of it", &["api/a", "ui/a"], "api@1.0.2 ui@1.0.2"),
    ] {
        let (mut repo, original) = picked(header, paths);
        repo.history.commit_on(&[repo.head(), original], "Merge branch 'dev'", &[]);
        repo.expect(releases, "");
    }
}

#[test]
fn a_cherry_pick_of_what_was_undone_is_released_again() {
    let (mut repo, original) = picked("fix(api, ui): a", &["api/a", "ui/a"]);
    repo.history.commit("Revert \"fix(api, ui): a\"", &["api/a", "ui/a"]);
    repo.release();
    repo.history.commit_on(&[repo.head(), original], "Merge branch 'dev'", &["api/a", "ui/a"]);
    repo.expect("api@1.0.3 ui@1.0.3", "");

    let mut repo = Repo::of("ui");
    let original = repo.history.commit("fix: a", &["ui/a"]);
    repo.history.commit("fix: take it back by hand", &["ui/a"]);
    repo.release();
    let copy = format!("fix: a\n\n(cherry picked from commit {original})");
    repo.with_files(&copy, &["ui/a"]).expect("ui@1.0.2", "");
}
