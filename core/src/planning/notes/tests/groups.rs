//! One entry for the members of a fixed group.

use std::sync::Arc;

use insta::assert_snapshot;
use jiff::Timestamp;

use super::{Repo, lines, strings};
use crate::model::tag_format::TagFormat;
use crate::model::workspace::{Changelog, ChangelogEntry, EntryEdit, LineRule, SharedNumbers};
use crate::planning::notes::{changelog_entry, entry_body, forge_text, insert_entry, own_items};

const OLD: &str = "# Changelog\n\n## 1.0.0\n\n- old\n";
const CHANGES: [&str; 4] = [
    "fix(core): leak",
    "feat(core,ui): themes",
    "fix(ui): focus\n\nBREAKING CHANGE: it moves",
    "fix(ui): blur",
];

fn group(messages: &[&str]) -> Repo {
    let mut repo = Repo::with(messages);
    repo.share(SharedNumbers::All);
    repo.for_all(|changelog| changelog.group_folder = Some("".into()));
    repo
}

impl Repo {
    pub(super) fn for_all(&mut self, change: impl Fn(&mut Changelog)) {
        for package in &mut self.workspace.packages {
            change(Arc::make_mut(&mut package.changelog));
        }
    }

    /// The parts of `core` and of `ui`.
    fn parts(&self) -> [ChangelogEntry; 2] {
        let plan = self.plan();
        [&plan.packages[0], &plan.packages[1]].map(|it| {
            changelog_entry(&self.workspace, it, &it.updates, Timestamp::UNIX_EPOCH, &|_| None)
        })
    }
}

fn added<'a>(old: &str, parts: impl IntoIterator<Item = &'a ChangelogEntry>) -> String {
    parts.into_iter().fold(old.to_owned(), |old, part| insert_entry(&old, part).unwrap())
}

#[test]
fn each_commit_is_listed_once_in_whichever_order_the_members_are_published() {
    let mut repo = group(&CHANGES);
    repo.for_all(|changelog| {
        changelog.format.header = vec![lines(&["For all."])];
        let for_ui = LineRule { packages: strings(&["ui"]), ..lines(&["- for ui"]) };
        changelog.format.footer = vec![lines(&["- for all"]), for_ui];
    });
    let [core, ui] = &repo.parts();
    assert_eq!([core.file.as_str(), ui.file.as_str()], ["CHANGELOG.md"; 2]);
    let whole = added(OLD, [ui, core]);
    assert_snapshot!(whole, @r"
    # Changelog

    ## kit@2.0.0 (1970-01-01)

    For all.

    ### Breaking Changes

    - **ui:** focus

      it moves

    ### Features

    - **core, ui:** themes

    ### Fixes

    - **core:** leak
    - **ui:** blur

    - for all
    - for ui

    ## 1.0.0

    - old
    ");
    assert_eq!(added(OLD, [core, ui]), whole);
    assert_eq!([core, ui].map(|part| insert_entry(&whole, part)), [None, None]);
    assert_eq!(added(&OLD.replace('\n', "\r\n"), [core, ui]), whole.replace('\n', "\r\n"));
}

#[test]
fn the_entry_lists_only_what_is_published_and_keeps_the_edits_of_a_person() {
    let [core, ui] = &group(&CHANGES).on("git@x.test:acme/app").parts();
    let half = added(OLD, [core]);
    assert!(half.contains("<!-- released without: ui -->") && !half.contains("focus"), "{half}");
    assert_eq!(insert_entry(&half, core), None);

    // The second run spells its links otherwise.
    let edited = half.replace("leak", "a big leak").replace("### Fixes", "Thanks!\n\n### Fixes");
    let whole = added(&edited.replace("/commit/", "/-/commit/"), [ui]);
    for text in ["themes", "a big leak", "Thanks!", "focus", "blur", "## [kit@2.0.0]("] {
        assert_eq!(whole.matches(text).count(), 1, "{text} in {whole}");
    }
    assert!(!whole.contains("<!--"), "{whole}");
}

#[test]
fn an_entry_that_was_written_ahead_stands() {
    let parts = group(&CHANGES).parts();
    assert_eq!(parts.map(|part| insert_entry("## 2.0.0\n\nMine.\n", &part)), [None, None]);
}

#[test]
fn a_member_without_changes_adds_nothing() {
    let repo = group(&["fix(ui): blur"]);
    let [core, ui] = &repo.parts();
    assert!(added("", [core]).contains("\nNo changes: a version bump"));
    for whole in [added("", [core, ui]), added("", [ui, core])] {
        let body = entry_body(whole.strip_prefix("# Changelog\n\n").unwrap());
        assert_eq!(body, "### Fixes\n\n- **ui:** blur\n");
        assert_eq!(repo.preview(&[], false, false), format!("## kit@1.0.1 (stable)\n\n{body}"));
    }
}

#[test]
fn members_with_one_tag_and_one_file_share_their_entry_without_being_asked() {
    let mut repo = Repo::with(&CHANGES);
    repo.share(SharedNumbers::All);
    repo.for_all(|changelog| changelog.file = "../NEWS.md".into());
    assert_eq!(repo.parts().map(|part| part.tag.to_string()), ["core@2.0.0", "ui@2.0.0"]);

    for package in &mut repo.workspace.packages {
        package.tags = TagFormat::parse("v{version}").unwrap().for_package(&package.name);
    }
    let whole = added("", &repo.parts());
    assert_eq!(whole.matches("\n## ").count(), 1, "{whole}");
    assert!(["## v1.0.0 (", "leak", "blur"].iter().all(|text| whole.contains(text)), "{whole}");

    let core = &repo.plan().packages[0];
    let on_forge = forge_text(&repo.workspace, core, &[], None, None, &|_| None).1;
    assert_eq!(on_forge, entry_body(whole.strip_prefix("# Changelog\n\n").unwrap()));
}

#[test]
fn the_items_of_a_member_can_be_taken_back_and_added_again() {
    let repo = group(&CHANGES);
    let ([core, ui], plan) = (&repo.parts(), repo.plan());
    let text = own_items(&repo.workspace, &plan.packages[1], &[&plan.packages[0]]);
    let removal = ChangelogEntry { text, edit: EntryEdit::RemoveItems, ..ui.clone() };
    assert_eq!(added(OLD, [ui, core, &removal]), added(OLD, [core]));
    assert_eq!(added(OLD, [ui, core, &removal, ui]), added(OLD, [core, ui]));
    assert_eq!(insert_entry(&added(OLD, [core]), &removal), None);

    let removal = ChangelogEntry { edit: EntryEdit::Remove, ..ui.clone() };
    assert_eq!(added(OLD, [ui, &removal]), OLD);
    assert_eq!(insert_entry(OLD, &removal), None);
}

#[test]
fn a_member_adds_its_items_above_the_comment_that_ends_the_entry() {
    let [core, ui] = &group(&CHANGES).parts();
    let old = "# Changelog\n\n## Older changes\n";
    let whole = added(old, [core, ui]);
    assert!(whole.ends_with("blur\n\n<!-- end of the entry -->\n\n## Older changes\n"), "{whole}");
    let removal = ChangelogEntry { edit: EntryEdit::Remove, ..ui.clone() };
    assert_eq!(added(&whole, [&removal]), old);
}
