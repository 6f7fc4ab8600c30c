//! Undoing a commit, before its release and after.

use super::Repo;
use crate::base::ObjectId;
use crate::model::workspace::ScopeMeaning;

impl Repo {
    fn change(&mut self, message: &str) -> ObjectId {
        self.history.commit(message, &["ui/a"])
    }

    /// Commits what `git revert` writes.
    fn revert(&mut self, header: &str, target: ObjectId) -> ObjectId {
        self.change(&format!("{header}\n\nThis reverts commit {target}."))
    }
}

/// The ways to revert `feat!: tabs (#12)`, with `H` for its hash.
const REVERTS: [&str; 9] = [
    "Revert \"feat!: tabs (#12)\"\n\nThis reverts commit H.",
    "Revert \"feat!: tabs (#12)\"\n\nThis reverts commit 0000000.",
    "Revert \"feat!: tabs (#12)\" (#13)\n\nReverts acme/shop#12",
    "Revert \"feat!: tabs\" (#13)\n\nReverts acme/shop#12",
    "revert: feat!: tabs",
    "revert(ui): no tabs\n\nIt broke.\n\nThis reverts commit H.",
    "No tabs\n\nThis reverts commit H.",
    "chore: no tabs\n\nThis reverts commit H.",
    "fix: no tabs\n\nReverts: H",
];

#[test]
fn a_pending_commit_and_its_revert_both_vanish() {
    for revert in REVERTS {
        let mut repo = Repo::of("ui");
        let sha = repo.change("feat!: tabs (#12)");
        repo.change(&revert.replace('H', &sha.to_string()));
        repo.expect("", "");
        repo.change("fix: focus");
        repo.expect("ui@1.0.1", "");
        assert_eq!((repo.notes("ui"), repo.planned("ui").suppressed), (vec!["focus".into()], 2));
    }
}

#[test]
fn the_revert_of_a_released_commit_is_a_patch() {
    for revert in REVERTS {
        let mut repo = Repo::of("ui");
        let sha = repo.change("feat!: tabs (#12)");
        repo.release();
        repo.change(&revert.replace('H', &sha.to_string()));
        repo.expect("ui@2.0.1", "");
    }
}

#[test]
fn each_package_is_judged_by_its_own_releases() {
    let mut repo = Repo::of("api, ui");
    let sha = repo.commit("feat(api, ui): tabs");
    repo.tag("api@1.1.0");
    repo.with(&format!("revert(*): untab\n\nReverts: {sha}")).expect("api@1.1.1", "");
    repo.with(&format!("revert(api): untab\n\nReverts: {sha}")).expect("api@1.1.1 ui@1.1.0", "");
    repo.with("Revert \"feat(api, ui): tabs\"").expect("api@1.1.1", "");
}

#[test]
fn a_revert_whose_target_is_not_found_is_a_patch() {
    let mut repo = Repo::of("ui");
    repo.change("feat: tabs (#11)");
    repo.change("Revert \"feat: tabs\" (#13)\n\nReverts acme/shop#12");
    assert_eq!(repo.notes("ui").len(), 2);
    Repo::of("ui").with("revert(ui): untab\n\nReverts: 0000000").expect("ui@1.0.1", "W213");
}

#[test]
fn a_change_that_also_reverts_stays() {
    let mut repo = Repo::of("ui");
    let sha = repo.change("feat!: tabs");
    repo.revert("feat: panes instead", sha);
    repo.expect("ui@1.1.0", "");
}

#[test]
fn a_revert_of_a_revert_restores_the_change() {
    for header in ["Reapply \"feat: tabs\"", "Revert \"Revert \"feat: tabs\"\""] {
        let mut repo = Repo::of("ui");
        let original = repo.change("feat: tabs\n\nBREAKING CHANGE: no panes");
        let revert = repo.revert("Revert \"feat: tabs\"", original);
        let mut released = repo.with_files("fix: focus", &["ui/a"]);

        let again = repo.revert(header, revert);
        repo.expect("ui@2.0.0", "");
        assert_eq!(repo.notes("ui"), ["tabs"]);
        repo.revert("Revert \"Reapply \"feat: tabs\"\"", again);
        repo.expect("", "");

        released.release();
        released.revert(header, revert);
        released.expect("ui@2.0.0", "");
    }
}

#[test]
fn reverting_a_merge_takes_out_its_branch() {
    let mut repo = Repo::of("ui");
    let merge = repo.merge("Merge pull request #7 from a/b\n\nfeat: tabs", &["feat!: a", "fix: b"]);
    let by_git = format!("Revert \"Merge x\"\n\nThis reverts commit {merge}, reversing\nchanges.");
    repo.with_files(&by_git, &["ui/a"]).expect("", "");
    let title = "Revert \"feat: tabs\"";
    repo.merge(&format!("Merge pull request #8 from a/revert\n\n{title}"), &[title]);
    repo.expect("", "");
}

#[test]
fn a_target_that_a_prerelease_has_carried_is_out() {
    let mut repo = Repo::of("ui").with("fix(ui)%beta: start");
    let sha = repo.change("feat: tabs");
    repo.release();
    repo.revert("Revert \"feat: tabs\"", sha);
    repo.expect("ui@1.1.0-beta.1", "");
    repo.release();
    repo.with("release(ui)%stable: go").expect("ui@1.1.0", "");
}

#[test]
fn a_pair_that_vanished_stays_gone_after_a_release() {
    for (start, releases) in [("fix(ui)%beta: a", "ui@1.0.1-beta.1"), ("fix(ui): a", "ui@1.0.2")] {
        let mut repo = Repo::of("ui, app: ui").with(start);
        let sha = repo.change("feat^!: tabs");
        repo.revert("Revert \"feat^!: tabs\"", sha);
        repo.release();
        repo.with("fix(ui): b").expect(releases, "");
    }
}

#[test]
fn a_revert_within_a_branch_leaves_the_title_of_its_merge() {
    let (title, revert) = ("Merge pull request #7 from a/b\n\nfeat: tabs", "Revert \"feat: tabs\"");
    for branch in
        [["feat: tabs", revert, "chore: again"], ["feat: tabs", revert, "Reapply \"feat: tabs\""]]
    {
        let mut repo = Repo::of("ui");
        let merge = repo.merge(title, &branch);
        repo.expect("ui@1.1.0", "");
        assert_eq!(repo.notes("ui"), ["tabs"]);
        repo.revert("Revert \"Merge x\"", merge);
        repo.expect("", "");
    }
}

#[test]
fn a_pending_target_vanishes_also_for_the_packages_that_only_its_scope_chose() {
    let mut repo = Repo::of("log, ui");
    repo.workspace.parser.scopes = ScopeMeaning::Topics;
    let sha = repo.change("feat(ui, log)^: a");
    let revert = repo.revert("Revert \"feat(ui, log)^: a\"", sha);
    repo.expect("", "");
    repo.revert("Reapply \"feat(ui, log)^: a\"", revert);
    repo.expect("log@1.1.0 ui@1.1.0", "");

    let mut repo = Repo::of("log, ui");
    let merge = repo.merge("Merge branch 'a'", &["feat(log): a"]);
    repo.revert("Revert \"Merge branch 'a'\"", merge);
    repo.expect("", "");
}
