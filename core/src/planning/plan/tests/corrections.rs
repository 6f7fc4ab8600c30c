//! Taking back what a commit said: `cancel`, `Edits`, `Deletes` and `Reverts`.

use super::Repo;

/// One unreleased feature in both packages, and its hash.
fn with_feature() -> (Repo, String) {
    let mut repo = Repo::of("api, ui");
    let sha = repo.commit("feat(api, ui): tabs").short();
    (repo, sha)
}

#[test]
fn a_cancel_drops_what_is_before_and_beside_it_for_its_packages() {
    let (repo, _) = with_feature();
    repo.with("cancel(ui): no").expect("api@1.1.0", "");
    repo.with("cancel(*): no").with("fix(ui): after").expect("ui@1.0.1", "");
    repo.with("cancel(*): no\n---\nfix(ui): beside").expect("", "");
}

#[test]
fn a_cancel_spares_a_branch_that_it_does_not_descend_from() {
    let mut repo = Repo::of("ui");
    let fork = repo.commit("feat(ui): cancelled");
    let branch = repo.commit("fix(ui): spared");
    let cancel = repo.history.commit_on(&[fork], "cancel(ui): no", &[]);
    repo.history.commit_on(&[cancel, branch], "chore(ui): merge", &[]);
    repo.expect("ui@1.0.1", "");
}

#[test]
fn a_cancel_drops_directives_and_propagation_on_either_end() {
    let repo = Repo::of("core, ui: core").with("feat(core)^: a");
    repo.with("cancel(core): no").expect("", "");
    repo.with("cancel(ui): no").expect("core@1.1.0", "");
    let held = repo.with("release(core)%beta: wait\n\nRelease-As: none");
    held.with("cancel(core): no").with("fix(core): b").expect("core@1.0.1", "");
}

#[test]
fn a_cancel_that_drops_nothing_is_reported_while_it_is_pending() {
    let (mut repo, _) = with_feature();
    let older = repo.commit("cancel(ui): no");
    let plan = repo.with("cancel(ui): again").plan();
    assert_eq!(plan.diagnostics.iter().map(|it| it.commit).collect::<Vec<_>>(), [Some(older)]);

    let mut repo = Repo::of("api, ui").with("feat(ui)%beta: shipped");
    repo.release();
    let mut repo = repo.with("cancel(ui): too late").with("fix(ui): a");
    repo.expect("ui@1.1.0-beta.1", "W170");
    repo.release();
    repo.expect("", "");
}

#[test]
fn an_edit_stands_in_for_its_target_and_takes_its_scope() {
    let (repo, sha) = with_feature();
    let repo = repo.with(&format!("fix: focus\n\nEdits: {}", &sha[..7]));
    repo.expect("api@1.0.1 ui@1.0.1", "");
    let ui = repo.planned("ui");
    assert_eq!((ui.corrected, ui.notes.len(), &ui.notes[0].corrects), (1, 1, &vec![sha]));
}

#[test]
fn a_correction_may_narrow_the_scope_but_not_widen_it() {
    let (repo, sha) = with_feature();
    let deleted = repo.with(&format!("chore(ui): no\n\nDeletes: {sha}"));
    deleted.expect("api@1.1.0", "");
    assert_eq!(deleted.planned("ui").corrected, 0);

    let mut repo = Repo::of("api, ui");
    let sha = repo.commit("feat(ui): tabs");
    repo.with(&format!("fix(*): a\n\nEdits: {sha}")).expect("ui@1.1.0", "E213");
}

#[test]
fn a_discarded_unit_takes_its_directives_with_it() {
    let mut repo = Repo::of("core, ui: core");
    let sha = repo.commit("feat(core)^%beta%%beta: a\n\nRelease-As: 2.0.0");
    repo.with(&format!("fix: b\n\nEdits: {sha}")).expect("core@1.0.1", "");
}

#[test]
fn a_target_is_one_ordinary_unit() {
    let mut repo = Repo::of("ui");
    let sha = repo.commit("fix(ui) a\n---\nfeat(ui): b\n---\nrelease(ui)%stable>stable: c").short();
    let edit = |target: &str| repo.with(&format!("fix(ui): d\n\nEdits: {sha}{target}"));
    edit("#2").expect("ui@1.0.1", "E120 W207");
    assert_eq!(edit("#2").planned("ui").notes[0].corrects, [format!("{sha}#2")]);
    edit("#1").expect("ui@1.1.0", "W207");
    edit("#3").expect("ui@1.1.0", "E120 E212 W207");
    edit("#4").expect("ui@1.1.0", "E120 E211 W207");
    edit("").expect("ui@1.1.0", "E120 E211 W207");
}

#[test]
fn a_hash_must_name_exactly_one_ancestor() {
    let mut repo = Repo::of("ui");
    let fork = repo.commit("docs(ui): fork");
    let sibling = repo.commit("docs(ui): sibling");
    repo.with("fix(ui): a\n\nEdits: 0000000").expect("", "E210");

    let edit = repo.history.commit_on(&[fork], format!("fix(ui): a\n\nEdits: {sibling}"), &[]);
    repo.history.commit_on(&[edit, sibling], "chore(ui): merge", &[]);
    repo.expect("", "E210");

    let mut repo = Repo::of("ui").with("docs(ui): a").with("docs(ui): b");
    for (commit, last) in repo.history.commits.iter_mut().zip(["0", "1"]) {
        commit.id = format!("abcdef1{}", last.repeat(33)).parse().unwrap();
    }
    repo.with("fix(ui): a\n\nEdits: abcdef1").expect("", "E210");
    repo.with("fix(ui): a\n\nEdits: abcdef11").expect("ui@1.0.1", "");
}

#[test]
fn what_is_released_cannot_be_corrected() {
    let (mut repo, sha) = with_feature();
    repo.tag("ui@1.1.0");
    repo.with(&format!("fix: a\n\nEdits: {sha}")).expect("api@1.0.1 ui@1.1.1", "W209");
    repo.tag("api@1.1.0");
    repo.with(&format!("fix: a\n\nEdits: {sha}")).expect("", "W209");
    repo.with(&format!("fix(ui): a\n\nEdits: {sha}")).expect("ui@1.1.1", "W209");
}

#[test]
fn the_newest_correction_of_a_target_discards_it_and_an_older_one_still_counts() {
    let (repo, sha) = with_feature();
    let repo = repo.with(&format!("fix(ui): a\n\nEdits: {sha}"));
    let repo = repo.with(&format!("chore: b\n\nDeletes: {sha}"));
    repo.expect("ui@1.0.1", "W210");
    assert_eq!(repo.planned("ui").corrected, 0);
}

#[test]
fn deleting_a_correction_brings_its_target_back() {
    let (mut repo, sha) = with_feature();
    let edit = repo.commit(&format!("fix: a\n\nEdits: {sha}"));
    repo.with(&format!("chore(ui): b\n\nDeletes: {edit}")).expect("api@1.0.1 ui@1.1.0", "W215");
}

#[test]
fn an_edit_that_changes_nothing_is_reported() {
    let (repo, sha) = with_feature();
    repo.with(&format!("feat: tabs\n\nEdits: {sha}")).expect("api@1.1.0 ui@1.1.0", "W211");
}

#[test]
fn a_star_discards_every_earlier_change_but_no_control_unit() {
    let repo = with_feature().0.with("release(ui)%beta: try");
    let edited = repo.with("fix: all\n\nEdits: *");
    edited.expect("api@1.0.1 ui@1.0.1-beta.0", "");
    assert_eq!(edited.planned("api").notes[0].corrects, ["*"]);
    repo.with("fix(api): a\n---\nchore(api): b\n\nDeletes: *")
        .expect("api@1.0.1 ui@1.1.0-beta.0", "");
    Repo::of("ui").with("chore: a\n\nDeletes: *").expect("", "W209");
}

/// The ways to take the commit `sha` of `scope` back.
fn retractions(scope: &str, sha: &str) -> [String; 4] {
    [
        format!("cancel({scope}): no"),
        format!("fix: smaller\n\nEdits: {sha}"),
        format!("chore: no\n\nDeletes: {sha}"),
        format!("chore({scope}): no\n\nDeletes: *"),
    ]
}

#[test]
fn a_discarded_unit_does_not_propagate_after_the_next_release_of_its_package() {
    let mut start = Repo::of("core, ui: core");
    let sha = start.commit("feat(core)^%%beta: a").short();
    for retraction in retractions("core", &sha) {
        let mut repo = start.with(&retraction).with("fix(core): b");
        repo.expect("core@1.0.1", "");
        repo.release();
        repo.expect("", "");
    }
}

#[test]
fn a_consumer_still_catches_up_with_a_unit_that_was_released_before_it_was_discarded() {
    let mut start = Repo::of("core, ui: core");
    let sha = start.commit("feat(core)^: a").short();
    start.tag("core@1.1.0");
    for retraction in retractions("core", &sha) {
        let mut repo = start.with(&retraction).with("fix(core): b");
        repo.tag("core@1.1.1");
        assert_eq!(repo.releases(), ["ui@1.0.1"], "{retraction}");
    }
}

#[test]
fn a_discarded_bump_stays_out_of_the_train() {
    let mut start = Repo::of("ui");
    let sha = start.commit("feat(ui)!: a").short();
    for retraction in retractions("ui", &sha) {
        let mut repo = start.with(&retraction).with("fix(ui)%beta: b");
        repo.expect("ui@1.0.1-beta.0", "");
        repo.release();
        repo.with("fix(ui): c").expect("ui@1.0.1-beta.1", "");
        let graduating = repo.with("release(ui)%stable: ship");
        graduating.expect("ui@1.0.1", "");
        assert!(!graduating.notes("ui").contains(&"a".into()));
    }
}

#[test]
fn a_bump_that_a_consumer_has_cancelled_stays_out_of_its_train() {
    let repo = Repo::of("core, ui: core").with("feat(core)^major: a").with("cancel(ui): no");
    let mut repo = repo.with("fix(ui)%beta: b");
    repo.release();
    repo.with("release(ui)%stable: ship").expect("ui@1.0.1", "");
}

#[test]
fn a_train_keeps_a_bump_that_a_prerelease_has_published() {
    let mut start = Repo::of("ui");
    let sha = start.commit("feat(ui)%beta!: a").short();
    start.release();
    for retraction in retractions("ui", &sha) {
        let mut repo = start.with(&retraction).with("fix(ui): b");
        repo.release();
        let graduating = repo.with("release(ui)%stable: ship");
        assert_eq!(graduating.releases(), ["ui@2.0.0"]);
        assert!(graduating.notes("ui").contains(&"a".into()));
    }
}

#[test]
fn a_train_keeps_numbers_that_its_remaining_commits_do_not_call_for() {
    let mut repo =
        Repo::of("ui").with("feat(ui): a").with("cancel(ui): no").with("fix(ui)%beta: b");
    repo.tag("ui@1.1.0-beta.0");
    repo.with("fix(ui): c").expect("ui@1.1.0-beta.1", "");
}
